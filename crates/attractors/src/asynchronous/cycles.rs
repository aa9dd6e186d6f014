//! Whether the cycles of synchronous update lie in asynchronous attractors.

use super::analysis::Analysis;
use crate::error::{Error, Result};
use crate::limits;
use crate::synchronous::result::{Attractor, Landscape, Overlap};

impl Analysis<'_> {
    /// The landscape, in which each attractor now says whether it lies in an
    /// [asynchronous](Attractor::asynchronous) one. It must be that of this model, under any condition given.
    pub fn check_asynchronous(&self, landscape: Landscape) -> Result<Landscape> {
        if landscape.variables() != self.model()?.variables() {
            return Err(Error::OtherModel { what: "the landscape" });
        }
        let most = limits::most_listed(landscape.variables().len());
        let cycles = landscape.attractors().filter(|attractor| attractor.period() > 1);
        let states: Vec<Vec<u8>> = cycles.flat_map(|cycle| cycle.states()).take(most).collect();
        let answers = match (!states.is_empty()).then(|| self.in_attractor(&states)) {
            None | Some(Err(Error::TooLarge { .. })) => Vec::new(),
            Some(answers) => answers?,
        };
        // The states that were not asked about have no answer.
        let mut answers = answers.into_iter().chain(std::iter::repeat(None));
        let overlap = |attractor: Attractor| {
            if attractor.period() == 1 {
                return Overlap::Inside;
            }
            let own: Vec<_> = answers.by_ref().take(attractor.period()).collect();
            match [Some(true), Some(false), None].map(|answer| own.contains(&answer)) {
                [true, true, _] => Overlap::Partly,
                [_, _, true] => Overlap::Unknown,
                [true, ..] => Overlap::Inside,
                _ => Overlap::Outside,
            }
        };
        let overlaps = landscape.attractors().map(overlap).collect();
        Ok(landscape.with_overlaps(overlaps))
    }
}
