//! GINML's edges, and when each is active: from its threshold up to the next one between the same two nodes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::error::Result;
use crate::model::expression::Op;
use crate::model::format::text::quoted;
use crate::model::format::xml::Element;

/// The edges to one node.
#[derive(Clone, Default)]
pub(super) struct Incoming {
    thresholds: BTreeMap<u32, BTreeSet<u8>>,
    /// The source and threshold that each name in a parameter stands for.
    names: HashMap<String, (u32, u8)>,
}

/// The edges to each node.
pub(super) fn read(graph: Element, indices: &HashMap<&str, u32>) -> Result<Vec<Incoming>> {
    let mut all = vec![Incoming::default(); indices.len()];
    for edge in graph.named("edge") {
        let end = |attribute| {
            let id = edge.required(attribute)?;
            let missing = || edge.error_in(attribute, format!("no node has the id {}", quoted(id)));
            indices.get(id).copied().ok_or_else(missing)
        };
        let (source, incoming) = (end("from")?, &mut all[end("to")? as usize]);
        let (id, thresholds) = (edge.required("id")?, thresholds(edge)?);
        incoming.names.insert(id.to_owned(), (source, thresholds[0]));
        for threshold in thresholds {
            incoming.names.entry(format!("{id}:{threshold}")).or_insert((source, threshold));
            incoming.thresholds.entry(source).or_default().insert(threshold);
        }
    }
    Ok(all)
}

/// One or more.
fn thresholds(edge: Element) -> Result<Vec<u8>> {
    let Some(effects) = edge.attribute("effects").filter(|effects| !effects.is_empty()) else {
        return Ok(vec![edge.level("minvalue")?.unwrap_or(1)]);
    };
    let thresholds: Option<_> =
        effects.split_whitespace().map(|effect| effect.split(':').next()?.parse().ok()).collect();
    thresholds.ok_or_else(|| {
        edge.error_in("effects", "expected thresholds with their signs, as in `1:positive 2:negative`")
    })
}

impl Incoming {
    /// Writes the condition that the edge from `source` with this threshold is active, or with none that any is.
    /// `None` if there is no such edge.
    pub(super) fn write_active(
        &self,
        source: u32,
        threshold: Option<&str>,
        output: &mut Vec<Op>,
    ) -> Option<()> {
        let all = self.thresholds.get(&source)?;
        match threshold {
            Some(threshold) => write_edge(source, *all.get(&threshold.parse().ok()?)?, all, output),
            None => output.push(Op::AtLeast(source, *all.first()?)),
        }
        Some(())
    }

    /// The condition that the edges in `list` are active and no others.
    pub(super) fn exactly(&self, list: &str) -> std::result::Result<Vec<Op>, String> {
        let (mut condition, mut listed) = (vec![Op::Level(0), Op::Not], BTreeSet::new());
        for name in list.split_whitespace() {
            let missing = || format!("{} is not an edge to this node", quoted(name));
            let &(source, threshold) = self.names.get(name).ok_or_else(missing)?;
            write_edge(source, threshold, &self.thresholds[&source], &mut condition);
            condition.push(Op::Min);
            listed.insert(source);
        }
        for (&source, all) in self.thresholds.iter().filter(|(source, _)| !listed.contains(source)) {
            condition.extend(all.first().into_iter().flat_map(|&lowest| below(source, lowest)));
        }
        Ok(condition)
    }
}

fn write_edge(source: u32, threshold: u8, all: &BTreeSet<u8>, output: &mut Vec<Op>) {
    output.push(Op::AtLeast(source, threshold));
    output
        .extend(all.iter().find(|&&next| next > threshold).into_iter().flat_map(|&next| below(source, next)));
}

/// Narrows a condition to where `source` is below `level`.
fn below(source: u32, level: u8) -> [Op; 3] {
    [Op::AtLeast(source, level), Op::Not, Op::Min]
}
