"""Asynchronous attractors, trap spaces and fixed points of the published models, against AEON, biobalm and mpbn."""

import hashlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from benches.asynchronous_peers import (
    LISTED,
    SECONDS,
    Answer,
    Question,
    peer_answers,
    questions,
    stored_answers,
)
from benches.harness import Bench, Missing, Program, Record, Section, Target, require
from benches.harness.record import replace

ANALYSE = Program("kernsmith-attractors", "asynchronous")
PEER_NAMES = {"aeon": "AEON", "biobalm": "biobalm", "mpbn": "mpbn"}
TASKS = {
    "pinned": ("Asynchronous attractors, inputs pinned", 278),
    "free": ("Asynchronous attractors, 1 to 10 free inputs", 150),
    "trap-spaces": ("Minimal trap spaces, inputs pinned", 283),
    "fixed-points": ("Fixed points, inputs free", 277),
}
# Ratios are taken where AEON needs longer than this.
SLOW_SECONDS = 0.1
ALL = 100_000


def analyse(program: Path, question: Question, limit: int, seconds: float = SECONDS) -> Answer:
    """Our count, time and memory, and the list as sorted pairs of a pattern over the sorted names and a size."""
    pins = [f"{name}={level}" for name, level in question.fixed.items()]
    command = [str(it) for it in (program, question.task, question.model, seconds, limit, *pins)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        lines = child.stdout.readlines() if child.stdout else []
        _, child.returncode, usage = os.wait4(child.pid, 0)
    require(child.returncode == 0, f"the exit status for {question.model.name}")
    document, took = map(json.loads, lines)
    order = sorted(range(len(document["variables"])), key=document["variables"].__getitem__)
    entries = document.get("attractors") or [{"pattern": it} for it in document.get("trap_spaces", [])]
    listed = [
        ["".join("0*1"[sum(entry["pattern"][index])] for index in order), entry.get("states")]
        for entry in entries[: LISTED + 1]
    ]
    return {
        "count": document["count"],
        "sized": all(entry.get("states", 1) for entry in entries),
        "listed": sorted(listed, key=lambda pair: (pair[0], pair[1] or 0)),
        "seconds": took,
        "bytes": usage.ru_maxrss * 1024,
    }


def expected(question: Question) -> tuple[int | None, list[Answer] | None]:
    """The stored count and list, where the corpus has them."""
    stored = stored_answers(question.model) or {"settings": []}
    if question.task == "fixed-points":
        return stored.get("fixed_points"), None
    setting: Answer = next((it for it in stored["settings"] if it["fixed"] == question.fixed), {})
    if question.task == "trap-spaces":
        spaces = setting.get("trap_spaces")
        return setting.get("trap_space_count"), spaces and [{"pattern": it, "states": None} for it in spaces]
    return setting.get("attractor_count"), setting.get("attractors")


def disagreement(question: Question, ours: Answer, peers: dict[str, Answer]) -> str | None:
    """Whose answer differs from ours, in what both have found."""
    count, entries = expected(question)
    if ours["count"] is None:
        return None
    for name, theirs in [("the corpus", count), *((name, it.get("count")) for name, it in peers.items())]:
        if theirs not in (None, ours["count"]):
            return name
    if len(ours["listed"]) != ours["count"]:
        return None
    if entries and sorted(it["pattern"] for it in entries) != [pattern for pattern, _ in ours["listed"]]:
        return "the corpus"
    if (
        ours["sized"]
        and entries
        and sorted([it["pattern"], it["states"]] for it in entries) != ours["listed"]
    ):
        return "the corpus"
    sizes = peers.get("aeon", {}).get("sizes")
    return "aeon" if ours["sized"] and sizes and sizes != sorted(size for _, size in ours["listed"]) else None


def list_length(question: Question, peers: dict[str, Answer]) -> int:
    """Attractors are listed, which takes their sizes, where there are sizes to compare with."""
    if question.task in ("trap-spaces", "fixed-points"):
        return LISTED
    return ALL if "count" in peers["aeon"] or expected(question)[1] else 0


@dataclass(frozen=True)
class Outcome:
    question: Question
    ours: Answer
    peers: dict[str, Answer]


def outcomes(bench: Bench, asked: list[Question]) -> Iterator[Outcome]:
    """Each answer is kept in a file as it ends. A peer's stands for good, and ours for one build."""
    program = hashlib.sha256(bench.path(ANALYSE).read_bytes()).hexdigest()
    folder = bench.built / "asynchronous"
    folder.mkdir(exist_ok=True)
    for question in asked:
        if (peers := peer_answers(question, folder, bench.deadline)) is None:
            continue
        file = folder / f"{question.model.stem[:3]}-{question.task}-kernsmith.json"
        ours = json.loads(file.read_text()) if file.exists() else None
        if not ours or not (bench.resume or ours["program"] == program):
            if time.time() + SECONDS + 5 > bench.deadline:
                continue
            ours = analyse(bench.path(ANALYSE), question, list_length(question, peers)) | {"program": program}
            replace(file, json.dumps(ours))
        other = disagreement(question, ours, peers)
        require(not other, f"the {question.task} answer for {question.model.name}, going by {other},")
        yield Outcome(question, ours, peers)


def published_models(bench: Bench) -> Iterator[Record]:
    for module, name in [("biodivine_aeon", "AEON"), ("biobalm", "biobalm"), ("mpbn", "mpbn")]:
        try:
            bench.version(name, metadata.version(module))
        except metadata.PackageNotFoundError as error:
            raise Missing(name) from error
        __import__(module)
    asked = [it for it in questions(bench.corpus / "models") if not bench.quick or it.model.stem[:2] == "02"]
    done = list(outcomes(bench, asked))
    table = f"Models finished within {SECONDS} s"
    if len(done) < len(asked):
        table += f", with {len(asked) - len(done)} questions still to be asked"
    by_task = {task: [it for it in done if it.question.task == task] for task in TASKS}
    for task, (title, target) in TASKS.items():
        mine = by_task[task]
        missed = [it.question.model.stem[:3] for it in mine if it.ours["count"] is None]
        finished = {peer: sum("count" in it.peers[peer] for it in mine) for peer in mine[0].peers}
        best = max(finished, key=finished.__getitem__)
        yield Record(
            table,
            f"{title}, of {len(mine)}",
            len(mine) - len(missed),
            "models",
            peer=PEER_NAMES[best],
            theirs=finished[best],
            target=Target("at least", target),
            details={"Not these": " ".join(missed)},
        )
    for task in ("pinned", "free", "fixed-points"):
        if slow := [it for it in by_task[task] if it.peers["aeon"].get("seconds", 0) > SLOW_SECONDS]:
            slower = [it for it in slow if it.ours["seconds"] > it.peers["aeon"]["seconds"]]
            yield Record(
                f"Geometric mean of the times, where AEON finishes in over {SLOW_SECONDS} s",
                f"{TASKS[task][0]}, {len(slow)} models",
                statistics.geometric_mean(it.ours["seconds"] for it in slow),
                peer="AEON",
                theirs=statistics.geometric_mean(it.peers["aeon"]["seconds"] for it in slow),
                target=Target("ratio", 5),
                details={
                    "Slower on": " ".join(it.question.model.stem[:3] for it in slower),
                    "Sizes missing": " ".join(
                        it.question.model.stem[:3] for it in slow if not it.ours["sized"]
                    ),
                },
            )
    most = max(done, key=lambda it: it.ours["bytes"])
    case = f"The most: {most.question.model.stem[:3]}, {most.question.task}"
    yield Record("Memory", case, most.ours["bytes"], "B", target=Target("at most", 4e9))


SECTIONS = [
    Section(
        "asynchronous",
        cpu=[published_models],
        programs=[ANALYSE],
        corpus=["models/bnet/*.bnet", "models/asynchronous/*.json"],
    )
]
