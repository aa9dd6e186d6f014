//! Decision diagrams on oxidd, within a node budget. Nothing in this folder assumes a way of updating.

pub(crate) mod flat;
pub(crate) mod joint_counts;
pub(crate) mod memory;
pub(crate) mod order;
pub(crate) mod rules;
pub(crate) mod sift;

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;
use oxidd::bcdd::{BCDDFunction, BCDDManagerRef};
use oxidd::util::num::{F64, Natural};
use oxidd::util::{AllocResult, OptBool, SatCountCache};
use oxidd::{
    BooleanFunction, BooleanFunctionQuant, BooleanOperator, Function, FunctionSubst, HasLevel, Manager,
    ManagerRef, Subst, VarNo,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::error::Error;

pub(crate) type Bdd = BCDDFunction;

/// What a node costs in all, with its share of the tables and caches.
const BYTES_PER_NODE: usize = 53;
/// A store is made only where as much memory again is free, so this leaves room for the rest of the process.
const SPARE_BYTES_PER_NODE: usize = BYTES_PER_NODE * 3 / 5;

/// Why an attempt ended early.
#[derive(Debug)]
pub(crate) enum Halt {
    OutOfNodes,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(crate) type Attempt<T> = Result<T, Halt>;

/// A store of diagrams. Position `p` in the variable order has a variable for now, `2p`, and for the next
/// step, `2p + 1`.
pub(crate) struct Diagrams {
    manager: BCDDManagerRef,
    pub(crate) positions: usize,
    pub(crate) nodes: usize,
    stop: CancelToken,
}

#[allow(clippy::mutable_key_type, reason = "a diagram hashes by its node's number, which never changes")]
impl Diagrams {
    pub(crate) fn new(nodes: usize, positions: usize, stop: &CancelToken) -> Self {
        let manager = oxidd::bcdd::new_manager(nodes, nodes / 2, 1);
        manager.with_manager_exclusive(|manager| manager.add_vars(2 * positions as VarNo));
        Self { manager, positions, nodes, stop: stop.clone() }
    }

    /// The memory that an operation may use outside the store.
    pub(crate) fn spare_bytes(&self) -> usize {
        SPARE_BYTES_PER_NODE * self.nodes
    }

    pub(crate) fn check_cancelled(&self) -> Attempt<()> {
        Ok(self.stop.check().map_err(Error::from)?)
    }

    /// oxidd cannot interrupt an operation, so this is where a stop is noticed. Running out of nodes often
    /// clears once the dead ones are collected.
    fn run(&self, operation: impl Fn() -> AllocResult<Bdd>) -> Attempt<Bdd> {
        self.check_cancelled()?;
        operation().or_else(|_| {
            self.check_cancelled()?;
            let live = self.collect_garbage();
            // With little room left, the time would go into collecting again and again.
            if live > self.nodes / 4 * 3 {
                Err(Halt::OutOfNodes)
            } else {
                operation().map_err(|_| Halt::OutOfNodes)
            }
        })
    }

    /// Returns the nodes that are left.
    fn collect_garbage(&self) -> usize {
        self.manager.with_manager_shared(|manager| {
            manager.gc();
            manager.num_inner_nodes()
        })
    }

    pub(crate) fn constant(&self, value: bool) -> Bdd {
        self.manager.with_manager_shared(|manager| if value { Bdd::t(manager) } else { Bdd::f(manager) })
    }

    fn variable(&self, number: usize) -> Attempt<Bdd> {
        self.run(|| self.manager.with_manager_shared(|manager| Bdd::var(manager, number as VarNo)))
    }

    pub(crate) fn now(&self, position: usize) -> Attempt<Bdd> {
        self.variable(2 * position)
    }

    pub(crate) fn next(&self, position: usize) -> Attempt<Bdd> {
        self.variable(2 * position + 1)
    }

    pub(crate) fn not_if(&self, f: &Bdd, negate: bool) -> Attempt<Bdd> {
        if negate { self.run(|| f.not()) } else { Ok(f.clone()) }
    }

    pub(crate) fn and(&self, f: &Bdd, g: &Bdd) -> Attempt<Bdd> {
        self.run(|| f.and(g))
    }

    pub(crate) fn and_not(&self, f: &Bdd, g: &Bdd) -> Attempt<Bdd> {
        self.run(|| g.imp_strict(f))
    }

    pub(crate) fn or(&self, f: &Bdd, g: &Bdd) -> Attempt<Bdd> {
        self.run(|| f.or(g))
    }

    pub(crate) fn xor(&self, f: &Bdd, g: &Bdd) -> Attempt<Bdd> {
        self.run(|| f.xor(g))
    }

    pub(crate) fn select(&self, condition: &Bdd, on: &Bdd, off: &Bdd) -> Attempt<Bdd> {
        self.run(|| condition.ite(on, off))
    }

    /// The states with these values at these positions, which come in rising order.
    pub(crate) fn cube(&self, values: impl DoubleEndedIterator<Item = (usize, bool)>) -> Attempt<Bdd> {
        values.rev().try_fold(self.constant(true), |below, (position, value)| {
            self.and(&self.not_if(&self.now(position)?, !value)?, &below)
        })
    }

    /// `f` and `g`, with the present value at each of `positions` quantified away.
    pub(crate) fn and_exists(&self, f: &Bdd, g: &Bdd, positions: &[usize]) -> Attempt<Bdd> {
        let variables = self.cube(positions.iter().map(|&position| (position, true)))?;
        self.run(|| f.apply_exists(BooleanOperator::And, g, &variables))
    }

    /// The same for the next value at each of `positions`.
    pub(crate) fn and_exists_next(&self, f: &Bdd, g: &Bdd, positions: &[usize]) -> Attempt<Bdd> {
        let join = |others: Bdd, &position: &usize| self.and(&self.next(position)?, &others);
        let variables = positions.iter().try_fold(self.constant(true), join)?;
        self.run(|| f.apply_exists(BooleanOperator::And, g, &variables))
    }

    pub(crate) fn exists(&self, f: &Bdd, positions: &[usize]) -> Attempt<Bdd> {
        self.and_exists(f, &self.constant(true), positions)
    }

    /// Replaces the present value at each position by a function.
    pub(crate) fn substitution(functions: impl Iterator<Item = (usize, Bdd)>) -> Subst<Bdd> {
        let (variables, functions) = functions.map(|(position, f)| (2 * position as VarNo, f)).unzip();
        Subst::new(variables, functions)
    }

    /// Makes the next step the present one.
    pub(crate) fn renaming(&self) -> Attempt<Subst<Bdd>> {
        let now = (0..self.positions).map(|position| self.now(position)).collect::<Attempt<_>>()?;
        Ok(Subst::new((0..self.positions as VarNo).map(|position| 2 * position + 1).collect(), now))
    }

    pub(crate) fn substitute(&self, f: &Bdd, substitution: &Subst<Bdd>) -> Attempt<Bdd> {
        self.run(|| f.substitute(substitution))
    }

    /// A function that equals `f` wherever `care` holds, and is no larger: Coudert and Madre's restrict.
    pub(crate) fn simplify(&self, f: &Bdd, care: &Bdd) -> Attempt<Bdd> {
        if care.valid() {
            return Ok(f.clone());
        }
        let simpler = self.restrict(f, care, &mut FxHashMap::default())?;
        Ok(if simpler == *f || simpler.node_count() <= f.node_count() { simpler } else { f.clone() })
    }

    fn restrict(&self, f: &Bdd, care: &Bdd, memo: &mut FxHashMap<(Bdd, Bdd), Bdd>) -> Attempt<Bdd> {
        let (Some(top), Some(care_top)) = (top_variable(f), top_variable(care)) else { return Ok(f.clone()) };
        let pair = (f.clone(), care.clone());
        if let Some(known) = memo.get(&pair) {
            return Ok(known.clone());
        }
        if memo.len() > self.nodes / 4 {
            return Err(Halt::OutOfNodes);
        }
        let split =
            |g: &Bdd, at| g.cofactors().filter(|_| at == top.min(care_top)).unwrap_or((g.clone(), g.clone()));
        let ((high, low), (care_high, care_low)) = (split(f, top), split(care, care_top));
        let result = if !care_high.satisfiable() {
            self.restrict(&low, &care_low, memo)?
        } else if !care_low.satisfiable() {
            self.restrict(&high, &care_high, memo)?
        } else if care_top < top {
            self.restrict(f, &self.or(&care_high, &care_low)?, memo)?
        } else {
            let (high, low) =
                (self.restrict(&high, &care_high, memo)?, self.restrict(&low, &care_low, memo)?);
            self.select(&self.variable(top)?, &high, &low)?
        };
        memo.insert(pair, result.clone());
        Ok(result)
    }

    /// The states in `set` among those of `positions` positions, which include all that it depends on.
    pub(crate) fn count(&self, set: &Bdd, positions: usize) -> BigUint {
        let mut cache = SatCountCache::<Natural, FxBuildHasher>::default();
        let count = set.sat_count(2 * self.positions as VarNo, &mut cache);
        let mantissa = count.mantissa().iter().rev().fold(BigUint::ZERO, |high, &digit| (high << 64) + digit);
        mantissa << count.exp() >> (2 * self.positions - positions)
    }

    /// Roughly the share of all values that `set` holds.
    pub(crate) fn share(&self, set: &Bdd) -> f64 {
        set.sat_count(0, &mut SatCountCache::<F64, FxBuildHasher>::default()).0
    }

    /// Overwrites the positions in `state` that matter with one member of `set`, unless that is empty.
    pub(crate) fn pick(set: &Bdd, state: &mut [bool]) {
        let cube = set.pick_cube(|_, _, _| false).unwrap_or_default();
        for (value, picked) in state.iter_mut().zip(cube.into_iter().step_by(2)) {
            if picked != OptBool::None {
                *value = picked == OptBool::True;
            }
        }
    }

    /// The first position that `f` reads, with what is left of it when that is on and off; or else its value.
    pub(crate) fn decision(f: &Bdd) -> Result<(usize, [Bdd; 2]), bool> {
        let decision = top_variable(f).zip(f.cofactors());
        decision.map(|(top, (high, low))| (top / 2, [high, low])).ok_or_else(|| f.valid())
    }

    /// The positions whose present value `f` depends on, in rising order.
    pub(crate) fn support(f: &Bdd) -> Vec<usize> {
        let (mut seen, mut open, mut positions) = (FxHashSet::default(), vec![f.clone()], Vec::new());
        while let Some(f) = open.pop() {
            if let Ok((position, branches)) = Self::decision(&f)
                && seen.insert(f)
            {
                positions.push(position);
                open.extend(branches);
            }
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

/// Variables are never reordered, so a level is a variable's number.
fn top_variable(f: &Bdd) -> Option<usize> {
    f.with_manager_shared(|manager, edge| match manager.get_node(edge) {
        oxidd::Node::Inner(node) => Some(node.level() as usize),
        oxidd::Node::Terminal(_) => None,
    })
}
