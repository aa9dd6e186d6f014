//! The structs of a tiling header, laid out, and the keys that they are registered under.

mod kernel_header;
mod layout;
mod options;
mod values;

pub use layout::{Field, Layout, Struct};
pub use options::TilingOptions;
use serde::Serialize;
pub use values::Value;

use crate::header::Header;
use crate::{Error, Result};

/// The structs of one tiling header in one layout. It serialises as `kernsmith ascend tiling --json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Tiling {
    #[serde(skip)]
    file: String,
    layout: Layout,
    structs: Vec<Struct>,
    registrations: Vec<Registration>,
}

/// One `REGISTER_TILING_DATA_CLASS(key, name)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Registration {
    /// The first argument, as written.
    pub key: String,
    /// The struct's name.
    #[serde(rename = "struct")]
    pub name: String,
    /// What the key means.
    #[serde(flatten)]
    pub role: Role,
}

/// What a struct is registered as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// `Op`: the operator's default struct.
    #[non_exhaustive]
    Default {
        /// The operator's type.
        operator: String,
    },
    /// `Op_<n>`: the operator's struct for one tiling key.
    #[non_exhaustive]
    Keyed {
        /// The operator's type.
        operator: String,
        /// The number `n`.
        tiling_key: u64,
    },
    /// `<Name>Op`: a struct that others hold.
    Nested,
}

impl Role {
    fn of(key: &str, name: &str) -> Self {
        match key.rsplit_once('_').and_then(|(operator, number)| Some((operator, number.parse().ok()?))) {
            Some((operator, tiling_key)) => Self::Keyed { operator: operator.to_owned(), tiling_key },
            None if key.strip_suffix("Op") == Some(name) => Self::Nested,
            None => Self::Default { operator: key.to_owned() },
        }
    }
}

impl Tiling {
    fn new(file: &str, header: &Header, layout: Layout, options: &TilingOptions) -> Result<Self> {
        let structs = layout.place(&header.structs, options)?;
        let mut registrations: Vec<Registration> = Vec::new();
        for (key, name) in &header.registrations {
            if !structs.iter().any(|it| name.is(it.name())) {
                return Err(name.error(format!("unknown type `{name}`: no tiling struct has that name")));
            }
            match registrations.iter().find(|earlier| key.is(&earlier.key)) {
                Some(earlier) if name.is(&earlier.name) => {}
                Some(earlier) => {
                    return Err(key.error(format!("`{key}` already stands for `{}`", earlier.name)));
                }
                None => {
                    let role = Role::of(key.text(), name.text());
                    registrations.push(Registration { key: key.to_string(), name: name.to_string(), role });
                }
            }
        }
        Ok(Self { file: file.to_owned(), layout, structs, registrations })
    }

    /// The layout of every struct here.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The structs in the order of their definitions, with those of included headers.
    pub fn structs(&self) -> &[Struct] {
        &self.structs
    }

    /// The registrations in the order of the header.
    pub fn registrations(&self) -> &[Registration] {
        &self.registrations
    }

    /// The struct called `name`, or else the one registered under it, such as `Add` or `Add_2`.
    pub fn get(&self, name: &str) -> Result<&Struct> {
        self.named(name).or_else(|| self.registered(name)).ok_or_else(|| {
            let reason = format!("`{}` has only {}", self.file, names(self.structs.iter()));
            Error::invalid("struct", name, reason)
        })
    }

    /// The one struct that is registered as a default. If none is, the one struct that no other holds.
    pub fn default_struct(&self) -> Result<&Struct> {
        let is_default = |candidate: &&Struct| {
            let mut registrations = self.registrations.iter();
            registrations.any(|it| it.name == candidate.name() && matches!(it.role, Role::Default { .. }))
        };
        let is_outermost = |candidate: &&Struct| {
            self.structs.iter().flat_map(Struct::fields).all(|field| field.type_name() != candidate.name())
        };
        let mut candidates: Vec<_> = self.structs.iter().filter(is_default).collect();
        if candidates.is_empty() {
            candidates = self.structs.iter().filter(is_outermost).collect();
        }
        match candidates[..] {
            [only] => Ok(only),
            _ => {
                let reason = format!("the default struct could be any of {}", names(candidates.into_iter()));
                Err(Error::invalid("tiling header", &self.file, reason))
            }
        }
    }

    pub(crate) fn registered(&self, key: &str) -> Option<&Struct> {
        self.named(&self.registrations.iter().find(|registration| registration.key == key)?.name)
    }

    fn named(&self, name: &str) -> Option<&Struct> {
        self.structs.iter().find(|candidate| candidate.name() == name)
    }
}

fn names<'a>(structs: impl Iterator<Item = &'a Struct>) -> String {
    structs.map(|it| format!("`{}`", it.name())).collect::<Vec<_>>().join(", ")
}
