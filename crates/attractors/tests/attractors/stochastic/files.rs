//! What .bnd and .cfg files mean, their mistakes, and the files that a simulation writes.

use kernsmith_attractors::{
    Analysis, Error, Model, PhenotypeSampler, ReadOptions, Readout, Search, Simulation, Start, Stochastic,
    StochasticModel, TimeCourse,
};
use kernsmith_runtime::Device;

use super::{json, run, settings};

const STILL: &str = "node A { }\nnode B { }\n";

fn simulate(model: &str, configs: &[&str]) -> Result<TimeCourse, Error> {
    Stochastic::new(&StochasticModel::parse(model, configs)?).device(&Device::cpu().unwrap()).run()
}

#[test]
fn settings_have_mabosss_defaults_and_later_files_win() {
    let plain = simulate(STILL, &[]).unwrap();
    assert_eq!((plain.runs(), plain.time(), plain.tick(), plain.seed()), (10_000, 1000.0, 0.5, 0));
    assert_eq!(
        (plain.windows().len(), plain.final_phenotypes().len(), plain.is_discrete()),
        (2000, 4, false)
    );

    let first = "\u{feff}$n = 5; sample_count = $n * 200.0; $n = 1;; /* é */ MAX_TIME = 9; time_tick = .1;\r\n\
                 A.is_internal = True; B.IS_INTERNAL = TRUE; A.refstate = 0; thread_count = 4; B.istate = 1; // x";
    let course = simulate(
        STILL,
        &[first, "max_time = 0.3; B.is_internal = false; seed_pseudorandom = 7; discrete_time = 1;"],
    )
    .unwrap();
    assert_eq!(
        (course.runs(), course.windows().len(), course.seed(), course.is_discrete()),
        (1000, 2, 7, true)
    );
    assert_eq!(
        course
            .final_phenotypes()
            .map(|(pattern, it)| (pattern, it.fraction(), it.error()))
            .collect::<Vec<_>>(),
        [(&[1][..], 1.0, 0.0)]
    );

    let hidden =
        simulate(STILL, &["A.is_internal = 1; B.is_internal = 1; A.istate = -1; B.istate = 0;"]).unwrap();
    assert_eq!((hidden.final_phenotypes().next().unwrap().0, hidden.fixed_points().len()), (&[][..], 2));
}

#[test]
fn missing_rates_follow_the_logic_and_written_ones_ignore_it() {
    let model = "A : 1\nnode B { logic = 1; rate_up = 0; note = \"a \\\" b\"; }\nnode C { rate_down = 5; }\n\
                 node D { logic = 0; RATE_DOWN = 0; }\nnode E { logic = 0; rate_up = 1e308; rate_down = 0; }\nF : F";
    let config = "A.istate = 0; B.istate = 0; C.istate = 1; [D, E, F].istate = 1 [1, 0, 1], 0 [0, 0, 0]; sample_count = 50;";
    let course = simulate(model, &[config]).unwrap();
    assert_eq!(course.fixed_points().map(|it| it.0).collect::<Vec<_>>(), [[1, 0, 0, 0, 1, 1]]);
    let mut model = StochasticModel::parse(model, &[config]).unwrap();
    assert!(model.model().warnings()[0].contains("`RATE_DOWN` in line 4 has no effect"));
    let pins: Vec<_> =
        model.fix("*", 0).unwrap().model().variables().iter().map(|it| it.fixed().is_some()).collect();
    assert_eq!(pins, [false, false, false, false, false, true]);
}

#[test]
fn two_rates_near_the_largest_number_do_not_overflow() {
    let model = "node A { rate_up = B ? 0 : 1.5e308; }\nnode B { rate_up = A ? 0 : 0.5e308; }";
    let course = simulate(model, &["A.istate = 0; B.istate = 0;"]).unwrap();
    let (state, share) = course.fixed_points().next().unwrap();
    assert!(state == [1, 0] && (share.fraction() - 0.75).abs() < 4.0 * share.error());
}

#[test]
fn a_cfg_file_gives_levels_and_rates_to_other_formats() {
    let config = "$u_a = 0; a.istate = 1; [b].istate = 1 [2]; $d_b = 0; sample_count = 9;";
    let course = simulate("a = 2\nb = 0\n", &[config]).unwrap();
    assert_eq!(course.fixed_points().map(|it| it.0).collect::<Vec<_>>(), [[1, 2]]);
    assert_eq!(course.windows().next_back().unwrap().mean_level(1), 2.0);
}

#[test]
fn mistakes_have_their_line() {
    let cases = [
        ("node A {\n rate_up = B; }", "", "<model>:2:12: no node has the name `B`"),
        ("node A {\n logic = TRUE; }", "", "<model>:2:10: no node has the name `TRUE`"),
        ("node A {\n spare = 2 * $k; }", "$K = 1;", "<model>:2:14: `$k` has no value"),
        ("node A {\n rate_up = @logic; }", "", "<model>:2:12: `A` has no attribute `@logic`"),
        ("node A { x = @y;\n y = 1 + @x; }", "", "<model>:2:10: `@x` depends on itself"),
        ("node A {\n rate_up = \"fast\"; }", "", "<model>:2:12: expected a number, found text"),
        ("node A { }\nnode A { }", "", "<model>:2:6: a second node has the name `A`"),
        ("node A {\n rate_down = -1; }", "A.istate = 0;", "<model>:2:2: the rate down of `A` comes to -1"),
        ("node A {\n rate_up = !A / $k; }", "$k = 0;", "<model>:2:2: the rate up of `A` comes to inf"),
        ("node A {\n rate_up = log(A - 1); }", "", "<model>:2:2: the rate up of `A` comes to NaN"),
        ("a = 1", "\n$u_a = -3;", "<config>:2:1: the rate up of `a` comes to -3"),
        ("a = 1", "\na.istate = 3;", "<config>:2:1: `a` has the levels 0 to 2, and not 3"),
        (STILL, "\n$a = $b; $b = 1;", "<config>:2:1: `$b` has no value yet"),
        (STILL, "\nC.istate = 1;", "<config>:2:1: <model> has no variable `C`"),
        (STILL, "A.istate = 1;\n[B, A].istate = 1 [0, 0];", "<config>:2:1: a second `istate` for `A`"),
        (STILL, "\n[A, B].istate = 1 [0];", "<config>:2:19: expected 2 level(s)"),
        (STILL, "\n[A].istate = 0 [0], 0 [1];", "<config>:2:1: all the starting weights are 0"),
        (STILL, "\n[A].istate = -1 [0], 2 [1];", "<config>:2:1: a starting weight is -1"),
        (
            STILL,
            "\nmax_tme = 1;",
            "<config>:2:1: `max_tme` is not a setting of a simulation; did you mean `max_time`?",
        ),
        (STILL, "\nA.schedule = 1;", "<config>:2:3: expected `istate` or"),
        (STILL, "\nmax_time = A;", "<config>:2:12: expected a number or a `$parameter`"),
        (STILL, "\ntime_tick = 0;", "<config>:2:1: the tick must be finite and above 0"),
        (STILL, "\nsample_count = 0;", "<config>:2:1: the runs must be from 1"),
        (STILL, "\nmax_time = 1", "<config>:2:13: expected `;`"),
        (STILL, "max_time = 0.1;", "the time of 0.1 is shorter than the tick of 0.5"),
        (STILL, "max_time = 1e9;", "the time has more than 1048576 ticks"),
    ];
    for (model, config, message) in cases {
        let error = simulate(model, &[config]).unwrap_err().to_string();
        assert!(error.contains(message), "{message} is not in {error}");
    }
}

#[test]
fn bad_options_are_named() {
    let mut model = StochasticModel::parse("node A { rate_up = $speed; }\nB : A", &["$speed = 1;"]).unwrap();
    model.fix("B", 0).unwrap();
    let new = || Stochastic::new(&model).device(&Device::cpu().unwrap());
    let cases = [
        (new().parameter("sped", 1.0), "has no parameter `sped`; did you mean `speed`?"),
        (new().start("A", Start::Level(2)), "level 2 is out of range"),
        (new().start("A", Start::Weights(vec![1.0; 3])), "level 2 is out of range"),
        (new().start("A", Start::on_with(1.5)), "`A`: a starting weight is -0.5"),
        (new().start("B", Start::Level(1)), "the start gives `B` level 1, but it is fixed at 0"),
        (new().start("A", Start::Level(1)).start("A", Start::Level(0)), "`A` is given two different starts"),
        (new().start("*", Start::Level(1)).start("*", Start::Level(0)), "`*` is given two different starts"),
        (new().parameter("speed", 1.0).parameter("$speed", 2.0), "`speed` is set to two values"),
        (new().watch(["C"]), "has no variable `C`"),
        (new().time(f64::NAN), "the time must be finite"),
    ];
    for (simulation, message) in cases {
        let error = simulation.run().unwrap_err().to_string();
        assert!(error.contains(message), "{message} is not in {error}");
    }
    assert_eq!(
        ["2", "25%", "0.25"].map(|it| it.parse::<Start>().unwrap()),
        [Start::Level(2), Start::on_with(0.25), Start::on_with(0.25)]
    );
    assert!(["", "1.5", "-1", "1:x", "nan"].iter().all(|it| it.parse::<Start>().is_err()));
}

#[test]
fn a_parameter_that_nothing_reads_gets_a_warning() {
    let warnings = |model: &str, configs: &[&str], set: &[&str]| {
        let model = StochasticModel::parse(model, configs).unwrap();
        set.iter().fold(Stochastic::new(&model), |it, name| it.parameter(*name, 1.0)).warnings().unwrap()
    };
    assert_eq!(
        warnings("A, !A", &["$spare = 1;\n$u_a = 2;", "$d_A = 3;", "$x = 1; $x = 2;"], &[]),
        [
            "<config>: `$u_a` in line 2 has no effect, since nothing reads it (nor `$spare`); did you mean `$u_A`?",
            "<config>: `$x` in line 1 has no effect, since nothing reads it",
        ]
    );
    let model = "node A { rate_up = $k; }";
    let config = "$base = 1; $k = 2 * $base; $end = 3; max_time = $end; $on = 1; [A].istate = $on [1]; $nb_mutable = 0;";
    assert!(warnings(model, &[config], &["base", "end", "on"]).is_empty());
    assert_eq!(
        warnings(model, &[config], &["base", "k"]),
        ["setting `base` has no effect, since nothing reads it"]
    );
    let chain = warnings(model, &["$k = 1; $a = 1; $b = $a;"], &["a"]);
    assert!(chain.len() == 2 && chain[0].contains("`$b` in line 1") && chain[1].starts_with("setting `a`"));
}

#[test]
fn an_attribute_that_nothing_reads_gets_a_warning() {
    let text =
        "node A { speed = 2; rate_up = @speed; about = \"a\"; }\nnode B { speed = 1;\n rate_upp = 1; }";
    assert_eq!(
        StochasticModel::parse(text, &[]).unwrap().model().warnings(),
        [
            "<model>: `rate_upp` in line 3 has no effect, since nothing reads it (nor `speed`); did you mean `rate_up`?"
        ]
    );
    let plain = kernsmith_attractors::Model::parse("node A { logik = !A; }").unwrap();
    assert!(plain.warnings()[0].ends_with("did you mean `logic`?"));
}

#[test]
fn a_start_that_is_not_what_it_seems_gets_a_warning() {
    let share_on = |simulation: Stochastic| {
        let course = simulation.device(&Device::cpu().unwrap()).time(1.0).run().unwrap();
        course.windows().next().unwrap().mean_level(0)
    };
    let mut model = StochasticModel::parse(STILL, &["B.istate = 1;\nA.istate = 0.3;"]).unwrap();
    let [warning] = &Stochastic::new(&model).warnings().unwrap()[..] else { panic!("not one warning") };
    assert!(warning.starts_with("<config>: `A.istate = 0.3` in line 2 means on in every run"), "{warning}");
    assert_eq!(share_on(Stochastic::new(&model)), 1.0);

    model = StochasticModel::parse(STILL, &[warning.rsplit('`').nth(1).unwrap()]).unwrap();
    assert!((share_on(Stochastic::new(&model)) - 0.3).abs() < 0.02);

    model.fix("A", 0).unwrap().fix("*", 0).unwrap();
    let new =
        |a, b| Stochastic::new(&model).start("A", a).start("B", Start::Level(b)).start("*", Start::Level(1));
    assert!(new(Start::Level(0), 0).warnings().unwrap().is_empty());
    assert!(
        new(Start::on_with(0.9), 1).warnings().unwrap()[0].starts_with("the start of `A`, `B` has no effect")
    );
    assert_eq!(share_on(new(Start::on_with(0.9), 1)), 0.0);
}

#[test]
fn a_discrete_run_makes_the_moves_that_come_before_its_end() {
    let counter = ReadOptions::new().levels(9).parse("n = n + 1").unwrap();
    let model = StochasticModel::new(counter);
    for (time, tick, moves) in [(4.0, 1.0, 3), (4.5, 1.0, 4), (0.3, 0.1, 2), (0.9, 0.3, 2)] {
        let simulation = Stochastic::new(&model).settings(&settings(&Device::cpu().unwrap(), 1, time, tick));
        let course = simulation.discrete(true).start("n", Start::Level(0)).run().unwrap();
        assert_eq!(course.final_phenotypes().next().unwrap().0, [moves], "{time} / {tick}");
    }
}

#[test]
fn damaged_files_give_an_error_or_a_result() {
    let model =
        "node A { logic = !B ^ A; x = -log(2, 3) * exp(B); rate_up = @logic ? $k : @x < 1; }\nB : A && 1";
    let config = "$k = 2 / (1 + TRUE); [A, B].istate = $k [0, 1], .5 [1, 1]; B.is_internal = 1; // é\nseed_pseudorandom = 1;";
    let settings = settings(&Device::cpu().unwrap(), 2, 3.0, 1.0);
    let works = |model: &[u8], config: &[u8]| {
        let model = ReadOptions::new().parse_stochastic("model", model, &[("config", config)]);
        model.is_ok_and(|model| {
            let simulation = Stochastic::new(&model).settings(&settings).discrete(true);
            simulation.warnings().is_ok() && simulation.run().is_ok()
        })
    };
    testkit::fuzz(&[model], 2000, |model| works(model, config.as_bytes()));
    testkit::fuzz(&[config], 2000, |config| works(model.as_bytes(), config));
}

/// In discrete time, with one way to go, every figure is known.
fn relay() -> TimeCourse {
    let model =
        StochasticModel::parse("a = 2\nb = min(a, 1)\n", &["a.istate = 0; b.istate = 0; discrete_time = 1;"])
            .unwrap();
    run(&model, &settings(&Device::cpu().unwrap(), 4, 0.35, 0.1))
}

#[test]
fn tables_are_tidy() {
    let (mut patterns, mut levels) = (Vec::new(), Vec::new());
    relay().write_csv(&mut patterns).unwrap();
    relay().write_levels_csv(&mut levels).unwrap();
    assert_eq!(
        String::from_utf8(patterns).unwrap(),
        "time,a,b,fraction,error\n0,0,0,1.0,0.0\n0.1,2,0,1.0,0.0\n0.2,2,1,1.0,0.0\n"
    );
    let levels = String::from_utf8(levels).unwrap();
    assert!(levels.starts_with("time,variable,at_least,fraction,error\n0,a,1,0.0,0.0\n"));
    assert!(levels.ends_with("0.2,a,1,1.0,0.0\n0.2,a,2,1.0,0.0\n0.2,b,1,1.0,0.0\n0.2,b,2,0.0,0.0\n"));
}

#[test]
fn stored_bytes_read_back() {
    let course = simulate("node A { rate_up = 1; }\nB : A", &["max_time = 2; sample_count = 77;"]).unwrap();
    assert_eq!(json(&TimeCourse::from_bytes(&course.to_bytes()).unwrap()), json(&course));
    let first_version = include_str!("time_course_format_1/relay.json");
    assert_eq!(json(&TimeCourse::from_bytes(first_version.as_bytes()).unwrap()), json(&relay()));
    let later = TimeCourse::from_bytes(b"{\"version\": 2}").unwrap_err();
    assert!(later.to_string().contains("version 2 needs a later kernsmith"));
    testkit::fuzz(&[first_version], 1000, |bytes| {
        TimeCourse::from_bytes(bytes).map(|course| json(&course)).is_ok()
    });
}

#[test]
fn a_node_with_only_rates_is_refused_by_the_other_updates_until_it_is_fixed() {
    let mut rated =
        StochasticModel::parse("node A { logic = B; } node B { rate_up = 2 * A + 1; }", &[]).unwrap();
    let (model, folder) = (rated.model(), tempfile::tempdir().unwrap());
    let errors = [
        Search::new(model).run().map(drop),
        Search::new(model).sweep_time().map(drop),
        Analysis::new(model).fixed_points().map(drop),
        Simulation::new(model, [0, 0]).run().map(drop),
        PhenotypeSampler::new(model, Readout::new(model, ["A"]).unwrap()).run().map(drop),
        model.write(folder.path().join("model.bnet")).map(drop),
    ];
    for error in errors {
        assert!(error.unwrap_err().to_string().starts_with("`B` in <model> has no plain logical rule"));
    }
    let found = Analysis::new(rated.fix("B", 1).unwrap().model()).fixed_points().unwrap();
    assert_eq!(found.items()[0].state(), [1, 1]);
}

#[test]
fn reading_only_the_logic_says_that_rates_are_lost() {
    let notes = |rate: &str| {
        let model =
            Model::parse(&format!("node A {{ logic = !A; rate_up = @logic ? {rate} : 0; }}")).unwrap();
        model.notes().iter().filter(|note| note.contains("only the logic is read")).count()
    };
    assert_eq!(["1", "2.5", "$k"].map(notes), [0, 1, 1]);
}
