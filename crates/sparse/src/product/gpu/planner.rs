//! Planning compressed rows that are on the device: the host chooses from samples, and the device encodes.

use kernsmith_array::DynArray;
use kernsmith_runtime::{DType, Grid};

use super::general::Tiling;
use super::survey::OnDevice;
use super::{Kernels, Product, Rows, count, diagonal, rest, sliced, tiled};
use crate::layout::sliced::Outline;
use crate::layout::survey::Survey;
use crate::layout::{self, Choice, Design, Target, choose, sample};
use crate::product::explain::{self, Summary};
use crate::{Layout, Matrix, PlanOptions, Result};

/// The values that a dictionary starts from, and the most that each pass over the matrix adds.
const SAMPLED_VALUES: usize = 4096;

/// What the device cannot encode a matrix in.
pub(crate) enum Misfit {
    Dictionary,
    Layout,
}

/// A value's code for each entry, and what the codes stand for.
struct Dictionary {
    codes: DynArray,
    table: DynArray,
    used: usize,
}

/// `None` if only the host can encode what is chosen.
pub(crate) fn plan(
    kernels: &Kernels,
    matrix: &Rows,
    target: Target,
    options: PlanOptions,
) -> Result<Option<(Choice, Product, Summary)>> {
    let choice = match options.layout {
        _ if matrix.pattern.is_countable() => choose(&OnDevice { kernels, matrix }, target, options)?,
        None | Some(Layout::General) => Choice {
            design: Design::General,
            dictionary: options.dictionary == Some(true),
            reason: "no specialised layout suits the matrix".into(),
        },
        Some(_) => return Ok(None),
    };
    match encode(kernels, matrix, &choice.design, choice.dictionary)? {
        Ok((product, summary)) => Ok(Some((choice, product, summary))),
        Err(Misfit::Dictionary) if options.dictionary.is_none() => {
            plan(kernels, matrix, target, options.dictionary(false))
        }
        Err(_) => Ok(None),
    }
}

/// The general layout always fits.
pub(crate) fn encode(
    kernels: &Kernels,
    matrix: &Rows,
    design: &Design,
    has_dictionary: bool,
) -> Result<Result<(Product, Summary), Misfit>> {
    let (on_device, pattern, entries) =
        (OnDevice { kernels, matrix }, &*matrix.pattern, matrix.pattern.nnz());
    if !pattern.is_countable() && *design != Design::General {
        return Ok(Err(Misfit::Layout));
    }
    let dictionary =
        if has_dictionary && pattern.is_countable() { Dictionary::find(on_device)? } else { None };
    if has_dictionary && dictionary.is_none() {
        return Ok(Err(Misfit::Dictionary));
    }
    let items = dictionary.as_ref().map_or(&matrix.values, |it| &it.codes);
    let if_split =
        |part: &_, held: usize| (held < entries).then(|| rest::held_by(kernels, part, entries)).transpose();
    let (held, details, main) = match design {
        Design::General => {
            let part = Tiling::new(kernels, pattern)?.into_part(kernels, None, items.dtype())?;
            // SAFETY: there is an item for each entry.
            (None, explain::of_tiles(part.tiles.unwrap_or(0)), unsafe { part.filled(None, items) }?)
        }
        Design::Diagonal(diagonals) => {
            let (part, held) = diagonal::encode(on_device, diagonals, items)?;
            (Some(held), explain::of_diagonals(diagonals), part)
        }
        Design::Sliced(slicing) => {
            let outline = Outline::of(&on_device, *slicing)?;
            // SAFETY: the outline is of this pattern, and there is an item for each entry.
            let part = unsafe { sliced::encode(kernels, pattern, &outline, items) }?;
            (if_split(&part, outline.held())?, explain::of_slices(*slicing), part)
        }
        Design::Tiled(tiling) => match tiled::deal(kernels, *tiling, pattern, items)? {
            Some((part, panels, held)) => (if_split(&part, held)?, explain::of_panels(panels), part),
            None => return Ok(Err(Misfit::Layout)),
        },
    };
    // SAFETY: there is a byte and an item for each entry.
    let rest = held.map(|held| unsafe { rest::encode(kernels, pattern, held, items) }).transpose()?;
    let ((rest, split), (table, used)) =
        (rest.flatten().unzip(), dictionary.map(|it| (it.table, it.used)).unzip());
    let product = Product::new(kernels, [main].into_iter().chain(rest).collect(), table)?;
    let (layout, bytes, split_entries) = (design.layout(), product.bytes(), split.unwrap_or(0));
    Ok(Ok((product, Summary { layout, details, bytes, dictionary: used, split_entries })))
}

impl Dictionary {
    /// Starts from a sample of the values, and adds those that it lacks. `None` if they are too many, or not all finite.
    fn find(on_device: OnDevice) -> Result<Option<Self>> {
        let (OnDevice { kernels, matrix }, entries) = (on_device, on_device.nnz());
        let mut known = Vec::from_iter(sample(entries, SAMPLED_VALUES));
        loop {
            let row =
                Matrix::from_parts(known.len(), vec![0, known.len()], kernels.dtype, |columns, values| {
                    columns.iter_mut().zip(0..).for_each(|(column, index)| *column = index);
                    values.copy_from_slice(on_device.values_at(&known)?.cast());
                    Ok(())
                })?;
            let Some((table, used)) = kernels.device.install(|| layout::finite_dictionary(&row)) else {
                return Ok(None);
            };
            let table = kernels.upload::<u8>(kernels.dtype, table.cast())?;
            let (mut codes, mut missing) =
                (kernels.zeros(DType::U8, entries)?, kernels.zeros(DType::U32, 1 + SAMPLED_VALUES)?);
            let (words, room) = (matrix.words(), count(SAMPLED_VALUES));
            let args = (&matrix.values, entries, words, &table, count(used), &mut codes, &mut missing, room);
            // SAFETY: there is a code for each entry, and the table has at least one value.
            unsafe { kernels.of_rows("code_values")?.launch(Grid::covering(entries), args) }?;
            let missing = missing.buffer().to_vec::<u32>()?;
            if missing[0] == 0 {
                return Ok(Some(Self { codes, table, used }));
            }
            // Which entries are listed varies, but the dictionary that has them all does not.
            known.extend(missing[1..].iter().take(missing[0] as usize).map(|&source| source as usize - 1));
        }
    }
}
