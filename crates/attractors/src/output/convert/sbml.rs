//! Writing SBML-qual, with a term for each level. No two terms hold together.

use super::Refusal;
use super::logic::{Logic, Spelling};
use crate::model::format::text::some_of;
use crate::model::{Model, Variable};
use crate::network::circuit::Signal;

const HEADER: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1" xmlns:qual="http://www.sbml.org/sbml/level3/version1/qual/version1" qual:required="true">
  <model>
"#;

pub(super) fn write(model: &Model, warnings: &mut Vec<String>) -> Result<String, Refusal> {
    let jumping = model.variables.iter().filter(|variable| jumps(variable) && !variable.keeps_level());
    if let Some(names) = some_of(jumping.map(Variable::name)) {
        warnings.push(format!(
            "only an annotation says that these are not stepwise, so other programs may move them one level at a time: {names}"
        ));
    }
    let mut compartment = "cell".to_owned();
    while model.variables.iter().any(|variable| variable.name == compartment) {
        compartment.push('_');
    }
    let mut out = format!(
        "{HEADER}    <listOfCompartments>\n      <compartment id=\"{compartment}\" constant=\"true\"/>\n    \
         </listOfCompartments>\n    <qual:listOfQualitativeSpecies>\n"
    );
    for (variable, rule) in model.variables.iter().zip(&model.rules) {
        out += &species(variable, &compartment, rule.is_none());
    }
    out += "    </qual:listOfQualitativeSpecies>\n";
    // The standard allows no empty list.
    if model.rules.iter().any(Option::is_some) {
        out += "    <qual:listOfTransitions>\n";
        for index in (0..model.rules.len()).filter(|&index| model.rules[index].is_some()) {
            write_transition(model, index, &mut out)?;
        }
        out += "    </qual:listOfTransitions>\n";
    }
    Ok(out + "  </model>\n</sbml>\n")
}

fn jumps(variable: &Variable) -> bool {
    variable.levels > 2 && !variable.stepwise
}

fn species(variable: &Variable, compartment: &str, constant: bool) -> String {
    let (id, top) = (&variable.name, variable.levels - 1);
    let name = variable.label.as_ref().map_or_else(String::new, |label| {
        format!(" qual:name=\"{}\"", label.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;"))
    });
    let end = match jumps(variable) {
        true => r#"><annotation><notStepwise xmlns="urn:kernsmith"/></annotation></qual:qualitativeSpecies>"#,
        false => "/>",
    };
    format!(
        "      <qual:qualitativeSpecies qual:id=\"{id}\"{name} qual:compartment=\"{compartment}\" \
         qual:constant=\"{constant}\" qual:maxLevel=\"{top}\"{end}\n"
    )
}

fn write_transition(model: &Model, index: usize, out: &mut String) -> Result<(), Refusal> {
    let (logic, variable) = (Logic::of(model, index)?, &model.variables[index]);
    let threshold = |index: usize, level: u8, holds: bool| {
        let Variable { name, levels, .. } = &model.variables[index];
        let (relation, level) =
            if *levels == 2 { ("eq", holds.into()) } else { (if holds { "geq" } else { "lt" }, level) };
        format!(r#"<apply><{relation}/><ci>{name}</ci><cn type="integer">{level}</cn></apply>"#)
    };
    let (and, or) = (["<apply><and/>", "", "</apply>"], ["<apply><or/>", "", "</apply>"]);
    let spelling = Spelling { and, or, constants: ["<false/>", "<true/>"], threshold: &threshold };
    let end = |kind, species: &str, effect| {
        format!(
            "          <qual:{kind} qual:qualitativeSpecies=\"{species}\" qual:transitionEffect=\"{effect}\"/>\n"
        )
    };
    *out += "      <qual:transition>\n";
    let inputs: String =
        logic.regulators().map(|source| end("input", &model.variables[source].name, "none")).collect();
    if !inputs.is_empty() {
        *out += &format!("        <qual:listOfInputs>\n{inputs}        </qual:listOfInputs>\n");
    }
    // The default is the lowest level that the rule can give, so a constant rule needs no other term.
    let lowest =
        (1..variable.levels).take_while(|&level| logic.at_least(level) == Signal::TRUE).count() as u8;
    *out += &format!(
        "        <qual:listOfOutputs>\n{}        </qual:listOfOutputs>\n        <qual:listOfFunctionTerms>\n          \
         <qual:defaultTerm qual:resultLevel=\"{lowest}\"/>\n",
        end("output", &variable.name, "assignmentLevel")
    );
    for level in
        (lowest + 1..variable.levels).filter(|&level| logic.at_least(level) != logic.at_least(level + 1))
    {
        *out += &format!(
            "          <qual:functionTerm qual:resultLevel=\"{level}\">\n            \
             <math xmlns=\"http://www.w3.org/1998/Math/MathML\">"
        );
        let bounds = [logic.at_least(level), !logic.at_least(level + 1)];
        logic.write(&bounds[..if bounds[1] == Signal::TRUE { 1 } else { 2 }], &spelling, out)?;
        *out += "</math>\n          </qual:functionTerm>\n";
    }
    *out += "        </qual:listOfFunctionTerms>\n      </qual:transition>\n";
    Ok(())
}
