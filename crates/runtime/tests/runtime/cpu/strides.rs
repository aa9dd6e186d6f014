//! Grid-stride loops give the same result when their threads take each step together.

use kernsmith_runtime::{Buffer, CompileOptions, Grid};

use super::device;

#[test]
fn every_step_is_taken_once() {
    let device = device();
    let options = CompileOptions::new().export("named<int>");
    let module = device.compile_with(include_str!("strides.cu"), &options).unwrap();
    assert_eq!(module.warnings(), []);
    let sizes = [-5i32, 0, 1, 31, 32, 33, 96, 97, 3200, 10_000];
    let small = sizes
        .into_iter()
        .flat_map(|n| [(1i32, 1i32), (1, 32), (3, 32), (7, 33), (200, 16)].map(|it| (n, it)));
    // These pass the last block that the vectorised loop takes.
    let large = [(1000, 1), (1 << 20, 1), ((1 << 20) + 1, 1)].map(|shape| ((1 << 21) + 77, shape));
    for (n, (blocks, threads)) in small.chain(large) {
        for name in ["plain", "named<int>", "once::plain", "of_a_class"] {
            let (kernel, grid) = (module.kernel(name).unwrap(), Grid::new(blocks as u32, threads as u32));
            let mut out = vec![0; n.max(0) as usize + 64];
            if name != "of_a_class" {
                // SAFETY: the kernel touches at most `n` elements.
                unsafe { kernel.launch(grid, (&mut out, n)) }.unwrap();
            } else if n <= 10_000 {
                let mut structs = Buffer::from_slice(&device, &out).unwrap();
                // SAFETY: as above.
                unsafe { kernel.launch(grid, (&mut structs, n)) }.unwrap();
                out = structs.to_vec().unwrap();
            } else {
                continue;
            }
            let end = if name == "once::plain" { n.min(blocks * threads) } else { n };
            let wrong = (0..).zip(out).find(|&(i, value)| value != if i < end { i + 1 } else { 0 });
            assert_eq!(wrong, None, "{name}, {n} elements, {blocks} blocks of {threads}");
        }
    }
}
