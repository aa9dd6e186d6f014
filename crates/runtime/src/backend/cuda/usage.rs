//! What a compiled kernel uses of a GPU, read from the assembler's report and the PTX. Needs no GPU.

use std::collections::{HashMap, HashSet};

use crate::{Units, Usage};

/// Makes the assembler report on each kernel in the log.
pub(super) const REPORT_OPTION: &str = "--ptxas-options=-v";

/// What each kernel uses, by its symbol. Takes the report out of `log`.
pub(super) fn read(log: &mut String, ptx: &str) -> HashMap<String, Usage> {
    let (functions, mut usages, mut kernel) = (functions(ptx), HashMap::new(), "");
    for line in log.lines().filter(|line| line.starts_with("ptxas info")) {
        let number_before = |unit| line.split_once(unit)?.0.rsplit(' ').next()?.parse::<usize>().ok();
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            kernel = rest.split('\'').next().unwrap_or_default();
        } else if let Some(registers) = number_before(" registers") {
            let static_shared_bytes = number_before(" bytes smem").unwrap_or(0);
            let usage =
                Usage { registers: registers as u32, static_shared_bytes, units: units(&functions, kernel) };
            usages.entry(kernel.to_owned()).or_insert(usage);
        }
    }
    let is_report = |line: &&str| line.starts_with("ptxas info") || line.contains(" bytes stack frame, ");
    *log = log.split_inclusive('\n').filter(|line| !is_report(line)).collect();
    usages
}

/// The body of each kernel and device function, by its symbol.
fn functions(ptx: &str) -> HashMap<&str, &str> {
    let mut functions = HashMap::new();
    for piece in ptx.split_inclusive("\n}") {
        let Some((head, body)) = piece.rsplit_once("\n{\n").filter(|_| !piece.contains("\n.section")) else {
            continue;
        };
        let Some(line) = head.lines().rfind(|line| line.contains(".entry ") || line.contains(".func "))
        else {
            continue;
        };
        // A returned value stands in brackets before the name.
        let name = line.trim_end().trim_end_matches([')', '(']).rsplit([' ', ')']).next().unwrap_or_default();
        functions.insert(name, body);
    }
    functions
}

fn units(functions: &HashMap<&str, &str>, kernel: &str) -> Units {
    const TENSOR: [&str; 4] = ["mma.", "wmma.mma.", "wgmma.mma_async", "tcgen05.mma"];
    const ARITHMETIC: [&str; 17] = [
        "add", "sub", "mul", "fma", "mad", "div", "min", "max", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2",
        "ex2", "tanh", "neg",
    ];
    let (mut tensor, mut ordinary) = (false, false);
    let (mut pending, mut seen) = (vec![kernel], HashSet::from([kernel]));
    while let Some(function) = pending.pop() {
        let body = functions.get(function).copied().unwrap_or_default();
        for word in body.split(|it: char| it.is_whitespace() || ",;{}".contains(it)) {
            tensor |= TENSOR.iter().any(|prefix| word.starts_with(prefix));
            if let Some((operation, rest)) = word.split_once('.') {
                ordinary |= ARITHMETIC.contains(&operation)
                    && ["f16", "f32", "f64"].iter().any(|it| rest.contains(it));
            } else if functions.contains_key(word) && seen.insert(word) {
                pending.push(word);
            }
        }
    }
    match (tensor, ordinary) {
        (false, _) => Units::Ordinary,
        (true, false) => Units::Tensor,
        (true, true) => Units::Both,
    }
}
