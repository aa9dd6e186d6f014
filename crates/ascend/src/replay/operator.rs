//! One operator, from explicit values to the text of its four files.

use std::path::{Path, PathBuf};

use kernsmith_runtime::Template;
use serde_json::json;

use super::{Mode, ReplayOptions, ReplaySources};
use crate::{Error, Layout, Result, Role, Struct, Tiling, identifier};

const MAX_ARGUMENTS: usize = 1024;
/// The placeholder object has a helper for each block, so this many can be replayed.
const MAX_BLOCKS: usize = 32;

/// An operator to generate replay sources for.
///
/// ```no_run
/// use kernsmith_ascend::{Mode, Operator, ReplayOptions};
///
/// let add = Operator::new("Add", "op_kernel/add.cpp", "op_host/add_tiling.h", "add", "add_kernel", 4);
/// add.generate(Mode::Batch, &ReplayOptions::new("ascend310p"))?.write("build")?;
/// # Ok::<(), kernsmith_ascend::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Operator {
    op_type: String,
    source: PathBuf,
    tiling_header: PathBuf,
    file_stem: String,
    entry: String,
    argument_count: usize,
}

impl Operator {
    /// The kernel `entry` of `source`, whose generated files start with `file_stem`. `argument_count` is the
    /// inputs and outputs plus 1 for the workspace; the tiling pointer is not counted.
    pub fn new(
        op_type: impl Into<String>,
        source: impl Into<PathBuf>,
        tiling_header: impl Into<PathBuf>,
        file_stem: impl Into<String>,
        entry: impl Into<String>,
        argument_count: usize,
    ) -> Self {
        Self {
            op_type: op_type.into(),
            source: source.into(),
            tiling_header: tiling_header.into(),
            file_stem: file_stem.into(),
            entry: entry.into(),
            argument_count,
        }
    }

    /// Reads the tiling header and generates the four files, in memory.
    pub fn generate(&self, mode: Mode, options: &ReplayOptions) -> Result<ReplaySources> {
        identifier::check("operator type", &self.op_type)?;
        identifier::check_spelling("file stem", &self.file_stem)?;
        identifier::check("entry name", &self.entry)?;
        identifier::check("chip", &options.chip)?;
        if !(1..=MAX_ARGUMENTS).contains(&self.argument_count) {
            let reason = format!("expected 1 to {MAX_ARGUMENTS}, with the workspace");
            return Err(Error::invalid("argument count", self.argument_count, reason));
        }
        let source = quotable(&self.source)?;
        let layout = options.tiling.layout.unwrap_or(Layout::Packed);
        let tiling = options.tiling.clone().layout(layout).read(&self.tiling_header)?;
        if layout == Layout::Plain {
            return Err(Error::invalid(
                "layout",
                layout,
                "replay takes only the structs of the tiling macros",
            ));
        }
        let loaded = tiling.registered(&self.op_type).map_or_else(|| tiling.default_struct(), Ok)?;

        let helpers = match mode {
            Mode::Batch => vec!["percore".to_owned()],
            Mode::Iterate => (0..MAX_BLOCKS).map(|block| format!("blk{block:02}")).collect(),
        };
        let context = json!({
            "op_type": self.op_type,
            "entry": self.entry,
            "placeholder": format!("K00_{}{}", self.entry, "A".repeat(256)),
            "helpers": helpers,
            "arguments": (0..self.argument_count).map(|index| format!("arg{index}")).collect::<Vec<_>>(),
            "source": source,
            "batch": mode == Mode::Batch,
            "max_blocks": MAX_BLOCKS,
            "chip": options.chip,
            "core_type": options.core_type,
        });
        let render = |name: &str, template: &str| -> Result<(String, String)> {
            let text = Template::new(name, template)?.render(&context)?.text().to_owned();
            Ok((format!("{}_{name}", self.file_stem), text))
        };
        let files = vec![
            render("entry.cce", include_str!("entry.cce.j2"))?,
            render("impl.cpp", include_str!("impl.cpp.j2"))?,
            (format!("{}_tiling_data.h", self.file_stem), tiling.render(Some(loaded), true)?),
            render("replay.cpp", include_str!("replay.cpp.j2"))?,
        ];
        let mut warnings = self.warnings(&tiling, loaded);
        let mut layouts_differ = false;
        if options.tiling.layout.is_none() {
            let (aligned, others) = (options.tiling.read(&self.tiling_header)?, warnings.len());
            let pairs = tiling.structs().iter().zip(aligned.structs());
            warnings.extend(pairs.filter_map(|(packed, aligned)| layout_warning(packed, aligned)));
            layouts_differ = warnings.len() > others;
        }
        Ok(ReplaySources {
            op_type: self.op_type.clone(),
            mode,
            core_type: options.core_type,
            files,
            warnings,
            layouts_differ,
        })
    }

    fn warnings(&self, tiling: &Tiling, loaded: &Struct) -> Vec<String> {
        let (op_type, name, mut warnings) = (&self.op_type, loaded.name(), Vec::new());
        if !self.source.is_file() {
            warnings.push(format!("the source of `{op_type}`, `{}`, does not exist", self.source.display()));
        }
        if tiling.registered(op_type).is_none() {
            warnings
                .push(format!("no struct is registered as `{op_type}`, so GET_TILING_DATA loads `{name}`"));
        }
        for registration in tiling.registrations().iter().filter(|it| it.name != name) {
            if let Role::Keyed { operator, tiling_key } = &registration.role
                && operator == op_type
            {
                let keyed = &registration.name;
                warnings.push(format!(
                    "GET_TILING_DATA loads `{name}`; for tiling key {tiling_key}, call `Init{keyed}`"
                ));
            }
        }
        warnings
    }
}

fn layout_warning(packed: &Struct, aligned: &Struct) -> Option<String> {
    let moved = packed.fields().iter().zip(aligned.fields()).find(|(from, to)| from.offset() != to.offset());
    let difference = match moved {
        Some((from, to)) => format!("put `{}` at byte {}, not {}", from.name(), to.offset(), from.offset()),
        None if packed.size() != aligned.size() => {
            format!("have {} bytes, not {}", aligned.size(), packed.size())
        }
        None => return None,
    };
    Some(format!("`{}` is packed; the aligned layout would {difference}", packed.name()))
}

/// `path` as it can stand in `#include "..."`, which has no escapes. It is absolute, since the output is elsewhere.
fn quotable(path: &Path) -> Result<String> {
    let refuse = |reason: String| Error::invalid("source path", path.display(), reason);
    let absolute = std::path::absolute(path).map_err(|cause| refuse(cause.to_string()))?;
    let text = absolute
        .to_str()
        .filter(|text| !text.contains(|it: char| it.is_control() || it == '"' || it == '\\'));
    text.map(str::to_owned).ok_or_else(|| {
        refuse(
            "it cannot be quoted in an #include; use UTF-8 with no `\"`, `\\` or control character"
                .to_owned(),
        )
    })
}
