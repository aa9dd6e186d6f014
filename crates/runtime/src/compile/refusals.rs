//! Which kernels are refused along with a function, on any back end. Calls are followed by name.

use std::collections::{BTreeMap, HashMap};

use super::artifact::Refusal;
use super::signature::bare_name;
use super::source::lexer::Token;
use super::source::outline::Declaration;

/// The kernels that cannot run, by their namespace and name.
#[derive(Default)]
pub(crate) struct Refused(HashMap<(String, String), Refusal>);

impl Refused {
    /// The kernels among the declarations `all` that `refusals` numbers.
    pub fn kernels(tokens: &[Token], all: &[Declaration], refusals: &BTreeMap<usize, Refusal>) -> Self {
        let kernels = refusals.iter().filter(|(at, _)| all[**at].is_marked(tokens, "__global__"));
        let key = |at: usize| (all[at].scope.clone(), all[at].name().to_owned());
        Self(kernels.map(|(at, refusal)| (key(*at), refusal.clone())).collect())
    }

    /// For a kernel or an instance of its template.
    pub fn get(&self, kernel: &str) -> Option<Refusal> {
        let (name, qualified) = (bare_name(kernel), kernel.split(['<', '(']).next().unwrap_or(kernel).trim());
        let scope = qualified.trim_start_matches("::").strip_suffix(name).unwrap_or_default();
        self.0.get(&(scope.to_owned(), name.to_owned())).cloned()
    }
}

/// Adds to `refusals` each of `functions` that calls a refused one. Both hold numbers of the declarations `all`.
pub(crate) fn add_callers(
    tokens: &[Token],
    all: &[Declaration],
    functions: &[usize],
    refusals: &mut BTreeMap<usize, Refusal>,
) {
    let mut pending: Vec<_> = refusals.keys().copied().collect();
    while let Some(callee) = pending.pop() {
        let (found, refusal) = (&all[callee], refusals[&callee].clone());
        if found.is_marked(tokens, "__global__") {
            continue;
        }
        let class = found.parent.map(|parent| all[parent].name()).or(found.qualifier);
        let is_implicit = class.is_some_and(|class| found.name() == class || found.name() == "operator");
        let is_use = |pair: &[Token]| match class.filter(|_| is_implicit) {
            Some(class) => pair[0].text == class,
            None => pair[0].text == found.name() && matches!(pair[1].text, "(" | "<"),
        };
        for &index in functions {
            let body = &tokens[all[index].body.unwrap_or_default()..all[index].tokens.end];
            if !refusals.contains_key(&index) && body.windows(2).any(is_use) {
                refusals.insert(index, refusal.clone());
                pending.push(index);
            }
        }
    }
}
