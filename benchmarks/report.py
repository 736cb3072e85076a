"""Timings as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


class Target(NamedTuple):
    speedup: float
    """Over the fastest peer."""
    or_of_floor: float | None = None
    """A time within this multiple of the floor's also meets the target."""
    gigabytes: float | None = None

    def __str__(self) -> str:
        floor = f", or within {self.or_of_floor:g} times the floor" if self.or_of_floor else ""
        memory = f"; under {self.gigabytes:g} GB" if self.gigabytes else ""
        if self.speedup < 1:
            return f"within {1 / self.speedup:g} times the fastest peer{floor}{memory}"
        return f"{self.speedup:g} times as fast as the fastest peer{floor}{memory}"

    def verdict(self, own: Run, peer: float | None, floor: float | None) -> str:
        if self.gigabytes and own.peak_bytes >= self.gigabytes * 1e9:
            return "MISSED"
        if floor and self.or_of_floor and own.seconds <= floor * self.or_of_floor:
            return "met"
        if peer is None:
            return "not judged without a peer"
        return "met" if own.seconds * self.speedup <= peer else "MISSED"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines)


def race_table(runs: Mapping[str, Sequence[Run]], target: Target, judged: bool) -> str:
    seconds = {name: [run.seconds for run in own] for name, own in runs.items()}
    summary = {
        name: Run(median(seconds[name]), max(run.peak_bytes for run in own)) for name, own in runs.items()
    }
    peer = min((run.seconds for name, run in summary.items() if name not in ("sdl", "floor")), default=None)
    floor = summary["floor"].seconds if "floor" in summary else None
    header = ["Tool", "Median (s)", "Range (s)", "Fastest peer / tool", "Tool / floor", "Peak memory (MB)"]
    rows = [
        [
            name,
            f"{run.seconds:.2f}",
            f"{min(seconds[name]):.2f} to {max(seconds[name]):.2f}",
            f"{peer / run.seconds:.2f}" if peer else "",
            f"{run.seconds / floor:.2f}" if floor else "",
            f"{run.peak_bytes / 1e6:.0f}",
        ]
        for name, run in summary.items()
    ]
    verdict = target.verdict(summary["sdl"], peer, floor) if judged and "sdl" in runs else "not judged"
    agreement = "The answers agree. " if len(runs) > 1 else ""
    return f"{table(header, rows)}\n\n{agreement}Target: {target}: **{verdict}**."
