//! Rebuilding a circuit with few regulators from its truth table, however it was written.

use kernsmith_runtime::CancelToken;

use super::cover::{Cube, cover, intersection};
use super::factor::factor;
use super::{Builder, Circuit, Signal, Simulator, plane_table};

/// Enough for 14 Boolean or 9 three-level regulators.
const MOST_ROWS: usize = 20_000;

/// A circuit that equals `written` wherever its inputs are the planes of variables with these `levels`, and
/// is no larger. Once cancelled, it is `written` itself.
pub(crate) fn minimise(written: Circuit, levels: &[u8], cancel: &CancelToken) -> Circuit {
    match synthesise(&written, levels, cancel) {
        Some(rebuilt) if rebuilt.gates.len() < written.gates.len() => rebuilt,
        _ => written,
    }
}

fn synthesise(written: &Circuit, levels: &[u8], cancel: &CancelToken) -> Option<Circuit> {
    let rows = levels.iter().try_fold(1, |rows: usize, &levels| rows.checked_mul(levels.into()))?;
    if rows > MOST_ROWS || 2 * written.inputs > Cube::BITS as usize || written.gates.len() < 2 {
        return None;
    }
    let mut planes = plane_table(levels, rows.div_ceil(64));
    let in_use = planes.pop()?;
    let complement = |bits: &[u64]| bits.iter().zip(&in_use).map(|(bits, in_use)| !bits & in_use).collect();
    let literals: Vec<Vec<u64>> =
        planes.iter().flat_map(|plane| [plane.clone(), complement(plane)]).collect();

    let mut builder = Builder::new(written.inputs);
    let inputs = builder.inputs();
    let as_written = builder.append(written, &inputs);
    let mut outputs = Vec::new();
    for (table, as_written) in truth_tables(written, &planes, in_use.len(), cancel)?.iter().zip(as_written) {
        cancel.check().ok()?;
        let on = intersection(table, &in_use);
        let off: Vec<u64> = complement(&on);
        let direct = cover(&literals, &on, &off).map(|cubes| factor(&mut builder, &cubes));
        let inverse = cover(&literals, &off, &on).map(|cubes| !factor(&mut builder, &cubes));
        let size = |signal: &Signal| builder.finish(&[*signal]).gates.len();
        outputs.push([direct, inverse, Some(as_written)].into_iter().flatten().min_by_key(size)?);
    }
    Some(builder.finish(&outputs))
}

fn truth_tables(
    circuit: &Circuit,
    planes: &[Vec<u64>],
    words: usize,
    cancel: &CancelToken,
) -> Option<Vec<Vec<u64>>> {
    let mut simulator = Simulator::<1>::new(circuit);
    let mut tables = vec![Vec::with_capacity(words); circuit.outputs.len()];
    for word in 0..words {
        cancel.check().ok()?;
        simulator.run(&planes.iter().map(|plane| [plane[word]]).collect::<Vec<_>>());
        tables.iter_mut().enumerate().for_each(|(output, table)| table.push(simulator.output(output)[0]));
    }
    Some(tables)
}
