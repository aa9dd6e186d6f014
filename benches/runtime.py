"""What the runtime adds to bare launches and compiles on a GPU, and what CUDA source costs on a CPU core."""

from collections.abc import Iterator

from benches.harness import Bench, Missing, Program, Record, Section, Target
from benches.harness.machine import compiler

ON_GPU, ON_CPU = Program("kernsmith", "runtime"), Program("kernsmith-runtime", "cpu")
TABLE = "Launching and compiling `axpy`"


def launch(bench: Bench) -> Iterator[Record]:
    for it in bench.lines(ON_GPU, "launch"):
        case, target = f"Launch, in batches of {it['batch']:,}", Target("ratio", 1 / 1.1)
        yield Record(TABLE, case, it["ours"], "s", "Bare", it["bare"], ceiling=True, target=target)


def first_compile(bench: Bench) -> Iterator[Record]:
    [it], target = bench.lines(ON_GPU, "compile"), Target("ratio", 1 / 1.25)
    yield Record(TABLE, "First compile", it["ours"], "s", "Bare", it["bare"], ceiling=True, target=target)


def cache_hit(bench: Bench) -> Iterator[Record]:
    [it] = bench.lines(ON_GPU, "hit")
    yield Record(TABLE, "Cache hit in a new process", it["ours"], target=Target("at most", 3e-3))


def cuda_on_the_cpu(bench: Bench, command: str) -> Iterator[Record]:
    if not (found := compiler(command)):
        raise Missing(command)
    bench.version(command, found[1])
    for it in bench.lines(ON_CPU, *["--quick"] * bench.quick, env={"CXX": command}):
        if it["work"] == "saxpy":
            table = "saxpy against a plain loop"
            column, target = f"{command}, 2^{it['n'].bit_length() - 1}", Target("ratio", 1 / 3)
            yield Record(
                table, it["form"], it["ours"], "s", "Plain loop", it["plain"], True, target, column=column
            )
        elif it["work"] == "compile":
            table = "Compiling and loading saxpy"
            case = f"With `<{it['header']}>`" if it["header"] else "With no header"
            yield Record(table, case, it["ours"], target=Target("at most", 0.5), column=command)
        else:
            table = "Time for each thread"
            kind = {"barriers": "Barrier", "shuffles": "Warp shuffle"}[it["work"]]
            kind = "A whole thread with one barrier" if it["rounds"] == 1 else kind
            bound = Target("at most", 30e-9) if kind == "Barrier" else None
            yield Record(
                table, f"{kind}, blocks of {it['threads']:,}", it["ours"], target=bound, column=command
            )


def with_gcc(bench: Bench) -> Iterator[Record]:
    return cuda_on_the_cpu(bench, "g++")


def with_clang(bench: Bench) -> Iterator[Record]:
    return cuda_on_the_cpu(bench, "clang++")


SECTIONS = [
    Section("launch", gpu=[launch, first_compile, cache_hit], programs=[ON_GPU]),
    Section("emulation", cpu=[with_gcc, with_clang], programs=[ON_CPU]),
]
