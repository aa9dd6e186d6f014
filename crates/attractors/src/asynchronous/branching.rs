//! Which variable to branch on.

use super::problem::Problem;
use super::rules::Rules;

/// How strongly each variable ties the problem together, by the place of its rule.
pub(super) fn scores(problem: &Problem, rules: &Rules) -> Vec<u32> {
    let (place, mut scores) = (problem.places(), vec![0; problem.rules.len()]);
    for (own, rule) in problem.rules.iter().enumerate() {
        scores[own] += 1;
        rules.regulators(rule.node).iter().for_each(|regulator| scores[place(regulator.variable)] += 2);
    }
    for demand in &problem.demands {
        rules.regulators(demand.node).iter().for_each(|regulator| scores[place(regulator.variable)] += 3);
    }
    scores
}

/// The variable with the best score among those at these places.
pub(super) fn best(problem: &Problem, places: impl Iterator<Item = usize>, rules: &Rules) -> Option<u32> {
    let scores = scores(problem, rules);
    places.max_by_key(|&place| scores[place]).map(|place| problem.rules[place].variable)
}

/// Problems of other sizes go by their scores alone.
const RANKED: std::ops::Range<usize> = 24..4096;

/// The order in which variables could be eliminated with few ties between those left. Branching from its end
/// cuts a problem into parts that recur.
pub(super) struct Ranks(Vec<u32>);

impl Ranks {
    pub(super) fn new(variables: usize) -> Self {
        Self(vec![0; variables])
    }

    /// The variable to branch on when counting fixed points.
    pub(super) fn best(&mut self, problem: &Problem, rules: &Rules) -> u32 {
        let is_unranked = problem.variables().any(|variable| self.0[variable as usize] == 0);
        if is_unranked && RANKED.contains(&problem.rules.len()) {
            for (place, rank) in elimination_order(problem, rules).into_iter().zip(1..) {
                self.0[problem.rules[place].variable as usize] = rank;
            }
        }
        let scores = scores(problem, rules);
        let ranked = problem.variables().zip(scores).map(|(it, score)| (self.0[it as usize], score, it));
        ranked.max().map_or(0, |(.., variable)| variable)
    }
}

/// Each time the variable whose neighbours lack the fewest ties among themselves, which they then get.
fn elimination_order(problem: &Problem, rules: &Rules) -> Vec<usize> {
    fn members(row: &[u64]) -> impl Iterator<Item = usize> {
        row.iter().enumerate().flat_map(|(word, &bits)| {
            let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            rests.take_while(|&bits| bits != 0).map(move |bits| 64 * word + bits.trailing_zeros() as usize)
        })
    }
    fn tie(rows: &mut [Vec<u64>], group: &[u64]) {
        for member in members(group) {
            rows[member].iter_mut().zip(group).for_each(|(row, group)| *row |= group);
        }
    }
    fn cost(rows: &[Vec<u64>], own: usize) -> (u32, usize) {
        let lacking = |other: usize| {
            rows[own].iter().zip(&rows[other]).map(|(a, b)| (a & !b).count_ones()).sum::<u32>()
        };
        (members(&rows[own]).map(lacking).sum(), members(&rows[own]).count())
    }
    let (place, count) = (problem.places(), problem.rules.len());
    let mut rows = vec![vec![0u64; count.div_ceil(64)]; count];
    let own = problem.rules.iter().map(|rule| (Some(rule.variable), rule.node));
    for (own, node) in own.chain(problem.demands.iter().map(|demand| (None, demand.node))) {
        let mut group = vec![0u64; count.div_ceil(64)];
        for member in rules.regulators(node).iter().map(|it| it.variable).chain(own).map(&place) {
            group[member / 64] |= 1 << (member % 64);
        }
        tie(&mut rows, &group);
    }
    let mut costs: Vec<_> = (0..count).map(|own| cost(&rows, own)).collect();
    let (mut left, mut order): (Vec<usize>, _) = ((0..count).collect(), Vec::new());
    while let Some(next) = (0..left.len()).min_by_key(|&it| costs[left[it]]) {
        let own = left.swap_remove(next);
        order.push(own);
        // Past a word of neighbours the order no longer helps, and costs more and more.
        if costs[own].1 <= 64 {
            let group = rows[own].clone();
            tie(&mut rows, &group);
            members(&group).for_each(|other| rows[other][own / 64] &= !(1 << (own % 64)));
            members(&group).for_each(|other| costs[other] = cost(&rows, other));
        }
    }
    order
}
