//! Naming the format of a file that could not be read, where it is one that is not supported.

use kernsmith_support::foreign;

use super::aeon;
use super::text::Text;
use crate::error::Error;

const EXPORT: &str = "export the model as SBML-qual or in BoolNet's format";
const NO_RULES: &str = "it has a network's edges but no rules";
const DOWNLOAD: &str = "download the raw file that it stands for";

/// A better error than the one about the first thing that did not fit. `bytes` are those of `text`.
pub(super) fn name(text: &Text, bytes: &[u8]) -> Option<Error> {
    if let Err(cause) = foreign::check_text(bytes) {
        return Some(Error::Read { path: text.origin.into(), cause });
    }
    let first = text.lines().next()?;
    let start = text.content.trim_start().chars().take(2000).collect::<String>().to_lowercase();
    let opens = |tag| first.starts_with('<') && start.contains(tag);
    let is_edge = |line: &str| matches!(line.split_whitespace().collect::<Vec<_>>()[..], [_, "1" | "-1", _]);
    let (format, help) = match () {
        () if start.starts_with("<!doctype html") || start.starts_with("<html") => ("a web page", DOWNLOAD),
        () if start.starts_with("version https://git-lfs") => ("a Git LFS pointer", DOWNLOAD),
        () if opens("<graphml") => ("GraphML", NO_RULES),
        () if opens("xgmml") && !opens("<sbml") => ("XGMML", NO_RULES),
        () if opens("<pnml") => ("a Petri net in PNML", EXPORT),
        () if first.starts_with('{') && text.content.contains("\"Relationships\"") => {
            ("BioModelAnalyzer's JSON", EXPORT)
        }
        () if first.starts_with('{') => ("JSON", EXPORT),
        () if first.starts_with("digraph") && !first.contains([',', '=']) => ("a Graphviz graph", NO_RULES),
        () if first.starts_with(".v ") => ("a .cnet file of BNS", EXPORT),
        () if first.starts_with("MODULE ") => ("a NuSMV model", EXPORT),
        () if !first.contains([',', '=', ':']) && text.lines().all(is_edge) => ("a SIF file", NO_RULES),
        () if text.lines().all(|line| aeon::regulation(line).is_some()) => {
            ("a SIF file, or an AEON model with no functions", NO_RULES)
        }
        () if text.lines().any(|line| line.contains(".istate") || line.starts_with("sample_count")) => {
            ("MaBoSS's .cfg file of settings", "the model is in the .bnd file")
        }
        () => return None,
    };
    Some(text.error(first, format!("this is {format}, which cannot be read as a model; {help}")))
}
