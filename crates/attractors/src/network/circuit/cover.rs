//! A small sum of products for a truth table.

/// A product of literals: bit `2i` is input `i`, and bit `2i + 1` its negation.
pub(super) type Cube = u128;

/// Past this, a function is better left as it was written.
const MOST_CUBES: usize = 300;

/// Prime, irredundant cubes that hold at every point of `on` and at none of `off`.
///
/// `literals` has each literal's truth table. Codes that stand for no level are in neither set, so the
/// cubes are free to cover them.
pub(super) fn cover(literals: &[Vec<u64>], on: &[u64], off: &[u64]) -> Option<Vec<Cube>> {
    // Literals that let the fewest points through go first, so `level >= 2` gives way to `level >= 1`.
    let mut drop_order: Vec<usize> = (0..literals.len()).collect();
    drop_order.sort_by_cached_key(|&index| {
        (count(&intersection(&literals[index], on)), count(&intersection(&literals[index], off)))
    });

    let mut cubes: Vec<(Cube, Vec<u64>)> = Vec::new();
    let mut uncovered = on.to_vec();
    while let Some(word) = uncovered.iter().position(|&bits| bits != 0) {
        if cubes.len() == MOST_CUBES {
            return None;
        }
        let point = 1 << uncovered[word].trailing_zeros();
        let holding: Vec<usize> =
            drop_order.iter().copied().filter(|&index| literals[index][word] & point != 0).collect();
        let (cube, points) = expand(literals, &holding, off);
        remove(&mut uncovered, &points);
        cubes.push((cube, points));
    }

    let mut longest_first: Vec<Cube> = cubes.iter().map(|(cube, _)| *cube).collect();
    longest_first.sort_by_key(|cube| std::cmp::Reverse(cube.count_ones()));
    for candidate in longest_first {
        let mut missed = on.to_vec();
        cubes
            .iter()
            .filter(|(cube, _)| *cube != candidate)
            .for_each(|(_, points)| remove(&mut missed, points));
        if count(&missed) == 0 {
            cubes.retain(|(cube, _)| *cube != candidate);
        }
    }
    Some(cubes.into_iter().map(|(cube, _)| cube).collect())
}

/// Drops from the product of `holding`, in order, each literal that is not needed to avoid `off`.
fn expand(literals: &[Vec<u64>], holding: &[usize], off: &[u64]) -> (Cube, Vec<u64>) {
    let mut off_within_later = vec![off.to_vec()];
    for &index in holding.iter().rev() {
        off_within_later.push(intersection(&off_within_later[off_within_later.len() - 1], &literals[index]));
    }
    let (mut cube, mut points) = (0, vec![u64::MAX; off.len()]);
    for (&index, later) in holding.iter().zip(off_within_later.iter().rev().skip(1)) {
        if points.iter().zip(later).any(|(a, b)| a & b != 0) {
            cube |= 1 << index;
            points = intersection(&points, &literals[index]);
        }
    }
    (cube, points)
}

pub(super) fn intersection(a: &[u64], b: &[u64]) -> Vec<u64> {
    a.iter().zip(b).map(|(a, b)| a & b).collect()
}

fn remove(from: &mut [u64], points: &[u64]) {
    from.iter_mut().zip(points).for_each(|(from, points)| *from &= !points);
}

fn count(points: &[u64]) -> u32 {
    points.iter().map(|bits| bits.count_ones()).sum()
}
