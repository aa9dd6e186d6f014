//! The integrals on the CPU, in plain Rust.
//!
//! A task is a group of neighbouring lines and one segment of them. It converts them to `f64` a block at a time, so
//! one set of loops serves every type and stride. Tasks depend on the shape alone, and so does the order of summation.

mod block;
mod lines;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use kernsmith_array::{DynArray, Operand, Scalar};
use kernsmith_runtime::{Element, Result};
use rayon::prelude::*;

use self::block::Block;
use self::lines::{Lines, Numbering};
use crate::integral::{Integral, Order};
use crate::rule::{self, Rule, Stretch};

/// The samples of a block, which is even, and the neighbours that it needs on each side.
const BLOCK: usize = 512;
const HALO: usize = 2;
/// The distance between the rows of a buffer.
const PITCH: usize = BLOCK + 4 * HALO;
/// The lines that are read together when they lie side by side.
const GROUP: usize = 16;
/// The samples of a segment. Lines are cut only if there are fewer groups than `ENOUGH_GROUPS`.
const SEGMENT: usize = 128 * BLOCK;
const ENOUGH_GROUPS: usize = 256;

/// A number that each line has.
enum PerLine<'a> {
    Same([f64; 2]),
    Each(Lines<'a>),
}

struct Work<'a> {
    integral: &'a Integral<'a>,
    y: Lines<'a>,
    x: Option<Lines<'a>>,
    dx: PerLine<'a>,
    initial: Option<PerLine<'a>>,
    result: Lines<'a>,
    stretches: Vec<Stretch>,
    weights: Vec<f64>,
    fell: AtomicBool,
}

/// One thread's buffers, with a row for each line of a group.
struct Buffers {
    y: Vec<f64>,
    x: Vec<f64>,
    terms: Vec<f64>,
    h: Vec<f64>,
}

type Totals = [f64; GROUP];

pub(crate) fn run(integral: &Integral, result: &mut DynArray) -> Result<Order> {
    let (n, cumulative) = (integral.samples(), integral.rule.is_cumulative());
    let numbering = Numbering::new(&integral.y, integral.axis);
    let lines = |array| Lines::new(array, &numbering, integral.axis, true);
    let per_line = |operand| match operand {
        &Operand::Scalar(Scalar::Real(value)) => Ok(PerLine::Same([value, 0.0])),
        &Operand::Scalar(Scalar::Complex(re, im)) => Ok(PerLine::Same([re, im])),
        Operand::Array(array) if n > 0 => lines(array).map(PerLine::Each),
        _ => Ok(PerLine::Same([0.0; 2])),
    };
    let work = Work {
        integral,
        y: lines(&integral.y)?,
        x: integral.x.as_ref().map(lines).transpose()?,
        dx: per_line(&integral.dx)?,
        initial: integral.initial.as_ref().map(per_line).transpose()?,
        result: Lines::new(result, &numbering, integral.axis, cumulative)?,
        stretches: integral.rule.stretches(n),
        weights: if integral.rule == Rule::Romberg { rule::romberg(n) } else { Vec::new() },
        fell: AtomicBool::new(false),
    };

    let (count, length) = (numbering.count(), if cumulative { work.result.length() } else { n });
    let width = if numbering.columns || n < BLOCK { GROUP.min(count) } else { 1 };
    let groups = count.div_ceil(width);
    let span = if groups < ENOUGH_GROUPS { SEGMENT } else { length.max(1) };
    let segments = length.div_ceil(span).max(1);
    let task = |number: usize| {
        let (first_line, first) = (number / segments * width, number % segments * span);
        (first_line..count.min(first_line + width), first..length.min(first + span))
    };
    let tasks =
        || (0..groups * segments).into_par_iter().with_min_len(SEGMENT.div_ceil(width * length.max(1)));
    let buffers = || Buffers::new(width);

    let both_passes = || {
        let mut starts = Vec::new();
        if segments > 1 {
            starts = tasks()
                .map_init(buffers, |buffers, number| work.sweep(buffers, task(number), None))
                .collect();
            // A running integral goes on from the segments before its own; a plain one needs them all.
            for line in starts.chunks_mut(segments) {
                let mut sums = [0.0; GROUP];
                for totals in line {
                    let before = sums;
                    sums = std::array::from_fn(|row| sums[row] + totals[row]);
                    *totals = if cumulative { before } else { sums };
                }
            }
        }
        tasks().for_each_init(buffers, |buffers, number| match (cumulative, starts.get(number)) {
            (true, start) => _ = work.sweep(buffers, task(number), Some(start.unwrap_or(&[0.0; GROUP]))),
            (false, None) => {
                let totals = work.sweep(buffers, task(number), None);
                work.store(buffers, task(number).0, &totals);
            }
            (false, Some(totals)) if number % segments == segments - 1 => {
                work.store(buffers, task(number).0, totals)
            }
            (false, Some(_)) => {}
        });
    };
    integral.y.device().install(both_passes);
    Ok(if work.fell.into_inner() { Order::NotRising } else { Order::Rising })
}

/// The differences between the neighbours of a one-dimensional array on the CPU.
pub(crate) fn widths(x: &DynArray) -> Result<Vec<f64>> {
    let lines = Lines::new(x, &Numbering::new(&x.view(), 0), 0, true)?;
    let (mut widths, mut block) = (vec![0.0; x.len().saturating_sub(1)], [0.0; PITCH]);
    for start in (0..x.len()).step_by(BLOCK) {
        let samples = start..x.len().min(start + BLOCK + 1);
        lines.read(0..1, samples.clone(), true, &mut block);
        lines.widths(&block[..samples.len()], &mut widths[start..samples.end - 1]);
    }
    Ok(widths)
}

impl Buffers {
    fn new(rows: usize) -> Self {
        let rows = || vec![0.0; rows * PITCH];
        Self { y: rows(), x: rows(), terms: rows(), h: vec![1.0; PITCH] }
    }
}

impl PerLine<'_> {
    /// With `by_part`, odd lines are imaginary parts. Otherwise every line gets the real number.
    fn get(&self, line: usize, by_part: bool) -> f64 {
        let imaginary = by_part && line % 2 == 1;
        match self {
            Self::Same(parts) => parts[usize::from(imaginary)],
            Self::Each(lines) if imaginary && !lines.is_complex() => 0.0,
            Self::Each(lines) => {
                let mut value = [0.0];
                lines.read(line..line + 1, 0..1, false, &mut value);
                value[0]
            }
        }
    }
}

impl Work<'_> {
    /// The totals of one task. Given those of the segments before, it also stores the running integral.
    fn sweep(
        &self,
        buffers: &mut Buffers,
        task: (Range<usize>, Range<usize>),
        before: Option<&Totals>,
    ) -> Totals {
        let ((lines, segment), n) = (task, self.integral.samples());
        if let Some(totals) =
            self.in_place::<f32>(&lines, &segment).or_else(|| self.in_place::<f64>(&lines, &segment))
        {
            return totals;
        }
        let mut totals = before.copied().unwrap_or([0.0; GROUP]);
        for start in segment.clone().step_by(BLOCK) {
            let range = start..segment.end.min(start + BLOCK);
            let needed = start.saturating_sub(HALO)..n.min(range.end + HALO);
            self.y.read(lines.clone(), needed.clone(), false, &mut buffers.y);
            if let Some(x) = &self.x {
                x.read(lines.clone(), needed.clone(), true, &mut buffers.x);
            }
            for (row, line) in lines.clone().enumerate() {
                let cells = row * PITCH..row * PITCH + needed.len();
                let h = &mut buffers.h[..needed.len() - 1];
                if let Some(x) = &self.x {
                    x.widths(&buffers.x[cells.clone()], h);
                }
                if self.integral.must_rise && h.iter().fold(false, |fell, &width| fell | (width <= 0.0)) {
                    self.fell.store(true, Ordering::Relaxed);
                }
                let block = Block { y: &buffers.y[cells], h, first: needed.start };
                let terms = &mut buffers.terms[row * PITCH..][..range.len()];
                let total = self.evaluate(&block, line, &range, terms);
                if before.is_some() {
                    let mut sum = 0.0;
                    for term in terms {
                        sum += *term;
                        *term = totals[row] + sum;
                    }
                }
                totals[row] += total;
            }
            if before.is_some() {
                // SAFETY: the result is borrowed mutably, and no other task has this segment of these lines.
                unsafe { self.result.write(lines.clone(), range, &mut buffers.terms) };
            }
        }
        totals
    }

    /// The totals of a trapezoid rule with positions, if all is consecutive `T`. It does so little for each sample
    /// that copying blocks would take most of the time.
    fn in_place<T: Element + Into<f64>>(
        &self,
        lines: &Range<usize>,
        segment: &Range<usize>,
    ) -> Option<Totals> {
        let positions = self.x.as_ref().filter(|_| matches!(self.integral.rule, Rule::Trapezoid))?;
        let mut totals = [0.0; GROUP];
        for (total, line) in totals.iter_mut().zip(lines.clone()) {
            let (y, x) = (self.y.consecutive::<T>(line)?, positions.consecutive::<T>(line)?);
            for start in segment.clone().step_by(BLOCK) {
                let samples = start..y.len().min(start + BLOCK + 1);
                *total += block::trapezoids_in_place(&y[samples.clone()], &x[samples]);
            }
        }
        Some(totals)
    }

    /// The block's share of the integral. A cumulative rule also leaves what each result adds in `terms`.
    fn evaluate(&self, block: &Block, line: usize, range: &Range<usize>, terms: &mut [f64]) -> f64 {
        let (n, dx) = (self.integral.samples(), self.dx.get(line, false));
        match self.integral.rule {
            _ if n < 2 && !self.integral.rule.is_cumulative() => 0.0,
            Rule::Trapezoid if self.x.is_none() => dx * block.even_trapezoids(n, range),
            Rule::Trapezoid | Rule::Simpson(_) => dx * block.total(&self.stretches, range, terms),
            Rule::Romberg => dx * block.romberg(&self.weights, n, range, terms),
            Rule::CumulativeTrapezoid | Rule::CumulativeSimpson => {
                let (start, areas) = match &self.initial {
                    Some(initial) if range.start == 0 => {
                        terms[0] = initial.get(line, self.y.is_complex());
                        (0, &mut terms[1..])
                    }
                    initial => (range.start - usize::from(initial.is_some()), &mut *terms),
                };
                match self.integral.rule {
                    Rule::CumulativeSimpson => block.under_parabolas(start, n, areas),
                    _ => block.under_lines(start, areas),
                }
                areas.iter_mut().for_each(|area| *area *= dx);
                block::sum(terms)
            }
        }
    }

    fn store(&self, buffers: &mut Buffers, lines: Range<usize>, totals: &Totals) {
        buffers.terms.chunks_mut(PITCH).zip(totals).for_each(|(row, &total)| row[0] = total);
        // SAFETY: the result is borrowed mutably, and only one task stores these lines.
        unsafe { self.result.write(lines, 0..1, &mut buffers.terms) };
    }
}
