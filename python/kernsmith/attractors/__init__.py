"""Exact attractors and basins of discrete network models.

`find` is for synchronous update. `asynchronous`, `trap_spaces` and `fixed_points` are the other analyses, and
`stochastic` gives probabilities over time.

>>> from kernsmith import attractors
>>> attractors.find("a, !b\\nb, !a").to_dict()["attractors"][0]
{'basin': 2, 'cycle': [[0, 0], [1, 1]]}
"""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from .._core import Device
from .._errors import ArgumentError, InputError
from .._progress import Progress
from . import _cluster
from ._analyses import Listing, asynchronous, fixed_points, trap_spaces
from ._results import Attractors, Phenotypes, Trajectory
from ._screens import AsynchronousScreen, Screen, StochasticScreen, screen
from ._settings import METHOD, REDUCE, SEED, Settings
from ._stochastic import TimeCourse, stochastic
from ._study import (
    Conditions,
    File,
    Names,
    check_output,
    define,
    study_of,
    whole,
)

if TYPE_CHECKING:
    from distributed import Client

__all__ = [
    "AsynchronousScreen",
    "Attractors",
    "Listing",
    "Phenotypes",
    "Screen",
    "StochasticScreen",
    "TimeCourse",
    "Trajectory",
    "asynchronous",
    "convert",
    "find",
    "fixed_points",
    "merge",
    "screen",
    "simulate",
    "stochastic",
    "trap_spaces",
    "write_shard",
]

# Each store of decision diagrams has an idle thread, whose stack would take 1 GiB of address space.
os.environ.setdefault("OXIDD_STACK_SIZE", str(1 << 20))


def find(
    model: File,
    *,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    conditions: "Conditions | None" = None,
    readout: Names | None = None,
    check_asynchronous: bool = False,
    method: str = METHOD,
    time_limit: float | None = None,
    total_time_limit: float | None = None,
    reduce: bool = REDUCE,
    samples: float | None = None,
    seed: int = SEED,
    device: str | Device | None = None,
    threads: int | None = None,
    emit_source: File | None = None,
    checkpoint: File | None = None,
    client: "Client | None" = None,
    shards: int | None = None,
    progress: Progress = None,
) -> Attractors:
    """Find all the attractors of a model, with their basins.

    Args:
        model: A model file, or the text of one.
        fix: The variables to pin, each with its level. "*" stands for the other inputs.
        levels: The levels of each variable in a rules file, in place of the file's.
        stepwise: The variables that move one level per step: "all", "none" or names.
        conditions: Settings of the variables, each of which is searched: a CSV file, each condition's name
            with the levels that it pins, or a DataFrame with the names as its index.
        readout: The variables by which attractors are grouped into phenotypes. If the attractors are too
            many to list, the result is then `Phenotypes`, with sampled shares.
        check_asynchronous: Whether each attractor should say if it lies in an asynchronous one: "inside",
            "partly", "outside", or "unknown" if that takes more than another `time_limit`.
        method: "auto", "table", "sweep", "symbolic" or "sample". All but the last give the same, exact
            answer.
        time_limit: The seconds by which the search ends, with an estimate or an error if need be. Without
            one, "auto" settles for an estimate after a minute, and warns; other methods run to their end.
        total_time_limit: The seconds by which all conditions end, each with an even share of the time that is
            left. It is not for `client`, `shards` or a checkpoint folder.
        reduce: Whether to shrink the model by exact reductions first.
        samples: The states in a sample. The default is a million, or fewer for very large rules.
        seed: The seed of a sample.
        device: "auto", "cpu", "cuda" or "cuda:N". The default is `KERNSMITH_DEVICE`, or else "auto".
        threads: The CPU threads to use. The default is one for each core, or with a client one for each task.
        emit_source: A folder in which to save the kernels that are generated.
        checkpoint: Makes the search a sweep that saves its progress here, and goes on from what is there. It
            is a file, or with `client`, `shards` or `conditions` a folder.
        client: A `dask.distributed.Client`, whose workers then share the search.
        shards: Makes the search a sweep in this many parts. With a client the default suits the model.
        progress: Whether to show a long search's progress, or a function that is told the work done and the
            total. The default shows it in a terminal or notebook.
    """
    definition = define(model, levels, fix, stepwise, conditions, readout)
    settings = Settings(
        method, time_limit, reduce, samples, seed, device, threads, emit_source, total_time_limit
    )
    shards = None if shards is None else whole("`shards`", shards, least=1, bits=20)
    in_folder = checkpoint is not None and (
        conditions is not None or os.path.isdir(checkpoint) or os.fspath(checkpoint).endswith("/")
    )
    if client is not None or shards is not None or in_folder:
        with _cluster.opened(client, definition, settings, progress) as workers:
            outcome = _cluster.find(workers, checkpoint, shards)
        if check_asynchronous:
            outcome = study_of(definition).check_asynchronous(outcome, settings, progress)
    else:
        outcome = study_of(definition).find(settings, checkpoint, bool(check_asynchronous), progress)
    if outcome.is_shares():
        if check_asynchronous:
            warnings.warn(
                "`check_asynchronous` has no cycles to check in a sample of phenotypes", stacklevel=2
            )
        warnings.warn(
            "not exact: the model has too many attractors to list, so the phenotypes are sampled; "
            'for attractors, pin the inputs, as with `fix={"*": 0}`',
            stacklevel=2,
        )
        return Phenotypes(definition, outcome)
    found = Attractors(definition, outcome)
    if not found.exact and method != "sample":
        warnings.warn(
            "not exact: basins are estimated from random states, and attractors may be missing; "
            '`fix`, a higher `time_limit` or `method="sweep"` may give an exact answer',
            stacklevel=2,
        )
    return found


def simulate(
    model: File,
    start: str | Mapping[str, int] | Iterable[int],
    *,
    steps: int | None = None,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
) -> Trajectory:
    """Follow one state until a state comes back, in a model of any size.

    Args:
        start: A level for each variable; or levels by name, with the others at 0 or at that of "*"; or the
            text that the command takes.
        steps: Stop after this many if no state has come back. The default is a million.

    The other arguments are those of `find`.
    """
    definition = define(model, levels, fix, stepwise)
    study = study_of(definition)
    if isinstance(start, str):
        state = study.state(start)
    elif hasattr(start, "items") and all(isinstance(name, str) for name, _ in start.items()):
        state = study.state([(name, whole("a level", level)) for name, level in start.items()])
    elif isinstance(start, Mapping):
        raise InputError("the keys of `start` must be the names of variables")
    else:
        given = [whole("a level", level) for level in start]
        if len(given) != study.variable_count:
            raise InputError(f"`start` needs {study.variable_count} levels, but it has {len(given)}")
        state = study.state(given)
    steps = None if steps is None else whole("`steps`", steps, bits=63)
    outcome = study.simulate(state, steps)
    if steps is None and outcome.period() is None:
        warnings.warn(
            "the walk was stopped before any state came back; `steps` sets its length", stacklevel=2
        )
    # A pickle holds the start as text.
    return Trajectory(definition, outcome, (",".join(map(str, state)), steps))


def convert(
    model: File,
    out: File,
    *,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
) -> None:
    """Write a model in the format of the ending of `out`: .bnet, .sbml, .rules, .aeon or .bnd.

    It warns of what the format cannot hold as it is, such as a name, and refuses levels that it cannot hold.
    The other arguments are those of `find`.
    """
    check_output("out", out, model)
    for warning in study_of(define(model, levels, fix, stepwise)).write(out):
        warnings.warn(f"{out}: {warning}", stacklevel=2)


def write_shard(
    model: File,
    out: File,
    *,
    shard: int,
    shards: int,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    reduce: bool = REDUCE,
    device: str | Device | None = None,
    threads: int | None = None,
    emit_source: File | None = None,
    checkpoint: File | None = None,
    progress: Progress = None,
) -> None:
    """Sweep share number `shard` of `shards`, counting from 1, and write its part to the file `out`.

    This is for job arrays. `merge` or `kernsmith merge` joins the parts. The other arguments are those of
    `find`.
    """
    check_output("out", out, model)
    settings = Settings("sweep", reduce=reduce, device=device, threads=threads, emit_source=emit_source)
    share = (whole("`shard`", shard, bits=64), whole("`shards`", shards, bits=64))
    study_of(define(model, levels, fix, stepwise)).write_shard(settings, share, out, checkpoint, progress)


def merge(
    parts: Iterable[File],
    *,
    model: File,
    fix: Mapping[str, int] | None = None,
    levels: int | None = None,
    stepwise: bool | Names | None = None,
    readout: Names | None = None,
) -> Attractors:
    """Join the files of all a sweep's shards, in any order. The model must be adjusted as it was for them."""
    if isinstance(parts, str | os.PathLike):
        raise ArgumentError("`parts` must be a list of files, one for each shard")
    definition = define(model, levels, fix, stepwise, None, readout)
    study = study_of(definition)
    return Attractors(definition, study.assemble([study.merge(0, list(parts))]))
