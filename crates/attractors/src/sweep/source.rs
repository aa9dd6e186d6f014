//! Rendering a sweep kernel's source. It holds indices only, never a name from the model.

use kernsmith_runtime::{Source, Template};
use serde_json::{Value, json};

use super::layout::Layout;
use super::stages::Stages;
use super::statements;
use super::tally::TAKEN;
use crate::circuit::Circuit;
use crate::error::Result;
use crate::network::plane_ranges;

pub(super) fn for_gpu(layout: &Layout, stages: &Stages, threads: u32, tasks: u64) -> Result<Source> {
    let context = json!({
        "stages": shared_part(layout, stages, statements::three_input)?,
        "places": stages.places,
        "threads": threads,
        "cells": layout.cells(),
        "tasks": tasks,
    });
    render("sweep.cu.j2", include_str!("gpu.cu.j2"), &context)
}

pub(super) fn for_cpu(layout: &Layout, stages: &Stages, cache_bits: u32) -> Result<Source> {
    let context = json!({
        "stages": shared_part(layout, stages, statements::two_input)?,
        "places": stages.places,
        "lanes": layout.lanes,
        "cache_bits": cache_bits,
    });
    render("sweep.cpp.j2", include_str!("cpu.cpp.j2"), &context)
}

/// The model's own code, which reads the same on both devices.
fn shared_part(layout: &Layout, stages: &Stages, body: fn(&Circuit) -> Vec<String>) -> Result<String> {
    let (across, looped) = (layout.across.planes(), layout.looped.planes());
    let outer = layout.outer.levels.iter().zip(plane_ranges(&layout.outer.levels));
    let outer: Vec<Value> = outer
        .map(|(levels, planes)| json!({"levels": levels, "plane": across + looped + planes.start}))
        .collect();
    let function =
        |name, comment: String, circuit| json!({"name": name, "comment": comment, "lines": body(circuit)});
    let context = json!({
        "across": across,
        "looped": looped,
        "planes": stages.start.inputs,
        "live": stages.repeat.inputs,
        "places": stages.places,
        "turns": layout.looped.settings(),
        "words": layout.words(),
        "constant_bits": format!("{:#x}", stages.constant_bits | TAKEN),
        "outer": outer,
        "functions": [
            function("first_steps", format!("The first {} step(s), down to the live planes.", stages.start_steps), &stages.start),
            function("more_steps", format!("{} more step(s) of the live planes.", stages.repeat_steps), &stages.repeat),
            function("key_digits", "The live planes as binary digits of the levels.".to_owned(), &stages.digits),
        ],
    });
    Ok(render("stages.h.j2", include_str!("stages.h.j2"), &context)?.text().trim_end().to_owned())
}

fn render(name: &str, template: &str, context: &Value) -> Result<Source> {
    Ok(Template::new(name, template)?.render(context)?)
}
