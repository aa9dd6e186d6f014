//! References for `elementwise.cu`.

use kernsmith_runtime::{Complex, Grid};

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "elementwise.cu", source: include_str!("elementwise.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let mut cases: Vec<_> = [1, 31, 33, 257, 5000].map(|n| saxpy(random, n)).into();
    cases.extend([scale_doubles(random), scale_integers(random), relu(random), coordinates()]);
    cases.extend([to_grey(random), complex_ratio(random)]);
    cases
}

fn saxpy(random: &mut Random, n: usize) -> Case {
    let (x, y) = (random.floats(n), random.floats(n));
    let expected: Vec<_> = x.iter().zip(&y).map(|(x, y)| 1.5 * x + y).collect();
    Case::new("saxpy", Grid::covering(n))
        .scalar(n as i32)
        .scalar(1.5f32)
        .input(&x)
        .update(&y, &expected)
        .within(1e-6)
}

fn scale_doubles(random: &mut Random) -> Case {
    let values: Vec<f64> = random.floats(1001).into_iter().map(f64::from).collect();
    let expected: Vec<_> = values.iter().map(|value| value * 0.1).collect();
    Case::new("scale<double>", Grid::new(3, 50)).update(&values, &expected).scalar(0.1f64).scalar(1001u64)
}

fn scale_integers(random: &mut Random) -> Case {
    let values = random.integers(77, -1000..1000);
    let expected: Vec<_> = values.iter().map(|value| value * -7).collect();
    Case::new("scale<int>", Grid::new(2, 64)).update(&values, &expected).scalar(-7i32).scalar(77u64)
}

fn relu(random: &mut Random) -> Case {
    let x = random.floats(1027);
    let expected: Vec<_> = x.iter().map(|x| x.max(0.0)).collect();
    Case::new("relu_by_fours", Grid::new(3, 128)).input(&x).output(&expected).scalar(1027i32)
}

fn coordinates() -> Case {
    let (width, height, depth) = (3 * 5, 2 * 3, 4 * 2);
    let code = |i: u32| (i / (width * height)) << 20 | (i / width % height) << 10 | (i % width);
    let expected: Vec<_> = (0..width * height * depth).map(code).collect();
    Case::new("coordinates", Grid::new((3, 2, 4), (5, 3, 2))).output(&expected)
}

fn to_grey(random: &mut Random) -> Case {
    let rgba: Vec<_> = random.words(37 * 21 * 4).into_iter().map(|word| word as u8).collect();
    let grey =
        |it: &[u8]| ((77 * u32::from(it[0]) + 150 * u32::from(it[1]) + 29 * u32::from(it[2])) >> 8) as u8;
    let expected: Vec<_> = rgba.chunks(4).map(grey).collect();
    Case::new("to_grey", Grid::new((3, 2), (16, 16)))
        .input(&rgba)
        .output(&expected)
        .scalar(37i32)
        .scalar(21i32)
}

fn complex_ratio(random: &mut Random) -> Case {
    let mut numbers =
        || -> Vec<_> { random.floats(200).chunks(2).map(|it| Complex::new(it[0], it[1])).collect() };
    let (a, b) = (numbers(), numbers());
    let expected: Vec<_> = a.iter().zip(&b).map(|(a, b)| a * b.conj() / (b + 3.0)).collect();
    Case::new("complex_ratio", Grid::covering(100))
        .input(&a)
        .input(&b)
        .output(&expected)
        .within(1e-6)
        .scalar(100i32)
}
