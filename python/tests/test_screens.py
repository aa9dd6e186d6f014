"""Drugs, scores and synergies in Python, under every update."""

import gzip
import json
import math
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import kernsmith as ks
from kernsmith import attractors

PATHWAYS = "growth, (a | b) & (c | d)\n"
DRUGS = {"A": "a", "wide": {"b": 0, "c": 1}}
UPDATES = {
    "synchronous": {"method": "table"},
    "asynchronous": {},
    "stochastic": {"runs": 4000, "time": 30, "device": "cpu"},
}


def scored(update, **options):
    return attractors.screen(
        PATHWAYS,
        update=update,
        pairs=True,
        **{"drugs": DRUGS, "score": "growth", **UPDATES[update], **options},
    )


@pytest.mark.parametrize("update", UPDATES)
def test_every_update_scores_drugs_as_the_command_does(update, tmp_path):
    screen = scored(update)
    table = screen.to_pandas().set_index("perturbation")
    tolerance = 0.03 if update == "stochastic" else 1e-12
    expected = {"unperturbed": 9 / 16, "A": 3 / 8, "wide": 1 / 2, "A + wide": 0}
    assert dict(table.score) == dict(table.mean_growth) == pytest.approx(expected, abs=tolerance)
    assert list(table.loc["A + wide", ["bliss", "best_single"]]) == pytest.approx(
        [1 / 3, 3 / 8], abs=tolerance
    )
    assert math.isnan(table.bliss["A"]) and math.isnan(table.bliss_low["A + wide"]) == (
        update != "stochastic"
    )
    assert list(screen.to_pandas("phenotypes").query("perturbation == 'A + wide'").growth) == [0, 1]

    (tmp_path / "model.bnet").write_text(PATHWAYS)
    (tmp_path / "drugs.csv").write_text("drug,target,level\nA,a,\nwide,b,0\nwide,c,1\n")
    flags = [f"--{name}={value}" for name, value in {"update": update, **UPDATES[update]}.items()]
    words = [
        "screen",
        "model.bnet",
        "--pairs",
        "--drugs=drugs.csv",
        "--score=growth",
        "--json",
        "--csv=rows.csv",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "kernsmith", *words, *flags], cwd=tmp_path, capture_output=True, check=True
    )
    assert json.loads(done.stdout) == screen.to_dict()
    figures = [column for column in table.columns if table[column].dtype == float]
    pandas.testing.assert_frame_equal(
        pandas.read_csv(tmp_path / "rows.csv", index_col="perturbation")[figures], table[figures]
    )
    copy = pickle.loads(pickle.dumps(screen))
    assert (type(copy), copy, repr(copy), copy.figures()) == (
        type(screen),
        screen,
        repr(screen),
        screen.figures(),
    )
    assert "Synergy of pairs" in screen._repr_html_()


def test_drugs_and_scores_come_in_many_forms(tmp_path):
    long = pandas.DataFrame({"drug": ["A", "wide", "wide"], "target": list("abc"), "level": [None, 0, 1]})
    wide = pandas.DataFrame({"A": {"a": 0}, "wide": {"b": 0, "c": 1}}).T
    long.to_csv(tmp_path / "drugs.csv")
    for drugs in (long, long.set_index("drug"), wide, tmp_path / "drugs.csv", {**DRUGS, "A": ["a"]}):
        assert scored("asynchronous", drugs=drugs, score={"growth": 1}) == scored("asynchronous")
    for options, message in [
        ({"drugs": {}}, "is empty"),
        ({"drugs": ["a"]}, "must be a CSV file"),
        ({"drugs": {"x": "z"}}, "no variable `z`"),
        ({"score": ["growth"]}, "must be a sum"),
        ({"score": {"growth": math.nan}}, "the weight NaN"),
        ({"runs": 10}, 'need `update="stochastic"`'),
    ]:
        with pytest.raises(ks.Error, match=message):
            scored("asynchronous", **options)
    with pytest.raises(ks.InputError, match="not for stochastic update"):
        scored("stochastic", time_limit=1)
    with pytest.raises(ks.InputError, match="time limits"):
        scored("stochastic", total_time_limit=1)


def test_a_seed_that_is_left_out_is_that_of_the_config():
    options = {"config": "seed_pseudorandom = 7;", "runs": 10}
    seeds = ({}, {"seed": None}, {"seed": 0})
    assert [scored("stochastic", **options, **seed).to_dict()["seed"] for seed in seeds] == [7, 7, 0]


def test_no_result_is_saved_over_its_model(tmp_path):
    model = tmp_path / "m.bnet"
    model.write_text("a, !a\n")
    screen, course = attractors.screen(model, readout="a"), attractors.stochastic(model, runs=10)
    listing = attractors.asynchronous(model)
    for save in (
        screen.save_csv,
        screen.save_report,
        course.save_csv,
        course.save_levels_csv,
        listing.save_csv,
    ):
        with pytest.raises(ks.InputError, match="would overwrite the model"):
            save(model)
    assert model.read_text() == "a, !a\n"
    for result in (screen, course, listing):
        with pytest.raises(ks.InputError, match="`table` must be one of .*'phenotypes'"):
            result.to_pandas("basins")


@pytest.mark.parametrize("update", UPDATES)
def test_a_stored_screen_opens_and_its_checkpoint_can_be_scored_anew(update, tmp_path):
    stored = Path(__file__).parent / "format_2_screens"
    old = pickle.loads((stored / f"{update}.pickle").read_bytes())
    expected = json.loads((stored / f"{update}.json").read_text())
    assert all(row.items() <= now.items() for row, now in zip(expected["rows"], old, strict=True))

    folder = shutil.copytree(stored / update, tmp_path / update)
    files = set(folder.iterdir())
    assert scored(update, checkpoint=folder) == old
    assert [row["score"] for row in scored(update, checkpoint=folder, score="2 growth")] == [
        2 * row["score"] for row in old
    ]
    assert files == set(folder.iterdir())
    other = "synchronous" if update == "asynchronous" else "asynchronous"
    with pytest.raises(ks.InputError, match="`update`"):
        scored(other, checkpoint=folder)
    with pytest.raises(ks.InputError, match="differs in `drugs`"):
        scored(update, checkpoint=folder, drugs=None)


def test_a_stochastic_checkpoint_is_of_one_setting(tmp_path):
    scored("stochastic", checkpoint=tmp_path)
    for name, value in {
        "runs": 5,
        "seed": 1,
        "parameters": {"u_growth": 2},
        "start": {"a": 1},
        "config": "$u_growth=2;",
    }.items():
        with pytest.raises(ks.InputError, match=f"differs in `{name}`"):
            scored("stochastic", checkpoint=tmp_path, **{name: value})


def test_rows_that_the_first_release_stored_without_their_means_are_run_again(tmp_path):
    model, options = "a, !a & !b\nb, a & on\n", {"only": "on", "readout": "a", "checkpoint": tmp_path}
    screen = attractors.screen(model, **options)
    for file in tmp_path.glob("rows-*"):
        text = re.sub(rb',"oscillations":\[.*?"\]\]', b"", gzip.decompress(file.read_bytes()))
        file.write_bytes(gzip.compress(text))
    assert attractors.screen(model, **options) == screen
    assert [row["means"] for row in screen] == [[pytest.approx(mean)] for mean in (5 / 12, 1 / 2, 1 / 3)]
    assert len(list(tmp_path.glob("rows-*"))) == 3 + 2
