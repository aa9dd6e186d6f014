//! The landscapes and phenotypes under each condition, as JSON.

use std::io;

use serde::Serialize;

use super::Share;
use crate::study::by_condition::{Finding, Survey};
use crate::study::readout::Readout;

#[derive(Serialize)]
pub(super) struct Document<'a, Landscape> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) condition: Option<&'a str>,
    #[serde(flatten)]
    pub(super) landscape: Landscape,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) readout: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) phenotypes: Vec<Group<'a>>,
}

#[derive(Serialize)]
pub(super) struct Group<'a> {
    #[serde(flatten)]
    pub(super) share: Share<'a>,
    pub(super) attractors: Vec<usize>,
}

impl Survey {
    /// Writes the document that `kernsmith attractors --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        write_each(writer, self.findings().iter().map(|finding| finding.document(self.readout())).collect())
    }
}

/// The documents of all the conditions, or the only one if there are none.
pub(super) fn write_each(writer: impl io::Write, documents: Vec<Document<impl Serialize>>) -> io::Result<()> {
    #[derive(Serialize)]
    struct Conditions<Documents> {
        conditions: Documents,
    }
    Ok(match documents[0].condition {
        Some(_) => serde_json::to_writer(writer, &Conditions { conditions: documents }),
        None => serde_json::to_writer(writer, &documents[0]),
    }?)
}

impl Finding {
    fn document<'a>(&'a self, readout: Option<&'a Readout>) -> Document<'a, impl Serialize + 'a> {
        let group = |phenotype| Group { share: Share::of(phenotype), attractors: Vec::new() };
        let mut phenotypes: Vec<_> = self.phenotypes().iter().map(group).collect();
        self.memberships
            .iter()
            .zip(0..)
            .for_each(|(&place, attractor)| phenotypes[place].attractors.push(attractor));
        let (condition, landscape) = (self.condition(), self.landscape().document());
        Document { condition, landscape, readout: readout.map(Readout::names), phenotypes }
    }
}
