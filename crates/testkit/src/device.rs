//! The device that the tests of every crate run on.

use kernsmith_runtime::{Device, DeviceOptions};

/// The device that `KERNSMITH_TEST_DEVICE` names, or the CPU. Panics if it cannot be opened.
pub fn device() -> Device {
    device_with(DeviceOptions::new())
}

/// Like [`device`], with `options`.
pub fn device_with(options: DeviceOptions) -> Device {
    let name = std::env::var("KERNSMITH_TEST_DEVICE").unwrap_or_else(|_| "cpu".into());
    name.parse().and_then(|id| options.open(id)).expect("the test device should open")
}
