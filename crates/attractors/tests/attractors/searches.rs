//! The methods against a plain evaluator, and against models whose answers are known by construction.

use kernsmith_attractors::{Error, Method, Model, Search};
use kernsmith_runtime::CancelToken;

use crate::reference::RandomModel;
use crate::routes::{Route, answer_of};

fn agree_with_the_reference(routes: &[Route], seed: u64, levels: u32, states: u64) {
    let random = RandomModel::new(seed, levels, states);
    let (model, expected) = (random.model(), random.answer());
    for (route, reduce) in routes.iter().flat_map(|route| [(route, false), (route, true)]) {
        let found = answer_of(&route.search_reduced(&model, reduce).unwrap());
        assert!(found == expected, "{route:?}, reduce {reduce}, seed {seed}:\n{}", random.text());
    }
}

#[test]
fn a_search_with_no_device_takes_the_one_in_the_environment() {
    // The variable is set for a copy of this process, since other tests run beside this one.
    if std::env::var("KERNSMITH_DEVICE").as_deref() != Ok("cuda:99") {
        let mut copy = std::process::Command::new(std::env::current_exe().unwrap());
        let output = copy.arg("a_search_with_no_device").env("KERNSMITH_DEVICE", "cuda:99").output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
    }
    let model = Model::parse("a, !a").unwrap();
    assert!(matches!(Search::new(&model).run(), Err(Error::Runtime(_))));
    assert!(matches!(Search::new(&model).sweep_time(), Err(Error::Runtime(_))));
    assert_eq!(Search::new(&model).fastest_device().run().unwrap().attractors().len(), 1);
}

#[test]
fn the_table_and_the_symbolic_method_agree_with_the_reference() {
    for seed in 0..300 {
        let levels = [2, 2, 2, 3, 3, 4, 5, 6, 7, 11, 16, 17][seed as usize % 12];
        agree_with_the_reference(&[Route::Table, Route::Symbolic], seed, levels, 17 << (seed % 7));
    }
    agree_with_the_reference(&[Route::Table], 0, 64, 4096);
    agree_with_the_reference(&[Route::Table, Route::Symbolic], 1, 2, 1 << 16);
}

#[test]
fn both_sweeps_agree_with_the_reference() {
    let sizes = [
        (2, 2),
        (2, 32),
        (3, 27),
        (2, 512),
        (3, 3000),
        (2, 1 << 13),
        (4, 1 << 12),
        (5, 16_000),
        (7, 2401),
        (16, 4096),
        (3, 60_000),
        (2, 1 << 16),
    ];
    for (seed, (levels, states)) in (1000..).zip(sizes) {
        agree_with_the_reference(&[Route::CpuSweep, Route::GpuSweep], seed, levels, states);
    }
}

/// Too large for the reference, but large enough to have outer variables.
#[test]
fn the_other_methods_agree_with_the_table_on_larger_models() {
    for (seed, levels) in (2000..).zip([2, 2, 3, 3, 4, 5]) {
        let model = RandomModel::new(seed, levels, 1 << 23).model();
        let expected = answer_of(&Route::Table.search(&model).unwrap());
        for route in [Route::CpuSweep, Route::GpuSweep, Route::Symbolic] {
            assert!(answer_of(&route.search(&model).unwrap()) == expected, "{route:?}, seed {seed}");
        }
    }
}

/// Inputs and constants mask parts of these networks for good or for a few steps, so pieces share their cores.
#[test]
fn the_symbolic_method_agrees_with_the_table_where_constants_spread() {
    for seed in 0..60 {
        let random = std::cell::RefCell::new(fastrand::Rng::with_seed(seed));
        let literal = || {
            let mut random = random.borrow_mut();
            format!("{}g{}", if random.u8(..4) == 0 { "!" } else { "" }, random.usize(..17))
        };
        let model = boolnet(17, |index| match index {
            0..4 => format!("g{index}"),
            4 => (seed % 2).to_string(),
            _ if index % 3 == 0 => format!("{} & {}", literal(), literal()),
            _ if index % 3 == 1 => format!("{} | {}", literal(), literal()),
            _ => format!("g{index} & {} | {} & {}", literal(), literal(), literal()),
        });
        let expected = answer_of(&Route::Table.search(&model).unwrap());
        assert!(answer_of(&Route::Symbolic.search_reduced(&model, true).unwrap()) == expected, "seed {seed}");
    }
}

/// A ring's cycles differ by phase alone, and the rules that feed it at first make their basins uneven.
#[test]
fn many_cycles_of_a_few_variables_get_their_own_basins() {
    for ring in [5, 7, 8] {
        let model = boolnet(ring + 8, |index| match index.checked_sub(ring) {
            None if index % 3 == 0 => format!("g{} | g{} & g{}", (index + 1) % ring, ring + index, index),
            None => format!("g{}", (index + 1) % ring),
            Some(7) => "0".into(),
            Some(fading) => format!("g{} & !g{}", index + 1, fading % ring),
        });
        let expected = answer_of(&Route::Table.search(&model).unwrap());
        assert!(expected.len() > ring && answer_of(&Route::Symbolic.search(&model).unwrap()) == expected);
    }
}

#[test]
fn settings_that_share_a_core_of_many_attractors_are_refused() {
    let inputs: String = (0..12).map(|index| format!("c{index}, u{index}\n")).collect();
    let masked: String = (0..12).map(|index| format!(" & c{index}")).collect();
    let swaps: String = (0..6).map(|index| format!("a{index}, b{index}\nb{index}, a{index}\n")).collect();
    let model = Model::parse(&format!("{inputs}{swaps}zero, 0\ny, y & zero{masked}")).unwrap();
    let refusal = Route::Symbolic.search_reduced(&model, true).err();
    assert!(matches!(refusal, Some(Error::TooManyAttractors { .. })));
}

pub fn boolnet(variables: usize, rule: impl Fn(usize) -> String) -> Model {
    Model::parse(&(0..variables).map(|index| format!("g{index}, {}\n", rule(index))).collect::<String>())
        .unwrap()
}

pub fn all_below(count: usize) -> String {
    (0..count).fold("1".to_owned(), |all, index| format!("{all} & g{index}"))
}

pub fn counter_bit(index: usize) -> String {
    format!("g{index} & !({0}) | !g{index} & {0}", all_below(index))
}

#[test]
fn a_basin_of_one_state_is_found() {
    let model = boolnet(22, |_| all_below(22));
    for route in Route::ALL {
        let expected = [((1 << 22) - 1, vec![vec![0; 22]]), (1, vec![vec![1; 22]])];
        assert_eq!(answer_of(&route.search(&model).unwrap()), expected, "{route:?}");
    }
}

#[test]
fn over_a_hundred_thousand_attractors_are_told_apart() {
    let model = boolnet(20, |index| format!("g{}", index % 17));
    for route in Route::ALL {
        let found = answer_of(&route.search(&model).unwrap());
        let fixed_point =
            |number: usize| (0..20).map(|index| (number >> (16 - index % 17) & 1) as u8).collect();
        assert!(found.into_iter().eq((0..1 << 17).map(|number| (8, vec![fixed_point(number)]))), "{route:?}");
    }
}

#[test]
fn long_cycles_and_long_transients_are_followed() {
    let wrapping = boolnet(15, counter_bit);
    let saturating = boolnet(16, |index| format!("{} | {}", counter_bit(index), all_below(16)));
    for route in Route::ALL {
        let counted =
            (0..1 << 15).map(|count: u32| (0..15).map(|bit| (count >> bit & 1) as u8).collect()).collect();
        assert!(answer_of(&route.search(&wrapping).unwrap()) == [(1 << 15, counted)], "{route:?}");
        assert_eq!(
            answer_of(&route.search(&saturating).unwrap()),
            [(1 << 16, vec![vec![1; 16]])],
            "{route:?}"
        );
    }
    let short = boolnet(9, |index| format!("{} | {}", counter_bit(index), all_below(9)));
    assert_eq!(answer_of(&Route::Symbolic.search(&short).unwrap()), [(1 << 9, vec![vec![1; 9]])]);
}

#[test]
fn a_model_with_nothing_left_to_vary_has_one_attractor() {
    let mut model = Model::parse("a = 1\nb = a + 1").unwrap();
    for states in [9, 3, 1] {
        for route in Route::ALL {
            assert_eq!(answer_of(&route.search(&model).unwrap()), [(states, vec![vec![1, 2]])], "{route:?}");
        }
        model.fix(if states == 9 { "a" } else { "b" }, if states == 9 { 1 } else { 2 }).unwrap();
    }
}

#[test]
fn jobs_past_a_limit_are_refused() {
    let refusal = |model: &Model, method| match Search::new(model).method(method).reduce(false).run() {
        Err(error @ (Error::TooLarge { .. } | Error::TooManyAttractors { .. })) => error.to_string(),
        other => panic!("{:?}", other.map(|landscape| landscape.attractors().len())),
    };
    assert!(refusal(&boolnet(31, |_| "0".into()), Method::Table).contains("at most 2^30"));
    assert!(refusal(&boolnet(64, |_| "0".into()), Method::Sweep).contains("at most 63"));
    assert!(
        refusal(&boolnet(21, |index| format!("in{index}")), Method::Auto)
            .contains("21 free inputs, and so at least 2^21 attractors")
    );
    let many_fixed_points = boolnet(22, |index| format!("g{index} & !({})", all_below(22)));
    for method in [Method::Table, Method::Sweep] {
        assert!(refusal(&many_fixed_points, method).contains("more than 1048576 attractors"));
    }
}

#[test]
fn progress_rises_to_the_total_and_cancelling_stops_the_search() {
    for (method, variables, endless) in [(Method::Table, 22, 26), (Method::Sweep, 26, 60)] {
        let chain = |variables| boolnet(variables, |index| format!("g{} & g{}", index / 2, index / 3));
        let mut reports = Vec::new();
        Search::new(&chain(variables))
            .method(method)
            .reduce(false)
            .on_progress(|now| reports.push((now.done(), now.total())))
            .run()
            .unwrap();
        assert!(reports.len() > 1 && reports.is_sorted());
        assert_eq!(reports.last(), Some(&(1 << variables, 1 << variables)));

        let (cancel, model) = (CancelToken::new(), chain(endless));
        let search = Search::new(&model)
            .method(method)
            .reduce(false)
            .cancel_token(&cancel)
            .on_progress(|_| cancel.cancel());
        assert!(matches!(search.run(), Err(Error::Cancelled)));
    }
}

#[test]
fn basins_past_64_bits_are_exact() {
    // A core that dies out from every state but one, and a tail of outputs.
    let model = boolnet(120, |index| if index < 100 { all_below(100) } else { format!("!g{}", index - 1) });
    let state = |core: u8| {
        (0..120).map(|index| if index < 100 || index % 2 == 1 { core } else { 1 - core }).collect()
    };
    let expected = [((1 << 120) - (1 << 20), vec![state(0)]), (1 << 20, vec![state(1)])];
    for reduce in [false, true] {
        assert_eq!(answer_of(&Route::Symbolic.search_reduced(&model, reduce).unwrap()), expected);
    }
    assert_eq!(answer_of(&Search::new(&model).run().unwrap()), expected);
}

#[test]
fn a_long_chain_of_outputs_is_dropped() {
    let model = boolnet(3000, |index| format!("g{}", index.saturating_sub(1)));
    let landscape = Route::Table.search_reduced(&model, true).unwrap();
    let found: Vec<_> =
        landscape.attractors().map(|a| (a.basin().unwrap().bits(), a.states().collect::<Vec<_>>())).collect();
    assert_eq!(found, [0, 1].map(|level| (3000, vec![vec![level; 3000]])));
}

#[test]
fn the_symbolic_method_adds_at_many_levels() {
    let model = Model::parse("levels: 17\na = a + b + c\nb = min(a + 3, c)\nc = max(b + c, 9)").unwrap();
    assert_eq!(
        answer_of(&Route::Symbolic.search(&model).unwrap()),
        answer_of(&Route::Table.search(&model).unwrap())
    );
}
