"""Times whole single screens, after checking each exact share against a sample of the same row."""

import statistics
import time
from collections.abc import Iterator
from typing import Any

from benches.harness import ROOT, Bench, Program, Record, Section, Target, require

KERNSMITH = Program("kernsmith-cli", "kernsmith", "bin")
SAMPLES = 20_000
# Over five standard errors of a share in such a sample.
TOLERANCE = 0.02


def shares(row: dict[str, Any]) -> dict[str, float]:
    return {str(phenotype["pattern"]): phenotype["fraction"] for phenotype in row["phenotypes"]}


def measure(bench: Bench, case: str, arguments: list[object], target: Target | None = None) -> Record:
    command = ["screen", "--json", "--threads", 2, *arguments]
    [sampled] = bench.lines(KERNSMITH, *command, "--method", "sample", "--samples", SAMPLES)
    times = []
    for _ in range(1 if bench.quick else 3):
        started = time.perf_counter()
        [found] = bench.lines(KERNSMITH, *command)
        times.append(time.perf_counter() - started)
        for row, estimate in zip(found["rows"], sampled["rows"], strict=True):
            ours, theirs = shares(row), shares(estimate)
            close = all(abs(ours.get(key, 0) - theirs.get(key, 0)) <= TOLERANCE for key in ours | theirs)
            require(row["exact"] and close, f"{case}, {row['perturbations']}")
    details = {"Rows": str(len(found["rows"]))}
    return Record("Whole screens", case, statistics.median(times), target=target, details=details)


def iron(bench: Bench) -> Iterator[Record]:
    yield measure(bench, "iron, 24 variables", [ROOT / "examples" / "iron.rules"], Target("at most", 30))


def published(bench: Bench) -> Iterator[Record]:
    model = next(bench.corpus.glob("models/bnet/092_*"))
    [found] = bench.lines(KERNSMITH, "attractors", model, "--json", "--method", "sample", "--samples", 1)
    pins = ",".join(f"{name}=1" for name in found["inputs"])
    yield measure(bench, "092, inputs at 1", [model, "--fix", pins])


SECTIONS = [Section("screens", cpu=[iron, published], programs=[KERNSMITH])]
