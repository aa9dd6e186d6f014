"""Sparse products in the layout that suits each matrix, and conjugate gradients."""

import json
import numbers
import operator
import os
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from . import _core
from ._errors import ArgumentError, InputError
from ._libraries import dtype_name
from ._progress import Progress
from ._values import real

__all__ = ["Matrix", "cg"]


class Matrix:
    """A sparse matrix that is planned once and multiplied many times.

    SciPy's solvers take it as a `LinearOperator`. A multiple such as `2 * A` is a new matrix. For sums of
    operators, wrap it with `scipy.sparse.linalg.aslinearoperator`.

    A product is the same kind of array as its vector, and has the type that NumPy would give it. Each further
    device or type of vector costs one more plan.

    Args:
        matrix: A sparse matrix or array of SciPy, CuPy or PyTorch, in any format, or a Matrix Market file. It
            is copied.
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
        entries, in_order, gpu = _entries(matrix, dtype)
        self._start(entries, in_order, gpu if device is None else device, (layout, dictionary))

    def _start(
        self,
        entries: _core.SparseEntries,
        in_order: bool,
        device: Any,
        forced: tuple[str | None, bool | None],
    ) -> None:
        self._operator = _core.SparseOperator(entries, device, *forced)
        # A list, so that views share it.
        self._entries = [entries]
        self._in_order, self._forced = in_order, forced
        self._transposed = self._conjugated = False

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        rows, columns = self._entries[0].shape
        return (columns, rows) if self._transposed else (rows, columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type."""
        return np.dtype(self._entries[0].dtype)

    @property
    def nnz(self) -> int:
        """The number of stored entries, after repeats were summed."""
        return self._entries[0].nnz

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

    def matvec(self, x: Any, *, alpha: complex = 1, beta: complex = 0, out: Any = None) -> Any:
        """`alpha * A @ x`, or with `out` the accumulating product `out[:] = alpha * A @ x + beta * out`.

        `out` is a contiguous vector that does not overlap `x`. It is not read when `beta` is 0.
        """
        if out is not None:
            self._operator.accumulate(x, out, _parts(alpha), _parts(beta), self._form)
            return out
        if beta != 0:
            raise InputError("`beta` scales `out`, but there is no `out`")
        return self._operator.product(x, _parts(alpha), self._form, False)

    def rmatvec(self, x: Any) -> Any:
        """`A.H @ x`, as SciPy's solvers ask for it."""
        return self.H @ x

    def dot(self, x: Any) -> Any:
        """`A @ x`."""
        return self @ x

    matmat, rmatmat = dot, rmatvec

    def diagonal(self) -> np.ndarray[Any, Any]:
        """The main diagonal, as a NumPy array."""
        offsets, columns, values = self._arrays()
        found = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)) == columns
        diagonal = np.zeros(min(self.shape), self.dtype)
        diagonal[columns[found]] = values[found]
        return diagonal.conj() if self._conjugated else diagonal

    def explain(self) -> dict[str, Any]:
        """The `layout` that was chosen, its `bytes_per_entry`, the `reason`, and other particulars."""
        return dict(json.loads(self._operator.explain(self._form)))

    def replace_values(self, values: Any) -> bool:
        """Give the entries new values, in the views too. True if no layout had to be planned again.

        `values` is a sparse matrix with its entries at the same positions. If this one was made from sorted
        compressed rows, it may also be a flat array in the order of their `data`.
        """
        if self._transposed or self._conjugated:
            raise InputError("this is a view; replace the values of the matrix that it came from")
        if _library_of(values):
            entries = _entries(values, self.dtype)[0]
        elif self._in_order:
            entries = self._entries[0].with_values(_values(_core.asarray(values).numpy(), self.dtype))
        else:
            raise InputError(
                "the matrix was not made from sorted compressed rows, so flat values have no order\n"
                "  = help: pass the whole sparse matrix with its new values"
            )
        kept = self._operator.replace(entries)
        self._entries[0] = entries
        return kept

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

    def _scaled(self, operation: Callable[[Any, Any], Any], number: Any) -> "Matrix":
        if not isinstance(number, numbers.Complex):
            raise ArgumentError(
                f"a matrix is scaled by a number, not by a `{type(number).__name__}`\n"
                "  = help: the product with an array is `A @ x`"
            )
        _parts(number)
        values = operation(self._arrays()[2], number.conjugate() if self._conjugated else number)
        scaled = object.__new__(Matrix)
        entries = self._entries[0].with_values(_values(values, None))
        scaled._start(entries, self._in_order, self.device, self._forced)
        scaled._transposed, scaled._conjugated = self._form
        return scaled

    def _arrays(self) -> list[np.ndarray[Any, Any]]:
        contents = zip(self._entries[0].contents(), ("intp", "int32", self.dtype.name), strict=True)
        return [np.frombuffer(data, dtype) for data, dtype in contents]

    def __getstate__(self) -> tuple[Any, ...]:
        return self._entries[0].shape, self._arrays(), self._in_order, self.device, self._forced, self._form

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, arrays, in_order, device, forced, form = state
        self._start(_core.SparseEntries(shape, *arrays), in_order, device, forced)
        self._transposed, self._conjugated = form

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<kernsmith.sparse.Matrix of {self.dtype}, {rows} x {columns} with {self.nnz} entries>"

    @property
    def _form(self) -> tuple[bool, bool]:
        return self._transposed, self._conjugated


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    progress: Progress = None,
) -> tuple[Any, int]:
    """Solve `A x = b` by conjugate gradients, for a symmetric or Hermitian positive definite `A`.

    Args:
        A: A `Matrix`, anything that makes one, a NumPy array or a `LinearOperator`. Keep a `Matrix` to solve
            with it again.
        b: The right-hand side. The solution is the same kind of array.
        x0: The starting guess, which is not changed. The default is zero.
        rtol: With `atol`, the goal: `norm(b - A @ x) <= max(rtol * norm(b), atol)`, by the true residual.
        maxiter: The most iterations. The default is ten for each row.
        M: None, "jacobi" for the inverse of the diagonal, or a preconditioner as SciPy takes it.
        callback: Called with each iterate. This, or an operator or preconditioner of your own, needs every
            iterate in Python, so then SciPy's slower loop runs over our product, on NumPy arrays.
        progress: Whether to show a long solve's progress, or a function that is told of it.

    Returns:
        `(x, info)`. `info` is 0 on success, the number of iterations if the goal was not reached, and -1
        after a breakdown, whose reason is a warning. Without success `x` is the best iterate.
    """
    if isinstance(A, np.ndarray):
        A = import_module("scipy.sparse").csr_array(A)
    matrix = A if hasattr(A, "matvec") else Matrix(A)
    jacobi = isinstance(M, str)
    if jacobi and M != "jacobi":
        raise InputError(f'there is no preconditioner {M!r}: expected "jacobi", None or an operator')
    maxiter = None if maxiter is None else int(min(maxiter, sys.maxsize))
    if maxiter is not None and maxiter < 0:
        raise InputError(f"`maxiter` must not be negative, but it is {maxiter}")
    rtol, atol = real("rtol", rtol), real("atol", atol)
    if callback is not None or not (M is None or jacobi) or not isinstance(matrix, Matrix):
        if jacobi and not isinstance(matrix, Matrix):
            raise InputError('"jacobi" needs the diagonal, which an operator does not give')
        M = import_module("scipy.sparse").diags(1 / matrix.diagonal()) if jacobi else M
        b, x0 = (it if it is None or isinstance(it, str) else _core.asarray(it).numpy() for it in (b, x0))
        solve = import_module("scipy.sparse.linalg").cg
        x, info = solve(matrix, b, x0, rtol=rtol, atol=atol, maxiter=maxiter, M=M, callback=callback)
        return x, info
    if isinstance(x0, str) and x0 == "Mb" and M is None:
        x0 = b
    x, info, breakdown = matrix._operator.solve(b, x0, matrix._form, (rtol, atol, maxiter, jacobi), progress)
    if breakdown:
        warnings.warn(breakdown, RuntimeWarning, stacklevel=2)
    return x, info


def _parts(factor: Any) -> tuple[float, float]:
    try:
        number = complex(factor)
    except OverflowError:
        raise ArgumentError("the factor is too large for float64") from None
    return number.real, number.imag


def _library_of(matrix: Any) -> str | None:
    for name in ("scipy.sparse", "cupyx.scipy.sparse"):
        if name in sys.modules and sys.modules[name].issparse(matrix):
            return name
    torch = sys.modules.get("torch")
    return "torch" if torch and isinstance(matrix, torch.Tensor) and matrix.layout != torch.strided else None


def _entries(matrix: Any, dtype: Any) -> tuple[_core.SparseEntries, bool, str | None]:
    """The matrix on the host, whether its values came in our order, and the GPU that held it."""
    if isinstance(matrix, str | os.PathLike):
        return _core.SparseEntries.read(matrix, dtype), False, None
    library = _library_of(matrix)
    if library is None:
        raise ArgumentError(
            f"expected a sparse matrix or a Matrix Market file, found a `{type(matrix).__name__}`\n"
            "  = help: `scipy.sparse.csr_array` converts a dense one"
        )
    if len(matrix.shape) != 2:
        raise InputError(f"a matrix has two axes, but this has the shape {tuple(matrix.shape)}")
    if library == "torch":
        gpu = str(matrix.device) if matrix.is_cuda else None
        is_csr, (offsets, columns, values) = (
            matrix.layout == sys.modules["torch"].sparse_csr,
            _torch_rows(matrix),
        )
    else:
        gpu = None if library == "scipy.sparse" else f"cuda:{matrix.data.device.id}"
        is_csr, matrix = matrix.format == "csr", matrix.get() if gpu else matrix
        if matrix.format == "coo":
            # `tocsr` sums repeats in the values' own type, which may be too narrow.
            dtype = _values(matrix.data[:0], dtype).dtype
            wide = matrix.data.astype(np.promote_types(matrix.dtype, dtype), copy=False)
            matrix = type(matrix)((wide, (matrix.row, matrix.col)), shape=matrix.shape)
        rows = matrix.tocsr()
        offsets, columns, values = rows.indptr, rows.indices[: rows.nnz], rows.data[: rows.nnz]
    columns = np.ascontiguousarray(columns, np.int32 if columns.dtype == np.int32 else np.int64)
    offsets = np.ascontiguousarray(offsets, np.int64)
    entries = _core.SparseEntries(tuple(matrix.shape), offsets, columns, _values(values, dtype))
    return entries, is_csr and entries.in_order, gpu


def _torch_rows(tensor: Any) -> tuple[Any, Any, Any]:
    if tensor.requires_grad:
        raise ArgumentError(
            "the matrix requires gradients, and there is no autograd\n  = help: pass `matrix.detach()`"
        )
    if tensor.dense_dim():
        raise InputError("a hybrid tensor is no sparse matrix: its values must be numbers")
    torch, tensor = sys.modules["torch"], tensor.cpu()
    if tensor.layout == torch.sparse_csr:
        offsets, columns, values = (
            tensor.crow_indices().numpy(),
            tensor.col_indices().numpy(),
            tensor.values(),
        )
    else:
        # Not `coalesce`, which sums repeats in the values' own type.
        tensor = tensor.to_sparse()
        order = tensor._indices()[0].argsort(stable=True)
        (rows, columns), values = tensor._indices()[:, order].numpy(), tensor._values()[order]
        offsets = np.searchsorted(rows, np.arange(tensor.shape[0] + 1))
    values = values.resolve_conj()
    return offsets, columns, (values.float() if values.dtype == torch.bfloat16 else values).numpy()


def _values(values: np.ndarray[Any, Any], dtype: Any) -> np.ndarray[Any, Any]:
    if dtype is None:
        dtype = np.promote_types(values.dtype, np.float32) if values.dtype.kind in "fc" else np.float64
    converted = np.dtype(dtype_name(dtype))
    if values.dtype.kind == "c" and converted.kind != "c":
        raise ArgumentError(f"the values are complex, and {converted} would lose their imaginary parts")
    try:
        with np.errstate(over="raise"):
            return np.ascontiguousarray(values, converted)
    except FloatingPointError:
        raise InputError(f"a value is too large for {converted}") from None
