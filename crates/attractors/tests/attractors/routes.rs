//! The ways to search a model, so that one test body runs on all of them.

use kernsmith_attractors::{Attractor, Landscape, Method, Model, Result, Search};
use kernsmith_runtime::{Device, DeviceOptions};

use crate::reference::Answer;

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Table,
    Symbolic,
    CpuSweep,
    /// The CUDA kernel: on the test device if that is a GPU, and otherwise on the CPU back end.
    GpuSweep,
}

pub fn cuda_path() -> Device {
    testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true))
}

impl Route {
    /// The routes that visit every state.
    pub const ALL: [Self; 3] = [Self::Table, Self::CpuSweep, Self::GpuSweep];

    /// Searches the model as it is.
    pub fn search(self, model: &Model) -> Result<Landscape> {
        self.search_reduced(model, false)
    }

    pub fn search_reduced(self, model: &Model, reduce: bool) -> Result<Landscape> {
        let (method, device) = match self {
            Self::Table => (Method::Table, Device::cpu()?),
            Self::Symbolic => (Method::Symbolic, Device::cpu()?),
            Self::CpuSweep => (Method::Sweep, Device::cpu()?),
            Self::GpuSweep => (Method::Sweep, cuda_path()),
        };
        let landscape = Search::new(model).method(method).reduce(reduce).device(&device).run()?;
        assert_eq!((landscape.method(), landscape.run().unwrap().device.id), (method, device.id()));
        Ok(landscape)
    }
}

pub fn answer_of(landscape: &Landscape) -> Answer {
    let entry = |found: Attractor| (found.basin().unwrap().try_into().unwrap(), found.states().collect());
    landscape.attractors().map(entry).collect()
}

pub fn json_of(landscape: &Landscape) -> String {
    let mut bytes = Vec::new();
    landscape.write_json(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn nvrtc_compiles_the_emitted_kernels_which_hold_no_names() {
    let wide: String =
        (0..70).map(|index| format!("secret{index}, secret{} & secret0\n", (index + 1) % 70)).collect();
    let cases = [
        ("levels: 5\nsecret = other * secret + 1\nother = not(secret)", Method::Auto),
        ("secret, 1", Method::Sweep),
        ("secret = secret + 1", Method::Sample),
        (&wide, Method::Sample),
    ];
    for (text, method) in cases {
        let folder = tempfile::tempdir().unwrap();
        let device =
            testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true).emit_source(folder.path()));
        Search::new(&Model::parse(text).unwrap()).method(method).samples(10).device(&device).run().unwrap();
        let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        let source = std::fs::read_to_string(file).unwrap();
        assert!(!source.contains("secret"));
        assert!(
            testkit::compile_for_cards(source).unwrap().iter().all(|cubin| cubin.signatures().len() == 2)
        );
    }
}

#[test]
fn a_sweep_matches_its_snapshot() {
    let model = Model::parse("a, b & !c\nb, a | d\nc, !a & d\nd, !b | c").unwrap();
    testkit::assert_snapshot!("snapshots/sweep.cu", |device| {
        Search::new(&model).method(Method::Sweep).reduce(false).device(device).run().unwrap();
    });
}
