//! A score: the weighted sum of mean levels by which a screen ranks its rows.

use std::fmt;

use crate::error::{Error, Result};
use crate::model::{Model, Variable};

/// A weighted sum of variables, such as growth. A pair's synergy says how much further it lowers the score than
/// its two singles suggest.
///
/// ```
/// use kernsmith_attractors::{Model, Score};
///
/// let model = Model::parse("growth, food\ndeath, !food")?;
/// let score = Score::parse(&model, "growth - 0.5 * death")?;
/// assert_eq!(score, Score::new(&model, [("growth", 1.0), ("death", -0.5)])?);
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    terms: Vec<(Variable, f64)>,
}

/// Variances hold the square of a weight.
const LARGEST_WEIGHT: f64 = 1e100;

fn mistake(cause: impl fmt::Display) -> Error {
    Error::Setting { reason: format!("the score {cause}") }
}

impl Score {
    /// The sum of these variables, each times its weight. The weights of a repeated one add up.
    pub fn new(model: &Model, weights: impl IntoIterator<Item = (impl AsRef<str>, f64)>) -> Result<Self> {
        let mut terms: Vec<(Variable, f64)> = Vec::new();
        for (name, weight) in weights {
            let variable = &model.variables[model.position(name.as_ref())?];
            if weight.is_nan() || weight.abs() > LARGEST_WEIGHT {
                return Err(mistake(format_args!(
                    "cannot give `{}` the weight {weight:?}",
                    variable.label()
                )));
            }
            match terms.iter_mut().find(|(earlier, _)| earlier == variable) {
                Some((_, sum)) => *sum += weight,
                None => terms.push((variable.clone(), weight)),
            }
        }
        match terms.iter().any(|(_, weight)| *weight != 0.0) {
            true => Ok(Self { terms }),
            false => Err(mistake("needs a variable whose weight is not 0")),
        }
    }

    /// Reads a sum such as `A - 0.5 * B`. Where names hold signs, as `IL-2` does, the longest name that fits is meant.
    pub fn parse(model: &Model, text: &str) -> Result<Self> {
        let (mut rest, mut terms) = (text.trim(), Vec::new());
        while !rest.is_empty() {
            let mut weight = if rest.starts_with(MINUS) { -1.0 } else { 1.0 };
            if name_at(model, rest).is_none() || !terms.is_empty() {
                match rest.strip_prefix(is_sign) {
                    Some(after) => rest = after.trim_start(),
                    None if terms.is_empty() => {}
                    None => {
                        return Err(mistake(format_args!(
                            "is a weighted sum, so `{rest}` needs a + or - before it"
                        )));
                    }
                }
            } else {
                weight = 1.0;
            }
            if let Some((factor, after)) = number_at(rest).filter(|_| name_at(model, rest).is_none()) {
                weight *= factor;
                rest = after.trim_start().strip_prefix('*').unwrap_or(after).trim_start();
            }
            let Some(name) = name_at(model, rest) else {
                return Err(match rest.split(ends_name).next().filter(|word| !word.is_empty()) {
                    Some(word) => model.position(word).err().unwrap_or_else(|| mistake("is not a sum")),
                    None => {
                        mistake(format_args!("`{}` lacks a variable; write it as `A - 0.5 * B`", text.trim()))
                    }
                });
            };
            rest = rest[name.len()..].trim_start();
            if let Some((factor, after)) = rest.strip_prefix('*').and_then(|it| number_at(it.trim_start())) {
                (weight, rest) = (weight * factor, after.trim_start());
            }
            terms.push((name, weight));
        }
        Self::new(model, terms)
    }

    /// Each variable with its weight.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (&Variable, f64)> + Clone {
        self.terms.iter().map(|(variable, weight)| (variable, *weight))
    }

    /// The lowest and the highest score that any levels give.
    pub(crate) fn range(&self) -> (f64, f64) {
        let ends = self.terms().map(|(variable, weight)| weight * f64::from(variable.levels - 1));
        ends.fold((0.0, 0.0), |(low, high), end| (low + end.min(0.0), high + end.max(0.0)))
    }
}

/// Text that is pasted from a paper has the second.
const MINUS: [char; 2] = ['-', '\u{2212}'];

fn is_sign(c: char) -> bool {
    c == '+' || MINUS.contains(&c)
}

fn ends_name(c: char) -> bool {
    is_sign(c) || c.is_whitespace() || c == '*' || c == '/'
}

fn name_at<'m>(model: &'m Model, text: &str) -> Option<&'m str> {
    let fits =
        |name: &&str| text.strip_prefix(*name).is_some_and(|rest| rest.chars().next().is_none_or(ends_name));
    let names = model.variables.iter().flat_map(|variable| [variable.name(), variable.label()]);
    names.filter(|name| !name.is_empty()).filter(fits).max_by_key(|name| name.len())
}

/// The longest number that `text` starts with, and the rest.
fn number_at(text: &str) -> Option<(f64, &str)> {
    let length = text.bytes().take(64).take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
    (1..=length).rev().find_map(|end| Some((text[..end].parse().ok()?, &text[end..])))
}

/// The sum, as [`parse`](Self::parse) reads it.
impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, (variable, weight)) in self.terms().enumerate() {
            let signs = if place == 0 { ["", "-"] } else { [" + ", " - "] };
            let factor = if weight.abs() == 1.0 { String::new() } else { format!("{} * ", weight.abs()) };
            write!(f, "{}{factor}{}", signs[usize::from(weight < 0.0)], variable.label())?;
        }
        Ok(())
    }
}
