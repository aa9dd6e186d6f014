//! A [`Listing`] as bytes. Python's pickles hold them, so they may only gain fields.

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use super::item::Item;
use super::listing::{Listing, PhenotypeCount};
use super::tree::Pattern;
use crate::error::{Error, Result};
use crate::model::{Variable, stored};
use crate::study::readout::{Behaviour, Readout};

/// A pattern, in which `None` is oscillating, and its count in decimal.
pub(crate) type PackedPhenotype = (Vec<Option<u8>>, String);

#[derive(Serialize, Deserialize)]
struct Packed {
    #[serde(with = "stored")]
    variables: Vec<Variable>,
    condition: Option<String>,
    maximal: bool,
    found: String,
    items: Vec<(Pattern, Option<String>)>,
    open: Vec<Pattern>,
    phenotypes: Vec<PackedPhenotype>,
}

pub(crate) fn damaged(cause: impl ToString) -> Error {
    Error::Damaged { what: "a listing", cause: cause.to_string() }
}

fn number(digits: &str) -> Result<BigUint> {
    digits.parse().map_err(|_| damaged("a count is not a number"))
}

impl PhenotypeCount {
    pub(crate) fn pack(&self) -> PackedPhenotype {
        (self.pattern.iter().map(|it| it.level()).collect(), self.count.to_string())
    }

    pub(crate) fn unpack((levels, count): PackedPhenotype, readout: Option<&Readout>) -> Result<Self> {
        if readout.is_none_or(|readout| readout.indices.len() != levels.len()) {
            return Err(damaged("a phenotype does not fit the readout"));
        }
        Ok(Self { pattern: levels.into_iter().map(Behaviour::of_level).collect(), count: number(&count)? })
    }
}

impl<T: Item> Listing<T> {
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let packed = Packed {
            variables: self.variables.clone(),
            condition: self.condition.clone(),
            maximal: self.is_maximal,
            found: self.found.to_string(),
            items: self.items.iter().map(|it| (it.ranges(), it.size().map(BigUint::to_string))).collect(),
            open: self.open.clone(),
            phenotypes: self.phenotypes.iter().map(PhenotypeCount::pack).collect(),
        };
        serde_json::to_vec(&packed).expect("it is plain data")
    }

    /// `readout` is that of the analysis.
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8], readout: Option<&Readout>) -> Result<Self> {
        let Packed { variables, condition, maximal, found, items, open, phenotypes } =
            serde_json::from_slice(bytes).map_err(damaged)?;
        let fits = |pattern: &Pattern| {
            pattern.len() == variables.len()
                && pattern.iter().zip(&variables).all(|(&(low, high), it)| low <= high && high < it.levels)
        };
        if !items.iter().map(|item| &item.0).chain(&open).all(fits) {
            return Err(damaged("a pattern does not fit the variables"));
        }
        let item = |(ranges, size): (Pattern, Option<String>)| {
            Ok(T::of(ranges, size.as_deref().map(number).transpose()?))
        };
        let phenotypes = phenotypes.into_iter().map(|packed| PhenotypeCount::unpack(packed, readout));
        Ok(Self {
            variables,
            condition,
            is_maximal: maximal,
            found: number(&found)?,
            items: items.into_iter().map(item).collect::<Result<_>>()?,
            open,
            readout: readout.cloned(),
            phenotypes: phenotypes.collect::<Result<_>>()?,
            unsteady: Vec::new(),
        })
    }
}
