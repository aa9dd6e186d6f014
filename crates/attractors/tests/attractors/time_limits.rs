//! Searches that would not end without their time limit, and models of too many levels for a circuit.

use std::time::Duration;

use kernsmith_attractors::{Analysis, Error, Method, Model, Search, Simulation};
use kernsmith_runtime::{CancelToken, Device};

use crate::reference::RandomModel;
use crate::routes::{Route, answer_of, json_of};
use crate::searches::{boolnet, counter_bit};

fn hurried(model: &Model, method: Method) -> Search<'_> {
    Search::new(model).method(method).device(&Device::cpu().unwrap()).time_limit(Duration::ZERO)
}

#[test]
fn a_sample_that_is_cut_short_equals_a_smaller_one() {
    // With the top bit off, a counter runs round. With it on, every state is cleared at once.
    let model = boolnet(13, |bit| match bit {
        12 => "g12".into(),
        _ => format!("!g12 & ({})", counter_bit(bit)),
    });
    let cut = hurried(&model, Method::Sample).samples(1 << 50).run().unwrap();
    let followed = cut.sampling().unwrap().samples;
    assert!(followed < 1 << 50 && cut.attractors().len() == 2);
    let whole = Search::new(&model).method(Method::Sample).samples(followed).run().unwrap();
    assert_eq!(json_of(&cut), json_of(&whole));
}

#[test]
fn states_that_never_settle_are_not_left_out_of_an_estimate() {
    // One state in eight counts for ever. The padding makes its steps too slow to reach their own limit.
    let model = boolnet(4000, |bit| match bit {
        0..60 => format!("g60 & g61 & g62 & ({})", counter_bit(bit)),
        60..63 => format!("g{bit}"),
        _ => format!("g{bit} & g0 & g{}", bit - 1),
    });
    let refusal = hurried(&model, Method::Sample).run().unwrap_err().to_string();
    assert!(refusal.contains("time limit"), "{refusal}");
}

#[test]
fn exact_methods_and_checkpoints_stop_at_the_limit() {
    let (model, folder) = (&boolnet(60, counter_bit), tempfile::tempdir().unwrap());
    let searches = [
        hurried(model, Method::Sweep),
        hurried(model, Method::Symbolic),
        hurried(model, Method::Auto).checkpoint(folder.path().join("saved")),
    ];
    std::thread::scope(|scope| {
        for search in searches {
            scope.spawn(|| match search.run() {
                Err(error @ Error::TooLarge { .. }) => {
                    assert!(error.to_string().contains("time limit of 0 s"))
                }
                other => panic!("{:?}", other.map(|landscape| landscape.method())),
            });
        }
    });
}

#[test]
fn an_analysis_reports_what_it_has_found_while_it_lists_them() {
    let (model, token) = (boolnet(60, |bit| format!("g{bit}")), CancelToken::new());
    let mut reported = None;
    let analysis = Analysis::new(&model).limit(2_000_000).cancel_token(&token).on_progress(|_, found| {
        reported = found.cloned().inspect(|_| token.cancel());
    });
    assert!(matches!(analysis.fixed_points(), Err(Error::Cancelled)));
    drop(analysis);
    assert_eq!(reported, Some((1u64 << 60).into()));
}

#[test]
fn models_of_many_levels_agree_with_the_reference() {
    for seed in 0..12 {
        let random = RandomModel::new(seed, [23, 40, 63, 64][seed as usize % 4], 30_000);
        for reduce in [false, true] {
            let found = Route::Table.search_reduced(&random.model(), reduce).unwrap();
            assert!(answer_of(&found) == random.answer(), "{}", random.text());
        }
    }
}

#[test]
fn a_sweep_too_large_to_compile_answers_or_refuses() {
    let rules = "levels: 61\na = a * b + 3 - min(a, b)\nb = max(a + b, b * b - a)\n";
    let small = Model::parse(rules).unwrap();
    let expected = answer_of(&Route::Table.search(&small).unwrap());
    assert!(answer_of(&Route::CpuSweep.search(&small).unwrap()) == expected);

    let large = Model::parse(&format!("{rules}c = d * a\nd = e + c\ne = f - d\nf = c * e")).unwrap();
    let refusal = Route::CpuSweep.search(&large).unwrap_err().to_string();
    assert!(refusal.contains("the limit for a sweep is 20000"), "{refusal}");
}

#[test]
fn rules_too_large_for_a_circuit_are_evaluated_as_written() {
    // Each rule is 64 times something, which is 0, plus a level of its own.
    let rule = |index: usize| {
        let terms: Vec<_> = (1..20).map(|step| format!("v{index} * v{}", (index + step) % 40)).collect();
        format!("v{index} = ({}) * 32 * 2 + {index}\n", terms.join(" + "))
    };
    let model = Model::parse(&format!("levels: 64\n{}", (0..40).map(rule).collect::<String>())).unwrap();
    let end: Vec<u8> = (0..40).collect();
    let landscape = Search::new(&model).method(Method::Sample).samples(100).run().unwrap();
    assert_eq!(landscape.attractors().flat_map(|found| found.states()).collect::<Vec<_>>(), [&end[..]]);
    let trajectory = Simulation::new(&model, [63; 40]).run().unwrap();
    assert_eq!((trajectory.transient(), trajectory.states().last()), (Some(1), Some(&end[..])));
}
