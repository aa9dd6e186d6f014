//! The warning about attributes and parameters that nothing reads, which are often misspelt.

use crate::error::suggestion;
use crate::model::format::text::{quoted, some_of};

/// The names for which a near one is looked for, and their length.
const MOST_COMPARED: usize = 100;

/// One warning for all `names`, led by the first that is nearly one of `known`. `line` takes a place in `names`.
pub(crate) fn describe_unread(
    names: &[&str],
    known: &[&str],
    line: impl Fn(usize) -> usize,
) -> Option<String> {
    let nearest = |name: &str| {
        let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        let alike =
            known.iter().filter(|it| name.len() < MOST_COMPARED && it.len().abs_diff(name.len()) <= 2);
        alike.map(|&it| (distance(it), it)).min().filter(|&(distance, _)| distance <= name.len().min(8) / 4)
    };
    let misspelt =
        names.iter().take(MOST_COMPARED).enumerate().find_map(|(at, it)| Some((at, nearest(it)?.1)));
    let place = misspelt.map_or(0, |(place, _)| place);
    let name = *names.get(place)?;
    let others = some_of(names.iter().copied().filter(|&other| other != name));
    Some(format!(
        "{} in line {} has no effect, since nothing reads it{}{}",
        quoted(name),
        line(place),
        others.map(|others| format!(" (nor {others})")).unwrap_or_default(),
        suggestion(misspelt.map(|(_, meant)| meant)),
    ))
}
