//! The integrals on a GPU: each is a generated reduction or scan over the terms of `rules.cuh`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use kernsmith_array::{Array, DynArray, DynView, Layout, Operand, Reduction, Scan};
use kernsmith_runtime::{DType, Result};

use crate::Even;
use crate::integral::{Integral, Order};
use crate::rule::{self, Rule};

const RULES: &str = include_str!("rules.cuh");

/// The generators made so far, by their accumulator and map.
type Made<G> = Mutex<BTreeMap<(&'static str, String), Arc<G>>>;
static REDUCTIONS: Made<Reduction> = Mutex::new(BTreeMap::new());
static SCANS: Made<Scan> = Mutex::new(BTreeMap::new());

/// Lines up to this long share a table of weights, if there are enough samples to pay for making it.
const SHORT_LINE: usize = 256;
const MANY_SAMPLES: usize = 1 << 20;

pub(crate) fn run(integral: &Integral, result: &mut DynArray) -> Result<Order> {
    let is_one_line = |array: &DynView| {
        let mut axes = array.shape().iter().zip(array.layout().strides()).enumerate();
        axes.all(|(axis, (&extent, &stride))| axis == integral.axis || extent == 1 || stride == 0)
    };
    let shares_weights = matches!(integral.rule, Rule::Trapezoid | Rule::Simpson(_))
        && matches!(integral.dx, Operand::Scalar(_))
        && integral.x.as_ref().is_none_or(is_one_line);
    if shares_weights && (2..=SHORT_LINE).contains(&integral.samples()) && integral.y.len() >= MANY_SAMPLES {
        by_table(integral, result).map(|()| Order::Rising)
    } else {
        by_terms(integral, result)
    }
}

/// In a short line every warp meets an end, where the rules are costly. So the weights are worked out once: each is
/// the integral of a row of the identity matrix.
fn by_table(integral: &Integral, result: &mut DynArray) -> Result<()> {
    let (device, n) = (integral.y.device(), integral.samples());
    let mut spike = DynArray::zeros(device, DType::F64, 2 * n - 1)?;
    spike.view_mut().slice(0, n - 1..n)?.fill(1.0)?;
    let identity = spike.map_layout(|_| Layout::strided([n, n], &[-1, 1], n - 1))?;
    let for_each_row = |x: &Layout| Layout::strided([n, n], &[0, x.strides()[integral.axis]], x.offset());
    let x = integral.x.as_ref().map(|x| x.view().map_layout(for_each_row)).transpose()?;
    let rows =
        Integral { y: identity.view(), x, dx: reborrow(&integral.dx), initial: None, axis: 1, ..*integral };
    // SAFETY: a reduction writes every element.
    let mut weights = unsafe { DynArray::uninitialized(device, DType::F64, n) }?;
    by_terms(&rows, &mut weights)?;

    let mut shape = vec![1; integral.y.shape().len()];
    shape[integral.axis] = n;
    let (weights, sum, map) = (weights.reshape(shape)?, accumulator(result), "widen(y) * weight");
    let reduction = get_or_make(&REDUCTIONS, sum, map, || {
        let weigh = Reduction::new("Y y, double weight", "R area", map, "a + b", "0")?;
        weigh.name("weigh")?.preamble(RULES).accumulator(sum)
    })?;
    // SAFETY: the code indexes nothing.
    unsafe {
        reduction.call_into(
            &[(&integral.y).into(), (&weights).into()],
            Some(integral.axis),
            &mut [result.view_mut()],
        )
    }
}

fn accumulator(result: &DynArray) -> &'static str {
    if result.dtype().is_complex() { "complex128" } else { "float64" }
}

fn by_terms(integral: &Integral, result: &mut DynArray) -> Result<Order> {
    let name = match integral.rule {
        Rule::Trapezoid => "trapezoid",
        Rule::Simpson(Even::Simpson) => "simpson",
        Rule::Simpson(Even::Avg) => "simpson_avg",
        Rule::Simpson(Even::First) => "simpson_first",
        Rule::Simpson(Even::Last) => "simpson_last",
        Rule::Romberg => "romberg",
        Rule::CumulativeTrapezoid => "running_trapezoid",
        Rule::CumulativeSimpson => "running_simpson",
    };
    let sum = accumulator(result);
    // The compiler drops the neighbours that a rule does not use.
    let (mut parameters, widths, scale, spacing) = match &integral.x {
        Some(x) => ("Y y[-2..2], X x[-2..2]".to_owned(), "widths(x)", "", x.into()),
        None => ("Y y[-2..2], X dx".to_owned(), "UnitWidths()", " * double(dx)", reborrow(&integral.dx)),
    };
    let (device, mut inputs) = (integral.y.device(), vec![(&integral.y).into(), spacing]);

    if !integral.rule.is_cumulative() {
        let mut map = format!("{name}(y, {widths}, i, n){scale}");
        let weights = (integral.rule == Rule::Romberg)
            .then(|| Array::from_slice(device, &rule::romberg(integral.samples())));
        let weights = weights.transpose()?;
        if let Some(weights) = &weights {
            map = format!("widen(y[0]) * romberg_weight(weights, i, n){scale}");
            parameters += ", raw double weights";
            inputs.push(weights.into());
        }
        let reduction = get_or_make(&REDUCTIONS, sum, &map, || {
            Reduction::new(&parameters, "R area", &map, "a + b", "0")?
                .name(name)?
                .preamble(RULES)
                .accumulator(sum)
        })?;
        // SAFETY: the rules stay inside their windows, and there is a weight for each count of trailing zeros.
        unsafe { reduction.call_into(&inputs, Some(integral.axis), &mut [result.view_mut()]) }?;
        return Ok(Order::Rising);
    }

    let start = if integral.initial.is_some() { -1 } else { 0 };
    let (widths, outputs) = match integral.must_rise {
        true => (format!("rising({widths}, {start}, fault)"), "R area, raw int fault"),
        false => (widths.to_owned(), "R area"),
    };
    let mut map = format!("{name}(y, {widths}, i, n, {start}){scale}");
    if let Some(initial) = &integral.initial {
        map = format!("!(i & 1) && y.behind == 0 ? Area(widen(initial)) : {map}");
        parameters += ", I initial";
        inputs.push(reborrow(initial));
    }
    let scan = get_or_make(&SCANS, sum, &map, || {
        Scan::new(&parameters, outputs, &map, "a + b", "0")?.name(name)?.preamble(RULES).accumulator(sum)
    })?;
    let mut fault = integral.must_rise.then(|| Array::<i32>::zeros(device, 1)).transpose()?;
    let mut outputs: Vec<_> =
        [result.view_mut()].into_iter().chain(fault.as_mut().map(Array::as_output)).collect();
    // SAFETY: the rules stay inside their windows, and every writer of the fault stores the same word.
    unsafe { scan.call_into(&inputs, integral.axis, &mut outputs) }?;
    drop(outputs);
    Ok(if fault.map_or(Ok(0), |fault| fault.item::<i32>())? == 0 { Order::Rising } else { Order::NotRising })
}

fn reborrow<'a>(operand: &'a Operand) -> Operand<'a> {
    match operand {
        Operand::Array(array) => array.into(),
        &Operand::Scalar(scalar) => scalar.into(),
        _ => unreachable!("an integral holds only arrays and numbers"),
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
