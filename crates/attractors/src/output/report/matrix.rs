//! Matrices that compare runs: perturbations or conditions against phenotypes and readouts, and pairs.

use std::collections::BTreeMap;

use super::bars::behaviour_cell;
use super::canvas::{Canvas, Font, shortened};
use super::numbers::{counted, percent};
use super::palette::{BLANK, INK, PURPLE, RULE, RUST, Shades, blend};
use crate::study::readout::{Behaviour, Phenotype, Readout};
use crate::study::screen::ScreenRow;

/// Rarer patterns are summed in one more column.
pub(super) const MOST_PATTERNS: usize = 20;
/// Perturbations on each side of the matrix of pairs.
pub(super) const MOST_PAIRED: usize = 100;
pub(super) const PITCH: f64 = 16.0;
pub(super) const COLUMN: f64 = 46.0;

/// One run. A refused one has no phenotypes.
pub(super) struct Line<'a> {
    pub(super) label: String,
    pub(super) phenotypes: &'a [Phenotype],
}

impl<'a> Line<'a> {
    pub(super) fn new(name: &str, phenotypes: &'a [Phenotype]) -> Self {
        let mark = match phenotypes.first() {
            Some(first) if first.interval().is_some() => " (sampled)",
            Some(_) => "",
            None => " (refused)",
        };
        Self { label: shortened(name) + mark, phenotypes }
    }

    /// The rows of a stochastic screen are all sampled, which its figures say once.
    pub(super) fn of_row(row: ScreenRow<'a>) -> Self {
        match row.samples().is_some() && row.states().is_none() {
            true => Self { label: shortened(&row.label()), phenotypes: row.phenotypes() },
            false => Self::new(&row.label(), row.phenotypes()),
        }
    }

    /// The share of each of `patterns`, then that of all others.
    fn shares(&self, patterns: &[&[Behaviour]]) -> Vec<f64> {
        let mut shares = vec![0.0; patterns.len() + 1];
        for phenotype in self.phenotypes {
            let column = patterns.iter().position(|pattern| *pattern == phenotype.pattern());
            shares[column.unwrap_or(patterns.len())] += phenotype.fraction();
        }
        shares
    }
}

/// Each line's share of each pattern. With `against_first`, the colour is the change from the first line.
pub(super) fn patterns(
    canvas: &mut Canvas,
    shades: Shades,
    readout: &Readout,
    lines: &[Line],
    against_first: bool,
) {
    let mut weights = BTreeMap::<&[Behaviour], f64>::new();
    for (place, line) in lines.iter().enumerate() {
        let weight = if against_first && place == 0 { 100.0 * lines.len() as f64 } else { 1.0 };
        line.phenotypes
            .iter()
            .for_each(|one| *weights.entry(one.pattern()).or_default() += weight * one.fraction());
    }
    let mut patterns: Vec<_> = weights.keys().copied().collect();
    patterns.sort_by(|a, b| weights[b].total_cmp(&weights[a]));
    patterns.truncate(MOST_PATTERNS);
    let others = weights.len() - patterns.len();

    let changes = [(RUST, "more than unperturbed"), (PURPLE, "less than unperturbed")]
        .map(|(a, b)| (a.to_owned(), b.to_owned()));
    canvas.legend(shades.legend(true));
    if against_first {
        canvas.legend(changes);
    }
    let widest = Font::LABEL.widest(lines.iter().map(|line| &line.label));
    let (left, mut top) = heads(canvas, shades, readout, &patterns, others, widest);
    let place = |column: usize| left + column as f64 * COLUMN;
    let first = lines[0].shares(&patterns);
    for (row, line) in lines.iter().enumerate() {
        canvas.text(
            left - 6.0,
            top + PITCH / 2.0,
            &line.label,
            Font::LABEL.right().bold(against_first && row == 0),
        );
        let columns = if line.phenotypes.is_empty() { 0 } else { patterns.len() + others.min(1) };
        for (column, share) in line.shares(&patterns).into_iter().enumerate().take(columns) {
            let change = if against_first { share - first[column] } else { share };
            let strength = change.abs().sqrt().min(1.0);
            canvas.rect(
                place(column),
                top,
                COLUMN - 1.0,
                PITCH - 1.0,
                &blend(BLANK, if change > 0.0 { RUST } else { PURPLE }, strength),
            );
            if share > 0.0 || change != 0.0 {
                let font = Font::CELL.colour(if strength > 0.75 { "white" } else { INK });
                canvas.text(place(column) + COLUMN / 2.0, top + PITCH / 2.0 - 0.5, &percent(share), font);
            }
        }
        top += PITCH;
    }
}

/// A pattern over each column, and the number of `others` over one more. Returns where the cells start, to the
/// right of the `widest` label.
pub(super) fn heads(
    canvas: &mut Canvas,
    shades: Shades,
    readout: &Readout,
    patterns: &[&[Behaviour]],
    others: usize,
    widest: f64,
) -> (f64, f64) {
    let names: Vec<_> = readout.variables().iter().map(|variable| shortened(variable.label())).collect();
    let left = Font::LABEL.widest(&names).max(widest) + 14.0;
    let mut top = canvas.bottom() + 10.0;
    let place = |column: usize| left + column as f64 * COLUMN;
    for (row, name) in names.iter().enumerate() {
        canvas.text(left - 6.0, top + PITCH / 2.0, name, Font::LABEL.right());
        for (column, pattern) in patterns.iter().enumerate() {
            behaviour_cell(canvas, shades, pattern[row], (place(column), top), (COLUMN, PITCH));
        }
        top += PITCH;
    }
    if others > 0 {
        canvas.text(place(patterns.len()) + 2.0, top - PITCH / 2.0, &counted(others, "other"), Font::NOTE);
    }
    (left, top + 8.0)
}

/// For each line and readout variable, a bar that is divided by the shares of what the variable does.
pub(super) fn variables(canvas: &mut Canvas, shades: Shades, readout: &Readout, lines: &[Line]) {
    canvas.legend(shades.legend(true));
    let names: Vec<_> = readout.variables().iter().map(|variable| shortened(variable.label())).collect();
    let width = (1000.0 / names.len() as f64).floor().clamp(12.0, 60.0);
    let left = Font::LABEL.widest(lines.iter().map(|line| &line.label)) + 14.0;
    let top = canvas.column_heads(left, width, &names);
    for (row, line) in lines.iter().enumerate() {
        let y = top + row as f64 * PITCH;
        canvas.text(left - 6.0, y + PITCH / 2.0, &line.label, Font::LABEL.right().bold(row == 0));
        for column in 0..names.len() {
            let mut shares = BTreeMap::<Behaviour, f64>::new();
            line.phenotypes
                .iter()
                .for_each(|one| *shares.entry(one.pattern()[column]).or_default() += one.fraction());
            let mut x = left + column as f64 * width;
            for (behaviour, share) in shares {
                canvas.rect(x, y, share * (width - 2.0), PITCH - 1.0, &shades.fill(behaviour));
                x += share * (width - 2.0);
            }
        }
    }
}

/// Each pair's shift below the diagonal, and each single perturbation's on it.
pub(super) fn pairs(canvas: &mut Canvas, singles: &[ScreenRow], pairs: &[ScreenRow]) {
    const CELL: f64 = 12.0;
    if singles.len() > MOST_PAIRED {
        canvas.note(&format!("The first {MOST_PAIRED} of {} perturbations are drawn.", singles.len()));
    }
    let singles = &singles[..singles.len().min(MOST_PAIRED)];
    let fill = |shift: f64| blend(BLANK, RUST, shift);
    let scale = [0.0, 0.25, 0.5, 0.75, 1.0].map(|shift| (fill(shift), percent(shift)));
    canvas.legend(scale.into_iter().chain([(RULE.to_owned(), "refused".to_owned())]));
    let places: BTreeMap<_, usize> = singles.iter().map(|single| single.index).zip(0..).collect();
    let names: Vec<_> = singles.iter().map(|single| shortened(&single.label())).collect();
    let left = Font::LABEL.widest(&names) + 10.0;
    let top = canvas.column_heads(left, CELL, &names);
    for (row, name) in names.iter().enumerate() {
        canvas.text(left - 6.0, top + (row as f64 + 0.5) * CELL, name, Font::LABEL.right());
    }
    for row in singles.iter().chain(pairs) {
        let sides = row.singles().unwrap_or([row.index; 2]).map(|single| places.get(&single));
        let [Some(&a), Some(&b)] = sides else { continue };
        let (x, y) = (left + a.min(b) as f64 * CELL, top + a.max(b) as f64 * CELL);
        let line = Line::of_row(*row);
        canvas.with_tip(
            &format!("{} {}", line.label, row.shift().map(percent).unwrap_or_default()),
            |canvas| {
                canvas.rect(x, y, CELL - 1.0, CELL - 1.0, &row.shift().map_or(RULE.to_owned(), fill));
                if row.samples().is_some() && row.states().is_some() {
                    canvas.text(x + CELL / 2.0 - 0.5, y + CELL / 2.0 - 0.5, "≈", Font::CELL);
                }
            },
        );
    }
}
