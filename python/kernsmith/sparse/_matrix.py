"""A sparse matrix, and its products."""

import contextlib
import json
import numbers
import operator
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .. import _core
from .._errors import ArgumentError, InputError
from ._input import (
    converted,
    entries_of,
    gpu_of,
    is_csr,
    library_of,
    rows_on_gpu,
    rows_on_host,
    widened,
)


class Matrix:
    """A sparse matrix that is planned once and multiplied many times.

    SciPy's solvers take it as a `LinearOperator`. A multiple such as `2 * A` is a new matrix. For products of
    operators, wrap it with `scipy.sparse.linalg.aslinearoperator`.

    A product is the same kind of array as its vector, and has the type that NumPy would give it. Each further
    device or type of vector costs one more plan.

    Args:
        matrix: A sparse matrix or array of SciPy, CuPy or PyTorch, in any format, or a Matrix Market file. It
            is copied, and one on a GPU is planned there.
        dtype: float32, float64, complex64 or complex128. The default is the matrix's own, or float64 for
            integers.
        device: Where products run; vectors from elsewhere are copied there and back. The default is the GPU
            that holds `matrix`, or else the device of each vector.
        layout: Forces "diagonal", "blocks", "sliced", "tiled" or "general".
        dictionary: Forces or forbids storing a one-byte code for each value.
    """

    # Makes NumPy leave `x @ matrix` to us.
    __array_ufunc__ = None
    ndim = 2

    def __init__(
        self,
        matrix: Any,
        *,
        dtype: Any = None,
        device: Any = None,
        layout: str | None = None,
        dictionary: bool | None = None,
    ) -> None:
        forced, gpu = (layout, dictionary), gpu_of(matrix)
        device = gpu if device is None else device
        if gpu and str(device) in (gpu, gpu.removesuffix(":0")) and (rows := rows_on_gpu(matrix, dtype)):
            # The host sorts rows that are out of order, and names any other fault.
            with contextlib.suppress(InputError):
                self._start(
                    _core.SparseOperator.in_place(tuple(matrix.shape), rows, *forced), is_csr(matrix), forced
                )
                return
        entries, in_order = entries_of(matrix, dtype)
        self._start(_core.SparseOperator(entries, device, *forced), in_order, forced)

    def _start(
        self, operator: _core.SparseOperator, in_order: bool, forced: tuple[str | None, bool | None]
    ) -> None:
        self._operator, self._in_order, self._forced = operator, in_order, forced
        self._transposed = self._conjugated = False

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        rows, columns = self._operator.shape
        return (columns, rows) if self._transposed else (rows, columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type."""
        return np.dtype(self._operator.dtype)

    @property
    def nnz(self) -> int:
        """The number of stored entries, after repeats were summed."""
        return self._operator.nnz

    @property
    def device(self) -> _core.Device | None:
        """Where products run, or None if that follows the vectors."""
        return self._operator.device

    @property
    def T(self) -> "Matrix":
        """The transpose, as a view. It is planned on first use, with memory of its own."""
        view = object.__new__(Matrix)
        vars(view).update(vars(self), _transposed=not self._transposed)
        return view

    @property
    def H(self) -> "Matrix":
        """The conjugate transpose, as a view."""
        view = self.T
        view._conjugated = not self._conjugated
        return view

    def transpose(self) -> "Matrix":
        """`A.T`."""
        return self.T

    def adjoint(self) -> "Matrix":
        """`A.H`."""
        return self.H

    def conj(self) -> "Matrix":
        """The complex conjugate, as a view."""
        return self.H.T

    conjugate = conj

    def matvec(self, x: Any, *, alpha: complex = 1, beta: complex = 0, out: Any = None) -> Any:
        """`alpha * A @ x`, or with `out` the accumulating product `out[:] = alpha * A @ x + beta * out`.

        `x` is a vector, or a dense matrix with one in each column. `out` is row-major or column-major, and does
        not overlap `x`. It is not read when `beta` is 0.
        """
        if out is not None:
            self._operator.accumulate(x, out, _parts(alpha), _parts(beta), self._form)
            return out
        if beta != 0:
            raise InputError("`beta` scales `out`, but there is no `out`")
        return self._operator.product(x, _parts(alpha), self._form, False)

    def rmatvec(self, x: Any, *, alpha: complex = 1, beta: complex = 0, out: Any = None) -> Any:
        """`A.H @ x`, as SciPy's solvers ask for it, with the arguments of `matvec`."""
        return self.H.matvec(x, alpha=alpha, beta=beta, out=out)

    def dot(self, x: Any) -> Any:
        """`A @ x`."""
        return self @ x

    matmat, rmatmat = matvec, rmatvec

    def diagonal(self, k: int = 0) -> np.ndarray[Any, Any]:
        """The main diagonal, or the one `k` columns to its right, as a NumPy array."""
        (offsets, columns, values), (height, width) = self._arrays(), self._operator.shape
        k, rows = -k if self._transposed else k, np.repeat(np.arange(height), np.diff(offsets))
        found = rows + k == columns
        diagonal = np.zeros(max(0, min(height + min(k, 0), width - max(k, 0))), self.dtype)
        diagonal[rows[found] + min(k, 0)] = values[found]
        return diagonal.conj() if self._conjugated else diagonal

    def trace(self, offset: int = 0) -> Any:
        """The sum of `diagonal(offset)`."""
        return self.diagonal(offset).sum()

    def tocsr(self) -> Any:
        """A copy with the current values, as SciPy's `csr_array`."""
        offsets, columns, values = self._arrays()
        values = values.conj() if self._conjugated else values
        offsets = offsets.astype(np.int32 if self.nnz < 2**31 else np.int64)
        rows = import_module("scipy.sparse").csr_array(
            (values, columns, offsets), self._operator.shape, copy=True
        )
        return rows.T.tocsr() if self._transposed else rows

    def toarray(self) -> np.ndarray[Any, Any]:
        """A dense copy, as a NumPy array."""
        return np.asarray(self.tocsr().toarray())

    def explain(self) -> dict[str, Any]:
        """The `layout` that was chosen, its `bytes_per_entry`, the `reason`, and other particulars."""
        return dict(json.loads(self._operator.explain(self._form)))

    def replace_values(self, values: Any) -> bool:
        """Give the entries new values, in the views too. True if no layout had to be planned again.

        `values` is a sparse matrix with entries at some or all of this one's positions; the others become zero.
        If this one was made from sorted compressed rows, it may also be a flat array in the order of their
        `data`. Values on the matrix's GPU stay there.
        """
        if self._transposed or self._conjugated:
            raise InputError("this is a view; replace the values of the matrix that it came from")
        values = values.tocsr() if isinstance(values, Matrix) else values
        if library_of(values):
            rows = rows_on_gpu(values, self.dtype) or rows_on_host(values, self.dtype)
            return self._operator.replace_rows(tuple(values.shape), rows)
        if not self._in_order:
            raise InputError(
                "the matrix was not made from sorted compressed rows, so flat values have no order\n"
                "  = help: pass the whole sparse matrix with its new values"
            )
        # Borrowing an array twice would take as long as scattering a small matrix's values.
        if getattr(values, "dtype", None) is self.dtype and getattr(
            getattr(values, "flags", None), "c_contiguous", False
        ):
            return self._operator.replace_values(values)
        array = _core.asarray(values)
        if array.dtype == self.dtype and array.device.is_gpu:
            return self._operator.replace_values(values)
        flat = widened(values, self.dtype) if array.device.is_gpu else None
        return self._operator.replace_values(converted(array.numpy(), self.dtype) if flat is None else flat)

    def __matmul__(self, x: Any) -> Any:
        """The product with a vector, or with each column of a dense matrix."""
        return self._operator.product(x, (1.0, 0.0), self._form, False)

    def __rmatmul__(self, x: Any) -> Any:
        return self._operator.product(x, (1.0, 0.0), self.T._form, True)

    def __mul__(self, factor: complex) -> "Matrix":
        """A new matrix with every value multiplied, of the type that NumPy would give them."""
        return self._scaled(operator.mul, factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex) -> "Matrix":
        return self._scaled(operator.truediv, divisor)

    def __neg__(self) -> "Matrix":
        return self * -1

    def __add__(self, other: Any) -> Any:
        """The sum, which SciPy computes: a new matrix if `other` is sparse, and otherwise an array."""
        return self._combined(operator.add, other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._combined(operator.sub, other)

    def __rsub__(self, other: Any) -> Any:
        return self._combined(lambda own, given: given - own, other)

    def __abs__(self) -> Any:
        """The sizes of the entries, as SciPy's `csr_array`, of which its norms take sums."""
        return abs(self.tocsr())

    def _combined(self, operation: Callable[[Any, Any], Any], other: Any) -> Any:
        other = other.tocsr() if isinstance(other, Matrix) else other
        if library_of(other) != "scipy.sparse" and not isinstance(other, np.ndarray):
            return NotImplemented
        total = operation(self.tocsr(), other)
        return Matrix(total, device=self.device) if library_of(total) else total

    def _scaled(self, operation: Callable[[Any, Any], Any], number: Any) -> "Matrix":
        if not isinstance(number, numbers.Complex):
            raise ArgumentError(
                f"a matrix is scaled by a number, not by a `{type(number).__name__}`\n"
                "  = help: the product with an array is `A @ x`"
            )
        _parts(number)
        values = operation(self._arrays()[2], number.conjugate() if self._conjugated else number)
        scaled = object.__new__(Matrix)
        entries = self._operator.entries().with_values(converted(values, None))
        scaled._start(_core.SparseOperator(entries, self.device, *self._forced), self._in_order, self._forced)
        scaled._transposed, scaled._conjugated = self._form
        return scaled

    def _arrays(self) -> list[np.ndarray[Any, Any]]:
        contents = zip(self._operator.entries().contents(), ("intp", "int32", self.dtype.name), strict=True)
        return [np.frombuffer(data, dtype) for data, dtype in contents]

    def __getstate__(self) -> tuple[Any, ...]:
        return self._operator.shape, self._arrays(), self._in_order, self.device, self._forced, self._form

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, arrays, in_order, device, forced, form = state
        self._start(
            _core.SparseOperator(_core.SparseEntries(shape, *arrays), device, *forced), in_order, forced
        )
        self._transposed, self._conjugated = form

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<kernsmith.sparse.Matrix of {self.dtype}, {rows} x {columns} with {self.nnz} entries>"

    @property
    def _form(self) -> tuple[bool, bool]:
        return self._transposed, self._conjugated


def _parts(factor: Any) -> tuple[float, float]:
    try:
        number = complex(factor)
    except OverflowError:
        raise ArgumentError("the factor is too large for float64") from None
    return number.real, number.imag
