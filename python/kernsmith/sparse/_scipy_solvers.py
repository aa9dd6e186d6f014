"""The solvers that have SciPy's names, arguments, defaults and `info`."""

import warnings
from collections.abc import Callable
from typing import Any

from .._errors import InputError
from .._progress import Progress
from .._values import real
from ._operators import check_symmetry, matrix_or_function
from ._solve import Solution, count, run

Callback = Callable[[Any], object] | None


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    progress: Progress = None,
) -> tuple[Any, int]:
    """Solve `A x = b` by conjugate gradients, for a symmetric or Hermitian `A` that is definite, of either sign.

    Args:
        A: A `Matrix`, anything that makes one, a dense matrix, a `LinearOperator`, or a function of a vector.
            Keep a `Matrix` to solve with it again: it keeps its preconditioner too.
        b: The right-hand side. The solution is the same kind of array, and a function of yours gets that kind.
        x0: The starting guess, which is not changed. The default is zero.
        rtol: With `atol`, the goal: `norm(b - A @ x) <= max(rtol * norm(b), atol)`, by the true residual.
        maxiter: The most iterations. The default is ten for each row.
        M: The preconditioner: None, "jacobi", "amg" or an `AMG`, or a stand-in for the inverse in any of the
            forms of `A`.
        callback: Called with a copy of each iterate.
        progress: Whether to show a long solve's progress, or a function that is told of it.

    Returns:
        `(x, info)`. `info` is 0 on success, the number of iterations if the goal was not reached, and -1
        after a breakdown. Without success `x` is the best iterate, and any cause but `maxiter` is a warning.
    """
    goal = _goal(rtol, atol, maxiter)
    return _result(*run("cg", A, b, x0, M, on_iterate=callback, progress=progress, **goal))


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    progress: Progress = None,
) -> tuple[Any, int]:
    """Solve `A x = b` by BiCGSTAB, for any square `A`. The arguments and the result are those of `cg`."""
    goal = _goal(rtol, atol, maxiter)
    return _result(*run("bicgstab", A, b, x0, M, on_iterate=callback, progress=progress, **goal))


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
    progress: Progress = None,
) -> tuple[Any, int]:
    """Solve `(A - shift * I) x = b` by MINRES, for a symmetric or Hermitian `A` that need not be definite.

    The other arguments and the result are those of `cg`.

    Args:
        M: It must be definite. "jacobi" takes the absolute values of the diagonal of `A`.
        show: Prints the iterations and the residual at the end.
        check: Raises `ValueError` if a test with `b` shows that `A` or `M` is not symmetric or Hermitian.
    """
    if check:
        check_symmetry("A", matrix_or_function("A", A), b)
        if hasattr(M, "shape") or callable(M):
            check_symmetry("M", matrix_or_function("M", M), b)
    goal = _goal(rtol, atol, maxiter)
    solution, found = run("minres", A, b, x0, M, shift=shift, on_iterate=callback, progress=progress, **goal)
    if show:
        ending = solution.failure or f"converged in {solution.iterations} iteration(s)"
        print(
            f"minres: {ending}\nresidual: {solution.residual:.2e}, or {solution.relative_residual:.2e} of |b|"
        )
    return _result(solution, found)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
    progress: Progress = None,
) -> tuple[Any, int]:
    """Solve `A x = b` by restarted GMRES, for any square `A`. The other arguments are those of `cg`.

    Args:
        restart: The iterations of a cycle, each of which keeps a vector. The default is 20.
        maxiter: The most cycles. The default is ten for each row.
        M: It is applied on the right, so the residual that falls is that of `A x = b` itself.
        callback_type: What `callback` gets. "x" is the iterate after each cycle, and "pr_norm" the relative
            residual after each iteration. "legacy", the default, is "pr_norm" with `maxiter` counting iterations.

    Returns:
        `(x, info)` as for `cg`, but a positive `info` counts what `maxiter` counts.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise InputError(
            f'there is no `callback_type` {callback_type!r}: expected "x", "pr_norm" or "legacy"'
        )
    if callback is not None and callback_type is None:
        message = "`gmres` was called without specifying `callback_type`, so `maxiter` counts iterations, not cycles"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    in_cycles = callback is None or callback_type in ("x", "pr_norm")
    solution, found = run(
        "gmres",
        A,
        b,
        x0,
        M,
        restart=restart,
        maxiter_counts_restarts=in_cycles,
        on_iterate=callback if callback_type == "x" else None,
        on_residual=None if callback_type == "x" else callback,
        progress=progress,
        **_goal(rtol, atol, maxiter),
    )
    return _result(solution, found, found["restart"] if in_cycles else 1)


def _goal(rtol: Any, atol: Any, maxiter: Any) -> dict[str, Any]:
    return {"rtol": real("rtol", rtol), "atol": real("atol", atol), "maxiter": count("maxiter", maxiter)}


def _result(solution: Solution, found: dict[str, Any], unit: int = 1) -> tuple[Any, int]:
    if solution.failure is None:
        return solution.x, 0
    if found["ending"] != "limit":
        warnings.warn(solution.failure, RuntimeWarning, stacklevel=3)
    return solution.x, -1 if found["ending"] == "breakdown" else max(1, -(-solution.iterations // unit))
