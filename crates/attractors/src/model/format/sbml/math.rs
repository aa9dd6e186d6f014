//! The MathML condition of a function term, to postfix. It uses an explicit stack, so any depth will do.
//!
//! A condition's value is the target's top level where it holds, and 0 elsewhere.

use std::collections::HashMap;

use super::Species;
use crate::error::Result;
use crate::model::expression::Op;
use crate::model::format::text::quoted;
use crate::model::format::xml::Element;

const OPERATORS: &str = "conditions use and, or, xor, not, implies, eq, neq, lt, leq, gt and geq";

/// What a `<ci>` or `<cn>` stands for.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Species(u32),
    Number(i64),
}

enum Task<'a> {
    Read(Element<'a>),
    Emit(Op),
}

/// Appends conditions to one rule.
pub(super) struct Conditions<'a, 'rule> {
    pub(super) species: &'rule mut Species<'a>,
    /// The ids of the transition's inputs and outputs.
    pub(super) locals: &'rule HashMap<&'a str, Operand>,
    pub(super) rule: Vec<Op>,
}

impl<'a> Conditions<'a, '_> {
    pub(super) fn read(&mut self, math: Element<'a>) -> Result<()> {
        let mut tasks = vec![Task::Read(math)];
        while let Some(task) = tasks.pop() {
            match task {
                Task::Emit(op) => self.rule.push(op),
                Task::Read(element) => self.element(element, &mut tasks)?,
            }
        }
        Ok(())
    }

    fn element(&mut self, element: Element<'a>, tasks: &mut Vec<Task<'a>>) -> Result<()> {
        match element.name() {
            "true" | "false" => self.constant(element.name() == "true"),
            "ci" | "cn" => {
                let operand = self.operand(element)?;
                self.at_least(operand, Operand::Number(1));
            }
            "math" | "semantics" => match element.children().collect::<Vec<_>>()[..] {
                [only] => tasks.push(Task::Read(only)),
                _ => return Err(element.error("expected exactly one condition in here")),
            },
            "apply" => {
                let mut children = element.children();
                let operator = children.next().ok_or_else(|| element.error("`apply` has no operator"))?;
                match (operator.name(), &children.collect::<Vec<_>>()[..]) {
                    // CellNOptR wraps a lone condition like this.
                    ("apply", []) => tasks.push(Task::Read(operator)),
                    (_, operands) => self.apply(operator, operands, tasks)?,
                }
            }
            other => return Err(element.error(format!("{} is not supported: {OPERATORS}", quoted(other)))),
        }
        Ok(())
    }

    fn apply(
        &mut self,
        operator: Element,
        operands: &[Element<'a>],
        tasks: &mut Vec<Task<'a>>,
    ) -> Result<()> {
        let mut fold = |neutral, op| {
            self.constant(neutral);
            tasks.extend(operands.iter().rev().flat_map(|&operand| [Task::Emit(op), Task::Read(operand)]));
        };
        match (operator.name(), operands) {
            ("and", _) => fold(true, Op::Min),
            ("or", _) => fold(false, Op::Max),
            ("xor", _) => fold(false, Op::Xor),
            ("not", &[only]) => tasks.extend([Task::Emit(Op::Not), Task::Read(only)]),
            ("implies", &[premise, conclusion]) => tasks.extend([
                Task::Emit(Op::Max),
                Task::Read(conclusion),
                Task::Emit(Op::Not),
                Task::Read(premise),
            ]),
            (relation @ ("eq" | "lt" | "leq" | "gt" | "geq"), [_, _, ..]) | (relation @ "neq", [_, _]) => {
                self.constant(true);
                for pair in operands.windows(2) {
                    let (left, right) = (self.operand(pair[0])?, self.operand(pair[1])?);
                    self.compare(relation, left, right);
                    self.rule.push(Op::Min);
                    self.species.check_room(self.rule.len(), operator)?;
                }
            }
            (name @ ("not" | "implies" | "eq" | "neq" | "lt" | "leq" | "gt" | "geq"), _) => {
                let wanted = if name == "not" { "one operand" } else { "two operands" };
                return Err(operator.error(format!("`{name}` takes {wanted}, found {}", operands.len())));
            }
            (other, _) => {
                return Err(operator.error(format!("{} is not supported: {OPERATORS}", quoted(other))));
            }
        }
        Ok(())
    }

    fn operand(&self, element: Element) -> Result<Operand> {
        let content = element.content();
        match element.name() {
            "ci" => {
                let species = self.species.index(&content).map(Operand::Species);
                species.or_else(|| self.locals.get(content.as_str()).copied()).ok_or_else(|| {
                    element
                        .error(format!("`{content}` is neither a species nor a threshold of this transition"))
                })
            }
            "cn" => match content.parse::<f64>() {
                Ok(number) if number.fract() == 0.0 && element.children().next().is_none() => {
                    Ok(Operand::Number(number as i64))
                }
                _ => Err(element.error("a level must be a whole number")),
            },
            _ => Err(element.error("only species, thresholds and whole numbers can be compared")),
        }
    }

    fn compare(&mut self, relation: &str, left: Operand, right: Operand) {
        if let (Operand::Species(index), Operand::Number(level))
        | (Operand::Number(level), Operand::Species(index)) = (left, right)
        {
            self.species.note_comparison(index, level);
        }
        match relation {
            "geq" | "lt" => self.at_least(left, right),
            "leq" | "gt" => self.at_least(right, left),
            _ => {
                self.at_least(left, right);
                self.at_least(right, left);
                self.rule.push(Op::Min);
            }
        }
        if matches!(relation, "lt" | "gt" | "neq") {
            self.rule.push(Op::Not);
        }
    }

    fn at_least(&mut self, left: Operand, right: Operand) {
        let reaches = |index, level: i64| Op::AtLeast(index, level.clamp(0, u8::MAX.into()) as u8);
        match (left, right) {
            (Operand::Number(left), Operand::Number(right)) => self.constant(left >= right),
            (Operand::Species(index), Operand::Number(level)) => self.rule.push(reaches(index, level)),
            (Operand::Number(level), Operand::Species(index)) => {
                self.rule.extend([reaches(index, level.saturating_add(1)), Op::Not]);
            }
            // The left one reaches every level that the right one does.
            (Operand::Species(left), Operand::Species(right)) => {
                self.constant(true);
                for level in 1..=self.species.highest_possible(right) {
                    self.rule.extend([
                        Op::AtLeast(right, level),
                        Op::Not,
                        Op::AtLeast(left, level),
                        Op::Max,
                        Op::Min,
                    ]);
                }
            }
        }
    }

    fn constant(&mut self, holds: bool) {
        self.rule.push(Op::Level(0));
        self.rule.extend(holds.then_some(Op::Not));
    }
}
