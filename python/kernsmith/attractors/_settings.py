"""How to search or simulate, as plain data that can be sent to a worker. The defaults come from the Rust library."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._core import SEARCH_DEFAULTS, Device
from .._errors import ArgumentError, InputError
from .._values import real
from ._study import File, whole

METHOD, AUTO_TIME_LIMIT, REDUCE, SEED = SEARCH_DEFAULTS
Start: TypeAlias = float | str | Iterable[float]


@dataclass
class Settings:
    """The arguments of `find` with these names, checked and turned into plain values."""

    method: str = METHOD
    time_limit: float | None = None
    reduce: bool = REDUCE
    samples: float | None = None
    seed: int = SEED
    device: str | Device | None = None
    threads: int | None = None
    emit_source: File | None = None
    total_time_limit: float | None = None

    @property
    def auto_seconds(self) -> float:
        """The time within which "auto" looks for an exact answer."""
        return AUTO_TIME_LIMIT if self.time_limit is None else self.time_limit

    def __post_init__(self) -> None:
        self.time_limit = _seconds("time_limit", self.time_limit)
        self.total_time_limit = _seconds("total_time_limit", self.total_time_limit)
        self.method, self.reduce = str(self.method), bool(self.reduce)
        if self.samples is not None:
            self.samples = whole("`samples`", self.samples, least=1, bits=64)
        self.seed = whole("`seed`", self.seed, bits=64)
        if self.threads is not None:
            self.threads = whole("`threads`", self.threads, least=1)
        elif isinstance(self.device, Device) and not self.device.is_gpu:
            self.threads = self.device.multiprocessors
        if self.device is not None:
            self.device = str(self.device)


@dataclass(frozen=True)
class Runs:
    """The arguments of `stochastic` with these names. Pickles hold them in this order."""

    runs: int | None = None
    time: float | None = None
    tick: float | None = None
    seed: int | None = None
    discrete: bool | None = None
    start: tuple[tuple[str, str], ...] = ()
    parameters: tuple[tuple[str, float], ...] = ()

    @staticmethod
    def of(
        runs: float | None,
        time: float | None,
        tick: float | None,
        seed: int | None,
        discrete: bool | None,
        start: Mapping[str, Start] | None,
        parameters: Mapping[str, float] | None,
    ) -> "Runs":
        """Check the arguments, and turn them into plain values."""
        return Runs(
            None if runs is None else whole("`runs`", runs, least=1, bits=64),
            None if time is None else real("time", time),
            None if tick is None else real("tick", tick),
            None if seed is None else whole("`seed`", seed, bits=64),
            None if discrete is None else bool(discrete),
            tuple(sorted((name, _spelled(f"start[{name!r}]", how)) for name, how in _items("start", start))),
            tuple(
                sorted(
                    (name, real(f"parameters[{name!r}]", value))
                    for name, value in _items("parameters", parameters)
                )
            ),
        )


def _seconds(what: str, limit: float | None) -> float | None:
    if limit is not None and not real(what, limit) >= 0:
        raise InputError(f"`{what}` must be a number of seconds, from 0 up, not {limit}")
    return None if limit is None else float(limit)


def _items(what: str, mapping: Any) -> list[tuple[str, Any]]:
    if mapping is not None and not hasattr(mapping, "items"):
        raise ArgumentError(f"`{what}` must map names to values, but it is {mapping!r}")
    return [] if mapping is None else [(str(name), value) for name, value in mapping.items()]


def _spelled(what: str, start: Start) -> str:
    """A start as the command takes it."""
    if isinstance(start, str):
        return start
    if isinstance(start, Mapping):
        raise ArgumentError(
            f"`{what}` must be a level, a probability, or a list with a weight for each level"
        )
    if isinstance(start, Iterable):
        weights = [repr(real(what, weight)) for weight in start]
        if len(weights) < 2:
            raise InputError(f"`{what}` needs a weight for each level")
        return ":".join(weights)
    return repr(real(what, start)).removesuffix(".0")
