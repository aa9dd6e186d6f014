//! Algebraic multigrid by smoothed aggregation, as a preconditioner. docs/reference/multigrid.md describes the method.

mod cycle;
mod description;
mod options;
mod setup;

use kernsmith_array::{Array, DynView, DynViewMut};
use kernsmith_runtime::{CancelToken, DType, Device, Graph};
use rayon::prelude::*;

use self::cycle::{Method, Vectors};
pub use self::description::{Multigrid, MultigridLevel};
pub use self::options::AmgOptions;
use self::setup::{Kept, Setup};
use crate::matrix::memory::release_freed;
use crate::product::Factor;
use crate::product::gpu::Kernels;
use crate::{Error, Failure, Plan, Result, SolveOptions};

/// From this many entries on, a level's temporary arrays are worth giving back to the system.
const WORTH_RELEASING: usize = 1 << 18;

pub(crate) struct Amg {
    /// The plan's origin and version.
    made_from: (u64, u64),
    options: AmgOptions,
    kernels: Kernels,
    vectors: Vectors,
    levels: Vec<cycle::Level>,
    /// The finest level's weights in multiples of `unit`, which keeps them in the range of single precision.
    weights: Array<f32>,
    unit: f64,
    /// A GPU's whole cycle, so that its many small kernels cost one launch.
    graph: Option<Graph>,
    kept: Option<Kept>,
    description: Multigrid,
    /// Whether the matrix is real and symmetric, and takes constants to zero.
    pub is_pure_neumann: bool,
}

impl Amg {
    /// Multigrid for a square plan that is not empty, with as much of an `earlier` one as still holds.
    pub fn update(earlier: Option<Self>, plan: &Plan, solve: &SolveOptions) -> Result<Result<Self, Failure>> {
        let (options, cancel) = (&solve.amg, solve.cancel.as_ref());
        let (device, made_from) = (plan.device(), (plan.origin, plan.version));
        let (kernels, vectors, kept, mut prolongators) =
            match earlier.filter(|it| it.made_from.0 == plan.origin && it.options == *options) {
                Some(earlier) if earlier.made_from == made_from => return Ok(Ok(earlier)),
                Some(earlier) => earlier.into_parts(),
                None => {
                    options.check(plan.shape()[0])?;
                    (Kernels::new(device, DType::F32), Vectors::new(device, plan.dtype())?, None, Vec::new())
                }
            };
        let matrix = plan.try_matrix()?;
        let mut setup = match device.install(|| Setup::new(matrix, options, kept, !solve.has_final_values)) {
            Ok(setup) => setup,
            Err(failure) => return Ok(Err(failure)),
        };
        prolongators.retain(|_| setup.is_refresh);
        let (unit, weights) = in_units(device, &setup.finest_weights())?;
        let mut levels = store_levels(&kernels, &mut setup, prolongators, cancel)?;
        let graph = device.takes_cuda_path().then(|| record(device, &vectors, &mut levels)).transpose()?;
        let (options, description) = (options.clone(), describe(&levels, &setup));
        let kept = setup.keeps_transfers.then_some(setup.kept);
        Ok(Ok(Self {
            made_from,
            options,
            kernels,
            vectors,
            levels,
            weights,
            unit,
            graph,
            kept,
            description,
            is_pure_neumann: setup.is_pure_neumann,
        }))
    }

    /// What new values may leave as it is. The rest is freed before it is made again.
    fn into_parts(self) -> (Kernels, Vectors, Option<Kept>, Vec<Option<Factor>>) {
        let prolongators = self.levels.into_iter().map(cycle::Level::into_prolongator).collect();
        (self.kernels, self.vectors, self.kept, prolongators)
    }

    /// Queues `z = M r`, one cycle from a guess of zero. Both are contiguous vectors of the plan's size and type.
    pub fn apply(&mut self, r: &DynView, z: &mut DynViewMut) -> Result<()> {
        let Self { kernels: Kernels { device, .. }, vectors, levels, weights, unit, graph, .. } = self;
        let mut apply = || {
            let finest = &mut levels[0];
            vectors.enter(r, weights, &mut finest.b, &mut finest.x)?;
            match graph {
                // SAFETY: the graph uses only the levels, which are borrowed mutably.
                Some(graph) => unsafe { graph.launch() }?,
                None => cycle::run(vectors, levels)?,
            }
            vectors.leave(&levels[0].x, &levels[0].step, *unit, z)
        };
        // From inside the pool, the CPU's threads stay awake between the many short loops.
        if device.takes_cuda_path() { apply() } else { device.install(apply) }
    }

    pub fn multigrid(&self) -> &Multigrid {
        &self.description
    }
}

/// A unit midway between the extremes of the weights, and the weights in it.
fn in_units(device: &Device, weights: &[f64]) -> Result<(f64, Array<f32>)> {
    let (unit, weights): (_, Vec<_>) = device.install(|| {
        let all = || weights.par_iter().with_min_len(4096);
        let sizes = all().map(|weight| (weight.abs(), weight.abs()));
        let (least, most) = sizes.reduce(|| (f64::INFINITY, 0.0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        let unit = least.sqrt() * most.sqrt();
        (unit, all().map(|weight| (weight / unit) as f32).collect())
    });
    Ok((unit, Array::from_slice(device, &weights)?))
}

/// This thread has the user's stream, so it stores each level while the device's threads make the next.
fn store_levels(
    kernels: &Kernels,
    setup: &mut Setup,
    prolongators: Vec<Option<Factor>>,
    cancel: Option<&CancelToken>,
) -> Result<Vec<cycle::Level>> {
    let (mut levels, mut prolongators) = (Vec::new(), prolongators.into_iter());
    let mut make = || kernels.device.install(|| setup.next_level());
    let mut next = make();
    while let Some(level) = next {
        if cancel.is_some_and(CancelToken::is_cancelled) {
            return Err(Error::Cancelled);
        }
        let is_large = level.entries >= WORTH_RELEASING && !kernels.device.is_gpu();
        next = std::thread::scope(|scope| -> Result<_> {
            let making = scope.spawn(&mut make);
            levels.push(cycle::Level::new(kernels, level, prolongators.next().flatten())?);
            Ok(making.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        if is_large {
            release_freed();
        }
    }
    Ok(levels)
}

fn record(device: &Device, vectors: &Vectors, levels: &mut [cycle::Level]) -> Result<Graph> {
    Ok(device.capture(|| match cycle::run(vectors, levels) {
        Ok(()) => Ok(()),
        Err(Error::Runtime(cause)) => Err(cause),
        Err(other) => unreachable!("only the device can fail in a cycle: {other}"),
    })?)
}

fn describe(levels: &[cycle::Level], setup: &Setup) -> Multigrid {
    let smoother = if setup.kept.symmetric { "Chebyshev" } else { "Jacobi" };
    let describe = |level: &cycle::Level| {
        let (layout, method) = match &level.method {
            Method::Solve(_) => (None, "dense inverse".into()),
            Method::Smooth { matrix, stages } => {
                (Some(matrix.layout), format!("{smoother}, degree {}", 2 * stages.len()))
            }
        };
        MultigridLevel { rows: level.b.len(), entries: level.entries, layout, method }
    };
    Multigrid {
        levels: levels.iter().map(describe).collect(),
        complexity: levels.iter().map(|level| level.entries).sum::<usize>() as f64 / levels[0].entries as f64,
        near_null_vectors: setup.vectors,
        bytes: levels.iter().map(cycle::Level::bytes).sum::<usize>() + levels[0].b.len() * size_of::<f32>(),
        refreshed: setup.is_refresh,
    }
}
