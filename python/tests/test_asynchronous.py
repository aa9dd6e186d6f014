"""The asynchronous analyses in Python and the command, against an explicit graph and answers made by hand."""

import csv
import io
import itertools
import json
import pickle
import random
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

import kernsmith as ks
from kernsmith import attractors

LOOP = "a, on & !b\nb, a\n"
CONDITIONS = {"quiet": {"on": 0}, "=busy": {"on": 1}}
ANALYSES = {
    "attractors --update asynchronous": (attractors.asynchronous, {}),
    "trap-spaces": (attractors.trap_spaces, {}),
    "trap-spaces --maximal": (attractors.trap_spaces, {"maximal": True}),
    "fixed-points": (attractors.fixed_points, {}),
}


def hard_model():
    """With `hard` on, its rules are parities, which defeat the search."""
    rng = random.Random(1)
    sums = (" + ".join(f"v{rng.randrange(200)}" for _ in range(4)) for _ in range(200))
    return "levels: 2\n" + "".join(f"v{own} = hard * ({terms})\n" for own, terms in enumerate(sums))


@pytest.fixture
def command(tmp_path):
    """Runs the command on a model's text."""
    (tmp_path / "rows.csv").write_text("condition,on\nquiet,0\n=busy,1\n")

    def command(model, line, status=0):
        (tmp_path / "model.txt").write_text(model)
        name, *options = line.split()
        words = [sys.executable, "-m", "kernsmith", name, "model.txt", *options]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout

    return command


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def assert_pickles(result):
    copy = pickle.loads(pickle.dumps(result))
    assert (copy, repr(copy), copy.figures()) == (result, repr(result), result.figures())


@pytest.mark.parametrize("seed", range(20))
def test_the_analyses_equal_those_of_an_explicit_graph(seed):
    rng, states = random.Random(seed), list(itertools.product((0, 1), repeat=4))
    targets = {state: rng.choice(states) for state in states}

    def rule(own):
        active = [state for state in states if targets[state][own]]
        return " | ".join(["0", *(" & ".join(f"{'!' * (1 - s[i])}v{i}" for i in range(4)) for s in active)])

    def closure(start):
        reached = set()
        while not start <= reached:
            reached |= start
            start = {(*s[:i], targets[s][i], *s[i + 1 :]) for s in reached for i in range(4)}
        return frozenset(reached)

    def pattern(members):
        return [[min(levels), max(levels)] for levels in zip(*members, strict=True)]

    model = "targets, factors\n" + "".join(f"v{own}, {rule(own)}\n" for own in range(4))
    closures = {closure({state}) for state in states}
    least = sorted((pattern(one), len(one)) for one in closures if not any(it < one for it in closures))
    assert [(one["pattern"], one["states"]) for one in attractors.asynchronous(model)] == least
    fixed = [list(state) for state in states if targets[state] == state]
    assert [one["state"] for one in attractors.fixed_points(model)] == fixed
    boxes = [set(itertools.product(*box)) for box in itertools.product([(0,), (1,), (0, 1)], repeat=4)]
    traps = [box for box in boxes if closure(box) == box]
    minimal = sorted(pattern(one) for one in traps if not any(it < one for it in traps))
    assert [one["pattern"] for one in attractors.trap_spaces(model)] == minimal


@pytest.mark.parametrize("line", ANALYSES)
def test_python_and_the_command_give_the_same_files(line, command, tmp_path):
    analyse, options = ANALYSES[line]
    found = analyse(LOOP, conditions=CONDITIONS, readout="a", **options)
    flags = "--conditions rows.csv --readout a --json --csv a.csv --report a.html --figures pictures"
    assert json.loads(command(LOOP, f"{line} {flags}")) == found.to_dict()
    found.save_csv(tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert {file.stem: file.read_text() for file in (tmp_path / "pictures").iterdir()} == found.figures()
    page = (tmp_path / "a.html").read_text()
    assert all(svg in page and svg in found._repr_html_() for svg in found.figures().values())
    assert "(synchronous)" not in page
    assert_pickles(found)


def test_tables_and_figures_show_what_was_found(command):
    found = attractors.asynchronous(LOOP)
    assert repr(found) == "<2 asynchronous attractors of 3 variables: exact>"
    assert found.to_pandas().to_numpy().tolist() == [[0, 0, 0, 1], ["oscillating", "oscillating", 1, 4]]
    assert {"1: fixed point", "2: 4 states"} <= set(texts(found.figures()["attractors-1-2"]))
    assert command(LOOP, "attractors --update asynchronous --csv").splitlines() == [
        "condition,a,b,on,states,result",
        ",0,0,0,1,exact",
        ",oscillating,oscillating,1,4,exact",
    ]
    grouped = "condition,a,count,result\nquiet,0,1,exact\n'=busy,free,1,exact\n"
    assert command(LOOP, "trap-spaces --conditions rows.csv --readout a --csv") == grouped
    ranged = "levels: 4\nx = max(1, min(2, not(x)))\n"
    assert attractors.trap_spaces(ranged).to_pandas()["x"].tolist() == ["1 to 2"]
    assert command(ranged, "trap-spaces --csv") == "condition,x,result\n,1 to 2,exact\n"
    none = attractors.fixed_points(LOOP, fix={"on": 1})
    assert (none.count, none.exact, none.to_pandas().shape, list(none.figures())) == (
        0,
        True,
        (0, 3),
        ["wiring"],
    )


def test_counts_past_the_range_of_floats_stay_whole(tmp_path):
    found = attractors.fixed_points("".join(f"x{i}, x{i}\n" for i in range(1100)), readout="x0", limit=2)
    assert (found.count, len(found), found.exact) == (2**1100, 2, False)
    assert found.to_pandas("phenotypes").to_dict("list") == {"x0": [0, 1], "count": [2**1099] * 2}
    assert repr(found) == "<about 1.36e+331 fixed points of 1,100 variables: all counted, 2 listed>"
    attractors.asynchronous(LOOP, limit=0).save_csv(tmp_path / "cut.csv")
    assert (tmp_path / "cut.csv").read_text().endswith(",,,,,0 of 2 listed\n")


def test_the_names_of_species_reach_the_results(tmp_path):
    with pytest.warns(UserWarning, match="IL_2"):
        attractors.convert("IL-2 = u AND NOT IL-2\n", tmp_path / "m.sbml")
    results = [analyse(tmp_path / "m.sbml", **options) for analyse, options in ANALYSES.values()]
    for found in [*results, attractors.screen(tmp_path / "m.sbml", update="asynchronous")]:
        assert found.to_dict()["names"] == ["IL-2", "u"]
        assert found.to_pandas().attrs["names"] == {"IL_2": "IL-2", "u": "u"}


def test_an_incomplete_result_says_so_everywhere(tmp_path):
    with pytest.warns(UserWarning, match="incomplete") as caught:
        found = attractors.fixed_points(hard_model(), time_limit=0.3)
    assert caught[0].filename == __file__
    assert (found.count, found.exact, "incomplete" in repr(found)) == (None, False, True)
    assert "incomplete" in found.figures(variables="hard")["open-regions"]
    found.save_csv(tmp_path / "part.csv")
    assert (tmp_path / "part.csv").read_text().endswith(",incomplete\n")
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.warns(UserWarning, match="rows are incomplete"):
        screen = attractors.screen(
            hard_model(), update="asynchronous", only="hard", readout="hard", time_limit=0.2
        )
    assert not screen.exact
    assert "unperturbed (incomplete)" in texts(screen.figures(variables="hard")["screen"])


def test_a_total_time_limit_is_shared_by_all_conditions_and_rows(command, tmp_path):
    conditions = {"easy": {"hard": 0}} | {f"hard {row}": {"hard": 1} for row in range(3)}
    (tmp_path / "rows.csv").write_text("hard\n0\n1\n")
    started = time.monotonic()
    with pytest.warns(UserWarning, match="incomplete"):
        found = attractors.fixed_points(hard_model(), conditions=conditions, total_time_limit=0)
    assert [one["count"] for one in found.to_dict()["conditions"]][1:] == [None] * 3
    with pytest.warns(UserWarning, match="3 of 3 rows are incomplete.*total_time_limit"):
        attractors.screen(hard_model(), update="asynchronous", only="v0", readout="v1", total_time_limit=0)
    line = "attractors --update asynchronous --conditions rows.csv --total-time-limit 0 --json"
    assert json.loads(command(hard_model(), line))["conditions"][1]["count"] is None
    # Any one of these searches would otherwise take a minute.
    assert time.monotonic() - started < 50
    assert attractors.trap_spaces(LOOP, conditions=CONDITIONS, total_time_limit=1000).count == 2


def test_progress_is_reported_before_a_long_search_ends():
    class Seen(Exception):
        pass

    def stop_at_the_second(done, total):
        if done:
            raise Seen(done, total)

    conditions = {"easy": {"hard": 0}, "hard": {"hard": 1}}
    for analysis in (attractors.asynchronous, attractors.trap_spaces, attractors.fixed_points):
        with pytest.raises(Seen, match=r"\(1, 2\)"):
            analysis(hard_model(), conditions=conditions, progress=stop_at_the_second)

    def stop(done, total):
        raise Seen(done, total)

    with pytest.raises(Seen, match=r"\(0, 3\)"):
        attractors.screen(hard_model(), update="asynchronous", only="v0", readout="v1", progress=stop)


def test_ctrl_c_stops_an_analysis():
    script = f"""
import os, signal, sys, threading, kernsmith.attractors
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, os.kill, (os.getpid(), {signal.SIGINT:d})).start()
try:
    kernsmith.attractors.asynchronous({hard_model()!r}, time_limit=600)
except KeyboardInterrupt:
    sys.exit(7)"""
    assert subprocess.run([sys.executable, "-c", script], timeout=30, check=False).returncode == 7


def test_a_synchronous_result_says_which_cycles_are_artefacts(command):
    switch = "a, !b\nb, !a\n"
    found = attractors.find(switch, method="table", check_asynchronous=True)
    assert found.to_pandas()["asynchronous"].tolist() == ["outside", "inside", "inside"]
    assert (
        json.loads(command(switch, "attractors --method table --check-asynchronous --json"))
        == found.to_dict()
    )
    assert "(50.00%), in no asynchronous attractor\n" in command(switch, "attractors --check-asynchronous")
    assert "Attractor 1: cycle of 2, in no asynchronous attractor" in texts(found.figures()["basins"])
    assert found.timings
    assert_pickles(found)
    assert "asynchronous" not in attractors.find(switch).to_pandas()
    under = attractors.find(LOOP, conditions=CONDITIONS, check_asynchronous=True)
    assert [(len(one["cycle"]), one["asynchronous"]) for one in under] == [(1, "inside"), (4, "inside")]


def test_a_screen_gives_the_phenotypes_that_each_perturbation_allows(command):
    screen = attractors.screen(LOOP, update="asynchronous", readout="a", only="b")
    columns = ["perturbation", "a", "count", "unperturbed", "change"]
    expected = [
        ["unperturbed", 0, 1, 1, "kept"],
        ["unperturbed", "oscillating", 1, 1, "kept"],
        ["b knock-out", 0, 1, 1, "kept"],
        ["b knock-out", 1, 1, 0, "gained"],
        ["b knock-out", "oscillating", 0, 1, "lost"],
        ["b over-expression", 0, 2, 1, "kept"],
        ["b over-expression", "oscillating", 0, 1, "lost"],
    ]
    assert screen.to_pandas()[columns].to_numpy().tolist() == expected
    line = "screen --update asynchronous --readout a --only b"
    assert json.loads(command(LOOP, f"{line} --json")) == screen.to_dict()
    table = csv.DictReader(io.StringIO(command(LOOP, f"{line} --csv")))
    assert [[row[column] for column in columns] for row in table] == [list(map(str, row)) for row in expected]
    assert ["1", "1", "0", "gained"] in [row.split() for row in command(LOOP, line).splitlines()]
    assert {"b knock-out", "b over-expression", "2"} <= set(texts(screen.figures()["screen"]))
    assert (screen.exact, repr(screen)) == (True, "<asynchronous screen of 3 rows: all exact>")
    assert_pickles(screen)


def test_options_of_the_other_update_are_refused(command):
    for options in [{"update": "random"}, {"update": "asynchronous", "samples": 10}]:
        with pytest.raises(ks.InputError, match="synchronous"):
            attractors.screen(LOOP, **options)
    with pytest.raises(ks.InputError, match="readout"):
        attractors.fixed_points(LOOP).to_pandas("phenotypes")
    for line in ["attractors --csv", "fixed-points --json --csv", "screen --update asynchronous --seed 1"]:
        command(LOOP, line, status=2)
    command(LOOP, "fixed-points --csv model.txt", status=1)
