//! Printing sampled phenotypes, which take the place of a listing that would have too many attractors.

use std::io::{self, Write};

use anyhow::Result;
use kernsmith::attractors::PhenotypeShares;

use super::listing::{write_model, write_phenotypes};
use crate::figures::counted;
use crate::options::Options;
use crate::output;

const CAVEAT: &str = "not exact: the model has too many attractors to list, so the phenotypes are sampled";
const HELP: &str = "for attractors and exact basins, pin the inputs, as with `--fix '*=0'`";

pub(super) fn print(shares: &PhenotypeShares, options: &Options) -> Result<()> {
    if !options.json {
        return output::print_with(|out| write(out, shares));
    }
    output::note(format_args!("warning: {CAVEAT}\n  = help: {HELP}"));
    output::print_with(|out| shares.write_json(&mut *out).and_then(|()| writeln!(out)))
}

fn write(out: &mut dyn Write, shares: &PhenotypeShares) -> io::Result<()> {
    for (place, sample) in shares.findings().iter().enumerate() {
        if let Some(name) = sample.condition() {
            writeln!(out, "{}Condition: {name}", if place == 0 { "" } else { "\n\n" })?;
        }
        write_model(out, sample.model().variables(), Some(&sample.model().states()), Some("synchronous"))?;
        writeln!(out, "Search:   sample of {}", counted(sample.samples(), "random state"))?;
        writeln!(out, "Caution:  {CAVEAT}\n          {HELP}")?;
        write_phenotypes(out, shares.readout(), sample.phenotypes())?;
    }
    Ok(())
}
