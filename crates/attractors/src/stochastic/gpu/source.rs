//! Rendering the kernel's source. It holds the model's logic and indices, but no name and no parameter's value.

use kernsmith_runtime::{CancelToken, Source, Template};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::formula::{Formula, Operator, Step};
use crate::network::circuit::{Builder, Circuit, Signal, Translator, statements};
use crate::network::rule_circuit;
use crate::stochastic::job::Job;

/// Lines in one function of a large model. Compile time grows faster than a function's length.
const PART_LINES: usize = 1000;

/// The size of a block, and where it keeps its tables.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) threads: usize,
    pub(super) blocks_at_once: usize,
    /// Of the states, the pins and the moves together.
    pub(super) table_bytes: usize,
    pub(super) in_shared_memory: bool,
}

impl Shape {
    pub(super) fn new(job: &Job, threads: usize, shared_bytes: usize) -> Self {
        let (blocks_at_once, table_bytes) = (2, 3 * 32 * job.layout.state.words() * (threads / 32 + 1) * 4);
        Self { threads, blocks_at_once, table_bytes, in_shared_memory: table_bytes <= shared_bytes }
    }
}

/// The code that says where one variable's bits can flip.
#[derive(Serialize)]
struct Rule {
    inputs: Vec<String>,
    lines: Vec<String>,
    bits: Vec<usize>,
}

#[derive(Serialize)]
struct Part {
    warp: usize,
    rules: Vec<Rule>,
}

pub(super) fn render(job: &Job, shape: Shape, cancel: &CancelToken) -> Result<Source> {
    let too_large = || Error::TooLarge {
        excess: format!(
            "the kernel would have more than {} steps, which is the limit",
            limits::STOCHASTIC_KERNEL_STEPS
        ),
        help: "run this model on the CPU",
        advice: None,
    };
    // Pins are data, so that a screen and a single mutant compile nothing new.
    let mut model = job.model.clone();
    model.variables.iter_mut().for_each(|variable| variable.fixed = None);
    let (mut translator, mut rules, mut rates, mut size) =
        (Translator::new(cancel), Vec::new(), Vec::new(), 0);
    for variable in (0..model.variables.len()).filter(|&it| model.variables[it].levels > 1) {
        let rule = rule(job, &model, variable, &mut translator);
        cancel.check()?;
        let rule = rule.ok_or_else(too_large)?;
        size += rule.lines.len();
        rules.push(rule);
        for (way, it) in job.moves.of_variables[variable].iter().enumerate().filter(|(_, it)| it.may_vary()) {
            let lines = arithmetic(job, it.rate);
            size += lines.len();
            rates.push(json!({"move": 2 * job.layout.state.ranges[variable].start + way, "lines": lines}));
        }
        if size > limits::STOCHASTIC_KERNEL_STEPS {
            return Err(too_large());
        }
    }
    let state = &job.layout.state;
    let context = json!({
        "threads": shape.threads,
        "blocks_at_once": shape.blocks_at_once,
        "in_shared_memory": shape.in_shared_memory,
        "variables": model.variables.len(),
        "bits": state.bits(),
        "words": state.words(),
        "is_small": state.words() <= 12 && size <= 8 * PART_LINES,
        "has_jumps": model.variables.iter().any(|variable| variable.levels > 2 && !variable.stepwise),
        "parts": share_out(rules, shape.threads / 32),
        "rates": rates,
        "job": include_str!("job.cuh"),
        "counting": include_str!("counting.cuh"),
        "runs": include_str!("runs.cuh"),
    });
    Ok(Template::new("stochastic.cu.j2", include_str!("model.cu.j2"))?.render(context)?)
}

/// Gives each rule, longest first, to the warp that has the least to do.
fn share_out(mut rules: Vec<Rule>, warps: usize) -> Vec<Part> {
    let cost = |rule: &Rule| rule.lines.len() + 2 * rule.inputs.len();
    rules.sort_by_key(|rule| std::cmp::Reverse(cost(rule)));
    let (mut loads, mut open, mut parts) = (vec![0; warps], vec![(0, PART_LINES); warps], Vec::new());
    for rule in rules {
        let warp = (0..warps).min_by_key(|&warp| loads[warp]).unwrap_or(0);
        let (part, lines) = &mut open[warp];
        if *lines >= PART_LINES {
            (*part, *lines) = (parts.len(), 0);
            parts.push(Part { warp, rules: Vec::new() });
        }
        (loads[warp], *lines) = (loads[warp] + cost(&rule), *lines + cost(&rule));
        parts[*part].rules.push(rule);
    }
    parts
}

/// `None` if it needs too many gates.
fn rule(job: &Job, model: &Model, variable: usize, translator: &mut Translator) -> Option<Rule> {
    let (formulas, ranges) = (&job.moves.formulas, &job.layout.state.ranges);
    let conditions = job.moves.of_variables[variable].each_ref().map(|it| it.condition);
    let logic = formulas.varying_parts(&conditions);
    let operands = logic.iter().flat_map(|&part| match formulas.step(part) {
        Step::Apply(_, operands) => operands,
        _ => [Formula::ZERO; 3],
    });
    let is_input = |&it: &Formula| !formulas.varies(it) && !matches!(formulas.step(it), Step::Number(_));
    let mut constants: Vec<Formula> = operands.chain(conditions).filter(is_input).collect();
    constants.sort_unstable();
    constants.dedup();

    let rule = model.rules[variable].as_ref().filter(|_| job.source.rates.written.is_none());
    let regulators = rule.map_or_else(|| formulas.variables(&conditions), |rule| rule.regulators());
    let bits_of =
        |variables: &[usize]| variables.iter().flat_map(|&it| ranges[it].clone()).collect::<Vec<_>>();
    let mut bits = bits_of(&[&regulators[..], &[variable]].concat());
    bits.sort_unstable();
    bits.dedup();
    let signals = |variables: &[usize]| -> Vec<Signal> {
        bits_of(variables)
            .iter()
            .map(|bit| Signal::input(bits.partition_point(|other| other < bit)))
            .collect()
    };

    let mut builder = Builder::new(bits.len() + constants.len());
    let mut known: FxHashMap<Formula, Signal> =
        constants.iter().copied().zip((bits.len()..).map(Signal::input)).collect();
    let signal = |known: &FxHashMap<Formula, Signal>, it: Formula| {
        known.get(&it).copied().unwrap_or_else(|| Signal::constant(job.values[it.index()] != 0.0))
    };
    for part in logic {
        let value = match formulas.step(part) {
            Step::Variable(index) => signals(&[index as usize])[0],
            Step::Apply(operator, [a, b, _]) => match (operator, signal(&known, a), signal(&known, b)) {
                (Operator::And, a, b) => builder.and(a, b),
                (Operator::Or, a, b) => builder.or(a, b),
                (Operator::Xor, a, b) => builder.xor(a, b),
                (_, a, _) => !a,
            },
            _ => continue,
        };
        known.insert(part, value);
    }
    let now = signals(&[variable]);
    let target = match rule {
        Some(rule) => builder
            .append(&rule_circuit(translator, model, variable, rule, &regulators)?, &signals(&regulators)),
        None if job.source.rates.written.is_some() => vec![!now[0]],
        None => now.clone(),
    };
    let circuit = flips(
        builder,
        &now,
        &target,
        conditions.map(|it| signal(&known, it)),
        model.variables[variable].stepwise,
    );
    let inputs = bits.iter().map(|bit| format!("state[{bit}]"));
    Some(Rule {
        inputs: inputs.chain(constants.iter().map(|it| format!("truths[{}]", it.index()))).collect(),
        lines: statements::two_input(&circuit),
        bits: ranges[variable].clone().collect(),
    })
}

/// For each of a variable's bits, whether its next move ends by flipping that bit.
fn flips(
    mut builder: Builder,
    now: &[Signal],
    target: &[Signal],
    [may_rise, may_fall]: [Signal; 2],
    stepwise: bool,
) -> Circuit {
    let [now, target] = [now, target].map(|bits| [&[Signal::TRUE], bits, &[Signal::FALSE]].concat());
    let mut outputs = Vec::new();
    for level in 1..now.len() - 1 {
        let (ends_rise, ends_fall) = match stepwise {
            true => (now[level - 1], !now[level + 1]),
            false => (!target[level + 1], target[level - 1]),
        };
        let mut all = |signals: [Signal; 4]| signals.into_iter().fold(Signal::TRUE, |a, b| builder.and(a, b));
        let rises = all([!now[level], target[level], ends_rise, may_rise]);
        let falls = all([now[level], !target[level], ends_fall, may_fall]);
        outputs.push(builder.or(rises, falls));
    }
    builder.finish(&outputs)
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
