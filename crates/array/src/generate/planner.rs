//! Works out, for the operands of one call, which variant to run and on what tiles.

use kernsmith_runtime::{DType, Result};
use smallvec::SmallVec;

use super::axes::{Axis, Direction, Planes};
use super::binding::{Binding, refuse};
use super::fold::Accumulator;
use super::operand::Operand;
use super::parameter::{Access, mentions};
use super::plan::{Kind, Plan, Sizes, Tiles, Tuning};
use super::program::Program;
use super::source::{Step, Variant, computed};
use crate::{DynViewMut, Layout};

/// The bytes that a struct accumulator is tuned for, since only the compiler knows its size.
const USUAL_STRUCT: usize = 16;

/// An operand that is walked by strides.
struct Strided {
    address: u64,
    size: usize,
    is_result: bool,
}

impl Program {
    /// `None` if there is nothing to write.
    pub(super) fn plan(
        &self,
        binding: &Binding,
        inputs: &[Operand],
        outputs: &[DynViewMut],
        direction: Direction,
    ) -> Result<Option<(Variant, Plan)>> {
        let whole = Layout::row_major(&binding.shape[..])?;
        if if self.kind == Kind::Elementwise { whole.is_empty() } else { outputs[0].is_empty() } {
            return Ok(None);
        }
        let arrays = inputs.iter().map(|operand| match operand {
            Operand::Array(array) => Some((array.address(), array.layout())),
            Operand::Scalar(_) => None,
        });
        let arrays = arrays.chain(outputs.iter().map(|array| Some((array.address(), array.layout()))));

        let axis =
            |(number, &extent)| Axis { extent, strides: SmallVec::new(), is_folded: direction.folds(number) };
        let mut axes: SmallVec<[Axis; 4]> = whole.shape().iter().enumerate().map(axis).collect();
        let mut operands = SmallVec::<[(DType, Option<Step>); 8]>::new();
        let mut strided = SmallVec::<[Strided; 6]>::new();
        // The operand whose memory order is followed: the first output, or else the largest input.
        let mut lead = (0, 0);
        for (index, (parameter, array)) in self.parameters().zip(arrays).enumerate() {
            let (dtype, written) = (binding.dtype(&parameter.ty)?, index >= self.inputs.len());
            let array = array.filter(|_| parameter.access != Access::Raw);
            operands.push((dtype, array.map(|_| Step::Any)));
            let Some((address, layout)) = array else { continue };
            let is_result = written && self.kind != Kind::Elementwise;
            let (has_every_axis, mut kept) = (layout.shape().len() == axes.len(), layout.strides().iter());
            for (number, axis) in axes.iter_mut().enumerate() {
                axis.strides.push(match self.kind {
                    _ if !is_result => layout.broadcast_stride(whole.shape(), number),
                    Kind::Reduction if axis.is_folded => 0,
                    _ if has_every_axis => layout.strides()[number],
                    _ => *kept.next().expect("a result has each kept axis"),
                });
            }
            let moving = axes.iter().filter(|axis| axis.strides.last() != Some(&0));
            let weight = if written { usize::MAX } else { moving.map(|axis| axis.extent.max(2)).product() };
            if !is_result && weight > lead.1 {
                lead = (strided.len(), weight);
            }
            strided.push(Strided { address, size: dtype.size(), is_result });
        }
        if strided.is_empty() && !binding.is_sized {
            return Err(refuse(format!(
                "every array of `{}` is raw, so nothing gives it a shape; state the size",
                self.name
            )));
        }
        let flat_index =
            strided.is_empty() || (!matches!(direction, Direction::Axis(_)) && self.mentions_index());
        if flat_index {
            let mut stride = 1;
            for axis in axes.iter_mut().rev() {
                let counts = axis.is_folded || self.kind == Kind::Elementwise;
                axis.strides.push(if counts { stride } else { 0 });
                stride *= if counts { axis.extent.max(1) as isize } else { 1 };
            }
        }
        let planes = Planes::new(axes, strided.len() + usize::from(flat_index), lead.0, direction)?;

        let (fast, _) = planes.by_pace();
        for (step, stride) in operands.iter_mut().filter_map(|(_, step)| step.as_mut()).zip(&fast.strides) {
            *step = match stride {
                0 => Step::Broadcast,
                1 => Step::Unit,
                _ => Step::Any,
            };
        }
        let result = operands[self.inputs.len()].0;
        let sum = self.accumulator(binding, result)?;
        let tuning = if !binding.device.takes_cuda_path() {
            Tuning::LOOPS
        } else if strided.is_empty() {
            Tuning::RAW
        } else {
            let streams = |&(it, &stride): &(&Strided, &isize)| {
                stride != 0 && !(it.is_result && self.kind == Kind::Reduction)
            };
            let streamed: SmallVec<[usize; 6]> =
                strided.iter().zip(&fast.strides).filter(streams).map(|(it, _)| it.size).collect();
            let (term, sum) = (computed(result).size(), sum.map_or(USUAL_STRUCT, DType::size));
            Tuning::for_gpu(
                self.kind,
                &Sizes { streamed: &streamed, term, sum, has_windows: self.has_windows() },
            )
        };

        let aligned = |results: bool| {
            strided.iter().enumerate().filter(|(_, it)| it.is_result == results).all(|(slot, it)| {
                let bytes = (tuning.pack * it.size).min(16);
                let keeps = |axis: &Axis| {
                    axis.extent == 1 || (axis.strides[slot].unsigned_abs() * it.size).is_multiple_of(bytes)
                };
                fast.strides[slot] != 1 || (it.address % bytes as u64 == 0 && planes.by_pace().1.all(keeps))
            })
        };
        let (loads_aligned, stores_aligned) = (aligned(false), aligned(true));
        let (kept, elements) = match (self.kind, direction) {
            (Kind::Scan, Direction::Axis(axis)) => (outputs[0].shape()[axis], planes.along.extent),
            (_, Direction::Axis(_)) => (planes.along.extent, planes.along.extent),
            (_, Direction::Axes(_)) => (planes.along.extent, whole.len() / outputs[0].len()),
            _ => (planes.along.extent, whole.len()),
        };
        let tiles = Tiles::new(self.kind, &tuning, &planes, kept);
        let lines = planes.count() * planes.across.extent;
        let (results, parts) = match direction {
            Direction::Innermost => (0, 0),
            Direction::Longest | Direction::Axes(_) => {
                (outputs[0].len(), lines / outputs[0].len() * tiles.segments)
            }
            Direction::Axis(_) => (lines, tiles.segments),
        };
        let grouped = matches!(direction, Direction::Axes(_)) && lines > results;
        let variant = Variant { operands, sum, columns: planes.columns, flat_index, grouped, tuning };
        let partials = if parts > 1 { parts } else { 0 };
        Ok(Some((
            variant,
            Plan { planes, tiles, kept, elements, partials, results, loads_aligned, stores_aligned },
        )))
    }

    fn accumulator(&self, binding: &Binding, result: DType) -> Result<Option<DType>> {
        Ok(match &self.fold.accumulator {
            _ if self.kind == Kind::Elementwise => None,
            Accumulator::Result => Some(computed(result)),
            Accumulator::Number(ty) => Some(computed(binding.dtype(ty)?)),
            Accumulator::Wide(ty) => Some(crate::basics::widest(binding.dtype(ty)?)),
            Accumulator::Struct(_) => None,
        })
    }

    /// A macro of the preamble may use `i` too.
    fn mentions_index(&self) -> bool {
        mentions(&self.code, "i") || self.preamble.contains('#')
    }
}
