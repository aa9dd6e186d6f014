//! The general layout on a GPU: tiles of consecutive entries, each with a list of the columns that it uses.

use bytemuck::{Pod, Zeroable};
use kernsmith_array::DynArray;
use kernsmith_runtime::{Buffer, DType, Grid, Module};
use serde_json::json;

use super::{Kernels, Launch, Parameter, Part, Pattern, count, shared};
use crate::Result;
use crate::layout::LANES;
use crate::layout::general::Span;

const ITEMS_PER_THREAD: usize = 16;
const ROWS_PER_ENTRY: usize = 8;
/// Above this share of entries that each fetch their own element of x, larger tiles pay by finding more repeats.
const FEW_REPEATS: f64 = 0.55;
const STARTS_IN_ROW: u16 = 1;
const BY_SECTORS: u16 = 2;
const TILE: &str = include_str!("kernels/tile.cuh.j2");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    entry: u64,
    row: u32,
    listed: u16,
    flags: u16,
}

/// A pattern in tiles, with no values yet.
pub(super) struct Tiling {
    threads: usize,
    width: usize,
    /// One for each tile, and the end.
    tiles: Vec<Tile>,
    headers: Buffer,
    lists: DynArray,
    /// The places for each tile in `lists`.
    list_room: usize,
    codes: DynArray,
    ranks: DynArray,
}

impl Tiling {
    /// Tiles of the usual size, or of twice that where those pay.
    pub fn new(kernels: &Kernels, pattern: &Pattern) -> Result<Self> {
        let usual = Self::with_threads(kernels, pattern, if kernels.dtype.size() > 8 { 128 } else { 256 })?;
        let (threads, info) = (2 * usual.threads, kernels.device.info());
        let fits = threads * ITEMS_PER_THREAD * kernels.dtype.size() < info.max_shared_bytes / 2;
        if !fits || usual.scatter() < FEW_REPEATS || usual.tiles.len() < 8 * info.multiprocessors.max(64) {
            return Ok(usual);
        }
        drop(usual);
        Self::with_threads(kernels, pattern, threads)
    }

    /// The share of the entries that each fetch their own element of x.
    fn scatter(&self) -> f64 {
        let singly = self.tiles.iter().filter(|tile| tile.flags & BY_SECTORS == 0);
        singly.map(|tile| f64::from(tile.listed)).sum::<f64>() / self.entries().max(1) as f64
    }

    fn entries(&self) -> usize {
        self.tiles.last().map_or(0, |end| end.entry as usize)
    }

    fn with_threads(kernels: &Kernels, pattern: &Pattern, threads: usize) -> Result<Self> {
        let context =
            json!({"threads": threads, "items": ITEMS_PER_THREAD, "rows_per_entry": ROWS_PER_ENTRY});
        let module = kernels.planning(
            "tiling.cu.j2",
            &[TILE, include_str!("kernels/tiling.cu.j2")].concat(),
            context,
        )?;
        let ([rows, width], size) = (pattern.shape, threads * ITEMS_PER_THREAD);
        // Rows up to this length lie in one tile each, which spares most matrices the second kernel.
        let slack = pattern.longest_row.min(size / 16);
        let tiles = (pattern.nnz() + rows / ROWS_PER_ENTRY).div_ceil(size - slack).max(rows.min(1));
        let mut headers = cut(kernels, &module, pattern, slack, tiles)?;
        let tiles = headers.len() / size_of::<Tile>() - 1;
        // SAFETY: the pattern is sound, a tile has at most `size` entries, and the product reads only what is written.
        unsafe {
            let (mut lists, mut codes) =
                (kernels.blank(DType::U32, tiles * size)?, kernels.blank(DType::U16, tiles * size)?);
            let mut ranks = kernels.blank(DType::U16, rows)?;
            let sector_bits = (32 / kernels.dtype.size()).ilog2();
            module.kernel("encode_tiles")?.launch(
                Grid::new(tiles as u32, threads as u32).shared(size * size_of::<u32>()),
                (
                    &pattern.offsets,
                    &pattern.columns,
                    count(width),
                    sector_bits,
                    &mut headers,
                    &mut lists,
                    &mut codes,
                    &mut ranks,
                ),
            )?;
            // A mesh's lists are a small part of their room, which would stay as large as the columns.
            let (found, mut list_room) = (headers.to_vec::<Tile>()?, size);
            let longest =
                found[..tiles].iter().map(|tile| usize::from(tile.listed)).fold(size / 8, usize::max);
            if longest <= size / 2 {
                list_room = longest.next_multiple_of(LANES);
                let mut packed = kernels.blank(DType::U32, tiles * list_room)?;
                let args = (&headers, &lists, count(list_room), &mut packed);
                module.kernel("pack_lists")?.launch(Grid::new(tiles as u32, threads as u32), args)?;
                lists = packed;
            }
            Ok(Self { threads, width, tiles: found, headers, lists, list_room, codes, ranks })
        }
    }

    /// A part that is still to be filled with `item`s. `row_ids` has the matrix's row for each of the pattern's.
    pub fn into_part(self, kernels: &Kernels, row_ids: Option<DynArray>, item: DType) -> Result<Part> {
        let (threads, tiles, spans) = (self.threads, self.tiles.len() - 1, self.spans());
        let min_blocks = if kernels.dtype.size() > 8 { 512 } else { 1024 } / threads;
        let context = json!({"threads": threads, "items": ITEMS_PER_THREAD, "min_blocks": min_blocks});
        let text = [TILE, include_str!("kernels/general.cu.j2")].concat();
        let module = kernels.product("general.cu.j2", &text, item, context)?;
        let listed: usize = self.tiles.iter().map(|tile| usize::from(tile.listed)).sum();
        let bytes = self.entries() * (item.size() + size_of::<u16>())
            + (listed + row_ids.as_ref().map_or(0, DynArray::len)) * size_of::<u32>()
            + self.headers.len();

        let ids = || row_ids.as_ref().map_or(Ok(Parameter::Null), |ids| shared(ids).map(Parameter::Numbers));
        let window = (threads * ITEMS_PER_THREAD * kernels.dtype.size()) + 16;
        let grid = |blocks: usize| Grid::new(blocks as u32, threads as u32);
        let parameters = vec![
            Parameter::Structs(self.headers),
            Parameter::Numbers(self.lists),
            Parameter::Numbers(self.codes),
            Parameter::Numbers(self.ranks),
            ids()?,
            Parameter::Count(self.width),
            Parameter::Count(self.list_room),
            Parameter::Values,
        ];
        let part = Part::new(
            module,
            "multiply_tiles",
            grid(tiles).shared(window),
            parameters,
            kernels.zeros(item, 0)?,
        )?;
        let mut part = Part { tiles: Some(tiles), bytes, ..part };
        if !spans.is_empty() {
            let list = Parameter::Structs(Buffer::from_slice(&kernels.device, &spans)?);
            part.launches.push(Launch {
                kernel: part.module.kernel("add_carries")?,
                grid: grid(spans.len().div_ceil(threads / LANES)),
                parameters: vec![list, Parameter::Count(spans.len()), ids()?],
            });
        }
        Ok(part)
    }

    fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::<Span>::new();
        for (index, tile) in self.tiles.iter().enumerate().filter(|it| it.1.flags & STARTS_IN_ROW != 0) {
            match spans.last_mut().filter(|span| span.row == tile.row) {
                Some(span) => span.tiles += 1,
                None => spans.push(Span { row: tile.row, first_tile: index as u32 - 1, tiles: 1 }),
            }
        }
        spans
    }
}

/// The starts of `tiles` tiles of equal work, or of a few more, and the end.
fn cut(kernels: &Kernels, module: &Module, pattern: &Pattern, slack: usize, tiles: usize) -> Result<Buffer> {
    let (rows, mut headers) =
        (pattern.shape[0], Buffer::zeros(&kernels.device, (tiles + 1) * size_of::<Tile>())?);
    let args = (&pattern.offsets, count(rows), count(slack), count(tiles), &mut headers);
    // SAFETY: there is room for the tiles and the end.
    unsafe { module.kernel("cut_tiles")?.launch(Grid::covering(tiles + 1), args) }?;

    // A run of empty rows would keep one block storing long after the others had finished.
    let (equal, most_rows) = (headers.to_vec::<Tile>()?, (2 * rows / tiles.max(1)).max(2048));
    let mut all = Vec::new();
    for pair in equal.windows(2) {
        all.push(pair[0]);
        all.extend(
            (pair[0].row..pair[1].row).step_by(most_rows).skip(1).map(|row| Tile { row, ..Tile::zeroed() }),
        );
    }
    // Each further tile takes the memory of a full one.
    if all.len() == tiles || all.len() > tiles + tiles / 16 + 16 {
        return Ok(headers);
    }
    all.push(equal[tiles]);
    let mut headers = Buffer::from_slice(&kernels.device, &all)?;
    let args = (&pattern.offsets, count(all.len()), &mut headers);
    // SAFETY: each tile names a row, or the end.
    unsafe { module.kernel("start_tiles")?.launch(Grid::covering(all.len()), args) }?;
    Ok(headers)
}

/// `items` in the order in which the threads of a general part read them.
///
/// # Safety
/// There must be an item for each entry of the part.
pub(super) unsafe fn arranged(part: &Part, items: &DynArray) -> Result<DynArray> {
    let Launch { grid, parameters, .. } = &part.launches[0];
    let slots = grid.blocks.x as usize * grid.threads.x as usize * ITEMS_PER_THREAD;
    // SAFETY: the kernel writes every slot, and the first parameter has the tiles.
    unsafe {
        let mut values = DynArray::uninitialized(items.device(), items.dtype(), slots)?;
        part.kernel(&part.arrange, "arrange_values")?
            .launch(grid.shared(0), (parameters[0].arg(items), items, &mut values))?;
        Ok(values)
    }
}
