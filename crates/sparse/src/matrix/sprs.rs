//! Conversions to and from the matrices of the `sprs` crate.

use sprs::{CsMat, CsMatViewI, SpIndex};

use crate::{Matrix, Result, Scalar};

impl Matrix {
    /// A copy of a `sprs` matrix that is stored by rows or by columns. Pass `matrix.view()`.
    pub fn from_sprs<T: Scalar, I: SpIndex, P: SpIndex>(matrix: CsMatViewI<'_, T, I, P>) -> Result<Self> {
        let offsets: Vec<_> = matrix.proper_indptr().iter().map(|offset| offset.index()).collect();
        let indices: Vec<_> = matrix.indices().iter().map(|index| index.index()).collect();
        let shape = [matrix.outer_dims(), matrix.inner_dims()];
        let stored = Self::from_csr(shape, &offsets, &indices, matrix.data())?;
        if matrix.is_csr() { Ok(stored) } else { stored.transpose() }
    }

    /// A copy as a `sprs` matrix stored by rows, if the element type is `T`.
    pub fn to_sprs<T: Scalar>(&self) -> Result<CsMat<T>> {
        let columns = self.columns().iter().map(|&column| column as usize).collect();
        Ok(CsMat::new(self.shape.into(), self.offsets().to_vec(), columns, self.values()?.to_vec()))
    }
}
