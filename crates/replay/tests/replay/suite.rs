//! The check, on the faulty and the clean kernels of `tests/suite`.

use std::path::Path;

use kernsmith_replay::{Error, Finding, check};
use kernsmith_runtime::{Arg, DType, DeviceOptions, Elements, Grid, Module, Source};

use crate::buffer;

/// Launches as `suite.cuh` says.
fn findings(module: &Module, name: &str) -> Vec<Finding> {
    let values: Vec<_> = (0..512u16).map(|at| if at < 256 { at.into() } else { 0.0f32 }).collect();
    let (both, mut work) = (buffer(&values), buffer(&[0i32; 256]));
    // SAFETY: the check writes to neither.
    let mut alias = unsafe { both.alias() };
    let half = |first: usize| Elements::new(DType::F32, 4 * first).count(256);
    let args = (
        Arg::elements(&both, half(0)),
        Arg::elements_mut(&mut alias, half(256)),
        Arg::elements_mut(&mut work, Elements::new(DType::I32, 0)),
        256i32,
    );
    let grid = Grid::new(4, 64).shared(256).cooperative(name.starts_with("grid_"));
    // SAFETY: the arguments are arrays.
    match unsafe { check(&module.kernel(name).unwrap(), grid, args) } {
        Ok(()) => Vec::new(),
        Err(Error::Findings { findings, .. }) => findings,
        Err(other) => panic!("{name}: {other}"),
    }
}

/// The manual lists this among what the check cannot see.
const HIDDEN_FROM_CLANG: [&str; 2] = ["vector_load_off_by_one", "vector_store_off_by_two"];

/// Gives how many faulty and clean kernels the file has.
fn assert_judged_rightly(file: &str) -> [usize; 2] {
    let source =
        Source::from_file(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite").join(file)).unwrap();
    let module =
        testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true)).compile(source.clone()).unwrap();
    let (lines, mut counts, mut wrong): (Vec<_>, _, Vec<_>) =
        (source.text().lines().collect(), [0, 0], Vec::new());
    for (at, line) in lines.iter().enumerate() {
        let Some((mark @ ("FAULTY" | "CLEAN"), rest)) = line.split_once('(') else { continue };
        let words: Vec<_> = rest.trim_end_matches(") {").split(", ").collect();
        let name = words[words.len() - 1];
        if HIDDEN_FROM_CLANG.contains(&name) && std::env::var("CXX").is_ok_and(|it| it.contains("clang")) {
            testkit::skip("clang++ does not check the alignment of a struct that is copied whole");
            continue;
        }
        let found = findings(&module, name);
        let is_right = if mark == "FAULTY" {
            let marked = at + 1 + lines[at..].iter().position(|line| line.ends_with("// here")).unwrap();
            let place = Some(format!("{file}:{marked}"));
            matches!(&found[..], [only] if serde_json::json!(only.kind) == words[0]
                && (only.location == place || only.other_location == place))
        } else {
            found.is_empty()
        };
        counts[usize::from(mark == "CLEAN")] += 1;
        if !is_right {
            wrong.push(format!("{line}\n{}", found.iter().map(|it| format!("{it}\n")).collect::<String>()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    counts
}

#[test]
fn each_fault_is_one_finding_of_its_kind_at_its_line() {
    assert!(assert_judged_rightly("faulty.cu")[0] >= 40);
}

#[test]
fn correct_idioms_are_no_finding() {
    assert!(assert_judged_rightly("clean.cu")[1] >= 40);
}

#[test]
fn volatile_orders_only_the_lanes_of_a_warp() {
    assert!(assert_judged_rightly("volatile.cu").iter().all(|&count| count > 0));
}
