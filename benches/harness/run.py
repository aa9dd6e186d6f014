"""Runs a section in a process of its own, so that a crash or a hang loses nothing else."""

import contextlib
import datetime
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benches.harness import machine, tables
from benches.harness.record import Results
from benches.harness.section import ROOT, Bench, Missing, Section, Step, sections


def run(
    section: Section, device: str, built: Path, quick: bool, resume: bool, timeout: float | None
) -> Results:
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    results = Results(section.name, device, today, machine.hardware(device), machine.versions(device, built))
    # Each step counts as failed until it ends.
    results.failed = [name(step) for step in section.steps(device)]
    with tempfile.TemporaryDirectory() as folder:
        results.save(Path(folder))
        draft = Path(folder, f"{results.name}.json")
        paths = [str(ROOT), str(built / "site"), os.environ.get("PYTHONPATH")]
        environment = {
            "KERNSMITH_NVRTC_FALLBACK": str(ROOT / ".nvrtc"),
            **os.environ,
            "KERNSMITH_DEVICE": "cuda" if device == "gpu" else "cpu",
            "KERNSMITH_CACHE_DIR": str(Path(folder, "cache")),
            "TMPDIR": folder,
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        }
        options = {"quick": quick, "resume": resume, "deadline": time.time() + (timeout or math.inf)}
        command = [sys.executable, "-u", "-P", "-m", __name__, str(draft), str(built), json.dumps(options)]
        worker = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, process_group=0)
        try:
            worker.wait(timeout)
        except subprocess.TimeoutExpired:
            print(f"stopped after {timeout} s", file=sys.stderr)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
        return Results.load(draft)


def name(step: Step) -> str:
    return step.__name__.replace("_", " ")


def work(bench: Bench, draft: Path) -> None:
    results = bench.results
    for step in sections()[results.section].steps(results.device):
        try:
            for record in step(bench):
                print(f"  {tables.line(record)}")
                results.records.append(record)
                results.save(draft.parent)
        except Missing as missing:
            bench.missing(str(missing))
        except ModuleNotFoundError as error:
            bench.missing(str(error.name))
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            continue
        results.failed.remove(name(step))
        results.save(draft.parent)


if __name__ == "__main__":
    draft, built = map(Path, sys.argv[1:3])
    work(Bench(built, Results.load(draft), **json.loads(sys.argv[3])), draft)
