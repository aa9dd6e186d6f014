"""Draws a section's ratios as bars on a logarithmic scale, with a tick at each target."""

import math
from collections.abc import Sequence
from html import escape

from benches.harness import tables
from benches.harness.record import Record

ROW, LETTER, PLOT, MARGIN = 20, 6.4, 380, 12
AHEAD, BEHIND, INK, RULE = "#2a72b5", "#d9622b", "#222", "#ddd"


def chart(records: Sequence[Record]) -> str | None:
    """Nothing where a picture would add nothing to the tables."""
    ratios = [(record, record.ratio) for record in records if record.ratio and not record.column]
    if len(ratios) < 3:
        return None
    bounds = [it.target.value for it, _ in ratios if it.target and it.target.kind == "ratio"]
    powers = [math.log2(it) for it in [1, *bounds, *(ratio for _, ratio in ratios)]]
    low, high = math.floor(min(powers)), max(1, math.ceil(max(powers)))
    left = 2 * MARGIN + LETTER * max(len(label(record)) for record, _ in ratios)

    def x(ratio: float) -> float:
        return round(left + PLOT * (math.log2(ratio) - low) / (high - low), 1)

    shapes, y = [], ROW
    for table, group in tables.by_table(record for record, _ in ratios).items():
        top, y = y + ROW, y + ROW
        bottom = top + ROW * len(group)
        shapes.append(text(MARGIN, top - 6, table.replace("`", ""), 'font-weight="bold"'))
        for power in range(low, high + 1):
            shapes.append(stroke(x(2**power), top, bottom, RULE if power else INK, 1))
        for record in group:
            ratio = record.ratio or 1
            start, end = sorted([x(1), x(ratio)])
            colour = BEHIND if tables.verdict(record) else AHEAD
            shapes += [
                text(left - MARGIN, y + 14, label(record), 'text-anchor="end"'),
                f'<rect x="{start}" y="{y + 4}" width="{end - start:.1f}" height="12" fill="{colour}"/>',
                text(left + PLOT + MARGIN, y + 14, f"{tables.ratio(record, ratio)} {tables.verdict(record)}"),
            ]
            if record.target and record.target.kind == "ratio":
                shapes.append(stroke(x(record.target.value), y + 1, y + ROW - 1, INK, 2.5))
            y += ROW
        y += 6
    for power in range(low, high + 1):
        shapes.append(text(x(2**power), y + 10, f"{2**power:.3g}x", 'text-anchor="middle"'))
    shapes.append(text(MARGIN, ROW - 4, "kernsmith against each peer. Right is better; ticks are targets."))
    width, height = round(left + PLOT + 140), y + ROW
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def label(record: Record) -> str:
    return (f"{record.case} vs {record.peer}" if record.peer else record.case).replace("`", "")


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(content.strip())}</text>'


def stroke(x: float, top: float, bottom: float, colour: str, width: float) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'
