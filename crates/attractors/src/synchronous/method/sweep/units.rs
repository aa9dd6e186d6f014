//! The state space cut into units, which mean the same on every device.
//!
//! Rounds, shards and checkpoints all count units. Stored parts record this description, so a later version
//! that would cut differently can still go on with them.

use num_integer::Integer;
use serde::{Deserialize, Serialize};

/// The most states in a unit. A GPU's table holds that many, so a unit can never overflow it.
pub(crate) const UNIT_STATES: u64 = 1 << 21;

/// Unit number `u` has the states in which `variables` spell `u`, the first being its lowest digit. Units are
/// visited in the order `i * stride mod count`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Units {
    pub(crate) variables: Vec<usize>,
    pub(crate) count: u64,
    pub(crate) stride: u64,
}

impl Units {
    /// Leaves the first variables of `order` to vary within a unit.
    pub(crate) fn choose(levels: &[u8], order: &[usize]) -> Self {
        let mut within = 1;
        let fits = |variable: &&usize| {
            within *= u64::from(levels[**variable]);
            within <= UNIT_STATES
        };
        let variables: Vec<usize> = order.iter().skip_while(fits).copied().collect();
        let count = variables.iter().map(|&variable| u64::from(levels[variable])).product();
        Self { variables, ..Self::numbered(count) }
    }

    /// Whether the stride reaches every unit, and the numbers are within what a round can work with.
    pub(crate) fn visits_each_once(&self) -> bool {
        self.count <= 1 << 48 && self.stride <= self.count && self.stride.gcd(&self.count) == 1
    }

    /// The stride puts each unit far from the last. Every round is then a fair sample of the whole, so that
    /// rounds can be compared, shards take equally long, and the time left can be told from the start.
    pub(crate) fn numbered(count: u64) -> Self {
        let golden = (count as f64 * 0.618_033_988_749_895) as u64;
        let stride = (golden..).find(|stride| stride.gcd(&count) == 1).unwrap_or(1);
        Self { variables: Vec::new(), count, stride }
    }
}
