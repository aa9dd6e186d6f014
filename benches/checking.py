"""What the check finds beside compute-sanitizer, and what it costs."""

import re
import resource
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benches import package
from benches.harness import ROOT, Bench, Program, Record, Section, Target, require
from benches.harness.section import Missing

COMMAND = Program("kernsmith-cli", "kernsmith", "bin")

# Each tool with the options that make it find the most. One that this version lacks is left out.
TOOLS = {
    "memcheck": ["--padding=4096", "--destroy-on-device-error=kernel"],
    "racecheck": [],
    "initcheck": ["--initcheck-address-space=all"],
    "synccheck": ["--destroy-on-device-error=kernel"],
}
BUILDS = {"optimised": "-lineinfo", "debug": "-G"}

PRODUCTS = """
template <int tile> __global__ void tiled(const float* a, const float* b, float* c, int n) {
    __shared__ float rows[tile][tile], columns[tile][tile];
    const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
    float sum = 0;
    for (int first = 0; first < n; first += tile) {
        rows[y][x] = a[row * n + first + x];
        columns[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (int k = 0; k < tile; ++k) sum += rows[y][k] * columns[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void in_registers(const float* a, const float* b, float* c, int n) {
    __shared__ float rows[64][16], columns[16][64];
    const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 64, column = blockIdx.x * 64;
    float sums[4][4] = {}, left[4], right[4];
    for (int first = 0; first < n; first += 16) {
        for (int i = 0; i < 64; i += 16) {
            rows[y + i][x] = a[(row + y + i) * n + first + x];
            columns[y][x + i] = b[(first + y) * n + column + x + i];
        }
        __syncthreads();
        for (int k = 0; k < 16; ++k) {
            for (int i = 0; i < 4; ++i) left[i] = rows[4 * y + i][k], right[i] = columns[k][4 * x + i];
            for (int i = 0; i < 4; ++i) {
                for (int j = 0; j < 4; ++j) sums[i][j] += left[i] * right[j];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) c[(row + 4 * y + i) * n + column + 4 * x + j] = sums[i][j];
    }
}
"""


@dataclass(frozen=True)
class Case:
    """A kernel of the suite. `kind` is None for a clean one."""

    file: Path
    name: str
    kind: str | None
    lines: range


def build(folder: Path) -> None:
    shutil.copytree(ROOT / "crates/replay/tests/suite", folder / "suite", dirs_exist_ok=True)
    package.install(folder)


def cases(bench: Bench) -> list[Case]:
    found = []
    for file in sorted((bench.built / "suite").glob("*.cu")):
        text = file.read_text()
        for match in re.finditer(
            r"^(?:FAULTY\((\w+), |CLEAN\()(\w+)\) \{.*?^\}", text, re.MULTILINE | re.DOTALL
        ):
            first, last = (1 + text.count("\n", 0, at) for at in match.span())
            found.append(Case(file, match[2], match[1], range(first, last + 1)))
    return found


def reported_by_us(suite: list[Case]) -> set[str]:
    import numpy as np

    import kernsmith

    modules = {file: kernsmith.Module(file, device="cpu") for file in {case.file for case in suite}}
    reported = set()
    for case in suite:
        both = np.r_[np.arange(256), np.zeros(256)].astype(np.float32)
        args = (both[:256], both[256:], np.zeros(256, np.int32), 256)
        kernel = modules[case.file].kernel(case.name)
        if kernel.check(args, 4, 64, shared=256, cooperative=case.name.startswith("grid_")):
            reported.add(case.name)
    return reported


def sanitize(command: list[str], suite: list[Case]) -> set[str]:
    """The kernels that a report names. A crash ends the program, which then starts again after that kernel."""
    left, reports = [case.name for case in suite], ""
    while left:
        output = subprocess.run([*command, *left], capture_output=True, text=True, check=False).stdout
        launched = re.findall(r"launching (\w+)", output)
        require(launched, f"the output of compute-sanitizer, {output[-300:]!r},")
        left = left[left.index(launched[-1]) + 1 :]
        reports += re.sub(r"launching \w+", "", output)
    words, places = set(re.findall(r"\w+", reports)), set(re.findall(r"(\w+\.cu):(\d+)", reports))
    return {
        case.name
        for case in suite
        if case.name in words or any((case.file.name, str(line)) in places for line in case.lines)
    }


def reported_by_sanitizer(bench: Bench, suite: list[Case]) -> set[str]:
    """By any of its tools, as an error or a warning, in an optimised or a debug build."""
    if not (shutil.which("compute-sanitizer") and shutil.which("nvcc")):
        raise Missing("compute-sanitizer")
    bench.version(
        "compute-sanitizer",
        subprocess.getoutput("compute-sanitizer --version").split("Version ")[1].split()[0],
    )
    known = subprocess.getoutput("compute-sanitizer --help")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(16) as pool:
        Path(folder, "kernels.inc").write_text("".join(f"KERNEL({case.name})\n" for case in suite))
        nvcc = ["nvcc", "-std=c++17", "-arch=native", "-w", f"-I{folder}", f"-I{bench.built / 'suite'}"]
        builds = [
            [*nvcc, flag, str(ROOT / "benches/sanitized.cu"), "-o", f"{folder}/{name}"]
            for name, flag in BUILDS.items()
        ]
        list(pool.map(subprocess.check_call, builds))
        commands = [
            ["compute-sanitizer", f"--tool={tool}", "--print-limit=0", "--show-backtrace=device"]
            + [option for option in options if option.split("=")[0] in known]
            + [f"{folder}/{name}"]
            for tool, options in TOOLS.items()
            for name in BUILDS
        ]
        jobs = [pool.submit(sanitize, command, suite[half::2]) for command in commands for half in (0, 1)]
        return set().union(*(job.result() for job in jobs))


def score(bench: Bench) -> Iterator[Record]:
    suite = cases(bench)
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(reported_by_us, suite)
        theirs, ours = reported_by_sanitizer(bench, suite), checking.result()
    faulty, clean = {it.name for it in suite if it.kind}, {it.name for it in suite if not it.kind}
    table, peer = "The suite", "compute-sanitizer"
    yield Record(
        table, f"Reported, of {len(faulty)} faulty", len(faulty & ours), "kernels", peer, len(faulty & theirs)
    )
    yield Record(
        table, f"Passed, of {len(clean)} clean", len(clean - ours), "kernels", peer, len(clean - theirs)
    )
    for kind in dict.fromkeys(case.kind for case in suite if case.kind):
        names = {case.name for case in suite if case.kind == kind}
        details = {peer: str(len(names & theirs)), "Of": str(len(names))}
        yield Record(
            "Faulty kernels reported, by kind", f"`{kind}`", len(names & ours), "kernels", details=details
        )


def seconds(command: list[object], runs: int = 1) -> float:
    """The median processor time of a command that must succeed, with that of its children."""
    times = []
    for _ in range(runs):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return statistics.median(times)


def cost(bench: Bench) -> Iterator[Record]:
    import numpy as np

    n, runs = (128, 1) if bench.quick else (512, 3)
    a, b = np.random.default_rng(0).random((2, n, n), np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "a.npy", a)
        np.save(folder / "b.npy", b)
        (folder / "products.cu").write_text(PRODUCTS)

        def launch(kernel: str, tile: int, block: int) -> list[object]:
            arguments = [folder / "a.npy", folder / "b.npy", f"zeros:float32:{n}x{n}", n]
            shape = ["--grid", f"{n // tile},{n // tile}", "--block", f"{block},{block}", "--threads", 1]
            return [bench.path(COMMAND), "run", folder / "products.cu", kernel, *arguments, *shape]

        table, one_block = "Checking one block", ["--check", "--blocks", 0]
        yield Record(table, "With an empty cache", seconds(launch("tiled<16>", 16, 16) + one_block))
        yield Record(table, "Of a new kernel", seconds(launch("tiled<32>", 32, 32) + one_block))
        yield Record(
            table, "Of one that was checked before", seconds(launch("tiled<32>", 32, 32) + one_block, 5)
        )

        table = f"Checking a product of two matrices of {n} by {n}, against running it on one core"
        for case, command, target in [
            ("Tiles of 16 by 16", launch("tiled<16>", 16, 16), Target("at most", 20)),
            ("Tiles of 32 by 32", launch("tiled<32>", 32, 32), Target("at most", 20)),
            (
                "Tiles of 64 by 64, with 4 by 4 in each thread's registers",
                launch("in_registers", 64, 16),
                Target("at most", 20),
            ),
        ]:
            seconds([*command, "--out", folder])
            require(np.allclose(np.load(folder / "arg2.npy"), a @ b, rtol=1e-4), case)
            seconds(command + one_block)
            unchecked, checked = (
                seconds([*command, "--out", folder], runs),
                seconds([*command, "--check"], runs),
            )
            details = {"Checked": f"{checked:.2f} s", "Unchecked": f"{unchecked:.2f} s"}
            yield Record(table, case, checked / unchecked, "x", target=target, details=details)


SECTIONS = [Section("checking", cpu=[cost], gpu=[score], programs=[COMMAND], build=build)]
