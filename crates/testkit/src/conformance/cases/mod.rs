//! The table of cases. Each family is a `.cu` file, and a Rust file with its inputs and references.

use crate::conformance::case::Family;

/// Calls a macro with the name of every family.
#[macro_export]
macro_rules! with_each_family {
    ($call:ident) => {
        $call!(
            atomics,
            cub,
            elementwise,
            groups,
            instructions,
            intrinsics,
            language,
            libcu,
            lockstep,
            matrices,
            neural,
            ptx,
            random,
            reductions,
            scans,
            stencils,
            tensor,
            warps
        );
    };
}
pub use with_each_family;

macro_rules! table {
    ($($family:ident),*) => {
        pub const FAMILIES: &[Family] = &[$($family::FAMILY),*];
    };
}
with_each_family!(table);

pub mod atomics;
pub mod cub;
pub mod elementwise;
pub mod groups;
pub mod instructions;
pub mod intrinsics;
pub mod language;
pub mod libcu;
pub mod lockstep;
pub mod matrices;
pub mod neural;
pub mod ptx;
pub mod random;
pub mod reductions;
pub mod scans;
pub mod stencils;
pub mod tensor;
pub mod warps;
