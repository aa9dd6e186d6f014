//! Finds the lines of the user's source that addresses in a checked program stand for.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::Path;
use std::process::Command;

use super::Subject;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub file: String,
    pub number: usize,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.number)
    }
}

/// For each return address, the calls that were inlined there, innermost first. Those of headers not the user's are `None`.
pub(super) struct Lines(HashMap<u64, Vec<Option<Line>>>);

impl Lines {
    /// Knows no line if there is no `addr2line`.
    pub fn find(program: &Path, addresses: BTreeSet<u64>, subject: &dyn Subject) -> Self {
        let calls =
            addresses.iter().filter(|&&address| address > 0).map(|address| format!("{:#x}", address - 1));
        let output =
            Command::new("addr2line").args(["-a", "-i", "-e"]).arg(program).args(calls).arg("0").output();
        let text = output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
        let (mut all, mut address) = (HashMap::<_, Vec<_>>::new(), 0);
        for line in text.lines() {
            if let Some(call) =
                line.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok())
            {
                address = call + 1;
                continue;
            }
            let place = line.split(" (discriminator").next().and_then(|it| it.rsplit_once(':'));
            let line = place.and_then(|(path, number)| {
                Some(Line { number: number.parse().ok()?, file: subject.file(path)? })
            });
            all.entry(address).or_default().push(line);
        }
        Self(all)
    }

    fn at(&self, address: u64) -> impl Iterator<Item = Option<&Line>> {
        self.0.get(&address).into_iter().flatten().map(Option::as_ref)
    }

    /// The innermost of the user's lines among these calls.
    pub fn nearest(&self, frames: &[u64]) -> Option<&Line> {
        frames.iter().flat_map(|&address| self.at(address)).flatten().next()
    }

    /// The line of the kernel itself that leads to an address.
    pub fn outermost(&self, address: u64) -> Option<&Line> {
        self.at(address).flatten().last()
    }

    /// Whether the code is known to be that of a header which is not the user's.
    pub fn is_in_library(&self, address: u64) -> bool {
        self.at(address).next().is_some_and(|line| line.is_none())
    }
}
