//! Snapshots of generated kernels, which make a change to a generator visible in review.

use std::fs;
use std::path::Path;

use kernsmith_runtime::{Device, DeviceId, DeviceOptions};

/// Asserts that the GPU source which `work` compiles on the device it is given equals the file `name`.
///
/// The file is named from the caller's folder, and is built into the test program. A new one starts empty.
/// `KERNSMITH_UPDATE_SNAPSHOTS=1` rewrites it.
#[macro_export]
macro_rules! assert_snapshot {
    ($name:literal, $work:expr) => {
        $crate::snapshot::compare(file!(), $name, include_str!($name), &$crate::snapshot::generated($work))
    };
}

/// The GPU sources that `work` compiles. The device is the same on every machine.
pub fn generated(work: impl FnOnce(&Device)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let options = DeviceOptions::new().threads(2).cuda_path_on_cpu(true).emit_source(folder.path());
    work(&options.open(DeviceId::Cpu).unwrap());
    let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> =
        files.filter(|path| path.is_file()).map(|path| fs::read_to_string(path).unwrap()).collect();
    assert!(!sources.is_empty(), "no kernel was compiled");
    sources.sort();
    sources.join("\n")
}

/// Panics at the first line that differs. `caller` is a source file, named from the workspace's root.
#[track_caller]
pub fn compare(caller: &str, name: &str, stored: &str, generated: &str) {
    if stored == generated {
        return;
    }
    let path = Path::new(caller).with_file_name(name);
    if std::env::var("KERNSMITH_UPDATE_SNAPSHOTS").as_deref() == Ok("1") {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        return fs::write(root.join(path), generated).unwrap();
    }
    let same = stored.lines().zip(generated.lines()).take_while(|(old, new)| old == new).count();
    let [old, new] = [stored, generated].map(|text| text.lines().nth(same).unwrap_or("(the end)"));
    panic!(
        "the generated kernel differs from {}:{}\n- {old}\n+ {new}\n\
         If that is intended, run the test with KERNSMITH_UPDATE_SNAPSHOTS=1 and review the diff.",
        path.display(),
        same + 1
    );
}
