//! Shards, checkpoints and their stored format.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use kernsmith_attractors::{Error, Landscape, Method, Model, Part, Search, Shard};
use kernsmith_runtime::{CancelToken, Device};

use crate::routes::{Route, cuda_path, json_of};

/// 2^26 states, of which 2^25 remain after reductions: 16 units.
fn text() -> String {
    let rule =
        |bit| format!("g{bit}, g{} & g{} | g{} & !g{bit}\n", (bit + 1) % 25, (bit + 3) % 25, (bit + 7) % 25);
    (0..25)
        .map(
            |bit| {
                if bit < 4 { rule(bit) } else { format!("g{bit}, g{} | g{} & g0\n", bit - 1, (bit + 1) % 25) }
            },
        )
        .collect::<String>()
        + "out, g3\n"
}

fn model() -> Model {
    Model::parse(&text()).unwrap()
}

fn shard(model: &Model, index: u64, count: u64) -> Part {
    Search::new(model).run_shard(Shard::new(index, count).unwrap()).unwrap()
}

fn whole(model: &Model) -> String {
    json_of(&Route::CpuSweep.search_reduced(model, true).unwrap())
}

#[test]
fn shards_from_any_devices_merge_to_the_whole_answer() {
    let model = model();
    assert!(Search::new(&model).run().unwrap().attractors().len() > 1);
    for count in [1, 3, 20] {
        let part = |index| {
            let device = if index == 2 { cuda_path() } else { Device::cpu().unwrap() };
            let part =
                Search::new(&model).device(&device).run_shard(Shard::new(index, count).unwrap()).unwrap();
            Part::from_bytes(&part.to_bytes()).unwrap()
        };
        assert_eq!(json_of(&Part::merge((1..=count).rev().map(part)).unwrap()), whole(&model));
    }
}

#[test]
fn a_model_with_every_variable_fixed_has_parts_too() {
    let mut model = Model::parse("a = a + 1").unwrap();
    model.fix("a", 2).unwrap();
    let parts = [1, 2].map(|index| Part::from_bytes(&shard(&model, index, 2).to_bytes()).unwrap());
    assert_eq!(json_of(&Part::merge(parts).unwrap()), whole(&model));
}

#[test]
fn missing_repeated_and_foreign_parts_are_named() {
    let model = model();
    let [first, second] = [1, 2].map(|index| shard(&model, index, 3));
    let complaint = |last: Option<Part>| {
        Part::merge([first.clone(), second.clone()].into_iter().chain(last)).unwrap_err().to_string()
    };
    assert_eq!(complaint(None), "the part for shard 3/3 is missing");
    assert!(complaint(Some(second.clone())).contains("repeats shard 2/3"));
    assert!(complaint(Some(shard(&model, 3, 4))).contains("another number of shards"));
    assert!(complaint(Some(shard(model.clone().fix("g9", 1).unwrap(), 3, 3))).contains("`g9` fixed at 1"));
    let edited = Model::parse(&text().replace("out, g3", "out, g4")).unwrap();
    assert!(complaint(Some(shard(&edited, 3, 3))).contains("another model"));
}

#[test]
fn every_damaged_byte_is_noticed() {
    let bytes = shard(&Model::parse("a = b\nb = a").unwrap(), 1, 1).to_bytes();
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(matches!(Part::from_bytes(&flipped), Err(Error::Part { .. })), "byte {at}");
        assert!(matches!(Part::from_bytes(&bytes[..at]), Err(Error::Part { .. })), "{at} bytes");
    }
    let newer = String::from_utf8(bytes).unwrap().replace("\"version\":1", "\"version\":2");
    assert!(Part::from_bytes(newer.as_bytes()).unwrap_err().to_string().contains("format version 2"));
}

#[test]
fn a_checkpoint_resumes_where_it_stopped() {
    let (model, folder, cancel) = (model(), tempfile::tempdir().unwrap(), CancelToken::new());
    let file = folder.path().join("sweep.checkpoint");
    let mut rounds = 0;
    // The pause makes a checkpoint due after the second round.
    let stopping = Search::new(&model)
        .device(&Device::cpu().unwrap())
        .checkpoint(&file)
        .cancel_token(&cancel)
        .on_progress(|_| {
            rounds += 1;
            if rounds == 1 { std::thread::sleep(Duration::from_millis(1100)) } else { cancel.cancel() }
        });
    assert!(matches!(stopping.run(), Err(Error::Cancelled)));

    let left = AtomicU64::new(0);
    let resumed = Search::new(&model)
        .checkpoint(&file)
        .on_progress(|now| left.store(now.total(), Ordering::Relaxed))
        .run();
    assert_eq!(json_of(&resumed.unwrap()), whole(&model));
    assert!(left.into_inner() < 1 << 25);

    let before = std::fs::read(&file).unwrap();
    let other = Model::parse("a, a").unwrap();
    assert!(Search::new(&other).checkpoint(&file).run().unwrap_err().to_string().contains("another model"));
    assert!(Search::new(&model).method(Method::Table).checkpoint(&file).run().is_err());
    assert_eq!(std::fs::read(&file).unwrap(), before);
}

/// These files are format 1 as users have it stored. They must never be regenerated.
#[test]
fn format_1_still_resumes_and_merges() {
    let (model, folder) = (model(), tempfile::tempdir().unwrap());
    let file = folder.path().join("checkpoint");
    std::fs::write(&file, include_bytes!("format_1/shard_2_of_2.checkpoint")).unwrap();
    assert!(Part::merge([Part::read(&file).unwrap()]).unwrap_err().to_string().contains("has not finished"));
    let second = Search::new(&model).checkpoint(&file).run_shard(Shard::new(2, 2).unwrap()).unwrap();
    let first = Part::from_bytes(include_bytes!("format_1/shard_1_of_2.part")).unwrap();
    assert_eq!(json_of(&Part::merge([first, second]).unwrap()), whole(&model));
}

#[test]
fn landscapes_survive_as_bytes_and_damage_is_noticed() {
    let mut model = Model::parse("a = b\nb = a + c\nc = c").unwrap();
    model.fix("c", 2).unwrap();
    for method in [Method::Table, Method::Sample] {
        let landscape = Search::new(&model).method(method).samples(100).run().unwrap();
        let text = String::from_utf8(landscape.to_bytes()).unwrap();
        assert_eq!(json_of(&Landscape::from_bytes(text.as_bytes()).unwrap()), json_of(&landscape));
        for damaged in [text.replace("[[\"", "[[\"1"), text.replace("2\"]", "7\"]"), text[..40].into()] {
            assert!(matches!(Landscape::from_bytes(damaged.as_bytes()), Err(Error::DamagedLandscape { .. })));
        }
    }
}
