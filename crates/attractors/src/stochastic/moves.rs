//! When each variable can move, and whether its rate is then always the same. No parameter's value enters here.
//!
//! A rate such as `@logic ? $u : 0` splits into cases, each a Boolean condition and a constant. Then only Boolean
//! logic is left for each event, whatever arithmetic the file has.

use crate::model::formula::{Formula, Formulas, Operator, Step};
use crate::model::rates::Rates;

/// Past this many cases, a rate is computed from the state instead.
const MOST_CASES: usize = 16;

/// Conditions of which exactly one holds, each with the constant value that a formula then has.
type Cases = Vec<(Formula, Formula)>;

/// One variable's move up, or its move down.
pub(super) struct Move {
    pub(super) rate: Formula,
    /// Is true wherever the rate is not 0. Above its constant parts it has only variables and logical operators.
    pub(super) condition: Formula,
    /// If the rate split into cases: their values but for a plain 0. The condition is then exact.
    pub(super) constants: Option<Vec<Formula>>,
}

impl Move {
    /// Whether any values of the parameters would leave a rate that depends on the state.
    pub(super) fn may_vary(&self) -> bool {
        self.constants.as_ref().is_none_or(|constants| constants.len() > 1)
    }

    /// The one rate that the move has while it is possible, or 0 if it never is. `None` if the rate varies.
    pub(super) fn constant_rate(&self, values: &[f64]) -> Option<f64> {
        let mut rates =
            self.constants.as_ref()?.iter().map(|it| values[it.index()]).filter(|&rate| rate != 0.0);
        let first = rates.next().unwrap_or(0.0);
        rates.all(|rate| rate == first).then_some(first)
    }
}

pub(super) struct Moves {
    /// Those of the rates, and then the conditions and constants.
    pub(super) formulas: Formulas,
    pub(super) of_variables: Vec<[Move; 2]>,
}

impl Moves {
    pub(super) fn of(rates: &Rates) -> Self {
        let mut splitter = Splitter { formulas: rates.formulas.clone(), splits: Vec::new() };
        for formula in rates.formulas.all() {
            let split = splitter.split(formula);
            splitter.splits.push(split);
        }
        let mut of_rate = |rate| {
            let values = splitter.cases(rate).map(|cases| cases.into_iter().map(|(_, value)| value));
            let constants = values.map(|values| values.filter(|&value| value != Formula::ZERO).collect());
            Move { rate, condition: splitter.truth(rate).unwrap_or(Formula::ONE), constants }
        };
        let of_variables = rates.of_variables.iter().map(|rates| rates.map(&mut of_rate)).collect();
        Self { formulas: splitter.formulas, of_variables }
    }
}

enum Split {
    /// It is 1 where this condition holds, and otherwise 0.
    Logic(Formula),
    Cases(Cases),
}

struct Splitter {
    formulas: Formulas,
    /// For each of the rates' formulas.
    splits: Vec<Option<Split>>,
}

impl Splitter {
    fn split(&mut self, formula: Formula) -> Option<Split> {
        if !self.formulas.varies(formula) {
            return Some(Split::Cases(vec![(Formula::ONE, formula)]));
        }
        let Step::Apply(operator, operands @ [a, b, c]) = self.formulas.step(formula) else {
            return Some(Split::Logic(formula));
        };
        if operator.is_logical() {
            let truths = [self.truth(a)?, self.truth(b)?];
            return Some(Split::Logic(self.formulas.apply(operator, &truths)));
        }
        let mut cases = Vec::new();
        if operator == Operator::Choice && self.formulas.varies(a) {
            let holds = self.truth(a)?;
            for (chosen, branch) in [(holds, b), (self.formulas.apply(Operator::Not, &[holds]), c)] {
                for (condition, value) in self.cases(branch)? {
                    self.add_case(&mut cases, &[chosen, condition], value)?;
                }
            }
        } else {
            let [first, second, third] = operands.map(|operand| self.cases(operand));
            let (second, third) = (second?, third?);
            for a in first? {
                for (b, c) in second.iter().flat_map(|b| third.iter().map(move |c| (b, c))) {
                    let value = self.formulas.apply(operator, &[a.1, b.1, c.1]);
                    self.add_case(&mut cases, &[a.0, b.0, c.0], value)?;
                }
            }
        }
        Some(Split::Cases(cases))
    }

    fn add_case(&mut self, cases: &mut Cases, conditions: &[Formula], value: Formula) -> Option<()> {
        let condition = conditions.iter().fold(Formula::ONE, |all, &next| self.both(all, next));
        match cases.iter_mut().find(|case| case.1 == value) {
            Some(case) => case.0 = self.formulas.apply(Operator::Or, &[case.0, condition]),
            None => cases.push((condition, value)),
        }
        (cases.len() <= MOST_CASES).then_some(())
    }

    fn both(&mut self, a: Formula, b: Formula) -> Formula {
        match (a, b) {
            (Formula::ZERO, _) | (_, Formula::ZERO) => Formula::ZERO,
            (Formula::ONE, other) | (other, Formula::ONE) => other,
            _ => self.formulas.apply(Operator::And, &[a, b]),
        }
    }

    fn cases(&mut self, formula: Formula) -> Option<Cases> {
        Some(match *self.splits[formula.index()].as_ref()? {
            Split::Logic(holds) => {
                vec![(holds, Formula::ONE), (self.formulas.apply(Operator::Not, &[holds]), Formula::ZERO)]
            }
            Split::Cases(ref cases) => cases.clone(),
        })
    }

    /// The condition under which a formula is not 0.
    fn truth(&mut self, formula: Formula) -> Option<Formula> {
        if let Split::Logic(holds) = self.splits[formula.index()].as_ref()? {
            return Some(*holds);
        }
        let mut any = Formula::ZERO;
        for (condition, value) in self.cases(formula)? {
            any = match (any, self.both(condition, value)) {
                (Formula::ZERO, other) | (other, Formula::ZERO) => other,
                (_, next) => self.formulas.apply(Operator::Or, &[any, next]),
            };
        }
        Some(any)
    }
}
