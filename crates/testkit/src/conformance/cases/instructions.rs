//! Each PTX instruction that computes, beside its reference. `%0` is the result, and `%1` to `%3` are `a`, `b` and `c`.
//!
//! An output has a row of 100 for each instruction, so a wrong element's index, over 100, tells which it is.

use kernsmith_runtime::{Grid, bf16, f16};

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

const THREADS: usize = 100;

macro_rules! rows {
    ($($name:ident: $function:ident($a:ident, $b:ident, $c:ident: $input:ty) -> $output:ty { $($ptx:literal => $value:expr,)* })*) => {
        const SOURCE: &str = concat!(
            $("#define ", stringify!($name), $(" ROW(\"", $ptx, "\")",)* "\n",)*
            include_str!("instructions.cu")
        );
        $(fn $function(inputs: &[$input]) -> Vec<$output> {
            let one = |$a: $input, $b: $input, $c: $input| vec![$($value as $output),*];
            let columns: Vec<_> = inputs.chunks(3).map(|it| one(it[0], it[1], it[2])).collect();
            (0..columns[0].len()).flat_map(|row| columns.iter().map(move |it| it[row])).collect()
        })*
    };
}

rows! {
    INTEGERS: on_integers(a, b, c: u32) -> u32 {
        "add.s32 %0, %1, %2;" => a.wrapping_add(b),
        "sub.u32 %0, %1, -0x10;" => a.wrapping_add(16),
        "add.sat.s32 %0, %1, %2;" => (a as i32).saturating_add(b as i32),
        "sub.sat.s32 %0, %1, %2;" => (a as i32).saturating_sub(b as i32),
        "add.u16x2 %0, %1, %2;" => halves(a, b, u16::wrapping_add),
        "mul.lo.s32 %0, %1, %2;" => a.wrapping_mul(b),
        "mul.hi.s32 %0, %1, %2;" => (signed(a) * signed(b)) >> 32,
        "mul.wide.u32 l0, %1, %2; mov.b64 {_, %0}, l0;" => (u64::from(a) * u64::from(b)) >> 32,
        "mad.lo.u32 %0, %1, %2, %3;" => a.wrapping_mul(b).wrapping_add(c),
        "mad.hi.u32 %0, %1, %2, %3;" => ((u64::from(a) * u64::from(b)) >> 32) + u64::from(c),
        "mov.b64 l1, {%3, %3}; mad.wide.s32 l0, %1, %2, l1; mov.b64 {r0, %0}, l0;" => (signed(a) * signed(b)).wrapping_add(join(c, c) as i64) >> 32,
        "mov.b64 l0, {%1, %2}; mul.hi.u64 l1, l0, l0; cvt.u32.u64 %0, l1;" => u128::from(join(a, b)).pow(2) >> 64,
        "mul24.lo.s32 %0, %1, %2;" => (signed(a << 8) >> 8) * (signed(b << 8) >> 8),
        "mad24.lo.u32 %0, %1, %2, %3;" => (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff).wrapping_add(c),
        "add.cc.u32 r0, %1, %2; addc.cc.u32 r1, %3, %1; addc.u32 %0, r1, 0;" => { let sum = u128::from(join(a, c)) + u128::from(join(b, a)); (sum >> 32) + (sum >> 64) },
        "sub.cc.u32 r0, %1, %2; subc.u32 %0, %3, %1;" => join(a, c).wrapping_sub(join(b, a)) >> 32,
        "sub.cc.u32 r0, %1, %2; addc.u32 %0, 0, 0;" => a >= b,
        "mad.lo.cc.u32 r0, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0;" => (u64::from(a) * u64::from(b) + u64::from(c)) >> 32,
        "or.b32 r0, %2, 1; div.s32 %0, %1, r0;" => (a as i32).wrapping_div(b as i32 | 1),
        "div.u32 %0, %1, %2;" => a.checked_div(b).unwrap_or(u32::MAX),
        "or.b32 r0, %2, 1; rem.s32 %0, %1, r0;" => (a as i32).wrapping_rem(b as i32 | 1),
        "abs.s32 %0, %1;" => (a as i32).wrapping_abs(),
        "neg.s32 %0, %1;" => a.wrapping_neg(),
        "min.s32 %0, %1, %2;" => signed(a).min(signed(b)),
        "max.u32 %0, %1, %2;" => a.max(b),
        "max.s16x2 %0, %1, %2;" => halves(a, b, |x, y| (x as i16).max(y as i16) as u16),
        "sad.s32 %0, %1, %2, %3;" => (signed(a) - signed(b)).abs() + signed(c),
        "dp4a.s32.u32 %0, %1, %2, %3;" => (0..4).map(|i| i64::from(byte(a, i) as i8) * i64::from(byte(b, i))).sum::<i64>() + signed(c),
        "dp2a.hi.u32.s32 %0, %1, %2, %3;" => (0..2).map(|i| i64::from((a >> (16 * i)) as u16) * i64::from(byte(b, 2 + i) as i8)).sum::<i64>() + signed(c),
        "vadd.u32.u32.u32.add %0, %1, %2, %3;" => a.wrapping_add(b).wrapping_add(c),
        "vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;" => (0..4).fold(c, |sum, i| sum.wrapping_add(byte(a, i).abs_diff(byte(b, i)).into())),
        "and.b32 r0, %2, 31; vshl.u32.u32.u32.clamp.add %0, %1, r0, %3;" => (a << (b % 32)).wrapping_add(c),
        "vshr.u32.u32.u32.clamp.add %0, %1, %2, %3;" => a.unbounded_shr(b).wrapping_add(c),
        "and.b32 r0, %1, %2; not.b32 r1, %3; xor.b32 %0, r0, r1;" => (a & b) ^ !c,
        "cnot.b32 %0, %1;" => a == 0,
        "lop3.b32 %0, %1, %2, %3, 0xca;" => (a & b) | (!a & c),
        "shl.b32 %0, %1, %2;" => a.unbounded_shl(b),
        "shr.s32 %0, %1, %2;" => (a as i32).unbounded_shr(b),
        "mov.b64 l0, {%1, %3}; shr.b64 l0, l0, %2; cvt.u32.u64 %0, l0;" => join(a, c).unbounded_shr(b),
        "shf.l.wrap.b32 %0, %1, %3, %2;" => join(a, c) << (b % 32) >> 32,
        "shf.r.clamp.b32 %0, %1, %3, %2;" => join(a, c) >> b.min(32),
        "popc.b32 %0, %1;" => a.count_ones(),
        "clz.b32 %0, %2;" => b.leading_zeros(),
        "brev.b32 %0, %1;" => a.reverse_bits(),
        "bfind.u32 %0, %2;" => 31u32.wrapping_sub(b.leading_zeros()),
        "bfind.shiftamt.s32 %0, %1;" => Some(if signed(a) < 0 { !a } else { a }).filter(|&it| it != 0).map_or(u32::MAX, u32::leading_zeros),
        "fns.b32 %0, %1, 0, 2;" => (0..32).filter(|bit| a >> bit & 1 == 1).nth(1).unwrap_or(u32::MAX),
        "and.b32 r0, %2, 63; and.b32 r1, %3, 63; bfe.u32 %0, %1, r0, r1;" => a.unbounded_shr(b % 64) & !u32::MAX.unbounded_shl(c % 64),
        "and.b32 r0, %2, 63; bfe.s32 %0, %1, r0, 7;" => signed(a) >> (b % 64) << 57 >> 57,
        "and.b32 r0, %3, 63; bfi.b32 %0, %1, %2, r0, 9;" => { let mask = 511u32.unbounded_shl(c % 64); b & !mask | a.unbounded_shl(c % 64) & mask },
        "bmsk.wrap.b32 %0, %1, %2;" => ((1u64 << (b % 32)) - 1) << (a % 32),
        "prmt.b32 %0, %1, %2, %3;" => u32::from_le_bytes([0, 4, 8, 12].map(|at| { let it = (join(a, b) >> (8 * (c >> at & 7))) as i8; (if c >> at & 8 == 0 { it } else { it >> 7 }) as u8 })),
        "setp.lt.s32 p|q, %1, %2; selp.b32 r0, 1, 2, p; selp.b32 %0, %3, r0, q;" => if signed(a) < signed(b) { 1 } else { c },
        "setp.hs.u32 p, %1, %2; setp.ne.or.b32 q, %3, 0, !p; selp.s32 %0, -1, 7, q;" => if c != 0 || a < b { -1 } else { 7 },
        "setp.eq.u32 p, %1, 0; setp.gt.u32 q, %2, %3; xor.pred p, p, q; not.pred q, p; mov.u32 %0, 5; @!q mov.u32 %0, 010;" => if (a == 0) != (b > c) { 8 } else { 5 },
        "set.le.u32.s32 %0, %1, %2;" => -i32::from(signed(a) <= signed(b)),
        "slct.b32.s32 %0, %1, %2, %3;" => if signed(c) >= 0 { a } else { b },
        "mov.b32 {h0, h1}, %1; mov.b32 %0, {h1, h0};" => a.rotate_left(16),
        "cvt.s32.s8 %0, %1;" => a as i8,
        "cvt.sat.u8.s32 %0, %2;" => signed(b).clamp(0, 255),
        "cvt.rn.f32.s32 %0, %1;" => (a as i32 as f32).to_bits(),
        "cvt.rz.f32.u32 %0, %1;" => towards_zero(a.into()),
        "cvt.rn.f16.s32 h0, %2; cvt.u32.u16 %0, h0;" => f16::from_f64(signed(b) as f64).to_bits(),
        "mov.u32 r0, 0; and.b32 r1, %1, 7; AGAIN: add.u32 r0, r0, r1; setp.ne.u32 p, r1, 0; sub.u32 r1, r1, 1; @p bra AGAIN; mov.u32 %0, r0;" => (0..=a % 8).sum::<u32>(),
        "mov.u32 r0, %1; { .reg .b32 r0; mov.u32 r0, 1; /* hidden */ } mov.u32 %0, r0;" => a,
    }
    FLOATS: on_floats(a, b, c: f32) -> u32 {
        "add.f32 %0, %1, %2;" => bits(a + b),
        "sub.rn.ftz.f32 %0, %1, %2;" => bits(flush(flush(a) - flush(b))),
        "add.sat.f32 %0, %1, 0.25;" => bits(if a + 0.25 > 0.0 { (a + 0.25).min(1.0) } else { 0.0 }),
        "mul.rz.f32 %0, %1, %2;" => towards_zero(f64::from(a) * f64::from(b)),
        "mul.rn.f32 r0, %1, 0f3E99999A; add.rz.f32 %0, %1, r0;" => towards_zero(f64::from(a) + f64::from(a * 0.3)),
        "mul.rm.f32 %0, %1, %2;" => directed(f64::from(a) * f64::from(b), false),
        "fma.rp.f32 %0, %1, %2, 0f00000000;" => directed(f64::from(a) * f64::from(b) + 0.0, true),
        "fma.rn.f32 %0, %1, %2, %3;" => bits(a.mul_add(b, c)),
        "div.rn.f32 %0, %1, %2;" => bits(a / b),
        "rcp.rn.f32 %0, %1;" => bits(1.0 / a),
        "sqrt.rz.f32 %0, %1;" => towards_zero(f64::from(a).sqrt()),
        "abs.f32 r0, %1; neg.f32 r1, r0; mul.rn.f32 %0, r1, %2;" => bits(-a.abs() * b),
        "copysign.f32 r0, %1, 0f40000000; mov.f32 %0, r0;" => bits(2f32.copysign(a)),
        "min.f32 %0, %1, %2;" => bits(if a == b { f32::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }),
        "max.NaN.f32 %0, %1, 1.5;" => bits(if a.is_nan() { a } else { a.max(1.5) }),
        "testp.finite.f32 p, %1; testp.notanumber.f32 q, %1; selp.u32 r0, 1, 0, p; selp.u32 %0, 2, r0, q;" => u32::from(a.is_finite()) + 2 * u32::from(a.is_nan()),
        "testp.infinite.f32 p, %1; selp.u32 %0, 1, 0, p;" => a.is_infinite(),
        "setp.geu.f32 p, %1, %2; setp.ne.f32 q, %1, %2; selp.u32 r0, 1, 0, p; selp.u32 %0, r0, 2, q;" => if a.partial_cmp(&b).is_some_and(|it| it.is_ne()) { u32::from(a > b) } else { 2 },
        "set.lt.f32.f32 %0, %1, %2;" => bits(f32::from(a < b)),
        "cvt.f64.f32 l0, %1; cvt.f64.f32 l1, %2; fma.rn.f64 l2, l0, l1, 0d3FF0000000000000; cvt.rz.f32.f64 %0, l2;" => { let wide = f64::from(a).mul_add(b.into(), 1.0); if wide.is_nan() { (wide as f32).to_bits() } else { towards_zero(wide) } },
        "cvt.rni.s32.f32 %0, %1;" => a.round_ties_even() as i32,
        "cvt.rzi.u32.f32 %0, %1;" => a,
        "cvt.rpi.sat.s8.f32 %0, %1;" => a.ceil() as i8,
        "cvt.rmi.f32.f32 %0, %1;" => bits(a.floor()),
        "cvt.rn.f16.f32 h0, %1; cvt.f32.f16 %0, h0;" => bits(to_half(a)),
        "cvt.rn.bf16x2.f32 %0, %1, %2;" => pair(b, a, brain_bits),
        "cvt.rn.relu.f16x2.f32 %0, %1, %2;" => pair(b, a, |x| half_bits(if x <= 0.0 { 0.0 } else { x })),
        "cvt.rn.f16x2.f32 r0, %1, %2; cvt.rn.f16x2.f32 r1, %3, %1; add.f16x2 %0, r0, r1;" => pair(to_half(b) + to_half(a), to_half(a) + to_half(c), half_bits),
        "cvt.rn.f16x2.f32 r0, %1, %2; mov.b32 r1, 0x3c003c00; fma.rn.f16x2 %0, r0, r1, r0;" => pair(b, a, |x| half_bits(2.0 * to_half(x))),
        "cvt.rn.bf16.f32 h0, %1; mul.bf16 h1, h0, h0; cvt.u32.u16 %0, h1;" => brain_bits(bf16::from_f32(a).to_f32().powi(2)),
        "max.f32 r0, %1, -9.0; cvt.rna.tf32.f32 r1, r0; and.b32 %0, r1, 0xffffe000;" => (a.max(-9.0).to_bits() + 0x1000) & 0xffff_e000,
        "max.f32 r0, %1, -9.0; cvt.rz.tf32.f32 %0, r0;" => a.max(-9.0).to_bits() & 0xffff_e000,
        "cvt.rn.satfinite.f16.f32 h0, %1; cvt.u32.u16 %0, h0;" => half_bits(a.clamp(-65504.0, 65504.0)),
        "cvt.rn.f16x2.f32 r0, %1, %2; mov.b32 r1, 0; set.gt.f16x2.f16x2 %0, r0, r1;" => pair(b, a, |x| half_bits(f32::from(to_half(x) > 0.0))),
        "cvt.rn.satfinite.e4m3x2.f32 h0, %1, %2; cvt.rn.f16x2.e4m3x2 %0, h0;" => pair(b, a, |x| half_bits(to_fp8(x, 3))),
        "cvt.rn.f16x2.f32 r0, %1, %2; cvt.rn.satfinite.e5m2x2.f16x2 h0, r0; cvt.rn.f16x2.e5m2x2 %0, h0;" => pair(b, a, |x| half_bits(to_fp8(to_half(x), 2))),
    }
    APPROXIMATE: approximately(a, b, c: f32) -> f32 {
        "div.approx.f32 r0, %1, %2; div.full.ftz.f32 %0, r0, %3;" => a / b / c,
        "rcp.approx.ftz.f32 %0, %1;" => a.recip(),
        "sqrt.approx.f32 %0, %1;" => a.sqrt(),
        "rsqrt.approx.f32 %0, %1;" => a.sqrt().recip(),
        "sin.approx.f32 %0, %1;" => a.sin(),
        "cos.approx.f32 %0, %1;" => a.cos(),
        "lg2.approx.f32 %0, %1;" => a.log2(),
        "ex2.approx.ftz.f32 %0, %1;" => a.exp2(),
        "tanh.approx.f32 %0, %1;" => a.tanh(),
    }
}

pub const FAMILY: Family = Family { file: "instructions.cu", source: SOURCE, cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let edges = [0, 1, 31, 32, 33, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let integers = mix(&edges, random.words(3 * THREADS));
    let edges = [0.0, -0.0, 2.5, -1e-40, 65520.0, 3e38, f32::NEG_INFINITY, f32::NAN];
    let sizes = random.integers(3 * THREADS, -12..12);
    let floats = mix(
        &edges,
        random.floats(3 * THREADS).iter().zip(sizes).map(|(x, size)| x * 2f32.powi(size)).collect(),
    );
    let positive: Vec<_> = random.floats(3 * THREADS).iter().map(|x| x + 1.5).collect();
    let case = Case::new("instructions", Grid::new(1, THREADS as u32))
        .input(&integers)
        .input(&floats)
        .input(&positive);
    vec![
        case.output(&on_integers(&integers))
            .output(&on_floats(&floats))
            .output(&approximately(&positive))
            .within(1e-3),
    ]
}

/// Gives the first threads every pair of `edges` as `a` and `b`.
fn mix<T: Copy>(edges: &[T; 8], mut inputs: Vec<T>) -> Vec<T> {
    for (thread, three) in inputs.chunks_mut(3).take(64).enumerate() {
        three[..2].copy_from_slice(&[edges[thread / 8], edges[thread % 8]]);
    }
    inputs
}

fn signed(word: u32) -> i64 {
    (word as i32).into()
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn byte(word: u32, index: usize) -> u8 {
    word.to_le_bytes()[index]
}

fn halves(a: u32, b: u32, combine: fn(u16, u16) -> u16) -> u32 {
    u32::from(combine(a as u16, b as u16)) | u32::from(combine((a >> 16) as u16, (b >> 16) as u16)) << 16
}

fn pair(low: f32, high: f32, narrow: fn(f32) -> u16) -> u32 {
    u32::from(narrow(low)) | u32::from(narrow(high)) << 16
}

/// A GPU has one NaN of each format.
fn bits(x: f32) -> u32 {
    if x.is_nan() { 0x7fff_ffff } else { x.to_bits() }
}

fn half_bits(x: f32) -> u16 {
    if x.is_nan() { 0x7fff } else { f16::from_f32(x).to_bits() }
}

fn brain_bits(x: f32) -> u16 {
    if x.is_nan() { 0x7fff } else { bf16::from_f32(x).to_bits() }
}

fn to_half(x: f32) -> f32 {
    f16::from_f32(x).into()
}

fn flush(x: f32) -> f32 {
    if x.is_subnormal() { x * 0.0 } else { x }
}

fn towards_zero(exact: f64) -> u32 {
    bits(exact as f32) - u32::from(f64::from(exact as f32).abs() > exact.abs())
}

fn directed(exact: f64, upwards: bool) -> u32 {
    let is_outwards = upwards == (exact > 0.0) && f64::from(exact as f32) != exact && !exact.is_nan();
    towards_zero(exact) + u32::from(is_outwards)
}

/// The nearest finite value of the 8-bit format with `fraction` stored bits, by trying them all. Even ones win ties.
pub(super) fn to_fp8(x: f32, fraction: i32) -> f32 {
    let (count, least, one) = if fraction == 3 { (127, -9, 8) } else { (124, -16, 4) };
    let value = |code: i32| match code / one {
        0 => code as f32 * 2f32.powi(least),
        exponent => (one + code % one) as f32 * 2f32.powi(least + exponent - 1),
    };
    let distance =
        |code: i32| ((f64::from(value(code)) - f64::from(x.abs().min(1e5))).abs().to_bits(), code % 2);
    if x.is_nan() { x } else { value((0..count).min_by_key(|&code| distance(code)).unwrap()).copysign(x) }
}
