//! Heat maps of states: a column for each variable, and a row for each step or pattern.

use std::collections::BTreeMap;
use std::ops::Range;

use super::bars::{kind, overlap};
use super::canvas::{Canvas, Font};
use super::numbers::{counted, percent};
use super::{Figure, Scene};
use crate::study::readout::Behaviour;
use crate::synchronous::result::Landscape;
use crate::synchronous::simulation::Trajectory;

/// Steps that are drawn of one cycle or path.
const MOST_STEPS: usize = 100;
/// Attractors share a sheet, and its names, until it has this many rows.
pub(super) const SHEET_ROWS: usize = 50;
/// A label costs as much as a row or two, however few the variables.
pub(super) const LABEL_CELLS: usize = 500;

/// Consecutive states under one label.
struct Block {
    label: String,
    first_step: usize,
    states: Vec<Vec<Behaviour>>,
    left_out: usize,
}

fn steady(state: impl AsRef<[u8]>) -> Vec<Behaviour> {
    state.as_ref().iter().copied().map(Behaviour::Steady).collect()
}

/// Cuts the attractors into sheets, leaving off the smallest when `cells` have been spent.
pub(super) fn sheets(scene: &Scene, landscape: &Landscape, mut cells: usize) -> Vec<Range<usize>> {
    let (mut sheets, mut rows) = (Vec::<Range<usize>>::new(), SHEET_ROWS);
    for (place, attractor) in landscape.attractors().enumerate() {
        let steps = attractor.period().min(MOST_STEPS);
        cells = cells.saturating_sub(steps * scene.chosen.len() + LABEL_CELLS);
        rows += steps;
        match sheets.last_mut() {
            Some(_) if cells == 0 => break,
            Some(sheet) if rows <= SHEET_ROWS => sheet.end += 1,
            _ => {
                sheets.push(place..place + 1);
                rows = steps;
            }
        }
    }
    sheets
}

pub(super) fn attractors(scene: &Scene, landscape: &Landscape, places: Range<usize>) -> Figure {
    let (first, last) = (places.start + 1, places.end);
    let (title, name) = match places.len() {
        1 => (format!("Attractor {first}"), format!("attractor-{first}")),
        _ => (format!("Attractors {first} to {last}"), format!("attractors-{first}-{last}")),
    };
    let blocks = (first..=last).zip(landscape.attractors().skip(places.start)).map(|(number, attractor)| {
        let about = if landscape.is_exact() { "" } else { "≈ " };
        Block {
            label: format!(
                "{number}: {}, {about}{}{}",
                kind(attractor.period()),
                percent(attractor.fraction()),
                overlap(attractor)
            ),
            first_step: 1,
            states: attractor.states().take(MOST_STEPS).map(steady).collect(),
            left_out: attractor.period().saturating_sub(MOST_STEPS),
        }
    });
    draw(scene, scene.canvas(&title, Some(landscape)), &blocks.collect::<Vec<_>>(), true)
        .finish(scene.name(&name))
}

pub(super) fn trajectory(scene: &Scene, trajectory: &Trajectory) -> Figure {
    let block = |label, steps: Range<usize>| Block {
        label,
        first_step: steps.start,
        states: trajectory.states().skip(steps.start).take(steps.len().min(MOST_STEPS)).map(steady).collect(),
        left_out: steps.len().saturating_sub(MOST_STEPS),
    };
    let all = trajectory.states().len();
    let mut blocks = match trajectory.transient() {
        Some(steps) => vec![
            block(format!("path of {}", counted(steps, "step")), 0..steps),
            block(kind(all - steps), steps..all),
        ],
        None => vec![block("no attractor yet".to_owned(), 0..all)],
    };
    blocks.retain(|block| !block.states.is_empty());
    draw(scene, scene.canvas("Trajectory", None), &blocks, true).finish(scene.name("trajectory"))
}

/// A row for each labelled pattern.
pub(super) fn patterns(scene: &Scene, canvas: Canvas, rows: &[(String, Vec<Behaviour>)]) -> Canvas {
    let blocks = rows.iter().cloned().map(|(label, row)| Block {
        label,
        first_step: 1,
        states: vec![row],
        left_out: 0,
    });
    draw(scene, canvas, &blocks.collect::<Vec<_>>(), false)
}

fn draw(scene: &Scene, mut canvas: Canvas, blocks: &[Block], has_steps: bool) -> Canvas {
    let cell = if scene.chosen.len() > 60 { 11.0 } else { 16.0 };
    canvas.legend(scene.shades.legend(!has_steps));
    let last_steps = blocks.iter().map(|block| (block.first_step + block.states.len()).to_string());
    let left =
        Font::LABEL.widest(blocks.iter().map(|block| &block.label)) + Font::NOTE.widest(last_steps) + 16.0;
    let mut top = canvas.column_heads(left, cell, &scene.labels());
    if has_steps {
        canvas.text(left - 4.0, top - 9.0, "step", Font::NOTE.right());
    }
    for block in blocks {
        canvas.text(0.0, top + cell / 2.0, &block.label, Font::LABEL);
        draw_block(scene, &mut canvas, block, (left, top), cell);
        top += block.states.len() as f64 * cell + 4.0;
        if block.left_out > 0 {
            canvas.text(
                left,
                top + 4.0,
                &format!("and {} not drawn", counted(block.left_out, "more step")),
                Font::NOTE,
            );
            top += 16.0;
        }
    }
    canvas
}

/// One path for each level, with runs of a level merged, keeps a thousand attractors to a few megabytes.
fn draw_block(scene: &Scene, canvas: &mut Canvas, block: &Block, (left, top): (f64, f64), cell: f64) {
    let (columns, rows) = (scene.chosen.len(), block.states.len());
    let (width, height) = (columns as f64 * cell, rows as f64 * cell);
    canvas.rect(left, top, width, height, &scene.shades.fill(Behaviour::Steady(0)));
    let mut paths = BTreeMap::<Behaviour, String>::new();
    for (column, &index) in scene.chosen.iter().enumerate() {
        let (x, mut y) = (left + column as f64 * cell, top);
        for run in block.states.chunk_by(|a, b| a[index] == b[index]) {
            let length = run.len() as f64 * cell;
            if run[0][index] != Behaviour::Steady(0) {
                *paths.entry(run[0][index]).or_default() += &format!("M{x} {y}h{cell}v{length}h-{cell}z");
            }
            y += length;
        }
    }
    for (level, path) in paths {
        canvas.markup(format!(r#"<path d="{path}" fill="{}"/>"#, scene.shades.fill(level)));
    }
    // A dashed line as thick as the block is all the gaps between its columns, or between its rows.
    for (path, thickness) in [
        (format!("M{left} {}h{width}", top + height / 2.0), height),
        (format!("M{} {top}v{height}", left + width / 2.0), width),
    ] {
        canvas.markup(format!(
            r#"<path d="{path}" stroke="white" stroke-width="{thickness}" stroke-dasharray="1 {}"/>"#,
            cell - 1.0
        ));
    }
    for (row, state) in block.states.iter().enumerate() {
        let middle = top + (row as f64 + 0.5) * cell;
        if rows > 1 || block.first_step != 1 {
            canvas.text(left - 4.0, middle, &(block.first_step + row).to_string(), Font::NOTE.right());
        }
        // More than three shades are hard to tell apart.
        for (column, &index) in scene.chosen.iter().enumerate().filter(|_| scene.shades.top > 2) {
            let font = Font::CELL.colour(scene.shades.ink(state[index]));
            canvas.text(
                left + (column as f64 + 0.5) * cell + 0.5,
                middle + 0.5,
                &state[index].to_string(),
                font,
            );
        }
    }
}
