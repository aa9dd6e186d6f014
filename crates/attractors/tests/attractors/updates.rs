//! Synchronous cycles and screens under asynchronous update, against an explicit graph.

use std::collections::BTreeMap;
use std::time::Duration;

use kernsmith_attractors::{
    Analysis, Behaviour, BigUint, Error, Landscape, Method, Methods, Model, Overlap, Readout, Screen,
    ScreenOptions, Search,
};

use crate::asynchronous::{Graph, hard_model, random_tables};
use crate::reference::RandomModel;

fn overlaps(landscape: &Landscape) -> Vec<Option<Overlap>> {
    landscape.attractors().map(|attractor| attractor.asynchronous()).collect()
}

#[test]
fn each_cycle_says_whether_it_lies_in_an_attractor_of_the_graph() {
    let mut seen = Vec::new();
    for seed in 0..400 {
        let (model, graph) = if seed % 4 > 0 {
            random_tables(seed)
        } else {
            let random = RandomModel::new(seed, 3, 130);
            (random.model(), Graph::of(&random.model(), |state| random.successor(state)))
        };
        let held: Vec<_> = graph.attractors().iter().flatten().map(|&it| graph.states[it].clone()).collect();
        let landscape = Search::new(&model).method(Method::Table).run().unwrap();
        assert!(overlaps(&landscape).iter().all(Option::is_none));
        let checked = Analysis::new(&model).check_asynchronous(landscape).unwrap();
        for cycle in checked.attractors() {
            let expected = match cycle.states().filter(|state| held.contains(state)).count() {
                0 => Overlap::Outside,
                count if count == cycle.period() => Overlap::Inside,
                _ => Overlap::Partly,
            };
            assert_eq!(cycle.asynchronous(), Some(expected), "seed {seed}");
            seen.extend((cycle.period() > 1).then_some(expected));
        }
        assert_eq!(overlaps(&Landscape::from_bytes(&checked.to_bytes()).unwrap()), overlaps(&checked));
    }
    assert!(seen.contains(&Overlap::Inside) && seen.contains(&Overlap::Outside));
}

#[test]
fn a_cycle_may_lie_partly_in_an_attractor_or_stay_unknown() {
    let landscape = Search::new(&Model::parse("a, !a").unwrap()).method(Method::Table).run().unwrap();
    // Both turn on together, but never one at a time.
    let model = Model::parse("a, !a & !b\nb, !a & !b").unwrap();
    assert!(matches!(Analysis::new(&model).check_asynchronous(landscape), Err(Error::OtherModel { .. })));

    let check = |methods| {
        let landscape = Search::new(&model).method(Method::Table).run().unwrap();
        overlaps(&Analysis::new(&model).methods(methods).check_asynchronous(landscape).unwrap())
    };
    assert_eq!(check(Methods::default()), [Some(Overlap::Partly)]);
    let none = Methods { split: false, walk: false, explicit: false, symbolic: false };
    assert_eq!(check(none), [Some(Overlap::Unknown)]);
}

#[test]
fn each_row_of_a_screen_allows_the_phenotypes_of_its_graph() {
    let mut kinds = BTreeMap::<&str, usize>::new();
    for seed in 0..40 {
        let random = RandomModel::new(seed, 2 + (seed % 2) as u32, 64);
        let model = random.model();
        let (names, last): (Vec<_>, _) =
            (model.variables().iter().map(|it| it.name()).collect(), model.variables().len() - 1);
        let readout = Readout::new(&model, [names[last]]).unwrap();
        let screen = Screen::new(&model, ScreenOptions::new().readout(readout).pairs(seed % 8 == 0)).unwrap();
        let result = screen.run_asynchronous(2, |analysis| analysis, |_| {}).unwrap();
        let mut before = BTreeMap::new();
        for row in result.rows() {
            let mut pinned = model.clone();
            for one in row.perturbations() {
                pinned.fix(one.variable().name(), one.level().into()).unwrap();
            }
            let graph = Graph::of(&pinned, |state| {
                let next = random.successor(state).into_iter().zip(pinned.variables());
                next.map(|(level, variable)| variable.fixed().unwrap_or(level)).collect()
            });
            let mut counts = BTreeMap::<Behaviour, BigUint>::new();
            let mut middles = Vec::new();
            for (low, high) in graph.attractors().iter().map(|set| graph.pattern(set)[last]) {
                middles.push(f64::from(low + high) / 2.0);
                let behaviour = if low == high { Behaviour::Steady(low) } else { Behaviour::Oscillating };
                *counts.entry(behaviour).or_default() += 1u8;
            }
            let mean = middles.iter().sum::<f64>() / middles.len() as f64;
            assert_eq!(row.effect().means()[0].value(), mean, "seed {seed}, {}", row.label());
            if row.perturbations().is_empty() {
                before = counts.clone();
            }
            let expected = |behaviour: &Behaviour| {
                let (now, then) = (counts.get(behaviour).cloned(), before.get(behaviour).cloned());
                let kind = if now.is_none() {
                    "lost"
                } else if then.is_none() {
                    "gained"
                } else {
                    "kept"
                };
                (*behaviour, (now.unwrap_or_default(), then.unwrap_or_default(), kind))
            };
            let expected: BTreeMap<_, _> = counts.keys().chain(before.keys()).map(expected).collect();
            let changes = row.changes().into_iter();
            let ours: BTreeMap<_, _> = changes
                .map(|it| (it.pattern()[0], (it.count().clone(), it.unperturbed().clone(), it.kind())))
                .collect();
            assert_eq!((&ours, row.is_exact()), (&expected, true), "seed {seed}, {}", row.label());
            ours.values().for_each(|it| *kinds.entry(it.2).or_default() += 1);
        }
    }
    assert!(kinds.len() == 3 && kinds.values().all(|&count| count > 20), "{kinds:?}");
}

#[test]
fn an_incomplete_row_claims_no_loss() {
    let model = hard_model();
    let options = ScreenOptions::new().readout(Readout::new(&model, ["hard"]).unwrap()).only(["hard"]);
    let screen = Screen::new(&model, options).unwrap();
    let result = screen.run_asynchronous(2, |it| it.time_limit(Duration::from_millis(300)), |_| {}).unwrap();
    let rows: Vec<_> = result.rows().collect();
    assert_eq!([rows[0].is_exact(), rows[2].is_exact()], [false, false]);
    let off = rows[2].changes().into_iter().find(|it| it.pattern() == [Behaviour::Steady(0)]).unwrap();
    assert_eq!((off.kind(), rows[2].effect().means()), ("unknown", &[][..]));
}
