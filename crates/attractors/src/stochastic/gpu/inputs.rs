//! A job as the kernel reads it. job.cuh has the same structs.

use bytemuck::{NoUninit, Pod, Zeroable};
use kernsmith_runtime::{Buffer, Device};

use crate::error::Result;
use crate::stochastic::job::Job;

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(super) struct KernelTable {
    pub(super) keys: u64,
    pub(super) words: u64,
    pub(super) mask: u32,
    pub(super) most: u32,
    pub(super) width: u32,
    pub(super) is_closed: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(super) struct KernelJob {
    pub(super) bits: u64,
    pub(super) choices: u64,
    pub(super) curves: u64,
    pub(super) pins: u64,
    pub(super) truths: u64,
    pub(super) gates: u64,
    pub(super) constants: u64,
    pub(super) rates: u64,
    pub(super) uncommon: u64,
    pub(super) status: u64,
    pub(super) curve_cells: u64,
    pub(super) shares: u64,
    pub(super) logs: u64,
    pub(super) long_patterns: u64,
    pub(super) runs: u64,
    pub(super) records: u64,
    pub(super) started: u64,
    pub(super) tables: u64,
    pub(super) fixed_counts: u64,
    pub(super) patterns: KernelTable,
    pub(super) cells: KernelTable,
    pub(super) fixed_points: KernelTable,
    pub(super) seed: u64,
    pub(super) runs_in_row: u64,
    pub(super) total: u64,
    pub(super) end: f64,
    pub(super) common_wait: f64,
    pub(super) unit_wait: f64,
    pub(super) common_weight: f64,
    pub(super) rate_to_weight: f64,
    pub(super) is_uniform: u32,
    pub(super) is_discrete: u32,
    pub(super) over_time: u32,
    pub(super) curve_count: u32,
    pub(super) pattern_bits: u32,
    pub(super) columns: u32,
    pub(super) square_shift: u32,
    pub(super) visit_mask: u32,
    pub(super) is_dense: u32,
    pub(super) copies: u32,
}

pub(super) fn upload<T: NoUninit>(device: &Device, values: &[T]) -> Result<Buffer> {
    Ok(Buffer::from_slice(device, values)?)
}

/// The tables that are the same for every task of a job.
pub(super) struct Inputs {
    bits: Buffer,
    choices: Buffer,
    curves: Buffer,
    truths: Buffer,
    gates: Buffer,
    constants: Buffer,
    rates: Buffer,
    uncommon: Buffer,
}

impl Inputs {
    pub(super) fn new(job: &Job, gates: &[[u32; 4]], device: &Device) -> Result<Self> {
        let (layout, mut bits, mut rates) = (&job.layout, Vec::new(), Vec::new());
        let mut curves: Vec<[u64; 2]> = layout.curve_keys.iter().map(|&key| [key, 0]).collect();
        let mut uncommon = vec![0u32; layout.state.words()];
        for (variable, range) in layout.state.ranges.iter().enumerate() {
            let draw = job.starts.draws[variable];
            let own_rates =
                job.moves.of_variables[variable].each_ref().map(|it| it.constant_rate(&job.values));
            let is_common = own_rates.iter().all(|&rate| rate == Some(0.0) || rate == Some(job.common_rate));
            for (level, bit) in (1..).zip(range.clone()) {
                let curve = layout.first_curves[variable].map(|first| first + level - 1);
                if let Some(curve) = curve {
                    curves[curve as usize][1] = bit as u64;
                }
                let (top_level, curve) = (range.len() as u32, curve.unwrap_or(u32::MAX));
                bits.push([variable as u32, level, top_level, curve, draw.source, draw.first, draw.last, 0]);
                rates.push(own_rates.map(|rate| rate.unwrap_or(0.0)));
                uncommon[bit / 32] |= u32::from(!is_common) << (bit % 32);
            }
        }
        let truths: Vec<u32> =
            job.values.iter().map(|&value| u32::from(value != 0.0).wrapping_neg()).collect();
        Ok(Self {
            bits: upload(device, &bits)?,
            choices: upload(device, &job.starts.choices)?,
            curves: upload(device, &curves)?,
            truths: upload(device, &truths)?,
            gates: upload(device, gates)?,
            constants: upload(device, &job.values)?,
            rates: upload(device, &rates)?,
            uncommon: upload(device, &uncommon)?,
        })
    }

    pub(super) fn describe(&self) -> KernelJob {
        KernelJob {
            bits: self.bits.address(),
            choices: self.choices.address(),
            curves: self.curves.address(),
            truths: self.truths.address(),
            gates: self.gates.address(),
            constants: self.constants.address(),
            rates: self.rates.address(),
            uncommon: self.uncommon.address(),
            ..KernelJob::default()
        }
    }
}
