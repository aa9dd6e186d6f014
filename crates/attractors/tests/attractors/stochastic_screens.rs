//! Screens under stochastic update, against single simulations and answers made by hand.

use kernsmith_attractors::{
    Behaviour, Condition, Drug, Readout, RowOutcome, Score, Screen, ScreenOptions, ScreenResult, Start,
    Stochastic, StochasticModel,
};

/// Each of two pathways kills at its own rate, and `Guard` halves both.
const MODEL: &str = "node A { rate_up = 0; } node B { rate_up = 0; } node Guard { rate_up = 0; }
                     node Alive { rate_down = ($a * !A + $b * !B) / (1 + Guard); }";
const CONFIG: &str = "$a = 0.2; $b = 0.5; max_time = 2; sample_count = 3000; seed_pseudorandom = 5;
                      A.istate = 1; B.istate = 1; Alive.istate = 1; A.is_internal = 1; B.is_internal = 1;";

fn json(result: &ScreenResult) -> Vec<u8> {
    let mut bytes = Vec::new();
    result.write_json(&mut bytes).unwrap();
    bytes
}

#[test]
fn one_kernel_gives_each_row_the_end_of_its_own_simulation() {
    let (model, folder) = (StochasticModel::parse(MODEL, &[CONFIG]).unwrap(), tempfile::tempdir().unwrap());
    let device = testkit::device_with(
        kernsmith_runtime::DeviceOptions::new().cuda_path_on_cpu(true).emit_source(folder.path()),
    );
    let conditions = [Condition::new("guarded").fix("Guard", 1), Condition::new("any")];
    let drugs = [Drug::new("both").target("A", 0).target("Guard", 0)];
    let options = ScreenOptions::new().conditions(conditions.clone()).drugs(drugs).only(["B"]).pairs(true);
    let screen = Screen::of_stochastic(&model, options).unwrap();
    assert_eq!(screen.readout(), &Readout::new(model.model(), ["Guard", "Alive"]).unwrap());
    let mut done = 0;
    let result =
        screen.run_stochastic(&model, |it| it.device(&device).runs(200), |rows| done = rows).unwrap();
    assert_eq!((done, result.rows().len(), result.time()), (12, 12, Some(2.0)));
    for row in result.rows() {
        let mut pinned = model.clone();
        let condition = conditions.iter().find(|it| Some(it.name()) == row.condition()).unwrap();
        let own = row.perturbations().iter().map(|one| (one.variable().name(), one.level().into()));
        for (name, level) in condition.levels().chain(own) {
            pinned.fix(name, level).unwrap();
        }
        let course = Stochastic::new(&pinned).device(&device).runs(200).run().unwrap();
        let steady = |levels: &[u8]| levels.iter().copied().map(Behaviour::Steady).collect::<Vec<_>>();
        let expected: Vec<_> =
            course.final_phenotypes().map(|(levels, share)| (steady(levels), share.fraction())).collect();
        let ours: Vec<_> = row.phenotypes().iter().map(|it| (it.pattern().to_vec(), it.fraction())).collect();
        assert_eq!(ours, expected, "{}", row.label());
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_cfg_file_may_read_a_parameter_that_only_the_caller_sets() {
    let config = "$a = 2 * $dose; $b = 0; $hide = 1; A.is_internal = $hide; max_time = 50; Alive.istate = 1;";
    let model = StochasticModel::parse(MODEL, &[config]).unwrap();
    let screen = Screen::of_stochastic(&model, ScreenOptions::new().only(["A"]).knock_outs(true)).unwrap();
    assert_eq!(screen.readout(), &Readout::new(model.model(), ["B", "Guard", "Alive"]).unwrap());
    for (dose, alive) in [(0.0, 1.0), (1.0, 0.0)] {
        let result = screen.run_stochastic(&model, |it| it.parameter("dose", dose).runs(20), |_| {}).unwrap();
        assert_eq!(result.rows().last().unwrap().effect().means()[2].value(), alive);
    }
}

#[test]
fn a_bad_rate_names_its_row() {
    let model = "node A { } node B { } node C { } node D { rate_up = 1 / (A + B + C); }";
    let model = StochasticModel::parse(model, &["[A, B, C, D].istate = 1 [1, 1, 1, 0];"]).unwrap();
    let conditions = [Condition::new("fed"), Condition::new("starved").fix("A", 0)];
    let options = ScreenOptions::new().conditions(conditions).knock_outs(true).pairs(true);
    let screen = Screen::of_stochastic(&model, options).unwrap();
    let kernel = testkit::device_with(kernsmith_runtime::DeviceOptions::new().cuda_path_on_cpu(true));
    for device in [kernsmith_runtime::Device::cpu().unwrap(), kernel] {
        let error =
            screen.run_stochastic(&model, |it| it.device(&device).runs(3), |_| {}).unwrap_err().to_string();
        assert!(error.contains("<model>:1:43: the rate up of `D` comes to inf"), "{error}");
        assert!(error.ends_with("the row `B knock-out + C knock-out` under condition `starved`"), "{error}");
    }
}

#[test]
fn rows_run_apart_assemble_unless_their_runs_differ() {
    let model = StochasticModel::parse(MODEL, &[CONFIG]).unwrap();
    let screen = Screen::of_stochastic(&model, ScreenOptions::new().knock_outs(true)).unwrap();
    let part = |rows: &[usize], seed| {
        let outcomes = screen.run_stochastic_rows(&model, rows, |it| it.seed(seed), |_| {}).unwrap();
        outcomes.iter().map(|row| RowOutcome::from_bytes(&row.to_bytes()).unwrap()).collect::<Vec<_>>()
    };
    let whole = screen.run_stochastic(&model, |it| it, |_| {}).unwrap();
    assert_eq!(
        json(&screen.assemble([part(&[4, 1], 5), part(&[0, 3, 2], 5)].concat()).unwrap()),
        json(&whole)
    );
    let edited = StochasticModel::parse(MODEL, &[CONFIG, "$unused = 1;"]).unwrap();
    let others = [
        Ok(part(&[4, 1], 6)),
        screen.run_stochastic_rows(&model, &[4, 1], |it| it.runs(7), |_| {}),
        screen.run_stochastic_rows(&model, &[4, 1], |it| it.discrete(true), |_| {}),
        screen.run_stochastic_rows(&model, &[4, 1], |it| it.start("Guard", Start::Level(0)), |_| {}),
        screen.run_stochastic_rows(&edited, &[4, 1], |it| it, |_| {}),
    ];
    for other in others {
        let error = screen.assemble([other.unwrap(), part(&[0, 3, 2], 5)].concat()).unwrap_err();
        assert!(error.to_string().contains("row 1 of the screen has another update or other settings"));
    }
    assert!(screen.assemble_asynchronous(whole.outcomes()).is_err());
    assert!(screen.run_stochastic_rows(&model, &[5], |it| it, |_| {}).is_err());
    assert!(screen.run_stochastic(&StochasticModel::parse("A, A", &[]).unwrap(), |it| it, |_| {}).is_err());
}

#[test]
fn independent_drugs_have_no_bliss_synergy_and_the_intervals_say_so() {
    let model = StochasticModel::parse(MODEL, &[CONFIG]).unwrap();
    let options = ScreenOptions::new().only(["A", "B"]).knock_outs(true).pairs(true);
    let screen =
        Screen::of_stochastic(&model, options.score(Score::parse(model.model(), "Alive").unwrap())).unwrap();
    let (both, b_alone) = ((-1.4f64).exp(), (-1f64).exp());
    let mut covered = [0; 3];
    for seed in 0..200 {
        let result = screen
            .run_stochastic(&model, |it| it.seed(seed).runs(500).start("Guard", Start::Level(0)), |_| {})
            .unwrap();
        let pair = result.rows().last().unwrap().effect();
        let truths = [(pair.score(), both), (pair.bliss(), 0.0), (pair.best_single(), b_alone - both)];
        for ((ours, truth), covered) in truths.into_iter().zip(&mut covered) {
            let (low, high) = ours.unwrap().interval().unwrap();
            assert!(high - low < 0.15);
            *covered += usize::from((low..=high).contains(&truth));
        }
    }
    // Rows share their random numbers, so the synergies' intervals are wider than they need be.
    assert!(
        (180..=198).contains(&covered[0]) && covered[1..].iter().all(|&count| count >= 184),
        "{covered:?}"
    );
}
