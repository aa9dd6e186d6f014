//! A model with its rates and its .cfg files.

use std::path::{Path, PathBuf};

use super::settings::Configured;
use crate::error::Result;
use crate::model::Model;
use crate::model::format::{ReadOptions, load_model};
use crate::model::rates::{Config, Rates};
use crate::study::readout::Readout;

/// A model for [`Stochastic`](crate::Stochastic): variables, rates, and what MaBoSS's .cfg files say about them.
///
/// In any format but .bnd, a variable `A` moves towards its rule's value at the rates `u_A` upwards and `d_A`
/// downwards. These parameters are 1 unless they are given.
#[derive(Clone, Debug)]
pub struct StochasticModel {
    pub(super) model: Model,
    pub(super) rates: Rates,
    pub(super) config: Config,
    /// Of the text of all the files.
    pub(super) digest: blake3::Hash,
}

impl ReadOptions {
    /// Reads a model file of any format, and then some .cfg files in order.
    pub fn read_stochastic(&self, path: impl AsRef<Path>, configs: &[PathBuf]) -> Result<StochasticModel> {
        let path = path.as_ref();
        let mut model = self.parse_stochastic(&path.display().to_string(), &load_model(path)?, &[])?;
        for config in configs {
            model.configure(&config.display().to_string(), &load_model(config)?)?;
        }
        Ok(model)
    }

    /// The same from the names and bytes of the files.
    #[doc(hidden)]
    pub fn parse_stochastic(
        &self,
        name: &str,
        content: &[u8],
        configs: &[(&str, &[u8])],
    ) -> Result<StochasticModel> {
        let (model, rates) = self.parse_with_rates(name, content)?;
        let mut model = StochasticModel { digest: model.digest, model, rates, config: Config::default() };
        for (name, content) in configs {
            model.configure(name, content)?;
        }
        Ok(model)
    }
}

impl StochasticModel {
    /// The model with rates of 1, in which every starting state is equally likely.
    pub fn new(model: Model) -> Self {
        Self { rates: Rates::towards_rules(&model), digest: model.digest, model, config: Config::default() }
    }

    /// Reads a model file of any format, and then some .cfg files in order.
    pub fn read(model: impl AsRef<Path>, configs: &[PathBuf]) -> Result<Self> {
        ReadOptions::new().read_stochastic(model, configs)
    }

    /// The same from the text of the files.
    pub fn parse(model: &str, configs: &[&str]) -> Result<Self> {
        let configs: Vec<_> = configs.iter().map(|text| ("<config>", text.as_bytes())).collect();
        ReadOptions::new().parse_stochastic("<model>", model.as_bytes(), &configs)
    }

    /// Reads one more .cfg file, which messages call `name`.
    #[doc(hidden)]
    pub fn configure(&mut self, name: &str, content: &[u8]) -> Result<&mut Self> {
        let mut config = self.config.clone();
        let added = config.add(&self.model, name, content)?;
        self.digest = blake3::keyed_hash(self.digest.as_bytes(), added.as_bytes());
        self.config = config;
        Ok(self)
    }

    /// The variables, for naming a [`Readout`]. If a .bnd node has no plain logic, the other updates refuse this model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// For pinning variables and choosing the stepwise ones. Replacing the model would not replace its rates.
    #[doc(hidden)]
    pub fn model_mut(&mut self) -> &mut Model {
        &mut self.model
    }

    /// Pins a variable for the whole of every run, as [`Model::fix`] does.
    pub fn fix(&mut self, name: &str, level: u32) -> Result<&mut Self> {
        self.model.fix(name, level)?;
        Ok(self)
    }

    /// The variables that no .cfg file marks as internal.
    pub(crate) fn default_readout(&self) -> Result<Readout> {
        Ok(Configured::for_readout(self)?.readout(&self.model))
    }

    /// The indices of the variables, in the order in which MaBoSS's output has them.
    pub(crate) fn maboss_order(&self) -> Vec<usize> {
        let written = self.rates.written.as_ref();
        written.map_or_else(|| (0..self.model.variables.len()).collect(), |written| written.order.clone())
    }
}
