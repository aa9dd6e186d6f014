//! What a stochastic simulation finds.

use crate::model::Variable;
use crate::study::readout::Readout;
use crate::synchronous::result::Run;

/// A probability that was estimated from runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub(super) fraction: f64,
    pub(super) error: f64,
}

impl Estimate {
    /// The mean over the runs, from 0 to 1.
    pub fn fraction(self) -> f64 {
        self.fraction
    }

    /// Its standard error. This is 0 where all runs agree, although a rarer outcome may have been missed.
    pub fn error(self) -> f64 {
        self.error
    }
}

/// Patterns, each by its number in [`TimeCourse::patterns`], commonest first.
pub(super) type Shares = Vec<(u32, Estimate)>;

/// Probabilities over time, from [`Stochastic::run`](crate::Stochastic::run).
#[derive(Clone, Debug)]
pub struct TimeCourse {
    pub(super) variables: Vec<Variable>,
    pub(super) readout: Readout,
    /// The readout and then the other watched variables, each with the place of its first curve.
    pub(super) watched: Vec<(usize, usize)>,
    pub(super) runs: u64,
    pub(super) seed: u64,
    pub(super) time: f64,
    pub(super) tick: f64,
    pub(super) is_discrete: bool,
    pub(super) patterns: Vec<Vec<u8>>,
    pub(super) windows: Vec<Shares>,
    /// For each level above 0 of each watched variable, an estimate for each window.
    pub(super) curves: Vec<Vec<Estimate>>,
    pub(super) last: Shares,
    pub(super) fixed_points: Vec<(Vec<u8>, Estimate)>,
    pub(super) fixed_fraction: Estimate,
    pub(super) lists_every_pattern: bool,
    pub(super) lists_every_fixed_point: bool,
    pub(super) run: Option<Run>,
}

/// One tick of a [`TimeCourse`]. Its probabilities are the mean share of that tick that a run spends in a pattern.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    course: &'a TimeCourse,
    index: usize,
}

impl TimeCourse {
    /// The model's variables, in the order of each fixed point.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The variables of each pattern.
    pub fn readout(&self) -> &Readout {
        &self.readout
    }

    /// The variables that have probabilities of their own: the readout, and then any others that were watched.
    pub fn watched(&self) -> impl ExactSizeIterator<Item = &Variable> + Clone {
        self.watched.iter().map(|&(index, _)| &self.variables[index])
    }

    /// The number of runs.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The time at which each run ended.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The length of a window.
    pub fn tick(&self) -> f64 {
        self.tick
    }

    /// Whether each event took one tick.
    pub fn is_discrete(&self) -> bool {
        self.is_discrete
    }

    /// The whole windows before the end, in order.
    pub fn windows(&self) -> impl ExactSizeIterator<Item = Window<'_>> + DoubleEndedIterator + Clone {
        (0..self.windows.len()).map(|index| Window { course: self, index })
    }

    /// The readout's patterns at the end, commonest first.
    pub fn final_phenotypes(&self) -> impl ExactSizeIterator<Item = (&[u8], Estimate)> + Clone {
        self.spell_out(&self.last)
    }

    /// The states in which nothing can move, with the runs that reached each before the end, commonest first.
    pub fn fixed_points(&self) -> impl ExactSizeIterator<Item = (&[u8], Estimate)> + Clone {
        self.fixed_points.iter().map(|(state, estimate)| (&state[..], *estimate))
    }

    /// The runs that reached any fixed point, listed or not.
    pub fn at_fixed_points(&self) -> Estimate {
        self.fixed_fraction
    }

    /// False if there were too many patterns to hold. Then only common ones are listed, each still over all the runs.
    pub fn lists_every_pattern(&self) -> bool {
        self.lists_every_pattern
    }

    /// The same for the fixed points.
    pub fn lists_every_fixed_point(&self) -> bool {
        self.lists_every_fixed_point
    }

    /// Where the simulation ran and how long it took, unless the result was read from bytes.
    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    fn spell_out<'a>(
        &'a self,
        shares: &'a Shares,
    ) -> impl ExactSizeIterator<Item = (&'a [u8], Estimate)> + Clone {
        shares.iter().map(|&(number, estimate)| (&self.patterns[number as usize][..], estimate))
    }
}

impl<'a> Window<'a> {
    /// The time at which the window starts.
    pub fn start(&self) -> f64 {
        // Three ticks of 0.1 should print as 0.3.
        let start = self.index as f64 * self.course.tick;
        format!("{start:.13e}").parse().unwrap_or(start)
    }

    /// The readout's patterns that any run showed, commonest first.
    pub fn phenotypes(&self) -> impl ExactSizeIterator<Item = (&'a [u8], Estimate)> + Clone + use<'a> {
        self.course.spell_out(&self.course.windows[self.index])
    }

    /// The probability that a variable has `level` or a higher one. For a Boolean variable, level 1 is on.
    ///
    /// # Panics
    /// If `place` is not one in [`TimeCourse::watched`].
    pub fn at_least(&self, place: usize, level: u8) -> Estimate {
        let (variable, first_curve) = self.course.watched[place];
        match level {
            0 => Estimate { fraction: 1.0, error: 0.0 },
            _ if level >= self.course.variables[variable].levels => Estimate::default(),
            _ => self.course.curves[first_curve + usize::from(level) - 1][self.index],
        }
    }

    /// The mean level of the variable at this place in [`TimeCourse::watched`].
    pub fn mean_level(&self, place: usize) -> f64 {
        let levels = self.course.variables[self.course.watched[place].0].levels;
        (1..levels).fold(0.0, |sum, level| sum + self.at_least(place, level).fraction)
    }

    /// Each watched variable with each of its levels above 0, and the probability of that level or a higher one.
    pub(crate) fn levels(self) -> impl Iterator<Item = (&'a Variable, u8, Estimate)> + Clone {
        let of_variable = move |(place, variable): (usize, &'a Variable)| {
            (1..variable.levels).map(move |level| (variable, level, self.at_least(place, level)))
        };
        self.course.watched().enumerate().flat_map(of_variable)
    }
}
