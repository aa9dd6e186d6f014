"""Times sparse products against cuSPARSE and MKL, conjugate gradients against CuPy, and reading against SciPy."""

import importlib.metadata
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benches.harness import Bench, Program, Record, Section, Target, require
from benches.harness.section import Missing

SPARSE = Program("kernsmith-sparse", "sparse")
STRUCTURED = ["poisson7", "varcoef27", "elastic3dof"]
MATRICES = [*STRUCTURED, "banded-random", "uniform-random", "rmat22"]
BANDS = ["banded-few-values", "banded-uneven", "banded-heavy-tail", "banded-short"]
VARIANTS = ["poisson7-disturbed", "poisson7-shuffled", *BANDS]
ITERATIONS = 200
TIME_STEPS = 200


def title(line: dict[str, Any]) -> str:
    return f"{line['matrix']}, {line['dtype']}"


def layout(plan: dict[str, Any]) -> str:
    return str(plan["layout"]) + (", dictionary" if plan["dictionary"] else "")


def against_cusparse(bench: Bench, names: list[str]) -> Iterator[Record]:
    lines = bench.lines(SPARSE, "products", "cuda", f"--scale={0.001 if bench.quick else 1}", *names)
    tables = [
        ("plain", "Products against CSR and COO", 1.7),
        ("best", "Products against sliced ELL too", 1.5),
    ]
    for key, table, mean in tables:
        for line in lines:
            saving, plan = line["plain"] - line["ours"], line["plan"]
            details = {
                "Layout": layout(plan),
                "Bytes per entry": f"{plan['bytes_per_entry']:.2f}",
                "Planning": f"{line['planning']:.2f} s",
                "Products to repay it": f"{line['planning'] / saving:,.0f}" if saving > 0 else "never",
            }
            target = Target("ratio", 5 if (key, line["matrix"]) == ("plain", "poisson7") else 0.95)
            details = details if key == "plain" else {}
            yield Record(
                table, title(line), line["ours"], "s", "cuSPARSE", line[key], target=target, details=details
            )
        if names == MATRICES:
            found = statistics.geometric_mean(line[key] / line["ours"] for line in lines)
            yield Record(table, "geometric mean of those", found, "speed-up", target=Target("ratio", mean))
    for line in lines:
        table, own, target = "Planned on the GPU", line["on_gpu"], Target("ratio", 0.95)
        details = {"Layout": layout(own["plan"]), "Planning": f"{own['planning'] * 1e3:.1f} ms"}
        yield Record(
            table, title(line), own["ours"], "s", "cuSPARSE", line["plain"], target=target, details=details
        )


def products(bench: Bench) -> Iterator[Record]:
    yield from against_cusparse(bench, MATRICES)


def variants(bench: Bench) -> Iterator[Record]:
    for name in VARIANTS:
        yield from against_cusparse(bench, [name])


def products_against_mkl(bench: Bench) -> Iterator[Record]:
    library = os.environ.get("MKL_LIBRARY")
    if not library:
        if not (installed := list(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))):
            raise Missing("MKL")
        library = str(installed[0])
        bench.version("MKL", importlib.metadata.version("mkl"))
    arguments = ["products", "cpu", f"--scale={0.001 if bench.quick else 0.25}", *MATRICES]
    for line in bench.lines(SPARSE, *arguments, env={"MKL_LIBRARY": library, "KMP_BLOCKTIME": "1"}):
        target = Target("ratio", 1.3 if line["matrix"] in STRUCTURED else 0.9)
        details = {"Layout": line["plan"]["layout"]}
        yield Record(
            "Products", title(line), line["ours"], "s", "MKL", line["best"], target=target, details=details
        )


def poisson(arrays: Any, side: int, shift: float) -> list[Any]:
    """In NumPy or CuPy: the CSR arrays of the 7-point Laplacian plus `shift` I, and a right-hand side."""
    rows = arrays.arange(side**3, dtype="int32")
    strides = [side * side, side, 1]
    offsets = arrays.array([-it for it in strides] + [0] + strides[::-1], dtype="int32")
    below = [rows // it % side > 0 for it in strides]
    above = [rows // it % side < side - 1 for it in strides[::-1]]
    present = arrays.stack([*below, rows >= 0, *above], axis=1)
    values = arrays.broadcast_to(arrays.where(offsets == 0, 6.0 + shift, -1.0), present.shape)[present]
    ends = arrays.concatenate([arrays.zeros(1, "int32"), present.sum(axis=1).cumsum().astype("int32")])
    return [values, (rows[:, None] + offsets)[present], ends, 1 + rows % 7 / 8]


def now() -> float:
    import cupy

    cupy.cuda.Device().synchronize()
    return time.perf_counter()


def iterations(bench: Bench) -> Iterator[Record]:
    cupy = bench.peer("cupy", "CuPy")
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import cg

    side = 128 if bench.quick else 256
    [found] = bench.lines(SPARSE, "iterations", "cuda", side)
    *parts, b = poisson(cupy, side, 0)
    matrix, norm, residuals = csr_matrix(tuple(parts), shape=(len(b),) * 2), cupy.linalg.norm, [1.0]

    def note_residual(x: Any) -> None:
        residuals.append(float(norm(b - matrix @ x) / norm(b)))

    cg(matrix, b, rtol=1e-8, maxiter=ITERATIONS, callback=note_residual)
    require(math.isclose(found["best_residual"], min(residuals), rel_tol=1e-6), "the best residual")
    times = []
    for _ in range(3):
        start = now()
        cg(matrix, b, rtol=1e-8, maxiter=ITERATIONS)
        times.append((now() - start) / ITERATIONS)
    case, theirs = "one iteration on poisson7", statistics.median(times)
    yield Record(
        "Conjugate gradients", case, found["seconds"], "s", "CuPy", theirs, target=Target("ratio", 3)
    )


def cupy_time_loop(problem: list[Any]) -> dict[str, float]:
    """Like ours, this starts from a matrix on the host and a vector on the GPU."""
    import cupy
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import cg

    u = cupy.asarray(problem[3])
    start = now()
    matrix = csr_matrix(tuple(map(cupy.asarray, problem[:3])), shape=(len(u),) * 2)
    for _ in range(TIME_STEPS):
        u, _status = cg(matrix, u, x0=u.copy(), rtol=1e-8)
    return {"seconds": now() - start, "sum": float(u.get().sum())}


def time_loop_record(case: str, ours: dict[str, float], theirs: dict[str, float]) -> Record:
    require(math.isclose(ours["sum"], theirs["sum"], rel_tol=1e-5), "the last solution")
    case = f"{TIME_STEPS} solves of {case}"
    return Record("Conjugate gradients", case, ours["seconds"], "s", "CuPy", theirs["seconds"])


def small_time_loops(bench: Bench) -> Iterator[Record]:
    bench.peer("cupy", "CuPy")
    side = 46
    script = (
        f"import json, numpy; from {__name__} import cupy_time_loop, poisson;"
        f"print(json.dumps([cupy_time_loop(poisson(numpy, {side}, 1)) for _ in range(2)]))"
    )
    with tempfile.TemporaryDirectory() as folder:
        caches = {
            name: f"{folder}/{name}" for name in ("KERNSMITH_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
        }
        for state in ("empty kernel caches", "kernels cached on disk"):
            ours = bench.lines(SPARSE, "time-loops", "cuda", side, env=caches)
            theirs = json.loads(
                subprocess.check_output([sys.executable, "-c", script], env=os.environ | caches)
            )
            yield time_loop_record(f"10^5 rows, new process, {state}", ours[0], theirs[0])
    yield time_loop_record("10^5 rows, warm", ours[1], theirs[1])


def large_time_loop(bench: Bench) -> Iterator[Record]:
    cupy = bench.peer("cupy", "CuPy")
    side = 64 if bench.quick else 216
    problem = [part.get() for part in poisson(cupy, side, 1)]
    theirs = [cupy_time_loop(problem) for _ in range(2)]
    yield time_loop_record("10^7 rows, warm", bench.lines(SPARSE, "time-loops", "cuda", side)[1], theirs[1])


def reading(bench: Bench) -> Iterator[Record]:
    bench.peer("scipy", "SciPy")
    import numpy
    import scipy.io
    import scipy.sparse

    rows, random = 10**3 if bench.quick else 10**6, numpy.random.default_rng(1)
    positions = random.integers(rows, size=(2, 10 * rows), dtype=numpy.int32)
    shuffled = scipy.sparse.coo_array((random.random(10 * rows), tuple(positions)), shape=(rows, rows))
    expected = shuffled.tocsr()
    table = f"Reading 10^7 entries on {len(os.sched_getaffinity(0))} cores"
    orders = {"by row": expected.tocoo(), "by column": expected.tocsc().tocoo(), "shuffled": shuffled}
    peaks = []
    for order, matrix in orders.items():
        runs, times = [], []
        with tempfile.NamedTemporaryFile(suffix=".mtx") as file:
            scipy.io.mmwrite(file.name, matrix, symmetry="general")
            for _ in range(5):
                runs += bench.lines(SPARSE, "read", file.name)
                start = time.perf_counter()
                triplets = scipy.io.mmread(file.name)
                times.append(time.perf_counter() - start)
                same = runs[-1]["nnz"] == expected.nnz and math.isclose(runs[-1]["sum"], triplets.data.sum())
                require(same, f"the matrix {order}")
                del triplets
        peaks += [run["peak"] / run["bytes"] for run in runs]
        ours, theirs = statistics.median(run["seconds"] for run in runs), statistics.median(times)
        yield Record(table, order, ours, "s", "mmread", theirs, target=Target("ratio", 1))
    yield Record(table, "peak memory over the matrix's", max(peaks), "x", target=Target("at most", 3))


ON_A_GPU = [products, iterations, small_time_loops, large_time_loop, variants]
SECTIONS = [
    Section("sparse", cpu=[products_against_mkl], gpu=ON_A_GPU, programs=[SPARSE]),
    # Reading uses no GPU, but a GPU's host has many cores.
    Section("reading", cpu=[reading], gpu=[reading], programs=[SPARSE]),
]
