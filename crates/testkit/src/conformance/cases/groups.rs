//! References for `groups.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "groups.cu", source: include_str!("groups.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let values = random.integers(384, -999..999);
    let peaks: Vec<_> = values.chunks(32).map(|warp| warp.iter().copied().fold(i32::MIN, i32::max)).collect();
    let sums = |size| -> Vec<i32> { values[..64].chunks(size).map(|it| it.iter().sum()).collect() };
    let thirds: Vec<_> = values.iter().copied().filter(|value| value % 3 == 0).collect();
    vec![
        Case::new("tile_reduce", Grid::new(4, 96))
            .input(&values)
            .update(&[0], &[values.iter().sum()])
            .output(&peaks),
        small_tiles(&values[..64]),
        Case::new("generic_groups", Grid::new(1, (8, 8))).input(&values).output(&sums(64)).output(&sums(16)),
        Case::new("coalesced_append", Grid::new(3, 128))
            .input(&values)
            .output(&thirds)
            .in_any_order()
            .update(&[0], &[thirds.len() as i32]),
    ]
}

fn small_tiles(values: &[i32]) -> Case {
    let mut expected = Vec::new();
    for (number, tile) in values.chunks(8).enumerate() {
        let positive = tile.iter().rev().fold(0, |set, &value| set << 1 | i32::from(value > 0));
        for (rank, own) in tile.iter().enumerate() {
            let before: i32 = tile[..rank].iter().sum();
            let place = (number % 4 * 100 + 80 + rank) as i32;
            expected.extend([
                tile[6],
                *tile.get(rank + 3).unwrap_or(own),
                positive,
                before + own,
                before,
                place,
            ]);
        }
    }
    Case::new("small_tiles", Grid::new(1, 64)).input(values).output(&expected)
}
