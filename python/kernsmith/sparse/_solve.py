"""`solve`, and the way to the library's solver that SciPy's functions share with it."""

import json
import math
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .._progress import Progress
from .._values import real
from ._input import library_of
from ._matrix import Matrix
from ._multigrid import AMG
from ._operators import Function, as_function, check_shape, element_type, matrix_or_function

_AS_SCIPY_WOULD_NOT = (
    "\n  = note: success here means the true residual `b - A @ x`. SciPy's `cg`, `minres` and `bicgstab` trust a "
    "running one, and may report success for an answer that is no better"
)


@dataclass(frozen=True)
class Solution:
    """What `solve` found, and how.

    Attributes:
        x: The solution, or else the best iterate, as the same kind of array as `b`.
        failure: None, or why the goal was not reached and what to try.
        residual: `norm(b - A @ x)`, computed afresh from `x`.
        relative_residual: That as a share of `norm(b)`.
        method: The method that ran last.
        preconditioner: Its name, or None if it was your own.
        reason: Why it was this method.
        multigrid: With "amg", its `levels` and their cost, as `kernsmith solve --explain` shows them.
    """

    x: Any
    failure: str | None
    iterations: int
    residual: float
    relative_residual: float
    method: str
    preconditioner: str | None
    reason: str
    multigrid: dict[str, Any] | None = field(repr=False)

    @property
    def converged(self) -> bool:
        """Whether the true residual meets the tolerance."""
        return self.failure is None


def solve(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    method: str = "auto",
    M: Any = "auto",
    rtol: float | None = None,
    atol: float | None = None,
    maxiter: int | None = None,
    restart: int | None = None,
    callback: Callable[[Any], object] | None = None,
    progress: Progress = None,
) -> Solution:
    """Solve `A x = b` by the method that suits `A`, as `kernsmith solve` does. A failure is also a warning.

    Args:
        A: A `Matrix`, anything that makes one, a dense matrix, a `LinearOperator`, or a function of a vector.
            Keep a `Matrix` to solve with it again: it keeps its preconditioner too.
        b: The right-hand side. A function of yours gets the same kind of array, on the same device.
        x0: The starting guess, which is not changed. The default is zero.
        method: "auto", "cg", "minres", "bicgstab" or "gmres".
        M: The preconditioner: "jacobi", "amg" or an `AMG`, None, or a stand-in for the inverse in any of the
            forms of `A`. "auto" is "jacobi" where that applies.
        rtol: With `atol`, the goal: `norm(b - A @ x) <= max(rtol * norm(b), atol)`. The default is 1e-8, or
            1e-5 in single precision.
        maxiter: The most iterations. The default is ten for each row, or for GMRES ten restarts for each row.
        restart: The iterations between the restarts of GMRES. The default is 20.
        callback: Called with a copy of each iterate, or by GMRES at each restart.
        progress: Whether to show a long solve's progress, or a function that is told of it.
    """
    if restart is not None and method in ("cg", "minres", "bicgstab"):
        raise InputError('`restart` is for the method "gmres" or "auto"')
    limit = count("maxiter", maxiter)
    solution, _ = run(
        method,
        A,
        b,
        x0,
        M,
        rtol=rtol,
        atol=atol,
        maxiter=limit,
        restart=restart,
        on_iterate=callback,
        progress=progress,
    )
    if solution.failure:
        warnings.warn(solution.failure, RuntimeWarning, stacklevel=2)
    return solution


def run(
    method: str,
    A: Any,
    b: Any,
    x0: Any,
    M: Any,
    *,
    rtol: float | None,
    atol: float | None,
    maxiter: int | None,
    on_iterate: Callable[[Any], object] | None,
    progress: Progress,
    restart: int | None = None,
    maxiter_counts_restarts: bool = False,
    shift: float = 0.0,
    on_residual: Callable[[float], object] | None = None,
) -> tuple[Solution, dict[str, Any]]:
    """The solution, with the `ending` and the `restart` length that SciPy's `info` is made from."""
    multigrid = M._options if isinstance(M, AMG) else None
    M = getattr(A, "psolve", "none") if M is None else "amg" if isinstance(M, AMG) else M
    # Multigrid takes too few products to repay a layout on the CPU, where the general one needs no memory of its own.
    is_brief = (
        isinstance(M, str) and M == "amg" and library_of(A) == "scipy.sparse" and isinstance(b, np.ndarray)
    )
    matrix = Matrix(A, layout="general") if is_brief else matrix_or_function("A", A)
    inverse = M if isinstance(M, str) else as_function(matrix_or_function("M", M))
    if isinstance(matrix, Function):
        check_shape("A", A, b)
    if isinstance(inverse, Function):
        check_shape("M", M, b)
    request = {
        "matrix": (matrix._operator, matrix._form) if isinstance(matrix, Matrix) else None,
        "is_temporary": matrix is not A,
        "operator": matrix if isinstance(matrix, Function) else None,
        "dtype": element_type(A if isinstance(matrix, Function) else None),
        "method": method,
        "preconditioner": inverse if isinstance(inverse, str) and inverse != "auto" else None,
        "multigrid": multigrid,
        "inverse": inverse if isinstance(inverse, Function) else None,
        "rtol": _tolerance("rtol", rtol),
        "atol": _tolerance("atol", atol),
        "maxiter": maxiter,
        "restart": count("restart", restart),
        "maxiter_counts_restarts": maxiter_counts_restarts,
        "shift": real("shift", shift),
        "on_iterate": on_iterate,
        "on_residual": None if on_residual is None else lambda residual: on_residual(np.float64(residual)),
    }
    x, residuals, text = _core.sparse_solve(request, b, _guess(x0, b, matrix, inverse), progress)
    found = json.loads(text)
    failure = found["failure"] + _AS_SCIPY_WOULD_NOT if found["ending"] == "rounding" else found["failure"]
    return Solution(
        x, failure, found["iterations"], *residuals, **found["choice"], multigrid=found["multigrid"]
    ), found


def count(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if not real(name, min(value, sys.maxsize)) >= 0:
        raise InputError(f"`{name}` must not be negative, but it is {value}")
    return int(min(value, sys.maxsize))


def _tolerance(name: str, value: Any) -> float | None:
    tolerance = None if value is None else real(name, value)
    return sys.float_info.max if tolerance == math.inf else tolerance


def _guess(x0: Any, b: Any, matrix: Matrix | Function, inverse: str | Function) -> Any:
    if not isinstance(x0, str):
        return x0
    if x0 == "Mb" and isinstance(inverse, Function):
        return inverse(b)
    if x0 == "Mb" and inverse == "none":
        return b
    if x0 == "Mb" and inverse == "jacobi" and isinstance(matrix, Matrix):
        return _core.asarray(b).numpy().ravel() / matrix.diagonal()
    raise InputError(
        f'`x0` must be a vector, or "Mb" with no `M`, "jacobi" or one of your own, but it is {x0!r}'
    )
