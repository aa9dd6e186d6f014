//! References for `cub.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "cub.cu", source: include_str!("cub.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let values = random.integers(192, -9999..9999);
    let scanned: Vec<i32> = (0..192).map(|end| values[..end].iter().sum()).collect();
    let mut sorted = values.clone();
    sorted.sort();
    let every_other = |part: &[i32]| part.iter().step_by(2).sum::<i32>();
    let scans = (0..96).map(|thread| every_other(&values[thread / 32 * 64..=2 * thread]));
    let eights = values.chunks(16).map(|part| every_other(&part[1..]));
    let of_warps: Vec<_> = scans.chain(eights).map(|sum| sum as f32).collect();
    let totals = [every_other(&values[..140]), sorted[191]].map(f64::from);
    let case = Case::new("cub_primitives", Grid::new(1, 96)).input(&values);
    vec![case.output(&scanned).output(&sorted).output(&of_warps).output(&totals)]
}
