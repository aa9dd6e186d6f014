//! Text tables that have a column for each of some variables.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str};
use kernsmith::attractors::Variable;

/// Past this width in all, the variables' names are written downwards, one letter to a line.
const WIDEST_NAMES: usize = 60;

/// A label, a cell for each variable, figures, and a remark. Short lines are filled with empty cells.
pub(super) struct Table {
    names: Vec<String>,
    lines: Vec<Vec<String>>,
    figures: usize,
}

impl Table {
    pub(super) fn new(label: &str, variables: &[Variable], figures: &[&str]) -> Self {
        let names: Vec<String> = variables.iter().map(|variable| variable.label().to_owned()).collect();
        let upright = names.iter().map(|name| measure_text_width(name) + 1).sum::<usize>() > WIDEST_NAMES;
        let mut table = Self { names, lines: Vec::new(), figures: figures.len() };
        let height =
            table.names.iter().map(|name| name.chars().count()).max().filter(|_| upright).unwrap_or(1);
        for above in (0..height).rev() {
            let letter = |name: &String| name.chars().nth_back(above).map(String::from).unwrap_or_default();
            let heads: Vec<String> =
                if upright { table.names.iter().map(letter).collect() } else { table.names.clone() };
            match above {
                0 => table.push(label, heads, figures, ""),
                _ => table.push("", heads, &[""; 0], ""),
            }
        }
        table
    }

    pub(super) fn push(
        &mut self,
        label: &str,
        cells: impl IntoIterator<Item: ToString>,
        figures: &[impl ToString],
        remark: &str,
    ) {
        let mut line = vec![label.to_owned()];
        line.extend(cells.into_iter().map(|cell| cell.to_string()));
        line.resize(1 + self.names.len(), String::new());
        line.extend(figures.iter().map(ToString::to_string));
        line.resize(1 + self.names.len() + self.figures, String::new());
        line.push(remark.to_owned());
        self.lines.push(line);
    }

    /// A line with only a label and a remark, which starts where the variables do.
    pub(super) fn remark(&mut self, label: &str, remark: &str) {
        self.lines.push(vec![label.to_owned(), remark.to_owned()]);
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut widths = vec![0; 1 + self.names.len() + self.figures];
        for line in &self.lines {
            let cells = widths.iter_mut().zip(&line[..line.len() - 1]);
            cells.for_each(|(width, cell)| *width = measure_text_width(cell).max(*width));
        }
        for (remark, cells) in self.lines.iter().filter_map(|line| line.split_last()) {
            let mut text = String::new();
            for (column, (cell, &width)) in cells.iter().zip(&widths).enumerate() {
                text +=
                    &pad_str(cell, width, if column == 0 { Alignment::Left } else { Alignment::Right }, None);
                text += if (1..self.names.len()).contains(&column) { " " } else { "  " };
            }
            writeln!(out, "{}", (text + remark).trim_end())?;
        }
        Ok(())
    }
}
