//! The public way to ask for asynchronous attractors, trap spaces and fixed points.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;

use super::Methods;
use super::closure::Closures;
use super::listing::{AsynchronousAttractor, FixedPoint, Listing, PhenotypeCount, TrapSpace};
use super::problem::Problem;
use super::progress::Listener;
use super::rules::Rules;
use super::split::{Goal, Solver};
use super::tree::{Pattern, Solution};
use super::walk::{Walker, contains, trap_space};
use crate::deadline::run_for;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::condition::Condition;
use crate::study::readout::{Behaviour, Readout};
use crate::synchronous::plan::settings::SearchSettings;

const DEFAULT_LIMIT: usize = 1000;
/// Without a limit, this many attractors are still listed whole.
const ALL_ATTRACTORS: usize = 100_000;
/// Without a time limit, the sizes of attractors that are already proved get no longer than this.
const SIZE_SECONDS: f64 = 10.0;

/// The exact analyses of a model in which one variable changes at a time.
///
/// ```
/// use kernsmith_attractors::{Analysis, Model};
///
/// let model = Model::parse("a, on & !b\nb, a")?;
/// let found = Analysis::new(&model).attractors()?;
/// assert!(found.is_exact());
/// let cycle = &found.items()[1];
/// assert_eq!((cycle.pattern(), cycle.states()), (&[(0, 1), (0, 1), (1, 1)][..], Some(&4u8.into())));
/// assert_eq!(Analysis::new(&model).fixed_points()?.items()[0].state(), [0, 0, 0]);
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Analysis<'a> {
    model: &'a Model,
    condition: Option<&'a Condition>,
    readout: Option<&'a Readout>,
    limit: Option<usize>,
    time_limit: Option<Duration>,
    /// A total time limit has run out, so the search leaves everything open.
    is_too_late: bool,
    listener: Listener<'a>,
    cancel: CancelToken,
    methods: Methods,
}

impl<'a> Analysis<'a> {
    /// An analysis with the default limits.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            condition: None,
            readout: None,
            limit: None,
            time_limit: None,
            is_too_late: false,
            listener: Listener::new(|_, _| {}),
            cancel: CancelToken::new(),
            methods: Methods::default(),
        }
    }

    /// Analyses the model under a condition.
    pub fn condition(self, condition: &'a Condition) -> Self {
        Self { condition: Some(condition), ..self }
    }

    /// Groups all that is found, listed or not, into [phenotypes](Listing::phenotypes).
    pub fn readout(self, readout: &'a Readout) -> Self {
        Self { readout: Some(readout), ..self }
    }

    /// Lists at most this many; the rest are only counted. The default is 1,000, except that up to 100,000
    /// attractors are all listed. With 0, no time goes into the sizes of attractors.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Ends the search by then, with what is proved. The default is a minute.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Calls `listener` about ten times a second with the time so far. It also gets the number found, once that
    /// is known and only listing them and counting their states remains.
    pub fn on_progress(self, listener: impl FnMut(Duration, Option<&BigUint>) + Send + 'a) -> Self {
        Self { listener: Listener::new(listener), ..self }
    }

    /// Ends the search with [`Error::Cancelled`] once the token is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    #[doc(hidden)]
    pub fn methods(self, methods: Methods) -> Self {
        Self { methods, ..self }
    }

    /// Takes the time limits from `settings`, for a search that starts now.
    #[doc(hidden)]
    pub fn settings(self, settings: &SearchSettings) -> Self {
        Self { time_limit: settings.time_limit, is_too_late: settings.is_too_late(), ..self }
    }

    /// The attractors under asynchronous update.
    pub fn attractors(&self) -> Result<Listing<AsynchronousAttractor>> {
        self.run(Goal::Attractors, |pattern, states| AsynchronousAttractor { pattern, states })
    }

    /// The trap spaces that hold no smaller one.
    pub fn minimal_trap_spaces(&self) -> Result<Listing<TrapSpace>> {
        self.run(Goal::MinimalTrapSpaces, |pattern, _| TrapSpace(pattern))
    }

    /// The trap spaces that lie in no larger one but the whole space, which is not listed.
    pub fn maximal_trap_spaces(&self) -> Result<Listing<TrapSpace>> {
        self.run(Goal::MaximalTrapSpaces, |pattern, _| TrapSpace(pattern))
    }

    /// The fixed points, which are the same under every update.
    pub fn fixed_points(&self) -> Result<Listing<FixedPoint>> {
        self.run(Goal::FixedPoints, |pattern, _| FixedPoint(pattern.iter().map(|range| range.0).collect()))
    }

    /// Whether each state lies in an asynchronous attractor, or `None` where time or memory ran out.
    /// A state has a level for every variable. The attractors need not be known.
    pub fn in_attractor(&self, states: &[impl AsRef<[u8]>]) -> Result<Vec<Option<bool>>> {
        let (model, states) = (self.model()?, states.iter().map(AsRef::as_ref).collect::<Vec<_>>());
        for state in &states {
            model.state_from_levels(&state.iter().map(|&level| level.into()).collect::<Vec<_>>())?;
        }
        let mut answers = vec![None; states.len()];
        self.listener.follow(|_| {
            run_for(self.seconds(), &self.cancel, |stop| {
                let mut rules = Rules::new(&model.variables, false);
                let problem = Problem::of(&model, &mut rules, stop)?;
                let (mut walker, mut closures) =
                    (Walker::new(&problem, &rules, 0), Closures::new(self.methods, stop));
                // Walks answer most at once, so they all go before the first long search.
                for (state, answer) in states.iter().zip(&mut answers).filter(|_| self.methods.walk) {
                    stop.check()?;
                    let mut end = state.to_vec();
                    walker.wander(&mut end, 64, &rules);
                    let may_return = contains(&trap_space(&end, &problem, &rules), state, &problem);
                    *answer = (!may_return || walker.is_fixed(state, &rules)).then_some(may_return);
                }
                for place in 0..states.len() {
                    stop.check()?;
                    if answers[place].is_none() {
                        let found = closures.attractor_of(states[place], &states, &problem, &mut rules);
                        answers[place] = found.as_ref().map(Option::is_some);
                        let holds = found.flatten().map(|attractor| attractor.holds).unwrap_or_default();
                        answers.iter_mut().zip(holds).filter(|it| it.1).for_each(|it| *it.0 = Some(true));
                    }
                }
                Ok(())
            })
        })?;
        self.cancel.check()?;
        Ok(answers)
    }

    pub(super) fn model(&self) -> Result<Cow<'a, Model>> {
        let model = self
            .condition
            .map_or(Ok(Cow::Borrowed(self.model)), |it| it.apply(self.model).map(Cow::Owned))?;
        model.check_rules().map(|()| model)
    }

    fn seconds(&self) -> f64 {
        self.time_limit.unwrap_or(SearchSettings::AUTO_TIME_LIMIT).as_secs_f64()
    }

    fn run<T: Ord + Send>(&self, goal: Goal, item: fn(Pattern, Option<BigUint>) -> T) -> Result<Listing<T>> {
        let model = self.model()?;
        self.readout.map_or(Ok(()), |readout| readout.check(&model.variables))?;
        let listing = self.listener.follow(|found| self.search(&model, goal, item, found));
        listing.map_err(|error| error.under(self.condition))
    }

    fn search<T: Ord>(
        &self,
        model: &Model,
        goal: Goal,
        item: fn(Pattern, Option<BigUint>) -> T,
        found: &OnceLock<BigUint>,
    ) -> Result<Listing<T>> {
        let (started, readout) = (Instant::now(), self.readout.map_or(&[][..], |readout| &readout.indices));
        let whole: Pattern = model
            .variables
            .iter()
            .map(|it| it.fixed.map_or((0, it.levels - 1), |level| (level, level)))
            .collect();
        let mut listing = Listing {
            variables: model.variables.clone(),
            condition: self.condition.map(|condition| condition.name().to_owned()),
            is_maximal: goal == Goal::MaximalTrapSpaces,
            found: BigUint::ZERO,
            items: Vec::new(),
            open: Vec::new(),
            readout: self.readout.cloned(),
            phenotypes: Vec::new(),
            unsteady: Vec::new(),
        };
        if self.is_too_late {
            self.cancel.check()?;
            return Ok(Listing { open: vec![whole], ..listing });
        }
        let solved = run_for(self.seconds(), &self.cancel, |stop| {
            let mut rules =
                Rules::new(&model.variables, matches!(goal, Goal::Attractors | Goal::MinimalTrapSpaces));
            let problem = Problem::of(model, &mut rules, stop)?;
            let mut solver = Solver::new(rules, readout, self.methods, stop);
            Ok((solver.solve_whole(&problem, goal), solver))
        })?;
        self.cancel.check()?;
        let Some((root, mut solver)) = solved else { return Ok(Listing { open: vec![whole], ..listing }) };

        listing.found = found.get_or_init(|| solver.tree.count(root).clone()).clone();
        solver.tree.open_regions(root, &whole, &mut listing.open);
        if self.readout.is_some() {
            let mut counts = BTreeMap::<Vec<Behaviour>, BigUint>::new();
            for (ranges, count) in solver.tree.group(root, readout, &whole, &self.cancel)? {
                let pattern =
                    ranges.iter().map(|&(low, high)| Behaviour::of_level((low == high).then_some(low)));
                *counts.entry(pattern.collect()).or_default() += &count;
                if ranges.iter().any(|(low, high)| low < high) {
                    listing.unsteady.push((ranges, count));
                }
            }
            listing.phenotypes =
                counts.into_iter().map(|(pattern, count)| PhenotypeCount { pattern, count }).collect();
            listing.phenotypes.sort_by(|a, b| b.count.cmp(&a.count));
        }
        let listed = self.listed(goal, &listing.found, whole.len())?;
        let solutions = solver.tree.list(root, listed as u64, &whole, &solver.rules);
        let solutions =
            solutions.map(|it| Ok(self.cancel.check().map(|()| it)?)).collect::<Result<Vec<_>>>()?;
        let sizes = self.sizes(&solutions, &mut solver, self.seconds() - started.elapsed().as_secs_f64())?;
        let finish = |Solution { pattern, oscillations }| {
            item(pattern, oscillations.iter().map(|&number| sizes[number].as_ref()).product())
        };
        listing.items = solutions.into_iter().map(finish).collect();
        listing.items.sort();
        Ok(listing)
    }

    /// How many of those `found` to list.
    fn listed(&self, goal: Goal, found: &BigUint, variables: usize) -> Result<usize> {
        let (found, most) = (usize::try_from(found).unwrap_or(usize::MAX), limits::most_listed(variables));
        let lists_all = goal == Goal::Attractors && found <= ALL_ATTRACTORS.min(most);
        match found.min(self.limit.unwrap_or(if lists_all { found } else { DEFAULT_LIMIT })) {
            listed if listed <= most => Ok(listed),
            listed => Err(Error::Setting {
                reason: format!(
                    "a list of {listed} is too long: with {variables} variables the limit is {most}"
                ),
            }),
        }
    }

    /// The size of each oscillation in `solutions` that is within reach, smallest first.
    fn sizes(
        &self,
        solutions: &[Solution],
        solver: &mut Solver,
        seconds_left: f64,
    ) -> Result<Vec<Option<BigUint>>> {
        let numbers = solutions.iter().flat_map(|solution| &solution.oscillations);
        let wanted: BTreeSet<_> =
            numbers.map(|&it| (solver.oscillations[it].problem.rules.len(), it)).collect();
        let mut sizes = vec![None; solver.oscillations.len()];
        if !wanted.is_empty() {
            let seconds =
                if self.time_limit.is_some() { seconds_left } else { seconds_left.min(SIZE_SECONDS) };
            run_for(seconds, &self.cancel, |stop| {
                solver.closures = Closures::new(self.methods, stop);
                for (_, number) in wanted {
                    stop.check()?;
                    sizes[number] = solver.closures.size(&solver.oscillations[number], &solver.rules);
                }
                Ok(())
            })?;
        }
        self.cancel.check()?;
        Ok(sizes)
    }
}
