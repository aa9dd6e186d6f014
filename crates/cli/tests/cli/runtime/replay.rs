//! `KERNSMITH_CAPTURE`, `replay` and `tune`.

use std::process::Command;

use serde_json::{Value, json};

use super::{Sandbox, assert_fails};

const RAMP: &str = r#"
#define STEP 1
__global__ void ramp(float* y, float a, int n, long long shift) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i + shift] += a * i;
    if (STEP == 2) y[0] = -1;
    if (STEP == 3) y[1ll << 40] = 0;
    static_assert(STEP != 4, "not four");
}"#;

fn launch(sandbox: &Sandbox, shift: i64) -> Command {
    sandbox.write("ramp.cu", RAMP);
    let line = format!("run ramp.cu ramp zeros:float32:100 2 100 {shift} --grid 4 --block 32 --out out");
    let mut command = sandbox.command(&line);
    command.env("KERNSMITH_CAPTURE", "ra*").env("KERNSMITH_CAPTURE_DIR", "caught");
    command
}

/// The JSON of a command that exits with 1.
pub fn failing(sandbox: &Sandbox, line: &str) -> Value {
    let output = sandbox.command(line).arg("--json").output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_captured_launch_replays_and_a_changed_one_fails() {
    let sandbox = Sandbox::new().sharing_the_cache();
    assert!(launch(&sandbox, 0).output().unwrap().status.success());
    let report = sandbox.json("replay caught/0001-ramp --repeat 3 --out again");
    assert_eq!((&report["passed"], &report["outputs"][0]["compared"]), (&json!(true), &json!(100)));
    assert_eq!(
        (&report["outputs"][0]["name"], &report["outputs"][0]["label"]),
        (&json!("y"), &json!("argument `y` (arg0)"))
    );
    assert_eq!(report["seconds"].as_array().unwrap().len(), 3);
    let read = |name| std::fs::read(sandbox.path(name)).unwrap();
    assert_eq!(read("again/arg0.npy"), read("out/arg0.npy"));

    let changed = failing(&sandbox, "replay caught/0001-ramp --set a=-3");
    assert_eq!(
        changed["outputs"][0]["first_difference"],
        json!({"index": 1, "found": "-3.0", "recorded": "2.0"})
    );
    assert_eq!(sandbox.json("replay caught/0001-ramp --blocks 1,3-3")["outputs"][0]["compared"], 36);
    assert_eq!(sandbox.json("replay caught/0001-ramp --check --export program")["findings"], json!([]));
    assert_fails(&mut sandbox.command("replay caught/0001-ramp --export program"), 1, &["not empty"]);
    assert_fails(&mut sandbox.command("replay caught"), 1, &["not a capture", "caught/0001-ramp"]);
    assert_fails(&mut sandbox.command("replay caught/0001-ramp --blocks 2-1"), 2, &["range"]);
}

#[test]
fn a_kernel_that_crashes_leaves_its_capture() {
    let sandbox = Sandbox::new().sharing_the_cache();
    assert!(!launch(&sandbox, 1 << 32).output().unwrap().status.success());
    assert_fails(&mut sandbox.command("replay caught/0001-ramp --device cpu"), 1, &["crashed", "--check"]);
    let verdict = failing(&sandbox, "replay caught/0001-ramp");
    assert!(verdict["passed"] == false && verdict["error"].is_string(), "{verdict}");
    let finding = &failing(&sandbox, "replay caught/0001-ramp --check")["findings"][0];
    assert_eq!((&finding["kind"], &finding["arg"]), (&json!("out_of_bounds"), &json!(0)));
    assert_eq!(sandbox.json("replay caught/0001-ramp --set shift=0")["compared"], false);
}

#[test]
fn the_environment_sets_the_limits() {
    let sandbox = Sandbox::new().sharing_the_cache();
    assert_fails(
        launch(&sandbox, 0).env("KERNSMITH_CAPTURE_MAX_BYTES", "399"),
        0,
        &["400 bytes, past the limit of 399"],
    );
    assert_fails(launch(&sandbox, 0).env("KERNSMITH_CAPTURE_SKIP", "1"), 0, &[]);
    assert_fails(launch(&sandbox, 0).env("KERNSMITH_CAPTURE", "other"), 0, &[]);
    assert_fails(
        launch(&sandbox, 0).env("KERNSMITH_CAPTURE_COUNT", "few"),
        1,
        &["KERNSMITH_CAPTURE_COUNT", "few"],
    );
    assert!(!sandbox.path("caught").exists());
}

#[test]
fn tuning_outlives_variants_that_are_wrong_crash_or_do_not_compile() {
    let sandbox = Sandbox::new().sharing_the_cache();
    assert!(launch(&sandbox, 0).output().unwrap().status.success());
    let tuning = sandbox.json("tune caught/0001-ramp --param STEP=2,3,4,5 --param block=64 --repeat 2");
    assert_eq!(tuning["best"]["params"], json!({"STEP": "5", "block": "64"}));
    assert_eq!(tuning["best"]["grid"], json!([2, 1, 1]));
    let reason = |index: usize| tuning["variants"][index]["dropped"].as_str().unwrap();
    assert!(reason(1).starts_with("wrong output"), "{tuning}");
    assert!(reason(2).contains("crashed") || reason(2).contains("faulted"), "{tuning}");
    assert!(reason(3).contains("not four"), "{tuning}");

    let table = sandbox.command("tune caught/0001-ramp --param STEP=2,5 --no-check").output().unwrap().stdout;
    let table = String::from_utf8(table).unwrap();
    assert!(table.contains("dropped: wrong output") && table.trim_end().ends_with("STEP=5"), "{table}");
    assert_fails(&mut sandbox.command("tune caught/0001-ramp --param STEP=2"), 1, &["every variant"]);
    assert_fails(&mut sandbox.command("tune caught/0001-ramp --param SETP=2"), 1, &["never mentions"]);
}

#[test]
fn a_tuning_stops_at_its_time_limit_and_resumes_and_its_shape_replays() {
    let sandbox = Sandbox::new();
    assert!(launch(&sandbox, 0).output().unwrap().status.success());
    let line =
        "tune caught/0001-ramp --param block=8,16,32,64 --restrict block>8 --no-check --checkpoint saved";
    let [first, second] = [(); 2].map(|()| sandbox.json(&format!("{line} --time-limit 0")));
    assert_eq!([&first["untried"], &second["untried"]], [2, 1]);
    assert_eq!(sandbox.json(line)["variants"].as_array().unwrap().len(), 3);
    assert_fails(&mut sandbox.command(&format!("{line} --repeat 2")), 1, &["saved", "another `repeat`"]);

    assert_eq!(sandbox.json("replay caught/0001-ramp --grid 1 --block 7")["passed"], true);
    // Each row of blocks adds to every element again. Rows that run at once may lose an update, but no GPU holds all these.
    assert_eq!(failing(&sandbox, "replay caught/0001-ramp --grid 1,10000 --block 100")["passed"], false);
    assert_fails(&mut sandbox.command("replay caught/0001-ramp --block 2000"), 1, &["2000"]);
}
