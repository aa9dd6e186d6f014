//! A screen under stochastic update: where many random runs end, under each perturbation.

use super::outcome::{Answer, Found, Runs};
use super::{RowOutcome, Screen, ScreenOptions, ScreenResult};
use crate::error::{Error, Result};
use crate::stochastic::model::StochasticModel;
use crate::stochastic::simulation::Stochastic;

impl Screen {
    /// Lists the rows as [`new`](Self::new) does. If the .cfg files mark any variable as internal, the default
    /// readout is the others.
    pub fn of_stochastic(model: &StochasticModel, mut options: ScreenOptions) -> Result<Self> {
        if !options.has_readout() {
            let readout = model.default_readout()?;
            if (1..model.model().variables.len()).contains(&readout.indices.len()) {
                options = options.readout(readout);
            }
        }
        Self::new(model.model(), options)
    }

    /// Follows random runs of every row to their end, and tells `on_row` now and then how many rows are done. One
    /// compiled kernel serves them all, and each has the same seed.
    ///
    /// `configure` sets the runs, the time, the parameters, the device and the cancel token.
    ///
    /// ```
    /// use kernsmith_attractors::{Score, Screen, ScreenOptions, StochasticModel};
    ///
    /// let model = StochasticModel::parse("growth, a | b", &[])?;
    /// let options = ScreenOptions::new().only(["a", "b"]).knock_outs(true).pairs(true);
    /// let screen = Screen::of_stochastic(&model, options.score(Score::parse(model.model(), "growth")?))?;
    /// let result = screen.run_stochastic(&model, |it| it.runs(10_000).time(20.0), |_done| {})?;
    /// let synergy = result.rows().last().and_then(|pair| pair.effect().best_single());
    /// assert!(synergy.is_some_and(|it| (it.value() - 0.5).abs() < 0.02));
    /// # Ok::<(), kernsmith_attractors::Error>(())
    /// ```
    pub fn run_stochastic(
        &self,
        model: &StochasticModel,
        configure: impl FnOnce(Stochastic<'_>) -> Stochastic<'_>,
        on_row: impl FnMut(usize) + Send,
    ) -> Result<ScreenResult> {
        let all: Vec<usize> = (0..self.plans.len()).collect();
        self.assemble(self.run_stochastic_rows(model, &all, configure, on_row)?)
    }

    /// The same for some rows, to be [assembled](Self::assemble). A row does not depend on the others.
    pub fn run_stochastic_rows(
        &self,
        model: &StochasticModel,
        rows: &[usize],
        configure: impl FnOnce(Stochastic<'_>) -> Stochastic<'_>,
        mut on_row: impl FnMut(usize) + Send,
    ) -> Result<Vec<RowOutcome>> {
        if model.model().digest != self.model.digest || model.model().variables != self.model.variables {
            return Err(Error::OtherModel { what: "the screen" });
        }
        let pins = self.pins(rows)?;
        let report = move |done: u64, total: u64| {
            on_row((u128::from(done) * rows.len() as u128 / u128::from(total.max(1))) as usize)
        };
        let simulation = configure(Stochastic::new(model)).readout(self.readout.clone()).on_progress(report);
        // The whole screen decides on the device, so that every share of it gets the same.
        let mut runner = simulation.for_rows(self.plans.len())?;
        let runs = Runs { time: runner.time().to_bits(), seed: runner.seed(), settings: runner.digest() };
        let count = runner.runs();
        let outcome =
            |(patterns, &index)| self.outcome(index, Answer::Shares(Found::of_runs(patterns, count, runs)));
        let found = runner.run(&pins, |place| self.describe_row(rows[place]))?;
        Ok(found.into_iter().zip(rows).map(outcome).collect())
    }

    fn describe_row(&self, index: usize) -> String {
        let plan = &self.plans[index];
        match &self.settings[plan.setting].condition {
            Some(condition) => format!("the row `{}` under condition `{}`", plan.label(), condition.name()),
            None => format!("the row `{}`", plan.label()),
        }
    }

    /// What each row's condition pins, and then its perturbations.
    fn pins(&self, rows: &[usize]) -> Result<Vec<Vec<(usize, u8)>>> {
        let mut of_settings = Vec::new();
        for setting in &self.settings {
            let variables = setting.model(&self.model)?.variables.into_iter().zip(&self.model.variables);
            let changed = variables.enumerate().filter(|(_, (now, before))| now.fixed != before.fixed);
            of_settings
                .push(Vec::from_iter(changed.filter_map(|(index, (now, _))| Some((index, now.fixed?)))));
        }
        let of_row = |&index: &usize| {
            let plan = self.plan(index)?;
            let own = plan.perturbations.iter().map(|one| (one.index, one.level()));
            Ok(of_settings[plan.setting].iter().copied().chain(own).collect())
        };
        rows.iter().map(of_row).collect()
    }
}
