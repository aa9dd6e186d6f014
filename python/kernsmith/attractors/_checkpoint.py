"""The folder in which a cluster's finished parts are kept. docs/internals/formats.md has the format."""

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import _core
from .._errors import FileError, InputError
from ._study import Definition, File, file_errors

MANIFEST = "run.json"
FORMAT = "kernsmith cluster checkpoint"
VERSION = 1


class Checkpoint:
    """A folder that belongs to one run: one model, adjusted and searched in one way."""

    def __init__(self, folder: File, definition: Definition, choices: dict[str, Any], durable: bool) -> None:
        self.folder, self._durable = Path(folder), durable
        text = hashlib.sha256(definition.text).hexdigest()
        fields = ("levels", "fix", "stepwise", "conditions")
        run = {"model": text, **{name: getattr(definition, name) for name in fields}, **choices}
        self._manifest: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "run": json.loads(json.dumps(run)),
        }
        if self.folder.is_file():
            raise FileError(
                f"the checkpoint {folder} is a file, but that of a cluster or a screen is a folder\n"
                "  = help: name another, or finish a one-machine sweep without `client` and `shards`"
            )
        with file_errors(f"cannot create {folder}"):
            self.folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in self.folder.iterdir() if not path.name.startswith(".")}
        if MANIFEST in names:
            self._resume(has_parts=len(names) > 1)
        elif names:
            raise FileError(f"{folder} is not a checkpoint, and not empty; name a new folder")
        else:
            self.shards = None

    @property
    def shards(self) -> list[int] | None:
        """The number of shards under each condition, once that has been chosen."""
        return self._manifest.get("shards")

    @shards.setter
    def shards(self, counts: list[int] | None) -> None:
        self._manifest["shards"] = counts
        self.save(self.folder / MANIFEST, json.dumps(self._manifest).encode())

    def save(self, file: Path, content: bytes) -> None:
        """Write a file, whole or not at all if a later run may read it."""
        if self._durable:
            _core.write_whole(file, content)
        else:
            with file_errors(f"cannot write {file}"):
                file.write_bytes(content)

    def _resume(self, has_parts: bool) -> None:
        file = self.folder / MANIFEST
        try:
            stored = json.loads(file.read_bytes())
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is not `{FORMAT}`")
            if (version := stored["version"]) == VERSION:
                shards, run = stored["shards"], dict(stored["run"])
                if shards is not None and not all(isinstance(count, int) and count > 0 for count in shards):
                    raise ValueError("its numbers of shards are not counts")
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged, or is not of a checkpoint: {error}") from None
        if version != VERSION:
            raise InputError(f"{file} has format version {version}, and this kernsmith reads only {VERSION}")
        if not has_parts:
            # There is nothing to lose, so a call that failed on a wrong setting does not bind the next.
            self.shards = None
            return
        ours = self._manifest["run"]
        names = ours | run if run.get("job") == ours["job"] else ["job"]
        differences = [f"`{name}`" for name in names if run.get(name) != ours.get(name)]
        if differences:
            raise InputError(
                f"{self.folder} is the checkpoint of a run that differs in {', '.join(differences)}"
            )
        self._manifest = stored


@contextlib.contextmanager
def opened(folder: File | None, definition: Definition, **choices: Any) -> Iterator[Checkpoint]:
    """The caller's checkpoint, or else a temporary one, so that parts never pile up in memory."""
    if folder is not None:
        yield Checkpoint(folder, definition, choices, durable=True)
        return
    with tempfile.TemporaryDirectory(prefix="kernsmith-") as temporary:
        yield Checkpoint(temporary, definition, choices, durable=False)
