//! Times the generators and the integrals, after checking each answer. `benches/arrays.py` adds the peers.
//!
//! Usage: `arrays [LOG2_ELEMENTS [WORD]...]`, where words pick the cases whose names start with one. It runs on
//! `KERNSMITH_DEVICE`, and prints a line of JSON for a plain copy and for each case.

use kernsmith::integrate::{self, Even, Options};
use kernsmith::{Buffer, DType, Device, DynArray, Elementwise, Reduction, Result};

struct Bench {
    device: Device,
    words: Vec<String>,
}

impl Bench {
    /// The median time of one call in seconds. Calls are queued in batches, as a program would queue them.
    fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        let batch = if self.device.is_gpu() { 4 } else { 1 };
        let mut times = Vec::new();
        for _ in 0..5 {
            work()?;
            times.push(self.device.stream().time(|| (0..batch).try_for_each(|_| work()))? / batch);
        }
        times.sort();
        Ok(times[2].as_secs_f64())
    }

    /// `work` reads `inputs` once, and the last element of its result must be `expected`.
    fn case(
        &self,
        name: &str,
        inputs: &[&DynArray],
        expected: f64,
        work: impl Fn() -> Result<DynArray>,
    ) -> Result<()> {
        let (dtype, shape) = (inputs[0].dtype().numpy_name(), inputs[0].shape());
        let name = format!("{name} {dtype} {shape:?}");
        if !self.words.is_empty() && !self.words.iter().any(|word| name.starts_with(word)) {
            return Ok(());
        }
        let result = work()?;
        let last = result.view().reshape(result.len())?.slice(0, result.len() - 1..)?.to_bytes()?;
        let found = match result.dtype().align() {
            2 => kernsmith::f16::from_ne_bytes([last[0], last[1]]).into(),
            4 => kernsmith::bytemuck::pod_read_unaligned::<f32>(&last[..4]).into(),
            _ => kernsmith::bytemuck::pod_read_unaligned::<f64>(&last[..8]),
        };
        assert!((found - expected).abs() <= 1e-6 * expected.abs(), "{name} gave {found}, not {expected}");
        let bytes: usize =
            inputs.iter().chain([&&result]).map(|array| array.len() * array.dtype().size()).sum();
        drop(result);
        report(&name, bytes, self.time(|| work().map(drop))?);
        Ok(())
    }

    fn generators(&self, dtype: DType, len: usize) -> Result<()> {
        let axpy = Elementwise::new("T x, T y", "T z", "z = 2 * x + y")?;
        let dot = Reduction::new("T x, T y", "T out", "x * y", "a + b", "0")?.finish("a / n");
        let x = DynArray::full(&self.device, dtype, len, 0.5)?;
        let y = DynArray::full(&self.device, dtype, len, 0.25)?;
        let operands = [(&x).into(), (&y).into()];
        // SAFETY: neither kernel indexes anything, and both assign their outputs.
        unsafe {
            self.case("elementwise", &[&x, &y], 1.25, || Ok(axpy.call(&operands)?.remove(0)))?;
            self.case("reduction", &[&x, &y], 0.125, || dot.call(&operands, None))?;
        }
        self.case("max", &[&x], 0.5, || x.max_over(None))
    }

    fn along(&self, dtype: DType, shape: &[usize], axis: usize) -> Result<()> {
        let (device, n) = (&self.device, shape[axis]);
        let name = |rule: &str| format!("{rule} axis{axis}");
        let y = DynArray::full(device, dtype, shape, 0.375)?;
        self.case(&name("sum"), &[&y], 0.375 * n as f64, || y.sum_over(Some(axis)))?;
        self.case(&name("cumsum"), &[&y], 0.375 * n as f64, || y.cumsum(axis))?;

        // Consecutive floats from 1 are distinct at any length, and uneven wherever the exponent changes.
        let real = if dtype.align() == 4 { DType::F32 } else { DType::F64 };
        let (x, span) = if real == DType::F32 {
            let bits = DynArray::arange(device, DType::U32, 0x3f80_0000, 0x3f80_0000 + n as u32, 1)?;
            let layout = bits.layout().clone();
            let last = f32::from_bits(0x3f80_0000 + n as u32 - 1);
            (DynArray::from_buffer(bits.into_buffer(), real, layout)?, f64::from(last) - 1.0)
        } else {
            (DynArray::arange(device, real, 0, n as u64, 1)?, (n - 1) as f64)
        };
        for (spacing, inputs, span) in [("dx", &[&y][..], 0.5 * (n - 1) as f64), ("x", &[&y, &x], span)] {
            let options = || {
                let options = Options::new().axis(axis as isize);
                if spacing == "x" { options.x(&x) } else { options.dx(0.5) }
            };
            let case = |rule: &str, work: &dyn Fn() -> Result<DynArray>| {
                self.case(&name(&format!("{rule}({spacing})")), inputs, 0.375 * span, work)
            };
            case("trapezoid", &|| integrate::trapezoid(&y, &options()))?;
            case("simpson", &|| integrate::simpson(&y, &options()))?;
            for (rule, even) in
                [("simpson_avg", Even::Avg), ("simpson_first", Even::First), ("simpson_last", Even::Last)]
            {
                case(rule, &|| integrate::simpson(&y, &options().even(even)))?;
            }
            case("cumulative_trapezoid", &|| integrate::cumulative_trapezoid(&y, &options()))?;
            case("cumulative_simpson", &|| integrate::cumulative_simpson(&y, &options()))?;
        }
        Ok(())
    }

    fn grid(&self, dtype: DType, shape: [usize; 2]) -> Result<()> {
        let z = DynArray::full(&self.device, dtype, shape, 0.375)?;
        let volume = 0.375 * ((shape[0] - 1) * (shape[1] - 1)) as f64;
        self.case("trapezoid_2d", &[&z], volume, || integrate::trapezoid_2d(&z, 0.5, 2.0))?;
        self.case("simpson_2d", &[&z], volume, || integrate::simpson_2d(&z, 0.5, 2.0, Even::default()))
    }
}

fn report(name: &str, bytes: usize, seconds: f64) {
    println!(r#"{{"case": "{name}", "bytes": {bytes}, "seconds": {seconds:e}}}"#);
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let default = if device.is_gpu() { 28 } else { 26 };
    let log2: u32 = args.next().map_or(default, |arg| arg.parse().expect("the first argument is a number"));
    let (len, bench) = (1usize << log2, Bench { device: device.clone(), words: args.collect() });

    let (mut source, mut target) = (Buffer::zeros(&device, 4 * len)?, Buffer::zeros(&device, 4 * len)?);
    source.fill(0..4 * len, 1)?;
    let seconds = bench.time(|| target.copy_from(0, &source, 0..4 * len))?;
    report("copy", 8 * len, seconds);
    drop((source, target));

    for dtype in [DType::F16, DType::F32, DType::F64] {
        bench.generators(dtype, len)?;
    }
    for dtype in [DType::F32, DType::F64] {
        bench.along(dtype, &[len], 0)?;
        for shape in [[len / 64, 64], [64, len / 64]] {
            (0..2).try_for_each(|axis| bench.along(dtype, &shape, axis))?;
        }
        bench.grid(dtype, [1 << (log2 / 2), len >> (log2 / 2)])?;
    }
    [DType::C64, DType::C128].into_iter().try_for_each(|dtype| bench.along(dtype, &[len], 0))
}
