"""Times a sweep and a screen on two one-core Dask workers against one, after checking their answers."""

import logging
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

from benches import package
from benches.harness import ROOT, Bench, Record, Section, Target, require
from benches.harness.section import Missing

IRON = ROOT / "examples" / "iron.rules"


def scaling(
    bench: Bench, case: str, job: Callable[..., Any], warm_up: Callable[..., Any], expected: object
) -> Record:
    distributed = bench.peer("distributed", "Dask")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise Missing("a second core")
    seconds = {}
    options: dict[str, Any] = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["silence_logs"] = logging.ERROR
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster) as client:
        for address, core in zip(client.nthreads(), cores, strict=False):
            client.run(pin, core, workers=[address])
        warm_up(client=client)
        for workers in (2, 1):
            client.retire_workers(list(client.nthreads())[workers:], close_workers=True)
            require(len(client.nthreads()) == workers, "the number of workers")
            times = []
            for _ in range(1 if bench.quick else 5):
                started = time.perf_counter()
                found = job(client=client)
                times.append(time.perf_counter() - started)
                require(found == expected, f"{case} on {workers} workers")
            seconds[workers] = statistics.median(times)
    table = "Two one-core workers against one"
    return Record(table, case, seconds[2], peer="One worker", theirs=seconds[1], target=Target("ratio", 1.7))


def pin(core: int) -> None:
    """Keep every thread of this process, and so those that they start, on one core."""
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), {core})


def sweep(bench: Bench) -> Iterator[Record]:
    from kernsmith import attractors

    fix = {"Ras": 2, "GAPs": 0, "ERK": 2, "SOS": 2} if bench.quick else {"Ras": 2, "GAPs": 0}

    def job(method: str = "sweep", client: Any = None) -> Any:
        return attractors.find(IRON, fix=fix, method=method, device="cpu", client=client).to_dict()[
            "attractors"
        ]

    def warm_up(client: Any) -> None:
        with tempfile.TemporaryDirectory() as folder:
            attractors.write_shard(IRON, f"{folder}/part", shard=1, shards=10**4, fix=fix, device="cpu")
        attractors.find("a, !a", shards=8, device="cpu", client=client)

    yield scaling(bench, "A sweep of iron with Ras and GAPs fixed", job, warm_up, job("symbolic"))


def screen(bench: Bench) -> Iterator[Record]:
    from kernsmith import attractors

    def job(**options: Any) -> Any:
        return attractors.screen(IRON, only="Ras" if bench.quick else None, method="symbolic", **options)

    def warm_up(client: Any) -> None:
        attractors.screen("a, !b\nb, a", client=client)

    yield scaling(bench, "The screen of iron", job, warm_up, job())


SECTIONS = [Section("cluster", cpu=[sweep, screen], build=package.install)]
