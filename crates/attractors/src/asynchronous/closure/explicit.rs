//! Reachability one state at a time, in a small network.

use super::{Attractor, Question};
use crate::asynchronous::problem::Problem;
use crate::asynchronous::rules::{Rules, only};

/// Diagrams are quicker past this many states.
const MOST_STATES: usize = 1 << 12;

/// What a level of each variable adds to the number of a state, and then the number of states.
fn strides(problem: &Problem, rules: &Rules) -> Vec<usize> {
    let mut strides = vec![1usize];
    for variable in problem.variables() {
        strides.push(strides[strides.len() - 1].saturating_mul(rules.levels(variable).into()));
    }
    strides
}

pub(super) fn fits(problem: &Problem, rules: &Rules) -> bool {
    strides(problem, rules)[problem.rules.len()] <= MOST_STATES
}

pub(super) fn answer(question: &Question, rules: &Rules) -> Option<Attractor> {
    let (problem, strides) = (question.problem, strides(question.problem, rules));
    let number = |state: &[u8]| -> usize {
        problem.variables().zip(&strides).map(|(it, stride)| usize::from(state[it as usize]) * stride).sum()
    };
    let (start, count) = (number(question.start), strides[problem.rules.len()]);
    let (mut state, mut levels) = (question.start.to_vec(), vec![0; question.start.len()]);
    let (mut steps, mut meets_demands) = (Vec::new(), true);
    let reached = spread(start, count, |from, next| {
        for (variable, stride) in problem.variables().zip(&strides) {
            state[variable as usize] = (from / stride % usize::from(rules.levels(variable))) as u8;
            levels[variable as usize] |= only(state[variable as usize]);
        }
        meets_demands &=
            problem.demands.iter().all(|it| it.allowed & only(rules.value(it.node, &state)) != 0);
        for (rule, stride) in problem.rules.iter().zip(&strides) {
            let now = state[rule.variable as usize];
            let level = rules.step(rule.variable, now, rules.value(rule.node, &state));
            if level != now {
                next.push(from + usize::from(level) * stride - usize::from(now) * stride);
            }
        }
        if !question.only_count {
            steps.extend(next.iter().map(|&to| (to, from)));
        }
    });
    if !question.only_count {
        steps.sort_unstable();
        let returning = spread(start, count, |to, next| {
            let into =
                steps[steps.partition_point(|step| step.0 < to)..].iter().take_while(|step| step.0 == to);
            next.extend(into.map(|step| step.1));
        });
        if !meets_demands || returning != reached {
            return None;
        }
    }
    let holds = question.others.iter().map(|other| reached[number(other)]).collect();
    Some(Attractor { states: reached.iter().filter(|&&it| it).count().into(), levels, holds })
}

/// Marks what `start` leads to, among `count` states.
fn spread(start: usize, count: usize, mut neighbours: impl FnMut(usize, &mut Vec<usize>)) -> Vec<bool> {
    let (mut marked, mut open, mut next) = (vec![false; count], vec![start], Vec::new());
    marked[start] = true;
    while let Some(state) = open.pop() {
        neighbours(state, &mut next);
        open.extend(next.drain(..).filter(|&other| !std::mem::replace(&mut marked[other], true)));
    }
    marked
}
