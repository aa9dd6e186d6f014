//! Reachability on decision diagrams.

use std::collections::BTreeSet;
use std::ops::Range;

use kernsmith_runtime::CancelToken;
use oxidd::BooleanFunction;
use rustc_hash::FxHashMap;

use super::saturation::{self, Move};
use super::{Attractor, Question};
use crate::asynchronous::problem::Problem;
use crate::asynchronous::rules::{Levels, Node, Rules, at_least, at_most, only};
use crate::diagram::memory::{FIRST_NODES, affordable_nodes};
use crate::diagram::{Attempt, Bdd, Diagrams, Halt, order};
use crate::limits;

/// The diagrams, which are made when first needed and kept from one question to the next.
pub(super) struct Store {
    diagrams: Option<Diagrams>,
    stop: CancelToken,
}

impl Store {
    pub(super) fn new(stop: &CancelToken) -> Self {
        Self { diagrams: None, stop: stop.clone() }
    }

    /// A store that fills up makes way for a larger one, with another order.
    pub(super) fn answer(&mut self, question: &Question, rules: &Rules) -> Option<Option<Attractor>> {
        let problem = question.problem;
        let positions = problem.variables().map(|variable| usize::from(rules.levels(variable)) - 1).sum();
        let mut nodes = self.diagrams.as_ref().map_or(FIRST_NODES, |diagrams| diagrams.nodes);
        let nets = nets(problem, rules);
        for round in 0.. {
            let mut order =
                order::arrange(&nets, problem.rules.len(), 1 << (2 * round), round, &self.stop).ok()?;
            orient(&mut order, &nets);
            self.diagrams.take_if(|diagrams| diagrams.positions < positions || diagrams.nodes < nodes);
            let room = positions.next_multiple_of(64);
            let diagrams = self.diagrams.get_or_insert_with(|| Diagrams::new(nodes, room, &self.stop));
            match Graph::new(problem, &order, rules, diagrams).and_then(|mut graph| graph.answer(question)) {
                Ok(answer) => return Some(answer),
                Err(Halt::OutOfNodes) if 8 * nodes <= affordable_nodes(1).min(limits::CLOSURE_NODES) => {
                    nodes *= 8
                }
                Err(_) => break,
            }
        }
        None
    }
}

/// Each variable together with its regulators, by the places of their rules.
fn nets(problem: &Problem, rules: &Rules) -> Vec<Vec<usize>> {
    let place = problem.places();
    let regulators = |node| rules.regulators(node).iter().map(|regulator| place(regulator.variable));
    let net = |(own, node)| Vec::from_iter(regulators(node).chain([own]).collect::<BTreeSet<_>>());
    problem.rules.iter().map(|rule| rule.node).enumerate().map(net).filter(|net| net.len() > 1).collect()
}

/// Reverses the order if that lets moves start lower down, where they touch fewer nodes.
fn orient(order: &mut [usize], nets: &[Vec<usize>]) {
    let mut depths = vec![0; order.len()];
    order.iter().enumerate().for_each(|(depth, &place)| depths[place] = depth);
    let ends = |net: &Vec<usize>| {
        let depths = net.iter().map(|&place| depths[place]);
        depths.clone().min().unwrap_or(0) + depths.max().unwrap_or(0) + 1
    };
    if nets.iter().map(ends).sum::<usize>() < nets.len() * order.len() {
        order.reverse();
    }
}

struct Graph<'a> {
    rules: &'a Rules,
    diagrams: &'a Diagrams,
    /// A variable has a position for each level but the lowest, which is on from that level up.
    positions: FxHashMap<u32, Range<usize>>,
    /// From the top down.
    variables: Vec<u32>,
    moves: Vec<Move>,
    translated: FxHashMap<(Node, Levels), Bdd>,
}

impl<'a> Graph<'a> {
    fn new(problem: &Problem, order: &[usize], rules: &'a Rules, diagrams: &'a Diagrams) -> Attempt<Self> {
        let ordered: Vec<_> = order.iter().map(|&place| problem.rules[place]).collect();
        let levels: Vec<u8> = ordered.iter().map(|rule| rules.levels(rule.variable)).collect();
        let positions =
            ordered.iter().map(|rule| rule.variable).zip(crate::network::plane_ranges(&levels)).collect();
        let variables = ordered.iter().map(|rule| rule.variable).collect();
        let mut graph = Self {
            rules,
            diagrams,
            positions,
            variables,
            moves: Vec::new(),
            translated: FxHashMap::default(),
        };
        for (depth, rule) in ordered.into_iter().enumerate() {
            let (variable, top) = (rule.variable, rules.levels(rule.variable) - 1);
            for level in 0..=top {
                let from = if rules.is_stepwise(variable) {
                    let below = level.checked_sub(1).map(|below| (below, at_least(level)));
                    let mut from = diagrams.constant(false);
                    for (now, targets) in
                        below.into_iter().chain((level < top).then(|| (level + 1, at_most(level))))
                    {
                        let drawn =
                            diagrams.and(&graph.at(variable, now)?, &graph.gives(rule.node, targets)?)?;
                        from = diagrams.or(&from, &drawn)?;
                    }
                    from
                } else {
                    diagrams.and_not(&graph.gives(rule.node, only(level))?, &graph.at(variable, level)?)?
                };
                graph.moves.push(Move { depth, level: level.into(), from });
            }
        }
        Ok(graph)
    }

    fn at(&self, variable: u32, level: u8) -> Attempt<Bdd> {
        let positions = self.positions[&variable].clone();
        self.diagrams.cube(positions.enumerate().map(|(above, position)| (position, above < level.into())))
    }

    fn state(&self, state: &[u8]) -> Attempt<Bdd> {
        let add =
            |set, &variable: &u32| self.diagrams.and(&set, &self.at(variable, state[variable as usize])?);
        self.positions.keys().try_fold(self.diagrams.constant(true), add)
    }

    /// The states in which a rule has a `wanted` value.
    fn gives(&mut self, node: Node, wanted: Levels) -> Attempt<Bdd> {
        let (diagrams, values) = (self.diagrams, self.rules.values(node));
        if values & wanted == 0 || values & !wanted == 0 {
            return Ok(diagrams.constant(values & wanted != 0));
        }
        if let Some(known) = self.translated.get(&(node, wanted)) {
            return Ok(known.clone());
        }
        let (variable, children) = self.rules.decision(node);
        let mut set = self.gives(children[0], wanted)?;
        for (position, &child) in self.positions[&variable].clone().zip(&children[1..]) {
            set = diagrams.select(&diagrams.now(position)?, &self.gives(child, wanted)?, &set)?;
        }
        self.translated.insert((node, wanted), set.clone());
        Ok(set)
    }

    fn reach(&self, start: &[u8], backward: bool) -> Attempt<Bdd> {
        let levels: Vec<u8> = self.variables.iter().map(|&variable| start[variable as usize]).collect();
        let positions: Vec<_> =
            self.variables.iter().map(|variable| self.positions[variable].clone()).collect();
        saturation::reach(&levels, &self.moves, backward, &positions, self.diagrams)
    }

    fn answer(&mut self, question: &Question) -> Attempt<Option<Attractor>> {
        let (diagrams, reached) = (self.diagrams, self.reach(question.start, false)?);
        let states = diagrams.count(&reached, self.positions.values().map(Range::len).sum());
        let mut found = Attractor { states, levels: vec![0; question.start.len()], holds: Vec::new() };
        if question.only_count {
            return Ok(Some(found));
        }
        let meets = |set: &Bdd| diagrams.and(&reached, set).map(|both| both.satisfiable());
        for demand in &question.problem.demands {
            if meets(&self.gives(demand.node, !demand.allowed)?)? {
                return Ok(None);
            }
        }
        if diagrams.and_not(&reached, &self.reach(question.start, true)?)?.satisfiable() {
            return Ok(None);
        }
        for variable in question.problem.variables() {
            for level in 0..self.rules.levels(variable) {
                found.levels[variable as usize] |= Levels::from(meets(&self.at(variable, level)?)?) << level;
            }
        }
        found.holds =
            question.others.iter().map(|other| meets(&self.state(other)?)).collect::<Attempt<_>>()?;
        Ok(Some(found))
    }
}
