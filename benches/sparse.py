#!/usr/bin/env python3
"""Time conjugate gradients against CuPy, or reading a file against SciPy, after checking that the answers agree.

BINARY is what `cargo bench -p kernsmith-sparse --no-run` builds.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ITERATIONS = 200
TIME_STEPS = 200
FILE_ROWS = 10**6
FILE_ENTRIES = 10**7


def ours(binary: str, *arguments: str) -> Any:
    return json.loads(subprocess.run([binary, *arguments], check=True, stdout=subprocess.PIPE).stdout)


def agree(what: str, found: float, expected: float, tolerance: float) -> None:
    if not math.isclose(found, expected, rel_tol=tolerance):
        raise SystemExit(f"{what} disagree: {found} and {expected}")


def poisson(side: int, shift: float) -> tuple[Any, Any]:
    """The 7-point Laplacian plus `shift` times the identity, and a right-hand side."""
    import cupy
    from cupyx.scipy import sparse

    rows = cupy.arange(side**3, dtype=cupy.int32)
    strides = [side * side, side, 1]
    offsets = cupy.array([-it for it in strides] + [0] + strides[::-1], dtype=cupy.int32)
    below = [rows // it % side > 0 for it in strides]
    above = [rows // it % side < side - 1 for it in strides[::-1]]
    present = cupy.stack([*below, rows >= 0, *above], axis=1)
    values = cupy.broadcast_to(cupy.where(offsets == 0, 6.0 + shift, -1.0), present.shape)[present]
    ends = cupy.concatenate([cupy.zeros(1, cupy.int32), present.sum(axis=1).cumsum().astype(cupy.int32)])
    matrix = sparse.csr_matrix((values, (rows[:, None] + offsets)[present], ends), shape=(side**3,) * 2)
    return matrix, 1 + rows % 7 / 8


def solver(binary: str) -> None:
    import cupy
    from cupyx.scipy.sparse.linalg import cg

    def now() -> float:
        cupy.cuda.Device().synchronize()
        return time.perf_counter()

    found = ours(binary, "solver", "cuda")
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), "with CuPy", cupy.__version__)
    matrix, b = poisson(256, 0)
    residuals = [1.0]
    norm = cupy.linalg.norm
    cg(
        matrix,
        b,
        rtol=1e-8,
        maxiter=ITERATIONS,
        callback=lambda x: residuals.append(float(norm(b - matrix @ x) / norm(b))),
    )
    agree("the best residuals", found["fixed"]["best_residual"], min(residuals), 1e-6)
    times = []
    for _ in range(3):
        start = now()
        cg(matrix, b, rtol=1e-8, maxiter=ITERATIONS)
        times.append((now() - start) / ITERATIONS)
    mine, theirs = found["fixed"]["seconds"], statistics.median(times)
    print(f"poisson7, one iteration: {mine * 1e3:.3f} ms, CuPy {theirs * 1e3:.3f} ms ({theirs / mine:.2f}x)")

    for side, (first, loop) in found["time_loops"].items():
        matrix, u = poisson(int(side), 1)
        start = now()
        for _ in range(TIME_STEPS):
            u, _status = cg(matrix, u, x0=u.copy(), rtol=1e-8)
        mine, theirs = loop["seconds"], now() - start
        agree("the last solutions", loop["sum"], float(u.sum()), 1e-5)
        print(
            f"{TIME_STEPS} solves of {int(side) ** 3} rows, {loop['iterations']} iterations: "
            f"{mine:.3f} s with planning, CuPy {theirs:.3f} s ({theirs / mine:.2f}x); "
            f"{first['seconds']:.3f} s the first time, with any compiling"
        )


def read(binary: str) -> None:
    import numpy
    import scipy.io
    import scipy.sparse

    random = numpy.random.default_rng(1)
    positions = random.integers(FILE_ROWS, size=(2, FILE_ENTRIES), dtype=numpy.int32)
    shuffled = scipy.sparse.coo_array((random.random(FILE_ENTRIES), tuple(positions)), shape=(FILE_ROWS,) * 2)
    orders = {"by row": shuffled.tocsr().tocoo(), "by column": shuffled.tocsc().tocoo(), "shuffled": shuffled}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "matrix.mtx"
        for order, matrix in orders.items():
            scipy.io.mmwrite(path, matrix)
            runs, times = [], []
            for _ in range(5):
                runs.append(ours(binary, "read", str(path)))
                start = time.perf_counter()
                triplets = scipy.io.mmread(path)
                times.append(time.perf_counter() - start)
            start = time.perf_counter()
            compressed = triplets.tocsr()
            to_csr = time.perf_counter() - start
            agree("the entry counts", runs[0]["nnz"], compressed.nnz, 0)
            agree("the sums", runs[0]["sum"], compressed.sum(), 1e-10)
            mine, theirs = statistics.median(run["seconds"] for run in runs), statistics.median(times)
            memory = max(run["peak"] / run["bytes"] for run in runs)
            print(
                f"{order}: {mine:.3f} s to CSR in {memory:.2f}x its memory; "
                f"mmread {theirs:.3f} s to triplets ({theirs / mine:.2f}x), and {to_csr:.3f} s more to CSR"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["solver", "read"])
    parser.add_argument("binary", metavar="BINARY")
    arguments = parser.parse_args()
    {"solver": solver, "read": read}[arguments.benchmark](arguments.binary)


if __name__ == "__main__":
    main()
