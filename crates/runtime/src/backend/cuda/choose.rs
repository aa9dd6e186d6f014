//! Chooses the NVRTC that suits a GPU and its driver, and says what to install when none does.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::sync::{Mutex, PoisonError};

use super::locate::{self, Installation};
use super::nvrtc::{Abilities, Nvrtc};
use crate::compile::artifact::file_identity;
use crate::compile::cache::NVRTC_ABILITIES;
use crate::{Cache, Error, Result};

/// Maxwell, the oldest that NVRTC 12 compiles for.
const OLDEST_CAPABILITY: u32 = 50;

/// The words by which an objection says that NVRTC works, but lacks the architecture.
const LACKS_ARCHITECTURE: &str = "cannot compile for it";

/// What an NVRTC has to suit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    /// Such as 90 for `sm_90`. `None` accepts any NVRTC.
    pub capability: Option<u32>,
    /// The CUDA version of the driver that is to load the code. `None` if it will not be loaded.
    pub driver: Option<(u32, u32)>,
}

impl Target {
    /// The first NVRTC that compiles for this target.
    pub(super) fn choose(self, cache: &Cache) -> Result<Installation> {
        static CHOSEN: Mutex<Vec<(Target, Installation)>> = Mutex::new(Vec::new());
        let mut chosen = CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, installation)) = chosen.iter().find(|(target, _)| *target == self) {
            return Ok(installation.clone());
        }
        let mut objections = Vec::new();
        let found =
            Installation::find(|it| self.objection(it, cache).inspect(|why| objections.push(why.clone())));
        let installation = found.map_err(|looked| self.refusal(looked, &objections))?;
        chosen.push((self, installation.clone()));
        Ok(installation)
    }

    fn objection(self, installation: &Installation, cache: &Cache) -> Option<String> {
        if self.driver.is_some_and(|(major, _)| installation.major > major) {
            return Some(format!("NVRTC {} is too new for the driver", installation.major));
        }
        let Abilities { version: (major, minor), capabilities } = match abilities(installation, cache) {
            Ok(abilities) => abilities,
            Err(error) => return Some(error.to_string()),
        };
        self.capability.filter(|wanted| !capabilities.contains(wanted))?;
        let (oldest, newest) = (capabilities.first().unwrap_or(&0), capabilities.last().unwrap_or(&0));
        Some(format!("NVRTC {major}.{minor} {LACKS_ARCHITECTURE}, and knows sm_{oldest} to sm_{newest}"))
    }

    fn refusal(self, looked: Vec<String>, objections: &[String]) -> Error {
        let help = self.advice();
        match (self.capability, self.driver) {
            (Some(capability), None) if objections.iter().any(|why| why.contains(LACKS_ARCHITECTURE)) => {
                Error::InvalidOption {
                    what: "architecture",
                    value: format!("sm_{capability}"),
                    reason: format!("{}\n  = help: {help}", objections.join("; ")),
                }
            }
            (Some(_), Some(_)) if !objections.is_empty() => {
                Error::Missing { what: "an NVRTC that suits this GPU and its driver", looked, help }
            }
            _ => Error::Missing { what: "NVRTC, the CUDA compiler,", looked, help },
        }
    }

    fn advice(self) -> String {
        // The first CUDA release that compiles for the GPU, and the last major version that does.
        let (first, last_major) = match self.capability {
            Some(old @ ..OLDEST_CAPABILITY) => {
                return format!(
                    "sm_{old} is too old: the oldest GPUs that kernsmith supports are sm_{OLDEST_CAPABILITY} \
                     (Maxwell). Choose the `cpu` device"
                );
            }
            Some(..75) => ((12, 0), 12),
            Some(88) => ((13, 0), 13),
            None | Some(75..100) => ((12, 0), 13),
            Some(101) => ((12, 8), 12),
            Some(100 | 120) => ((12, 8), 13),
            Some(103 | 121) => ((12, 9), 13),
            Some(_) => ((13, 0), 13),
        };
        let major = match self.driver {
            Some((major, minor)) if major < first.0 => {
                return format!(
                    "the driver supports only CUDA {major}.{minor}. Install a newer NVIDIA driver, for CUDA {}.{} or \
                     later, or choose the `cpu` device",
                    first.0, first.1
                );
            }
            Some((major, _)) => major.min(last_major),
            None => last_major,
        };
        let (packages, minor) = match major {
            12 => (
                "nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12",
                first.1,
            ),
            _ => ("nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl", 0),
        };
        let subject = self.capability.map_or(String::new(), |it| format!("sm_{it} needs NVRTC {major}: "));
        let unset = if locate::is_named() { " and unset KERNSMITH_NVRTC" } else { "" };
        // Without `--upgrade`, pip would keep a version that is too old.
        format!(
            "{subject}run `pip install {packages} --upgrade`{unset}, or set KERNSMITH_NVRTC to a CUDA {major} \
             toolkit ({major}.{minor} or later) or to its libnvrtc"
        )
    }
}

/// What `installation` compiles for. Only loading it tells, so the answer is kept in the cache's folder.
fn abilities(installation: &Installation, cache: &Cache) -> Result<Abilities> {
    let folder = cache.folder().filter(|_| cache.limit() > 0);
    let stored = folder.and_then(|folder| std::fs::read(folder.join(NVRTC_ABILITIES)).ok());
    let mut known: BTreeMap<String, Abilities> =
        stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let identity = file_identity(&installation.library);
    if let Some(abilities) = known.remove(&identity) {
        return Ok(abilities);
    }
    let abilities = Nvrtc::get(installation)?.abilities()?;
    known.insert(identity, abilities.clone());
    if let Some(folder) = folder {
        // A failure costs only loading NVRTC again.
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| {
            let bytes = serde_json::to_vec(&known)?;
            kernsmith_support::file::write_whole(&folder.join(NVRTC_ABILITIES), |out| out.write_all(&bytes))
        });
    }
    Ok(abilities)
}
