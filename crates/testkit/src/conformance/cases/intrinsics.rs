//! References for `intrinsics.cu`.

use std::f64::consts::PI;

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "intrinsics.cu", source: include_str!("intrinsics.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let doubles: Vec<_> =
        random.integers(50, 200..4000).into_iter().map(|it| f64::from(it) / 4096.0).collect();
    let expected: Vec<_> = doubles.iter().flat_map(|&x| math_row(x)).collect();
    let narrow = |values: &[f64]| -> Vec<_> { values.iter().map(|&it| it as f32).collect() };
    vec![
        bit_functions(random),
        Case::new("math_functions<double>", Grid::new(1, 50)).input(&doubles).output(&expected).within(1e-14),
        Case::new("math_functions<float>", Grid::new(1, 50))
            .input(&narrow(&doubles))
            .output(&narrow(&expected))
            .within(3e-6),
        to_integers(),
        chosen_rounding(random),
    ]
}

fn bit_functions(random: &mut Random) -> Case {
    let (mut first, mut second) = (random.words(100), random.words(100));
    first[..4].copy_from_slice(&[0, 0, u32::MAX, 1 << 31]);
    second[..4].copy_from_slice(&[0, 32, u32::MAX, 0]);
    let expected: Vec<_> = first.iter().zip(&second).flat_map(|(&a, &b)| bit_row(a, b)).collect();
    Case::new("bit_functions", Grid::new(1, 100)).input(&first).input(&second).output(&expected)
}

fn bit_row(a: u32, b: u32) -> [u32; 25] {
    let (wide, funnel) = (u64::from(a) << 32 | u64::from(b), u64::from(b) << 32 | u64::from(a));
    let (x, y, clamped) = (a.to_le_bytes(), b.to_le_bytes(), (b % 64).min(32));
    let bytes = |combine: fn(u8, u8) -> u8| u32::from_le_bytes([0, 1, 2, 3].map(|at| combine(x[at], y[at])));
    let greater_short =
        |shift: u32| u32::from(((a >> shift) as i16).max((b >> shift) as i16) as u16) << shift;
    let low_24 = |word: u32| (word << 8) as i32 >> 8;
    [
        a.count_ones(),
        wide.count_ones(),
        a.leading_zeros(),
        wide.leading_zeros(),
        (a.trailing_zeros() + 1) % 33,
        (wide.trailing_zeros() + 1) % 65,
        a.reverse_bits(),
        (wide.reverse_bits() >> 16) as u32,
        (funnel << (b % 32) >> 32) as u32,
        (funnel >> (b % 32)) as u32,
        (funnel << clamped >> 32) as u32,
        (funnel >> clamped) as u32,
        u32::from_le_bytes([x[2], y[3], x[0], y[1]]),
        ((u64::from(a) * u64::from(b)) >> 32) as u32,
        ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
        (u128::from(wide).pow(2) >> 64) as u32,
        low_24(a).wrapping_mul(low_24(b)) as u32,
        a.abs_diff(b).wrapping_add(1),
        (0..4).fold(5, |sum, at| sum + i32::from(x[at] as i8) * i32::from(y[at] as i8)) as u32,
        (0..4).fold(5, |sum, at| sum + u32::from(x[at]) * u32::from(y[at])),
        bytes(u8::saturating_add),
        greater_short(0) | greater_short(16),
        bytes(|x, y| if x > y { 0xff } else { 0 }),
        a.min(b),
        (a as i32).max(b as i32) as u32,
    ]
}

#[rustfmt::skip]
fn math_row(x: f64) -> [f64; 30] {
    [
        x.sin(), x.cos(), x.tan(), x.asin(), x.atan2(-2.0), x.sinh(), x.tanh(), x.exp(), x.exp2(), x.exp_m1(),
        x.ln(), x.log2(), x.ln_1p(), x.sqrt(), 1.0 / x.sqrt(), x.cbrt(), x.powf(2.5), x.hypot(3.0), 7.0 * x % 2.0,
        (-9.0 * x).floor(), 1.0 - x, x * x + x, (PI * x).sin(), (PI * x).cos(), x, -3.0 * x, 8.0 * x, -x, x, 1.0,
    ]
}

fn to_integers() -> Case {
    let values =
        [0.0, 0.5, 1.5, 2.5, -0.5, -1.5, 7.25, -7.75, 3e9, -3e9, 1e30, -1e30, f32::INFINITY, f32::NAN];
    // Rust's casts clamp, and turn NaN into zero, as these intrinsics do.
    let row = |x: f32| {
        let [a, b, c, d] =
            [x.round_ties_even(), x.trunc(), x.ceil(), x.floor()].map(|it| i64::from(it as i32));
        [a, b, c, d, i64::from(x.round_ties_even() as u32), x.floor() as i64]
    };
    Case::new("to_integers", Grid::new(1, 14)).input(&values).output(values.map(row).as_flattened())
}

fn chosen_rounding(random: &mut Random) -> Case {
    let (first, second) = (random.floats(64), random.floats(64));
    let row = |(&a, &b): (&f32, &f32)| {
        let (exact, nearest) = (f64::from(a) * f64::from(b), a * b);
        let down = if f64::from(nearest) > exact { nearest.next_down() } else { nearest };
        let up = if f64::from(nearest) < exact { nearest.next_up() } else { nearest };
        [
            down,
            up,
            if exact > 0.0 { down } else { up },
            nearest - a,
            a.mul_add(b, -a),
            (2.0 * a).clamp(0.0, 1.0),
        ]
    };
    let expected: Vec<_> = first.iter().zip(&second).flat_map(row).collect();
    Case::new("chosen_rounding", Grid::new(1, 64)).input(&first).input(&second).output(&expected)
}
