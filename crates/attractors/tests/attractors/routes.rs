//! The ways to search a model, so that one test body runs on all of them.

use kernsmith_attractors::{Landscape, Method, Model, Result, Search};
use kernsmith_runtime::{Device, DeviceOptions, compile_for, testing};

use crate::reference::Answer;

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Table,
    CpuSweep,
    /// The CUDA kernel: on the test device if that is a GPU, and otherwise on the CPU back end.
    GpuSweep,
}

impl Route {
    pub const ALL: [Self; 3] = [Self::Table, Self::CpuSweep, Self::GpuSweep];

    pub fn search(self, model: &Model) -> Result<Landscape> {
        let (method, device) = match self {
            Self::Table => (Method::Table, Device::cpu()?),
            Self::CpuSweep => (Method::Sweep, Device::cpu()?),
            Self::GpuSweep => {
                (Method::Sweep, testing::device_with(DeviceOptions::new().cuda_path_on_cpu(true)))
            }
        };
        let landscape = Search::new(model).method(method).device(&device).run()?;
        assert_eq!((landscape.method(), landscape.device().id), (method, device.id()));
        Ok(landscape)
    }
}

pub fn answer_of(landscape: &Landscape) -> Answer {
    landscape.attractors().map(|found| (found.basin().try_into().unwrap(), found.cycle().collect())).collect()
}

#[test]
fn the_emitted_kernel_compiles_for_a_gpu_and_holds_no_names() {
    for text in
        ["levels: 5\nsecret = other * secret + 1\nother = not(secret)", "secret, 1", "secret, !secret"]
    {
        let folder = tempfile::tempdir().unwrap();
        let device =
            testing::device_with(DeviceOptions::new().cuda_path_on_cpu(true).emit_source(folder.path()));
        Search::new(&Model::parse(text).unwrap()).device(&device).run().unwrap();
        let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        let source = std::fs::read_to_string(file).unwrap();
        assert!(!source.contains("secret"));
        let cubin = compile_for("sm_90", source, &Default::default()).unwrap();
        assert_eq!(cubin.signatures().len(), 2);
    }
}
