//! The preconditioners.

mod jacobi;

pub(super) use self::jacobi::Jacobi;

/// What conjugate gradients use in place of the matrix's inverse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preconditioner {
    /// Nothing.
    None,
    /// The inverse of the diagonal, which must be positive.
    #[default]
    Jacobi,
}
