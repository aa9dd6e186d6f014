//! A screen under asynchronous update: the phenotypes that each perturbation allows.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::plan::RowPlan;
use super::{Perturbation, Screen};
use crate::asynchronous::analysis::Analysis;
use crate::asynchronous::listing::PhenotypeCount;
use crate::asynchronous::stored::{PackedPhenotype, damaged};
use crate::error::Result;
use crate::model::Model;
use crate::model::condition::Condition;
use crate::study::readout::{Behaviour, Readout};

/// What [`Screen::run_asynchronous`] found. There are no basins, so phenotypes have counts of attractors.
#[derive(Clone, Debug)]
pub struct AsynchronousScreen {
    pub(crate) screen: Screen,
    found: Vec<Found>,
}

#[derive(Clone, Debug)]
struct Found {
    phenotypes: Vec<PhenotypeCount>,
    is_exact: bool,
    refusal: Option<String>,
}

/// The unperturbed model, or one perturbation or pair, under one condition.
#[derive(Clone, Copy, Debug)]
pub struct AsynchronousRow<'a> {
    result: &'a AsynchronousScreen,
    index: usize,
}

/// One pattern's attractors in a row and in the unperturbed model.
#[derive(Clone, Copy, Debug)]
pub struct AsynchronousChange<'a> {
    pattern: &'a [Behaviour],
    count: &'a BigUint,
    unperturbed: &'a BigUint,
    kind: &'static str,
}

/// Pickles hold this, so it must not change.
type Packed = (Vec<PackedPhenotype>, bool, Option<String>);

static NONE: BigUint = BigUint::ZERO;

impl Screen {
    /// Finds the asynchronous attractors of every row, and tells `on_row` how many rows are done after each.
    ///
    /// As many rows as `threads` run side by side, up to four. `configure` gives each its time limit and
    /// cancel token.
    ///
    /// ```
    /// use kernsmith_attractors::{Model, Screen, ScreenOptions};
    ///
    /// let model = Model::parse("death, damage & !repair\nrepair, damage")?;
    /// let screen = Screen::new(&model, ScreenOptions::new().only(["repair"]))?;
    /// let result = screen.run_asynchronous(1, |analysis| analysis, |_done| {})?;
    /// let changes = result.rows().nth(1).expect("it is the knock-out").changes();
    /// assert_eq!([changes[0].kind(), changes[1].kind()], ["kept", "gained"]);
    /// # Ok::<(), kernsmith_attractors::Error>(())
    /// ```
    pub fn run_asynchronous(
        &self,
        threads: usize,
        configure: impl Fn(Analysis<'_>) -> Analysis<'_> + Sync,
        on_row: impl FnMut(usize),
    ) -> Result<AsynchronousScreen> {
        let analyse =
            |model: &Model| configure(Analysis::new(model)).readout(&self.readout).limit(0).attractors();
        let run_row = |index| {
            let found = match self.search_row(index, analyse)? {
                Ok(listing) => Found {
                    phenotypes: listing.phenotypes().to_vec(),
                    is_exact: listing.count().is_some(),
                    refusal: None,
                },
                Err(excess) => Found { phenotypes: Vec::new(), is_exact: false, refusal: Some(excess) },
            };
            Ok((index, found))
        };
        let mut rows = self.each_row(threads, run_row, on_row)?;
        rows.sort_by_key(|row| row.0);
        Ok(AsynchronousScreen { screen: self.clone(), found: rows.into_iter().map(|row| row.1).collect() })
    }

    /// The result that gave these [bytes](AsynchronousScreen::to_bytes).
    #[doc(hidden)]
    pub fn restore_asynchronous(&self, bytes: &[u8]) -> Result<AsynchronousScreen> {
        let rows: Vec<Packed> = serde_json::from_slice(bytes).map_err(damaged)?;
        if rows.len() != self.plans.len() {
            return Err(damaged("its rows are not those of the screen"));
        }
        let unpack = |(phenotypes, is_exact, refusal): Packed| {
            let phenotypes = phenotypes.into_iter().map(|it| PhenotypeCount::unpack(it, Some(&self.readout)));
            Ok(Found { phenotypes: phenotypes.collect::<Result<_>>()?, is_exact, refusal })
        };
        let found = rows.into_iter().map(unpack).collect::<Result<_>>()?;
        Ok(AsynchronousScreen { screen: self.clone(), found })
    }
}

impl AsynchronousScreen {
    /// The variables of each pattern.
    pub fn readout(&self) -> &Readout {
        self.screen.readout()
    }

    /// For each condition the unperturbed model, the single perturbations, then any pairs.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = AsynchronousRow<'_>> + Clone {
        (0..self.found.len()).map(|index| AsynchronousRow { result: self, index })
    }

    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let pack = |it: &Found| -> Packed {
            (it.phenotypes.iter().map(PhenotypeCount::pack).collect(), it.is_exact, it.refusal.clone())
        };
        serde_json::to_vec(&self.found.iter().map(pack).collect::<Vec<_>>()).expect("it is plain data")
    }
}

impl<'a> AsynchronousRow<'a> {
    /// The condition's name, if the screen has conditions.
    pub fn condition(&self) -> Option<&'a str> {
        self.result.screen.settings[self.plan().setting].condition.as_ref().map(Condition::name)
    }

    /// None, one or two.
    pub fn perturbations(&self) -> &'a [Perturbation] {
        &self.plan().perturbations
    }

    /// `unperturbed`, or for instance `p53 knock-out + Ras over-expression`.
    pub fn label(&self) -> String {
        self.plan().label()
    }

    /// The row of the unperturbed model under the same condition.
    pub fn baseline(&self) -> Self {
        Self { index: self.result.screen.settings[self.plan().setting].baseline, ..*self }
    }

    /// Whether the search is complete. If not, the row may allow more than is proved.
    pub fn is_exact(&self) -> bool {
        self.result.found[self.index].is_exact
    }

    /// The limit that the perturbed model is past, if it is. Such a row has no phenotypes.
    pub fn refusal(&self) -> Option<&'a str> {
        self.result.found[self.index].refusal.as_deref()
    }

    /// The phenotypes that are proved, by falling count of attractors.
    pub fn phenotypes(&self) -> &'a [PhenotypeCount] {
        &self.result.found[self.index].phenotypes
    }

    /// The row's phenotypes, then those that only the unperturbed model has. A refused row has none.
    pub fn changes(&self) -> Vec<AsynchronousChange<'a>> {
        if self.refusal().is_some() {
            return Vec::new();
        }
        let baseline = self.baseline();
        let gained = if baseline.is_exact() { "gained" } else { "unknown" };
        let lost = if self.is_exact() { "lost" } else { "unknown" };
        let mut before: BTreeMap<_, _> =
            baseline.phenotypes().iter().map(|it| (it.pattern(), it.count())).collect();
        let mut changes = Vec::new();
        for (pattern, count) in self.phenotypes().iter().map(|it| (it.pattern(), it.count())) {
            let (unperturbed, kind) = before.remove(pattern).map_or((&NONE, gained), |count| (count, "kept"));
            changes.push(AsynchronousChange { pattern, count, unperturbed, kind });
        }
        for (pattern, unperturbed) in before {
            changes.push(AsynchronousChange { pattern, count: &NONE, unperturbed, kind: lost });
        }
        changes
    }

    fn plan(&self) -> &'a RowPlan {
        &self.result.screen.plans[self.index]
    }
}

impl<'a> AsynchronousChange<'a> {
    /// What each variable of the readout does.
    pub fn pattern(&self) -> &'a [Behaviour] {
        self.pattern
    }

    /// The attractors that are proved to show the pattern in the row.
    pub fn count(&self) -> &'a BigUint {
        self.count
    }

    /// The same in the unperturbed model.
    pub fn unperturbed(&self) -> &'a BigUint {
        self.unperturbed
    }

    /// `kept`, `gained` or `lost`; or `unknown` if the search that lacks the pattern is incomplete.
    pub fn kind(&self) -> &'static str {
        self.kind
    }
}
