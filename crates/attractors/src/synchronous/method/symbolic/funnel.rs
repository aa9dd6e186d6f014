//! Where the states can be after each step: a chain of shrinking sets, with ever simpler rules on each.
//!
//! Each stage's set is closed under the step and holds the successors of all of the stage before. It may hold
//! more, which is how a set that would be too large a diagram is avoided. The attractors are looked for in
//! the last stage, and their basins are carried back through the others.

use oxidd::{BooleanFunction, Function, Subst};

use super::listing;
use super::step::Step;
use crate::diagram::order::Order;
use crate::diagram::rules::Rule;
use crate::diagram::{Attempt, Bdd, Diagrams};

/// Past this many stages, the rest of a long transient is left to the backward search.
const MOST_STAGES: usize = 200;
/// How much larger than the tolerance a diagram may get on the way to an image.
const SLACK: usize = 4;

pub(super) struct Stage {
    /// The set, over the positions that the stage before tracks.
    pub(super) entered: Bdd,
    /// The same over the tracked positions only.
    pub(super) states: Bdd,
    /// The positions that still feed back, each with its rule as it is on this set.
    pub(super) step: Step,
}

impl Stage {
    fn new(diagrams: &Diagrams, entered: Bdd, earlier: &[Rule], order: &Order) -> Attempt<Self> {
        let simplified =
            |rule: &Rule| Ok(Rule::new(rule.position, diagrams.simplify(&rule.function, &entered)?));
        let mut rules = earlier.iter().map(simplified).collect::<Attempt<Vec<Rule>>>()?;
        let mut dropped = Vec::new();
        loop {
            let mut is_read = vec![false; earlier.last().map_or(0, |rule| rule.position + 1)];
            rules.iter().flat_map(|rule| &rule.support).for_each(|&position| is_read[position] = true);
            let before = dropped.len();
            dropped.extend(rules.extract_if(.., |rule| !is_read[rule.position]).map(|rule| rule.position));
            if dropped.len() == before {
                break;
            }
        }
        dropped.sort_unstable();
        Ok(Self {
            states: diagrams.exists(&entered, &dropped)?,
            entered,
            step: Step::new(rules, order, diagrams)?,
        })
    }

    /// The values that constant rules give, which cost nothing to follow.
    fn constants(&self, diagrams: &Diagrams) -> Attempt<Bdd> {
        let constant = self.step.rules.iter().filter(|rule| rule.support.is_empty());
        diagrams.cube(constant.map(|rule| (rule.position, rule.function.valid())))
    }

    /// A set that holds every successor of the stage's states, and whether it holds nothing else.
    ///
    /// The relations are joined one by one, and a present value is quantified away once no later one reads
    /// it. When that grows too large, those so far give one factor of the set, and the rest start afresh.
    fn image(&self, diagrams: &Diagrams, renaming: &Subst<Bdd>, tolerance: usize) -> Attempt<(Bdd, bool)> {
        if let Some(image) = listing::image(&self.states, &self.step.rules, diagrams)? {
            return Ok((image, true));
        }
        let relations = self.step.relations(diagrams, tolerance / 2)?;
        let tracked: Vec<usize> = self.step.rules.iter().map(|rule| rule.position).collect();
        let mut last_reader = vec![0; tracked.last().map_or(0, |last| last + 1)];
        for (index, relation) in relations.iter().enumerate() {
            relation.reads.iter().for_each(|&position| last_reader[position] = index);
        }
        let read_until = |chosen: &dyn Fn(usize) -> bool| -> Vec<usize> {
            tracked.iter().copied().filter(|&position| chosen(last_reader[position])).collect()
        };

        let (mut image, mut joined, mut exact) = (diagrams.constant(true), self.states.clone(), true);
        for (index, relation) in relations.iter().enumerate() {
            joined = diagrams.and_exists(&joined, &relation.holds, &read_until(&|last| last == index))?;
            let is_last = index + 1 == relations.len();
            if is_last || joined.node_count() > SLACK * tolerance {
                let factor = diagrams.exists(&joined, &read_until(&|last| last > index))?;
                image = diagrams.and(&image, &diagrams.substitute(&factor, renaming)?)?;
                joined = diagrams.exists(&self.states, &read_until(&|last| last <= index))?;
                exact &= is_last;
                if image.node_count() > tolerance {
                    break;
                }
            }
        }
        Ok((image, exact))
    }
}

pub(super) struct Funnel {
    pub(super) order: Order,
    pub(super) stages: Vec<Stage>,
    /// Whether the last stage holds only states that are on cycles.
    pub(super) ends_in_cycles: bool,
    /// The last image that was not worth a stage.
    pub(super) rejected: Option<Bdd>,
    renaming: Subst<Bdd>,
}

impl Funnel {
    pub(super) fn new(diagrams: &Diagrams, all_states: Bdd, rules: &[Rule], order: Order) -> Attempt<Self> {
        let stages = vec![Stage::new(diagrams, all_states, rules, &order)?];
        Ok(Self { order, stages, ends_in_cycles: false, rejected: None, renaming: diagrams.renaming()? })
    }

    pub(super) fn last(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }

    /// Whether more stages could follow.
    pub(super) fn is_open(&self) -> bool {
        !self.ends_in_cycles && self.stages.len() < MOST_STAGES
    }

    /// Adds stages while that pays with diagrams of about `tolerance` nodes.
    pub(super) fn deepen(&mut self, diagrams: &Diagrams, tolerance: usize) -> Attempt<()> {
        while self.is_open() {
            let stage = self.last();
            let mut entered = diagrams.and(&stage.states, &stage.constants(diagrams)?)?;
            if entered == stage.states {
                let (image, exact) = stage.image(diagrams, &self.renaming, tolerance)?;
                entered = if exact { image } else { diagrams.and(&stage.states, &image)? };
                if exact && entered == stage.states {
                    self.ends_in_cycles = true;
                    break;
                }
                // A rough image that removes few states only adds nodes.
                if !exact
                    && (diagrams.share(&entered) > 0.7 * diagrams.share(&stage.states)
                        || entered.node_count() > 2 * tolerance)
                {
                    self.rejected = Some(entered);
                    break;
                }
            }
            self.stages.push(Stage::new(diagrams, entered, &stage.step.rules, &self.order)?);
        }
        Ok(())
    }
}
