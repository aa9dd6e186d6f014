"""Turns the less common kinds of Python value into the few that the extension reads."""

import ctypes
import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._errors import ArgumentError


def plain_number(value: Any) -> complex | None:
    """A NumPy scalar as an int, float or complex, or None if `value` is none."""
    if type(value) is np.ndarray and value.ndim == 0:
        value = value[()]
    if not isinstance(value, np.generic):
        return None
    if value.dtype.kind in "biu":
        return int(value.item())
    if value.dtype.kind == "c":
        return complex(value.item())
    return float(value.item()) if value.dtype.kind == "f" or value.dtype.name == "bfloat16" else None


def real(name: str, value: Any) -> float:
    """The argument `name` as a float."""
    if isinstance(value, complex | np.complexfloating) or not hasattr(value, "__float__"):
        raise ArgumentError(f"`{name}` must be a real number, not {value!r}")
    if getattr(value, "requires_grad", False):
        raise ArgumentError(f"`{name}` requires gradients, but kernsmith has no autograd")
    try:
        return float(value)
    except OverflowError:
        raise ArgumentError(f"`{name}` is too large for float64") from None


def flat_numbers(values: Any) -> list[Any]:
    """The elements of a number, list or array, with Python's integers kept exact."""
    if isinstance(values, Sequence | numbers.Number):
        return list(np.array(values, dtype=object).flat)
    return list(_core.asarray(values).numpy().flat)


def struct_bytes(value: Any, many: bool) -> bytes | None:
    """The bytes of a struct, or if `many` of an array of them, or None if `value` is neither."""
    if not many and isinstance(value, np.ndarray) and value.dtype.names is not None:
        if value.size != 1:
            raise ArgumentError(
                f"the kernel takes one struct, but the array has {value.size}\n  = help: pass one, as `x[0]`"
            )
        value = value.flat[0]
    if isinstance(value, np.void) or (many and isinstance(value, np.ndarray)):
        return None if value.dtype.hasobject else value.tobytes()
    if isinstance(value, bytes | bytearray | ctypes.Structure | ctypes.Union | ctypes.Array):
        return bytes(value)
    return None


def record_bytes(array: object, size: int) -> np.ndarray[Any, Any] | None:
    """A structured NumPy array's memory as uint8, or None if `array` is something else."""
    if not isinstance(array, np.ndarray) or array.dtype.names is None or array.dtype.hasobject:
        return None
    if array.itemsize != size:
        raise ArgumentError(
            f"the array's items have {array.itemsize} bytes, but the kernel's struct has {size}\n"
            "  = help: give the dtype the same fields, and `align=True`"
        )
    if not array.flags.c_contiguous:
        raise ArgumentError("the array is not contiguous\n  = help: pass `numpy.ascontiguousarray(x)`")
    return array.reshape(-1).view(np.uint8)


def template_value(value: Any) -> object:
    """`value` one step nearer to numbers, strings, lists and dicts."""
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, tuple | range):
        return list(value)
    if isinstance(value, complex):
        return {"real": value.real, "imag": value.imag}
    if isinstance(value, _core.Array):
        return value.numpy()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ArgumentError(
        f"a template cannot use a `{type(value).__name__}`\n"
        "  = help: pass numbers, strings, arrays, and lists and dicts of those"
    )
