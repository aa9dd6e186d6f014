//! What kernsmith adds to a bare launch and a bare compile on a GPU, and the cost of a cache hit in a new process.
//!
//! The bare calls go straight to the libraries that kernsmith loaded, in alternation with ours.
//! The argument is `launch`, `compile` or `hit`; `benches/runtime.py` reads the lines of JSON.

use std::error::Error;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::process::Command;
use std::ptr::{null, null_mut};
use std::time::Instant;

use kernsmith::{Array, Cache, CompileOptions, Device, DeviceId, DeviceOptions, Grid, toolchain};
use libloading::Library;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Handle = *mut c_void;

const HIT_FLAG: &str = "--cache-hit";

/// Each `variant` is a different kernel to every cache.
fn source(variant: u64) -> String {
    format!(
        r#"extern "C" __global__ void axpy(const float* x, float* y, float a, int n) {{
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n && i != -1 - {variant}) y[i] += a * x[i];
        }}"#
    )
}

fn main() -> Outcome {
    let folder = tempfile::tempdir()?;
    let hit_folder = std::env::args().skip_while(|arg| arg != HIT_FLAG).nth(1);
    let cache = Cache::at(hit_folder.as_ref().map_or(folder.path(), AsRef::as_ref));
    // On the CPU, which helps to try this program, `compile` and `hit` stop at the cubin.
    let on_cpu = std::env::var("KERNSMITH_DEVICE").is_ok_and(|name| name == "cpu");
    let id = if on_cpu { DeviceId::Cpu } else { DeviceId::Cuda(0) };
    let device = DeviceOptions::new().cache(cache).open(id)?;
    if hit_folder.is_some() {
        let (seconds, was_cached) = timed(|| compile(&device, &source(0)))?;
        assert!(was_cached);
        println!("{seconds}");
        return Ok(());
    }
    match std::env::args().nth(1).as_deref() {
        Some("launch") => compare_launches(&device),
        Some("compile") => compare_compiles(&device),
        Some("hit") => cache_hits(&device, folder.path()),
        _ => Err("name a part: launch, compile or hit".into()),
    }
}

fn timed<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<(f64, T)> {
    let start = Instant::now();
    let value = work()?;
    Ok((start.elapsed().as_secs_f64(), value))
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// From source to a kernel that is ready to launch, or to a cubin without a GPU. Says whether the cache had it.
fn compile(device: &Device, source: &str) -> Outcome<bool> {
    if !device.is_gpu() {
        return Ok(device.compile_for("sm_90", source, &CompileOptions::new())?.was_cached());
    }
    let kernel = device.compile(source)?.kernel("axpy")?;
    let was_cached = kernel.module().was_cached();
    // Unloading is not part of compiling.
    std::mem::forget(kernel);
    Ok(was_cached)
}

fn compare_compiles(device: &Device) -> Outcome {
    let nvrtc = toolchain::nvrtc()?;
    let (major, minor) = device.info().compute_capability.unwrap_or((9, 0));
    let arch = CString::new(format!("--gpu-architecture=sm_{major}{minor}"))?;
    // NVRTC's own cache cannot hit here, so bare NVRTC is at its best without it.
    let version: Vec<u32> = nvrtc.version.split('.').map(str::parse).collect::<Result<_, _>>()?;
    let options = &[arch.as_ptr(), c"--no-cache".as_ptr()][..if version[..] >= [12, 9][..] { 2 } else { 1 }];
    // SAFETY: kernsmith has already loaded this library.
    let library = unsafe { Library::new(&nvrtc.path) }?;
    let (mut bare, mut ours) = (Vec::new(), Vec::new());
    for round in 1..=41 {
        bare.push(timed(|| bare_compile(&library, &source(2 * round), options))?.0);
        ours.push(
            timed(|| compile(device, &source(2 * round + 1)).map(|was_cached| assert!(!was_cached)))?.0,
        );
    }
    let (bare, ours) = (median(bare), median(ours));
    println!(r#"{{"bare": {bare}, "ours": {ours}}}"#);
    Ok(())
}

fn bare_compile(nvrtc: &Library, source: &str, options: &[*const c_char]) -> Outcome {
    type Strings = *const *const c_char;
    type Create =
        unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
    type Compile = unsafe extern "C" fn(Handle, c_int, Strings) -> c_int;
    type Get<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;
    type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;
    let (source, mut program, mut size) = (CString::new(source)?, null_mut(), 0);
    // SAFETY: the types are those of nvrtc.h, and the cubin has the size that NVRTC reported.
    unsafe {
        assert_eq!(
            nvrtc.get::<Create>("nvrtcCreateProgram")?(
                &mut program,
                source.as_ptr(),
                null(),
                0,
                null(),
                null()
            ),
            0
        );
        assert_eq!(
            nvrtc.get::<Compile>("nvrtcCompileProgram")?(program, options.len() as c_int, options.as_ptr()),
            0
        );
        assert_eq!(nvrtc.get::<Get<usize>>("nvrtcGetCUBINSize")?(program, &mut size), 0);
        let mut cubin = vec![0; size];
        assert_eq!(nvrtc.get::<Get<u8>>("nvrtcGetCUBIN")?(program, cubin.as_mut_ptr()), 0);
        assert!(cubin.starts_with(b"\x7fELF"));
        assert_eq!(nvrtc.get::<Destroy>("nvrtcDestroyProgram")?(&mut program), 0);
    }
    Ok(())
}

fn cache_hits(device: &Device, folder: &std::path::Path) -> Outcome {
    compile(device, &source(0))?;
    let hit = |_| -> Outcome<f64> {
        let output = Command::new(std::env::current_exe()?).arg(HIT_FLAG).arg(folder).output()?;
        assert!(output.status.success(), "{output:?}");
        Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    };
    let samples: Vec<_> = (0..7).map(hit).collect::<Outcome<_>>()?;
    println!(r#"{{"ours": {}}}"#, median(samples));
    Ok(())
}

fn compare_launches(device: &Device) -> Outcome {
    #[rustfmt::skip]
    type Launch = unsafe extern "C" fn(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const Handle, *mut Handle,
    ) -> c_int;
    // Short batches never fill the driver's queue, so they time the host. Long ones time the whole.
    const BATCHES: [usize; 2] = [200, 10_000];
    const ROUNDS: usize = 31;
    let axpy = device.compile(source(0))?.kernel("axpy")?;
    let (x, mut y) = (Array::from_slice(device, &[1.0f32; 256])?, Array::<f32>::zeros(device, 256)?);
    let (function, stream) = (axpy.as_raw().expect("on a GPU"), device.stream().as_raw().expect("on a GPU"));
    let mut values = (x.buffer().address(), y.buffer().address(), 1.0f32, 256i32);
    let args: [Handle; 4] = [
        (&raw mut values.0).cast(),
        (&raw mut values.1).cast(),
        (&raw mut values.2).cast(),
        (&raw mut values.3).cast(),
    ];
    // SAFETY: kernsmith has already loaded this library, and the type is that of cuda.h.
    let launch =
        unsafe { *Box::leak(Box::new(Library::new("libcuda.so.1")?)).get::<Launch>("cuLaunchKernel")? };

    for batch in BATCHES {
        let each = |work: &mut dyn FnMut() -> kernsmith::Result<()>| -> Outcome<f64> {
            let (seconds, ()) = timed(|| Ok((0..batch).try_for_each(|_| work())?))?;
            device.synchronize()?;
            Ok(seconds / batch as f64)
        };
        let (mut bare, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            bare.push(each(&mut || {
                // SAFETY: axpy touches 256 elements of x and y, and the arguments are those of its signature.
                let status =
                    unsafe { launch(function, 1, 1, 1, 256, 1, 1, 0, stream, args.as_ptr(), null_mut()) };
                assert_eq!(status, 0);
                Ok(())
            })?);
            // SAFETY: axpy touches 256 elements of x and y.
            ours.push(each(&mut || unsafe { axpy.launch(Grid::covering(256), (&x, &mut y, 1.0f32, 256)) })?);
        }
        let (bare, ours) = (median(bare), median(ours));
        println!(r#"{{"batch": {batch}, "bare": {bare}, "ours": {ours}}}"#);
    }
    let launches = 2 * ROUNDS * BATCHES.iter().sum::<usize>();
    assert_eq!(y.to_vec()?, [launches as f32; 256]);
    Ok(())
}
