"""The three ways to run a case."""

import itertools
import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import ExitStack, chdir, closing
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import httpx

import sdl
from benchmarks.bench import BenchmarkError, Overlong
from benchmarks.race import LOG, measure
from benchmarks.report import Run
from benchmarks.tools.sdl import serving
from benchmarks.wide.case import Task
from benchmarks.wide.trial import CONFIG, LIMIT_SECONDS, Rows, Trial
from sdl.run.request import Test

_Result = TypeVar("_Result")
_WATCHFUL = "global.runner.configPollInterval = 100ms\n"


class Python(ExitStack):
    """A process that stays, so that imports are off the clock. It also reads the answers."""

    def __init__(self, project: Path) -> None:
        super().__init__()
        self._project = project

    @cached_property
    def _worker(self) -> tuple[Executor, int]:
        executor = self.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        return executor, executor.submit(os.getpid).result()

    def run(self, trial: Trial) -> Run:
        return Run(self._call(partial(_timed_run, trial.case.task), trial.case.partition_values), 0)

    def ask(self, query: str) -> Rows:
        return self._call(_rows, query)

    def _call(self, function: Callable[[str], _Result], argument: str) -> _Result:
        executor, pid = self._worker
        try:
            return executor.submit(_inside, self._project, function, argument).result(LIMIT_SECONDS)
        except TimeoutError:
            os.kill(pid, signal.SIGKILL)
            del self._worker
            raise Overlong from None
        except BrokenExecutor:
            del self._worker
            raise


def _inside(project: Path, function: Callable[[str], _Result], argument: str) -> _Result:
    try:
        with chdir(project):
            return function(argument)
    except sdl.SdlError as error:
        raise BenchmarkError(str(error)) from None


def _timed_run(task: Task, partition_values: str) -> float:
    logger = logging.getLogger("sdl")
    logger.setLevel(logging.INFO)
    with closing(logging.FileHandler(LOG, "w")) as handler:
        logger.handlers = [handler]
        start = time.perf_counter()
        test: Test | None = "dry-run" if task == "dry-run" else None
        sdl.load(CONFIG).run("main", partition_values=partition_values or (), test=test)
        return time.perf_counter() - start


def _rows(query: str) -> Rows:
    return list(zip(*(column.to_pylist() for column in sdl.load(CONFIG).sql(query).columns), strict=True))


class Runner(ExitStack):
    """One `sdl serve`, whose config is replaced for each run."""

    def __init__(self, project: Path) -> None:
        super().__init__()
        self._project, self._config = project, project.with_name("service") / CONFIG
        self._jobs = (f"job{number}" for number in itertools.count())

    @cached_property
    def _api(self) -> httpx.Client:
        self._config.parent.mkdir(exist_ok=True)
        self._config.write_text(_WATCHFUL + "dataObjects {}\nactions {}\n")
        api, _ = self.enter_context(serving(self._project, self._config))
        return api

    def run(self, trial: Trial) -> Run:
        api, job = self._api, next(self._jobs)
        draft = self._config.with_suffix(".draft")
        draft.write_text(f"{_WATCHFUL}jobs.{job}.feedSel = main\n{(self._project / CONFIG).read_text()}")
        draft.replace(self._config)
        body = {"partitionValues": trial.case.partition_values or None}
        # The job's name is unknown until the service has taken up this config.
        submitted = _awaited(
            lambda: api.post(f"/api/jobs/{job}/submit", json=body), lambda r: r.status_code != 404
        )
        entry = f"/api/history/{submitted.raise_for_status().json()['id']}"

        def has_ended(reply: httpx.Response) -> bool:
            return bool(reply.json()["endedAt"])

        try:
            run = _awaited(lambda: api.get(entry), has_ended).json()
        except Overlong:
            api.post(f"{entry}/cancel")
            _awaited(lambda: api.get(entry), has_ended)
            raise
        if run["state"] != "SUCCEEDED":
            raise BenchmarkError(run["message"])
        with (self._project / LOG).open("wb") as log:
            while part := api.get(f"{entry}/log", params={"offset": log.tell()}).raise_for_status().content:
                log.write(part)
        waited = datetime.fromisoformat(run["endedAt"]) - datetime.fromisoformat(run["submittedAt"])
        return Run(waited.total_seconds(), 0)


def _awaited(
    request: Callable[[], httpx.Response], is_done: Callable[[httpx.Response], bool]
) -> httpx.Response:
    deadline = time.monotonic() + LIMIT_SECONDS
    while not is_done(reply := request()):
        if time.monotonic() > deadline:
            raise Overlong
        time.sleep(0.1)
    return reply


def command_line(trial: Trial) -> Run:
    return measure(trial.command, trial.project, LIMIT_SECONDS)
