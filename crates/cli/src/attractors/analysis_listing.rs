//! Asynchronous attractors, trap spaces and fixed points as text for a person to read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use kernsmith::attractors::{Behaviour, BigUint, Listed, Listing, Variable};

use super::listing::{MOST_BYTES, MOST_PHENOTYPES, rounded, states_counted, write_model, write_omitted};
use super::states::write_list;
use super::table::Table;
use crate::figures::{counted, grouped};

const MOST_REGIONS: usize = 10;

pub(super) const CAVEAT: [&str; 2] = [
    "incomplete: time or memory ran out. What is listed is proved, but the open regions may hold more",
    "raise `--time-limit`, or pin some variables with `--fix NAME=LEVEL`",
];

/// What follows an item's number.
fn summary<T: Listed>(item: &T) -> String {
    match (item.size(), T::UPDATE) {
        (Some(states), _) if states.bits() == 1 => " fixed point".to_owned(),
        (Some(states), _) => format!(" {}", states_counted(states)),
        (None, Some(_)) => " its states could not be counted in time".to_owned(),
        (None, None) => String::new(),
    }
}

/// Each condition in turn.
pub(super) fn write<T: Listed>(out: &mut dyn Write, listings: &[Listing<T>]) -> io::Result<()> {
    for (place, listing) in listings.iter().enumerate() {
        if let Some(name) = listing.condition() {
            writeln!(out, "{}Condition: {name}", if place == 0 { "" } else { "\n\n" })?;
        }
        let noun = listing.noun();
        write_model(out, listing.variables(), None, T::UPDATE)?;
        let found = format!(
            "{} {noun}{}",
            rounded(listing.found()),
            if listing.found().bits() == 1 { "" } else { "s" }
        );
        match listing.count() {
            Some(_) => writeln!(out, "Found:    {found}, and there are no others")?,
            None => writeln!(out, "Found:    {found} so far\nCaution:  {}", CAVEAT.join("\n          "))?,
        }
        write_phenotypes(out, listing)?;
        write_items(out, listing, noun)?;
        for (number, region) in (1..).zip(listing.open()).take(MOST_REGIONS) {
            writeln!(out, "\nOpen region {number}:")?;
            write_ranges(out, listing.variables(), region, "free")?;
        }
        write_omitted(out, listing.open().len().saturating_sub(MOST_REGIONS), "more open region")?;
    }
    Ok(())
}

fn write_phenotypes<T: Listed>(out: &mut dyn Write, listing: &Listing<T>) -> io::Result<()> {
    let (Some(readout), phenotypes @ [_, ..]) = (listing.readout(), listing.phenotypes()) else {
        return Ok(());
    };
    let is_steady = phenotypes.iter().all(|it| !it.pattern().contains(&Behaviour::Oscillating));
    let key = if is_steady { String::new() } else { format!("; ~ is {}", T::UNSTEADY) };
    writeln!(out, "Readout:  {}{key}\n", counted(phenotypes.len(), "phenotype"))?;
    let mut table = Table::new("Phenotype", readout.variables(), &["Count"]);
    for (number, phenotype) in (1..).zip(phenotypes).take(MOST_PHENOTYPES) {
        table.push(&grouped(number), phenotype.pattern(), &[rounded(phenotype.count())], "");
    }
    table.write(out)?;
    write_omitted(out, phenotypes.len().saturating_sub(MOST_PHENOTYPES), "more phenotype")
}

fn write_items<T: Listed>(out: &mut dyn Write, listing: &Listing<T>, noun: &str) -> io::Result<()> {
    let (title, mut text, mut shown) = (noun[..1].to_uppercase() + &noun[1..], Vec::new(), 0);
    for item in listing.items() {
        shown += 1;
        writeln!(text, "\n{title} {shown}:{}", summary(item))?;
        write_ranges(&mut text, listing.variables(), &item.ranges(), T::UNSTEADY)?;
        if text.len() > MOST_BYTES {
            break;
        }
    }
    out.write_all(&text)?;
    if *listing.found() == BigUint::from(listing.items().len()) {
        write_omitted(out, listing.items().len() - shown, &format!("more {noun}"))
    } else {
        writeln!(
            out,
            "\nand {} more; --json has as many as --limit allows",
            rounded(&(listing.found() - shown))
        )
    }
}

/// The variables by level, then by range, and last those that have all their levels.
fn write_ranges(
    out: &mut dyn Write,
    variables: &[Variable],
    ranges: &[(u8, u8)],
    unsteady: &str,
) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for (variable, &(low, high)) in variables.iter().zip(ranges) {
        let key = if high - low + 1 == variable.levels() && low < high {
            (2, 0, 0)
        } else {
            ((low < high).into(), low, high)
        };
        groups.entry(key).or_default().push(variable.label());
    }
    for (key, names) in groups {
        let label = match key {
            (0, level, _) => format!("  at {level}:"),
            (1, low, high) => format!("  {low} to {high}:"),
            _ => format!("  {unsteady}:"),
        };
        write_list(out, &label, names.into_iter())?;
    }
    Ok(())
}
