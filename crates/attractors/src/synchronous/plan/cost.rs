//! Rough times of the methods whose cost can be told in advance. They only have to rank the choices.

use crate::limits;
use crate::network::dynamics::BATCH;
use crate::network::packing::Packing;
use crate::network::reduction::Reduction;
use crate::synchronous::method::Method;

/// What the estimates depend on besides the network.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Costs {
    /// The steps in which most states reach their cycle, unless that is very many.
    pub(crate) settling_steps: Option<usize>,
    pub(crate) threads: usize,
    pub(crate) on_gpu: bool,
}

impl Costs {
    /// What to assume when the probe did not see the states settle.
    const LONG_TRANSIENT: usize = 2000;
    /// The CPU cores that a GPU is worth.
    const GPU_CORES: f64 = 500.0;
    /// Starting a GPU takes longer than it saves on a search of fewer seconds than this.
    pub(crate) const GPU_START: f64 = 0.7;

    fn steps(&self) -> f64 {
        (self.settling_steps.unwrap_or(Self::LONG_TRANSIENT) + 4) as f64
    }

    pub(crate) fn compile_seconds(gates: usize) -> f64 {
        0.15 + gates as f64 * 5e-4
    }

    /// A sweep of any size, without compiling.
    pub(crate) fn sweep_seconds(&self, levels: &[u8], gates: usize) -> f64 {
        let states: f64 = levels.iter().map(|&levels| f64::from(levels)).product();
        let cores = if self.on_gpu { Self::GPU_CORES } else { self.threads as f64 };
        states * self.steps() * (gates + 20) as f64 * 4e-13 / cores
    }

    /// Following `samples` states on one core.
    pub(crate) fn sample_seconds(&self, samples: u64, gates: usize) -> f64 {
        samples as f64 * (1e-7 + self.steps() * gates as f64 * 1e-11)
    }

    /// The table or the sweep on every piece, or `None` if a piece is past the method's limit.
    pub(crate) fn seconds(&self, method: Method, reduction: &Reduction) -> Option<f64> {
        let mut total = 0u64;
        let piece_seconds = reduction.pieces.iter().map(|piece| {
            let (levels, gates) = (&piece.network.levels, piece.network.step.gates.len());
            let states = Packing::of(levels).enumerable()?;
            total = total.checked_add(states)?;
            match method {
                Method::Table => (states <= limits::TABLE_STATES).then(|| {
                    let by_rules = piece.network.rules.as_ref().map(|rules| BATCH * rules.operations);
                    let gates = gates.min(by_rules.unwrap_or(gates));
                    5e-5 + states as f64 * (15e-9 + (12e-9 + gates as f64 * 2e-11) / self.threads as f64)
                }),
                _ if piece.network.is_past_kernel_limit() => Some(f64::INFINITY),
                _ => Some(Self::compile_seconds(gates) + self.sweep_seconds(levels, gates)),
            }
        });
        piece_seconds.sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;
    use crate::network::Network;

    fn cheaper(bits: usize, settling_steps: Option<usize>) -> Option<Method> {
        let rule =
            |bit| format!("g{bit}, g{} & !g{} | g{}\n", (bit + 1) % bits, (bit + 2) % bits, (bit + 5) % bits);
        let network = Network::of(
            &Model::parse(&(0..bits).map(rule).collect::<String>()).unwrap(),
            &Default::default(),
        )
        .unwrap();
        let costs = Costs { settling_steps, threads: 2, on_gpu: false };
        let timed = |method| Some((costs.seconds(method, &Reduction::none(&network))?, method));
        let possible = [Method::Table, Method::Sweep].into_iter().filter_map(timed);
        possible.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, method)| method)
    }

    #[test]
    fn small_or_slow_models_get_the_table_while_it_fits() {
        assert_eq!(cheaper(20, Some(10)), Some(Method::Table));
        assert_eq!(cheaper(28, Some(10)), Some(Method::Sweep));
        assert_eq!(cheaper(30, None), Some(Method::Table));
        assert_eq!(cheaper(31, None), Some(Method::Sweep));
        assert_eq!(cheaper(64, Some(10)), None);
    }
}
