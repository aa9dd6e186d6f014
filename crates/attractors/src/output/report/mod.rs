//! Results as figures, and as one self-contained page.

mod asynchronous;
mod bars;
mod canvas;
mod counts;
mod heat_map;
mod layout;
mod lines;
mod matrix;
mod numbers;
mod page;
mod palette;
mod scores;
mod screen;
mod sections;
mod time_course;
mod wiring;

use std::path::Path;

use crate::asynchronous::listing::Listing;
use crate::error::{Error, Result};
use crate::file::write_whole;
use crate::model::{Model, Variable};
use crate::output::json::listing::Listed;
use crate::stochastic::result::TimeCourse;
use crate::study::by_condition::Survey;
use crate::study::screen::{AnyScreen, AsynchronousScreen, ScreenResult};
use crate::study::shares::PhenotypeShares;
use crate::synchronous::result::Landscape;
use crate::synchronous::simulation::Trajectory;
use asynchronous::Excerpt;
use canvas::{Canvas, shortened};
use palette::Shades;

/// The pictures of a result. Names from the model stay text in all of them.
///
/// ```
/// use kernsmith_attractors::{Model, Report, Search};
///
/// let model = Model::parse("a, !b\nb, !a")?;
/// let landscape = Search::new(&model).run()?;
/// let report = Report::of_landscape(&model, &landscape)?.variables(["b", "a"])?;
/// let names: Vec<_> = report.figures().iter().map(|figure| figure.name().to_owned()).collect();
/// assert_eq!(names, ["basins", "attractors-1-3", "wiring"]);
/// assert!(report.html().starts_with("<!DOCTYPE html>"));
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Report<'a> {
    model: &'a Model,
    subject: Subject<'a>,
    chosen: Option<Vec<usize>>,
}

#[derive(Clone, Debug)]
enum Subject<'a> {
    Model,
    Landscape(&'a Landscape),
    Survey(&'a Survey),
    Shares(&'a PhenotypeShares),
    Screen(&'a ScreenResult),
    Trajectory(&'a Trajectory),
    Listings(Vec<Excerpt<'a>>),
    AsynchronousScreen(&'a AsynchronousScreen),
    TimeCourse(&'a TimeCourse),
}

/// One labelled SVG picture.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Figure {
    name: String,
    title: String,
    svg: String,
}

/// What the figures of one condition have in common.
#[derive(Clone, Copy)]
struct Scene<'a> {
    model: &'a Model,
    chosen: &'a [usize],
    shades: Shades,
    /// Its number, counting from 1, and its name.
    condition: Option<(usize, &'a str)>,
}

impl<'a> Report<'a> {
    /// The wiring diagram alone.
    pub fn of_model(model: &'a Model) -> Self {
        Self { model, subject: Subject::Model, chosen: None }
    }

    /// The basin chart, a heat map of each attractor, and the wiring diagram. `landscape` must be `model`'s.
    pub fn of_landscape(model: &'a Model, landscape: &'a Landscape) -> Result<Self> {
        match landscape.variables() == model.variables() {
            true => Ok(Self { subject: Subject::Landscape(landscape), ..Self::of_model(model) }),
            false => Err(Error::OtherModel { what: "the landscape" }),
        }
    }

    /// The same for each condition, with the phenotypes if there is a readout.
    pub fn of_survey(survey: &'a Survey) -> Self {
        Self { subject: Subject::Survey(survey), ..Self::of_model(&survey.model) }
    }

    /// The sampled share of each phenotype under each condition, and the wiring diagram.
    pub fn of_shares(shares: &'a PhenotypeShares) -> Self {
        Self { subject: Subject::Shares(shares), ..Self::of_model(&shares.model) }
    }

    /// The screen's matrices, and under synchronous update the unperturbed model's attractors and the wiring diagram.
    pub fn of_screen(screen: &'a ScreenResult) -> Self {
        Self { subject: Subject::Screen(screen), ..Self::of_model(&screen.screen.model) }
    }

    /// The phenotypes that each perturbation allows, and the wiring diagram.
    pub fn of_asynchronous_screen(screen: &'a AsynchronousScreen) -> Self {
        Self { subject: Subject::AsynchronousScreen(screen), ..Self::of_model(&screen.screen.model) }
    }

    #[doc(hidden)]
    pub fn of_any_screen(screen: &'a AnyScreen) -> Self {
        match screen {
            AnyScreen::Shares(result) => Self::of_screen(result),
            AnyScreen::Asynchronous(result) => Self::of_asynchronous_screen(result),
        }
    }

    /// The phenotypes if there is a readout, heat maps of what is listed, and the wiring diagram. There is one
    /// listing of `model`, or one for each condition.
    pub fn of_listings<T: Listed>(model: &'a Model, listings: &'a [Listing<T>]) -> Result<Self> {
        if !listings.iter().all(|it| it.is_of(model.variables()) && it.readout() == listings[0].readout()) {
            return Err(Error::OtherModel { what: "a listing, or its readout," });
        }
        let subject = Subject::Listings(listings.iter().map(Excerpt::of).collect());
        Ok(Self { subject, ..Self::of_model(model) })
    }

    /// A heat map of the trajectory, and the wiring diagram.
    pub fn of_trajectory(trajectory: &'a Trajectory) -> Self {
        Self { subject: Subject::Trajectory(trajectory), ..Self::of_model(&trajectory.model) }
    }

    /// The patterns and variables over time, and where the runs end. `course` must be `model`'s.
    pub fn of_time_course(model: &'a Model, course: &'a TimeCourse) -> Result<Self> {
        match course.variables() == model.variables() {
            true => Ok(Self { subject: Subject::TimeCourse(course), ..Self::of_model(model) }),
            false => Err(Error::OtherModel { what: "the time course" }),
        }
    }

    fn is_stochastic(&self) -> bool {
        match self.subject {
            Subject::Screen(screen) => screen.time().is_some(),
            _ => matches!(self.subject, Subject::TimeCourse(_)),
        }
    }

    /// Draws only these variables, in this order: in heat maps, in the wiring, and as a screen's rows.
    pub fn variables(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Ok(Self { chosen: Some(self.model.choose(names, "a figure")?), ..self })
    }

    /// The page's figures, in its order. Attractors share heat maps, about fifty states to each.
    pub fn figures(&self) -> Vec<Figure> {
        self.all_figures(false)
    }

    /// The same, but with a heat map for each attractor on its own.
    pub fn separate_figures(&self) -> Vec<Figure> {
        self.all_figures(true)
    }

    fn all_figures(&self, separate: bool) -> Vec<Figure> {
        let sections = self.sections(separate).into_iter();
        sections.flat_map(|section| section.figures.into_iter().chain(section.folded)).collect()
    }

    /// One page that needs no other file and no network.
    pub fn html(&self) -> String {
        let update = match &self.subject {
            Subject::Listings(listings) if !listings.iter().any(|it| it.is_asynchronous) => "",
            Subject::Listings(_) | Subject::AsynchronousScreen(_) => ", updated one at a time (asynchronous)",
            _ if self.is_stochastic() => ", updated at random times (stochastic)",
            _ => ", all updated together (synchronous)",
        };
        page::render(self.model, update, &self.sections(false))
    }

    /// Writes that page, whole or not at all.
    pub fn save_html(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| writer.write_all(self.html().as_bytes()))
    }

    /// Writes the [figures](Self::figures) and the [separate](Self::separate_figures) heat maps as `NAME.svg`
    /// in a folder, which is made if need be.
    pub fn save_figures(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        std::fs::create_dir_all(folder).map_err(|cause| Error::Write { path: folder.to_owned(), cause })?;
        let mut written = std::collections::HashSet::new();
        let mut figures = self
            .figures()
            .into_iter()
            .chain(self.separate_figures())
            .filter(|figure| written.insert(figure.name.clone()));
        figures.try_for_each(|figure| figure.save(folder.join(format!("{}.svg", figure.name))))
    }
}

impl Figure {
    /// A name for its file, such as `basins` or `condition-2-attractor-1`. It holds nothing from the model.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The title that is drawn in it.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The SVG document, which can also stand inside HTML.
    pub fn svg(&self) -> &str {
        &self.svg
    }

    /// Writes the SVG document, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| writer.write_all(self.svg.as_bytes()))
    }
}

impl Scene<'_> {
    fn name(&self, stem: &str) -> String {
        self.condition.map_or_else(|| stem.to_owned(), |(number, _)| format!("condition-{number}-{stem}"))
    }

    fn labels(&self) -> Vec<String> {
        self.chosen.iter().map(|&index| shortened(self.model.variables[index].label())).collect()
    }

    /// A canvas for synchronous update.
    fn canvas(&self, title: &str, landscape: Option<&Landscape>) -> Canvas {
        let accuracy =
            landscape.map(|landscape| format!("; {}", page::accuracy(landscape))).unwrap_or_default();
        let variables = landscape.map_or(self.model.variables(), Landscape::variables);
        self.canvas_with(title, &format!("Synchronous update{accuracy}"), variables)
    }

    /// A canvas that says what a figure must not lose when it leaves the page.
    fn canvas_with(&self, title: &str, facts: &str, variables: &[Variable]) -> Canvas {
        let title = self
            .condition
            .map_or_else(|| title.to_owned(), |(_, name)| format!("{title} under {}", shortened(name)));
        let fixed = page::fixed(variables);
        let fixed = if fixed.is_empty() { fixed } else { format!("; fixed: {}", shortened(&fixed)) };
        Canvas::new(&title, &[&format!("{facts}{fixed}")])
    }
}
