//! References for `tensor.cu`. They are exact, so they also hold the CPU to the way that an H100 rounds.

use kernsmith_runtime::{Grid, bf16, f16};

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "tensor.cu", source: include_str!("tensor.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let sizes = random.integers(3072, -4..4);
    let floats: Vec<_> = random.floats(3072).iter().zip(sizes).map(|(x, size)| x * 2f32.powi(size)).collect();
    let halves: Vec<_> = floats.iter().map(|&x| f16::from_f32(x)).collect();
    let brains: Vec<_> = floats.iter().map(|&x| bf16::from_f32(x)).collect();
    let doubles: Vec<_> = floats.iter().map(|&x| f64::from(x) / 3.0).collect();
    let bytes: Vec<_> = random.words(2048).iter().map(|&word| word as i8).collect();
    let mut whole_c = random.integers(1024, -999..999);
    whole_c[..8].fill(i32::MAX);

    let half: Vec<_> = halves.iter().map(|x| x.to_f64()).collect();
    let brain: Vec<_> = brains.iter().map(|x| x.to_f64()).collect();
    let tf32: Vec<_> = floats.iter().map(|x| f64::from(f32::from_bits(x.to_bits() & 0xffff_e000))).collect();
    // The products are added `step` at a time.
    let to_floats = |inputs: &[f64], least, (m, n, k), step| {
        each(m, n, |a, b, c| {
            let pairs: Vec<_> = (0..k).map(|at| (inputs[a + at], inputs[b + at])).collect();
            pairs.chunks(step).fold(floats[2048 + c], |sum, pairs| cut(tensor_sum(pairs, least, sum.into())))
        })
    };
    let to_halves = |n| {
        each(16, n, |a, b, c| {
            let pairs: Vec<_> = (0..16).map(|at| (half[a + at], half[b + at])).collect();
            // Rounding to a float first must not make a tie.
            let sum = tensor_sum(&pairs, -14, half[2048 + c]);
            f16::from_f32(f32::from_bits(cut(sum).to_bits() | u32::from(f64::from(cut(sum)) != sum)))
        })
    };
    let by_columns = each(16, 16, |a, b, _| {
        let pairs: Vec<_> =
            (0..16).map(|at| (half[a / 32 + 32 * at], half[1024 + (b - 1024) / 32 + 32 * at])).collect();
        2.0 * cut(tensor_sum(&pairs, -14, 0.0))
    });
    let out = [
        to_floats(&half, -14, (16, 8, 16), 16),
        to_floats(&half, -14, (16, 8, 8), 8),
        to_floats(&brain, -126, (16, 8, 16), 16),
        to_floats(&tf32, -126, (16, 8, 8), 8),
        to_floats(&tf32, -126, (16, 8, 4), 4),
        to_floats(&half, -14, (16, 16, 16), 16),
        to_floats(&half, -14, (32, 8, 16), 16),
        to_floats(&brain, -126, (8, 32, 16), 16),
        to_floats(&tf32, -126, (16, 16, 8), 4),
        by_columns,
        floats[2048..2080].iter().map(|x| f32::from_bits((x.to_bits() + 0x1000) & 0xffff_e000)).collect(),
    ];
    let to_doubles = each(8, 8, |a, b, c| {
        (0..4).fold(doubles[2048 + c], |sum, at| doubles[a + at].mul_add(doubles[b + at], sum))
    });

    // A mask of 255 reads a byte as unsigned.
    let to_whole = |(m, n, k), masks: [i64; 2], highest: i64| {
        let byte = |at: usize, side: usize| i64::from(bytes[at]) & masks[side];
        let dot = |a, b| (0..k).map(|at| byte(a + at, 0) * byte(b + at, 1)).sum::<i64>();
        each(m, n, |a, b, c| (dot(a, b) + i64::from(whole_c[c])).min(highest) as i32)
    };
    let whole_out = [
        to_whole((16, 8, 32), [-1, -1], i64::MAX),
        to_whole((16, 8, 16), [255, -1], i32::MAX.into()),
        to_whole((8, 8, 16), [-1, 255], i64::MAX),
        to_whole((16, 16, 16), [-1, -1], i64::MAX),
    ];
    let case = Case::new("tensor_products", Grid::new(1, 32))
        .input(&halves)
        .input(&brains)
        .input(&floats)
        .input(&doubles);
    vec![
        case.input(&bytes)
            .input(&whole_c)
            .output(&out.concat())
            .output(&[to_halves(8), to_halves(16)].concat())
            .output(&to_doubles.repeat(2))
            .output(&whole_out.concat()),
    ]
}

/// Each element of a result, from the starts of its rows of A and B, and its place in C.
fn each<T>(m: usize, n: usize, element: impl Fn(usize, usize, usize) -> T) -> Vec<T> {
    (0..m * n).map(|at| element(at / n * 32, 1024 + at % n * 32, at / n * 32 + at % n)).collect()
}

/// Every term keeps 25 bits below the largest exponent. A product's is the sum of its factors', which are at least `least`.
fn tensor_sum(pairs: &[(f64, f64)], least: i32, c: f64) -> f64 {
    let exponent = |x: f64| if x == 0.0 { -999 } else { (x.abs().log2().floor() as i32).max(least) };
    let top = pairs.iter().map(|&(a, b)| exponent(a) + exponent(b)).fold(exponent(c), i32::max);
    let unit = 2f64.powi(top - 25);
    pairs.iter().map(|(a, b)| a * b).chain([c]).map(|term| (term / unit).trunc() * unit).sum()
}

fn cut(x: f64) -> f32 {
    f64::from_bits(x.to_bits() >> 29 << 29) as f32
}
