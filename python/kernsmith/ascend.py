"""Tiling layouts and replay sources for Huawei's Ascend C operators.

Nothing here was run on Ascend hardware or with its toolkit.
"""

import json
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from . import _core
from ._errors import ArgumentError

__all__ = ["HeaderOptions", "Tiling", "replay_codegen", "replay_sources"]

_File: TypeAlias = str | os.PathLike[str]


class HeaderOptions(TypedDict, total=False):
    """How a tiling header is read.

    Attributes:
        layout: "aligned", "packed" or "plain". The default is aligned for a `Tiling`, or plain if the header
            has no tiling macros, and packed for replay sources.
        struct_sizes: The bytes of a library's structs, where they are unknown or not those of CANN 8.1.
        include_dirs: More folders to look for included headers in.
        defines: Macros to define.
    """

    layout: str
    struct_sizes: Mapping[str, int]
    include_dirs: Iterable[_File]
    defines: Mapping[str, object]


class Tiling:
    """The structs of a tiling header, laid out. `header` is a file, or text of several lines.

    A `struct` argument is a struct's name or the key that it is registered under. The default is the
    operator's. A plain struct that cannot be laid out gives a warning, and an error when it is used.
    """

    def __init__(self, header: _File, **options: Unpack[HeaderOptions]) -> None:
        is_text = isinstance(header, str) and "\n" in header
        self._inner = _core.Tiling(header, is_text, _spelled(options))
        _warn(self._inner.refused())

    def to_dict(self) -> dict[str, Any]:
        """The document that `kernsmith ascend tiling --json` prints, with every size and offset."""
        return dict(json.loads(self._inner.json()))

    def encode(self, values: Mapping[str, Any], *, struct: str | None = None) -> bytes:
        """The bytes of a struct with these values. Padding, and fields that are left out, are zero."""
        return self._inner.encode(json.dumps(_plain(values)), struct)

    def decode(self, data: bytes | bytearray | memoryview, *, struct: str | None = None) -> dict[str, Any]:
        """The values in `data`, which must be exactly as long as the struct."""
        return self._inner.decode(memoryview(data).tobytes(), struct)

    def kernel_header(self, *, struct: str | None = None) -> str:
        """The kernel's side of the structs: a C++ header whose `GET_TILING_DATA` loads `struct`."""
        return self._inner.kernel_header(struct)


def replay_sources(
    op_type: str,
    *,
    source: _File,
    tiling_header: _File,
    entry: str,
    argument_count: int,
    soc: str,
    mode: str = "batch",
    file_stem: str | None = None,
    core_type: str | None = None,
    out_dir: _File | None = None,
    **options: Unpack[HeaderOptions],
) -> dict[str, str]:
    """The four replay sources of one operator, by file name. With `out_dir`, all are written, or none.

    Args:
        source: The kernel's source file.
        entry: The kernel's name.
        argument_count: Its inputs and outputs, plus 1 for the workspace.
        soc: The chip, such as "ascend310p".
        mode: "batch" replays once for all blocks, and "iterate" block by block.
        file_stem: What the files' names start with. The default is the stem of `source`.
        core_type: "vector", "cube" or "mixed". The default follows the chip.
    """
    stem = Path(source).stem if file_stem is None else file_stem
    operator = (op_type, source, tiling_header, stem, entry, argument_count)
    files, notes = _core.replay_sources(operator, mode, (soc, core_type, _spelled(options)), out_dir)
    _warn(notes)
    return dict(files)


def replay_codegen(
    ini: _File,
    *,
    impl_dir: _File,
    out_dir: _File,
    soc: str,
    batch: str | Iterable[str] = (),
    iterate: str | Iterable[str] = (),
    core_type: str | None = None,
    **options: Unpack[HeaderOptions],
) -> list[Path]:
    """Write the replay sources of the operators in an `.ini` file, all or none, and give their paths.

    Args:
        impl_dir: The folder of the kernels' sources.
        batch: The operator types to replay once for all blocks, as a list or separated by ";".
        iterate: Those to replay block by block.
    """
    chosen = (_types(batch), _types(iterate))
    paths, notes = _core.replay_codegen(ini, impl_dir, chosen, (soc, core_type, _spelled(options)), out_dir)
    _warn(notes)
    return [Path(path) for path in paths]


def _spelled(options: HeaderOptions) -> dict[str, Any]:
    """The options in the one form that the extension module reads."""
    for name in options.keys() - HeaderOptions.__annotations__.keys():
        raise ArgumentError(f"unexpected keyword argument {name!r}")
    folders = options.get("include_dirs", ())
    defines = options.get("defines", {}).items()
    return {
        "layout": options.get("layout"),
        "struct_sizes": list(options.get("struct_sizes", {}).items()),
        "include_dirs": [folders] if isinstance(folders, str | os.PathLike) else list(folders),
        "defines": [(name, str(int(value) if isinstance(value, bool) else value)) for name, value in defines],
    }


def _plain(value: Any) -> Any:
    """A value as JSON can hold it."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(field) for name, field in value.items()}
    if isinstance(value, list | tuple | range | bytes | bytearray):
        return [_plain(element) for element in value]
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    return value


def _types(types: str | Iterable[str]) -> list[str]:
    return [name.strip() for name in (types.split(";") if isinstance(types, str) else types) if name.strip()]


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
