//! References for `ptx.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "ptx.cu", source: include_str!("ptx.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let mut values = random.integers(96, -5..20);
    values[32..64].fill(-3);
    vec![memory(&random.words(256)), meetings(&values)]
}

fn memory(words: &[u32]) -> Case {
    let mut expected = Vec::new();
    for (thread, own) in words.chunks(4).enumerate() {
        let other = 63 - thread;
        let is_copied = [other % 3 > 0, other % 3 > 1, other % 2 == 0, other % 2 == 0];
        let copied = [0, 1, 2, 3].map(|at| if is_copied[at] { words[4 * other + at] } else { 0 });
        expected.extend(copied);
        expected.extend([words[4 * other + 1], words[other], own[0] as i8 as u32, own[1] & 0xffff, own[3]]);
        expected.extend([thread as u32, if thread < 9 { own[0] } else { 7 }, 11, 1]);
        expected.extend([(copied[0] ^ 1 << 31).wrapping_add(copied[0] >> 31), 3, 4]);
    }
    let firsts = || words.iter().copied().step_by(4);
    let totals = [
        firsts().fold(0, u32::wrapping_add),
        firsts().fold(0, |most, word| most.max(word as i32)) as u32,
        firsts().fold(0, |all, word| all ^ word),
        4,
        6,
        // The halves 128 and 64.
        0x5800_5400,
    ];
    Case::new("ptx_memory", Grid::new(1, 64).shared(1024))
        .input(words)
        .output(&expected)
        .update(&[0; 6], &totals)
        .update(&[0f32], &[1008.0])
}

fn meetings(values: &[i32]) -> Case {
    let mut expected = Vec::new();
    for (block, thread) in (0..2).flat_map(|block| (0..96).map(move |thread| (block, thread))) {
        let (lane, warp, own) = (thread % 32, &values[thread / 32 * 32..][..32], values[thread]);
        let lanes =
            |test: &dyn Fn(i32) -> bool| warp.iter().rev().fold(0, |set, &it| set << 1 | i32::from(test(it)));
        let (bit, negative) = (1i64 << lane, lanes(&|it| it < 0));
        expected.extend([
            thread as i32 / 16 + 160 + 1000 * block + 20000,
            lane as i32,
            (bit - 1 + 3 * (2 * bit - 1) + 5 * bit - 7 * 2 * bit - 11 * bit) as i32,
            if lane % 8 >= 3 { warp[lane - 3] } else { !own },
            if lane % 16 < 11 { warp[lane + 5] } else { !own },
            warp[lane ^ 9],
            warp[lane / 8 * 8 + 2],
            !negative,
            (negative != 0).into(),
            (negative == -1).into(),
            (negative == 0 || negative == -1).into(),
            lanes(&|it| it == own),
            -i32::from(lanes(&|it| it == own) == -1),
            warp.iter().sum(),
            warp.iter().copied().fold(own, i32::min),
            warp.iter().fold(0, |most, &it| most.max(it as u32)) as i32,
            warp.iter().fold(0, |all, it| all ^ it),
            -1,
            values.iter().filter(|it| it.is_negative()).count() as i32,
            1,
            if thread < 32 { values[64 + lane] } else { 0 },
            values[95 - lane],
            values[63 - lane],
            3,
            3,
        ]);
    }
    Case::new("ptx_meetings", Grid::new(2, (16, 6))).input(values).output(&expected)
}
