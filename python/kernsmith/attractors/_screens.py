"""Screens of knock-outs, over-expressions and drugs, and what they return."""

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any, ClassVar

from .. import _core
from .._errors import InputError
from .._progress import Progress
from . import _cluster
from ._results import _check_table, _columns, _counted, _Result
from ._screen_plan import Drugs, Recipe, Score, plan_of, targets, weights
from ._settings import METHOD, REDUCE, SEED, Runs, Settings, Start
from ._study import Conditions, Configs, File, Names, define, listed, study_of

if TYPE_CHECKING:
    import pandas
    from distributed import Client


class Screen(_Result):
    """What each perturbation does to a model's phenotypes."""

    _FORMAT: ClassVar[int] = 2
    # The columns that hold whole numbers of any size.
    _COUNTS: ClassVar[tuple[str, ...]] = ("basin", "states")

    @property
    def exact(self) -> bool:
        """Whether every row was counted, and none is sampled, incomplete or refused."""
        return self._outcome.inexact() == self._outcome.refused() == 0

    def to_pandas(self, table: str | None = None) -> "pandas.DataFrame":
        """A row for each pattern of each perturbation, or if there is a score one for each perturbation.

        `table` chooses either, as "phenotypes" or "scores". Both have `condition`, `perturbation`, `exact`,
        `refusal`, and `mean_NAME` for each readout variable.

        The first has each readout variable's level or "oscillating", `share`, `unperturbed`, `change`, `low`
        and `high` if sampled, `basin`, `states`, `attractors` and `shift`; runs have no basin, states or
        attractors. Under asynchronous update it has the pattern's `count` of attractors, its `unperturbed`
        count, and `change`: "kept", "gained", "lost" or "unknown".

        The second has `score`, and the synergies `bliss` and `best_single`. Each has its interval in columns
        that end in `_low` and `_high`, and a mean has its own in `low_NAME` and `high_NAME`.
        """
        document = self.to_dict()
        if table is None:
            table = "scores" if "score" in document else "phenotypes"
        _check_table(table, "phenotypes", "scores")
        readout, labels = document["readout"], self._outcome.labels()
        rows = [found | {"label": label} for found, label in zip(document["rows"], labels, strict=True)]
        if table == "scores":
            return self._frame([_summary(found, readout) for found in rows])
        taken = {
            "condition",
            "perturbation",
            "exact",
            "refusal",
            *self._figures(rows[0], {"interval": (0, 1)}),
        }
        names, lines = _columns(readout, taken.union(_means(rows[0], readout))), []
        for found in rows:
            facts = {"exact": found["exact"], "refusal": found.get("refusal"), **_means(found, readout)}
            for phenotype in found["phenotypes"] or [{"pattern": [None] * len(names)}]:
                line = {"condition": found["condition"], "perturbation": found["label"]}
                line.update(zip(names, phenotype["pattern"], strict=True))
                lines.append(line | self._figures(found, phenotype) | facts)
        return self._frame(lines, counts=self._COUNTS)

    def save_csv(self, file: File) -> None:
        """Write the table that the command writes with `--csv`."""
        self._outcome.save_csv(self._output(file))

    def __len__(self) -> int:
        """The number of rows: the unperturbed model and each perturbation, under each condition."""
        return self._outcome.length()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as `to_dict` has it."""
        yield from self.to_dict()["rows"]

    def __repr__(self) -> str:
        rows, sampled, refused = len(self), self._outcome.inexact(), self._outcome.refused()
        accuracy = "all exact" if self.exact else f"{sampled} sampled, {refused} refused"
        return f"<screen of {_counted(rows, 'row')}: {accuracy}>"

    def _figures(self, row: dict[str, Any], phenotype: dict[str, Any]) -> dict[str, Any]:
        """The cells that follow a pattern."""
        cells = _shares(phenotype)
        cells.update(basin=phenotype.get("basin"), attractors=phenotype.get("attractor_count"))
        return cells | {"states": row["states"], "shift": row["shift"]}

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        return study.screen(Recipe.unpack(self._recipe)).assemble(pieces)


class AsynchronousScreen(Screen):
    """The phenotypes that each perturbation allows when one variable changes at a time."""

    _COUNTS: ClassVar[tuple[str, ...]] = ("count", "unperturbed")

    def __repr__(self) -> str:
        rows, incomplete, refused = len(self), self._outcome.inexact(), self._outcome.refused()
        accuracy = "all exact" if self.exact else f"{incomplete} incomplete, {refused} refused"
        return f"<asynchronous screen of {_counted(rows, 'row')}: {accuracy}>"

    def _figures(self, row: dict[str, Any], phenotype: dict[str, Any]) -> dict[str, Any]:
        return {key: phenotype.get(key) for key in ("count", "unperturbed", "change")}

    def _restore(self, study: _core.Study, pieces: list[bytes]) -> _core.Outcome:
        if len(self._recipe) > 2:
            return super()._restore(study, pieces)
        # Format 1 named no update, and had all rows in one piece.
        self._recipe += ("asynchronous",)
        return study.screen(Recipe.unpack(self._recipe)).restore_asynchronous(pieces[0])


class StochasticScreen(Screen):
    """The share of random runs that end in each pattern, under each perturbation."""

    _COUNTS: ClassVar[tuple[str, ...]] = ()

    def __repr__(self) -> str:
        runs, time = self._outcome.runs()
        return f"<stochastic screen of {_counted(len(self), 'row')}: {_counted(runs, 'run')} each, to time {time:g}>"

    def _figures(self, row: dict[str, Any], phenotype: dict[str, Any]) -> dict[str, Any]:
        return _shares(phenotype) | {"shift": row["shift"]}


class _DefaultSeed(int):
    """Tells a seed that was left out, and so gives way to a .cfg file's, from the same number."""


_SEED = _DefaultSeed(SEED)

# Pickles name a class by its module, which must therefore be the public one.
for _class in (AsynchronousScreen, Screen, StochasticScreen):
    _class.__module__ = "kernsmith.attractors"


def screen(
    model: File,
    *,
    update: str = "synchronous",
    pairs: bool = False,
    only: Names | None = None,
    knock_outs: bool = False,
    drugs: "Drugs | None" = None,
    score: Score | None = None,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    conditions: "Conditions | None" = None,
    readout: Names | None = None,
    method: str = METHOD,
    time_limit: float | None = None,
    total_time_limit: float | None = None,
    reduce: bool = REDUCE,
    samples: float | None = None,
    seed: int | None = _SEED,
    config: Configs | None = None,
    runs: float | None = None,
    time: float | None = None,
    tick: float | None = None,
    discrete: bool | None = None,
    start: Mapping[str, Start] | None = None,
    parameters: Mapping[str, float] | None = None,
    device: str | _core.Device | None = None,
    threads: int | None = None,
    emit_source: File | None = None,
    checkpoint: File | None = None,
    client: "Client | None" = None,
    progress: Progress = None,
) -> Screen:
    """Show what each knock-out, over-expression or drug does to a model's phenotypes.

    It warns if a row had to be sampled, is incomplete, or was past a limit.

    Args:
        update: "synchronous" gives each phenotype's share of all states. "asynchronous" gives an
            `AsynchronousScreen` of the phenotypes that each perturbation allows. "stochastic" gives a
            `StochasticScreen` of where random runs end, and is the only one that uses a GPU.
        pairs: Whether to try every two perturbations too.
        only: The variables to perturb. The default is all that are not fixed, or none beside `drugs`.
        knock_outs: Whether to leave out over-expression.
        drugs: A CSV file or DataFrame with the columns `drug`, `target` and `level`; or each drug's name with
            the levels that it pins, or with the variables that it knocks out.
        score: A weighted sum of mean levels that a treatment should lower, as "Growth - 0.5 * Death" or as
            each name with its weight. It gives each pair its synergy.
        readout: The variables that tell phenotypes apart, beside the score's. With neither, it is the model's
            outputs, or the variables that are not internal if a .cfg file marks any.
        checkpoint: A folder that keeps the finished rows, and from which a later call goes on. One with a
            higher `time_limit` tries the sampled and incomplete rows again.

    Those from `seed` to `parameters` are as in `stochastic`. The others are those of `find`.
    `time_limit` holds for each row, and `total_time_limit` for all together.
    """
    kinds = {"synchronous": Screen, "asynchronous": AsynchronousScreen, "stochastic": StochasticScreen}
    if update not in kinds:
        raise InputError(f'`update` must be "synchronous", "asynchronous" or "stochastic", not {update!r}')
    is_stochastic, seed = update == "stochastic", _SEED if seed is None else seed
    chosen = Runs.of(
        runs, time, tick, seed if is_stochastic and seed is not _SEED else None, discrete, start, parameters
    )
    if update == "asynchronous" and (method, reduce, samples, seed) != (METHOD, REDUCE, None, SEED):
        raise InputError("`method`, `reduce`, `samples` and `seed` are not for asynchronous update")
    has_time_limit = time_limit is not None or total_time_limit is not None
    if is_stochastic and (has_time_limit or (method, reduce, samples) != (METHOD, REDUCE, None)):
        raise InputError(
            "`method`, `reduce`, `samples` and the time limits are not for stochastic update; `runs` and `time` set its work"
        )
    if not is_stochastic and (config is not None or chosen != Runs()):
        raise InputError(
            '`config`, `runs`, `time`, `tick`, `discrete`, `start` and `parameters` need `update="stochastic"`'
        )
    configs = () if is_stochastic and config is None else config
    definition = define(model, levels, fix, stepwise, conditions, readout, configs)
    if is_stochastic:
        for warning in study_of(definition).stochastic_warnings(chosen):
            warnings.warn(warning, stacklevel=2)
    settings = Settings(
        method, time_limit, reduce, samples, seed, device, threads, emit_source, total_time_limit
    )
    recipe = Recipe(
        listed(only),
        bool(pairs),
        update,
        bool(knock_outs),
        targets(definition, drugs),
        weights(score),
        chosen if is_stochastic else None,
    )
    if client is not None or checkpoint is not None:
        with _cluster.opened(client, definition, settings, progress) as workers:
            outcome = _cluster.screen(workers, checkpoint, recipe)
    else:
        outcome = plan_of(definition, recipe).run(settings, progress)
    if not is_stochastic and str(settings.device).startswith("cuda"):
        warnings.warn("only a stochastic screen compiles a kernel, so this one ran on the CPU", stacklevel=2)
    rows, inexact, refused = outcome.length(), outcome.inexact(), outcome.refused()
    caveats = {
        "synchronous": "sampled: their shares are estimates, and phenotypes may be missing",
        "asynchronous": "incomplete, and may allow more phenotypes; raise `time_limit`, and any `total_time_limit`",
    }
    if inexact and method != "sample" and update in caveats:
        warnings.warn(f"{inexact} of {rows} rows are {caveats[update]}", stacklevel=2)
    if refused:
        warnings.warn(
            f"{refused} of {rows} rows are past a limit and have no result; each says why", stacklevel=2
        )
    return kinds[update](definition, outcome, astuple(recipe))


def _shares(phenotype: dict[str, Any]) -> dict[str, Any]:
    cells = {
        "share": phenotype.get("fraction"),
        **{key: phenotype.get(key) for key in ("unperturbed", "change")},
    }
    return cells | dict(zip(("low", "high"), phenotype.get("interval", ()), strict=False))


def _means(row: dict[str, Any], readout: list[str]) -> dict[str, float]:
    means = row["means"] or [math.nan] * len(readout)
    return {f"mean_{name}": mean for name, mean in zip(readout, means, strict=True)}


def _summary(row: dict[str, Any], readout: list[str]) -> dict[str, Any]:
    line, unknown = {"condition": row["condition"], "perturbation": row["label"]}, (math.nan, math.nan)
    for key in ("score", "bliss", "best_single"):
        line[key] = row.get(key, math.nan)
        line[f"{key}_low"], line[f"{key}_high"] = row.get(f"{key}_interval", unknown)
    intervals = row.get("mean_intervals", [unknown] * len(readout))
    for name, (column, mean), (low, high) in zip(
        readout, _means(row, readout).items(), intervals, strict=True
    ):
        line.update({column: mean, f"low_{name}": low, f"high_{name}": high})
    return line | {"exact": row["exact"], "refusal": row.get("refusal")}
