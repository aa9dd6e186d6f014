"""Times stochastic runs and a drug screen on published MaBoSS models, after checking the answers."""

import importlib
import importlib.metadata
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benches.harness import Bench, Missing, Record, Section, Target, require
from benches.harness.tables import figure
from benches.models import KERNSMITH, Document, cold_run

MODELS = {"sizek": "sizek, 87 nodes", "Montagud2022_Prostate_Cancer": "Montagud, 133 nodes"}
SIZEK, MONTAGUD = MODELS
# The probability of each pattern, by the names that are on.
Shares = dict[frozenset[str], float]


def file(bench: Bench, model: str, ending: str) -> Path:
    return bench.corpus / "models" / "maboss" / f"{model}.{ending}"


def files(bench: Bench, model: str) -> list[object]:
    return [file(bench, model, "bnd"), "--config", file(bench, model, "cfg")]


def simulate(bench: Bench, model: str, runs: int, *options: object) -> tuple[float, Document]:
    """The seconds and the answer of the whole command, with the section's kernel cache."""
    command = [bench.path(KERNSMITH), "stochastic", *files(bench, model), "--runs", runs, *options, "--json"]
    started = time.perf_counter()
    printed = subprocess.run([str(it) for it in command], stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - started, json.loads(printed)


def shares(readout: list[str], phenotypes: list[Document]) -> Shares:
    def names(pattern: list[int]) -> frozenset[str]:
        return frozenset(name for name, level in zip(readout, pattern, strict=True) if level)

    return {names(it["pattern"]): it["fraction"] for it in phenotypes}


def mabosss_shares(patterns: dict[str, float]) -> Shares:
    return {frozenset(name.split(" -- ")) - {"", "<nil>"}: share for name, share in patterns.items()}


def agree(ours: Shares, theirs: Shares, runs: float) -> bool:
    """Within five standard errors of so many runs, at their widest."""

    def is_close(a: float, b: float) -> bool:
        return abs(a - b) <= 5 * math.sqrt((a + b) / 2 * abs(1 - (a + b) / 2) / runs) + 5 / runs

    return all(is_close(ours.get(it, 0), theirs.get(it, 0)) for it in ours | theirs)


def check(bench: Bench, model: str, found: Document) -> None:
    answer = json.loads(file(bench, model, "expected.json").read_text())["second_simulation"]
    runs = 1 / (1 / answer["runs"] + 1 / found["runs"])
    for window in answer["windows"]:
        ours = shares(
            found["readout"], found["windows"][round(window["start"] / found["tick"])]["phenotypes"]
        )
        require(agree(ours, mabosss_shares(window["patterns"]), runs), f"{model} at {window['start']}")


def childrens_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def one_core(bench: Bench) -> Iterator[Record]:
    try:
        maboss = importlib.import_module("cmaboss_128n"), importlib.import_module("cmaboss_256n")
    except ImportError as error:
        raise Missing("cmaboss") from error
    bench.version("cmaboss", importlib.metadata.version("cmaboss"))
    for (model, case), peer, target in zip(MODELS.items(), maboss, [Target("ratio", 150), None], strict=True):
        their_runs, our_runs = (50, 5000) if bench.quick else (200, 50_000)
        ours, theirs = [], []
        with tempfile.NamedTemporaryFile("w", suffix=".cfg") as config:
            options = f"sample_count = {their_runs}; thread_count = 1; use_physrandgen = 0;"
            print(file(bench, model, "cfg").read_text(), options, sep="\n", file=config, flush=True)
            for _ in range(1 if bench.quick else 3):
                simulation = peer.MaBoSSSim(network=str(file(bench, model, "bnd")), config=config.name)
                started, children = time.process_time(), childrens_cpu_seconds()
                result = simulation.run()
                theirs.append(their_runs / (time.process_time() - started))
                _, found = simulate(bench, model, our_runs, "--threads", 1)
                ours.append(our_runs / (childrens_cpu_seconds() - children))
        check(bench, model, found)
        table, _, patterns = result.get_last_probtraj()[:3]
        last = shares(found["readout"], found["windows"][-1]["phenotypes"])
        require(agree(last, mabosss_shares(dict(zip(patterns, table[0], strict=True))), their_runs), model)
        yield Record(
            "The whole command on one core, in CPU time",
            case,
            statistics.median(ours),
            "runs/s",
            peer=peer.__name__,
            theirs=statistics.median(theirs),
            target=target,
        )


def once_compiled(bench: Bench) -> Iterator[Record]:
    few, many = (1000, 10_000) if bench.quick else (10**6, 3 * 10**8)
    for model, case in MODELS.items():
        first, small = simulate(bench, model, few)
        again, repeated = simulate(bench, model, few)
        require(small == repeated, f"the repeat of {model}")
        seconds, found = simulate(bench, model, many)
        check(bench, model, found)
        details = {f"{few:,} runs": figure(again), "With compiling": figure(first)}
        table, target = f"The whole command, {many:,} runs, once compiled", Target("at least", 5e7)
        yield Record(table, case, many / seconds, "runs/s", target=target, details=details)


def double_knock_outs(bench: Bench) -> Iterator[Record]:
    runs, fewer = 5000, ["--only", "AKT,p53,PTEN"] if bench.quick else []
    options = ["--update", "stochastic", "--knock-outs", "--pairs", "--runs", runs, *fewer]
    run = cold_run(bench.path(KERNSMITH), "screen", *files(bench, MONTAGUD), *options)
    pairs = [row for row in run.found["rows"] if len(row["perturbations"]) == 2]
    for row in pairs[:: len(pairs) // 3]:
        pins = ",".join(f"{it['variable']}={it['level']}" for it in row["perturbations"])
        _, alone = simulate(bench, MONTAGUD, 4 * runs, "--fix", pins, "--device", "cpu", "--seed", 1)
        ours, reference = (shares(alone["readout"], it) for it in (row["phenotypes"], alone["final"]))
        require(agree(ours, reference, 0.8 * runs), f"the row {pins}")
    case = f"Montagud, {len(pairs):,} double knock-outs of {runs:,} runs"
    yield Record(
        "A screen, the whole command with compiling", case, run.seconds, target=Target("at most", 10)
    )


SECTIONS = [
    Section(
        "stochastic",
        cpu=[one_core],
        gpu=[once_compiled, double_knock_outs],
        programs=[KERNSMITH],
        corpus=[f"models/maboss/{model}.*" for model in MODELS],
    )
]
