//! Has the host compiler list the folders that it searches and the files that it reads.

use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use super::scratch::Scratch;
use crate::compile::inputs::Inputs;

const RULE_FILE: &str = "read.d";
const END_OF_FOLDERS: &str = "End of search list.\n";

/// A request for those lists.
pub(super) struct Listing(SystemTime);

impl Listing {
    pub fn ask(command: &mut Command, scratch: &Scratch) -> Self {
        command.args(["-Wp,-v", "-MD", "-MT", "read", "-MF"]).arg(scratch.path(RULE_FILE));
        Self(SystemTime::now())
    }

    /// What the compiler listed, apart from our own files. `output` is what it wrote to its standard error.
    pub fn inputs(self, output: &str, scratch: &Scratch) -> Inputs {
        let (rule, list) = (std::fs::read_to_string(scratch.path(RULE_FILE)), split_output(output).0);
        let is_outside = |path: &PathBuf| !path.starts_with(scratch.path(""));
        let folders: Vec<_> = folders(list).filter(is_outside).collect();
        let read: Vec<_> = prerequisites(rule.as_deref().unwrap_or_default()).filter(is_outside).collect();
        let mut inputs = Inputs::new(&folders, &read, self.0);
        inputs.is_uncertain |= rule.is_err() || list.is_empty();
        inputs
    }
}

/// Splits a compiler's output into the list of folders and the messages.
pub(super) fn split_output(output: &str) -> (&str, &str) {
    output.split_once(END_OF_FOLDERS).unwrap_or(("", output))
}

/// Missing folders come first: the compiler does not say where they would stand, and they may yet be made.
fn folders(list: &str) -> impl Iterator<Item = PathBuf> {
    let (before, searched) = list.split_once("search starts here:").unwrap_or_default();
    let missing = before
        .lines()
        .filter_map(|it| it.strip_prefix("ignoring nonexistent directory \"")?.strip_suffix('"'));
    missing.chain(searched.lines().filter_map(|line| line.strip_prefix(' '))).map(PathBuf::from)
}

/// The files of a rule for `make`.
fn prerequisites(rule: &str) -> impl Iterator<Item = PathBuf> {
    let plain = rule.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let words = plain.lines().next().unwrap_or_default().split(' ').skip(1).filter(|word| !word.is_empty());
    words.map(|word| PathBuf::from(word.replace('\0', " "))).collect::<Vec<_>>().into_iter()
}
