"""Which rows a screen has, as plain data that can be sent to a worker or pickled."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _core
from .._errors import ArgumentError, InputError
from .._values import real
from ._settings import Runs
from ._study import Definition, File, Names, Pins, listed, pins, study_of

if TYPE_CHECKING:
    import pandas

Drugs: TypeAlias = "File | Mapping[str, Names | Mapping[str, int | None]] | pandas.DataFrame"
Score: TypeAlias = str | Mapping[str, float]


@dataclass(frozen=True)
class Recipe:
    """The arguments of `screen` with these names. Pickles hold them in this order."""

    only: str | None
    pairs: bool
    update: str = "synchronous"
    knock_outs: bool = False
    drugs: tuple[tuple[str, Pins], ...] = ()
    score: str | tuple[tuple[str, float], ...] | None = None
    runs: Runs | None = None

    @staticmethod
    def unpack(fields: tuple[Any, ...]) -> "Recipe":
        """The reverse of `dataclasses.astuple`."""
        recipe = Recipe(*fields)
        return recipe if recipe.runs is None else replace(recipe, runs=Runs(*fields[6]))


@functools.lru_cache(maxsize=1)
def plan_of(definition: Definition, recipe: Recipe) -> _core.ScreenPlan:
    """The rows, which a worker keeps between its tasks."""
    return study_of(definition).screen(recipe)


def weights(score: Score | None) -> str | tuple[tuple[str, float], ...] | None:
    """A score as a `Recipe` holds it."""
    if score is None or isinstance(score, str):
        return score
    if not hasattr(score, "items"):
        raise ArgumentError(f"`score` must be a sum such as 'A - B', or map names to weights, not {score!r}")
    return tuple((str(name), real(f"score[{name!r}]", weight)) for name, weight in score.items())


def targets(definition: Definition, drugs: "Drugs | None") -> tuple[tuple[str, Pins], ...]:
    """Each drug's name with the levels that it pins."""
    study = study_of(definition)
    named: list[tuple[Any, Any]]
    if drugs is None:
        return ()
    if isinstance(drugs, str | os.PathLike):
        named = [(name, dict(row)) for name, row in study.read_drugs(drugs)]
    elif isinstance(drugs, Mapping):
        named = list(drugs.items())
    elif hasattr(drugs, "to_csv"):
        # The one reader of tables knows both layouts. An index of numbers is no list of names.
        text = drugs.to_csv(index=drugs.index.dtype.kind not in "iu")
        named = [(name, dict(row)) for name, row in study.parse_drugs(text)]
    else:
        raise ArgumentError("`drugs` must be a CSV file, a mapping from names to targets, or a DataFrame")
    if not named:
        raise InputError("`drugs` is empty; leave it out to perturb each variable")

    def levels(row: Any) -> Any:
        is_list = isinstance(row, str | list | tuple | set | frozenset)
        return dict.fromkeys(study.names_in(listed(row) or ""), 0) if is_list else row

    return tuple((str(name), pins(f"drug `{name}`", levels(row))) for name, row in named)
