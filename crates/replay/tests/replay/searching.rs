//! The order in which a tuning with a time limit tries its variants, on made-up times.

#[path = "../../src/tune/search.rs"]
mod search;

use self::search::Search;

/// The trials that it takes to find the fastest of 10 x 10 x 10 variants, a quarter of which are dropped.
fn trials_to_find(best: [usize; 3]) -> Option<usize> {
    let digits = |variant: usize| [variant / 100, variant / 10 % 10, variant % 10];
    let mut search = Search::new((0..1000).flat_map(digits).map(|it| it as f32 / 9.0).collect(), 3);
    (0..60).find(|_| {
        let variant = search.most_promising().unwrap();
        let steps: usize = digits(variant).into_iter().zip(best).map(|(a, b)| a.abs_diff(b)).sum();
        search.record(variant, (variant / 100 + variant % 10 < 12).then_some(4.0 + steps as f64));
        steps == 0
    })
}

#[test]
fn the_fastest_of_a_thousand_is_found_within_sixty_trials() {
    assert!([[2, 7, 4], [9, 0, 2], [5, 5, 6]].into_iter().all(|best| trials_to_find(best).is_some()));
}

#[test]
fn every_variant_comes_once() {
    let (mut search, mut seen) = (Search::new((0..20).map(|it| it as f32 / 19.0).collect(), 1), Vec::new());
    while let Some(variant) = search.most_promising() {
        search.record(variant, (variant % 3 == 0).then_some(1.0));
        seen.push(variant);
    }
    seen.sort();
    assert_eq!((seen, search.first_untried()), ((0..20).collect(), None));
}
