"""Times whole single screens, after checking each exact share against a sample of the same row."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benches.harness import ROOT, Bench, Record, Section, Target, require
from benches.models import KERNSMITH, Document, cold_run, locate, with_answers

PUBLISHED = "bnet/092_*"
SAMPLES = 20_000
# Over five standard errors of a share in such a sample.
TOLERANCE = 0.02


def shares(row: Document) -> dict[str, float]:
    return {str(phenotype["pattern"]): phenotype["fraction"] for phenotype in row["phenotypes"]}


def measure(
    bench: Bench, case: str, model: Path, *options: str, runs: int = 3, target: Target | None = None
) -> Record:
    kernsmith, command = bench.path(KERNSMITH), ["screen", model, "--threads", 2, *options]
    sampled = cold_run(kernsmith, *command, "--method", "sample", "--samples", SAMPLES).found["rows"]
    timed = [cold_run(kernsmith, *command) for _ in range(1 if bench.quick else runs)]
    for run in timed:
        for row, estimate in zip(run.found["rows"], sampled, strict=True):
            ours, theirs = shares(row), shares(estimate)
            close = all(abs(ours.get(key, 0) - theirs.get(key, 0)) <= TOLERANCE for key in ours | theirs)
            # A target is for an exact screen.
            require(close and (row["exact"] or not target), f"{case}, {row['perturbations']}")
    exact = min(sum(row["exact"] for row in run.found["rows"]) for run in timed)
    seconds = statistics.median(run.seconds for run in timed)
    return Record(
        "The whole command",
        case,
        seconds,
        target=target,
        details={"Exact rows": f"{exact} of {len(sampled)}"},
    )


def iron(bench: Bench) -> Iterator[Record]:
    model, fewer = ROOT / "examples" / "iron.rules", ["--only", "Ras"] if bench.quick else []
    yield measure(bench, "The iron model, 24 variables", model, *fewer, target=Target("at most", 30))


def with_inputs(bench: Bench, level: int, runs: int) -> Record:
    model = locate(bench, PUBLISHED)
    found = cold_run(bench.path(KERNSMITH), "attractors", model, "--method", "sample", "--samples", 1).found
    pins = ",".join(f"{name}={level}" for name in found["inputs"])
    fewer = ["--only", found["variables"][0], "--time-limit", "1"] if bench.quick else []
    case = f"092, {len(found['variables'])} variables, inputs at {level}"
    return measure(bench, case, model, "--fix", pins, *fewer, runs=runs)


def inputs_on(bench: Bench) -> Iterator[Record]:
    yield with_inputs(bench, 1, runs=3)


def inputs_off(bench: Bench) -> Iterator[Record]:
    yield with_inputs(bench, 0, runs=1)


SECTIONS = [
    Section("screens", cpu=[iron, inputs_on], programs=[KERNSMITH], corpus=with_answers(PUBLISHED)),
    Section("long-screen", cpu=[inputs_off], programs=[KERNSMITH], corpus=with_answers(PUBLISHED)),
]
