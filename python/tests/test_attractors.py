"""`kernsmith.attractors` on one machine, against the command and against counts made by hand."""

import itertools
import json
import pickle
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import kernsmith as ks
from kernsmith import attractors

IRON = Path(__file__).parents[2] / "examples" / "iron.rules"
SWITCH = "a, !b\nb, !a\nout, a & u\n"


def command(*words):
    line = [sys.executable, "-m", "kernsmith", *map(str, words), "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def ring(size):
    return "".join(f"g{i}, g{(i + 1) % size} & g{(i + 3) % size} | !g{(i + 7) % size}\n" for i in range(size))


@pytest.fixture
def switch(tmp_path):
    (tmp_path / "switch.bnet").write_text(SWITCH)
    return tmp_path / "switch.bnet"


@pytest.mark.parametrize("method", ["auto", "table", "sweep", "symbolic"])
def test_basins_equal_those_of_following_every_state(method, device):
    basins = Counter()
    for state in itertools.product((0, 1), repeat=4):
        path = []
        while state not in path:
            path.append(state)
            a, b, _, u = state
            state = (1 - b, 1 - a, a & u, u)
        basins[min(path[path.index(state) :])] += 1
    found = attractors.find(SWITCH, method=method, device=device)
    assert {tuple(one["cycle"][0]): one["basin"] for one in found.to_dict()["attractors"]} == basins
    assert (found.exact, len(found), found.variables) == (True, len(basins), ["a", "b", "out", "u"])
    assert method in ("auto", found.timings[0]["method"])


def test_documents_are_those_of_the_command(switch, tmp_path):
    table = tmp_path / "conditions.csv"
    table.write_text("condition,u,a\non,1,\noff,0,1\n")
    expected = command("attractors", switch, "--method=table", "--conditions", table, "--readout", "out,b")
    for conditions in (table, {"on": {"u": 1, "a": None}, "off": {"u": 0, "a": np.int64(1)}}):
        found = attractors.find(switch, method="table", conditions=conditions, readout=["out", "b"])
        assert found.to_dict() == expected

    sampled = attractors.find(IRON, method="sample", samples=1e3, seed=7, fix={"Ras": 2}, stepwise=["LIP"])
    options = ["--method=sample", "--samples=1000", "--seed=7", "--fix=Ras=2", "--stepwise=LIP"]
    assert sampled.to_dict() == command("attractors", IRON, *options)

    screen = attractors.screen(str(switch), pairs=True, only=["a", "u"], method="table")
    options = ["--pairs", "--only=a,u", "--method=table", "--csv", tmp_path / "theirs.csv"]
    assert screen.to_dict() == command("screen", switch, *options)
    screen.save_csv(tmp_path / "ours.csv")
    assert (tmp_path / "ours.csv").read_bytes() == (tmp_path / "theirs.csv").read_bytes()

    expected = command("simulate", switch, "--from", "1101")
    for start in ("1101", [1, 1, 0, 1], np.array([1, 1, 0, 1]), {"out": 0, "*": 1}):
        assert attractors.simulate(switch, start).to_dict() == expected
    with pytest.raises(ValueError, match="needs 4 levels"):
        attractors.simulate(switch, [1101])


def results():
    hostile = {"<script>&": {"u": 1}, "off": {"u": 0}}
    yield attractors.find(SWITCH, conditions=hostile, readout="out")
    yield attractors.find(SWITCH, method="sample", samples=100, fix={"u": 1})
    yield attractors.screen(SWITCH, conditions=hostile, only="a")
    yield attractors.simulate(SWITCH, {"a": 1, "u": 1})


def test_results_pickle_and_draw_themselves(tmp_path):
    for result in results():
        again = pickle.loads(pickle.dumps(result))
        assert again == result and again.to_dict() == result.to_dict() and repr(again) == repr(result)
        assert again.to_pandas().equals(result.to_pandas())
        assert again._repr_html_() == result._repr_html_()
        assert "<svg" in again._repr_html_() and "<script" not in again._repr_html_()
        for svg in again.figures(variables=["b", "a"]).values():
            ElementTree.fromstring(svg)
        again.save_report(tmp_path / "report.html")
        again.save_figures(tmp_path / "figures")
    assert (tmp_path / "report.html").read_text().startswith("<!DOCTYPE html>")
    assert (tmp_path / "figures" / "trajectory.svg").exists()


def test_results_iterate():
    found = attractors.find("a, u", conditions={"on": {"u": 1}, "off": {"u": 0}})
    assert list(found) == [
        {"condition": "on", "basin": 2, "cycle": [[1, 1]]},
        {"condition": "off", "basin": 2, "cycle": [[0, 0]]},
    ]
    assert list(attractors.find("a, !a")) == [{"basin": 2, "cycle": [[0], [1]]}]
    assert list(attractors.simulate("a, !a", "1")) == [[1], [0]]
    assert [row["exact"] for row in attractors.screen("a, !a")] == [True] * 3


def test_tables():
    conditions = pytest.importorskip("pandas").DataFrame({"u": [1, 0], "a": [None, True]}, ["on", "off"])
    found = attractors.find(SWITCH, conditions=conditions)
    assert [one["fixed"] for one in found.to_dict()["conditions"]] == [{"u": 1}, {"a": 1, "u": 0}]
    assert list(found.to_pandas().condition) == ["on", "on", "on", "off"]
    table = attractors.find(SWITCH, fix={"u": 1}, readout="out").to_pandas()
    assert table[["basin", "fraction", "period", "a"]].values.tolist() == [
        [4, 0.5, 2, "oscillating"],
        [2, 0.25, 1, 0],
        [2, 0.25, 1, 1],
    ]
    assert list(table.phenotype) == [0, 1, 2]
    table = attractors.screen(SWITCH, fix={"u": 1}, only="a").to_pandas()
    rows = table[table.perturbation == "a knock-out"]
    assert dict(zip(rows.out, rows.change, strict=True)) == {0: 0.75, 1: -0.25, "oscillating": -0.5}
    assert attractors.simulate(SWITCH, "1001").to_pandas().out.tolist() == [0, 1]
    assert list(attractors.find("basin, !basin").to_pandas()["basin (variable)"]) == ["oscillating"]


def test_counts_of_any_size_stay_exact():
    found = attractors.find("a = a\n" + "".join(f"x{i} = 0\n" for i in range(50)), levels=3)
    assert list(found.to_pandas().basin) == [3**50] * 3 and found.to_dict()["states"] == 3**51


def test_an_estimate_that_was_not_asked_for_warns():
    with pytest.warns(UserWarning, match="not exact"):
        assert not attractors.find(ring(70), time_limit=0, samples=100).exact
    with pytest.warns(UserWarning, match="3 of 3 rows are sampled"):
        assert not attractors.screen(ring(70), only="g0", time_limit=0, samples=10).exact


def test_shards_and_checkpoints(switch, tmp_path, device):
    whole = attractors.find(switch, checkpoint=tmp_path / "checkpoint", device=device)
    assert (tmp_path / "checkpoint").is_file()
    parts = [tmp_path / f"part{shard}" for shard in (1, 2)]
    for shard, part in enumerate(parts, 1):
        attractors.write_shard(switch, part, shard=shard, shards=2, device=device)
    assert attractors.merge(parts, model=switch) == whole
    assert command("merge", *parts) == whole.to_dict()
    with pytest.raises(ks.Error, match="shard 2/2 is missing"):
        attractors.merge(parts[:1], model=switch)
    with pytest.raises(ks.Error, match="another model"):
        attractors.merge(parts, model=SWITCH.replace("&", "|"))
    with pytest.raises(ValueError, match="overwrite the model"):
        attractors.write_shard(switch, switch, shard=1, shards=1)


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        ("a, b &\n", {}, ValueError, "<model>:1:"),
        ("missing,file.bnet", {}, FileNotFoundError, "missing,file.bnet"),
        (SWITCH, {"fix": {"oot": 1}}, ValueError, "did you mean `out`"),
        (SWITCH, {"fix": {"a": 2}}, ValueError, "out of range"),
        (SWITCH, {"fix": {"a": -1}}, ValueError, "out of range"),
        (SWITCH, {"fix": {"a": 0.5}}, TypeError, "whole number"),
        (SWITCH, {"fix": {"a": 1}, "conditions": {"c": {"a": 0}}}, ValueError, "fixed at 1"),
        (SWITCH, {"fix": "a=1"}, TypeError, "must map names to levels"),
        (SWITCH, {"method": "fast"}, ValueError, "no method `fast`"),
        (SWITCH, {"time_limit": float("nan")}, ValueError, "time_limit"),
        (SWITCH, {"time_limit": 10**400}, TypeError, "time_limit"),
        (SWITCH, {"time_limit": "1 min"}, TypeError, "time_limit"),
        (SWITCH, {"total_time_limit": -1}, ValueError, "`total_time_limit` must be a number of seconds"),
        (SWITCH, {"total_time_limit": 9, "shards": 2}, ValueError, "cut into tasks"),
        (SWITCH, {"readout": []}, ValueError, "at least one variable"),
        (SWITCH, {"device": "tpu"}, ks.DeviceError, "tpu"),
        (SWITCH, {"client": "tcp://127.0.0.1:1"}, TypeError, "Client"),
        (ring(56), {"method": "sweep", "time_limit": 0}, ValueError, "raise `time_limit`"),
        (ring(70), {"method": "table"}, ValueError, "`fix={NAME: LEVEL}`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_are_named(model, options, error, message):
    with pytest.raises(error) as caught:
        attractors.find(model, **options)
    assert message in str(caught.value)


def test_a_total_time_limit_is_shared_by_all_conditions_and_rows():
    conditions = {f"c{row}": {"g0": row % 2} for row in range(50)}
    endless = {"method": "sample", "reduce": False, "samples": 1e14, "total_time_limit": 0}
    with pytest.raises(ValueError, match="the total time limit ran out"):
        attractors.find(ring(20), conditions=conditions, **endless)
    with pytest.warns(UserWarning, match="past a limit"):
        rows = list(attractors.screen(ring(8), threads=1, **endless))
    assert rows[-1]["refusal"] == "the total time limit ran out before this search began"
    assert attractors.find(ring(8), conditions=conditions, total_time_limit=1000).exact


def test_a_sample_of_phenotypes_shows_its_progress_and_has_no_cycles_to_check():
    model, seen = "out, " + " & ".join(f"u{index}" for index in range(30)), []
    with pytest.warns(UserWarning) as caught:
        attractors.find(
            model,
            readout="out",
            samples=1000,
            check_asynchronous=True,
            progress=lambda *now: seen.append(now),
        )
    assert seen[-1] == (1000, 1000)
    assert "no cycles to check" in str(caught[0].message)


def test_the_symbolic_method_shows_no_estimate(capsys):
    # With `on` off nothing is left to solve, and with it on the model counts for ever.
    carry = [" * ".join(["on", *(f"g{low}" for low in range(bit))]) for bit in range(60)]
    model = "levels: 2\n" + "".join(f"g{bit} = on * g{bit} + {carry[bit]}\n" for bit in range(60))
    with pytest.raises(ValueError, match="time limit"):
        attractors.find(model, method="symbolic", time_limit=0, progress=True)
    shown = capsys.readouterr().err
    assert "of the model's 2 pieces solved, " in shown and shown.endswith(" s so far\n")


def test_ctrl_c_stops_a_sweep_that_shows_its_progress():
    script = f"""
import signal, sys, kernsmith.attractors
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    kernsmith.attractors.find({ring(56)!r}, method="sweep", progress=True)
except KeyboardInterrupt:
    sys.exit(7)"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as child:
        try:
            assert b"sweep" in child.stderr.read(20)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == 7
        finally:
            child.kill()


def test_a_converted_model_keeps_its_answer_and_its_names(tmp_path):
    words = "IL-2 = u AND NOT IL-2\n"
    with pytest.warns(UserWarning, match="`IL-2` is `IL_2`"):
        attractors.convert(words, tmp_path / "m.sbml")
    found = attractors.find(tmp_path / "m.sbml")
    assert list(found) == list(attractors.find(words))
    assert found.to_pandas().attrs["names"] == found.names == {"IL_2": "IL-2", "u": "u"}
    with pytest.warns(UserWarning, match="three levels"), pytest.raises(ks.InputError, match="Boolean"):
        attractors.convert("a = not(a)", tmp_path / "m.bnet")


def test_many_inputs_are_pinned_at_once_or_sampled_by_their_readout():
    model = "out, u0 & u1\n" + "".join(f"u{index}, u{index}\n" for index in range(30))
    assert len(attractors.find(model, fix={"*": 0}, conditions={"on": {"u0": 1}})) == 1
    with pytest.warns(UserWarning, match="phenotypes are sampled"):
        found = attractors.find(model, readout="out", samples=10_000)
    table = found.to_pandas()
    assert list(table["out"]) == [0, 1] and list(table["fraction"]) == pytest.approx([0.75, 0.25], abs=0.02)
    assert not found.exact and "phenotypes" in found.figures()
    assert pickle.loads(pickle.dumps(found)) == found
