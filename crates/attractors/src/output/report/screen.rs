//! The sections of a screen that has shares: a synchronous or a stochastic one.

use super::matrix::{self, Line};
use super::page::Section;
use super::sections::{HeatMaps, MOST_LINES, MOST_PAIR_LINES, attractors};
use super::{Figure, Scene, scores};
use crate::study::screen::{RowSummary, ScreenResult, ScreenRow};

pub(super) fn sections(
    scene: &Scene,
    result: &ScreenResult,
    in_chosen_order: bool,
    maps: HeatMaps,
) -> Vec<Section> {
    let (rows, summaries): (Vec<_>, _) = (result.rows().collect(), result.summaries());
    let groups: Vec<_> = rows.chunk_by(|_, next| !next.perturbations().is_empty()).collect();
    let facts = match result.time().zip(rows[0].samples()) {
        Some((time, runs)) => format!("Stochastic update; {runs} runs a row, at time {time}"),
        None => "Synchronous update".to_owned(),
    };
    let mut sections = Vec::new();
    for ((number, rows), summaries) in (1..).zip(&groups).zip(RowSummary::by_condition(&summaries)) {
        let scene = Scene { condition: rows[0].condition().map(|name| (number, name)), ..*scene };
        let heading = |what: &str| {
            rows[0]
                .condition()
                .map_or_else(|| what.to_owned(), |name| format!("{name}: {}", what.to_lowercase()))
        };
        let mut figures = matrices(&scene, result, rows, &facts, in_chosen_order);
        let means = scores::figures(&scene, &result.screen, summaries, &facts, in_chosen_order);
        // With a score, they are what was asked for.
        let place = if result.screen.score().is_some() { 0 } else { figures.len() };
        figures.splice(place..place, means);
        sections.push(Section { closed: number > 1, ..Section::new(&heading("Screen"), figures) });
        if let Some(landscape) = rows[0].landscape() {
            let maps = HeatMaps { cells: maps.cells / groups.len(), ..maps };
            let section = attractors(&scene, landscape, Some((result.readout(), rows[0].phenotypes())), maps);
            sections.push(Section { heading: heading("Unperturbed"), closed: number > 1, ..section });
        }
    }
    sections
}

/// `rows` are those of one condition, the unperturbed first.
fn matrices<'a>(
    scene: &Scene,
    result: &ScreenResult,
    rows: &[ScreenRow<'a>],
    facts: &str,
    in_chosen_order: bool,
) -> Vec<Figure> {
    let ranked = |of_pairs: bool| {
        let rank = |row: &ScreenRow<'a>| {
            let places = row
                .perturbations()
                .iter()
                .map(|one| scene.chosen.iter().position(|&index| index == one.index));
            let first = places.collect::<Option<Vec<_>>>()?[0];
            Some((
                if in_chosen_order && !of_pairs { first as f64 } else { -row.shift().unwrap_or(0.0) },
                *row,
            ))
        };
        let mut ranked: Vec<_> =
            rows[1..].iter().filter(|row| row.singles().is_some() == of_pairs).filter_map(rank).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, row)| row).collect::<Vec<_>>()
    };
    let (singles, pairs) = (ranked(false), ranked(true));
    let shown =
        rows[..1].iter().chain(singles.iter().take(MOST_LINES)).chain(pairs.iter().take(MOST_PAIR_LINES));
    let lines: Vec<_> = shown.map(|row| Line::of_row(*row)).collect();
    let whole = if result.time().is_some() { "runs" } else { "all states" };
    let start = |title, note: String| {
        let mut canvas = scene.canvas_with(title, facts, scene.model.variables());
        canvas.note(&note);
        if lines.len() < rows.len() {
            canvas.note(&format!("{} of {} rows are drawn; the JSON has all.", lines.len(), rows.len()));
        }
        canvas
    };

    let mut by_pattern = start(
        "Phenotypes by perturbation",
        format!("Each cell is the share of {whole} that end in the pattern above it."),
    );
    matrix::patterns(&mut by_pattern, scene.shades, result.readout(), &lines, true);
    let mut by_variable = start(
        "Readouts by perturbation",
        format!("Each cell is divided by the shares of {whole} that end with the variable at each level."),
    );
    matrix::variables(&mut by_variable, scene.shades, result.readout(), &lines);
    let mut figures =
        vec![by_pattern.finish(scene.name("screen")), by_variable.finish(scene.name("screen-readouts"))];
    if !pairs.is_empty() && result.screen.score().is_none() {
        let mut canvas = scene.canvas_with("Pairs of perturbations", facts, scene.model.variables());
        canvas.note(&format!("The share of {whole} that shifts to another phenotype. Single perturbations are on the diagonal; ≈ is sampled."));
        canvas.note("A screen with a score has the synergy of each pair here.");
        matrix::pairs(&mut canvas, &singles, &pairs);
        figures.push(canvas.finish(scene.name("screen-pairs")));
    }
    figures
}
