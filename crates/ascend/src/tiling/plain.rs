//! Which of a header's plain structs are listed, which are refused, and which is the default.

use std::collections::HashMap;

use serde::Serialize;

use super::{Layout, Registration, Role, Struct, Tiling};
use crate::error::Fault;
use crate::header::{Definition, Header};
use crate::{Error, Result};

/// A plain struct that cannot be laid out exactly.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Refused {
    pub name: String,
    reason: String,
    #[serde(skip)]
    fault: Fault,
}

impl Refused {
    pub fn error(&self) -> Error {
        self.fault.clone().into()
    }
}

impl Tiling {
    /// A struct that is refused fails the whole header only if no other could be the default.
    pub(super) fn of_plain_structs(file: &str, header: &Header, layout: Layout) -> Result<Self> {
        let plain = &header.plain;
        let invalid = |reason: String| Error::invalid("tiling header", file, reason);
        if plain.definitions.is_empty() {
            let macros = if header.structs.is_empty() { " and no `BEGIN_TILING_DATA_DEF`" } else { "" };
            return Err(invalid(format!("it has no plain struct{macros}")));
        }
        if layout != Layout::Plain {
            return Err(invalid(format!("it has only plain structs, which cannot take the {layout} layout")));
        }
        let mut candidates: Vec<_> = plain.definitions.iter().collect();
        if let Some(name) = &plain.registered {
            candidates.retain(|it| it.name == *name || it.qualified == *name);
            if candidates.is_empty() {
                return Err(invalid(format!("it registers `{name}`, but defines no such struct")));
            }
        }
        prefer(&mut candidates, |it| it.file == file);
        prefer(&mut candidates, |it| !plain.held.contains(&it.name));
        prefer(&mut candidates, |it| it.name.to_lowercase().contains("tiling"));
        if let Err(fault) = &candidates[0].layout
            && candidates.iter().all(|it| it.layout.is_err())
        {
            return Err(fault.clone().into());
        }

        let (mut structs, mut refused, mut qualified) = (Vec::new(), Vec::new(), HashMap::new());
        for definition in &plain.definitions {
            let name = definition.name.clone();
            let is_repeated = qualified.insert(definition.qualified.clone(), name.clone()).is_some();
            match &definition.layout {
                Ok(_) if is_repeated => return Err(invalid(format!("`{name}` is defined twice"))),
                Ok(layout) => structs.push(Struct::clone(layout)),
                Err(_) if definition.file != file && candidates[0].file == file => {}
                Err(fault) => {
                    let fault = Fault::from(Error::from(fault.clone()).with_missing(&header.missing));
                    refused.push(Refused { name, reason: fault.message.clone(), fault });
                }
            }
        }
        let registration = plain.registered.as_ref().map(|_| Registration {
            key: "default".to_owned(),
            name: candidates[0].name.clone(),
            role: Role::Default { operator: String::new() },
        });
        let registrations = Vec::from_iter(registration);
        let candidates = candidates.iter().map(|it| it.name.clone()).collect();
        Ok(Self { file: file.to_owned(), layout, structs, registrations, refused, candidates, qualified })
    }
}

/// Keeps the candidates that pass `test`, if any does.
fn prefer(candidates: &mut Vec<&Definition>, test: impl Fn(&Definition) -> bool) {
    if candidates.iter().any(|it| test(it)) {
        candidates.retain(|it| test(it));
    }
}
