"""Probabilities over time, from many random asynchronous runs."""

import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .. import _core
from .._progress import Progress
from ._results import _check_table, _columns, _counted, _Result
from ._settings import Runs, Settings, Start
from ._study import Configs, File, Names, define, listed, study_of

if TYPE_CHECKING:
    import pandas


class TimeCourse(_Result):
    """The probability of each pattern of a readout over time, and where the runs end."""

    @property
    def timings(self) -> list[dict[str, Any]]:
        """The device, and the seconds of `search` and `setup`, as `Attractors` has them. A pickle keeps none."""
        return self._timings()

    def to_pandas(self, table: str = "phenotypes") -> "pandas.DataFrame":
        """One of four tidy tables, each with the columns `fraction` and `error`, its standard error.

        Args:
            table: "phenotypes" has a row for each pattern of each window, with its `time` and each readout
                variable's level. "levels" has one for each `time`, `variable` and level above 0, with the
                probability of `at_least` that level. "final" has the patterns at the end, and "fixed_points"
                the states that no run leaves.
        """
        _check_table(table, "phenotypes", "levels", "final", "fixed_points")
        document, figures = self.to_dict(), ["fraction", "error"]
        over_time = table in ("phenotypes", "levels")
        names = document["variables" if table == "fixed_points" else "readout"]
        columns = ["variable", "at_least"] if table == "levels" else _columns(names, {"time", *figures})
        columns = ["time"] * over_time + columns + figures
        rows = []
        for part in document["windows"] if over_time else [document]:
            for one in part[table]:
                what = (
                    [one["variable"], one["at_least"]]
                    if table == "levels"
                    else one.get("pattern", one.get("state"))
                )
                time = [part["start"]] if over_time else []
                rows.append(dict(zip(columns, [*time, *what, one["fraction"], one["error"]], strict=True)))
        return self._frame(rows, columns=columns)

    def save_csv(self, file: File) -> None:
        """Write the table that the command writes with `--csv`."""
        self._outcome.save_csv(self._output(file))

    def save_levels_csv(self, file: File) -> None:
        """Write the table that the command writes with `--levels-csv`."""
        self._outcome.save_levels_csv(self._output(file))

    def save_maboss(self, prefix: File) -> None:
        """Write `PREFIX_probtraj.csv` and `PREFIX_fp.csv` as MaBoSS does, with `nan` as transition entropy."""
        study_of(self._definition).save_maboss(self._outcome, prefix)

    def __len__(self) -> int:
        """The number of windows."""
        return self._outcome.length()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each window as `to_dict` has it."""
        yield from self.to_dict()["windows"]

    def __repr__(self) -> str:
        runs, time = self._outcome.runs()
        return f"<time course of {self._scope}: {_counted(runs, 'run')} to time {time:g}, in {_counted(len(self), 'window')}>"

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        return study.restore_time_course(pieces[0])


# Pickles name a class by its module, which must therefore be the public one.
TimeCourse.__module__ = "kernsmith.attractors"


def stochastic(
    model: File,
    *,
    config: Configs | None = None,
    runs: float | None = None,
    time: float | None = None,
    tick: float | None = None,
    seed: int | None = None,
    discrete: bool | None = None,
    start: Mapping[str, Start] | None = None,
    parameters: Mapping[str, float] | None = None,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    readout: Names | None = None,
    watch: Names | None = None,
    device: str | _core.Device | None = None,
    threads: int | None = None,
    emit_source: File | None = None,
    progress: Progress = None,
) -> TimeCourse:
    """Follow many random asynchronous runs, and give each pattern's and variable's probability over time.

    An argument that is left out has the value in the .cfg files, or else MaBoSS's default.

    Args:
        model: A model file of any format, or the text of one.
        config: A MaBoSS .cfg file or the text of one, or a list of them, of which later ones win.
        runs: The number of runs.
        time: The time at which each run ends.
        tick: The length of a window.
        seed: The seed, on which a run depends together with its number.
        discrete: Whether each event takes one tick, and not an exponential time.
        start: How variables start: at a level, on with a probability such as 0.3, or by a list with a weight
            for each level. "*" stands for the others. Unlike `fix`, this leaves them free to change.
        parameters: The values of parameters, which compile nothing. In formats other than .bnd, `u_NAME` and
            `d_NAME` are a variable's rates up and down.
        readout: The variables whose patterns are counted. The default is those that are not internal.
        watch: More variables that get probabilities of their own, outside the patterns. "*" is all.

    The other arguments are those of `find`.
    """
    definition = define(model, levels, fix, stepwise, None, readout, () if config is None else config)
    settings = Settings(device=device, threads=threads, emit_source=emit_source)
    chosen = Runs.of(runs, time, tick, seed, discrete, start, parameters)
    for warning in study_of(definition).stochastic_warnings(chosen):
        warnings.warn(warning, stacklevel=2)
    outcome = study_of(definition).stochastic(chosen, listed(watch), settings, progress)
    if not outcome.lists_every_pattern():
        warnings.warn(
            "the readout has too many patterns to hold, so only common ones are listed; use a smaller "
            "`readout` or a longer `tick`, and `watch` to follow variables one by one",
            stacklevel=2,
        )
    if not outcome.lists_every_fixed_point():
        warnings.warn(
            "the runs reached too many fixed points to hold, so only common ones are listed", stacklevel=2
        )
    return TimeCourse(definition, outcome)
