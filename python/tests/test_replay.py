"""Capturing a launch from Python, and replaying, checking, exporting and tuning it."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import kernsmith as ks
from kernsmith import replay

RAMP = """
#define STEP 1
__global__ void ramp(float* y, float a, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += a * i;
    if (STEP == 2) y[0] = -1;
    while (STEP == 3) *(volatile float*)y = 0;
}"""


@pytest.fixture
def captured(device, tmp_path):
    ramp, y = ks.Module(RAMP, device=device).kernel("ramp"), ks.zeros(100, "float32", device=device)
    with replay.capture(tmp_path / "captures", kernels="ra*", skip=1, count=1) as captures:
        for _ in range(3):
            ramp.launch((y, 2.0, 100), grid=4, block=32)
    [capture] = captures
    return capture


def test_a_replay_agrees_and_a_changed_one_does_not(captured, device):
    again = replay.Capture(captured.folder).replay(device=device, repeat=3)
    assert again.passed and len(again.to_dict()["seconds"]) == 3 and captured.kernel == "ramp"
    np.testing.assert_array_equal(again.arrays()[0], 4 * np.arange(100))

    changed = captured.replay(device=device, set={"a": -3})
    assert not changed
    assert changed.to_dict()["outputs"][0]["first_difference"] == {
        "index": 1,
        "found": "-1.0",
        "recorded": "4.0",
    }
    assert captured.replay(device=device, set={1: 2.01}, rtol=0.01)
    assert captured.replay(device=device, blocks=[1, range(3, 4)]).to_dict()["outputs"][0]["compared"] == 36


def test_checking_and_exporting(captured, tmp_path):
    assert captured.check(set={"n": 101})[0]["kind"] == "out_of_bounds"
    captured.export(tmp_path / "program")
    assert (tmp_path / "program" / "Makefile").exists()


def test_tuning_drops_a_wrong_variant(captured, device):
    tuning = captured.tune({"STEP": [1, 2], "block": [(64, 1)]}, device=device, repeat=1)
    assert tuning["best"]["params"]["STEP"] == "1" and tuning["best"]["block"] == [64, 1, 1]
    assert tuning["variants"][1]["dropped"].startswith("wrong output") and tuning["checked"]


def test_tuning_is_restricted_limited_and_resumed(captured, device, tmp_path):
    options = {
        "restrict": "block_x != 32",
        "checkpoint": tmp_path / "saved",
        "check": False,
        "device": device,
    }
    tunings = [captured.tune({"block": [16, 32, 64]}, time_limit=0, **options) for _ in range(2)]
    assert [(len(it["variants"]), it["untried"]) for it in tunings] == [(1, 1), (2, 0)]
    assert captured.replay(device=device, block=16)
    # Each row of blocks adds to every element again, and no GPU runs all these at once.
    assert not captured.replay(device=device, grid=(1, 10_000), block=100)


def test_ctrl_c_stops_tuning_and_its_worker(captured):
    def children():
        return {
            pid for task in Path("/proc/self/task").glob("*/children") for pid in task.read_text().split()
        }

    def press_ctrl_c(done, total):
        if done == 2:
            workers.update(children() - before)
            os.kill(os.getpid(), signal.SIGINT)

    before, workers, start = children(), set(), time.monotonic()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        # After the baseline and the first variant comes one that never ends.
        with pytest.raises(KeyboardInterrupt):
            captured.tune({"STEP": [1, 3]}, device="cpu", repeat=1, progress=press_ctrl_c, timeout=60)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert workers and not workers & children() and time.monotonic() - start < 60


def test_absurd_integers_are_argument_errors(captured, tmp_path):
    huge, y = 10**400, np.ones(3, np.float32)
    ramp = ks.Module(RAMP, device="cpu").kernel("ramp")
    matrix = ks.sparse.Matrix(Path(__file__).parents[2] / "examples/poisson.mtx")
    for mistake in [
        lambda: ks.Device("cpu", threads=huge),
        lambda: ramp.launch((y, 1.0, 3), 1, 1, shared=huge),
        lambda: ramp.occupancy(huge),
        lambda: ramp.specialize({huge: 1}),
        lambda: ks.Reduction("T x", "T y", "x", "a + b", "0")(y, axis=huge),
        lambda: ks.Scan("T x", "T y", "x", "a + b", "0")(y, axis=-huge),
        lambda: ks.integrate.trapezoid(y, axis=huge),
        lambda: ks.integrate.trapezoid_weights(3, dx=huge),
        lambda: ks.sparse.cg(matrix, np.ones(16), rtol=huge),
        lambda: huge * matrix,
        lambda: captured.replay(repeat=-1),
        lambda: captured.check(blocks=[huge]),
        lambda: replay.capture(tmp_path, count=huge).__enter__(),
        lambda: ks.ascend.Tiling("\n", struct_sizes={"T": -1}),
    ]:
        with pytest.raises(ks.ArgumentError, match=r"out of range|too large"):
            mistake()


def test_mistakes_are_named(captured, tmp_path):
    for mistake, message in [
        (lambda: replay.Capture(tmp_path), "not a capture"),
        (lambda: captured.replay(set={"b": 1}), "`b`"),
        (lambda: captured.replay(sets={}), "sets"),
        (lambda: captured.replay(blocks=3), "list of values"),
        (lambda: captured.tune({"STEP": "12"}), "list of values"),
    ]:
        with pytest.raises(ks.InputError, match=message):
            mistake()
