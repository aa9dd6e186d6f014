//! `kernsmith ascend`, run as a user runs it, on the example operator.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const TILING: &str = "tiling example/op_host/scale_tiling.h";

/// A folder with the example at `example`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let example = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ascend-example");
        std::os::unix::fs::symlink(example, folder.path().join("example")).unwrap();
        Self(folder)
    }

    /// Standard output and error. Two spaces in a row stand around an empty argument.
    #[track_caller]
    fn run(&self, status: i32, line: &str) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
        let output = command.arg("ascend").args(line.split(' ')).current_dir(&self.0).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(0, &format!("{line} --json")).0).unwrap()
    }
}

#[test]
fn the_layout_is_a_table_or_json() {
    let folder = Folder::new();
    let table = folder.run(0, TILING).0;
    assert!(table.starts_with("ScaleTiling: 48 bytes, aligned, default of Scale\n"), "{table}");
    assert!(table.contains("\n       8      32  int64_t[4]  shape\n"), "{table}");
    let packed = &folder.json(&format!("{TILING} --layout packed"))["structs"][0];
    assert_eq!((&packed["name"], &packed["size"]), (&json!("ScaleTiling"), &json!(37)));
    assert_eq!(packed["fields"][2], json!({"name": "factor", "offset": 33, "size": 4, "type": "float"}));
    assert!(
        folder.run(0, &format!("{TILING} --kernel-header")).0.contains("offsetof(ScaleTiling, factor) == 40")
    );
}

#[test]
fn values_go_to_bytes_and_back() {
    let folder = Folder::new();
    let values = json!({"inPlace": true, "shape": [2, -3, 0, 0], "factor": 0.1});
    fs::write(folder.0.path().join("v.json"), values.to_string()).unwrap();
    let encoded = folder.json(&format!("{TILING} --encode v.json --struct Scale --out t.bin"));
    assert!(encoded["size"] == 48 && encoded["hex"].as_str().unwrap().starts_with("0100000000000000"));
    assert_eq!(folder.json(&format!("{TILING} --decode t.bin")), values);
    assert!(folder.run(1, &format!("{TILING} --decode t.bin --layout packed")).1.contains("37 bytes"));
    folder.run(2, &format!("{TILING} --decode t.bin --encode v.json"));
}

#[test]
fn a_library_struct_needs_its_size() {
    let folder = Folder::new();
    let header = "BEGIN_TILING_DATA_DEF(T)\nTILING_DATA_FIELD_DEF_STRUCT(New, a)\n\
                  TILING_DATA_FIELD_DEF_ARR(int, N, b)\nEND_TILING_DATA_DEF";
    fs::write(folder.0.path().join("t.h"), header).unwrap();
    let error = folder.run(1, "tiling t.h -DN=2").1;
    assert!(error.contains("t.h:2") && error.contains("--struct-size New=BYTES"), "{error}");
    assert_eq!(folder.json("tiling t.h -DN=2 --struct-size New=24")["structs"][0]["size"], 32);
    folder.run(2, "tiling t.h --struct-size New");
}

#[test]
fn plain_structs_are_laid_out_or_refused_with_advice() {
    let folder = Folder::new();
    let header = "#include \"far.h\"\nstruct Info { Far far; };\nstruct Tiling { char a; double b[2][3]; };";
    fs::write(folder.0.path().join("t.h"), header).unwrap();
    let (table, warning) = folder.run(0, "tiling t.h");
    assert!(table.starts_with("Tiling: 56 bytes, plain\n") && table.contains("double[2][3]"), "{table}");
    assert!(["`Info`", "\"far.h\"", "-I DIR"].iter().all(|part| warning.contains(part)), "{warning}");
    assert!(folder.run(1, "tiling t.h --decode /dev/zero").1.contains("56 bytes"));
}

#[test]
fn replay_codegen_writes_four_files_or_says_why_not() {
    let folder = Folder::new();
    let line = |lists: &str, rest: &str| {
        format!("replay-codegen example/ops.ini {lists} example/op_kernel out {rest}")
    };
    assert!(folder.run(1, &line("Scale ", "ascend-910")).1.contains("not a C identifier"));
    assert!(!folder.0.path().join("out").exists());
    assert!(folder.run(0, &line(" ", "ascend910b")).1.contains("skipped `Scale`"));
    let (paths, warning) = folder.run(0, &line("Other;Scale; Scale", "ascend910b"));
    assert_eq!(
        paths,
        "out/scale_entry.cce\nout/scale_impl.cpp\nout/scale_tiling_data.h\nout/scale_replay.cpp\n"
    );
    assert!(warning.contains("aligned layout would") && warning.contains("no operator `Other`"), "{warning}");
    assert!(warning.contains("Choose with --layout"), "{warning}");
    let operator = &folder.json(&line(" Scale", "ascend910b --core-type cube"))["operators"][0];
    assert_eq!((&operator["mode"], &operator["core_type"]), (&json!("iterate"), &json!("cube")));
}
