//! Values to tiling bytes, and back.

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::layout::{Element, Field, Struct};
use crate::scalar::{Integer, Scalar};
use crate::{Error, Result};

const BYTE: Scalar = Scalar::Integer(Integer { bits: 8, signed: false });

/// What [`Struct::decode`] found. It serialises to what [`Struct::encode`] takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// Any integer.
    Integer(i128),
    /// A `float`. One that is not finite serialises as `"NaN"`, `"inf"` or `"-inf"`.
    Float(f32),
    /// An array, or the bytes of a library's struct.
    List(Vec<Value>),
    /// The fields of a struct, in order.
    Struct(Vec<(String, Value)>),
    /// A `double`. It serialises as a `float` does.
    Double(f64),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bool(value) => value.serialize(serializer),
            Self::Integer(value) => match i64::try_from(*value) {
                Ok(narrow) => narrow.serialize(serializer),
                Err(_) => value.serialize(serializer),
            },
            Self::Float(value) if value.is_finite() => value.serialize(serializer),
            Self::Float(value) => serializer.collect_str(value),
            Self::Double(value) if value.is_finite() => value.serialize(serializer),
            Self::Double(value) => serializer.collect_str(value),
            Self::List(values) => values.serialize(serializer),
            Self::Struct(fields) => serializer.collect_map(fields.iter().map(|(name, value)| (name, value))),
        }
    }
}

impl Struct {
    /// The tiling bytes for `values`, a struct or map by field name, in native byte order.
    ///
    /// An array takes a list, a nested struct a map, and a library's struct a list of bytes. Padding, fields that
    /// are left out and the rest of a short list are zero. An unknown field or a value out of range is an error.
    pub fn encode(&self, values: impl Serialize) -> Result<Vec<u8>> {
        let values = serde_json::to_value(values)
            .map_err(|cause| fault(self.name(), format!("cannot take these values: {cause}")))?;
        let mut bytes = vec![0; self.size()];
        self.store(self.name(), &values, &mut bytes)?;
        Ok(bytes)
    }

    /// The values in `bytes`, which must be exactly as long as the struct.
    pub fn decode(&self, bytes: &[u8]) -> Result<Value> {
        if bytes.len() != self.size() {
            let (size, given) = (self.size(), bytes.len());
            return Err(fault(
                self.name(),
                format!("has {size} bytes in this layout, but {given} were given"),
            ));
        }
        self.load(self.name(), bytes)
    }

    fn store(&self, path: &str, values: &Json, bytes: &mut [u8]) -> Result<()> {
        for (name, value) in values.as_object().ok_or_else(|| mismatch(path, "a map of fields", values))? {
            let field = self.fields().iter().find(|field| field.name() == name).ok_or_else(|| {
                let names: Vec<_> = self.fields().iter().map(Field::name).collect();
                fault(path, format!("has no field `{name}`; it has {}", names.join(", ")))
            })?;
            field.store(
                &format!("{path}.{name}"),
                field.shape(),
                value,
                &mut bytes[field.offset()..][..field.size()],
            )?;
        }
        Ok(())
    }

    fn load(&self, path: &str, bytes: &[u8]) -> Result<Value> {
        let fields = self.fields().iter().map(|field| {
            let value = field.load(
                &format!("{path}.{}", field.name()),
                field.shape(),
                &bytes[field.offset()..][..field.size()],
            )?;
            Ok((field.name().to_owned(), value))
        });
        fields.collect::<Result<_>>().map(Value::Struct)
    }
}

// `shape` has the dimensions that are left, and `bytes` the part of the field that they cover.
impl Field {
    fn store(&self, path: &str, shape: &[usize], value: &Json, bytes: &mut [u8]) -> Result<()> {
        let count = match (shape, &self.element) {
            ([], Element::Struct(inner)) => return inner.store(path, value, bytes),
            ([], Element::Scalar(scalar)) => return store(*scalar, path, value, bytes),
            ([], Element::Library) => bytes.len(),
            ([count, ..], _) => *count,
        };
        let list = value.as_array().filter(|list| list.len() <= count).ok_or_else(|| {
            let element = ["uint8_t", self.type_name(), "lists"][shape.len().min(2)];
            mismatch(path, &format!("a list of up to {count} {element}"), value)
        })?;
        let size = bytes.len() / count.max(1);
        list.iter().enumerate().try_for_each(|(index, value)| {
            let (path, bytes) = (format!("{path}[{index}]"), &mut bytes[index * size..][..size]);
            match shape {
                [] => store(BYTE, &path, value, bytes),
                [_, inner @ ..] => self.store(&path, inner, value, bytes),
            }
        })
    }

    fn load(&self, path: &str, shape: &[usize], bytes: &[u8]) -> Result<Value> {
        let list = match (shape, &self.element) {
            ([], Element::Struct(inner)) => return inner.load(path, bytes),
            ([], Element::Scalar(scalar)) => return load(*scalar, path, bytes),
            ([], Element::Library) => bytes.iter().map(|&byte| Value::Integer(byte.into())).collect(),
            ([count, inner @ ..], _) => {
                let elements = bytes.chunks((bytes.len() / count).max(1));
                elements.map(|bytes| self.load(path, inner, bytes)).collect::<Result<_>>()?
            }
        };
        Ok(Value::List(list))
    }
}

fn store(scalar: Scalar, path: &str, value: &Json, bytes: &mut [u8]) -> Result<()> {
    // From 2^53 up, a number written with a point may already have been rounded.
    let whole = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < (1u64 << 53) as f64);
    let integer = value.as_number().and_then(|number| number.as_i128()).or(whole.map(|whole| whole as i128));
    let named = value.as_str().filter(|text| !text.contains(|it: char| it.is_ascii_digit()));
    let bits = match scalar {
        Scalar::Bool => {
            let bit = value.as_bool().map(i128::from).or(integer).filter(|bit| matches!(bit, 0 | 1));
            bit.ok_or_else(|| mismatch(path, "true or false", value))?
        }
        Scalar::Float => {
            let finite = value.as_f64().map(|wide| wide as f32).filter(|narrow| narrow.is_finite());
            let float = finite.or_else(|| named?.parse().ok());
            let expected = "a number that fits a float, \"NaN\", \"inf\" or \"-inf\"";
            float.ok_or_else(|| mismatch(path, expected, value))?.to_bits().into()
        }
        Scalar::Double => {
            let double = value.as_f64().or_else(|| named?.parse().ok());
            double
                .ok_or_else(|| mismatch(path, "a number, \"NaN\", \"inf\" or \"-inf\"", value))?
                .to_bits()
                .into()
        }
        Scalar::Integer(kind) => {
            integer.filter(|integer| kind.range().contains(integer)).ok_or_else(|| {
                mismatch(
                    path,
                    &format!("an integer from {} to {}", kind.range().start(), kind.range().end()),
                    value,
                )
            })?
        }
    };
    bytes.copy_from_slice(&bits.to_le_bytes()[..scalar.size()]);
    if cfg!(target_endian = "big") {
        bytes.reverse();
    }
    Ok(())
}

fn load(scalar: Scalar, path: &str, bytes: &[u8]) -> Result<Value> {
    let append = |bits: i128, byte: &u8| bits << 8 | i128::from(*byte);
    let bits = if cfg!(target_endian = "big") {
        bytes.iter().fold(0, append)
    } else {
        bytes.iter().rfold(0, append)
    };
    match scalar {
        Scalar::Bool if bits > 1 => {
            Err(fault(path, format!("is a bool, but holds {bits}: is the layout right?")))
        }
        Scalar::Bool => Ok(Value::Bool(bits == 1)),
        Scalar::Float => Ok(Value::Float(f32::from_bits(bits as u32))),
        Scalar::Double => Ok(Value::Double(f64::from_bits(bits as u64))),
        Scalar::Integer(kind) => Ok(Value::Integer(kind.wrap(bits))),
    }
}

fn fault(path: &str, reason: String) -> Error {
    Error::Value { field: path.to_owned(), reason }
}

fn mismatch(path: &str, expected: &str, found: &Json) -> Error {
    let found =
        found.as_array().map_or_else(|| found.to_string(), |list| format!("a list of {}", list.len()));
    fault(path, format!("takes {expected}, but was given {found:.80}"))
}
