//! The stored format: a capture that a GPU made in format 1 must always replay, and damage must always be named.

use std::fs;
use std::path::{Path, PathBuf};

use kernsmith_replay::{Capture, Error, ReplayOptions};
use kernsmith_runtime::{Arg, CompileOptions, DType, Elements, Grid, Source, f16};
use serde_json::{Value, json};

use crate::{
    assert_export_passes, assert_mentions, assert_replays, buffer, capture, floats, folder, try_replay,
};

/// Tests run in the crate's folder.
pub const FIXTURE: &str = "tests/format-1";

#[test]
fn the_capture_from_a_gpu_replays_exports_and_passes_the_check() {
    let capture = Capture::open(FIXTURE).unwrap();
    assert!(capture.made_on().starts_with("NVIDIA H"));
    assert_eq!((capture.kernel(), capture.grid()), ("demo::smooth<float>", Grid::new(2, 32).shared(128)));
    let replay = assert_replays(&capture, ReplayOptions::new());
    assert_eq!(replay.outputs().iter().map(|it| it.compared).collect::<Vec<_>>(), [128, 4, 1]);
    assert_export_passes(&capture, &ReplayOptions::new());
    assert_eq!(capture.check(&ReplayOptions::new()).unwrap(), []);
}

#[test]
fn a_cooperative_capture_has_the_version_that_the_first_release_refuses() {
    let stored = Capture::open("tests/format-2").unwrap();
    assert_eq!(stored.grid(), Grid::new(2, 4).cooperative(true));
    assert_replays(&stored, ReplayOptions::new());

    let text = fs::read_to_string(stored.folder().join("source/swap.cu")).unwrap();
    let kernel = testkit::device().compile(Source::new("swap.cu", text)).unwrap().kernel("swap").unwrap();
    let (folder, mut y) = (folder(), buffer(&[0.0f32; 16]));
    let new = capture(&folder, &kernel, stored.grid(), (floats(&mut y, 0),));
    assert_eq!([new.folder(), stored.folder()].map(|it| manifest_of(it)["version"].clone()), [2, 2]);
}

/// A launch with every feature of the format. `KERNSMITH_KEEP_CAPTURE=DIR` keeps it, to be the next format's fixture.
#[test]
fn a_new_capture_has_the_fields_of_the_fixture() {
    let source = r#"#include <cuda_fp16.h>
#include "window.cuh"
__constant__ float taps[3];
__device__ int blocks_done;
namespace demo {
template <class T> __global__ void smooth(const T* in, T* out, Window window, T gain, const int* unused) {
    extern __shared__ float staged[];
    const int i = blockIdx.x * WIDTH + threadIdx.x;
    staged[threadIdx.x] = in[i];
    __syncthreads();
    T sum = window.offset;
    for (int k = 0; k < 3; ++k) sum += taps[k] * staged[(threadIdx.x + k) % WIDTH];
    out[i] = gain * sinf(sum);
    if (threadIdx.x == 0) ((__half*)window.firsts)[blockIdx.x] = __float2half(in[i]), atomicAdd(&blocks_done, 1);
}
}
"#;
    let options =
        CompileOptions::new().header("window.cuh", "struct Window { double offset; void* firsts; };\n");
    let options = options.define("WIDTH", 32).option("--fmad=true").export("demo::smooth<float>");
    let module = testkit::device().compile_with(Source::new("smooth.cu", source), &options).unwrap();
    module.global("taps").unwrap().write(&[0.25f32, 0.5, 0.25]).unwrap();
    let (mut values, firsts) =
        (buffer(&(1..=128u8).map(|it| f32::from(it).sqrt()).collect::<Vec<_>>()), buffer(&[0u8; 4]));
    // SAFETY: the kernel reads the first half and writes the second.
    let input = unsafe { values.alias() };
    let (window, folder) = ([0.5f64.to_bits(), firsts.address()], folder());
    let args = (
        Arg::elements(&input, Elements::new(DType::F32, 0)),
        floats(&mut values, 64),
        Arg::by_value(&window),
        1.5f32,
        Arg::null(),
    );
    let capture =
        capture(&folder, &module.kernel("demo::smooth<float>").unwrap(), Grid::new(2, 32).shared(128), args);
    assert_eq!(firsts.to_vec::<f16>().unwrap()[0], f16::ONE);
    std::env::var_os("KERNSMITH_KEEP_CAPTURE").inspect(|kept| copy(capture.folder(), kept.as_ref()));

    let [new, old] = [capture.folder(), FIXTURE.as_ref()].map(manifest_of);
    for field in ["format", "version", "kernel", "source", "grid", "block", "shared_bytes", "outcome"] {
        assert_eq!(new[field], old[field], "{field}");
    }
    for index in [0, 1, 3, 4] {
        assert_eq!(new["arguments"][index], old["arguments"][index]);
    }
}

fn manifest_of(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("manifest.json")).unwrap()).unwrap()
}

pub fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target)
        } else {
            fs::copy(entry.path(), target).map(drop).unwrap()
        }
    }
}

/// Why a copy of the fixture fails after `harm`. Beside the copy lies a whole one, called `outside`.
fn error_after(harm: impl FnOnce(PathBuf)) -> Error {
    let folder = folder();
    ["capture", "outside"].iter().for_each(|name| copy(FIXTURE.as_ref(), &folder.path().join(name)));
    harm(folder.path().join("capture"));
    Capture::open(folder.path().join("capture"))
        .and_then(|it| try_replay(&it, ReplayOptions::new()))
        .unwrap_err()
}

fn error_with(field: &str, value: Value) -> Error {
    error_after(|folder| {
        let mut manifest = manifest_of(&folder);
        *manifest.pointer_mut(field).unwrap() = value;
        fs::write(folder.join("manifest.json"), manifest.to_string()).unwrap();
    })
}

#[test]
fn a_manifest_cannot_point_outside_its_folder() {
    let absolute = fs::canonicalize(FIXTURE).unwrap().join("data/0.before");
    for path in
        [json!("../outside/data/0.before"), json!("data/../../outside/data/0.before"), json!(absolute)]
    {
        assert_mentions(error_with("/allocations/0/before/file/path", path), &["outside its folder"]);
    }
    for option in ["-I..", "--pre-include=other.h", "--include-path=/usr"] {
        assert_mentions(error_with("/source/options", json!([option])), &["outside its folder"]);
    }
    let linked = error_after(|folder| {
        fs::remove_dir_all(folder.join("data")).unwrap();
        std::os::unix::fs::symlink("../outside/data", folder.join("data")).unwrap();
    });
    assert_mentions(linked, &["outside its folder"]);
}

#[test]
fn damaged_truncated_and_newer_captures_are_clear_errors() {
    assert_mentions(error_with("/version", json!(3)), &["version 3", "upgrade"]);
    assert_mentions(error_with("/format", json!("other")), &["not a capture"]);
    for (field, value) in [
        ("/arguments/0/allocation", json!(99)),
        ("/arguments/1/offset", json!(u64::MAX)),
        ("/arguments/2/pointers/0/at", json!(9)),
        ("/arguments/3/hex", json!("00é")),
        ("/arguments/3/dtype", json!("float64")),
        ("/allocations/0/skew", json!(256)),
        ("/allocations/0/after", json!(null)),
        ("/block", json!([0, 1, 1])),
        ("/grid", json!("2")),
    ] {
        assert!(matches!(error_with(field, value), Error::Damaged { .. }), "{field}");
    }
    for file in ["manifest.json", "source/smooth.cu", "data/0.before", "data/0.after"] {
        let change = |change: fn(&mut Vec<u8>)| {
            error_after(|folder| {
                let mut bytes = fs::read(folder.join(file)).unwrap();
                change(&mut bytes);
                fs::write(folder.join(file), bytes).unwrap();
            })
        };
        assert_mentions(change(|bytes| bytes.truncate(bytes.len() / 2)), &["damaged", file]);
        assert_mentions(change(|bytes| bytes[0] ^= 1), &["damaged", file]);
        assert_mentions(error_after(|folder| fs::remove_file(folder.join(file)).unwrap()), &[file]);
    }
}
