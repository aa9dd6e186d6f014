//! The figures' colours. Blue against orange is safe for colour-blind readers.

use crate::study::readout::Behaviour;

pub(super) const INK: &str = "#1c2430";
pub(super) const FAINT: &str = "#5d6877";
pub(super) const RULE: &str = "#d5dae1";
pub(super) const BLANK: &str = "#f3f4f6";
pub(super) const BLUE: &str = "#2166ac";
pub(super) const ORANGE: &str = "#e08214";
pub(super) const RUST: &str = "#c2491d";
pub(super) const PURPLE: &str = "#6a4fa3";

/// The colour that lies `part` of the way from `from` to `to`.
pub(super) fn blend(from: &str, to: &str, part: f64) -> String {
    let channel =
        |colour: &str, at: usize| f64::from(u8::from_str_radix(&colour[at..at + 2], 16).unwrap_or(0));
    let [red, green, blue] =
        [1, 3, 5].map(|at| (channel(from, at) * (1.0 - part) + channel(to, at) * part).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The colours of the levels from 0 to `top`, which are the same in every figure of a model.
#[derive(Clone, Copy)]
pub(super) struct Shades {
    pub(super) top: u8,
    /// The word for a variable with several levels. It is empty where none can have several.
    pub(super) unsteady: &'static str,
}

impl Shades {
    pub(super) fn fill(self, behaviour: Behaviour) -> String {
        match behaviour {
            Behaviour::Steady(level) => blend("#e3eaf3", "#17508f", f64::from(level) / f64::from(self.top)),
            Behaviour::Oscillating => ORANGE.to_owned(),
        }
    }

    /// The colour of text on that fill.
    pub(super) fn ink(self, behaviour: Behaviour) -> &'static str {
        if matches!(behaviour, Behaviour::Steady(level) if 2 * level > self.top) { "white" } else { INK }
    }

    pub(super) fn legend(self, oscillating: bool) -> impl Iterator<Item = (String, String)> {
        let levels =
            (0..=self.top).map(move |level| (self.fill(Behaviour::Steady(level)), format!("level {level}")));
        levels.chain(
            (oscillating && !self.unsteady.is_empty())
                .then(|| (ORANGE.to_owned(), format!("{} (~)", self.unsteady))),
        )
    }
}
