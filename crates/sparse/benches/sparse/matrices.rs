//! The benchmark matrices, seeded, at any fraction of their full number of rows.

use anyhow::{Result, bail};
use fastrand::Rng;
use kernsmith_sparse::Matrix;
use rayon::prelude::*;

pub const NAMES: [&str; 12] = [
    "poisson7",
    "varcoef27",
    "elastic3dof",
    "banded-random",
    "uniform-random",
    "rmat22",
    "poisson7-disturbed",
    "poisson7-shuffled",
    "banded-few-values",
    "banded-uneven",
    "banded-heavy-tail",
    "banded-short",
];

type Row = Vec<(u32, f64)>;

pub fn generate(name: &str, scale: f64) -> Result<Matrix> {
    let side = |full: f64| (full * scale.cbrt()).round() as usize;
    let rows = (f64::from(1 << 22) * scale) as usize;
    let near = |rng: &mut Rng, row: usize| rng.usize(row.saturating_sub(5000)..rows.min(row + 5001)) as u32;
    match name {
        "poisson7" => poisson(side(256.0)),
        "varcoef27" => box_stencil(side(144.0), 1),
        "elastic3dof" => box_stencil(side(72.0), 3),
        "banded-random" => {
            by_rows(rows, |row, rng, out| out.extend((0..16).map(|_| (near(rng, row), rng.f64()))))
        }
        "banded-few-values" => {
            by_rows(rows, |row, rng, out| out.extend((0..16).map(|_| (near(rng, row), rng.u8(1..20).into()))))
        }
        "banded-uneven" => {
            by_rows(rows, |row, rng, out| out.extend((0..rng.u8(1..32)).map(|_| (near(rng, row), rng.f64()))))
        }
        "banded-heavy-tail" => by_rows(rows, |row, rng, out| {
            let len = (6.0 / (rng.f64() + 1e-4).powf(0.6)) as usize;
            out.extend((0..len).map(|_| (near(rng, row), rng.f64())));
        }),
        "banded-short" => by_rows(2 * rows, |row, rng, out| {
            out.extend((0..rng.u8(..7)).map(|_| (2 * near(rng, row / 2), rng.f64())));
        }),
        "uniform-random" => {
            by_rows(rows, |_, rng, out| out.extend((0..16).map(|_| (rng.u32(..rows as u32), rng.f64()))))
        }
        "rmat22" => rmat(rows.ilog2()),
        "poisson7-disturbed" => disturbed(side(256.0)),
        "poisson7-shuffled" => shuffled(side(256.0)),
        _ => bail!("there is no matrix `{name}`; choose from {}", NAMES.join(", ")),
    }
}

pub fn poisson(side: usize) -> Result<Matrix> {
    by_rows(side.pow(3), |row, _, out| poisson_row(side, row, out))
}

fn poisson_row(side: usize, row: usize, out: &mut Row) {
    let strides = [side * side, side, 1];
    let below =
        strides.iter().filter(|&stride| !(row / stride).is_multiple_of(side)).map(|stride| row - stride);
    let above =
        strides.iter().rev().filter(|&stride| row / stride % side < side - 1).map(|stride| row + stride);
    let columns = below.chain([row]).chain(above);
    out.extend(columns.map(|column| (column as u32, if column == row { 6.0 } else { -1.0 })));
}

/// One row in a hundred has random values, and two more entries in random columns.
fn disturbed(side: usize) -> Result<Matrix> {
    let rows = side.pow(3);
    by_rows(rows, |row, rng, out| {
        let start = out.len();
        poisson_row(side, row, out);
        if rng.u8(..100) == 0 {
            out.extend([(); 2].map(|()| (rng.u32(..rows as u32), 0.0)));
            out[start..].iter_mut().for_each(|entry| entry.1 = rng.f64());
        }
    })
}

/// The rows and the columns, under one random permutation.
fn shuffled(side: usize) -> Result<Matrix> {
    let mut old_of: Vec<u32> = (0..side.pow(3) as u32).collect();
    Rng::with_seed(1).shuffle(&mut old_of);
    let mut new_of = vec![0; old_of.len()];
    old_of.iter().zip(0..).for_each(|(&old, new)| new_of[old as usize] = new);
    by_rows(old_of.len(), |row, _, out| {
        let start = out.len();
        poisson_row(side, old_of[row] as usize, out);
        out[start..].iter_mut().for_each(|entry| entry.0 = new_of[entry.0 as usize]);
    })
}

/// 27 points, each a dense random block.
fn box_stencil(side: usize, block: usize) -> Result<Matrix> {
    let around = |at: usize| at.saturating_sub(1)..side.min(at + 2);
    by_rows(side.pow(3) * block, |row, rng, out| {
        let node = row / block;
        for (z, y) in around(node / side / side).flat_map(|z| around(node / side % side).map(move |y| (z, y)))
        {
            let (line, x) = ((z * side + y) * side, around(node % side));
            out.extend(
                ((line + x.start) * block..(line + x.end) * block).map(|column| (column as u32, rng.f64())),
            );
        }
    })
}

/// 16 edges for each row, with quadrant probabilities 0.57, 0.19, 0.19 and 0.05.
fn rmat(bits: u32) -> Result<Matrix> {
    let edge = |rng: &mut Rng| {
        (0..bits).fold((0, 0), |(row, column), _| {
            let draw = rng.u32(..100);
            (2 * row + u32::from(draw >= 76), 2 * column + u32::from((57..76).contains(&draw) | (draw >= 95)))
        })
    };
    let edges = (0..16usize << bits).into_par_iter().map(|index| edge(&mut seeded(index)));
    let (rows, columns): (Vec<u32>, Vec<u32>) = edges.unzip();
    let values: Vec<_> = (0..rows.len()).into_par_iter().map(|index| seeded(!index).f64()).collect();
    Ok(Matrix::from_triplets([1 << bits; 2], &rows, &columns, &values)?)
}

fn seeded(index: usize) -> Rng {
    Rng::with_seed(Rng::with_seed(index as u64).u64(..))
}

/// A square matrix whose rows `fill` appends.
fn by_rows(rows: usize, fill: impl Fn(usize, &mut Rng, &mut Row) + Sync) -> Result<Matrix> {
    const TASK: usize = 1 << 12;
    let task = |task: usize| {
        let (mut rng, mut entries) = (seeded(task), Row::new());
        let end_of = |row| {
            fill(row, &mut rng, &mut entries);
            entries.len()
        };
        ((task * TASK..rows.min((task + 1) * TASK)).map(end_of).collect::<Vec<_>>(), entries)
    };
    let tasks: Vec<_> = (0..rows.div_ceil(TASK)).into_par_iter().map(task).collect();
    let total = tasks.iter().map(|task| task.1.len()).sum();
    let (mut offsets, mut columns, mut values) = (vec![0], vec![0; total], vec![0.0; total]);
    let (mut columns_left, mut values_left, mut parts) = (&mut columns[..], &mut values[..], Vec::new());
    for (ends, entries) in &tasks {
        offsets.extend(ends.iter().map(|end| total - columns_left.len() + end));
        parts.extend(
            columns_left.split_off_mut(..entries.len()).zip(values_left.split_off_mut(..entries.len())),
        );
    }
    parts.into_par_iter().zip(tasks).for_each(|((columns, values), (_, entries))| {
        entries.into_iter().enumerate().for_each(|(index, entry)| (columns[index], values[index]) = entry);
    });
    Ok(Matrix::from_csr([rows; 2], &offsets, &columns, &values)?)
}
