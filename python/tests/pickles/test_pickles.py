"""Results that earlier releases pickled."""

import json
import pickle
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("folder", "kind"),
    [("format_1", kind) for kind in ("exact", "sampled", "screen", "trajectory")]
    + [("format_1_asynchronous", kind) for kind in ("listing", "asynchronous_screen")]
    + [("format_1_stochastic", "time_course")],
)
def test_pickles_of_format_1_open(folder, kind):
    stored = Path(__file__).parent / folder / kind
    result = pickle.loads(stored.with_suffix(".pickle").read_bytes())

    def assert_keeps(old, new):
        if isinstance(old, dict | list):
            assert isinstance(old, dict) or len(old) == len(new)
            for key in old if isinstance(old, dict) else range(len(old)):
                assert_keeps(old[key], new[key])
        else:
            assert old == new

    assert_keeps(json.loads(stored.with_suffix(".json").read_text()), result.to_dict())
    assert result.figures()
