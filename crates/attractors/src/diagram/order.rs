//! An order of the variables in which few signals cross any point, which keeps diagrams small.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;

use kernsmith_runtime::CancelToken;

use crate::error::Result;
use crate::network::plane_ranges;
use crate::network::reduction::Piece;

/// The members of nets that the search for an order may visit, for each unit of effort.
const WORK: usize = 400_000;
/// What one more net across a gap multiplies its cost by.
const GROWTH: f64 = 1.2;

/// The positions of the planes of each variable of the whole.
pub(crate) type Order = Vec<Vec<usize>>;

/// One order for all of `pieces`: the best of several starts, more of them with more effort.
pub(crate) fn choose(pieces: &[&Piece], effort: usize, seed: u64, stop: &CancelToken) -> Result<Order> {
    let levels: BTreeMap<usize, u8> =
        pieces.iter().flat_map(|piece| zip(piece.kept.clone(), piece.network.levels.clone())).collect();
    let variables: Vec<usize> = levels.keys().copied().collect();
    let nets = nets(&variables, pieces, stop)?;
    let order = arrange(&nets, variables.len(), effort, seed, stop)?;

    let ordered_levels: Vec<u8> = order.iter().map(|&index| levels[&variables[index]]).collect();
    let mut positions = vec![Vec::new(); variables.last().map_or(0, |last| last + 1)];
    for (index, planes) in zip(order, plane_ranges(&ordered_levels)) {
        positions[variables[index]] = planes.collect();
    }
    Ok(positions)
}

/// So many variables, in an order that keeps the members of each net together.
pub(crate) fn arrange(
    nets: &[Vec<usize>],
    variables: usize,
    effort: usize,
    seed: u64,
    stop: &CancelToken,
) -> Result<Vec<usize>> {
    let pins = nets.iter().map(Vec::len).sum::<usize>() + variables + 1;
    let mut random = fastrand::Rng::with_seed(seed);
    let starts = (effort * WORK / (4 * pins * variables.max(1))).clamp(1, 2 * effort);
    let candidate = |_| sift(nets, spread(nets, variables, &mut random, stop)?, stop);
    let candidates = (0..starts).map(candidate).collect::<Result<Vec<_>>>()?;
    Ok(candidates.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1)
}

/// Each variable together with those that it regulates in any piece, and each together with its regulators.
fn nets(variables: &[usize], pieces: &[&Piece], stop: &CancelToken) -> Result<Vec<Vec<usize>>> {
    let alone = || (0..variables.len()).map(|variable| BTreeSet::from([variable])).collect::<Vec<_>>();
    let (mut targets, mut sources) = (alone(), alone());
    for piece in pieces {
        let indices: Vec<usize> =
            piece.kept.iter().map(|kept| variables.partition_point(|variable| variable < kept)).collect();
        let planes = plane_ranges(&piece.network.levels);
        let mut tracer = piece.network.step.tracer();
        for (&target, outputs) in zip(&indices, &planes) {
            stop.check()?;
            for input in tracer.inputs_of(outputs.clone()) {
                let source = indices[planes.partition_point(|planes| planes.end <= input)];
                targets[source].insert(target);
                sources[target].insert(source);
            }
        }
    }
    Ok(targets.into_iter().chain(sources).filter(|net| net.len() > 1).map(Vec::from_iter).collect())
}

/// A first order: from random places, each variable moves again and again to the mean of its nets' centres.
fn spread(
    nets: &[Vec<usize>],
    variables: usize,
    random: &mut fastrand::Rng,
    stop: &CancelToken,
) -> Result<Vec<usize>> {
    let mut places: Vec<f64> = (0..variables).map(|_| random.f64()).collect();
    for _ in 0..random.usize(variables / 4..=2 * variables).min(400) {
        stop.check()?;
        let mut pull: Vec<(f64, f64)> = places.iter().map(|&place| (place, 1.0)).collect();
        for net in nets {
            let centre = net.iter().map(|&variable| places[variable]).sum::<f64>() / net.len() as f64;
            net.iter()
                .for_each(|&variable| pull[variable] = (pull[variable].0 + centre, pull[variable].1 + 1.0));
        }
        places = pull.into_iter().map(|(sum, count)| sum / count).collect();
        // The places draw together, and would soon be equal to the last digit.
        let low = places.iter().copied().fold(f64::INFINITY, f64::min);
        let width = places.iter().map(|place| place - low).fold(f64::MIN_POSITIVE, f64::max);
        places.iter_mut().for_each(|place| *place = (*place - low) / width);
    }
    let mut order: Vec<usize> = (0..variables).collect();
    order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
    Ok(order)
}

/// Moves each variable to its best place until none gains. Returns the order and its cost, in which each gap
/// counts exponentially in the nets that cross it, as the width of a diagram does.
fn sift(nets: &[Vec<usize>], mut order: Vec<usize>, stop: &CancelToken) -> Result<(f64, Vec<usize>)> {
    const MOST_PASSES: usize = 8;
    let weights: Vec<f64> = (0..=nets.len()).map(|crossing| GROWTH.powi(crossing.min(3000) as i32)).collect();
    let mut cost = f64::INFINITY;
    for _ in 0..MOST_PASSES {
        let before = cost;
        for variable in order.clone() {
            stop.check()?;
            order.retain(|&other| other != variable);
            let (left, right) = crossings(nets, &order, variable);
            // At place p, the variable is to the right of the gaps up to p, and to the left of those from p on.
            let mut costs: Vec<f64> = running_sums(right.iter().map(|&crossing| weights[crossing])).collect();
            let from_the_end = running_sums(left.iter().rev().map(|&crossing| weights[crossing]));
            costs.iter_mut().rev().zip(from_the_end).for_each(|(cost, rest)| *cost += rest);
            let (place, least) =
                costs.into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            order.insert(place, variable);
            cost = least;
        }
        if cost > 0.99 * before {
            break;
        }
    }
    Ok((cost, order))
}

/// The nets that cross the gap before each of `others` and after the last, when `variable` is to the left of
/// the gap, and when it is to the right.
fn crossings(nets: &[Vec<usize>], others: &[usize], variable: usize) -> (Vec<usize>, Vec<usize>) {
    let mut place = vec![0; others.len() + 1];
    others.iter().enumerate().for_each(|(index, &other)| place[other] = index);
    let (mut left, mut right) = (vec![0isize; others.len() + 2], vec![0isize; others.len() + 2]);
    for net in nets {
        let places = net.iter().filter(|&&member| member != variable).map(|&member| place[member]);
        let (first, last) =
            places.fold((usize::MAX, 0), |(first, last), place| (first.min(place), last.max(place)));
        let has_variable = net.contains(&variable);
        left[if has_variable { 0 } else { first + 1 }] += 1;
        left[last + 1] -= 1;
        right[first + 1] += 1;
        right[if has_variable { others.len() + 1 } else { last + 1 }] -= 1;
    }
    let counts = |changes: Vec<isize>| {
        running_sums(changes.into_iter()).take(others.len() + 1).map(|sum| sum as usize).collect()
    };
    (counts(left), counts(right))
}

fn running_sums<T: Copy + Default + std::ops::AddAssign>(
    terms: impl Iterator<Item = T>,
) -> impl Iterator<Item = T> {
    terms.scan(T::default(), |sum, term| {
        *sum += term;
        Some(*sum)
    })
}
