//! Readouts, screens and simulations, against the plain reference.

use std::collections::BTreeMap;

use kernsmith_attractors::{
    Behaviour, Condition, Error, Method, Model, Readout, RowOutcome, Screen, ScreenOptions, ScreenResult,
    Simulation,
};
use kernsmith_runtime::{CancelToken, DeviceOptions};

use crate::reference::RandomModel;

const READOUT: [usize; 2] = [2, 0];
const SWITCH: &str = "a, !b | u\nb, !a\nout, a & !b";

fn run(screen: &Screen) -> ScreenResult {
    screen.run(|search| search, |_| {}).unwrap()
}

fn json(result: &ScreenResult) -> Vec<u8> {
    let mut bytes = Vec::new();
    result.write_json(&mut bytes).unwrap();
    bytes
}

fn basins_by_pattern(random: &RandomModel) -> BTreeMap<Vec<Behaviour>, u128> {
    let mut basins = BTreeMap::new();
    for (basin, cycle) in random.answer() {
        let behaviour = |index: usize| match cycle.iter().all(|state| state[index] == cycle[0][index]) {
            true => Behaviour::Steady(cycle[0][index]),
            false => Behaviour::Oscillating,
        };
        *basins.entry(READOUT.map(behaviour).to_vec()).or_default() += basin;
    }
    basins
}

#[test]
fn every_row_has_the_reference_shares_and_changes() {
    for (seed, levels) in (0..12).zip([2, 3, 4].into_iter().cycle()) {
        let mut random = RandomModel::new(seed, levels, 260);
        let (model, pinned) = (random.model(), random.fixed.clone());
        let readout = Readout::new(&model, READOUT.map(|index| format!("v{index}"))).unwrap();
        let result = run(&Screen::new(&model, ScreenOptions::new().readout(readout).pairs(true)).unwrap());
        let free = pinned.iter().filter(|level| level.is_none()).count();
        let labels: std::collections::BTreeSet<_> = result.rows().map(|row| row.label()).collect();
        assert_eq!((labels.len(), result.rows().len()), (1 + 2 * free * free, 1 + 2 * free * free));

        let before = basins_by_pattern(&random);
        for row in result.rows() {
            random.fixed.clone_from(&pinned);
            for one in row.perturbations() {
                assert_eq!(u32::from(one.level()), if one.kind() == "knock-out" { 0 } else { levels - 1 });
                random.fixed[one.variable().name()[1..].parse::<usize>().unwrap()] = Some(one.level());
            }
            let after = basins_by_pattern(&random);
            let share = |basins: &BTreeMap<_, u128>, pattern: &[Behaviour]| {
                *basins.get(pattern).unwrap_or(&0) as f64 / basins.values().sum::<u128>() as f64
            };
            let changes = row.changes();
            assert_eq!(
                changes.len(),
                after.len() + before.keys().filter(|lost| !after.contains_key(*lost)).count()
            );
            let mut shift = 0.0;
            for change in changes {
                let pattern = change.phenotype().pattern();
                assert_eq!(
                    change.phenotype().basin(),
                    Some(&after.get(pattern).copied().unwrap_or(0).into())
                );
                let difference = share(&after, pattern) - share(&before, pattern);
                assert!((change.difference() - difference).abs() < 1e-12, "seed {seed}, {}", row.label());
                shift += difference.max(0.0);
            }
            assert!(row.is_exact() && (row.shift().unwrap() - shift).abs() < 1e-12);
        }
    }
}

#[test]
fn each_condition_has_its_own_baseline_and_spares_what_it_pins() {
    let model = Model::parse(SWITCH).unwrap();
    let conditions = [Condition::new("on").fix("u", 1), Condition::new("free")];
    let result =
        run(&Screen::new(&model, ScreenOptions::new().conditions(conditions).only(["u", "a"])).unwrap());
    assert_eq!(result.readout(), &Readout::new(&model, ["out"]).unwrap());
    let rows: Vec<_> = result
        .rows()
        .map(|row| format!("{}: {} {}", row.condition().unwrap(), row.label(), row.shift().unwrap()))
        .collect();
    let expected = [
        "on: unperturbed 0",
        "on: a knock-out 1",
        "on: a over-expression 0",
        "free: unperturbed 0",
        "free: u knock-out 0.375",
        "free: u over-expression 0.375",
        "free: a knock-out 0.625",
        "free: a over-expression 0.375",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn a_chosen_variable_that_is_never_free_is_an_error() {
    let mut model = Model::parse(SWITCH).unwrap();
    let only = || ScreenOptions::new().only(["a", "u"]);
    let pinning = [Condition::new("on").fix("u", 1), Condition::new("off").fix("u", 0)];
    let error = Screen::new(&model, only().conditions(pinning)).unwrap_err();
    assert_eq!(error.to_string(), "the screen cannot perturb `u`: every condition pins it");
    let error = Screen::new(model.fix("u", 1).unwrap(), only()).unwrap_err();
    assert_eq!(error.to_string(), "the screen cannot perturb `u`: it is fixed");
}

#[test]
fn a_perturbation_without_effect_shifts_nothing_however_many_states_there_are() {
    for width in 34..46 {
        let idle: String = (0..width).map(|index| format!("idle{index} = 0\n")).collect();
        let model = Model::parse(&format!("a = max(a, b)\nb = min(b, c)\nc = c^2\n{idle}")).unwrap();
        let options = ScreenOptions::new().readout(Readout::new(&model, ["a"]).unwrap()).only(["idle0"]);
        assert!(run(&Screen::new(&model, options).unwrap()).rows().all(|row| row.shift() == Some(0.0)));
    }
}

#[test]
fn rows_run_apart_and_in_any_order_assemble_to_the_same_result() {
    let model = Model::parse(SWITCH).unwrap();
    let screen = Screen::new(&model, ScreenOptions::new()).unwrap();
    let sent = |index| screen.run_row(index, |search| search).unwrap().to_bytes();
    let outcomes: Vec<_> =
        (0..screen.row_count()).rev().map(|index| RowOutcome::from_bytes(&sent(index)).unwrap()).collect();
    assert_eq!(json(&screen.assemble(outcomes.clone()).unwrap()), json(&run(&screen)));
    let page = |result| kernsmith_attractors::Report::of_screen(&result).html();
    assert_eq!(page(screen.assemble(outcomes.clone()).unwrap()), page(run(&screen)));
    assert_eq!(json(&screen.assemble(run(&screen).outcomes()).unwrap()), json(&run(&screen)));

    let other = Screen::new(&Model::parse(&SWITCH.replace('|', "&")).unwrap(), ScreenOptions::new()).unwrap();
    let failures = [
        (screen.assemble(outcomes[1..].to_vec()), "row 8 of the screen is missing"),
        (screen.assemble([&outcomes[..], &outcomes[..1]].concat()), "row 8 of the screen is there twice"),
        (other.assemble(outcomes), "another model"),
    ];
    for (outcome, message) in failures {
        assert!(outcome.unwrap_err().to_string().contains(message), "{message}");
    }
    assert!(RowOutcome::from_bytes(&sent(0)[..40]).is_err() && screen.run_row(9, |search| search).is_err());
}

#[test]
fn sampled_rows_are_labelled_and_nothing_is_compiled() {
    let ring: String =
        (0..40).map(|index| format!("g{index}, g{} & g{}\n", (index + 1) % 40, (index + 2) % 40)).collect();
    let screen = Screen::new(&Model::parse(&ring).unwrap(), ScreenOptions::new().only(["g0"])).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let device = DeviceOptions::new()
        .cuda_path_on_cpu(true)
        .emit_source(folder.path())
        .open(kernsmith_runtime::DeviceId::Cpu)
        .unwrap();
    let exact = screen.run(|search| search.device(&device), |_| {}).unwrap();
    let sampled =
        screen.run(|search| search.device(&device).method(Method::Sample).samples(500), |_| {}).unwrap();
    assert!(exact.rows().all(|row| row.is_exact()) && folder.path().read_dir().unwrap().next().is_none());
    for row in sampled.rows() {
        let largest = &row.phenotypes()[0];
        assert_eq!((row.is_exact(), row.samples(), largest.basin()), (false, Some(500), None));
        assert!(largest.interval().is_some_and(|(low, high)| (0.98..1.0).contains(&low) && high > 0.999));
    }
    let mut csv = Vec::new();
    sampled.write_csv(&mut csv).unwrap();
    assert!(String::from_utf8(csv).unwrap().lines().skip(1).all(|line| line.contains(",sampled,")));
    assert!(matches!(screen.run(|search| search.method(Method::Sweep), |_| {}), Err(Error::Setting { .. })));
}

#[test]
fn a_row_past_a_limit_does_not_lose_the_others() {
    // With `open` held on, 21 variables keep their level.
    let latches: String = (0..21).map(|index| format!("g{index}, g{index} & open\n")).collect();
    let model = Model::parse(&format!("open, 0\n{latches}")).unwrap();
    let result = run(&Screen::new(&model, ScreenOptions::new().only(["open"])).unwrap());
    let refused: Vec<_> = result.rows().map(|row| (row.refusal().is_some(), row.shift())).collect();
    assert_eq!(refused, [(false, Some(0.0)), (false, Some(0.0)), (true, None)]);
}

#[test]
fn a_screen_reports_each_row_and_stops_when_cancelled() {
    let screen =
        Screen::new(&RandomModel::new(0, 2, 1 << 14).model(), ScreenOptions::new().pairs(true)).unwrap();
    let (token, mut seen) = (CancelToken::new(), Vec::new());
    let on_row = |done| {
        seen.push(done);
        if done == 3 {
            token.cancel();
        }
    };
    assert!(matches!(screen.run(|search| search.cancel_token(&token), on_row), Err(Error::Cancelled)));
    assert!(seen.starts_with(&[1, 2, 3]) && seen.len() < screen.row_count());
}

#[test]
fn a_trajectory_follows_the_reference_until_a_state_comes_back() {
    for (seed, levels) in (0..40).zip([2, 3, 5].into_iter().cycle()) {
        let random = RandomModel::new(seed, levels, if levels == 2 { u64::MAX } else { 1 << 16 });
        let mut rng = fastrand::Rng::with_seed(seed);
        let start: Vec<u8> =
            random.fixed.iter().map(|fixed| fixed.unwrap_or(rng.u32(..levels) as u8)).collect();
        let mut path = vec![start.clone()];
        let transient = loop {
            let next = random.successor(path.last().unwrap());
            match path.iter().position(|state| *state == next) {
                Some(place) => break place,
                None => path.push(next),
            }
        };
        let trajectory = Simulation::new(&random.model(), start).run().unwrap();
        assert_eq!(trajectory.states().collect::<Vec<_>>(), path);
        assert_eq!(
            (trajectory.transient(), trajectory.period()),
            (Some(transient), Some(path.len() - transient))
        );
    }
}

#[test]
fn a_wide_model_is_simulated_and_a_walk_can_be_cut_short() {
    let ring: String = (0..1000).map(|index| format!("g{index}, g{}\n", (index + 999) % 1000)).collect();
    let model = Model::parse(&ring).unwrap();
    let walk =
        |steps| Simulation::new(&model, model.parse_state("g0=1").unwrap()).steps(steps).run().unwrap();
    assert_eq!((walk(1000).period(), walk(999).period(), walk(5).states().len()), (Some(1000), None, 6));
    assert!(walk(1000).states().enumerate().all(|(step, state)| state[step] == 1));
}

#[test]
fn a_state_is_read_by_position_or_by_name() {
    let mut model = Model::parse("a = b\nb = c\nc = a").unwrap();
    model.fix("c", 2).unwrap();
    for text in ["1,0,2", "102", "[1, 0, 2]", " 1 0 2 ", "a=1", "a = 1, c=2", "b=0 *=1", "a=1,"] {
        assert_eq!(model.parse_state(text).unwrap(), [1, 0, 2], "{text}");
    }
    let mistakes = [
        ("1,0", "needs 3 levels, found 2"),
        ("", "found 0"),
        ("302", "out of range"),
        ("100", "fixed at 2"),
        ("a=1,a=2", "two levels"),
        ("a=1,b", "expected NAME=LEVEL"),
        ("A=1", "did you mean `a`?"),
        ("a=-1", "whole number"),
        ("a,b", "NAME=LEVEL"),
    ];
    for (text, message) in mistakes {
        assert!(model.parse_state(text).unwrap_err().to_string().contains(message), "{text}");
    }
}
