//! Compiling, inspecting and dropping a module run none of its code.

use kernsmith_runtime::{CompileOptions, Grid};

use super::{assert_contains, device, run};

const SOURCE: &str = r#"
#include <stdio.h>
static int note(char letter) {
    FILE* file = fopen(LOG, "a");
    fputc(letter, file);
    fclose(file);
    return 7;
}
__attribute__((constructor(200))) static void first() { note('a'); }
struct Whole { Whole() { note('b'); } ~Whole() { note('y'); } } whole;
__attribute__((destructor(200))) static void last() { note('z'); }
static void listed() { note('c'); }
__attribute__((used, section(".init_array.00300"))) static void (*entry)() = listed;
thread_local int own = note('t');
int seven() { return note('d'); }
__device__ int computed = seven(), replaced = computed;
__global__ void read(int* out) { out[0] = computed, out[1] = replaced; }
"#;

#[test]
fn initialisers_wait_for_the_first_launch() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let options = CompileOptions::new().define("LOG", format!("{log:?}"));
    let compile = || {
        let module = device().compile_with(SOURCE, &options).unwrap();
        module.kernel("read").unwrap();
        module.global("computed").unwrap().read::<i32>().unwrap();
        module.global("replaced").unwrap().write(&[5]).unwrap();
        module
    };
    drop(compile());
    assert!(!log.exists());

    let module = compile();
    for _ in 0..2 {
        assert_eq!(run(&module, "read", Grid::new(1, 1), 2).unwrap(), [7, 5]);
    }
    drop(module);
    // Compilers differ in whether a launch initialises a thread-local variable that it does not use.
    assert_eq!(std::fs::read_to_string(&log).unwrap().replace('t', ""), "acbdyz");
}

#[test]
fn an_indirect_function_is_refused() {
    let source = r#"
        extern "C" void (*choose())() { __builtin_trap(); }
        void chosen() __attribute__((ifunc("choose")));
        __global__ void call() { chosen(); }"#;
    assert_contains(device().compile(source).unwrap_err(), &["ifunc"]);
}
