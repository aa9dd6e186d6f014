//! Where each field of a struct lies in the tiling bytes.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::Serialize;

use super::TilingOptions;
use crate::header::{Declared, StructDeclaration};
use crate::scalar::Scalar;
use crate::{Error, Result};

pub(crate) const MAX_SIZE: usize = 16 << 20;
pub(crate) const MAX_NESTING: usize = 16;

/// The rule that places fields. It parses from and prints as `aligned`, `packed` or `plain`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// That of today's serialiser, which is not C's. A scalar or array starts at a multiple of its element's
    /// size, a nested struct at a multiple of 8, and every struct's size rounds up to 8.
    #[default]
    Aligned,
    /// No padding. Replay used it.
    Packed,
    /// That of a C++ compiler for 64-bit Linux. Plain structs have it, and those of the tiling macros cannot.
    Plain,
}

/// A tiling struct, laid out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Struct {
    pub(crate) name: String,
    pub(crate) size: usize,
    pub(crate) fields: Vec<Field>,
    /// How many levels of the header's structs it holds.
    #[serde(skip)]
    pub(crate) nesting: usize,
    #[serde(skip)]
    pub(crate) alignment: usize,
}

/// A field of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) offset: usize,
    pub(crate) size: usize,
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) count: Option<usize>,
    #[serde(skip_serializing_if = "is_flat")]
    pub(crate) shape: Vec<usize>,
    #[serde(skip)]
    pub(crate) element: Element,
}

fn is_flat(shape: &[usize]) -> bool {
    shape.len() < 2
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Scalar(Scalar),
    Struct(Arc<Struct>),
    /// A library's struct, of which only the size is known.
    Library,
}

impl Struct {
    /// The struct's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size in bytes, with padding.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The fields in order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }
}

impl Field {
    pub(crate) fn new(
        name: String,
        offset: usize,
        size: usize,
        type_name: String,
        shape: Vec<usize>,
        element: Element,
    ) -> Self {
        let count = shape.iter().copied().reduce(usize::saturating_mul);
        Self { name, offset, size, type_name, count, shape, element }
    }

    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Bytes from the start of the struct that declares it.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The size in bytes: of all elements, for an array.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The type, or an array's element type: `bool`, `float`, `double`, a `<cstdint>` name or a struct's.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// The number of elements, for an array: in all of its dimensions.
    pub fn count(&self) -> Option<usize> {
        self.count
    }

    /// An array's dimensions, outermost first. Any other field has none.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }
}

impl Layout {
    /// The largest multiple that anything starts at, unless the struct says otherwise.
    pub(super) fn alignment(self) -> usize {
        match self {
            Self::Aligned => 8,
            Self::Packed | Self::Plain => 1,
        }
    }

    pub(super) fn place(
        self,
        declarations: &[StructDeclaration],
        options: &TilingOptions,
    ) -> Result<Vec<Struct>> {
        let (mut structs, mut known) = (Vec::new(), HashMap::new());
        for declaration in declarations {
            let (name, placed) = (&declaration.name, self.place_one(declaration, &known, options)?);
            if known.insert(name.text(), Arc::new(placed.clone())).is_some() {
                return Err(name.error(format!("`{name}` is defined twice")));
            }
            structs.push(placed);
        }
        Ok(structs)
    }

    fn place_one(
        self,
        declaration: &StructDeclaration,
        known: &HashMap<&str, Arc<Struct>>,
        options: &TilingOptions,
    ) -> Result<Struct> {
        let owner = &declaration.name;
        let (mut fields, mut names) = (Vec::new(), HashSet::new());
        let (mut end, mut nesting) = (0usize, 0);
        for (name, declared) in &declaration.fields {
            if !names.insert(name.text()) {
                return Err(name.error(format!("`{owner}` has two fields called `{name}`")));
            }
            let (type_name, element, size) = match declared {
                Declared::Scalar(scalar) | Declared::Array(scalar, _) => {
                    (scalar.name(), Element::Scalar(*scalar), scalar.size())
                }
                Declared::Struct(kind) => match known.get(kind.text()) {
                    Some(inner) => {
                        nesting = nesting.max(inner.nesting + 1);
                        (kind.to_string(), Element::Struct(inner.clone()), inner.size)
                    }
                    None => (kind.to_string(), Element::Library, options.library_size(kind, kind.text())?),
                },
            };
            let count = if let Declared::Array(_, count) = declared { Some(*count) } else { None };
            let is_scalar = matches!(element, Element::Scalar(_));
            let multiple = if is_scalar { size.min(self.alignment()) } else { self.alignment() };
            let (offset, size) = (end.next_multiple_of(multiple), size.saturating_mul(count.unwrap_or(1)));
            if size > MAX_SIZE - offset {
                return Err(
                    name.error(format!("`{name}` makes `{owner}` larger than {} MiB", MAX_SIZE >> 20))
                );
            }
            if nesting > MAX_NESTING {
                return Err(name.error(format!("structs are nested more than {MAX_NESTING} deep")));
            }
            // A library struct of a given size is rounded up like any other.
            end = (offset + size).next_multiple_of(multiple);
            fields.push(Field::new(
                name.to_string(),
                offset,
                size,
                type_name,
                Vec::from_iter(count),
                element,
            ));
        }
        Ok(Struct {
            name: owner.to_string(),
            size: end.next_multiple_of(self.alignment()),
            fields,
            nesting,
            alignment: 1,
        })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Aligned => "aligned",
            Self::Packed => "packed",
            Self::Plain => "plain",
        })
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "aligned" => Ok(Self::Aligned),
            "packed" => Ok(Self::Packed),
            "plain" => Ok(Self::Plain),
            _ => Err(Error::invalid("layout", name, "expected aligned, packed or plain")),
        }
    }
}
