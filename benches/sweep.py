"""Times the sweep, beside BoolNet on a CPU core and a plain kernel on a GPU."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches.harness import ROOT, Bench, Missing, Record, Section, Target, require
from benches.harness.machine import output
from benches.harness.tables import figure
from benches.models import KERNSMITH, Document, agrees, cold_run, expected, label, locate, with_answers

EVERY_STATE = ("--method", "sweep", "--no-reduce")
ONE_CORE = ("--threads", "1")

SMALL, IRON_21 = "polynomial/core_iron_6*", "polynomial/final_continuous*"
RAS, NORMAL = "polynomial/m24_Ras_oe.*", "polynomial/normal_25.*"
PUBLISHED = {number: f"bnet/{number}_*" for number in ("005", "020", "023", "043")}

BOOLNET = """
suppressMessages(library(BoolNet))
network <- suppressWarnings(loadNetwork(commandArgs(TRUE)[1]))
seconds <- system.time(found <- getAttractors(network, returnTable = FALSE))[["elapsed"]]
cat(seconds, sapply(found$attractors, function(a) c(format(a$basinSize, scientific = FALSE), ncol(a$involvedStates))))
"""


@dataclass(frozen=True)
class Timing:
    """Medians of the times, and the highest peak of memory."""

    name: str
    found: Document
    command: float
    search: float
    peak_bytes: int

    @property
    def rate(self) -> float:
        return float(self.found["states"] / self.search)

    def record(self, target: Target | None = None) -> Record:
        details = {
            "States": f"{self.found['states']:.2g}".replace("e+0", "e").replace("e+", "e"),
            "Search": figure(self.search),
            "Rate": figure(self.rate, "states/s"),
            "Host memory": figure(self.peak_bytes, "B"),
        }
        return Record("The whole command", self.name, self.command, target=target, details=details)


def measure(bench: Bench, name: str, arguments: Sequence[object], answer: Document | None) -> Timing:
    command = ["attractors", "--timings", *arguments]
    runs = [cold_run(bench.path(KERNSMITH), *command) for _ in range(1 if bench.quick else 3)]
    require(all(agrees(run.found, answer) for run in runs), f"the answer for {name}")
    # A tiny model's search is below the last digit printed.
    search = max(statistics.median(run.search for run in runs), 1e-4)
    seconds = statistics.median(run.seconds for run in runs)
    return Timing(name, runs[0].found, seconds, search, max(run.peak_bytes for run in runs))


def sweep(bench: Bench, pattern: str) -> Timing:
    model = locate(bench, pattern)
    name = "21-variable iron model" if pattern == IRON_21 else label(model)
    if bench.on_gpu:
        return measure(bench, name, [model, *EVERY_STATE], expected(model))
    return measure(bench, f"{name}, one core", [model, *EVERY_STATE, *ONE_CORE], expected(model))


def memory(timings: Sequence[Timing]) -> Record:
    peak = max(timing.peak_bytes for timing in timings)
    return Record("Search and memory", "Most host memory", peak, "B", target=Target("at most", 300e6))


def readme(bench: Bench) -> Iterator[Record]:
    model = [ROOT / "examples" / "iron.rules", "--fix", "Ras=2", "--fix", "GAPs=0", "--threads", "2"]
    other = cold_run(bench.path(KERNSMITH), "attractors", *model, "--method", "symbolic").found
    answer = {"attractors": other["attractors"]}
    timing = measure(bench, "The README's command, two cores", [*model, "--method", "sweep"], answer)
    yield timing.record(Target("at most", 15))


def on_one_core(bench: Bench) -> Iterator[Record]:
    patterns = [PUBLISHED["023"], SMALL] if bench.quick else [PUBLISHED["043"], IRON_21]
    boolean, ternary = (sweep(bench, pattern) for pattern in patterns)
    yield from (boolean.record(), ternary.record())
    yield Record(
        "Search and memory",
        f"{boolean.name}, search",
        boolean.rate,
        "states/s",
        target=Target("at least", 1e9),
    )
    yield memory([boolean, ternary])


def against_boolnet(bench: Bench) -> Iterator[Record]:
    pattern = PUBLISHED["023" if bench.quick else "005"]
    ours = sweep(bench, pattern)
    yield ours.record()
    rscript = os.environ.get("RSCRIPT", "Rscript")
    if not (version := output(rscript, "-e", 'cat(format(packageVersion("BoolNet")))')):
        raise Missing("BoolNet")
    bench.version("BoolNet", version)
    command = [rscript, "-", str(locate(bench, pattern))]
    run = subprocess.run(command, input=BOOLNET, stdout=subprocess.PIPE, text=True, check=True)
    seconds, *numbers = run.stdout.split()
    theirs = sorted(zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=True))
    require(
        theirs == sorted((a["basin"], len(a["cycle"])) for a in ours.found["attractors"]), "BoolNet's answer"
    )
    table = "Our whole command against BoolNet's search"
    yield Record(table, ours.name, ours.command, "s", "BoolNet", float(seconds), target=Target("ratio", 100))


def on_the_gpu(bench: Bench) -> Iterator[Record]:
    patterns = [SMALL] * 4 if bench.quick else [RAS, PUBLISHED["020"], NORMAL, PUBLISHED["043"]]
    timings = []
    for pattern, target in zip(patterns, [None, Target("at most", 12), None, None], strict=True):
        timings.append(sweep(bench, pattern))
        yield timings[-1].record(target)
    ras = timings[0]
    yield Record("Search and memory", f"{ras.name}, search", ras.search, target=Target("at most", 1))
    yield memory(timings)


def against_a_plain_kernel(bench: Bench) -> Iterator[Record]:
    """Comes last, since CuPy's memory would count towards that of any later command."""
    pattern = SMALL if bench.quick else IRON_21
    ours = sweep(bench, pattern)
    yield ours.record()
    seconds, basins = plain_sweep(bench.peer("cupy", "CuPy"), locate(bench, pattern))
    require(basins == sorted(a["basin"] for a in ours.found["attractors"]), "the plain kernel's answer")
    table, peer = "Search against search", "One thread per state"
    yield Record(table, ours.name, ours.search, "s", peer, seconds, target=Target("ratio", 100))


def plain_sweep(cupy: Any, model: Path) -> tuple[float, list[int]]:
    """The plain kernel's time and basins, at the block size that does best on its first launch."""
    rules = [line for line in model.read_text().splitlines() if line.strip()]
    products = re.sub(r"(x\d+)\^(\d+)", lambda power: "*".join([power[1]] * int(power[2])), ";\n".join(rules))
    body = re.sub(r"([fx])(\d+)", r"\1[\2]", products) + ";"
    source = (ROOT / "benches" / "plain_sweep.cu").read_text().replace('#include "rules.h"', body)
    kernel = cupy.RawKernel(source, "plain_sweep", options=(f"-DVARIABLES={len(rules)}",))
    kernel.compile()
    slots, share = 1021, 1 << 30

    def visit(states: int, threads: int) -> tuple[float, list[int]]:
        names, counts = cupy.zeros(slots, cupy.uint64), cupy.zeros(slots, cupy.uint64)
        cupy.cuda.Device().synchronize()
        started = time.perf_counter()
        for first in range(0, states, share):
            arguments = (cupy.uint64(first), cupy.uint64(states), names, counts, cupy.uint32(slots))
            kernel((share // threads,), (threads,), arguments)
        basins = sorted(int(count) for count in counts.get() if count)
        return time.perf_counter() - started, basins

    states = 3 ** len(rules)
    return visit(states, min((512, 256, 128), key=lambda threads: visit(min(states, share), threads)[0]))


SECTIONS = [
    Section(
        "sweep",
        cpu=[readme, on_one_core, against_boolnet],
        gpu=[on_the_gpu, against_a_plain_kernel],
        programs=[KERNSMITH],
        corpus=with_answers(SMALL, IRON_21, RAS, NORMAL, *PUBLISHED.values()),
    )
]
