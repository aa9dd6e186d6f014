//! Arithmetic and conditions over a tuning's parameters and a kernel's integer arguments.

use std::collections::BTreeMap;

use kernsmith_runtime::Template;
use serde_json::Value;

use crate::{Error, Result};

/// What each name stands for.
pub(super) type Known = BTreeMap<String, Value>;

const KEYWORDS: [&str; 10] = ["and", "or", "not", "in", "if", "else", "true", "false", "True", "False"];

/// Expressions with commas between them, in Python's spelling. C's `&&` and `||` work too.
pub(super) struct Formula {
    text: String,
    template: Option<Template>,
}

impl Formula {
    pub fn new(text: &str) -> Self {
        let list = text.replace("&&", " and ").replace("||", " or ");
        let template =
            Template::new("formula", format!("{{% for it in [{list}] %}}{{{{ it }}}} {{% endfor %}}"));
        // A brace could end the template's own tag.
        Self { text: text.into(), template: template.ok().filter(|_| !text.contains(['{', '}'])) }
    }

    /// The names that it mentions.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let outside_quotes = self.text.split(['\'', '"']).step_by(2);
        let words = outside_quotes.flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'));
        words.filter(|word| word.starts_with(|it: char| !it.is_ascii_digit()) && !KEYWORDS.contains(word))
    }

    /// One to three numbers, rounded up. Those left out are 1.
    pub fn extents(&self, known: &Known) -> Result<[u32; 3]> {
        let refuse = || self.error("one to three numbers, or arithmetic", known);
        let values = self.values(known).filter(|it| (1..=3).contains(&it.len())).ok_or_else(refuse)?;
        let mut extents = [1; 3];
        for (extent, word) in extents.iter_mut().zip(values) {
            let value = word.parse().ok().filter(|value| (0.0..=f64::from(u32::MAX)).contains(value));
            *extent = value.map(f64::ceil).ok_or_else(refuse)? as u32;
        }
        Ok(extents)
    }

    /// Whether it is true. A number is no answer, since `TILE % ROWS` is more often a slip than meant.
    pub fn holds(&self, known: &Known) -> Result<bool> {
        // A condition that ends early would hide a misspelt name.
        let values = self.values(known).filter(|_| self.names().all(|name| known.contains_key(name)));
        match values.as_deref() {
            Some([word]) if word.eq_ignore_ascii_case("true") => Ok(true),
            Some([word]) if word.eq_ignore_ascii_case("false") => Ok(false),
            _ => Err(self.error("one condition, such as `A * B <= 1024`,", known)),
        }
    }

    fn values(&self, known: &Known) -> Option<Vec<String>> {
        let rendered = self.template.as_ref()?.render(known).ok()?;
        Some(rendered.text().split_whitespace().map(String::from).collect())
    }

    fn error(&self, expected: &str, known: &Known) -> Error {
        let names: Vec<_> = known.keys().map(String::as_str).collect();
        let values: Vec<_> =
            self.names().filter_map(|it| Some(format!("{it} = {}", known.get(it)?))).collect();
        let place = if values.is_empty() { String::new() } else { format!(" for {}", values.join(", ")) };
        Error::option(
            format!("work out `{}`{place}", self.text),
            format!("expected {expected} over [{}]", names.join(", ")),
        )
    }
}
