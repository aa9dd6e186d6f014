//! Tuning in this process. The command's tests cover the worker.

use std::fs;
use std::time::Duration;

use kernsmith_replay::{Capture, ReplayOptions, Result, TuneOptions, Tuning};
use kernsmith_runtime::Grid;

use crate::{assert_mentions, assert_replays, buffer, capture, floats, folder};

#[test]
fn the_shape_follows_the_parameters_and_wrong_variants_are_dropped() {
    // Right only for tiles that are a power of two.
    let source = "
        #define TILE 8
        __global__ void double_all(float* y, int n) {
            const int i = blockIdx.x * TILE + (threadIdx.x & (TILE - 1));
            if (i < n && (threadIdx.x & (TILE - 1)) == threadIdx.x) y[i] *= 2;
        }";
    let (device, folder) = (testkit::device(), folder());
    let kernel = device.compile(source).unwrap().kernel("double_all").unwrap();
    let capture = capture(&folder, &kernel, Grid::new(7, 8), (floats(&mut buffer(&[1.0f32; 50]), 0), 50i32));
    // SAFETY: every variant checks its index.
    let tune = |options: TuneOptions| unsafe { capture.tune(&device, &options, |_| ()) };

    let tuning =
        tune(TuneOptions::new().param("TILE", [12, 16, 2048]).block("TILE").grid("n / TILE").check(false))
            .unwrap();
    let best = tuning.best.unwrap();
    assert_eq!((&*best.params["TILE"], best.grid, best.block), ("16", [4, 1, 1], [16, 1, 1]));
    assert!(tuning.baseline.seconds.is_some() && tuning.variants[0] == best);
    assert_mentions(tuning.variants[1].dropped.as_ref().unwrap(), &["wrong output", "element 4 is 1.0"]);
    assert_mentions(tuning.variants[2].dropped.as_ref().unwrap(), &["2048 threads"]);
    assert_replays(&capture, best.apply(ReplayOptions::new()));

    assert_mentions(
        tune(TuneOptions::new().param("TILE", [8]).grid("m / TILE")).unwrap_err(),
        &["[TILE, n]"],
    );
    assert_mentions(tune(TuneOptions::new().param("block", ["wide"])).unwrap_err(), &["`wide`"]);
}

#[test]
fn a_launch_that_shows_nothing_is_never_taken_for_a_match() {
    let source = "__global__ void fill(float* y, int n) { if (threadIdx.x < n) y[threadIdx.x] = 1; }";
    let (device, folder) = (testkit::device(), folder());
    let kernel = device.compile(source).unwrap().kernel("fill").unwrap();
    let stale = capture(&folder, &kernel, Grid::new(1, 8), (floats(&mut buffer(&[1.0f32; 8]), 0), 8i32));
    // SAFETY: the kernel checks its index.
    let refusal = unsafe { stale.tune(&device, &TuneOptions::new().param("block", [4, 8]), |_| ()) };
    assert_mentions(refusal.err().unwrap(), &["changed no memory"]);
    let first_block = crate::try_replay(&stale, ReplayOptions::new().blocks([0..=0])).unwrap();
    assert_mentions(first_block, &["no outputs to compare"]);
}

#[test]
fn a_faster_variant_that_reads_past_its_array_gives_way_to_the_next() {
    let source = "#define FAST 0
        __global__ void shift(const float* x, float* y) {
            const int i = blockIdx.x * blockDim.x + threadIdx.x;
            float next = FAST || i < 63 ? x[i + 1] : 0;
            for (int round = 0; round < (FAST ? 0 : 3000); ++round) next = sqrtf(next * next);
            y[i] = i < 63 ? next : x[0];
        }";
    let (device, folder) = (testkit::device(), folder());
    let kernel = device.compile(source).unwrap().kernel("shift").unwrap();
    let (mut x, mut y) = (buffer(&[2.0f32; 64]), buffer(&[0.0f32; 64]));
    let capture = capture(&folder, &kernel, Grid::new(2, 32), (floats(&mut x, 0), floats(&mut y, 0)));
    let options = TuneOptions::new().param("FAST", [0, 1]);
    // SAFETY: the one read past the array is within the margin that a replay leaves.
    let tune = |options: TuneOptions| unsafe { capture.tune(&device, &options, |_| ()) }.unwrap();

    let unchecked = tune(options.clone().check(false));
    assert_eq!((&*unchecked.best.unwrap().params["FAST"], unchecked.checked), ("1", false));
    let tuning = tune(options);
    assert_eq!(
        (&*tuning.best.unwrap().params["FAST"], tuning.checked, tuning.check_warning),
        ("0", true, None)
    );
    assert_mentions(
        tuning.variants[1].dropped.as_ref().unwrap(),
        &["failed its check", "element 64", "`x`", ".cu:4"],
    );
}

/// Tunes the stored capture, whose kernel is right only for blocks of 32. Other blocks need no other compile.
fn tune_stored(options: &TuneOptions) -> Result<Tuning> {
    let capture = Capture::open(crate::format::FIXTURE).unwrap();
    // SAFETY: with two blocks of at most 32 threads, the kernel stays within its arrays.
    unsafe { capture.tune(&testkit::device(), &options.clone().grid("2").check(false), |_| ()) }
}

fn blocks_of(tuning: &Tuning) -> Vec<[u32; 3]> {
    let mut blocks: Vec<_> = tuning.variants.iter().map(|variant| variant.block).collect();
    blocks.sort();
    blocks
}

#[test]
fn restrictions_choose_the_combinations() {
    let all = TuneOptions::new().param("block", ["4", "8x2", "16", "32"]).param("WIDTH", [32]);
    let options = all
        .clone()
        .restrict("4 < block <= WIDTH")
        .restrict("block_y == 1 && (block % 32 == 0 || block_x == 16)");
    assert_eq!(blocks_of(&tune_stored(&options).unwrap()), [[16, 1, 1], [32, 1, 1]]);
    for (condition, part) in [
        ("block > 32", "leave no combination"),
        ("block > 0 or WIDHT == 32", "[WIDTH, block, block_x, block_y, block_z]"),
        ("block % 8", "one condition"),
        ("WIDTH % (block - 4) == 0", "block = 4"),
        ("block >", "`block >`"),
        ("true] %}{% endfor %}{% for it in [true", "one condition"),
    ] {
        assert_mentions(tune_stored(&all.clone().restrict(condition)).unwrap_err(), &[part]);
    }
    let large = TuneOptions::new().param("block", 1..=32).param("WIDTH", 1..=1000);
    assert_mentions(tune_stored(&large).unwrap_err(), &["32000 variants", "time limit"]);
    assert_eq!(
        blocks_of(&tune_stored(&large.restrict("WIDTH == 32").restrict("block > 30")).unwrap()).len(),
        2
    );
}

#[test]
fn mutated_restrictions() {
    let samples =
        ["4 < block <= WIDTH // 2 ** 1", "WIDTH % block == 0 && (block_x in [8, 16] or not WIDTH != 'a')"];
    let all = TuneOptions::new().param("block", [8, 16]).param("WIDTH", [32]);
    testkit::fuzz(&samples, 300, |text| {
        // The second restriction leaves nothing to time.
        let options = all.clone().restrict(String::from_utf8_lossy(text)).restrict("false");
        let message = tune_stored(&options).unwrap_err().to_string();
        let is_accepted = message.contains("leave no combination");
        assert!(is_accepted || message.contains("one condition"), "{message}");
        is_accepted
    });
}

#[test]
fn mutated_checkpoints() {
    let folder = folder();
    let file = folder.path().join("checkpoint");
    let options = TuneOptions::new().param("block", [16, 32]).checkpoint(&file);
    tune_stored(&options).unwrap();
    let own = fs::read_to_string(&file).unwrap();
    testkit::fuzz(&[&on_device_of(include_str!("tuning-format-1/checkpoint.jsonl"), &own)], 100, |text| {
        fs::write(&file, text).unwrap();
        match tune_stored(&options) {
            Ok(tuning) => assert_eq!(tuning.variants.len(), 2),
            Err(error) => {
                assert_mentions(error, &["resume from"]);
                assert_eq!(fs::read(&file).unwrap(), text);
                return false;
            }
        }
        true
    });
}

/// A checkpoint's text, as if it had been made on the device of the checkpoint `own`.
fn on_device_of(text: &str, own: &str) -> String {
    let ((head, rest), own) = (text.split_once('\n').unwrap(), own.lines().next().unwrap());
    let [mut head, own] = [head, own].map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    for name in ["device", "threads"] {
        head["settings"][name] = own["settings"][name].clone();
    }
    format!("{head}\n{rest}")
}

#[test]
fn a_checkpoint_of_format_1_resumes_and_damage_is_named() {
    let folder = folder();
    let file = folder.path().join("checkpoint");
    let options = TuneOptions::new().param("block", [8, 16, 32]).checkpoint(&file);
    assert_eq!(tune_stored(&options.clone().time_limit(Duration::ZERO)).unwrap().untried, 2);
    let own = fs::read_to_string(&file).unwrap();
    let stored = on_device_of(include_str!("tuning-format-1/checkpoint.jsonl"), &own);
    let last = stored.lines().last().unwrap();
    let seconds = serde_json::from_str::<serde_json::Value>(last).unwrap()["seconds"].as_f64();

    // It has blocks of 16 and 32, so only one line is added.
    let torn = format!("{stored}{}", &last[..20]);
    for text in [&stored, &torn, stored.trim_end(), &format!("\u{feff}{}", stored.replace('\n', "\r\n"))] {
        fs::write(&file, text).unwrap();
        for _ in 0..2 {
            let tuning = tune_stored(&options).unwrap();
            assert_eq!((tuning.variants.len(), tuning.best.unwrap().seconds), (3, seconds));
            assert_eq!(fs::read_to_string(&file).unwrap().lines().count(), stored.lines().count() + 1);
        }
    }
    for (text, part) in [
        (format!("{torn}\n{last}\n"), "line 5 is damaged"),
        (stored.replace("\"version\":1", "\"version\":2"), "upgrade"),
        (stored.replace("\"capture\":\"", "\"capture\":\"0"), "another `capture`"),
        ("my notes".into(), "not the checkpoint"),
    ] {
        fs::write(&file, &text).unwrap();
        assert_mentions(tune_stored(&options).unwrap_err(), &[part]);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}
