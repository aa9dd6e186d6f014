"""How far `auto` gets on two cores: the expected answers, the published models, and against single methods."""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from benches import models
from benches.harness import Bench, Record, Section, Target, require
from benches.harness.record import replace
from benches.models import KERNSMITH, Run, agrees, cold_run, expected, label, locate

MINUTE = 60
# What a sitting keeps back to sum up.
CLOSING_SECONDS = 3

# Models that favour each method, with short and long transients, from the tiny to those past any sweep.
SPREAD = (
    *("bnet/023_*", "hard/wrapping*", "hard/saturating*", "hard/random_k5*", "hard/random_gf3*"),
    *("polynomial/final_continuous*", "polynomial/m24_Ras_oe.*", "polynomial/normal_25.*"),
    *("bnet/005_*", "bnet/043_*", "bnet/020_*", "bnet/025_*", "bnet/161_*"),
)
METHODS = ("symbolic", "sweep", "table")


def search(bench: Bench, model: Path, *options: str, patience: float = 10 * MINUTE) -> Run:
    return cold_run(bench.path(KERNSMITH), "attractors", model, "--threads", 2, *options, patience=patience)


def expected_answers(bench: Bench) -> Iterator[Record]:
    table, times = "The whole command", []
    cases = [
        it for it in models.answered(bench.corpus / "models") if not bench.quick or it[2]["states"] < 3e5
    ]
    for model, options, answer in cases:
        run = search(bench, model, *options)
        require(agrees(run.found, answer), f"the answer for {model.name}")
        times.append((run.seconds, label(model)))
        if model.parent.name == "hard":
            yield Record(table, label(model), run.seconds, target=Target("at most", 10))
    seconds, slowest = max(times)
    case = f"The slowest of all {len(cases)}: {slowest}"
    yield Record(table, case, seconds, target=Target("at most", MINUTE))


@dataclass(frozen=True)
class Attempt:
    """What `auto` made of a published model."""

    outcome: str
    seconds: float
    commit: str
    program: str
    hardware: str


def outcome(model: Path, run: Run) -> str:
    if run.document is None:
        return "failed"
    if not run.found["exact"]:
        labelled = run.found.get("warning") and all("interval" in it for it in run.found["attractors"])
        return "estimated" if labelled else "failed"
    adds_up = sum(attractor["basin"] for attractor in run.found["attractors"]) == run.found["states"]
    answer = expected(model)
    require(adds_up and (answer is None or agrees(run.found, answer)), f"the answer for {model.name}")
    return "exact"


def attempts(bench: Bench, chosen: list[Path]) -> dict[str, Attempt]:
    """Each attempt is kept in a file as it ends, so that a later sitting goes on from there."""
    program = hashlib.sha256(bench.path(KERNSMITH).read_bytes()).hexdigest()
    folder, done = bench.built / ("quick-reach" if bench.quick else "reach"), {}
    folder.mkdir(exist_ok=True)
    for model in chosen:
        file = folder / f"{label(model)}.json"
        kept = Attempt(**json.loads(file.read_text())) if file.exists() else None
        if kept and kept.hardware == bench.results.hardware and (bench.resume or kept.program == program):
            done[label(model)] = kept
        elif (left := bench.deadline - CLOSING_SECONDS - time.time()) > 0:
            run = search(bench, model, patience=min(left, 10 * MINUTE))
            if run.seconds < left - 0.1:
                commit = bench.results.versions.get("kernsmith", "")
                attempt = Attempt(outcome(model, run), run.seconds, commit, program, bench.results.hardware)
                replace(file, json.dumps(asdict(attempt)))
                print(f"  {label(model)}: {attempt.outcome}, {run.seconds:.2f} s")
                done[label(model)] = attempt
    return done


def published_models(bench: Bench) -> Iterator[Record]:
    chosen = models.published(bench.corpus / "models")[: 5 if bench.quick else None]
    done = attempts(bench, chosen)
    bench.version("kernsmith", " and ".join(sorted({attempt.commit for attempt in done.values()})))
    table = f"Of {len(chosen)} published models"
    if len(done) < len(chosen):
        table += f", with {len(chosen) - len(done)} still to be tried"

    def count(case: str, names: set[str], target: int | None = None) -> Record:
        details = {"Not these": " ".join(sorted(done.keys() - names))} if target else {}
        return Record(
            table,
            case,
            len(names),
            "models",
            target=Target("at least", target) if target else None,
            details=details,
        )

    for limit, target in [(1, None), (10, None), (MINUTE, 165)]:
        exact = {name for name, it in done.items() if it.outcome == "exact" and it.seconds <= limit}
        yield count(f"Exact within {limit} s", exact, target)
    yield count(
        "Exact, or a labelled estimate",
        {name for name, it in done.items() if it.outcome != "failed"},
        len(chosen),
    )
    slowest = max(done, key=lambda name: done[name].seconds)
    yield Record(table, f"The slowest: {slowest}", done[slowest].seconds)


def against_single_methods(bench: Bench) -> Iterator[Record]:
    for pattern in SPREAD[: 2 if bench.quick else None]:
        model = locate(bench, pattern)
        auto = search(bench, model)
        require(agrees(auto.found, expected(model)), f"the answer for {model.name}")
        # A method is stopped once it cannot be the best, so the likely winner goes first.
        best, winner = 2 * auto.seconds + 2, None
        for method in sorted(METHODS, key=lambda method: method != auto.found["method"]):
            run = search(bench, model, "--method", method, patience=best)
            if run.document and run.seconds < best:
                require(agrees(run.found, expected(model)), f"the {method} method's answer for {model.name}")
                best, winner = run.seconds, method
        yield Record(
            "`auto` against the best single method",
            label(model),
            auto.seconds,
            peer="Best method",
            theirs=best if winner else None,
            ceiling=True,
            target=Target("at most", 2 * best + 1),
            details={"Which": winner or "none in time", "`auto` used": auto.found["method"]},
        )


SECTIONS = [
    Section("answers", cpu=[expected_answers], programs=[KERNSMITH], corpus=["models/*/*.*"]),
    Section("auto", cpu=[against_single_methods], programs=[KERNSMITH], corpus=models.with_answers(*SPREAD)),
    Section("reach", cpu=[published_models], programs=[KERNSMITH], corpus=models.with_answers("bnet/*.*")),
]
