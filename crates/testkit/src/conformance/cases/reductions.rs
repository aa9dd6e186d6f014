//! References for `reductions.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "reductions.cu", source: include_str!("reductions.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let integers = random.integers(2560, -1000..1000);
    let doubles: Vec<f64> = integers.iter().map(|&it| f64::from(it) / 8.0).collect();
    let sums =
        |values: &[i32], block| -> Vec<i32> { values.chunks(block).map(|it| it.iter().sum()).collect() };
    let double_sums: Vec<f64> = doubles[..1025].chunks(1024).map(|it| it.iter().sum()).collect();
    let total = sums(&integers, 2560);
    let mut cases = vec![
        Case::new("sum_tree<int>", Grid::new(8, 128).shared(128 * 4))
            .input(&integers)
            .output(&sums(&integers[..1000], 128))
            .scalar(1000u32),
        Case::new("sum_tree<double>", Grid::new(2, 1024).shared(1024 * 8))
            .input(&doubles)
            .output(&double_sums)
            .scalar(1025u32),
        Case::new("sum_shuffles", Grid::new(5, 96)).input(&integers).update(&[0], &total).scalar(2560i32),
        Case::new("sum_last_warp<256>", Grid::new(10, 256)).input(&integers).output(&sums(&integers, 256)),
        Case::new("sum_last_block", Grid::new(40, 64))
            .input(&integers)
            .output(&sums(&integers, 64))
            .update(&[0u32], &[0])
            .output(&total),
        row_argmax(random),
    ];
    cases.extend([1, 31, 33, 100].map(|threads| dot(random, threads)));
    cases
}

fn dot(random: &mut Random, threads: u32) -> Case {
    let (a, b) = (random.floats(333), random.floats(333));
    let expected: f64 = a.iter().zip(&b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
    let case =
        Case::new("dot_any_block", Grid::new(1, threads).shared(4 * threads as usize)).input(&a).input(&b);
    case.output(&[expected as f32]).within(2e-5).scalar(333i32)
}

fn row_argmax(random: &mut Random) -> Case {
    let values: Vec<_> = random.integers(9 * 75, -40..0).into_iter().map(|it| it as f32).collect();
    let first_best =
        |row: &[f32]| (0..75).fold(0, |best, at| if row[at] > row[best] { at } else { best }) as i32;
    let expected: Vec<_> = values.chunks(75).map(first_best).collect();
    Case::new("row_argmax", Grid::new(9, 32)).input(&values).output(&expected).scalar(75i32)
}
