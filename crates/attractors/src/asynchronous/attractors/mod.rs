//! The attractors of a core: walks thin out the candidates, and each that is left is proved or refuted.
//!
//! Throughout, each attractor that meets the demands has a state among the fixed points, the suspects and the
//! oscillations that are proved.

mod candidates;

use super::problem::Problem;
use super::rules::{Rules, at_most, bounds, only};
use super::split::Solver;
use super::tree::Branch;
use super::walk::{Space, Walker, contains, trap_space};

/// Rounds of ever longer walks before reachability decides.
const ROUNDS: u32 = 7;

/// An attractor of a core that is not a fixed point.
pub(super) struct Oscillation {
    /// The dynamics in the smallest trap space around it.
    pub(super) problem: Problem,
    pub(super) state: Vec<u8>,
    /// It is known to be the only attractor of that problem.
    pub(super) is_alone: bool,
}

/// A state that may lie in an attractor.
struct Suspect {
    state: Vec<u8>,
    /// The smallest trap space around it. All states of an attractor have the same.
    space: Space,
}

enum Verdict {
    /// It is in no attractor that meets the demands, or in the same as another suspect.
    Dropped,
    /// It is in an attractor, which has these levels and may be known to be [alone](Oscillation::is_alone).
    Proved(Space, bool),
    Unknown,
}

struct Core<'a> {
    problem: &'a Problem,
    walker: Walker,
    suspects: Vec<Suspect>,
    /// A state of each attractor that is proved.
    proved: Vec<Vec<u8>>,
    branches: Vec<Branch>,
}

impl Solver {
    pub(super) fn attractors(&mut self, problem: &Problem) -> usize {
        let walker = Walker::new(problem, &self.rules, 0);
        let mut core =
            Core { problem, walker, suspects: Vec::new(), proved: Vec::new(), branches: Vec::new() };
        let (mut state, bytes_before) = (vec![0; self.rules.variables()], self.bytes);
        let listed =
            self.visit_candidates(problem, &mut state, &mut |state, solver| core.admit(state, solver));
        let is_open = listed.is_break() || !core.settle(self);
        self.bytes = bytes_before;
        self.tree.add(core.branches, is_open)
    }
}

impl Core<'_> {
    fn admit(&mut self, candidate: &[u8], solver: &mut Solver) {
        let (problem, rules) = (self.problem, &solver.rules);
        if self.walker.is_fixed(candidate, rules) {
            let settings: Vec<_> = problem.variables().map(|it| (it, candidate[it as usize])).collect();
            self.branches.push(Branch::of(&settings));
            self.proved.push(candidate.to_vec());
        } else if let Some(suspect) = match solver.methods.walk {
            true => self.screen(candidate, rules),
            false => {
                Some(Suspect { state: candidate.to_vec(), space: trap_space(candidate, problem, rules) })
            }
        } {
            self.suspects.push(suspect);
        } else {
            return;
        }
        solver.bytes += 200 + 10 * candidate.len();
    }

    /// Drops a candidate that leads to a trap space without it, or to a state that a suspect leads to.
    fn screen(&mut self, candidate: &[u8], rules: &Rules) -> Option<Suspect> {
        let (mut state, mut space) = (candidate.to_vec(), Vec::new());
        for sweeps in [8, 32] {
            if !self.walker.wander(&mut state, sweeps, rules) {
                return None;
            }
            space = trap_space(&state, self.problem, rules);
            if !contains(&space, candidate, self.problem) {
                return None;
            }
            let mut alike = self.suspects.iter_mut().filter(|other| other.space == space).take(4);
            if alike.any(|other| self.walker.join(&mut state, &mut other.state, sweeps, rules)) {
                return None;
            }
        }
        Some(Suspect { state, space })
    }

    /// Returns whether every suspect is decided.
    fn settle(&mut self, solver: &mut Solver) -> bool {
        // The narrowest go first, since a wider one is often decided by them.
        self.suspects
            .sort_by_cached_key(|suspect| suspect.space.iter().map(|it| it.count_ones()).sum::<u32>());
        for round in if solver.methods.walk { 0 } else { ROUNDS }..=ROUNDS {
            let mut place = 0;
            while place < self.suspects.len() {
                if solver.must_stop() {
                    return false;
                }
                let mut suspect = self.suspects.remove(place);
                let inner = self.problem.inside(&suspect.space, &mut solver.rules);
                let is_quick = round > 0 && solver.closures.is_quick(&inner, &solver.rules);
                let verdict = match round == ROUNDS || is_quick {
                    true => self.close(&suspect, &mut place, solver),
                    false => self.walk(&mut suspect, &inner, round, solver),
                };
                match verdict {
                    Verdict::Dropped => {}
                    Verdict::Proved(levels, is_alone) => {
                        let ranges =
                            self.problem.variables().map(|it| (it, bounds(levels[it as usize]))).collect();
                        let oscillation = Some(solver.oscillations.len());
                        self.branches.push(Branch { ranges, oscillation, ..Branch::default() });
                        self.proved.push(suspect.state.clone());
                        let problem = Problem { demands: Vec::new(), ..inner };
                        solver.tree.bytes += problem.bytes() + suspect.state.len();
                        solver.oscillations.push(Oscillation { problem, state: suspect.state, is_alone });
                    }
                    Verdict::Unknown => {
                        self.suspects.insert(place, suspect);
                        place += 1;
                    }
                }
            }
        }
        self.suspects.is_empty()
    }

    /// A trap space holds an attractor. If the demands hold throughout and it has no other suspect or attractor,
    /// that is the suspect's. Its pattern is the whole space once a walk has seen both ends of every range.
    fn walk(&mut self, suspect: &mut Suspect, inner: &Problem, round: u32, solver: &Solver) -> Verdict {
        let (Suspect { state, space }, rules) = (suspect, &solver.rules);
        let mut walker = Walker::new(inner, rules, round.into());
        let is_inside = |other: &[u8]| contains(space, other, self.problem);
        let rivals: Vec<usize> =
            (0..self.suspects.len()).filter(|&it| is_inside(&self.suspects[it].state)).collect();
        let attractors: Vec<&Vec<u8>> = self.proved.iter().filter(|other| is_inside(other)).collect();
        let is_alone = rivals.is_empty()
            && attractors.is_empty()
            && inner.demands.iter().all(|demand| !rules.can_give(demand.node, !demand.allowed, space));
        for turn in (0..4 << (2 * round)).take_while(|_| !solver.stop.is_cancelled()) {
            if !walker.wander(state, 4, rules) {
                return Verdict::Dropped;
            }
            if is_alone {
                let mut is_covered = true;
                for variable in inner.variables() {
                    let (low, high) = bounds(space[variable as usize]);
                    for end in [low, high] {
                        if walker.seen[variable as usize] & only(end) == 0 {
                            walker.pursue_level(variable, end, state, rules);
                            is_covered &= walker.seen[variable as usize] & only(end) != 0;
                        }
                    }
                }
                if is_covered {
                    // The problem still has the levels outside a narrowed range, where others may lie.
                    let is_whole =
                        inner.variables().all(|it| space[it as usize] == at_most(rules.levels(it) - 1));
                    return Verdict::Proved(space.clone(), is_whole);
                }
                continue;
            }
            for demand in &inner.demands {
                walker.pursue_value(demand.node, !demand.allowed, state, rules);
                if walker.breaks_demand(state, rules) {
                    return Verdict::Dropped;
                }
            }
            let mut other = match turn % (rivals.len() + attractors.len()).max(1) {
                place if place < rivals.len() => self.suspects[rivals[place]].state.clone(),
                place => attractors.get(place - rivals.len()).map_or_else(|| state.clone(), |&it| it.clone()),
            };
            if other != *state || !(rivals.is_empty() && attractors.is_empty()) {
                if turn % 2 == 1 {
                    for variable in inner.variables() {
                        walker.pursue_level(variable, other[variable as usize], state, rules);
                    }
                }
                // If the suspect is in an attractor, so is the state where they meet. The other's own state may
                // not be, so a rival moves there too.
                if walker.join(state, &mut other, 8, rules) {
                    if let Some(&rival) = rivals.get(turn % (rivals.len() + attractors.len())) {
                        self.suspects[rival] =
                            Suspect { space: trap_space(&other, self.problem, rules), state: other };
                    }
                    return Verdict::Dropped;
                }
            }
            if trap_space(state, self.problem, rules) != *space {
                return Verdict::Dropped;
            }
        }
        Verdict::Unknown
    }

    /// Decides by the set of all states that the suspect reaches. Other suspects in its attractor are removed,
    /// and `place` goes down for each that stood before it.
    fn close(&mut self, suspect: &Suspect, place: &mut usize, solver: &mut Solver) -> Verdict {
        let others = self.suspects.iter().map(|other| &other.state).chain(&self.proved);
        let others: Vec<&[u8]> = others.map(Vec::as_slice).collect();
        match solver.closures.attractor_of(&suspect.state, &others, self.problem, &mut solver.rules) {
            None => Verdict::Unknown,
            Some(None) => Verdict::Dropped,
            Some(Some(found)) if found.holds[self.suspects.len()..].contains(&true) => Verdict::Dropped,
            Some(Some(found)) => {
                *place -= found.holds[..*place].iter().filter(|&&held| held).count();
                let mut holds = found.holds.iter();
                self.suspects.retain(|_| holds.next() == Some(&false));
                Verdict::Proved(found.levels, false)
            }
        }
    }
}
