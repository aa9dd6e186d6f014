"""`kernsmith.ascend`, against Python's own `struct` and the command."""

import math
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kernsmith import ascend

EXAMPLE = Path(__file__).parents[2] / "examples" / "ascend"
HEADER = EXAMPLE / "op_host" / "scale_tiling.h"


@pytest.mark.parametrize(("layout", "form"), [("aligned", "<?7x4qf4x"), ("packed", "<?4qf")])
def test_values_become_bytes_and_come_back(layout, form):
    tiling = ascend.Tiling(HEADER, layout=layout)
    data = tiling.encode({"inPlace": True, "shape": np.array([2**62, -3]), "factor": -math.inf})
    assert data == struct.pack(form, True, 2**62, -3, 0, 0, -math.inf)
    assert tiling.decode(data) == {"inPlace": True, "shape": [2**62, -3, 0, 0], "factor": -math.inf}
    assert tiling.to_dict()["structs"][0]["size"] == len(data)
    assert "GET_TILING_DATA" in tiling.kernel_header(struct="Scale")


def test_plain_structs():
    text = "struct Info { Far far; };\nstruct P { char x; double y; };\nstruct Tiling { P points[2]; };"
    with pytest.warns(UserWarning, match="cannot lay out `Info`"):
        tiling = ascend.Tiling(text)
    values = {"points": [{"x": 1, "y": 0.1}, {"x": 2, "y": math.inf}]}
    assert tiling.encode(values) == struct.pack("@bdbd", 1, 0.1, 2, math.inf)
    assert tiling.decode(tiling.encode(values)) == values
    with pytest.raises(ValueError, match="include_dirs"):
        tiling.encode({}, struct="Info")


def test_text_defines_and_mistakes():
    text = "BEGIN_TILING_DATA_DEF(T)\nTILING_DATA_FIELD_DEF_ARR(uint8_t, N, bytes);\nEND_TILING_DATA_DEF;"
    tiling = ascend.Tiling(text, defines={"N": 8})
    assert tiling.encode({"bytes": b"12345678"}) == b"12345678"
    for values, message in [({"bytes": [256]}, "bytes"), ({"bites": []}, "bites")]:
        with pytest.raises(ValueError, match=message):
            tiling.encode(values)
    with pytest.raises(ValueError, match="`N`"):
        ascend.Tiling(text)
    with pytest.raises(TypeError, match="layuot"):
        ascend.Tiling(text, layuot="packed")


def test_replay_sources_are_those_of_the_command(tmp_path):
    ini, kernels = EXAMPLE / "ops.ini", EXAMPLE / "op_kernel"
    line = ["ascend", "replay-codegen", ini, "", "Scale", kernels, tmp_path / "theirs", "ascend310p"]
    subprocess.run([sys.executable, "-m", "kernsmith", *line], check=True, capture_output=True)
    expected = {path.name: path.read_text() for path in (tmp_path / "theirs").iterdir()}

    with pytest.warns(UserWarning) as heard:
        paths = ascend.replay_codegen(
            ini, impl_dir=kernels, out_dir=tmp_path / "ours", soc="ascend310p", iterate="Scale;Shift"
        )
    with pytest.warns(UserWarning, match="aligned.*Choose with `layout`"):
        files = ascend.replay_sources(
            "Scale",
            source=kernels / "scale.cpp",
            tiling_header=HEADER,
            entry="scale",
            argument_count=3,
            soc="ascend310p",
            mode="iterate",
        )
    assert any("no operator `Shift`" in str(warning.message) for warning in heard)
    assert len(expected) == 4 and {path.name: path.read_text() for path in paths} == expected == files
