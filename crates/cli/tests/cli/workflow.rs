//! Conditions, readouts, `kernsmith screen`, `kernsmith simulate` and reports, run as a user runs them.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const MODEL: &str = "a, !b | u\nb, !a\nout, a & !b\n";

struct Study(TempDir);

impl Study {
    /// A folder with the model `m` and the conditions `c.csv`.
    fn of(model: &str) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("m"), model).unwrap();
        std::fs::write(folder.path().join("c.csv"), "condition,u\nrest,0\nsignal,1\n").unwrap();
        Self(folder)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
        command.current_dir(&self.0).env_remove("KERNSMITH_DEVICE").args(line.split(' '));
        command
    }

    fn text(&self, line: &str) -> String {
        let assertion = assert_cmd::Command::from_std(self.command(line)).assert().success();
        String::from_utf8_lossy(&assertion.get_output().stdout).into_owned()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn each_condition_gives_the_document_of_its_own_run() {
    let study = Study::of(MODEL);
    let mut alone = study.json("attractors m --fix u=0 --readout out");
    let phenotypes = json!([
        {"pattern": [0], "basin": 6, "fraction": 0.75, "attractors": [0, 1]},
        {"pattern": [1], "basin": 2, "fraction": 0.25, "attractors": [2]},
    ]);
    assert_eq!((&alone["readout"], &alone["phenotypes"]), (&json!(["out"]), &phenotypes));
    let both = study.json("attractors m --conditions c.csv --readout out");
    alone["condition"] = json!("rest");
    assert_eq!((&both["conditions"][0], &both["conditions"][1]["fixed"]), (&alone, &json!({"u": 1})));

    let listing = study.text("attractors m --conditions c.csv --readout a,out");
    let table = "\
Phenotype  a out   Share  States  Attractors
1          ~   0  50.00%       4           1
2          0   0  25.00%       2           1
3          1   1  25.00%       2           1
";
    assert!(listing.starts_with("Condition: rest\n") && listing.contains(table), "{listing}");
}

#[test]
fn a_screen_comes_as_a_table_csv_and_json() {
    let study = Study::of(MODEL);
    let table = "
Perturbation       out    Share  Unperturbed   Change
unperturbed          1  100.00%
a knock-out          0  100.00%           0%  +100.00
                     1       0%      100.00%  -100.00
a over-expression  no change
";
    let listing = study.text("screen m --fix u=1 --only a --csv rows.csv");
    assert!(listing.ends_with(table), "{listing}");
    let csv = "\
condition,perturbation,out,share,unperturbed,change,low,high,basin,states,attractors,result,update,mean_out
,unperturbed,1,1.0,1.0,0.0,,,8,8,1,exact,synchronous,1.0
,a knock-out,0,1.0,0.0,1.0,,,4,4,1,exact,synchronous,0.0
,a knock-out,1,0.0,1.0,-1.0,,,0,4,0,exact,synchronous,0.0
,a over-expression,1,1.0,1.0,0.0,,,4,4,1,exact,synchronous,1.0
";
    assert_eq!([study.file("rows.csv"), study.text("screen m --fix u=1 --only a --csv")], [csv; 2]);
    let document = study.json("screen m --conditions c.csv --pairs --method table");
    let row = json!({
        "condition": "signal", "perturbations": [{"variable": "a", "level": 0, "kind": "knock-out"}],
        "exact": true, "method": "table", "states": 4, "shift": 1.0, "means": [0.0],
        "phenotypes": [
            {"pattern": [0], "basin": 4, "fraction": 1.0, "unperturbed": 0.0, "change": 1.0, "attractor_count": 1},
            {"pattern": [1], "basin": 0, "fraction": 0.0, "unperturbed": 1.0, "change": -1.0, "attractor_count": 0},
        ],
    });
    assert_eq!((document["rows"].as_array().unwrap().len(), &document["rows"][20]), (38, &row));
    assert!(study.text("screen m --method sample --samples 100").contains("sampled, 95% interval"));
}

#[test]
fn drugs_are_scored_and_their_pairs_ranked_by_synergy() {
    let study = Study::of("growth, (a | b) & (c | d)\n");
    std::fs::write(study.0.path().join("d.csv"), "drug,target\nA,a\n=C,c\nB,b\n").unwrap();
    let table = "
Pair    growth  Score  Beats singles by  Beats Bliss by
A + B        0      0             0.375            0.25  beats both singles
A + =C    0.25   0.25             0.125               0  beats both singles
=C + B    0.25   0.25             0.125               0  beats both singles
";
    let listing = study.text("screen m --drugs d.csv --pairs --score growth --csv rows.csv");
    assert!(listing.ends_with(table), "{listing}");
    let csv = study.file("rows.csv");
    let heading = "condition,perturbation,score,score_low,score_high,bliss,bliss_low,bliss_high,best_single,\
                   best_single_low,best_single_high,mean_growth,low_growth,high_growth,result,update\n";
    assert!(
        csv.starts_with(heading)
            && csv.ends_with("\n,'=C + B,0.25,,,0.0,,,0.125,,,0.25,,,exact,synchronous\n")
    );
    let document = study.json("screen m --drugs d.csv --score -growth --update asynchronous");
    let pin = json!({"variable": "a", "level": 0, "kind": "knock-out", "drug": "A"});
    assert_eq!(
        (&document["score"], &document["rows"][1]["perturbations"][0]),
        (&json!({"growth": -1.0}), &pin)
    );
    assert_eq!(document["rows"][1]["score"], -0.375);
}

#[test]
fn a_row_whose_oscillation_changes_has_changed() {
    let study = Study::of("a, !a & !b\nb, a & on\n");
    let listing = study.text("screen m --only on --readout a");
    assert!(listing.ends_with("  mean              0.333\n") && !listing.contains("no change"), "{listing}");
}

/// Flobak and others, "Discovery of drug synergies in gastric cancer cells predicted by logical modeling", 2015.
#[test]
fn the_four_confirmed_synergies_of_flobaks_model_are_found() {
    let Some(file) = testkit::corpus("models/formats/Flobak_FullModel_S2_Dataset.zginml") else { return };
    let study = Study::of("");
    std::fs::copy(file, study.0.path().join("m")).unwrap();
    let line = "screen m --knock-outs --pairs --only MEK,TAK1,p38alpha,AKT,PI3K,GSK3,betacatenin \
                --score Prosurvival-Antisurvival --update";
    for update in
        ["synchronous --method sample --samples 2000", "asynchronous", "stochastic --runs 2000 --time 100"]
    {
        let document = study.json(&format!("{line} {update}"));
        let rows = document["rows"].as_array().unwrap().iter();
        let pairs = rows.filter(|row| {
            row["best_single_interval"][0].as_f64().or(row["best_single"].as_f64()) > Some(0.0)
        });
        let names = |row: &Value| {
            [0, 1].map(|side| row["perturbations"][side]["variable"].as_str().unwrap()).join("+")
        };
        // The paper predicts MEK with p38 too, which its experiments did not confirm.
        let found: Vec<_> = pairs.clone().map(names).collect();
        assert_eq!(found, ["MEK+p38alpha", "MEK+AKT", "MEK+PI3K", "TAK1+AKT", "TAK1+PI3K"], "{update}");
        // Only TAK1's two confirmed pairs also do more than independent drugs under every update.
        let bliss: Vec<_> = pairs.map(|row| row["bliss"].as_f64().unwrap()).collect();
        assert!(bliss[2] <= 0.0 && bliss[3] > 0.0 && bliss[4] > 0.0, "{update}: {bliss:?}");
    }
}

#[test]
fn a_simulation_shows_the_path_and_the_attractor() {
    let study = Study::of(MODEL);
    let expected = json!({
        "variables": ["a", "b", "out", "u"], "update": "synchronous", "fixed": {}, "transient": 1, "period": 2,
        "path": [[0, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]], "cycle": [[0, 0, 0, 0], [1, 1, 0, 0]],
    });
    assert_eq!(study.json("simulate m --from out=1"), expected);
    assert_eq!(study.json("simulate m --from out=1 --steps 1e3"), expected);
    let listing = study.text("simulate m --from 0010");
    let ending = "Attractor: cycle of 2 states\n  at 0: out u\n  step 1 2\n  a    1 0\n  b    1 0\n";
    assert!(listing.contains("Path: 1 step to the attractor") && listing.ends_with(ending), "{listing}");
}

#[test]
fn every_command_writes_its_page_and_figures() {
    let study = Study::of(MODEL);
    for (line, figure) in [
        ("attractors m", "attractor-2"),
        ("screen m --pairs", "screen-pairs"),
        ("simulate m --from 0000", "trajectory"),
    ] {
        study.text(&format!("{line} --report page.html --figures new/figures --variables out,a"));
        let wiring = study.file("new/figures/wiring.svg");
        assert!(wiring.contains("2 of 4 variables") && study.file("page.html").contains(&wiring));
        assert!(study.file(&format!("new/figures/{figure}.svg")).starts_with("<svg xmlns"));
    }
}

#[test]
fn sbml_names_are_shown_and_accepted_and_json_keeps_the_ids() {
    let study = Study::of(
        "<sbml><model><listOfQualitativeSpecies><qualitativeSpecies id='S_1' name='PI(3,4)P2' maxLevel='2'/>\
         <qualitativeSpecies id='S_2' name='Akt'/></listOfQualitativeSpecies></model></sbml>",
    );
    let line = "attractors m --fix PI(3,4)P2=2,Akt=1 --stepwise PI(3,4)P2 --readout Akt";
    let (listing, document) = (study.text(line), study.json(line));
    assert!(
        listing.contains("2 to 3 levels") && listing.contains("at 2: PI(3,4)P2") && !listing.contains("S_"),
        "{listing}"
    );
    assert!(listing.contains("Stepwise: PI(3,4)P2\n          (these move one level at a time;"), "{listing}");
    assert_eq!((&document["fixed"], &document["readout"]), (&json!({"S_1": 2, "S_2": 1}), &json!(["S_2"])));
}

#[test]
fn mistakes_stop_the_command_before_it_searches() {
    let study = Study::of(MODEL);
    let cases = [
        ("attractors m --readout Out", 1, "--readout Out: m has no variable `Out`; did you mean `out`?"),
        ("attractors m --readout ,", 1, "at least one variable"),
        ("attractors m --conditions c.csv --fix u=1", 1, "c.csv:2:6: this condition gives `u` level 0"),
        ("attractors m --conditions none.csv", 1, "cannot read none.csv"),
        ("attractors m --conditions c.csv --checkpoint x", 2, "cannot be used with"),
        ("attractors m --shard 1/2 --out x --report r.html", 2, "cannot be used with"),
        ("attractors m --report nowhere/r.html", 1, "no folder nowhere"),
        ("attractors m --report ./m", 1, "overwrite an input"),
        ("attractors m --report r.html --variables z", 1, "no variable `z`"),
        ("attractors m --variables a", 2, "--report"),
        ("screen m --conditions c.csv --csv c.csv", 1, "overwrite an input"),
        ("screen m --drugs c.csv --csv c.csv", 1, "overwrite an input"),
        ("screen m --score a-oot", 1, "did you mean `out`?"),
        ("screen m --runs 10", 2, "need `--update stochastic`"),
        ("screen m --update stochastic --samples 10", 2, "not for stochastic update"),
        ("fixed-points m --device cuda:99", 1, "error: "),
        ("trap-spaces m --limit 0.5", 2, "from 0 up"),
        ("screen m --json --csv", 2, "both print"),
        ("screen m --method sweep", 1, "compile"),
        ("simulate m --from 01", 1, "needs 4 levels, found 2"),
        ("simulate m", 2, "--from"),
    ];
    for (line, status, message) in cases {
        let assertion = assert_cmd::Command::from_std(study.command(line)).assert().code(status).stdout("");
        assert!(
            String::from_utf8_lossy(&assertion.get_output().stderr).contains(message),
            "{line}: {assertion}"
        );
    }
    assert_eq!((study.file("m"), study.0.path().read_dir().unwrap().count()), (MODEL.to_owned(), 2));
}

#[test]
fn a_long_screen_shows_progress_and_ctrl_c_leaves_no_file() {
    let study = Study::of(
        &(0..300).map(|index| format!("g{index}, g{} & g{}\n", index / 2, index / 3)).collect::<String>(),
    );
    let mut command = study.command("screen m --pairs --csv rows.csv");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(first.contains("of 180,001 rows") && !study.0.path().join("rows.csv").exists(), "{first}");
}
