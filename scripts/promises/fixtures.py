"""The files that releases stored. The tests open them, and this keeps them from being changed to suit."""

import hashlib
from pathlib import Path

from .listing import Listing


def folders(root: Path) -> list[Path]:
    """Those among the tests whose names have `format-N` or `format_N`."""
    patterns = ["crates/*/tests/**/*format[-_][0-9]*", "python/tests/**/*format[-_][0-9]*"]
    return [path for pattern in patterns for path in root.glob(pattern) if path.is_dir()]


def listing(root: Path) -> Listing:
    found = {}
    for folder in folders(root):
        digest = hashlib.sha256()
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            digest.update(f"{path.relative_to(folder)}\0{path.stat().st_size}\0".encode() + path.read_bytes())
        found[str(folder.relative_to(root))] = {f"sha256={digest.hexdigest()}"}
    return found
