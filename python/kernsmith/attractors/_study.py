"""A model with its adjustments, as plain data that can be sent to a worker."""

import contextlib
import functools
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _core
from .._errors import ArgumentError, FileError, InputError, MissingFileError

if TYPE_CHECKING:
    import pandas

File: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
Conditions: TypeAlias = "File | Mapping[str, Mapping[str, int | None]] | pandas.DataFrame"
Configs: TypeAlias = File | Iterable[File]
Pins: TypeAlias = tuple[tuple[str, int], ...]

# Past the reader's limit, so that it refuses a huge file without all of it being loaded.
MOST_BYTES = 64 << 20
SUFFIXES = (".aeon", ".bnd", ".bnet", ".bn", ".ginml", ".rules", ".sbml", ".txt", ".xml", ".zginml")


@dataclass(frozen=True)
class Definition:
    """Holds the model's text, so that workers need no shared file system."""

    name: str
    text: bytes
    levels: int | None
    fix: Pins
    stepwise: str | None
    conditions: tuple[tuple[str, Pins], ...] = ()
    readout: str | None = None
    # The name and text of each .cfg file, if the model is read with its rates.
    configs: tuple[tuple[str, bytes], ...] | None = None


def define(
    model: File,
    levels: int | None,
    fix: Mapping[str, int] | None,
    stepwise: bool | Names | None,
    conditions: "Conditions | None" = None,
    readout: Names | None = None,
    configs: Configs | None = None,
) -> Definition:
    """Read the model and any table of conditions, and check every name and level."""
    if isinstance(stepwise, bool):
        stepwise = "all" if stepwise else "none"
    levels = None if levels is None else whole("`levels`", levels)
    definition = Definition(
        *_load(model),
        levels,
        pins("`fix`", {} if fix is None else fix),
        listed(stepwise),
        (),
        listed(readout),
        None if configs is None else _load_configs(configs),
    )
    study = study_of(definition)
    for remark in study.remarks():
        warnings.warn(remark, stacklevel=3)
    if conditions is None:
        return definition
    named: list[tuple[Any, Any]]
    if isinstance(conditions, str | os.PathLike):
        named = [(name, dict(row)) for name, row in study.read_conditions(conditions)]
    elif isinstance(conditions, Mapping):
        named = list(conditions.items())
    elif hasattr(conditions, "iterrows"):
        named = [(name, row.dropna()) for name, row in conditions.iterrows()]
    else:
        raise ArgumentError("`conditions` must be a CSV file, a mapping from names to levels, or a DataFrame")
    if not named:
        raise InputError("`conditions` is empty; leave it out to study the model as it is")
    pinned = tuple((str(name), pins(f"condition `{name}`", row)) for name, row in named)
    if len(dict(pinned)) < len(pinned) and not isinstance(conditions, str | os.PathLike):
        raise InputError("two conditions have the same name")
    definition = replace(definition, conditions=pinned)
    study_of(definition)
    return definition


@functools.lru_cache(maxsize=2)
def study_of(definition: Definition) -> _core.Study:
    """The parsed model, which a worker keeps between its tasks."""
    return _core.Study(definition)


def listed(names: Names | None) -> str | None:
    """Names as the command takes them."""
    return names if names is None or isinstance(names, str) else ",".join(map(str, names))


def pins(what: str, levels: Any) -> Pins:
    """The variables that a mapping pins. One whose level is None stays free."""
    if not hasattr(levels, "items"):
        raise ArgumentError(f"{what} must map names to levels, as in {{'p53': 0}}, but it is {levels!r}")
    given = [(str(name), level) for name, level in levels.items() if level is not None]
    return tuple(sorted((name, whole(f"the level of `{name}`", level)) for name, level in given))


def whole(what: str, number: Any, least: int = 0, bits: int = 32) -> int:
    """An integer, which may be written as 1e9 or come from a column of floats."""
    number = number.item() if getattr(number, "shape", None) == () else number
    try:
        value = int(number) if isinstance(number, float) and number.is_integer() else operator.index(number)
    except TypeError:
        raise ArgumentError(f"{what} must be a whole number, not {number!r}") from None
    if not least <= value < 1 << bits:
        raise InputError(f"{what} is out of range: {value}")
    return value


def check_output(what: str, file: File, model: File) -> None:
    """Fail before the work if its result cannot be written, or would replace the model."""
    if not Path(file).parent.is_dir():
        raise MissingFileError(f"`{what}`: there is no folder {Path(file).parent}")
    if Path(file).is_dir():
        raise FileError(f"`{what}`: {file} is a folder, not a file")
    check_not_model(what, file, model)


def check_not_model(what: str, file: File, model: File) -> None:
    if os.path.exists(file) and os.path.exists(model) and os.path.samefile(file, model):
        raise InputError(f"`{what}` would overwrite the model, {file}")


@contextlib.contextmanager
def file_errors(action: str) -> Iterator[None]:
    """Raise the system's errors as kernsmith's."""
    try:
        yield
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"{action}: {error.strerror}") from error


def _load(model: File) -> tuple[str, bytes]:
    if isinstance(model, str) and _is_text(model):
        return "<model>", model.encode()
    if not isinstance(model, str | os.PathLike):
        raise ArgumentError(f"`model` must be a path or a model's text, not a `{type(model).__name__}`")
    return _read(model)


def _load_configs(configs: Configs) -> tuple[tuple[str, bytes], ...]:
    files = [configs] if isinstance(configs, str) or not isinstance(configs, Iterable) else list(configs)
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise ArgumentError(
            f"`config` must be a path or a .cfg file's text, or a list of them, not {configs!r}"
        )
    return tuple(
        ("<config>", file.encode())
        if isinstance(file, str) and ("\n" in file or file.rstrip().endswith(";"))
        else _read(file)
        for file in files
    )


def _read(path: File) -> tuple[str, bytes]:
    name = os.fsencode(path).decode(errors="replace")
    with file_errors(f"cannot read {name}"), open(path, "rb") as file:
        return name, file.read(MOST_BYTES)


def _is_text(model: str) -> bool:
    if "\n" in model or "\r" in model:
        return True
    has_rule = any(mark in model for mark in ",=<") or model.rstrip().endswith(";")
    return has_rule and not model.lower().endswith(SUFFIXES) and not os.path.exists(model)
