//! Drugs, mean levels, scores and synergies in screens, against the plain reference and answers made by hand.

use std::collections::BTreeSet;

use kernsmith_attractors::{
    Behaviour, Condition, Drug, Effect, Measure, Method, Model, Readout, Report, RowOutcome, Score, Screen,
    ScreenOptions,
};

use crate::reference::RandomModel;

/// Growth needs one of two pathways, and a third one only helps. All inputs are free.
const PATHWAYS: &str = "growth, (a | b) & (c | d)\nstress, !a & e";

fn close(ours: f64, expected: f64) -> bool {
    (ours - expected).abs() < 1e-12
}

fn scored(model: &Model, sum: &str) -> ScreenOptions {
    ScreenOptions::new().score(Score::parse(model, sum).unwrap()).pairs(true).knock_outs(true)
}

/// The score, the synergy against the best single, and that of Bliss.
fn figures(effect: &Effect) -> [Option<Measure>; 3] {
    [effect.score(), effect.best_single(), effect.bliss()]
}

#[test]
fn means_and_scores_are_those_of_the_reference_cycles() {
    let mut oscillating = 0;
    for (seed, levels) in (0..12).zip([2, 3, 4].into_iter().cycle()) {
        let mut random = RandomModel::new(seed, levels, 260);
        let (model, pinned) = (random.model(), random.fixed.clone());
        let options = ScreenOptions::new().readout(Readout::new(&model, ["v2"]).unwrap());
        let screen =
            Screen::new(&model, options.score(Score::parse(&model, "2 * v0 - v2").unwrap())).unwrap();
        let sent = |row| RowOutcome::from_bytes(&screen.run_row(row, |it| it).unwrap().to_bytes()).unwrap();
        for row in screen.assemble((0..screen.row_count()).map(sent)).unwrap().rows() {
            random.fixed.clone_from(&pinned);
            for one in row.perturbations() {
                random.fixed[one.variable().name()[1..].parse::<usize>().unwrap()] = Some(one.level());
            }
            let answer = random.answer();
            let mean = |index: usize| {
                let level = |cycle: &[Vec<u8>]| {
                    cycle.iter().map(|it| f64::from(it[index])).sum::<f64>() / cycle.len() as f64
                };
                let sum: f64 = answer.iter().map(|(basin, cycle)| *basin as f64 * level(cycle)).sum();
                sum / answer.iter().map(|(basin, _)| *basin as f64).sum::<f64>()
            };
            let (means, score) = (row.effect().means(), row.effect().score().unwrap());
            assert!(close(means[0].value(), mean(2)) && close(means[1].value(), mean(0)), "seed {seed}");
            assert!(close(score.value(), 2.0 * mean(0) - mean(2)) && score.interval().is_none());
            oscillating +=
                row.phenotypes().iter().filter(|it| it.pattern().contains(&Behaviour::Oscillating)).count();
        }
    }
    assert!(oscillating > 3, "{oscillating}");
}

#[test]
fn synergies_are_those_worked_out_by_hand() {
    let model = Model::parse(PATHWAYS).unwrap();
    let cases = [
        // 9/16 falls to 3/8 under each single. Independent ones leave 1/4, as `a` and `c` do.
        ("growth", "a knock-out + c knock-out", [0.25, 0.125, 0.0]),
        ("growth", "a knock-out + b knock-out", [0.0, 0.375, 0.25]),
        ("growth", "a knock-out + e knock-out", [0.375, 0.0, 0.0]),
        // Both raise this score, so the product runs towards its top.
        ("-growth", "a knock-out + c knock-out", [-0.25, -0.125, 0.0]),
        ("-growth", "a knock-out + b knock-out", [0.0, -0.375, -0.25]),
        // From 5/16, `a` gives -1/8 and `e` 9/16. The lowest score is -1, so Bliss expects 25/21 * 7/8 - 1.
        ("growth - stress", "a knock-out + e knock-out", [0.375, -0.5, 1.0 / 24.0 - 0.375]),
    ];
    for (sum, label, expected) in cases {
        let screen = Screen::new(&model, scored(&model, sum).only(["a", "b", "c", "e"])).unwrap();
        let (together, apart) =
            (screen.run(|it| it, |_| {}).unwrap(), screen.run_asynchronous(1, |it| it, |_| {}).unwrap());
        assert_eq!(screen.row_count(), 1 + 4 + 6);
        let place = together.rows().position(|row| row.label() == label).unwrap();
        for effect in
            [together.rows().nth(place).unwrap().effect(), apart.rows().nth(place).unwrap().effect()]
        {
            let ours = figures(effect).map(|it| it.unwrap().value());
            assert!(ours.iter().zip(expected).all(|(&a, b)| close(a, b)), "{sum}, {label}: {ours:?}");
        }
        assert!(together.rows().take(5).all(|row| figures(row.effect())[1..] == [None, None]));
    }
}

#[test]
fn sampled_intervals_cover_the_exact_values() {
    let model = Model::parse(PATHWAYS).unwrap();
    let screen = Screen::new(&model, scored(&model, "growth - 0.5 * stress").only(["a", "c"])).unwrap();
    let all = |effect: &Effect| {
        [effect.means()[0]].into_iter().chain(figures(effect).map(Option::unwrap)).collect::<Vec<_>>()
    };
    let exact = all(screen.run(|it| it, |_| {}).unwrap().rows().last().unwrap().effect());
    let mut covered = [0; 4];
    for trial in 0..300 {
        // A seed for each row makes them independent, which is the hardest case.
        let row = |row| {
            screen.run_row(row, |it| it.method(Method::Sample).samples(400).seed(4 * trial + row as u64))
        };
        let result = screen.assemble((0..4).map(|index| row(index).unwrap())).unwrap();
        for ((ours, truth), covered) in
            all(result.rows().last().unwrap().effect()).iter().zip(&exact).zip(&mut covered)
        {
            let (low, high) = ours.interval().unwrap();
            *covered += usize::from((low..=high).contains(&truth.value()));
        }
    }
    assert!(covered.iter().all(|count| (273..=295).contains(count)), "{covered:?}");
}

#[test]
fn a_score_is_read_as_people_write_it() {
    let model = Model::parse("IL-2 = IL AND Ca2+\n3MBz = NOT E").unwrap();
    for (text, expected) in [
        ("IL-2-IL", "IL-2 - IL"),
        (" -Ca2+ + 2E \u{2212} 1e-1*3MBz", "-Ca2+ + 2 * E - 0.1 * 3MBz"),
        ("IL - 2 E + IL * .5", "1.5 * IL - 2 * E"),
        ("3MBz + -3 * E", "3MBz - 3 * E"),
    ] {
        assert_eq!(Score::parse(&model, text).unwrap().to_string(), expected);
    }
    for (text, message) in [
        ("", "needs a variable"),
        ("E - E", "is not 0"),
        ("E IL", "`IL` needs a + or -"),
        ("E * IL", "weighted sum"),
        ("E / 2", "weighted sum"),
        ("E + 1", "lacks a variable"),
        ("1e999 E", "the weight inf"),
        ("E - il", "did you mean `IL`?"),
    ] {
        let error = Score::parse(&model, text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn a_drug_pins_all_its_targets_whatever_else_pins_them() {
    let mut model = Model::parse("levels: 3\nout = min(a, b)\nother = c").unwrap();
    model.fix("a", 2).unwrap();
    let drugs = [
        Drug::new("weak").target("a", 1),
        Drug::new("strong").target("a", 0).target("c", 2),
        Drug::new("booster").target("c", 2),
    ];
    let options = || ScreenOptions::new().pairs(true).conditions([Condition::new("fed").fix("b", 2)]);
    let result = Screen::new(&model, options().drugs(drugs.clone())).unwrap().run(|it| it, |_| {}).unwrap();
    let rows: Vec<_> = result
        .rows()
        .map(|row| (row.label(), row.effect().means().iter().map(Measure::value).collect::<Vec<_>>()))
        .collect();
    let expected = [
        ("unperturbed", [2.0, 1.0]),
        ("weak", [1.0, 1.0]),
        ("strong", [0.0, 2.0]),
        ("booster", [2.0, 2.0]),
        ("weak + booster", [1.0, 2.0]),
        ("strong + booster", [0.0, 2.0]),
    ];
    assert_eq!(rows, expected.map(|(label, means)| (label.to_owned(), means.to_vec())));
    let weak = &result.rows().nth(1).unwrap().perturbations()[0];
    assert_eq!((weak.drug(), weak.kind()), (Some("weak"), "partial"));

    let mixed = Screen::new(&model, options().drugs(drugs.clone()).only(["c"]).knock_outs(true)).unwrap();
    assert_eq!(mixed.run(|it| it, |_| {}).unwrap().rows().nth(6).unwrap().label(), "weak + c knock-out");
    assert!(mixed.assemble(result.outcomes()).is_err());
    for (drugs, message) in [
        (vec![drugs[0].clone(), drugs[0].clone()], "two drugs have the name `weak`"),
        (vec![Drug::new("water")], "`water` has no target"),
        (vec![drugs[0].clone().target("a", 0)], "the target `a` twice"),
        (vec![Drug::new("x").target("a", 3)], "out of range"),
    ] {
        assert!(Screen::new(&model, options().drugs(drugs)).unwrap_err().to_string().contains(message));
    }
}

#[test]
fn a_table_of_drugs_is_read_in_either_layout() {
    let mut model = Model::parse("levels: 3\nout = min(a, b)").unwrap();
    model.fix("a", 2).unwrap();
    let expected = [Drug::new("5Z").target("a", 0).target("b", 0), Drug::new("PI 103").target("b", 1)];
    for text in [
        "drug,target,level\n5Z,a,0\nPI 103,b,1\n5Z,b,0\n",
        "\u{feff}Our panel\r\n\r\nLevel;Drug;Targets;Notes\r\n;5Z;a, b;wide\r\n1.0;PI 103;b\r\n",
        "name\ttarget\tlevel\n5Z\ta;b\nPI 103\tb\t1",
        "a,b,drug\n0,0,5Z\n,1,PI 103\n",
    ] {
        assert_eq!(Drug::parse_all(&model, text).unwrap(), expected, "{text}");
    }
    for (text, message) in [
        ("drug,target\nx,A\n", "2:3: <model> has no variable `A`"),
        ("drug,target\nx,a,b\n", "needs quotes"),
        ("drug,target,level\nx,a,3\n", "out of range"),
        ("drug,target,level\nx,a,1\nx,a,0\n", "give each dose a name"),
        ("drug,target,effect\nx,a,activates\n", "found `effect`"),
        ("target\na\n", "no column `drug`"),
        ("drug,target\nx,\n", "needs a drug's name and a target"),
        ("drug,target\nx,a\nX,b\n", "nearly that of an earlier drug"),
        ("drug,target\n", "no drugs"),
        ("drug,a\nx,0\nx,1\n", "a second drug"),
    ] {
        let error = Drug::parse_all(&model, text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn the_figure_of_pairs_gives_both_synergies() {
    let model = Model::parse(PATHWAYS).unwrap();
    let screen = Screen::new(&model, scored(&model, "growth").only(["a", "b"])).unwrap();
    let (together, apart) =
        (screen.run(|it| it, |_| {}).unwrap(), screen.run_asynchronous(1, |it| it, |_| {}).unwrap());
    for report in [Report::of_screen(&together), Report::of_asynchronous_screen(&apart)] {
        let figures = report.figures();
        let pairs = figures.iter().find(|it| it.name() == "screen-pairs").unwrap().svg();
        assert!(pairs.contains("a knock-out + b knock-out: score 0, best single 0.375, Bliss 0.25"));
        assert!(pairs.contains(">0.25</text>"));
    }
}

#[test]
fn no_heading_of_a_table_comes_twice() {
    let model = Model::parse("count, states\nresult, count\nmean_count, share").unwrap();
    let readout = Readout::new(&model, ["count", "states", "result", "mean_count"]).unwrap();
    let screen = Screen::new(&model, ScreenOptions::new().readout(readout.clone()).only(["count"])).unwrap();
    let mut tables = [const { Vec::new() }; 4];
    screen.run(|it| it, |_| {}).unwrap().write_csv(&mut tables[0]).unwrap();
    screen.run_asynchronous(1, |it| it, |_| {}).unwrap().write_csv(&mut tables[1]).unwrap();
    let analysis = kernsmith_attractors::Analysis::new(&model);
    for (analysis, table) in [analysis.clone(), analysis.readout(&readout)].iter().zip(&mut tables[2..]) {
        kernsmith_attractors::Listing::write_csv(&[analysis.attractors().unwrap()], table).unwrap();
    }
    for table in tables {
        let headings = csv::Reader::from_reader(&table[..]).headers().unwrap().clone();
        assert_eq!(headings.iter().collect::<BTreeSet<_>>().len(), headings.len(), "{headings:?}");
        assert!(headings.iter().any(|heading| heading == "result (variable)"));
    }
}
