"""The questions of the `asynchronous` section, and what AEON, biobalm and mpbn answer to them."""

import importlib
import json
import os
import random
import re
import resource
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches.harness.record import replace

SECONDS = 10
MOST_BYTES = 4 << 30
# Sizes are compared where there are no more attractors than this.
LISTED = 1000

Answer = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """One task on one published model."""

    task: str
    model: Path
    inputs: list[str]
    fixed: dict[str, int]

    def rules(self, levels: tuple[str, str]) -> str:
        """The model with a rule for each input, since AEON takes a name without one for a parameter."""
        added = (f"{name}, {levels[self.fixed[name]] if self.fixed else name}" for name in self.inputs)
        return "\n".join([self.model.read_text().rstrip(), *added, ""])


def stored_answers(model: Path) -> Answer | None:
    file = model.parents[1] / "asynchronous" / f"{model.stem}.json"
    return json.loads(file.read_text()) if file.exists() else None


def questions(models: Path) -> Iterator[Question]:
    """Inputs are pinned as in the stored answers, or else at random, with the model's name as the seed."""
    for model in sorted((models / "bnet").glob("*.bnet")):
        rules = dict(line.split(",", 1) for line in model.read_text().splitlines()[1:] if "," in line)
        inputs = sorted(set(re.findall(r"v_\w+", " ".join(rules.values()))) - rules.keys())
        coin, stored = random.Random(model.stem), stored_answers(model)
        fixed = stored["settings"][0]["fixed"] if stored else {name: coin.randrange(2) for name in inputs}
        yield Question("pinned", model, inputs, fixed)
        yield Question("trap-spaces", model, inputs, fixed)
        yield Question("fixed-points", model, inputs, {})
        if 1 <= len(inputs) <= 10:
            yield Question("free", model, inputs, {})


def aeon(question: Question) -> Answer:
    library = importlib.import_module("biodivine_aeon")
    network = library.BooleanNetwork.from_bnet(question.rules(("false", "true"))).infer_valid_graph()
    network = network.inline_constants(infer_constants=True, repair_graph=True)
    if network.variable_count() == 0:
        return {"count": 1}
    graph = library.AsynchronousGraph(network)
    if question.task == "fixed-points":
        return {"count": library.FixedPoints.symbolic(graph).cardinality()}
    sizes = sorted(attractor.cardinality() for attractor in library.Attractors.attractors(graph))
    return {"count": len(sizes), "sizes": sizes if len(sizes) <= LISTED else None}


def biobalm(question: Question) -> Answer:
    diagram = importlib.import_module("biobalm").SuccessionDiagram.from_rules(
        question.rules(("false", "true"))
    )
    diagram.expand_block()
    return {"count": sum(map(len, diagram.expanded_attractor_seeds().values()))}


def mpbn(question: Question) -> Answer:
    with tempfile.NamedTemporaryFile("w", suffix=".bnet") as file:
        file.write(question.rules(("0", "1")))
        file.flush()
        return {
            "count": importlib.import_module("mpbn").MPBooleanNetwork(file.name).count_minimal_trapspaces()
        }


PEERS: dict[str, list[Callable[[Question], Answer]]] = {
    "pinned": [aeon, biobalm],
    "free": [aeon],
    "trap-spaces": [mpbn],
    "fixed-points": [aeon],
}


def limit_resources() -> None:
    """Have this process killed after its CPU time, and refused memory past the limit."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)


def ask(peer: Callable[[Question], Answer], question: Question) -> Answer:
    """The answer and its CPU time, from a fork in which the peer is already imported. Empty if it was killed."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            limit_resources()
            started = time.process_time()
            try:
                answer = peer(question) | {"seconds": time.process_time() - started}
            except Exception as error:  # noqa: BLE001
                answer = {"error": repr(error)[:200]}
            os.write(writing, json.dumps(answer).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return dict(json.loads(text or "{}"))


def peer_answers(question: Question, folder: Path, deadline: float) -> dict[str, Answer] | None:
    """Each answer is kept in a file, so that a later sitting goes on from there. Nothing if time has run out."""
    answers = {}
    for peer in PEERS[question.task]:
        file = folder / f"{question.model.stem[:3]}-{question.task}-{peer.__name__}.json"
        if not file.exists():
            if time.time() + SECONDS > deadline:
                return None
            replace(file, json.dumps(ask(peer, question)))
        answers[peer.__name__] = json.loads(file.read_text())
    return answers
