//! Building a matrix from triplets, compressed rows and `sprs`.

use std::collections::BTreeMap;

use kernsmith_runtime::DType;
use kernsmith_sparse::Matrix;

use crate::reference::*;

#[test]
fn triplets_are_sorted_and_summed_in_their_order() {
    let rng = &mut fastrand::Rng::with_seed(1);
    // The rows take every length from none to thousands, with and without repeats.
    let row = |rng: &mut fastrand::Rng| (rng.f64().powi(6) * 9000.0) as usize;
    let given: Vec<_> =
        (0..170_000).map(|_| (row(rng), rng.usize(..900), random(rng, DType::C128))).collect();
    let mut sums = BTreeMap::new();
    given
        .iter()
        .for_each(|&(row, column, value)| *sums.entry((row, column)).or_insert(Number::ZERO) += value);
    let expected: Vec<_> = sums.into_iter().map(|((row, column), sum)| (row, column, sum)).collect();
    assert!(triplets(&build([9003, 900], &given, DType::C128)) == expected);
}

#[test]
fn compressed_rows_may_be_unsorted() {
    let matrix =
        Matrix::from_csr([3, 4], &[0i64, 3, 3, 4], &[3i32, 0, 3, 1], &[1f32, 2.0, -1.0, 5.0]).unwrap();
    assert_eq!((matrix.offsets(), matrix.columns()), (&[0, 2, 2, 3][..], &[0, 3, 1][..]));
    assert_eq!(matrix.values::<f32>().unwrap(), [2.0, 0.0, 5.0]);
}

#[test]
fn bad_arrays_are_refused() {
    let from_triplets =
        |row: i64, column: i64| message(Matrix::from_triplets([2, 3], &[0, row], &[0, column], &[1.0; 2]));
    assert!(from_triplets(2, 0).contains("entry 1 has row 2, outside 0..2"));
    assert!(from_triplets(0, -1).contains("column -1"));
    assert!(from_triplets(0, 1 << 32).contains("column 4294967296"));
    assert!(message(Matrix::from_triplets([2, 2], &[0], &[0, 1], &[1.0])).contains("2 columns for 1 values"));
    assert!(message(Matrix::from_triplets([1, 1 << 31], &[0], &[0], &[1.0])).contains("past the limit"));
    let from_csr = |offsets: &[i32]| message(Matrix::from_csr([2, 2], offsets, &[0, 1], &[1.0; 2]));
    assert!(from_csr(&[0, 2]).contains("need 3 offsets"));
    assert!(from_csr(&[0, -1, 2]).contains("row 0") && from_csr(&[0, 2, 1]).contains("row 1"));
    assert!(from_csr(&[1, 1, 2]).contains("from 1 to 2"));
    let complex = build([1, 1], &[(0, 0, Number::I)], DType::C64);
    assert!(message(complex.cast(DType::F64)).contains("imaginary") && complex.asymmetry().is_some());
    assert!(message(complex.cast(DType::I32)).contains("not i32"));
    assert!(message(complex.values::<f64>()).contains("not f64"));
}

#[test]
fn narrowing_refuses_to_overflow_or_to_lose_everything() {
    let narrow =
        |values: [f64; 2]| Matrix::from_triplets([1, 2], &[0, 0], &[0, 1], &values)?.cast(DType::F32);
    assert!(message(narrow([1.0, -1e300])).contains("1e300 is too large for f32"));
    assert!(message(narrow([0.0, 1e-50])).contains("too small"));
    assert!(narrow([1.0, 1e-50]).is_ok() && narrow([f64::INFINITY, 0.0]).is_ok() && narrow([0.0; 2]).is_ok());
}

#[test]
fn asymmetry_overlooks_rounding() {
    let with = |values: [f64; 3]| {
        Matrix::from_triplets([3, 4], &[0, 1, 2], &[1, 0, 3], &values).unwrap().asymmetry()
    };
    assert_eq!(with([0.1 + 0.2, 0.3, 0.0]), None);
    assert_eq!(with([0.3, 0.31, 1e-3]), Some([1, 0]));
    assert_eq!(with([0.3, 0.31, 5.0]), Some([2, 3]));
}

#[cfg(feature = "sprs")]
#[test]
fn sprs_matrices_convert_both_ways() {
    let by_rows = sprs::CsMat::new((3, 4), vec![0, 1, 3, 4], vec![2, 0, 3, 1], vec![1.0, 2.0, 3.0, 4.0]);
    let round_trip = |view| Matrix::from_sprs(view).unwrap().to_sprs::<f64>().unwrap();
    let by_columns = by_rows.to_csc();
    assert_eq!(round_trip(by_rows.view()), by_rows);
    assert_eq!(round_trip(by_columns.view()), by_rows);
    assert_eq!(round_trip(by_rows.slice_outer(1..)).to_dense(), by_rows.slice_outer(1..).to_dense());
}
