//! `kernsmith spmv` and `kernsmith solve`, and what they share: the matrix, its plan, and their description.

pub mod solve;
pub mod spmv;
mod vector;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kernsmith::sparse::{Error, Layout, Matrix, Plan, PlanOptions};
use kernsmith::{DType, Device, DeviceId};
use serde_json::{Value, json};

use self::vector::Vector;
use crate::figures::grouped;
use crate::options::{DeviceChoice, Options};
use crate::progress::{self, Meter};

#[derive(clap::Args)]
struct MatrixArgs {
    /// A Matrix Market file, plain or gzipped
    #[arg(value_name = "A.mtx[.gz]")]
    matrix: PathBuf,

    /// Show how the matrix is stored, its bytes per entry, and why
    #[arg(long)]
    explain: bool,

    /// Force a layout [default: chosen from the matrix]
    #[arg(long, value_parser = PossibleValuesParser::new(Layout::ALL.iter().map(|it| it.name())).try_map(|it| it.parse::<Layout>()))]
    layout: Option<Layout>,

    /// Compute in single precision, not double
    #[arg(long)]
    single: bool,
}

impl MatrixArgs {
    /// Reads the matrix on the threads of `cpu`.
    fn read(&self, cpu: &Device) -> Result<Matrix> {
        let failed = || format!("cannot read {}", self.matrix.display());
        let file = File::open(&self.matrix).with_context(failed)?;
        let mut meter = Meter::new();
        let stream = meter.reading(file.metadata()?.len(), file);
        match cpu.install(|| Matrix::read_from(stream)) {
            Err(Error::Io { cause, .. }) => Err(cause).with_context(failed),
            outcome => outcome.with_context(failed),
        }
    }

    /// Plans in a type that holds the matrix and `vectors`. Under `auto`, a GPU is started only if it is `worth_a_gpu`.
    fn plan(
        &self,
        matrix: Matrix,
        vectors: &[&Vector],
        cpu: Device,
        worth_a_gpu: bool,
        options: &Options,
    ) -> Result<Plan> {
        let device = match options.device {
            DeviceChoice::Auto if !worth_a_gpu && options.emit_source.is_none() => cpu,
            DeviceChoice::Named(DeviceId::Cpu) => cpu,
            _ => options.open_device()?,
        };
        if options.emit_source.is_some() && !device.is_gpu() {
            crate::output::note("warning: on the CPU, sparse products generate no source");
        }
        let complex = matrix.dtype() == DType::C128 || vectors.iter().any(|vector| vector.complex);
        let dtype = [[DType::F64, DType::F32], [DType::C128, DType::C64]][usize::from(complex)]
            [usize::from(self.single)];
        let forced = self.layout.map_or(PlanOptions::new(), |layout| PlanOptions::new().layout(layout));
        Ok(Plan::with_options(&device, &device.install(|| matrix.cast(dtype))?, forced)?)
    }

    /// The keys that both commands print.
    fn document(&self, plan: &Plan) -> Value {
        let matrix = plan.matrix();
        let mut document = json!({
            "shape": matrix.shape(),
            "nnz": matrix.nnz(),
            "dtype": matrix.dtype().numpy_name(),
            "device": plan.device().id().to_string(),
        });
        if self.explain {
            document["plan"] = json!(plan.explain());
        }
        document
    }

    /// The lines that both commands print.
    fn heading(&self, plan: &Plan) -> String {
        let (matrix, device) = (plan.matrix(), plan.device());
        let ([rows, columns], nnz) = (matrix.shape().map(grouped), grouped(matrix.nnz()));
        let entries = if matrix.nnz() == 1 { "entry" } else { "entries" };
        let heading =
            format!("matrix:  {rows} x {columns}, {nnz} {entries} of {}, on {device}", matrix.dtype());
        if self.explain { format!("{heading}\n{}", plan.explain()) } else { heading }
    }
}
