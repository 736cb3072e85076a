"""Runs tools in turn as whole processes, each time in an empty folder, and compares their answers."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, BenchmarkError, Overlong, progress
from benchmarks.report import Run, Target, race_table

LOG = "output.log"
Command = Sequence[str | Path]
Answer = Mapping[str, object]

_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "KEDRO_DISABLE_TELEMETRY": "true",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


class Contender(NamedTuple):
    name: str
    """`sdl`, `floor`, or that of a peer."""
    prepare: Callable[[Path], Command]
    """Fills an empty folder, off the clock, and gives the command to time there."""
    answer: Callable[[Path], Answer]
    """Reads the result from that folder."""


def race(bench: Bench, workload: str, contenders: Sequence[Contender], target: Target) -> str:
    names = [contender.name for contender in contenders]
    chosen = [contender for contender in contenders if contender.name in (bench.tools or names)]
    if not chosen:
        return f"Not run: its tools are {', '.join(names)}."
    runs: dict[str, list[Run]] = {contender.name: [] for contender in chosen}
    expected: Answer | None = None
    for _ in range(bench.runs):
        for name, prepare, read_answer in chosen:
            folder = bench.empty_folder(f"{workload}/{name}")
            run = measure(prepare(folder), folder)
            progress(f"{workload}: {name} {run.seconds:.2f} s")
            runs[name].append(run)
            answer = read_answer(folder)
            expected = answer if expected is None else expected
            for key in {**expected, **answer}:
                if answer.get(key) != expected.get(key):
                    raise BenchmarkError(
                        f"{key} is {expected.get(key)} for {chosen[0].name}, but {answer.get(key)} for {name}"
                    )
    return race_table(runs, target, judged=bench.scale == 1)


def measure(command: Command, folder: Path, limit_seconds: int = 0) -> Run:
    # With the folder as its home and few variables, a tool finds no settings and no caches.
    variables = {name: os.environ[name] for name in ("PATH", "LANG", "JAVA_HOME") if name in os.environ}
    variables |= _OFFLINE | {"HOME": str(folder), "TZ": "UTC"}
    variables["PATH"] = f"{Path(command[0]).parent}{os.pathsep}{variables['PATH']}"
    stopwatch = [sys.executable, "-I", str(Path(__file__).with_name("stopwatch.py")), LOG, str(limit_seconds)]
    code, seconds, peak = subprocess.check_output([*stopwatch, *command], cwd=folder, env=variables).split()
    if 0 < limit_seconds <= float(seconds):
        raise Overlong
    if int(code):
        ending = "\n".join((folder / LOG).read_text().splitlines()[-20:])
        raise BenchmarkError(f"exit code {int(code)}; {folder / LOG} ends with\n{ending}")
    return Run(float(seconds), int(peak))
