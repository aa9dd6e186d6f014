"""What every result can do, and what `find` and `simulate` return."""

import html
import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

from .. import _core
from .._errors import InputError
from ._study import Definition, File, Names, check_not_model, listed, study_of

if TYPE_CHECKING:
    import pandas

# A notebook keeps what a cell shows, and grows slow with it.
MOST_INLINE_BYTES = 2 << 20


class _Result:
    # Marks what a pickle holds. Later versions read every earlier form.
    _FORMAT: ClassVar[int] = 1

    def __init__(self, definition: Definition, outcome: _core.Outcome, recipe: tuple[Any, ...] = ()) -> None:
        self._definition = definition
        self._outcome = outcome
        self._recipe = recipe

    @property
    def variables(self) -> list[str]:
        """The variables' names, in the order of the levels in each state."""
        return self._outcome.variables()

    @property
    def names(self) -> dict[str, str]:
        """What people call each variable, by its id: its name in SBML-qual or GINML, or else the id.

        A DataFrame has the same in `attrs["names"]`, and `rename(columns=result.names)` shows them.
        """
        return dict(zip(self.variables, self._outcome.names(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """The document that the command prints with `--json`."""
        # `int` refuses text of over 4,300 digits, which counts of thousands of variables can have.
        parse = int if len(self.variables) < 2000 else lambda digits: int(Decimal(digits))
        document: dict[str, Any] = json.loads(self._outcome.json(), parse_int=parse)
        return document

    def figures(self, *, variables: Names | None = None) -> dict[str, str]:
        """Each figure's SVG text, by its name. `variables` chooses which to draw, and their order."""
        return dict(self._outcome.figures(listed(variables)))

    def save_figures(self, folder: File, *, variables: Names | None = None) -> None:
        """Write each figure as an SVG file in `folder`, which is made if need be."""
        self._outcome.save_figures(folder, listed(variables))

    def save_report(self, file: File, *, variables: Names | None = None) -> None:
        """Write one self-contained HTML page of the figures."""
        self._outcome.save_report(self._output(file), listed(variables))

    def _repr_html_(self) -> str:
        parts, room = [f"<p>{html.escape(repr(self)[1:-1])}</p>"], MOST_INLINE_BYTES
        left_out = 0
        for svg in self.figures().values():
            if len(svg) > room:
                left_out += 1
                continue
            room -= len(svg)
            parts.append(f'<div style="overflow: auto; max-height: 48em">{svg}</div>')
        if left_out:
            parts.append(
                f"<p>{_counted(left_out, 'large figure')} left out: see <code>save_report</code>.</p>"
            )
        return "\n".join(parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._outcome.json() == other._outcome.json()

    def __getstate__(self) -> tuple[Any, ...]:
        # Format 1 has `configs` only in a time course.
        fields = {
            name: value
            for name, value in vars(self._definition).items()
            if name != "configs" or value is not None
        }
        return self._FORMAT, fields, self._recipe, self._outcome.pieces()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] > self._FORMAT:
            raise InputError("a later version of kernsmith pickled this result; upgrade kernsmith")
        _, fields, self._recipe, pieces = state
        self._definition = Definition(**fields)
        self._outcome = self._restore(study_of(self._definition), pieces)

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        raise NotImplementedError

    def _output(self, file: File) -> File:
        check_not_model("file", file, self._definition.name)
        return file

    def _timings(self) -> list[dict[str, Any]]:
        keys = ("method", "device", "search", "setup")
        return [dict(zip(keys, run, strict=True)) for run in self._outcome.timings()]

    @property
    def _scope(self) -> str:
        conditions = len(self._definition.conditions)
        under = f" under {_counted(conditions, 'condition')}" if conditions else ""
        return _counted(len(self.variables), "variable") + under

    def _frame(
        self,
        rows: list[dict[str, Any]],
        counts: Sequence[str] = (),
        columns: list[str] | None = None,
    ) -> "pandas.DataFrame":
        import pandas

        # Floats would round counts, and pandas turns to them for a column with gaps or past 64 bits.
        frame = pandas.DataFrame([row | dict.fromkeys(row.keys() & counts) for row in rows], columns=columns)
        frame.attrs["names"] = self.names
        for column in set(counts).intersection(frame.columns):
            values = [row.get(column) for row in rows]
            fits = all(count is not None and count < 1 << 63 for count in values)
            frame[column] = pandas.Series(values, dtype="int64" if fits else object)
        return frame


class Attractors(_Result):
    """The attractors of a model with their basins, under each condition if there are any."""

    @property
    def exact(self) -> bool:
        """Whether every state is counted. If not, shares are estimates and attractors may be missing."""
        return self._outcome.inexact() == 0

    @property
    def timings(self) -> list[dict[str, Any]]:
        """The method, device, and seconds of `search` and `setup` of each search that ran whole here."""
        return self._timings()

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each attractor.

        The columns are `condition` if there are any, `basin`, `fraction`, `low` and `high` if sampled,
        `period`, `asynchronous` if that was checked, `phenotype` (its number) if there is a readout, `cycle`,
        and each variable's level or "oscillating".
        """
        document = self.to_dict()
        taken = {"condition", "basin", "fraction", "low", "high", "period", "phenotype", "cycle"}
        if "asynchronous" in document.get("conditions", [document])[0]["attractors"][0]:
            taken.add("asynchronous")
        names, rows = _columns(self.variables, taken), []
        for found in document.get("conditions", [document]):
            groups = enumerate(found.get("phenotypes", []))
            phenotypes = {member: number for number, group in groups for member in group["attractors"]}
            for number, attractor in enumerate(found["attractors"]):
                row = {"condition": found["condition"]} if "condition" in found else {}
                row["basin"] = basin = attractor.get("basin")
                row["fraction"] = attractor["fraction"] if basin is None else basin / found["states"]
                row.update(zip(("low", "high"), attractor.get("interval", ()), strict=False))
                row["period"] = len(attractor["cycle"])
                if "asynchronous" in taken:
                    row["asynchronous"] = attractor["asynchronous"]
                if phenotypes:
                    row["phenotype"] = phenotypes[number]
                row["cycle"] = attractor["cycle"]
                for name, levels in zip(names, zip(*attractor["cycle"], strict=True), strict=True):
                    row[name] = levels[0] if min(levels) == max(levels) else "oscillating"
                rows.append(row)
        return self._frame(rows, counts=["basin"])

    def __len__(self) -> int:
        """The number of attractors, under all conditions together."""
        return self._outcome.length()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each attractor as `to_dict` has it, with its `condition` if there are any."""
        document = self.to_dict()
        for found in document.get("conditions", [document]):
            condition = {"condition": found["condition"]} if "condition" in found else {}
            yield from (condition | attractor for attractor in found["attractors"])

    def __repr__(self) -> str:
        accuracy = "exact" if self.exact else "sampled, so some may be missing"
        return f"<{_counted(len(self), 'attractor')} of {self._scope}: {accuracy}>"

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        return study.assemble(pieces)


class Phenotypes(Attractors):
    """The sampled shares of a readout's phenotypes, for a model with too many attractors. It lists none."""

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each phenotype.

        The columns are `condition` if there are any, `fraction`, `low`, `high`, and each readout variable's
        level or "oscillating".
        """
        document, rows = self.to_dict(), []
        for found in document.get("conditions", [document]):
            condition = {"condition": found["condition"]} if "condition" in found else {}
            columns = ["fraction", "low", "high"]
            columns += _columns(found["readout"], {"condition", "basin", "states", *columns})
            for phenotype in found["phenotypes"]:
                cells = [phenotype["fraction"], *phenotype["interval"], *phenotype["pattern"]]
                rows.append(condition | dict(zip(columns, cells, strict=True)))
        return self._frame(rows)

    def __repr__(self) -> str:
        return (
            f"<sampled phenotypes of {_counted(len(self.variables), 'variable')}: no attractors are listed>"
        )

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        return study.restore_shares(pieces[0])


class Trajectory(_Result):
    """The states from a start to its attractor, and once around that."""

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each step, with a column for each variable."""
        import pandas

        frame = pandas.DataFrame(self.to_dict()["path"], columns=self.variables).rename_axis("step")
        frame.attrs["names"] = self.names
        return frame

    def __len__(self) -> int:
        """The number of states on the path."""
        return self._outcome.length()

    def __iter__(self) -> Iterator[list[int]]:
        """The levels of each state."""
        yield from self.to_dict()["path"]

    def __repr__(self) -> str:
        period = self._outcome.period()
        if period is None:
            return f"<path on which no state came back in {_counted(len(self) - 1, 'step')}>"
        return (
            f"<path of {_counted(len(self) - period, 'step')} to an attractor of {_counted(period, 'state')}>"
        )

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        start, steps = self._recipe
        return study.simulate(study.state(start), steps)


def _check_table(table: str, *tables: str) -> None:
    if table not in tables:
        raise InputError(f"`table` must be one of {', '.join(map(repr, tables))}, not {table!r}")


def _columns(variables: list[str], taken: set[str]) -> list[str]:
    return [f"{name} (variable)" if name in taken else name for name in variables]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


# Pickles name a class by its module, which must therefore be the public one.
for _class in (Attractors, Phenotypes, Trajectory):
    _class.__module__ = "kernsmith.attractors"
