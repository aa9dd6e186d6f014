//! Writes the source of one variant of a generator.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use kernsmith_runtime::{CompileOptions, DType, Result, Source, Template};
use serde::Serialize;
use smallvec::SmallVec;

use super::axes::BATCH_AXES;
use super::fold::Fold;
use super::parameter::{Access, Parameter, Type, in_identifier, mentions};
use super::plan::{Kind, Tuning};
use super::program::Program;

macro_rules! headers {
    ($($name:literal),*) => { [$((concat!("kernsmith/", $name), include_str!(concat!("kernels/", $name)))),*] };
}

const HEADERS: [(&str, &str); 13] = headers![
    "elements.cuh",
    "complex.cuh",
    "patch.cuh",
    "chunks.cuh",
    "elementwise.cuh",
    "start.cuh",
    "partials.cuh",
    "reduce.cuh",
    "lookback.cuh",
    "scan.cuh",
    "loops.cuh",
    "elementwise_loops.cuh",
    "fold_loops.cuh"
];

/// How many of those come before the user's code.
const EARLY_HEADERS: usize = 2;

const TEMPLATE_TEXT: &str = include_str!("kernels/program.cu.j2");

static TEMPLATE: LazyLock<Template> =
    LazyLock::new(|| Template::new("program.cu.j2", TEMPLATE_TEXT).expect("our template parses"));

/// A header that follows the user's code. It ends any macro of theirs that has the name of one of our constants.
static OUR_NAMES: LazyLock<String> = LazyLock::new(|| {
    let later = HEADERS[EARLY_HEADERS..].iter().map(|(_, text)| text);
    let lines = later.chain([&TEMPLATE_TEXT]).flat_map(|text| text.lines());
    let code = lines.filter_map(|line| line.split("//").next());
    let is_constant = |word: &&str| {
        let capitals = word.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        capitals && word.len() > 1 && !word.starts_with('_') && !word.starts_with("KS_")
    };
    let names: BTreeSet<_> =
        code.flat_map(|line| line.split(|c| !in_identifier(c))).filter(is_constant).collect();
    names.iter().flat_map(|name| ["#undef ", name, "\n"]).collect()
});

/// An operand's stride in the direction of consecutive memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Step {
    Broadcast,
    Unit,
    Any,
}

/// All that tells one compiled form of a generator from another. No length is part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Variant {
    /// For each input and then each output: its type, and its step unless it is a number or raw.
    pub operands: SmallVec<[(DType, Option<Step>); 8]>,
    /// The accumulator, if there is one and it is a number.
    pub sum: Option<DType>,
    pub columns: bool,
    /// Whether `i` counts all the elements, as one more strided operand, and not those of a line.
    pub flat_index: bool,
    /// Whether there are several results, each of which takes several lines.
    pub grouped: bool,
    pub tuning: Tuning,
}

#[derive(Clone, Serialize)]
struct Bound<'a> {
    name: &'a str,
    role: &'static str,
    stored: &'static str,
    value: &'static str,
    /// As a parameter of the user's code, a member of `Arguments`, and a parameter of the kernel.
    declaration: String,
    member: String,
    passed: &'static str,
    slot: usize,
    step: Option<Step>,
    before: u32,
    after: u32,
}

#[derive(Serialize)]
struct Context<'a> {
    name: &'a str,
    placeholders: Vec<(char, &'static str)>,
    preamble: &'a str,
    code: String,
    combine: String,
    neutral: String,
    finish: String,
    /// Whether `finish` is statements that assign the results, and not an expression.
    assigns: bool,
    index_name: &'static str,
    count_name: &'static str,
    accumulator: Option<&'a str>,
    struct_type: Option<&'a str>,
    term: Option<&'a str>,
    params: Vec<Bound<'a>>,
    result: Option<Bound<'a>>,
    columns: bool,
    exclusive: bool,
    commutes: bool,
    flat_index: bool,
    grouped: bool,
    has_complex: bool,
    tuning: Tuning,
    strided: usize,
    batch_axes: usize,
    header: &'static str,
    entries: &'static [&'static str],
}

fn is_known_to_commute(combine: &str) -> bool {
    let plain =
        combine.replace(char::is_whitespace, "").replace("wrapping(a)", "a").replace("wrapping(b)", "b");
    ["a+b", "a*b", "a&b", "a|b", "a^b", "min(a,b)", "max(a,b)"].contains(&&*plain)
}

impl Variant {
    /// The header that holds the kernels, and their names.
    pub fn entries(&self, kind: Kind) -> (&'static str, &'static [&'static str]) {
        match (kind, self.tuning == Tuning::LOOPS) {
            (Kind::Elementwise, false) => ("elementwise.cuh", &["elementwise"]),
            (Kind::Elementwise, true) => ("elementwise_loops.cuh", &["elementwise"]),
            (Kind::Reduction, false) => ("reduce.cuh", &["reduce", "join"]),
            (Kind::Reduction, true) => ("fold_loops.cuh", &["reduce", "join"]),
            (Kind::Scan, false) => ("scan.cuh", &["scan"]),
            (Kind::Scan, true) => ("fold_loops.cuh", &["totals", "scan"]),
        }
    }

    pub fn render(&self, program: &Program) -> Result<(Source, CompileOptions)> {
        let (mut params, mut placeholders, mut slots) = (Vec::new(), Vec::new(), 0);
        for (index, (parameter, &(dtype, step))) in program.parameters().zip(&self.operands).enumerate() {
            let written = index >= program.inputs.len();
            params.push(bind(parameter, dtype, step, written, program.kind, slots));
            slots += usize::from(step.is_some());
            if let Type::Placeholder(letter) = parameter.ty
                && !placeholders.contains(&(letter, value_name(dtype)))
            {
                placeholders.push((letter, value_name(dtype)));
            }
        }
        let result = params.iter().find(|bound| bound.role == "result").cloned();
        let (struct_type, alias) = (program.struct_accumulator(), format!("{}_accumulator", program.name));
        let accumulator = self.sum.map(value_name).or(struct_type.map(|_| &*alias));
        let statements = program.finishing_statements()?;
        let unless_taken = |name| if params.iter().any(|bound| bound.name == name) { "" } else { name };
        let (header, entries) = self.entries(program.kind);
        let source = TEMPLATE.render(Context {
            name: &program.name,
            placeholders,
            preamble: &program.preamble,
            code: ended(&program.code),
            combine: ended(&program.fold.combine),
            neutral: ended(&program.fold.neutral),
            finish: ended(statements.as_ref().unwrap_or(&program.fold.finish)),
            assigns: statements.is_some(),
            struct_type,
            index_name: unless_taken("i"),
            count_name: unless_taken("n"),
            accumulator,
            term: if program.kind == Kind::Scan { result.as_ref().map(|it| it.value) } else { accumulator },
            result,
            params,
            columns: self.columns,
            exclusive: program.fold.exclusive,
            commutes: program.kind != Kind::Scan || is_known_to_commute(&program.fold.combine),
            flat_index: self.flat_index,
            grouped: self.grouped,
            has_complex: self.may_have_complex(program),
            tuning: self.tuning,
            strided: slots + usize::from(self.flat_index),
            batch_axes: BATCH_AXES,
            header,
            entries,
        })?;
        let options = program.options.clone().header("kernsmith/names.cuh", &**OUR_NAMES);
        let options = HEADERS.iter().fold(options, |options, &(name, text)| options.header(name, text));
        Ok((Source::new(format!("{}.cu", program.name), source.text()), options))
    }

    /// Other kernels are spared the time that the complex functions take to compile.
    fn may_have_complex(&self, program: &Program) -> bool {
        let Fold { combine, neutral, finish, .. } = &program.fold;
        let texts = [&program.code, &program.preamble, combine, neutral, finish];
        self.operands.iter().map(|it| it.0).chain(self.sum).any(DType::is_complex)
            || texts.iter().any(|text| mentions(text, "complex") || mentions(text, "include"))
    }
}

/// Ends the last line if a comment or directive there would take in what the template puts after it.
fn ended(snippet: &str) -> String {
    let is_open = snippet.lines().last().is_some_and(|line| line.contains("//") || line.contains('#'));
    format!("{snippet}{}", if is_open { "\n    " } else { "" })
}

fn bind(
    parameter: &Parameter,
    dtype: DType,
    step: Option<Step>,
    written: bool,
    kind: Kind,
    slot: usize,
) -> Bound<'_> {
    let (name, value) = (&*parameter.name, value_name(dtype));
    let stored = match dtype {
        DType::F16 => "ks::f16",
        DType::BF16 => "ks::bf16",
        _ => value,
    };
    let pointer = format!("{}{stored}*", if written { "" } else { "const " });
    let (mut before, mut after) = (0, 0);
    let (role, ty) = match parameter.access {
        Access::Raw => ("raw", pointer.clone()),
        Access::Window { before: behind, after: ahead } => {
            (before, after) = (behind, ahead);
            ("window", format!("const ks::Window<{value}, {before}, {after}>"))
        }
        Access::Element if written => {
            (if kind == Kind::Elementwise { "output" } else { "result" }, format!("{value}&"))
        }
        Access::Element => (if step.is_some() { "element" } else { "scalar" }, format!("const {value}")),
    };
    let (member, passed) = match (role, dtype) {
        ("scalar", DType::C64 | DType::C128) => (value.to_owned(), dtype.cuda_name()),
        ("scalar", _) => (value.to_owned(), value),
        _ => (pointer, if written { "void*" } else { "const void*" }),
    };
    Bound {
        name,
        role,
        stored,
        value,
        declaration: format!("{ty} {name}"),
        member,
        passed,
        slot,
        step,
        before,
        after,
    }
}

/// The type that code computes in: 16-bit floats are only stored as such.
pub(super) fn computed(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

fn value_name(dtype: DType) -> &'static str {
    match dtype {
        DType::C64 => "complex<float>",
        DType::C128 => "complex<double>",
        _ => computed(dtype).cuda_name(),
    }
}
