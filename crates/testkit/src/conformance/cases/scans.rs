//! References for `scans.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "scans.cu", source: include_str!("scans.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let values = random.integers(512, -500..500);
    let by_block: Vec<_> = values[..300].chunks(100).flat_map(running_sums).collect();
    let exclusive: Vec<_> = running_sums(&values).iter().zip(&values).map(|(sum, own)| sum - own).collect();
    let positive: Vec<_> = values[..500].iter().copied().filter(|&value| value > 0).collect();
    let mut sorted = values[..75].to_vec();
    sorted.sort();
    vec![
        Case::new("scan_double_buffered", Grid::new(3, 100).shared(800)).input(&values).output(&by_block),
        Case::new("scan_work_efficient", Grid::new(1, 256).shared(2048))
            .input(&values)
            .output(&exclusive)
            .scalar(512i32),
        chained(random),
        Case::new("keep_positive", Grid::new(4, 128))
            .input(&values)
            .output(&positive)
            .in_any_order()
            .update(&[0], &[positive.len() as i32])
            .scalar(500i32),
        bitonic(random),
        Case::new("odd_even_sort", Grid::new(1, 38)).update(&values[..75], &sorted).scalar(75i32),
    ]
}

fn running_sums(values: &[i32]) -> Vec<i32> {
    (1..=values.len()).map(|end| values[..end].iter().sum()).collect()
}

fn chained(random: &mut Random) -> Case {
    let values = random.integers(20 * 96, 0..1000);
    let unsigned = |values: &[i32]| -> Vec<u32> { values.iter().map(|&it| it as u32).collect() };
    let sums = unsigned(&running_sums(&values));
    let totals: Vec<_> = sums.chunks(96).map(|tile| 1 << 32 | u64::from(tile[95])).collect();
    let case = Case::new("scan_chained", Grid::new(20, 96)).input(&unsigned(&values)).output(&sums);
    case.update(&[0u32], &[20]).update(&[0; 20], &totals)
}

fn bitonic(random: &mut Random) -> Case {
    let values = random.floats(3 * 512);
    let mut sorted = values.clone();
    sorted.chunks_mut(512).for_each(|block| block.sort_by(f32::total_cmp));
    Case::new("bitonic_sort", Grid::new(3, 512)).update(&values, &sorted)
}
