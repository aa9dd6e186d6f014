"""`Kernel.check`, and `KERNSMITH_CHECK` in a Python program."""

import os
import subprocess
import sys

import numpy as np
import pytest

import kernsmith as ks

RELU = """__global__ void relu(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = fmaxf(x[i], 0);
    while (n < 0) {}
}"""


@pytest.fixture
def relu(device):
    return ks.Module(RELU, device=device).kernel("relu")


def test_a_clean_launch_has_no_findings_and_does_not_run(relu, device):
    x, y = ks.asarray(np.ones(100, np.float32), device=device), ks.zeros(100, "float32", device=device)
    assert relu.check((x, y, 100), grid=1, block=128) == []
    assert not y.numpy().any()


def test_the_bounds_are_those_of_the_slice(relu, device):
    both = ks.zeros(200, "float32", device=device)
    [finding] = relu.check((both[:100], both[100:], 101), grid=2, block=64)
    assert (finding["kind"], finding["variable"], finding["element"]) == ("out_of_bounds", "x", 100)
    assert relu.check((both[:100], both[100:], 101), grid=2, block=64, blocks=[0]) == []


def test_a_wild_access_and_an_endless_loop_are_findings(relu, device):
    x = ks.zeros(100, "float32", device=device)
    assert relu.check((x, x, 1 << 24), 1 << 17, 128)[0]["kind"] == "out_of_bounds"
    seen = []
    [finding] = relu.check((x, x, -1), 3, 1, timeout=0.4, progress=lambda *counts: seen.append(counts))
    assert finding["kind"] == "endless_loop" and seen[-1] == (0, 3)


def test_the_variable_makes_a_finding_an_error(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(100, np.float32))
    program = f"""
import numpy as np, kernsmith as ks
relu, x = ks.Module({RELU!r}).kernel("relu"), np.load("x.npy")
relu.launch((x, x, 100), 1, 128)
print("passed")
relu.launch((x[:50], x[50:], 51), 1, 128)
"""
    environment = os.environ | {"KERNSMITH_CHECK": "re*", "KERNSMITH_DEVICE": "cpu"}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1 and done.stdout == "passed\n"
    assert "DeviceError" in done.stderr and "reads element 50 of argument `x`" in done.stderr


def test_a_large_struct_argument_is_no_fault_and_hides_none():
    source = """
        struct Table { float values[3000]; };
        __global__ void look_up(float* y, Table table) { y[threadIdx.x] = table.values[threadIdx.x]; }"""
    kernel = ks.Module(source, device="cpu").kernel("look_up")
    args = (np.zeros(4, np.float32), np.ones(3000, np.float32).tobytes())
    assert kernel.check(args, grid=1, block=4) == []
    [finding] = kernel.check(args, grid=1, block=5)
    assert (finding["kind"], finding["arg"], finding["thread"]) == ("out_of_bounds", 0, [4, 0, 0])
