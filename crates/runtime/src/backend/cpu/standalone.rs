//! What a program needs to compile CUDA source for the CPU with no help from us: headers, options and a few macros.

use std::collections::HashSet;

use super::toolkit::Toolkit;
use super::{HostCompiler, architecture, headers, lockstep, options, ptx, translate};
use crate::compile::device_code::{self, DeviceCode};
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token, split_commas, tokenize};
use crate::{CompileOptions, Result, Source};

/// The parts of a standalone build that come from the CPU back end.
pub struct Standalone {
    /// Each header's path and text.
    pub headers: Vec<(String, String)>,
    /// The host compiler's arguments for the source's options.
    pub arguments: Vec<String>,
    /// Lines to put before the source.
    pub directives: String,
    /// Whether its warps must run in lock-step.
    pub in_step: bool,
    /// Whether it has inline PTX, which must be replaced after preprocessing.
    pub has_ptx: bool,
}

impl Standalone {
    /// For compiling `source` with `options`.
    pub fn new(source: Source, options: &CompileOptions) -> Result<Self> {
        let unit = Unit::new(source, options)?;
        let host = options::translate(&unit.options)?;
        let defines = unit.defines.iter().flat_map(|(name, value)| [name, value]);
        let tokens: Vec<_> =
            unit.files().map(|file| &file.text).chain(defines).flat_map(|it| tokenize(it)).collect();
        let in_step = (0..tokens.len()).any(|at| lockstep::is_volatile(&tokens, at))
            && tokens.iter().all(|token| token.text != lockstep::SWITCH);
        let toolkit = Toolkit::of(&unit);
        let (mut headers, mut directives) = (headers::files(&unit, &toolkit), host.directives);
        let may_have_ptx = !toolkit.arguments().is_empty() || tokens.iter().any(|it| it.text.contains("asm"));
        // A build for a GPU must not depend on the CPU's compiler being here, or accepting the source.
        let compiler = HostCompiler::find().ok();
        let older = compiler.as_ref().and_then(|compiler| architecture::as_older(compiler, &unit));
        if older.is_some() {
            directives += &architecture::older_directives();
        }
        let definitions = compiler.filter(|_| may_have_ptx).and_then(|compiler| {
            translate::ptx_definitions(&compiler, older.as_ref().unwrap_or(&unit)).ok()?
        });
        let has_ptx = definitions.is_some();
        if let Some(definitions) = definitions {
            headers.retain(|(name, _)| name != ptx::HEADER);
            headers.push((ptx::HEADER.into(), definitions));
        }
        Ok(Self {
            in_step,
            has_ptx,
            headers,
            arguments: [host.arguments, toolkit.arguments()].concat(),
            directives,
        })
    }

    /// What the CPU compiles in place of `unit`, if that has host code or uses names that nvcc gives for free.
    pub(crate) fn device_code(unit: &Unit) -> Option<DeviceCode> {
        if !device_code::may_differ(unit, architecture::MACROS) {
            return None;
        }
        // A source that does not compile either way is left for the standalone build to report.
        architecture::compile(&HostCompiler::find().ok()?, unit).ok()?.1
    }

    /// Respells the one declaration that no macro can give the CPU, in macros that suit nvcc as well:
    /// `extern __shared__ float tile[];` becomes `EXTERN_SHARED_ float SHARED_NAME_(tile)[] SHARED_START_;`.
    pub fn respell(text: &str) -> String {
        let tokens = tokenize(text);
        let (mut edits, mut scopes, mut declared) = (Vec::new(), Vec::new(), HashSet::new());
        for (index, token) in tokens.iter().enumerate() {
            match token.text {
                "{" => scopes.push(index),
                "}" => drop(scopes.pop()),
                "else" | "elif" | "define" if index > 0 && tokens[index - 1].text == "#" => declared.clear(),
                "__shared__" => {
                    let scope = scopes.last().copied();
                    respell_declaration(&tokens, index, &mut edits, |name| declared.insert((scope, name)));
                }
                _ => {}
            }
        }
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut text = text.to_owned();
        edits.into_iter().rev().for_each(|(span, new)| text.replace_range(span, &new));
        text
    }
}

fn respell_declaration<'a>(
    tokens: &[Token<'a>],
    shared: usize,
    edits: &mut Vec<(std::ops::Range<usize>, String)>,
    mut is_new: impl FnMut(&'a str) -> bool,
) {
    let in_macro = tokens[shared].directive;
    let is_outside = |token: &Token| {
        matches!(token.text, ";" | "{" | "}")
            || token.directive != in_macro
            || (in_macro && token.starts_line)
    };
    let start = tokens[..shared].iter().rposition(is_outside).map_or(0, |at| at + 1);
    let end = tokens[shared..].iter().position(is_outside).map_or(tokens.len(), |at| shared + at);
    let mut replace = |token: &Token, new: &str| edits.push((token.offset..token.end(), new.to_owned()));
    // C++ allows `alignas` only before every specifier, and an attribute anywhere.
    tokens[shared..end].iter().filter(|it| it.text == "alignas").for_each(|it| replace(it, "__align__"));
    let Some(keyword) = tokens[start..end].iter().find(|token| token.text == "extern") else { return };
    replace(keyword, "EXTERN_SHARED_");
    replace(&tokens[shared], "");
    for declarator in split_commas(&tokens[shared + 1..end]) {
        let bracket = declarator.windows(2).position(|pair| pair[0].text == "[" && pair[1].text == "]");
        let name = declarator[..bracket.unwrap_or(declarator.len())].iter().rfind(|it| it.kind == Kind::Word);
        if let Some((name, last)) = name.zip(declarator.last()) {
            // An `extern` declaration may be repeated, and a definition may not.
            let repeat = if is_new(name.text) { String::new() } else { format!("_again_{}", name.offset) };
            edits.push((name.offset..name.end(), format!("SHARED_NAME_({}{repeat})", name.text)));
            edits.push((last.end()..last.end(), " SHARED_START_".into()));
        }
    }
}
