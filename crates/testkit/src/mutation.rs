//! Seeded mutation of sample inputs, for the tests of every crate's parsers.
//!
//! `KERNSMITH_FUZZ_SECONDS` makes each such test go on, with further seeds, for that long.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use fastrand::Rng;

const NUMBERS: &str = "0 1 2 3 7 8 31 32 63 64 65 255 256 65536 2147483647 2147483648 4294967295 4294967296 \
    9223372036854775807 9223372036854775808 18446744073709551615 18446744073709551616 -1 0.5 1e9 1e999 007 0x";
const ODDITIES: [&str; 14] =
    ["\0", "\r", "\n", "\t", "\\", "\\\n", "\"", "'", "é", "中", "\u{301}", "\u{a0}", "\u{feff}", "\u{2028}"];
/// A long run stops once it has found this many inputs that panic.
const MOST_FAILURES: usize = 5;

/// Gives `accepts` each of `samples`, which it must accept, and then `cases` damaged copies, on which it must not panic.
pub fn fuzz(samples: &[&str], cases: u64, accepts: impl Fn(&[u8]) -> bool) {
    samples.iter().for_each(|sample| assert!(accepts(sample.as_bytes()), "a sample is refused:\n{sample}"));
    let seconds = std::env::var("KERNSMITH_FUZZ_SECONDS").map_or(0.0, |text| text.parse().unwrap());
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    let samples: Vec<_> = samples.iter().map(|sample| pieces(sample)).collect();
    let (mut accepted, mut refused, mut failures) = (0, 0, Vec::new());
    for seed in (0..).take_while(|&seed| seed < cases || Instant::now() < end) {
        let input = mutant(&samples, &mut Rng::with_seed(seed));
        match catch_unwind(AssertUnwindSafe(|| accepts(&input))) {
            Ok(true) => accepted += 1,
            Ok(false) => refused += 1,
            Err(_) => failures.push(format!("seed {seed}: {:?}", String::from_utf8_lossy(&input))),
        }
        if failures.len() == MOST_FAILURES {
            break;
        }
    }
    println!("{accepted} accepted, {refused} refused");
    assert!(failures.is_empty(), "these inputs panic:\n{}", failures.join("\n"));
    assert!(accepted > 0 && refused > 0, "the mutations are too gentle or too rough");
}

/// Words, numbers and single other characters.
fn pieces(text: &str) -> Vec<&[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    text.as_bytes().chunk_by(|a, b| in_word(a) && in_word(b)).collect()
}

fn mutant(samples: &[Vec<&[u8]>], rng: &mut Rng) -> Vec<u8> {
    let kind = |piece: &[u8]| (piece[0].is_ascii_digit(), piece[0].is_ascii_alphabetic(), piece[0] <= b' ');
    let mut text = rng.choice(samples).unwrap().clone();
    for _ in 0..1 << rng.u32(0..3) {
        let donor = rng.choice(samples).unwrap();
        let (at, from) = (rng.usize(..=text.len()), rng.usize(..donor.len()));
        let run = 1 << rng.u32(0..6);
        let (span, gift) = (at..text.len().min(at + run), &donor[from..donor.len().min(from + run)]);
        let next = |wanted| (at..text.len()).find(|&index| kind(text[index]) == wanted);
        match rng.u8(0..10) {
            0 | 1 => drop(text.drain(span)),
            2 => drop(text.splice(at..at, gift.iter().copied())),
            3 => drop(text.splice(at..at, text[span].repeat(1 << rng.u32(0..8)))),
            4 => text.insert(at, rng.choice(ODDITIES).unwrap().as_bytes()),
            5 if rng.bool() => text.truncate(at),
            5 => text.insert(at, b"\xff"),
            // These keep the grammar, and so reach what lies behind it.
            6 | 7 => {
                let number = rng.choice(NUMBERS.split(' ').collect::<Vec<_>>()).unwrap();
                next(kind(b"0")).into_iter().for_each(|index| text[index] = number.as_bytes());
            }
            _ => next(kind(gift[0])).into_iter().for_each(|index| text[index] = gift[0]),
        }
    }
    text.concat()
}
