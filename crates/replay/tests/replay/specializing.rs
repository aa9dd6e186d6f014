//! `Kernel::specialize`, and what compiled kernels use.

use kernsmith_replay::ReplayOptions;
use kernsmith_runtime::{Arg, CompileOptions, Grid, Units, compile_for};

use crate::{assert_mentions, assert_replays, buffer, capture, floats, folder};

const SOURCE: &str = r#"
    struct Taps { float weights[3]; int count; };
    __constant__ float bias;
    #define KERNEL __global__ __launch_bounds__(64)
    namespace dsp {
    template <class T> KERNEL void filter(int n, const T* __restrict__ in, const Taps taps, T* out, T scale) {
        __shared__ T staged[8];
        staged[threadIdx.x] = in[threadIdx.x];
        __syncthreads();
        T sum = bias;
        for (int k = 0; k < taps.count; ++k) sum += taps.weights[k] * staged[(threadIdx.x + k) % n];
        out[threadIdx.x] = scale * sum;
    }
    }"#;

#[test]
fn fixed_scalars_and_structs_leave_the_signature_and_keep_the_result() {
    let module =
        testkit::device().compile_with(SOURCE, &CompileOptions::new().export("dsp::filter<float>")).unwrap();
    module.global("bias").unwrap().write(&[100.0f32]).unwrap();
    let filter = module.kernel("dsp::filter<float>").unwrap();
    let taps = [1.0f32.to_bits(), 10.0f32.to_bits(), 99.0f32.to_bits(), 2];
    let fixed = filter.specialize([(2, Arg::by_value(&taps)), (0, 4i32.into())]).unwrap();
    assert_eq!(fixed.signature().to_string(), "filter_specialized(const float*, float*, float)");

    let (mut input, mut output, folder) = (buffer(&[1.0f32, 2.0, 3.0, 4.0]), buffer(&[0.0f32; 4]), folder());
    let capture =
        capture(&folder, &fixed, Grid::new(1, 4), (floats(&mut input, 0), floats(&mut output, 0), 2.0f32));
    assert_eq!(output.to_vec::<f32>().unwrap(), [242.0, 264.0, 286.0, 228.0]);
    assert_replays(&capture, ReplayOptions::new().specialize("scale").blocks([0..=0]));

    let refusal = |index, arg: Arg| filter.specialize([(index, arg)]).unwrap_err();
    assert_mentions(refusal(0, 4.0f32.into()), &["f32", "`int`"]);
    assert_mentions(refusal(1, Arg::null()), &["is a pointer"]);
    assert_mentions(refusal(5, 1i32.into()), &["does not exist"]);
}

#[test]
fn nvrtc_reports_registers_shared_memory_and_units() {
    let source = r#"
        #define MMA(d, a) asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%2}, {%0,%1};" \
                              : "+d"(d[0]), "+d"(d[1]) : "d"(a))
        __device__ __noinline__ double product(double a) { double d[2] = {}; MMA(d, a); return d[0]; }
        __global__ void tensor(double* y) { y[threadIdx.x] = product(y[threadIdx.x]); }
        __global__ void both(double* y) { double d[2] = {}; MMA(d, y[0]); y[1] = d[0] * d[1]; }
        __global__ void ordinary(float* y) {
            __shared__ float tile[100];
            tile[threadIdx.x] = 2 * y[threadIdx.x];
            __syncthreads();
            y[threadIdx.x] = tile[99 - threadIdx.x];
        }"#;
    let cubin = compile_for("sm_90", source, &CompileOptions::new()).unwrap();
    let usages = ["tensor", "both", "ordinary"].map(|name| cubin.usage(name).unwrap());
    assert_eq!(
        usages.map(|it| (it.units, it.static_shared_bytes)),
        [(Units::Tensor, 0), (Units::Both, 0), (Units::Ordinary, 400)]
    );
    assert!(
        usages.iter().all(|it| (4..=40).contains(&it.registers)) && cubin.warnings().is_empty(),
        "{usages:?}"
    );
    if testkit::device().is_gpu() {
        let module = testkit::device().compile(source).unwrap();
        let (usage, loaded) =
            (module.usage("ordinary").unwrap(), module.kernel("ordinary").unwrap().resources().unwrap());
        assert_eq!(
            (usage.registers, usage.static_shared_bytes),
            (loaded.registers, loaded.static_shared_bytes)
        );
    }
}
