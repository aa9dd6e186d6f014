"""Times the generators and the integrals beside a plain copy and their peers. Both sides check their answers."""

import math
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benches.harness import Bench, Program, Record, Section, Target, require

ARRAYS = Program("kernsmith", "arrays")
SAMPLE = 0.375
SHORT_NAMES = {"float16": "f16", "float32": "f32", "float64": "f64"}
SIMPSON = ["simpson", "simpson_avg", "simpson_first", "simpson_last"]
RULES = ["trapezoid", *SIMPSON, "cumulative_trapezoid", "cumulative_simpson"]

# Our name for the case, the peer's name, its work, and the last element of the answer.
Case = tuple[str, str, Callable[[], Any], float]


def positions(xp: Any, dtype: str, n: int) -> Any:
    """The rising positions that the Rust benchmark uses."""
    if dtype == "float64":
        return xp.arange(n, dtype=dtype)
    return xp.arange(0x3F800000, 0x3F800000 + n, dtype="uint32").view(dtype)


def gpu_cases(cupy: Any, torch: Any, n: int) -> Iterator[Case]:
    axpy = cupy.ElementwiseKernel("T x, T y", "T z", "z = T(2) * x + y", "axpy")
    for dtype in ["float16", "float32", "float64"]:
        a, b = cupy.full(n, 0.5, dtype), cupy.full(n, 0.25, dtype)
        yield f"elementwise {dtype} [{n}]", "CuPy", partial(axpy, a, b), 1.25
    for dtype in ["float32", "float64"]:
        y = torch.full([n], SAMPLE, dtype=getattr(torch, dtype), device="cuda")
        x = torch.from_dlpack(positions(cupy, dtype, n))
        even, uneven = SAMPLE * 0.5 * (n - 1), SAMPLE * (float(x[-1]) - float(x[0]))
        works: list[tuple[str, Callable[[], Any], float]] = [
            ("sum", y.sum, SAMPLE * n),
            ("cumsum", partial(y.cumsum, 0), SAMPLE * n),
            ("trapezoid(dx)", partial(torch.trapezoid, y, dx=0.5), even),
            ("trapezoid(x)", partial(torch.trapezoid, y, x), uneven),
            ("cumulative_trapezoid(dx)", partial(torch.cumulative_trapezoid, y, dx=0.5), even),
            ("cumulative_trapezoid(x)", partial(torch.cumulative_trapezoid, y, x), uneven),
        ]
        for name, work, expected in works:
            yield f"{name} axis0 {dtype} [{n}]", "PyTorch", work, expected


def cpu_cases(numpy: Any, n: int) -> Iterator[Case]:
    from scipy import integrate

    for dtype in ["float32", "float64"]:
        y, x = numpy.full(n, SAMPLE, dtype), positions(numpy, dtype, n)
        even, uneven = SAMPLE * 0.5 * (n - 1), SAMPLE * (float(x[-1]) - float(x[0]))
        yield f"trapezoid(dx) axis0 {dtype} [{n}]", "SciPy", partial(integrate.trapezoid, y, dx=0.5), even
        yield f"trapezoid(x) axis0 {dtype} [{n}]", "SciPy", partial(integrate.trapezoid, y, x=x), uneven
        yield f"simpson(x) axis0 {dtype} [{n}]", "SciPy", partial(integrate.simpson, y, x=x), uneven


def time_on_gpu(cupy: Any, work: Callable[[], Any]) -> float:
    """Seconds for one call of a batch of four. Both libraries use the default stream."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    work()
    start.record()
    for _ in range(4):
        work()
    end.record()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end)) / 4e3


def time_on_cpu(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_peers(
    cases: Iterator[Case], timer: Callable[[Callable[[], Any]], float], repeats: int
) -> dict[str, tuple[str, float]]:
    """Each case's peer and its median time."""
    peers = {}
    for name, peer, work, expected in cases:
        # The peers' sums of f32 drift, so this only shows that they do the same job.
        require(math.isclose(float(work().reshape(-1)[-1]), expected, rel_tol=1e-2), f"{peer}'s {name}")
        peers[name] = peer, statistics.median(timer(work) for _ in range(repeats))
    return peers


def split(case: str) -> tuple[str, str, str, list[int]]:
    """The work, axis, type and shape in a case's name."""
    found = re.fullmatch(r"(\S+)(?: axis(\d))? (\w+) \[(.*)\]", case)
    assert found, case
    return found[1], found[2] or "", found[3], [int(extent) for extent in found[4].split(",")]


def beside_peer(line: Any, peer: str, theirs: float, target: Target | None = None) -> Record:
    work, _, dtype, _ = split(line["case"])
    case = f"`{work}`, {SHORT_NAMES[dtype]}"
    return Record(f"Against {peer}", case, line["seconds"], peer=peer, theirs=theirs, target=target)


def beside_copy(line: Any, copy: float) -> Record:
    work, axis, dtype, shape = split(line["case"])
    is_scan, is_one_line = work.startswith("cum"), len(shape) == 1
    if not axis:
        table, case, column = "Share of the copy", f"`{work}`, {SHORT_NAMES[dtype]}", None
    else:
        table, case = "Share of the copy by shape, single / double precision", f"`{work}`"
        extents = " x ".join(f"2^{it.bit_length() - 1}" if it > 64 else str(it) for it in shape)
        line_name = "One complex line" if dtype.startswith("complex") else "One line"
        column = line_name if is_one_line else f"{extents}, axis {axis}"
    target = Target("ratio", 0.7 if is_scan or (axis and not is_one_line) else 0.9)
    speed = line["bytes"] / line["seconds"]
    return Record(table, case, speed, "B/s", "Copy", copy, ceiling=True, target=target, column=column)


def on_gpu(bench: Bench) -> Iterator[Record]:
    log2 = 20 if bench.quick else 28
    # Over a hundred kernels are compiled side by side first, which saves minutes.
    words = [f"{rule}({spacing}) axis" for rule in reversed(RULES) for spacing in ["x", "dx"]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(bench.lines, ARRAYS, 20), [*words, "cumsum", "sum"]))
    copy, *lines = bench.lines(ARRAYS, log2)
    yield from (beside_copy(line, copy["bytes"] / copy["seconds"]) for line in lines)

    cupy, torch = bench.peer("cupy", "CuPy"), bench.peer("torch", "PyTorch")
    peers = time_peers(gpu_cases(cupy, torch, 1 << log2), partial(time_on_gpu, cupy), repeats=5)
    yield from (beside_peer(line, *peers[line["case"]]) for line in lines if line["case"] in peers)


def on_cpu(bench: Bench) -> Iterator[Record]:
    log2 = 16 if bench.quick else 26
    numpy, _ = bench.peer("numpy", "NumPy"), bench.peer("scipy", "SciPy")
    peers = time_peers(cpu_cases(numpy, 1 << log2), time_on_cpu, repeats=3)
    for line in bench.lines(ARRAYS, log2, *peers)[1:]:
        target = Target("ratio", 8 if line["case"].startswith("simpson") else 4)
        yield beside_peer(line, *peers[line["case"]], target)


SECTIONS = [Section("arrays", cpu=[on_cpu], gpu=[on_gpu], programs=[ARRAYS])]
