"""Times a launch from Python beside CuPy's, and the import."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from benches.harness import Bench, Record, Section, Target, require
from benches.package import install

AXPY = """
extern "C" __global__ void axpy(const float* x, float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""
N = 256


def launches(bench: Bench) -> Iterator[Record]:
    import numpy as np

    import kernsmith as ks

    cupy, torch = bench.peer("cupy", "CuPy"), bench.peer("torch", "PyTorch")
    rounds, count = (3, 100) if bench.quick else (15, 5000)
    device = ks.Device("cuda")
    ours, raw = ks.Module(AXPY, device=device).kernel("axpy"), cupy.RawKernel(AXPY, "axpy")

    def by_kernsmith(x: Any, y: Any) -> None:
        for _ in range(count):
            ours.launch((x, y, 1.0, N), grid=1, block=N)

    # CuPy at its best: its numbers are converted beforehand, and it checks nothing.
    def by_cupy(x: Any, y: Any) -> None:
        a, n = np.float32(1), np.int32(N)
        for _ in range(count):
            raw((1,), (N,), (x, y, a, n))

    def under(stream: Any) -> Callable[[Any, Any], None]:
        def launch(x: Any, y: Any) -> None:
            with stream:
                by_kernsmith(x, y)

        return launch

    def in_torch(values: Any) -> Any:
        return torch.from_numpy(values).cuda()

    cases: dict[str, tuple[Callable[[Any, Any], None], Callable[[Any], Any]]] = {
        "RawKernel": (by_cupy, cupy.asarray),
        "kernsmith's arrays": (by_kernsmith, lambda values: ks.asarray(values, device=device)),
        "PyTorch's, default stream": (by_kernsmith, in_torch),
        "PyTorch's, another stream": (under(torch.cuda.Stream()), in_torch),
        "CuPy's, default stream": (by_kernsmith, cupy.asarray),
        "CuPy's, another stream": (under(cupy.cuda.Stream(non_blocking=True)), cupy.asarray),
    }
    arrays = {case: (make(np.ones(N, "f4")), make(np.zeros(N, "f4"))) for case, (_, make) in cases.items()}
    times: dict[str, list[float]] = {case: [] for case in cases}
    # The cases take turns, so that a change of clock speed meets them all.
    for _ in range(rounds):
        for case, (launch, _) in cases.items():
            device.synchronize()
            started = time.perf_counter()
            launch(*arrays[case])
            device.synchronize()
            times[case].append((time.perf_counter() - started) / count)
    for case, (_, y) in arrays.items():
        require((ks.asarray(y).numpy() == rounds * count).all(), case)
    theirs = statistics.median(times.pop("RawKernel"))
    for case, seconds in times.items():
        target = Target("ratio", 1 if case.startswith("kernsmith") else 1 / 1.5)
        table, peer = "A checked launch from Python", "CuPy RawKernel"
        yield Record(table, case, statistics.median(seconds), peer=peer, theirs=theirs, target=target)


def imports(bench: Bench) -> Iterator[Record]:
    bench.peer("numpy", "NumPy")
    for name in "kernsmith", "kernsmith.integrate":
        code = f"import numpy, time; t = time.perf_counter(); import {name}; print(time.perf_counter() - t)"
        runs = [subprocess.check_output([sys.executable, "-c", code]) for _ in range(2 if bench.quick else 9)]
        seconds = statistics.median(map(float, runs))
        yield Record("Importing, after NumPy", f"import {name}", seconds, target=Target("at most", 0.05))


SECTIONS = [Section("python", cpu=[imports], gpu=[launches], build=install)]
