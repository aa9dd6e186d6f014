//! References for `matrices.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "matrices.cu", source: include_str!("matrices.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let tiled = product(random, "matmul_tiled", Grid::new((3, 2), (16, 16)), [31, 33, 50]);
    let registers = product(random, "matmul_registers<32, 8, 4>", Grid::new((3, 2), 64), [64, 96, 40]);
    vec![
        tiled.scalar(31i32).scalar(33i32).scalar(50i32),
        registers.scalar(96i32).scalar(40i32),
        transpose(random),
        csr_product(random),
        floyd_warshall(random),
    ]
}

fn product(random: &mut Random, kernel: &'static str, grid: Grid, [m, n, k]: [usize; 3]) -> Case {
    let (a, b) = (random.floats(m * k), random.floats(k * n));
    let entry = |at: usize| (0..k).map(|step| a[at / n * k + step] * b[step * n + at % n]).sum::<f32>();
    let expected: Vec<_> = (0..m * n).map(entry).collect();
    Case::new(kernel, grid).input(&a).input(&b).output(&expected).within(1e-5)
}

fn transpose(random: &mut Random) -> Case {
    let (rows, cols) = (45, 70);
    let matrix = random.integers(rows * cols, -99_999..99_999);
    let expected: Vec<_> = (0..rows * cols).map(|at| matrix[at % rows * cols + at / rows]).collect();
    let case = Case::new("transpose", Grid::new((3, 2), (32, 8))).input(&matrix).output(&expected);
    case.scalar(rows as i32).scalar(cols as i32)
}

fn csr_product(random: &mut Random) -> Case {
    let mut starts = vec![0, 0];
    for length in random.integers(21, 0..90) {
        starts.push(starts[starts.len() - 1] + length);
    }
    let count = starts[22] as usize;
    let (columns, values, x) = (random.integers(count, 0..100), random.floats(count), random.floats(100));
    let row = |ends: &[i32]| {
        (ends[0]..ends[1]).map(|at| values[at as usize] * x[columns[at as usize] as usize]).sum()
    };
    let expected: Vec<f32> = starts.windows(2).map(row).collect();
    let case = Case::new("csr_product", Grid::new(6, 128)).input(&starts).input(&columns).input(&values);
    case.input(&x).output(&expected).within(1e-5).scalar(22i32)
}

fn floyd_warshall(random: &mut Random) -> Case {
    let n = 19;
    let edges = random.integers(n * n, 1..1000);
    let mut shortest = edges.clone();
    for k in 0..n {
        for at in 0..n * n {
            shortest[at] = shortest[at].min(shortest[at / n * n + k] + shortest[k * n + at % n]);
        }
    }
    Case::new("floyd_warshall", Grid::new(1, (19, 19))).update(&edges, &shortest).scalar(n as i32)
}
