//! Which figures each kind of result gets, and how they are grouped.

use super::matrix::{self, Line};
use super::numbers::{counted, magnitude};
use super::page::{Section, accuracy};
use super::palette::Shades;
use super::{Figure, Report, Scene, Subject, asynchronous, bars, heat_map, screen, time_course, wiring};
use crate::study::by_condition::Survey;
use crate::study::readout::{Phenotype, Readout};
use crate::study::shares::PhenotypeShares;
use crate::synchronous::result::{Landscape, Overlap};

/// Heat map cells in one report, which bounds its size. The conditions share them.
const MOST_CELLS: usize = 3_000_000;
/// Lines in one matrix.
pub(super) const MOST_LINES: usize = 300;
/// Pairs among those lines. Their own matrix has the rest.
pub(super) const MOST_PAIR_LINES: usize = 30;

/// How the attractors of each landscape are drawn.
#[derive(Clone, Copy)]
pub(super) struct HeatMaps {
    pub(super) cells: usize,
    pub(super) separate: bool,
}

impl Report<'_> {
    pub(super) fn sections(&self, separate: bool) -> Vec<Section> {
        let variables = &self.model.variables;
        let chosen = self.chosen.clone().unwrap_or_else(|| (0..variables.len()).collect());
        let top = variables.iter().map(|variable| variable.levels - 1).max().unwrap_or(1);
        let shades = Shades { top, unsteady: if self.is_stochastic() { "" } else { "oscillating" } };
        let scene = Scene { model: self.model, chosen: &chosen, shades, condition: None };
        // Cells with digits take far more bytes.
        let maps = HeatMaps { cells: MOST_CELLS / if shades.top > 2 { 4 } else { 1 }, separate };
        let mut sections = match self.subject {
            Subject::Model => Vec::new(),
            Subject::Landscape(landscape) => vec![attractors(&scene, landscape, None, maps)],
            Subject::Survey(subject) => survey(&scene, subject, maps),
            Subject::Shares(subject) => vec![shares(&scene, subject)],
            Subject::Screen(subject) => screen::sections(&scene, subject, self.chosen.is_some(), maps),
            Subject::Listings(ref listings) => asynchronous::listings(&scene, listings, maps.cells),
            Subject::AsynchronousScreen(subject) => {
                asynchronous::screen(&scene, subject, self.chosen.is_some())
            }
            Subject::TimeCourse(course) => time_course::sections(&scene, course),
            Subject::Trajectory(path) => {
                vec![Section::new("Trajectory", vec![heat_map::trajectory(&scene, path)])]
            }
        };
        // Rates can say more than the rules from which the wiring is drawn.
        if self.is_stochastic() {
            return sections;
        }
        let mut wiring = Section::new("Wiring", vec![wiring::draw(&scene)]);
        wiring.notes.push("Point at a variable to see its influences alone.".to_owned());
        sections.push(wiring);
        sections
    }
}

pub(super) fn attractors(
    scene: &Scene,
    landscape: &Landscape,
    phenotypes: Option<(&Readout, &[Phenotype])>,
    maps: HeatMaps,
) -> Section {
    let mut figures: Vec<Figure> = phenotypes
        .iter()
        .map(|(readout, found)| bars::phenotypes(scene, landscape, readout, found))
        .collect();
    figures.push(bars::basins(scene, landscape));
    let mut sheets = heat_map::sheets(scene, landscape, maps.cells);
    let (drawn, all) = (sheets.last().map_or(0, |sheet| sheet.end), landscape.attractors().len());
    if maps.separate {
        sheets = (0..drawn).map(|place| place..place + 1).collect();
    }
    let mut sheets = sheets.into_iter().map(|places| heat_map::attractors(scene, landscape, places));
    figures.extend(sheets.next());

    let mut section = Section::new(scene.condition.map_or("Attractors", |(_, name)| name), figures);
    section.folded.extend(sheets);
    let fixed_points = landscape.attractors().filter(|attractor| attractor.period() == 1).count();
    let found =
        format!("{} and {}", counted(fixed_points, "fixed point"), counted(all - fixed_points, "cycle"));
    section.notes.push(format!(
        "{found} among {} states; {}.",
        magnitude(landscape.states()),
        accuracy(landscape)
    ));
    section
        .notes
        .extend(scene.condition.map(|_| format!("Fixed: {}", super::page::fixed(landscape.variables()))));
    for overlap in [Overlap::Inside, Overlap::Partly, Overlap::Outside, Overlap::Unknown] {
        let cycles =
            landscape.attractors().filter(|it| it.period() > 1 && it.asynchronous() == Some(overlap));
        let count = cycles.count();
        section.notes.extend((count > 0).then(|| format!("{}: {overlap}.", counted(count, "cycle"))));
    }
    section.notes.extend((drawn < all).then(|| {
        format!("The {drawn} largest of {all} attractors have heat maps. Choose fewer variables to draw more; the JSON has all.")
    }));
    section
}

fn survey(scene: &Scene, survey: &Survey, maps: HeatMaps) -> Vec<Section> {
    let findings = survey.findings();
    let mut sections = Vec::new();
    if let (Some(readout), Some(_)) = (survey.readout(), findings[0].condition()) {
        let lines = findings
            .iter()
            .map(|finding| Line::new(finding.condition().unwrap_or_default(), finding.phenotypes()));
        let mut canvas = scene.canvas("Phenotypes by condition", None);
        canvas.note("Each cell is the share of all states that end in the pattern above it.");
        matrix::patterns(&mut canvas, scene.shades, readout, &lines.collect::<Vec<_>>(), false);
        sections.push(Section::new("Conditions", vec![canvas.finish("conditions".to_owned())]));
    }
    for (number, finding) in (1..).zip(findings) {
        let scene = Scene { condition: finding.condition().map(|name| (number, name)), ..*scene };
        let phenotypes = survey.readout().map(|readout| (readout, finding.phenotypes()));
        let maps = HeatMaps { cells: maps.cells / findings.len(), ..maps };
        sections.push(Section {
            closed: number > 1,
            ..attractors(&scene, finding.landscape(), phenotypes, maps)
        });
    }
    sections
}

fn shares(scene: &Scene, shares: &PhenotypeShares) -> Section {
    let lines = shares
        .findings()
        .iter()
        .map(|one| Line::new(one.condition().unwrap_or("All states"), one.phenotypes()));
    let mut canvas = scene.canvas("Phenotypes", None);
    canvas.note(
        "Each cell is the share of random states that end in the pattern above it. Rare ones may be missing.",
    );
    matrix::patterns(&mut canvas, scene.shades, shares.readout(), &lines.collect::<Vec<_>>(), false);
    Section::new("Phenotypes", vec![canvas.finish("phenotypes".to_owned())])
}
