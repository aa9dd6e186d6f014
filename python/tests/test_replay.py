"""Capturing a launch from Python, and replaying, checking, exporting and tuning it."""

import numpy as np
import pytest

import kernsmith as ks
from kernsmith import replay

RAMP = """
#define STEP 1
__global__ void ramp(float* y, float a, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += a * i;
    if (STEP == 2) y[0] = -1;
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
    assert tuning["variants"][1]["dropped"].startswith("wrong output")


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
