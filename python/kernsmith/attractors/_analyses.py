"""Asynchronous attractors, trap spaces and fixed points."""

import warnings
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from .. import _core
from .._errors import InputError
from .._progress import Progress
from ._results import _check_table, _columns, _counted, _Result
from ._settings import Settings
from ._study import Conditions, Definition, File, Names, define, study_of, whole

if TYPE_CHECKING:
    import pandas


class Listing(_Result):
    """The asynchronous attractors, trap spaces or fixed points of a model, under each condition if any.

    All that it has is proved. If `count` is None, the regions in `to_dict()["open"]` may hold more.
    """

    @property
    def count(self) -> int | None:
        """How many there are, listed or not, under all conditions; None if a search is incomplete."""
        return None if self._outcome.inexact() else self._found

    @property
    def exact(self) -> bool:
        """Whether every search is complete, and all that it found is listed."""
        return self.count == len(self)

    def to_pandas(self, table: str = "listed") -> "pandas.DataFrame":
        """A row for each answer that is "listed", or in the table "phenotypes" for each pattern of the readout.

        The columns are `condition` if there are any, one for each variable, and `states` for an attractor or
        `count` for a phenotype. A variable has its level, a range such as "1 to 2", or if it takes all its
        levels "oscillating" in an attractor and "free" in a trap space.
        """
        _check_table(table, "listed", "phenotypes")
        phenotypes = table == "phenotypes"
        if phenotypes and self._definition.readout is None:
            raise InputError("there are no phenotypes without a `readout`")
        documents, has_states = self._documents(), self._recipe[0] == "attractors"
        unsteady = "oscillating" if has_states else "free"
        figures = ["count"] if phenotypes else ["states"] if has_states else []
        columns = ["condition"] if self._definition.conditions else []
        columns += _columns(documents[0]["readout" if phenotypes else "variables"], {"condition", *figures})
        columns += figures

        def cell(low: int, high: int, levels: int) -> int | str:
            return low if low == high else unsteady if high - low + 1 == levels else f"{low} to {high}"

        rows = []
        for found in documents:
            condition = [found["condition"]] if "condition" in found else []
            for one in found["phenotypes"] if phenotypes else _items(found):
                if phenotypes:
                    cells = one["pattern"]
                elif "state" in one:
                    cells = one["state"]
                else:
                    ranges = zip(one["pattern"], found["levels"], strict=True)
                    cells = [cell(low, high, levels) for (low, high), levels in ranges]
                line = [*condition, *cells, *(one[figure] for figure in figures)]
                rows.append(dict(zip(columns, line, strict=True)))
        return self._frame(rows, counts=figures, columns=columns)

    def save_csv(self, file: File) -> None:
        """Write the table that the command writes with `--csv`."""
        self._outcome.save_csv(self._output(file))

    def __len__(self) -> int:
        """The number that are listed, under all conditions together."""
        return self._outcome.length()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each that is listed, with its `condition` if there are any.

        An attractor has its `pattern` and `states`, a trap space its `pattern`, and a fixed point its
        `state`.
        """
        for found in self._documents():
            condition = {"condition": found["condition"]} if "condition" in found else {}
            yield from (condition | item for item in _items(found))

    def __repr__(self) -> str:
        found, noun = self._found, self._outcome.found()[1]
        noun = "asynchronous attractor" if noun == "attractor" else noun
        amount = _counted(found, noun) if found < 10**21 else f"about {Decimal(found):.2e} {noun}s"
        complete = "exact" if self.exact else "all counted"
        accuracy = "incomplete, so some may be missing" if self.count is None else complete
        listed = "" if found == len(self) else f", {len(self):,} listed"
        return f"<{amount} of {self._scope}: {accuracy}{listed}>"

    @property
    def _found(self) -> int:
        return int(self._outcome.found()[0], 16)

    def _documents(self) -> list[dict[str, Any]]:
        document = self.to_dict()
        documents: list[dict[str, Any]] = document.get("conditions", [document])
        return documents

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        return study.restore_listings(self._recipe[0], pieces)


# Pickles name a class by its module, which must therefore be the public one.
Listing.__module__ = "kernsmith.attractors"


def asynchronous(
    model: File,
    *,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    conditions: "Conditions | None" = None,
    readout: Names | None = None,
    limit: int | None = None,
    time_limit: float | None = None,
    total_time_limit: float | None = None,
    progress: Progress = None,
) -> Listing:
    """Find all the attractors of a model in which one variable changes at a time.

    Args:
        readout: The variables by which all that are found, listed or not, are counted as phenotypes.
        limit: How many to list; the rest are only counted. The default is all up to 100,000, or else 1,000.
        time_limit: The seconds by which each search ends, a minute by default. It then gives what is proved,
            and warns.
        progress: As for `find`. With several conditions, a function is told how many are done and their
            number. Otherwise both numbers are 0.

    The other arguments are those of `find`.
    """
    definition = define(model, levels, fix, stepwise, conditions, readout)
    settings = Settings(time_limit=time_limit, total_time_limit=total_time_limit)
    return _analyse("attractors", definition, limit, settings, progress)


def trap_spaces(
    model: File,
    *,
    maximal: bool = False,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    conditions: "Conditions | None" = None,
    readout: Names | None = None,
    limit: int | None = None,
    time_limit: float | None = None,
    total_time_limit: float | None = None,
    progress: Progress = None,
) -> Listing:
    """Find the minimal trap spaces of a model, or the `maximal` ones short of the whole space.

    The other arguments are those of `asynchronous`, but `limit` is 1,000 by default.
    """
    definition = define(model, levels, fix, stepwise, conditions, readout)
    settings = Settings(time_limit=time_limit, total_time_limit=total_time_limit)
    return _analyse("maximal" if maximal else "minimal", definition, limit, settings, progress)


def fixed_points(
    model: File,
    *,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    conditions: "Conditions | None" = None,
    readout: Names | None = None,
    limit: int | None = None,
    time_limit: float | None = None,
    total_time_limit: float | None = None,
    progress: Progress = None,
) -> Listing:
    """Count and list the fixed points of a model, which are the same under every update.

    The arguments are those of `asynchronous`, but `limit` is 1,000 by default.
    """
    definition = define(model, levels, fix, stepwise, conditions, readout)
    settings = Settings(time_limit=time_limit, total_time_limit=total_time_limit)
    return _analyse("fixed", definition, limit, settings, progress)


def _analyse(
    kind: str, definition: Definition, limit: int | None, settings: Settings, progress: Progress
) -> Listing:
    limit = None if limit is None else whole("`limit`", limit, bits=64)
    outcome = study_of(definition).analyse(kind, limit, settings, progress)
    found = Listing(definition, outcome, (kind,))
    if found.count is None:
        warnings.warn(
            "incomplete: time or memory ran out. What is listed is proved, but the open regions may hold "
            "more; `fix` or a higher `time_limit` may give them all",
            stacklevel=3,
        )
    return found


def _items(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from document.get("attractors", ())
    yield from ({"pattern": pattern} for pattern in document.get("trap_spaces", ()))
    yield from ({"state": state} for state in document.get("fixed_points", ()))
