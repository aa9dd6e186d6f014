//! `kernsmith integrate`, run as a user runs it, with no C++ compiler.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

fn run_in(folder: &Path, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
    command.current_dir(folder).env_remove("KERNSMITH_DEVICE").env("CXX", "no-such-compiler");
    command.arg("integrate").args(arguments.split_whitespace()).output().unwrap()
}

fn on_table(table: impl AsRef<[u8]>, arguments: &str) -> Output {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("table.csv"), table).unwrap();
    run_in(folder.path(), &format!("table.csv --json {arguments}"))
}

fn document(output: Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{:<117}\n", format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

#[test]
fn tables_as_spreadsheets_save_them() {
    let utf16: Vec<_> =
        "\u{feff}t\tv\r\n0\t1.5\r\n2\t2.5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (table, arguments) in [
        (&b"t,v\n0,1.5\n2,2.5\n"[..], "--x t --y v"),
        (b"\xef\xbb\xbf\"t\",\"v\",note\r\n0, 1.5 ,\"a;\r\n\r\nb\"\r\n2,2.5,\r\n,,\r\n\r\n", "--x t --y v"),
        (b"\nt;v (\xb5m, raw);\r0;1,5;\r2;2,5;", "--x 1 --y 2 --decimal-comma"),
        (&utf16, "--x T --y V"),
        (b"a,0,1.5\nb,2,25e-1\n", "--x 2 --y 3"),
        (b"t,400\n0,1.5\n2,2.5\n", "--x t --y 400"),
        (b"sep=;\nt;v\n0;1.5\n2;2.5\n", "--x t --y v"),
        (b"t,v,kind\n0,1.5,sum\n2,2.5,sum\n", "--x t --y v"),
        (b"t,v\n1700000000000000000,1.5\n1700000000000000002,2.5\n", "--x t --y v"),
        (b"t,3,1\n0,1.5,6\n2,2.5,8\n", "--header yes --x #1 --y 2"),
        (b"v\n1.5\n2.5\n", "--dx 2"),
        (b"-1.5\n-2.5\n", "--dx -2"),
    ] {
        assert_eq!(document(on_table(table, arguments)), json!({"shape": [], "value": 4.0}), "{arguments}");
    }
}

#[test]
fn doubtful_tables_are_refused_with_the_row() {
    for (table, arguments, cause) in [
        ("t,v\n0,1\n1,\n2,3\n", "--y v", "row 3, column `v`: the cell is empty"),
        ("v\n1\n\n3\n", "", "row 3 is empty"),
        ("\n1\n3\n", "", "row 1 is empty"),
        ("#N/A\n1\n3\n", "", "row 1, column 1: `#N/A` is not a number"),
        ("v\n1\nNaN\n", "", "row 3, column `v`: `NaN` is not a number"),
        ("0,oops\n1,2\n", "--y 2", "row 1 mixes numbers with `oops`"),
        ("t;v\n0;1,5\n", "--y v", "--decimal-comma"),
        ("v\n1,5\n2,5\n", "", "row 2 has 2 cell(s)"),
        ("t,v\n0,1\n1,2\nTotal,3\n", "--y v", "row 4 says `Total`"),
        ("t,v\nMay,1\nJune,2\nGrand Total,3\n", "--y v", "row 4 says `Grand Total`"),
        ("t,v\n0,1\nSumme,1\n1,2\n", "--y v", "row 3 says `Summe`"),
        ("t,v\n0,1\n1,2\n,3\n", "--y v", "row 4 alone has an empty first cell"),
        ("t,v,n\n0,1,a\n1,2,\"c\n2,3,d\n", "--y v", "row 3 opens a quote"),
        ("t,v,n\n0,1,\"\n1,2,b\n2,3,\"\n", "--y v", "a quote in row 2 takes in"),
        ("t,3,1\n0,5,6\n", "--header yes --y 1", "write '#3' or '#1'"),
        ("2020,2021\n1,5\n", "--y 2021", "--header yes"),
        ("t,v\n0,1\n", "", "--y"),
        ("t,v\n0,1\n", "--y 0", "count from 1"),
        ("v,v\n0,1\n", "--y v", "2 columns are named"),
        ("Run 7,\nt,v\n0,1\n", "--y w", "row 2 has `t`, `v`"),
        ("", "", "it is empty"),
    ] {
        let output = on_table(table, arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && output.stdout.is_empty() && message.contains(cause),
            "{table:?}: {message}"
        );
    }
}

#[test]
fn rules_and_their_options() {
    let cubes: String = (0..10).map(|k: i32| format!("{}\n", k.pow(3))).collect();
    for (even, area) in [("", 1640.5), ("--even avg", 1642.5), ("--even first", 1644.5)] {
        let value = document(on_table(&cubes, &format!("--rule simpson {even}")))["value"].as_f64().unwrap();
        assert!((value - area).abs() < 1e-9, "{even}: {value}");
    }
    assert_eq!(
        document(on_table("1\n3\n5", "--cumulative --initial 0")),
        json!({"shape": [3], "value": [0.0, 2.0, 6.0]})
    );
    for rule in ["--rule romberg", "--rule romb"] {
        assert_eq!(document(on_table("1\n3", rule))["value"], 2.0);
    }
    assert_eq!(document(on_table("-inf\n3", ""))["value"], "-inf");
    for misuse in ["--even avg", "--rule romberg --cumulative", "--dx 2 --x 1", "--initial 0", "--dx nan"] {
        assert_eq!(on_table(&cubes, misuse).status.code(), Some(2), "{misuse}");
    }
}

#[test]
fn arrays_go_in_and_out() {
    let folder = TempDir::new().unwrap();
    let write = |name: &str, bytes: Vec<u8>| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("y.npy", npy("|i1", "(2, 3)", &[1, 2, 3, 4, 5, 6]));
    write("x.npy", npy("|u1", "(2,)", &[0, 4]));
    write("z.npy", npy("<c8", "(2,)", &[1f32, 2.0, 3.0, -4.0].map(f32::to_le_bytes).concat()));
    let run = |arguments| run_in(folder.path(), arguments);

    let columns = document(run("y.npy --axis 0 --x x.npy --out sums.npy --json"));
    assert_eq!(columns, json!({"shape": [3], "value": [10.0, 14.0, 18.0]}));
    assert_eq!(run("sums.npy").stdout, b"28.0\n");
    std::os::unix::fs::symlink("sums.npy", folder.path().join("link.npy")).unwrap();
    assert!(run("y.npy --out link.npy").status.success());
    assert_eq!(run("sums.npy").stdout, b"7.0\n");
    assert_eq!(run("y.npy --cumulative").stdout, b"1.5\t4.0\n4.5\t10.0\n");
    assert_eq!(document(run("z.npy --json"))["value"], json!([2.0, -1.0]));
    assert!(String::from_utf8_lossy(&run("y.npy --x x.npy").stderr).contains("an x of 3 positions"));
}

#[test]
fn every_spelling_of_a_npy_header_is_read() {
    let data = [1.5f64, 2.5].map(f64::to_le_bytes).concat();
    for descr in ["=f8", "f8", "<d", "d", "float64", "double", "|f8"] {
        assert_eq!(document(on_table(npy(descr, "(2L,)", &data), ""))["value"], 2.0, "{descr}");
    }
    let text = "{u'shape': (0x2,), # two\n \"fortran_order\": True,\n 'descr': u'>i2'}\n";
    let file = [b"\x93NUMPY\x03\x00", &(text.len() as u32).to_le_bytes()[..], text.as_bytes(), &[0, 1, 1, 1]];
    assert_eq!(document(on_table(file.concat(), ""))["value"], 129.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn long_doubles_are_rounded() {
    // 1.5 and -5, with something left in the padding.
    let values = [0x3fff_c000_0000_0000_0000_u128, 0x77_c001_a000_0000_0000_0000];
    for (descr, bytes) in [("<f16", values.map(u128::to_le_bytes)), (">f16", values.map(u128::to_be_bytes))] {
        assert_eq!(document(on_table(npy(descr, "(2,)", &bytes.concat()), ""))["value"], -1.75);
    }
    let quad = (0x3fff_u128 << 112 | 1 << 70).to_le_bytes();
    assert!(!on_table(npy("<f16", "(2,)", &[quad, quad].concat()), "").status.success());
}

#[test]
fn times_name_their_unit() {
    let power = "t,p\n23:30:00,100\n00:30:00,300\n";
    let in_hours = document(on_table(power, "--x t --y p --time-unit hours"));
    assert_eq!(in_hours, json!({"shape": [], "value": 200.0, "unit": "hours"}));

    let folder = TempDir::new().unwrap();
    let write = |name: &str, bytes: Vec<u8>| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("y.npy", npy("|i1", "(2,)", &[1, 2]));
    write("x.npy", npy("<M8[10ms]", "(2,)", &[1 << 60, (1i64 << 60) + 3].map(i64::to_le_bytes).concat()));
    write("nat.npy", npy("<m8[s]", "(2,)", &[0, i64::MIN].map(i64::to_le_bytes).concat()));
    let output = run_in(folder.path(), "y.npy --x x.npy");
    assert_eq!(output.stdout, b"45.0\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("milliseconds"));
    assert!(String::from_utf8_lossy(&run_in(folder.path(), "y.npy --x nat.npy").stderr).contains("NaT"));
}

#[test]
fn the_name_of_the_output_gives_its_format() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("y.npy"), npy("|i1", "(2, 3)", &[1, 2, 3, 4, 5, 6])).unwrap();
    let saved = |name: &str| {
        assert!(run_in(folder.path(), &format!("y.npy --cumulative --out {name}")).status.success());
        std::fs::read_to_string(folder.path().join(name)).unwrap()
    };
    assert_eq!(saved("a.CSV"), "1.5,4.0\n4.5,10.0\n");
    assert_eq!(saved("a.mtx"), "%%MatrixMarket matrix array real general\n2 2\n1.5\n4.5\n4.0\n10.0\n");
    assert_eq!(run_in(folder.path(), "a.mtx").stdout, b"2.75\n7.25\n");
    let refused = run_in(folder.path(), "missing.npy --out a.xlsx");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("cannot write a .xlsx file"));
}

#[test]
fn gzip_is_read_and_foreign_formats_are_named() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"v\n1\n3\n").unwrap();
    let gzip = gzip.finish().unwrap();
    assert_eq!(document(on_table(&gzip, ""))["value"], 2.0);
    assert!(!on_table(&gzip[..gzip.len() - 4], "").status.success());
    for (start, name) in [
        (&b"BZh91AY&SY\x01"[..], "bzip2"),
        (b"PK\x03\x04\0\0indices.npy", ".npz"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (&[1; 100], "binary"),
    ] {
        assert!(String::from_utf8(on_table(start, "").stderr).unwrap().contains(name), "{name}");
    }
}
