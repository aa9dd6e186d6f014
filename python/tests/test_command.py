"""The `kernsmith` command that the package holds."""

import json
import signal
import subprocess
import sys
import time

import kernsmith as ks

COMMAND = [sys.executable, "-m", "kernsmith"]


def run(*words):
    return subprocess.run([*COMMAND, *words], capture_output=True, text=True, check=False)


def test_statuses_and_messages():
    assert run("--version").stdout == f"kernsmith {ks.__version__}\n"
    misuse = run("attractors")
    assert misuse.returncode == 2 and "Usage: kernsmith attractors" in misuse.stderr
    missing = run("attractors", b"missing\xff.bnet")
    assert missing.returncode == 1 and missing.stderr.startswith("error: cannot read missing")


def test_a_kernel_that_overflows_its_stack_is_reported(tmp_path):
    (tmp_path / "deep.cu").write_text("""
        __device__ __noinline__ int deep(volatile int* above) {
            volatile int here[64];
            here[0] = *above + 1;
            return here[0] ? deep(here) + here[0] : 0;
        }
        __global__ void dive(int* x) { *x = deep(x); }""")
    shape = ["--grid=4", "--block=1", "--device=cpu", "--out", tmp_path]
    crashed = run("run", tmp_path / "deep.cu", "dive", "zeros:int32:1", *shape)
    assert crashed.returncode == 1 and "overflowed its stack" in crashed.stderr


def test_ctrl_c_ends_it_with_the_usual_status(tmp_path):
    model, checkpoint = tmp_path / "ring.bnet", tmp_path / "checkpoint"
    model.write_text("".join(f"g{i}, g{(i + 1) % 56} & g{(i + 3) % 56}\n" for i in range(56)))
    line = [*COMMAND, "attractors", model, "--checkpoint", checkpoint, "--device=cpu"]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as child:
        try:
            while not checkpoint.exists():
                assert child.poll() is None
                time.sleep(0.01)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == 130
        finally:
            child.kill()


def test_inspect_prints_ptx(tmp_path):
    (tmp_path / "k.cu").write_text('extern "C" __global__ void k() {}')
    line = ["inspect", tmp_path / "k.cu", "--ptx", "--arch", "sm_80"]
    ptx = run(*line).stdout
    assert ".target sm_80" in ptx
    assert ".entry k(" in ptx
    assert json.loads(run(*line, "--json").stdout) == {"ptx": ptx}
