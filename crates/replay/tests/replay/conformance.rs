//! Every kernel of the runtime's conformance suite, through capture, replay, export and the check.

use kernsmith_replay::{Capture, Comparison, ReplayOptions};
use kernsmith_runtime::{CaptureOptions, Device, Module};
use tempfile::TempDir;
use testkit::conformance::case::{Argument, Case, Family};
use testkit::conformance::cases;

use crate::{assert_export_passes, assert_replays, folder};

/// The capture of a case, and the options that compare it.
fn capture_of(case: &Case, module: &Module, folder: &TempDir) -> (Capture, ReplayOptions) {
    let capturing = CaptureOptions::new(folder.path()).start();
    case.check(&case.run(module).unwrap()).unwrap();
    let is_unordered =
        |index: &usize| matches!(&case.args[*index], Argument::Array(array) if array.any_order);
    let unordered = (0..case.args.len()).filter(is_unordered);
    let options =
        unordered.fold(ReplayOptions::new(), |all, index| all.compare(index, Comparison::Unordered));
    (Capture::open(&capturing.finish().unwrap()[0]).unwrap(), options)
}

fn for_each_capture(family: &Family, device: &Device, test: impl Fn(&Capture, &ReplayOptions)) {
    let (module, folder) = (device.compile_with(family.source(), &family.options()).unwrap(), folder());
    for case in family.cases() {
        let (capture, options) = capture_of(&case, &module, &folder);
        test(&capture, &options);
    }
}

/// On a GPU, this also crosses from each back end to the other.
fn replays(family: &Family) {
    let (device, cpu) = (testkit::device(), Device::cpu().unwrap());
    for_each_capture(family, &cpu, |capture, options| drop(assert_replays(capture, options.clone())));
    if device.is_gpu() {
        for_each_capture(family, &device, |capture, options| {
            assert_replays(capture, options.clone());
            // SAFETY: the same launch has just run within its arrays.
            let replay = unsafe { capture.replay(&cpu, options) }.unwrap();
            assert!(replay.passed(), "{replay}");
        });
    }
}

/// Each kernel that has scalars or structs, with all of them fixed.
fn specializes(family: &Family) {
    let (device, folder) = (testkit::device(), folder());
    let module = device.compile_with(family.source(), &family.options()).unwrap();
    for case in family.cases().iter().filter(|case| case.arrays().count() < case.args.len()) {
        let (capture, options) = capture_of(case, &module, &folder);
        let values = (0..case.args.len()).filter(|&index| !matches!(case.args[index], Argument::Array(_)));
        assert_replays(&capture, values.fold(options, ReplayOptions::specialize));
    }
}

macro_rules! tests {
    ($($family:ident),*) => {$(
        mod $family {
            use super::*;
            use testkit::conformance::cases::$family::FAMILY;

            #[test]
            fn replays() {
                super::replays(&FAMILY);
            }

            #[test]
            fn specializes() {
                super::specializes(&FAMILY);
            }

            #[test]
            fn exports() {
                for_each_capture(&FAMILY, &testkit::device(), assert_export_passes);
            }

            #[test]
            fn is_silent_under_the_check() {
                for_each_capture(&FAMILY, &testkit::device(), |capture, options| {
                    assert_eq!(capture.check(options).unwrap(), [], "{}", capture.kernel());
                });
            }
        }
    )*};
}
cases::with_each_family!(tests);
