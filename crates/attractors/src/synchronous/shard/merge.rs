//! Joining the parts of a sweep into its answer.

use std::collections::BTreeMap;
use std::path::Path;

use super::Part;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::network::packing::Packing;
use crate::synchronous::method::Method;
use crate::synchronous::method::basins::Quota;
use crate::synchronous::result::Landscape;
use crate::synchronous::result::cycles::Cycles;

impl Part {
    /// The answer of the whole sweep, from exactly one finished part for each of its shards, in any order.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Result<Landscape> {
        Self::sum(parts.into_iter().map(Ok))
    }

    /// The same from files, which are read one at a time since each may list every attractor. With a `model`, they
    /// must be its parts, as it is now fixed and stepped.
    pub fn merge_files(
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        model: Option<&Model>,
    ) -> Result<Landscape> {
        Self::sum(files.into_iter().map(|file| {
            let part = Self::read(file)?;
            model.map_or(Ok(()), |model| part.check_model(model)).map(|()| part)
        }))
    }

    fn sum(mut parts: impl Iterator<Item = Result<Self>>) -> Result<Landscape> {
        let mut sum =
            parts.next().ok_or(Error::Setting { reason: "there are no parts to merge".into() })??;
        sum.check_finished()?;
        let mut seen = BTreeMap::from([(sum.shard().index(), sum.origin.clone())]);
        for part in parts {
            let part = part?;
            part.check_matches(&sum)?;
            part.check_finished()?;
            if let Some(first) = seen.insert(part.shard().index(), part.origin.clone()) {
                return Err(part.problem(format!("repeats shard {}, which {first} has", part.shard())));
            }
            part.counts().for_each(|(cycle, count)| sum.add_states(cycle.clone(), count));
        }
        let count = sum.shard().count();
        if let Some(missing) = (1..=count).find(|index| !seen.contains_key(index)) {
            let others = count - seen.len() as u64 - 1;
            let problem = if others == 0 {
                "is missing".into()
            } else {
                format!("is missing, and so are {others} more")
            };
            return Err(Error::Part { origin: format!("the part for shard {missing}/{count}"), problem });
        }
        sum.into_landscape()
    }

    fn check_finished(&self) -> Result<()> {
        match self.places_left().is_empty() {
            true => Ok(()),
            false => {
                Err(self
                    .problem(format!("is the checkpoint of shard {}, which has not finished", self.shard())))
            }
        }
    }

    fn check_matches(&self, first: &Self) -> Result<()> {
        let (ours, theirs) = (&self.content, &first.content);
        let difference = match self.difference(&theirs.model, &theirs.variables) {
            Some(difference) => difference,
            None if ours.shard.count() != theirs.shard.count() => "another number of shards".into(),
            None if ours.units != theirs.units => "other reductions, or another version of kernsmith".into(),
            None => return Ok(()),
        };
        Err(self.problem(format!("does not belong with {}: it was made with {difference}", first.origin)))
    }

    fn into_landscape(self) -> Result<Landscape> {
        let (packing, mut quota, mut cycles) =
            (Packing::of_free(&self.content.variables), Quota::default(), Cycles::default());
        let width = packing.fields.len();
        for (cycle, count) in self.counts() {
            let (start, period) = (cycles.keys.len(), cycle.len().checked_div(width).unwrap_or(1));
            quota.admit(period as u64)?;
            for state in (0..period).map(|step| &cycle.as_bytes()[step * width..][..width]) {
                cycles.keys.extend(packing.pack(state.iter().map(|digit| digit - b'0')));
            }
            cycles.attractors.push((count, start..cycles.keys.len()));
        }
        Landscape::new(self.content.variables, cycles, Method::Sweep, None)
    }
}
