"""Records as text: figures, Markdown tables and lines for the terminal."""

import math
from collections.abc import Iterable, Sequence

from benches.harness.record import Record

BYTES = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3, "": 1.0}
PREFIXES = {"s": {"": 1.0, "m": 1e-3, "µ": 1e-6, "n": 1e-9}, "B": BYTES, "B/s": BYTES}


def digits(value: float) -> str:
    """Three significant digits, or all those before the point."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(float(f'{value:.3g}'))))}f}"


def figure(value: float, unit: str = "s") -> str:
    if scales := PREFIXES.get(unit):
        prefix = next((it for it, scale in scales.items() if value >= scale), list(scales)[-1])
        return f"{digits(value / scales[prefix])} {prefix}{unit}"
    if unit in ("x", "speed-up"):
        return f"{value:.2f}x" if value < 10 else f"{digits(value)}x"
    if value >= 1e6:
        return f"{value:.2e} {unit}".replace("e+0", "e").replace("e+", "e")
    return f"{value:g} {unit}" if value == int(value) else f"{digits(value)} {unit}"


def ratio(record: Record, value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0%}" if record.ceiling else figure(value, "x")


def target(record: Record) -> str:
    if record.target is None:
        return ""
    if record.target.kind == "ratio":
        return f"≥ {ratio(record, record.target.value)}"
    return f"{'≤' if record.target.kind == 'at most' else '≥'} {figure(record.target.value, record.unit)}"


def verdict(record: Record) -> str:
    return ", ".join(word for word, holds in [("lost", record.lost), ("missed", record.missed)] if holds)


def title(record: Record) -> str:
    return ", ".join(filter(None, [record.case, record.column]))


def cells(record: Record) -> dict[str, str]:
    theirs = figure(record.theirs, record.unit) if record.theirs else "not measured"
    return {
        "Case": title(record),
        "kernsmith": figure(record.ours, record.unit),
        "Against": f"{record.peer}: {theirs}" if record.peer else "",
        "Ratio": ratio(record, record.ratio) if record.theirs else "",
        "Target": " ".join(filter(None, [target(record), verdict(record) and f"**{verdict(record)}**"])),
    }


def line(record: Record) -> str:
    columns = [*cells(record).values(), *(f"{name}: {text}" for name, text in record.details.items())]
    return f"{record.table}: " + "; ".join(filter(None, columns)).replace("**", "")


def markdown(rows: Sequence[dict[str, str]]) -> str:
    """A table of the columns that hold anything."""
    names = [name for name in {it: None for row in rows for it in row} if any(row.get(name) for row in rows)]
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in it) + " |" for it in lines)


def listing(records: Sequence[Record]) -> str:
    rows = [cells(record) | record.details for record in records]
    peers = {record.peer for record in records if record.peer}
    if len(peers) != 1:
        return markdown(rows)
    # One peer names its column.
    peer = peers.pop()
    renamed = [
        {peer if name == "Against" else name: text.removeprefix(f"{peer}: ") for name, text in row.items()}
        for row in rows
    ]
    return markdown(renamed)


def grid(records: Sequence[Record]) -> str:
    """Ratios alone. Records that share a cell stand side by side, in their order."""
    rows: dict[str, dict[str, str]] = {}
    for record in records:
        row, column = rows.setdefault(record.case, {"Case": record.case}), record.column or ""
        text = ratio(record, record.ratio) or figure(record.ours, record.unit)
        text = f"**{text} {verdict(record)}**" if verdict(record) else text
        row[column] = f"{row[column]} / {text}" if column in row else text
    return markdown(list(rows.values()))


def by_table(records: Iterable[Record]) -> dict[str, list[Record]]:
    grouped: dict[str, list[Record]] = {}
    for record in records:
        grouped.setdefault(record.table, []).append(record)
    return grouped


def table(records: Sequence[Record]) -> str:
    return grid(records) if records[0].column else listing(records)
