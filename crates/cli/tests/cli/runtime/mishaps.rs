//! Full disks, endless kernels and killed commands leave no half-written file and no process behind.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::replay::failing;
use super::{Sandbox, assert_fails, json};

/// With `stuck=1` this kernel never ends.
const SPIN: &str = r#"
extern "C" __global__ void spin(volatile int* flag, int stuck) {
    while (stuck && *flag == WAIT) {}
    *flag = 1;
}
"#;

fn with_capture() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("spin.cu", SPIN);
    let mut run = sandbox.command("run spin.cu spin zeros:int32:1 0 -D WAIT=0 --grid 1 --block 1 --out out");
    assert_fails(run.env("KERNSMITH_CAPTURE", "*").env("KERNSMITH_CAPTURE_DIR", "caught"), 0, &[]);
    sandbox
}

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// Lets no file grow past 64 bytes. Under `SIG_IGN` such a write fails, and under `SIG_DFL` it kills the process.
fn on_a_small_disk(command: &mut Command, response: libc::sighandler_t) -> &mut Command {
    // SAFETY: these calls may be made between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 64, rlim_max: 64 });
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(libc::SIGXFSZ, response);
            Ok(())
        })
    }
}

#[test]
fn a_full_disk_or_a_kill_keeps_the_earlier_file_and_a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.write("net.bnet", "a, b\nb, a & c\n");
    sandbox.write("y.csv", "y\n1\n2\n3\n");
    sandbox.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n");
    sandbox.write("t.h", "BEGIN_TILING_DATA_DEF(T) TILING_DATA_FIELD_DEF(int, a); END_TILING_DATA_DEF");
    let nameless = File::options().write(true).custom_flags(libc::O_TMPFILE).open(sandbox.path(""));
    for line in [
        "attractors net.bnet --report",
        "screen net.bnet --csv",
        "integrate y.csv --cumulative --out",
        "spmv a.mtx --out",
        "solve a.mtx --out",
        "ascend tiling t.h --kernel-header --out",
    ] {
        let input = line.split(' ').find(|word| word.contains('.')).unwrap();
        assert_fails(&mut sandbox.command(&format!("{line} ./{input}")), 1, &["would overwrite an input"]);

        sandbox.write("out/file", "earlier");
        let command = || sandbox.command(&format!("{line} out/file --device cpu"));
        assert_fails(on_a_small_disk(&mut command(), libc::SIG_IGN), 1, &["out/file", "File too large"]);
        assert_eq!(names_in(&sandbox, "out"), ["file"], "{line}");
        let killed = on_a_small_disk(&mut command(), libc::SIG_DFL).output().unwrap();
        assert_eq!(killed.status.signal(), Some(libc::SIGXFSZ), "{line}");
        assert_eq!(fs::read_to_string(sandbox.path("out/file")).unwrap(), "earlier", "{line}");
        assert!(nameless.is_err() || names_in(&sandbox, "out") == ["file"], "{line}");
        fs::remove_dir_all(sandbox.path("out")).unwrap();

        let (_, closed) = std::io::pipe().unwrap();
        let piped =
            sandbox.command(&format!("{line} /dev/stdout --device cpu")).stdout(closed).output().unwrap();
        let said = String::from_utf8_lossy(&piped.stderr);
        assert!(piped.status.success() && !said.contains("error"), "{line}: {said}");
    }
    let full = File::create("/dev/full").unwrap();
    assert_fails(sandbox.command("cache info").stdout(full), 1, &["standard output", "No space"]);
}

#[test]
fn standard_output_named_as_a_file_is_appended_to() {
    let sandbox = Sandbox::new();
    sandbox.write("net.bnet", "a, b\nb, a\n");
    sandbox.write("log", "earlier\n");
    let log = File::options().append(true).open(sandbox.path("log")).unwrap();
    assert_fails(sandbox.command("screen net.bnet --csv /dev/stdout").stdout(log), 0, &[]);
    let printed = |line| String::from_utf8(sandbox.command(line).output().unwrap().stdout).unwrap();
    let expected = format!("earlier\n{}{}", printed("screen net.bnet"), printed("screen net.bnet --csv"));
    assert_eq!(fs::read_to_string(sandbox.path("log")).unwrap(), expected);
}

#[test]
fn a_replay_keeps_its_time_limit_its_device_and_its_folder() {
    let sandbox = with_capture();
    let verdict = failing(&sandbox, "replay caught/0001-spin --set stuck=1 --timeout 0.5 --device cpu");
    assert_eq!(verdict["passed"], false);
    assert_eq!(verdict["error"], "the replay took more than 500ms");

    let mut check = sandbox.command("replay caught/0001-spin --check --device cuda");
    assert_fails(check.env("CUDA_VISIBLE_DEVICES", ""), 1, &["driver"]);

    let here = sandbox.path("here");
    fs::create_dir(&here).unwrap();
    let inode = here.metadata().unwrap().ino();
    let export = || sandbox.command("replay ../caught/0001-spin --export . --device cpu");
    assert_fails(on_a_small_disk(export().current_dir(&here), libc::SIG_IGN), 1, &["File too large"]);
    assert_eq!(names_in(&sandbox, "here"), [""; 0]);
    let killed = on_a_small_disk(export().current_dir(&here), libc::SIG_DFL).output().unwrap();
    assert_eq!(killed.status.signal(), Some(libc::SIGXFSZ));
    assert!(matches!(&names_in(&sandbox, "here")[..], [draft] if draft.starts_with(".kernsmith-draft-")));
    assert_fails(export().current_dir(&here), 0, &[]);
    assert!(here.metadata().unwrap().ino() == inode && here.join("Makefile").is_file());
    assert!(names_in(&sandbox, "here").iter().all(|name| !name.starts_with('.')));
}

#[test]
fn without_a_compiler_an_export_works_and_the_rest_says_what_to_install() {
    let sandbox = with_capture();
    for (line, status, said) in [
        ("replay --export program", 0, ""),
        ("replay", 1, "install g++"),
        ("replay --check", 1, "install g++"),
        ("tune --param WAIT=1,2", 1, "install g++"),
    ] {
        let mut command = sandbox.command(&format!("{line} caught/0001-spin --device cpu"));
        assert_fails(command.env("PATH", "").env_remove("CXX"), status, &[said]);
    }
}

/// The value of `attempt` as soon as it has one.
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let end = Instant::now() + Duration::from_secs(120);
    let tries = std::iter::repeat_with(|| sleep(Duration::from_millis(25)));
    tries.take_while(|()| Instant::now() < end).find_map(|()| attempt())
}

/// The processes that work in `sandbox`, each with its command line. One that has ended has no working folder.
fn processes_in(sandbox: &Sandbox) -> Vec<(i32, String)> {
    let home = sandbox.path("").canonicalize().unwrap();
    let describe = |entry: fs::DirEntry| {
        entry.path().join("cwd").read_link().ok().filter(|folder| folder.starts_with(&home))?;
        let line = fs::read_to_string(entry.path().join("cmdline")).ok()?;
        Some((entry.file_name().to_str()?.parse().ok()?, line))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}

/// Kills the command once a process with `child` in its command line runs, and expects all its processes to end.
fn kill_with_child(sandbox: &Sandbox, command: &mut Command, child: &str) {
    let mut parent = command.env("TMPDIR", sandbox.path("")).stderr(Stdio::null()).spawn().unwrap();
    let started = eventually(|| {
        assert_eq!(parent.try_wait().unwrap(), None, "{command:?} should not end by itself");
        processes_in(sandbox).into_iter().find(|(_, line)| line.contains(child))
    });
    // Time for the child to be given its work.
    sleep(Duration::from_millis(100));
    parent.kill().and_then(|()| parent.wait()).unwrap();
    let (id, _) = started.expect("the child should start");
    if eventually(|| processes_in(sandbox).is_empty().then_some(())).is_none() {
        // SAFETY: the process is this test's own.
        unsafe { libc::kill(id, libc::SIGKILL) };
        panic!("{command:?} left its child running");
    }
}

#[test]
fn a_killed_command_takes_its_endless_child_with_it() {
    let sandbox = with_capture();
    for (line, child) in [("tune --param WAIT=0", "tune-worker"), ("replay --check", "/checker\0")] {
        let mut command = sandbox.command(&format!("{line} caught/0001-spin --set stuck=1 --device cpu"));
        kill_with_child(&sandbox, &mut command, child);
    }
    // The check had no time to delete its folder, so the next compile does.
    let has_draft = || names_in(&sandbox, "").iter().any(|name| name.starts_with(".kernsmith-draft-"));
    assert!(has_draft());
    let mut run = sandbox.command("run spin.cu spin zeros:int32:1 0 -D WAIT=1 --grid 1 --block 1 --out out");
    assert_fails(run.args(["--device", "cpu"]).env("TMPDIR", sandbox.path("")), 0, &[]);
    assert!(!has_draft());
}

#[test]
fn a_killed_command_takes_its_compiler_with_it() {
    let sandbox = Sandbox::new();
    // Like g++, this compiler leaves the work to a child of its own. Like some wrappers, it reads its input first.
    sandbox.write(
        "endless.sh",
        "case $* in *--version*) echo g++;; *) cat; exec < /dev/null; sleep 600; exit 1;; esac",
    );
    let mut command = sandbox.command("inspect kernels.cu --device cpu");
    kill_with_child(&sandbox, command.env("CXX", "sh endless.sh"), "sleep");
}

#[test]
fn a_search_that_outgrows_its_address_space_gives_an_estimate() {
    let sandbox = Sandbox::new();
    // Far-flung rules make large diagrams, but the states settle at once.
    let rule = |i: usize| {
        let [a, b, c, d] = [7, 13, 29, 43].map(|stride| (stride * i + stride / 2) % 120);
        format!("g{i}, g{a} & g{b} | g{c} & g{d}\n")
    };
    sandbox.write("net.bnet", (0..120).map(rule).collect::<String>());
    for megabytes in [400, 700] {
        let mut command =
            sandbox.command("attractors net.bnet --time-limit 2 --samples 100 --threads 2 --device cpu");
        let limit = libc::rlimit { rlim_cur: megabytes << 20, rlim_max: megabytes << 20 };
        // SAFETY: this call may be made between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::setrlimit(libc::RLIMIT_AS, &limit);
                Ok(())
            })
        };
        assert_eq!(json(&mut command)["exact"], false);
    }
}
