//! Formulas over real numbers, in which MaBoSS writes rates and settings. Equal parts are stored once.

use rustc_hash::{FxHashMap, FxHashSet};

/// One formula of a [`Formulas`]. Its operands have lower numbers, so nothing has to recurse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Formula(u32);

impl Formula {
    pub(crate) const ZERO: Self = Self(0);
    pub(crate) const ONE: Self = Self(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// The bits of an `f64`.
    Number(u64),
    Parameter(u32),
    Variable(u32),
    /// Unused operands are zero.
    Apply(Operator, [Formula; 3]),
}

/// The logical operators take any number but 0 as true. They and the comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Not,
    And,
    Or,
    Xor,
    Equal,
    Less,
    LessOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Exp,
    Log,
    /// `condition ? then : otherwise`
    Choice,
}

impl Operator {
    pub(crate) fn is_logical(self) -> bool {
        matches!(self, Self::Not | Self::And | Self::Or | Self::Xor)
    }

    fn apply(self, [a, b, c]: [f64; 3]) -> f64 {
        match self {
            Self::Not => (a == 0.0).into(),
            Self::And => (a != 0.0 && b != 0.0).into(),
            Self::Or => (a != 0.0 || b != 0.0).into(),
            Self::Xor => ((a != 0.0) != (b != 0.0)).into(),
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
            Self::LessOrEqual => (a <= b).into(),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Exp => a.exp(),
            Self::Log => a.ln(),
            Self::Choice if a != 0.0 => b,
            Self::Choice => c,
        }
    }
}

/// A collection of formulas, and the names of their parameters.
#[derive(Clone, Debug)]
pub(crate) struct Formulas {
    steps: Vec<Step>,
    varies: Vec<bool>,
    known: FxHashMap<Step, Formula>,
    pub(crate) parameters: Vec<String>,
    parameter_numbers: FxHashMap<String, u32>,
}

impl Default for Formulas {
    fn default() -> Self {
        let (known, parameter_numbers) = Default::default();
        let mut formulas =
            Self { steps: vec![], varies: vec![], known, parameters: vec![], parameter_numbers };
        formulas.number(0.0);
        formulas.number(1.0);
        formulas
    }
}

impl Formulas {
    pub(crate) fn number(&mut self, value: f64) -> Formula {
        self.add(Step::Number(value.to_bits()), false)
    }

    pub(crate) fn variable(&mut self, index: usize) -> Formula {
        self.add(Step::Variable(index as u32), true)
    }

    pub(crate) fn parameter(&mut self, name: &str) -> Formula {
        let number = *self.parameter_numbers.entry(name.to_owned()).or_insert_with(|| {
            self.parameters.push(name.to_owned());
            self.parameters.len() as u32 - 1
        });
        self.add(Step::Parameter(number), false)
    }

    /// Gives a number if the operands are numbers.
    pub(crate) fn apply(&mut self, operator: Operator, given: &[Formula]) -> Formula {
        let operands = std::array::from_fn(|place| given.get(place).copied().unwrap_or(Formula::ZERO));
        match operands.map(|operand| self.step(operand)) {
            [Step::Number(a), Step::Number(b), Step::Number(c)] => {
                self.number(operator.apply([a, b, c].map(f64::from_bits)))
            }
            _ => self.add(Step::Apply(operator, operands), given.iter().any(|&operand| self.varies(operand))),
        }
    }

    fn add(&mut self, step: Step, varies: bool) -> Formula {
        *self.known.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.varies.push(varies);
            Formula(self.steps.len() as u32 - 1)
        })
    }

    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = Formula> + use<> {
        (0..self.steps.len() as u32).map(Formula)
    }

    pub(crate) fn step(&self, formula: Formula) -> Step {
        self.steps[formula.index()]
    }

    /// Whether the formula names a variable. One that does not is constant during a simulation.
    pub(crate) fn varies(&self, formula: Formula) -> bool {
        self.varies[formula.index()]
    }

    /// The parts of `roots`, each after its operands. It leaves out a part that fails `wanted`, with all below it.
    pub(crate) fn parts(&self, roots: &[Formula], wanted: impl Fn(Formula) -> bool) -> Vec<Formula> {
        let (mut found, mut open) = (FxHashSet::default(), roots.to_vec());
        while let Some(formula) = open.pop() {
            if wanted(formula)
                && found.insert(formula)
                && let Step::Apply(_, operands) = self.step(formula)
            {
                open.extend(operands);
            }
        }
        let mut parts: Vec<Formula> = found.into_iter().collect();
        parts.sort_unstable();
        parts
    }

    pub(crate) fn varying_parts(&self, roots: &[Formula]) -> Vec<Formula> {
        self.parts(roots, |part| self.varies(part))
    }

    /// The variables that `roots` name.
    pub(crate) fn variables(&self, roots: &[Formula]) -> Vec<usize> {
        let named =
            |part| if let Step::Variable(index) = self.step(part) { Some(index as usize) } else { None };
        self.varying_parts(roots).into_iter().filter_map(named).collect()
    }

    /// The names of the parameters in `roots`.
    pub(crate) fn parameters_in(&self, roots: &[Formula]) -> impl Iterator<Item = &str> + use<'_> {
        self.parts(roots, |_| true).into_iter().filter_map(|part| match self.step(part) {
            Step::Parameter(number) => Some(self.parameters[number as usize].as_str()),
            _ => None,
        })
    }

    /// Computes `parts`, in order, into `values`, which has a place for every formula.
    pub(crate) fn evaluate(
        &self,
        parts: impl IntoIterator<Item = Formula>,
        parameter: impl Fn(usize) -> f64,
        level: impl Fn(usize) -> u8,
        values: &mut [f64],
    ) {
        for part in parts {
            values[part.index()] = match self.step(part) {
                Step::Number(bits) => f64::from_bits(bits),
                Step::Parameter(number) => parameter(number as usize),
                Step::Variable(index) => level(index as usize).into(),
                Step::Apply(operator, operands) => operator.apply(operands.map(|it| values[it.index()])),
            };
        }
    }
}
