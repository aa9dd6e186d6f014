//! Finds the memory that a launch can reach, and turns addresses into allocations and offsets.

use std::ops::Range;
use std::sync::Arc;

use super::Launch;
use super::manifest::Pointer;
use crate::backend::Memory;
use crate::memory::exposed;
use crate::{DType, Device, Param, Result};

/// One stretch of memory that becomes one allocation of a capture.
#[derive(Clone)]
pub(super) struct Region {
    pub addresses: Range<u64>,
    pub global: Option<String>,
    /// `None` for structs and pointers, which are searched for addresses.
    pub dtype: Option<DType>,
    /// Its place in [`Reach::regions`], once something has pointed into it.
    number: Option<usize>,
}

pub(super) struct Reach {
    device: Device,
    /// All that a pointer might lead to, in order of address and without overlaps.
    candidates: Vec<Region>,
    /// What has been reached so far.
    pub regions: Vec<Region>,
    _alive: Vec<Arc<Memory>>,
}

impl Region {
    fn new(addresses: Range<u64>, dtype: Option<DType>) -> Self {
        Self { addresses, global: None, dtype, number: None }
    }
}

/// The numbers that make up what a parameter holds or points to.
pub(super) fn component(param: &Param) -> Option<DType> {
    param.element_dtypes().first().copied()
}

impl Reach {
    pub fn new(launch: &Launch) -> Result<Self> {
        let (module, device) = (launch.kernel.module(), launch.kernel.device());
        let mut known: Vec<_> =
            launch.extents.iter().map(|it| Region::new(it.addresses.clone(), it.dtype)).collect();
        for info in module.compiled().artifact.globals.iter().filter(|info| info.is_data()) {
            let global = module.global(&info.name)?;
            let addresses = global.address()..global.address() + global.size() as u64;
            known.push(Region {
                global: Some(info.name.clone()),
                ..Region::new(addresses, component(&info.pointer))
            });
        }
        let alive = exposed::on(device);
        known.extend(alive.iter().map(|memory| Region::new(memory.addresses(), None)));
        known.sort_by_key(|region| (region.addresses.start, region.addresses.end));

        // Two views that another library lent us may overlap, and must stay one allocation.
        let mut candidates: Vec<Region> = Vec::new();
        for region in known {
            match candidates.last_mut() {
                Some(last)
                    if region.addresses.start < last.addresses.end
                        || region.addresses.start == last.addresses.start =>
                {
                    last.addresses.end = last.addresses.end.max(region.addresses.end);
                    last.global = last.global.take().or(region.global);
                    last.dtype = last.dtype.or(region.dtype);
                }
                _ => candidates.push(region),
            }
        }
        Ok(Self { device: device.clone(), candidates, regions: Vec::new(), _alive: alive })
    }

    /// Adds the module's variables, which a kernel reaches without any pointer.
    pub fn add_globals(&mut self) {
        let globals = self.candidates.iter().filter(|region| region.global.is_some());
        for address in globals.map(|region| region.addresses.start).collect::<Vec<_>>() {
            self.locate(address);
        }
    }

    /// The allocation that `address` lies in or just behind, and its offset.
    pub fn locate(&mut self, address: u64) -> Option<(usize, u64)> {
        let index = match self.candidate(address) {
            Some(index) if address < self.candidates[index].addresses.end => index,
            // Just behind one allocation may be the start of another.
            behind => self.ask_driver(address).or(behind)?,
        };
        let region = &mut self.candidates[index];
        if region.number.is_none() {
            region.number = Some(self.regions.len());
            self.regions.push(region.clone());
        }
        Some((region.number?, address - region.addresses.start))
    }

    /// The pointers among the aligned words of `bytes`. With `follow`, what they lead to joins the capture.
    pub fn pointers_in(&mut self, bytes: &[u8], address: u64, follow: bool) -> Vec<Pointer> {
        let first = (address.wrapping_neg() % 8) as usize;
        let words = bytes
            .get(first..)
            .unwrap_or_default()
            .as_chunks::<8>()
            .0
            .iter()
            .map(|it| u64::from_ne_bytes(*it));
        let pointer = |(at, word): (u64, u64)| {
            let is_reached = |index: usize| self.candidates[index].number.is_some();
            if word == 0 || !(follow || self.candidate(word).is_some_and(is_reached)) {
                return None;
            }
            self.locate(word).map(|(allocation, offset)| Pointer { at, allocation, offset })
        };
        (first as u64..).step_by(8).zip(words).filter_map(pointer).collect()
    }

    fn candidate(&self, address: u64) -> Option<usize> {
        let index =
            self.candidates.partition_point(|region| region.addresses.start <= address).checked_sub(1)?;
        (address <= self.candidates[index].addresses.end).then_some(index)
    }

    /// The driver knows the allocations of other libraries too. Takes the part of one that is not yet known.
    fn ask_driver(&mut self, address: u64) -> Option<usize> {
        const COULD_BE_MAPPED: Range<u64> = 1 << 32..1 << 57;
        if !COULD_BE_MAPPED.contains(&address) {
            return None;
        }
        let mut addresses = self.device.backend().allocation_at(address)?;
        let index = self.candidates.partition_point(|region| region.addresses.start <= address);
        if let Some(below) = self.candidates[..index].last() {
            addresses.start = addresses.start.max(below.addresses.end);
        }
        if let Some(above) = self.candidates.get(index) {
            addresses.end = addresses.end.min(above.addresses.start);
        }
        self.candidates.insert(index, Region::new(addresses, None));
        Some(index)
    }
}
