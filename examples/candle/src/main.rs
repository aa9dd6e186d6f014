//! Adds a fused SwiGLU to candle as a custom op. One CUDA source serves both of candle's devices, and runs on
//! candle's own memory and stream with no copy.

use std::ops::Range;

use candle_core::{CpuStorage, CustomOp2, DeviceLocation, Error, Layout, Result, Shape, Tensor, bail};
use kernsmith::{Device, Grid, Kernel};

struct SwiGlu(Kernel);

impl SwiGlu {
    fn new(device: &candle_core::Device) -> kernsmith::Result<Self> {
        let device = match device.location() {
            DeviceLocation::Cuda { gpu_id } => Device::cuda(gpu_id)?,
            _ => Device::cpu()?,
        };
        device.compile(include_str!("swiglu.cu"))?.kernel("swiglu").map(Self)
    }
}

/// Where the two inputs lie in their storage. They have the same length.
fn ranges(gate: &Layout, up: &Layout) -> Result<[Range<usize>; 2]> {
    match (gate.contiguous_offsets(), up.contiguous_offsets()) {
        (Some(first), Some(second)) if gate.shape() == up.shape() => {
            Ok([first.0..first.1, second.0..second.1])
        }
        _ => bail!("swiglu takes two contiguous tensors of one shape"),
    }
}

impl CustomOp2 for SwiGlu {
    fn name(&self) -> &'static str {
        "swiglu"
    }

    fn cpu_fwd(
        &self,
        gate: &CpuStorage,
        layout: &Layout,
        up: &CpuStorage,
        up_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let [gate_range, up_range] = ranges(layout, up_layout)?;
        let (gate, up) = (&gate.as_slice::<f32>()?[gate_range], &up.as_slice::<f32>()?[up_range]);
        let (n, mut out) = (gate.len(), vec![0.0f32; gate.len()]);
        // SAFETY: swiglu touches n elements of each slice.
        unsafe { self.0.launch(Grid::covering(n), (gate, up, &mut out, n)) }.map_err(Error::wrap)?;
        Ok((CpuStorage::F32(out), layout.shape().clone()))
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        gate: &candle_core::CudaStorage,
        layout: &Layout,
        up: &candle_core::CudaStorage,
        up_layout: &Layout,
    ) -> Result<(candle_core::CudaStorage, Shape)> {
        let (device, [gate_range, up_range]) = (gate.device.clone(), ranges(layout, up_layout)?);
        let (gate, up) =
            (gate.as_cuda_slice::<f32>()?.slice(gate_range), up.as_cuda_slice::<f32>()?.slice(up_range));
        let stream =
            kernsmith::Stream::from_cudarc(self.0.device(), &device.cuda_stream()).map_err(Error::wrap)?;
        let n = gate.len();
        // SAFETY: the kernel writes every element before anything reads one.
        let mut out = unsafe { device.alloc::<f32>(n) }?;
        // SAFETY: swiglu touches n elements of each slice.
        unsafe { self.0.launch_on(&stream, Grid::covering(n), (&gate, &up, &mut out, n)) }
            .map_err(Error::wrap)?;
        Ok((candle_core::CudaStorage::wrap_cuda_slice(out, device), layout.shape().clone()))
    }
}

fn main() -> Result<()> {
    let device = candle_core::Device::cuda_if_available(0)?;
    let swiglu = SwiGlu::new(&device).map_err(Error::wrap)?;
    let values = Tensor::from_iter((0..2 * 33 * 100).map(|i| 4.0 * (i as f32).sin()), &device)?
        .reshape((2, 33, 100))?;
    let (gate, up) = (values.get(0)?, values.get(1)?);

    let fused = gate.apply_op2_no_bwd(&up, &swiglu)?;
    let differences = (fused - (gate.silu()? * up)?)?.flatten_all()?.to_vec1::<f32>()?;
    assert!(differences.iter().all(|difference| difference.abs() < 1e-5));
    println!("the fused kernel agrees with candle's two on {}", swiglu.0.device());
    Ok(())
}
