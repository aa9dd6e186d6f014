"""Times large samples on a GPU, and counts on the CPU how often the intervals cover the truth."""

import statistics
from collections.abc import Iterator

from benches.harness import Bench, Record, Section, Target, require
from benches.harness.tables import figure
from benches.models import (
    KERNSMITH,
    Document,
    Run,
    cold_run,
    expected,
    from_smallest,
    label,
    locate,
    with_answers,
)

LARGE = {"bnet/192_*": Target("at most", 2), "bnet/161_*": None, "bnet/231_*": None}
KNOWN = "bnet/274_*"


def fractions(found: Document) -> dict[str, float]:
    return {str(attractor["cycle"]): attractor["fraction"] for attractor in found["attractors"]}


def a_billion_states(bench: Bench) -> Iterator[Record]:
    few, many = (10**5, 10**6) if bench.quick else (10**7, 10**9)
    for pattern, target in LARGE.items():
        model = locate(bench, pattern)

        def sample(states: int, *options: str, model: object = model) -> Run:
            method = ["--timings", "--method", "sample", "--no-reduce", "--samples", states]
            return cold_run(bench.path(KERNSMITH), "attractors", model, *method, *options)

        reference = sample(few, "--device", "cpu").found
        require(sample(few).found == reference, f"the small sample of {label(model)}")
        runs = [sample(many) for _ in range(3 if target and not bench.quick else 1)]
        rough = fractions(reference)
        for fine in (fractions(run.found) for run in runs):
            # Six standard errors of the small sample, at their widest.
            close = (abs(rough.get(it, 0) - fine.get(it, 0)) <= 3 / few**0.5 for it in rough | fine)
            require(all(close), f"the large sample of {label(model)}")
        details = {
            "Search": figure(max(statistics.median(run.search for run in runs), 1e-4)),
            "Attractors found": f"{len(runs[0].found['attractors']):,}",
        }
        case = f"{label(model)}, {len(reference['variables'])} variables"
        seconds = statistics.median(run.seconds for run in runs)
        yield Record(f"The whole command, {many:,} states", case, seconds, target=target, details=details)


def intervals(bench: Bench) -> Iterator[Record]:
    model, seeds = locate(bench, KNOWN), 20 if bench.quick else 400
    answer = expected(model)
    assert answer
    truth = {str(from_smallest(it["cycle"])): it["basin"] / answer["states"] for it in answer["attractors"]}
    covered = []
    for seed in range(seeds):
        method = ["--method", "sample", "--no-reduce", "--samples", 2000, "--seed", seed]
        found = cold_run(bench.path(KERNSMITH), "attractors", model, *method).found
        ranges = {str(attractor["cycle"]): attractor["interval"] for attractor in found["attractors"]}
        require(ranges.keys() <= truth.keys(), "a sampled attractor")
        covered += [it in ranges and ranges[it][0] <= share <= ranges[it][1] for it, share in truth.items()]
    case, share = f"{label(model)}, {len(covered):,} intervals", 100 * statistics.mean(covered)
    yield Record(
        "95% intervals that cover the true share", case, share, "per cent", target=Target("at least", 93)
    )


SECTIONS = [
    Section(
        "samples",
        cpu=[intervals],
        gpu=[a_billion_states],
        programs=[KERNSMITH],
        corpus=with_answers(*LARGE, KNOWN),
    )
]
