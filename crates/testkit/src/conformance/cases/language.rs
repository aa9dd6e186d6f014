//! References for `language.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "language.cu", source: include_str!("language.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let (a, b) = (random.integers(33, -999..999), random.integers(33, -999..999));
    let binary = |kernel, op: fn(i32, i32) -> i32| {
        let expected: Vec<_> = a.iter().zip(&b).map(|(&a, &b)| op(a, b)).collect();
        Case::new(kernel, Grid::new(1, 33)).input(&a).input(&b).output(&expected)
    };
    vec![
        potentials(random),
        struct_by_value(),
        binary("add_ints", |a, b| a + b),
        binary("xor_ints", |a, b| a ^ b),
        locals_and_globals(random),
        carved_shared(random),
    ]
}

fn potentials(random: &mut Random) -> Case {
    let bodies = random.floats(4 * 120);
    let potential = |at: &[f32]| {
        let squared =
            |other: &[f32]| (0..3).map(|axis| f64::from(other[axis] - at[axis]).powi(2)).sum::<f64>();
        bodies.chunks(4).map(|other| f64::from(other[3]) / (squared(other) + 0.25).sqrt()).sum::<f64>() as f32
    };
    let expected: Vec<_> = bodies.chunks(4).map(potential).collect();
    let case = Case::new("physics::potentials", Grid::new(3, 40).shared(40 * 16)).input(&bodies);
    case.output(&expected).within(3e-5).scalar(120i32)
}

fn struct_by_value() -> Case {
    let line = [&0.5f64.to_ne_bytes()[..], &(-3i32).to_ne_bytes(), &20i32.to_ne_bytes()].concat();
    let expected: Vec<_> = (0..20).map(|x| 1.5 * f64::from(x) - 3.0).collect();
    Case::new("struct_by_value", Grid::new(1, 32)).structure(&line).output(&expected)
}

fn locals_and_globals(random: &mut Random) -> Case {
    const MODULUS: u32 = 720_720;
    fn gcd(a: u32, b: u32) -> u32 {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    let values: Vec<_> = random.words(70).into_iter().map(|word| word >> 4).collect();
    let divisor =
        |&it: &u32| gcd(it + it % 300, MODULUS) * [2, 3, 5, 7, 11, 13, 17, 19][it as usize % 300 % 8];
    let expected: Vec<_> = values.iter().map(divisor).collect();
    Case::new("locals_and_globals", Grid::new(1, 70))
        .global("modulus", &[MODULUS])
        .input(&values)
        .output(&expected)
}

fn carved_shared(random: &mut Random) -> Case {
    let n = 6000;
    let values = random.integers(n, -1_000_000..1_000_000);
    let at = |i: usize| i64::from(values[n - 1 - i]).pow(2) + i64::from(values[(i + 1) % n] as i16);
    let expected: Vec<_> = (0..n).map(at).collect();
    Case::new("carved_shared", Grid::new(1, 200).shared(10 * n))
        .input(&values)
        .output(&expected)
        .scalar(n as i32)
}
