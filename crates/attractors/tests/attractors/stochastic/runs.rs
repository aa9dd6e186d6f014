//! The runs and their statistics, on the CPU and by the generated kernel.

use std::collections::BTreeMap;

use kernsmith_attractors::{
    Error, Readout, Start, Stochastic, StochasticModel, StochasticSettings, TimeCourse,
};
use kernsmith_runtime::{CancelToken, Device, DeviceId, DeviceOptions};

use super::master::{Chain, Rate, RateModel};
use super::{json, kernel_device, run, settings};
use crate::reference::RandomModel;

/// The CPU back end follows about a hundredth of the runs that the others do in the same time.
fn runs_on(device: &Device) -> u64 {
    if device.is_gpu() {
        2_000_000
    } else if device.takes_cuda_path() {
        3000
    } else {
        20_000
    }
}

/// Tries both kinds of time, with a joint start, a parameter that others follow from, and a part of a window.
fn check_rates(rates: &RateModel, device: &Device) {
    let config = "$p0 = 9; $p1 = $p0 * 2; $p2 = 0; [v0, v2].istate = 1 [0, 0], $p1 [1, 0], 2 [1, 1]; v3.is_internal = 1;";
    let model = StochasticModel::parse(&rates.text(), &[config]).unwrap();
    let start = |state: &[u8]| {
        [[1.0, 0.0], [1.5, 2.0]][state[0] as usize][state[2] as usize] * [0.8, 0.2][state[1] as usize]
    };
    let chain = rates.chain(&[0.75, 1.5, 0.0], start);
    for discrete in [false, true] {
        let simulation = Stochastic::new(&model).settings(&settings(device, runs_on(device), 1.75, 0.5));
        let simulation =
            simulation.discrete(discrete).parameter("$p0", 0.75).start("v1", Start::on_with(0.2));
        chain.check(&simulation.watch(["v3"]).run().unwrap(), &rates.text());
    }
}

fn check_levels(seed: u64, levels: u32, device: &Device) {
    let random = RandomModel::new(seed, levels, 260);
    let (model, text) = (StochasticModel::new(random.model()), random.text());
    let start = |state: &[u8]| {
        let is_pinned =
            state.iter().zip(&random.fixed).all(|(level, fixed)| fixed.is_none_or(|it| it == *level));
        f64::from(is_pinned)
            * if random.fixed[0].is_none() { [1.0, 3.0, 0.0][state[0].min(2) as usize] } else { 1.0 }
    };
    for (up, down) in [(1.0, 1.0), (2.5, 0.0)] {
        let chain = Chain::new(&vec![levels as u8; random.fixed.len()], start, |state, variable| {
            let next = random.successor(state)[variable];
            (
                next,
                [(1, true, up), (0, false, down)]
                    .iter()
                    .find(|it| (it.0, it.1) == (variable, next > state[variable]))
                    .map_or(1.0, |it| it.2),
            )
        });
        let simulation = Stochastic::new(&model).settings(&settings(device, runs_on(device), 2.0, 0.5));
        let simulation =
            simulation.start("v0", "1:3".parse().unwrap()).parameter("u_v1", up).parameter("d_v0", down);
        let readout = Readout::new(model.model(), ["v2", "v0"]).unwrap();
        chain.check(&simulation.readout(readout).watch(["*"]).run().unwrap(), &text);
    }
}

#[test]
fn random_rates_follow_the_master_equation() {
    (0..40).for_each(|seed| check_rates(&RateModel::random(seed, 5), &Device::cpu().unwrap()));
}

#[test]
fn random_rules_of_many_levels_follow_the_master_equation() {
    (0..16).for_each(|seed| check_levels(seed, 2 + seed as u32 % 4, &Device::cpu().unwrap()));
}

#[test]
fn the_kernel_follows_the_master_equation() {
    let device = kernel_device();
    for seed in 0..if device.is_gpu() { 6 } else { 1 } {
        let mut rates = RateModel::random(seed, 7);
        // This has too many cases to split, and that one has a single case.
        let sum = |state: &[u8], _: &[f64]| (0..5).map(|it| f64::from(state[it]) / f64::from(1 << it)).sum();
        rates.0[5][0] = Rate::new("v0 + v1 / 2 + v2 / 4 + v3 / 8 + v4 / 16", sum);
        rates.0[5][1] = Rate::new("v6 ? $p1 : 0", |state, parameters| f64::from(state[6]) * parameters[1]);
        check_rates(&rates, &device);
        check_levels(seed, 4, &device);
    }
}

/// Each variable follows two others. Every tenth is an input, so that there are many fixed points.
fn wide_model(variables: usize) -> StochasticModel {
    let rule = |it: usize| match it % 10 {
        0 => format!("v{it}, v{it}\n"),
        _ => format!("v{it}, v{} {}v{}\n", it - 1, ["& !", "| "][it % 2], it * 7 / 10),
    };
    StochasticModel::parse(&(0..variables).map(rule).collect::<String>(), &[]).unwrap()
}

/// In continuous time the devices round their waits differently, which may move an event across the end.
fn assert_close(a: &TimeCourse, b: &TimeCourse) {
    let figures = |course: &TimeCourse| {
        let mut found = BTreeMap::new();
        for (index, window) in course.windows().enumerate() {
            found.extend(window.phenotypes().map(|(pattern, it)| ((index, pattern.to_vec()), it)));
            found.extend(
                (0..course.watched().len())
                    .map(|place| ((1000 * (place + 1) + index, vec![]), window.at_least(place, 1))),
            );
        }
        found
    };
    let (a, b, tolerance) = (figures(a), figures(b), 1e-3 / a.runs() as f64);
    for key in a.keys().chain(b.keys()) {
        let [a, b] = [&a, &b].map(|it| it.get(key).copied().unwrap_or_default());
        assert!(
            (a.fraction() - b.fraction()).abs() < tolerance && (a.error() - b.error()).abs() < tolerance,
            "{key:?}: {a:?} {b:?}"
        );
    }
}

/// With equal rates both take the same events, so this checks every table of the kernel, and its squares.
#[test]
fn the_kernel_takes_the_same_runs_as_the_cpu() {
    let (device, cpu) = (kernel_device(), Device::cpu().unwrap());
    // Rules are compiled or walked, and tables in shared or global memory. Other tests have the first of each.
    for variables in if device.is_gpu() { vec![100, 530, 1300] } else { vec![100] } {
        let mut model = wide_model(variables);
        model.fix("v13", 1).unwrap();
        for (readout, most_listed) in [(3, None), (12, None), (90, None), (90, Some(40))] {
            let readout =
                Readout::new(model.model(), (0..readout).map(|it| format!("v{}", 99 - it))).unwrap();
            let both = |time, tick, discrete| {
                [&device, &cpu].map(|device| {
                    let settings = StochasticSettings { most_listed, ..settings(device, 131, time, tick) };
                    let simulation = Stochastic::new(&model).settings(&settings).discrete(discrete);
                    simulation.readout(readout.clone()).watch(["v4"]).run().unwrap()
                })
            };
            let [kernel, plain] = both(if most_listed.is_some() { 7.0 } else { 300.0 }, 1.0, true);
            assert!(json(&kernel) == json(&plain));
            let [kernel, plain] = both(24.0, 8.0, false);
            assert_eq!(kernel.lists_every_pattern(), most_listed.is_none());
            // Past the limit, a sample of 16 runs picks the fixed points.
            assert!(plain.fixed_points().len() >= if most_listed.is_some() { 8 } else { 16 });
            assert!(kernel.fixed_points().eq(plain.fixed_points()), "{variables} variables");
            assert_close(&kernel, &plain);
        }
    }
}

#[test]
fn errors_cover_the_truth_as_often_as_they_should() {
    let turns =
        |on: usize| Rate::new(format!("0.5 + 2 * v{on}"), move |state, _| 0.5 + 2.0 * f64::from(state[on]));
    // Runs come back to a pattern within a window, so that its shares vary far less than 0 and 1 would.
    let rates = RateModel(vec![[turns(1), turns(2)], [turns(2), turns(0)], [turns(0), turns(0)]]);
    let (model, chain) = (StochasticModel::parse(&rates.text(), &[]).unwrap(), rates.chain(&[], |_| 1.0));
    let (settings, mut scores) = (settings(&Device::cpu().unwrap(), 300, 4.0, 2.0), [vec![], vec![], vec![]]);
    let solution = chain.solve(&run(&model, &settings));
    let long_run = run(&model, &StochasticSettings { runs: Some(300_000), ..settings.clone() });
    let at_end: BTreeMap<_, _> = long_run.final_phenotypes().collect();
    for seed in 1..=400 {
        let course = run(&model, &StochasticSettings { seed: Some(seed), ..settings.clone() });
        let score = |it: kernsmith_attractors::Estimate, truth: f64| (it.fraction() - truth) / it.error();
        for (window, truth) in course.windows().zip(&solution.windows) {
            let patterns = chain.by_pattern(truth, &[0, 1, 2]);
            scores[0].extend(window.phenotypes().map(|(pattern, it)| score(it, patterns[pattern])));
            scores[1].extend(
                (0..3).map(|it| score(window.at_least(it, 1), chain.by_pattern(truth, &[it])[&vec![1]])),
            );
        }
        scores[2]
            .extend(course.final_phenotypes().map(|(pattern, it)| score(it, at_end[pattern].fraction())));
    }
    for scores in scores {
        let within =
            |errors| scores.iter().filter(|score| score.abs() <= errors).count() as f64 / scores.len() as f64;
        assert!(
            (within(1.0) - 0.683).abs() < 0.03 && (within(1.96) - 0.95).abs() < 0.017,
            "{} {}",
            within(1.0),
            within(1.96)
        );
    }
}

#[test]
fn a_result_repeats_with_any_number_of_threads() {
    let rates =
        StochasticModel::parse(&RateModel::random(3, 6).text(), &["$p0 = 1; $p1 = 2; $p2 = 3;"]).unwrap();
    for (model, most_listed) in [(&rates, None), (&wide_model(70), None), (&wide_model(70), Some(60))] {
        let with = |threads, seed| {
            let device = DeviceOptions::new().threads(threads).open(DeviceId::Cpu).unwrap();
            run(
                model,
                &StochasticSettings { most_listed, seed: Some(seed), ..settings(&device, 700, 9.0, 3.0) },
            )
            .to_bytes()
        };
        let one = with(1, 5);
        assert!(one == with(2, 5) && one == with(7, 5) && one != with(1, 6));
    }
}

#[test]
fn past_the_limit_the_common_patterns_keep_their_exact_figures() {
    let model = wide_model(40);
    let [all, some] = [None, Some(12)].map(|most_listed| {
        let settings =
            StochasticSettings { most_listed, ..settings(&Device::cpu().unwrap(), 3000, 40.0, 20.0) };
        let readout = Readout::new(model.model(), (30..40).map(|it| format!("v{it}"))).unwrap();
        Stochastic::new(&model).settings(&settings).readout(readout).run().unwrap()
    });
    assert!(all.lists_every_pattern() && all.lists_every_fixed_point());
    assert!(!some.lists_every_pattern() && !some.lists_every_fixed_point());
    assert!(
        some.fixed_points().next().is_some()
            && some.fixed_points().all(|it| all.fixed_points().any(|other| it == other))
    );
    assert_eq!(all.at_fixed_points(), some.at_fixed_points());
    for (all, some) in all.windows().zip(some.windows()) {
        assert!((1..=4).contains(&some.phenotypes().len()));
        assert!(some.phenotypes().all(|it| all.phenotypes().any(|other| it == other)));
        assert!((0..10).all(|place| all.at_least(place, 1) == some.at_least(place, 1)));
    }
}

#[test]
fn thousands_of_variables_and_a_rule_too_wide_for_a_table() {
    let copies: String = (1..3000).map(|it| format!("v{it}, v0\n")).collect();
    let all = (1..=30).map(|it| format!("v{}", 99 * it)).collect::<Vec<_>>().join(" & ");
    let model = StochasticModel::parse(&format!("v0, v0\n{copies}all, {all}\n"), &[]).unwrap();
    for rate in [1.0, 1e9] {
        let simulation = Stochastic::new(&model).settings(&settings(&Device::cpu().unwrap(), 150, 4.0, 4.0));
        let simulation =
            simulation.start("*", Start::Level(0)).start("v0", Start::Level(1)).parameter("u_all", rate);
        let course =
            simulation.readout(Readout::new(model.model(), ["all"]).unwrap()).watch(["v2999"]).run().unwrap();
        let (copy, on) = (
            course.windows().next().unwrap().at_least(1, 1),
            course.final_phenotypes().find(|it| it.0 == [1]).unwrap().1,
        );
        assert!((copy.fraction() - (1.0 - (1.0 - (-4f64).exp()) / 4.0)).abs() < 4.0 * copy.error());
        // The last of 30 copies is on by a time t with the probability (1 - e^-t)^30, and `all` waits after that.
        let all_on = |time: f64| (1.0 - (-time).exp()).powi(30);
        let waited = (0..4000)
            .map(|it| f64::from(it) / 1000.0)
            .map(|wait| all_on(4.0 - wait) * (-wait).exp() / 1000.0);
        let truth = if rate == 1.0 { waited.sum() } else { all_on(4.0) };
        assert!((on.fraction() - truth).abs() < 4.0 * on.error(), "{on:?} {truth}");
    }
}

const FLICKER: &str = "node A { logic = !A; rate_up = @logic ? $k : 0; }\nnode B { rate_up = A ? $bad : 0; rate_down = A * $bad + 1; }";

#[test]
fn parameters_pins_and_readouts_share_one_kernel_which_can_fail_and_be_cancelled() {
    let folder = tempfile::tempdir().unwrap();
    let device = testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true).emit_source(folder.path()));
    for device in [&device, &Device::cpu().unwrap()] {
        let mut model =
            StochasticModel::parse(FLICKER, &["$k = 1; $bad = 0; A.istate = 0; B.istate = 0;"]).unwrap();
        let settings = settings(device, 33, 5.0, 1.0);
        let with = |model: &StochasticModel, name: &str, value| {
            Stochastic::new(model).settings(&settings).parameter(name, value).run()
        };
        assert_eq!(with(&model, "k", 0.0).unwrap().at_fixed_points().fraction(), 1.0);
        assert!(with(&model, "k", 1e308).unwrap().final_phenotypes().all(|(pattern, _)| pattern == [1, 0]));
        for bad in [-2.0, f64::NAN, f64::INFINITY] {
            let Err(Error::Syntax(mistake)) = with(&model, "bad", bad) else { panic!("{bad} was accepted") };
            assert_eq!((mistake.line(), mistake.column()), (2, 10));
            assert!(mistake.cause().starts_with(&format!("the rate up of `B` comes to {bad}")));
        }

        let (cancel, mut reports) = (CancelToken::new(), Vec::new());
        Stochastic::new(&model)
            .settings(&settings)
            .on_progress(|done, total| reports.push((done, total)))
            .run()
            .unwrap();
        assert!(reports.is_sorted() && reports.last() == Some(&(33, 33)));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(100));
                cancel.cancel();
            });
            let endless = Stochastic::new(&model).settings(&settings).time(1e15).tick(1e14);
            assert!(matches!(endless.cancel_token(&cancel).run(), Err(Error::Cancelled)));
        });

        model.fix("B", 1).unwrap().configure("more", b"A.is_internal = 1;").unwrap();
        assert!(with(&model, "bad", -2.0).unwrap().final_phenotypes().all(|(pattern, _)| pattern == [1]));
    }
    let mut sources: Vec<_> = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap())
        .collect();
    sources.dedup();
    assert_eq!(sources.len(), 1);
    assert!(
        testkit::compile_for_cards(sources.remove(0))
            .unwrap()
            .iter()
            .all(|cubin| cubin.signatures().len() == 1)
    );
}
