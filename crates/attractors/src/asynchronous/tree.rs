//! All solutions as a graph of choices and products, from which they are counted, listed and grouped.

use std::collections::BTreeMap;
use std::rc::Rc;

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::problem::Rule;
use super::rules::{Rules, Setting};
use crate::error::{Advice, Error, Result};
use crate::limits;

/// The lowest and the highest level of each variable.
pub(super) type Pattern = Vec<(u8, u8)>;

/// The solutions that have these ranges, together with any one solution of each part.
#[derive(Default)]
pub(super) struct Branch {
    pub(super) ranges: Vec<(u32, (u8, u8))>,
    pub(super) parts: Vec<usize>,
    /// Variables whose levels follow from the others', from the last to the first.
    pub(super) outputs: Vec<Rule>,
    /// The number of the oscillation that the ranges stand for.
    pub(super) oscillation: Option<usize>,
}

impl Branch {
    pub(super) fn of(settings: &[Setting]) -> Self {
        let ranges = settings.iter().map(|&(variable, level)| (variable, (level, level))).collect();
        Self { ranges, ..Self::default() }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + 64 + 8 * (self.ranges.len() + self.parts.len() + self.outputs.len())
    }
}

/// The solutions of one problem. No two branches share one.
struct Part {
    /// Each with the number of solutions up to its end, which stops at the largest `u64`.
    branches: Vec<(Branch, u64)>,
    count: BigUint,
    /// It may have solutions outside its branches.
    is_open: bool,
    /// Neither it nor a part below it is open.
    is_complete: bool,
}

#[derive(Default)]
pub(super) struct Tree {
    parts: Vec<Part>,
    pub(super) bytes: usize,
}

/// One solution.
pub(super) struct Solution {
    pub(super) pattern: Pattern,
    pub(super) oscillations: Vec<usize>,
}

/// The solutions that give the readout the same ranges. A part has none of the variables of other parts.
type Groups = BTreeMap<Vec<Option<(u8, u8)>>, BigUint>;

fn saturated(count: &BigUint) -> u64 {
    count.try_into().unwrap_or(u64::MAX)
}

impl Tree {
    /// Returns the new part's number.
    pub(super) fn add(&mut self, branches: Vec<Branch>, is_open: bool) -> usize {
        let (mut count, mut is_complete) = (BigUint::ZERO, !is_open);
        let number = |branch: Branch| {
            count += branch.parts.iter().map(|&part| self.count(part)).product::<BigUint>();
            is_complete &= branch.parts.iter().all(|&part| self.is_complete(part));
            (branch, saturated(&count))
        };
        let branches: Vec<_> = branches.into_iter().map(number).collect();
        self.bytes +=
            2 * size_of::<Part>() + branches.iter().map(|(branch, _)| branch.bytes()).sum::<usize>();
        self.parts.push(Part { branches, count, is_open, is_complete });
        self.parts.len() - 1
    }

    /// The solutions that are proved.
    pub(super) fn count(&self, part: usize) -> &BigUint {
        &self.parts[part].count
    }

    pub(super) fn is_complete(&self, part: usize) -> bool {
        self.parts[part].is_complete
    }

    pub(super) fn has_no_solution(&self, part: usize) -> bool {
        self.is_complete(part) && self.parts[part].branches.is_empty()
    }

    /// The first solutions. Variables outside the part keep their ranges in `whole`.
    pub(super) fn list(
        &self,
        part: usize,
        limit: u64,
        whole: &Pattern,
        rules: &Rules,
    ) -> impl Iterator<Item = Solution> {
        let mut state = vec![0; whole.len()];
        (0..limit.min(saturated(self.count(part)))).map(move |rank| {
            let mut solution = Solution { pattern: whole.clone(), oscillations: Vec::new() };
            self.fill(part, rank, &mut solution, &mut state, rules);
            solution
        })
    }

    fn fill(&self, part: usize, rank: u64, solution: &mut Solution, state: &mut [u8], rules: &Rules) {
        let branches = &self.parts[part].branches;
        let place = branches.partition_point(|(_, end)| *end <= rank);
        let (branch, mut rank) =
            (&branches[place].0, rank - branches[..place].last().map_or(0, |(_, end)| *end));
        for &(variable, range) in &branch.ranges {
            (solution.pattern[variable as usize], state[variable as usize]) = (range, range.0);
        }
        solution.oscillations.extend(branch.oscillation);
        for &part in &branch.parts {
            let count = saturated(self.count(part));
            self.fill(part, rank % count, solution, state, rules);
            rank /= count;
        }
        for output in branch.outputs.iter().rev() {
            let (variable, level) = (output.variable as usize, rules.value(output.node, state));
            (solution.pattern[variable], state[variable]) = ((level, level), level);
        }
    }

    /// Adds parts of `region` to `open` that hold every solution that is not proved.
    pub(super) fn open_regions(&self, part: usize, region: &Pattern, open: &mut Vec<Pattern>) {
        let part = &self.parts[part];
        if part.is_open || open.len() >= limits::OPEN_REGIONS {
            return open.push(region.clone());
        }
        for (branch, _) in &part.branches {
            let unfinished: Vec<usize> =
                branch.parts.iter().copied().filter(|&it| !self.is_complete(it)).collect();
            if !unfinished.is_empty() {
                let mut region = region.clone();
                branch.ranges.iter().for_each(|&(variable, range)| region[variable as usize] = range);
                match unfinished[..] {
                    [part] => self.open_regions(part, &region, open),
                    _ => open.push(region),
                }
            }
        }
    }

    /// The solutions by the ranges of the `readout`, none of which is an output. Those of its variables that are
    /// outside the part have one level in `whole`.
    pub(super) fn group(
        &self,
        part: usize,
        readout: &[usize],
        whole: &Pattern,
        cancel: &CancelToken,
    ) -> Result<Vec<(Pattern, BigUint)>> {
        let columns = readout.iter().map(|&variable| variable as u32).zip(0..).collect();
        let groups =
            Grouping { tree: self, columns, known: FxHashMap::default(), bytes: 0, cancel }.of(part)?;
        let filled = |pattern: &[Option<(u8, u8)>]| {
            let pairs = pattern.iter().zip(readout);
            pairs.map(|(found, &variable)| found.unwrap_or((whole[variable].0, whole[variable].0))).collect()
        };
        Ok(groups.iter().map(|(pattern, count)| (filled(pattern), count.clone())).collect())
    }
}

struct Grouping<'a> {
    tree: &'a Tree,
    columns: FxHashMap<u32, usize>,
    known: FxHashMap<usize, Rc<Groups>>,
    bytes: usize,
    cancel: &'a CancelToken,
}

impl Grouping<'_> {
    fn of(&mut self, part: usize) -> Result<Rc<Groups>> {
        if let Some(known) = self.known.get(&part) {
            return Ok(known.clone());
        }
        self.cancel.check()?;
        let mut groups = Groups::new();
        for (branch, _) in &self.tree.parts[part].branches {
            let mut own = vec![None; self.columns.len()];
            for (variable, range) in &branch.ranges {
                if let Some(&column) = self.columns.get(variable) {
                    own[column] = Some(*range);
                }
            }
            let mut product = vec![(own, BigUint::from(1u8))];
            for &part in &branch.parts {
                let factor = self.of(part)?;
                self.check(product.len() * factor.len())?;
                let pairs = product.iter().flat_map(|a| factor.iter().map(move |b| (a, b)));
                let joined = |a: &[Option<(u8, u8)>], b| {
                    a.iter().zip(b).map(|(a, b): (_, &Option<_>)| a.or(*b)).collect()
                };
                product = pairs.map(|((a, m), (b, n))| (joined(a, b), m * n)).collect();
            }
            product.into_iter().for_each(|(pattern, count)| *groups.entry(pattern).or_default() += count);
        }
        self.bytes += 600 + groups.len() * (128 + 3 * self.columns.len());
        self.check(groups.len())?;
        Ok(self.known.entry(part).or_insert(Rc::new(groups)).clone())
    }

    fn check(&self, phenotypes: usize) -> Result<()> {
        let excess = if phenotypes > limits::PHENOTYPES {
            format!("the readout has more than {} phenotypes, which is the limit", limits::PHENOTYPES)
        } else if self.bytes > limits::SEARCH_BYTES {
            "grouping by the readout takes more memory than the limit".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::too_large(excess, Advice::FixSome))
    }
}
