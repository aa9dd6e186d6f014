"""What specialising and tuning gain on a stencil and a tiled matrix product."""

from collections.abc import Iterator

from benches.harness import Bench, Program, Record, Section

GAINS = Program("kernsmith-replay", "gains")


def gains(bench: Bench) -> Iterator[Record]:
    variants = bench.lines(GAINS, *["--quick"] * bench.quick)
    before = {it["work"]: it["ours"] for it in variants if it["form"] == "as written"}
    for it in variants:
        if it["form"] != "as written":
            chosen = {"Chosen": ", ".join(f"{name}={value}" for name, value in it["params"].items())}
            theirs = before[it["work"]]
            yield Record(
                it["work"], it["form"].capitalize(), it["ours"], "s", "As written", theirs, details=chosen
            )


SECTIONS = [Section("tuning", cpu=[gains], gpu=[gains], programs=[GAINS])]
