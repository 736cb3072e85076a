"""The latest figure of each cell, kept as JSON and shown as Markdown tables."""

import json
from typing import TypedDict

from benchmarks.bench import Bench
from benchmarks.report import table
from benchmarks.wide.case import Case, Cell, Family

_INTERFACES = {"cli": "CLI", "api": "API", "runner": "runner"}
_SIZES = {"small": "Small", "usual": "Usual", "large": "Large"}
_SHAPE_SIZES = {"usual": "A tenth", "large": "Full"}


class Figure(TypedDict, total=False):
    size: int
    seconds: float
    peak_bytes: int
    failure: str
    """In place of the seconds."""


class Results:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.file = bench.work / ("wide.json" if bench.scale == 1 else f"wide-{bench.scale:g}.json")
        self._figures: dict[str, Figure] = json.loads(self.file.read_text()) if self.file.exists() else {}

    def record(self, family: Family, case: Case, cell: Cell, figure: Figure) -> None:
        self._figures[_key(family, case, cell)] = figure
        self.file.write_text(json.dumps(self._figures, indent=1))

    def section(self, family: Family) -> str:
        unit, sizes = ("Full size", _SHAPE_SIZES) if family.is_of_shapes else ("Usual rows", _SIZES)
        header = [unit, *(f"{sizes[cell.size]}, {_INTERFACES[cell.interface]}" for cell in family.cells)]
        rows = (self._row(family, case) for case in family.cases)
        return f"### {family.name.title()}\n\n{table(['Case', *header, 'Growth', 'Peak (MB)'], rows)}\n"

    def _row(self, family: Family, case: Case) -> list[str]:
        sizes = family.sizes(self._bench, case)
        figures: dict[Cell, Figure] = {}
        for cell in family.cells:
            figure = self._figures.get(_key(family, case, cell), {})
            figures[cell] = figure if figure.get("size") == sizes[cell.size] else {}
        usual, large = figures[Cell("usual", "cli")], figures[Cell("large", "cli")]
        return [
            case.name,
            f"{sizes['large' if family.is_of_shapes else 'usual']:,}",
            *(f"{f['seconds']:.2f}" if "seconds" in f else f.get("failure", "") for f in figures.values()),
            f"{large['seconds'] / usual['seconds']:.1f}" if "seconds" in usual and "seconds" in large else "",
            f"{large['peak_bytes'] / 1e6:.0f}" if "peak_bytes" in large else "",
        ]


def _key(family: Family, case: Case, cell: Cell) -> str:
    return f"{family.name}/{case.name}/{cell}"
