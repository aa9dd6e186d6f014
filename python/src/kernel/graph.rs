//! `Graph`: work that is recorded once and launched many times.

use pyo3::prelude::*;

use crate::error::Result;
use crate::{device, exchange, stream};

/// The launches, copies and fills that `work()` gives `device`, recorded without running them.
///
/// Arguments are checked now, numbers keep the values that they have now, and arrays are kept alive. Whatever needs a
/// result, such as a download, is an error inside `work`. Work of other libraries is not recorded.
#[pyclass(frozen, module = "kernsmith")]
pub struct Graph {
    graph: kernsmith::Graph,
    device: kernsmith::Device,
}

#[pymethods]
impl Graph {
    #[new]
    #[pyo3(signature = (work, *, device = None))]
    fn new(work: &Bound<'_, PyAny>, device: Option<&Bound<'_, PyAny>>) -> Result<Self> {
        let (device, mut outcome) = (device::chosen(work.py(), device)?, Ok(()));
        let graph = stream::choose(&device, []).scope(|| {
            device.capture(|| {
                outcome = stream::recording(device.stream(), || work.call0().map(drop));
                Ok(())
            })
        });
        outcome?;
        Ok(Self { graph: graph?, device })
    }

    /// Run the recorded work, at the cost of one launch, on `stream` or else the current stream of its device.
    #[pyo3(signature = (*, stream = None))]
    fn launch(&self, py: Python<'_>, stream: Option<&Bound<'_, PyAny>>) -> Result<()> {
        let stream = match stream {
            Some(stream) => stream::named(stream, &self.device)?,
            None => stream::choose(&self.device, []),
        };
        // SAFETY: as for a launch.
        exchange::run(py, &stream, || Ok(unsafe { self.graph.launch() }?))
    }
}
