//! The cache between processes.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use super::{Sandbox, assert_fails, json};

const INSPECT: &str = "inspect kernels.cu --arch sm_90";

#[test]
fn sixteen_processes_racing_on_one_entry_all_succeed() {
    let sandbox = Sandbox::new();
    let start = |_| sandbox.command(INSPECT).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let alone = Sandbox::new();
    let expected = alone.command(INSPECT).output().unwrap().stdout;
    assert!(expected.starts_with(b"axpy(const float*, float*, float, int)\n"));
    for racer in (0..16).map(start).collect::<Vec<_>>() {
        let output = racer.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout == expected, "{output:?}");
    }
    // On the CPU, `inspect` also compiles for a GPU, to count registers.
    let entries = alone.json("cache info")["entries"].as_u64().unwrap();
    assert!(matches!(entries, 1 | 2));
    assert_eq!(sandbox.json("cache info")["entries"], entries);
    assert_eq!(sandbox.json("cache clear")["removed"], entries);
    assert_eq!(sandbox.json("cache info")["bytes"], 0);
}

#[test]
fn a_process_killed_in_mid_write_leaves_nothing_harmful() {
    let sandbox = Sandbox::new();
    let mut doomed = sandbox.command(INSPECT);
    // The system kills a process when it writes past its file size limit, which here is inside the entry.
    let limit = |resource, bytes| {
        // SAFETY: the limit is a valid struct.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes }) };
        Ok(())
    };
    // SAFETY: `setrlimit` may be called between fork and exec.
    unsafe { doomed.pre_exec(move || limit(libc::RLIMIT_CORE, 0).and(limit(libc::RLIMIT_FSIZE, 1000))) };
    assert_eq!(doomed.output().unwrap().status.signal(), Some(libc::SIGXFSZ));
    assert_eq!(sandbox.path("cache/kernsmith.incoming").metadata().unwrap().len(), 1000);

    assert_eq!(sandbox.json("cache info")["entries"], 0);
    assert_eq!(sandbox.json(INSPECT)["kernels"][0]["name"], "axpy");
    assert_eq!(sandbox.json("cache info")["entries"], 1);
    assert!(!sandbox.path("cache/kernsmith.incoming").exists());
}

#[test]
fn the_size_limit_holds() {
    let sandbox = Sandbox::new();
    sandbox.json(INSPECT);
    let limit = sandbox.json("cache info")["bytes"].as_u64().unwrap() * 5 / 2;
    for variant in 0..4 {
        json(
            sandbox
                .command(&format!("{INSPECT} -D V={variant}"))
                .env("KERNSMITH_CACHE_LIMIT", limit.to_string()),
        );
        assert!((1..=limit).contains(&sandbox.json("cache info")["bytes"].as_u64().unwrap()));
    }
    assert_fails(
        sandbox.command("cache info").env("KERNSMITH_CACHE_LIMIT", "lots"),
        1,
        &["KERNSMITH_CACHE_LIMIT", "lots"],
    );
}
