"""Importing, forking and ending, each in an interpreter of its own."""

import os
from pathlib import Path

import pytest
from array_libraries import AXPY, run_python

import kernsmith as ks

MODULES = ks, ks.ascend, ks.attractors, ks.integrate, ks.replay, ks.sparse
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_importing_loads_no_library_and_starts_no_thread():
    code = """
import os, sys, kernsmith
print([name for name in ("numpy", "scipy", "torch", "dask", "kernsmith.integrate") if name in sys.modules])
print([name for name in ("libcuda", "libnvrtc") if name in open("/proc/self/maps").read()])
print(len(os.listdir("/proc/self/task")))"""
    assert run_python(code).split() == ["[]", "[]", "1"]


def test_work_on_numpy_arrays_leaves_the_gpu_alone():
    code = """
import kernsmith as ks
print(ks.integrate.trapezoid([1, 1, 1]), "libcuda" in open("/proc/self/maps").read())"""
    assert run_python(code) == "2.0 False"


def test_everything_public_has_a_docstring():
    public = [getattr(module, name) for module in MODULES for name in module.__all__]
    public += [
        member for it in public if isinstance(it, type) for name, member in vars(it).items() if name[0] != "_"
    ]
    assert [it for it in public if not it.__doc__] == []


def test_a_forked_child_can_use_its_parents_kernels_on_the_cpu():
    code = f"""
import multiprocessing, numpy as np, kernsmith as ks
axpy = ks.Module({AXPY!r}, device="cpu").kernel("axpy")
def work(a):
    x = np.ones(1 << 20, np.float32)
    axpy.launch((x, x, a, x.size), 1 << 12, 256)
    return float(ks.integrate.trapezoid(x)) / (x.size - 1)
work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(work, [1, 2]))"""
    assert run_python(code) == "[2.0, 3.0]"


def test_a_forked_child_can_use_the_libraries():
    code = """
import multiprocessing, numpy as np, scipy.sparse, kernsmith as ks
def work(value):
    matrix, x = ks.sparse.Matrix(scipy.sparse.eye(1 << 18, dtype="f4") * value), np.ones(1 << 18, complex)
    solution, _ = ks.sparse.cg(matrix, matrix @ x)
    found = ks.attractors.find("targets, factors\\na, b\\nb, a\\n", device="cpu").to_dict()
    return np.allclose(solution, x), len(found["attractors"])
work(1)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(work, [2]).get(60))"""
    assert run_python(code) == "[(True, 3)]"


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        ("x = ks.zeros(1, device='cuda')", "x.numpy(); ks.zeros(1); ks.Device('cuda').synchronize()"),
        (
            "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)",
            "ks.zeros(1); ks.Device('cuda').synchronize()",
        ),
    ],
)
def test_cuda_in_a_forked_child_says_to_spawn(gpu, parent, child):
    code = f"""
import os, kernsmith as ks
{parent}
if os.fork() == 0:
    for statement in {child.split("; ")}:
        try:
            exec(statement)
        except ks.DeviceError as error:
            print("spawn" in str(error), flush=True)
    print(ks.integrate.trapezoid([1, 1]) == 1, flush=True)
    os._exit(0)
os.wait()"""
    assert run_python(code).split() == ["True"] * (child.count(";") + 2)


def test_the_environment_names_the_default_device():
    code = "import kernsmith as ks; print(ks.zeros(1).device)"
    assert run_python(code, env=os.environ | {"KERNSMITH_DEVICE": "cpu"}) == "cpu"


def test_the_example_runs(device):
    code = f"import runpy; runpy.run_path({str(EXAMPLES / 'heat.py')!r}, run_name='__main__')"
    assert "total heat 1.0000" in run_python(code, env=os.environ | {"KERNSMITH_DEVICE": str(device)})


def test_ctrl_c_ends_a_compiler_that_never_would(tmp_path):
    script = "case $* in *--version*) echo g++;; *) kill -INT $PPID; sleep 600;; esac"
    (tmp_path / "endless.sh").write_text(script)
    code = """
import signal, kernsmith as ks
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    ks.Module("__global__ void k() {}", device="cpu")
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_python(code, cwd=tmp_path, env={**os.environ, "CXX": "sh endless.sh"}) == "interrupted"
