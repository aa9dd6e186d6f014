//! Seeded mutations of Matrix Market files, against a plain reader. `KERNSMITH_FUZZ_SECONDS` makes them go on longer.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use kernsmith_sparse::{Error, Matrix};

use crate::reference::{Number, triplets};

const WORDS: &str = "0|1|9|-|+|.|e|D|%| |\t|\n|\r|\r\n|\0|é|inf|nan|1e310|-0|1e-400|4294967297|18446744073709551616|\
    general|symmetric|skew-symmetric|hermitian|array|coordinate|vector|pattern|complex|1 1 1\n";

/// Runs `round` with each of `least` seeds, and with more while there is time.
fn fuzz(least: u64, mut round: impl FnMut(&mut Rng)) {
    let seconds = std::env::var("KERNSMITH_FUZZ_SECONDS").map_or(0.0, |it| it.parse().unwrap());
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    let seeds = (0..).take_while(|&seed| seed < least || Instant::now() < end);
    eprintln!("{} rounds", seeds.map(|seed| round(&mut Rng::with_seed(seed))).count());
}

fn number(rng: &mut Rng) -> String {
    let value = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-9..10));
    match rng.u8(..7) {
        0 => format!("{:e}", f64::from_bits(rng.u64(..0x7ff << 52))),
        1 => format!("{value:.*}", rng.usize(..28)),
        2 => format!("{:.*E}", rng.usize(..22), value * 10f64.powi(rng.i32(-130..130))),
        3 => rng.i32(-999..999).to_string(),
        // On a tie between two doubles, or next to one.
        4 => {
            let digits = ((rng.u64(1 << 53..1 << 54) | 1) << rng.u8(..10)) + rng.u64(..3) - 1;
            let digits = digits.to_string();
            format!("{}.{}e+{}", &digits[..1], &digits[1..], digits.len() - 1)
        }
        _ => value.to_string(),
    }
}

#[test]
fn numbers_are_rounded_correctly() {
    fuzz(20, |rng| {
        let words: Vec<_> = (0..5000).map(|_| number(rng)).collect();
        let body: String = words.iter().zip(1..).map(|(word, row)| format!("{row} {word}\n")).collect();
        let text = format!("%%MatrixMarket vector coordinate real\n5000 5000\n{body}");
        let matrix = Matrix::read_from(text.as_bytes()).unwrap();
        assert_eq!(matrix.nnz(), words.len());
        for (word, found) in words.iter().zip(matrix.values::<f64>().unwrap()) {
            assert_eq!(found.to_bits(), word.parse::<f64>().unwrap().to_bits(), "{word}");
        }
    });
}

fn sound_file(rng: &mut Rng) -> String {
    let (dense, order) = (rng.u8(..4) == 0, rng.usize(1..6));
    let (field, width) = [("real", 1), ("integer", 1), ("complex", 2), ("pattern", 0)][rng.usize(..4)];
    let symmetry = ["general", "symmetric", "skew-symmetric", "hermitian"][rng.usize(..4)];
    let mut lines = Vec::new();
    for (column, row) in (1..=order).flat_map(|column| (1..=order).map(move |row| (column, row))) {
        let listed = symmetry == "general" || row >= column + usize::from(symmetry == "skew-symmetric");
        if listed && (dense || rng.bool()) {
            let mut words = if dense { Vec::new() } else { vec![row.to_string(), column.to_string()] };
            words.extend(
                (0..width).map(|part| if part == 1 && row == column { "0".into() } else { number(rng) }),
            );
            lines.push(words.join(" "));
        }
    }
    let (format, count) =
        if dense { ("array", String::new()) } else { ("coordinate", lines.len().to_string()) };
    format!(
        "%%MatrixMarket matrix {format} {field} {symmetry}\n% note\n{order} {order} {count}\n{}\n",
        lines.join("\n")
    )
}

fn mutate(text: &mut Vec<u8>, rng: &mut Rng) {
    // Most of the faults in a banner are alike.
    let spared = if rng.u8(..8) == 0 { 0 } else { text.len().min(45) };
    let start = rng.usize(spared..=text.len());
    let span = start..text.len().min(start + rng.usize(..4).pow(2));
    let words: Vec<_> = WORDS.split('|').collect();
    let other = match rng.u8(..8) {
        0 => Vec::new(),
        1 => vec![rng.u8(..)],
        2 => text[rng.usize(..=start)..start].to_vec(),
        3 => return text.truncate(start),
        _ => words[rng.usize(..words.len())].into(),
    };
    text.splice(span, other);
}

/// What a file means, given that it is sound. It panics on one that is not.
fn meaning(text: &str) -> ([usize; 2], BTreeMap<(usize, usize), Number>) {
    let (banner, body) = text.trim_start().split_once(['\n', '\r']).unwrap();
    let says = |word| {
        banner.trim_start_matches('%').split('%').next().unwrap().split_whitespace().any(|it| it == word)
    };
    let parse = |word: &str| -> f64 {
        let fortran = || format!("{}e{}", &word[..word.len() - 4], &word[word.len() - 4..]).parse().unwrap();
        word.replace('d', "e").parse().unwrap_or_else(|_| fortran())
    };
    let lines =
        body.split(['\n', '\r']).map(|line| line.split('%').next().unwrap().split_whitespace().map(parse));
    let mut lines = lines.map(Vec::from_iter).filter(|line| !line.is_empty());
    let (sizes, axes) = (lines.next().unwrap(), if says("vector") { 1 } else { 2 });
    let pair = |line: &[f64]| [line[0] as usize, if axes == 1 { 1 } else { line[1] as usize }];
    let (shape, skew) = (pair(&sizes), says("skew-symmetric"));
    let mirrored = skew || says("symmetric") || says("hermitian");
    let first_row = |column| if mirrored { column + usize::from(skew) } else { 1 };
    let mut places =
        (1..=shape[1]).flat_map(|column| (first_row(column)..=shape[0]).map(move |row| [row, column]));
    let (mut entries, mut count) = (BTreeMap::new(), 0.0);
    for line in lines {
        let ([row, column], parts) =
            if says("array") { (places.next().unwrap(), &line[..]) } else { (pair(&line), &line[axes..]) };
        let value = match *parts {
            [] if says("pattern") => Number::ONE,
            [re, im] if says("complex") => Number::new(re, im),
            [re] if !says("pattern") && !says("complex") => re.into(),
            _ => panic!("{line:?} is no entry"),
        };
        count += 1.0;
        if says("array") && value == Number::ZERO {
            continue;
        }
        *entries.entry((row - 1, column - 1)).or_default() += value;
        if mirrored && row != column {
            let image = if skew {
                -value
            } else if says("hermitian") {
                value.conj()
            } else {
                value
            };
            *entries.entry((column - 1, row - 1)).or_default() += image;
        }
    }
    assert!(if says("array") { places.next().is_none() } else { sizes[axes] == count });
    (shape, entries)
}

#[test]
fn a_damaged_file_is_refused_or_read_for_what_it_says() {
    let (mut read, mut refused) = (0, 0);
    fuzz(10_000, |rng| {
        let mut bytes = sound_file(rng).into_bytes();
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut bytes, rng));
        let text = String::from_utf8_lossy(&bytes).to_lowercase();
        match Matrix::read_from(&bytes[..]) {
            Ok(matrix) if matrix.shape()[0] > 1 << 16 => {}
            Ok(matrix) => {
                let meant = std::panic::catch_unwind(|| meaning(&text));
                let (shape, entries) = meant.unwrap_or_else(|_| panic!("{text:?} was accepted"));
                let alike = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
                let same = |((row, column, found), (position, value)): ((_, _, Number), (_, Number))| {
                    (row, column) == position && alike(found.re, value.re) && alike(found.im, value.im)
                };
                assert_eq!((matrix.shape(), matrix.nnz()), (shape, entries.len()), "{text:?}");
                assert!(triplets(&matrix).into_iter().zip(entries).all(same), "{text:?}");
                read += 1;
            }
            Err(Error::Format { line, .. }) => {
                assert!((1..=text.split(['\n', '\r']).count()).contains(&line), "line {line} of {text:?}");
                refused += 1;
            }
            Err(other) => assert!(other.to_string().contains("no memory"), "{other} for {text:?}"),
        }
    });
    assert!(read > 200 && refused > 200, "{read} were read and {refused} refused");
}
