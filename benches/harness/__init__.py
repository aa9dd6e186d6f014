"""What a benchmark is written with: sections of steps, which check an answer, time it and yield records."""

from benches.harness.record import Record, Target
from benches.harness.section import ROOT, Bench, Missing, Program, Section, require

__all__ = ["ROOT", "Bench", "Missing", "Program", "Record", "Section", "Target", "require"]
