"""Builds sections into a folder that runs without cargo, the checkout or a network."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benches.harness.machine import output
from benches.harness.section import ROOT, Program, Section

SOURCES = ("benches/*.*", "benches/harness/*.py", "scripts/bench", "examples/*.rules")


def build(sections: Sequence[Section], folder: Path) -> None:
    for name, executable in executables([it for section in sections for it in section.programs]).items():
        copy(executable, folder / "bin" / name)
    copy_matches(ROOT, SOURCES, folder)
    for section in sections:
        if corpus := os.environ.get("KERNSMITH_CORPUS"):
            copy_matches(Path(corpus), section.corpus, folder / "corpus")
        elif section.corpus:
            print(f"{section.name} is built without its data, since KERNSMITH_CORPUS is not set")
        if section.build:
            section.build(folder)
    versions = {
        "kernsmith": output("git", "-C", ROOT, "rev-parse", "--short", "HEAD"),
        "rustc": output("rustc", "--version").split()[1],
    }
    (folder / "build.json").write_text(json.dumps({name: it for name, it in versions.items() if it}))


def executables(programs: Sequence[Program]) -> dict[str, Path]:
    """Build the programs in one call, so that they share their dependencies."""
    if not programs:
        return {}
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    for program in dict.fromkeys(programs):
        command += ["--package", program.package, f"--{program.kind}", program.name]
    messages = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    artifacts = [it for it in map(json.loads, messages) if it.get("executable")]
    return {artifact["target"]["name"]: Path(artifact["executable"]) for artifact in artifacts}


def copy_matches(source: Path, patterns: Sequence[str], destination: Path) -> None:
    for pattern in patterns:
        for path in source.glob(pattern):
            copy(path, destination / path.relative_to(source))


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    # A program that is running, or a read-only file, can be removed but not overwritten.
    destination.unlink(missing_ok=True)
    shutil.copy(source, destination)
