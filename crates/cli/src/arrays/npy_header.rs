//! The header of a .npy file, in every spelling that NumPy loads.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use kernsmith::DType;
use py_literal::Value;

use crate::time_unit::TimeUnit;

/// NumPy refuses a header whose text is longer. Padding may make it longer still.
const LONGEST_TEXT: usize = 10_000;
const LONGEST_PADDED: u64 = 1 << 24;

/// The code that is written, and then NumPy's other names. `ml_dtypes` and JAX save bfloat16 as two opaque bytes.
pub const TYPE_NAMES: [(DType, &[&str]); 15] = [
    (DType::Bool, &["b1", "?", "bool", "bool_", "bool8"]),
    (DType::I8, &["i1", "b", "int8", "byte"]),
    (DType::I16, &["i2", "h", "int16", "short"]),
    (DType::I32, &["i4", "i", "int32", "intc"]),
    (DType::I64, &["i8", "l", "q", "p", "n", "int64", "int", "int_", "intp", "long", "longlong"]),
    (DType::U8, &["u1", "B", "uint8", "ubyte"]),
    (DType::U16, &["u2", "H", "uint16", "ushort"]),
    (DType::U32, &["u4", "I", "uint32", "uintc"]),
    (DType::U64, &["u8", "L", "Q", "P", "N", "uint64", "uint", "uintp", "ulong", "ulonglong"]),
    (DType::F16, &["f2", "e", "float16", "half"]),
    (DType::BF16, &["V2", "bfloat16"]),
    (DType::F32, &["f4", "f", "float32", "single"]),
    (DType::F64, &["f8", "d", "float64", "double", "float", "float_"]),
    (DType::C64, &["c8", "F", "complex64", "csingle"]),
    (DType::C128, &["c16", "D", "complex128", "cdouble", "complex", "complex_"]),
];

const LONG_REAL: [&str; 4] = ["f16", "g", "float128", "longdouble"];
const LONG_COMPLEX: [&str; 4] = ["c32", "G", "complex256", "clongdouble"];

pub struct Header {
    pub dtype: DType,
    /// For `datetime64` and `timedelta64`, whose `dtype` is `I64`: a tick is so many of this unit.
    pub tick: Option<(u32, TimeUnit)>,
    /// Whether the file has a long double of 16 bytes for each `f64` of `dtype`.
    pub is_long: bool,
    pub is_swapped: bool,
    pub is_column_major: bool,
    pub shape: Vec<usize>,
}

impl Header {
    /// Leaves `stream` at the first element.
    pub fn read(stream: &mut dyn Read) -> Result<Self> {
        let (descr, is_column_major, shape) = fields(stream).context("its header is damaged")?;
        let descr = match &descr {
            Value::Tuple(parts) if parts.len() == 2 && parts[1] == Value::Tuple(Vec::new()) => &parts[0],
            descr => descr,
        };
        let Value::String(descr) = descr else {
            bail!("its elements are records, not a kind of number; save one field of them")
        };
        let is_swapped = descr.starts_with(if cfg!(target_endian = "little") { '>' } else { '<' });
        let name = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
        let is_long = LONG_REAL.contains(&name) || LONG_COMPLEX.contains(&name);
        let (dtype, tick) = match TYPE_NAMES.iter().find(|(_, names)| names.contains(&name)) {
            Some(&(dtype, _)) => (dtype, None),
            None if is_long && cfg!(target_arch = "x86_64") => {
                (if LONG_REAL.contains(&name) { DType::F64 } else { DType::C128 }, None)
            }
            None if is_long => bail!("its elements are long doubles; round them with `astype`"),
            None => match tick(name) {
                Some(tick) => (DType::I64, Some(tick)),
                None => bail!(
                    "its elements are '{:.40}', which is not a kind of number",
                    descr.escape_debug().to_string()
                ),
            },
        };
        Ok(Self { dtype, tick, is_long, is_swapped, is_column_major, shape })
    }
}

/// Reads `M8[D]` or `timedelta64[10ms]`.
fn tick(name: &str) -> Option<(u32, TimeUnit)> {
    let (kind, unit) = name.strip_suffix(']')?.split_once('[')?;
    let (count, unit) = unit.split_at(unit.find(|c: char| !c.is_ascii_digit())?);
    let count = if count.is_empty() { 1 } else { count.parse().ok()? };
    ["M8", "m8", "datetime64", "timedelta64"].contains(&kind).then_some((count, TimeUnit::parse(unit).ok()?))
}

fn fields(stream: &mut dyn Read) -> Result<(Value, bool, Vec<usize>)> {
    let (mut start, mut length, mut text) = ([0; 8], [0; 8], Vec::new());
    stream.read_exact(&mut start)?;
    let [.., major, minor] = start;
    ensure!((1..=3).contains(&major) && minor == 0, "there is no version {major}.{minor}");
    stream.read_exact(&mut length[..if major == 1 { 2 } else { 4 }])?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= LONGEST_PADDED, "it is too long");
    ensure!(stream.take(length).read_to_end(&mut text)? as u64 == length, "it is cut short");
    let text = plain_literal(&String::from_utf8_lossy(&text));
    // The parser's time doubles with each level of brackets.
    let depths = text.chars().scan(0i32, |depth, c| {
        *depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        Some(*depth)
    });
    ensure!(text.len() <= LONGEST_TEXT && depths.max() <= Some(8), "it is too long");
    let Ok(Value::Dict(entries)) = text.parse() else { bail!("it is not a Python dictionary") };
    let field = |name: &str| {
        let entry = entries.iter().rfind(|(key, _)| key.as_string().is_some_and(|key| key == name));
        entry.map(|(_, value)| value).with_context(|| format!("it has no `{name}`"))
    };
    let is_column_major =
        field("fortran_order")?.as_boolean().context("`fortran_order` is not True or False")?;
    let (Value::Tuple(extents) | Value::List(extents)) = field("shape")? else {
        bail!("`shape` is not a tuple")
    };
    let shape =
        extents.iter().map(|extent| usize::try_from(extent.as_integer()?).ok()).collect::<Option<_>>();
    Ok((field("descr")?.clone(), is_column_major, shape.context("`shape` is not of sizes")?))
}

/// Drops what Python allows and the parser does not: white space, comments, and Python 2's `3L` and `u'text'`.
fn plain_literal(text: &str) -> String {
    let (mut plain, mut quote, mut in_comment) = (String::new(), None, false);
    for c in text.chars() {
        match (quote, c) {
            _ if in_comment => in_comment = c != '\n',
            (Some(open), _) => {
                quote = Some(open).filter(|&open| open != c);
                plain.push(c);
            }
            (None, '#') => in_comment = true,
            (None, 'L') if plain.ends_with(|it: char| it.is_ascii_digit()) => {}
            (None, 'u' | 'U') if plain.ends_with(['{', ',', ':', '(']) => {}
            (None, _) if c.is_whitespace() => {}
            (None, _) => {
                quote = Some(c).filter(|c| ['\'', '"'].contains(c));
                plain.push(c);
            }
        }
    }
    plain
}
