"""Sweeps and screens on a real cluster of worker processes on this machine."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import kernsmith as ks
from kernsmith import attractors

distributed = pytest.importorskip("distributed")

# 2^26 states that no reduction shrinks, in 32 units.
MODEL = "".join(f"g{i}, g{(i + 1) % 26} & g{(i + 3) % 26} | g{(i + 7) % 26} & g{i}\n" for i in range(26))
HUGE = "".join(f"g{i}, g{(i + 1) % 56} & g{(i + 3) % 56}\n" for i in range(56))
SWITCH = "a, !b\nb, !a\nout, a & u\n"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def whole():
    return attractors.find(MODEL, method="sweep")


def test_the_answer_survives_a_worker_that_is_killed_in_mid_run(client, whole, tmp_path):
    victim = next(iter(client.run(os.getpid).values()))
    death = tmp_path / "death"

    class KillDuringThirdShard(distributed.WorkerPlugin):
        begun = 0

        def transition(self, key, start, finish, **_):
            self.begun += finish == "executing" and "sweep" in key
            if self.begun == 3 and os.getpid() == victim:
                death.write_text(key)
                os.kill(victim, signal.SIGKILL)

    client.register_plugin(KillDuringThirdShard(), name="killer")
    found = attractors.find(MODEL, client=client, shards=24)
    assert death.exists() and len(whole) > 1
    assert found.to_dict() == whole.to_dict()


def test_a_second_run_sweeps_only_the_parts_that_the_checkpoint_lacks(client, whole, tmp_path):
    folder = tmp_path / "checkpoint"
    assert attractors.find(MODEL, client=client, shards=6, checkpoint=folder) == whole
    parts = sorted(folder.glob("*.part"))
    merged = subprocess.run(
        [sys.executable, "-m", "kernsmith", "merge", "--json", *parts], capture_output=True, check=True
    )
    assert json.loads(merged.stdout) == whole.to_dict()

    for resumer in (client, None):
        parts[1].unlink()
        parts[4].unlink()
        kept = {part: part.stat().st_ino for part in folder.glob("*.part")}
        assert attractors.find(MODEL, client=resumer, checkpoint=folder) == whole
        assert len(kept) == 4 and kept == {part: part.stat().st_ino for part in kept}
        assert sorted(folder.glob("*.part")) == parts

    for change, word in [({"fix": {"g0": 1}}, "`fix`"), ({"shards": 7}, "`shards`")]:
        with pytest.raises(ValueError, match=f"differs in {word}"):
            attractors.find(MODEL, client=client, checkpoint=folder, **change)
    parts[0].write_bytes(parts[0].read_bytes()[:-9])
    with pytest.raises(ValueError, match="shard-1-of-6.part is damaged"):
        attractors.find(MODEL, client=client, checkpoint=folder)
    with pytest.raises(OSError, match="not a checkpoint"):
        attractors.find(MODEL, client=client, checkpoint=tmp_path)
    with pytest.raises(OSError, match="is a file"):
        attractors.find(MODEL, client=client, checkpoint=parts[1])


def test_an_interrupted_run_keeps_its_parts_and_leaves_no_tasks(client, whole, tmp_path, monkeypatch):
    def interrupt_at_third(self, count):
        if len(list(tmp_path.glob("*.part"))) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(attractors._cluster.ProgressCounter, "advance", interrupt_at_third)
        attractors.find(MODEL, client=client, shards=8, checkpoint=tmp_path)
    deadline = time.monotonic() + 30
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert len(list(tmp_path.glob("*.part"))) == 3
    assert attractors.find(MODEL, client=client, checkpoint=tmp_path) == whole


@pytest.mark.parametrize("method", ["auto", "sweep", "symbolic", "sample"])
def test_conditions_and_every_method(client, method):
    options = {
        "conditions": {"on": {"u": 1}, "off": {"u": 0}},
        "readout": "out",
        "method": method,
        "samples": 99,
    }
    assert attractors.find(SWITCH, client=client, **options) == attractors.find(SWITCH, **options)


def test_a_model_that_is_too_large_to_sweep_goes_to_one_worker(client):
    model = "".join(f"g{i}, g{(i + 1) % 70} & g{(i + 2) % 70}\n" for i in range(70))
    found = attractors.find(model, client=client)
    assert found.exact and found == attractors.find(model)
    with pytest.raises(ValueError, match="at most 63 bits"):
        attractors.find(model, client=client, method="sweep")


def test_auto_sweeps_only_what_the_cluster_can_finish_in_time(client, whole, monkeypatch):
    monkeypatch.setattr(attractors._cluster, "LEAST_SHARD_SECONDS", 0.002)
    monkeypatch.setattr(attractors._cluster, "SHARDS_PER_THREAD", 0.25)
    assert attractors.find(MODEL, client=client) == whole
    with pytest.warns(UserWarning, match="not exact"):
        assert not attractors.find(HUGE, client=client, time_limit=0, samples=10).exact


def test_an_interruption_frees_the_workers_from_shards_of_hours(client):
    def interrupt_once_running(done, total):
        if all(client.run(lambda dask_worker: dask_worker.state.executing_count).values()):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attractors.find(HUGE, client=client, shards=2, progress=interrupt_once_running)
    for worker in client.nthreads():
        assert client.submit(len, worker, workers=worker).result(timeout=60)


def test_mistakes_with_dask_are_named(client, monkeypatch):
    with pytest.raises(ks.ArgumentError, match="Client"):
        attractors.find(SWITCH, client=client.cluster)
    closed = distributed.Client(client.cluster, set_as_default=False)
    closed.close()
    with pytest.raises(ks.Error, match="was closed"):
        attractors.find(SWITCH, client=closed)
    monkeypatch.setattr(ks._core, "__version__", "0.0.0")
    with pytest.raises(ks.Error, match="the client has 0.0.0"):
        attractors.find(SWITCH, client=client)


def test_more_time_runs_again_only_the_rows_that_were_sampled(tmp_path):
    options = {"only": "g0", "samples": 10, "checkpoint": tmp_path}
    model = "".join(f"g{i}, g{(i + 1) % 40} & g{(i + 2) % 40}\n" for i in range(40))
    for _ in range(2):
        with pytest.warns(UserWarning, match="of 3 rows are sampled"):
            rows = attractors.screen(model, time_limit=0, **options).to_dict()["rows"]
    assert len(list(tmp_path.glob("rows-*"))) == 3
    for time_limit in (60, 90, 0):
        assert attractors.screen(model, time_limit=time_limit, **options).exact
    assert len(list(tmp_path.glob("rows-*"))) == 3 + sum(not row["exact"] for row in rows)


def test_a_screen_equals_one_machines_and_resumes(client, tmp_path):
    with pytest.raises(ValueError, match="no method `tabel`"):
        attractors.screen(SWITCH, client=client, checkpoint=tmp_path, method="tabel")
    options = {"pairs": True, "method": "table"}
    expected = attractors.screen(SWITCH, **options)
    found = attractors.screen(SWITCH, client=client, checkpoint=tmp_path, **options)
    assert found == expected and found.figures() == expected.figures()

    lost, damaged, *kept = sorted(tmp_path.glob("rows-*"))
    inodes = [file.stat().st_ino for file in kept]
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{damaged.name} is damaged"):
        attractors.screen(SWITCH, client=client, checkpoint=tmp_path, **options)
    damaged.unlink()
    assert attractors.screen(SWITCH, client=client, checkpoint=tmp_path, **options) == expected
    assert kept and inodes == [file.stat().st_ino for file in kept]
    with pytest.raises(ValueError, match="differs in `pairs`"):
        attractors.screen(SWITCH, checkpoint=tmp_path, method="table")


@pytest.mark.parametrize(
    "options", [{"update": "asynchronous"}, {"update": "stochastic", "runs": 500, "config": "max_time = 5;"}]
)
def test_screens_of_the_other_updates_equal_one_machines_and_resume(client, options, tmp_path):
    options = {**options, "pairs": True, "knock_outs": True, "score": "out - a"}
    expected = attractors.screen(SWITCH, **options)
    assert attractors.screen(SWITCH, client=client, checkpoint=tmp_path, **options) == expected
    lost, *kept = sorted(tmp_path.glob("rows-*"))
    lost.unlink()
    assert attractors.screen(SWITCH, checkpoint=tmp_path, **options) == expected
    assert len(kept) > 1 and len(set(tmp_path.glob("rows-*")) - set(kept)) == 1


def test_rows_that_a_slow_task_hands_back_are_run(monkeypatch, tmp_path):
    monkeypatch.setattr(attractors._cluster, "ROWS_SECONDS", 0)
    monkeypatch.setattr(attractors._cluster, "ROW_TASKS_PER_THREAD", 4)
    found = attractors.screen(SWITCH, pairs=True, method="table", checkpoint=tmp_path)
    assert found == attractors.screen(SWITCH, pairs=True, method="table")
    assert len(list(tmp_path.glob("rows-*"))) == len(found) == 33


@pytest.mark.parametrize(
    ("name", "job", "options", "resuming"),
    [
        ("screen", attractors.screen, {"only": "a", "method": "table"}, {}),
        ("sweep", attractors.find, {"method": "sweep", "device": "cpu"}, {"shards": 2}),
    ],
)
def test_format_1_resumes_with_nothing_run_again(name, job, options, resuming, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format_1" / name, tmp_path / name)
    options = {**options, "conditions": {"on": {"u": 1}, "free": {}}, "readout": "out"}
    files = {file: file.stat().st_ino for file in folder.iterdir()}
    assert job(SWITCH, checkpoint=folder, **options, **resuming) == job(SWITCH, **options)
    assert files == {file: file.stat().st_ino for file in folder.iterdir()}

    (folder / "run.json").write_text('{"format": "kernsmith cluster checkpoint", "version": 2}')
    with pytest.raises(ValueError, match="run.json has format version 2, and this kernsmith reads only 1"):
        job(SWITCH, checkpoint=folder, **options, **resuming)
