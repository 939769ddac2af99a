"""Runs the contenders' programs, and compares what they print."""
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from race.rows import Arguments, Figure, Row


class Result(NamedTuple):
    ours: float
    peer: str
    theirs: float

    @property
    def lead(self) -> float | None:
        """None if a figure is not above zero. A served one is a difference, which noise can take there."""
        return self.theirs / self.ours if self.ours > 0 and self.theirs > 0 else None


class Run:
    """One pass over the workloads. Rows that share a measurement take it once."""

    def __init__(self, programs: Path) -> None:
        self.programs = programs
        self.measured: dict[tuple[str, Arguments], dict[str, float]] = {}

    def program_of(self, variant: str) -> Path:
        return self.programs / f"race-{variant.split('-')[0]}"

    def measure(self, variant: str, arguments: Arguments) -> dict[str, float]:
        if (variant, arguments) not in self.measured:
            command = [str(self.program_of(variant).absolute()), variant, *map(str, arguments)]
            output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=300).stdout
            pairs = (pair.split("=") for pair in output.split())
            self.measured[variant, arguments] = {name: float(value) for name, value in pairs}
        return self.measured[variant, arguments]

    def race(self, row: Row, figure: Figure) -> Result | None:
        """Against the peer that is best at this figure. None if ours or every peer was not built."""
        peers = [peer for peer in row.peers if self.program_of(peer).exists()]
        if not peers or not self.program_of(row.ours).exists():
            return None
        theirs, peer = min((self.measure(peer, row.arguments)[figure.key], peer) for peer in peers)
        ours = self.measure(row.ours, row.arguments)
        if ours.get("early"):
            sys.exit(f"{row.title}: horolog fired early")
        return Result(ours[figure.key], peer, theirs)


def median_result(runs: list[Run], row: Row, figure: Figure) -> Result | None:
    """That of the run with the median lead, so that both of its figures were measured side by side."""
    results = [result for run in runs if (result := run.race(row, figure))]
    if by_lead := [(result.lead, result) for result in results if result.lead]:
        return sorted(by_lead)[(len(by_lead) - 1) // 2][1]
    return results[0] if results else None
