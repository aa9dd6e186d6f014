"""Build a whole CUDA program for the CPU, and run it. `kernsmith.replay` exports this."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _core
from ._errors import ArgumentError, InputError
from ._progress import Progress

_File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Execution:
    """How a program ended.

    Attributes:
        status: 1 if there is a finding. Otherwise the program's exit status, 128 more than its signal, or
            124 after a timeout.
        signal: The signal that ended the program.
        timed_out: Whether it was stopped for taking too long.
        findings: The faults that the check found, if there was one.
        stdout: Its standard output, if that was captured. Bytes that are not UTF-8 become surrogates.
        stderr: Its standard error, likewise.
    """

    status: int
    signal: int | None
    timed_out: bool
    findings: list[dict[str, Any]]
    stdout: str
    stderr: str


def exec(
    files: _File | Iterable[_File],
    args: Iterable[object] = (),
    *,
    check: bool = False,
    defines: Mapping[str, object] | None = None,
    include_dirs: Sequence[_File] = (),
    options: Sequence[str] = (),
    capture_output: bool = False,
    timeout: float | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Execution:
    """Build the program that these .cu, .cpp and .c files make up, and run it on the CPU in a child process.

    A program that fails raises nothing: look at the `status`.

    Args:
        args: The program's arguments, without its name.
        check: Whether to look for faults in every launch.
        options: Compiler options in NVRTC's spelling, such as "--std=c++20".
        capture_output: Whether to keep the program's output in the result, and not show it.
        timeout: The seconds after which to stop the program. Building does not count.
        threads: The threads that compile files and run blocks. The default is one for each core.
        progress: Whether to show a long build's progress, or a function that is told the files compiled and
            their number. The default shows it in a terminal or notebook.
    """
    if isinstance(args, str | bytes):
        raise ArgumentError(f"`args` takes a list of values, not {args!r}")
    if threads is not None and not 0 < threads <= 4096:
        raise InputError(f"`threads` must be from 1 to 4,096, not {threads}")
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    words = [os.fsdecode(it) if isinstance(it, bytes | os.PathLike) else str(it) for it in args]
    settings = {"check": check, "capture_output": capture_output, "timeout": timeout, "threads": threads or 0}
    document, *outputs = _core.exec(
        paths, words, options, dict(defines or {}), include_dirs, settings, progress
    )
    stdout, stderr = (output.decode(errors="surrogateescape") for output in outputs)
    return Execution(**json.loads(document), stdout=stdout, stderr=stderr)
