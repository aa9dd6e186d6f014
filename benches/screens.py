#!/usr/bin/env python3
"""Time whole single screens, after checking each exact share against a sample of the same row."""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

IRON = Path(__file__).parent.parent / "examples" / "iron.rules"
SAMPLES = 20_000
# Over five standard errors of a share in such a sample.
TOLERANCE = 0.02


def run(command: list[str]) -> tuple[dict[str, Any], float]:
    started = time.perf_counter()
    output = subprocess.run([*command, "--json"], capture_output=True, check=True).stdout
    return json.loads(output), time.perf_counter() - started


def shares(row: dict[str, Any]) -> dict[str, float]:
    return {str(phenotype["pattern"]): phenotype["fraction"] for phenotype in row["phenotypes"]}


def measure(name: str, command: list[str], runs: int) -> None:
    sampled, _ = run([*command, "--method", "sample", "--samples", str(SAMPLES)])
    results = [run(command) for _ in range(runs)]
    rows = results[0][0]["rows"]
    for row, estimate in zip(rows, sampled["rows"], strict=True):
        ours, theirs = shares(row), shares(estimate)
        if any(abs(ours.get(key, 0) - theirs.get(key, 0)) > TOLERANCE for key in ours | theirs):
            raise SystemExit(f"{name}: {row['perturbations']} disagrees with its sample")
    seconds = statistics.median(seconds for _, seconds in results)
    print(f"{name}: {len(rows)} rows, {sum(row['exact'] for row in rows)} exact, {seconds:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["iron", "092"])
    parser.add_argument("--kernsmith", default="target/release/kernsmith", help="the command to time")
    parser.add_argument("--corpus", type=Path, default=os.environ.get("KERNSMITH_CORPUS"))
    parser.add_argument("--inputs", type=int, default=0, help="the level of every input of 092")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    screen = [arguments.kernsmith, "screen", "--threads", "2"]
    if arguments.model == "iron":
        measure("iron", [*screen, str(IRON)], arguments.runs)
        return
    if arguments.corpus is None:
        parser.error("name the corpus with --corpus or KERNSMITH_CORPUS")
    model = str(next(arguments.corpus.glob("models/bnet/092_*")))
    inputs = run([arguments.kernsmith, "attractors", model, "--method", "sample", "--samples", "1"])[0][
        "inputs"
    ]
    pins = ",".join(f"{name}={arguments.inputs}" for name in inputs)
    measure(f"092, inputs at {arguments.inputs}", [*screen, model, "--fix", pins], arguments.runs)


if __name__ == "__main__":
    main()
