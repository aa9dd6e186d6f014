//! The search methods, and the choice between them and between devices.

use std::fmt;

use crate::limits;

/// A way to find the attractors. All give the same answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The one that should be fastest for the model.
    #[default]
    Auto,
    /// Every state's successor in memory, then one linear pass. It needs no compiler and does not mind long
    /// transients, but takes four bytes a state and at most 2^30 states.
    Table,
    /// A kernel generated for the model steps every state, one per bit of a word, in little memory.
    Sweep,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Table => "table",
            Self::Sweep => "sweep",
        })
    }
}

/// What is known of a job before it starts. The rates are rough: they only have to rank the choices.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Workload {
    pub(crate) states: u64,
    pub(crate) gates: usize,
    /// The steps in which most states reach their cycle, unless that is very many.
    pub(crate) settling_steps: Option<usize>,
    pub(crate) threads: usize,
}

impl Workload {
    /// What to assume when the probe did not see the states settle.
    const LONG_TRANSIENT: usize = 2000;

    fn table_seconds(&self) -> f64 {
        self.states as f64 * (15e-9 + (12e-9 + self.gates as f64 * 2e-11) / self.threads as f64)
    }

    fn cpu_sweep_seconds(&self) -> f64 {
        let steps = self.settling_steps.unwrap_or(Self::LONG_TRANSIENT) + 4;
        self.states as f64 * (steps * (self.gates + 20)) as f64 * 6e-13 / self.threads as f64
    }

    fn compile_seconds(&self) -> f64 {
        0.15 + self.gates as f64 * 4e-4
    }

    /// The method for [`Method::Auto`]. A GPU that the user named is used wherever a sweep is at home.
    pub(crate) fn method(&self, gpu_named: bool) -> Method {
        let table_is_better = self.settling_steps.is_none()
            || (!gpu_named && self.table_seconds() < self.compile_seconds() + self.cpu_sweep_seconds());
        if self.states <= limits::TABLE_STATES && table_is_better { Method::Table } else { Method::Sweep }
    }

    /// Whether a sweep on the CPU would take longer than starting a GPU does.
    pub(crate) fn repays_a_gpu(&self) -> bool {
        self.cpu_sweep_seconds() > 0.7
    }
}

#[cfg(test)]
mod tests {
    use super::{Method, Workload};

    fn job(bits: u32, settling_steps: Option<usize>) -> Workload {
        Workload { states: 1 << bits, gates: 100, settling_steps, threads: 2 }
    }

    #[test]
    fn small_or_slow_models_get_the_table_while_it_fits() {
        assert_eq!(job(20, Some(10)).method(false), Method::Table);
        assert_eq!(job(28, Some(10)).method(false), Method::Sweep);
        assert_eq!(job(30, None).method(false), Method::Table);
        assert_eq!(job(31, None).method(false), Method::Sweep);
    }

    #[test]
    fn a_named_gpu_sweeps_unless_transients_are_long() {
        assert_eq!(job(10, Some(10)).method(true), Method::Sweep);
        assert_eq!(job(22, None).method(true), Method::Table);
    }

    #[test]
    fn only_a_large_job_repays_starting_a_gpu() {
        assert!(!job(26, Some(10)).repays_a_gpu());
        assert!(job(36, Some(10)).repays_a_gpu());
    }
}
