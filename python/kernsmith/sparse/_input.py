"""The sparse matrices of SciPy, CuPy and PyTorch, as arrays of compressed rows."""

import os
import sys
from typing import Any

import numpy as np

from .. import _core
from .._errors import ArgumentError, InputError
from .._libraries import dtype_name

DTYPES = ("float32", "float64", "complex64", "complex128")


def library_of(matrix: Any) -> str | None:
    for name in ("scipy.sparse", "cupyx.scipy.sparse"):
        if name in sys.modules and sys.modules[name].issparse(matrix):
            return name
    torch = sys.modules.get("torch")
    return "torch" if torch and isinstance(matrix, torch.Tensor) and matrix.layout != torch.strided else None


def gpu_of(matrix: Any) -> str | None:
    """The GPU that holds a sparse matrix."""
    match library_of(matrix):
        case "torch" if matrix.is_cuda:
            return str(matrix.device)
        case "cupyx.scipy.sparse":
            return f"cuda:{matrix.data.device.id}"
    return None


def is_csr(matrix: Any) -> bool:
    if library_of(matrix) == "torch":
        return bool(matrix.layout == sys.modules["torch"].sparse_csr)
    return bool(matrix.format == "csr")


def rows_on_gpu(matrix: Any, dtype: Any) -> tuple[Any, Any, Any] | None:
    """The offsets, columns and values of a matrix on a GPU, unless the host has to convert or to check it."""
    if gpu_of(matrix) is None or len(matrix.shape) != 2:
        return None
    if library_of(matrix) == "torch":
        torch = sys.modules["torch"]
        if matrix.requires_grad or matrix.dense_dim():
            return None
        rows, given = matrix, matrix._nnz()
        if not is_csr(matrix):
            rows = matrix.to_sparse().coalesce().to_sparse_csr()
            given = matrix._nnz() if matrix.layout == torch.sparse_coo else rows._nnz()
        parts = (rows.crow_indices(), rows.col_indices(), rows.values().resolve_conj())
        offsets, columns, values = (part.contiguous() for part in parts)
    elif matrix.dtype.name in DTYPES:
        rows, given = matrix.tocsr(), matrix.nnz
        offsets, columns, values = rows.indptr, rows.indices, rows.data
    else:
        return None
    # Those libraries sum repeats in no fixed order, and in the values' own type.
    values = widened(values, dtype) if 0 < given == len(values) else None
    return None if values is None else (offsets, columns, values)


def widened(values: Any, dtype: Any) -> Any:
    """An array in the matrix's type on its own device, or None if that could lose something."""
    own = str(getattr(values, "dtype", None)).removeprefix("torch.")
    if own not in (*DTYPES, "int32", "int64"):
        return None
    target = dtype_name(dtype) if dtype is not None else own if own in DTYPES else "float64"
    if target not in DTYPES or not np.can_cast(own, target):
        return None
    if own == target:
        return values
    if hasattr(values, "astype"):
        return values.astype(target)
    return values.to(getattr(sys.modules["torch"], target)) if hasattr(values, "to") else None


def rows_on_host(matrix: Any, dtype: Any) -> tuple[Any, Any, Any]:
    """The offsets, columns and values of a sparse matrix, as contiguous NumPy arrays."""
    library = library_of(matrix)
    if library is None:
        raise ArgumentError(
            f"expected a sparse matrix or a Matrix Market file, found a `{type(matrix).__name__}`\n"
            "  = help: `scipy.sparse.csr_array` converts a dense one"
        )
    if len(matrix.shape) != 2:
        raise InputError(f"a matrix has two axes, but this has the shape {tuple(matrix.shape)}")
    if library == "torch":
        offsets, columns, values = _torch_rows(matrix)
    else:
        matrix = matrix.get() if gpu_of(matrix) else matrix
        if matrix.format == "coo":
            # `tocsr` sums repeats in the values' own type, which may be too narrow.
            dtype = converted(matrix.data[:0], dtype).dtype
            wide = matrix.data.astype(np.promote_types(matrix.dtype, dtype), copy=False)
            matrix = type(matrix)((wide, (matrix.row, matrix.col)), shape=matrix.shape)
        rows = matrix.tocsr()
        offsets, columns, values = rows.indptr, rows.indices[: rows.nnz], rows.data[: rows.nnz]
    offsets, columns = (
        np.ascontiguousarray(it, np.int32 if it.dtype == np.int32 else np.int64) for it in (offsets, columns)
    )
    return offsets, columns, converted(values, dtype)


def entries_of(matrix: Any, dtype: Any) -> tuple[_core.SparseEntries, bool]:
    """A sparse matrix or a file on the host, and whether its values came in our order."""
    if isinstance(matrix, str | os.PathLike):
        return _core.SparseEntries.read(matrix, dtype), False
    offsets, columns, values = rows_on_host(matrix, dtype)
    entries = _core.SparseEntries(tuple(matrix.shape), offsets.astype(np.int64, copy=False), columns, values)
    return entries, is_csr(matrix) and entries.in_order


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


def converted(values: np.ndarray[Any, Any], dtype: Any) -> np.ndarray[Any, Any]:
    if dtype is None:
        dtype = np.promote_types(values.dtype, np.float32) if values.dtype.kind in "fc" else np.float64
    target = np.dtype(dtype_name(dtype))
    if values.dtype.kind == "c" and target.kind != "c":
        raise ArgumentError(f"the values are complex, and {target} would lose their imaginary parts")
    try:
        with np.errstate(over="raise"):
            return np.ascontiguousarray(values, target)
    except FloatingPointError:
        raise InputError(f"a value is too large for {target}") from None
