//! The variants that a tuning's options describe, each with its launch shape.

use std::collections::BTreeMap;

use kernsmith_runtime::{Grid, Template};

use super::{TuneOptions, Variant};
use crate::compare::integer;
use crate::setup::Setup;
use crate::{Error, Result};

/// The parameter that is a block size, and no macro.
pub(super) const BLOCK: &str = "block";
const MOST_VARIANTS: usize = 10_000;

pub(super) fn variants(setup: &Setup, options: &TuneOptions) -> Result<Vec<Variant>> {
    check_params(setup, options)?;
    let mut combinations = vec![Vec::new()];
    for (name, values) in &options.params {
        let extend = |earlier: &Vec<_>| {
            values
                .iter()
                .map(|value| [&earlier[..], &[(name.clone(), value.clone())]].concat())
                .collect::<Vec<_>>()
        };
        combinations = combinations.iter().flat_map(extend).collect();
    }
    combinations.into_iter().map(|params| Ok(Variant::new(shape(setup, options, &params)?, params))).collect()
}

fn check_params(setup: &Setup, options: &TuneOptions) -> Result<()> {
    let count = options.params.iter().fold(1usize, |count, (_, values)| count.saturating_mul(values.len()));
    if options.params.is_empty() || count > MOST_VARIANTS {
        return Err(Error::option(
            "tune",
            format!("give at least one parameter, and at most {MOST_VARIANTS} combinations"),
        ));
    }
    let is_in_formula = |name: &str| {
        let formulas = [&options.block, &options.grid, &options.shared].into_iter().flatten();
        formulas
            .flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'))
            .any(|word| word == name)
    };
    for (index, (name, values)) in options.params.iter().enumerate() {
        let reason = if values.is_empty() || values.iter().any(|value| value.trim().is_empty()) {
            "a value is missing"
        } else if options.params[..index].iter().any(|(earlier, _)| earlier == name) {
            "it is given twice"
        } else if name == BLOCK && options.block.is_some() {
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

fn shape(setup: &Setup, options: &TuneOptions, params: &[(String, String)]) -> Result<Grid> {
    let arguments =
        setup.capture.manifest.arguments.iter().zip(&setup.values).filter_map(|(argument, value)| {
            let dtype = value.dtype.filter(|dtype| dtype.is_integer() && !value.is_pointer)?;
            Some((argument.name.clone()?, i64::try_from(integer(dtype, &value.bytes)).ok()?))
        });
    let macros = setup
        .program
        .defines
        .iter()
        .chain(params)
        .filter_map(|(name, value)| Some((name.clone(), value.trim().parse().ok()?)));
    let known: BTreeMap<String, i64> = arguments.chain(macros).collect();

    let listed = params.iter().find(|(name, _)| name == BLOCK).map(|(_, size)| size.replace('x', ","));
    let block =
        listed.as_ref().or(options.block.as_ref()).map_or(Ok(setup.block), |it| evaluate(it, &known))?;
    let covering = |axis: usize| {
        let threads = u64::from(setup.grid[axis]) * u64::from(setup.block[axis]);
        u32::try_from(threads.div_ceil(block[axis].max(1).into())).unwrap_or(u32::MAX)
    };
    let grid = options.grid.as_ref().map_or(Ok([0, 1, 2].map(covering)), |it| evaluate(it, &known))?;
    let [old, new] = [setup.block, block].map(|it| Grid::new(1, it).threads.count().min(1 << 20) as usize);
    let shared_bytes = match &options.shared {
        Some(formula) => evaluate(formula, &known)?[0] as usize,
        None => (setup.shared_bytes * new).div_ceil(old).max(setup.shared_bytes),
    };
    Ok(Grid::new(grid, block).shared(shared_bytes))
}

/// One to three numbers, rounded up. Those left out are 1.
fn evaluate(formulas: &str, known: &BTreeMap<String, i64>) -> Result<[u32; 3]> {
    let refuse = || {
        let names: Vec<_> = known.keys().map(String::as_str).collect();
        let reason = format!("expected one to three numbers, or arithmetic over [{}]", names.join(", "));
        Error::option(format!("work out `{formulas}`"), reason)
    };
    let template =
        Template::new("formula", format!("{{% for it in [{formulas}] %}}{{{{ it }}}} {{% endfor %}}"));
    let text = template.and_then(|template| template.render(known)).map_err(|_| refuse())?;
    let (mut extents, words) = ([1; 3], text.text().split_whitespace().collect::<Vec<_>>());
    if !(1..=3).contains(&words.len()) {
        return Err(refuse());
    }
    for (extent, word) in extents.iter_mut().zip(words) {
        let value = word.parse().ok().filter(|value| (0.0..=f64::from(u32::MAX)).contains(value));
        *extent = value.map(f64::ceil).ok_or_else(refuse)? as u32;
    }
    Ok(extents)
}
