//! A screen that has a score, as text: a line for each single, and the pairs by their synergy.

use std::io::{self, Write};

use kernsmith::attractors::{Measure, Readout, RowSummary};

use super::table::Table;
use crate::figures::{counted, grouped};

/// Pairs that are listed.
const MOST_PAIRS: usize = 50;

/// `rows` are those of one condition.
pub(super) fn write(out: &mut dyn Write, readout: &Readout, rows: &[RowSummary]) -> io::Result<()> {
    let (mut pairs, singles): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.singles.is_some());
    let mut table = Table::new("Perturbation", readout.variables(), &["Score"]);
    singles.iter().for_each(|row| add(&mut table, row, &[row.effect.score()]));
    table.write(out)?;
    if pairs.is_empty() {
        return Ok(());
    }

    // The low end of an interval keeps chance from the top of the list.
    let synergy = |row: &RowSummary| row.effect.best_single().map_or(f64::NEG_INFINITY, |it| it.bounds().0);
    pairs.sort_by(|a, b| synergy(b).total_cmp(&synergy(a)));
    let mut table = Table::new("Pair", readout.variables(), &["Score", "Beats singles by", "Beats Bliss by"]);
    for row in pairs.iter().take(MOST_PAIRS) {
        add(&mut table, row, &[row.effect.score(), row.effect.best_single(), row.effect.bliss()]);
    }
    let found = pairs.iter().filter(|row| beats_both_singles(row)).count();
    writeln!(out, "\nPairs:    {found} of {} beat both their singles", grouped(pairs.len()))?;
    writeln!(
        out,
        "          (the last two columns are synergies: how far a pair scores below its better single,"
    )?;
    writeln!(
        out,
        "          and below the Bliss score, which is what two independent treatments would give)\n"
    )?;
    table.write(out)?;
    if pairs.len() > MOST_PAIRS {
        writeln!(out, "and {}; --csv has them all", counted(pairs.len() - MOST_PAIRS, "more pair"))?;
    }
    Ok(())
}

fn beats_both_singles(row: &RowSummary) -> bool {
    row.effect.best_single().is_some_and(|it| it.bounds().0 > 0.0)
}

fn add(table: &mut Table, row: &RowSummary, measures: &[Option<Measure>]) {
    if let Some(refusal) = row.refusal {
        return table.remark(&row.label, &format!("refused: {refusal}"));
    } else if row.effect.means().is_empty() {
        return table.remark(&row.label, "incomplete");
    }
    let cell = |measure: Measure| match measure.interval() {
        Some((low, high)) => {
            let reach = (high - measure.value()).max(measure.value() - low);
            // What rounds to 0 has no sign.
            let value = if measure.value().abs() < 0.0005 { 0.0 } else { measure.value() };
            format!("{value:.3} ± {reach:.3}")
        }
        None => brief(measure.value()),
    };
    let figures: Vec<_> = measures.iter().map(|measure| measure.map_or("?".to_owned(), cell)).collect();
    let means = row.effect.means().iter().map(|mean| brief(mean.value()));
    table.push(&row.label, means, &figures, if beats_both_singles(row) { "beats both singles" } else { "" });
}

/// Up to three decimals. A number that they would hide has an exponent.
pub(super) fn brief(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        ..0.0005 => format!("{value:.0e}"),
        _ => format!("{value:.3}").trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}
