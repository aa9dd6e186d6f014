//! The rates at which a model's variables rise and fall, and the statements of MaBoSS's .cfg files.

use std::ops::Range;
use std::sync::Arc;

use super::Model;
use super::formula::{Formula, Formulas};
use crate::error::{Error, SyntaxError};

/// A place in a file, for a mistake that shows only once the parameters or a state are known.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The file's name and its text.
    pub(crate) file: Arc<(String, String)>,
    pub(crate) span: Range<usize>,
}

impl Place {
    pub(crate) fn error(&self, cause: String) -> Error {
        let (origin, text) = &*self.file;
        Error::Syntax(Box::new(SyntaxError::new(origin, text, self.span.clone(), cause, None)))
    }

    pub(crate) fn origin(&self) -> &str {
        &self.file.0
    }

    pub(crate) fn line(&self) -> usize {
        self.file.1[..self.span.start].matches('\n').count() + 1
    }
}

/// A rate up and a rate down for each variable.
#[derive(Clone, Debug)]
pub(crate) struct Rates {
    pub(crate) formulas: Formulas,
    pub(crate) of_variables: Vec<[Formula; 2]>,
    /// Where a .bnd file writes them. Such rates alone say what moves; others hold only towards a rule's value.
    pub(crate) written: Option<Written>,
}

#[derive(Clone, Debug)]
pub(crate) struct Written {
    pub(crate) rates: Vec<[Place; 2]>,
    /// The first use of each parameter.
    pub(crate) parameters: Vec<Place>,
    /// The variables as MaBoSS's output orders them: by first mention, where a node comes after its own expressions.
    pub(crate) order: Vec<usize>,
}

impl Rates {
    /// The parameters `u_NAME` and `d_NAME`, which is how models that are exported to MaBoSS name them.
    pub(crate) fn towards_rules(model: &Model) -> Self {
        let mut formulas = Formulas::default();
        let of_variables = (model.variables.iter())
            .map(|variable| ["u", "d"].map(|way| formulas.parameter(&format!("{way}_{}", variable.name))))
            .collect();
        Self { formulas, of_variables, written: None }
    }
}

/// The statements of some .cfg files, in order. They are kept so that a parameter set later reaches its uses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub(crate) formulas: Formulas,
    pub(crate) statements: Vec<(Place, Statement)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Parameter(String, Formula),
    Setting(Setting, Formula),
    Internal(usize, Formula),
    /// `A.istate = level`
    Start(usize, Formula),
    /// `[A, B].istate = weight [level, level], ...`
    JointStart(Vec<usize>, Vec<(Formula, Vec<Formula>)>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Setting {
    Runs,
    Time,
    Tick,
    Seed,
    Discrete,
}
