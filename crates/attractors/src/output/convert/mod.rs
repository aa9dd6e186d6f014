//! Writing a model in another format. What the format cannot hold is refused or reported.

mod boolean;
mod logic;
mod names;
mod rules;
mod sbml;

use std::path::Path;

use crate::error::{Error, Result};
use crate::file::write_whole;
use crate::limits;
use crate::model::Model;
use crate::model::expression::{Expression, Op};
use crate::model::format::text::some_of;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    BoolNet,
    Sbml,
    Rules,
    Aeon,
    MaBoss,
}

/// Why a model cannot be written.
type Refusal = String;

impl Model {
    /// Writes the model, whole or not at all, in the format of the file's ending: `.bnet`, `.sbml`, `.rules`,
    /// `.aeon` or `.bnd`.
    ///
    /// It gives a warning for each thing that the format cannot hold as it is, such as a name. Levels that it
    /// cannot hold are an error.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        self.check_rules()?;
        let path = path.as_ref();
        let (text, warnings) =
            self.convert(path).map_err(|cause| Error::Convert { path: path.to_owned(), cause })?;
        write_whole(path, |out| out.write_all(text.as_bytes()))?;
        Ok(warnings)
    }

    fn convert(&self, path: &Path) -> Result<(String, Vec<String>), Refusal> {
        let format = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "bnet" => Format::BoolNet,
            "sbml" => Format::Sbml,
            "rules" => Format::Rules,
            "aeon" => Format::Aeon,
            "bnd" => Format::MaBoss,
            _ => return Err("its name must end in .bnet, .sbml, .rules, .aeon or .bnd".into()),
        };
        let (mut model, mut warnings) = (self.clone(), Vec::new());
        let fixed = self.variables.iter().filter(|variable| variable.fixed.is_some());
        if let Some(names) = some_of(fixed.map(|variable| variable.name())) {
            warnings.push(format!(
                "a fixed variable gets a constant rule, and so may start at any level: {names}"
            ));
        }
        for (variable, rule) in model.variables.iter_mut().zip(&mut model.rules) {
            if let Some(level) = variable.fixed.take() {
                *rule = Some(Expression(vec![Op::Level(level)]));
            }
        }
        names::fit(&mut model, format, &mut warnings);
        let text = match format {
            Format::BoolNet => boolean::boolnet(&model),
            Format::Aeon => boolean::aeon(&model),
            Format::MaBoss => boolean::maboss(&model),
            Format::Rules => rules::write(&model),
            Format::Sbml => sbml::write(&model, &mut warnings),
        }?;
        check_size(text.len())?;
        Ok((text, warnings))
    }
}

/// A larger file could not be read back.
fn check_size(bytes: usize) -> Result<(), Refusal> {
    match bytes as u64 <= limits::FILE_BYTES {
        true => Ok(()),
        false => Err(format!(
            "in this format the rules take over {} MiB, which is the limit",
            limits::FILE_BYTES >> 20
        )),
    }
}
