//! References for `libcu.cu`.

use kernsmith_runtime::Grid;

use super::instructions::to_fp8;
use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "libcu.cu", source: include_str!("libcu.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    let values = random.integers(512, -9999..9999);
    let (mut out, mut totals) = (Vec::new(), vec![0, 0]);
    for block in values.chunks(256) {
        for other in (0..64).rev() {
            let [a, b, c, d] = [0, 64, 128, 192].map(|start| block[start + other]);
            out.extend([a, a + 2 * b + 3 * c + 4 * d, b, c, d]);
            totals[0] += a;
            totals[1] ^= a;
        }
        totals.extend(block[..64].iter().min());
    }
    let reals: Vec<_> =
        random.floats(128).iter().zip(0..).map(|(x, at)| x * 2f32.powi(at % 36 - 17)).collect();
    let rounded: Vec<_> = reals.iter().flat_map(|&x| [to_fp8(x, 3), to_fp8(x, 2)]).collect();
    let case = Case::new("libcu", Grid::new(2, 64)).input(&values).output(&out).update(&[0; 4], &totals);
    vec![case.update(&[0f32], &[64.0]).input(&reals).output(&rounded)]
}
