//! For each variable, a circuit that says which of its bits can flip.

use std::collections::BTreeSet;
use std::ops::Range;

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::limits;
use crate::model::Model;
use crate::model::formula::{Formula, Formulas, Operator, Step};
use crate::network::circuit::{Builder, Circuit, Signal, Translator, minimise};
use crate::network::rule_circuit;
use crate::stochastic::job::Job;

pub(super) struct Rule {
    /// Its inputs are the bits of the state in `reads`, and then whether each of `constants` is other than 0.
    pub(super) circuit: Circuit,
    pub(super) reads: Vec<usize>,
    pub(super) constants: Vec<Formula>,
    pub(super) writes: Range<usize>,
}

impl Rule {
    pub(super) fn cost(&self) -> usize {
        self.circuit.gates.len() + 2 * self.circuit.inputs
    }
}

/// The rules that each warp evaluates. Each, longest first, goes to the warp that has the least to do.
pub(super) fn by_warp(job: &Job, warps: usize, cancel: &CancelToken) -> Result<Vec<Vec<Rule>>> {
    // Pins are data, so that a screen and a single mutant compile nothing new.
    let mut model = job.model.clone();
    model.variables.iter_mut().for_each(|variable| variable.fixed = None);
    let (mut translator, mut rules, mut gates) = (Translator::new(cancel), Vec::new(), 0);
    for variable in (0..model.variables.len()).filter(|&it| model.variables[it].levels > 1) {
        let rule = rule(job, &model, variable, &mut translator);
        cancel.check()?;
        gates += rule.as_ref().map_or(0, |rule| rule.circuit.gates.len());
        let excess = || super::too_large(format!("the rules need more than {} gates", limits::GATES));
        rules.push(rule.filter(|_| gates <= limits::GATES).ok_or_else(excess)?);
    }
    rules.sort_by_key(|rule| std::cmp::Reverse(rule.cost()));
    let mut shares: Vec<(usize, Vec<Rule>)> = (0..warps).map(|_| Default::default()).collect();
    for rule in rules {
        let (cost, own) = shares.iter_mut().min_by_key(|share| share.0).expect("a block has a warp");
        *cost += rule.cost();
        own.push(rule);
    }
    Ok(shares.into_iter().map(|(_, rules)| rules).collect())
}

/// `None` if it needs too many gates.
fn rule(job: &Job, model: &Model, variable: usize, translator: &mut Translator) -> Option<Rule> {
    let (formulas, ranges) = (&job.moves.formulas, &job.layout.state.ranges);
    let conditions = job.moves.of_variables[variable].each_ref().map(|it| it.condition);
    let logic = Logic::of(formulas, conditions);
    let rule = model.rules[variable].as_ref().filter(|_| job.source.rates.written.is_none());
    let regulators = rule.map_or_else(|| formulas.variables(&conditions), |rule| rule.regulators());
    let bits_of =
        |variables: &[usize]| variables.iter().flat_map(|&it| ranges[it].clone()).collect::<Vec<_>>();
    let reads: Vec<usize> =
        BTreeSet::from_iter(bits_of(&[&regulators[..], &[variable]].concat())).into_iter().collect();
    let signals = |variables: &[usize]| -> Vec<Signal> {
        bits_of(variables)
            .iter()
            .map(|bit| Signal::input(reads.partition_point(|other| other < bit)))
            .collect()
    };

    let mut builder = Builder::new(reads.len() + logic.constants.len());
    let allowed =
        logic.translate(&mut builder, reads.len(), |index| signals(&[index])[0], &translator.cancel);
    let now = signals(&[variable]);
    let target = match rule {
        Some(rule) => builder
            .append(&rule_circuit(translator, model, variable, rule, &regulators)?, &signals(&regulators)),
        None if job.source.rates.written.is_some() => vec![!now[0]],
        None => now.clone(),
    };
    let circuit = flips(builder, &now, &target, allowed, model.variables[variable].stepwise);
    Some(Rule { circuit, reads, constants: logic.constants, writes: ranges[variable].clone() })
}

/// The conditions of a variable's two moves, taken apart.
struct Logic<'a> {
    formulas: &'a Formulas,
    conditions: [Formula; 2],
    constants: Vec<Formula>,
    /// The parts that name only variables, and those that name constants too.
    plain: Vec<Formula>,
    mixed: Vec<Formula>,
    /// The plain parts that are needed as they are.
    roots: Vec<Formula>,
}

impl<'a> Logic<'a> {
    fn of(formulas: &'a Formulas, conditions: [Formula; 2]) -> Self {
        let is_number = |it: Formula| matches!(formulas.step(it), Step::Number(_));
        let (mut plain, mut mixed, mut used) = (Vec::new(), Vec::new(), BTreeSet::from(conditions));
        for part in formulas.varying_parts(&conditions) {
            match formulas.step(part) {
                Step::Apply(_, operands)
                    if operands.iter().any(|it| !is_number(*it) && plain.binary_search(it).is_err()) =>
                {
                    used.extend(operands);
                    mixed.push(part);
                }
                _ => plain.push(part),
            }
        }
        let constants = used.iter().copied().filter(|&it| !formulas.varies(it) && !is_number(it)).collect();
        let roots = used.into_iter().filter(|it| plain.binary_search(it).is_ok()).collect();
        Self { formulas, conditions, constants, plain, mixed, roots }
    }

    /// The inputs of `builder` are some `bits` and then the constants. Exported models often write a rule as
    /// hundreds of cases, so the plain parts are minimised first.
    fn translate(
        &self,
        builder: &mut Builder,
        bits: usize,
        variable: impl Fn(usize) -> Signal,
        cancel: &CancelToken,
    ) -> [Signal; 2] {
        let signal = |known: &FxHashMap<Formula, Signal>, it: Formula| match self.formulas.step(it) {
            Step::Number(number) => Signal::constant(f64::from_bits(number) != 0.0),
            Step::Variable(index) => variable(index as usize),
            _ => known[&it],
        };
        let add_gates = |builder: &mut Builder, known: &mut FxHashMap<Formula, Signal>, parts: &[Formula]| {
            for &part in parts {
                let Step::Apply(operator, [a, b, _]) = self.formulas.step(part) else { continue };
                let value = match (operator, signal(known, a), signal(known, b)) {
                    (Operator::And, a, b) => builder.and(a, b),
                    (Operator::Or, a, b) => builder.or(a, b),
                    (Operator::Xor, a, b) => builder.xor(a, b),
                    (_, a, _) => !a,
                };
                known.insert(part, value);
            }
        };
        let (mut written, mut known) = (Builder::new(bits), FxHashMap::default());
        add_gates(&mut written, &mut known, &self.plain);
        let roots: Vec<Signal> = self.roots.iter().map(|&it| signal(&known, it)).collect();
        let roots =
            builder.append(&minimise(written.finish(&roots), &vec![2; bits], cancel), &written.inputs());

        known.extend(self.roots.iter().copied().zip(roots));
        known.extend(self.constants.iter().copied().zip((bits..).map(Signal::input)));
        add_gates(builder, &mut known, &self.mixed);
        self.conditions.map(|it| signal(&known, it))
    }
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
