//! Choosing a layout for compressed rows that are on the device, and encoding them there.

use kernsmith_array::DynArray;
use kernsmith_runtime::{DType, Grid};

use super::diagonal::Stencil;
use super::general::Tiling;
use super::{Kernels, Product, Rows, count, tiled};
use crate::layout::diagonal::count_stored;
use crate::layout::{self, REPEATS_PAY, Target, sample};
use crate::product::explain::{self, Summary};
use crate::{Layout, Matrix, PlanOptions, Result};

const SAMPLED_VALUES: usize = 4096;

/// A value's code for each entry, and what the codes stand for.
struct Dictionary {
    codes: DynArray,
    table: DynArray,
    used: usize,
}

/// The product, its description and the reason for it. `None` if only the host can follow the options.
pub(crate) fn plan(
    kernels: &Kernels,
    matrix: &Rows,
    target: Target,
    options: PlanOptions,
) -> Result<Option<(Product, Summary, String)>> {
    let pattern = &matrix.pattern;
    let may_be = |layout| pattern.is_countable() && options.layout.is_none_or(|forced| forced == layout);
    let stencil = if may_be(Layout::Diagonal) { Stencil::find(kernels, matrix)? } else { None };
    let stores_values = stencil.as_ref().is_none_or(|it| count_stored(&it.diagonals) > 0);
    let wants_codes = options.dictionary.unwrap_or(stores_values && options.layout != Some(Layout::General));
    let dictionary =
        if wants_codes && pattern.is_countable() { Dictionary::find(kernels, matrix)? } else { None };
    if options.dictionary == Some(true) && dictionary.is_none() {
        return Ok(None);
    }
    let items = dictionary.as_ref().map_or(&matrix.values, |it| &it.codes);
    let is_small = |stencil: &Stencil| {
        let per_row =
            stencil.diagonals.len().div_ceil(8) + count_stored(&stencil.diagonals) * items.dtype().size();
        options.layout.is_some() || per_row * pattern.shape[0] < pattern.nnz() * (items.dtype().size() + 2)
    };
    let deal = |reason: String| -> Result<_> {
        let dealt = tiled::deal(kernels, target.tiling(kernels.dtype), pattern, items)?;
        Ok(dealt.map(|(part, panels)| (part, Layout::Tiled, explain::of_panels(panels), reason)))
    };
    let general = |tiling: Tiling| -> Result<_> {
        let part = tiling.enlarged(kernels, pattern)?.into_part(kernels, None, items)?;
        let details = explain::of_tiles(part.tiles.unwrap_or(0));
        Ok(Some((part, Layout::General, details, "no specialised layout suits the matrix".into())))
    };

    let stencil = stencil.filter(is_small);
    let has_constants = stencil.iter().flat_map(|it| &it.diagonals).any(|diagonal| diagonal.constant);
    let chosen = match (stencil, options.layout) {
        (Some(stencil), _) => {
            let (details, reason) =
                (explain::of_diagonals(&stencil.diagonals), "every entry lies on one of them".into());
            Some((stencil.into_part(kernels, matrix, items)?, Layout::Diagonal, details, reason))
        }
        (None, Some(Layout::General)) => general(Tiling::new(kernels, pattern)?)?,
        (None, Some(Layout::Tiled)) if may_be(Layout::Tiled) => deal(String::new())?,
        (None, Some(_)) => None,
        (None, None) => {
            let tiling = Tiling::new(kernels, pattern)?;
            let scatter = tiling.scatter();
            if scatter > REPEATS_PAY
                && may_be(Layout::Tiled)
                && target.tiles_pay(pattern.shape, pattern.nnz(), kernels.dtype)
            {
                drop(tiling);
                match deal(layout::scattered_reason(scatter))? {
                    None => general(Tiling::new(kernels, pattern)?)?,
                    dealt => dealt,
                }
            } else {
                general(tiling)?
            }
        }
    };
    let Some((part, layout, details, reason)) = chosen else { return Ok(None) };
    let (table, used) = dictionary.map(|it| (it.table, it.used)).unzip();
    let summary =
        Summary { layout, details, bytes: part.bytes, dictionary: used, split_entries: 0, has_constants };
    let reason = if options.layout.is_some() { layout::FORCED_REASON.into() } else { reason };
    Ok(Some((Product::new(kernels, vec![part], table)?, summary, reason)))
}

impl Dictionary {
    /// The dictionary of a sample of the values, if those are finite and it has all the others too.
    fn find(kernels: &Kernels, matrix: &Rows) -> Result<Option<Self>> {
        let entries = matrix.pattern.nnz();
        let sampled: Vec<_> =
            sample(entries, SAMPLED_VALUES).chain([0, entries - 1]).map(|entry| entry as u32 + 1).collect();
        // SAFETY: the sample is of entries.
        let values = unsafe { matrix.pick(kernels, &kernels.upload(DType::U32, &sampled)?) }?;
        let row =
            Matrix::from_parts(sampled.len(), vec![0, sampled.len()], kernels.dtype, |columns, bytes| {
                columns.iter_mut().zip(0..).for_each(|(column, index)| *column = index);
                Ok(values.buffer().read(0, bytes)?)
            })?;
        let Some((table, used)) = kernels.device.install(|| layout::finite_dictionary(&row)) else {
            return Ok(None);
        };
        let table = kernels.upload::<u8>(kernels.dtype, table.cast())?;
        let (mut codes, mut missing) = (kernels.zeros(DType::U8, entries)?, kernels.zeros(DType::U32, 1)?);
        let args = (&matrix.values, entries, matrix.words(), &table, count(used), &mut codes, &mut missing);
        // SAFETY: there is a code for each entry, and the table has at least one value.
        unsafe { kernels.of_rows("code_values")?.launch(Grid::covering(entries), args) }?;
        Ok((missing.item::<u32>()? == 0).then_some(Self { codes, table, used }))
    }
}
