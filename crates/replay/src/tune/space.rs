//! The variants that a tuning's options describe and its restrictions allow, each with its launch shape.

use std::collections::BTreeMap;

use kernsmith_runtime::{CancelToken, Grid};
use serde_json::Value;

use super::formula::{Formula, Known};
use super::{TuneOptions, Variant};
use crate::compare::integer;
use crate::replay::reshaped;
use crate::setup::Setup;
use crate::{Error, Result};

/// The parameter that is a block size, and no macro.
pub(super) const BLOCK: &str = "block";
/// The most variants that are all tried, and the most combinations before restrictions or under a time limit.
const MOST_VARIANTS: usize = 10_000;
const MOST_COMBINATIONS: usize = 1_000_000;

/// Variants are numbered in the order of their listed values, with the last parameter changing fastest.
pub(super) struct Space<'a> {
    params: &'a [(String, Vec<String>)],
    /// The numbers, among all combinations, of those that are allowed.
    allowed: Vec<usize>,
    /// The arguments and the capture's own macros.
    fixed: Known,
    baseline: Grid,
    block: Option<Formula>,
    grid: Option<Formula>,
    shared: Option<Formula>,
}

impl<'a> Space<'a> {
    pub fn new(setup: &Setup, options: &'a TuneOptions) -> Result<Self> {
        let [block, grid, shared] =
            [&options.block, &options.grid, &options.shared].map(|it| it.as_deref().map(Formula::new));
        let baseline = Grid::new(setup.grid, setup.block).shared(setup.shared_bytes);
        let mut space = Self {
            params: &options.params,
            allowed: Vec::new(),
            fixed: fixed_values(setup),
            baseline,
            block,
            grid,
            shared,
        };
        space.check_params(setup)?;
        let restrictions: Vec<_> = options.restrictions.iter().map(|it| Formula::new(it)).collect();
        space.allowed = space.restricted(&restrictions, &options.replay.cancel)?;
        if space.allowed.is_empty() {
            return Err(Error::option("tune", "the restrictions leave no combination"));
        }
        if space.len() > MOST_VARIANTS && options.time_limit.is_none() {
            let reason = format!(
                "at most {MOST_VARIANTS} combinations can all be tried; restrict them, or give a time limit"
            );
            return Err(Error::option(format!("tune {} variants", space.len()), reason));
        }
        // A formula that fails should do so before any variant is timed.
        (0..space.len().min(MOST_VARIANTS)).try_for_each(|number| space.variant(number).map(drop))?;
        Ok(space)
    }

    pub fn len(&self) -> usize {
        self.allowed.len()
    }

    /// The launch with no parameter changed.
    pub fn baseline(&self) -> Variant {
        Variant::new(self.baseline, BTreeMap::new())
    }

    pub fn variant(&self, number: usize) -> Result<Variant> {
        let known = self.known(self.allowed[number])?;
        let params: BTreeMap<_, _> =
            self.values(self.allowed[number]).map(|(name, value)| (name.into(), value.into())).collect();
        let listed = params.get(BLOCK).map(|size: &String| block_of(size, &known));
        let block = listed.or_else(|| Some(self.block.as_ref()?.extents(&known))).transpose()?;
        let [grid, shared] =
            [&self.grid, &self.shared].map(|it| it.as_ref().map(|it| it.extents(&known)).transpose());
        let shape = reshaped(
            self.baseline,
            grid?.map(Into::into),
            block.map(Into::into),
            shared?.map(|it| it[0] as usize),
        );
        Ok(Variant::new(shape, params))
    }

    /// The number of the variant that has these values.
    pub fn find(&self, params: &BTreeMap<String, String>) -> Option<usize> {
        let combination = self.params.iter().try_fold(0, |number, (name, values)| {
            Some(number * values.len() + values.iter().position(|value| Some(value) == params.get(name))?)
        })?;
        self.allowed.binary_search(&combination).ok().filter(|_| params.len() == self.params.len())
    }

    /// Where each variant's values lie in their ranges, from 0 to 1, and how many each has. A block has three.
    pub fn places(&self) -> (Vec<f32>, usize) {
        let axes_of = |(parameter, (name, values)): (usize, &(String, Vec<String>))| {
            let parts = if name == BLOCK { 3 } else { 1 };
            let part = move |value: &String, at| {
                if parts == 1 { value.clone() } else { value.split('x').nth(at).unwrap_or("1").into() }
            };
            (0..parts)
                .map(|at| (parameter, ranks(values.iter().map(|it| part(it, at)).collect())))
                .collect::<Vec<_>>()
        };
        let axes: Vec<_> = self.params.iter().enumerate().flat_map(axes_of).collect();
        let mut places = Vec::with_capacity(axes.len() * self.len());
        for &combination in &self.allowed {
            let choices = self.choices(combination);
            places.extend(axes.iter().map(|(parameter, ranks)| ranks[choices[*parameter]]));
        }
        (places, axes.len())
    }

    fn combinations(&self) -> usize {
        self.params.iter().fold(1, |count, (_, values)| count.saturating_mul(values.len()))
    }

    fn restricted(&self, restrictions: &[Formula], cancel: &CancelToken) -> Result<Vec<usize>> {
        let mut allowed: Vec<_> = (0..self.combinations()).collect();
        // In order, so that one may keep a division by zero from the next.
        for restriction in restrictions {
            // It is worked out once for each choice of the values that it names. A block's size may name others.
            let names_block = restriction.names().any(|it| it.starts_with(BLOCK));
            let sizes = self.params.iter().filter(|it| names_block && it.0 == BLOCK).flat_map(|it| &it.1);
            let is_named = |name: &str| {
                (names_block && name == BLOCK)
                    || restriction.names().any(|it| it == name)
                    || sizes.clone().any(|it| it.contains(name))
            };
            let named: Vec<_> = (0..self.params.len()).filter(|&at| is_named(&self.params[at].0)).collect();
            let mut answers = BTreeMap::new();
            for combination in std::mem::take(&mut allowed) {
                if cancel.is_cancelled() {
                    return Err(Error::Cancelled);
                }
                let choices = self.choices(combination);
                let key = named.iter().fold(0, |key, &at| key * self.params[at].1.len() + choices[at]);
                let holds = match answers.get(&key) {
                    Some(&holds) => holds,
                    None => restriction.holds(&self.known(combination)?)?,
                };
                answers.insert(key, holds);
                allowed.extend(holds.then_some(combination));
            }
        }
        Ok(allowed)
    }

    /// For each parameter, which of its values a combination has.
    fn choices(&self, mut combination: usize) -> Vec<usize> {
        let mut choices = vec![0; self.params.len()];
        for (choice, (_, values)) in choices.iter_mut().zip(self.params).rev() {
            (*choice, combination) = (combination % values.len(), combination / values.len());
        }
        choices
    }

    fn values(&self, combination: usize) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.params
            .iter()
            .zip(self.choices(combination))
            .map(|((name, values), at)| (name.as_str(), values[at].as_str()))
    }

    fn known(&self, combination: usize) -> Result<Known> {
        let mut known = self.fixed.clone();
        known.extend(
            self.values(combination)
                .filter(|it| it.0 != BLOCK)
                .map(|(name, value)| (name.into(), value_of(value))),
        );
        if let Some((_, size)) = self.values(combination).find(|it| it.0 == BLOCK) {
            let extents = block_of(size, &known)?;
            known.insert(BLOCK.into(), Grid::new(1, extents).threads.count().into());
            for (axis, extent) in ["x", "y", "z"].into_iter().zip(extents) {
                known.entry(format!("{BLOCK}_{axis}")).or_insert(extent.into());
            }
        }
        Ok(known)
    }

    fn check_params(&self, setup: &Setup) -> Result<()> {
        if self.params.is_empty() || self.combinations() > MOST_COMBINATIONS {
            let reason = format!("give at least one parameter, and at most {MOST_COMBINATIONS} combinations");
            return Err(Error::option("tune", reason));
        }
        let formulas = || [&self.block, &self.grid, &self.shared].into_iter().flatten();
        let is_in_formula = |name: &str| formulas().flat_map(Formula::names).any(|word| word == name);
        for (index, (name, values)) in self.params.iter().enumerate() {
            let reason = if values.is_empty() || values.iter().any(|value| value.trim().is_empty()) {
                "a value is missing"
            } else if self.params[..index].iter().any(|(earlier, _)| earlier == name) {
                "it is given twice"
            } else if name == BLOCK && self.block.is_some() {
                "the block is also given as a formula"
            } else if name != BLOCK && !setup.program.mentions(name) && !is_in_formula(name) {
                "the source never mentions it"
            } else {
                continue;
            };
            return Err(Error::option(format!("tune `{name}`"), reason));
        }
        Ok(())
    }
}

fn fixed_values(setup: &Setup) -> Known {
    let arguments =
        setup.capture.manifest.arguments.iter().zip(&setup.values).filter_map(|(argument, value)| {
            let dtype = value.dtype.filter(|dtype| dtype.is_integer() && !value.is_pointer)?;
            Some((argument.name.clone()?, i64::try_from(integer(dtype, &value.bytes)).ok()?.into()))
        });
    let macros = setup.program.defines.iter().map(|(name, value)| (name.clone(), value_of(value)));
    arguments.chain(macros.filter(|(_, value)| value.is_i64())).collect()
}

/// A number or a truth value where the text is one, and otherwise the text.
fn value_of(text: &str) -> Value {
    let text = text.trim();
    let number = text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<bool>().map(Value::from));
    number.unwrap_or_else(|_| {
        text.parse::<f64>().ok().filter(|it| it.is_finite()).map_or(text.into(), Value::from)
    })
}

/// Reads a size such as `16x8`.
fn block_of(size: &str, known: &Known) -> Result<[u32; 3]> {
    Formula::new(&size.replace('x', ",")).extents(known)
}

/// Where each value stands among the distinct ones, from 0 to 1. Numbers are in rising order, and others as listed.
fn ranks(values: Vec<String>) -> Vec<f32> {
    let mut order: Vec<_> = values.iter().enumerate().collect();
    let key = |(at, value): &(usize, &String)| value.trim().parse().unwrap_or(*at as f64);
    order.sort_by(|a, b| key(a).total_cmp(&key(b)));
    order.dedup_by_key(|it| it.1);
    let last = order.len().max(2) - 1;
    let ranks: BTreeMap<_, _> =
        order.iter().enumerate().map(|(rank, it)| (it.1, rank as f32 / last as f32)).collect();
    values.iter().map(|value| ranks[value]).collect()
}
