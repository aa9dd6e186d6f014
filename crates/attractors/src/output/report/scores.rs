//! A screen's mean levels, scores and synergies, which are drawn alike under every update.

use super::canvas::{Canvas, Font, shortened};
use super::matrix::{COLUMN, MOST_PAIRED, PITCH};
use super::numbers::brief;
use super::palette::{BLANK, BLUE, FAINT, INK, PURPLE, RULE, RUST, blend};
use super::sections::{MOST_LINES, MOST_PAIR_LINES};
use super::{Figure, Scene};
use crate::study::score::Score;
use crate::study::screen::{Measure, RowSummary, Screen};

/// Up to so many singles, the cells of the pairs are large enough for numbers.
const MOST_NUMBERED: usize = 24;
const BAR: f64 = 260.0;

/// `screen-means`, and with a score and pairs `screen-pairs`. `rows` are those of one condition, and `facts`
/// name the update.
pub(super) fn figures(
    scene: &Scene,
    screen: &Screen,
    rows: &[RowSummary],
    facts: &str,
    in_chosen_order: bool,
) -> Vec<Figure> {
    let place = |row: &RowSummary| {
        let places = row.perturbations.iter().map(|one| scene.chosen.iter().position(|&it| it == one.index));
        places.collect::<Option<Vec<_>>>()?.first().copied()
    };
    let (mut singles, mut pairs): (Vec<_>, Vec<_>) = (0..rows.len())
        .filter(|&row| place(&rows[row]).is_some())
        .partition(|&row| rows[row].singles.is_none());
    if in_chosen_order {
        singles.sort_by_key(|&row| place(&rows[row]));
    }
    let change = |row: usize| {
        let (now, before) = (rows[row].effect, rows[0].effect);
        let means =
            now.means().iter().zip(before.means()).map(|(now, before)| (now.value() - before.value()).abs());
        now.score()
            .zip(before.score())
            .map_or(means.sum(), |(now, before)| (now.value() - before.value()).abs())
    };
    let synergy = |row: usize| rows[row].effect.best_single().map_or(f64::NEG_INFINITY, |it| it.value());
    pairs.sort_by(|&a, &b| synergy(b).total_cmp(&synergy(a)).then_with(|| change(b).total_cmp(&change(a))));
    let mut ranked = singles.clone();
    if !in_chosen_order {
        ranked.sort_by(|&a, &b| change(b).total_cmp(&change(a)));
    }
    let lines = [0].iter().chain(ranked.iter().take(MOST_LINES)).chain(pairs.iter().take(MOST_PAIR_LINES));
    let lines: Vec<_> = lines.map(|&row| &rows[row]).collect();

    let start = |title| {
        let mut canvas = scene.canvas_with(title, facts, scene.model.variables());
        if let Some(score) = screen.score() {
            canvas.note(&format!("Score: {}", shortened(&score.to_string())));
        }
        canvas
    };
    let mut canvas = start("Mean levels by perturbation");
    if lines.len() < rows.len() {
        canvas.note(&format!(
            "{} of {} rows are drawn; the CSV and the JSON have all.",
            lines.len(),
            rows.len()
        ));
    }
    draw_means(&mut canvas, screen, &lines);
    let mut figures = vec![canvas.finish(scene.name("screen-means"))];
    if screen.score().is_some() && !pairs.is_empty() {
        let mut canvas = start("Synergy of pairs");
        draw_pairs(&mut canvas, rows, singles, &pairs);
        figures.push(canvas.finish(scene.name("screen-pairs")));
    }
    figures
}

fn described(measure: Option<Measure>) -> String {
    let Some(measure) = measure else { return "unknown".to_owned() };
    let interval = measure.interval().map(|(low, high)| format!(" ({} to {})", brief(low), brief(high)));
    brief(measure.value()) + &interval.unwrap_or_default()
}

fn draw_means(canvas: &mut Canvas, screen: &Screen, lines: &[&RowSummary]) {
    let variables = screen.readout().variables();
    let labels: Vec<_> = lines.iter().map(|line| shortened(&line.label)).collect();
    let left = Font::LABEL.bold(true).widest(&labels) + 14.0;
    let names: Vec<_> = variables.iter().map(|variable| shortened(variable.label())).collect();
    let top = canvas.column_heads(left, COLUMN, &names);
    for (row, (line, label)) in lines.iter().zip(&labels).enumerate() {
        let y = top + row as f64 * PITCH;
        canvas.text(left - 6.0, y + PITCH / 2.0, label, Font::LABEL.right().bold(row == 0));
        if line.effect.means().is_empty() {
            let cause = if line.refusal.is_some() { "refused" } else { "unknown" };
            canvas.text(left, y + PITCH / 2.0, cause, Font::NOTE);
        }
        for (column, (mean, variable)) in line.effect.means().iter().zip(variables).enumerate() {
            let (x, part) =
                (left + column as f64 * COLUMN, mean.value() / f64::from(variable.levels.max(2) - 1));
            canvas.rect(x, y, COLUMN - 1.0, PITCH - 1.0, &blend("#e3eaf3", "#17508f", part));
            let font = Font::CELL.colour(if part > 0.65 { "white" } else { INK });
            canvas.text(x + COLUMN / 2.0, y + PITCH / 2.0 - 0.5, &brief(mean.value()), font);
        }
    }
    if let Some(score) = screen.score() {
        draw_bars(canvas, score, lines, (left + variables.len() as f64 * COLUMN + 16.0, top));
    }
}

fn draw_bars(canvas: &mut Canvas, score: &Score, lines: &[&RowSummary], (left, top): (f64, f64)) {
    let bounds = lines.iter().filter_map(|line| line.effect.score()).map(|score| score.bounds());
    let (low, high) = bounds.fold((0.0f64, 0.0f64), |all, one| (all.0.min(one.0), all.1.max(one.1)));
    let (low, high) = if low < high { (low, high) } else { score.range() };
    let x = |value: f64| left + BAR * (value - low) / (high - low).max(f64::MIN_POSITIVE);
    canvas.text(left + BAR + 10.0, top - 10.0, "Score", Font::LABEL.bold(true));
    for (row, line) in lines.iter().enumerate() {
        let (Some(score), y) = (line.effect.score(), top + row as f64 * PITCH) else { continue };
        let (from, to) = (x(score.value().min(0.0)), x(score.value().max(0.0)));
        let fill = if line.effect.best_single().is_some_and(|it| it.bounds().0 > 0.0) { RUST } else { BLUE };
        // A score of 0 still shows its colour.
        let spare = if score.value() == 0.0 { 2.0 } else { 0.0 };
        canvas.rect(from - spare, y + 2.0, to - from + 2.0 * spare, PITCH - 5.0, fill);
        if let Some((low, high)) = score.interval() {
            canvas.stroke(&format!("M{:.1} {:.1}H{:.1}", x(low), y + PITCH / 2.0 - 0.5, x(high)), INK);
        }
        canvas.text(left + BAR + 10.0, y + PITCH / 2.0, &described(Some(score)), Font::LABEL);
    }
    canvas.stroke(&format!("M{:.1} {top}v{}", x(0.0), lines.len() as f64 * PITCH), FAINT);
    if lines.iter().any(|line| line.singles.is_some()) {
        canvas.legend([(RUST, "a pair that scores below both its singles")]);
    }
}

/// `pairs` are by falling synergy.
fn draw_pairs(canvas: &mut Canvas, rows: &[RowSummary], mut singles: Vec<usize>, pairs: &[usize]) {
    let mut places: Vec<Option<f64>> = vec![None; rows.len()];
    if singles.len() > MOST_PAIRED {
        canvas.note(&format!(
            "Of {} perturbations, the {MOST_PAIRED} in the strongest pairs are drawn.",
            singles.len()
        ));
        let strongest = pairs.iter().flat_map(|&row| rows[row].singles).flatten();
        singles = strongest.filter(|&row| places[row].replace(0.0).is_none()).take(MOST_PAIRED).collect();
        places.fill(None);
    }
    singles.iter().zip(0..).for_each(|(&row, place)| places[row] = Some(f64::from(place)));
    let drawn = pairs.iter().filter_map(|&row| {
        let [a, b] = rows[row].singles?.map(|single| places[single]);
        Some((&rows[row], a?.min(b?), a?.max(b?)))
    });
    let synergies =
        drawn.clone().flat_map(|(row, ..)| [row.effect.best_single(), row.effect.bliss()]).flatten();
    let is_clear = |it: &Measure| it.bounds().0 > 0.0 || it.bounds().1 < 0.0;
    // Each sign has its own scale, so that one strong antagonism does not wash out the synergies.
    let clear = synergies.clone().filter(is_clear).map(|it| it.value());
    let (least, most) = clear.fold((0.0f64, 0.0f64), |(least, most), it| (least.min(it), most.max(it)));
    let strength = |value: f64| (value / if value > 0.0 { most } else { least }).sqrt().min(1.0);
    let fill = |value: f64| blend(BLANK, if value > 0.0 { RUST } else { PURPLE }, strength(value));

    canvas.note("Below the diagonal: how far a pair scores below its best single.");
    canvas.note("Above it: how far a pair scores below Bliss independence. On it: each single's score.");
    let is_sampled = synergies.clone().any(|it| it.interval().is_some());
    let side = |parts: [f64; 2], end: f64, word: &'static str| {
        let entry =
            move |part: f64| (fill(part * end), brief(part * end) + if part == 1.0 { word } else { "" });
        parts.into_iter().filter(move |_| end != 0.0).map(entry)
    };
    let neither = (BLANK.to_owned(), if is_sampled { "0 is in the 95% interval" } else { "0" }.to_owned());
    let antagonism = side([1.0, 0.25], least, " (antagonism)");
    canvas.legend(antagonism.chain([neither]).chain(side([0.25, 1.0], most, " (synergy)")));

    let is_numbered = singles.len() <= MOST_NUMBERED;
    let (width, height) = if is_numbered { (COLUMN, 22.0) } else { (12.0, 12.0) };
    let names: Vec<_> = singles.iter().map(|&row| shortened(&rows[row].label)).collect();
    let left = Font::LABEL.widest(&names) + 10.0;
    let top = canvas.column_heads(left, width, &names);
    let cell = |canvas: &mut Canvas,
                (column, line): (f64, f64),
                fill: &str,
                measure: Option<Measure>,
                font: Font| {
        let (x, y) = (left + column * width, top + line * height);
        canvas.rect(x, y, width - 1.0, height - 1.0, fill);
        if is_numbered || measure.is_none() {
            let text = measure.map_or("?".to_owned(), |it| brief(it.value()));
            canvas.text(x + width / 2.0, y + height / 2.0 - 0.5, &text, font);
        }
    };
    for ((&row, name), place) in singles.iter().zip(&names).zip((0..).map(f64::from)) {
        let score = rows[row].effect.score();
        canvas.text(left - 6.0, top + (place + 0.5) * height, name, Font::LABEL.right());
        canvas.with_tip(&format!("{name}: score {}", described(score)), |canvas| {
            cell(canvas, (place, place), RULE, score, Font::CELL.bold(true));
        });
    }
    for (row, first, second) in drawn {
        let (best_single, bliss) = (row.effect.best_single(), row.effect.bliss());
        let [score, against_best, against_bliss] = [row.effect.score(), best_single, bliss].map(described);
        let tip = format!(
            "{}: score {score}, best single {against_best}, Bliss {against_bliss}",
            shortened(&row.label)
        );
        canvas.with_tip(&tip, |canvas| {
            for (at, synergy) in [((first, second), best_single), ((second, first), bliss)] {
                let (fill, ink) = match synergy.filter(is_clear).map(|it| it.value()) {
                    Some(value) => (fill(value), if strength(value) > 0.75 { "white" } else { INK }),
                    None => (BLANK.to_owned(), FAINT),
                };
                cell(canvas, at, &fill, synergy, Font::CELL.colour(ink));
            }
        });
    }
}
