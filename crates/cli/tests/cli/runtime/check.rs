//! `run --check`.

use serde_json::json;

use super::replay::failing;
use super::{Sandbox, assert_fails};

const KERNELS: &str = "__global__ void shift(float* y, int by) {
    float value = y[blockIdx.x];
    y[blockIdx.x + by] = value;
    while (by < 0) {}
}";

#[test]
fn run_checks_in_place_of_running() {
    let sandbox = Sandbox::new().sharing_the_cache();
    sandbox.write("shift.cu", KERNELS);
    let line = |rest: &str| format!("run shift.cu shift zeros:float32:5 --grid 4 --block 1 --check {rest}");
    let clean = json!({"kernel": "shift", "device": "cpu", "passed": true, "findings": []});
    assert_eq!(sandbox.json(&line("0 --out unused")), clean);
    assert!(!sandbox.path("unused").exists());

    let mut race = failing(&sandbox, &line("1"))["findings"].clone();
    assert!(race[0]["message"].take().as_str().unwrap().starts_with("race between blocks"));
    let expected = json!([{
        "kind": "race", "message": null, "kernel": "shift", "arg": 0, "variable": "y", "element": 1,
        "block": [1, 0, 0], "thread": [0, 0, 0], "location": "shift.cu:2",
        "other_block": [0, 0, 0], "other_thread": [0, 0, 0], "other_location": "shift.cu:3",
    }]);
    assert_eq!(race, expected);
    assert_eq!(sandbox.json(&line("1 --blocks 0,2")), clean);

    let endless = &failing(&sandbox, &line("-1 --blocks 1 --timeout 0.3"))["findings"][0];
    assert_eq!((&endless["kind"], &endless["location"]), (&json!("endless_loop"), &json!("shift.cu:4")));

    assert_fails(&mut sandbox.command(&line("0 --blocks 4")), 1, &["the grid has 4 blocks"]);
    let unchecked = "run shift.cu shift zeros:float32:5 1 --grid 4 --block 1 --out out";
    assert_fails(&mut sandbox.command(&format!("{unchecked} --blocks 1")), 2, &["--check"]);
    assert_fails(sandbox.command(unchecked).env("KERNSMITH_CHECK", "other|sh*"), 1, &["race", "shift.cu:2"]);
    assert_fails(sandbox.command(unchecked).env("KERNSMITH_CHECK", "other"), 0, &[]);
    assert_fails(sandbox.command(unchecked).env("KERNSMITH_CHECK", "1"), 1, &["`*` matches them all"]);
}
