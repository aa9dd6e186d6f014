//! `exec`: its arguments, streams and statuses, and its cache.

use std::fs::File;

use serde_json::json;

use super::{Sandbox, assert_fails};

const PROGRAM: &str = r#"
#include <word.h>
__global__ void say(int number) { printf("%s %d\n", WORD, number); }
int main(int count, char** arguments) {
    say<<<1, 1>>>(NUMBER);
    cudaDeviceSynchronize();
    for (int i = 0; i < count; ++i) printf("[%s]", arguments[i]);
    const int letter = getchar();
    if (letter == 'a') abort();
    while (letter == 'l') clock();
    return count;
}"#;

#[test]
fn a_program_has_its_own_arguments_streams_and_status_and_is_built_once() {
    let sandbox = Sandbox::new();
    sandbox.write("say.cu", format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n")));
    sandbox.write("more/word.h", "#define WORD \"hello\"");
    sandbox.write("noting", "echo >> compiles\nexec c++ \"$@\"\n");
    let command = |rest: &str, input: &str| {
        sandbox.write("input", input);
        let mut command = sandbox.command(&format!("exec say.cu -I more -D NUMBER=4 {rest}"));
        command.env("CXX", "sh ./noting").stdin(File::open(sandbox.path("input")).unwrap());
        command
    };
    let printed = |rest| {
        let output = command(rest, "").output().unwrap();
        assert!(!String::from_utf8_lossy(&output.stderr).contains("building"));
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(printed("-- run -1 --json"), (Some(4), "hello 4\n[say][run][-1][--json]".into()));

    let compiles = || std::fs::read(sandbox.path("compiles")).unwrap().len();
    let before = compiles();
    let document = json!({"status": 1, "signal": null, "timed_out": false, "findings": []});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed("--json").1).unwrap(), document);
    assert_fails(&mut command("", "a"), 134, &["signal 6"]);
    assert_fails(&mut command("--timeout 0.1", "l"), 124, &["stopped after 0.1 s"]);
    assert_eq!(compiles(), before);

    sandbox.write("more/word.h", "#define WORD \"again\"");
    assert_eq!(printed("").1, "again 4\n[say]");
    assert_fails(&mut sandbox.command("exec more/word.h"), 1, &["`more/word.h`", "must end in .cu"]);
}

#[test]
fn a_finding_has_its_line_from_any_folder() {
    let sandbox = Sandbox::new().sharing_the_cache();
    let program = "__global__ void k(int* y) {\n*y = 1; }\nint main() { k<<<1, 1>>>(nullptr); }";
    sandbox.write("first/null.cu", program);
    sandbox.write("second/null.cu", program);
    std::os::unix::fs::symlink("second", sandbox.path("link")).unwrap();
    for folder in ["first", "link"].map(|name| sandbox.path(name)) {
        let mut command = sandbox.command("exec null.cu --check");
        assert_fails(command.current_dir(&folder).env("PWD", &folder), 1, &["--> null.cu:2"]);
    }
}
