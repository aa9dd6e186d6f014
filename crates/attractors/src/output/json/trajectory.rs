//! A [`Trajectory`] as JSON.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::{fixed_levels, labels};
use crate::model::Variable;
use crate::synchronous::simulation::Trajectory;

impl Trajectory {
    /// Writes the document that `kernsmith simulate --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            variables: Vec<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            names: Option<Vec<&'a str>>,
            update: &'static str,
            fixed: BTreeMap<&'a str, u8>,
            transient: Option<usize>,
            period: Option<usize>,
            path: Vec<&'a [u8]>,
            cycle: Option<Vec<&'a [u8]>>,
        }
        let path: Vec<_> = self.states().collect();
        let cycle = self.transient().map(|transient| {
            let mut cycle = path[transient..].to_vec();
            let smallest = (0..cycle.len()).min_by_key(|&step| cycle[step]).unwrap_or(0);
            cycle.rotate_left(smallest);
            cycle
        });
        let variables = self.variables().iter().map(Variable::name).collect();
        let (fixed, transient, period) = (fixed_levels(self.variables()), self.transient(), self.period());
        let document = Document {
            variables,
            names: labels(self.variables()),
            update: "synchronous",
            fixed,
            transient,
            period,
            path,
            cycle,
        };
        Ok(serde_json::to_writer(writer, &document)?)
    }
}
