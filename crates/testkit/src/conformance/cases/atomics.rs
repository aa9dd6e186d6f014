//! References for `atomics.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "atomics.cu", source: include_str!("atomics.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    vec![
        histogram(random),
        every_atomic(random),
        group_maxima(random),
        hash_set(random),
        Case::new("under_a_lock", Grid::new(50, 32)).update(&[0], &[0]).update(&[0, 0], &[50, (0..50).sum()]),
        Case::new("wait_for_later_warp", Grid::new(1, 128)).update(&[0], &[4]).output(&[3, 2, 1, 0]),
        Case::new("spin_on_each_atomic", Grid::new(1, 64)).output(&[9]),
    ]
}

fn histogram(random: &mut Random) -> Case {
    let bytes: Vec<_> = random.words(20_001).into_iter().map(|word| (word & word >> 8) as u8).collect();
    let mut bins = [0u32; 256];
    bytes.iter().for_each(|&byte| bins[usize::from(byte)] += 1);
    Case::new("histogram", Grid::new(12, 100)).input(&bytes).update(&[0; 256], &bins).scalar(20_001i32)
}

fn every_atomic(random: &mut Random) -> Case {
    let values = random.integers(3000, -5000..5000);
    let fold = |start: i32, step: fn(i32, i32) -> i32| values.iter().copied().fold(start, step);
    let (sum, least) = (values.iter().sum::<i32>(), fold(0, i32::min));
    let ints = [sum, -sum, least, fold(0, i32::max), fold(0, |all, it| all ^ it)];
    let words = [
        fold(-1, |all, it| all & (it | 0x0ff0)) as u32,
        fold(0, |all, it| all | it & 0x0ff0) as u32,
        values.iter().map(|&it| it as u32).fold(0, u32::max),
        3000 % 17,
        17 - 3000 % 17,
    ];
    Case::new("every_atomic", Grid::new(30, 100))
        .input(&values)
        .update(&[0; 5], &ints)
        .update(&[u32::MAX, 0, 0, 0, 0], &words)
        .update(&[0; 2], &[least, sum].map(|it| i64::from(it) * 10_000_000_000))
        .update(&[0.0], &[sum as f32 * 0.5])
        .update(&[0.0], &[f64::from(sum) * 0.25])
}

fn group_maxima(random: &mut Random) -> Case {
    let (values, groups) = (random.floats(999), random.integers(999, 0..7));
    let mut maxima = [-9.0f32; 7];
    for (value, &group) in values.iter().zip(&groups) {
        maxima[group as usize] = value.max(maxima[group as usize]);
    }
    let case = Case::new("group_maxima", Grid::covering(999)).input(&values).input(&groups);
    case.update(&[-9.0; 7], &maxima).scalar(999i32)
}

fn hash_set(random: &mut Random) -> Case {
    let keys: Vec<_> = random.integers(1024, 1..400).into_iter().map(|key| (key as u64) << 33).collect();
    let mut slots = keys.clone();
    slots.sort();
    slots.dedup();
    slots.resize(509, 0);
    Case::new("hash_set", Grid::new(8, 128))
        .input(&keys)
        .update(&[0; 509], &slots)
        .in_any_order()
        .scalar(509u32)
}
