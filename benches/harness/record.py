"""One measured case, and the file that keeps a section's cases from one run."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

# Less is better in these units, and more in every other.
COSTS = ("s", "B", "x")


@dataclass(frozen=True)
class Target:
    """A bound on a record's ratio, or on its own figure."""

    kind: Literal["ratio", "at most", "at least"]
    value: float


@dataclass(frozen=True)
class Record:
    """Our figure for one case, beside that of a peer or a ceiling from the same run."""

    table: str
    case: str
    ours: float
    # "s", "B" (bytes), "x" (a multiple that should be small), "speed-up", or a rate or count such as "B/s".
    unit: str = "s"
    peer: str | None = None
    theirs: float | None = None
    # The peer is the most that can be had, such as a plain copy, so falling short of it is no loss.
    ceiling: bool = False
    target: Target | None = None
    # Further columns of the table, by heading.
    details: dict[str, str] = field(default_factory=dict)
    # Makes the table a grid of ratios, with a row for each case and this as the column.
    column: str | None = None

    def __post_init__(self) -> None:
        figures = [self.ours] if self.theirs is None else [self.ours, self.theirs]
        if not all(math.isfinite(figure) and figure > 0 for figure in figures):
            raise ValueError(f"{self.case}: figures must be positive, not {figures}")

    @property
    def ratio(self) -> float | None:
        """How many times better we are than the peer."""
        if self.theirs is None:
            return self.ours if self.unit == "speed-up" else None
        return self.theirs / self.ours if self.unit in COSTS else self.ours / self.theirs

    @property
    def margin(self) -> float | None:
        """How many times better we are than the target."""
        match self.target:
            case Target("ratio", value) if self.ratio is not None:
                return self.ratio / value
            case Target("at most", value):
                return value / self.ours
            case Target("at least", value):
                return self.ours / value
        return None

    @property
    def missed(self) -> bool:
        return self.margin is not None and self.margin < 1

    @property
    def lost(self) -> bool:
        """Whether the peer is better, by enough to show in the table."""
        return not self.ceiling and self.ratio is not None and round(self.ratio, 2) < 1

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self) | {"ratio": self.ratio}
        return {
            name: float(f"{value:.5g}") if isinstance(value, float) else value
            for name, value in fields.items()
            if value
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields = {name: value for name, value in stored.items() if name != "ratio"}
        if "target" in fields:
            fields["target"] = Target(**fields["target"])
        return cls(**fields)


@dataclass
class Results:
    """A section's run on one kind of device."""

    section: str
    device: str
    date: str
    hardware: str
    versions: dict[str, str]
    # Peers and data that the machine lacked.
    missing: list[str] = field(default_factory=list)
    # Steps that gave a wrong answer, crashed or ran out of time.
    failed: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.section}-{self.device}"

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        document = asdict(self) | {"records": [record.to_json() for record in self.records]}
        replace(folder / f"{self.name}.json", json.dumps(document, indent=1, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        document = json.loads(path.read_text(encoding="utf-8"))
        return cls(**document | {"records": [Record.from_json(stored) for stored in document["records"]]})


def replace(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
