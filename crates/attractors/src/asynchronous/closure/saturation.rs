//! Ciardo's saturation: each node of a diagram is closed under the moves below it before the next is made.
//!
//! Whole sets, taken a step at a time, pass through far larger diagrams.

#![allow(clippy::mutable_key_type, reason = "a diagram hashes by its node's number, which never changes")]

use std::ops::Range;

use oxidd::BooleanFunction;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::diagram::{Attempt, Bdd, Diagrams, Halt};

/// One variable going to one level. A variable's depth is its place in the order.
pub(super) struct Move {
    pub(super) depth: usize,
    pub(super) level: usize,
    /// The states from which it does.
    pub(super) from: Bdd,
}

/// A set for each level of a variable.
type Branches = SmallVec<[Bdd; 2]>;

/// In place of a move's number, below its variable, where all moves act alike.
const DONE: usize = usize::MAX;

struct Saturation<'a> {
    diagrams: &'a Diagrams,
    /// The positions of the variable at each depth.
    positions: &'a [Range<usize>],
    moves: &'a [Move],
    /// The moves that read nothing above each depth, and something there.
    starting: &'a [Vec<usize>],
    backward: bool,
    empty: Bdd,
    planes: Vec<Bdd>,
    fired: FxHashMap<(u32, u32, Bdd, Bdd), Bdd>,
}

/// The states that one state reaches, or that reach it. It has a level for each depth.
pub(super) fn reach(
    start: &[u8],
    moves: &[Move],
    backward: bool,
    positions: &[Range<usize>],
    diagrams: &Diagrams,
) -> Attempt<Bdd> {
    let mut starting = vec![Vec::new(); positions.len()];
    for (number, step) in moves.iter().enumerate() {
        let top = Diagrams::decision(&step.from).map_or(usize::MAX, |(position, _)| position);
        starting[step.depth.min(positions.partition_point(|range| range.end <= top))].push(number);
    }
    let planes = positions.iter().cloned().flatten().map(|it| diagrams.now(it)).collect::<Attempt<_>>()?;
    let (empty, fired) = (diagrams.constant(false), FxHashMap::default());
    let mut saturation =
        Saturation { diagrams, positions, moves, starting: &starting, backward, empty, planes, fired };
    let mut set = diagrams.constant(true);
    for (depth, &level) in start.iter().enumerate().rev() {
        let mut branches = saturation.no_branches(depth);
        branches[usize::from(level)] = set;
        set = saturation.close(depth, branches)?;
    }
    Ok(set)
}

impl Saturation<'_> {
    fn no_branches(&self, depth: usize) -> Branches {
        Branches::from_elem(self.empty.clone(), self.positions[depth].len() + 1)
    }

    /// What is left of `set`, which reads nothing above `depth`, at each level there.
    fn branches(&self, depth: usize, set: &Bdd) -> Branches {
        let split = |set: Bdd, position| match Diagrams::decision(&set) {
            Ok((top, branches)) if top == position => branches,
            _ => [set.clone(), set],
        };
        let (mut branches, mut rest, end) = (Branches::new(), set.clone(), self.positions[depth].end);
        for position in self.positions[depth].clone() {
            let [on, off] = split(rest, position);
            branches.push((position + 1..end).fold(off, |set, higher| split(set, higher)[1].clone()));
            rest = on;
        }
        branches.push(rest);
        branches
    }

    fn join(&self, depth: usize, branches: &[Bdd]) -> Attempt<Bdd> {
        let (diagrams, positions) = (self.diagrams, self.positions[depth].clone());
        let mut set = branches[positions.len()].clone();
        for (position, off) in positions.clone().zip(branches).rev() {
            let clear = |off: Bdd, higher: usize| diagrams.and_not(&off, &self.planes[higher]);
            let off = (position + 1..positions.end).rev().try_fold(off.clone(), clear)?;
            set = diagrams.select(&self.planes[position], &set, &off)?;
        }
        Ok(set)
    }

    /// The levels at `depth` that a move takes states from and to, where its condition has `level`.
    fn ends(&self, number: usize, depth: usize, level: usize) -> (usize, usize) {
        match self.moves.get(number).filter(|step| step.depth == depth) {
            Some(step) if self.backward => (step.level, level),
            Some(step) => (level, step.level),
            None => (level, level),
        }
    }

    /// Makes the moves that start at `depth` until none adds a state. The branches are closed already.
    fn close(&mut self, depth: usize, mut branches: Branches) -> Attempt<Bdd> {
        let (moves, starting) = (self.moves, self.starting);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &number in &starting[depth] {
                for (level, condition) in self.branches(depth, &moves[number].from).iter().enumerate() {
                    let (from, to) = self.ends(number, depth, level);
                    let moved = self.fire(number, depth + 1, &branches[from], condition)?;
                    if moved != self.empty && moved != branches[to] {
                        let larger = self.diagrams.or(&branches[to], &moved)?;
                        has_grown |= larger != branches[to];
                        branches[to] = larger;
                    }
                }
            }
        }
        self.join(depth, &branches)
    }

    /// The closed set that a move leads to, from `depth` down.
    fn fire(&mut self, number: usize, depth: usize, set: &Bdd, condition: &Bdd) -> Attempt<Bdd> {
        if *set == self.empty || *condition == self.empty {
            return Ok(self.empty.clone());
        }
        let number =
            if self.moves.get(number).is_some_and(|step| step.depth >= depth) { number } else { DONE };
        if number == DONE && condition.valid() {
            return Ok(set.clone());
        }
        let key = (number as u32, depth as u32, set.clone(), condition.clone());
        if let Some(known) = self.fired.get(&key) {
            return Ok(known.clone());
        }
        if self.fired.len() > self.diagrams.nodes / 4 * 3 {
            return Err(Halt::OutOfNodes);
        }
        let (before, mut after) = (self.branches(depth, set), self.no_branches(depth));
        for (level, condition) in self.branches(depth, condition).iter().enumerate() {
            let (from, to) = self.ends(number, depth, level);
            let moved = self.fire(number, depth + 1, &before[from], condition)?;
            after[to] = if after[to] == self.empty { moved } else { self.diagrams.or(&after[to], &moved)? };
        }
        let closed = self.close(depth, after)?;
        self.fired.insert(key, closed.clone());
        Ok(closed)
    }
}
