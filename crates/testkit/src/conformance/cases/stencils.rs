//! References for `stencils.cu`.

use kernsmith_runtime::Grid;

use crate::conformance::case::{Case, Family};
use crate::conformance::random::Random;

pub const FAMILY: Family = Family { file: "stencils.cu", source: include_str!("stencils.cu"), cases };

fn cases(random: &mut Random) -> Vec<Case> {
    vec![convolve(random), heat_step(random), laplacian(random), game_of_life(random)]
}

fn convolve(random: &mut Random) -> Case {
    let (signal, taps) = (random.floats(257), random.floats(7));
    let at = |i: usize| (0..7).map(|tap| taps[tap] * signal[(i + tap).saturating_sub(3).min(256)]).sum();
    let expected: Vec<f32> = (0..257).map(at).collect();
    let case = Case::new("convolve", Grid::new(5, 64).shared(70 * 4)).global("taps", &taps).input(&signal);
    case.output(&expected).within(1e-6).scalar(257i32)
}

fn heat_step(random: &mut Random) -> Case {
    let (width, height) = (33, 21);
    let field: Vec<_> = random.floats(33 * 21).into_iter().map(f64::from).collect();
    let inside = |x, y| (0..width).contains(&x) && (0..height).contains(&y);
    let cell = |x: i32, y: i32| if inside(x, y) { field[(y * width + x) as usize] } else { 0.0 };
    let mean = |(x, y)| 0.25 * (cell(x, y - 1) + cell(x, y + 1) + cell(x - 1, y) + cell(x + 1, y));
    let expected: Vec<_> = (0..width * height).map(|at| mean((at % width, at / width))).collect();
    let case = Case::new("heat_step", Grid::new((4, 3), (12, 12)).shared(144 * 8)).input(&field);
    case.output(&expected).scalar(width).scalar(height)
}

fn laplacian(random: &mut Random) -> Case {
    let worlds = random.integers(6 * 105, -100..100);
    let mut expected = Vec::new();
    for world in worlds.chunks(105) {
        expected.extend((0..105).map(|at| {
            let (x, y, z) = (at % 7, at / 7 % 5, at / 35);
            let cell = |[dx, dy, dz]: [usize; 3]| world[(z + dz) % 3 * 35 + (y + dy) % 5 * 7 + (x + dx) % 7];
            let steps = [[1, 0, 0], [6, 0, 0], [0, 1, 0], [0, 4, 0], [0, 0, 1], [0, 0, 2]];
            steps.map(cell).iter().sum::<i32>() - 6 * world[at]
        }));
    }
    Case::new("laplacian_3d", Grid::new((1, 2, 3), (7, 5, 3))).input(&worlds).output(&expected)
}

fn game_of_life(random: &mut Random) -> Case {
    let start: Vec<_> = random.words(256).into_iter().map(|word| u8::from(word % 3 == 0)).collect();
    let (mut board, mut populations) = (start.clone(), Vec::new());
    for _ in 0..9 {
        let next = |at: usize| {
            let near = (0..9).map(|k| board[(at / 16 + 15 + k / 3) % 16 * 16 + (at + 15 + k % 3) % 16]);
            u8::from(matches!((board[at], near.sum::<u8>()), (_, 3) | (1, 4)))
        };
        board = (0..256).map(next).collect();
        populations.push(board.iter().map(|&cell| i32::from(cell)).sum::<i32>());
    }
    Case::new("game_of_life", Grid::new(1, (16, 16))).update(&start, &board).output(&populations).scalar(9i32)
}
