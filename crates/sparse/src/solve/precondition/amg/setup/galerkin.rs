//! The coarse matrix `R A P`, a row at a time, so that neither `R A` nor `A P` is ever stored.

use std::ops::Range;

use super::blocks::{Blocks, Rows, View};
use super::sums::Sums;

/// `None` if it has more than `limit` entries. It is summed in double precision, since its rows nearly cancel.
pub fn product(restrictor: &Blocks, matrix: &Blocks, prolongator: &Blocks, limit: usize) -> Option<Blocks> {
    let (factors, nodes) = ((restrictor.view(), matrix.view(), prolongator.view()), restrictor.nodes());
    let (fine, coarse) = (prolongator.height, prolongator.width);
    Blocks::build_within(limit, [nodes; 2], [coarse; 2], &|nodes, rows| match (fine, coarse) {
        (1, 1) => multiply(factors, [1, 1], nodes, rows),
        (3, 6) => multiply(factors, [3, 6], nodes, rows),
        (6, 6) => multiply(factors, [6, 6], nodes, rows),
        (3, 3) => multiply(factors, [3, 3], nodes, rows),
        _ => multiply(factors, [fine, coarse], nodes, rows),
    })
}

#[inline(always)]
fn multiply(
    (r, a, p): (View<f32>, View<f64>, View<f32>),
    [fine, coarse]: [usize; 2],
    nodes: Range<usize>,
    rows: &mut Rows<f64>,
) {
    let (r, a, p) = (r.with_sides(coarse, fine), a.with_sides(fine, fine), p.with_sides(fine, coarse));
    let (mut left, mut whole) = (Sums::new(coarse * fine), Sums::new(coarse * coarse));
    for node in nodes {
        let r = r.row(node);
        for (outer, middle) in r.nodes().enumerate() {
            let a = a.row(middle);
            for (inner, column) in a.nodes().enumerate() {
                let sum = left.block(column, coarse * fine);
                for i in 0..coarse {
                    for k in 0..fine {
                        add(&mut sum[i * fine..][..fine], r.line(outer, i)[k].into(), a.line(inner, k));
                    }
                }
            }
        }
        for (middle, block) in left.blocks(coarse * fine) {
            let p = p.row(middle);
            for (inner, column) in p.nodes().enumerate() {
                let sum = whole.block(column, coarse * coarse);
                for i in 0..coarse {
                    for k in 0..fine {
                        add(&mut sum[i * coarse..][..coarse], block[i * fine + k], p.line(inner, k));
                    }
                }
            }
        }
        left.clear();
        rows.finish(&mut whole);
    }
}

/// `sums += factor * line`.
#[inline(always)]
pub fn add<T: Copy + Into<f64>>(sums: &mut [f64], factor: f64, line: &[T]) {
    sums.iter_mut().zip(line).for_each(|(sum, &value)| *sum += factor * value.into());
}
