#!/usr/bin/env python3
"""Time the generators and the integrals beside their peers, after checking the peers' answers.

`gpu` needs CuPy and PyTorch, and `cpu` needs SciPy. PROGRAM is the built `arrays` benchmark, which checks its own
answers against the same closed forms.
"""

import argparse
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

SAMPLE = 0.375

# Our name for the case, the peer's name, its work, and the last element of the answer.
Case = tuple[str, str, Callable[[], Any], float]


def positions(xp: Any, dtype: str, n: int) -> Any:
    """The rising positions that the Rust benchmark uses."""
    if dtype == "float64":
        return xp.arange(n, dtype=dtype)
    return xp.arange(0x3F800000, 0x3F800000 + n, dtype="uint32").view(dtype)


def gpu_cases(n: int) -> Iterator[Case]:
    import cupy
    import torch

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


def cpu_cases(n: int) -> Iterator[Case]:
    import numpy
    from scipy import integrate

    for dtype in ["float32", "float64"]:
        y, x = numpy.full(n, SAMPLE, dtype), positions(numpy, dtype, n)
        even, uneven = SAMPLE * 0.5 * (n - 1), SAMPLE * (float(x[-1]) - float(x[0]))
        yield f"trapezoid(dx) axis0 {dtype} [{n}]", "SciPy", partial(integrate.trapezoid, y, dx=0.5), even
        yield f"simpson(x) axis0 {dtype} [{n}]", "SciPy", partial(integrate.simpson, y, x=x), uneven


def time_on_gpu(work: Callable[[], Any]) -> float:
    """Milliseconds for one call of a batch of four. Both libraries use the default stream."""
    import cupy

    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    work()
    start.record()
    for _ in range(4):
        work()
    end.record()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end)) / 4


def time_on_cpu(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("program")
    parser.add_argument("--repeats", type=int, default=5, help="timings of each peer")
    args = parser.parse_args()
    on_gpu = args.device == "gpu"
    log2, cases, timer = (28, gpu_cases, time_on_gpu) if on_gpu else (26, cpu_cases, time_on_cpu)

    peers = {}
    for name, peer, work, expected in cases(1 << log2):
        found = float(work().reshape(-1)[-1])
        # The peers' sums of f32 drift, so this only shows that they do the same job.
        if not math.isclose(found, expected, rel_tol=1e-2):
            raise SystemExit(f"{peer} gave {found} for {name}, not {expected}")
        peers[name] = peer, statistics.median(timer(work) for _ in range(args.repeats))

    command = [args.program, str(log2), *([] if on_gpu else peers)]
    environment = os.environ | {"KERNSMITH_DEVICE": "cuda" if on_gpu else "cpu"}
    ours = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
    print("case\tms\tGB/s\tof copy\tpeer")
    for line in ours.splitlines():
        name, milliseconds = line.split("\t")[:2]
        if name in peers:
            peer, theirs = peers[name]
            line += f"\t{peer} {theirs:.3f} ms, {theirs / float(milliseconds):.1f}x"
        print(line)


if __name__ == "__main__":
    main()
