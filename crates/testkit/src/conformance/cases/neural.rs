//! References for `neural.cu`.

use kernsmith_runtime::{Element, Grid, bf16, f16};

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "neural.cu", source: include_str!("neural.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    vec![
        softmax(random),
        layer_norm(random, "layer_norm<float>", |x| x, 1e-5),
        layer_norm(random, "layer_norm<__half>", f16::from_f32, 1e-3),
        layer_norm(random, "layer_norm<__nv_bfloat16>", bf16::from_f32, 8e-3),
        gelu(random),
        half2_bias_relu(random),
        half_sums(random),
        narrow_and_widen(random),
    ]
}

fn softmax(random: &mut Random) -> Case {
    let logits: Vec<_> = random.floats(5 * 301).iter().map(|it| 100.0 + 6.0 * it).collect();
    let mut expected = Vec::new();
    for row in logits.chunks(301) {
        let sum: f64 = row.iter().map(|&it| f64::from(it).exp()).sum();
        expected.extend(row.iter().map(|&it| (f64::from(it).exp() / sum) as f32));
    }
    Case::new("softmax", Grid::new(5, 128)).input(&logits).output(&expected).within(3e-7).scalar(301i32)
}

fn layer_norm<T>(random: &mut Random, kernel: &'static str, narrow: fn(f32) -> T, tolerance: f64) -> Case
where
    T: Element + Into<f64>,
{
    let mut numbers = |count| -> Vec<T> { random.floats(count).into_iter().map(narrow).collect() };
    let (values, gain) = (numbers(4 * 150), numbers(150));
    let mut expected = Vec::new();
    for row in values.chunks(150) {
        let mean = row.iter().map(|&it| it.into()).sum::<f64>() / 150.0;
        let variance = row.iter().map(|&it| (it.into() - mean).powi(2)).sum::<f64>() / 150.0;
        let normal = |(&it, &gain): (&T, &T)| (it.into() - mean) / (variance + 1e-5).sqrt() * gain.into();
        expected.extend(row.iter().zip(&gain).map(|pair| narrow(normal(pair) as f32)));
    }
    let case = Case::new(kernel, Grid::new(4, 96)).input(&values).input(&gain);
    case.output(&expected).within(tolerance).scalar(150i32).scalar(1e-5f32)
}

fn gelu(random: &mut Random) -> Case {
    let values: Vec<_> = random.floats(300).iter().map(|it| bf16::from_f32(4.0 * it)).collect();
    let gelu =
        |x: f64| 0.5 * x * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh());
    let expected: Vec<_> = values.iter().map(|it| bf16::from_f64(gelu(it.to_f64()))).collect();
    Case::new("gelu", Grid::covering(300)).input(&values).output(&expected).within(8e-3).scalar(300i32)
}

fn half2_bias_relu(random: &mut Random) -> Case {
    // With ten fraction bits in all, the exact sum fits a float, and converting it rounds once.
    let mut halves =
        || -> Vec<_> { random.integers(130, -1024..1024).iter().map(|&it| it as f32 / 256.0).collect() };
    let (x, bias) = (halves(), halves());
    let relu = |at: usize| f16::from_f32((1.375 * x[at] + bias[at]).max(0.0));
    let expected: Vec<_> = (0..130).map(|at| relu(at ^ 1) * f16::from_f32([2.0, -1.0][at % 2])).collect();
    let narrow = |values: &[f32]| -> Vec<_> { values.iter().map(|&it| f16::from_f32(it)).collect() };
    let case = Case::new("half2_bias_relu", Grid::new(3, 32)).input(&narrow(&x)).input(&narrow(&bias));
    case.output(&expected).scalar(f16::from_f32(1.375)).scalar(65i32)
}

fn half_sums(random: &mut Random) -> Case {
    let values = random.integers(256, -4..5);
    let halves: Vec<_> = values.iter().map(|&it| f16::from_f32(it as f32)).collect();
    let (sum, large) = (values.iter().sum::<i32>(), values.iter().filter(|&&it| it > 2).count());
    Case::new("half_sums", Grid::new(4, 64))
        .input(&halves)
        .update(&[f16::ZERO], &[f16::from_f32(sum as f32)])
        .update(&[bf16::ZERO], &[bf16::from_f32(large as f32)])
}

fn narrow_and_widen(random: &mut Random) -> Case {
    // Ties, subnormals and overflow, then values of every size that a half has and a little beyond.
    let mut values =
        vec![0.0, 65504.0, 65519.9, 65520.0, 1e9, f32::INFINITY, 2049.0, 2051.0, 257.0, 259.0, 1e-30];
    values.extend([0.5, 1.0, 1.5, 1023.5].map(|it| it / 16_777_216.0));
    values.extend(values.clone().iter().map(|it| -it));
    let exponents = random.integers(4096 - values.len(), -27..19);
    values.extend(
        random.floats(exponents.len()).iter().zip(exponents).map(|(it, power)| it * 2f32.powi(power)),
    );

    let towards_zero = |x: f32| {
        let nearest = f16::from_f32(x);
        f16::from_bits(nearest.to_bits() - u16::from(nearest.to_f32().abs() > x.abs()))
    };
    let down = |x: f32| f16::from_bits(towards_zero(x).to_bits() + u16::from(towards_zero(x).to_f32() > x));
    let halves = values.iter().flat_map(|&x| [f16::from_f32(x), towards_zero(x), down(x), f16::from_f32(x)]);
    let bfloats =
        values.iter().flat_map(|&x| [bf16::from_f32(x), bf16::from_bits((x.to_bits() >> 16) as u16)]);
    let widened = (0..4096).map(|i| f16::from_bits(i * 16 + i % 16).to_f32());
    Case::new("narrow_and_widen", Grid::new(16, 256))
        .input(&values)
        .output(&halves.collect::<Vec<_>>())
        .output(&bfloats.collect::<Vec<_>>())
        .output(&widened.collect::<Vec<_>>())
}
