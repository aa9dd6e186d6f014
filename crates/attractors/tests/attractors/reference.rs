//! Seeded random models, and a plain evaluator that follows one state at a time.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use kernsmith_attractors::{Model, Stepwise};

/// Each basin with its cycle, in the documented order.
pub type Answer = Vec<(u128, Vec<Vec<u8>>)>;

enum Term {
    Number(u32),
    Variable(usize),
    Not(Box<Term>),
    Minus(Box<Term>),
    Power(Box<Term>, u32),
    Binary(Box<Term>, &'static str, Box<Term>),
}

impl Term {
    fn random(rng: &mut Rng, depth: u32, variables: usize, boolnet: bool) -> Self {
        if depth == 0 || rng.u8(..10) == 0 {
            return match rng.u8(..8) {
                0 => Self::Number(rng.u32(..if boolnet { 2 } else { 40 })),
                _ => Self::Variable(rng.usize(..variables)),
            };
        }
        let choice = rng.usize(..if boolnet { 3 } else { 8 });
        let exponent = rng.u32(..20);
        let mut part = || Box::new(Self::random(rng, depth - 1, variables, boolnet));
        match choice {
            0 => Self::Not(part()),
            6 => Self::Minus(part()),
            7 => Self::Power(part(), exponent),
            _ => Self::Binary(part(), ["min", "max", "+", "-", "*"][choice - 1], part()),
        }
    }

    fn value(&self, state: &[u8], levels: u32) -> u32 {
        match self {
            Self::Number(number) => number % levels,
            Self::Variable(index) => state[*index].into(),
            Self::Not(term) => levels - 1 - term.value(state, levels),
            Self::Minus(term) => (levels - term.value(state, levels)) % levels,
            Self::Power(term, exponent) => {
                let base = term.value(state, levels);
                (0..*exponent).fold(1, |power, _| power * base % levels)
            }
            Self::Binary(a, operator, b) => {
                let (a, b) = (a.value(state, levels), b.value(state, levels));
                match *operator {
                    "min" => a.min(b),
                    "max" => a.max(b),
                    "+" => (a + b) % levels,
                    "-" => (a + levels - b) % levels,
                    _ => a * b % levels,
                }
            }
        }
    }

    /// The text with only the parentheses that precedence needs, in a place that binds this tightly.
    fn text(&self, boolnet: bool, binding: u8) -> String {
        let infix = |a: &Self, symbol, b: &Self, own| {
            (own, format!("{} {symbol} {}", a.text(boolnet, own), b.text(boolnet, own + 1)))
        };
        let (own, text) = match self {
            Self::Number(number) => (9, number.to_string()),
            Self::Variable(index) => (9, format!("v{index}")),
            Self::Not(term) if boolnet => (3, format!("!{}", term.text(true, 3))),
            Self::Not(term) => (9, format!("Not({})", term.text(false, 0))),
            Self::Minus(term) => (3, format!("-{}", term.text(false, 3))),
            Self::Power(term, exponent) => (4, format!("{}^{exponent}", term.text(false, 5))),
            Self::Binary(a, "max", b) if boolnet => infix(a, "|", b, 1),
            Self::Binary(a, "min", b) if boolnet => infix(a, "&", b, 2),
            Self::Binary(a, name @ ("min" | "max"), b) => {
                (9, format!("{name}({}, {})", a.text(false, 0), b.text(false, 0)))
            }
            Self::Binary(a, symbol, b) => infix(a, symbol, b, if *symbol == "*" { 2 } else { 1 }),
        };
        if own < binding { format!("({text})") } else { text }
    }
}

pub struct RandomModel {
    levels: u32,
    boolnet: bool,
    rules: Vec<Term>,
    stepwise: Vec<bool>,
    pub fixed: Vec<Option<u8>>,
}

impl RandomModel {
    /// A model with these levels and at most `states` states. Deep rules have too many regulators for a
    /// truth table when the model is large.
    pub fn new(seed: u64, levels: u32, states: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let variables = states.ilog(levels.into()) as usize;
        let boolnet = levels == 2 && rng.bool();
        let depth = |rng: &mut Rng| if levels < 6 && rng.u8(..8) == 0 { 7 } else { rng.u32(1..4) };
        let rule = |_| {
            let depth = depth(&mut rng);
            Term::random(&mut rng, depth, variables, boolnet)
        };
        let rules = (0..variables).map(rule).collect();
        let stepwise = (0..variables).map(|_| rng.u8(..3) == 0).collect();
        let fixed = (0..variables).map(|_| (rng.u8(..12) == 0).then(|| rng.u32(..levels) as u8)).collect();
        Self { levels, boolnet, rules, stepwise, fixed }
    }

    pub fn text(&self) -> String {
        let (header, separator) =
            if self.boolnet { (String::new(), ",") } else { (format!("levels: {}\n", self.levels), " =") };
        let rule =
            |(index, rule): (usize, &Term)| format!("v{index}{separator} {}\n", rule.text(self.boolnet, 0));
        header + &self.rules.iter().enumerate().map(rule).collect::<String>()
    }

    pub fn model(&self) -> Model {
        let mut model = Model::parse(&self.text()).unwrap();
        let names =
            (0..self.rules.len()).filter(|&index| self.stepwise[index]).map(|index| format!("v{index}"));
        model.set_stepwise(&Stepwise::Only(names.collect())).unwrap();
        for (index, level) in self.fixed.iter().enumerate() {
            if let Some(level) = level {
                model.fix(&format!("v{index}"), (*level).into()).unwrap();
            }
        }
        model
    }

    pub fn successor(&self, state: &[u8]) -> Vec<u8> {
        let next = |index: usize| match (self.fixed[index], self.rules[index].value(state, self.levels) as u8)
        {
            (Some(level), _) => level,
            (_, target) if self.stepwise[index] => {
                target.clamp(state[index].saturating_sub(1), state[index] + 1)
            }
            (_, target) => target,
        };
        (0..state.len()).map(next).collect()
    }

    pub fn answer(&self) -> Answer {
        let mut states = vec![Vec::new()];
        for fixed in &self.fixed {
            let levels: Vec<u8> = fixed.map_or_else(|| (0..self.levels as u8).collect(), |level| vec![level]);
            states = states
                .iter()
                .flat_map(|state| levels.iter().map(move |&level| [state, &[level][..]].concat()))
                .collect();
        }
        let number: HashMap<&Vec<u8>, usize> = states.iter().zip(0..).collect();
        let next: Vec<usize> = states.iter().map(|state| number[&self.successor(state)]).collect();

        // States are numbered in their order, so a cycle's smallest number is its first state.
        let mut basins = BTreeMap::<usize, u128>::new();
        let mut visited_from = vec![usize::MAX; next.len()];
        let cycle_from = |start: usize| {
            std::iter::successors(Some(start), |&at| Some(next[at]))
                .skip(1)
                .take_while(move |&at| at != start)
        };
        for start in 0..next.len() {
            let mut at = start;
            while visited_from[at] != start {
                visited_from[at] = start;
                at = next[at];
            }
            *basins.entry(cycle_from(at).fold(at, usize::min)).or_default() += 1;
        }
        let spelled =
            |first| [first].into_iter().chain(cycle_from(first)).map(|at| states[at].clone()).collect();
        let mut answer: Answer = basins.into_iter().map(|(first, basin)| (basin, spelled(first))).collect();
        answer.sort_by_key(|(basin, _)| std::cmp::Reverse(*basin));
        answer
    }
}
