//! Blanks what does not stay in the user's own text, so that all else keeps its line and column.

use std::collections::BTreeMap;

use super::macros::Span;
use super::prototypes::Prototype;
use super::select::{Program, Side};
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Token, closing, spell, tokenize};
use crate::compile::source::outline::Form;

/// These are about the statement or function after them, and go with it.
const PRAGMAS: [&str; 7] =
    ["unroll", "nounroll", "omp", "acc", "ivdep", "nv_exec_check_disable", "hd_warning_disable"];

/// What to write in place of the user's text, besides leaving things out.
pub(super) struct Changes<'a> {
    pub prototypes: &'a [Prototype],
    /// The functions that keep only a trap of their bodies.
    pub emptied: &'a [usize],
    /// Whether constants become `constexpr`. nvcc works one `const float` out from another, but NVRTC does not.
    pub needs_constexpr: bool,
}

/// The text of each file, with only the declarations that stay, and without the `includes`.
pub(super) fn texts(
    unit: &Unit,
    program: &Program,
    spans: &[Span],
    stays: &[bool],
    Changes { prototypes, emptied, needs_constexpr }: Changes,
    includes: &[Span],
) -> Vec<String> {
    let mut edits: Vec<_> = unit.files().map(|file| Edits::new(&file.text)).collect();
    let (mut is_kept, mut needs_mark) = (vec![true; spans.len()], vec![false; spans.len()]);
    for (index, found) in program.declarations.iter().enumerate() {
        if !stays[index] {
            is_kept[found.tokens.clone()].fill(false);
            blank(&mut edits, &spans[found.tokens.clone()]);
        } else if found.form == Form::Function && program.sides[index] == Side::Either {
            // nvcc evaluates the host's `constexpr` functions for device code. NVRTC wants them marked.
            let keyword =
                found.tokens.clone().find(|&at| matches!(program.tokens[at].text, "constexpr" | "consteval"));
            keyword.into_iter().for_each(|at| needs_mark[at] = true);
        }
    }
    let mut replaced: BTreeMap<_, _> =
        prototypes.iter().map(|it| (program.declarations[it.index].tokens.start, it.text.as_str())).collect();
    for open in emptied.iter().filter_map(|&index| program.declarations[index].body) {
        let inside = open + 1..closing(program.tokens, open);
        is_kept[inside.clone()].fill(false);
        blank(&mut edits, &spans[inside]);
        replaced.insert(open, "{ for (;;) __trap();");
    }
    let constants = (0..stays.len()).filter(|&index| needs_constexpr && stays[index]);
    replaced.extend(constants.filter_map(|index| Some((plain_const(program, index)?, "constexpr"))));
    replaced.keys().for_each(|&at| is_kept[at] = true);
    let mut start = 0;
    for group in spans.chunk_by(|a, b| (a.file, a.start) == (b.file, b.start)) {
        let (range, file) = (start..start + group.len(), &mut edits[group[0].file]);
        let bytes = group[0].start..group.iter().map(|span| span.end).fold(0, usize::max);
        start = range.end;
        if range.clone().all(|at| is_kept[at] && !needs_mark[at] && !replaced.contains_key(&at)) {
            file.mark(bytes, false);
        } else if range.clone().any(|at| is_kept[at]) {
            // One use of a macro has written both kinds of code, so the part that stays takes its place.
            let kept = range.filter(|&at| is_kept[at]).flat_map(|at| {
                let mark = Token { text: "__device__", ..program.tokens[at] };
                let text = replaced.get(&at).copied().unwrap_or(program.tokens[at].text);
                needs_mark[at].then_some(mark).into_iter().chain([Token { text, ..program.tokens[at] }])
            });
            file.insertions.insert(bytes.start, spell(&kept.collect::<Vec<_>>()));
            file.mark(bytes, true);
        }
    }
    includes.iter().for_each(|line| edits[line.file].includes.push(line.start));
    edits.iter().map(Edits::apply).collect()
}

/// The `const` of a declaration such as `const float a = 2 * b;`, which is not marked for the device.
fn plain_const(program: &Program, index: usize) -> Option<usize> {
    let (found, text) = (&program.declarations[index], |at: usize| program.tokens[at].text);
    let head = found.tokens.start..found.tokens.clone().find(|&at| text(at) == "=")?;
    let is_plain = (found.form, program.sides[index]) == (Form::Variable, Side::Either)
        && (found.parent.is_none() && found.template.is_none())
        && head.clone().all(|at| !matches!(text(at), "constexpr" | "*" | "&" | "["));
    head.into_iter().find(|&at| is_plain && text(at) == "const")
}

/// What lies between the tokens goes too, in case the compiler takes another branch of an `#if` there.
fn blank(edits: &mut [Edits], spans: &[Span]) {
    for run in spans.chunk_by(|a, b| a.file == b.file && a.start <= b.start) {
        edits[run[0].file].mark(run[0].start..run[run.len() - 1].end, true);
    }
}

struct Edits<'a> {
    text: &'a str,
    /// For each byte.
    goes: Vec<bool>,
    /// What replaces the token at an offset.
    insertions: BTreeMap<usize, String>,
    /// Where the includes that go start.
    includes: Vec<usize>,
}

impl<'a> Edits<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, goes: vec![false; text.len()], insertions: BTreeMap::new(), includes: Vec::new() }
    }

    fn mark(&mut self, bytes: std::ops::Range<usize>, goes: bool) {
        self.goes.get_mut(bytes).unwrap_or_default().fill(goes);
    }

    fn apply(&self) -> String {
        let (tokens, mut text, mut copied) = (tokenize(self.text), String::new(), 0);
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            let is_pragma =
                matches!(line, [_, word, name, ..] if word.text == "pragma" && PRAGMAS.contains(&name.text));
            for token in line {
                let goes = self.goes[token.offset] && (!token.directive || is_pragma);
                if goes || self.includes.contains(&line[0].offset) {
                    text += &self.text[copied..token.offset];
                    match self.insertions.get(&token.offset) {
                        Some(insertion) => text += insertion,
                        None => text.extend(token.text.chars().map(|it| if it == '\n' { it } else { ' ' })),
                    }
                    copied = token.end();
                }
            }
        }
        text + &self.text[copied..]
    }
}
