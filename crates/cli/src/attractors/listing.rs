//! The attractors of a model as text for a person to read.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::HumanDuration;
use kernsmith::attractors::{Attractor, BigUint, Landscape, Phenotype, Readout, Sampling, Survey, Variable};

use super::states::{write_list, write_states};
use super::table::Table;
use crate::figures::{counted, grouped};

/// No more attractors are listed once they have taken this much text.
pub(super) const MOST_BYTES: usize = 200_000;
pub(super) const MOST_PHENOTYPES: usize = 200;
/// A count of more digits is rounded.
const MOST_DIGITS: usize = 21;

pub(super) fn write(out: &mut dyn Write, landscape: &Landscape) -> io::Result<()> {
    write_summary(out, landscape)?;
    write_attractors(out, landscape, |_| None)
}

/// Each condition in turn. With a readout, the attractors come by phenotype.
pub(super) fn write_survey(out: &mut dyn Write, survey: &Survey) -> io::Result<()> {
    for (place, finding) in survey.findings().iter().enumerate() {
        if let Some(name) = finding.condition() {
            writeln!(out, "{}Condition: {name}", if place == 0 { "" } else { "\n\n" })?;
        }
        let landscape = finding.landscape();
        write_summary(out, landscape)?;
        if let Some(readout) = survey.readout() {
            write_phenotypes(out, readout, finding.phenotypes())?;
        }
        write_attractors(out, landscape, |place| finding.phenotype_of(place))?;
    }
    Ok(())
}

/// Those with the largest basins, by phenotype.
fn write_attractors(
    out: &mut dyn Write,
    landscape: &Landscape,
    phenotype_of: impl Fn(usize) -> Option<usize>,
) -> io::Result<()> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for found in landscape.attractors().enumerate() {
        let (phenotype, mut text) = (phenotype_of(found.0), Vec::new());
        write_attractor(&mut text, landscape, found, phenotype)?;
        bytes += text.len();
        entries.push((phenotype, text));
        if bytes > MOST_BYTES {
            break;
        }
    }
    entries.sort_by_key(|(phenotype, _)| *phenotype);
    entries.iter().try_for_each(|(_, text)| out.write_all(text))?;
    write_omitted(out, landscape.attractors().len() - entries.len(), "more attractor")
}

pub(super) fn write_omitted(out: &mut dyn Write, count: usize, noun: &str) -> io::Result<()> {
    if count == 0 { Ok(()) } else { writeln!(out, "\nand {}; --json has them all", counted(count, noun)) }
}

/// `4,096`, or `about 3.76e752`.
pub(super) fn rounded(count: &BigUint) -> String {
    let digits = count.to_string();
    if digits.len() <= MOST_DIGITS {
        return grouped(digits);
    }
    let leading: f64 = digits[..15].parse().unwrap_or(0.0);
    // Rounding 9.999 up carries into the exponent.
    let (leading, carry) = if leading < 9.995e14 { (leading / 1e14, 0) } else { (1.0, 1) };
    format!("about {leading:.2}e{}", digits.len() - 1 + carry)
}

pub(super) fn states_counted(count: &BigUint) -> String {
    if count.bits() == 1 { counted(count, "state") } else { format!("{} states", rounded(count)) }
}

pub(super) fn write_phenotypes(
    out: &mut dyn Write,
    readout: &Readout,
    phenotypes: &[Phenotype],
) -> io::Result<()> {
    writeln!(out, "Readout:  {}; ~ is oscillating\n", counted(phenotypes.len(), "phenotype"))?;
    let mut table = Table::new("Phenotype", readout.variables(), &["Share", "States", "Attractors"]);
    for (number, phenotype) in (1..).zip(phenotypes).take(MOST_PHENOTYPES) {
        let states = phenotype.basin().map_or("sampled".to_owned(), rounded);
        let attractors = Some(phenotype.attractor_count()).filter(|count| *count > 0);
        let figures =
            [percent(phenotype.fraction()), states, attractors.map_or("unlisted".to_owned(), grouped)];
        table.push(
            &grouped(number),
            phenotype.pattern(),
            &figures,
            &phenotype.interval().map(estimate).unwrap_or_default(),
        );
    }
    table.write(out)?;
    write_omitted(out, phenotypes.len().saturating_sub(MOST_PHENOTYPES), "more phenotype")
}

fn write_attractor(
    out: &mut dyn Write,
    landscape: &Landscape,
    (place, attractor): (usize, Attractor),
    phenotype: Option<usize>,
) -> io::Result<()> {
    let share = percent(attractor.fraction());
    let basin = match attractor.basin() {
        Some(basin) => format!("{} ({share})", states_counted(basin)),
        None => format!("about {share} ({})", estimate(attractor.interval().unwrap_or((0.0, 1.0)))),
    };
    let phenotype = phenotype.map(|place| format!(", phenotype {}", place + 1)).unwrap_or_default();
    let overlap = attractor.asynchronous().filter(|_| attractor.period() > 1);
    let overlap = overlap.map(|overlap| format!(", {overlap}")).unwrap_or_default();
    writeln!(
        out,
        "\nAttractor {}: {}, basin {basin}{phenotype}{overlap}",
        place + 1,
        kind(attractor.period())
    )?;
    write_states(out, landscape.variables(), attractor.states(), 1)
}

pub(super) fn kind(period: usize) -> String {
    if period == 1 { "fixed point".to_owned() } else { format!("cycle of {}", counted(period, "state")) }
}

pub(super) fn estimate((low, high): (f64, f64)) -> String {
    format!("95% interval {:.4}% to {:.4}%", 100.0 * low, 100.0 * high)
}

pub(super) fn write_model(
    out: &mut dyn Write,
    variables: &[Variable],
    states: Option<&BigUint>,
    update: Option<&str>,
) -> io::Result<()> {
    let levels = variables.iter().map(Variable::levels);
    let (fewest, most) = (levels.clone().min().unwrap_or(0), levels.max().unwrap_or(0));
    let levels = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
    let states = states.map(|states| format!(", {}", states_counted(states))).unwrap_or_default();
    let update = update.map(|update| format!(", {update} update")).unwrap_or_default();
    writeln!(out, "Model:    {} of {levels} levels{states}{update}", counted(variables.len(), "variable"))?;

    let labels =
        |chosen: fn(&Variable) -> bool| variables.iter().filter(move |v| chosen(v)).map(Variable::label);
    write_list(out, "Inputs:  ", labels(Variable::keeps_level))?;
    match variables.iter().all(Variable::is_stepwise) {
        true => writeln!(out, "Stepwise: all")?,
        false => write_list(out, "Stepwise:", labels(Variable::is_stepwise))?,
    }
    if variables.iter().any(Variable::is_stepwise) {
        writeln!(out, "          (these move one level at a time; --stepwise chooses others)")?;
    }
    write_list(
        out,
        "Fixed:   ",
        variables.iter().filter_map(|v| Some(format!("{}={}", v.label(), v.fixed()?))),
    )
}

fn write_summary(out: &mut dyn Write, landscape: &Landscape) -> io::Result<()> {
    write_model(out, landscape.variables(), Some(landscape.states()), Some("synchronous"))?;
    write!(out, "Search:   {}", landscape.method())?;
    if let Some(run) = landscape.run() {
        let (search, setup) = (run.search.as_secs_f64(), run.setup.as_secs_f64());
        write!(out, " on {}, {search:.2} s after {setup:.2} s of setup", run.device.id)?;
    }
    let fixed_points = landscape.attractors().filter(|attractor| attractor.period() == 1).count();
    let cycles = counted(landscape.attractors().len() - fixed_points, "cycle");
    write!(out, "\nFound:    {} and {cycles}", counted(fixed_points, "fixed point"))?;
    match landscape.sampling() {
        None => writeln!(out, ", with exact basins"),
        Some(sampling) => writeln!(out, "\nCaution:  {}", caveat(sampling).join("\n          ")),
    }
}

/// What a sampled result does not say, and what an exact one would take.
pub(super) fn caveat(sampling: &Sampling) -> [String; 2] {
    const YEAR: f64 = 365.25 * 86_400.0;
    let time = match sampling.sweep_seconds {
        seconds if seconds < 1000.0 * YEAR => {
            format!("about {}", HumanDuration(Duration::from_secs_f64(seconds.max(1.0))))
        }
        _ => "over a thousand years".to_owned(),
    };
    let (samples, seed) = (counted(sampling.samples, "random state"), sampling.seed);
    [
        format!(
            "not exact: basins are estimated from {samples} (seed {seed}), and attractors may be missing"
        ),
        format!(
            "an exact sweep would take {time}; try `--fix`, or `--method auto` with a higher `--time-limit`"
        ),
    ]
}

/// Never rounds a part up to the whole or down to nothing.
pub(super) fn percent(fraction: f64) -> String {
    match 100.0 * fraction {
        0.0 => "0%".to_owned(),
        share if share < 0.01 => "under 0.01%".to_owned(),
        share if share > 99.99 && fraction < 1.0 => "over 99.99%".to_owned(),
        share => format!("{share:.2}%"),
    }
}
