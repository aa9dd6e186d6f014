//! The master equation of a small model, solved numerically, and random models with rates to solve it for.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use kernsmith_attractors::{Estimate, TimeCourse};

/// Every state with its starting probability and its moves, each a state's number and a rate.
pub struct Chain {
    states: Vec<Vec<u8>>,
    start: Vec<f64>,
    moves: Vec<Vec<(usize, f64)>>,
}

/// A probability for each state: the mean over each window, and at the end.
pub struct Solution {
    pub windows: Vec<Vec<f64>>,
    last: Vec<f64>,
}

impl Chain {
    /// `moves` gives the new level and the rate of a variable in a state.
    pub fn new(
        levels: &[u8],
        start: impl Fn(&[u8]) -> f64,
        moves: impl Fn(&[u8], usize) -> (u8, f64),
    ) -> Self {
        let extend = |states: Vec<Vec<u8>>, &count| {
            states.iter().flat_map(|state| (0..count).map(|level| [state, &[level][..]].concat())).collect()
        };
        let states = levels.iter().fold(vec![Vec::new()], extend);
        let numbers: HashMap<_, _> = states.iter().cloned().zip(0..).collect();
        let from = |state: &Vec<u8>| {
            let to = |variable| {
                let (mut next, rate) = (state.clone(), moves(state, variable).1);
                next[variable] = moves(state, variable).0;
                (rate > 0.0 && next != *state).then(|| (numbers[&next], rate))
            };
            (0..state.len()).filter_map(to).collect()
        };
        let total: f64 = states.iter().map(|state| start(state)).sum();
        Self {
            start: states.iter().map(|it| start(it) / total).collect(),
            moves: states.iter().map(from).collect(),
            states,
        }
    }

    /// One step of a chain in which a move has the probability `rate * scale(total rate)`.
    fn step(&self, now: &[f64], scale: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut next = now.to_vec();
        for (from, moves) in self.moves.iter().enumerate() {
            let scale = scale(moves.iter().map(|it| it.1).sum());
            for &(to, rate) in moves {
                next[from] -= now[from] * rate * scale;
                next[to] += now[from] * rate * scale;
            }
        }
        next
    }

    /// By uniformisation: the mean over a stretch of time, and the probabilities after it.
    fn advance(&self, now: &[f64], time: f64) -> (Vec<f64>, Vec<f64>) {
        let fastest = self.moves.iter().map(|moves| moves.iter().map(|it| it.1).sum()).fold(1.0, f64::max);
        let (events, mut after_steps) = (fastest * time, now.to_vec());
        let (mut mean, mut after) = (vec![0.0; now.len()], vec![0.0; now.len()]);
        let (mut exactly, mut more) = ((-events).exp(), 1.0);
        for count in 1..(2.0 * events) as u32 + 30 {
            more -= exactly;
            for (state, probability) in after_steps.iter().enumerate() {
                mean[state] += probability * more / events;
                after[state] += probability * exactly;
            }
            (exactly, after_steps) =
                (exactly * events / f64::from(count), self.step(&after_steps, |_| 1.0 / fastest));
        }
        (mean, after)
    }

    pub fn solve(&self, course: &TimeCourse) -> Solution {
        let (mut windows, mut now) = (Vec::new(), self.start.clone());
        for _ in course.windows() {
            let (mean, after) = match course.is_discrete() {
                true => (now.clone(), self.step(&now, |total| 1.0 / total)),
                false => self.advance(&now, course.tick()),
            };
            windows.push(mean);
            now = after;
        }
        let last = match course.time() - windows.len() as f64 * course.tick() {
            0.0 if course.is_discrete() => windows[windows.len() - 1].clone(),
            rest if rest > 0.0 && !course.is_discrete() => self.advance(&now, rest).1,
            _ => now,
        };
        Solution { windows, last }
    }

    pub fn by_pattern(&self, probabilities: &[f64], readout: &[usize]) -> BTreeMap<Vec<u8>, f64> {
        let mut patterns = BTreeMap::new();
        for (state, probability) in self.states.iter().zip(probabilities) {
            *patterns.entry(readout.iter().map(|&variable| state[variable]).collect()).or_default() +=
                probability;
        }
        patterns
    }

    /// Compares every figure of `course`, whose variables are named `v0`, `v1` and so on.
    pub fn check(&self, course: &TimeCourse, context: &str) {
        let index =
            |variable: &kernsmith_attractors::Variable| variable.name()[1..].parse::<usize>().unwrap();
        let (solution, runs) = (self.solve(course), course.runs() as f64);
        let compare = |found: f64, truth: f64, what: &dyn std::fmt::Debug| {
            // No share of a window varies more than one that is always 0 or 1.
            let bound = 5.5 * (truth * (1.0 - truth) / runs).abs().sqrt()
                + if truth > 1e-12 { 6.0 / runs } else { 1e-9 };
            assert!((found - truth).abs() <= bound, "{what:?} is {found} and not {truth} in\n{context}");
        };
        let compare_all = |found: &mut dyn Iterator<Item = (&[u8], Estimate)>,
                           truth: BTreeMap<Vec<u8>, f64>| {
            let found: BTreeMap<_, _> =
                found.map(|(pattern, it)| (pattern.to_vec(), it.fraction())).collect();
            for pattern in found.keys().chain(truth.keys()) {
                compare(*found.get(pattern).unwrap_or(&0.0), *truth.get(pattern).unwrap_or(&0.0), pattern);
            }
            found.values().sum::<f64>()
        };
        let readout: Vec<usize> = course.readout().variables().iter().map(index).collect();
        for (window, truth) in course.windows().zip(&solution.windows) {
            assert!(
                (compare_all(&mut window.phenotypes(), self.by_pattern(truth, &readout)) - 1.0).abs() < 1e-9
            );
            for (place, variable) in course.watched().enumerate() {
                let levels = self.by_pattern(truth, &[index(variable)]);
                for level in 1..variable.levels() {
                    let truth = levels.range(vec![level]..).map(|it| it.1).sum();
                    compare(window.at_least(place, level).fraction(), truth, &(variable.name(), level));
                }
            }
        }
        compare_all(&mut course.final_phenotypes(), self.by_pattern(&solution.last, &readout));
        let fixed = (0..self.states.len()).filter(|&state| self.moves[state].is_empty());
        let fixed = fixed.map(|state| (self.states[state].clone(), solution.last[state])).collect();
        assert!(
            (compare_all(&mut course.fixed_points(), fixed) - course.at_fixed_points().fraction()).abs()
                < 1e-9
        );
    }
}

type Value = dyn Fn(&[u8], &[f64]) -> f64;
type Form = (&'static str, fn(f64, f64, f64) -> f64);

/// An expression as text, and as a function of the state and the parameters.
pub struct Rate {
    pub text: String,
    pub value: Box<Value>,
}

impl Rate {
    pub fn new(text: impl Into<String>, value: impl Fn(&[u8], &[f64]) -> f64 + 'static) -> Self {
        Self { text: text.into(), value: Box::new(value) }
    }

    /// It is never negative, and uses the parameters `$p0` to `$p2`.
    pub fn random(rng: &mut Rng, depth: u32, variables: usize) -> Self {
        let (variable, parameter, number) =
            (rng.usize(..variables), rng.usize(..3), f64::from(rng.u8(..4)) / 2.0);
        if depth == 0 {
            return match rng.u8(..5) {
                0 => Self::new(number.to_string(), move |_, _| number),
                1 => Self::new(format!("$p{parameter}"), move |_, parameters| parameters[parameter]),
                _ => Self::new(format!("v{variable}"), move |state, _| state[variable].into()),
            };
        }
        let forms: [Form; 14] = [
            ("NOT A", |a, _, _| (a == 0.0).into()),
            ("A and !B", |a, b, _| (a != 0.0 && b == 0.0).into()),
            ("A | B && C", |a, b, c| (a != 0.0 || b != 0.0 && c != 0.0).into()),
            ("A ^ B OR C", |a, b, c| ((a != 0.0) != (b != 0.0 || c != 0.0)).into()),
            ("A ? B : C", |a, b, c| if a != 0.0 { b } else { c }),
            ("A ? B : 0", |a, b, _| if a != 0.0 { b } else { 0.0 }),
            ("A + B * C", |a, b, c| a + b * c),
            ("A / (1 + B)", |a, b, _| a / (1.0 + b)),
            ("A - B > C", |a, b, c| (a - b > c).into()),
            ("A <= B != C >= 1", |a, b, c| ((a <= b) != (c >= 1.0)).into()),
            ("A < B == +C", |a, b, c| (f64::from(a < b) == c).into()),
            ("exp(-A) * B", |a, b, _| (-a).exp() * b),
            ("log(1 + A)", |a, _, _| (1.0 + a).ln()),
            ("log(1 + A, 3)", |a, _, _| (1.0 + a).ln() / 3f64.ln()),
        ];
        let (form, combine) = forms[rng.usize(..forms.len())];
        let [a, b, c] = std::array::from_fn(|_| Self::random(rng, depth - 1, variables));
        let word = |word: &str| match word
            .trim_matches(|it: char| !it.is_alphabetic())
            .trim_start_matches("exp(-")
        {
            "A" => word.replace('A', &format!("({})", a.text)),
            "B" => word.replace('B', &format!("({})", b.text)),
            "C" => word.replace('C', &format!("({})", c.text)),
            _ => word.to_owned(),
        };
        let text = form.split(' ').map(word).collect::<Vec<_>>().join(" ");
        Self::new(text, move |state, it| {
            combine((a.value)(state, it), (b.value)(state, it), (c.value)(state, it))
        })
    }
}

/// A .bnd file with the nodes `v0`, `v1` and so on.
pub struct RateModel(pub Vec<[Rate; 2]>);

impl RateModel {
    pub fn random(seed: u64, variables: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut rate = |_| {
            let depth = rng.u32(1..4);
            Rate::random(rng, depth, variables)
        };
        Self((0..variables).map(|_| std::array::from_fn(&mut rate)).collect())
    }

    pub fn text(&self) -> String {
        let node = |(index, [up, down]): (usize, &[Rate; 2])| {
            format!("node v{index} {{ rate_up = @up; up = {}; rate_down = {}; }}\n", up.text, down.text)
        };
        self.0.iter().enumerate().map(node).collect()
    }

    pub fn chain(&self, parameters: &[f64], start: impl Fn(&[u8]) -> f64) -> Chain {
        Chain::new(&vec![2; self.0.len()], start, |state, variable| {
            (1 - state[variable], (self.0[variable][usize::from(state[variable])].value)(state, parameters))
        })
    }
}
