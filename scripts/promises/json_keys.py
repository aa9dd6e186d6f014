"""The keys in what the command prints with `--json`, each with the kind of its value, and the exit status."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .listing import Implied, Listing

INPUTS = {
    "m.bnet": "a, !b | u\nb, !a\nout, a & !b\n",
    "c.csv": "condition,u\nrest,0\nsignal,1\n",
    "latches.bnet": "open, 0\n" + "".join(f"g{i}, g{i} & open\n" for i in range(40)),
    "a.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 4\n2 1 -1\n2 2 3\n3 2 -1\n3 3 2\n",
    "t.csv": "t,v\n0,0\n1,1\n2,4\n",
    "k.cu": "__global__ void k(float* y, float a, long long at) { y[at + threadIdx.x] += a; }\n",
    "drugs.csv": "drug,target\nfirst,a\nsecond,b\n",
    "race.cu": "__global__ void race(int* y) { *y = threadIdx.x; }\n",
    "program.cu": "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return 3; }\n",
    "racing.cu": "__global__ void race(int* y) { *y = threadIdx.x; }\n"
    "int main() { int* y; cudaMalloc(&y, 4); race<<<1, 2>>>(y); }\n",
    "large.cu": "__global__ void k(int* y) { __shared__ int s[20000]; s[*y] = 1; *y = s[0]; }\n",
    "named.txt": "IL-2 = u AND NOT IL-2\n",
    "inputs.bnet": "out, " + " | ".join(f"u{i}" for i in range(30)) + "\n",
    # With `on` on, no search of these rules ends.
    "parities.rules": "levels: 2\n"
    + "".join(
        f"v{i} = on * (v{(7 * i + 1) % 200} + v{(31 * i + 2) % 200} + v{(i * i + 3) % 200} + v{(i**3 + 5) % 200})\n"
        for i in range(200)
    ),
    "x.mtx": "%%MatrixMarket matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n",
    "values.json": '{"inPlace": true, "shape": [1, 2, 3, 4], "factor": 0.5}',
}

# They run in this order in one folder. A listing names its lines, so add to these and change none.
LINES = [
    "attractors m.bnet",
    "attractors m.bnet --conditions c.csv --readout out",
    "attractors m.bnet --method sample --samples 100 --readout out",
    "attractors m.bnet --shard 1/1 --out part",
    "merge part",
    "merge part --model m.bnet --readout out",
    "screen m.bnet --conditions c.csv --readout out",
    "screen m.bnet --only a --method sample --samples 100 --readout out",
    "screen latches.bnet --only open --method symbolic --readout g1",
    "simulate m.bnet --from 0000",
    "simulate m.bnet --from 0000 --steps 1",
    "integrate t.csv --y v --rule romb",
    "integrate t.csv --x t --y v --cumulative",
    "spmv a.mtx --explain",
    "spmv a.mtx --out y.npy",
    "solve a.mtx --explain",
    "solve a.mtx --max-iter 1 --out x.npy",
    "doctor",
    "inspect k.cu",
    "inspect k.cu --arch sm_90",
    "run k.cu k zeros:float32:4 2 0 --grid 1 --block 4 --out out",
    "replay caught/0001-k --repeat 1",
    "replay caught/0001-k --set a=3",
    "replay caught/0001-k --set at=1",
    "replay caught/0001-k --set at=1 --check",
    "replay caught/0001-k --set at=1099511627776",
    "replay caught/0001-k --export program",
    "tune caught/0001-k --param block=2,4,4096 --repeat 1",
    "cache info",
    "cache clear",
    "completions bash",
    "ascend tiling ascend/op_host/scale_tiling.h",
    "ascend tiling ascend/op_host/scale_tiling.h --kernel-header",
    "ascend tiling ascend/op_host/scale_tiling.h --encode values.json",
    "ascend replay-codegen ascend/ops.ini '' Scale ascend/op_kernel sources ascend310p",
    "attractors m.bnet --update asynchronous --readout out",
    "attractors m.bnet --update asynchronous --conditions c.csv",
    "fixed-points m.bnet --readout out",
    "trap-spaces m.bnet",
    "convert m.bnet --out m.bnd",
    "stochastic m.bnd --runs 100 --time 5 --readout out --watch a",
    "screen m.bnet --update asynchronous --knock-outs --readout out",
    "screen m.bnet --drugs drugs.csv --pairs --score out",
    "screen m.bnet --drugs drugs.csv --pairs --score out --update stochastic --runs 100 --time 5",
    "spmv a.mtx --transpose --alpha 2",
    "solve a.mtx --method gmres --preconditioner amg --explain",
    "run race.cu race zeros:int32:1 --grid 1 --block 2 --check",
    "tune caught/0001-k --param block=2,4 --repeat 1 --restrict 'block_x > 2' --time-limit 60",
    "exec program.cu",
    "exec racing.cu --check",
    "inspect k.cu --arch sm_90 --ptx",
    "inspect large.cu --arch sm_90",
    "attractors m.bnet --check-asynchronous",
    "attractors inputs.bnet --method sample --samples 100 --readout out",
    "fixed-points parities.rules --time-limit 0 --limit 0",
    "convert named.txt --out named.sbml",
    "attractors named.sbml",
    "fixed-points named.sbml",
    "spmv a.mtx --x x.mtx",
]

KINDS = {bool: "bool", int: "number", float: "number", str: "text", list: "list", dict: "object"}


def listing(command: Sequence[str], root: Path) -> Listing:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(root / "examples/ascend", Path(folder, "ascend"))
        for name, text in INPUTS.items():
            Path(folder, name).write_text(text)
        settings = {"KERNSMITH_DEVICE": "cpu", "KERNSMITH_CACHE_DIR": f"{folder}/cache"}
        capturing = {"KERNSMITH_CAPTURE": "k", "KERNSMITH_CAPTURE_DIR": "caught"}
        for line in LINES:
            words = [*command, *shlex.split(line), "--json"]
            environment = os.environ | settings | (capturing if line.startswith("run ") else {})
            done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, check=False)
            facts = {f"status={done.returncode}", *keys(json.loads(done.stdout or "null"))}
            # What `doctor` says of the driver depends on whether the machine has one.
            found[line] = {fact for fact in facts if not fact.startswith(".driver.")}
    return found


def keys(value: Any, path: str = "") -> Iterator[str]:
    """A null promises only its key. The kind of a list or object shows in the paths of what it holds."""
    if value is None:
        yield from [path] if path else []
        return
    fact = f"{path}:{KINDS[type(value)]}"
    yield from (Implied(path), Implied(fact) if value and isinstance(value, dict | list) else fact)
    if isinstance(value, dict):
        for key, child in value.items():
            yield from keys(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from keys(child, f"{path}[]")
