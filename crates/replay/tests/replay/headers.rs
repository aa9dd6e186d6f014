//! Headers that only the host compiler can find are never served stale, and go into captures.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use kernsmith_replay::{Capture, ReplayOptions};
use kernsmith_runtime::{Device, Grid};

use crate::{assert_replays, folder};

const SOURCE: &str = "#include <value.h>\n__global__ void k(int* out) { *out = VALUE; }";

/// The environment belongs to the whole process, so the test runs itself again for each compile.
#[test]
fn the_cache_and_captures_follow_what_the_compiler_read() {
    if std::env::var_os("COMPILE_ONCE").is_some() {
        let (module, mut out) = (Device::cpu().unwrap().compile(SOURCE).unwrap(), vec![0]);
        // SAFETY: the kernel writes one element.
        unsafe { module.kernel("k").unwrap().launch(Grid::new(1, 1), (&mut out,)) }.unwrap();
        return println!("<{} {}>", out[0], if module.was_cached() { "hit" } else { "miss" });
    }
    let root = folder();
    let write = |name: &str, text: &str| {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    let expect = |variables: &[(&str, &str)], outcome: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "the_cache_and_captures_follow"]).current_dir(root.path());
        command
            .envs([("COMPILE_ONCE", "1"), ("KERNSMITH_CACHE_DIR", "cache")])
            .env_remove("KERNSMITH_CACHE_LIMIT");
        let output = command.envs(variables.iter().copied()).output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains(outcome),
            "{variables:?} {outcome}: {output:?}"
        );
    };
    write("b #$/value.h", "#include \"inner.h\"");
    for (variable, value) in [("CPATH", 1), ("CPLUS_INCLUDE_PATH", 3)] {
        let variables = [(variable, &*format!("{variable}:b #$"))];
        write("b #$/inner.h", &format!("#define VALUE {value}"));
        expect(&variables, &format!("<{value} miss>"));
        expect(&variables, &format!("<{value} hit>"));
        write("b #$/inner.h", "#define VALUE 2");
        expect(&variables, "<2 miss>");
        write(&format!("{variable}/value.h"), "#define VALUE 4");
        expect(&variables, "<4 miss>");
    }

    let compiler = std::env::var("CXX").unwrap_or("c++".into());
    write("wrapper", &format!("#!/bin/sh\nexec {compiler} -I\"$WHERE\" -include forced.h \"$@\"\n"));
    fs::set_permissions(root.path().join("wrapper"), fs::Permissions::from_mode(0o700)).unwrap();
    write("c/value.h", "#define VALUE FORCED");
    for value in [5, 6] {
        write("forced.h", &format!("#define FORCED {value}"));
        expect(&[("CXX", "./wrapper"), ("WHERE", "c")], &format!("<{value} miss>"));
    }
    expect(&[("CXX", "./wrapper"), ("WHERE", "CPATH")], "<4 miss>");

    expect(
        &[("CPATH", "b #$"), ("KERNSMITH_CAPTURE", "k"), ("KERNSMITH_CAPTURE_DIR", "captures")],
        "<2 miss>",
    );
    let saved = fs::read_dir(root.path().join("captures")).unwrap().map(|entry| entry.unwrap().path());
    let saved: Vec<_> = saved.filter(|path| path.join("manifest.json").exists()).collect();
    assert_replays(&Capture::open(&saved[0]).unwrap(), ReplayOptions::new());
}
