"""The corpus's network models, their expected answers, and timed runs of the command on them."""

import contextlib
import csv
import json
import math
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches.harness import Bench, Program

KERNSMITH = Program("kernsmith-cli", "kernsmith", "bin")

Document = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One process, from its start to its end."""

    seconds: float
    # Of the process or of any compiler that it ran. It is never below what this process held at the time.
    peak_bytes: int
    # Nothing if the command failed or was stopped.
    document: Document | None
    notes: str

    @property
    def found(self) -> Document:
        if self.document is None:
            raise RuntimeError(f"the command gave no answer: {self.notes}")
        return self.document

    @property
    def search(self) -> float:
        """The seconds of searching, as `--timings` gives them."""
        return float(re.findall(r"search (\S+) s", self.notes)[-1])


def cold_run(kernsmith: Path, *arguments: object, patience: float = math.inf) -> Run:
    """Run the command with an empty kernel cache, and stop it after `patience` seconds."""
    # A stopped command's compiler may still be writing.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        output, notes = Path(folder, "output"), Path(folder, "notes")
        command = [str(it) for it in (kernsmith, *arguments, "--json")]
        environment = os.environ | {"KERNSMITH_CACHE_DIR": str(Path(folder, "cache"))}
        with output.open("w") as stdout, notes.open("w") as stderr:
            started = time.perf_counter()
            child = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment)
        timer = threading.Timer(min(patience, threading.TIMEOUT_MAX), kill, [child.pid])
        timer.daemon = True
        timer.start()
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        timer.cancel()
        document = json.loads(output.read_bytes()) if child.returncode == 0 else None
        return Run(seconds, usage.ru_maxrss * 1024, document, notes.read_text().strip())


def kill(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def locate(bench: Bench, pattern: str) -> Path:
    [model] = (bench.corpus / "models").glob(pattern)
    return model


def with_answers(*patterns: str) -> list[str]:
    """The corpus files that these models need."""
    return [f"models/{it}" for pattern in patterns for it in (pattern, f"expected/{Path(pattern).name}")]


def label(model: Path) -> str:
    """A published model goes by its number."""
    return model.stem[:3] if model.parent.name == "bnet" else model.stem


def expected(model: Path, variant: str = "") -> Document | None:
    answer = model.parents[1] / "expected" / f"{model.stem}{variant}.json"
    return json.loads(answer.read_text()) if answer.exists() else None


def answered(models: Path) -> Iterator[tuple[Path, list[str], Document]]:
    """Each model that has an expected answer, with the options that the answer is for."""
    for folder in ("dialects", "hard", "polynomial", "bnet"):
        for model in sorted((models / folder).glob("*")):
            if answer := expected(model):
                yield model, [], answer
    for model in sorted((models / "sbml").glob("*")):
        for stepwise in ("all", "none"):
            if answer := expected(model, f".stepwise-{stepwise}"):
                yield model, ["--stepwise", stepwise], answer


def published(models: Path) -> list[Path]:
    """The published Boolean models with at most 10 inputs, smallest first."""
    rows = csv.DictReader((models / "bnet" / "INDEX.tsv").read_text().splitlines(), delimiter="\t")
    chosen = sorted((row for row in rows if int(row["inputs"]) <= 10), key=lambda row: int(row["total"]))
    return [model for row in chosen if (model := models / "bnet" / f"{row['name']}.bnet").exists()]


def from_smallest(cycle: list[list[int]]) -> list[list[int]]:
    start = cycle.index(min(cycle))
    return cycle[start:] + cycle[:start]


def histogram(values: Iterable[int]) -> list[list[int]]:
    return [list(pair) for pair in sorted(Counter(values).items())]


def agrees(found: Document | None, answer: Document | None) -> bool:
    if not (found and answer and found["exact"]):
        return False
    attractors = found["attractors"]
    if "attractors" in answer:
        listed = [{"basin": a["basin"], "cycle": from_smallest(a["cycle"])} for a in answer["attractors"]]
        answer = answer | {"attractors": sorted(listed, key=lambda a: (-a["basin"], a["cycle"]))}
    found = found | {
        "attractor_count": len(attractors),
        "cycle_length_histogram": histogram(len(a["cycle"]) for a in attractors),
        "basin_size_histogram": histogram(a["basin"] for a in attractors),
    }
    return all(found[key] == value for key, value in answer.items())
