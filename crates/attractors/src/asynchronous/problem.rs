//! What remains of a network once some variables have levels, and how it simplifies and falls apart.

use kernsmith_runtime::CancelToken;

use super::rules::{FREE, Levels, Node, Rules, Setting, only};
use crate::error::Result;
use crate::model::Model;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rule {
    pub(super) variable: u32,
    pub(super) node: Node,
}

/// A rule that must have an allowed value in every state of a solution, so that its variable stays where it was put.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Demand {
    pub(super) node: Node,
    pub(super) allowed: Levels,
}

/// Its solutions are the attractors, minimal trap spaces or fixed points of its rules that meet its demands.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Problem {
    /// By rising variable. Every variable that is read has one.
    pub(super) rules: Vec<Rule>,
    pub(super) demands: Vec<Demand>,
}

/// The settings that follow from an assumption, and the problem that is left.
pub(super) struct Remainder {
    pub(super) settings: Vec<Setting>,
    pub(super) problem: Problem,
}

impl Problem {
    /// The variables that are not fixed.
    pub(super) fn of(model: &Model, rules: &mut Rules, stop: &CancelToken) -> Result<Self> {
        let free = (0..model.variables.len()).filter(|&index| model.variables[index].fixed.is_none());
        let rule = |index| Ok(Rule { variable: index as u32, node: rules.add(model, index, stop)? });
        Ok(Self { rules: free.map(rule).collect::<Result<_>>()?, demands: Vec::new() })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = u32> + Clone {
        self.rules.iter().map(|rule| rule.variable)
    }

    /// A table from each of its variables to the place of its rule.
    pub(super) fn places(&self) -> impl Fn(u32) -> usize + use<> {
        let first = self.rules.first().map_or(0, |rule| rule.variable);
        let mut places = vec![0; self.rules.last().map_or(0, |rule| rule.variable - first + 1) as usize];
        self.variables()
            .zip(0u32..)
            .for_each(|(variable, place)| places[(variable - first) as usize] = place);
        move |variable| places[(variable - first) as usize] as usize
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.rules[..]) + size_of_val(&self.demands[..])
    }

    /// The problem of the solutions in which these variables stay at these levels, unless there plainly are none.
    pub(super) fn assume(&self, settings: &[Setting], rules: &mut Rules) -> Option<Remainder> {
        self.propagate(settings.to_vec(), |(_, level)| only(level), rules)
    }

    /// The same when one variable is no longer updated, and its rule need only keep to `allowed`.
    pub(super) fn hold(&self, held: Setting, allowed: Levels, rules: &mut Rules) -> Option<Remainder> {
        self.propagate(vec![held], |setting| if setting == held { allowed } else { only(setting.1) }, rules)
    }

    /// A constant rule gives its variable a level, and so does a demand that only one level can meet.
    fn propagate(
        &self,
        mut settings: Vec<Setting>,
        allowed: impl Fn(Setting) -> Levels,
        rules: &mut Rules,
    ) -> Option<Remainder> {
        let mut state = vec![FREE; rules.variables()];
        settings.iter().for_each(|&(variable, level)| state[variable as usize] = level);
        let mut problem = self.clone();
        loop {
            let (known, old_demands) = (settings.len(), problem.demands.len());
            problem.rules.retain_mut(|Rule { variable, node }| {
                *node = rules.restrict_all(*node, &state);
                match (state[*variable as usize], node.level()) {
                    (FREE, None) => return true,
                    (FREE, Some(level)) => {
                        state[*variable as usize] = level;
                        settings.push((*variable, level));
                    }
                    (level, _) => {
                        problem.demands.push(Demand { node: *node, allowed: allowed((*variable, level)) })
                    }
                }
                false
            });
            for (place, demand) in problem.demands.iter_mut().enumerate() {
                let node = rules.restrict_all(demand.node, &state);
                if node == demand.node && place < old_demands {
                    continue;
                }
                *demand = Demand { node, allowed: demand.allowed & rules.values(node) };
                if demand.allowed == 0 {
                    return None;
                }
                // The demand has just been restricted, so these variables are free.
                for (variable, level) in rules.implied(node, demand.allowed) {
                    state[variable as usize] = level;
                    settings.push((variable, level));
                }
            }
            problem.demands.retain(|demand| demand.allowed != rules.values(demand.node));
            if settings.len() == known {
                problem.demands.sort_unstable();
                problem.demands.dedup();
                return Some(Remainder { settings, problem });
            }
        }
    }

    /// The dynamics inside a trap space, without the variables that have one level there. Nothing else is
    /// simplified, so every state of the space is kept, and a demand may become constant.
    pub(super) fn inside(&self, space: &[Levels], rules: &mut Rules) -> Self {
        let level = |levels: &Levels| if levels.is_power_of_two() { levels.ilog2() as u8 } else { FREE };
        let state: Vec<u8> = space.iter().map(level).collect();
        let mut inner = self.clone();
        inner.rules.retain(|rule| state[rule.variable as usize] == FREE);
        inner.rules.iter_mut().for_each(|rule| rule.node = rules.restrict_all(rule.node, &state));
        inner.demands.iter_mut().for_each(|demand| demand.node = rules.restrict_all(demand.node, &state));
        inner.demands.retain(|demand| rules.values(demand.node) & !demand.allowed != 0);
        inner
    }

    /// The rules at the `chosen` places, which read no others, with the demands on them alone.
    pub(super) fn upstream(&self, chosen: &[bool], rules: &Rules) -> Self {
        let place = self.places();
        let is_chosen =
            |demand: &&Demand| rules.regulators(demand.node).iter().all(|it| chosen[place(it.variable)]);
        Self {
            rules: self.rules.iter().filter(|rule| chosen[place(rule.variable)]).copied().collect(),
            demands: self.demands.iter().filter(is_chosen).copied().collect(),
        }
    }

    /// Takes out the variables that nothing reads, unless they are `kept`. In a fixed point the others
    /// decide their levels, from the last one returned to the first.
    pub(super) fn take_outputs(&mut self, kept: &[bool], rules: &Rules) -> Vec<Rule> {
        let place = self.places();
        let mut readers: Vec<u32> = self.variables().map(|variable| kept[variable as usize].into()).collect();
        let nodes =
            self.rules.iter().map(|rule| rule.node).chain(self.demands.iter().map(|demand| demand.node));
        nodes.flat_map(|node| rules.regulators(node)).for_each(|it| readers[place(it.variable)] += 1);
        let mut outputs: Vec<Rule> =
            self.rules.iter().filter(|rule| readers[place(rule.variable)] == 0).copied().collect();
        let mut done = 0;
        while let Some(&output) = outputs.get(done) {
            done += 1;
            for regulator in rules.regulators(output.node).iter().map(|it| place(it.variable)) {
                readers[regulator] -= 1;
                if readers[regulator] == 0 {
                    outputs.push(self.rules[regulator]);
                }
            }
        }
        self.rules.retain(|rule| readers[place(rule.variable)] > 0);
        outputs
    }

    /// The parts that share no variable, smallest first. No demand may be constant.
    pub(super) fn components(self, rules: &Rules) -> Vec<Self> {
        fn root(parents: &mut [usize], mut place: usize) -> usize {
            while parents[place] != place {
                parents[place] = parents[parents[place]];
                place = parents[place];
            }
            place
        }
        let place = self.places();
        let first_read = |demand: &Demand| place(rules.regulators(demand.node)[0].variable);
        let mut parents: Vec<usize> = (0..self.rules.len()).collect();
        let mut count = parents.len();
        let demands = self.demands.iter().map(|demand| (first_read(demand), demand.node));
        for (own, node) in self.rules.iter().map(|rule| rule.node).enumerate().chain(demands) {
            let own = root(&mut parents, own);
            for regulator in rules.regulators(node) {
                let other = root(&mut parents, place(regulator.variable));
                count -= usize::from(other != own);
                parents[other] = own;
            }
        }
        if count == 1 {
            return vec![self];
        }
        let (mut components, mut numbers) = (Vec::<Self>::new(), vec![usize::MAX; parents.len()]);
        for (own, &rule) in self.rules.iter().enumerate() {
            let number = &mut numbers[root(&mut parents, own)];
            if *number == usize::MAX {
                *number = components.len();
                components.push(Self::default());
            }
            components[*number].rules.push(rule);
        }
        for demand in &self.demands {
            components[numbers[root(&mut parents, first_read(demand))]].demands.push(*demand);
        }
        components.sort_by_key(|component| component.rules.len());
        components
    }
}
