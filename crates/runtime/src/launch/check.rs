//! Whether an argument fits its parameter, and what to tell the user when it does not.

use std::ops::Range;

use super::arg::{Arg, Kind, Origin, Pointer};
use crate::{DType, DeviceId, Param};

/// What a launch needs to know about a parameter, worked out once for each kernel.
pub(super) struct Slot {
    /// Its place among the packed arguments.
    pub bytes: Range<usize>,
    /// A bit for each element type that it accepts.
    accepted: u32,
    pub param: Param,
}

/// Why an argument does not fit.
#[derive(Clone, Copy)]
pub(super) enum Misfit {
    Kind,
    Type,
    Size,
    Range,
    Device,
    ReadOnly,
    Strided,
    Misaligned,
}

impl Slot {
    pub fn lay_out(params: &[Param]) -> Vec<Self> {
        let mut end = 0usize;
        let slot = |param: &Param| {
            let start = end.next_multiple_of(param.align().max(1));
            end = start + param.size();
            let is_void = param.is_pointer && param.element_name == "void";
            let dtypes = if is_void { DType::ALL } else { param.element_dtypes() };
            // An array of floats can be read as `float4`, but one float is no `float4`.
            let dtypes = dtypes.iter().filter(|dtype| param.is_pointer || dtype.size() == param.size());
            Self {
                bytes: start..end,
                accepted: dtypes.map(|&dtype| 1 << dtype as u32).sum(),
                param: param.clone(),
            }
        };
        params.iter().map(slot).collect()
    }

    #[inline]
    fn accepts(&self, dtype: DType) -> bool {
        self.accepted & (1 << dtype as u32) != 0
    }

    /// Checks `arg` and writes its value to `target`.
    #[inline]
    pub fn fill(&self, arg: &Arg, device: DeviceId, target: &mut [u8]) -> Result<(), Misfit> {
        match (&arg.0, self.param.is_pointer) {
            (Kind::Pointer(pointer), true) => {
                self.check_pointer(pointer, device)?;
                target.copy_from_slice(&pointer.address.to_ne_bytes());
            }
            (Kind::Null, true) => {}
            (Kind::Scalar(dtype, bytes), false) => {
                require(self.accepts(*dtype), Misfit::Type)?;
                // A copy of known size is one move, where any other is a call.
                match target.len() {
                    4 => target.copy_from_slice(&bytes[..4]),
                    8 => target.copy_from_slice(&bytes[..8]),
                    size => target.copy_from_slice(&bytes[..size]),
                }
            }
            (Kind::Number(number), false) => {
                require(self.accepted != 0, Misfit::Type)?;
                let mut dtypes = DType::ALL.iter().filter(|&&dtype| self.accepts(dtype));
                dtypes.find_map(|&dtype| number.write(dtype, target)).ok_or(Misfit::Range)?;
            }
            (Kind::Struct(bytes), false) => {
                require(self.takes_struct(), Misfit::Type)?;
                require(bytes.len() == target.len(), Misfit::Size)?;
                target.copy_from_slice(bytes);
            }
            _ => return Err(Misfit::Kind),
        }
        Ok(())
    }

    /// Whether the element is anything but a plain number. `float2` is both a struct and a complex number.
    fn takes_struct(&self) -> bool {
        self.param.is_enum || matches!(self.param.dtype(), None | Some(DType::C64 | DType::C128))
    }

    #[inline]
    fn check_pointer(&self, pointer: &Pointer, device: DeviceId) -> Result<(), Misfit> {
        let param = &self.param;
        match (pointer.dtype, &pointer.origin) {
            (Some(dtype), _) => require(self.accepts(dtype), Misfit::Type)?,
            (None, Origin::Buffer(buffer)) if param.element_size > 1 => {
                require(self.takes_struct(), Misfit::Type)?;
                let same_item = [1, param.element_size, param.target_size].contains(&buffer.item_size());
                require(same_item && buffer.len() % param.element_size == 0, Misfit::Size)?;
            }
            (None, _) => {}
        }
        require(pointer.device == Some(device), Misfit::Device)?;
        require(pointer.writable || param.is_const, Misfit::ReadOnly)?;
        require(pointer.contiguous, Misfit::Strided)?;
        require(pointer.address & (param.element_align as u64 - 1) == 0, Misfit::Misaligned)
    }

    /// What was given, what was expected, and the way out.
    pub fn explain(&self, arg: &Arg, device: DeviceId, misfit: Misfit) -> [String; 3] {
        let param = &self.param;
        let (mut given, mut expected) = (describe(arg), format!("`{}`", param.type_name));
        let help = match (misfit, &arg.0) {
            (Misfit::Device, Kind::Pointer(pointer)) => {
                given += &pointer.device.map_or(" in another CUDA context".into(), |it| format!(" on {it}"));
                expected += &format!(" on {device}");
                format!("copy it to an array on {device}, or compile the kernel for the device that holds it")
            }
            (Misfit::Size, _) => {
                expected += &format!(", and `{}` has {} bytes", param.element_name, param.element_size);
                "give the Rust struct `#[repr(C)]`, the same fields, and fields for any padding".into()
            }
            (Misfit::Range, _) => "pass a number that this type can hold".into(),
            (Misfit::ReadOnly, _) => {
                given += " that may only be read";
                "pass it as `&mut`, or declare the parameter `const` if the kernel does not write it".into()
            }
            (Misfit::Strided, _) => {
                given += " that is not contiguous";
                "copy it with `.to_contiguous()`, or pass `.strided_arg()` and its strides".into()
            }
            (Misfit::Misaligned, _) => {
                given += &format!(" that is not aligned to {} bytes", param.element_align);
                "start the slice at an aligned element, or copy it to an array of its own".into()
            }
            _ => match (param.is_pointer, param.element_dtypes().first(), self.accepted) {
                (true, Some(dtype), _) => format!("pass an array of {dtype}"),
                (true, None, 0) => {
                    format!("pass a `Buffer` of structs laid out like `{}`", param.element_name)
                }
                (true, None, _) => "pass an array".into(),
                (false, Some(dtype), 1..) => format!("pass a value of type {dtype}"),
                (false, ..) => {
                    format!("pass a `#[repr(C)]` struct of {} bytes with `Arg::by_value`", param.size())
                }
            },
        };
        [given, expected, help]
    }
}

#[inline]
fn require(holds: bool, otherwise: Misfit) -> Result<(), Misfit> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub(super) fn describe(arg: &Arg) -> String {
    match &arg.0 {
        Kind::Pointer(Pointer { dtype: Some(dtype), origin, .. }) => match origin {
            Origin::HostSlice { .. } => format!("a slice of {dtype}"),
            Origin::Raw => format!("a pointer to {dtype}"),
            _ => format!("an array of {dtype}"),
        },
        Kind::Pointer(Pointer { origin: Origin::Buffer(buffer), .. }) if buffer.item_size() > 1 => {
            format!("an untyped buffer of {}-byte items", buffer.item_size())
        }
        Kind::Pointer(Pointer { origin: Origin::Buffer(buffer), .. }) => {
            format!("an untyped buffer of {} bytes", buffer.len())
        }
        Kind::Pointer(_) => "an untyped pointer".into(),
        Kind::Null => "a null pointer".into(),
        Kind::Scalar(dtype, _) => format!("a value of type {dtype}"),
        Kind::Number(number) => format!("the number {number}"),
        Kind::Struct(bytes) => format!("a struct of {} bytes", bytes.len()),
    }
}
