//! One launch and the memory that it must leave behind.

use kernsmith_runtime::bytemuck::{cast_slice, pod_read_unaligned};
use kernsmith_runtime::{
    Arg, Buffer, CompileOptions, DType, Element, Elements, Grid, Module, Result, Source, bf16, f16,
};

use crate::conformance::random::Random;

/// Outputs start as this byte, which makes a huge number of every type.
const POISON: u8 = 0x7b;

/// The kernels of one source file.
pub struct Family {
    pub file: &'static str,
    pub source: &'static str,
    pub cases: fn(&mut Random) -> Vec<Case>,
}

impl Family {
    pub fn cases(&self) -> Vec<Case> {
        (self.cases)(&mut Random::new(1))
    }

    pub fn source(&self) -> Source {
        Source::new(self.file, self.source)
    }

    /// Exports the template instances that the cases name.
    pub fn options(&self) -> CompileOptions {
        let instances = self.cases().into_iter().map(|case| case.kernel).filter(|name| name.contains('<'));
        instances.fold(CompileOptions::new(), CompileOptions::export)
    }
}

pub struct Case {
    pub kernel: &'static str,
    pub grid: Grid,
    /// The bytes to put in each named global first.
    pub globals: Vec<(&'static str, Vec<u8>)>,
    pub args: Vec<Argument>,
}

pub enum Argument {
    Scalar(Box<dyn Fn() -> Arg<'static>>),
    Struct(Vec<u8>),
    Array(Array),
}

pub struct Array {
    pub dtype: DType,
    pub writable: bool,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// The error allowed, relative to the larger of the expected value and 1. Zero asks for the same bits.
    pub tolerance: f64,
    pub any_order: bool,
}

impl Case {
    pub fn new(kernel: &'static str, grid: Grid) -> Self {
        Self { kernel, grid, globals: Vec::new(), args: Vec::new() }
    }

    pub fn global<T: Element>(mut self, name: &'static str, values: &[T]) -> Self {
        self.globals.push((name, cast_slice(values).to_vec()));
        self
    }

    pub fn scalar<T: Element>(self, value: T) -> Self {
        self.with(Argument::Scalar(Box::new(move || value.into())))
    }

    pub fn structure(self, bytes: &[u8]) -> Self {
        self.with(Argument::Struct(bytes.to_vec()))
    }

    /// An array that must stay as it is.
    pub fn input<T: Element>(self, values: &[T]) -> Self {
        self.update(values, values).adjust(|array| array.writable = false)
    }

    /// An array that starts poisoned.
    pub fn output<T: Element>(self, expected: &[T]) -> Self {
        self.update(expected, expected).adjust(|array| array.before.fill(POISON))
    }

    pub fn update<T: Element>(self, before: &[T], after: &[T]) -> Self {
        assert_eq!(before.len(), after.len());
        let (before, after) = (cast_slice(before).to_vec(), cast_slice(after).to_vec());
        let array =
            Array { dtype: T::DTYPE, writable: true, before, after, tolerance: 0.0, any_order: false };
        self.with(Argument::Array(array))
    }

    /// Sets the tolerance of the last array.
    pub fn within(self, tolerance: f64) -> Self {
        self.adjust(|array| array.tolerance = tolerance)
    }

    /// Lets the elements of the last array come in any order.
    pub fn in_any_order(self) -> Self {
        self.adjust(|array| array.any_order = true)
    }

    fn with(mut self, argument: Argument) -> Self {
        self.args.push(argument);
        self
    }

    fn adjust(mut self, change: impl FnOnce(&mut Array)) -> Self {
        let Some(Argument::Array(array)) = self.args.last_mut() else {
            panic!("the last argument is no array")
        };
        change(array);
        self
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.args
            .iter()
            .filter_map(|argument| if let Argument::Array(array) = argument { Some(array) } else { None })
    }

    /// Launches the kernel, and gives the bytes of each array afterwards.
    pub fn run(&self, module: &Module) -> Result<Vec<Vec<u8>>> {
        for (name, bytes) in &self.globals {
            module.global(name)?.write_bytes(bytes)?;
        }
        let upload = |array: &Array| Buffer::from_slice(module.device(), &array.before);
        let mut buffers: Vec<_> = self.arrays().map(upload).collect::<Result<_>>()?;
        let mut unused = buffers.iter_mut();
        let args = self.args.iter().map(|argument| match argument {
            Argument::Scalar(make) => make(),
            Argument::Struct(bytes) => Arg::bytes(bytes),
            Argument::Array(array) => {
                let (buffer, elements) = (unused.next().unwrap(), Elements::new(array.dtype, 0));
                if array.writable {
                    Arg::elements_mut(buffer, elements)
                } else {
                    Arg::elements(buffer, elements)
                }
            }
        });
        // SAFETY: each case gives its kernel arrays of the sizes that it indexes.
        unsafe { module.kernel(self.kernel)?.launch(self.grid, args.collect::<Vec<_>>()) }?;
        buffers.iter().map(Buffer::to_vec).collect()
    }

    /// Compares what [`run`](Self::run) gave with the reference.
    pub fn check(&self, arrays: &[Vec<u8>]) -> Result<(), String> {
        assert_eq!(arrays.len(), self.arrays().count());
        self.arrays().zip(arrays).enumerate().try_for_each(|(number, (array, found))| {
            let wrong = array.differences(found);
            let first = wrong[..wrong.len().min(12)].join("\n  ");
            let message = format!("`{}`, array {number}: {} wrong\n  {first}", self.kernel, wrong.len());
            if wrong.is_empty() { Ok(()) } else { Err(message) }
        })
    }
}

impl Array {
    fn differences(&self, found: &[u8]) -> Vec<String> {
        assert_eq!(found.len(), self.after.len());
        let (dtype, tolerance) =
            (if self.dtype == DType::C64 { DType::F32 } else { self.dtype }, self.tolerance);
        let [expected, found] = [&self.after[..], found].map(|bytes| {
            let mut elements: Vec<_> = bytes.chunks(dtype.size()).collect();
            if self.any_order {
                elements.sort();
            }
            elements
        });
        let agree = |expected: &[u8], found: &[u8]| match (real(dtype, expected), real(dtype, found)) {
            // NaN never passes a tolerance.
            (Some(expected), Some(found)) if tolerance > 0.0 => {
                (found - expected).abs() <= tolerance * expected.abs().max(1.0)
            }
            // The bits of a NaN differ between processors.
            (Some(expected), Some(found)) if expected.is_nan() => found.is_nan(),
            _ => expected == found,
        };
        let show = |bytes: &[u8]| match real(dtype, bytes) {
            Some(value) => format!("{value:e}"),
            None => {
                format!("{:#x}", bytes.iter().rev().fold(0u64, |word, &byte| word << 8 | u64::from(byte)))
            }
        };
        let wrong = (0..expected.len()).filter(|&at| !agree(expected[at], found[at]));
        wrong.map(|at| format!("[{at}] is {}, not {}", show(found[at]), show(expected[at]))).collect()
    }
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
