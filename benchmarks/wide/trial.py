"""One case at one size: its project, put back to the same start before each run, and its check."""

import os
import shlex
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from string import Template

import duckdb

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.race import LOG, measure
from benchmarks.tools.sdl import SDL
from benchmarks.wide.case import Case, Logged
from benchmarks.wide.inputs import Input
from benchmarks.wide.servers import Server

CONFIG = "application.conf"
LIMIT_SECONDS = 300
_RUN = ["run", "--feed-sel", "main"]
_ARGUMENTS = {"run": _RUN, "dry-run": [*_RUN, "--test", "dry-run"], "lint": ["lint"]}
Rows = list[tuple[object, ...]]


def project_folder(bench: Bench) -> Path:
    """All cases run here: `sdl serve` has one folder, and state and Iceberg tables know their paths."""
    return bench.work / "runs" / "wide" / "project"


class Trial:
    def __init__(self, bench: Bench, name: str, case: Case, size: int, server: Server) -> None:
        self.bench, self.case, self.size, self.server = bench, case, size, server
        self.project, self.home = project_folder(bench), bench.empty_folder(f"wide/{name}")
        partitions = ["--partition-values", case.partition_values] if case.partition_values else []
        self.command = [str(SDL), *_ARGUMENTS[case.task], *partitions]

    def prepare(self) -> None:
        """Leaves the project as each run finds it in `start`, and a script that repeats the run."""
        case = self.case
        config = case.config if isinstance(case.config, str) else case.config(self.bench, self.size)
        self._fill_project(Path(__file__).with_name("user_code"))
        self.server.clear("source")
        if case.earlier:
            self._deliver(case.earlier, case.earlier_config or config)
            measure([SDL, *_RUN], self.project, LIMIT_SECONDS)
        self._deliver(case.input, config)
        shutil.copytree(self.project, self.home / "start", copy_function=_copy, ignore=self._the_queue)
        project, start = shlex.quote(str(self.project)), shlex.quote(str(self.home / "start"))
        script = self.home / "again.sh"
        script.write_text(
            f"#!/bin/sh\nset -e\nrm -rf {project}\ncp -a {start} {project}\ncd {project}\n"
            f'exec "$@" {shlex.join(self.command)}\n'
        )
        script.chmod(0o755)

    def reset(self) -> None:
        self._fill_project(self.home / "start")
        self.server.clear("target")
        os.sync()  # Or the run's own flush would wait for these files too.

    def check(self, ask: Callable[[str], Rows]) -> None:
        check = self.case.check
        found: object = (
            (self.project / LOG).read_text().count(check.text)
            if isinstance(check, Logged)
            else ask(check.found)
        )
        if found != self._expected:
            raise BenchmarkError(f"the answer is {found}, not {self._expected}")

    @cached_property
    def _expected(self) -> object:
        case = self.case
        if isinstance(case.check, Logged):
            return case.check.times(self.size)
        with duckdb.connect() as database:
            for name, input in {"input": case.input, "earlier": case.earlier}.items():
                if input:
                    database.execute(f"create view {name} as {input.query(self.size)}")
            return database.execute(Template(case.check.expected).substitute(size=self.size)).fetchall()

    def _deliver(self, input: Input, config: str) -> None:
        folder = input.folder(self.bench, self.size)
        for file in filter(Path.is_file, folder.rglob("*")):
            file.read_bytes()  # Or the first interface alone would wait for the disk.
        if self.case.inbox:
            folder = shutil.copytree(folder, self.project / "in", copy_function=_copy, dirs_exist_ok=True)
        values = {"input": folder, "size": self.size, "server": self.server.address}
        (self.project / CONFIG).write_text(Template(config).substitute(values))

    def _fill_project(self, source: Path) -> None:
        state = self.project / ".sdl"
        state.mkdir(parents=True, exist_ok=True)
        for path in {*self.project.iterdir(), *state.iterdir()} - {state, state / "jobs"}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(source, self.project, copy_function=_copy, dirs_exist_ok=True)

    def _the_queue(self, folder: str, names: list[str]) -> list[str]:
        """It belongs to the running service, and to no case."""
        return ["jobs"] if Path(folder) == self.project / ".sdl" else []


def _copy(source: str, target: str) -> None:
    """A Parquet file is never changed in place, so a link will do."""
    (os.link if source.endswith(".parquet") else shutil.copy2)(source, target)
