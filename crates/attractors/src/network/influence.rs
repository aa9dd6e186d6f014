//! Who regulates whom, and with what sign, read from what the rules do rather than how they are written.

use super::circuit::{Circuit, Gate, Simulator, Translator, plane_table};
use super::rule_circuit;
use crate::model::Model;

/// A rule with a larger truth table is judged by its gates, which can overstate an influence but not hide one.
const MOST_ROWS: usize = 1 << 16;

/// What raising a regulator can do to its target's rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sign {
    pub(crate) raises: bool,
    pub(crate) lowers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Influence {
    pub(crate) source: usize,
    pub(crate) target: usize,
    pub(crate) sign: Sign,
}

impl Sign {
    const DUAL: Self = Self { raises: true, lowers: true };

    fn merge(&mut self, other: Self, negated: bool) {
        self.raises |= if negated { other.lowers } else { other.raises };
        self.lowers |= if negated { other.raises } else { other.lowers };
    }
}

/// The influences on each of `targets`, whatever is fixed. A regulator that makes no difference has none.
pub(crate) fn influences(model: &Model, targets: &[usize]) -> Vec<Influence> {
    let mut model = model.clone();
    model.variables.iter_mut().for_each(|variable| variable.fixed = None);
    let (mut translator, mut found) = (Translator::default(), Vec::new());
    for &target in targets {
        let Some(rule) = &model.rules[target] else { continue };
        let regulators = rule.regulators();
        let levels: Vec<u8> = regulators.iter().map(|&source| model.variables[source].levels).collect();
        let signs = match rule_circuit(&mut translator, &model, target, rule, &regulators) {
            Some(circuit) => from_table(&circuit, &levels).unwrap_or_else(|| from_gates(&circuit, &levels)),
            None => vec![Sign::DUAL; regulators.len()],
        };
        let all = regulators.into_iter().zip(signs).map(|(source, sign)| Influence { source, target, sign });
        found.extend(all.filter(|influence| influence.sign != Sign::default()));
    }
    found
}

fn from_table(circuit: &Circuit, levels: &[u8]) -> Option<Vec<Sign>> {
    let rows = levels.iter().try_fold(1, |rows: usize, &levels| rows.checked_mul(levels.into()));
    let rows = rows.filter(|rows| *rows <= MOST_ROWS)?;
    let planes = plane_table(levels, rows.div_ceil(64));
    let (mut simulator, mut values) = (Simulator::<1>::new(circuit), vec![0; rows]);
    for (word, values) in values.chunks_mut(64).enumerate() {
        simulator.run(&planes[..circuit.inputs].iter().map(|plane| [plane[word]]).collect::<Vec<_>>());
        for [plane] in (0..circuit.outputs.len()).map(|output| simulator.output(output)) {
            values.iter_mut().enumerate().for_each(|(lane, value)| *value += plane >> lane & 1);
        }
    }
    let mut stride = 1;
    let sign = |&levels: &u8| {
        let blocks = values.chunks(stride * usize::from(levels));
        let steps = blocks.flat_map(|block| block.iter().zip(&block[stride..]));
        let sign = Sign {
            raises: steps.clone().any(|(low, high)| high > low),
            lowers: steps.clone().any(|(low, high)| high < low),
        };
        stride *= usize::from(levels);
        sign
    };
    Some(levels.iter().map(sign).collect())
}

fn from_gates(circuit: &Circuit, levels: &[u8]) -> Vec<Sign> {
    let mut signs = vec![Sign::default(); circuit.nodes()];
    for output in &circuit.outputs {
        signs[output.node()].merge(Sign { raises: true, lowers: false }, output.is_negated());
    }
    for (index, gate) in circuit.gates.iter().enumerate().rev() {
        let sign = if let Gate::And(..) = gate { signs[circuit.first_gate() + index] } else { Sign::DUAL };
        gate.operands().iter().for_each(|operand| signs[operand.node()].merge(sign, operand.is_negated()));
    }
    let mut planes = signs[1..].iter();
    let sign = |&levels: &u8| {
        let mut sign = Sign::default();
        planes.by_ref().take(usize::from(levels) - 1).for_each(|plane| sign.merge(*plane, false));
        sign
    };
    levels.iter().map(sign).collect()
}

#[cfg(test)]
mod tests {
    use super::influences;
    use crate::Model;

    /// The signs of the first rule's regulators.
    fn signs(text: &str) -> String {
        let found = influences(&Model::parse(text).unwrap(), &[0]);
        found
            .iter()
            .map(|one| ['0', '+', '-', '?'][usize::from(one.sign.raises) + 2 * usize::from(one.sign.lowers)])
            .collect()
    }

    #[test]
    fn signs_follow_the_function_not_its_spelling() {
        assert_eq!(signs("y, a & !b | c & !d | !c & d | e & !e"), "+-??");
        assert_eq!(signs("y = 2 + 2*a^2"), "-");
        // `b + 1` is 1, 2, 0, and `a^2` cuts off the rise.
        assert_eq!(signs("y = min(a, b + 1)"), "+?");
        assert_eq!(signs("y = min(a^2, b + 1)"), "+-");
    }

    #[test]
    fn a_wide_rule_gets_its_signs_from_its_gates() {
        let terms: Vec<_> = (0..40).map(|index| format!("!(a{index} | !b{index})")).collect();
        assert_eq!(signs(&format!("y, {}", terms.join(" & "))), "-+".repeat(40));
    }
}
