//! Bar charts of shares: of the attractors, and of the phenotypes.

use super::canvas::{Canvas, Font, shortened};
use super::numbers::{counted, percent};
use super::palette::{BLUE, FAINT, INK, ORANGE, RULE, Shades};
use super::{Figure, Scene};
use crate::study::readout::{Behaviour, Phenotype, Readout};
use crate::synchronous::result::{Attractor, Landscape};

/// Smaller shares are summed in one more bar.
const MOST_BARS: usize = 24;
const PITCH: f64 = 18.0;
const LENGTH: f64 = 440.0;
const AXIS: &str = "Share of all states";

pub(super) struct Bar {
    pub(super) label: String,
    pub(super) fraction: f64,
    pub(super) interval: Option<(f64, f64)>,
    pub(super) colour: &'static str,
}

pub(super) fn basins(scene: &Scene, landscape: &Landscape) -> Figure {
    let mut canvas = scene.canvas("Basins of attraction", Some(landscape));
    canvas.legend([(BLUE, "fixed point"), (ORANGE, "cycle")]);
    let bars = (1..).zip(landscape.attractors()).map(|(number, attractor)| Bar {
        label: format!("Attractor {number}: {}{}", kind(attractor.period()), overlap(attractor)),
        fraction: attractor.fraction(),
        interval: attractor.interval(),
        colour: if attractor.period() == 1 { BLUE } else { ORANGE },
    });
    let bars = folded(bars, "attractor");
    let (left, top) = (Font::LABEL.widest(bars.iter().map(|bar| &bar.label)) + 10.0, canvas.bottom() + 10.0);
    draw(&mut canvas, &bars, (left, top), AXIS);
    canvas.finish(scene.name("basins"))
}

pub(super) fn phenotypes(
    scene: &Scene,
    landscape: &Landscape,
    readout: &Readout,
    phenotypes: &[Phenotype],
) -> Figure {
    let mut canvas = scene.canvas("Phenotypes", Some(landscape));
    canvas.legend(scene.shades.legend(true));
    let bars = (1..).zip(phenotypes).map(|(number, phenotype)| Bar {
        label: format!("Phenotype {number}: {}", counted(phenotype.attractor_count(), "attractor")),
        fraction: phenotype.fraction(),
        interval: phenotype.interval(),
        colour: if phenotype.pattern().contains(&Behaviour::Oscillating) { ORANGE } else { BLUE },
    });
    let bars = folded(bars, "phenotype");
    let left = Font::LABEL.widest(bars.iter().map(|bar| &bar.label)) + 10.0;
    let names: Vec<_> = readout.variables().iter().map(|variable| shortened(variable.label())).collect();
    let top = canvas.column_heads(left, PITCH, &names);
    for (row, phenotype) in phenotypes.iter().take(MOST_BARS).enumerate() {
        for (column, &behaviour) in phenotype.pattern().iter().enumerate() {
            let (x, y) = (left + column as f64 * PITCH, top + row as f64 * PITCH);
            behaviour_cell(&mut canvas, scene.shades, behaviour, (x, y), (PITCH, PITCH));
        }
    }
    draw(&mut canvas, &bars, (left + names.len() as f64 * PITCH + 14.0, top), AXIS);
    canvas.finish(scene.name("phenotypes"))
}

pub(super) fn kind(period: usize) -> String {
    if period == 1 { "fixed point".to_owned() } else { format!("cycle of {period}") }
}

/// What ends the label of a cycle that was checked against asynchronous update.
pub(super) fn overlap(attractor: Attractor) -> String {
    let overlap = attractor.asynchronous().filter(|_| attractor.period() > 1);
    overlap.map(|overlap| format!(", {overlap}")).unwrap_or_default()
}

pub(super) fn behaviour_cell(
    canvas: &mut Canvas,
    shades: Shades,
    behaviour: Behaviour,
    (x, y): (f64, f64),
    (width, height): (f64, f64),
) {
    canvas.rect(x, y, width - 1.0, height - 1.0, &shades.fill(behaviour));
    canvas.text(
        x + (width - 1.0) / 2.0,
        y + (height - 1.0) / 2.0,
        &behaviour.to_string(),
        Font::CELL.colour(shades.ink(behaviour)),
    );
}

pub(super) fn folded(mut bars: impl Iterator<Item = Bar>, noun: &str) -> Vec<Bar> {
    let mut shown: Vec<_> = bars.by_ref().take(MOST_BARS).collect();
    let (count, fraction) = bars.fold((0, 0.0), |(count, sum), bar| (count + 1, sum + bar.fraction));
    let label = counted(count, &format!("more {noun}"));
    shown.extend((count > 0).then_some(Bar { label, fraction, interval: None, colour: RULE }));
    shown
}

/// The axis fits the largest of the single bars. A sum of small ones that is longer runs off its end.
pub(super) fn draw(canvas: &mut Canvas, bars: &[Bar], (left, top): (f64, f64), axis: &str) {
    let reach = |bar: &Bar| bar.interval.map_or(bar.fraction, |(_, high)| high);
    let largest = bars.iter().take(MOST_BARS).map(reach).fold(1e-9, f64::max);
    let steps = (-9..=0).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| (digit * 10f64.powi(power), power)));
    let (step, power) =
        steps.into_iter().find(|(step, _)| step * 5.0 >= largest * 0.999).unwrap_or((0.2, -1));
    let ticks = (largest * 0.999 / step).ceil();
    let place = |fraction: f64| left + LENGTH * (fraction / (ticks * step)).min(1.0);
    let foot = top + bars.len() as f64 * PITCH + 3.0;
    for tick in (0..=ticks as u8).map(|tick| f64::from(tick) * step) {
        canvas.stroke(&format!("M{:.1} {top}V{foot}", place(tick)), RULE);
        let decimals = (-power - 2).max(0) as usize;
        canvas.text(place(tick), foot + 9.0, &format!("{:.decimals$}%", 100.0 * tick), Font::NOTE.centred());
    }
    canvas.text(left + LENGTH / 2.0, foot + 25.0, axis, Font::NOTE.centred());
    for (row, bar) in bars.iter().enumerate() {
        let middle = top + (row as f64 + 0.5) * PITCH - 0.5;
        canvas.text(0.0, middle, &bar.label, Font::LABEL);
        canvas.rect(left, middle - 6.5, (place(bar.fraction) - left).max(1.0), 13.0, bar.colour);
        let mut value = percent(bar.fraction);
        if let Some((low, high)) = bar.interval {
            canvas.stroke(&format!("M{:.1} {}v8v-4H{:.1}v4v-8", place(low), middle - 4.0, place(high)), INK);
            value = format!("≈ {value}");
        }
        if bar.fraction > ticks * step * 1.002 {
            canvas.stroke(&format!("M{} {}l6 -17m4 0l-6 17", left + LENGTH - 24.0, middle + 8.5), FAINT);
        }
        canvas.text(place(reach(bar)) + 5.0, middle, &value, Font::LABEL);
    }
}
