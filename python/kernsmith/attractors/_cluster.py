"""Sweeps and screens cut into tasks. Dask schedules them, and runs again those whose worker died."""

import contextlib
import functools
import gzip
import hashlib
import math
import queue
import sys
import time
import uuid
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .. import _core
from .._errors import ArgumentError, Error, InputError
from .._progress import Meter, Progress
from . import _checkpoint
from ._screen_plan import Recipe, plan_of
from ._settings import Settings
from ._study import Definition, File, study_of

if TYPE_CHECKING:
    from distributed import Client

TaskInput = TypeVar("TaskInput")
Answer = TypeVar("Answer")

# A shard should take longer than its setup, but not so long that losing it or waiting for it matters.
LEAST_SHARD_SECONDS = 0.25
MOST_SHARD_SECONDS = 30.0
MOST_SHARDS = 20_000
SHARDS_PER_THREAD = 16
# Rows differ in cost far more than shards do.
ROW_TASKS_PER_THREAD = 64
MOST_ROWS_PER_TASK = 256
STOCHASTIC_TASKS_PER_THREAD = 4
# Stochastic rows run together, in about so many runs: enough to fill a GPU, and some seconds of one core.
RUNS_PER_TASK = 1 << 21
# A task hands back the rows that it has not begun by then.
ROWS_SECONDS = 5.0
CLOSED = "the Dask client was closed, or has lost its scheduler"


class ProgressCounter:
    """Counts the finished shards or rows, and shows that."""

    def __init__(self, progress: Progress) -> None:
        self._meter = Meter(progress)
        self.begin("searches", 0, 0)

    def begin(self, unit: str, done: int, total: int) -> None:
        self._unit, self._earlier, self._done, self._total = unit, done, 0, total - done

    def advance(self, count: int) -> None:
        # What a checkpoint held took no time now, so it has no part in the time left.
        self._done += count
        status = f"{self._earlier + self._done} of {self._earlier + self._total} {self._unit}"
        self._meter.update(self._done, self._total, status if self._total else "waiting for the cluster")

    def close(self) -> None:
        self._meter.close()


class Workers:
    """The workers behind a Dask client, or without one this thread."""

    def __init__(
        self, client: "Client | None", definition: Definition, settings: Settings, counter: ProgressCounter
    ) -> None:
        if settings.total_time_limit is not None:
            raise InputError(
                "`total_time_limit` is not for work that is cut into tasks by `client`, `shards` or a "
                "checkpoint folder\n  = help: use `time_limit`, which holds for each condition or row"
            )
        if client is not None:
            distributed = sys.modules.get("distributed")
            if distributed is None or not isinstance(client, distributed.Client) or client.asynchronous:
                raise ArgumentError(f"`client` must be a synchronous dask.distributed.Client, not {client!r}")
            if client.status == "closed":
                raise Error(CLOSED)
            # Each of a worker's threads runs a task, so together they fill its cores.
            settings = replace(settings, threads=settings.threads or 1)
        self.client: Any = client
        self.definition, self.settings, self.counter = definition, settings, counter

    def threads(self) -> int:
        return 1 if self.client is None else max(1, sum(self.client.nthreads().values()))

    def run(
        self, task: Callable[[Definition, Settings, TaskInput], Answer], jobs: deque[TaskInput]
    ) -> Generator[tuple[TaskInput, Answer], None, None]:
        """Each job with its answer as it ends, also for jobs that are added meanwhile."""
        if self.client is None or not jobs:
            while jobs:
                job = jobs.popleft()
                yield job, task(self.definition, self.settings, job)
            return

        from distributed import CancelledError, KilledWorker

        # The result of a task is sent once to each worker and, unlike scattered data, survives their deaths.
        make = functools.partial(Definition, **vars(self.definition))
        definition = self.client.submit(make, key=f"kernsmith-model-{uuid.uuid4().hex}")
        call, name = (
            functools.partial(_call, _core.__version__, task, self.settings),
            task.__name__.replace("_", "-"),
        )
        pending: dict[Any, TaskInput] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            while jobs or pending:
                if jobs:
                    keys = [f"kernsmith{name}-{uuid.uuid4().hex}" for _ in jobs]
                    for future in self.client.map(call, list(jobs), key=keys, definition=definition):
                        pending[future] = jobs.popleft()
                        future.add_done_callback(finished.put)
                try:
                    future = finished.get(timeout=0.5)
                except queue.Empty:
                    if self.client.status == "closed":
                        raise Error(CLOSED) from None
                    self.counter.advance(0)
                    continue
                answer = future.result()
                future.release()
                yield pending.pop(future), answer
        except CancelledError as error:
            raise Error(f"a task was cancelled, or {CLOSED}") from error
        except KilledWorker as error:
            advice = "if they ran out of memory, give each more of it or fewer threads"
            raise Error(f"several workers died while they ran the same task\n  = help: {advice}") from error
        finally:
            if self.client.status == "running":
                self.client.cancel([definition, *pending])

    def each(
        self, task: Callable[[Definition, Settings, int], Answer], jobs: Iterable[int]
    ) -> dict[int, Answer]:
        return dict(self.run(task, deque(jobs)))


@contextlib.contextmanager
def opened(
    client: "Client | None", definition: Definition, settings: Settings, progress: Progress
) -> Iterator[Workers]:
    with contextlib.closing(ProgressCounter(progress)) as counter:
        yield Workers(client, definition, settings, counter)


def find(workers: Workers, checkpoint: File | None, shards: int | None) -> _core.Outcome:
    """The attractors under each condition: by a sweep in shards, or else by one worker's whole search."""
    definition, settings = workers.definition, workers.settings
    study, conditions = study_of(definition), range(max(1, len(definition.conditions)))
    must_sweep = settings.method == "sweep" or checkpoint is not None or shards is not None
    if settings.method not in ("auto", "sweep"):
        if must_sweep:
            raise InputError(f"only a sweep has checkpoints and shards; the {settings.method} method has not")
        found = workers.each(_search, conditions)
        return study.assemble([found[condition] for condition in conditions])

    with _checkpoint.opened(checkpoint, definition, job="sweep", reduce=settings.reduce) as store:
        landscapes: dict[int, bytes] = {}
        if store.shards is None and shards is not None:
            store.shards = [shards for _ in conditions]
        elif store.shards is None:
            seconds = workers.each(_sweep_time if must_sweep else _sweep_time_or_never, conditions)
            threads = workers.threads()
            # A tiny model is not worth compiling for, and one past the time limit gets one machine's answer.
            least, most = LEAST_SHARD_SECONDS, settings.auto_seconds * threads
            whole = [one for one in conditions if not (must_sweep or least < seconds[one] < most)]
            landscapes = workers.each(_search, whole)
            store.shards = [choose_shards(seconds[condition], threads) for condition in conditions]
        counts = store.shards or []
        if len(counts) != len(conditions) or (shards is not None and set(counts) != {shards}):
            raise InputError(f"{checkpoint} is the checkpoint of a run that differs in `shards`")

        files = {
            (condition, index, count): store.folder / _part_name(definition, condition, index, count)
            for condition, count in enumerate(counts)
            if condition not in landscapes
            for index in range(1, count + 1)
        }
        jobs = deque(job for job, file in files.items() if not file.exists())
        workers.counter.begin("shards", len(files) - len(jobs), len(files))
        with contextlib.closing(workers.run(_sweep, jobs)) as parts:
            for job, part in parts:
                store.save(files[job], part)
                workers.counter.advance(1)
        for condition in set(conditions) - set(landscapes):
            count = counts[condition]
            landscapes[condition] = study.merge(
                condition, [files[condition, i, count] for i in range(1, count + 1)]
            )
    return study.assemble([landscapes[condition] for condition in conditions])


def screen(workers: Workers, checkpoint: File | None, recipe: Recipe) -> _core.Outcome:
    """Every row of a screen, a few to a task."""
    definition, settings = workers.definition, workers.settings
    plan = plan_of(definition, recipe)
    choices = {name: getattr(settings, name) for name in ("method", "reduce", "samples", "seed")}
    # Rows do not depend on a score's weights, so a finished checkpoint can be scored in another way.
    readout = definition.readout if recipe.score is None else ",".join(plan.readout)
    choices.update(readout=readout, only=recipe.only, pairs=recipe.pairs)
    # The first release knew none of these, and wrote none.
    update = None if recipe.update == "synchronous" else recipe.update
    later = {"update": update, "knock_outs": recipe.knock_outs, "drugs": recipe.drugs}
    choices.update({name: value for name, value in later.items() if value})
    if recipe.runs is not None:
        choices.update(
            vars(recipe.runs),
            config=[hashlib.sha256(text).hexdigest() for _, text in definition.configs or ()],
        )
    with _checkpoint.opened(checkpoint, definition, job="screen", **choices) as store:
        outcomes = _kept_rows(plan, store.folder, settings.auto_seconds)
        left = [row for row in range(plan.rows) if row not in outcomes]
        if (runs := plan.runs()) is None:
            size = max(1, min(MOST_ROWS_PER_TASK, len(left) // (ROW_TASKS_PER_THREAD * workers.threads())))
        else:
            size = max(
                1, min(RUNS_PER_TASK // runs, len(left) // (STOCHASTIC_TASKS_PER_THREAD * workers.threads()))
            )
        jobs = deque(_Rows(recipe, left[start : start + size]) for start in range(0, len(left), size))
        workers.counter.begin("rows", len(outcomes), plan.rows)
        with contextlib.closing(workers.run(_screen, jobs)) as batches:
            for job, found in batches:
                if checkpoint is not None:
                    file = store.folder / f"rows-{job.rows[0]}-{uuid.uuid4().hex[:8]}.gz"
                    store.save(file, gzip.compress(b"\n".join([b"%r" % settings.auto_seconds, *found]), 1))
                outcomes.update(zip(job.rows, found, strict=False))
                workers.counter.advance(len(found))
                rest, size = job.rows[len(found) :], len(found)
                jobs.extend(_Rows(recipe, rest[start : start + size]) for start in range(0, len(rest), size))
    return plan.assemble(list(outcomes.values()))


def choose_shards(seconds: float, threads: int) -> int:
    """How many shards a sweep should have that one thread would take `seconds` over."""
    # A cluster that is still waiting for its machines has few threads now, and many later.
    balanced = min(SHARDS_PER_THREAD * max(threads, 16), seconds / LEAST_SHARD_SECONDS)
    return math.ceil(min(MOST_SHARDS, max(1, balanced, seconds / MOST_SHARD_SECONDS)))


def _part_name(definition: Definition, condition: int, index: int, count: int) -> str:
    prefix = f"condition-{condition + 1}-" if definition.conditions else ""
    return f"{prefix}shard-{index}-of-{count}.part"


def _kept_rows(plan: _core.ScreenPlan, folder: Path, time_limit: float) -> dict[int, bytes]:
    """The rows in a checkpoint, but for those that had no exact answer in less time than they have now."""
    kept: dict[int, bytes] = {}
    for file in sorted(folder.glob("rows-*.gz")):
        try:
            time_given, *outcomes = gzip.decompress(file.read_bytes()).split(b"\n")
            had_time = float(time_given) >= time_limit
            for outcome in outcomes:
                if (known := plan.row_of(outcome)) is None:
                    continue
                row, exact = known
                if exact or (had_time and row not in kept):
                    kept[row] = outcome
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
            advice = "delete it to have its rows run again"
            raise InputError(f"{file} is damaged: {error}\n  = help: {advice}") from None
    return kept


class _Rows:
    """Some rows of a screen. Dask would search a tuple or a list for keys, element by element."""

    def __init__(self, recipe: Recipe, rows: list[int]) -> None:
        self.recipe, self.rows = recipe, rows


def _call(
    version: str,
    task: Callable[[Definition, Settings, TaskInput], Answer],
    settings: Settings,
    job: TaskInput,
    definition: Definition,
) -> Answer:
    if version != _core.__version__:
        raise Error(f"a worker has kernsmith {_core.__version__}, but the client has {version}")
    return task(definition, settings, job)


def _stop_if_withdrawn(*_: int) -> None:
    """Dask cannot interrupt a running task, so each asks now and then whether it is still wanted."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return
    try:
        worker = distributed.get_worker()
    except ValueError:
        return
    task = worker.state.tasks.get(worker.get_current_task())
    if task is not None and task.state == "cancelled":
        # Unlike an error, this does no harm if the scheduler has meanwhile asked for the task again.
        raise distributed.Reschedule


def _sweep_time(definition: Definition, settings: Settings, condition: int) -> float:
    return study_of(definition).sweep_time(condition, settings, False)


def _sweep_time_or_never(definition: Definition, settings: Settings, condition: int) -> float:
    return study_of(definition).sweep_time(condition, settings, True)


def _search(definition: Definition, settings: Settings, condition: int) -> bytes:
    return study_of(definition).search(condition, settings, _stop_if_withdrawn)


def _sweep(definition: Definition, settings: Settings, job: tuple[int, int, int]) -> bytes:
    condition, index, count = job
    return study_of(definition).sweep(condition, settings, (index, count), _stop_if_withdrawn)


def _screen(definition: Definition, settings: Settings, job: _Rows) -> list[bytes]:
    plan, deadline, found = plan_of(definition, job.recipe), time.monotonic() + ROWS_SECONDS, []
    if job.recipe.runs is not None:
        return plan.run_rows(job.rows, settings, _stop_if_withdrawn)
    for row in job.rows:
        _stop_if_withdrawn()
        found += plan.run_rows([row], settings, False)
        if time.monotonic() > deadline:
            break
    return found
