//! Sampled phenotypes as JSON: a sampled landscape's document, with no attractors in it.

use std::io;

use serde::Serialize;

use super::Share;
use super::by_condition::{Document, Group, write_each};
use super::landscape::{Description, Sampled};
use crate::study::shares::{PhenotypeSample, PhenotypeShares};
use crate::synchronous::method::Method;

impl PhenotypeShares {
    /// Writes the document that `kernsmith attractors --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        write_each(writer, self.findings().iter().map(|sample| self.document(sample)).collect())
    }

    fn document<'a>(&'a self, sample: &'a PhenotypeSample) -> Document<'a, impl Serialize> {
        let warning = "the fractions are estimates with 95% intervals, phenotypes may be missing, and no attractors are listed";
        let (model, sampling) =
            (sample.model(), Sampled { samples: sample.samples(), seed: self.seed, warning });
        let group = |phenotype| Group { share: Share::of(phenotype), attractors: Vec::new() };
        Document {
            condition: sample.condition(),
            landscape: Description::of(
                model.variables(),
                model.states(),
                Method::Sample,
                Some(sampling),
                [(); 0],
            ),
            readout: Some(self.readout().names()),
            phenotypes: sample.phenotypes().iter().map(group).collect(),
        }
    }
}
