"""Other cards and drivers, as a stand-in driver describes them. No kernel runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from array_libraries import run_python

PACKAGES = Path(__file__).parents[2] / ".nvrtc"
NVRTC_12, NVRTC_13 = str(PACKAGES / "nvidia/cuda_nvrtc"), str(PACKAGES / "nvidia/cu13")

needs_nvrtcs = pytest.mark.skipif(
    not (Path(NVRTC_12).is_dir() and Path(NVRTC_13).is_dir()), reason="needs the NVRTCs of scripts/test"
)

BEST_DEVICE = """
import warnings, kernsmith as ks
with warnings.catch_warnings(record=True) as caught:
    print(ks.Device(), *[it.message for it in caught])"""


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("driver"), Path(__file__).with_name("stand_in_driver.cpp")
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def machine(driver_folder, tmp_path):
    """Makes the environment of a machine with the stand-in driver and an empty cache."""
    base = {"LD_LIBRARY_PATH": driver_folder, "KERNSMITH_CACHE_DIR": tmp_path, "KERNSMITH_DEVICE": "auto"}
    return lambda **variables: os.environ | {name: str(value) for name, value in (base | variables).items()}


def command(environment, *words):
    line = [sys.executable, "-m", "kernsmith", *words]
    return subprocess.run(line, env=environment, capture_output=True, text=True, timeout=120, check=False)


@needs_nvrtcs
@pytest.mark.parametrize(
    ("capability", "first", "second", "version"),
    [(120, NVRTC_12, NVRTC_13, "13."), (70, NVRTC_13, NVRTC_12, "12.")],
)
def test_an_nvrtc_that_lacks_the_card_is_passed_over(machine, capability, first, second, version):
    environment = machine(CARD_CAPABILITY=capability, KERNSMITH_NVRTC="", CUDA_HOME=first, CUDA_PATH=second)
    report = json.loads(command(environment, "doctor", "--json").stdout)
    assert report["nvrtc"]["version"].startswith(version)
    assert report["devices"][1]["error"] is None
    code = """
import kernsmith as ks
print(ks.Module("__global__ void k() {}").kernel("k").device, "libnvrtc" in open("/proc/self/maps").read())"""
    assert [run_python(code, env=environment) for _ in range(2)] == ["cuda:0 True", "cuda:0 False"]


@needs_nvrtcs
@pytest.mark.parametrize(
    ("capability", "cuda", "nvrtc", "advice"),
    [
        (120, 13000, NVRTC_12, "pip install nvidia-cuda-nvrtc "),
        (120, 12080, PACKAGES, "12.8 or later"),
        (70, 13000, NVRTC_13, "pip install nvidia-cuda-nvrtc-cu12 "),
        (80, 11080, PACKAGES, "newer NVIDIA driver"),
        (37, 12040, PACKAGES, "sm_50"),
    ],
)
def test_without_a_fitting_nvrtc_auto_takes_the_cpu_and_says_why(machine, capability, cuda, nvrtc, advice):
    environment = machine(CARD_CAPABILITY=capability, CARD_CUDA=cuda, KERNSMITH_NVRTC=nvrtc)
    chosen = run_python(BEST_DEVICE, env=environment)
    assert chosen.startswith("cpu using the CPU")
    doctor = command(environment, "doctor", "--device", "cuda")
    assert (doctor.returncode, "not ready" in doctor.stdout) == (1, True)
    assert all(advice in text.partition("help:")[2] for text in (chosen, doctor.stdout, doctor.stderr))


@pytest.mark.parametrize(("status", "advice"), [(803, "reboot"), (34, "`stubs`"), (999, "nvidia-smi")])
def test_a_broken_driver_is_a_warning(machine, tmp_path, status, advice):
    environment = machine(CARD_INIT_STATUS=status)
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    inspected = command(environment, "inspect", tmp_path / "k.cu")
    assert inspected.returncode == 0
    for text in run_python(BEST_DEVICE, env=environment), inspected.stderr:
        assert all(part in text for part in ("using the CPU", f"CUDA error {status}", advice))


def test_a_search_that_wanted_the_gpu_warns_of_a_broken_driver(machine):
    code = """
import contextlib, warnings, kernsmith as ks
from kernsmith import attractors
ring = "".join(f"g{bit}, g{(bit + 1) % 44} & !g{(bit + 5) % 44}\\n" for bit in range(44))
with warnings.catch_warnings(record=True) as caught, contextlib.suppress(ks.Error):
    attractors.find(ring, method="sweep", reduce=False, time_limit=0)
print(*[it.message for it in caught])"""
    assert "CUDA error 803" in run_python(code, env=machine(CARD_INIT_STATUS=803))


@needs_nvrtcs
def test_a_screen_that_cannot_use_a_named_gpu_says_so(machine):
    code = """
import warnings
from kernsmith import attractors
with warnings.catch_warnings(record=True) as caught:
    attractors.screen("a, !b", device="cuda")
print(*[it.message for it in caught])"""
    assert run_python(code, env=machine()).endswith("so this one ran on the CPU")


def test_a_damaged_driver_is_a_warning_but_no_gpu_is_not(machine, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    assert run_python(BEST_DEVICE, env=machine(LD_LIBRARY_PATH=tmp_path)).startswith("cpu using the CPU")
    assert run_python(BEST_DEVICE, env=machine(CARD_INIT_STATUS=100)) == "cpu"


@pytest.mark.parametrize(
    "pool", [{"CARD_POOL_STATUS": 2}, {"CARD_POOL_STATUS": 801}, {"CARD_POOL_BYTES": 100}]
)
def test_plain_allocation_serves_when_the_pool_does_not(machine, pool):
    code = """
import kernsmith as ks
print([int(ks.asarray(range(n), device="cuda").numpy().sum()) for n in (3, 1000, 4)])"""
    assert run_python(code, env=machine(**pool)) == "[3, 499500, 6]"


def test_an_empty_array_goes_with_those_of_a_second_gpu(machine):
    code = """
import types, kernsmith as ks
interface = {"version": 3, "shape": (0,), "typestr": "<f4", "data": (0, False), "stream": 1}
empty, x = types.SimpleNamespace(__cuda_array_interface__=interface), ks.zeros(1, "float32", device="cuda:1")
ks.Module("__global__ void k(float*, float*) {}").kernel("k").launch((empty, x), 1, 1)
z = ks.Elementwise("T x, T y", "T z", "z = x + y")(empty, x)
print(z.device, z.shape)"""
    assert run_python(code, env=machine(CARD_COUNT=2, CARD_OF_POINTERS=1)) == "cuda:1 (0,)"


def test_an_old_cupy_is_told_the_oldest_version(machine):
    code = """
import sys, kernsmith as ks
from types import SimpleNamespace
class ndarray:
    data, shape, strides, dtype = SimpleNamespace(ptr=256, device_id=0), (1,), (4,), "float32"
sys.modules["cupy"] = SimpleNamespace(ndarray=ndarray)
sys.modules["cupy.cuda"] = SimpleNamespace(get_current_stream=lambda: None)
try:
    ks.asarray(ndarray())
except ks.ArgumentError as error:
    print(error)"""
    assert "CuPy 13 or newer" in run_python(code, env=machine())


STAND_IN_CUPY = """
import ctypes, sys, kernsmith as ks
from types import SimpleNamespace
class ndarray:
    shape, size, dtype = (3,), 3, "float32"
    def __init__(self, address, step=1, device=0):
        self.data, self.strides = SimpleNamespace(ptr=address, device_id=device), (4 * step,)
        self._c_contiguous = step == 1
current = SimpleNamespace(ptr=0)
sys.modules["cupy"] = SimpleNamespace(ndarray=ndarray)
sys.modules["cupy.cuda"] = SimpleNamespace(get_current_stream=lambda ordinal: current)
kernel, driver = ks.Module("__global__ void k(float*, const float*) {}").kernel("k"), ctypes.CDLL("libcuda.so.1")
def launch(*arrays, **keywords):
    waits = ctypes.c_int.in_dll(driver, "stream_waits")
    waits.value = 0
    kernel.launch(arrays, 1, 1, **keywords)
    read = lambda name: ctypes.c_size_t.in_dll(driver, name).value
    return read("latest_argument"), read("latest_stream"), waits.value
"""


@needs_nvrtcs
def test_repeated_launches_follow_cupys_stream_and_keep_their_checks(machine):
    code = """
x, y, ours = ndarray(256), ndarray(512), ks.Stream()
for current.ptr in 0, 48, 64:
    assert launch(x, y) == (256, current.ptr, 0) and launch(y, None) == (512, current.ptr, 0)
assert launch(x, y, stream=ours) == (256, ours.handle, 4)
with ours:
    assert launch(x, y) == (256, ours.handle, 4)
assert launch(x, ks.zeros(1, "float32", device="cuda")) == (256, 64, 1)
assert launch(ndarray(768, device=1), ndarray(512, device=1)) == (768, 64, 0)
del x._c_contiguous
assert launch(x, y) == (256, 64, 0)
for bad in ndarray(256, step=2), ndarray(256, device=1), ndarray(258), ndarray(0):
    try:
        launch(y, bad)
    except ks.Error as error:
        print(repr(str(error)))"""
    errors = run_python(STAND_IN_CUPY + code, env=machine(CARD_COUNT=2)).splitlines()
    for error, words in zip(errors, ["ascontiguousarray", "cuda:1", "aligned", "no memory"], strict=True):
        assert words in error
