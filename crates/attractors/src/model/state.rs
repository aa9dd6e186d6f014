//! One state of a model, from levels in order or by name.

use super::{Model, Variable, names_in};
use crate::error::{Error, Result};

impl Model {
    /// Reads a state: a level for each variable in order (`0,2,1` or `021`), or `NAME=LEVEL,...`.
    ///
    /// Variables that are not named are at their fixed level, or else at 0 or the level of `*=LEVEL`.
    pub fn parse_state(&self, text: &str) -> Result<Vec<u8>> {
        if text.contains('=') {
            return self.state_from_names(&parse_named_levels(text)?);
        }
        let mut words: Vec<&str> = names_in(text.trim().trim_matches(['[', ']'])).collect();
        if let ([digits], 2..) = (&words[..], self.variables.len()) {
            words = digits.split_inclusive(|_| true).collect();
        }
        if words.iter().any(|word| word.starts_with(char::is_alphabetic)) {
            return Err(Error::State { cause: "expected levels, as in `0,1,1`, or `NAME=LEVEL,...`".into() });
        }
        self.state_from_levels(&words.into_iter().map(parse_level).collect::<Result<Vec<_>>>()?)
    }

    /// The state with these levels by name, where `*` stands for the free variables that are not named.
    #[doc(hidden)]
    pub fn state_from_names(&self, levels: &[(String, u32)]) -> Result<Vec<u8>> {
        let (mut named, mut others) = (vec![None; self.variables.len()], None);
        for (name, level) in levels {
            let name = name.trim_matches([',', ' ']);
            let slot = if name == "*" { &mut others } else { &mut named[self.position(name)?] };
            if slot.replace(*level).is_some_and(|first| first != *level) {
                return Err(Error::State { cause: format!("it gives `{name}` two levels") });
            }
        }
        let level = |(variable, named): (&Variable, Option<u32>)| {
            named.or(variable.fixed.map(u32::from)).or(others).unwrap_or(0)
        };
        self.state_from_levels(&self.variables.iter().zip(named).map(level).collect::<Vec<_>>())
    }

    /// The state with a level for each variable in order, if each can have it.
    #[doc(hidden)]
    pub fn state_from_levels(&self, levels: &[u32]) -> Result<Vec<u8>> {
        let (given, needed) = (levels.len(), self.variables.len());
        if given != needed {
            return Err(Error::State {
                cause: format!("{} needs {needed} levels, found {given}", self.origin),
            });
        }
        let check = |(index, &level)| {
            self.check_unopposed(index, level, || "the starting state".to_owned())?;
            self.checked_level(index, level)
        };
        levels.iter().enumerate().map(check).collect()
    }
}

fn parse_level(word: &str) -> Result<u32> {
    let cause = format!("a level is a whole number from 0 up, found `{}`", word.trim());
    word.trim().parse().map_err(|_| Error::State { cause })
}

fn parse_named_levels(mut rest: &str) -> Result<Vec<(String, u32)>> {
    let mut levels = Vec::new();
    // A label may hold commas, so a level ends its entry.
    while let Some((name, after)) = rest.split_once('=') {
        let level;
        (level, rest) = after.trim_start().split_once([',', ' ']).unwrap_or((after, ""));
        levels.push((name.to_owned(), parse_level(level)?));
    }
    match rest.trim() {
        "" => Ok(levels),
        rest => Err(Error::State { cause: format!("expected NAME=LEVEL, found `{rest}`") }),
    }
}
