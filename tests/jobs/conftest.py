import json
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import httpx
import pytest

from tests.alerts.conftest import hook  # noqa: F401

PIPELINE = """
dataObjects {
  src { type = CsvFileDataObject, path = in, schema = "id int" }
  out { type = CsvFileDataObject, path = out, saveMode = Append }
  copy { type = CsvFileDataObject, path = copy }
}
actions {
  load { type = CopyAction, inputId = src, outputId = out, metadata.feed = main }
  export { type = CopyAction, inputId = out, outputId = copy, metadata.feed = main }
}
"""
GATE = """
import os, pathlib, subprocess, time

def transform(df):
    if len(df):
        pathlib.Path("child").write_text(str(subprocess.Popen(["sleep", "300"], start_new_session=True).pid))
        pathlib.Path("worker.new").write_text(str(os.getpid()))
        os.rename("worker.new", "worker")
        while not os.path.exists("open"):
            time.sleep(0.02)
        os.kill(int(pathlib.Path("child").read_text()), 9)
        if os.path.exists("broken"):
            raise ValueError("it is broken")
    return df
"""
GATED = "actions.export.transformers = [{ type = PythonDfTransformer, className = gate.transform }]\n"
INCREMENTAL = "actions.load.executionMode.type = DataObjectStateIncrementalMode\n"
QUICK = (
    "global.runner { queuePollInterval = 50ms, schedulePollInterval = 100ms, configPollInterval = 100ms }\n"
)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.05)
    return found


class Instance:
    """A real `sdl serve`."""

    def __init__(self, runner, *arguments):
        self._log = runner.root / f"serve-{len(runner.instances)}.log"
        with self._log.open("w") as log:
            command = [sys.executable, "-m", "sdl", "serve", "--port", "0", *arguments]
            self.process = subprocess.Popen(command, stderr=log, cwd=runner.root)
        runner.instances.append(self)
        until(lambda: "Serving" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"http://[\d.:]+", self.log)[0]
        token = json.loads((runner.root / ".sdl/jobs/tokens.json").read_text())["operator"]
        self.api = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
            timeout=120,
            limits=httpx.Limits(max_keepalive_connections=0),  # The service may be closing an idle one.
        )

    @property
    def log(self):
        return self._log.read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Runner:
    def __init__(self, workspace):
        self.workspace, self.root, self.instances = workspace, workspace.root, []
        self.preamble, self.postgres = "", None
        workspace.write("in/a.csv", "id\n1\n2\n")
        workspace.write("gate.py", GATE)

    def config(self, text):
        # In one step, as a running service may look at any moment.
        self.workspace.write("feeds/.new", PIPELINE + QUICK + self.preamble + text).rename("feeds/app.conf")

    def serve(self, *arguments):
        return Instance(self, *arguments)

    def jobs(self, *arguments, status=0):
        outcome = self.workspace.sdl("jobs", *map(str, arguments), "--format", "json")
        assert outcome.status == status, outcome.output
        return json.loads(outcome.stdout) if outcome.stdout else outcome.output

    def sql(self, statement):
        if self.postgres:
            return self.postgres.sql(statement)
        with closing(sqlite3.connect(self.root / ".sdl/jobs/queue.db", timeout=60)) as database, database:
            return database.execute(statement).fetchall()

    def states(self, *filters):
        return [run["state"] for run in reversed(self.jobs("history", *filters))]

    def await_states(self, *expected):
        try:
            until(lambda: self.states() == list(expected))
        except AssertionError:
            pytest.fail(f"{self.jobs('history')}\n{self.instances[-1].log}")

    def worker(self):
        """The process ID of the one that has reached the gate."""
        file = self.root / "worker"
        pid = int(until(lambda: file.exists() and file.read_text()))
        file.unlink()
        return pid

    def open_gate(self):
        self.workspace.write("open", "")


@pytest.fixture
def runner(workspace):
    runner = Runner(workspace)
    yield runner
    for instance in runner.instances:
        instance.kill()


@pytest.fixture(params=["sqlite", "postgres"])
def any_runner(request, runner):
    if request.param == "postgres":
        runner.postgres = request.getfixturevalue("postgres")
        runner.preamble = f'global.runner.database = "{runner.postgres.plain_url}"\n'
    return runner
