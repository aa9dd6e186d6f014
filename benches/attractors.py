#!/usr/bin/env python3
"""Time the sweep against its peers, after checking that the answers agree.

`cpu` needs Rscript with the BoolNet package. `gpu` needs CuPy.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

SWEEP = ("--method", "sweep", "--no-reduce")

BOOLNET = """
suppressMessages(library(BoolNet))
network <- suppressWarnings(loadNetwork(commandArgs(TRUE)[1]))
seconds <- system.time(found <- getAttractors(network, returnTable = FALSE))[["elapsed"]]
cat(seconds, sapply(found$attractors, function(a) c(format(a$basinSize, scientific = FALSE), ncol(a$involvedStates))))
"""


@dataclass
class Timing:
    """Medians over runs that each start with an empty kernel cache."""

    states: int
    basins: list[tuple[int, int]]
    search: float
    command: float
    megabytes: float

    def __str__(self) -> str:
        return (
            f"command {self.command:.3f} s, search {self.search:.4f} s, "
            f"{self.states / self.search:.3g} states/s, peak {self.megabytes:.0f} MB"
        )


def basins_and_periods(document: dict[str, Any]) -> list[tuple[int, int]]:
    return sorted((a["basin"], len(a["cycle"])) for a in document["attractors"])


class Bench:
    def __init__(self, kernsmith: str, models: Path) -> None:
        self.kernsmith = kernsmith
        self.models = models

    def find(self, pattern: str) -> Path:
        return next(self.models.glob(pattern))

    def time(self, model: Path, *options: str, runs: int = 3) -> Timing:
        expected = json.loads((self.models / "expected" / f"{model.stem}.json").read_text())
        searches, commands, peaks = [], [], []
        for _ in range(runs):
            with (
                tempfile.TemporaryDirectory() as cache,
                tempfile.NamedTemporaryFile() as output,
                tempfile.NamedTemporaryFile() as notes,
            ):
                command = [self.kernsmith, "attractors", str(model), "--json", "--timings", *SWEEP, *options]
                environment = os.environ | {"KERNSMITH_CACHE_DIR": cache}
                started = time.perf_counter()
                child = subprocess.Popen(command, stdout=output, stderr=notes, env=environment)
                _, child.returncode, usage = os.wait4(child.pid, 0)
                commands.append(time.perf_counter() - started)
                found = json.loads(Path(output.name).read_text())
                searches.append(float(re.findall(r"search (\S+) s", Path(notes.name).read_text())[-1]))
            require(basins_and_periods(found) == basins_and_periods(expected), f"the answer for {model.name}")
            peaks.append(usage.ru_maxrss / 1024)
        timing = Timing(
            found["states"],
            basins_and_periods(found),
            statistics.median(searches),
            statistics.median(commands),
            max(peaks),
        )
        print(f"{model.stem} {' '.join(options)}: {timing}", flush=True)
        return timing

    def cpu(self) -> None:
        self.time(self.find("bnet/043_*"), "--device", "cpu", "--threads", "1")
        self.time(self.find("polynomial/final_continuous*"), "--device", "cpu", "--threads", "1")
        model = self.find("bnet/005_*")
        ours = self.time(model, "--device", "cpu", "--threads", "1")
        run = subprocess.run(
            ["Rscript", "-", str(model)], input=BOOLNET, capture_output=True, text=True, check=True
        )
        seconds, *numbers = run.stdout.split()
        require(
            sorted(zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=True)) == ours.basins,
            "BoolNet's answer",
        )
        print(f"BoolNet: {float(seconds):.1f} s, {float(seconds) / ours.command:.0f}x the whole command")

    def gpu(self) -> None:
        for pattern in ("polynomial/m24_Ras_oe.*", "polynomial/normal_25.*", "bnet/020_*", "bnet/043_*"):
            self.time(self.find(pattern), "--device", "cuda")
        model = self.find("polynomial/final_continuous*")
        ours = self.time(model, "--device", "cuda")
        card, seconds, basins = plain_sweep(model)
        require(basins == [basin for basin, _ in ours.basins], "the plain kernel's answer")
        print(f"one thread per state on the {card}: {seconds:.2f} s, {seconds / ours.search:.0f}x the search")
        for pattern in ("bnet/161_*", "bnet/192_*", "bnet/231_*"):
            self.sample(self.find(pattern))

    def sample(self, model: Path) -> None:
        def run(device: str, samples: str) -> tuple[subprocess.CompletedProcess[str], float]:
            command = [self.kernsmith, "attractors", str(model), "--json", "--timings", "--method", "sample"]
            with tempfile.TemporaryDirectory() as cache:
                started = time.perf_counter()
                finished = subprocess.run(
                    [*command, "--no-reduce", "--device", device, "--samples", samples],
                    env=os.environ | {"KERNSMITH_CACHE_DIR": cache},
                    capture_output=True,
                    text=True,
                    check=True,
                )
                return finished, time.perf_counter() - started

        require(run("cuda", "1e7")[0].stdout == run("cpu", "1e7")[0].stdout, f"the sample of {model.name}")
        finished, seconds = run("cuda", "1e9")
        found = json.loads(finished.stdout)
        times = next(line for line in finished.stderr.splitlines() if "setup" in line)
        sizes = f"{len(found['variables'])} variables, {len(found['attractors'])} attractors"
        print(f"{model.stem}, {sizes}, 10^9 states: {times}, command {seconds:.2f} s", flush=True)


def plain_sweep(model: Path) -> tuple[str, float, list[int]]:
    """The card, and the plain kernel's basins and best time over three block sizes."""
    import cupy

    rules = [line for line in model.read_text().splitlines() if line.strip()]
    products = re.sub(r"(x\d+)\^(\d+)", lambda power: "*".join([power[1]] * int(power[2])), ";\n".join(rules))
    body = re.sub(r"([fx])(\d+)", r"\1[\2]", products) + ";"
    source = (HERE / "plain_sweep.cu").read_text().replace('#include "rules.h"', body)
    kernel = cupy.RawKernel(source, "plain_sweep", options=(f"-DVARIABLES={len(rules)}",))
    kernel.compile()

    states, slots, share = 3 ** len(rules), 1021, 1 << 30
    times = []
    for threads in (128, 256, 512):
        names, counts = cupy.zeros(slots, cupy.uint64), cupy.zeros(slots, cupy.uint64)
        cupy.cuda.Device().synchronize()
        started = time.perf_counter()
        for first in range(0, states, share):
            arguments = (cupy.uint64(first), cupy.uint64(states), names, counts, cupy.uint32(slots))
            kernel((share // threads,), (threads,), arguments)
        basins = sorted(int(count) for count in counts.get() if count)
        times.append(time.perf_counter() - started)
    return cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), min(times), basins


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"{what} is wrong, so nothing was timed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("--kernsmith", default="target/release/kernsmith", help="the command to time")
    parser.add_argument("--corpus", type=Path, default=os.environ.get("KERNSMITH_CORPUS"))
    arguments = parser.parse_args()
    if arguments.corpus is None:
        parser.error("name the corpus with --corpus or KERNSMITH_CORPUS")
    bench = Bench(arguments.kernsmith, arguments.corpus / "models")
    bench.cpu() if arguments.device == "cpu" else bench.gpu()


if __name__ == "__main__":
    main()
