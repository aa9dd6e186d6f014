//! Rendering the kernel's source. It holds the model's logic and indices, but no name and no parameter's value.

use kernsmith_runtime::{Device, Source, Template};
use serde_json::{Value, json};

use super::gates::SCRATCH;
use super::rules::Rule;
use crate::error::Result;
use crate::limits;
use crate::model::formula::{Formula, Operator, Step};
use crate::network::circuit::statements;
use crate::stochastic::job::Job;

/// The entries past which a thread counts its log.
pub(super) const LOG_ENTRIES: usize = 64;

/// The size of a block, and where it keeps its tables of states, pins and moves.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) threads: usize,
    words: usize,
    most_shared_bytes: usize,
    /// The cost of all rules up to which they are compiled, which then takes a few seconds.
    pub(super) most_compiled: usize,
}

impl Shape {
    /// The CPU back end runs the kernel only in tests. Its numbers let a small model reach every path.
    pub(super) fn new(job: &Job, device: &Device) -> Self {
        let words = job.layout.state.words();
        match device.is_gpu() {
            true => Self {
                threads: 1024,
                words,
                most_shared_bytes: device.info().max_shared_bytes,
                most_compiled: 8000,
            },
            false => Self { threads: 64, words, most_shared_bytes: 4096, most_compiled: 1000 },
        }
    }

    pub(super) fn warps(self) -> usize {
        self.threads / 32
    }

    /// The first word of a bit's row in one of the tables.
    pub(super) fn place(self, table: usize, bit: usize) -> usize {
        (32 * self.words * table + bit) * (self.warps() + 1)
    }

    pub(super) fn table_bytes(self) -> usize {
        4 * self.place(3, 0)
    }

    /// 0 if the tables stay in global memory.
    pub(super) fn shared_bytes(self) -> usize {
        if self.table_bytes() <= self.most_shared_bytes { self.table_bytes() } else { 0 }
    }
}

/// Without `compiled` rules for each warp, the kernel walks a list of gates.
pub(super) fn render(job: &Job, shape: Shape, compiled: Option<&[Vec<Rule>]>) -> Result<Source> {
    let (state, mut rates, mut steps) = (&job.layout.state, Vec::new(), 0);
    for (moves, bits) in job.moves.of_variables.iter().zip(&state.ranges) {
        for (way, it) in moves.iter().enumerate().filter(|(_, it)| it.may_vary()) {
            let lines = arithmetic(job, it.rate);
            steps += lines.len();
            rates.push(json!({"move": 2 * bits.start + way, "lines": lines}));
        }
    }
    if steps > limits::KERNEL_GATES {
        let excess =
            format!("the rates that depend on the state take more than {} steps", limits::KERNEL_GATES);
        return Err(super::too_large(excess));
    }
    let code = |rules: &Vec<Rule>| rules.iter().map(rule_code).collect::<Vec<_>>();
    let context = json!({
        "threads": shape.threads,
        "in_shared_memory": shape.shared_bytes() > 0,
        "variables": job.model.variables.len(),
        "bits": state.bits(),
        "words": state.words(),
        "has_jumps": job.model.variables.iter().any(|variable| variable.levels > 2 && !variable.stepwise),
        "log_entries": LOG_ENTRIES,
        "scratch": SCRATCH,
        "rules_of_warps": compiled.map(|by_warp| by_warp.iter().map(code).collect::<Vec<_>>()),
        "rates": rates,
        "job": include_str!("job.cuh"),
        "counting": include_str!("counting.cuh"),
        "runs": include_str!("runs.cuh"),
    });
    Ok(Template::new("stochastic.cu.j2", include_str!("model.cu.j2"))?.render(context)?)
}

fn rule_code(rule: &Rule) -> Value {
    let bits = rule.reads.iter().map(|bit| format!("state[{bit}]"));
    let inputs: Vec<_> =
        bits.chain(rule.constants.iter().map(|it| format!("truths[{}]", it.index()))).collect();
    let writes: Vec<_> = rule.writes.clone().collect();
    json!({"inputs": inputs, "lines": statements::two_input(&rule.circuit), "bits": writes})
}

/// Statements that return a rate that depends on the state.
fn arithmetic(job: &Job, rate: Formula) -> Vec<String> {
    let formulas = &job.moves.formulas;
    let name = |it: Formula| match formulas.varies(it) {
        true => format!("v{}", it.index()),
        false => format!("constants[{}]", it.index()),
    };
    let define = |part: Formula| {
        let value = match formulas.step(part) {
            Step::Variable(index) => format!("state[{}]", job.layout.state.ranges[index as usize].start),
            Step::Apply(operator, operands) => {
                let [a, b, c] = operands.map(name);
                match operator {
                    Operator::Not => format!("{a} == 0"),
                    Operator::And => format!("({a} != 0) & ({b} != 0)"),
                    Operator::Or => format!("({a} != 0) | ({b} != 0)"),
                    Operator::Xor => format!("({a} != 0) != ({b} != 0)"),
                    Operator::Equal => format!("{a} == {b}"),
                    Operator::Less => format!("{a} < {b}"),
                    Operator::LessOrEqual => format!("{a} <= {b}"),
                    Operator::Add => format!("{a} + {b}"),
                    Operator::Subtract => format!("{a} - {b}"),
                    // A fused multiply-add could turn a rate of exactly 0 into a negative one.
                    Operator::Multiply => format!("__dmul_rn({a}, {b})"),
                    Operator::Divide => format!("{a} / {b}"),
                    Operator::Exp => format!("exp({a})"),
                    Operator::Log => format!("log({a})"),
                    Operator::Choice => format!("{a} != 0 ? {b} : {c}"),
                }
            }
            _ => name(part),
        };
        format!("const double {} = {value};", name(part))
    };
    formulas
        .varying_parts(&[rate])
        .into_iter()
        .map(define)
        .chain([format!("return {};", name(rate))])
        .collect()
}
