//! Asynchronous attractors, trap spaces or fixed points under each condition, whichever of them they are.

use std::io;
use std::path::Path;

use kernsmith::attractors::{
    Analysis, BigUint, EachCondition, Listed, Listing, Model, Readout, Report, Result,
};
use pyo3::pybacked::PyBackedBytes;

use super::progress::follow;
use crate::long_call::CallStatus;

pub trait Listings: Send + Sync {
    fn noun(&self) -> &'static str;
    /// How many are listed, and how many searches are incomplete.
    fn counts(&self) -> (usize, usize);
    fn found(&self) -> BigUint;
    fn pieces(&self) -> Vec<Vec<u8>>;
    fn write_json(&self, text: &mut Vec<u8>) -> io::Result<()>;
    fn save_csv(&self, file: &Path) -> Result<()>;
    fn report<'a>(&'a self, model: &'a Model) -> Result<Report<'a>>;
}

/// Where listings come from.
pub enum Source<'a> {
    /// With the most to list.
    Search(EachCondition<'a>, Option<usize>, &'a CallStatus),
    Pickle(&'a [PyBackedBytes], Option<&'a Readout>),
}

impl Source<'_> {
    /// `kind` is one of the names that `kernsmith.attractors` gives, and that its pickles hold.
    pub fn listings(self, kind: &str) -> Result<Box<dyn Listings>> {
        match kind {
            "attractors" => self.collect(|it| it.attractors()),
            "minimal" => self.collect(|it| it.minimal_trap_spaces()),
            "maximal" => self.collect(|it| it.maximal_trap_spaces()),
            _ => self.collect(|it| it.fixed_points()),
        }
    }

    fn collect<T: Listed + Send + Sync + 'static>(
        self,
        find: fn(Analysis) -> Result<Listing<T>>,
    ) -> Result<Box<dyn Listings>> {
        let listings: Result<Vec<Listing<T>>> = match self {
            Self::Search(each, limit, call) => each.analyse(limit, find, follow(call, each.conditions.len())),
            Self::Pickle(pieces, readout) => {
                pieces.iter().map(|it| Listing::from_bytes(it, readout)).collect()
            }
        };
        Ok(Box::new(listings?))
    }
}

impl<T: Listed + Send + Sync> Listings for Vec<Listing<T>> {
    fn noun(&self) -> &'static str {
        self[0].noun()
    }

    fn counts(&self) -> (usize, usize) {
        (self.iter().map(|it| it.items().len()).sum(), self.iter().filter(|it| it.count().is_none()).count())
    }

    fn found(&self) -> BigUint {
        self.iter().map(Listing::found).sum()
    }

    fn pieces(&self) -> Vec<Vec<u8>> {
        self.iter().map(Listing::to_bytes).collect()
    }

    fn write_json(&self, text: &mut Vec<u8>) -> io::Result<()> {
        match self[0].condition() {
            Some(_) => Listing::write_conditions_json(&self[..], text),
            None => self[0].write_json(text),
        }
    }

    fn save_csv(&self, file: &Path) -> Result<()> {
        Listing::save_csv(&self[..], file)
    }

    fn report<'a>(&'a self, model: &'a Model) -> Result<Report<'a>> {
        Report::of_listings(model, &self[..])
    }
}
