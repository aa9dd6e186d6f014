//! Where a C++ compiler for 64-bit Linux puts the bases and members of a plain struct.
//!
//! Two things can be unknown: the alignment of a struct of which only the size was given, and whether a base lends
//! its last padding. So every position is worked out for both extremes, and the struct is refused if they differ.

use std::collections::HashSet;
use std::sync::Arc;

use super::lexer::Token;
use super::types::{Attributes, Declarator, Kind};
use crate::tiling::{Element, MAX_NESTING, MAX_SIZE};
use crate::{Error, Field, Result, Struct};

/// The least and the most that a number can be.
pub(super) type Bounds = [usize; 2];

/// Whether a struct is "plain old data". If it is not, a derived struct puts members in its last padding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pod {
    No,
    /// Compilers disagree, or the struct's inside is unknown.
    Unclear,
    Yes,
}

/// A plain struct, laid out.
pub(super) struct Record {
    pub layout: Arc<Struct>,
    /// What qualifies the names that it declares, such as `optiling::Add::`.
    pub prefix: String,
    pub alignment: Bounds,
    /// Where the members of a derived struct can start.
    end: Bounds,
    pod: Pod,
    /// Whether it is, or holds, a struct with no members.
    has_empty: bool,
}

pub(super) struct Placement {
    attributes: Attributes,
    /// The largest alignment that `#pragma pack` leaves a member.
    pack: usize,
    fields: Vec<Field>,
    names: HashSet<String>,
    end: Bounds,
    alignment: Bounds,
    pod: Pod,
    nesting: usize,
    has_empty_base: bool,
    /// The bases and members that are, or hold, an empty struct.
    empties: usize,
}

impl Placement {
    pub fn new(attributes: Attributes, pack: usize) -> Self {
        Self {
            attributes,
            pack,
            fields: Vec::new(),
            names: HashSet::new(),
            end: [0; 2],
            alignment: [attributes.alignment.max(1); 2],
            pod: Pod::Yes,
            nesting: 0,
            has_empty_base: false,
            empties: 0,
        }
    }

    pub fn limit_pod(&mut self, pod: Pod) {
        self.pod = self.pod.min(pod);
    }

    pub fn add_base(&mut self, name: &Token, base: &Record) -> Result<()> {
        let is_empty = base.layout.fields().is_empty();
        if self.attributes.packed || (is_empty && base.layout.size() > 1) {
            return Err(name.error(format!("an attribute changes the place of the base `{name}`")));
        }
        self.hold(base);
        self.limit_pod(Pod::No);
        self.has_empty_base |= is_empty;
        if is_empty {
            return Ok(());
        }
        let offset = self.place(name, base.alignment, base.end)?;
        let mut fields = base.layout.fields().iter();
        fields.try_for_each(|field| self.push(name, Field { offset: offset + field.offset, ..field.clone() }))
    }

    pub fn add_member(&mut self, member: Declarator<'_>) -> Result<()> {
        let Declarator { name, declared, attributes, has_value } = member;
        let (type_name, element, pod) = match &declared.kind {
            Kind::Scalar(scalar) => (scalar.name(), Element::Scalar(*scalar), Pod::Yes),
            Kind::Library { name, .. } => (name.clone(), Element::Library, Pod::Unclear),
            Kind::Record(record) => {
                self.hold(record);
                (record.layout.name().to_owned(), Element::Struct(record.layout.clone()), record.pod)
            }
        };
        let is_packed = self.attributes.packed || attributes.packed;
        if is_packed && pod != Pod::Yes && declared.alignment() != [1; 2] {
            return Err(
                name.error(format!("compilers differ on whether the attribute `packed` moves `{name}`"))
            );
        }
        self.limit_pod(if has_value { Pod::No } else { pod });
        let natural = if is_packed { [1; 2] } else { declared.alignment() };
        let size = declared.size();
        let offset = self.place(name, natural.map(|it| it.max(attributes.alignment)), [size; 2])?;
        self.push(name, Field::new(name.to_string(), offset, size, type_name, declared.shape, element))
    }

    pub fn finish(self, at: &Token, name: String, prefix: String) -> Result<Record> {
        if self.nesting > MAX_NESTING {
            return Err(at.error(format!("structs are nested more than {MAX_NESTING} deep")));
        }
        // Two objects of one type cannot share an address, which can push either of them along.
        if self.has_empty_base && self.empties > 1 {
            return Err(at.error("it has an empty base beside another empty struct"));
        }
        let [size, most] = [0, 1].map(|bound| self.end[bound].max(1).next_multiple_of(self.alignment[bound]));
        if size != most {
            return Err(uncertain(at, "its size", self.alignment));
        }
        let end = match self.pod {
            Pod::No => self.end,
            Pod::Unclear => [self.end[0], size],
            Pod::Yes => [size; 2],
        };
        let has_empty = self.empties > 0 || self.fields.is_empty();
        let layout =
            Struct { name, size, fields: self.fields, nesting: self.nesting, alignment: self.alignment[0] };
        Ok(Record {
            layout: Arc::new(layout),
            prefix,
            alignment: self.alignment,
            end,
            pod: self.pod,
            has_empty,
        })
    }

    fn hold(&mut self, inner: &Record) {
        self.nesting = self.nesting.max(inner.layout.nesting + 1);
        self.empties += usize::from(inner.has_empty);
    }

    fn place(&mut self, name: &Token, alignment: Bounds, size: Bounds) -> Result<usize> {
        let alignment = alignment.map(|it| it.min(self.pack));
        let [offset, most] = [0, 1].map(|bound| self.end[bound].next_multiple_of(alignment[bound]));
        if offset != most {
            return Err(uncertain(name, &format!("the place of `{name}`"), alignment));
        }
        self.end = size.map(|size| offset.saturating_add(size));
        self.alignment = [0, 1].map(|bound| self.alignment[bound].max(alignment[bound]));
        if self.end[1] > MAX_SIZE {
            return Err(name.error(format!("`{name}` makes it larger than {} MiB", MAX_SIZE >> 20)));
        }
        Ok(offset)
    }

    fn push(&mut self, at: &Token, field: Field) -> Result<()> {
        if !self.names.insert(field.name().to_owned()) {
            return Err(at.error(format!("it has two fields called `{}`", field.name())));
        }
        self.fields.push(field);
        Ok(())
    }
}

fn uncertain(at: &Token, what: &str, [least, most]: Bounds) -> Error {
    if least == most {
        at.error(format!("{what} depends on whether the compiler reuses the padding of a base"))
    } else {
        at.error(format!("{what} depends on the alignment of a struct of which only the size is known"))
            .undeclared(None)
    }
}
