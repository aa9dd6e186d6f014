//! A capture's memory, laid out on a device.

use kernsmith_runtime::internal::capture::manifest::{Contents, Pointer};
use kernsmith_runtime::internal::replay::address_of;
use kernsmith_runtime::{Buffer, Global, Module};

use crate::{Capture, Error, Result};

/// Each array has this much on either side, so that a small overrun harms nothing and can be reported.
const MARGIN: usize = 4096;
/// As a float of any width this is small enough that adding to it shows.
const MARGIN_BYTE: u8 = 0x3d;

pub(crate) struct Stage<'a> {
    capture: &'a Capture,
    places: Vec<Place>,
    addresses: Vec<u64>,
}

enum Place {
    Array { buffer: Buffer, start: usize, original: Option<Buffer> },
    Global { global: Global, original: Vec<u8> },
}

impl<'a> Stage<'a> {
    /// Places every allocation, and fills it with its inputs.
    pub fn new(capture: &'a Capture, module: &Module) -> Result<Self> {
        let mut stage = Self { capture, places: Vec::new(), addresses: Vec::new() };
        for allocation in &capture.manifest.allocations {
            let bytes = allocation.before.file.bytes as usize;
            // An edited source, or another back end's `#if`, may have lost a global, which then stands as plain memory.
            let global = allocation.global.as_ref().and_then(|name| Some((name, module.global(name).ok()?)));
            let (address, place) = match global {
                Some((name, global)) if global.size() != bytes => {
                    let reason = format!("it had {bytes} bytes, and now has {}", global.size());
                    return Err(Error::option(format!("restore the global `{name}`"), reason));
                }
                Some((_, global)) => (address_of(&global), Place::Global { global, original: Vec::new() }),
                None => {
                    let start = MARGIN + allocation.skew as usize;
                    let mut buffer = Buffer::zeros(module.device(), start + bytes + MARGIN)?;
                    buffer.fill(0..start, MARGIN_BYTE)?;
                    buffer.fill(start + bytes..buffer.len(), MARGIN_BYTE)?;
                    (buffer.address() + start as u64, Place::Array { buffer, start, original: None })
                }
            };
            stage.addresses.push(address);
            stage.places.push(place);
        }
        for (number, allocation) in capture.manifest.allocations.iter().enumerate() {
            let input = stage.contents(&allocation.before)?;
            match &mut stage.places[number] {
                Place::Array { buffer, start, .. } => buffer.write(*start, &input)?,
                Place::Global { global, original } => {
                    global.write_bytes(&input)?;
                    *original = input;
                }
            }
        }
        Ok(stage)
    }

    /// A stored file, with its pointers leading to this stage.
    pub fn contents(&self, contents: &Contents) -> Result<Vec<u8>> {
        self.capture.read(&contents.file).map(|bytes| self.with_pointers(bytes, &contents.pointers))
    }

    pub fn with_pointers(&self, mut bytes: Vec<u8>, pointers: &[Pointer]) -> Vec<u8> {
        for &Pointer { at, allocation, offset } in pointers {
            bytes[at as usize..][..8].copy_from_slice(&(self.addresses[allocation] + offset).to_ne_bytes());
        }
        bytes
    }

    /// What an allocation holds now, and whether its margins were written.
    pub fn read(&self, number: usize) -> Result<(Vec<u8>, bool)> {
        match &self.places[number] {
            Place::Global { global, .. } => Ok((global.read_bytes()?, false)),
            Place::Array { buffer, start, .. } => {
                let mut bytes: Vec<u8> = buffer.to_vec()?;
                let behind = bytes.split_off(bytes.len() - MARGIN);
                let is_overrun = bytes.drain(..start).chain(behind).any(|byte| byte != MARGIN_BYTE);
                Ok((bytes, is_overrun))
            }
        }
    }

    /// Puts the inputs of these allocations back. After the first time, that is a copy on the device.
    pub fn restore(&mut self, numbers: &[usize]) -> Result<()> {
        for &number in numbers {
            if let Place::Array { original: None, .. } = &self.places[number] {
                let input = self.contents(&self.capture.manifest.allocations[number].before)?;
                if let Place::Array { buffer, original, .. } = &mut self.places[number] {
                    *original = Some(Buffer::from_slice(buffer.device(), &input)?);
                }
            }
            match &mut self.places[number] {
                Place::Global { global, original } => global.write_bytes(original)?,
                Place::Array { buffer, start, original } => {
                    original.iter().try_for_each(|input| buffer.copy_from(*start, input, 0..input.len()))?;
                }
            }
        }
        Ok(())
    }
}
