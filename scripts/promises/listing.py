"""A listing: names, each with the facts that must stay true of it.

A fact holds if the present version states it too. The exception is `only KIND: a b c`, which says that there is
nothing else of that kind, such as required parameters. It holds if the present version has those or fewer.
"""

import textwrap
from collections.abc import Iterable, Iterator

Listing = dict[str, set[str]]


class Implied(str):
    """A fact that follows from another. It can satisfy an older listing, but is not written to a new one."""


def only(kind: str, names: Iterable[str]) -> str:
    return " ".join([f"only {kind}:", *sorted(names)])


def holds(fact: str, present: set[str]) -> bool:
    if not fact.startswith("only "):
        return fact in present
    kind = fact.partition(":")[0] + ":"
    return any(other.startswith(kind) and set(other.split()) <= set(fact.split()) for other in present)


def breaks(promised: Listing, present: Listing) -> Iterator[str]:
    """A message for each promise that no longer holds."""
    for name, facts in sorted(promised.items()):
        if name not in present:
            yield f"`{name}` is gone"
            continue
        for fact in sorted(facts):
            if not holds(fact, present[name]):
                yield f"`{name}` no longer has `{fact}`"


def to_text(listing: Listing) -> str:
    """Each name with its facts indented below it. Facts of one word share lines that start with `+`."""
    lines = []
    for name, facts in sorted(listing.items()):
        stated = sorted(fact for fact in facts if not isinstance(fact, Implied))
        words = " ".join(fact for fact in stated if " " not in fact)
        rows = textwrap.wrap(words, 106, break_long_words=False, break_on_hyphens=False)
        lines += [name, *(f"  + {row}" for row in rows), *(f"  {fact}" for fact in stated if " " in fact)]
    return "\n".join(lines) + "\n"


def from_text(text: str) -> Listing:
    listing: Listing = {}
    facts: set[str] = set()
    for line in text.splitlines():
        if line.startswith("  + "):
            facts.update(line.split()[1:])
        elif line.startswith("  "):
            facts.add(line[2:])
        else:
            facts = listing.setdefault(line, set())
    return listing
