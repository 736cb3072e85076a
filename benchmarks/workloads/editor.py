"""From an edit to its diagnostics in `sdl lsp`, with 1,000 SQL steps.

Where an edit changes the columns of many later steps, their diagnostics come in a second message,
which is not timed.
"""

import re
import time
from collections.abc import Callable, Iterator
from statistics import median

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
            first, *edits = _timings(bench, blocks, place)
            waits = [wait for wait, _ in edits]
            slowest = max(slowest, median(waits))
            figures = median(waits), max(waits), sum(cpu for _, cpu in edits) / len(edits), first[0]
            rows.append([f"{kind}; {layout}", *(f"{figure:.0f}" for figure in figures)])
    header = ["Project", "Median (ms)", "Slowest (ms)", "Server's CPU, mean (ms)", "Opening (ms)"]
    verdict = "not judged" if bench.scale != 1 else "met" if slowest <= _TARGET_MS else "MISSED"
    return f"{table(header, rows)}\n\nTarget: each median within {_TARGET_MS} ms: **{verdict}**."


def _timings(bench: Bench, blocks: list[str], place: Callable[[int], str]) -> Iterator[tuple[float, float]]:
    """The wait and the CPU time of opening the project, and then of each edit."""

    def text_of(name: str, current: list[str]) -> str:
        return "".join(block for index, block in enumerate(current) if place(index) == name)

    with Editor(bench.empty_folder("editor")) as editor:
        editor.save({name: text_of(name, blocks) for name in set(map(place, range(len(blocks))))})
        server = psutil.Process(editor.pid)

        def timed(name: str, current: list[str], pause: float = 0.15) -> tuple[float, float]:
            text = text_of(name, current)
            cpu, start = sum(server.cpu_times()[:2]), time.perf_counter()
            editor.type(name, text)
            wait = time.perf_counter() - start
            if bool(editor.diagnostics(name)) != (current != blocks):
                raise BenchmarkError(f"wrong diagnostics in {name}: {editor.diagnostics(name)}")
            spent = sum(server.cpu_times()[:2]) - cpu
            time.sleep(pause)
            editor.fixes()  # It is answered when the server is idle again.
            return 1000 * wait, 1000 * spent

        yield timed(place(0), blocks, pause=1)
        mistakes = _MISTAKES * bench.runs
        for number, mistake in enumerate(mistakes):
            index = 1 + number * (len(blocks) - 1) // len(mistakes)
            editor.type(place(index), text_of(place(index), blocks))
            yield timed(
                place(index), [*blocks[:index], blocks[index].replace(*mistake, 1), *blocks[index + 1 :]]
            )
            yield timed(place(index), blocks)
