"""The subcommands, flags and arguments that the command's help shows.

`--x=` is a flag with a value, `--x=a` one of its possible values, and `#0` an argument at position 0.
"""

import re
import subprocess
from collections.abc import Iterator, Sequence

from .listing import Listing, only


def listing(command: Sequence[str], words: Sequence[str] = ()) -> Listing:
    text = subprocess.run([*command, *words, "-h"], capture_output=True, text=True, check=True).stdout
    found = {" ".join(["kernsmith", *words]): set(facts(text))}
    for entry in entries(text, "Commands.*"):
        if (name := entry.split()[0]) != "help":
            found |= listing(command, [*words, name])
    return found


def entries(text: str, heading: str) -> Iterator[str]:
    """The entries under the headings that match. One may go on over further, deeply indented lines."""
    for section in re.findall(rf"^(?:{heading}):\n((?: .*\n)+)", text, re.MULTILINE):
        yield from (" ".join(entry.split()) for entry in re.split(r"\n(?= {2,6}\S)", section))


def listed(entry: str, label: str) -> list[str]:
    found = re.search(rf"\[{label}: (.*?)\]", entry)
    return found[1].split(", ") if found else []


def facts(text: str) -> Iterator[str]:
    usage = re.findall(r"^Usage: (.*)", text, re.MULTILINE)[0]
    required = re.findall(r" (--?[\w-]+)", usage)
    for position, entry in enumerate(entries(text, "Arguments")):
        yield f"#{position}"
        yield from (f"#{position}={value}" for value in listed(entry, "possible values"))
        if entry.split()[0].endswith("..."):
            yield f"#{position}..."
        if entry.startswith("<"):
            required.append(f"#{position}")
    yield only("required", required)
    for entry in entries(text, r"(?!Commands|Arguments)\w.*"):
        if flag := re.match(r"(-[\w-]+(?:, -[\w-]+)?)(?:\.\.\.)? ?(<|\[=?<)?", entry):
            for name in flag[1].split(", ") + listed(entry, "alias(?:es)?"):
                yield from {None: [name], "<": [f"{name}="]}.get(flag[2], [name, f"{name}="])
                yield from (f"{name}={value}" for value in listed(entry, "possible values"))
                yield from (f"{name}:${value.partition('=')[0]}" for value in listed(entry, "env"))
