//! Models with many inputs: pinning the others at once, and sampling phenotypes without their attractors.

use kernsmith_attractors::{Behaviour, Condition, Method, Model, PhenotypeSampler, Readout, Report, Search};
use kernsmith_runtime::Device;

use crate::reference::RandomModel;

fn fixed(model: &Model) -> Vec<Option<u8>> {
    model.variables().iter().map(|variable| variable.fixed()).collect()
}

#[test]
fn a_star_pins_the_inputs_that_are_not_pinned_by_name() {
    let mut model = Model::parse("out, x & u & v\nx, (x)").unwrap();
    assert!(Report::of_model(&model).html().contains("x, u, v"));
    assert!(model.fix("*", 2).unwrap_err().to_string().contains("out of range"));
    let both = Condition::new("c").fix("*", 1).fix("u", 0);
    assert_eq!(fixed(&both.apply(&model).unwrap()), [None, Some(1), Some(0), Some(1)]);

    model.fix("v", 1).unwrap().fix("*", 0).unwrap();
    assert_eq!(fixed(&model), [None, Some(0), Some(0), Some(1)]);
    assert_eq!(
        fixed(&Condition::new("c").fix("x", 1).apply(&model).unwrap()),
        [None, Some(1), Some(0), Some(1)]
    );
    assert!(Condition::new("c").fix("v", 0).apply(&model).is_err());
}

#[test]
fn sampled_phenotypes_equal_those_of_the_same_sample_of_attractors() {
    let device = Device::cpu().unwrap();
    for (seed, levels) in (0..60).zip([2, 3, 2, 5].into_iter().cycle()) {
        let model = RandomModel::new(seed, levels, 4000).model();
        let readout = Readout::new(&model, ["v2", "v0"]).unwrap();
        let landscape =
            Search::new(&model).device(&device).method(Method::Sample).samples(700).seed(seed).run().unwrap();
        let shares = PhenotypeSampler::new(&model, readout.clone()).samples(700).seed(seed).run().unwrap();
        let [found, wanted] = [shares.findings()[0].phenotypes(), &readout.phenotypes(&landscape).unwrap()]
            .map(|all| all.iter().map(|one| (one.pattern().to_vec(), one.fraction())).collect::<Vec<_>>());
        assert_eq!(found, wanted, "seed {seed}");
    }
}

#[test]
fn any_number_of_inputs_may_be_free() {
    let inputs: String = (0..200).map(|index| format!("u{index}, u{index}\n")).collect();
    let model = Model::parse(&format!("{inputs}out, !out & u0 & u199")).unwrap();
    let conditions = [Condition::new("any"), Condition::new("on").fix("*", 1)];
    let sampler = PhenotypeSampler::new(&model, Readout::new(&model, ["out"]).unwrap());
    let shares = sampler.conditions(&conditions).samples(20_000).run().unwrap();
    for (sample, share) in shares.findings().iter().zip([0.25, 1.0]) {
        let last = sample.phenotypes().last().unwrap();
        assert!(last.pattern() == [Behaviour::Oscillating] && (last.fraction() - share).abs() < 0.015);
    }
}
