//! References for `random.cu`: Marsaglia's xorwow, and Philox4x32-10 of Salmon and others.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "random.cu", source: include_str!("random.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let key = random.words(2);
    let key = [key[0], key[1]];
    let sequence: Vec<_> = xorwow(key).take(8000).collect();
    let (mut integers, mut uniform) = (Vec::new(), Vec::new());
    for thread in 0..8 {
        let blocks: Vec<_> = (1..4).flat_map(|count| philox([count, 0, thread, 0], key)).collect();
        for drawn in [&sequence[1000 * thread as usize..], &blocks] {
            integers.extend(&drawn[..8]);
            uniform.push((drawn[8] as f32 + 0.5) / 2f32.powi(32));
        }
    }
    let seed = u64::from(key[1]) << 32 | u64::from(key[0]);
    vec![Case::new("draw", Grid::new(1, 8)).scalar(seed).output::<u32>(&integers).output(&uniform)]
}

/// cuRAND scrambles the seed into Marsaglia's starting state with these constants.
fn xorwow(seed: [u32; 2]) -> impl Iterator<Item = u32> {
    let low = (seed[0] ^ 0xaad2_6b49).wrapping_mul(1_099_087_573);
    let high = (seed[1] ^ 0xf7dc_efdd).wrapping_mul(2_591_861_531);
    let mut count = low.wrapping_add(high).wrapping_add(6_615_241);
    let mut state = [
        low.wrapping_add(123_456_789),
        low ^ 362_436_069,
        high.wrapping_add(521_288_629),
        high ^ 88_675_123,
        low.wrapping_add(5_783_321),
    ];
    std::iter::repeat_with(move || {
        let (oldest, newest) = (state[0] ^ state[0] >> 2, state[4]);
        state.rotate_left(1);
        state[4] = newest ^ newest << 4 ^ oldest ^ oldest << 1;
        count = count.wrapping_add(362_437);
        state[4].wrapping_add(count)
    })
}

fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (first, second) = (0xd251_1f53 * u64::from(counter[0]), 0xcd9e_8d57 * u64::from(counter[2]));
        let mixed = |product: u64, at: usize| (product >> 32) as u32 ^ counter[2 * at + 1] ^ key[at];
        counter = [mixed(second, 0), second as u32, mixed(first, 1), first as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}
