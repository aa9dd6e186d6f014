//! Changes a compiler's assembly text for a checker: gaps around variables, and its own versions of some functions.

use std::collections::HashSet;
use std::fmt::Write;

/// The checker has the same number, and knows a variable by the symbol at the start of the gap before it.
const GAP_BYTES: usize = 4096;

/// How the names of our own variables, and of the compiler's, start.
const NOT_THE_USERS: [&str; 10] = [
    "_ZN9kernsmith",
    "_ZZN9kernsmith",
    "_ZN16kernsmith_",
    "_Z18kernsmith_",
    "_Z19kernsmith_",
    "kernsmith_entry_",
    "_ZGV",
    "_ZT",
    "__tls_guard",
    ".L",
];
const BUILT_INS: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];

/// The checker's function for one of the C and C++ libraries', whose accesses it would not see.
fn replacement(function: &str) -> Option<&'static str> {
    Some(match function.trim_end_matches("@PLT").trim_start_matches("__tsan_") {
        "memcpy" | "memmove" => "kernsmith_memmove",
        "memset" => "kernsmith_memset",
        "malloc" => "kernsmith_malloc",
        "free" => "kernsmith_free",
        "_Znwm" | "_Znam" => "kernsmith_new",
        "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" => "kernsmith_delete",
        _ => return None,
    })
}

fn is_users(symbol: &str) -> bool {
    let plain = symbol.trim_start_matches("_ZL").trim_start_matches(|it: char| it.is_ascii_digit());
    !BUILT_INS.contains(&plain) && !NOT_THE_USERS.iter().any(|start| symbol.starts_with(start))
}

/// Each variable of `text` must have a section to itself.
pub(super) fn adapt(text: &str) -> String {
    let (mut adapted, mut behind) = (String::with_capacity(text.len()), String::new());
    let (mut variables, mut section, mut count) = (HashSet::new(), None, 0);
    for line in text.lines() {
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            (".type", name) if line.contains("object") && is_users(name) => drop(variables.insert(name)),
            (".section", name) => {
                let holds_data = [".data.", ".bss.", ".rodata.", ".tdata.", ".tbss."]
                    .iter()
                    .any(|it| name.starts_with(it));
                section = (holds_data && !line.contains("\"aM")).then_some(line);
            }
            (".text" | ".data" | ".bss", _) => section = None,
            (instruction @ ("call" | "callq" | "jmp" | "bl" | "b"), target) => {
                if let Some(ours) = replacement(target) {
                    let _ = writeln!(adapted, "\t{instruction} {ours}");
                    continue;
                }
            }
            (label, _) => {
                if let Some(section) = section
                    && label.strip_suffix(':').is_some_and(|name| variables.contains(name))
                {
                    count += 1;
                    let _ = writeln!(adapted, "kernsmith.gap.{count}:\n\t.zero {GAP_BYTES}");
                    let _ = writeln!(behind, "{section}\n\t.zero {GAP_BYTES}");
                }
            }
        }
        adapted.extend([line, "\n"]);
    }
    adapted + &behind
}
