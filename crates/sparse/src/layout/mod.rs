//! The ways to store a matrix for products: choosing one, and encoding a matrix in it. No device is involved.

mod choose;
pub(crate) mod diagonal;
pub(crate) mod general;
mod scatter;
pub(crate) mod sliced;
pub(crate) mod survey;
pub(crate) mod tiled;
mod values;

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

pub(crate) use self::choose::{Backend, Choice, Target, choose};
use self::diagonal::{Diagonal, Diagonals};
use self::general::General;
pub(crate) use self::scatter::Sources;
use self::sliced::{Outline, Slices, Slicing};
use self::tiled::{Tiles, Tiling};
use self::values::Values;
pub(crate) use self::values::finite_dictionary;
use crate::matrix::memory::Bytes;
use crate::{Error, Matrix, Result};

/// The rows that are stored interleaved: a warp on a GPU, a few vectors on the CPU.
pub(crate) const LANES: usize = 32;

/// How a [`Plan`](crate::Plan) stores its matrix. Every layout is lossless: entries that do not fit it are split off
/// and multiplied by the general kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// Compressed rows, cut into equal shares of work whatever their lengths. On a GPU, each share lists the
    /// columns that it uses, and an entry has a 16-bit place in that list.
    General,
    /// Diagonals whose offsets are compiled in. A constant diagonal stores no values.
    Diagonal,
    /// Dense square blocks with one index each, in slices of 32 block rows.
    Blocks,
    /// Slices of 32 interleaved rows, sorted by length if that saves padding, with 16-bit column offsets where they fit.
    Sliced,
    /// Panels of rows whose entries are sorted by column, for matrices with scattered columns.
    Tiled,
}

impl Layout {
    /// Every layout.
    pub const ALL: &[Self] = &[Self::General, Self::Diagonal, Self::Blocks, Self::Sliced, Self::Tiled];

    /// Its name in options and explanations.
    pub fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::Diagonal => "diagonal",
            Self::Blocks => "blocks",
            Self::Sliced => "sliced",
            Self::Tiled => "tiled",
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|layout| layout.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|layout| layout.name()).collect();
            let reason = format!("there is no `{name}`; choose from {}", names.join(", "));
            Error::Invalid { operation: "choose a layout", reason }
        })
    }
}

/// Overrides for the choices that a [`Plan`](crate::Plan) makes.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct PlanOptions {
    pub(crate) layout: Option<Layout>,
    pub(crate) dictionary: Option<bool>,
}

impl PlanOptions {
    /// Everything is chosen from the matrix.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forces `layout`. Planning fails if it would hold under half of the entries.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }

    /// Forces or forbids storing each value as one byte. Forcing it fails past 256 distinct values.
    pub fn dictionary(self, dictionary: bool) -> Self {
        Self { dictionary: Some(dictionary), ..self }
    }
}

/// A layout with all that its kernel's source depends on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Design {
    General,
    Diagonal(Vec<Diagonal>),
    Sliced(Slicing),
    Tiled(Tiling),
}

impl Design {
    pub fn layout(&self) -> Layout {
        match self {
            Self::General => Layout::General,
            Self::Diagonal(_) => Layout::Diagonal,
            Self::Sliced(Slicing { block: 1, .. }) => Layout::Sliced,
            Self::Sliced(_) => Layout::Blocks,
            Self::Tiled(_) => Layout::Tiled,
        }
    }

    /// The side of the dense blocks that most entries lie in, which is 1 in the other layouts.
    pub fn block(&self) -> usize {
        if let Self::Sliced(slicing) = self { slicing.block } else { 1 }
    }

    pub fn has_constants(&self) -> bool {
        matches!(self, Self::Diagonal(all) if diagonal::count_stored(all) < all.len())
    }
}

/// An entry that its layout leaves to the general kernel.
#[derive(Clone, Copy)]
pub(crate) struct Stray {
    row: u32,
    entry: usize,
}

pub(crate) enum Part {
    General(General),
    Diagonal(Diagonals),
    Sliced(Slices),
    Tiled(Tiles),
}

/// A matrix as the arrays that the kernels of both back ends read.
pub(crate) struct Encoded {
    pub main: Part,
    /// The entries that were split off. Their product is added to that of `main`.
    pub rest: Option<General>,
    /// The 256 values that one-byte codes stand for, and how many of them are in use.
    pub dictionary: Option<(Bytes, usize)>,
}

impl Encoded {
    /// `None` if a dictionary is asked for and the values do not fit one.
    pub fn new(matrix: &Matrix, design: &Design, dictionary: bool, target: Target) -> Result<Option<Self>> {
        let (values, dictionary) = match dictionary.then(|| Values::coded(matrix)) {
            Some(Some((codes, table, used))) => (codes, Some((table, used))),
            Some(None) => return Ok(None),
            None => (Values::plain(matrix), None),
        };
        Ok(Some(Self { dictionary, ..Self::of_items(matrix, design, values, target)? }))
    }

    fn of_items(matrix: &Matrix, design: &Design, values: Values, target: Target) -> Result<Self> {
        let (main, strays) = match design {
            Design::General => (Part::General(General::whole(matrix, &values)), Vec::new()),
            Design::Diagonal(diagonals) => diagonal::encode(
                matrix,
                &values,
                diagonals,
                match target.backend {
                    Backend::Cpu => diagonal::CPU_STREAMS,
                    Backend::Gpu => 1,
                },
            )?,
            Design::Sliced(slicing) => sliced::encode(matrix, &values, Outline::of(matrix, *slicing)?),
            Design::Tiled(tiling) => tiled::encode(matrix, &values, *tiling),
        };
        let rest = (!strays.is_empty()).then(|| General::of_strays(matrix, &values, &strays));
        Ok(Self { main, rest, dictionary: None })
    }

    /// The bytes of the matrix that a product reads.
    pub fn bytes(&self) -> usize {
        let main = match &self.main {
            Part::General(part) => part.bytes(),
            Part::Diagonal(part) => part.bytes(),
            Part::Sliced(part) => part.bytes(),
            Part::Tiled(part) => part.bytes(),
        };
        main + self.rest.as_ref().map_or(0, General::bytes)
    }

    pub fn split_entries(&self) -> usize {
        self.rest.as_ref().map_or(0, General::entries)
    }
}

/// All of `0..len` if that is at most `count`, and otherwise one from each of `count` equal strata.
///
/// The place within a stratum is a fixed hash: plans repeat, yet no period in the matrix can hide from it.
pub(crate) fn sample(len: usize, count: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    let count = count.min(len);
    (0..count).map(move |stratum| {
        let (start, end) = (stratum * len / count, (stratum + 1) * len / count);
        let hash = (stratum as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        start + ((hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize % (end - start)
    })
}
