//! Describes the host's processor as a device.

use std::sync::OnceLock;

use crate::{DeviceId, DeviceInfo};

pub(crate) fn describe(threads: usize) -> DeviceInfo {
    static NAME: OnceLock<String> = OnceLock::new();
    let model = || {
        use std::io::BufRead;
        let lines = std::io::BufReader::new(std::fs::File::open("/proc/cpuinfo").ok()?).lines();
        let line = lines.map_while(Result::ok).find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    };
    DeviceInfo {
        id: DeviceId::Cpu,
        name: NAME
            .get_or_init(|| model().unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH)))
            .clone(),
        multiprocessors: threads,
        // That of the largest GPUs, so that a launch which is refused here would be refused there.
        max_shared_bytes: 227 << 10,
        memory_bytes: None,
        compute_capability: None,
    }
}
