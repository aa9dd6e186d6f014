//! A finished screen as text for a person to read.

use std::io::{self, Write};

use kernsmith::attractors::{
    AsynchronousRow, AsynchronousScreen, Model, Readout, ScreenResult, ScreenRow, Variable,
};

use super::listing::{estimate, percent, rounded, write_model};
use super::states::write_list;
use super::table::Table;
use crate::figures::{counted, grouped};

/// Patterns that the table lists for one row.
const MOST_PATTERNS: usize = 16;

pub(super) fn write(out: &mut dyn Write, model: &Model, result: &ScreenResult) -> io::Result<()> {
    let rows: Vec<_> = result.rows().collect();
    let accuracy = accuracy(rows.iter().map(ScreenRow::is_exact));
    write_head(out, model, result.readout(), "synchronous")?;
    writeln!(out, "Screen:   {accuracy}; shares are of all states, and ~ is oscillating")?;
    for rows in rows.chunk_by(|_, next| !next.perturbations().is_empty()) {
        let mut table =
            Table::new("Perturbation", result.readout().variables(), &["Share", "Unperturbed", "Change"]);
        rows.iter().for_each(|row| add_row(&mut table, row));
        write_table(out, rows[0].condition(), &table)?;
    }
    Ok(())
}

pub(super) fn write_asynchronous(
    out: &mut dyn Write,
    model: &Model,
    result: &AsynchronousScreen,
) -> io::Result<()> {
    let rows: Vec<_> = result.rows().collect();
    let accuracy = accuracy(rows.iter().map(AsynchronousRow::is_exact));
    write_head(out, model, result.readout(), "asynchronous")?;
    writeln!(out, "Screen:   {accuracy}; ~ is oscillating")?;
    for rows in rows.chunk_by(|_, next| !next.perturbations().is_empty()) {
        let mut table =
            Table::new("Perturbation", result.readout().variables(), &["Attractors", "Unperturbed"]);
        rows.iter().for_each(|row| add_asynchronous_row(&mut table, row));
        write_table(out, rows[0].condition(), &table)?;
    }
    Ok(())
}

fn write_head(out: &mut dyn Write, model: &Model, readout: &Readout, update: &str) -> io::Result<()> {
    write_model(out, model.variables(), None, Some(update))?;
    write_list(out, "Readout: ", readout.variables().iter().map(Variable::label))?;
    if *readout == Readout::outputs(model) {
        writeln!(out, "          (the default; --readout NAME,... chooses others)")?;
    }
    Ok(())
}

fn accuracy(is_exact: impl ExactSizeIterator<Item = bool>) -> String {
    let (rows, exact) = (is_exact.len(), is_exact.filter(|&it| it).count());
    format!(
        "{}, {} exact",
        counted(rows, "row"),
        if exact == rows { "all".to_owned() } else { grouped(exact) }
    )
}

fn write_table(out: &mut dyn Write, condition: Option<&str>, table: &Table) -> io::Result<()> {
    writeln!(out)?;
    if let Some(name) = condition {
        writeln!(out, "Condition: {name}")?;
    }
    table.write(out)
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
    let is_same = changes.iter().all(|change| change.kind() == "kept");
    if perturbed && row.is_exact() && row.baseline().is_exact() && is_same {
        return table.remark(&label, "the same phenotypes");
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
    if !row.is_exact() {
        table.remark(&label, "incomplete: there may be more");
    }
}

fn add_row(table: &mut Table, row: &ScreenRow) {
    let (label, perturbed) = (row.label(), !row.perturbations().is_empty());
    if let Some(refusal) = row.refusal() {
        return table.remark(&label, &format!("refused: {refusal}"));
    }
    let mut changes = row.changes();
    if perturbed && row.is_exact() && row.baseline().is_exact() && row.shift() == Some(0.0) {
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
        let remark = phenotype
            .interval()
            .map(|interval| format!("sampled, {}", estimate(interval)))
            .unwrap_or_default();
        table.push(
            if line == 0 { &label } else { "" },
            phenotype.pattern(),
            &figures[..if perturbed { 3 } else { 1 }],
            &remark,
        );
    }
    add_omitted(table, changes.len());
}
