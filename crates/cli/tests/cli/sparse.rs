//! `kernsmith spmv` and `kernsmith solve`, run as a user runs them.

use std::process::{Command, Output};

use npyz::WriterBuilder;
use serde_json::{Value, json};
use tempfile::TempDir;

const WIDE: &str = "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 2\n1 3 0.5\n2 2 -1\n";
const DEFINITE: &str =
    "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 4\n2 1 -1\n2 2 3\n3 2 -1\n3 3 2\n";

/// A folder with `a.mtx` in it.
struct Folder(TempDir);

impl Folder {
    fn with(matrix: &str) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("a.mtx"), matrix).unwrap();
        Self(folder)
    }

    fn save<T: npyz::AutoSerialize>(&self, name: &str, shape: &[u64], values: Vec<T>) {
        let file = std::fs::File::create(self.0.path().join(name)).unwrap();
        let mut writer =
            npyz::WriteOptions::new().default_dtype().shape(shape).writer(file).begin_nd().unwrap();
        writer.extend(values).unwrap();
        writer.finish().unwrap();
    }

    fn load(&self, name: &str) -> Vec<f64> {
        npyz::NpyFile::new(&std::fs::read(self.0.path().join(name)).unwrap()[..]).unwrap().into_vec().unwrap()
    }

    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
        let device = std::env::var("KERNSMITH_TEST_DEVICE").unwrap_or("cpu".into());
        command
            .current_dir(&self.0)
            .env("KERNSMITH_DEVICE", device)
            .args(arguments.split(' '))
            .output()
            .unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    fn assert_fails(&self, arguments: &str, status: i32, cause: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && message.contains(cause), "{message}");
    }
}

#[test]
fn spmv_multiplies_ones_or_a_vector_of_any_type() {
    let folder = Folder::with(WIDE);
    let document = folder.json("spmv a.mtx");
    assert_eq!(
        [&document["shape"], &document["nnz"], &document["y"]],
        [&json!([2, 3]), &json!(3), &json!([2.5, -1.0])]
    );
    assert_eq!(folder.json("spmv a.mtx --transpose --single")["y"], json!([2.0, -1.0, 0.5]));
    folder.save("x.npy", &[3, 1], vec![1i64, 2, 4]);
    assert!(folder.json("spmv a.mtx --x x.npy --out y.npy")["y"].is_null());
    assert_eq!(folder.load("y.npy"), [4.0, -2.0]);
    folder.save("x.npy", &[3], vec![1.0, f32::INFINITY, 0.0]);
    assert_eq!(folder.json("spmv a.mtx --x x.npy")["y"], json!([2.0, "-inf"]));
    let complex = Folder::with("%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 2 -3\n");
    assert_eq!(complex.json("spmv a.mtx")["y"], json!([[2.0, -3.0]]));
}

#[test]
fn explain_gives_the_layout_the_bytes_and_the_reason() {
    let folder = Folder::with(DEFINITE);
    let plan = &folder.json("spmv a.mtx --explain --layout sliced")["plan"];
    assert!(
        plan["layout"] == "sliced"
            && plan["bytes_per_entry"].as_f64() > Some(0.0)
            && plan["reason"].is_string()
    );
    let text = String::from_utf8(folder.run("spmv a.mtx --explain").stdout).unwrap();
    assert!(
        ["layout:", "per entry", "reason:", "[3.0, 1.0, 1.0]"].iter().all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn solve_saves_the_solution_and_starts_from_a_guess() {
    let folder = Folder::with(DEFINITE);
    folder.save("b.npy", &[3], vec![2.0, 2.0, 4.0]);
    for preconditioner in ["jacobi", "none"] {
        let document =
            folder.json(&format!("solve a.mtx --b b.npy --out x.npy --preconditioner {preconditioner}"));
        assert!(document["converged"] == true && document["relative_residual"].as_f64().unwrap() <= 1e-8);
        assert!(folder.load("x.npy").iter().zip([1.0, 2.0, 3.0]).all(|(x, exact)| (x - exact).abs() < 1e-12));
    }
    assert_eq!(folder.json("solve a.mtx --b b.npy --x0 x.npy")["iterations"], 0);
}

#[test]
fn a_failed_solve_keeps_the_best_iterate() {
    let folder = Folder::with(DEFINITE);
    folder.assert_fails("solve a.mtx --max-iter 1 --out x.npy", 1, "x.npy holds the best iterate");
    let resumed = folder.run("solve a.mtx --max-iter 0 --x0 x.npy --json");
    let document: Value = serde_json::from_slice(&resumed.stdout).unwrap();
    assert!(document["converged"] == false && document["relative_residual"].as_f64().unwrap() < 0.9);
    let lopsided = Folder::with(&DEFINITE.replace("symmetric", "general"));
    lopsided.assert_fails("solve a.mtx --method cg --max-iter 2", 1, "need a symmetric or Hermitian matrix");
    let rounded = "%%MatrixMarket matrix coordinate real general\n2 2 4\n1 1 4\n1 2 0.30000000000000004\n2 1 0.3\n2 2 3\n";
    Folder::with(rounded).assert_fails("solve a.mtx --max-iter 1", 1, "raise --max-iter");
}

#[test]
fn solve_says_which_method_it_chose_and_what_to_try() {
    let negative =
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 -2\n2 1 1\n2 2 -2\n3 2 1\n3 3 -2\n";
    for (matrix, chosen, exact) in [
        (negative, ["cg", "jacobi"], [-1.5, -2.0, -1.5]),
        (&negative.replace("symmetric", "general"), ["bicgstab", "jacobi"], [-0.5, -0.75, -0.875]),
        (&negative.replace("2 2 -2", "2 2 0"), ["minres", "none"], [0.5, 2.0, 0.5]),
    ] {
        let folder = Folder::with(matrix);
        for (flags, method) in
            [("", chosen[0]), (" --method gmres --restart 3 --max-iter 1e3 --preconditioner none", "gmres")]
        {
            let document = folder.json(&format!("solve a.mtx --out x.npy{flags}"));
            assert!(document["method"] == method && document["reason"].is_string(), "{document}");
            assert!(folder.load("x.npy").iter().zip(exact).all(|(x, exact)| (x - exact).abs() < 1e-9));
        }
        let text = String::from_utf8(folder.run("solve a.mtx").stdout).unwrap();
        let with = chosen[1].replace("none", "no preconditioner");
        assert!(text.contains(&format!("method:  {} with {with}, since the matrix is", chosen[0])), "{text}");
    }
    let saddle = Folder::with(&negative.replace("2 2 -2", "2 2 0"));
    saddle.assert_fails("solve a.mtx --preconditioner jacobi", 1, "zero in row 2");
    saddle.assert_fails("solve a.mtx --method gmres", 1, "try --preconditioner none");
    saddle.assert_fails("solve a.mtx --method cg", 1, "try --method minres");
    saddle.assert_fails("solve a.mtx --method lu", 2, "bicgstab");
    saddle.assert_fails("solve a.mtx --restart 0", 2, "a whole number, from 1 up");
    saddle.assert_fails("solve a.mtx --restart 5 --method cg", 2, "is for --method gmres");
    Folder::with(&negative.replace("2 1 1", "2 1 nan")).assert_fails(
        "solve a.mtx",
        1,
        "look for such numbers",
    );
}

#[test]
fn solve_shows_the_levels_of_multigrid_and_takes_its_vectors() {
    let entries: String = (1..3000).map(|row| format!("{row} {row} 2\n{} {row} -1\n", row + 1)).collect();
    let header = "%%MatrixMarket matrix coordinate real symmetric\n3000 3000 5999\n3000 3000 2\n";
    let folder = Folder::with(&format!("{header}{entries}"));
    let document = folder.json("solve a.mtx --preconditioner amg --tol 1e-6 --explain --out x.npy");
    assert!(document["iterations"].as_u64() < Some(40) && document["multigrid"]["levels"][0]["rows"] == 3000);
    let text = String::from_utf8(folder.run("solve a.mtx --preconditioner amg --explain").stdout).unwrap();
    assert!(text.contains("cg with amg") && text.contains("dense inverse"), "{text}");
    folder.save("v.npy", &[3000, 2], (0..3000).flat_map(|row| [1, row]).collect());
    let document = folder.json("solve a.mtx --near-null-space v.npy --tol 1e-6 --explain --out x.npy");
    assert!(document["preconditioner"] == "amg" && document["multigrid"]["near_null_vectors"] == 2);
    folder.assert_fails("solve a.mtx --coordinates v.npy", 1, "3000 nodes and 3000 rows");
    folder.assert_fails(
        "solve a.mtx --coordinates v.npy --preconditioner none",
        2,
        "are for --preconditioner amg",
    );
    folder.assert_fails("solve a.mtx --near-null-space v.npy --out v.npy", 1, "v.npy");
}

#[test]
fn single_precision_keeps_to_its_digits_and_its_range() {
    assert_eq!(Folder::with(&WIDE.replace("-1", "0.1")).json("spmv a.mtx --single")["y"], json!([2.5, 0.1]));
    Folder::with(&WIDE.replace("-1", "1e300")).assert_fails("spmv a.mtx --single", 1, "too large for f32");
    let folder = Folder::with(DEFINITE);
    for size in [1e-50, 1e50] {
        folder.save("b.npy", &[3], vec![size; 3]);
        folder.assert_fails("solve a.mtx --b b.npy --single", 1, "out of the range of single precision");
    }
    folder.assert_fails("solve a.mtx --single --max-iter 1", 1, "or drop --single");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = Folder::with(WIDE);
    folder.save("x.npy", &[2], vec![1.0, 2.0]);
    folder.assert_fails(
        "spmv a.mtx --x x.npy",
        1,
        "x.npy has the shape [2], but the matrix needs a vector of 3",
    );
    folder.assert_fails("spmv none.mtx", 1, "cannot read none.mtx");
    folder.assert_fails("spmv a.mtx --out no/y.npy", 1, "--out no/y.npy: there is no folder no");
    folder.assert_fails("spmv a.mtx --layout blocks", 1, "does not apply");
    folder.assert_fails("spmv a.mtx --layout best", 2, "diagonal");
    folder.assert_fails("solve a.mtx", 1, "not square");
    folder.assert_fails("solve a.mtx --tol -1e-3", 2, "from 0 up");
    folder.assert_fails("solve a.mtx --rtol -1e-3", 2, "from 0 up");
    Folder::with(&WIDE.replace("2 2 -1", "0 2 -1")).assert_fails(
        "spmv a.mtx",
        1,
        "a.mtx: line 5: the row is 0",
    );
}

#[test]
fn vectors_go_in_and_out_as_text() {
    let folder = Folder::with("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2\n2 2 4\n");
    for body in ["array real general\n% a comment\n2 1\n0\n3\n", "coordinate integer general\n1 2 1\n1 2 3\n"]
    {
        std::fs::write(folder.0.path().join("b.mtx"), format!("%%MatrixMarket matrix {body}")).unwrap();
        assert_eq!(folder.json("spmv a.mtx --x b.mtx")["y"], json!([0.0, 12.0]));
    }
    for name in ["x.mtx", "x.csv"] {
        folder.json(&format!("solve a.mtx --b b.mtx --out {name}"));
        assert_eq!(folder.json(&format!("spmv a.mtx --x {name}"))["y"], json!([0.0, 3.0]));
    }
    folder.assert_fails("solve none.mtx --out x.txt", 1, "name it .npy, .csv or .mtx");
    std::fs::write(folder.0.path().join("a.mat"), b"MATLAB 5.0 MAT-file, \0\x01").unwrap();
    folder.assert_fails("spmv a.mat", 1, "a MATLAB .mat file");
}

#[test]
fn x_may_have_columns() {
    let folder = Folder::with(WIDE);
    folder.save("x.npy", &[3, 2], vec![1, 2, 3, 4, 6, 8]);
    folder.save("y.npy", &[2, 2], vec![1.0, 0.0, 0.0, 1.0]);
    assert_eq!(folder.json("spmv a.mtx --x x.npy")["y"], json!([[5.0, 8.0], [-3.0, -4.0]]));
    assert_eq!(
        folder.json("spmv a.mtx --x y.npy --transpose")["y"],
        json!([[2.0, 0.0], [0.0, -1.0], [0.5, 0.0]])
    );
    let text = String::from_utf8(folder.run("spmv a.mtx --x x.npy").stdout).unwrap();
    assert!(text.contains("[[5.0, 8.0], [-3.0, -4.0]]"), "{text}");
    folder.json("spmv a.mtx --x x.npy --alpha -2 --y y.npy --beta 3 --out z.npy");
    assert_eq!(folder.load("z.npy"), [-7.0, -16.0, 6.0, 11.0]);
    folder.assert_fails("spmv a.mtx --x y.npy", 1, "y.npy has the shape [2, 2], but the matrix needs 3 rows");
    folder.assert_fails("spmv a.mtx --y y.npy", 1, "y has the shape [2, 2]");
}
