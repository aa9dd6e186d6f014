"""Capture a kernel launch, then replay, check, export or tune it, on any device.

A capture holds code that replay runs, so treat one as you would a program.
"""

import contextlib
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from . import _core
from .__main__ import _RELAUNCH
from ._errors import ArgumentError
from ._program import Execution, exec
from ._progress import Progress

__all__ = ["Capture", "Changes", "Execution", "LaunchChanges", "Replay", "capture", "exec"]

_File: TypeAlias = str | os.PathLike[str]


class Changes(TypedDict, total=False):
    """How to change a captured launch and compare its outputs. Arguments go by name, or position from 0.

    Attributes:
        source: A file to compile in place of the captured source.
        set: New values for scalar arguments.
        defines: Macros, in place of the capture's own.
        blocks: The only blocks to run, numbered from 0 along x, then y, then z.
        specialize: Arguments to make compile-time constants.
        rtol: The error allowed, relative to the recorded value. The default is 1e-4 for float32, 1e-11 for
            float64.
        atol: The error allowed besides. The default is `rtol` times the median magnitude of the array's
            outputs.
        compare: For an array, "unordered", "ignore", or a type to compare it as, such as "float32".
        timeout: The seconds that a check, or one variant of a tuning, may take. The default is 600.
    """

    source: _File
    set: Mapping[Any, object]
    defines: Mapping[str, object]
    blocks: Iterable[int | range]
    specialize: Iterable[str | int]
    rtol: float
    atol: float
    compare: Mapping[Any, str]
    timeout: float


class LaunchChanges(Changes, total=False):
    """`Changes`, and another shape for the launch.

    Attributes:
        grid: The blocks. The default has at least as many threads along each axis as the capture.
        block: The threads of a block.
        shared: The bytes of dynamic shared memory. The default is the capture's, grown with the block.
    """

    grid: int | Sequence[int]
    block: int | Sequence[int]
    shared: int


class Replay:
    """The outputs of a replay, compared with the recorded ones. It is true if they agree."""

    def __init__(self, document: str, summary: str, contents: list[bytes]) -> None:
        self._document, self._summary, self._contents = document, summary, contents

    @property
    def passed(self) -> bool:
        """Whether every output is as recorded, and nothing was written just outside an array."""
        return bool(self.to_dict()["passed"])

    def arrays(self) -> list[Any]:
        """A flat NumPy array for each of the `outputs`. Structs come as bytes, and bfloat16 as uint16."""
        import numpy

        dtypes = [output["dtype"].replace("bfloat16", "uint16") for output in self.to_dict()["outputs"]]
        return [numpy.frombuffer(data, dtype) for data, dtype in zip(self._contents, dtypes, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """The document that `kernsmith replay --json` prints."""
        return dict(json.loads(self._document))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._summary


class Capture:
    """One saved launch. Opening its folder runs nothing."""

    def __init__(self, folder: _File) -> None:
        self._folder = Path(folder).absolute()
        self._inner = _core.Capture(self._folder)

    @property
    def folder(self) -> Path:
        """Where it is."""
        return self._folder

    @property
    def kernel(self) -> str:
        """The kernel's name."""
        return self._inner.kernel

    def replay(self, *, device: Any = None, repeat: int = 0, **changes: Unpack[LaunchChanges]) -> Replay:
        """Run the launch again in this process, compare its outputs, and time `repeat` more runs.

        A kernel that crashes on the CPU takes the process with it, so `check` a doubtful one first.
        """
        return Replay(*self._inner.replay(device, repeat, _spelled(changes)))

    def check(self, *, progress: Progress = None, **changes: Unpack[LaunchChanges]) -> list[dict[str, Any]]:
        """The races, bad accesses and other faults that a child process finds."""
        return list(json.loads(self._inner.check(progress, _spelled(changes))))

    def export(self, folder: _File, **changes: Unpack[LaunchChanges]) -> None:
        """Write a self-checking C++ program, its data and a Makefile to a new or empty folder."""
        self._inner.export(folder, _spelled(changes))

    def tune(
        self,
        params: Mapping[str, Iterable[object]],
        *,
        block: str | None = None,
        grid: str | None = None,
        shared: str | None = None,
        restrict: str | Iterable[str] = (),
        time_limit: float | None = None,
        checkpoint: _File | None = None,
        check: bool = True,
        device: Any = None,
        repeat: int = 11,
        progress: Progress = None,
        **changes: Unpack[Changes],
    ) -> dict[str, Any]:
        """Time the combinations of `params`, and give the document that `kernsmith tune --json` prints.

        The variants run in a child process. One that is wrong, crashes or hangs is dropped, and `"best"` is
        None if all are. So is the fastest, in favour of the next, if it fails its `check`.

        Args:
            params: The values to try for each macro. The name "block" tries block sizes, such as 128 or (16,
                8).
            block: The block as arithmetic over parameters and integer arguments, such as "TILE, TILE".
            grid: The grid, likewise. The default has as many threads as the capture.
            shared: The bytes of dynamic shared memory, likewise.
            restrict: Conditions that a combination must meet, such as "TILE * TILE / ROWS <= 1024".
            time_limit: The seconds after which no more variants are timed. The most promising go first.
            checkpoint: A file that keeps each variant's outcome, and from which a later call goes on.
            check: Whether to check the fastest variant. A check that is incomplete gives a warning.
            repeat: The timed runs of each variant.
        """
        spelled = [
            (name, [_text(value) for value in _several(name, values)]) for name, values in params.items()
        ]
        space = {
            "params": spelled,
            "block": block,
            "grid": grid,
            "shared": shared,
            "restrict": [restrict] if isinstance(restrict, str) else list(_several("restrict", restrict)),
            "time_limit": time_limit,
            "checkpoint": checkpoint,
            "check": bool(check),
            "worker": [*_RELAUNCH, "tune-worker"],
        }
        tuning = dict(json.loads(self._inner.tune(space, device, repeat, progress, _spelled(changes))))
        if warning := tuning["check_warning"]:
            warnings.warn(f"the best variant may have a fault, since {warning}", stacklevel=2)
        return tuning

    def __reduce__(self) -> tuple[Any, ...]:
        return Capture, (self._folder,)

    def __repr__(self) -> str:
        return f"<capture of `{self.kernel}` in {self._folder}>"


@contextlib.contextmanager
def capture(
    folder: _File,
    *,
    kernels: str = "*",
    skip: int = 0,
    count: int = 100,
    max_bytes: int = 1 << 30,
    all_threads: bool = False,
) -> Iterator[list[Capture]]:
    """Save the launches of a `with` block, each in a folder inside `folder`. The list is filled at its end.

    Args:
        kernels: A pattern for the kernels' names, with `*`, `?` and `|`.
        skip: The matching launches to let go by first.
        count: The most launches to save.
        max_bytes: The most memory that a saved launch may reach.
        all_threads: Whether to take the launches of other threads too.
    """
    captures: list[Capture] = []
    capturing = _core.Capturing(folder, kernels, skip, count, max_bytes, all_threads)
    try:
        yield captures
    except BaseException:
        # The launch that failed is the one that is wanted, and its error is the one to raise.
        captures.extend(map(Capture, capturing.finish(False)))
        raise
    captures.extend(map(Capture, capturing.finish(True)))


def _spelled(changes: Changes) -> dict[str, Any]:
    """The changes in the one form that the extension module reads."""
    for name in changes.keys() - LaunchChanges.__annotations__.keys():
        raise ArgumentError(f"unexpected keyword argument {name!r}")
    given: dict[str, Any] = {name: value for name, value in changes.items() if value is not None}
    spelled = dict.fromkeys(LaunchChanges.__annotations__) | given
    for name in ("set", "defines", "compare"):
        spelled[name] = [(str(key), _text(value)) for key, value in given.get(name, {}).items()]
    spelled["specialize"] = [
        str(argument) for argument in _several("specialize", given.get("specialize", ()))
    ]
    for name in given.keys() & {"grid", "block"}:
        extents = list(given[name]) if isinstance(given[name], Iterable) else [given[name]]
        if not 1 <= len(extents) <= 3:
            raise ArgumentError(f"`{name}` must be one to three integers, not {given[name]!r}")
        spelled[name] = [*extents, 1, 1][:3]
    if "blocks" in given:
        spelled["blocks"] = [
            span for blocks in _several("blocks", given["blocks"]) for span in _spans(blocks)
        ]
    return spelled


def _spans(blocks: int | range) -> list[tuple[int, int]]:
    if not isinstance(blocks, range):
        return [(blocks, blocks)]
    return [(blocks[0], blocks[-1])] if blocks and blocks.step == 1 else [(block, block) for block in blocks]


def _several(what: str, values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ArgumentError(f"`{what}` takes a list of values, not {values!r}")
    return values


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return "x".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)
