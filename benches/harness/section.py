"""How a section of the benchmarks describes itself, and what its steps are given."""

import importlib
import json
import math
import os
import pkgutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches.harness.record import Record, Results

# The checkout, or the folder that `scripts/bench build` made.
ROOT = Path(__file__).resolve().parents[2]


class Missing(Exception):
    """Ends a step, naming the peer or the data that this machine lacks."""


def require(holds: object, what: str) -> None:
    """End the step unless an answer is right."""
    if not holds:
        raise AssertionError(f"{what} is wrong, so it has no figure")


@dataclass(frozen=True)
class Program:
    """An executable that cargo builds."""

    package: str
    name: str
    kind: str = "bench"


@dataclass(frozen=True)
class Bench:
    """A step's surroundings. `KERNSMITH_DEVICE` is set, and the kernel cache starts empty for each section."""

    built: Path
    results: Results
    # Use the smallest sizes that exercise the code. The figures are not kept.
    quick: bool
    # When the section will be stopped, by `time.time`.
    deadline: float = math.inf
    # Accept what an earlier build measured, in a section that takes several sittings.
    resume: bool = False

    @property
    def on_gpu(self) -> bool:
        return self.results.device == "gpu"

    def path(self, program: Program) -> Path:
        return self.built / "bin" / program.name

    def lines(self, program: Program, *arguments: object, env: Mapping[str, str] | None = None) -> list[Any]:
        """Run a program that prints one JSON value on each line."""
        command = [str(it) for it in (self.path(program), *arguments)]
        run = subprocess.run(command, env={**os.environ, **(env or {})}, stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in run.stdout.splitlines()]

    def peer(self, module: str, name: str) -> Any:
        """Import a peer and note its version."""
        try:
            imported = importlib.import_module(module)
        except ImportError as error:
            raise Missing(name) from error
        self.version(name, imported.__version__)
        return imported

    def version(self, name: str, version: str) -> None:
        self.results.versions[name] = str(version)

    def missing(self, name: str) -> None:
        """Name a peer that this machine lacks, for a step that goes on without it."""
        if name not in self.results.missing:
            self.results.missing.append(name)

    @property
    def corpus(self) -> Path:
        folder = Path(os.environ.get("KERNSMITH_CORPUS", self.built / "corpus"))
        if not folder.is_dir():
            raise Missing("the corpus, which KERNSMITH_CORPUS names")
        return folder


Step = Callable[[Bench], Iterable[Record]]


@dataclass(frozen=True)
class Section:
    """A part of docs/benchmarks.md. Its steps run in order in one process, and go on after one that fails."""

    name: str
    cpu: Sequence[Step] = ()
    gpu: Sequence[Step] = ()
    programs: Sequence[Program] = ()
    # Builds anything else into the given folder, whose `site` is on the steps' PYTHONPATH.
    build: Callable[[Path], None] | None = None
    # Patterns of the corpus files that travel with a build.
    corpus: Sequence[str] = ()

    def steps(self, device: str) -> Sequence[Step]:
        return self.gpu if device == "gpu" else self.cpu


def sections() -> dict[str, Section]:
    """Every section of every module in `benches`, which therefore import their peers only inside steps."""
    modules = [
        importlib.import_module(f"benches.{it.name}") for it in pkgutil.iter_modules([str(ROOT / "benches")])
    ]
    return {section.name: section for module in modules for section in getattr(module, "SECTIONS", [])}
