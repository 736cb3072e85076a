"""A project in a temporary working directory, driven as a user would."""

import logging
import os
import signal
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from typer.testing import CliRunner

import sdl
from sdl.cli.app import app
from sdl.config import masking

pytest_plugins = [
    "tests.servers.spark",
    "tests.spark.both_engines",
    "tests.servers.http",
    "tests.servers.mariadb",
    "tests.servers.postgres",
    "tests.servers.sqlite",
    "tests.servers.s3",
    "tests.servers.ssh",
]

# Tests that are started in the background would ignore Ctrl-C, as would the processes that they start.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# Hypothesis also draws literals from whichever of our modules are loaded, which would tie a test's examples
# to the tests that ran before it.
providers._get_local_constants = providers.Constants


class Outcome(NamedTuple):
    status: int
    stdout: str
    output: str
    """Both streams."""


class Workspace:
    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    def config(self, text):
        self.write("feeds/app.conf", text)

    def sdl(self, *arguments):
        result = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.output)

    def run(self, selector="ids:.*", *arguments, status=0):
        """Gives the output of `sdl run`, after checking its exit status."""
        outcome = self.sdl("run", "--feed-sel", selector, *arguments)
        assert outcome.status == status, outcome.output
        return outcome.output

    def load(self):
        return sdl.load("feeds")

    def problems(self):
        with pytest.raises(sdl.ConfigError) as caught:
            self.load()
        return [str(problem) for problem in caught.value.problems]

    def rows(self, id):
        """As tuples, sorted."""
        return sorted((tuple(row.values()) for row in self.load().read(id).to_pylist()), key=repr)

    def snapshot(self):
        """Every file and folder, with its content, but for the log and the lock that any run leaves."""
        state = self.root / ".sdl"
        traces = [state / name for name in ("runs", "errors.log", "running")]
        paths = (
            path
            for path in self.root.rglob("*")
            if "__pycache__" not in path.parts and path != state and not any(map(path.is_relative_to, traces))
        )
        return {str(path.relative_to(self.root)): path.is_file() and path.read_bytes() for path in paths}

    def data_files(self, folder):
        paths = (
            path.relative_to(self.root / folder) for path in (self.root / folder).rglob("*") if path.is_file()
        )
        return sorted(str(path) for path in paths if not any(part.startswith(".") for part in path.parts))


@pytest.fixture(autouse=True)
def no_earlier_secrets():
    """A process masks every secret that it has met, which would garble one test's messages or hide its leak."""
    masking.forget()


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("SDL_CONFIGURATION", "SDL_STATE_PATH"):
        monkeypatch.delenv(variable, raising=False)
    yield Workspace(Path(tmp_path))
    log = logging.getLogger("sdl")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there is a test that silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
