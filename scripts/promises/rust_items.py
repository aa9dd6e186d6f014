"""The items in rustdoc's JSON, and the public paths that lead to them from the `kernsmith` crate."""

import json
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

Json = Any
# A crate's name, and an id in that crate's file.
Key = tuple[str, str]

ROOT = "kernsmith"
# That of Rust 1.95. Most changes of the format do not reach the parts that are read here.
FORMAT_VERSION = 57


def kind_of(tagged: Json) -> tuple[str, Json]:
    """The name and contents of a Rust enum's value."""
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


class Items:
    """The `kernsmith` crate and those of ours that it depends on."""

    def __init__(self, folder: Path, preferred: Container[str] = ()) -> None:
        """An item with several public paths is named by one in `preferred`, or else by the shortest."""
        self.crates = {ROOT: json.loads((folder / f"{ROOT}.json").read_text())}
        if (version := self.crates[ROOT]["format_version"]) != FORMAT_VERSION:
            print(
                f"warning: this reads format {FORMAT_VERSION} of rustdoc's JSON, and your Rust wrote {version}"
            )
        for other in self.crates[ROOT]["external_crates"].values():
            if other["name"].startswith(ROOT):
                self.crates[other["name"]] = json.loads((folder / f"{other['name']}.json").read_text())
        self._defined = {
            (tuple(summary["path"]), summary["kind"]): (crate, number)
            for crate, document in self.crates.items()
            for number, summary in document["paths"].items()
            if summary["crate_id"] == 0
        }
        self.paths: dict[Key, list[str]] = defaultdict(list)
        for path, key in self._walk("", (ROOT, str(self.crates[ROOT]["root"]))):
            self.paths[key].append(path)
        for paths in self.paths.values():
            paths.sort(key=lambda path: (path not in preferred, path.count("::"), path))

    def item(self, crate: str, number: int | str) -> Json:
        """None if it is hidden, or another crate's."""
        item = self.crates[crate]["index"].get(str(number))
        return item if item and item["crate_id"] == 0 else None

    def resolve(self, crate: str, number: int | str) -> Key:
        """Where an id is defined, if that is in one of our crates."""
        summary = self.crates[crate]["paths"].get(str(number))
        found = summary and self._defined.get((tuple(summary["path"]), summary["kind"]))
        return found or (crate, str(number))

    def public_path(self, crate: str, number: int) -> str | None:
        key = self.resolve(crate, number)
        return self.paths[key][0] if key in self.paths and self.item(*key) else None

    def foreign_name(self, crate: str, number: int | str) -> str | None:
        """The name of another project's item, without the modules that its authors may rearrange."""
        summary = self.crates[crate]["paths"].get(str(number))
        if not summary or summary["path"][0].startswith(ROOT):
            return None
        path: list[str] = summary["path"]
        if path[0] not in ("core", "alloc", "std"):
            return path[0] if len(path) == 1 else f"{path[0]}::{path[-1]}"
        return f"{path[1]}::{path[-1]}" if path[-1] in ("Error", "Result", "Write", "Iter") else path[-1]

    def _members(self, module: Key) -> Iterator[tuple[str, Key]]:
        crate = module[0]
        inner = self.item(*module)["inner"]
        for number in inner["module"]["items"] if "module" in inner else inner["enum"]["variants"]:
            item = self.item(crate, number)
            kind, contents = kind_of(item["inner"])
            if kind == "use" and contents["is_glob"]:
                yield from self._members(self.resolve(crate, contents["id"]))
            elif kind == "use":
                yield contents["name"], self.resolve(crate, contents["id"])
            elif item["name"]:
                yield item["name"], (crate, str(number))

    def _walk(self, prefix: str, module: Key) -> Iterator[tuple[str, Key]]:
        for name, key in self._members(module):
            yield prefix + name, key
            item = self.item(*key)
            if item and "module" in item["inner"]:
                yield from self._walk(f"{prefix}{name}::", key)
