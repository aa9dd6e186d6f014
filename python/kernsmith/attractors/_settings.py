"""How to search, as plain data that can be sent to a worker. The defaults come from the Rust library."""

from dataclasses import dataclass

from .._core import SEARCH_DEFAULTS, Device
from .._errors import InputError
from .._values import real
from ._study import File, whole

METHOD, AUTO_TIME_LIMIT, REDUCE, SEED = SEARCH_DEFAULTS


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

    @property
    def auto_seconds(self) -> float:
        """The time within which "auto" looks for an exact answer."""
        return AUTO_TIME_LIMIT if self.time_limit is None else self.time_limit

    def __post_init__(self) -> None:
        if self.time_limit is not None and not real("time_limit", self.time_limit) >= 0:
            raise InputError(f"`time_limit` must be a number of seconds, from 0 up, not {self.time_limit}")
        self.time_limit = None if self.time_limit is None else float(self.time_limit)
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
