//! A damaged manifest is refused by name, or is sound enough to export.

use std::fs;

use kernsmith_replay::{Capture, Error, ReplayOptions};
use testkit::fuzz;

use crate::format::{FIXTURE, copy};

#[test]
fn mutated_manifests() {
    let folder = crate::folder();
    let (capture, export) = (folder.path().join("capture"), folder.path().join("export"));
    copy(FIXTURE.as_ref(), &capture);
    let manifest = capture.join("manifest.json");
    // Without its indentation, which would take most of the damage.
    let sample: String = fs::read_to_string(&manifest).unwrap().lines().map(str::trim).collect();
    fuzz(&[&sample], 200, |text| {
        fs::write(&manifest, text).unwrap();
        match Capture::open(&capture) {
            Ok(capture) => {
                let is_exported = capture.export(&export, &ReplayOptions::new()).is_ok();
                assert_eq!(fs::remove_dir_all(&export).is_ok(), is_exported);
                assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
                is_exported
            }
            Err(Error::Damaged { .. } | Error::NotACapture { .. } | Error::Newer { .. }) => false,
            Err(other) => panic!("{other}"),
        }
    });
}
