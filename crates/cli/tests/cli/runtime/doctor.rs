//! `doctor`, and what every command does when something is missing.

use std::process::Stdio;

use super::{Sandbox, assert_fails, json};

#[test]
fn doctor_finds_nvrtc_and_the_host_compiler() {
    let report = Sandbox::new().json("doctor --threads 3");
    assert_eq!(
        (&report["devices"][0]["id"], &report["devices"][0]["multiprocessors"]),
        (&"cpu".into(), &3.into())
    );
    assert!(
        report["nvrtc"]["headers"].is_string() && report["host_compiler"]["version"].is_string(),
        "{report}"
    );
}

#[test]
fn a_missing_compiler_says_where_we_looked_and_what_to_install() {
    let sandbox = Sandbox::new();
    let bare = |line| {
        let mut command = sandbox.command(line);
        command.env("KERNSMITH_NVRTC", "/no/nvrtc").env("CXX", "/no/compiler");
        command
    };
    assert_fails(
        &mut bare("inspect kernels.cu --arch sm_90"),
        1,
        &["NVRTC", "/no/nvrtc", "pip install nvidia-cuda-nvrtc"],
    );
    assert_fails(&mut bare("inspect kernels.cu --device cpu"), 1, &["/no/compiler", "help:"]);
    assert_fails(&mut bare("doctor --device cpu"), 1, &["/no/compiler"]);
    let described =
        sandbox.command("inspect kernels.cu --device auto").env("CXX", "/no/compiler").output().unwrap();
    assert!(described.status.success() && described.stderr.is_empty(), "{described:?}");
    let report = json(&mut bare("doctor --device auto"));
    assert!(report["nvrtc"]["error"].as_str().unwrap().contains("/no/nvrtc"), "{report}");
}

#[test]
fn a_file_that_is_not_nvrtc_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("lib/libnvrtc.so.13", "not a library");
    let mut command = sandbox.command("inspect kernels.cu --arch sm_90");
    assert_fails(
        command.env("KERNSMITH_NVRTC", sandbox.path("lib")),
        1,
        &["loading NVRTC", "libnvrtc.so.13"],
    );
}

#[test]
fn naming_a_gpu_that_is_not_there_never_falls_back() {
    let sandbox = Sandbox::new();
    assert_fails(
        sandbox.command("inspect kernels.cu --device cuda").env("CUDA_VISIBLE_DEVICES", ""),
        1,
        &["driver"],
    );
    assert_fails(&mut sandbox.command("inspect kernels.cu --device tpu"), 2, &["cuda:N"]);
    assert_fails(&mut sandbox.command("doctor --threads 0"), 2, &["--threads"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new().command("cache info").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn completions_offer_the_public_commands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = sandbox.json(&format!("completions {shell}"))["script"].as_str().unwrap().to_owned();
        assert!(["attractors", "replay-codegen", "emit-source"].iter().all(|word| script.contains(word)));
        assert!(!script.contains("tune-worker"), "{shell}");
    }
    assert_fails(&mut sandbox.command("completions cmd"), 2, &["bash"]);
}

#[test]
fn help_groups_the_commands_by_kind_of_user() {
    let printed = Sandbox::new().command("--help").output().unwrap().stdout;
    let printed = String::from_utf8(printed).unwrap();
    let group_of =
        |name: &str| printed.split("\n\n").find(|it| it.contains(&format!("\n  {name} "))).unwrap();
    for (name, heading) in
        [("exec", "kernels:"), ("screen", "models:"), ("spmv", "data:"), ("cache", "everyone:")]
    {
        assert!(group_of(name).lines().next().unwrap().ends_with(heading), "{printed}");
    }
    assert!(printed.contains("--device") && !printed.contains("tune-worker"), "{printed}");
}
