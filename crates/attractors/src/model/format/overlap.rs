//! Finding rules of SBML-qual and GINML in which two terms give one state different levels.

use super::text::some_of;
use crate::model::Model;
use crate::model::expression::{Expression, Op};

/// The operations to evaluate for one rule, and for a whole model.
const RULE_WORK: usize = 1 << 21;
const MODEL_WORK: usize = 1 << 25;

/// The names of the variables with such a rule. A rule of many regulators is tried in seeded random states only.
pub(super) fn find(model: &Model) -> Option<String> {
    let (mut state, mut stack) = (vec![0; model.variables.len()], Vec::new());
    let (mut work, mut rng) = (MODEL_WORK, fastrand::Rng::with_seed(0));
    let mut overlaps = |rule: &Expression| {
        let terms = terms(rule);
        if terms.iter().all(|(level, _)| *level == terms[0].0) {
            return false;
        }
        let regulators = rule.regulators();
        let levels = |index: usize| usize::from(model.variables[index].levels);
        let states = regulators.iter().fold(1, |states: usize, &index| states.saturating_mul(levels(index)));
        let tries = states.min(RULE_WORK.min(work) / rule.0.len());
        work -= tries * rule.0.len();
        (0..tries).any(|mut rank| {
            for &index in &regulators {
                state[index] =
                    if tries == states { rank % levels(index) } else { rng.usize(..levels(index)) } as u8;
                rank /= levels(index);
            }
            let mut holding =
                terms.iter().filter(|(_, condition)| condition.evaluate(2, &state, &mut stack) > 0);
            holding.next().is_some_and(|(first, _)| holding.any(|(level, _)| level != first))
        })
    };
    let rules = model.variables.iter().zip(&model.rules);
    some_of(
        rules
            .filter(|(_, rule)| rule.as_ref().is_some_and(&mut overlaps))
            .map(|(variable, _)| variable.name()),
    )
}

/// Such a rule is a default level, and then conditions that each override it.
fn terms(rule: &Expression) -> Vec<(u8, Expression)> {
    let term = |ops: &[Op]| match ops {
        [condition @ .., Op::Override(level)] => Some((*level, Expression(condition.to_vec()))),
        _ => None,
    };
    rule.0[1..].split_inclusive(|op| matches!(op, Op::Override(_))).filter_map(term).collect()
}
