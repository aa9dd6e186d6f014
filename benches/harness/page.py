"""Rewrites the generated parts of docs/benchmarks.md, each of which lies between two markers."""

import re
from collections.abc import Sequence
from pathlib import Path

from benches.harness import tables
from benches.harness.chart import chart
from benches.harness.record import Record, Results, replace

PART = re.compile(r"(<!-- bench: (\S+) -->\n).*?(<!-- /bench -->)", re.DOTALL)


def write(page: Path, runs: Sequence[Results]) -> None:
    """A part that has no results stays as it is."""
    text = page.read_text(encoding="utf-8")
    marked = {match[2] for match in PART.finditer(text)}
    if unmarked := [f"<!-- bench: {results.name} -->" for results in runs if results.name not in marked]:
        raise SystemExit(f"{page.name} needs {', '.join(unmarked)}, closed by <!-- /bench -->")
    parts = {results.name: part(results, page.parent) for results in runs}
    if runs:
        parts["targets"] = targets(runs)
    replace(page, PART.sub(lambda it: f"{it[1]}{parts[it[2]]}\n\n{it[3]}" if it[2] in parts else it[0], text))


def part(results: Results, docs: Path) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    blocks = [f"\n*{results.hardware}; {versions}; {results.date}.*", *problems(results)]
    for title, records in tables.by_table(results.records).items():
        blocks += [f"**{title}**", tables.table(records)]
    picture = docs / "charts" / f"{results.name}.svg"
    if drawing := chart(results.records):
        picture.parent.mkdir(exist_ok=True)
        replace(picture, drawing)
        blocks.append(f"![The ratios above, as bars](charts/{picture.name})")
    else:
        picture.unlink(missing_ok=True)
    return "\n\n".join(blocks)


def problems(results: Results) -> list[str]:
    kinds = {"Not measured, for lack of": results.missing, "Failed or unfinished": results.failed}
    return [f"{kind}: {'; '.join(names)}." for kind, names in kinds.items() if names]


def by_margin(runs: Sequence[Results]) -> list[tuple[Results, Record]]:
    """The records that have targets, worst first."""
    judged = [(results, record) for results in runs for record in results.records if record.margin]
    return sorted(judged, key=lambda pair: pair[1].margin or 0)


def targets(runs: Sequence[Results]) -> str:
    rows = []
    for results in runs:
        if judged := [record for _, record in by_margin([results])]:
            worst = tables.cells(judged[0])
            on_ratio = judged[0].target and judged[0].target.kind == "ratio"
            rows.append(
                {
                    "Section": f"{results.section}, {results.device.upper()}",
                    "Targets met": f"{sum(not record.missed for record in judged)} of {len(judged)}",
                    "Worst against its target": f"{judged[0].table}: {worst['Case']}",
                    "Measured": on_ratio and worst["Ratio"] or worst["kernsmith"],
                    "Target": worst["Target"],
                }
            )
    return "\n" + tables.markdown(rows)
