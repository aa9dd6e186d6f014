//! Matrices seen as rows of dense blocks, with a row of blocks for each node, and building them on every core.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::sums::Sums;
use crate::matrix::memory::{Bytes, split};
use crate::{Matrix, Scalar};

/// A real matrix whose entries fill aligned blocks. It is a plain matrix too, so it can be planned as it is.
#[derive(Clone)]
pub struct Blocks {
    pub matrix: Matrix,
    pub height: usize,
    pub width: usize,
}

/// The arrays of [`Blocks`].
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    offsets: &'a [usize],
    columns: &'a [u32],
    values: &'a [T],
    pub height: usize,
    pub width: usize,
}

/// The blocks of one node.
#[derive(Clone, Copy)]
pub struct Row<'a, T> {
    /// The number of blocks in all earlier rows.
    pub first: usize,
    columns: &'a [u32],
    values: &'a [T],
    width: usize,
}

/// A type that the setup stores: `f64` for the levels' matrices, and `f32` for what goes between levels.
pub trait Real: Scalar + Into<f64> + Send + Sync {
    fn of(value: f64) -> Self;
}

impl Real for f64 {
    #[inline]
    fn of(value: f64) -> Self {
        value
    }
}

impl Real for f32 {
    /// Denormal numbers would slow the CPU, and are far below the rounding error of a row.
    #[inline]
    fn of(value: f64) -> Self {
        if value.abs() < 1e-30 { 0.0 } else { value as f32 }
    }
}

impl Blocks {
    pub fn nodes(&self) -> usize {
        self.matrix.shape()[0] / self.height
    }

    pub fn column_nodes(&self) -> usize {
        self.matrix.shape()[1] / self.width
    }

    pub fn view<T: Real>(&self) -> View<'_, T> {
        let Self { ref matrix, height, width } = *self;
        let values = matrix.values().expect("the setup knows its element types");
        View { offsets: matrix.offsets(), columns: matrix.columns(), values, height, width }
    }

    /// The matrix of `nodes` blocks down and across, whose rows `fill` finishes one after another.
    pub fn build<T: Real>(
        nodes: [usize; 2],
        sides: [usize; 2],
        fill: &(dyn Fn(Range<usize>, &mut Rows<T>) + Sync),
    ) -> Self {
        Self::build_within(usize::MAX, nodes, sides, fill).expect("there is no limit")
    }

    /// Like [`build`](Self::build), but gives up early if there would be more than `limit` entries.
    pub fn build_within<T: Real>(
        limit: usize,
        nodes: [usize; 2],
        [height, width]: [usize; 2],
        fill: &(dyn Fn(Range<usize>, &mut Rows<T>) + Sync),
    ) -> Option<Self> {
        let (per_task, entries) = (per_task(nodes[0]), AtomicUsize::new(0));
        let task = |task: usize| {
            let mut rows =
                Rows { height, width, lengths: Vec::new(), columns: Vec::new(), values: Vec::new() };
            if entries.load(Relaxed) <= limit {
                fill(task * per_task..nodes[0].min((task + 1) * per_task), &mut rows);
                entries.fetch_add(rows.values.len(), Relaxed);
            }
            rows
        };
        let parts: Vec<_> = (0..nodes[0].div_ceil(per_task)).into_par_iter().map(task).collect();
        if entries.into_inner() > limit {
            return None;
        }
        let offsets = running_sums(
            nodes[0] * height,
            parts.iter().flat_map(|part| &part.lengths).map(|&it| it as usize),
        );
        let matrix = filled::<T>(nodes[1] * width, offsets, |columns, values| {
            let lengths = || parts.iter().map(|part| part.values.len());
            let targets = split(columns, lengths()).into_par_iter().zip(split(values, lengths()));
            targets.zip(&parts).for_each(|((columns, values), part)| {
                columns.copy_from_slice(&part.columns);
                values.copy_from_slice(&part.values);
            });
        });
        Some(Self { matrix, height, width })
    }

    pub fn transposed<T: Real>(&self) -> Self {
        let (view, nodes) = (self.view::<T>(), self.column_nodes());
        let cursors: Vec<_> = (0..nodes).into_par_iter().map(|_| AtomicU32::new(0)).collect();
        let each_row = |visit: &(dyn Fn(usize, Row<T>) + Sync)| {
            (0..self.nodes()).into_par_iter().with_min_len(1024).for_each(|node| visit(node, view.row(node)));
        };
        each_row(&|_, row| row.nodes().for_each(|column| _ = cursors[column].fetch_add(1, Relaxed)));
        let starts = running_sums(nodes, cursors.iter().map(|count| count.swap(0, Relaxed) as usize));
        let mut sources = Bytes::zeros(starts[nodes] * size_of::<u32>());
        // SAFETY: an atomic has the layout of its integer, and the array is borrowed mutably.
        let slots = unsafe { &*(std::ptr::from_mut(sources.cast_mut::<u32>()) as *const [AtomicU32]) };
        each_row(&|node, row| {
            for column in row.nodes() {
                slots[starts[column] + cursors[column].fetch_add(1, Relaxed) as usize]
                    .store(node as u32, Relaxed);
            }
        });

        let [height, width] = [self.width, self.height];
        let lengths =
            starts.windows(2).flat_map(|ends| std::iter::repeat_n((ends[1] - ends[0]) * width, height));
        let matrix =
            filled::<T>(self.matrix.shape()[0], running_sums(nodes * height, lengths), |columns, values| {
                let per_task = per_task(nodes);
                let tasks = || {
                    (0..nodes)
                        .step_by(per_task)
                        .map(|first| starts[nodes.min(first + per_task)] - starts[first])
                };
                let entries = || tasks().map(|blocks| blocks * height * width);
                let targets = split(columns, entries()).into_par_iter().zip(split(values, entries()));
                targets.zip(split(sources.cast_mut::<u32>(), tasks())).enumerate().for_each(
                    |(task, ((columns, values), sources))| {
                        let first = task * per_task;
                        for node in first..nodes.min(first + per_task) {
                            let (start, end) =
                                (starts[node] - starts[first], starts[node + 1] - starts[first]);
                            // The threads filled it in no fixed order.
                            sources[start..end].sort_unstable();
                            for (place, &source) in sources[start..end].iter().enumerate() {
                                let row = view.row(source as usize);
                                let block = row.find(node).expect("the block was counted");
                                for i in 0..height {
                                    for j in 0..width {
                                        let entry = (start * height + i * (end - start) + place) * width + j;
                                        (columns[entry], values[entry]) =
                                            (source * width as u32 + j as u32, row.line(block, j)[i]);
                                    }
                                }
                            }
                        }
                    },
                );
            });
        Self { matrix, height, width }
    }

    /// For a square matrix of `f64` with one unknown a node: the values of its transpose at its own positions, and
    /// whether those are the whole transpose.
    pub fn mirrored(&self) -> (Self, bool) {
        let (View { offsets, columns, values, .. }, is_whole) = (self.view::<f64>(), AtomicBool::new(true));
        let matrix = self.with_each_value(|row, entry| {
            let column = columns[entry] as usize;
            match columns[offsets[column]..offsets[column + 1]].binary_search(&(row as u32)) {
                Ok(index) => values[offsets[column] + index],
                Err(_) => {
                    is_whole.store(false, Relaxed);
                    0.0
                }
            }
        });
        (Self { matrix, ..*self }, is_whole.into_inner())
    }

    /// The matrix in single precision, with each entry multiplied by `factor(row, column)`.
    pub fn scaled<T: Real>(&self, factor: impl Fn(usize, usize) -> f64 + Sync) -> Matrix {
        let View { columns, values, .. } = self.view::<T>();
        self.with_each_value(|row, entry| {
            f32::of(values[entry].into() * factor(row, columns[entry] as usize))
        })
    }

    /// The matrix of `f64` with each row multiplied by its scale.
    pub fn with_rows_scaled(&self, scales: &[f64]) -> Self {
        let values = self.view::<f64>().values;
        Self { matrix: self.with_each_value(|row, entry| scales[row] * values[entry]), ..*self }
    }

    /// The same positions, each with `value(row, entry)`.
    fn with_each_value<T: Real>(&self, value: impl Fn(usize, usize) -> T + Sync) -> Matrix {
        let (offsets, rows) = (self.matrix.offsets(), self.matrix.shape()[0]);
        let (mut values, per_task) = (Bytes::zeros(self.matrix.nnz() * size_of::<T>()), per_task(rows));
        let lengths =
            (0..rows).step_by(per_task).map(|first| offsets[rows.min(first + per_task)] - offsets[first]);
        split(values.cast_mut::<T>(), lengths).into_par_iter().enumerate().for_each(|(task, values)| {
            let first = task * per_task;
            for row in first..rows.min(first + per_task) {
                for entry in offsets[row]..offsets[row + 1] {
                    values[entry - offsets[first]] = value(row, entry);
                }
            }
        });
        self.matrix.with_bytes_of(T::DTYPE, values)
    }
}

impl<'a, T> View<'a, T> {
    /// The same view, for code that is compiled for these sides.
    #[inline(always)]
    pub fn with_sides(self, height: usize, width: usize) -> Self {
        debug_assert_eq!((height, width), (self.height, self.width));
        Self { height, width, ..self }
    }

    #[inline(always)]
    pub fn row(&self, node: usize) -> Row<'a, T> {
        let (start, end) = (self.offsets[node * self.height], self.offsets[node * self.height + 1]);
        Row {
            first: if self.height * self.width == 1 { start } else { start / (self.height * self.width) },
            columns: &self.columns[start..end],
            values: &self.values[start..][..(end - start) * self.height],
            width: self.width,
        }
    }

    /// The columns and values of a plain row.
    #[inline(always)]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, T)> + use<'a, T>
    where
        T: Copy,
    {
        let entries = self.offsets[row]..self.offsets[row + 1];
        self.columns[entries.clone()]
            .iter()
            .zip(&self.values[entries])
            .map(|(&column, &value)| (column as usize, value))
    }
}

impl View<'_, f64> {
    /// Whether a row has only its diagonal, as a boundary condition leaves it.
    pub fn is_fixed(&self, row: usize) -> bool {
        self.entries(row).all(|(column, value)| column == row || value == 0.0)
    }
}

impl<'a, T> Row<'a, T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.node_of(self.columns.len() as u32)
    }

    /// The column of each block, counted in nodes.
    #[inline(always)]
    pub fn nodes(self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(move |block| self.node_of(self.columns[block * self.width]))
    }

    /// The block in the column of `node`.
    #[inline(always)]
    pub fn find(&self, node: usize) -> Option<usize> {
        self.columns.binary_search(&((node * self.width) as u32)).ok().map(|entry| self.node_of(entry as u32))
    }

    /// Row `i` of a block.
    #[inline(always)]
    pub fn line(&self, block: usize, i: usize) -> &'a [T] {
        &self.values[i * self.columns.len() + block * self.width..][..self.width]
    }

    /// Division is slow, and most matrices have one unknown a node.
    #[inline(always)]
    fn node_of(&self, column: u32) -> usize {
        (if self.width == 1 { column } else { column / self.width as u32 }) as usize
    }
}

/// Consecutive rows of a matrix that is being built.
pub struct Rows<T> {
    height: usize,
    width: usize,
    lengths: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T: Real> Rows<T> {
    /// Makes the blocks in `sums` the next node's, and empties it.
    pub fn finish(&mut self, sums: &mut Sums) {
        let Self { height, width, .. } = *self;
        sums.sort();
        for i in 0..height {
            for (node, block) in sums.blocks(height * width) {
                self.columns.extend((node * width..(node + 1) * width).map(|column| column as u32));
                self.values.extend(block[i * width..][..width].iter().map(|&value| T::of(value)));
            }
            self.lengths.push((sums.len() * width) as u32);
        }
        sums.clear();
    }

    /// Adds a plain row, whose columns must rise.
    pub fn push(&mut self, entries: &[(u32, f64)]) {
        self.columns.extend(entries.iter().map(|entry| entry.0));
        self.values.extend(entries.iter().map(|entry| T::of(entry.1)));
        self.lengths.push(entries.len() as u32);
    }
}

/// Enough tasks for many cores. The results do not depend on it.
pub fn per_task(nodes: usize) -> usize {
    (nodes / 128).clamp(8, 4096)
}

/// Zero, and then the sum after each of the `count` lengths.
pub fn running_sums(count: usize, lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let (mut sums, mut total) = (vec![0; count + 1], 0);
    crate::matrix::memory::prefer_huge_pages(&mut sums);
    lengths.enumerate().for_each(|(index, length)| {
        total += length;
        sums[index + 1] = total;
    });
    sums
}

fn filled<T: Real>(width: usize, offsets: Vec<usize>, fill: impl FnOnce(&mut [u32], &mut [T])) -> Matrix {
    let matrix = Matrix::from_parts(width, offsets, T::DTYPE, |columns, values| {
        fill(columns, bytemuck::cast_slice_mut(values));
        Ok(())
    });
    matrix.expect("filling cannot fail")
}
