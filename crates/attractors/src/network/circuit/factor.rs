//! Turning a sum of products into few gates by algebraic division.

use super::cover::Cube;
use super::{Builder, Signal};

/// Builds the OR of `cubes`. The recursion is no deeper than the number of cubes and literals.
pub(super) fn factor(builder: &mut Builder, cubes: &[Cube]) -> Signal {
    if cubes.is_empty() || cubes.contains(&0) {
        return Signal::constant(!cubes.is_empty());
    }
    let (common, rest) = split_common(cubes);
    if common != 0 {
        let rest = factor(builder, &rest);
        return product(builder, rest, common);
    }
    let holding = |literal: u32| cubes.iter().copied().filter(move |cube| cube >> literal & 1 == 1);
    let commonest = (0..Cube::BITS).max_by_key(|&literal| holding(literal).count()).unwrap_or(0);
    let (_, kernel) = split_common(&holding(commonest).collect::<Vec<_>>());
    if kernel.len() < 2 {
        return cubes.iter().fold(Signal::FALSE, |sum, &cube| {
            let term = product(builder, Signal::TRUE, cube);
            builder.or(sum, term)
        });
    }

    // cubes = quotient * kernel + remainder
    let quotient: Vec<Cube> = cubes
        .iter()
        .filter(|&&cube| cube & kernel[0] == kernel[0])
        .map(|cube| cube & !kernel[0])
        .filter(|&part| kernel.iter().all(|&other| part & other == 0 && cubes.contains(&(part | other))))
        .collect();
    let divided =
        |cube: Cube| quotient.iter().any(|&part| cube & part == part && kernel.contains(&(cube & !part)));
    let remainder: Vec<Cube> = cubes.iter().copied().filter(|&cube| !divided(cube)).collect();
    let [kernel, quotient, remainder] = [kernel, quotient, remainder].map(|part| factor(builder, &part));
    let multiple = builder.and(kernel, quotient);
    builder.or(multiple, remainder)
}

/// The literals that all the cubes share, and the cubes without them.
fn split_common(cubes: &[Cube]) -> (Cube, Vec<Cube>) {
    let common = cubes.iter().fold(Cube::MAX, |common, cube| common & cube);
    (common, cubes.iter().map(|cube| cube & !common).collect())
}

/// A chain rather than a tree, since three-input instructions cover a chain with no waste.
fn product(builder: &mut Builder, start: Signal, cube: Cube) -> Signal {
    let literals = (0..Cube::BITS as usize).filter(|literal| cube >> literal & 1 == 1);
    literals
        .fold(start, |all, literal| builder.and(all, Signal::input(literal / 2).negated_if(literal % 2 == 1)))
}
