//! A time course as MaBoSS's `_probtraj.csv` and `_fp.csv`, for the scripts that read those.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::file::write_whole;
use crate::stochastic::model::StochasticModel;
use crate::stochastic::result::TimeCourse;

impl TimeCourse {
    /// Writes `PREFIX_probtraj.csv` and `PREFIX_fp.csv` as MaBoSS does, each whole or not at all. `model` must
    /// be this result's; it gives the order of the names in a state.
    ///
    /// The transition entropy `TH` is not computed, and is written as `nan`. A variable `A` of more than two
    /// levels is written as the nodes `A_b1`, `A_b2` and so on, of which `A_bK` is on from level K up.
    pub fn save_maboss(&self, model: &StochasticModel, prefix: impl AsRef<Path>) -> Result<()> {
        let [trajectory, fixed_points] = Self::maboss_files(prefix.as_ref());
        if model.model().variables() != self.variables() {
            return Err(Error::OtherModel { what: "the time course" });
        }
        Self::check_maboss_names(model)?;
        write_whole(&trajectory, |out| self.write_probtraj(&Nodes::of(model, &self.readout().indices), out))?;
        write_whole(&fixed_points, |out| self.write_fp(&Nodes::all(model), out))
    }

    #[doc(hidden)]
    pub fn maboss_files(prefix: &Path) -> [PathBuf; 2] {
        ["_probtraj.csv", "_fp.csv"].map(|ending| {
            let mut name = prefix.as_os_str().to_owned();
            name.push(ending);
            name.into()
        })
    }

    /// Those files quote nothing, so a name must not look like their separators, or like another.
    #[doc(hidden)]
    pub fn check_maboss_names(model: &StochasticModel) -> Result<()> {
        let mut seen = HashSet::new();
        let is_unfit = |name: &String| {
            name.contains(|c: char| c.is_whitespace() || c == '"')
                || name.starts_with(['=', '+', '-', '@', '<'])
                || !seen.insert(name.clone())
        };
        match Nodes::all(model).0.into_iter().map(|node| node.name).find(is_unfit) {
            Some(name) => {
                Err(Error::Setting { reason: format!("MaBoSS's files cannot hold the name `{name}`") })
            }
            None => Ok(()),
        }
    }

    fn write_probtraj(&self, nodes: &Nodes, out: &mut dyn Write) -> io::Result<()> {
        let widest = self.windows().map(|window| window.phenotypes().len()).max().unwrap_or(0).max(1);
        writeln!(out, "Time\tTH\tErrorTH\tH\tHD=0{}", "\tState\tProba\tErrorProba".repeat(widest))?;
        for window in self.windows() {
            let shares =
                window.phenotypes().map(|(_, estimate)| estimate.fraction()).filter(|&share| share > 0.0);
            let entropy = shares.fold(0.0, |sum, share| sum - share * share.log2());
            let entropy = if self.lists_every_pattern() { entropy.to_string() } else { "nan".to_owned() };
            // MaBoSS gives four decimals, and scripts look windows up by that text.
            let (start, rounded) = (window.start(), format!("{:.4}", window.start()));
            let start = if rounded.parse() == Ok(start) { rounded } else { start.to_string() };
            write!(out, "{start}\tnan\tnan\t{entropy}\t1")?;
            for (pattern, estimate) in window.phenotypes() {
                write!(out, "\t{}\t{}\t{}", nodes.state(pattern), estimate.fraction(), estimate.error())?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn write_fp(&self, nodes: &Nodes, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Fixed Points ({})", self.fixed_points().len())?;
        if self.fixed_points().len() > 0 {
            let names: Vec<_> = nodes.0.iter().map(|node| node.name.as_str()).collect();
            writeln!(out, "FP\tProba\tState\t{}", names.join("\t"))?;
        }
        for ((state, estimate), number) in self.fixed_points().zip(1..) {
            write!(out, "#{number}\t{}\t{}", estimate.fraction(), nodes.state(state))?;
            nodes.0.iter().try_for_each(|node| write!(out, "\t{}", u8::from(node.is_on(state))))?;
            writeln!(out)?;
        }
        Ok(())
    }
}

/// One for each level above 0 of each variable.
struct Nodes(Vec<Node>);

struct Node {
    name: String,
    place: usize,
    level: u8,
}

impl Node {
    fn is_on(&self, levels: &[u8]) -> bool {
        levels[self.place] >= self.level
    }
}

impl Nodes {
    fn all(model: &StochasticModel) -> Self {
        Self::of(model, &Vec::from_iter(0..model.model().variables.len()))
    }

    /// For levels that are those of the variables at these `indices`.
    fn of(model: &StochasticModel, indices: &[usize]) -> Self {
        let places: HashMap<usize, usize> = indices.iter().copied().zip(0..).collect();
        let placed = model.maboss_order().into_iter().filter_map(|index| Some((*places.get(&index)?, index)));
        let nodes = placed.flat_map(|(place, index)| {
            let variable = &model.model().variables[index];
            (1..variable.levels).map(move |level| {
                let ending = if variable.levels > 2 { format!("_b{level}") } else { String::new() };
                Node { name: format!("{}{ending}", variable.name), place, level }
            })
        });
        Self(nodes.collect())
    }

    fn state(&self, levels: &[u8]) -> String {
        let on: Vec<_> =
            self.0.iter().filter(|node| node.is_on(levels)).map(|node| node.name.as_str()).collect();
        if on.is_empty() { "<nil>".to_owned() } else { on.join(" -- ") }
    }
}
