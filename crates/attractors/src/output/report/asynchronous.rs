//! The sections for asynchronous attractors, trap spaces and fixed points, and for an asynchronous screen.

use std::cmp::Reverse;

use num_bigint::BigUint;

use super::counts::{self, Line};
use super::numbers::{counted, magnitude};
use super::page::Section;
use super::palette::Shades;
use super::sections::MOST_LINES;
use super::{Scene, heat_map, scores};
use crate::asynchronous::listing::{Listing, PhenotypeCount};
use crate::model::Variable;
use crate::output::json::listing::Listed;
use crate::study::readout::{Behaviour, Readout};
use crate::study::screen::{AsynchronousRow, AsynchronousScreen, RowSummary};

/// Items of one listing that are drawn.
const MOST_ITEMS: usize = 1000;

/// What is drawn of a [`Listing`] of any kind.
#[derive(Clone, Debug)]
pub(super) struct Excerpt<'a> {
    noun: &'static str,
    unsteady: &'static str,
    pub(super) is_asynchronous: bool,
    variables: &'a [Variable],
    condition: Option<&'a str>,
    found: &'a BigUint,
    /// Each with its label.
    items: Vec<(String, Vec<Behaviour>)>,
    open: Vec<&'a [(u8, u8)]>,
    readout: Option<&'a Readout>,
    phenotypes: &'a [PhenotypeCount],
}

fn behaviours(ranges: &[(u8, u8)]) -> Vec<Behaviour> {
    ranges.iter().map(|&(low, high)| Behaviour::of_level((low == high).then_some(low))).collect()
}

impl<'a> Excerpt<'a> {
    pub(super) fn of<T: Listed>(listing: &'a Listing<T>) -> Self {
        let row = |(item, number): (&T, usize)| {
            let label = match (item.size(), T::UPDATE) {
                (Some(states), _) if states.bits() == 1 => format!("{number}: fixed point"),
                (Some(states), _) => format!("{number}: {} states", magnitude(states)),
                (None, Some(_)) => format!("{number}: states not counted"),
                (None, None) => number.to_string(),
            };
            (label, behaviours(&item.ranges()))
        };
        Self {
            noun: listing.noun(),
            unsteady: T::UNSTEADY,
            is_asynchronous: T::UPDATE.is_some(),
            variables: listing.variables(),
            condition: listing.condition(),
            found: listing.found(),
            items: listing.items().iter().zip(1..=MOST_ITEMS).map(row).collect(),
            open: listing.open().collect(),
            readout: listing.readout(),
            phenotypes: listing.phenotypes(),
        }
    }

    fn title(&self) -> String {
        format!("{}{}s", self.noun[..1].to_uppercase(), &self.noun[1..])
    }

    fn update(&self) -> &'static str {
        if self.is_asynchronous { "Asynchronous update" } else { "Any update" }
    }

    fn summary(&self) -> String {
        let plural = if self.found.bits() == 1 { "" } else { "s" };
        let found = format!("{} {}{plural}", magnitude(self.found), self.noun);
        match self.open.is_empty() {
            true => format!("{found}, and there are no others"),
            false => format!("{found} so far; incomplete, so the open regions may hold more"),
        }
    }

    /// It draws no more than `most` items.
    fn section(&self, scene: &Scene, most: usize) -> Section {
        let (title, facts) = (self.title(), format!("{}; {}", self.update(), self.summary()));
        let drawn = &self.items[..self.items.len().min(most)];
        let sheet = |(place, rows): (usize, &[(String, Vec<Behaviour>)])| {
            let (first, last) = (place * heat_map::SHEET_ROWS + 1, place * heat_map::SHEET_ROWS + rows.len());
            let canvas = scene.canvas_with(&format!("{title} {first} to {last}"), &facts, self.variables);
            let name = format!("{}-{first}-{last}", title.to_lowercase().replace(' ', "-"));
            heat_map::patterns(scene, canvas, rows).finish(scene.name(&name))
        };
        let mut sheets = drawn.chunks(heat_map::SHEET_ROWS).enumerate().map(sheet);
        let mut section = Section::new(self.condition.unwrap_or(&title), sheets.next().into_iter().collect());
        section.folded.extend(sheets);
        section.notes.push(format!("{}.", self.summary()));
        section
            .notes
            .extend(self.condition.map(|_| format!("Fixed: {}", super::page::fixed(self.variables))));
        if *self.found > BigUint::from(drawn.len()) {
            section.notes.push(format!("The heat maps have {} of them.", drawn.len()));
        }
        if !self.open.is_empty() {
            let regions = self.open.iter().zip(1..=heat_map::SHEET_ROWS.min(most));
            let rows: Vec<_> =
                regions.map(|(region, number)| (number.to_string(), behaviours(region))).collect();
            let scene = Scene { shades: Shades { unsteady: "free", ..scene.shades }, ..*scene };
            let title = format!("{} of {}", rows.len(), counted(self.open.len(), "open region"));
            let canvas = scene.canvas_with(&title, &facts, self.variables);
            section
                .figures
                .push(heat_map::patterns(&scene, canvas, &rows).finish(scene.name("open-regions")));
        }
        section
    }
}

/// The conditions share the heat maps' `cells`.
pub(super) fn listings(scene: &Scene, listings: &[Excerpt], cells: usize) -> Vec<Section> {
    let Some(first) = listings.first() else { return Vec::new() };
    let scene = Scene { shades: Shades { unsteady: first.unsteady, ..scene.shades }, ..*scene };
    let mut sections = Vec::new();
    if let Some(readout) = first.readout {
        let lines: Vec<_> = listings
            .iter()
            .map(|it| {
                let flaw = (!it.open.is_empty()).then_some("incomplete");
                Line::new(it.condition.unwrap_or(&it.title()), it.phenotypes, flaw)
            })
            .collect();
        let mut canvas = scene.canvas_with("Phenotypes", first.update(), scene.model.variables());
        canvas.note(&format!("Each cell counts the {}s that show the pattern above it.", first.noun));
        counts::draw(&mut canvas, scene.shades, readout, &lines, false);
        sections.push(Section::new("Phenotypes", vec![canvas.finish("phenotypes".to_owned())]));
    }
    let most = (cells / listings.len() / (scene.chosen.len() + heat_map::LABEL_CELLS)).max(1);
    for (number, listing) in (1..).zip(listings) {
        let scene = Scene { condition: listing.condition.map(|name| (number, name)), ..scene };
        sections.push(Section { closed: number > 1, ..listing.section(&scene, most) });
    }
    sections
}

pub(super) fn screen(scene: &Scene, result: &AsynchronousScreen, in_chosen_order: bool) -> Vec<Section> {
    let rank = |row: &AsynchronousRow| {
        let places =
            row.perturbations().iter().map(|one| scene.chosen.iter().position(|&it| it == one.index));
        let places = places.collect::<Option<Vec<_>>>()?;
        let changed = row.changes().iter().filter(|change| change.kind() != "kept").count();
        Some((places.len(), Reverse(if in_chosen_order { 0 } else { changed }), places))
    };
    let (rows, summaries): (Vec<_>, _) = (result.rows().collect(), result.summaries());
    let groups = rows.chunk_by(|_, next| !next.perturbations().is_empty());
    let mut sections = Vec::new();
    for ((number, rows), summaries) in (1..).zip(groups).zip(RowSummary::by_condition(&summaries)) {
        let scene = Scene { condition: rows[0].condition().map(|name| (number, name)), ..*scene };
        let mut ranked: Vec<_> = rows.iter().filter_map(|row| Some((rank(row)?, row))).collect();
        ranked.sort_by(|a, b| a.0.cmp(&b.0));
        let lines: Vec<_> = ranked
            .iter()
            .take(1 + MOST_LINES)
            .map(|(_, row)| {
                let flaw = if row.refusal().is_some() { "refused" } else { "incomplete" };
                Line::new(&row.label(), row.phenotypes(), (!row.is_exact()).then_some(flaw))
            })
            .collect();
        let mut canvas =
            scene.canvas_with("Phenotypes by perturbation", "Asynchronous update", scene.model.variables());
        canvas.note("Each cell counts the attractors that show the pattern above it.");
        if lines.len() < rows.len() {
            canvas.note(&format!("{} of {} rows are drawn; the JSON has all.", lines.len(), rows.len()));
        }
        counts::draw(&mut canvas, scene.shades, result.readout(), &lines, true);
        let mut figures =
            scores::figures(&scene, &result.screen, summaries, "Asynchronous update", in_chosen_order);
        let place = if result.screen.score().is_some() { figures.len() } else { 0 };
        figures.insert(place, canvas.finish(scene.name("screen")));
        let section = Section::new(rows[0].condition().unwrap_or("Screen"), figures);
        sections.push(Section { closed: number > 1, ..section });
    }
    sections
}
