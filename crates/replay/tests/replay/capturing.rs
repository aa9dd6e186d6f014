//! Which launches are captured, and that a capture holds all that they reach.

use std::fs;

use kernsmith_replay::{Capture, ReplayOptions};
use kernsmith_runtime::{Arg, CaptureOptions, CompileOptions, DType, DevicePtr, Elements, Grid, Source};

use crate::{assert_export_passes, assert_mentions, assert_replays, buffer, capture, floats, folder};

const ADD: &str = "__global__ void add(const float* x, float* y) { y[threadIdx.x] += x[threadIdx.x]; }
                   __global__ void other() {}";

#[test]
fn skip_count_and_pattern_choose_the_launches_of_this_thread() {
    let (module, folder) = (testkit::device().compile(ADD).unwrap(), folder());
    let (add, other) = (module.kernel("add").unwrap(), module.kernel("other").unwrap());
    let (mut x, mut y) = (buffer(&[1.0f32]), buffer(&[0.0f32]));
    // SAFETY: one thread, and one element.
    let mut step = || unsafe {
        other.launch(Grid::new(1, 1), ()).unwrap();
        add.launch(Grid::new(1, 1), (floats(&mut x, 0), floats(&mut y, 0))).unwrap();
    };
    let capturing = CaptureOptions::new(folder.path()).kernels("a*").skip(2).count(2).start();
    std::thread::scope(|scope| drop(scope.spawn(&mut step)));
    (0..6).for_each(|_| step());
    let output =
        |path| assert_replays(&Capture::open(path).unwrap(), ReplayOptions::new()).outputs()[0].bytes.clone();
    let outputs: Vec<_> = capturing.finish().unwrap().into_iter().map(output).collect();
    assert_eq!(outputs, [4.0f32.to_ne_bytes(), 5.0f32.to_ne_bytes()]);

    let capturing = CaptureOptions::new(folder.path()).kernels("add").max_bytes(7).start();
    step();
    assert_mentions(capturing.finish().unwrap_err(), &["`add`", "8 bytes"]);
    assert_eq!((y.to_vec::<f32>().unwrap(), fs::read_dir(folder.path()).unwrap().count()), (vec![8.0], 2));
}

#[test]
fn launches_in_a_graph_are_captured_when_it_runs() {
    let (device, folder) = (testkit::device(), folder());
    let add = device.compile(ADD).unwrap().kernel("add").unwrap();
    let (mut x, mut y) = (buffer(&[1.0f32; 3]), buffer(&[2.0f32; 3]));
    let capturing = CaptureOptions::new(folder.path()).start();
    // SAFETY: three threads, and three elements.
    unsafe {
        let graph =
            device.capture(|| add.launch(Grid::new(1, 3), (floats(&mut x, 0), floats(&mut y, 0)))).unwrap();
        assert!(capturing.folders().is_empty());
        graph.launch().unwrap();
    }
    assert_replays(&Capture::open(&capturing.finish().unwrap()[0]).unwrap(), ReplayOptions::new());
    assert_eq!(y.to_vec::<f32>().unwrap(), [3.0; 3]);
}

#[test]
fn aliasing_and_pointers_in_structs_tables_and_globals_survive() {
    let source = "
        struct View { int n; int unused; float* data; };
        __device__ float* chosen;
        __device__ int calls;
        __global__ void follow(float* whole, const float* tail, View view, float** table, const float* none) {
            whole[2] = 7;
            view.data[view.n] = tail[0] + *table[0] + *chosen + ++calls + (none != nullptr);
            table[1] = whole + 1;
        }";
    let (device, folder) = (testkit::device(), folder());
    let module = device.compile(source).unwrap();
    let (mut whole, viewed, listed) = (buffer(&[0.0f32; 4]), buffer(&[0.0f32; 3]), buffer(&[10.0f32, 20.0]));
    let (view, mut table) = ([1, viewed.address() + 4], buffer(&[listed.address(), 0]));
    module.global("chosen").unwrap().write_bytes(&(listed.address() + 4).to_ne_bytes()).unwrap();
    module.global("calls").unwrap().write(&[99]).unwrap();
    let tail = DevicePtr::<f32>::new(&device, whole.address() + 8);
    let args = (floats(&mut whole, 0), tail, Arg::by_value(&view), &mut table, Arg::null());
    let capture = capture(&folder, &module.kernel("follow").unwrap(), Grid::new(1, 1), args);
    assert_eq!(viewed.to_vec::<f32>().unwrap(), [0.0, 0.0, 137.0]);
    drop((whole, viewed, listed, table));

    let replay = assert_replays(&capture, ReplayOptions::new().repeat(2));
    assert_mentions(replay, &["byte 8 of argument `view`", "global `calls`", "argument `table`"]);
    assert_export_passes(&capture, &ReplayOptions::new());
    assert_eq!(capture.check(&ReplayOptions::new()).unwrap(), []);
}

#[test]
fn a_bare_address_is_captured_only_where_its_length_can_be_known() {
    let (device, folder) = (testkit::device(), folder());
    let add = device.compile(ADD).unwrap().kernel("add").unwrap();
    if device.is_gpu() {
        // The driver knows this allocation, though nothing has told us where it is.
        let source =
            "__global__ void tell(float* x, unsigned long long* at) { *at = (unsigned long long)x; }";
        let (mut hidden, mut at) = (buffer(&[1.0f32; 64]), buffer(&[0u64]));
        let args = (floats(&mut hidden, 0), Arg::elements_mut(&mut at, Elements::new(DType::U64, 0)));
        // SAFETY: it writes one element.
        unsafe { device.compile(source).unwrap().kernel("tell").unwrap().launch(Grid::new(1, 1), args) }
            .unwrap();
        let bare = DevicePtr::<f32>::new_mut(&device, at.to_vec::<u64>().unwrap()[0]);
        assert_replays(&capture(&folder, &add, Grid::new(1, 64), (bare, bare)), ReplayOptions::new());
        return;
    }
    let mut values = [1.0f32; 5];
    let (x, y) = values[1..].split_at_mut(2);
    assert_replays(&capture(&folder, &add, Grid::new(1, 2), (&*x, y)), ReplayOptions::new());
    let bare = DevicePtr::<f32>::new_mut(&device, values.as_mut_ptr() as u64);
    let capturing = CaptureOptions::new(folder.path()).start();
    // SAFETY: one thread, and one element.
    unsafe { add.launch(Grid::new(1, 1), (bare, bare)) }.unwrap();
    assert_mentions(capturing.finish().unwrap_err(), &["argument 1 is a bare address"]);
}

#[test]
fn a_capture_needs_none_of_the_files_that_it_was_compiled_from() {
    let (sources, folder) = (folder(), folder());
    let main = "#include \"a/math.h\"\n#include <math.h>\n#include \"memory.cuh\"\n#include CHOSEN\n\
                __global__ void sum(float* y) { *y = A + B + C + D + E + F; }";
    let files = [
        ("main.cu", main),
        ("a/math.h", "#pragma once\n#include \"../b/math.h\"\n#define A 1"),
        ("b/math.h", "#pragma once\n#include \"../a/math.h\"\n#define B 2"),
        ("b/chosen.h", "#define D 8"),
        ("first.h", "#define E 16"),
    ];
    for (name, text) in files {
        fs::create_dir_all(sources.path().join(name).parent().unwrap()).unwrap();
        fs::write(sources.path().join(name), text).unwrap();
    }
    let options =
        CompileOptions::new().header("memory.cuh", "#define C 4").define("CHOSEN", "\"b/chosen.h\"");
    let options = options
        .option(format!("--pre-include={}", sources.path().join("first.h").display()))
        .option("-DF=32");
    let module =
        testkit::device().compile_with(Source::from_file(sources.path().join("main.cu")).unwrap(), &options);
    let mut y = buffer(&[0.0f32]);
    let capture =
        capture(&folder, &module.unwrap().kernel("sum").unwrap(), Grid::new(1, 1), (floats(&mut y, 0),));
    drop(sources);
    assert_eq!(assert_replays(&capture, ReplayOptions::new()).outputs()[0].bytes, 63.0f32.to_ne_bytes());
    assert_export_passes(&capture, &ReplayOptions::new());

    // An edited source finds the captured headers, unless it has its own beside it.
    let edited = folder.path().join("edited.cu");
    fs::write(
        &edited,
        main.replace("+ F", "+ 32 + E - 16").replace("__global__", "#define E 16\n__global__"),
    )
    .unwrap();
    assert_replays(&capture, ReplayOptions::new().source(&edited));
    fs::write(folder.path().join("memory.cuh"), "#define C 5").unwrap();
    let replay = crate::try_replay(&capture, ReplayOptions::new().source(&edited)).unwrap();
    assert_mentions(replay, &["element 0 is 64.0, but 63.0 was recorded"]);
}

#[test]
fn a_launch_from_a_whole_program_is_exported_and_checked() {
    let source = "#include <iostream>
        #include \"twice.h\"
        template <int N> __global__ void fill(float* y) { uint i = threadIdx.x; y[i] = twice(N) + i; }
        int main() { fill<4><<<1, 2>>>(nullptr); report(); }";
    let header = "constexpr int twice(int n) { return 2 * n; }\nvoid report() { cudaDeviceSynchronize(); }";
    let module = testkit::device().compile_with(source, &CompileOptions::new().header("twice.h", header));
    let (kernel, folder, mut y) =
        (module.unwrap().kernel("fill<4>").unwrap(), folder(), buffer(&[0.0f32; 2]));
    let capture = capture(&folder, &kernel, Grid::new(1, 2), (floats(&mut y, 0),));
    assert_replays(&capture, ReplayOptions::new());
    assert_export_passes(&capture, &ReplayOptions::new());
    assert!(capture.check(&ReplayOptions::new()).unwrap().is_empty());
}

#[test]
fn a_cooperative_launch_replays_as_one() {
    let source = "#include <cooperative_groups.h>
        __global__ void f(float* y) { y[blockIdx.x] = 1; cooperative_groups::this_grid().sync(); atomicAdd(y + 2, y[1]); }";
    let kernel = testkit::device().compile(source).unwrap().kernel("f").unwrap();
    let (folder, mut y, grid) = (folder(), buffer(&[0.0f32; 3]), Grid::new(2, 1).cooperative(true));
    let capture = capture(&folder, &kernel, grid, (floats(&mut y, 0),));
    assert_eq!(capture.grid(), grid);
    assert_replays(&capture, ReplayOptions::new());
    assert_export_passes(&capture, &ReplayOptions::new());
    assert_eq!(capture.check(&ReplayOptions::new()).unwrap(), []);
    assert_eq!(capture.check(&ReplayOptions::new().blocks([1..=1])).unwrap(), []);
    assert_mentions(
        crate::try_replay(&capture, ReplayOptions::new().blocks([0..=0])).unwrap_err(),
        &["cooperative"],
    );
}
