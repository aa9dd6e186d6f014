//! Choosing a layout from samples of the matrix: the fewest bytes win, unless reading x is what takes the time.

use kernsmith_runtime::DType;
use rustc_hash::FxHashSet;

use super::sliced::{Outline, Sample, Slicing, WINDOW_SLICES};
use super::survey::Survey;
use super::tiled::{STEP, Tiling};
use super::{Design, Layout, PlanOptions, Values, diagonal, sample};
use crate::{Error, Result};

const LARGEST_BLOCK: usize = 8;
/// What splitting an entry off costs beyond its value and column, in bytes.
const SPLIT_COST: f64 = 8.0;
/// How much slower the general kernel is than its bytes alone would make it.
const GENERAL_HANDICAP: f64 = 1.15;
/// The same for sorted rows, which write y out of order and share fewer lines of x with their neighbours.
const SORTED_HANDICAP: f64 = 1.15;
/// With scattered columns on a GPU, the general and tiled kernels take as long as this many bytes per entry would.
const SCATTERED_COST: f64 = 16.0;
/// Above this share of entries that start a new cache line of x, reading x outweighs reading the matrix.
const SCATTERED: f64 = 0.35;
/// Up to this share of distinct columns among a tile's entries, a GPU's general kernel gains most from the repeats.
const REPEATS_PAY: f64 = 0.75;
/// What that kernel then reads for each entry beyond its value, in bytes: a place, and a share of the lists.
const LISTED_COST: f64 = 2.4;
/// The elements of x that count as one cache line.
const LINE: u32 = 16;

/// The code that multiplies: Rust loops, or CUDA kernels. The CPU runs the kernels too when they are being tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backend {
    Cpu,
    Gpu,
}

/// What the choice needs to know about a device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub backend: Backend,
    pub multiprocessors: usize,
    pub shared_bytes: usize,
}

impl Target {
    /// Every worker needs a long panel, and x must be too large for its nearest cache.
    fn tiles_pay(self, [rows, columns]: [usize; 2], entries: usize, dtype: DType) -> bool {
        let Tiling { sum_bits, workers } = self.tiling(dtype);
        let panel = (entries / workers).min((entries / rows).max(1) << sum_bits);
        panel >= 20 * STEP && columns * dtype.size() > self.near_cache()
    }

    /// The bytes of x that one worker can gather from quickly.
    fn near_cache(self) -> usize {
        if self.backend == Backend::Gpu { 128 << 10 } else { 2 << 20 }
    }

    pub fn tiling(self, dtype: DType) -> Tiling {
        // The other half of a multiprocessor's fast memory is its cache, which the loads in flight need.
        let room = (self.shared_bytes - 1024).min(128 << 10);
        Tiling { sum_bits: (room / dtype.size()).ilog2(), workers: self.multiprocessors }
    }
}

#[derive(Debug)]
pub(crate) struct Choice {
    pub design: Design,
    /// Whether to try a dictionary. Only a sample says that the values fit one.
    pub dictionary: bool,
    pub reason: String,
}

struct Candidate {
    design: Design,
    /// Estimated bytes for each entry, those that are split off included.
    cost: f64,
    /// The bytes for each entry that would take as long to stream.
    time: f64,
    /// The estimated share of the entries that are not split off.
    held: f64,
}

/// Estimates what each layout would cost for one matrix.
struct Estimator<'a, M> {
    matrix: &'a M,
    target: Target,
    value_size: usize,
}

/// The choice is the same wherever the matrix is.
pub(crate) fn choose(matrix: &impl Survey, target: Target, options: PlanOptions) -> Result<Choice> {
    let dictionary = match options.dictionary {
        Some(forced) => forced,
        // A forced general layout looks at nothing.
        None => options.layout != Some(Layout::General) && Values::look_few(matrix)?,
    };
    let estimator =
        Estimator { matrix, target, value_size: if dictionary { 1 } else { matrix.dtype().size() } };
    let (design, reason) = match options.layout {
        Some(layout) => (estimator.force(layout)?, "it was asked for".into()),
        None if matrix.nnz() == 0 => (Design::General, "the matrix has no entries".into()),
        None => estimator.best()?,
    };
    let stores_values = !matches!(&design, Design::Diagonal(all) if diagonal::count_stored(all) == 0);
    Ok(Choice { design, dictionary: options.dictionary.unwrap_or(dictionary && stores_values), reason })
}

impl<M: Survey> Estimator<'_, M> {
    fn force(&self, layout: Layout) -> Result<Design> {
        let (candidate, shape) = match layout {
            Layout::General => return Ok(Design::General),
            Layout::Tiled => return Ok(Design::Tiled(self.tiling())),
            Layout::Diagonal => (self.diagonal()?, "on well-filled diagonals"),
            Layout::Blocks => (self.blocks()?, "in rows of dense blocks"),
            Layout::Sliced => (self.sliced(1)?, "in rows about as long as their neighbours"),
        };
        if candidate.held < 0.5 {
            let reason = format!("only {:.0}% of its entries lie {shape}", 100.0 * candidate.held);
            return Err(Error::DoesNotApply { what: format!("the {layout} layout"), reason });
        }
        self.with_window(candidate.design, self.scatter()?.0)
    }

    fn best(&self) -> Result<(Design, String)> {
        let (rows, entries) = (self.matrix.shape()[0] as f64, self.matrix.nnz() as f64);
        let (on_gpu, (scatter, reach)) = (self.target.backend == Backend::Gpu, self.scatter()?);
        let repeats = on_gpu.then(|| self.distinct(1)).transpose()?.filter(|&share| share <= REPEATS_PAY);
        let mut candidates = if repeats.is_some() {
            let cost = self.value_size as f64 + LISTED_COST;
            vec![Candidate { design: Design::General, cost, time: cost, held: 1.0 }]
        } else {
            let cost = (self.value_size + 4) as f64 + 2.0 * rows / entries;
            let least = if on_gpu && scatter > SCATTERED { SCATTERED_COST } else { 0.0 };
            vec![Candidate {
                design: Design::General,
                cost,
                time: (cost * GENERAL_HANDICAP).max(least),
                held: 1.0,
            }]
        };
        candidates.extend([self.diagonal()?, self.blocks()?]);
        candidates.extend(repeats.is_none().then(|| self.sliced(1)).transpose()?);
        candidates.retain(|candidate| candidate.held >= 0.5 && self.fills_the_device(&candidate.design));
        candidates.sort_by(|a, b| a.time.total_cmp(&b.time));
        let costs: Vec<_> =
            candidates.iter().map(|it| format!("{} {:.1}", it.design.layout(), it.cost)).collect();

        let design = self.with_window(candidates.swap_remove(0).design, scatter)?;
        if let (Design::General, Some(share)) = (&design, repeats) {
            let reason = format!("columns repeat: a tile fetches x for {:.0}% of its entries", 100.0 * share);
            return Ok((design, reason));
        }
        // The blocks on one multiprocessor are at different rows, and share its cache.
        let sharers = if on_gpu { 2 } else { 1 };
        let far = sharers * reach * self.matrix.dtype().size() > self.target.near_cache();
        let slow_to_gather = match design {
            Design::General => far || on_gpu,
            Design::Sliced(Slicing { block: 1, windowed: false, .. }) => far,
            _ => false,
        };
        let pay = || self.target.tiles_pay(self.matrix.shape(), self.matrix.nnz(), self.matrix.dtype());
        let is_scattered = slow_to_gather && scatter > SCATTERED;
        if is_scattered && on_gpu {
            // A general tile fetches its columns in order. On an H100 that beats the panels up to this share of lines,
            // which is higher for short rows, since a panel does more work for each row.
            let lines = self.distinct(LINE)?;
            if lines < (0.45 + 1.4 * rows / entries).min(0.9) {
                let reason = format!(
                    "the columns are near each other: a tile fetches a cache line of x for {:.0}% of its entries",
                    100.0 * lines
                );
                return Ok((Design::General, reason));
            }
        }
        if is_scattered && pay() {
            let reason = format!(
                "the columns are scattered: {:.0}% of the entries would each fetch their own cache line of x",
                100.0 * scatter
            );
            return Ok((Design::Tiled(self.tiling()), reason));
        }
        let reason = match costs.len() {
            1 => "no specialised layout suits the matrix".into(),
            _ => format!("it should be the fastest; estimated bytes per entry: {}", costs.join(", ")),
        };
        Ok((design, reason))
    }

    fn candidate(&self, design: Design, bytes: f64, held: f64) -> Candidate {
        let entries = self.matrix.nnz().max(1) as f64;
        let held = (held / entries).min(1.0);
        let cost = bytes / entries + (1.0 - held) * (self.value_size as f64 + 4.0 + SPLIT_COST);
        let is_sorted = matches!(design, Design::Sliced(Slicing { sorted: true, .. }));
        Candidate { design, cost, time: if is_sorted { cost * SORTED_HANDICAP } else { cost }, held }
    }

    fn diagonal(&self) -> Result<Candidate> {
        let (diagonals, held) = diagonal::estimate(self.matrix, self.value_size)?;
        let per_row = diagonals.len().div_ceil(8) + diagonal::count_stored(&diagonals) * self.value_size;
        Ok(self.candidate(Design::Diagonal(diagonals), (per_row * self.matrix.shape()[0]) as f64, held))
    }

    fn blocks(&self) -> Result<Candidate> {
        let of_side = |block| {
            let slicing = Slicing { block, narrow: false, windowed: false, sorted: false };
            // A few slices rule most sides out.
            let glance = self.slicing(&Sample::of(self.matrix, slicing, 16)?, slicing);
            if glance.held < 0.2 { Ok(glance) } else { self.sliced(block) }
        };
        (3..=LARGEST_BLOCK).try_fold(of_side(2)?, |best, block| Ok(better(best, of_side(block)?)))
    }

    /// The best slicing with blocks of this side.
    fn sliced(&self, block: usize) -> Result<Candidate> {
        let narrow = Slicing { block, narrow: true, windowed: false, sorted: false };
        let sample = Sample::of(self.matrix, narrow, 512)?;
        let unsorted =
            better(self.slicing(&sample, narrow), self.slicing(&sample, Slicing { narrow: false, ..narrow }));
        let Design::Sliced(slicing) = unsorted.design else { unreachable!("both are sliced") };
        let unpadded = self.value_size as f64 + slicing.index_size() as f64 / (block * block) as f64;
        if unsorted.held == 0.0 || unsorted.cost <= unpadded * SORTED_HANDICAP {
            return Ok(unsorted);
        }
        let sorted = Slicing { sorted: true, ..slicing };
        Ok(better(unsorted, self.slicing(&Sample::of(self.matrix, sorted, 32)?, sorted)))
    }

    fn slicing(&self, sample: &Sample, slicing: Slicing) -> Candidate {
        let value_size = self.value_size;
        let (bytes, held) = self.matrix.in_parallel(|| sample.estimate(slicing, value_size));
        self.candidate(Design::Sliced(slicing), bytes, held)
    }

    /// One thread takes a whole row of a slice, so a few long rows would leave most of a GPU idle.
    fn fills_the_device(&self, design: &Design) -> bool {
        let Design::Sliced(Slicing { block, .. }) = design else { return true };
        let threads = self.matrix.shape()[0] / block;
        self.target.backend == Backend::Cpu
            || threads >= 256 * self.target.multiprocessors
            || self.matrix.nnz() <= 64 * threads
    }

    /// Gathering from shared memory is faster than from the cache, where two blocks' windows fit it.
    fn with_window(&self, design: Design, scatter: f64) -> Result<Design> {
        let Design::Sliced(slicing @ Slicing { block: 1, narrow: true, .. }) = design else {
            return Ok(design);
        };
        let room = self.target.shared_bytes * 9 / 20 / self.matrix.dtype().size();
        let windows = self.matrix.shape()[0] / (WINDOW_SLICES * super::LANES);
        let pays = self.target.backend == Backend::Gpu
            && windows >= self.target.multiprocessors
            && scatter > SCATTERED / 2.0;
        let windowed = Slicing { windowed: true, ..slicing };
        // A window is worth loading only if it has fewer elements than uses.
        let fits = pays
            && Outline::of(self.matrix, windowed)?.widest_window() <= room.min(self.matrix.nnz() / windows);
        Ok(Design::Sliced(if fits { windowed } else { slicing }))
    }

    /// In runs of consecutive entries: the distinct cache lines of x for each entry, and the typical span of columns.
    fn scatter(&self) -> Result<(f64, usize)> {
        const RUN: usize = 512;
        let (mut distinct, mut spans) = (0, Vec::new());
        for run in self.runs(self.matrix.nnz() / RUN, 64, RUN)?.chunks(RUN) {
            let mut lines: Vec<_> = run.iter().map(|it| it / LINE).collect();
            lines.sort_unstable();
            spans.push(((lines[RUN - 1] - lines[0]) * LINE) as usize);
            lines.dedup();
            distinct += lines.len();
        }
        spans.sort_unstable();
        Ok((
            distinct as f64 / (spans.len() * RUN).max(1) as f64,
            spans.get(spans.len() / 2).copied().unwrap_or(0),
        ))
    }

    /// The distinct groups of `width` columns for each entry, in runs as long as a tile of a GPU's general kernel.
    fn distinct(&self, width: u32) -> Result<f64> {
        const RUN: usize = 4096;
        let columns = self.runs(self.matrix.nnz().div_ceil(RUN), 32, RUN)?;
        let distinct = |run: &[u32]| run.iter().map(|it| it / width).collect::<FxHashSet<_>>().len();
        Ok(columns.chunks(RUN).map(distinct).sum::<usize>() as f64 / columns.len() as f64)
    }

    /// The columns in a sample of `count` of the first so many `runs` of `len` entries.
    fn runs(&self, runs: usize, count: usize, len: usize) -> Result<Vec<u32>> {
        let mut entries = Vec::with_capacity(count * len);
        sample(runs, count).for_each(|run| entries.extend(run * len..self.matrix.nnz().min((run + 1) * len)));
        self.matrix.columns_at(&entries)
    }

    fn tiling(&self) -> Tiling {
        self.target.tiling(self.matrix.dtype())
    }
}

/// The faster, among those that hold half of the entries if either does.
fn better(first: Candidate, second: Candidate) -> Candidate {
    std::cmp::min_by(first, second, |a, b| {
        (a.held < 0.5).cmp(&(b.held < 0.5)).then(a.time.total_cmp(&b.time))
    })
}
