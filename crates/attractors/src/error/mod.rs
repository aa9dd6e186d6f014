//! What can go wrong in reading a model or searching it.

mod syntax;

use std::fmt;
use std::path::PathBuf;

use kernsmith_support::Cancelled;

pub use self::syntax::SyntaxError;
use crate::limits;

/// The result of reading or searching a model.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be read or searched.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// The model's text is wrong.
    #[error("{0}")]
    Syntax(Box<SyntaxError>),
    /// A name is not one of the model's variables.
    #[error("{model} has no variable `{name}`{}", suggestion(nearest.as_deref()))]
    #[non_exhaustive]
    UnknownVariable {
        /// The model's file or name.
        model: String,
        /// The name that was asked for.
        name: String,
        /// The variable whose name is most like it.
        nearest: Option<String>,
    },
    /// Several SBML species have the name that was asked for.
    #[error("`{name}` names several variables in {model}; use one of the ids {}", ids.join(", "))]
    #[non_exhaustive]
    AmbiguousName {
        /// The model's file or name.
        model: String,
        /// The name that was asked for.
        name: String,
        /// The species that have it.
        ids: Vec<String>,
    },
    /// A variable was given a level that it does not have.
    #[error("level {level} is out of range: `{name}` in {model} has the levels 0 to {top}")]
    #[non_exhaustive]
    LevelOutOfRange {
        /// The model's file or name.
        model: String,
        /// The variable.
        name: String,
        /// The level that was asked for.
        level: u32,
        /// The variable's highest level.
        top: u8,
    },
    /// A condition or a starting state disagrees with a fixed variable.
    #[error("{setting} gives `{name}` level {level}, but it is fixed at {fixed}")]
    #[non_exhaustive]
    Conflict {
        /// What asked for the level.
        setting: String,
        /// The variable.
        name: String,
        /// The level that was asked for.
        level: u32,
        /// The level at which the variable is fixed.
        fixed: u8,
    },
    /// A state is not written as one, or has the wrong number of levels.
    #[error("not a state: {cause}")]
    #[non_exhaustive]
    State {
        /// What is wrong with it.
        cause: String,
    },
    /// A list of variables is empty.
    #[error("{purpose} needs at least one variable")]
    #[non_exhaustive]
    NoVariables {
        /// What the list is for.
        purpose: &'static str,
    },
    /// A readout or a result was used with a model that it does not come from.
    #[error("{what} belongs to another model")]
    #[non_exhaustive]
    OtherModel {
        /// Which of them.
        what: &'static str,
    },
    /// A row that was run on its own does not fit its screen.
    #[error("row {index} of the screen {problem}")]
    #[non_exhaustive]
    ScreenRow {
        /// The row, counting from 0.
        index: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The bytes of a screen's row cannot be read.
    #[error("a row of the screen is damaged: {cause}")]
    #[non_exhaustive]
    DamagedRow {
        /// What the reader found.
        cause: String,
    },
    /// The bytes of a landscape cannot be read.
    #[error("a landscape is damaged: {cause}")]
    #[non_exhaustive]
    DamagedLandscape {
        /// What the reader found.
        cause: String,
    },
    /// The bytes of another result cannot be read.
    #[error("{what} is damaged: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// The kind of result.
        what: &'static str,
        /// What the reader found.
        cause: String,
    },
    /// The model cannot have the number of levels that was asked for.
    #[error("{model} cannot have {levels} levels: {reason}")]
    #[non_exhaustive]
    Levels {
        /// The model's file or name.
        model: String,
        /// The number that was asked for.
        levels: u32,
        /// Why it does not apply.
        reason: String,
    },
    /// The job is past one of the stated limits.
    #[error("{excess}\n  = help: {help}")]
    #[non_exhaustive]
    TooLarge {
        /// What is too large, and the limit.
        excess: String,
        /// How to get under the limit.
        help: &'static str,
        #[doc(hidden)]
        advice: Option<Advice>,
    },
    /// The model has more attractors, or longer cycles, than a result holds. No other method would do better.
    #[error("{excess}\n  = help: {}", Advice::FixSome.help())]
    #[non_exhaustive]
    TooManyAttractors {
        /// What is too large, and the limit.
        excess: String,
    },
    /// A setting of the search is out of range.
    #[error("{reason}")]
    #[non_exhaustive]
    Setting {
        /// The setting, its value and its range.
        reason: String,
    },
    /// A sweep's part or checkpoint is damaged, or does not belong with the others.
    #[error("{origin} {problem}")]
    #[non_exhaustive]
    Part {
        /// The file, or the part's number.
        origin: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A file could not be written. Any earlier file of that name is unchanged.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// A model cannot be written in the format that its file's name asks for.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Convert {
        /// The file.
        path: PathBuf,
        /// What the format cannot hold.
        cause: String,
    },
    /// The search was stopped through its cancel token.
    #[error("the search was cancelled")]
    Cancelled,
    /// The basins do not add up to the number of states, so the result was withheld.
    #[error(
        "the basins add up to {counted}, but the model has {states} states; \
         this is a fault in kernsmith or the hardware, and the result was withheld"
    )]
    #[non_exhaustive]
    Miscount {
        /// The sum of the basins.
        counted: num_bigint::BigUint,
        /// The number of states.
        states: num_bigint::BigUint,
    },
    /// The kernel could not be compiled or run.
    #[error(transparent)]
    Runtime(#[from] kernsmith_runtime::Error),
}

// `unwrap` and `fn main() -> Result` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

/// A way to get under a limit by changing a setting. The command and Python each word it with their own names.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Advice {
    FixSome,
    AutoOrFix,
    FixOrSample,
    RaiseTimeLimit,
    PerturbFewer,
    UseSweep,
    UseTable,
}

impl Advice {
    fn help(self) -> &'static str {
        match self {
            Self::FixSome => "pin some variables, inputs first",
            Self::AutoOrFix => "use the auto method, or pin some variables",
            Self::FixOrSample => "pin some variables, or use the sample method",
            Self::RaiseTimeLimit => "raise the time limit",
            Self::PerturbFewer => "choose the variables to perturb",
            Self::UseSweep => "the sweep method needs little memory",
            Self::UseTable => {
                "the model has very long transients or cycles; the table method takes those up to 2^30 states"
            }
        }
    }
}

impl Error {
    /// The message, with any advice in the caller's words.
    #[doc(hidden)]
    pub fn message_with(&self, help: fn(Advice) -> &'static str) -> String {
        let (excess, advice) = match self {
            Self::TooLarge { excess, advice: Some(advice), .. } => (excess, *advice),
            Self::TooManyAttractors { excess } => (excess, Advice::FixSome),
            _ => return self.to_string(),
        };
        format!("{excess}\n  = help: {}", help(advice))
    }

    pub(crate) fn too_large(excess: impl Into<String>, advice: Advice) -> Self {
        Self::TooLarge { excess: excess.into(), help: advice.help(), advice: Some(advice) }
    }

    pub(crate) fn walk_too_long(steps: u64) -> Self {
        Self::too_large(
            format!("a state was followed for {steps} steps without closing its cycle"),
            Advice::UseTable,
        )
    }

    pub(crate) fn too_many_attractors() -> Self {
        let excess = format!("the model has more than {} attractors, which is the limit", limits::ATTRACTORS);
        Self::TooManyAttractors { excess }
    }

    pub(crate) fn cycles_too_long() -> Self {
        let excess =
            format!("the model's cycles hold more than {} states, which is the limit", limits::CYCLE_STATES);
        Self::TooManyAttractors { excess }
    }
}

pub(crate) fn suggestion(nearest: Option<&str>) -> String {
    nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
