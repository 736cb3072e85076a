"""An idle `sdl serve` with 20 scheduled jobs and 100,000 past runs, on SQLite."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks.bench import Bench
from benchmarks.report import table
from benchmarks.tools.sdl import serving

_JOBS, _IDLE_SECONDS = 20, 20
_CONFIG = """
dataObjects { in { type = CsvFileDataObject, path = in.csv }, out { type = CsvFileDataObject, path = out } }
actions.copy { type = CopyAction, inputId = in, outputId = out, metadata.feed = copy }
""" + "".join(f'jobs.job{n} {{ feedSel = copy, schedule.cron = "0 0 29 2 *" }}\n' for n in range(_JOBS))
_PAST_RUNS = """
with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < :count)
insert into sdl_job_runs (token, job, state, cause, arguments, submitted_at, started_at, ended_at, claims)
select n, 'job' || (n % :jobs), iif(n % 997, 'SUCCEEDED', 'FAILED'), 'submission', '{}',
    :start + n, :start + n, :start + n + 1, 1
from numbers
"""


def _sdl(folder: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "sdl", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def run(bench: Bench) -> str:
    folder, count = bench.empty_folder("runner"), bench.scaled(100_000)
    (folder / "application.conf").write_text(_CONFIG)
    (folder / "in.csv").write_text("id\n1\n")
    _sdl(folder, "jobs", "list")  # Makes the queue.
    with closing(sqlite3.connect(folder / ".sdl/jobs/queue.db")) as database, database:
        database.execute(_PAST_RUNS, {"count": count, "jobs": _JOBS, "start": time.time() - count - 60})
    with serving(folder, folder / "application.conf") as (api, pid):
        figures = [*_starts(bench, folder), *_listings(bench, api), *_idling(pid)]
    rows = (
        [
            name,
            f"{value:.3g}",
            f"{goal:g}" if goal else "",
            ("met" if value < goal else "MISSED") if goal else "",
        ]
        for name, value, goal in figures
    )
    return table(["Figure", "Measured", "Goal: under", ""], rows)


_Figure = tuple[str, float, float | None]


def _starts(bench: Bench, folder: Path) -> list[_Figure]:
    """Submitted by the command, which cannot wake the service as the API does."""
    runs = [
        json.loads(_sdl(folder, "jobs", "submit", "job0", "--wait", "--format", "json"))
        for _ in range(5 * bench.runs)
    ]

    def seconds(until: str) -> list[float]:
        return [
            (datetime.fromisoformat(r[until]) - datetime.fromisoformat(r["submittedAt"])).total_seconds()
            for r in runs
        ]

    return [
        ("From submission to start, at worst (s)", max(seconds("startedAt")), 0.5),
        ("From submission to the end of a tiny job (s)", median(seconds("endedAt")), None),
    ]


def _listings(bench: Bench, api: httpx.Client) -> list[_Figure]:
    day_ago = datetime.fromtimestamp(time.time() - 86400).astimezone().isoformat()
    filters = [
        {},
        {"job": "job7"},
        {"state": "FAILED"},
        {"job": "job7", "state": "CANCELLED"},
        {"until": day_ago},
    ]

    def milliseconds(path: str, query: dict[str, str]) -> float:
        replies = (api.get(path, params=query).raise_for_status() for _ in range(3 * bench.runs))
        return median(reply.elapsed.total_seconds() for reply in replies) * 1000

    return [
        (
            "100 runs of the history, the slowest filter (ms)",
            max(milliseconds("/api/history", f) for f in filters),
            100,
        ),
        ("The list of jobs (ms)", milliseconds("/api/jobs", {}), None),
        ("Metrics (ms)", milliseconds("/metrics", {}), None),
    ]


def _idling(pid: int) -> list[_Figure]:
    service = psutil.Process(pid)
    share = service.cpu_percent(_IDLE_SECONDS)
    return [("Idle: % of a core", share, 1), ("Idle: MB", service.memory_info().rss / 1e6, 150)]
