//! Compares what a replay left in an allocation with what was recorded. `standalone/files/main.cpp` does the same.

use std::cmp::Ordering;

use kernsmith_runtime::bytemuck::pod_read_unaligned;
use kernsmith_runtime::{DType, bf16, f16};
use serde::Serialize;

use crate::Comparison;
use crate::setup::Setup;

/// How one allocation is compared.
pub(crate) struct Rule {
    /// The type of its elements, or bytes for structs.
    pub element: DType,
    /// The same, but for complex numbers, whose parts are compared one by one.
    pub component: DType,
    pub any_order: bool,
    pub relative: f64,
    pub absolute: f64,
}

/// The first element of an array that is not as recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Counted from where the argument points, so negative before it; in bytes for structs, and after sorting if order is ignored.
    pub index: i64,
    /// The replay's value, as text that loses no digit.
    pub found: String,
    /// The recorded value.
    pub recorded: String,
}

#[derive(Default)]
pub(crate) struct Differences {
    pub compared: usize,
    pub differing: usize,
    /// The byte at which the first difference lies, and the two values.
    pub first: Option<(usize, String, String)>,
}

impl Rule {
    pub fn new(setup: &Setup, allocation: usize, before: &[u8], after: &[u8]) -> Self {
        let (mut element, mut any_order) = (setup.capture.dtype(allocation).unwrap_or(DType::U8), false);
        for how in setup.comparisons(allocation) {
            match how {
                Comparison::As(dtype) => element = dtype,
                Comparison::Unordered => any_order = true,
                Comparison::Ignore => {}
            }
        }
        let (component, default) = match element {
            DType::F64 | DType::C128 => (DType::F64, 1e-11),
            DType::F32 | DType::C64 => (DType::F32, 1e-4),
            DType::F16 => (element, 4e-3),
            DType::BF16 => (element, 3e-2),
            _ => return Self { element, component: element, any_order, relative: 0.0, absolute: 0.0 },
        };
        let relative = setup.options.relative.unwrap_or(default);
        let absolute =
            setup.options.absolute.unwrap_or_else(|| relative * typical_output(component, before, after));
        Self { element, component, any_order, relative, absolute }
    }

    /// With `input`, elements that still hold it are left out: a block that did not run may be their writer.
    pub fn compare(&self, found: &[u8], recorded: &[u8], input: Option<&[u8]>) -> Differences {
        let size = self.element.size();
        if input.is_none() && found == recorded {
            return Differences { compared: found.len() / size, ..Differences::default() };
        }
        let sorted = self.any_order.then(|| [found, recorded].map(|bytes| self.sorted(bytes)));
        let [found, recorded] =
            sorted.as_ref().map_or([found, recorded], |[found, recorded]| [found, recorded]);
        let mut differences = Differences::default();
        for (at, (found, recorded)) in (0..).step_by(size).zip(found.chunks(size).zip(recorded.chunks(size)))
        {
            if input.is_some_and(|input| input[at..at + size] == *found) {
                continue;
            }
            differences.compared += 1;
            let parts = self.component.size();
            if !found
                .chunks(parts)
                .zip(recorded.chunks(parts))
                .all(|(found, recorded)| self.agree(found, recorded))
            {
                differences.differing += 1;
                differences.first.get_or_insert_with(|| (at, self.show(found), self.show(recorded)));
            }
        }
        differences
    }

    fn agree(&self, found: &[u8], recorded: &[u8]) -> bool {
        match real(self.component, found).zip(real(self.component, recorded)) {
            Some((found, recorded)) if found.is_finite() && recorded.is_finite() => {
                (found - recorded).abs() <= self.absolute + self.relative * recorded.abs()
            }
            // The bits of a NaN differ between processors.
            Some((found, recorded)) => found == recorded || (found.is_nan() && recorded.is_nan()),
            None => found == recorded,
        }
    }

    fn sorted(&self, bytes: &[u8]) -> Vec<u8> {
        let mut parts: Vec<_> = bytes.chunks(self.component.size()).collect();
        let order = |a: &&[u8], b: &&[u8]| -> Ordering {
            match real(self.component, a).zip(real(self.component, b)) {
                Some((a, b)) => a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
                None => integer(self.component, a).cmp(&integer(self.component, b)),
            }
        };
        parts.sort_by(order);
        parts.concat()
    }

    fn show(&self, element: &[u8]) -> String {
        let part = |bytes: &[u8]| match real(self.component, bytes) {
            Some(value) if self.component == DType::F64 => format!("{value:?}"),
            Some(value) => format!("{:?}", value as f32),
            None => integer(self.component, bytes).to_string(),
        };
        match &element.chunks(self.component.size()).map(part).collect::<Vec<_>>()[..] {
            [re, im] => format!("({re}, {im})"),
            parts => parts.concat(),
        }
    }
}

/// The median magnitude of a sample of what the launch wrote. A mean would follow sentinels such as `FLT_MAX`.
fn typical_output(dtype: DType, before: &[u8], after: &[u8]) -> f64 {
    if before == after {
        return 0.0;
    }
    let pairs = || before.chunks(dtype.size()).zip(after.chunks(dtype.size()));
    let written =
        || pairs().filter(|(before, after)| before != after).filter_map(|(_, after)| real(dtype, after));
    let magnitudes = written().step_by(written().count() / 4001 + 1).map(f64::abs);
    let mut magnitudes: Vec<_> = magnitudes.filter(|it| it.is_finite() && *it > 0.0).collect();
    magnitudes.sort_by(f64::total_cmp);
    magnitudes.get(magnitudes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

fn real(dtype: DType, bytes: &[u8]) -> Option<f64> {
    match dtype {
        DType::F16 => Some(pod_read_unaligned::<f16>(bytes).into()),
        DType::BF16 => Some(pod_read_unaligned::<bf16>(bytes).into()),
        DType::F32 => Some(pod_read_unaligned::<f32>(bytes).into()),
        DType::F64 => Some(pod_read_unaligned(bytes)),
        _ => None,
    }
}

pub(crate) fn integer(dtype: DType, bytes: &[u8]) -> i128 {
    let is_negative =
        matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64) && bytes[bytes.len() - 1] >= 0x80;
    let mut wide = [if is_negative { 0xff } else { 0 }; 16];
    wide[..bytes.len()].copy_from_slice(bytes);
    i128::from_le_bytes(wide)
}
