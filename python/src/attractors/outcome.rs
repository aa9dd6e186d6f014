//! A finished search, analysis, screen or simulation: its document, its figures, and what a pickle keeps of it.

use std::path::PathBuf;

use kernsmith::attractors::{
    AnyScreen, Finding, Landscape, Model, PhenotypeShares, Report, Run, Survey, TimeCourse, Trajectory,
};
use pyo3::prelude::*;

use super::listings::Listings;
use crate::error::{Failure, Result};
use crate::long_call::detached;

#[pyclass(frozen, module = "kernsmith._core")]
pub struct Outcome {
    model: Model,
    subject: Subject,
}

enum Subject {
    Survey(Survey),
    Shares(PhenotypeShares),
    Screen(AnyScreen),
    Trajectory(Trajectory),
    Listings(Box<dyn Listings>),
    TimeCourse(Box<TimeCourse>),
}

#[pymethods]
impl Outcome {
    fn variables(&self) -> Vec<&str> {
        self.model.variables().iter().map(|variable| variable.name()).collect()
    }

    fn names(&self) -> Vec<&str> {
        self.model.variables().iter().map(|variable| variable.label()).collect()
    }

    /// Whether it has sampled phenotypes in place of attractors.
    fn is_shares(&self) -> bool {
        matches!(self.subject, Subject::Shares(_))
    }

    fn json(&self, py: Python<'_>) -> Result<Vec<u8>> {
        detached(py, || {
            let mut text = Vec::new();
            match &self.subject {
                Subject::Survey(survey) => survey.write_json(&mut text),
                Subject::Shares(shares) => shares.write_json(&mut text),
                Subject::Screen(screen) => screen.write_json(&mut text),
                Subject::Trajectory(trajectory) => trajectory.write_json(&mut text),
                Subject::Listings(listings) => listings.write_json(&mut text),
                Subject::TimeCourse(course) => course.write_json(&mut text),
            }
            .map_err(Failure::other)?;
            Ok(text)
        })
    }

    /// The attractors, rows, states, windows or listed answers.
    fn length(&self) -> usize {
        match &self.subject {
            Subject::Survey(_) => self.landscapes().map(|landscape| landscape.attractors().len()).sum(),
            Subject::Shares(_) => 0,
            Subject::Screen(screen) => screen.screen().row_count(),
            Subject::Trajectory(trajectory) => trajectory.states().len(),
            Subject::TimeCourse(course) => course.windows().len(),
            Subject::Listings(listings) => listings.counts().0,
        }
    }

    /// The searches or rows that were sampled or are incomplete.
    fn inexact(&self) -> usize {
        match &self.subject {
            Subject::Survey(_) => self.landscapes().filter(|landscape| !landscape.is_exact()).count(),
            Subject::Shares(shares) => shares.findings().len(),
            Subject::Screen(screen) => screen.inexact_and_refused().0,
            Subject::Listings(listings) => listings.counts().1,
            Subject::Trajectory(_) | Subject::TimeCourse(_) => 0,
        }
    }

    /// The rows of a screen that are past a limit.
    fn refused(&self) -> usize {
        if let Subject::Screen(screen) = &self.subject { screen.inexact_and_refused().1 } else { 0 }
    }

    fn lists_every_pattern(&self) -> Result<bool> {
        Ok(self.time_course()?.lists_every_pattern())
    }

    fn lists_every_fixed_point(&self) -> Result<bool> {
        Ok(self.time_course()?.lists_every_fixed_point())
    }

    /// How many an analysis has proved, in hexadecimal, and what one of them is called.
    fn found(&self) -> Result<(String, &'static str)> {
        match &self.subject {
            Subject::Listings(listings) => Ok((listings.found().to_str_radix(16), listings.noun())),
            _ => Err(Failure::other("not an analysis")),
        }
    }

    fn timings(&self) -> Vec<(String, String, f64, f64)> {
        let timing = |method: String, run: &Run| {
            (method, run.device.id.to_string(), run.search.as_secs_f64(), run.setup.as_secs_f64())
        };
        let searches = self.landscapes().filter_map(|it| Some(timing(it.method().to_string(), it.run()?)));
        let simulation = self.time_course().ok().and_then(TimeCourse::run);
        searches.chain(simulation.map(|run| timing("stochastic".to_owned(), run))).collect()
    }

    fn labels(&self) -> Result<Vec<String>> {
        Ok(self.screen()?.summaries().into_iter().map(|row| row.label).collect())
    }

    fn period(&self) -> Option<usize> {
        if let Subject::Trajectory(trajectory) = &self.subject { trajectory.period() } else { None }
    }

    /// Each landscape or row as bytes. A trajectory has none, since it is quickly walked again.
    fn pieces(&self, py: Python<'_>) -> Result<Vec<Vec<u8>>> {
        detached(py, || {
            Ok(match &self.subject {
                Subject::Screen(screen) => screen.outcomes().iter().map(|row| row.to_bytes()).collect(),
                Subject::Shares(shares) => vec![shares.to_bytes()],
                Subject::Listings(listings) => listings.pieces(),
                Subject::TimeCourse(course) => vec![course.to_bytes()],
                _ => self.landscapes().map(Landscape::to_bytes).collect(),
            })
        })
    }

    fn figures(&self, py: Python<'_>, variables: Option<&str>) -> Result<Vec<(String, String)>> {
        detached(py, || {
            let figures = self.report(variables)?.figures();
            Ok(figures.iter().map(|figure| (figure.name().to_owned(), figure.svg().to_owned())).collect())
        })
    }

    fn save_figures(&self, py: Python<'_>, folder: PathBuf, variables: Option<&str>) -> Result<()> {
        detached(py, || Ok(self.report(variables)?.save_figures(folder)?))
    }

    fn save_report(&self, py: Python<'_>, file: PathBuf, variables: Option<&str>) -> Result<()> {
        detached(py, || Ok(self.report(variables)?.save_html(file)?))
    }

    fn save_csv(&self, py: Python<'_>, file: PathBuf) -> Result<()> {
        detached(py, || match &self.subject {
            Subject::Listings(listings) => Ok(listings.save_csv(&file)?),
            Subject::TimeCourse(course) => Ok(course.save_csv(&file)?),
            _ => Ok(self.screen()?.save_csv(&file)?),
        })
    }

    fn save_levels_csv(&self, py: Python<'_>, file: PathBuf) -> Result<()> {
        detached(py, || Ok(self.time_course()?.save_levels_csv(file)?))
    }

    /// The runs of a time course or of a stochastic screen's row, and the time at which they end.
    fn runs(&self) -> Result<(u64, f64)> {
        if let Subject::Screen(AnyScreen::Shares(screen)) = &self.subject
            && let Some(runs) = screen.rows().find_map(|row| row.samples()).zip(screen.time())
        {
            return Ok(runs);
        }
        self.time_course().map(|course| (course.runs(), course.time()))
    }
}

impl Outcome {
    pub(super) fn of_survey(model: &Model, survey: Survey) -> Self {
        Self { model: model.clone(), subject: Subject::Survey(survey) }
    }

    pub(super) fn of_shares(model: &Model, shares: PhenotypeShares) -> Self {
        Self { model: model.clone(), subject: Subject::Shares(shares) }
    }

    pub(super) fn of_screen(model: &Model, screen: AnyScreen) -> Self {
        Self { model: model.clone(), subject: Subject::Screen(screen) }
    }

    pub(super) fn of_trajectory(model: &Model, trajectory: Trajectory) -> Self {
        Self { model: model.clone(), subject: Subject::Trajectory(trajectory) }
    }

    pub(super) fn of_listings(model: &Model, listings: Box<dyn Listings>) -> Self {
        Self { model: model.clone(), subject: Subject::Listings(listings) }
    }

    pub(super) fn of_time_course(model: &Model, course: TimeCourse) -> Self {
        Self { model: model.clone(), subject: Subject::TimeCourse(Box::new(course)) }
    }

    pub(super) fn time_course(&self) -> Result<&TimeCourse> {
        match &self.subject {
            Subject::TimeCourse(course) => Ok(course),
            _ => Err(Failure::other("not a time course")),
        }
    }

    pub(super) fn landscapes(&self) -> impl Iterator<Item = &Landscape> {
        let findings = if let Subject::Survey(survey) = &self.subject { survey.findings() } else { &[] };
        findings.iter().map(Finding::landscape)
    }

    fn screen(&self) -> Result<&AnyScreen> {
        if let Subject::Screen(screen) = &self.subject {
            Ok(screen)
        } else {
            Err(Failure::other("not a screen"))
        }
    }

    fn report(&self, variables: Option<&str>) -> Result<Report<'_>> {
        let report = match &self.subject {
            Subject::Survey(survey) => Report::of_survey(survey),
            Subject::Shares(shares) => Report::of_shares(shares),
            Subject::Screen(screen) => Report::of_any_screen(screen),
            Subject::Trajectory(trajectory) => Report::of_trajectory(trajectory),
            Subject::Listings(listings) => listings.report(&self.model)?,
            Subject::TimeCourse(course) => Report::of_time_course(&self.model, course)?,
        };
        match variables {
            Some(list) => Ok(report.variables(self.model.names_in(list)?)?),
            None => Ok(report),
        }
    }
}
