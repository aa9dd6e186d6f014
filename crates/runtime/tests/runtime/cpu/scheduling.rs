//! Every thread runs once, wherever the plain loop gives way to coroutines.

use kernsmith_runtime::{Arg, CompileOptions, Grid, Module};

use super::{device, run};

fn module() -> Module {
    let options = CompileOptions::new().export("guarded<int>").export("guarded<float>");
    device().compile_with(include_str!("scheduling.cu"), &options).unwrap()
}

#[test]
fn any_thread_can_be_the_first_to_wait() {
    let expected: Vec<_> = (0..90).flat_map(|block| [77, 0.max(77 - block)]).collect();
    assert_eq!(run(&module(), "late_barrier", Grid::new((30, 3), (11, 7)), 180).unwrap(), expected);
}

#[test]
fn grids_too_long_for_the_vectorised_loop_run_too() {
    assert_eq!(
        run(&module(), "many_blocks", Grid::new(1_500_001, 2), 3).unwrap(),
        [16, 1_500_000, 1_500_000]
    );
}

#[test]
fn the_active_lanes_are_those_that_took_the_branch() {
    assert_eq!(run(&module(), "active_lanes", Grid::new(1, 20), 2).unwrap(), [0x11111, 0xfffff]);
}

#[test]
fn a_spinning_warp_lets_the_others_run() {
    assert_eq!(run(&module(), "spinning_warp", Grid::new(1, 64), 2).unwrap(), [7, 7]);
}

#[test]
fn a_thread_has_as_much_local_memory_as_on_a_gpu() {
    assert_eq!(run(&module(), "large_locals", Grid::new(1, 3), 3).unwrap(), [1, 2, 3]);
}

#[test]
fn each_module_has_its_own_globals() {
    let (first, second) = (module(), module());
    let count = |module| run(module, "count_launches", Grid::new(1, 1), 1).unwrap()[0];
    assert_eq!([count(&first), count(&first), count(&second)], [1, 2, 1]);
}

#[test]
fn launches_from_several_threads_keep_their_shared_memory_apart() {
    let (module, expected): (_, Vec<_>) = (module(), (0..200).map(|block| 2 * block).collect());
    let launch = || run(&module, "own_shared_memory", Grid::new(200, 32).shared(128), 200).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(launch(), expected));
        }
    });
    assert_eq!(module.device().install(launch), expected);
}

#[test]
fn a_bounds_check_holds_wherever_the_limit_falls() {
    let module = module();
    for (name, n) in ["guarded<int>", "guarded<float>"]
        .into_iter()
        .flat_map(|it| [-5, 0, 1, 63, 64, 65, 150, 320, 999].map(|n| (it, n)))
    {
        let mut out = vec![0; 320];
        // SAFETY: there is an element for each thread.
        unsafe { module.kernel(name).unwrap().launch(Grid::new(10, 32), (&mut out, Arg::integer(n))) }
            .unwrap();
        assert_eq!(out, (0..320).map(|i| i32::from(i < n)).collect::<Vec<_>>(), "{name} with {n}");
    }
}
