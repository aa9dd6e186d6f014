//! `kernsmith stochastic`, run as a user runs it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const FILES: [(&str, &str); 4] = [
    ("model.bnd", "node A { rate_up = B ? $k : 0; }\nnode B { }\nnode C { logic = !C; }\n"),
    (
        "first.cfg",
        "$k = 1; A.istate = 0; B.is_internal = 1; sample_count = 7; max_time = 9; seed_pseudorandom = 3;",
    ),
    ("second.cfg", "max_time = 2; time_tick = 1; C.is_internal = TRUE;"),
    ("bad.cfg", "// one\n$k = -1;"),
];

fn command(folder: &TempDir, arguments: &str) -> Command {
    FILES.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
    // The CPU needs no compiler.
    command.current_dir(folder).env("KERNSMITH_DEVICE", "cpu").env("PATH", "").env_remove("CXX");
    command.args("stochastic model.bnd --config first.cfg --config second.cfg".split(' '));
    command.args(arguments.split_whitespace());
    command
}

#[test]
fn flags_override_the_files_and_json_has_the_fixed_keys() {
    let folder = TempDir::new().unwrap();
    let flags = "--runs 1e3 --tick 0.5 --discrete --start B=1 --fix C=1 --parameter k=5 --watch B --csv a.csv --levels-csv b.csv --json";
    let document: Value = serde_json::from_slice(&command(&folder, flags).output().unwrap().stdout).unwrap();
    let certain = |key: &str, levels: Value| json!([{key: levels, "fraction": 1.0, "error": 0.0}]);
    assert_eq!((&document["variables"], &document["readout"]), (&json!(["A", "B", "C"]), &json!(["A"])));
    assert_eq!(
        (&document["runs"], &document["seed"], &document["time"]),
        (&json!(1000), &json!(3), &json!(2.0))
    );
    assert_eq!(document["windows"][0]["phenotypes"], certain("pattern", json!([0])));
    assert_eq!(document["windows"][3]["start"], 1.5);
    assert_eq!(
        document["windows"][3]["levels"][1],
        json!({"variable": "B", "at_least": 1, "fraction": 1.0, "error": 0.0})
    );
    assert_eq!(document["final"], certain("pattern", json!([1])));
    assert_eq!(document["fixed_points"], certain("state", json!([1, 1, 1])));
    let saved = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(
        saved("a.csv"),
        "time,A,fraction,error\n0,0,1.0,0.0\n0.5,1,1.0,0.0\n1,1,1.0,0.0\n1.5,1,1.0,0.0\n"
    );
    assert_eq!(saved("b.csv").lines().count(), 9);
}

#[test]
fn mistakes_name_their_cause() {
    let cases = [
        ("--config bad.cfg --start B=1", 1, "model.bnd:1:10: the rate up of `A` comes to -1"),
        ("--config none.cfg", 1, "cannot read none.cfg"),
        ("--parameter kk=1", 1, "did you mean `k`?"),
        ("--start A=often", 2, "`often` is not a level"),
        ("--start A=1,A=0", 1, "`A` is given two different starts"),
        ("--start A=1 --fix A=0", 1, "the start gives `A` level 1, but it is fixed at 0"),
        ("--time -1", 1, "the time must be finite and above 0"),
        ("--csv second.cfg", 1, "second.cfg"),
        ("--levels-csv first.cfg", 1, "first.cfg"),
    ];
    for (arguments, status, message) in cases {
        let output = command(&TempDir::new().unwrap(), arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains(message) && output.stdout.is_empty(), "{arguments}: {said}");
        assert_eq!(output.status.code(), Some(status), "{arguments}");
    }
}

#[test]
fn warnings_go_to_standard_error() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("slip.cfg"), "$K = 2;").unwrap();
    let output = command(&folder, "--config slip.cfg --csv").output().unwrap();
    let warning =
        "warning: slip.cfg: `$K` in line 1 has no effect, since nothing reads it; did you mean `$k`?\n";
    assert_eq!(String::from_utf8_lossy(&output.stderr), warning);
    assert!(output.status.success() && output.stdout.starts_with(b"time,A,"));
}

#[test]
fn a_long_job_shows_its_progress_and_stops_on_ctrl_c() {
    let folder = TempDir::new().unwrap();
    let mut child = command(&folder, "--runs 1e11 --threads 1").stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.next().unwrap().starts_with("warning: this simulation will take about"));
    // SAFETY: the child has not been waited for, so the id is still its own.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!(said.last().unwrap(), "interrupted");
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
