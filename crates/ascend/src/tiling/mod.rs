//! The structs of a tiling header, laid out, and the keys that they are registered under.

mod kernel_header;
mod layout;
mod options;
mod plain;
mod values;

use std::collections::{HashMap, HashSet};

pub(crate) use layout::{Element, MAX_NESTING, MAX_SIZE};
pub use layout::{Field, Layout, Struct};
pub use options::TilingOptions;
use plain::Refused;
use serde::Serialize;
pub use values::Value;

use crate::error::MAX_LISTED;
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refused: Vec<Refused>,
    /// The structs that could be the default.
    #[serde(skip)]
    candidates: Vec<String>,
    /// The name of each plain struct, by its qualified name.
    #[serde(skip)]
    qualified: HashMap<String, String>,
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
    fn of_macros(file: &str, header: &Header, layout: Layout, options: &TilingOptions) -> Result<Self> {
        let structs = layout.place(&header.structs, options)?;
        let mut registrations: Vec<Registration> = Vec::new();
        let defined: HashSet<_> = structs.iter().map(Struct::name).collect();
        let mut keys = HashMap::new();
        for (key, name) in &header.registrations {
            if !defined.contains(name.text()) {
                return Err(name.error(format!("unknown type `{name}`: no tiling struct has that name")));
            }
            match keys.insert(key.text(), name.text()) {
                Some(earlier) if name.is(earlier) => {}
                Some(earlier) => {
                    return Err(key.error(format!("`{key}` already stands for `{earlier}`")));
                }
                None => {
                    let role = Role::of(key.text(), name.text());
                    registrations.push(Registration { key: key.to_string(), name: name.to_string(), role });
                }
            }
        }
        let defaults = registrations.iter().filter(|it| matches!(it.role, Role::Default { .. }));
        let defaults: HashSet<_> = defaults.map(|it| it.name.as_str()).collect();
        let held: HashSet<_> = structs.iter().flat_map(Struct::fields).map(Field::type_name).collect();
        let could_be_default =
            |name: &&str| if defaults.is_empty() { !held.contains(name) } else { defaults.contains(name) };
        let candidates =
            structs.iter().map(Struct::name).filter(could_be_default).map(str::to_owned).collect();
        let (refused, qualified) = Default::default();
        Ok(Self { file: file.to_owned(), layout, structs, registrations, refused, candidates, qualified })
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

    /// Why each plain struct that [`structs`](Self::structs) leaves out could not be laid out.
    pub fn refused(&self) -> impl Iterator<Item = Error> {
        self.refused.iter().map(Refused::error)
    }

    /// The struct called `name`, or else the one registered under it, such as `Add` or `Add_2`.
    pub fn get(&self, name: &str) -> Result<&Struct> {
        let name = self.qualified.get(name).map_or(name, String::as_str);
        if let Some(refused) = self.refused.iter().find(|it| it.name == name) {
            return Err(refused.error());
        }
        self.named(name).or_else(|| self.registered(name)).ok_or_else(|| {
            let reason = format!("`{}` has only {}", self.file, names(self.structs.iter().map(Struct::name)));
            Error::invalid("struct", name, reason)
        })
    }

    /// The one struct that is registered as a default. If none is, the one struct that no other holds. Of plain
    /// structs, those of the header itself come before those of its includes, and then those with `Tiling` in their names.
    pub fn default_struct(&self) -> Result<&Struct> {
        match &self.candidates[..] {
            [only] => self.get(only),
            several => {
                let reason = format!(
                    "the default struct could be any of {}",
                    names(several.iter().map(String::as_str))
                );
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

fn names<'a>(all: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more =
        if all.len() > MAX_LISTED { format!(" and {} more", all.len() - MAX_LISTED) } else { String::new() };
    all.take(MAX_LISTED).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ") + &more
}
