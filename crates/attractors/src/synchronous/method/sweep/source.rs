//! Rendering a sweep kernel's source. It holds indices only, never a name from the model.

use kernsmith_runtime::{Source, Template};
use serde_json::{Value, json};

use super::layout::Layout;
use super::stages::Stages;
use crate::error::Result;
use crate::network::circuit::{Circuit, statements};
use crate::network::packing::Packing;
use crate::network::plane_ranges;

/// The GPU kernel around `run_cell`, which is [`every_state`] or [`random_states`].
pub(super) fn for_gpu(stages: &Stages, run_cell: &str, threads: u32, unit_cells: u64) -> Result<Source> {
    let context = json!({
        "stages": stage_functions(stages, statements::three_input)?,
        "run_cell": run_cell,
        "places": stages.places,
        "constant_bits": constant_bits(stages),
        "threads": threads,
        "unit_cells": unit_cells,
        "cache_slots": (1024 / stages.constant_bits.len().div_ceil(2).next_power_of_two()).max(2),
    });
    render("sweep.cu.j2", include_str!("gpu.cu.j2"), &context)
}

pub(super) fn every_state(layout: &Layout, between_units: &[u8]) -> Result<String> {
    let context = json!({"cells": cell_constants(layout, between_units)?});
    fragment("every_state.cuh.j2", include_str!("every_state.cuh.j2"), &context)
}

/// `numbers` has each variable's number in the random streams.
pub(super) fn random_states(packing: &Packing, numbers: &[usize], turns: u64) -> Result<String> {
    let variables: Vec<Value> = (packing.fields.iter().zip(numbers))
        .map(|(field, number)| {
            json!({"levels": field.levels, "width": field.bits().len(), "bit": field.bits().start, "number": number})
        })
        .collect();
    fragment(
        "random_states.cuh.j2",
        include_str!("random_states.cuh.j2"),
        &json!({"variables": variables, "turns": turns}),
    )
}

pub(super) fn for_cpu(
    stages: &Stages,
    layout: &Layout,
    between_units: &[u8],
    cache_bits: u32,
) -> Result<Source> {
    let context = json!({
        "stages": stage_functions(stages, statements::two_input)?,
        "cells": cell_constants(layout, between_units)?,
        "places": stages.places,
        "constant_bits": constant_bits(stages),
        "lanes": layout.lanes,
        "cache_bits": cache_bits,
    });
    render("sweep.cpp.j2", include_str!("cpu.cpp.j2"), &context)
}

fn constant_bits(stages: &Stages) -> Vec<String> {
    stages.constant_bits.iter().map(|bits| format!("{bits:#x}ull")).collect()
}

/// `between_units` has the levels of the variables that number the units, which count as outer ones here.
fn cell_constants(layout: &Layout, between_units: &[u8]) -> Result<String> {
    let (across, looped) = (layout.across.planes(), layout.looped.planes());
    let levels = [&layout.outer.levels, between_units].concat();
    let outer: Vec<Value> = (levels.iter().zip(plane_ranges(&levels)))
        .map(|(levels, planes)| json!({"levels": levels, "plane": across + looped + planes.start}))
        .collect();
    let context = json!({
        "across": across,
        "looped": looped,
        "turns": layout.looped.settings(),
        "words": layout.words(),
        "outer": outer,
    });
    fragment("cells.h.j2", include_str!("cells.h.j2"), &context)
}

/// The model's own code, which reads the same on both devices.
fn stage_functions(stages: &Stages, body: fn(&Circuit) -> Vec<String>) -> Result<String> {
    let function =
        |name, comment: &str, circuit| json!({"name": name, "comment": comment, "lines": body(circuit)});
    let first = format!("The first {} step(s), down to the live planes.", stages.start_steps);
    let more = format!("{} more step(s) of the live planes.", stages.repeat_steps);
    let context = json!({
        "starting": stages.start.inputs,
        "live": stages.repeat.inputs,
        "digits": stages.places.len(),
        "functions": [
            function("first_steps", &first, &stages.start),
            function("more_steps", &more, &stages.repeat),
            function("key_digits", "The live planes as binary digits of the levels.", &stages.digits),
        ],
    });
    fragment("stages.h.j2", include_str!("stages.h.j2"), &context)
}

fn fragment(name: &str, template: &str, context: &Value) -> Result<String> {
    Ok(render(name, template, context)?.text().trim_end().to_owned())
}

fn render(name: &str, template: &str, context: &Value) -> Result<Source> {
    Ok(Template::new(name, template)?.render(context)?)
}
