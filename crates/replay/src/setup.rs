//! A capture with its options applied: the launch that will be run, whoever runs it.

use kernsmith_runtime::internal::capture::manifest::{Pointer, Value};
use kernsmith_runtime::internal::capture::program::Program;
use kernsmith_runtime::internal::replay::parse_number;
use kernsmith_runtime::{DType, Source};

use crate::{Capture, Comparison, Error, ReplayOptions, Result, validate};

pub(crate) struct Setup<'a> {
    pub capture: &'a Capture,
    pub options: &'a ReplayOptions,
    pub program: Program,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub values: Vec<ArgumentValue>,
    comparisons: Vec<(usize, Comparison)>,
}

/// An argument's bytes. A pointer is eight of them, to be filled in.
pub(crate) struct ArgumentValue {
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
    pub dtype: Option<DType>,
    pub is_pointer: bool,
    pub is_specialized: bool,
}

impl<'a> Setup<'a> {
    pub fn new(capture: &'a Capture, options: &'a ReplayOptions) -> Result<Self> {
        let manifest = &capture.manifest;
        let (grid, block, shared_bytes) =
            options.shape.unwrap_or((manifest.grid, manifest.block, manifest.shared_bytes));
        validate::shape(grid, block, shared_bytes).map_err(|reason| Error::option("launch", reason))?;
        check_blocks(options, grid)?;
        if let Some(bad) = [options.relative, options.absolute]
            .into_iter()
            .flatten()
            .find(|it| !(0.0..f64::INFINITY).contains(it))
        {
            return Err(Error::option(
                format!("use a tolerance of {bad}"),
                "it must be finite and not negative",
            ));
        }
        let comparisons =
            options.comparisons.iter().map(|(name, how)| Ok((allocation_of(capture, name, *how)?, *how)));
        let comparisons = comparisons.collect::<Result<Vec<_>>>()?;
        if options.blocks.is_some() && comparisons.iter().any(|(_, how)| *how == Comparison::Unordered) {
            return Err(Error::option("compare in any order", "that needs every block to run"));
        }
        let (program, values) = (program(capture, options)?, values(capture, options)?);
        Ok(Self { capture, options, program, grid, block, shared_bytes, values, comparisons })
    }

    pub fn comparisons(&self, allocation: usize) -> impl Iterator<Item = Comparison> {
        self.comparisons.iter().filter(move |(number, _)| *number == allocation).map(|(_, how)| *how)
    }

    pub fn ignores(&self, allocation: usize) -> bool {
        self.comparisons(allocation).any(|how| how == Comparison::Ignore)
    }
}

fn program(capture: &Capture, options: &ReplayOptions) -> Result<Program> {
    let edited = options.source.as_ref().map(Source::from_file).transpose()?;
    let mut program =
        Program::load(&capture.manifest.source, edited.as_ref(), |file| capture.read_text(file))?;
    options.defines.iter().for_each(|(name, value)| program.define(name, value));
    // Other template instances may not compile after a change. Without one, all are kept, so captures share a compile.
    if edited.is_some() || !options.defines.is_empty() {
        program.exports.retain(|export| export == capture.kernel());
    }
    Ok(program)
}

fn check_blocks(options: &ReplayOptions, grid: [u32; 3]) -> Result<()> {
    let Some(blocks) = &options.blocks else { return Ok(()) };
    let count: u64 = grid.iter().map(|&extent| u64::from(extent)).product();
    if blocks.is_empty() || blocks.iter().any(|range| range.is_empty()) {
        return Err(Error::option("choose blocks", "a list or range of them is empty"));
    }
    match blocks.iter().find(|range| *range.end() >= count) {
        Some(range) => Err(Error::option(
            format!("run block {}", range.end()),
            format!("the grid has {count} blocks, numbered from 0"),
        )),
        None => Ok(()),
    }
}

fn values(capture: &Capture, options: &ReplayOptions) -> Result<Vec<ArgumentValue>> {
    let mut values = Vec::new();
    for argument in &capture.manifest.arguments {
        let (bytes, pointers) = match &argument.value {
            &Value::Pointer { allocation, offset, .. } => {
                (vec![0; 8], vec![Pointer { at: 0, allocation, offset }])
            }
            Value::Null => (vec![0; 8], Vec::new()),
            Value::Value { hex, pointers } => (validate::from_hex(hex).unwrap_or_default(), pointers.clone()),
        };
        let (dtype, is_pointer) = (
            argument.dtype.as_ref().and_then(|it| it.parse().ok()),
            !matches!(argument.value, Value::Value { .. }),
        );
        values.push(ArgumentValue { bytes, pointers, dtype, is_pointer, is_specialized: false });
    }
    for (name, text) in &options.values {
        let index = position_of(capture, name, "set")?;
        let (value, type_name) = (&mut values[index], &capture.manifest.arguments[index].type_name);
        let refuse =
            |reason| Error::option(format!("set {} to `{text}`", capture.argument_name(index)), reason);
        let dtype = value.dtype.filter(|_| !value.is_pointer);
        let dtype =
            dtype.ok_or_else(|| refuse(format!("it is a `{type_name}`, and only scalars can be set")))?;
        value.bytes = parse_number(text.trim(), dtype)
            .ok_or_else(|| refuse(format!("that is no number that `{type_name}` can hold")))?;
    }
    for name in &options.specialized {
        values[position_of(capture, name, "specialize")?].is_specialized = true;
    }
    Ok(values)
}

fn position_of(capture: &Capture, name: &str, action: &str) -> Result<usize> {
    let arguments = &capture.manifest.arguments;
    let named = arguments.iter().position(|argument| argument.name.as_deref() == Some(name));
    let numbered =
        name.strip_prefix("arg").unwrap_or(name).parse().ok().filter(|&index| index < arguments.len());
    named.or(numbered).ok_or_else(|| {
        let known = arguments
            .iter()
            .enumerate()
            .map(|(index, it)| format!("{index}: {} {}", it.type_name, it.name.as_deref().unwrap_or("")));
        let known: Vec<_> = known.map(|it| it.trim_end().to_owned()).collect();
        Error::option(
            format!("{action} `{name}`"),
            format!("the arguments of `{}` are [{}]", capture.kernel(), known.join(", ")),
        )
    })
}

fn allocation_of(capture: &Capture, name: &str, how: Comparison) -> Result<usize> {
    let allocations = &capture.manifest.allocations;
    let refuse = |reason: &str| Error::option(format!("compare `{name}`"), reason);
    let number = match position_of(capture, name, "compare")
        .map(|index| &capture.manifest.arguments[index].value)
    {
        Ok(&Value::Pointer { allocation, .. }) => allocation,
        Ok(_) => return Err(refuse("it is no array")),
        Err(error) => allocations.iter().position(|it| it.global.as_deref() == Some(name)).ok_or(error)?,
    };
    match how {
        Comparison::As(dtype)
            if !allocations[number].before.file.bytes.is_multiple_of(dtype.size() as u64) =>
        {
            Err(refuse(&format!("it is no whole number of {}", dtype.numpy_name())))
        }
        _ => Ok(number),
    }
}
