"""Builds the Python package for the sections that time it."""

import subprocess
import sys
from pathlib import Path

from benches.harness import ROOT


def install(folder: Path) -> None:
    """Build the release wheel, and unpack it where the steps import from."""
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--upgrade", "--target"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, folder / "site", ROOT], check=True)
