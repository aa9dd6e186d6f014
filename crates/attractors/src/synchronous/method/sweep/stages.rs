//! The three circuits of a sweep kernel: the first steps, the step that is repeated, and the state's key.
//!
//! A constant rule or a fixed variable often drives others to a constant level within a few steps, from
//! every starting state. Those steps are written out one after another, each shedding the gates that have
//! become constant, and the repeated step carries only the planes that are still live.

use crate::network::circuit::{Builder, Circuit, Signal};
use crate::network::packing::Packing;
use crate::network::{Network, plane_ranges};
use crate::synchronous::method::counter::TAKEN;

/// Gates past which no more steps are written out, to keep compiling quick and the code in cache.
const UNROLLED_GATES: usize = 2000;
/// A step of up to this many gates is repeated two at a time, which saves copying the planes in between.
const PAIRED_GATES: usize = 300;

pub(super) struct Stages {
    /// From the starting states to the live planes.
    pub(super) start: Circuit,
    pub(super) start_steps: usize,
    /// From the live planes to the live planes.
    pub(super) repeat: Circuit,
    pub(super) repeat_steps: usize,
    /// From the live planes to the bits of the key that vary.
    pub(super) digits: Circuit,
    /// The place in the key of each output of `digits`.
    pub(super) places: Vec<usize>,
    /// For each word of the key, the bits that are always set.
    pub(super) constant_bits: Vec<u64>,
}

impl Stages {
    /// Starts from the planes of the variables in this order.
    pub(super) fn from_planes(
        network: &Network,
        packing: &Packing,
        order: impl Iterator<Item = usize>,
    ) -> Self {
        let mut planes = vec![Signal::FALSE; network.step.inputs];
        let ranges = plane_ranges(&network.levels);
        for (input, plane) in order.flat_map(|variable| ranges[variable].clone()).enumerate() {
            planes[plane] = Signal::input(input);
        }
        Self::new(&network.step, packing, Builder::new(planes.len()), planes)
    }

    /// Starts from the bits of a key.
    pub(super) fn from_key_bits(network: &Network, packing: &Packing) -> Self {
        let mut builder = Builder::new(packing.bits);
        let bits = builder.inputs();
        let planes = packing.decode(&mut builder, &bits);
        Self::new(&network.step, packing, builder, planes)
    }

    fn new(step: &Circuit, packing: &Packing, mut builder: Builder, mut planes: Vec<Signal>) -> Self {
        // What is constant after one step from any state is so after every later step, so this only grows.
        let mut known: Vec<Option<bool>> = vec![None; step.inputs];
        let mut start_steps = 0;
        loop {
            let later = step_constants(step, &known);
            if start_steps > 0 && (later == known || builder.gate_count() + step.gates.len() > UNROLLED_GATES)
            {
                break;
            }
            planes = builder.append(step, &planes);
            (known, start_steps) = (later, start_steps + 1);
        }
        let start = builder.finish(&live(&known, &planes));

        let repeat_steps = if step.gates.len() <= PAIRED_GATES { 2 } else { 1 };
        let (mut builder, planes) = over_live_planes(&known);
        let planes = (0..repeat_steps).fold(planes, |planes, _| builder.append(step, &planes));
        let repeat = builder.finish(&live(&known, &planes));

        let (mut builder, planes) = over_live_planes(&known);
        let bits = packing.encode(&mut builder, &planes);
        let places: Vec<usize> =
            (0..bits.len()).filter(|&place| bits[place].as_constant().is_none()).collect();
        let digits = builder.finish(&places.iter().map(|&place| bits[place]).collect::<Vec<_>>());
        let mut constant_bits = vec![TAKEN; packing.words];
        for (place, &bit) in bits.iter().enumerate() {
            constant_bits[place / 64] |= u64::from(bit == Signal::TRUE) << (place % 64);
        }
        Self { start, start_steps, repeat, repeat_steps, digits, places, constant_bits }
    }

    /// The repeats that bring the kernel to about `steps` steps.
    pub(super) fn repeats_for(&self, steps: usize) -> u32 {
        (steps.saturating_sub(self.start_steps) / self.repeat_steps) as u32
    }
}

/// A builder whose inputs are the planes that are not `known`, and all the planes.
fn over_live_planes(known: &[Option<bool>]) -> (Builder, Vec<Signal>) {
    let mut inputs = 0;
    let mut fresh = || {
        inputs += 1;
        Signal::input(inputs - 1)
    };
    let planes = known.iter().map(|known| known.map_or_else(&mut fresh, Signal::constant)).collect();
    (Builder::new(inputs), planes)
}

/// The planes that are constant one step after those of `known` are.
fn step_constants(step: &Circuit, known: &[Option<bool>]) -> Vec<Option<bool>> {
    let (mut builder, planes) = over_live_planes(known);
    builder
        .append(step, &planes)
        .iter()
        .zip(known)
        .map(|(plane, known)| known.or(plane.as_constant()))
        .collect()
}

fn live(known: &[Option<bool>], planes: &[Signal]) -> Vec<Signal> {
    planes.iter().zip(known).filter(|(_, known)| known.is_none()).map(|(&plane, _)| plane).collect()
}
