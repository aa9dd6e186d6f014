"""Running a whole CUDA program from Python."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import kernsmith as ks
from kernsmith import replay

DOT = Path(__file__).parents[2] / "examples" / "dot.cu"


def test_a_failing_program_gives_its_status_and_output():
    seen = []
    run = replay.exec(
        [DOT], [0], capture_output=True, threads=1, timeout=60, progress=lambda *now: seen.append(now)
    )
    assert seen[-1] == (3, 3)
    assert run == replay.Execution(2, None, False, [], "invalid configuration argument\n", "")


def test_the_command_shows_a_slow_build_in_a_terminal(tmp_path):
    (tmp_path / "slow").write_text('case " $* " in *" -c "*) sleep 1; exit 1;; esac\nexec c++ "$@"\n')
    environment = os.environ | {"CXX": f"sh {tmp_path}/slow", "TERM": "xterm"}
    screen, terminal = os.openpty()
    words = [sys.executable, "-m", "kernsmith", "exec", DOT, "--threads", "1"]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=terminal, env=environment, check=False)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"building: 0 of 3 files compiled" in shown


def test_what_cannot_be_built_raises(tmp_path):
    (tmp_path / "lacking.cpp").write_text("NAME handle;")
    with pytest.raises(ks.CompileError, match="cuFFT"):
        replay.exec(tmp_path / "lacking.cpp", defines={"NAME": "cufftHandle"})
    with pytest.raises(ks.FileError):
        replay.exec(tmp_path / "absent.cu")
    with pytest.raises(ks.ArgumentError, match="list"):
        replay.exec(DOT, "100")
    with pytest.raises(ks.InputError, match="no files"):
        replay.exec([])
    for threads in (0, 5000):
        with pytest.raises(ks.InputError, match="threads"):
            replay.exec(DOT, threads=threads)
