"""Times whole solves with algebraic multigrid from Python, against pyamg on the CPU and CuPy on a GPU."""

import contextlib
import ctypes
import math
import operator
import os
import re
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benches import kinds, problems
from benches.harness import Bench, Record, Section, Target, require
from benches.kinds import on_the_clock
from benches.matrices import Maker
from benches.problems import Problem

TOLERANCE = 1e-8
MEMORY = "Peak memory, over the matrix's"
GROWTH = "Growth of the steps for tenfold unknowns"
# pyamg is stopped when it has taken this many times as long as we do.
PATIENCE = 6


def maker(bench: Bench) -> Maker:
    bench.peer("skfem", "scikit-fem")
    return Maker(bench.built / "meshes", bench.quick, smaller=False)


def in_parallel(jobs: Iterable[Callable[[], Any]], per_process: int | None = None) -> list[Any]:
    """Runs work that is not timed on every core."""
    cores = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(cores, mp_context=get_context("spawn"), max_tasks_per_child=per_process) as pool:
        return list(pool.map(operator.call, jobs))


def is_solved(matrix: Any, b: Any, x: Any) -> bool:
    return bool(((b - matrix @ x) ** 2).sum() <= (1.1 * TOLERANCE) ** 2 * (b**2).sum())


def solve(problem: Problem, matrix: Any, b: Any) -> Any:
    from kernsmith import sparse

    method = "cg" if problem.symmetric else "bicgstab"
    inverse = "amg" if problem.coordinates is None else sparse.AMG(coordinates=problem.coordinates)
    return sparse.solve(matrix, b, method=method, M=inverse, rtol=TOLERANCE, maxiter=500)


def checked(problem: Problem, matrix: Any, b: Any) -> Any:
    found = solve(problem, matrix, b)
    require(found.converged and is_solved(matrix, b, found.x), "our solution")
    return found


def rigid_motions(points: Any) -> Any:
    import numpy as np

    motions = [np.broadcast_to(axis, points.shape) for axis in np.eye(3)]
    motions += [np.cross(axis, points) for axis in np.eye(3)]
    return np.stack([motion.ravel() for motion in motions], axis=1)


def pyamg_setups(pyamg: Any, problem: Problem) -> dict[str, Callable[[], Any]]:
    """Its defaults, and the settings that were the fastest for some problem."""
    sweeps = {
        f"{when}smoother": ("block_gauss_seidel", {"sweep": sweep})
        for when, sweep in (("pre", "forward"), ("post", "backward"))
    }
    symmetry = "symmetric" if problem.symmetric else "nonsymmetric"
    aggregation = partial(pyamg.smoothed_aggregation_solver, symmetry=symmetry, max_coarse=50)
    if problem.coordinates is not None:
        aggregation = partial(aggregation, problem.matrix.tobsr((3, 3)), rigid_motions(problem.coordinates))
        return {
            "aggregation, single sweeps": partial(aggregation, improve_candidates=None, **sweeps),
            "aggregation": aggregation,
        }
    signed = ("classical", {"theta": 0.25, "norm": "min"})
    classical = partial(pyamg.ruge_stuben_solver, problem.matrix, max_coarse=50)
    aggregation = partial(aggregation, problem.matrix, improve_candidates=None)
    filtered = ("jacobi", {"weighting": "local", "filter_entries": True})
    return {
        "classical, signed, single sweeps": partial(classical, strength=signed, **sweeps),
        "classical, signed": partial(classical, strength=signed),
        "classical": classical,
        "aggregation, single sweeps": partial(
            aggregation, smooth=("jacobi", {"weighting": "local"}), **sweeps
        ),
        "aggregation, signed": partial(aggregation, strength=signed, smooth=filtered),
    }


def pyamg_time(problem: Problem, setup: Callable[[], Any], limit: float) -> tuple[float, int]:
    """The time and the steps, or infinity if it is wrong or takes longer than `limit`."""
    import scipy.sparse.linalg

    start, steps = time.perf_counter(), 0

    def count(_: Any) -> None:
        nonlocal steps
        steps += 1
        if time.perf_counter() - start > limit:
            raise TimeoutError

    method = scipy.sparse.linalg.cg if problem.symmetric else scipy.sparse.linalg.bicgstab
    with contextlib.suppress(TimeoutError):
        x, _ = method(problem.matrix, problem.b, rtol=TOLERANCE, M=setup().aspreconditioner(), callback=count)
        taken = time.perf_counter() - start
        if is_solved(problem.matrix, problem.b, x):
            return taken, steps
    return math.inf, 0


def pyamg_at_its_best(pyamg: Any, problem: Problem, limit: float) -> tuple[float, int, str]:
    best = (math.inf, 0, "")
    for name, setup in pyamg_setups(pyamg, problem).items():
        best = min(best, (*pyamg_time(problem, setup, min(best[0], limit)), name))
    return best


def matrix_bytes(matrix: Any) -> int:
    return int(12 * matrix.nnz + 4 * matrix.shape[0])


def peak_resident(problem: Problem, is_kept: bool) -> float:
    """The most that a solve adds to a new process's resident memory, over the matrix's. It may keep a `Matrix`."""
    from kernsmith.sparse import Matrix

    def status(name: str) -> int:
        return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    # A small solve loads the code.
    small = problems.grid_anisotropy(30)
    solve(small, small.matrix, small.b)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    solve(problem, Matrix(problem.matrix) if is_kept else problem.matrix, problem.b)
    return (status("VmHWM") - before) / matrix_bytes(problem.matrix)


def later_solves(problem: Problem, matrix: Any, b: Any, wait: Callable[[], object]) -> tuple[float, float]:
    """The time of a further right-hand side, and of a solve after new values."""
    from kernsmith.sparse import Matrix

    kept, values = Matrix(matrix), 2 * matrix.data

    def with_new_values() -> None:
        kept.replace_values(values)
        require(solve(problem, kept, b).converged, "the solution with new values")

    again = on_the_clock(partial(solve, problem, kept, b), wait, turns=3)
    return again, on_the_clock(with_new_values, wait, turns=3)


def cpu_case(pyamg: Any, name: str, problem: Problem, memory: float, kept: float) -> Iterator[Record]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        found = solve(problem, problem.matrix, problem.b)
        times.append(time.perf_counter() - start)
        require(found.converged and is_solved(problem.matrix, problem.b, found.x), "our solution")
    ours = statistics.median(times)
    theirs, their_steps, setting = pyamg_at_its_best(pyamg, problem, PATIENCE * ours)
    details = {"Unknowns": f"{len(problem.b):,}", "Steps": str(found.iterations)}
    if theirs == math.inf:
        details["pyamg's best"] = f"none converged in {PATIENCE} times as long"
        yield Record("Setup and solve", name, ours, details=details)
    else:
        details["pyamg's best"] = f"{setting}: {their_steps} steps"
        yield Record(
            "Setup and solve", name, ours, "s", "pyamg", theirs, target=Target("ratio", 2), details=details
        )
    levels = found.multigrid["bytes"] / matrix_bytes(problem.matrix)
    details = {"The levels alone": f"{levels:.2f}x", "With a `Matrix`": f"{kept:.2f}x"}
    yield Record(MEMORY, name, memory, "x", target=Target("at most", 4), details=details)


def against_pyamg(bench: Bench) -> Iterator[Record]:
    pyamg = bench.peer("pyamg", "pyamg")
    makers = problems.every_problem(maker(bench))
    made = in_parallel(makers.values())
    peaks = [
        in_parallel((partial(peak_resident, it, is_kept) for it in made), per_process=1)
        for is_kept in (False, True)
    ]
    for case in zip(makers, made, *peaks, strict=True):
        yield from cpu_case(pyamg, *case)


def growth(name: str, small: Problem, large: Problem) -> Record:
    few, many = (checked(it, it.matrix, it.b).iterations for it in (small, large))
    tenfold = (many / few) ** (1 / math.log10(len(large.b) / len(small.b)))
    details = {"Unknowns": f"{len(small.b):,} to {len(large.b):,}", "Steps": f"{few} to {many}"}
    return Record(GROWTH, name, tenfold, "x", target=Target("at most", 1.5), details=details)


def growth_of_steps(bench: Bench) -> Iterator[Record]:
    sizes = [("plate", 0), ("plate", 2), ("coarse", 0), ("coarse", 1)]
    made = in_parallel(partial(problems.on_mesh, maker(bench), *it, problems.poisson) for it in sizes)
    yield growth("Triangles", *made[:2])
    yield growth("Tetrahedra", *made[2:])


def gpu_case(problem: Problem) -> Iterator[Record]:
    import cupy
    from cupyx.scipy.sparse import csr_matrix, diags
    from cupyx.scipy.sparse.linalg import cg

    matrix, b, wait = csr_matrix(problem.matrix), cupy.asarray(problem.b), cupy.cuda.Device().synchronize
    table = f"Poisson, {len(b) / 1e6:.1f}M unknowns on triangles"
    details = {"Steps": str(checked(problem, matrix, b).iterations)}
    jacobi, found = diags(1 / matrix.diagonal(), format="csr"), []
    theirs = on_the_clock(lambda: found.append(cg(matrix, b, rtol=TOLERANCE, M=jacobi)[0]), wait, turns=1)
    # Its running residual drifts from the true one.
    require(
        cupy.linalg.norm(b - matrix @ found[-1]) < 100 * TOLERANCE * cupy.linalg.norm(b), "CuPy's solution"
    )
    again, new_values = later_solves(problem, matrix, b, wait)
    on_card, on_host = (on_the_clock(partial(solve, problem, it, b), wait) for it in (matrix, problem.matrix))
    for case, ours, most in (
        ("Setup and solve, from a matrix on the card", on_card, 0.5),
        ("Setup and solve, from SciPy's matrix", on_host, None),
        ("A solve after new values", new_values, None),
        ("Each further right-hand side", again, 0.06),
    ):
        target = Target("at most", most) if most else None
        yield Record(table, case, ours, "s", "CuPy, Jacobi", theirs, target=target, details=details)
    memory = kinds.peak_memory(partial(solve, problem, matrix, b)) / matrix_bytes(matrix)
    yield Record(MEMORY, "On the card", memory, "x", target=Target("at most", 4))


def against_cupy(bench: Bench) -> Iterator[Record]:
    bench.peer("cupy", "CuPy")
    small, large = (problems.poisson(maker(bench).mesh("plate", refinements)) for refinements in (1, 3))
    yield from gpu_case(large)
    yield growth("Triangles", small, large)


SECTIONS = [Section("solvers", cpu=[against_pyamg, growth_of_steps], gpu=[against_cupy], build=kinds.build)]
