//! The asynchronous analyses, with each method on its own, against an explicit graph and the corpus.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use kernsmith_attractors::{Analysis, Behaviour, BigUint, Error, Listing, Methods, Model, Readout, Stepwise};
use kernsmith_runtime::CancelToken;
use serde_json::{Value, json};

use crate::reference::RandomModel;

type Pattern = Vec<(u8, u8)>;

const ALL: Methods = Methods { split: true, walk: true, explicit: true, symbolic: true };
const NONE: Methods = Methods { split: false, walk: false, explicit: false, symbolic: false };

/// Every state with its successors.
pub struct Graph {
    whole: Pattern,
    pub states: Vec<Vec<u8>>,
    next: Vec<Vec<usize>>,
}

fn product<T: Clone>(choices: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    choices.fold(vec![Vec::new()], |lists, choices| {
        lists
            .iter()
            .flat_map(|list| choices.iter().map(|it| [&list[..], std::slice::from_ref(it)].concat()))
            .collect()
    })
}

fn holds(space: &[(u8, u8)], state: &[u8]) -> bool {
    space.iter().zip(state).all(|((low, high), level)| (low..=high).contains(&level))
}

fn is_within(inner: &[(u8, u8)], outer: &[(u8, u8)]) -> bool {
    inner.iter().zip(outer).all(|(inner, outer)| outer.0 <= inner.0 && inner.1 <= outer.1)
}

impl Graph {
    /// `successor` updates all variables at once.
    pub fn of(model: &Model, successor: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        let range =
            |it: &kernsmith_attractors::Variable| it.fixed().map_or((0, it.levels() - 1), |it| (it, it));
        let whole: Pattern = model.variables().iter().map(range).collect();
        let states = product(whole.iter().map(|&(low, high)| (low..=high).collect()));
        let steps = |state: &Vec<u8>| {
            let step = |(index, level)| [&state[..index], &[level], &state[index + 1..]].concat();
            successor(state)
                .into_iter()
                .enumerate()
                .map(|it| states.binary_search(&step(it)).unwrap())
                .collect()
        };
        Self { whole, next: states.iter().map(steps).collect(), states }
    }

    pub fn attractors(&self) -> BTreeSet<Vec<usize>> {
        let reach = |start: usize| {
            let (mut seen, mut open) = (vec![false; self.states.len()], vec![start]);
            while let Some(at) = open.pop() {
                if !std::mem::replace(&mut seen[at], true) {
                    open.extend(&self.next[at]);
                }
            }
            (0..seen.len()).filter(|&it| seen[it]).collect::<Vec<_>>()
        };
        let sets: Vec<_> = (0..self.states.len()).map(reach).collect();
        sets.iter().filter(|set| set.iter().all(|&it| sets[it].len() == set.len())).cloned().collect()
    }

    pub fn pattern(&self, set: &[usize]) -> Pattern {
        let levels = |index: usize| set.iter().map(move |&it| self.states[it][index]);
        (0..self.whole.len())
            .map(|index| (levels(index).min().unwrap(), levels(index).max().unwrap()))
            .collect()
    }

    fn trap_spaces(&self) -> Vec<Pattern> {
        let ranges =
            |&(low, high): &(u8, u8)| (low..=high).flat_map(|a| (a..=high).map(move |b| (a, b))).collect();
        let mut spaces = product(self.whole.iter().map(ranges));
        spaces.retain(|space| {
            let stays = |next: &[usize]| next.iter().all(|&it| holds(space, &self.states[it]));
            self.states.iter().zip(&self.next).all(|(state, next)| !holds(space, state) || stays(next))
        });
        spaces
    }
}

/// Returns whether the attractors differ from the minimal trap spaces, and whether walks alone found them all.
fn check(model: &Model, graph: &Graph, seed: u64) -> (bool, bool) {
    let sets = graph.attractors();
    let mut attractors: Vec<_> =
        sets.iter().map(|set| (graph.pattern(set), Some(BigUint::from(set.len())))).collect();
    attractors.sort();
    let chosen = [seed as usize % graph.whole.len(), graph.whole.len() - 1];
    let chosen = &chosen[usize::from(chosen[0] == chosen[1])..];
    let readout = Readout::new(model, chosen.iter().map(|&it| model.variables()[it].name())).unwrap();
    let plain = Analysis::new(model).time_limit(Duration::MAX);
    let analysis = if seed.is_multiple_of(2) { plain.readout(&readout) } else { plain };
    fn check_groups<T>(found: &Listing<T>, patterns: &[Pattern], chosen: &[usize], seed: u64) {
        let mut groups = BTreeMap::<Vec<Behaviour>, BigUint>::new();
        for pattern in patterns.iter().filter(|_| found.readout().is_some()) {
            let behaviour =
                |(low, high)| if low == high { Behaviour::Steady(low) } else { Behaviour::Oscillating };
            *groups.entry(chosen.iter().map(|&it| behaviour(pattern[it])).collect()).or_default() += 1u8;
        }
        let ours: BTreeMap<_, _> =
            found.phenotypes().iter().map(|it| (it.pattern().to_vec(), it.count().clone())).collect();
        assert_eq!((ours, found.count()), (groups, Some(&patterns.len().into())), "seed {seed}");
    }

    let patterns: Vec<Pattern> = attractors.iter().map(|it| it.0.clone()).collect();
    let explicit = Methods { explicit: true, ..NONE };
    let mut forced =
        vec![ALL, explicit, Methods { split: true, ..explicit }, Methods { walk: true, ..explicit }];
    forced.push(Methods { symbolic: true, ..NONE });
    for methods in forced {
        let found = analysis.clone().methods(methods).attractors().unwrap();
        let ours: Vec<_> =
            found.items().iter().map(|it| (it.pattern().to_vec(), it.states().cloned())).collect();
        assert_eq!(ours, attractors, "seed {seed}, {methods:?}");
        check_groups(&found, &patterns, chosen, seed);
        if !methods.split && (methods.explicit || seed.is_multiple_of(8)) {
            let inside: Vec<_> =
                (0..graph.states.len()).map(|it| Some(sets.iter().any(|set| set.contains(&it)))).collect();
            assert_eq!(
                analysis.clone().methods(methods).in_attractor(&graph.states).unwrap(),
                inside,
                "seed {seed}"
            );
        }
    }

    // Walks cannot prove everything, but they claim nothing false, and say where the rest is.
    let walked =
        analysis.clone().methods(Methods { walk: true, split: seed % 4 < 2, ..NONE }).attractors().unwrap();
    let mut missed = patterns.clone();
    for found in walked.items() {
        missed.remove(
            missed.iter().position(|it| it == found.pattern()).unwrap_or_else(|| panic!("seed {seed}")),
        );
    }
    assert!(missed.iter().all(|it| walked.open().any(|region| is_within(it, region))), "seed {seed}");

    let mut spaces = graph.trap_spaces();
    let minimal: Vec<Pattern> = spaces
        .iter()
        .filter(|it| spaces.iter().all(|other| other == *it || !is_within(other, it)))
        .cloned()
        .collect();
    for methods in [ALL, NONE] {
        let found = analysis.clone().methods(methods).minimal_trap_spaces().unwrap();
        assert_eq!(found.items().iter().map(|it| it.pattern()).collect::<Vec<_>>(), minimal, "seed {seed}");
        check_groups(&found, &minimal, chosen, seed);
    }
    spaces.retain(|space| *space != graph.whole);
    let maximal: Vec<Pattern> = spaces
        .iter()
        .filter(|it| spaces.iter().all(|other| other == *it || !is_within(it, other)))
        .cloned()
        .collect();
    let found = analysis.maximal_trap_spaces().unwrap();
    assert_eq!(found.items().iter().map(|it| it.pattern()).collect::<Vec<_>>(), maximal, "seed {seed}");
    check_groups(&found, &maximal, chosen, seed);

    let fixed: Vec<Pattern> =
        attractors.iter().filter(|it| it.1 == Some(1u8.into())).map(|it| it.0.clone()).collect();
    let found = analysis.fixed_points().unwrap();
    let ours: Vec<Pattern> =
        found.items().iter().map(|it| it.state().iter().map(|&it| (it, it)).collect()).collect();
    assert_eq!(ours, fixed, "seed {seed}");
    check_groups(&found, &fixed, chosen, seed);
    (patterns != minimal, walked.is_exact())
}

/// A random table for each variable, over a few others. Some networks have few arrows against the order. In
/// sluggish ones a variable mostly keeps its level, which makes for attractors that are unlike their trap spaces.
pub fn random_tables(seed: u64) -> (Model, Graph) {
    let mut rng = Rng::with_seed(seed);
    let (count, layered, sluggish) = (rng.usize(2..=6), rng.bool(), seed.is_multiple_of(3));
    let mut table = |own: usize| {
        if sluggish {
            let regulators: Vec<usize> =
                [own].into_iter().chain((0..count.min(4)).filter(|&it| it != own)).collect();
            return (
                (0..1 << regulators.len()).map(|row| (row & 1 == 1) != (rng.u8(..5) < 2)).collect(),
                regulators,
            );
        }
        let reach = if layered { count.min(own + 2) } else { count };
        let regulators: Vec<usize> = (0..rng.usize(1..=4)).map(|_| rng.usize(..reach)).collect();
        ((0..1 << regulators.len()).map(|_| rng.bool()).collect::<Vec<_>>(), regulators)
    };
    let tables: Vec<_> = (0..count).map(&mut table).collect();
    let mut text = "targets, factors\n".to_owned();
    for (own, (values, regulators)) in tables.iter().enumerate() {
        text += &format!("v{own}, 0");
        for row in (0..values.len()).filter(|&row| values[row]) {
            let literal = |(bit, it)| format!("{}v{it}", if row >> bit & 1 == 1 { "" } else { "!" });
            text +=
                &format!(" | {}", regulators.iter().enumerate().map(literal).collect::<Vec<_>>().join(" & "));
        }
        text += "\n";
    }
    let model = Model::parse(&text).unwrap();
    let row = |regulators: &[usize], state: &[u8]| {
        regulators.iter().rev().fold(0, |row, &it| 2 * row + usize::from(state[it]))
    };
    let graph =
        Graph::of(&model, |state| tables.iter().map(|(values, by)| values[row(by, state)].into()).collect());
    (model, graph)
}

fn check_seeds(count: u64, network: impl Fn(u64) -> (Model, Graph)) {
    let outcomes: Vec<_> =
        (0..count).map(|seed| (network(seed), seed)).map(|(it, seed)| check(&it.0, &it.1, seed)).collect();
    let (unlike, walked) =
        (outcomes.iter().filter(|it| it.0).count(), outcomes.iter().filter(|it| it.1).count());
    assert!(unlike >= 10, "only {unlike} networks tell a proof from a guess");
    assert!(walked > outcomes.len() / 2, "walks settled only {walked} networks");
}

#[test]
fn each_method_agrees_with_the_graph_of_boolean_networks() {
    check_seeds(1500, random_tables);
}

#[test]
fn each_method_agrees_with_the_graph_of_multi_valued_networks() {
    check_seeds(1000, |seed| {
        let random = RandomModel::new(seed, [3, 3, 4, 5, 2][seed as usize % 5], 130);
        let model = random.model();
        let graph = Graph::of(&model, |state| random.successor(state));
        (model, graph)
    });
}

/// Patterns as the corpus writes them, over the sorted names.
fn sorted_patterns(
    model: &Model,
    entries: impl Iterator<Item = (Pattern, String)>,
) -> Vec<(Pattern, String)> {
    let mut order: Vec<usize> = (0..model.variables().len()).collect();
    order.sort_by_key(|&index| model.variables()[index].name());
    let mut entries: Vec<(Pattern, _)> =
        entries.map(|(it, size)| (order.iter().map(|&i| it[i]).collect(), size)).collect();
    entries.sort();
    entries
}

fn stored_patterns(entries: &Value) -> Vec<(Pattern, String)> {
    let range = |level| if level == b'*' { (0, 1) } else { (level - b'0', level - b'0') };
    let pattern = |it: &Value| match it.as_str() {
        Some(text) => text.bytes().map(range).collect(),
        None => serde_json::from_value(it.clone()).unwrap(),
    };
    let entry = |it: &Value| match it.get("pattern") {
        Some(inner) => (pattern(inner), it["states"].to_string()),
        None => (pattern(it), String::new()),
    };
    let mut entries: Vec<_> = entries.as_array().unwrap().iter().map(entry).collect();
    entries.sort();
    entries
}

fn check_stored(file: &Path, answers: &Path, methods: Methods) {
    let stored: Value = serde_json::from_slice(&std::fs::read(answers).unwrap()).unwrap();
    let mut free = Model::read(file).unwrap();
    free.set_stepwise(&Stepwise::All).unwrap();
    let count = |count: Option<&BigUint>| json!(u64::try_from(count.unwrap()).unwrap());
    assert_eq!(
        count(Analysis::new(&free).fixed_points().unwrap().count()),
        stored["fixed_points"],
        "{file:?}"
    );
    for setting in stored["settings"].as_array().unwrap() {
        let mut model = free.clone();
        for (name, level) in setting["fixed"].as_object().unwrap() {
            model.fix(name, level.as_u64().unwrap() as u32).unwrap();
        }
        let analysis = Analysis::new(&model).methods(methods).limit(10_000);
        let (attractors, spaces) = (analysis.attractors().unwrap(), analysis.minimal_trap_spaces().unwrap());
        assert_eq!(count(attractors.count()), setting["attractor_count"], "{file:?}");
        assert_eq!(count(spaces.count()), setting["trap_space_count"], "{file:?}");
        if setting["attractors"].is_array() {
            let ours =
                attractors.items().iter().map(|it| (it.pattern().to_vec(), it.states().unwrap().to_string()));
            assert_eq!(sorted_patterns(&model, ours), stored_patterns(&setting["attractors"]), "{file:?}");
            let ours = spaces.items().iter().map(|it| (it.pattern().to_vec(), String::new()));
            assert_eq!(sorted_patterns(&model, ours), stored_patterns(&setting["trap_spaces"]), "{file:?}");
        }
    }
}

#[test]
fn no_method_falls_into_the_known_traps() {
    let Some(folder) = testkit::corpus("models/traps") else { return };
    for name in ["ghost_after_reduction", "motif_avoidant", "unfilled_trap_space"] {
        for bits in 4..16 {
            let methods = Methods {
                split: bits & 1 > 0,
                walk: bits & 2 > 0,
                explicit: bits & 4 > 0,
                symbolic: bits & 8 > 0,
            };
            check_stored(&folder.join(format!("{name}.bnet")), &folder.join(format!("{name}.json")), methods);
        }
    }
}

#[test]
fn small_published_models_have_their_stored_answers() {
    let Some(models) = testkit::corpus("models") else { return };
    let mut checked = 0;
    for file in ["bnet", "sbml"].iter().flat_map(|it| std::fs::read_dir(models.join(it)).unwrap()) {
        let file = file.unwrap().path();
        let answers = models.join("asynchronous").join(file.with_extension("json").file_name().unwrap());
        if answers.exists()
            && std::fs::metadata(&file).unwrap().len() < 200_000
            && Model::read(&file).unwrap().variables().len() <= 35
        {
            check_stored(&file, &answers, ALL);
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} models");
}

#[test]
fn the_cell_cycle_of_faure_has_112_states_and_the_model_of_cohen_nine_attractors() {
    let Some(models) = testkit::corpus("models/bnet") else { return };
    let sizes = |name: &str| {
        let found = Analysis::new(&Model::read(models.join(name)).unwrap()).attractors().unwrap();
        assert!(found.is_exact());
        found.items().iter().map(|it| u32::try_from(it.states().unwrap()).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(sizes("023_mammalian-cell-cycle-2006.bnet"), [1, 112]);
    assert_eq!(sizes("065_tumour-cell-invasion-and-migration.bnet"), [1; 9]);
}

#[test]
fn counts_go_past_128_bits_without_listing() {
    let rules: String = (0..200).map(|it| format!("a{it}, on{it} & !b{it}\nb{it}, a{it}\n")).collect();
    let model = Model::parse(&rules).unwrap();
    let readout = Readout::new(&model, ["a0"]).unwrap();
    let found = Analysis::new(&model).readout(&readout).limit(3).attractors().unwrap();
    let half = BigUint::from(1u8) << 199;
    assert_eq!((found.count(), found.items().len(), found.is_exact()), (Some(&(&half * 2u8)), 3, false));
    assert_eq!(found.phenotypes().iter().map(|it| it.count()).collect::<Vec<_>>(), [&half, &half]);
    let too_long = Analysis::new(&model).limit(usize::MAX).attractors().unwrap_err();
    assert!(too_long.to_string().contains("is too long"), "{too_long}");
}

/// With `hard` off it has one fixed point. With it on, the rules are parities, which defeat the search.
pub fn hard_model() -> Model {
    let mut rng = Rng::with_seed(1);
    let mut rule = |own| {
        format!(
            "v{own} = hard * (v{} + v{} + v{} + v{})\n",
            rng.u8(..200),
            rng.u8(..200),
            rng.u8(..200),
            rng.u8(..200)
        )
    };
    Model::parse(&format!("levels: 2\n{}", (0..200).map(&mut rule).collect::<String>())).unwrap()
}

#[test]
fn past_the_time_limit_the_proved_part_comes_with_what_is_open() {
    let model = hard_model();
    let analysis = Analysis::new(&model).time_limit(Duration::from_millis(300));
    let (fixed, attractors) = (analysis.fixed_points().unwrap(), analysis.attractors().unwrap());
    assert_eq!((fixed.count(), attractors.count(), attractors.is_exact()), (None, None, false));
    assert_eq!(fixed.items()[0].state(), [0; 201]);
    assert_eq!(attractors.items()[0].pattern(), [(0, 0); 201]);
    assert!(fixed.open().chain(attractors.open()).all(|region| region[200] == (1, 1)));
    let mut text = Vec::new();
    attractors.write_json(&mut text).unwrap();
    let document: Value = serde_json::from_slice(&text).unwrap();
    assert_eq!(
        [&document["exact"], &document["count"], &document["open"][0][200]],
        [&json!(false), &Value::Null, &json!([1, 1])]
    );
}

#[test]
fn a_cancelled_analysis_and_a_wrong_state_are_errors() {
    let (model, token) = (hard_model(), CancelToken::new());
    let analysis = Analysis::new(&model).cancel_token(&token);
    assert!(matches!(analysis.in_attractor(&[[0, 1]]), Err(Error::State { .. })));
    assert!(matches!(analysis.in_attractor(&[[2; 201]]), Err(Error::LevelOutOfRange { .. })));
    std::thread::scope(|scope| {
        let search = scope.spawn(|| analysis.attractors());
        std::thread::sleep(Duration::from_millis(50));
        token.cancel();
        assert!(matches!(search.join().unwrap(), Err(Error::Cancelled)));
    });
}
