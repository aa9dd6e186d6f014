//! Asynchronous attractors, trap spaces and fixed points as the JSON documents that scripts depend on.

use std::io;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Count, Streamed, fixed_levels, labels};
use crate::asynchronous::item::Item;
use crate::asynchronous::listing::{AsynchronousAttractor, FixedPoint, Listing, TrapSpace};
use crate::model::Variable;
use crate::study::readout::Behaviour;

/// What a [`Listing`] lists.
#[doc(hidden)]
pub trait Listed: Item {
    const KEY: &str;
    const UPDATE: Option<&str> = None;

    fn entry(&self) -> impl Serialize;
}

impl Listed for AsynchronousAttractor {
    const KEY: &str = "attractors";
    const UPDATE: Option<&str> = Some("asynchronous");

    fn entry(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Entry<'a> {
            states: Option<Count<'a>>,
            pattern: &'a [(u8, u8)],
        }
        Entry { states: self.states().map(Count), pattern: self.pattern() }
    }
}

impl Listed for TrapSpace {
    const KEY: &str = "trap_spaces";

    fn entry(&self) -> impl Serialize {
        self.pattern()
    }
}

impl Listed for FixedPoint {
    const KEY: &str = "fixed_points";

    fn entry(&self) -> impl Serialize {
        self.state()
    }
}

impl<T: Listed> Listing<T> {
    /// Writes the document that the command prints with `--json`, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        Ok(serde_json::to_writer(writer, &Document(self))?)
    }

    /// Writes the document for several conditions, with a listing for each.
    #[doc(hidden)]
    pub fn write_conditions_json(listings: &[Self], writer: impl io::Write) -> io::Result<()> {
        let documents = [("conditions", Streamed(listings.iter().map(Document)))];
        Ok(serde_json::Serializer::new(writer).collect_map(documents)?)
    }
}

struct Document<'a, T>(&'a Listing<T>);

#[derive(Serialize)]
struct Group<'a> {
    pattern: Vec<serde_json::Value>,
    count: Count<'a>,
}

impl<T: Listed> Serialize for Document<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (listing, variables, mut map) = (self.0, self.0.variables(), serializer.serialize_map(None)?);
        let names = |chosen: fn(&Variable) -> bool| {
            Streamed(variables.iter().filter(move |it| chosen(it)).map(Variable::name))
        };
        if let Some(condition) = listing.condition() {
            map.serialize_entry("condition", condition)?;
        }
        map.serialize_entry("variables", &names(|_| true))?;
        if let Some(labels) = labels(variables) {
            map.serialize_entry("names", &labels)?;
        }
        if let Some(update) = T::UPDATE {
            map.serialize_entry("update", update)?;
        }
        map.serialize_entry("exact", &listing.is_exact())?;
        map.serialize_entry("levels", &Streamed(variables.iter().map(Variable::levels)))?;
        map.serialize_entry("inputs", &names(Variable::is_input))?;
        map.serialize_entry("stepwise", &names(Variable::is_stepwise))?;
        map.serialize_entry("fixed", &fixed_levels(variables))?;
        map.serialize_entry("count", &listing.count().map(Count))?;
        if listing.count().is_none() {
            map.serialize_entry("warning", "incomplete: there may be more in the open regions")?;
            map.serialize_entry("found", &Count(listing.found()))?;
            map.serialize_entry("open", &Streamed(listing.open()))?;
        }
        map.serialize_entry(T::KEY, &Streamed(listing.items().iter().map(T::entry)))?;
        if let Some(readout) = listing.readout() {
            let cell = |it: &Behaviour| it.level().map_or(T::UNSTEADY.into(), Into::into);
            let groups = listing.phenotypes().iter().map(|it| Group {
                pattern: it.pattern().iter().map(cell).collect(),
                count: Count(it.count()),
            });
            map.serialize_entry("readout", &readout.names())?;
            map.serialize_entry("phenotypes", &Streamed(groups))?;
        }
        map.end()
    }
}
