//! A matrix of how many attractors, trap spaces or fixed points show each pattern, by condition or perturbation.

use std::cmp::Reverse;
use std::collections::HashMap;

use num_bigint::BigUint;

use super::canvas::{Canvas, Font, shortened};
use super::matrix::{COLUMN, MOST_PATTERNS, PITCH, heads};
use super::numbers::in_cell;
use super::palette::{BLANK, INK, PURPLE, RUST, Shades};
use crate::asynchronous::listing::PhenotypeCount;
use crate::study::readout::{Behaviour, Readout};

const PRESENT: &str = "#c5d9ee";

/// One search.
pub(super) struct Line<'a> {
    label: String,
    phenotypes: &'a [PhenotypeCount],
    is_complete: bool,
}

impl<'a> Line<'a> {
    /// `flaw` says why there may be more phenotypes.
    pub(super) fn new(name: &str, phenotypes: &'a [PhenotypeCount], flaw: Option<&str>) -> Self {
        let mark = flaw.map(|flaw| format!(" ({flaw})")).unwrap_or_default();
        Self { label: shortened(name) + &mark, phenotypes, is_complete: flaw.is_none() }
    }

    /// The count of each of `patterns`, then that of all others.
    fn counts(&self, patterns: &[&[Behaviour]]) -> Vec<BigUint> {
        let mut counts = vec![BigUint::ZERO; patterns.len() + 1];
        for phenotype in self.phenotypes {
            let column = patterns.iter().position(|pattern| *pattern == phenotype.pattern());
            counts[column.unwrap_or(patterns.len())] += phenotype.count();
        }
        counts
    }
}

/// With `against_first`, the colour says what a line has gained or lost against the first.
pub(super) fn draw(
    canvas: &mut Canvas,
    shades: Shades,
    readout: &Readout,
    lines: &[Line],
    against_first: bool,
) {
    // The patterns that most lines have come first, and those of the first line before them if it is the baseline.
    let mut ranks = HashMap::<&[Behaviour], (Reverse<usize>, usize)>::new();
    for (place, line) in lines.iter().enumerate() {
        for phenotype in line.phenotypes {
            let order = ranks.len();
            let (Reverse(weight), _) = ranks.entry(phenotype.pattern()).or_insert((Reverse(0), order));
            *weight += if against_first && place == 0 { lines.len() } else { 1 };
        }
    }
    let mut patterns: Vec<_> = ranks.keys().copied().collect();
    patterns.sort_by_key(|pattern| ranks[pattern]);
    patterns.truncate(MOST_PATTERNS);
    let others = ranks.len() - patterns.len();

    canvas.legend(shades.legend(true));
    if against_first {
        canvas.legend([(PRESENT, "allowed"), (RUST, "gained"), (PURPLE, "lost")]);
    }
    let widest = Font::LABEL.widest(lines.iter().map(|line| &line.label));
    let (left, top) = heads(canvas, shades, readout, &patterns, others, widest);
    let first = lines[0].counts(&patterns);
    for (row, line) in lines.iter().enumerate() {
        let y = top + row as f64 * PITCH;
        canvas.text(
            left - 6.0,
            y + PITCH / 2.0,
            &line.label,
            Font::LABEL.right().bold(against_first && row == 0),
        );
        for (column, count) in line.counts(&patterns).iter().enumerate().take(patterns.len() + others.min(1))
        {
            let before = (against_first && column < patterns.len()).then(|| first[column].bits() > 0);
            let (fill, ink, text) = match (count.bits() > 0, before) {
                (true, Some(false)) if lines[0].is_complete => (RUST, "white", in_cell(count)),
                (true, _) => (PRESENT, INK, in_cell(count)),
                (false, _) if !line.is_complete => (BLANK, INK, "?".to_owned()),
                (false, Some(true)) => (PURPLE, "white", "0".to_owned()),
                (false, _) => (BLANK, INK, String::new()),
            };
            let x = left + column as f64 * COLUMN;
            canvas.rect(x, y, COLUMN - 1.0, PITCH - 1.0, fill);
            if !text.is_empty() {
                canvas.text(x + COLUMN / 2.0, y + PITCH / 2.0 - 0.5, &text, Font::CELL.colour(ink));
            }
        }
    }
}
