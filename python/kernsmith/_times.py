"""Dates and durations as the positions of samples."""

import datetime
import warnings
from typing import Any

import numpy as np

from ._errors import InputError

_UNITS = {
    "Y": "years",
    "M": "months",
    "W": "weeks",
    "D": "days",
    "h": "hours",
    "m": "minutes",
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
    "ps": "picoseconds",
    "fs": "femtoseconds",
    "as": "attoseconds",
}
_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def plain_spacing(x: Any, dx: Any, unit: str | None) -> tuple[Any, Any]:
    """`x` and `dx`, with the one that counts turned into numbers of `unit` if it holds times."""
    given = dx if x is None else x
    if not _holds_times(given):
        if unit is not None:
            raise InputError("`time_unit` needs an `x` or `dx` of dates or durations")
        return x, dx
    times, own = _as_numpy(given)
    if np.isnat(times).any():
        raise InputError("NaT is no position")
    if x is None and times.dtype.kind == "M":
        raise InputError("`dx` must be a duration, not a date")
    if x is not None and times.size:
        # Subtracting first keeps close timestamps apart.
        times = times - times.flat[0]
    code = {name: code for code, name in _UNITS.items()}.get(unit or "", unit or own)
    if code not in _UNITS:
        raise InputError(f"expected a unit of time such as 's', 'h' or 'D', found {code!r}")
    tick: Any = np.array(1, times.dtype.name.replace("datetime", "timedelta"))
    try:
        step: Any = np.array(1, f"m8[{code}]")
        ticks = times.astype(np.int64)
        numbers = ticks * (tick / step) if tick > step else ticks / (step / tick)
    except (TypeError, OverflowError):
        raise InputError(f"{times.dtype} cannot be counted in {_UNITS[code]}") from None
    if unit is None:
        message = f"the result is in the samples' unit times {_UNITS[code]}; pass `time_unit` to choose"
        warnings.warn(message, stacklevel=3)
    return (None, numbers) if x is None else (numbers, dx)


def _holds_times(value: Any) -> bool:
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if (kind == "O" and value.ndim) or isinstance(value, list | tuple):
        return isinstance(next(iter(value), None), _TIMES)
    return kind in ("M", "m") or isinstance(value, _TIMES)


def _as_numpy(value: Any) -> tuple[Any, str]:
    """An array of `datetime64` or `timedelta64`, and the unit to count in by default."""
    times = np.asarray(value)
    if times.dtype.kind in "Mm":
        return times, np.datetime_data(times.dtype)[0]
    if len({getattr(time, "tzinfo", None) is None for time in times.flat}) > 1:
        raise InputError("some of the times have a time zone and some have none")
    converted = np.array([_scalar(time) for time in times.flat]).reshape(times.shape)
    if converted.dtype.kind not in "Mm":
        raise InputError("the positions mix times with other things")
    return converted, "D" if converted.dtype == "M8[D]" else "s"


def _scalar(time: Any) -> Any:
    # pandas' times hold nanoseconds, which NumPy's conversion would drop.
    if hasattr(time, "to_numpy"):
        return time.to_numpy()
    if isinstance(time, datetime.datetime) and time.tzinfo is not None:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(time, datetime.timedelta):
        return np.timedelta64(time)
    return np.datetime64(time) if isinstance(time, datetime.date) else time
