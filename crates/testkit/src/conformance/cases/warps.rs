//! References for `warps.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "warps.cu", source: include_str!("warps.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let values = random.integers(64, -9999..9999);
    let mut cases: Vec<_> = [2, 8, 32].map(|width| shuffle_widths(&values, width)).into();
    cases.extend([votes(random), divergent_halves(&values), warp_folds(&values)]);
    cases.extend([aggregated_counts(random), early_exits(random)]);
    cases
}

fn shuffle_widths(values: &[i32], width: usize) -> Case {
    let sources = |own: usize| {
        let (first, end) = (own / width * width, (own / width + 1) * width);
        [
            first + (3 * own + 1) % width,
            if own >= first + 3 { own - 3 } else { own },
            if own + 2 < end { own + 2 } else { own },
            // A lane may read from an earlier segment, but not from a later one.
            if own ^ 9 < end { own ^ 9 } else { own },
            own ^ 1,
        ]
    };
    let expected: Vec<_> = (0..64).flat_map(sources).map(|source| values[source]).collect();
    Case::new("shuffle_widths", Grid::new(1, 64)).input(values).output(&expected).scalar(width as i32)
}

fn votes(random: &mut Random) -> Case {
    let mut values = random.integers(77, 0..7);
    (values[40], values[41]) = (7, 0);
    let mut expected = Vec::new();
    for warp in values.chunks(32) {
        let lanes =
            |test: &dyn Fn(i32) -> bool| warp.iter().rev().fold(0, |set, &it| set << 1 | u32::from(test(it)));
        let has_seven = warp.contains(&7);
        let (any, all, everyone) = (u32::from(has_seven), u32::from(!has_seven), lanes(&|_| true));
        for &own in warp {
            expected.extend([
                lanes(&|it| it & 2 != 0),
                any,
                all,
                lanes(&|it| it == own),
                all * everyone,
                all,
            ]);
        }
    }
    Case::new("votes", Grid::new(1, (11, 7))).input(&values).output(&expected)
}

fn divergent_halves(values: &[i32]) -> Case {
    let mut expected = Vec::new();
    for warp in values.chunks(32) {
        let odd_less_even = warp.iter().skip(1).step_by(2).sum::<i32>() - warp[30];
        expected.extend([-odd_less_even, odd_less_even].repeat(16));
    }
    Case::new("divergent_halves", Grid::new(1, 64)).input(values).output(&expected)
}

fn warp_folds(values: &[i32]) -> Case {
    let steps: [fn(i32, i32) -> i32; 7] = [
        |all, it| all + it,
        i32::min,
        i32::max,
        |all, it| (all as u32).max(it as u32) as i32,
        |all, it| all & (it | 0x5a),
        |all, it| all | it & 0x5a,
        |all, it| all ^ it,
    ];
    let starts = [0, i32::MAX, i32::MIN, 0, -1, 0, 0];
    let folds = |warp: &[i32]| -> Vec<_> {
        (0..7).map(|at| warp.iter().copied().fold(starts[at], steps[at])).collect()
    };
    let expected: Vec<_> = values.chunks(32).flat_map(|warp| folds(warp).repeat(32)).collect();
    Case::new("warp_folds", Grid::new(1, 64)).input(values).output(&expected)
}

fn aggregated_counts(random: &mut Random) -> Case {
    let keys = random.integers(1000, 0..6);
    let counts = [0, 1, 2, 3, 4, 5].map(|key| keys.iter().filter(|&&it| it == key && it != 0).count() as i32);
    Case::new("aggregated_counts", Grid::new(7, 150)).input(&keys).update(&[0; 6], &counts).scalar(1000i32)
}

fn early_exits(random: &mut Random) -> Case {
    let values = random.integers(3 * 128, 0..9999);
    let expected: Vec<_> =
        values.chunks(128).flat_map(|block| block[32..101].iter().rev().copied()).collect();
    Case::new("early_exits", Grid::new(3, 128)).input(&values).output(&expected).scalar(101i32)
}
