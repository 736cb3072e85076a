"""Every format, transformer, save mode, execution mode and quality check, and unusual shapes: the seconds
of one run. Small is 5,000 rows, and large is ten times the usual. Growth is large over usual; both it and
the peak memory of the large run are the CLI's."""

import re
import signal
from contextlib import ExitStack, suppress

from benchmarks.bench import Bench, BenchmarkError, Overlong, progress
from benchmarks.wide.case import Case, Cell, Family
from benchmarks.wide.families import FAMILIES
from benchmarks.wide.interfaces import Python, Runner, command_line
from benchmarks.wide.results import Figure, Results
from benchmarks.wide.servers import Servers
from benchmarks.wide.trial import LIMIT_SECONDS, Trial, project_folder


def run(bench: Bench) -> str:
    pattern = re.compile(bench.selection.only, re.IGNORECASE)
    chosen = [(f, [case for case in f.cases if pattern.search(_path(f, case))]) for f in FAMILIES]
    if not any(cases for _, cases in chosen):
        raise BenchmarkError(f"no FAMILY/CASE matches {pattern.pattern}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    with _Session(bench) as session:
        for family, cases in chosen:
            for case in cases:
                session.run_case(family, case)
            if cases:
                print(session.results.section(family), flush=True)
        page = session.results.file.with_suffix(".md")
        page.write_text("\n".join(map(session.results.section, FAMILIES)))
        script = project_folder(bench).parent / "FAMILY/CASE/SIZE/again.sh"
        progress(f"All tables are in {page}.\nTo repeat a run under a profiler: {script} [PROFILER...]")
        if bench.selection.hold:
            with suppress(KeyboardInterrupt):
                signal.pause()
    if session.failures:
        raise BenchmarkError("\n".join(["", *session.failures]))
    return "All answers are right."


def _path(family: Family, case: Case) -> str:
    return f"{family.name}/{re.sub(r'[^a-z0-9]+', '-', case.name.lower()).strip('-')}"


class _Session(ExitStack):
    def __init__(self, bench: Bench) -> None:
        super().__init__()
        project = bench.empty_folder("wide/project")
        self.bench, self.results = bench, Results(bench)
        self.failures: list[str] = []
        self._servers, self._python = (
            self.enter_context(Servers(project)),
            self.enter_context(Python(project)),
        )
        self._interfaces = {
            "cli": command_line,
            "api": self._python.run,
            "runner": self.enter_context(Runner(project)).run,
        }

    def run_case(self, family: Family, case: Case) -> None:
        selection, is_warm = self.bench.selection, False
        interfaces = {*selection.interfaces} & {*case.interfaces}
        for size_name, size in family.sizes(self.bench, case).items():
            cells = [c for c in family.cells if c.size == size_name and c.interface in interfaces]
            if not cells or size_name not in selection.sizes:
                continue
            folder = f"{_path(family, case)}/{size_name}"
            try:
                trial = Trial(self.bench, folder, case, size, self._servers.get(case.server))
                trial.prepare()
                while cells:
                    if cells[0].interface == "api" and not is_warm:
                        self._measure(trial, "api")  # Imports what this case needs.
                        is_warm = True
                    figure = self._measure(trial, cells[0].interface)
                    progress(f"{folder} {cells[0].interface}: {figure['seconds']:.2f} s")
                    self.results.record(family, case, cells.pop(0), figure)
            except Exception as error:
                self._fail(family, case, cells, size, error)

    def _measure(self, trial: Trial, interface: str) -> Figure:
        trial.reset()
        seconds, peak_bytes = self._interfaces[interface](trial)
        trial.check(self._python.ask)
        return Figure(size=trial.size, seconds=round(seconds, 3), peak_bytes=peak_bytes)

    def _fail(self, family: Family, case: Case, cells: list[Cell], size: int, error: Exception) -> None:
        """The remaining interfaces are not tried at this size, as each could take the whole limit."""
        failure = f"over {LIMIT_SECONDS}" if isinstance(error, Overlong) else "FAILED"
        self.failures.append(f"{family.name}/{case.name}, {cells[0]}: {failure} {error}")
        progress(self.failures[-1])
        self.results.record(family, case, cells[0], Figure(size=size, failure=failure))
        for cell in cells[1:]:
            self.results.record(family, case, cell, Figure())
