"""Times sparse products from Python on the kinds of matrix that people have, against cuSPARSE and SciPy."""

import ctypes
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benches import cusparse
from benches.harness import Bench, Record, Section, Target, require
from benches.matrices import Maker, every_kind, make_meshes
from benches.package import install

DTYPES = {"f64": "float64", "f32": "float32"}
MEANS = "Geometric means"
WAIT = 'extern "C" __global__ void wait(long long n) { for (long long t = clock64(); clock64() - t < n;) {} }'


def build(folder: Path) -> None:
    install(folder)
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--upgrade", "--target"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, folder / "site", "scikit-fem"], check=True
    )
    if not (folder / "meshes").is_dir():
        make_meshes(folder / "meshes")


def matrices(bench: Bench) -> Iterator[tuple[str, Any]]:
    bench.peer("skfem", "scikit-fem")
    return every_kind(Maker(bench.built / "meshes", bench.quick, smaller=not bench.on_gpu))


def require_close(found: Any, expected: Any, what: str) -> None:
    error = float(((found - expected) ** 2).sum() / (expected**2).sum()) ** 0.5
    require(error < (1e-4 if found.dtype == "float32" else 1e-12), what)


def on_the_clock(
    work: Callable[[], object], wait: Callable[[], object] = lambda: None, turns: int = 5
) -> float:
    """The median time, after one call that is not counted."""
    times = []
    for _ in range(turns + 1):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def on_the_card(work: Callable[[], object], batch: int, turns: int = 5) -> float:
    """The median of some batches. Each is queued behind a kernel that waits, so that neither side pays for Python."""
    import cupy

    times, wait = [], cupy.RawKernel(WAIT, "wait")
    for _ in range(turns):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        wait((1,), (1,), (cupy.int64(500_000 + 100_000 * batch),))
        work()
        start.record()
        for _ in range(batch):
            work()
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end) / 1e3 / batch)
    return float(statistics.median(times))


def both_products(ours: Any, matrix: Any, vectors: int, order: str = "C") -> tuple[float, float]:
    """Our time and cuSPARSE's best, once the answers agree."""
    import cupy

    shape, batch = ((), 20) if vectors == 1 else ((vectors,), 3 if order == "C" else 1)
    x = cupy.asarray(cupy.random.random((matrix.shape[1], *shape), matrix.dtype) - 0.5, order=order)
    y, expected = (cupy.full((matrix.shape[0], *shape), cupy.nan, matrix.dtype, order) for _ in range(2))
    ours.matvec(x, out=y)
    best = math.inf
    for product in cusparse.products(matrix, x, expected):
        expected.fill(cupy.nan)
        # One product shows whether an algorithm is worth timing.
        if on_the_card(product, 1, turns=1) < 2 * best:
            best = min(best, on_the_card(product, batch))
        require_close(y, expected, f"the product with {vectors} vectors")
    return on_the_card(partial(ours.matvec, x, out=y), batch), best


def peak_memory(work: Callable[[], object]) -> int:
    """The most bytes that `work` holds at once in kernsmith's pool, by the driver's count."""
    import kernsmith as ks

    pool_of_pointer, in_use, most_in_use = 17, 7, 8
    driver, pool, probe = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ks.zeros(1, device="cuda")
    before, peak = ctypes.c_uint64(), ctypes.c_uint64()
    probe.device.synchronize()
    status = driver.cuPointerGetAttribute(ctypes.byref(pool), pool_of_pointer, ctypes.c_uint64(probe.address))
    status |= driver.cuMemPoolSetAttribute(pool, most_in_use, ctypes.byref(peak))
    status |= driver.cuMemPoolGetAttribute(pool, in_use, ctypes.byref(before))
    work()
    status |= driver.cuMemPoolGetAttribute(pool, most_in_use, ctypes.byref(peak))
    require(status == 0 and peak.value > before.value, "the count of memory")
    return peak.value - before.value


def one_case(name: str, dtype: str, matrix: Any, bandwidth: float) -> Iterator[Record]:
    import cupy

    from kernsmith.sparse import Matrix

    case, device, ours = f"{name}, {dtype}", cupy.cuda.Device(), Matrix(matrix)
    ours_time, their_time = both_products(ours, matrix, 1)
    plan, x = ours.explain(), cupy.ones(matrix.shape[1], matrix.dtype)
    floor = (plan["bytes_per_entry"] * matrix.nnz + sum(matrix.shape) * matrix.dtype.itemsize) / bandwidth
    details = {
        "Rows, entries": f"{matrix.shape[0] / 1e6:.2f}M, {matrix.nnz / 1e6:.1f}M",
        "Layout": plan["layout"],
        "Bytes per entry": f"{plan['bytes_per_entry']:.2f}",
        "Share of the floor": f"{floor / ours_time:.0%}",
    }
    yield Record(
        "One vector",
        case,
        ours_time,
        "s",
        "cuSPARSE",
        their_time,
        target=Target("ratio", 0.95),
        details=details,
    )
    for vectors, order in ((8, "C"), (64, "C"), (8, "F"), (64, "F")):
        mine, theirs = both_products(ours, matrix, vectors, order)
        column = f"{vectors} {'row' if order == 'C' else 'column'}-major"
        yield Record(
            "Many vectors", case, mine, "s", "cuSPARSE", theirs, target=Target("ratio", 1), column=column
        )

    first = on_the_clock(lambda: Matrix(matrix) @ x, device.synchronize)
    doubled, before = 2 * matrix.data, ours @ x
    new_values = on_the_clock(lambda: ours.replace_values(doubled), device.synchronize, turns=25)
    require(cupy.array_equal(ours @ x, 2 * before), "the product with new values")
    block, image = (cupy.ones((length, 64), matrix.dtype) for length in matrix.shape[::-1])

    def first_with_many() -> None:
        Matrix(matrix).matvec(block, out=image)

    many = on_the_clock(first_with_many, device.synchronize, turns=3)
    details = {"Time": f"{first * 1e3:.1f} ms", "Time with 64 vectors": f"{many * 1e3:.1f} ms"}
    yield Record("The first product, in cuSPARSE's products", case, first / their_time, "x", details=details)
    size = sum(it.nbytes for it in (matrix.indptr, matrix.indices, matrix.data))
    memory = peak_memory(first_with_many) / size
    yield Record("Peak memory, over the matrix's", case, memory, "x", target=Target("at most", 3))
    yield Record(
        "New values, in our products", case, new_values / ours_time, "x", target=Target("at most", 10)
    )


def against_cusparse(bench: Bench) -> Iterator[Record]:
    cupy, records = bench.peer("cupy", "CuPy"), []
    from cupyx.scipy.sparse import csr_matrix

    source, copy = cupy.random.random((2, 2**26))
    bandwidth = 2 * source.nbytes / on_the_card(partial(cupy.copyto, copy, source), 5)
    for name, on_host in matrices(bench):
        for dtype, numpy_name in DTYPES.items():
            for record in one_case(name, dtype, csr_matrix(on_host, dtype=numpy_name), bandwidth):
                records.append(record)
                yield record

    for title, kept in (
        ("the ten kinds", [it for it in records if "P2" not in it.case and "own" not in it.case]),
        ("all", records),
    ):
        for work, table, column, least in (
            ("one vector", "One vector", None, 1.4),
            ("8 vectors", "Many vectors", "8 row-major", 2.2),
            ("64 vectors", "Many vectors", "64 row-major", 2.2),
        ):
            mean = statistics.geometric_mean(
                it.ratio or 0 for it in kept if (it.table, it.column) == (table, column)
            )
            yield Record(MEANS, f"{work}, {title}", mean, "speed-up", target=Target("ratio", least))
        mean = statistics.geometric_mean(it.ours for it in kept if it.table.startswith("The first"))
        yield Record(MEANS, f"the first product, {title}", mean, "x", target=Target("at most", 300))


def cpu_case(case: str, matrix: Any) -> Iterator[Record]:
    import numpy as np

    from kernsmith.sparse import Matrix

    ours, block = Matrix(matrix), np.random.default_rng(1).random((matrix.shape[1], 64), matrix.dtype)
    require_close(ours @ block, matrix @ block, "the product with 64 vectors")
    mine, theirs = (on_the_clock(partial(it.dot, block), turns=3) for it in (ours, matrix))
    yield Record("64 vectors", case, mine, "s", "SciPy", theirs, target=Target("ratio", 2))

    x, doubled = block[:, 0].copy(), 2 * matrix.data
    product = on_the_clock(partial(ours.dot, x), turns=9)
    new_values = on_the_clock(partial(ours.replace_values, doubled), turns=9)
    require_close(ours @ x, 2 * (matrix @ x), "the product with new values")
    details = {"Layout": ours.explain()["layout"]}
    yield Record(
        "New values, in our products",
        case,
        new_values / product,
        "x",
        target=Target("at most", 4),
        details=details,
    )


def against_scipy(bench: Bench) -> Iterator[Record]:
    bench.peer("scipy", "SciPy")
    records = []
    for name, matrix in matrices(bench):
        for dtype, numpy_name in DTYPES.items():
            for record in cpu_case(f"{name}, {dtype}", matrix.astype(numpy_name)):
                records.append(record)
                yield record
    speed_up = statistics.geometric_mean(it.ratio for it in records if it.ratio)
    yield Record(MEANS, "64 vectors", speed_up, "speed-up", target=Target("ratio", 2))
    cost = statistics.geometric_mean(it.ours for it in records if not it.ratio)
    yield Record(MEANS, "new values", cost, "x", target=Target("at most", 4))


SECTIONS = [Section("kinds", cpu=[against_scipy], gpu=[against_cusparse], build=build)]
