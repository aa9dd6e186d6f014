//! `kernsmith attractors`, run as a user runs it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const SWITCH: &str = "x1 = x2\nx2 = max(x1, u)\n";

/// A folder with `model.txt` in it.
struct Folder(TempDir);

impl Folder {
    fn with(model: &str) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("model.txt"), model).unwrap();
        Self(folder)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
        command
            .current_dir(&self.0)
            .env_remove("KERNSMITH_DEVICE")
            .env("KERNSMITH_CACHE_DIR", self.0.path().join("cache"));
        command.args(["attractors", "model.txt"]).args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    fn printed(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

fn funnel(bits: usize) -> String {
    (0..bits).map(|bit| format!("g{bit}, g{} & g{}\n", bit / 2, bit / 3)).collect()
}

#[test]
fn json_is_one_document_with_the_fixed_keys() {
    for method in ["table", "sweep", "symbolic"] {
        let arguments = format!("--json --levels 2 --fix u=0 --stepwise x2 --device cpu --method {method}");
        let document: Value = serde_json::from_str(&Folder::with(SWITCH).printed(&arguments)).unwrap();
        let expected = json!({
            "variables": ["x1", "x2", "u"], "states": 4, "exact": true, "method": method, "update": "synchronous",
            "levels": [2, 2, 2], "inputs": ["u"], "stepwise": ["x2"], "fixed": {"u": 0},
            "attractors": [
                {"basin": 2, "cycle": [[0, 1, 0], [1, 0, 0]]},
                {"basin": 1, "cycle": [[0, 0, 0]]},
                {"basin": 1, "cycle": [[1, 1, 0]]},
            ],
        });
        assert_eq!(document, expected);
    }
}

#[test]
fn the_listing_shows_each_cycle_whole() {
    let listing = Folder::with(SWITCH).printed("--fix u=1");
    let lines: Vec<&str> = listing.lines().filter(|line| !line.starts_with("Search:")).collect();
    let expected = "\
Model:    3 variables of 3 levels, 9 states, synchronous update
Inputs:   u
Fixed:    u=1
Found:    2 fixed points and 1 cycle, with exact basins

Attractor 1: fixed point, basin 4 states (44.44%)
  at 1: x1 x2 u

Attractor 2: cycle of 2 states, basin 4 states (44.44%)
  at 1: u
  step 1 2
  x1   1 2
  x2   2 1

Attractor 3: fixed point, basin 1 state (11.11%)
  at 1: u
  at 2: x1 x2";
    assert_eq!(lines.join("\n"), expected);
}

#[test]
fn a_very_long_cycle_is_shortened_and_says_so() {
    let listing = Folder::with("levels: 31\nlow = low + 1\nhigh = high + 1 - low^30").printed("");
    assert!(
        listing.contains("cycle of 961 states")
            && listing.contains("shortened to the first 60 of 961 states")
    );
}

#[test]
fn bad_input_exits_with_1_and_wrong_usage_with_2() {
    let cases = [
        ("a = (b", "", 1, "model.txt:1:5: unbalanced parentheses"),
        ("", "", 1, "model.txt:1:1: the file is empty"),
        (SWITCH, "--fix X1=0", 1, "--fix X1=0: model.txt has no variable `X1`; did you mean `x1`?"),
        (SWITCH, "--fix u=3", 1, "level 3 is out of range"),
        (SWITCH, "--fix u=1 --fix u=2", 1, "two levels"),
        (SWITCH, "--stepwise x1,y", 1, "no variable `y`"),
        (SWITCH, "--levels 1", 1, "from 2 to 64"),
        (SWITCH, "--device cuda:99", 1, "error: "),
        (SWITCH, "--fix u", 2, "expected NAME=LEVEL"),
        (SWITCH, "--method guess", 2, "possible values"),
    ];
    for (model, arguments, status, message) in cases {
        let output = Folder::with(model).run(&format!("--json {arguments}"));
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert!(complaint.contains(message), "{complaint}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{complaint}");
    }
}

#[test]
fn with_no_compiler_auto_is_still_exact_and_a_sweep_says_what_to_install() {
    let folder = Folder::with(&funnel(25));
    let run = |arguments| folder.command(arguments).env("CXX", "no-such-compiler").output().unwrap();
    let document: Value = serde_json::from_slice(&run("--json --device cpu --no-reduce").stdout).unwrap();
    assert_eq!((&document["exact"], &document["attractors"][0]["basin"]), (&json!(true), &json!(1 << 24)));
    let complaint = String::from_utf8(run("--method sweep --device cpu").stderr).unwrap();
    assert!(complaint.contains("no-such-compiler") && complaint.contains("help:"), "{complaint}");
}

#[test]
fn the_generated_source_can_be_saved() {
    let folder = Folder::with(SWITCH);
    folder.printed("--method sweep --device cpu --emit-source kernels");
    let file = folder.0.path().join("kernels").read_dir().unwrap().next().unwrap().unwrap();
    assert!(std::fs::read_to_string(file.path()).unwrap().contains("void first_steps("));
}

#[test]
fn a_job_of_hours_says_so_and_stops_on_ctrl_c() {
    let folder = Folder::with(&funnel(62));
    let mut child = folder
        .command("--method sweep --no-reduce")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut complaints = BufReader::new(child.stderr.take().unwrap()).lines();
    let first = complaints.next().unwrap().unwrap();
    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert!(first.starts_with("warning: this sweep will take about"), "{first}");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(130), 0));
}

#[test]
fn shards_merge_to_the_document_of_one_whole_run() {
    let folder = Folder::with(&funnel(24));
    for index in 1..=3 {
        folder.printed(&format!("--no-reduce --shard {index}/3 --out part{index}"));
    }
    let merge = |parts: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
        command.current_dir(&folder.0).args(["merge", "--json"]).args(parts).output().unwrap()
    };
    assert_eq!(
        merge(&["part3", "part1", "part2"]).stdout,
        folder.printed("--method sweep --json").as_bytes()
    );

    std::fs::write(folder.0.path().join("cut"), &std::fs::read(folder.0.path().join("part2")).unwrap()[..99])
        .unwrap();
    for (second, message) in
        [("part1", "part1 repeats shard 1/3"), ("cut", "cut is damaged"), ("gone", "cannot read gone")]
    {
        let output = merge(&["part1", second, "part3"]);
        assert!(String::from_utf8(output.stderr).unwrap().contains(message), "{message}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    }
}

#[test]
fn parts_and_their_model_give_a_readout_and_a_report() {
    let folder = Folder::with(SWITCH);
    for index in 1..=2 {
        folder.printed(&format!("--levels 2 --fix u=0 --shard {index}/2 --out part{index}"));
    }
    let merge = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
        command.current_dir(&folder.0).args(["merge", "--json", "part1", "part2", "--readout", "x1"]);
        command.args(arguments.split_whitespace()).output().unwrap()
    };
    let whole = folder.printed("--levels 2 --fix u=0 --method sweep --readout x1 --json");
    assert_eq!(merge("--model model.txt --levels 2 --fix u=0 --report page.html").stdout, whole.as_bytes());
    assert!(std::fs::read_to_string(folder.0.path().join("page.html")).unwrap().contains("<svg"));

    for (arguments, status, message) in [
        ("", 2, "--model"),
        (
            "--model model.txt --levels 2",
            1,
            "part1 does not belong to model.txt: it was made with `u` fixed at 0",
        ),
        ("--model model.txt --levels 2 --fix u=0 --report part2", 1, "would overwrite an input"),
    ] {
        let output = merge(arguments);
        assert!(String::from_utf8(output.stderr).unwrap().contains(message), "{message}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0));
    }
}

#[test]
fn a_killed_sweep_resumes_with_the_identical_answer() {
    let folder = Folder::with(&funnel(36));
    let (arguments, file) =
        ("--no-reduce --device cpu --json --checkpoint saved", folder.0.path().join("saved"));
    let mut child = folder.command(arguments).stdout(Stdio::null()).spawn().unwrap();
    let units_done =
        || serde_json::from_slice::<Value>(&std::fs::read(&file).ok()?).unwrap()["content"]["done"].as_u64();
    while units_done().unwrap_or(0) == 0 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(units_done() > Some(0));
    assert_eq!(folder.printed(arguments), folder.printed("--method sweep --json"));
}

#[test]
fn a_sample_says_that_it_is_not_exact() {
    let listing = Folder::with(SWITCH).printed("--method sample --samples 1e3 --seed 7");
    assert!(
        listing.contains("estimated from 1,000 random states (seed 7), and attractors may be missing"),
        "{listing}"
    );
    assert!(listing.contains("95% interval") && !listing.contains("exact basins"), "{listing}");
}

#[test]
fn no_output_replaces_the_model_or_another_output() {
    let folder = Folder::with(SWITCH);
    for arguments in [
        "--shard 1/2 --out model.txt",
        "--shard 1/2 --out .",
        "--checkpoint model.txt",
        "--checkpoint c --report ./c",
    ] {
        assert_eq!(folder.run(arguments).status.code(), Some(1), "{arguments}");
        assert_eq!(std::fs::read_to_string(folder.0.path().join("model.txt")).unwrap(), SWITCH);
        assert!(!folder.0.path().join("c").exists());
    }
}

#[test]
fn a_refusal_names_the_flags_that_help() {
    let inputs: String = (0..21).map(|index| format!("g{index}, u{index}\n")).collect();
    for (model, arguments, help) in [
        (funnel(40), "--method table --no-reduce", "use `--method auto`, or pin some variables with `--fix"),
        (funnel(62), "--method sweep --no-reduce --time-limit 0", "raise `--time-limit`"),
        (inputs, "", "pin some variables with `--fix NAME=LEVEL`, inputs first"),
    ] {
        let complaint = String::from_utf8(Folder::with(&model).run(arguments).stderr).unwrap();
        assert!(complaint.contains(&format!("= help: {help}")), "{complaint}");
    }
}

#[test]
fn many_inputs_are_pinned_at_once_or_sampled_by_their_readout() {
    let inputs: String = (0..30).map(|index| format!("u{index}, u{index}\n")).collect();
    let folder = Folder::with(&format!("out, u0 & u1\n{inputs}"));
    let pinned = folder.printed("--fix *=0 --fix u1=1");
    assert!(
        pinned.contains("Inputs:   u0") && pinned.contains("u1=1") && pinned.contains("1 fixed point"),
        "{pinned}"
    );
    assert!(folder.printed("--readout out --samples 100").contains("2 phenotypes"));
    let sampled: Value = serde_json::from_str(&folder.printed("--readout out --samples 1e4 --json")).unwrap();
    assert_eq!([&sampled["exact"], &sampled["attractors"]], [&json!(false), &json!([])]);
    assert!((sampled["phenotypes"][0]["fraction"].as_f64().unwrap() - 0.75).abs() < 0.02);
}

#[test]
fn convert_writes_the_format_of_the_ending_and_warns() {
    let folder = Folder::with("p = True\nIL-2* = p and not IL-2");
    let mut convert = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
    let output =
        convert.current_dir(&folder.0).args(["convert", "model.txt", "--out", "m.sbml"]).output().unwrap();
    let remarks = String::from_utf8(output.stderr).unwrap();
    assert!(remarks.contains("note: model.txt: ") && remarks.contains("`IL-2` is `IL_2`"), "{remarks}");
    std::fs::rename(folder.0.path().join("m.sbml"), folder.0.path().join("model.txt")).unwrap();
    let document: Value = serde_json::from_str(&folder.printed("--json")).unwrap();
    assert_eq!([&document["variables"], &document["names"]], [&json!(["IL_2", "p"]), &json!(["IL-2", "p"])]);
}

#[test]
fn a_listing_stays_short_whatever_the_counts() {
    let ring: String = (0..1100).map(|bit| format!("g{bit}, g{}\n", (bit + 1) % 1100)).collect();
    let listing = Folder::with(&ring).printed("--method sample --samples 20");
    assert!(listing.starts_with("Model:    1,100 variables of 2 levels, about 1.36e331 states, synchronous"));
    assert!(listing.contains("would take over a thousand years") && listing.len() < 400_000);
    assert!(listing.ends_with("more attractors; --json has them all\n"));
}

#[test]
fn a_total_time_limit_is_shared_by_all_conditions() {
    let folder = Folder::with(&funnel(62));
    let rows: String = (0..50).map(|row| format!("c{row},{}\n", row % 2)).collect();
    std::fs::write(folder.0.path().join("c.csv"), format!("condition,g0\n{rows}")).unwrap();
    let endless = "--conditions c.csv --method sample --no-reduce --samples 1e14 --total-time-limit 0";
    let complaint = String::from_utf8(folder.run(endless).stderr).unwrap();
    assert!(complaint.contains("the total time limit ran out"), "{complaint}");
    let quick = folder.run("--conditions c.csv --time-limit 100");
    assert!(quick.status.success());
    assert!(String::from_utf8(quick.stderr).unwrap().contains("holds for each of 50 searches"));
    assert!(!folder.printed("--conditions c.csv --total-time-limit 1000").contains("sample"));
}

const LOOP: &str = "a, on & !b\nb, a\n";

/// Runs any subcommand on `model.txt`.
fn analyse(folder: &Folder, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
    command.current_dir(&folder.0).args(arguments.split_whitespace()).arg("model.txt").output().unwrap()
}

#[test]
fn the_asynchronous_analyses_print_their_documents() {
    let folder = Folder::with(LOOP);
    std::fs::write(folder.0.path().join("rows.csv"), "condition,on\nquiet,0\nbusy,1\n").unwrap();
    let document = |arguments: &str| -> Value {
        serde_json::from_slice(&analyse(&folder, &format!("{arguments} --json")).stdout).unwrap()
    };
    let (rest, cycle) = (json!([[0, 0], [0, 0], [0, 0]]), json!([[0, 1], [0, 1], [1, 1]]));
    let expected = json!({
        "variables": ["a", "b", "on"], "update": "asynchronous", "exact": true, "levels": [2, 2, 2],
        "inputs": ["on"], "stepwise": [], "fixed": {}, "count": 2,
        "attractors": [{"states": 1, "pattern": rest}, {"states": 4, "pattern": cycle}],
    });
    assert_eq!(document("attractors --update asynchronous"), expected);
    let cut = document("attractors --update asynchronous --limit 0 --readout a");
    assert_eq!([&cut["exact"], &cut["count"], &cut["attractors"]], [&json!(false), &json!(2), &json!([])]);
    assert_eq!(
        cut["phenotypes"],
        json!([{"pattern": [0], "count": 1}, {"pattern": ["oscillating"], "count": 1}])
    );
    assert_eq!(document("trap-spaces")["trap_spaces"], json!([rest, cycle]));
    assert_eq!(document("trap-spaces --maximal")["trap_spaces"], json!([[[0, 1], [0, 1], [0, 0]], cycle]));
    assert_eq!(document("fixed-points --fix b=1")["fixed_points"], json!([[0, 1, 0], [0, 1, 1]]));
    let rows = &document("fixed-points --conditions rows.csv")["conditions"];
    assert_eq!(
        [&rows[0]["count"], &rows[1]["count"], &rows[1]["condition"]],
        [&json!(1), &json!(0), &json!("busy")]
    );
}

#[test]
fn an_asynchronous_listing_is_readable_and_refuses_synchronous_flags() {
    let folder = Folder::with(LOOP);
    let listing = folder.printed("--update asynchronous");
    assert!(listing.contains("Found:    2 attractors, and there are no others\n"), "{listing}");
    assert!(listing.ends_with("Attractor 2: 4 states\n  at 1: on\n  oscillating: a b\n"), "{listing}");
    for arguments in ["--update asynchronous --method sweep", "--limit 3"] {
        assert_eq!(folder.run(arguments).status.code(), Some(2), "{arguments}");
    }
}

/// Parities of scattered variables, which no asynchronous analysis finishes.
fn parities() -> String {
    let rule = |own: usize| {
        let terms =
            [7, 31, 59, 113].map(|factor| format!("v{}", (factor * own + own * own / factor + 1) % 200));
        format!("v{own} = on * ({})\n", terms.join(" + "))
    };
    format!("levels: 2\n{}", (0..200).map(rule).collect::<String>())
}

#[test]
fn a_long_analysis_shows_its_progress_until_ctrl_c() {
    let folder = Folder::with(&parities());
    std::fs::write(folder.0.path().join("c.csv"), "condition,on\nquiet,0\nbusy,1\n").unwrap();
    let mut command = folder.command("--update asynchronous --conditions c.csv");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(first.starts_with("condition 2 of 2, searching: ") && first.ends_with(" s so far"), "{first}");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(130), 0));
}
