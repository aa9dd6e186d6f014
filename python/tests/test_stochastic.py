"""`kernsmith.attractors.stochastic`, against the command and against probabilities worked out by hand."""

import json
import math
import pickle
import signal
import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import pandas
import pytest

import kernsmith as ks
from kernsmith import attractors

CHAIN = "node A { rate_up = $k; }\nnode B { logic = A; }\nnode time { rate_up = 0; }\n"
CONFIG = "$k = 1; max_time = 2; time_tick = 0.5; A.istate = 0; B.istate = 0; time.istate = 0; sample_count = 20000;"


def test_the_result_and_its_files_are_those_of_the_command(tmp_path):
    (tmp_path / "m.bnd").write_text(CHAIN)
    (tmp_path / "m.cfg").write_text(CONFIG)
    options = {
        "runs": 1e3,
        "seed": 3,
        "start": {"B": 0.25, "time": [1, 3]},
        "parameters": {"k": 2},
        "readout": "B",
    }
    course = attractors.stochastic(tmp_path / "m.bnd", config=[tmp_path / "m.cfg"], watch="*", **options)
    line = "stochastic m.bnd --config m.cfg --runs 1000 --seed 3 --start B=0.25,time=1:3 --parameter k=2 --readout B"
    line += " --watch * --json --csv a.csv --levels-csv a_levels.csv --maboss a --report a.html"
    done = subprocess.run(
        [sys.executable, "-m", "kernsmith", *line.split()], cwd=tmp_path, capture_output=True, check=True
    )
    assert json.loads(done.stdout) == course.to_dict()
    course.save_csv(tmp_path / "b.csv")
    course.save_levels_csv(tmp_path / "b_levels.csv")
    course.save_maboss(tmp_path / "b")
    course.save_report(tmp_path / "b.html")
    for ending in (".csv", "_levels.csv", "_probtraj.csv", "_fp.csv", ".html"):
        assert (tmp_path / f"a{ending}").read_bytes() == (tmp_path / f"b{ending}").read_bytes()
    for file, table in [("a.csv", "phenotypes"), ("a_levels.csv", "levels")]:
        pandas.testing.assert_frame_equal(pandas.read_csv(tmp_path / file), course.to_pandas(table))


def test_tables_have_the_probabilities_of_each_parameter(device):
    for k in (0.5, 3):
        course = attractors.stochastic(CHAIN, config=CONFIG, parameters={"k": k}, device=device)
        final = course.to_pandas("final")
        assert list(final.columns) == ["A", "B", "time (variable)", "fraction", "error"]
        assert final.query("A == 0").fraction.sum() == pytest.approx(math.exp(-2 * k), abs=0.015)
        first = course.to_pandas("levels").iloc[0]
        assert (first.time, first.variable, first.at_least) == (0, "A", 1)
        assert first.fraction == pytest.approx(1 - (1 - math.exp(-k / 2)) / (k / 2), abs=4 * first.error)
        reached = course.to_pandas("fixed_points")
        assert reached.to_numpy().tolist() == final.query("A == B == 1").to_numpy().tolist()
    assert [window["start"] for window in course] == [0, 0.5, 1, 1.5] and course.timings[0]["device"] == str(
        device
    )
    assert repr(course) == "<time course of 3 variables: 20,000 runs to time 2, in 4 windows>"


def test_maboss_files_have_its_layout(tmp_path):
    start = {"x": 0, "on": 2}
    model = "levels: 3\nx = on"
    attractors.stochastic(
        model, stepwise=True, start=start, discrete=True, time=3, tick=1, readout="x"
    ).save_maboss(tmp_path / "r")
    assert (tmp_path / "r_probtraj.csv").read_text().replace("\t", "|").splitlines() == [
        "Time|TH|ErrorTH|H|HD=0|State|Proba|ErrorProba",
        "0.0000|nan|nan|0|1|<nil>|1|0",
        "1.0000|nan|nan|0|1|x_b1|1|0",
        "2.0000|nan|nan|0|1|x_b1 -- x_b2|1|0",
    ]
    assert (tmp_path / "r_fp.csv").read_text().replace("\t", "|").splitlines() == [
        "Fixed Points (1)",
        "FP|Proba|State|x_b1|x_b2|on_b1|on_b2",
        "#1|1|x_b1 -- x_b2 -- on_b1 -- on_b2|1|1|1|1",
    ]
    attractors.stochastic("a, !a", time=1, runs=10).save_maboss(tmp_path / "r")
    assert (tmp_path / "r_fp.csv").read_text() == "Fixed Points (0)\n"

    # Scripts look a state up by its text, in which MaBoSS has a node after those that its own rule names.
    model = "node A { logic = C & B; } node B { logic = B; } node C { logic = C; }"
    attractors.stochastic(model + "\n", start={"*": 1}, time=1, runs=1, readout="B,A,C").save_maboss(
        tmp_path / "r"
    )
    assert "\tC -- B -- A\t" in (tmp_path / "r_probtraj.csv").read_text()
    assert "\tState\tC\tB\tA\n" in (tmp_path / "r_fp.csv").read_text()


def test_results_pickle_and_draw_themselves():
    many = "".join(f"g{i}, !g{(i + 1) % 12}\n" for i in range(12))
    for course in (
        attractors.stochastic(CHAIN, config=CONFIG, tick=2),
        attractors.stochastic(many, runs=50, time=400),
    ):
        copy = pickle.loads(pickle.dumps(course))
        assert (copy, repr(copy), copy._repr_html_()) == (course, repr(course), course._repr_html_())
        figures = course.figures()
        assert list(figures) == ["time-course", "time-course-variables", "final", "fixed-points"]
        assert all(ElementTree.fromstring(svg) is not None and "NaN" not in svg for svg in figures.values())
    assert "all other patterns" in figures["time-course"]
    assert course.figures(variables="g1,g0")["time-course-variables"].count("<polyline") == 2


def test_equal_curves_do_not_hide_each_other():
    course = attractors.stochastic("a, a\nb, b\nc, c\n", start={"*": 1, "b": 0}, time=2, runs=5)
    figure = ElementTree.fromstring(course.figures()["time-course-variables"])
    assert [line.get("stroke-width") for line in figure.findall(".//{*}polyline")] == ["5", "2", "2"]


def test_mistakes_are_named():
    for options, message in [
        ({"config": "missing.cfg"}, "cannot read missing.cfg"),
        ({"config": 3}, "`config` must be a path"),
        ({"config": None}, r"\$k"),
        ({"parameters": {"kk": 1}}, "did you mean `k`"),
        ({"parameters": {"k": "fast"}}, "must be a real number"),
        ({"start": {"A": 1.5}}, "not a level, a probability"),
        ({"start": [0, 0, 0]}, "must map names"),
        ({"runs": 0}, "out of range"),
        ({"time": -1}, "time"),
    ]:
        with pytest.raises(ks.Error, match=message):
            attractors.stochastic(CHAIN, **{"config": CONFIG, **options})


@pytest.mark.parametrize("run", [attractors.stochastic, partial(attractors.screen, update="stochastic")])
def test_a_misspelt_parameter_gives_a_warning_at_the_call(run):
    with pytest.warns(UserWarning, match=r"`\$K` in line 1 has no effect.*did you mean `\$k`") as caught:
        run(CHAIN, config=[CONFIG, "$K = 2;"], runs=10)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("call", ["stochastic(MODEL", "screen(MODEL, update='stochastic'"])
def test_ctrl_c_stops_runs_that_show_their_progress(call):
    script = f"""
import signal, sys, kernsmith.attractors
signal.signal(signal.SIGINT, signal.default_int_handler)
MODEL = "a, !a"
try:
    kernsmith.attractors.{call}, runs=1e11, threads=1, device="cpu", progress=lambda *_: print("going", flush=True))
except KeyboardInterrupt:
    sys.exit(7)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"going\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == 7
        finally:
            child.kill()
