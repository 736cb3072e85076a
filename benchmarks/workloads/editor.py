"""From an edit to the last message with its diagnostics in `sdl lsp`, with 1,000 SQL steps."""

import re
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.queries import varied_pipeline
from benchmarks.report import table
from benchmarks.tools import sdl
from tests.lsp.editor import Editor

_TARGET_MS = 100
_COLUMNS = "id bigint, quantity int, price decimal(12, 2), region string, created date"
_MISTAKES = [
    ("select ", "select no_such_function(1), "),
    ("outputId", "outptId"),
    ("metadata.feed", "metadata { feed"),
    ('""" }]', " }]"),
    ("ParquetFileDataObject", "ParquetFile"),
]
"""Each is typed into a step, and then taken back."""
_RENAMED = ["quantity", "price", "region", "created"]
"""Each column gets another name in a source, which reaches hundreds of steps and makes some of them wrong."""
_QUIET = 0.2
"""Seconds in which the server must use no CPU to count as done."""


class _Timing(NamedTuple):
    """In milliseconds."""

    first: float
    last: float
    """Until the diagnostics are final."""
    cpu: float
    """Also of the checks after that, which change nothing."""


def run(bench: Bench) -> str:
    sources, *steps = re.split(r"(?=\ndataObjects\.step_)", sdl.config_text(varied_pipeline(bench, 1000)))
    declared = sources.replace("path =", f'schema = "{_COLUMNS}", path =')
    variables = "shared { lake = out, feed = main }\n"
    substituted = [
        s.replace('"out/', '${shared.lake}"/').replace("= main", "= ${shared.feed}") for s in steps
    ]
    projects = {"plain": [sources, *steps], "columns, substitutions": [variables + declared, *substituted]}
    rows, slowest = [], 0.0
    for kind, blocks in projects.items():
        for layout, place in (
            ("one file", lambda _: "feeds/all.conf"),
            ("a file each", "feeds/{}.conf".format),
        ):
            timings = _timings(bench, blocks, place)
            for edit, found in timings.items():
                first, last, cpu = zip(*found, strict=True)
                figures = median(first), median(last), max(last), median(cpu), max(cpu)
                rows.append([f"{kind}; {layout}", edit, *(f"{figure:.0f}" for figure in figures)])
                slowest = slowest if edit == "opening" else max(slowest, median(last))
    header = ["Project", "Edit", "First message", "Last message", "Slowest", "Server's CPU", "Most CPU"]
    verdict = "not judged" if bench.scale != 1 else "met" if slowest <= _TARGET_MS else "MISSED"
    target = f"Target: each median of an edit's last message within {_TARGET_MS} ms: **{verdict}**."
    return f"{table(header, rows)}\n\nMilliseconds; medians, but for the slowest and the most. {target}"


def _edits(bench: Bench, blocks: list[str]) -> Iterator[tuple[str, int, str]]:
    """The kind of each, the block that it changes, and that block's new text."""
    mistakes = _MISTAKES * bench.runs
    for number, mistake in enumerate(mistakes):
        index = 1 + number * (len(blocks) - 1) // len(mistakes)
        yield "in a step", index, blocks[index].replace(*mistake, 1)
    for column in _RENAMED if _COLUMNS in blocks[0] else ():
        yield "a source's column", 0, blocks[0].replace(f" {column} ", f" {column}_new ", 1)


def _timings(bench: Bench, blocks: list[str], place: Callable[[int], str]) -> dict[str, list[_Timing]]:
    def text_of(name: str, current: list[str]) -> str:
        return "".join(block for index, block in enumerate(current) if place(index) == name)

    with Editor(bench.empty_folder("editor")) as editor:
        editor.save({name: text_of(name, blocks) for name in set(map(place, range(len(blocks))))})
        server = psutil.Process(editor.pid)

        def timed(name: str, current: list[str]) -> _Timing:
            text = text_of(name, current)
            cpu, start = sum(server.cpu_times()[:2]), time.perf_counter()
            editor.type(name, text)
            first, before = time.perf_counter(), None
            while before != (before := sum(server.cpu_times()[:2])):
                editor.listen(_QUIET)
            if any(message.diagnostics for message in editor.published.values()) != (current != blocks):
                raise BenchmarkError(f"wrong diagnostics after an edit of {name}")
            seconds = first - start, max(first, editor.last_heard) - start, before - cpu
            return _Timing(*(1000 * figure for figure in seconds))

        timings = {"opening": [timed(place(0), blocks)]}
        for kind, index, block in _edits(bench, blocks):
            timed(place(index), blocks)  # Opens the file.
            changed = timed(place(index), [*blocks[:index], block, *blocks[index + 1 :]])
            timings.setdefault(kind, []).extend([changed, timed(place(index), blocks)])
        return timings
