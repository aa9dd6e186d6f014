"""What a solver takes as a matrix or a preconditioner, as functions of a vector."""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import ArgumentError, InputError
from .._libraries import dtype_name
from ._input import library_of
from ._matrix import Matrix


class Function(NamedTuple):
    """A linear map that the solver calls."""

    apply: Callable[[Any], Any]
    # It takes a `kernsmith.Array` on the device of the solve, and not the kind of array that b is.
    is_native: bool

    def __call__(self, vector: Any) -> Any:
        return self.apply(_core.asarray(vector) if self.is_native else vector)


def matrix_or_function(name: str, given: Any) -> Matrix | Function:
    """The argument `name`, which stands for a square matrix."""
    if isinstance(given, Matrix):
        return given
    if isinstance(given, np.ndarray | list):
        return Matrix(import_module("scipy.sparse").csr_array(np.atleast_2d(np.asarray(given))))
    if library_of(given) or isinstance(given, str | os.PathLike):
        return Matrix(given)
    linalg = sys.modules.get("scipy.sparse.linalg")
    if linalg and isinstance(given, linalg.LinearOperator):
        return Function(lambda vector: given.matvec(vector.numpy()), True)
    if hasattr(given, "matvec"):
        return Function(given.matvec, False)
    if callable(given):
        return Function(given, False)
    if hasattr(given, "__matmul__"):
        return Function(lambda vector: given @ vector, False)
    raise ArgumentError(
        f"`{name}` must be a matrix, an operator or a function, but it is a `{type(given).__name__}`"
    )


def as_function(linear: Matrix | Function) -> Function:
    return Function(linear.matvec, True) if isinstance(linear, Matrix) else linear


def check_shape(name: str, given: Any, b: Any) -> None:
    """A function states no shape, and then its results are checked."""
    shape, rows = getattr(given, "shape", None), (np.shape(b) or (1,))[0]
    if shape is not None and tuple(shape) != (rows, rows):
        raise InputError(f"`{name}` has the shape {tuple(shape)}, but b has {rows} elements")


def element_type(given: Any) -> str | None:
    dtype = getattr(given, "dtype", None)
    return None if dtype is None else dtype_name(dtype)


def check_symmetry(name: str, linear: Matrix | Function, b: Any) -> None:
    """Compares `(A b)* (A b)` with `b* A (A b)`, which differ for almost every b unless A is Hermitian."""
    apply = as_function(linear)
    image = apply(b)
    start, once, twice = (_core.asarray(it).numpy().ravel() for it in (b, image, apply(image)))
    rounding = np.sqrt(np.finfo(np.result_type(twice, np.float32)).eps)
    if abs(np.vdot(once, once) - np.vdot(start, twice)) > rounding * np.linalg.norm(start) * np.linalg.norm(
        twice
    ):
        raise InputError(f"`{name}` is not symmetric or Hermitian\n  = help: use `gmres` or `bicgstab`")
