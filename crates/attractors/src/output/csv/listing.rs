//! Asynchronous attractors, trap spaces and fixed points as CSV.

use std::io;
use std::path::Path;

use super::{Table, pattern_cells};
use crate::asynchronous::listing::{Listing, PhenotypeCount};
use crate::error::Result;
use crate::file::write_whole;
use crate::model::Variable;
use crate::output::json::listing::Listed;

impl<T: Listed> Listing<T> {
    /// Writes a CSV table of one listing, or of one for each condition. It has a line for each item, or with a
    /// readout for each phenotype.
    pub fn write_csv(listings: &[Self], writer: impl io::Write) -> io::Result<()> {
        let Some(first) = listings.first() else { return Ok(()) };
        let is_alike = |it: &Self| it.readout() == first.readout() && it.is_of(first.variables());
        if !listings.iter().all(is_alike) {
            let cause = "the listings have different models or readouts";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let mut table = match (first.readout(), T::UPDATE) {
            (Some(readout), _) => Table::new(&["condition"], readout.variables(), &["count", "result"]),
            (None, Some(_)) => Table::new(&["condition"], first.variables(), &["states", "result"]),
            (None, None) => Table::new(&["condition"], first.variables(), &["result"]),
        }?;
        for listing in listings.iter().filter(|it| it.count().is_none_or(|count| count.bits() > 0)) {
            let names = [listing.condition().unwrap_or_default()];
            let result = match listing.count() {
                None => "incomplete".to_owned(),
                Some(_) if listing.is_exact() || listing.readout().is_some() => "exact".to_owned(),
                Some(count) => format!("{} of {count} listed", listing.items().len()),
            };
            let phenotypes = listing.phenotypes().iter().map(phenotype_cells::<T>);
            let items = listing.items().iter().map(|item| item_cells(item, listing.variables()));
            match listing.readout() {
                Some(_) => table.add(&names, phenotypes, &[&result]),
                None => table.add(&names, items, &[&result]),
            }?;
        }
        table.finish(writer)
    }

    /// Writes that table to a file, whole or not at all.
    pub fn save_csv(listings: &[Self], path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| Self::write_csv(listings, writer))
    }
}

fn phenotype_cells<T: Listed>(phenotype: &PhenotypeCount) -> Vec<String> {
    let mut cells = pattern_cells(phenotype.pattern(), T::UNSTEADY);
    cells.push(phenotype.count().to_string());
    cells
}

/// A spreadsheet would take `1-2` for a date.
fn item_cells<T: Listed>(item: &T, variables: &[Variable]) -> Vec<String> {
    let cell = |((low, high), variable): ((u8, u8), &Variable)| match high - low + 1 {
        1 => low.to_string(),
        levels if levels == variable.levels => T::UNSTEADY.to_owned(),
        _ => format!("{low} to {high}"),
    };
    let states = T::UPDATE.map(|_| item.size().map(ToString::to_string).unwrap_or_default());
    item.ranges().into_iter().zip(variables).map(cell).chain(states).collect()
}
