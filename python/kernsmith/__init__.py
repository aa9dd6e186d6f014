"""Write a kernel after the problem is known, compile it at run time, and run it on an NVIDIA GPU or the CPU."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._core import (
    Array,
    Cubin,
    Device,
    Elementwise,
    Event,
    Graph,
    Kernel,
    Module,
    Reduction,
    Scan,
    Source,
    Stream,
    Template,
    __version__,
    asarray,
    compile_for,
    zeros,
)
from ._errors import (
    ArgumentError,
    CompileError,
    DeviceError,
    Error,
    FileError,
    InputError,
    OutOfMemoryError,
)

__all__ = [
    "ArgumentError",
    "Array",
    "CompileError",
    "Cubin",
    "Device",
    "DeviceError",
    "Elementwise",
    "Error",
    "Event",
    "FileError",
    "Graph",
    "InputError",
    "Kernel",
    "Module",
    "OutOfMemoryError",
    "Reduction",
    "Scan",
    "Source",
    "Stream",
    "Template",
    "__version__",
    "asarray",
    "compile_for",
    "zeros",
]

# Each is imported when it is first used.
_SUBMODULES = ("ascend", "attractors", "integrate", "replay", "sparse")

if _TYPE_CHECKING:
    from . import ascend as ascend
    from . import attractors as attractors
    from . import integrate as integrate
    from . import replay as replay
    from . import sparse as sparse
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*__all__, *_SUBMODULES])
