//! A finished screen as text for a person to read.

use std::io::{self, Write};

use kernsmith::attractors::{
    AnyScreen, AsynchronousRow, Behaviour, Effect, Model, Readout, RowSummary, ScreenRow, Variable,
};

use super::listing::{estimate, percent, rounded, write_model};
use super::screen_scores::{self, brief};
use super::states::write_list;
use super::table::Table;
use crate::figures::{counted, grouped};

/// Patterns that the table lists for one row.
const MOST_PATTERNS: usize = 16;

pub(super) fn write(out: &mut dyn Write, model: &Model, result: &AnyScreen) -> io::Result<()> {
    let (readout, rows) = (result.screen().readout(), result.summaries());
    let score = result.screen().score();
    write_model(out, model.variables(), None, Some(result.update()))?;
    write_list(out, "Readout: ", readout.variables().iter().map(Variable::label))?;
    if score.is_none() && *readout == Readout::outputs(model) {
        writeln!(out, "          (the default; --readout NAME,... chooses others)")?;
    }
    writeln!(out, "Screen:   {}", describe(result, &rows))?;
    if let Some(score) = score {
        writeln!(out, "Score:    {score}")?;
    }
    let mut first = 0;
    for rows in RowSummary::by_condition(&rows) {
        writeln!(out)?;
        if let Some(name) = rows[0].condition {
            writeln!(out, "Condition: {name}")?;
        }
        match score {
            Some(_) => screen_scores::write(out, readout, rows),
            None => patterns(result, first, rows.len()).write(out),
        }?;
        first += rows.len();
    }
    Ok(())
}

fn describe(result: &AnyScreen, rows: &[RowSummary]) -> String {
    let (size, exact) = (counted(rows.len(), "row"), rows.iter().filter(|row| row.is_exact).count());
    let exact = if exact == rows.len() { "all".to_owned() } else { grouped(exact) };
    let (runs, key) = match result {
        AnyScreen::Shares(result) => (
            result.rows().next().and_then(|row| row.samples()).zip(result.time()),
            "shares are of all states, and ~ is oscillating",
        ),
        AnyScreen::Asynchronous(_) => (None, "~ is oscillating"),
    };
    match (runs, result.screen().score()) {
        (Some((runs, time)), _) => format!("{size} of {} each, at time {time}", counted(runs, "run")),
        (None, Some(_)) => format!("{size}, {exact} exact; levels are means"),
        (None, None) => format!("{size}, {exact} exact; {key}"),
    }
}

/// The phenotypes of so many `rows`, from the `first`.
fn patterns(result: &AnyScreen, first: usize, rows: usize) -> Table {
    let new = |figures| Table::new("Perturbation", result.screen().readout().variables(), figures);
    match result {
        AnyScreen::Shares(result) => {
            let mut table = new(&["Share", "Unperturbed", "Change"]);
            let mark = if result.time().is_some() { "" } else { "sampled, " };
            result.rows().skip(first).take(rows).for_each(|row| add_row(&mut table, &row, mark));
            table
        }
        AnyScreen::Asynchronous(result) => {
            let mut table = new(&["Attractors", "Unperturbed"]);
            result.rows().skip(first).take(rows).for_each(|row| add_asynchronous_row(&mut table, &row));
            table
        }
    }
}

/// The mean levels, unless they only repeat the row's one pattern.
fn add_means(table: &mut Table, effect: &Effect, patterns: &[&[Behaviour]]) {
    let is_plain = matches!(patterns, [only] if !only.contains(&Behaviour::Oscillating));
    if !is_plain && !effect.means().is_empty() {
        table.push("  mean", effect.means().iter().map(|mean| brief(mean.value())), &[""; 0], "");
    }
}

/// Whether the means differ by more than rounding.
fn has_moved(now: &Effect, before: &Effect) -> bool {
    now.means().iter().zip(before.means()).any(|(now, before)| (now.value() - before.value()).abs() > 1e-12)
}

fn add_omitted(table: &mut Table, patterns: usize) {
    if patterns > MOST_PATTERNS {
        table.remark(
            "",
            &format!("and {}; --csv has them all", counted(patterns - MOST_PATTERNS, "more pattern")),
        );
    }
}

fn add_asynchronous_row(table: &mut Table, row: &AsynchronousRow) {
    let (mut label, perturbed) = (row.label(), !row.perturbations().is_empty());
    if let Some(refusal) = row.refusal() {
        return table.remark(&label, &format!("refused: {refusal}"));
    }
    let mut changes = row.changes();
    let patterns: Vec<_> = row.phenotypes().iter().map(|it| it.pattern()).collect();
    let is_same = changes.iter().all(|change| change.kind() == "kept");
    if perturbed && row.is_exact() && row.baseline().is_exact() && is_same {
        table.remark(&label, "the same phenotypes");
        if has_moved(row.effect(), row.baseline().effect()) {
            add_means(table, row.effect(), &patterns);
        }
        return;
    }
    if changes.len() > MOST_PATTERNS {
        changes.sort_by_key(|change| change.kind() == "kept");
    }
    for change in changes.iter().take(MOST_PATTERNS) {
        let figures = [rounded(change.count()), rounded(change.unperturbed())];
        let (figures, remark) = if perturbed { (&figures[..], change.kind()) } else { (&figures[..1], "") };
        table.push(&std::mem::take(&mut label), change.pattern(), figures, remark);
    }
    add_omitted(table, changes.len());
    add_means(table, row.effect(), &patterns);
    if !row.is_exact() {
        table.remark(&label, "incomplete: there may be more");
    }
}

/// `mark` goes before an interval.
fn add_row(table: &mut Table, row: &ScreenRow, mark: &str) {
    let (label, perturbed) = (row.label(), !row.perturbations().is_empty());
    if let Some(refusal) = row.refusal() {
        return table.remark(&label, &format!("refused: {refusal}"));
    }
    let mut changes = row.changes();
    let is_same = row.shift() == Some(0.0) && !has_moved(row.effect(), row.baseline().effect());
    if perturbed && row.is_exact() && row.baseline().is_exact() && is_same {
        return table.remark(&label, "no change");
    }
    if perturbed && changes.len() > MOST_PATTERNS {
        changes.sort_by(|a, b| b.difference().abs().total_cmp(&a.difference().abs()));
    }
    for (line, change) in changes.iter().take(MOST_PATTERNS).enumerate() {
        let phenotype = change.phenotype();
        let figures = [
            percent(phenotype.fraction()),
            percent(change.unperturbed()),
            format!("{:+.2}", 100.0 * change.difference()),
        ];
        let remark =
            phenotype.interval().map(|interval| format!("{mark}{}", estimate(interval))).unwrap_or_default();
        table.push(
            if line == 0 { &label } else { "" },
            phenotype.pattern(),
            &figures[..if perturbed { 3 } else { 1 }],
            &remark,
        );
    }
    add_omitted(table, changes.len());
    add_means(table, row.effect(), &row.phenotypes().iter().map(|it| it.pattern()).collect::<Vec<_>>());
}
