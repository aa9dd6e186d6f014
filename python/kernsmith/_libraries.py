"""What the extension needs to know of NumPy, PyTorch, CuPy and JAX. None but NumPy is imported for a check."""

import sys
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _core
from ._errors import ArgumentError, InputError


def library_of(value: object) -> str:
    """Whose array `value` is, or the protocol that it speaks, or "" if it is no array."""
    if _is_instance(value, "numpy.ma", "MaskedArray"):
        raise ArgumentError("the array has a mask\n  = help: pass `array.filled(value)`")
    for library, name in ("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array"):
        if _is_instance(value, library, name):
            return library
    if isinstance(value, np.generic):
        return ""
    if hasattr(value, "__dlpack__"):
        return "dlpack"
    return "cuda" if hasattr(value, "__cuda_array_interface__") else ""


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def using_cuda() -> list[str]:
    """The libraries that may have a current stream."""
    torch = ["torch"] if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized() else []
    # An older CuPy cannot be asked, and is no error until one of its arrays is passed.
    cupy_major = int(getattr(sys.modules.get("cupy"), "__version__", "0").split(".")[0])
    return torch + (["cupy"] if cupy_major >= 13 else [])


def device_name(device: Any) -> str:
    if _is_instance(device, "torch", "device"):
        if device.type == "cuda" and device.index is None:
            return f"cuda:{sys.modules['torch'].cuda.current_device()}"
        return "cpu" if device.type == "cpu" else str(device)
    if _is_instance(device, "cupy.cuda", "Device"):
        return f"cuda:{device.id}"
    if _is_instance(device, "jax", "Device"):
        return f"cuda:{device.local_hardware_id}" if device.platform == "gpu" else str(device.platform)
    raise ArgumentError(f'{device!r} is no device\n  = help: pass "cpu", "cuda", "cuda:N" or a Device')


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    if _is_instance(stream, "torch.cuda", "Stream"):
        return int(stream.cuda_stream)
    if _is_instance(stream, "cupy.cuda.stream", "_BaseStream"):
        return int(stream.ptr)
    raise ArgumentError(f"{stream!r} is no stream\n  = help: pass a stream of kernsmith, PyTorch or CuPy")


def dtype_name(dtype: Any) -> str:
    if _is_instance(dtype, "torch", "dtype") or (isinstance(dtype, str) and dtype == "bfloat16"):
        return str(dtype).removeprefix("torch.")
    try:
        dtype = np.dtype(dtype)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{dtype!r} is no element type") from error
    if not dtype.isnative:
        raise ArgumentError(
            f"{dtype} has another machine's byte order\n  = help: convert with `.astype('{dtype.name}')`"
        )
    return str(dtype.name)


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        scalar: type[np.generic] = import_module("ml_dtypes").bfloat16
    except ImportError as error:
        raise InputError("NumPy has no bfloat16\n  = help: run `pip install ml_dtypes`") from error
    return np.dtype(scalar)


def readable(value: Any, dtype: str | None, for_graph: bool) -> np.ndarray[Any, Any]:
    """`value` as a NumPy array that kernels can address, copied only if it must be."""
    array = _addressable(value, dtype)
    # A number keeps its value in a graph, but an array must be the caller's own memory.
    if for_graph and array.size and not np.isscalar(value) and not np.may_share_memory(array, value):
        raise InputError(
            f"a graph would replay a copy of this `{type(value).__name__}`, and not see later changes to it\n"
            f"  = help: convert it before recording, with `x = numpy.array(x, '{array.dtype.name}')`"
        )
    return array


def _addressable(value: Any, dtype: str | None) -> np.ndarray[Any, Any]:
    try:
        if dtype is not None and np.dtype(dtype).kind != "c" and np.iscomplexobj(value):
            raise TypeError(f"{dtype} has no room for the imaginary part of a complex number")
        array = np.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise ArgumentError(f"cannot make an array of a `{type(value).__name__}`: {error}") from error
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        raise ArgumentError(
            f"expected numbers, found a `{type(value).__name__}` with elements of {array.dtype}"
        )
    if array.dtype.isnative and array.flags.aligned and not any(s % array.itemsize for s in array.strides):
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def number_as(value: Any, dtype: str) -> Any:
    """A number as NumPy would store it in an array of `dtype`."""
    return _addressable(value.item() if isinstance(value, np.generic) else value, dtype).item()


def numpy_view(interface: dict[str, Any], dtype: str, owner: object) -> np.ndarray[Any, Any]:
    view = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
    return view.view(numpy_dtype(dtype)) if dtype == "bfloat16" else view


def share_memory(*arrays: tuple[int, int, list[int], list[int]]) -> bool:
    """Whether two arrays have a byte in common, from each one's address, item size, shape and strides.

    Nothing is read, so the addresses may be a GPU's.
    """
    views = []
    for address, size, shape, strides in arrays:
        interface = {
            "version": 3,
            "data": (address, True),
            "typestr": f"|V{size}",
            "shape": tuple(shape),
            "strides": tuple(stride * size for stride in strides),
        }
        views.append(np.asarray(SimpleNamespace(__array_interface__=interface)))
    return np.shares_memory(views[0], views[1])


def reshaped(size: int, shape: tuple[Any, ...]) -> tuple[int, ...]:
    """The arguments of `reshape` as NumPy reads them, on elements that take no memory."""
    try:
        return tuple(np.empty(size, np.dtype([])).reshape(*shape).shape)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error


def converted(array: np.ndarray[Any, Any], dtype: Any, copy: bool | None) -> np.ndarray[Any, Any]:
    return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)


def unpickle(elements: np.ndarray[Any, Any], device: str) -> _core.Array:
    return _core.asarray(elements, device=device)


def torch_capsule(tensor: Any) -> object:
    """Unlike `__dlpack__`, this orders no streams and takes a tensor of any GPU."""
    return import_module("torch.utils.dlpack").to_dlpack(tensor)


def torch_stream(ordinal: int) -> int:
    return int(sys.modules["torch"].cuda.current_stream(ordinal).cuda_stream)


def to_numpy(array: _core.Array) -> Any:
    return array.numpy() if array.ndim else array.numpy()[()]


def to_torch(array: _core.Array) -> Any:
    return sys.modules["torch"].from_dlpack(array)


def to_cupy(array: _core.Array) -> Any:
    cupy = sys.modules["cupy"]
    with cupy.cuda.Device(array.__dlpack_device__()[1]):
        return cupy.from_dlpack(array)


def to_jax(array: _core.Array) -> Any:
    return sys.modules["jax"].numpy.from_dlpack(array)
