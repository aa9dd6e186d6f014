//! References for `lockstep.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "lockstep.cu", source: include_str!("lockstep.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let values = random.integers(384, -1000..1000);
    let sums: Vec<i32> = values.chunks(128).map(|block| block.iter().sum()).collect();
    let scans: Vec<i32> = (0..64).map(|at| values[at / 32 * 32..=at].iter().sum()).collect();
    let order: Vec<i32> = (0..40).rev().collect();
    vec![
        Case::new("sum_in_step", Grid::new(3, 128)).input(&values).output(&sums),
        Case::new("scan_in_step", Grid::new(1, 64)).input(&values).output(&scans),
        Case::new("wait_for_later_thread", Grid::new(1, 40)).update(&[0], &[40]).output(&order),
    ]
}
