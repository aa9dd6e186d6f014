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
