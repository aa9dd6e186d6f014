//! Choosing a layout from samples of the matrix: the fewest bytes win, unless reading x is what takes the time.

use kernsmith_runtime::DType;
use rustc_hash::FxHashSet;

use super::sliced::{self, Slicing};
use super::tiled::{STEP, Tiling};
use super::{Design, Layout, PlanOptions, Values, diagonal, sample};
use crate::{Error, Matrix, Result};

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
pub(crate) const REPEATS_PAY: f64 = 0.75;
pub(crate) const FORCED_REASON: &str = "it was asked for";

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
    pub fn tiles_pay(self, [rows, columns]: [usize; 2], entries: usize, dtype: DType) -> bool {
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

pub(crate) fn scattered_reason(share: f64) -> String {
    format!(
        "the columns are scattered: {:.0}% of the entries would each fetch their own cache line of x",
        100.0 * share
    )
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
    /// The estimated share of the entries that are not split off.
    held: f64,
}

impl Candidate {
    /// The bytes for each entry that would take as long to stream.
    fn time(&self) -> f64 {
        match self.design {
            Design::General => self.cost * GENERAL_HANDICAP,
            Design::Sliced(Slicing { sorted: true, .. }) => self.cost * SORTED_HANDICAP,
            _ => self.cost,
        }
    }
}

/// Estimates what each layout would cost for one matrix.
struct Estimator<'a> {
    matrix: &'a Matrix,
    target: Target,
    value_size: usize,
}

pub(crate) fn choose(matrix: &Matrix, target: Target, options: PlanOptions) -> Result<Choice> {
    // A forced general layout looks at nothing.
    let analyse = options.layout != Some(Layout::General);
    let dictionary = options.dictionary.unwrap_or_else(|| analyse && Values::look_few(matrix));
    let estimator =
        Estimator { matrix, target, value_size: if dictionary { 1 } else { matrix.dtype().size() } };
    let (design, reason) = match options.layout {
        Some(layout) => (estimator.force(layout)?, FORCED_REASON.into()),
        None if matrix.nnz() == 0 => (Design::General, "the matrix has no entries".into()),
        None => estimator.best(),
    };
    let stores_values = !matches!(&design, Design::Diagonal(all) if diagonal::count_stored(all) == 0);
    Ok(Choice { design, dictionary: options.dictionary.unwrap_or(dictionary && stores_values), reason })
}

impl Estimator<'_> {
    fn force(&self, layout: Layout) -> Result<Design> {
        let (candidate, shape) = match layout {
            Layout::General => return Ok(Design::General),
            Layout::Tiled => return Ok(Design::Tiled(self.tiling())),
            Layout::Diagonal => (self.diagonal(), "on well-filled diagonals"),
            Layout::Blocks => (self.sliced(2..=LARGEST_BLOCK), "in rows of dense blocks"),
            Layout::Sliced => (self.sliced(1..=1), "in rows about as long as their neighbours"),
        };
        if candidate.held < 0.5 {
            let reason = format!("only {:.0}% of its entries lie {shape}", 100.0 * candidate.held);
            return Err(Error::DoesNotApply { what: format!("the {layout} layout"), reason });
        }
        Ok(self.with_window(candidate.design))
    }

    fn best(&self) -> (Design, String) {
        let (rows, entries) = (self.matrix.shape()[0] as f64, self.matrix.nnz() as f64);
        let general = (self.value_size + 4) as f64 + 2.0 * rows / entries;
        let mut candidates = vec![
            Candidate { design: Design::General, cost: general, held: 1.0 },
            self.diagonal(),
            self.sliced(2..=LARGEST_BLOCK),
            self.sliced(1..=1),
        ];
        candidates.retain(|candidate| candidate.held >= 0.5 && self.fills_the_device(&candidate.design));
        let (scatter, reach) = self.scatter();
        let least =
            if self.target.backend == Backend::Gpu && scatter > SCATTERED { SCATTERED_COST } else { 0.0 };
        let time = |it: &Candidate| it.time().max(if it.design == Design::General { least } else { 0.0 });
        candidates.sort_by(|a, b| time(a).total_cmp(&time(b)));
        let costs: Vec<_> =
            candidates.iter().map(|it| format!("{} {:.1}", it.design.layout(), it.cost)).collect();

        let design = candidates.swap_remove(0).design;
        if self.target.backend == Backend::Gpu && matches!(design.layout(), Layout::General | Layout::Sliced)
        {
            let distinct = self.distinct_columns();
            if distinct <= REPEATS_PAY {
                let reason =
                    format!("columns repeat: a tile fetches x for {:.0}% of its entries", 100.0 * distinct);
                return (Design::General, reason);
            }
        }
        let design = self.with_window(design);
        // The blocks on one multiprocessor are at different rows, and share its cache.
        let sharers = if self.target.backend == Backend::Gpu { 2 } else { 1 };
        let far = sharers * reach * self.matrix.dtype().size() > self.target.near_cache();
        let slow_to_gather = match design {
            Design::General => far || self.target.backend == Backend::Gpu,
            Design::Sliced(Slicing { block: 1, windowed: false, .. }) => far,
            _ => false,
        };
        let pay = || self.target.tiles_pay(self.matrix.shape(), self.matrix.nnz(), self.matrix.dtype());
        if slow_to_gather && scatter > SCATTERED && pay() {
            return (Design::Tiled(self.tiling()), scattered_reason(scatter));
        }
        let reason = match costs.len() {
            1 => "no specialised layout suits the matrix".into(),
            _ => format!("it should be the fastest; estimated bytes per entry: {}", costs.join(", ")),
        };
        (design, reason)
    }

    fn candidate(&self, design: Design, bytes: f64, held: f64) -> Candidate {
        let entries = self.matrix.nnz().max(1) as f64;
        let held = (held / entries).min(1.0);
        Candidate {
            design,
            cost: bytes / entries + (1.0 - held) * (self.value_size as f64 + 4.0 + SPLIT_COST),
            held,
        }
    }

    fn diagonal(&self) -> Candidate {
        let (diagonals, held) = diagonal::estimate(self.matrix, self.value_size);
        let per_row = diagonals.len().div_ceil(8) + diagonal::count_stored(&diagonals) * self.value_size;
        self.candidate(Design::Diagonal(diagonals), (per_row * self.matrix.shape()[0]) as f64, held)
    }

    /// The cheapest slicing with blocks of one of these sides, among those that hold half of the entries if any does.
    fn sliced(&self, blocks: std::ops::RangeInclusive<usize>) -> Candidate {
        let estimator = |slicing| {
            let (bytes, held) = sliced::estimate(self.matrix, slicing, self.value_size);
            (slicing, self.candidate(Design::Sliced(slicing), bytes, held))
        };
        let order = |(_, a): &(Slicing, Candidate), (_, b): &(Slicing, Candidate)| {
            (a.held < 0.5).cmp(&(b.held < 0.5)).then(a.time().total_cmp(&b.time()))
        };
        let slicings = blocks.flat_map(|block| {
            [true, false].map(|narrow| Slicing { block, narrow, windowed: false, sorted: false })
        });
        let unsorted = slicings.map(estimator).min_by(order).expect("the range of sides is not empty");
        let Slicing { block, .. } = unsorted.0;
        let unpadded = self.value_size as f64 + unsorted.0.index_size() as f64 / (block * block) as f64;
        if unsorted.1.held == 0.0 || unsorted.1.cost <= unpadded * SORTED_HANDICAP {
            return unsorted.1;
        }
        let sorted = estimator(Slicing { sorted: true, ..unsorted.0 });
        std::cmp::min_by(unsorted, sorted, order).1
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
    fn with_window(&self, design: Design) -> Design {
        let Design::Sliced(slicing @ Slicing { block: 1, narrow: true, .. }) = design else { return design };
        let room = self.target.shared_bytes * 9 / 20 / self.matrix.dtype().size();
        let windows = self.matrix.shape()[0] / (sliced::WINDOW_SLICES * super::LANES);
        let pays = self.target.backend == Backend::Gpu
            && windows >= self.target.multiprocessors
            && self.scatter().0 > SCATTERED / 2.0;
        // A window is worth loading only if it has fewer elements than uses.
        let windowed =
            pays && sliced::widest_window(self.matrix, slicing) <= room.min(self.matrix.nnz() / windows);
        Design::Sliced(Slicing { windowed, ..slicing })
    }

    /// In runs of consecutive entries: the distinct cache lines of x for each entry, and the typical span of columns.
    fn scatter(&self) -> (f64, usize) {
        const RUN: usize = 512;
        const LINE: u32 = 16;
        let (mut distinct, mut spans) = (0, Vec::new());
        for run in sample(self.matrix.nnz() / RUN, 64) {
            let mut lines: Vec<_> =
                self.matrix.columns()[run * RUN..][..RUN].iter().map(|it| it / LINE).collect();
            lines.sort_unstable();
            spans.push(((lines[RUN - 1] - lines[0]) * LINE) as usize);
            lines.dedup();
            distinct += lines.len();
        }
        spans.sort_unstable();
        (
            distinct as f64 / (spans.len() * RUN).max(1) as f64,
            spans.get(spans.len() / 2).copied().unwrap_or(0),
        )
    }

    /// The share of distinct columns in runs of as many entries as a GPU's general kernel takes at once.
    fn distinct_columns(&self) -> f64 {
        let runs: Vec<_> = self.matrix.columns().chunks(4096).collect();
        let (mut distinct, mut entries) = (0, 0);
        for run in sample(runs.len(), 32) {
            distinct += runs[run].iter().collect::<FxHashSet<_>>().len();
            entries += runs[run].len();
        }
        distinct as f64 / entries as f64
    }

    fn tiling(&self) -> Tiling {
        self.target.tiling(self.matrix.dtype())
    }
}
