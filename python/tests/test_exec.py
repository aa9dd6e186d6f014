"""Running a whole CUDA program from Python."""

from pathlib import Path

import pytest

import kernsmith as ks
from kernsmith import replay

DOT = Path(__file__).parents[2] / "examples" / "dot.cu"


def test_a_failing_program_gives_its_status_and_output():
    run = replay.exec([DOT], [0], capture_output=True, threads=1, timeout=60)
    assert run == replay.Execution(2, None, False, [], "invalid configuration argument\n", "")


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
    with pytest.raises(ks.InputError, match="threads"):
        replay.exec(DOT, threads=0)
