//! GINsim's GINML: nodes with levels, edges with thresholds, and parameters or expressions that give the targets.

mod edges;

use std::collections::HashMap;

use super::draft::{assemble, label, too_many_operations, too_many_variables};
use super::infix::{self, Grammar};
use super::overlap;
use super::text::{Text, quoted};
use super::xml::Element;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::expression::{Expression, Op};
use crate::model::{Model, Variable};
use edges::Incoming;

struct Formula;

impl Grammar for Formula {
    const NAME_SIGNS: &'static str = "-:";

    fn constant(&self, _: &str) -> std::result::Result<Option<u8>, String> {
        Ok(None)
    }
}

pub(super) fn read(text: &Text, root: Element) -> Result<Model> {
    let graph = root.named("graph").next().ok_or_else(|| root.error("this GINML has no `graph`"))?;
    if let Some(class) = graph.attribute("class").filter(|class| *class != "regulatory") {
        let cause = format!(
            "this is a GINsim graph of the class {}; only a regulatory graph is a model",
            quoted(class)
        );
        return Err(graph.error_in("class", cause));
    }
    let nodes = nodes(graph)?;
    let mut indices = HashMap::new();
    for (index, &node) in (0..).zip(&nodes) {
        let id = node.required("id")?;
        if let Some(first) = indices.insert(id, index) {
            let cause = format!("a second node with the id {}", quoted(id));
            return Err(node.clash(cause, nodes[first as usize], "the first"));
        }
    }
    let (mut variables, mut rules, mut room) = (Vec::new(), Vec::new(), limits::OPERATIONS);
    for (&node, incoming) in nodes.iter().zip(edges::read(graph, &indices)?) {
        let (top, input) = (node.level("maxvalue")?.unwrap_or(1), node.flag("input")?);
        let variable = Variable::new(node.required("id")?, top.max(1) + 1, input);
        variables.push(Variable { stepwise: true, fixed: (top == 0).then_some(0), ..variable });
        rules.push(if input { None } else { Some(rule(node, top, &incoming, &indices, &mut room)?) });
    }
    label(&mut variables, nodes.iter().map(|node| node.attribute("name")));
    let model = assemble(text, variables, rules);
    if let Some(names) = overlap::find(&model) {
        text.warn(format!("one state has two targets for {names}; the higher counts"));
    }
    Ok(model)
}

/// In the order in which GINsim shows them.
fn nodes(graph: Element<'_>) -> Result<Vec<Element<'_>>> {
    let mut nodes: Vec<_> = graph.named("node").collect();
    if nodes.is_empty() {
        return Err(graph.error("the graph has no nodes"));
    }
    if let Some(extra) = nodes.get(limits::VARIABLES) {
        return Err(extra.error(too_many_variables()));
    }
    let places: HashMap<_, _> =
        graph.attribute("nodeorder").unwrap_or("").split_whitespace().zip(0..).collect();
    nodes.sort_by_key(|node| node.attribute("id").and_then(|id| places.get(id)).unwrap_or(&usize::MAX));
    Ok(nodes)
}

/// The highest level whose parameter or expression holds, or else 0.
fn rule(
    node: Element,
    top: u8,
    incoming: &Incoming,
    indices: &HashMap<&str, u32>,
    room: &mut usize,
) -> Result<Expression> {
    let mut terms = Vec::new();
    let mut add = |element: Element, attribute, condition: Vec<Op>| {
        element.required(attribute)?;
        let level = element.level(attribute)?.unwrap_or_default();
        if level > top {
            let cause = format!("level {level} is out of range: the node has the `maxvalue` {top}");
            return Err(element.error_in(attribute, cause));
        }
        *room = room.checked_sub(condition.len()).ok_or_else(|| element.error(too_many_operations()))?;
        terms.push((level, condition));
        Ok(())
    };
    if node.level("basevalue")?.is_some_and(|level| level > 0) {
        add(node, "basevalue", incoming.exactly("").map_err(|cause| node.error(cause))?)?;
    }
    for parameter in node.named("parameter") {
        let active = incoming.exactly(parameter.attribute("idActiveInteractions").unwrap_or(""));
        add(parameter, "val", active.map_err(|cause| parameter.error(cause))?)?;
    }
    for value in node.named("value") {
        for formula in value.named("exp").filter(|formula| formula.attribute("str") != Some("")) {
            add(value, "val", condition(formula, incoming, indices)?)?;
        }
    }
    terms.sort_by_key(|(level, _)| *level);
    let overrides =
        terms.into_iter().flat_map(|(level, condition)| condition.into_iter().chain([Op::Override(level)]));
    Ok(Expression([Op::Level(0)].into_iter().chain(overrides).collect()))
}

fn condition(formula: Element, incoming: &Incoming, indices: &HashMap<&str, u32>) -> Result<Vec<Op>> {
    // With its entities replaced, the value is no longer a part of the file.
    let text = Text::new("", formula.required("str")?);
    let parsed = infix::parse_with(&Formula, &text, text.content, 0, |word, output| {
        let (id, threshold) =
            word.split_once(':').map_or((word, None), |(id, threshold)| (id, Some(threshold)));
        let written = indices.get(id).and_then(|&source| incoming.write_active(source, threshold, output));
        written.ok_or_else(|| text.error(word, format!("{} is not an edge to this node", quoted(word))))
    });
    match parsed {
        Err(Error::Syntax(mistake)) => Err(formula.error_in("str", mistake.cause())),
        parsed => Ok(parsed?.0),
    }
}
