//! Finds the instances of kernel templates that host code launches, following its constants and its own templates.
//!
//! Each instance is named by its arguments, so a wrong guess can only export one that is not launched.

use std::collections::HashSet;
use std::ops::Range;

use super::bindings::{Binding, Bindings, deduce};
use super::select::{Program, Side};
use crate::compile::source::lexer::{Kind, Token, closing, closing_angle, is_launch, split_commas};
use crate::compile::source::outline::{Declaration, Form};

/// Host templates are followed this deep, and for this many instances.
const MOST_DEPTH: usize = 16;
const MOST_VISITS: usize = 4096;

/// A use of a kernel template by host code.
pub(super) struct Launch<'a> {
    pub template: &'a str,
    /// Such as `scale<float, 4>`, or `None` if an argument is not a constant.
    pub instance: Option<String>,
    /// The token that names it.
    pub at: usize,
}

pub(super) fn find<'a>(program: &Program<'a>) -> Vec<Launch<'a>> {
    let mut finder = Finder { program, found: Vec::new(), visited: HashSet::new() };
    if !program.declarations.iter().any(|it| is_kernel_template(program, it)) {
        return finder.found;
    }
    for (found, side) in program.declarations.iter().zip(&program.sides) {
        let is_instantiation =
            program.tokens[found.tokens.start].text == "template" && found.template.is_none();
        let is_generic = !parameters_of(program, found).is_empty();
        if is_instantiation || (*side != Side::Device && !is_generic && found.form != Form::Type) {
            finder.visit(found, Bindings::new(program), 0);
        }
    }
    finder.found
}

fn is_kernel_template(program: &Program, found: &Declaration) -> bool {
    found.body.is_some()
        && found.template.as_ref().is_some_and(|it| !it.is_empty())
        && found.is_marked(program.tokens, "__global__")
}

/// The template parameters of a function, or else those of its class.
fn parameters_of<'a>(program: &Program<'a>, found: &Declaration) -> Vec<&'a [Token<'a>]> {
    let list = found.template.clone().or_else(|| program.declarations[found.parent?].template.clone());
    split_commas(&program.tokens[list.unwrap_or_default()]).filter(|it| !it.is_empty()).collect()
}

fn name_of<'a>(template_parameter: &[Token<'a>]) -> &'a str {
    template_parameter.iter().take_while(|token| token.text != "=").last().map_or("", |token| token.text)
}

struct Finder<'p, 'a> {
    program: &'p Program<'a>,
    found: Vec<Launch<'a>>,
    /// The start and the arguments of each instance of a host template that has been followed.
    visited: HashSet<(usize, Vec<Option<String>>)>,
}

impl<'p, 'a> Finder<'p, 'a> {
    fn visit(&mut self, found: &Declaration<'a>, mut bindings: Bindings<'p, 'a>, depth: usize) {
        let tokens = self.program.tokens;
        match found.parameters.zip(found.body) {
            Some((open, _)) => {
                let close = closing(tokens, open);
                bindings.declare_parameters(&tokens[open + 1..close]);
                self.walk(close..found.tokens.end, bindings, depth);
            }
            None if found.form == Form::Function && tokens[found.tokens.start].text != "template" => {}
            None if found.form == Form::Function && found.template.is_some() => {}
            None => self.walk(found.tokens.clone(), bindings, depth),
        }
    }

    fn walk(&mut self, range: Range<usize>, mut bindings: Bindings<'p, 'a>, depth: usize) {
        let tokens = &self.program.tokens[..range.end];
        let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
        let (mut scopes, mut at) = (Vec::new(), range.start);
        // The `else` of each `if constexpr` whose condition holds.
        let mut untaken = Vec::new();
        while at < range.end {
            if at > range.start
                && (matches!(text(at - 1), "{" | "}" | ";" | ":")
                    || (text(at - 1), text(at.wrapping_sub(2))) == ("(", "for"))
            {
                bindings.declare(&tokens[at..]);
            }
            match text(at) {
                "{" => scopes.push(bindings.names.len()),
                "}" => bindings.names.truncate(scopes.pop().unwrap_or(usize::MAX)),
                // The parameters of a lambda.
                "(" if at > range.start && text(at - 1) == "]" => {
                    bindings.declare_parameters(tokens.get(at + 1..closing(tokens, at)).unwrap_or_default());
                }
                "else" if untaken.contains(&at) => at = statement_end(tokens, at + 1),
                "constexpr" if at > 0 && text(at - 1) == "if" && text(at + 1) == "(" => {
                    let close = closing(tokens, at + 1);
                    match bindings.resolve(&tokens[at + 2..close]).as_deref() {
                        Some("0" | "false") => at = statement_end(tokens, close + 1),
                        Some("1" | "true") => untaken.push(statement_end(tokens, close + 1) + 1),
                        _ => {}
                    }
                }
                // PyTorch's macro repeats a lambda for each type.
                name if name.starts_with("AT_DISPATCH_FLOATING_TYPES")
                    && text(at + 1) == "("
                    && depth < MOST_DEPTH =>
                {
                    let close = closing(tokens, at + 1);
                    for scalar in ["float", "double"] {
                        let mut inner = bindings.clone();
                        inner
                            .names
                            .push(("scalar_t", Binding { meaning: Some(scalar.into()), type_name: None }));
                        self.walk(at + 1..close, inner, depth + 1);
                    }
                    at = close;
                }
                _ if tokens[at].kind == Kind::Word => self.follow(at, &bindings, depth),
                _ => {}
            }
            at += 1;
        }
    }

    /// Notes or enters the template that the word `at` names, if it names one.
    fn follow(&mut self, at: usize, bindings: &Bindings<'p, 'a>, depth: usize) {
        let (program, tokens) = (self.program, self.program.tokens);
        let (name, text) = (tokens[at].text, |at: usize| tokens.get(at).map_or("", |token| token.text));
        if !matches!(text(at + 1), "<" | "(") || !program.named(name).any(|it| it.template.is_some()) {
            return;
        }
        let close = (text(at + 1) == "<" && !is_launch(tokens, at + 1))
            .then(|| closing_angle(tokens, at + 1))
            .flatten();
        let given = close.map_or(&[][..], |close| &tokens[at + 2..close]);
        let given: Vec<_> =
            split_commas(given).filter(|it| !it.is_empty()).map(|it| bindings.resolve(it)).collect();
        let mut open = close.unwrap_or(at) + 1;
        let is_launched = is_launch(tokens, open);
        if is_launched {
            open = (open..tokens.len())
                .find(|&at| (0..3).all(|it| text(at + it) == ">") && text(at + 3) == "(")
                .map_or(open, |it| it + 3);
        }
        let values = if text(open) == "(" { &tokens[open + 1..closing(tokens, open)] } else { &[] };
        let types: Vec<_> = split_commas(values).map(|value| bindings.type_of(value)).collect();

        let kernels: Vec<_> = program.named(name).filter(|it| is_kernel_template(program, it)).collect();
        if let Some(first) = kernels.first().filter(|_| is_launched || close.is_some()) {
            let complete = |kernel: &&Declaration<'a>| {
                self.arguments(kernel, &given, &types).into_iter().collect::<Option<Vec<_>>>()
            };
            let instance = kernels
                .iter()
                .find_map(complete)
                .map(|all| format!("{}{name}<{}>", first.scope, all.join(", ")));
            // A kernel that is no template may share the name.
            let has_plain = program.named(name).any(|it| it.template.is_none() && it.body.is_some());
            if close.is_some() || !has_plain {
                self.found.push(Launch { template: name, instance, at });
            }
        }
        let is_class = program.named(name).any(|it| it.form == Form::Type);
        for (found, side) in program.declarations.iter().zip(&program.sides) {
            let is_meant =
                || if is_class { program.class_of(found) == Some(name) } else { found.name() == name };
            if *side == Side::Host && found.body.is_some() && is_meant() && depth < MOST_DEPTH {
                let arguments = self.arguments(found, &given, if is_class { &[] } else { &types });
                if self.visited.len() < MOST_VISITS
                    && self.visited.insert((found.tokens.start, arguments.clone()))
                {
                    self.enter(found, arguments, depth + 1);
                }
            }
        }
    }

    fn enter(&mut self, template: &Declaration<'a>, arguments: Vec<Option<String>>, depth: usize) {
        let (mut bindings, mut arguments) = (Bindings::new(self.program), arguments.into_iter());
        for parameter in parameters_of(self.program, template) {
            let default = parameter.iter().position(|token| token.text == "=").map(|at| &parameter[at + 1..]);
            let meaning = arguments.next().unwrap_or_else(|| bindings.resolve(default?));
            bindings.names.push((name_of(parameter), Binding { meaning, type_name: None }));
        }
        self.visit(template, bindings, depth);
    }

    /// The `given` arguments of a template, and then those that the `types` of a call imply, as far as its defaults.
    fn arguments(
        &self,
        template: &Declaration,
        given: &[Option<String>],
        types: &[Option<String>],
    ) -> Vec<Option<String>> {
        let (tokens, mut all) = (self.program.tokens, given.to_vec());
        let list = template.parameters.map_or(&[][..], |open| &tokens[open + 1..closing(tokens, open)]);
        for (index, parameter) in parameters_of(self.program, template).into_iter().enumerate() {
            let has = |text| parameter.iter().any(|token| token.text == text);
            if index >= given.len() {
                let mut pairs = split_commas(list).zip(types);
                let deduced =
                    pairs.find_map(|(wanted, found)| deduce(name_of(parameter), wanted, found.as_ref()?));
                if deduced.is_none() && (has("=") || (has(".") && types.len() <= 1)) {
                    break;
                }
                all.push(deduced);
            } else if let Some(value) =
                all[index].as_mut().filter(|it| has("bool") && matches!(it.as_str(), "0" | "1"))
            {
                *value = (value == "1").to_string();
            }
        }
        all
    }
}

/// The last token of the statement at `start`.
fn statement_end(tokens: &[Token], start: usize) -> usize {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let mut at = start;
    loop {
        let ends = matches!(text(at), "{" | ";" | "");
        at = if matches!(text(at), "{" | "(") { closing(tokens, at) } else { at };
        if ends && (text(start) != "if" || text(at + 1) != "else") {
            return at;
        }
        at += 1;
    }
}
