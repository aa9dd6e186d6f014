"""Integrals of sampled data, with the names and arguments of SciPy and of scikit-cuda.

Samples are a list, or an array of NumPy, PyTorch, CuPy, JAX or kernsmith with any strides. The work is done where
they are, in one pass and in float64, and the result is the same kind of array. Samples of float32 or narrower give
float32, complex ones keep their type, and all others give float64.

Positions and `dx` may be dates or durations. They are counted in `time_unit`, such as "s", "h" or "D". Without it they
are counted in their own unit, which a warning names.
"""

import operator
from typing import Any, Literal

import numpy as np

from . import _core
from ._errors import InputError
from ._times import plain_spacing
from ._values import real

__all__ = [
    "cumulative_simpson",
    "cumulative_trapezoid",
    "gen_simps_mult",
    "gen_trapz2d_mult",
    "gen_trapz_mult",
    "romb",
    "simps",
    "simpson",
    "simpson_2d",
    "simpson_weights",
    "simpson_weights_2d",
    "trapezoid",
    "trapezoid_2d",
    "trapezoid_weights",
    "trapezoid_weights_2d",
    "trapz",
    "trapz2d",
]

_Even = Literal["simpson", "avg", "first", "last"]


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1, *, time_unit: str | None = None) -> Any:
    """The trapezoid rule along `axis`, for samples at the positions `x`, or else `dx` apart."""
    x, dx = plain_spacing(x, dx, time_unit)
    return _core.integral("trapezoid", y, x, dx, axis)


def simpson(
    y: Any,
    x: Any = None,
    *,
    dx: Any = 1.0,
    axis: int = -1,
    even: _Even | None = None,
    time_unit: str | None = None,
) -> Any:
    """Simpson's rule along `axis`, for samples at the positions `x`, or else `dx` apart.

    An even number of samples leaves one interval over. By default a parabola through the last three samples covers
    it, as in SciPy. With `even="first"` or `"last"` a trapezoid covers the last or the first interval, and `"avg"`
    is the mean of those two.
    """
    x, dx = plain_spacing(x, dx, time_unit)
    return _core.integral("simpson", y, x, dx, axis, even="simpson" if even is None else even)


def romb(y: Any, dx: Any = 1.0, axis: int = -1, show: bool = False, *, time_unit: str | None = None) -> Any:
    """Romberg's method along `axis`, for 2**k + 1 samples. `show` prints the table of a single line of samples."""
    _, dx = plain_spacing(None, dx, time_unit)
    result = _core.integral("romb", y, None, dx, axis)
    if show:
        _show_table(_core.asarray(y).numpy(), dx)
    return result


def cumulative_trapezoid(
    y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None, *, time_unit: str | None = None
) -> Any:
    """The running integral by the trapezoid rule: one value for each interval, after a 0 if `initial` is 0."""
    x, dx = plain_spacing(x, dx, time_unit)
    return _core.integral("cumulative_trapezoid", y, x, dx, axis, initial)


def cumulative_simpson(
    y: Any, *, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None, time_unit: str | None = None
) -> Any:
    """The running integral by Simpson's rule. `x` must rise strictly. `initial` comes first, and is added to all."""
    x, dx = plain_spacing(x, dx, time_unit)
    return _core.integral("cumulative_simpson", y, x, dx, axis, initial)


def trapezoid_2d(z: Any, dx: float = 1.0, dy: float = 1.0) -> Any:
    """The trapezoid rule over a grid whose columns are `dx` apart and whose rows are `dy` apart."""
    return _core.integral_2d(z, real("dx", dx), real("dy", dy), None)


def simpson_2d(z: Any, dx: float = 1.0, dy: float = 1.0, *, even: _Even = "simpson") -> Any:
    """Simpson's rule over a grid whose columns are `dx` apart and whose rows are `dy` apart."""
    return _core.integral_2d(z, real("dx", dx), real("dy", dy), even)


def trapezoid_weights(
    n: int,
    *,
    x: Any = None,
    dx: float = 1.0,
    dtype: Any = float,
    like: Any = None,
    time_unit: str | None = None,
) -> Any:
    """The array whose dot product with `n` samples is their `trapezoid`.

    It is of the library and device of `like`, or else of `x`, or else of NumPy. So are the other weights.
    """
    x, dx = plain_spacing(x, dx, time_unit)
    return _core.weights(_count(n), x, real("dx", dx), None, dtype, like)


def simpson_weights(
    n: int,
    *,
    x: Any = None,
    dx: float = 1.0,
    even: _Even = "simpson",
    dtype: Any = float,
    like: Any = None,
    time_unit: str | None = None,
) -> Any:
    """The array whose dot product with `n` samples is their `simpson`."""
    x, dx = plain_spacing(x, dx, time_unit)
    return _core.weights(_count(n), x, real("dx", dx), even, dtype, like)


def trapezoid_weights_2d(
    shape: tuple[int, int], *, dx: float = 1.0, dy: float = 1.0, dtype: Any = float, like: Any = None
) -> Any:
    """The weights of `trapezoid_2d` for a grid of `shape`."""
    return _core.weights_2d(_grid(shape), real("dx", dx), real("dy", dy), None, dtype, like)


def simpson_weights_2d(
    shape: tuple[int, int],
    *,
    dx: float = 1.0,
    dy: float = 1.0,
    even: _Even = "simpson",
    dtype: Any = float,
    like: Any = None,
) -> Any:
    """The weights of `simpson_2d` for a grid of `shape`."""
    return _core.weights_2d(_grid(shape), real("dx", dx), real("dy", dy), even, dtype, like)


def trapz(x_gpu: Any, dx: float = 1.0, handle: object = None) -> Any:
    """scikit-cuda's trapezoid rule, for one line of samples. Its cuBLAS `handle` is not needed."""
    return trapezoid(_line(x_gpu), dx=dx)


def simps(x_gpu: Any, dx: float = 1.0, even: _Even = "avg", handle: object = None) -> Any:
    """scikit-cuda's Simpson's rule, for one line of samples. See `simpson` for `even`."""
    return simpson(_line(x_gpu), dx=dx, even=even)


def trapz2d(x_gpu: Any, dx: float = 1.0, dy: float = 1.0, handle: object = None) -> Any:
    """scikit-cuda's name for `trapezoid_2d`."""
    return trapezoid_2d(x_gpu, dx, dy)


def gen_trapz_mult(N: int, dtype: Any, *, like: Any = None) -> Any:
    """scikit-cuda's name for `trapezoid_weights`."""
    return trapezoid_weights(N, dtype=dtype, like=like)


def gen_simps_mult(N: int, dtype: Any, even: _Even = "avg", *, like: Any = None) -> Any:
    """scikit-cuda's name for `simpson_weights`."""
    return simpson_weights(N, even=even, dtype=dtype, like=like)


def gen_trapz2d_mult(mat_shape: tuple[int, int], dtype: Any, *, like: Any = None) -> Any:
    """scikit-cuda's name for `trapezoid_weights_2d`."""
    return trapezoid_weights_2d(mat_shape, dtype=dtype, like=like)


def _line(samples: Any) -> Any:
    shape = samples.shape if hasattr(samples, "shape") else _core.asarray(samples).shape
    if len(shape) != 1:
        raise InputError(
            f"expected one line of samples, found the shape {tuple(shape)}\n"
            "  = help: `trapezoid` and `simpson` take an axis"
        )
    return samples


def _count(n: int) -> int:
    if not 0 <= operator.index(n) < 2**63:
        raise InputError(f"there cannot be {n} samples")
    return n


def _grid(shape: tuple[int, int]) -> tuple[int, int]:
    if len(shape) != 2:
        raise InputError(f"expected the shape of a grid, found {shape}")
    return _count(shape[0]), _count(shape[1])


def _show_table(y: np.ndarray[Any, Any], dx: Any) -> None:
    if y.ndim != 1:
        print("Romberg's table is shown only for a single line of samples.")
        return
    intervals = len(y) - 1
    for row in range(intervals.bit_length()):
        step = intervals >> row
        # Column j is the method itself on panels of 2**j intervals.
        panels = (
            np.lib.stride_tricks.sliding_window_view(y[::step], 2**j + 1)[:: 2**j] for j in range(row + 1)
        )
        print(*(f"{romb(samples, dx * step).sum():8.5f}" for samples in panels))
