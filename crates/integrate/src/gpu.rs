//! The integrals on a GPU: each is a generated reduction or scan over the terms of `rules.cuh`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use kernsmith_array::{Array, DynArray, Operand, Reduction, Scan};
use kernsmith_runtime::Result;

use crate::Even;
use crate::job::{Job, Order, is_complex};
use crate::rule::{self, Rule};

const RULES: &str = include_str!("rules.cuh");

/// The generators made so far, by their accumulator and map.
type Made<G> = Mutex<BTreeMap<(&'static str, String), Arc<G>>>;
static REDUCTIONS: Made<Reduction> = Mutex::new(BTreeMap::new());
static SCANS: Made<Scan> = Mutex::new(BTreeMap::new());

pub(crate) fn run(job: &Job, result: &mut DynArray) -> Result<Order> {
    let name = match job.rule {
        Rule::Trapezoid => "trapezoid",
        Rule::Simpson(Even::Simpson) => "simpson",
        Rule::Simpson(Even::Avg) => "simpson_avg",
        Rule::Simpson(Even::First) => "simpson_first",
        Rule::Simpson(Even::Last) => "simpson_last",
        Rule::Romberg => "romberg",
        Rule::CumulativeTrapezoid => "running_trapezoid",
        Rule::CumulativeSimpson => "running_simpson",
    };
    let sum = if is_complex(result.dtype()) { "complex128" } else { "float64" };
    // The compiler drops the neighbours that a rule does not use.
    let (mut parameters, widths, scale, spacing) = match &job.x {
        Some(x) => ("Y y[-2..2], X x[-2..2]".to_owned(), "widths(x)", "", x.into()),
        None => ("Y y[-2..2], X dx".to_owned(), "UnitWidths()", " * double(dx)", again(&job.dx)),
    };
    let (device, mut inputs) = (job.y.device(), vec![(&job.y).into(), spacing]);

    if !job.rule.is_cumulative() {
        let mut map = format!("{name}(y, {widths}, i, n){scale}");
        let weights =
            (job.rule == Rule::Romberg).then(|| Array::from_slice(device, &rule::romberg(job.samples())));
        let weights = weights.transpose()?;
        if let Some(weights) = &weights {
            map = format!("widen(y[0]) * romberg_weight(weights, i, n){scale}");
            parameters += ", raw double weights";
            inputs.push(weights.into());
        }
        let reduction = get_or_make(&REDUCTIONS, sum, &map, || {
            Reduction::new(name, &parameters, "R area", &map, "a + b", "0")?.preamble(RULES).accumulator(sum)
        })?;
        // SAFETY: the rules stay inside their windows, and there is a weight for each count of trailing zeros.
        unsafe { reduction.call_into(&inputs, Some(job.axis), &mut [result.view_mut()]) }?;
        return Ok(Order::Kept);
    }

    let start = if job.initial.is_some() { -1 } else { 0 };
    let (widths, outputs) = match job.must_rise {
        true => (format!("rising({widths}, {start}, fault)"), "R area, raw int fault"),
        false => (widths.to_owned(), "R area"),
    };
    let mut map = format!("{name}(y, {widths}, i, n, {start}){scale}");
    if let Some(initial) = &job.initial {
        map = format!("!(i & 1) && y.behind == 0 ? Area(widen(initial)) : {map}");
        parameters += ", I initial";
        inputs.push(again(initial));
    }
    let scan = get_or_make(&SCANS, sum, &map, || {
        Scan::new(name, &parameters, outputs, &map, "a + b", "0")?.preamble(RULES).accumulator(sum)
    })?;
    let mut fault = job.must_rise.then(|| Array::<i32>::zeros(device, 1)).transpose()?;
    let mut outputs: Vec<_> =
        [result.view_mut()].into_iter().chain(fault.as_mut().map(Array::as_output)).collect();
    // SAFETY: the rules stay inside their windows, and every writer of the fault stores the same word.
    unsafe { scan.call_into(&inputs, job.axis, &mut outputs) }?;
    drop(outputs);
    Ok(if fault.map_or(Ok(0), |fault| fault.item::<i32>())? == 0 { Order::Kept } else { Order::Broken })
}

fn again<'a>(operand: &'a Operand) -> Operand<'a> {
    match operand {
        Operand::Array(array) => array.into(),
        &Operand::Scalar(scalar) => scalar.into(),
        _ => unreachable!("a job holds only arrays and numbers"),
    }
}

fn get_or_make<G>(
    made: &Made<G>,
    sum: &'static str,
    map: &str,
    make: impl FnOnce() -> Result<G>,
) -> Result<Arc<G>> {
    let (mut made, key) = (made.lock().unwrap_or_else(PoisonError::into_inner), (sum, map.to_owned()));
    if let Some(generator) = made.get(&key) {
        return Ok(generator.clone());
    }
    Ok(made.entry(key).or_insert(Arc::new(make()?)).clone())
}
