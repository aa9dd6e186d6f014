//! Launches whose blocks wait for each other, and the limits that a kernel sets on its launches.

use kernsmith_array::Array;
use kernsmith_runtime::{Grid, Kernel};

use super::{assert_error, device};

/// In each round, every thread takes the value of its counterpart in the next block, through shared memory.
fn rotation() -> Kernel {
    let source = "#include <cooperative_groups.h>
        __global__ void rotate(int* y, int rounds) {
            __shared__ int held[64];
            auto grid = cooperative_groups::this_grid();
            for (int round = 0; round < rounds; ++round) {
                held[threadIdx.x] = y[(grid.thread_rank() + blockDim.x) % grid.size()];
                grid.sync();
                y[grid.thread_rank()] = held[threadIdx.x] * grid.is_valid();
                cooperative_groups::sync(grid);
            }
        }";
    device().compile(source).unwrap().kernel("rotate").unwrap()
}

#[test]
fn blocks_meet_in_a_launch_and_in_a_graph() {
    let kernel = rotation();
    for (blocks, threads) in [((1, 1), 1), ((2, 1), 33), ((7, 3), 64)] {
        let mut expected: Vec<_> = (0..(blocks.0 * blocks.1 * threads) as i32).collect();
        let mut y = Array::from_slice(device(), &expected).unwrap();
        let mut launch =
            || unsafe { kernel.launch(Grid::new(blocks, threads).cooperative(true), (&mut y, 4)) };
        launch().unwrap();
        unsafe { device().capture(launch).unwrap().launch() }.unwrap();
        (0..8).for_each(|_| expected.rotate_left(threads as usize));
        assert_eq!(y.to_vec().unwrap(), expected);
    }
}

#[test]
fn more_blocks_than_run_at_once_are_refused() {
    let mut y = Array::<i32>::zeros(device(), 1).unwrap();
    let outcome = unsafe { rotation().launch(Grid::new(100_000, 64).cooperative(true), (&mut y, 0)) };
    assert_error(outcome, &["cooperative launch of 100000 blocks"]);
}

#[test]
fn launch_bounds_limit_the_block() {
    let source = "#define WARPS 2
        extern \"C\" __global__ void __launch_bounds__(WARPS * 32, 2) plain(int a) {}
        namespace n { template <class T, int N> __launch_bounds__(N) static __global__ void sized(T a) {} }
        __global__ void __launch_bounds__(128) early(int);
        template <class U, int M> __global__ void __launch_bounds__(2 * M) renamed(U b);
        __global__ void early(const int a) {}
        template <class T, int N> __global__ void renamed(T a) {}
        __global__ void unbounded(int a) {}";
    let options = kernsmith_runtime::CompileOptions::new()
        .export("n::sized<int, 32>")
        .export("n::sized<int, 96>")
        .export("renamed<int, 8>");
    let module = device().compile_with(source, &options).unwrap();
    for (name, most) in [
        ("plain", 64),
        ("n::sized<int, 32>", 32),
        ("n::sized<int, 96>", 96),
        ("early", 128),
        ("renamed<int, 8>", 16),
        ("unbounded", 1024),
    ] {
        let kernel = module.kernel(name).unwrap();
        unsafe { kernel.launch(Grid::new(1, most), (0,)) }.unwrap();
        assert_error(unsafe { kernel.launch(Grid::new(1, most + 1), (0,)) }, &[&format!("limit of {most}")]);
    }
    let fixed = module.kernel("plain").unwrap().specialize([]).unwrap();
    assert_error(unsafe { fixed.launch(Grid::new(1, 65), (0,)) }, &["limit of 64"]);
}
