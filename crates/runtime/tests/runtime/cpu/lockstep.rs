//! Warps whose source uses `volatile` keep in step where their lanes part ways. The conformance suite has the rest.

use kernsmith_runtime::Grid;

use super::{device, run};

#[test]
fn lanes_reconverge_after_branches_loops_and_calls() {
    let module = device().compile(include_str!("lockstep.cu")).unwrap();
    let (rising, falling): (Vec<_>, Vec<_>) = (0..32).zip((0..32).rev()).unzip();
    for (kernel, expected) in [("spread", &falling), ("bitonic", &rising), ("broadcast", &falling)] {
        assert_eq!(run(&module, kernel, Grid::new(1, 32), 32).unwrap(), *expected, "{kernel}");
    }
    assert_eq!(run(&module, "under_a_lock", Grid::new(3, 70), 2).unwrap(), [210, 0]);
}

#[test]
fn a_slow_lane_that_was_taken_to_spin_is_an_error_only_if_another_missed_its_write() {
    let module = device().compile(include_str!("lockstep.cu")).unwrap();
    let message = run(&module, "late_unannounced", Grid::new(1, 32), 32).unwrap_err().to_string();
    assert!(message.contains("put `__syncwarp()` between"), "{message}");
    for kernel in ["late_before_syncwarp", "late_and_awaited"] {
        assert_eq!(run(&module, kernel, Grid::new(1, 32), 32).unwrap(), [6000; 32], "{kernel}");
    }
    assert_eq!(run(&module, "in_turns", Grid::new(1, 40), 40).unwrap(), (0..40).collect::<Vec<_>>());
}

#[test]
fn volatile_loads_and_stores_in_ptx_keep_lanes_in_step() {
    let text = r#"__global__ void sum(int* out) {
        int* mine = out + threadIdx.x;
        for (int width = 16, total = threadIdx.x, other; width > 0; total += other, width /= 2) {
            asm volatile("st.volatile.global.s32 [%0], %1;" :: "l"(mine), "r"(total));
            asm volatile("ld.volatile.global.s32 %0, [%1];" : "=r"(other) : "l"(out + (threadIdx.x ^ width)));
            if (width == 1) mine[32] = total + other;
        }
    }"#;
    assert_eq!(run(&device().compile(text).unwrap(), "sum", Grid::new(1, 32), 64).unwrap()[32..], [496; 32]);
}
