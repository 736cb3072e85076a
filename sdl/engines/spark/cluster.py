"""One run's use of Spark: the session, its jobs, and the folder for intermediate rows."""

from __future__ import annotations

import math
import pickle
import re
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pyspark.sql import DataFrame, SparkSession

from sdl.engines.base import EngineError
from sdl.engines.scratch import Scratch
from sdl.engines.spark import executors, failures, logs, sessions
from sdl.engines.spark.executors import Folder
from sdl.engines.spark.settings import Launch, SparkSettings
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.sql.settings import Settings
from sdl.sql.types import Schema

Result = TypeVar("Result")
Item = TypeVar("Item")

_SIZE_OPTIONS = ("maxPartitionBytes", "openCostInBytes")
_POLL_SECONDS = 0.2
_SECONDS_TO_STOP = 10
_SECONDS_TO_TIDY = 30


def _in_thread(work: Callable[[], Result]) -> Future[Result]:
    """One that does not keep the process from ending, as a call to Spark may never return."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], name="sdl-spark", daemon=True).start()
    return future


class Cluster:
    def __init__(
        self, launch: Launch, spark: SparkSettings, settings: Settings, scratch: Scratch, staging: Folder
    ) -> None:
        self.launch = launch
        self.settings = settings
        self.scratch = scratch
        self.schemas: dict[str, Schema] = {}
        """Of the queries that Spark has analysed, by their text."""
        self.spark = spark
        self.staging_root = staging
        self._staging: Folder | None = None
        self._made_folders: list[Path] = []
        self._session: SparkSession | None = None
        self._is_connected = False
        self._views: list[str] = []
        self._stoppers: dict[str, Callable[[], None]] = {}
        self.reached: set[str] = set()
        """The folders that the executors are known to see."""
        self.usable_folders: dict[str, bool] = {}
        self._has_failed = False
        self._is_silent = False
        self._is_closed = False
        self._lock = threading.Lock()
        self._starting = threading.Lock()

    @property
    def session(self) -> SparkSession:
        """Only for the work that `run` is given."""
        assert self._session is not None
        return self._session

    def run(
        self, work: Callable[[], Result], is_cancelled: Callable[[], bool], bounded: bool = False
    ) -> Result:
        """Does work that calls Spark. A `bounded` one must end within the request timeout."""
        try:
            if not self._is_connected:
                self._wait(_in_thread(self._start), is_cancelled, bounded=True)
            tag, session = f"sdl-{uuid.uuid4().hex}", self.session
            future = _in_thread(partial(_tagged, session, tag, work))
            self._stoppers[tag] = partial(_stop_jobs, session, tag, future)
            try:
                result = self._wait(future, is_cancelled, bounded)
                self._is_silent = False
                return result
            finally:
                self._stoppers[tag]()
                del self._stoppers[tag]
        except SdlError:
            self._has_failed = True
            raise
        except Exception as error:
            self._has_failed = True
            failure = failures.explained(error, self.launch.shown)
            if isinstance(failure, TransientError):  # The next try finds out if it needs a new session.
                self._is_connected = False
            self._is_silent = isinstance(failure, failures.NoAnswer)
            raise failure from failure.__cause__

    def _start(self) -> None:
        with self._starting:
            if not (self._is_connected or self._is_closed):  # It may have waited here past the run's end.
                log.info("Connecting to Spark at %s", self.launch.shown)
                self._session = sessions.session_for(self.launch, self.settings)
                self._is_connected = True

    def _wait(self, future: Future[Result], is_cancelled: Callable[[], bool], bounded: bool) -> Result:
        timeout, last_sign = self.spark.request_timeout, time.monotonic()
        limit = timeout.length.total_seconds()
        probe: Future[bool] | None = None
        while not wait([future], _POLL_SECONDS).done:
            if is_cancelled():
                raise EngineError("interrupted")
            if self.is_local and not bounded:
                continue
            if probe and probe.done():
                if not probe.exception() and probe.result():
                    last_sign = time.monotonic()
                probe = None
            silence = time.monotonic() - last_sign
            if not (bounded or probe) and silence > limit / 10:
                probe = _in_thread(self._shows_life)
            if silence > limit:
                self._is_silent = not self._is_connected or (self.launch.is_connect and not bounded)
                lacking = "no answer" if self._is_silent else "no executor"
                raise TransientError(
                    f"Spark at {self.launch.shown} gave {lacking} within {timeout.text}",
                    hint="check that it runs and has room, or raise global.spark.requestTimeout",
                )
        return future.result()

    def _shows_life(self) -> bool:
        """Without executors, Spark would wait for ever. Of a Connect server, only an answer can be had."""
        if self.launch.is_connect:
            return sessions.is_alive(self.session)
        with_driver = self.session.sparkContext.statusTracker()._jtracker.getExecutorInfos()
        return len(with_driver) > 1

    @property
    def is_local(self) -> bool:
        if self._session is None or self.launch.is_connect:
            return self.launch.is_local
        return str(self._session.sparkContext.master).startswith("local")

    def numbers(self, count: int) -> DataFrame:
        """A task for each."""
        return self.session.range(0, count, 1, count)

    def answers(self, rows: DataFrame, function: Callable[..., Any]) -> list[Any]:
        return [pickle.loads(row[0]) for row in rows.mapInArrow(function, executors.ANSWERS).collect()]

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Calls the function where the executors are."""
        if self.is_local or not items:
            return list(map(function, items))
        return self.answers(self.numbers(len(items)), partial(executors.answering, function, items))

    def task_bytes(self, total: int) -> int:
        """How much of so many bytes in files one task reads. Even shares leave no core idle at the end."""
        most, least = (_bytes(self.session.conf.get(f"spark.sql.files.{name}")) for name in _SIZE_OPTIONS)
        slots = self.slots()
        tasks = math.ceil(total / most / slots) * slots
        return min(most, max(least, math.ceil(total / tasks)))

    def view_of(self, rows: DataFrame) -> str:
        name = f"_sdl_{uuid.uuid4().hex}"
        rows.createTempView(name)
        self._views.append(name)
        return name

    @property
    def staging(self) -> Folder:
        with self._lock:
            if self._staging is None:
                root = self.staging_root
                if not root.filesystem:
                    self._made_folders = [
                        p for p in (Path(root.path), *Path(root.path).parents) if not p.exists()
                    ]
                try:
                    self._staging = root.new_folder()
                except OSError as error:
                    hint = "set global.spark.stagingPath to a folder that sdl and all executors can write"
                    raise SdlError(f"cannot write to {root.path}: {error}", hint=hint) from error
            return self._staging

    def slots(self) -> int:
        """So many tasks at once are likely to meet each executor."""
        return 1 if self.launch.is_connect else self.session.sparkContext.defaultParallelism

    def close(self) -> None:
        self._is_closed = True
        for stop in list(self._stoppers.values()):  # Of threads that a timeout has abandoned.
            stop()
        wanted = self.spark.keep_executor_logs
        if self._is_connected and (wanted == "always" or (wanted == "onFailure" and self._has_failed)):
            self._tidy("The executors' logs were not kept", self._keep_logs)
        if self._is_connected and self._views and not self._is_silent:
            self._tidy("Spark's views were not dropped", self._drop_views)
        if self._is_silent:  # Its client's threads would go on waiting, and keep the process alive.
            sessions.disconnect(self.launch.master)
        if self._staging:
            path, filesystem = self._staging
            with suppress(OSError, SdlError):
                filesystem.rm(path, recursive=True) if filesystem else shutil.rmtree(path, ignore_errors=True)
                for folder in self._made_folders:
                    folder.rmdir()

    def _tidy(self, failure: str, work: Callable[[], None]) -> None:
        deadline = time.monotonic() + _SECONDS_TO_TIDY
        try:
            self.run(work, lambda: time.monotonic() > deadline)
        except SdlError as error:
            log.warning("%s: %s", failure, error.message)

    def _keep_logs(self) -> None:
        found = [] if self.is_local else self.each(logs.own_logs, range(4 * self.slots()))
        logs.save({name: text for texts in found for name, text in texts.items()})

    def _drop_views(self) -> None:
        for name in self._views:
            self.session.catalog.dropTempView(name)


def _bytes(size: str | None) -> int:
    found = re.fullmatch(r"(\d+)([kmgtp]?)b?", str(size).strip().lower())
    assert found  # Spark has checked it.
    return int(found[1]) << 10 * " kmgtp".index(found[2] or " ")


def _tagged(session: SparkSession, tag: str, work: Callable[[], Result]) -> Result:
    """The tag holds for this thread."""
    if _has_context(session):
        session.sparkContext.addJobTag(tag)
        session.sparkContext.setInterruptOnCancel(True)  # Or a task that is blocked would keep its core.
    else:
        session.addTag(tag)
    return work()


def _has_context(session: SparkSession) -> bool:
    """Then the session's own tags will not do: no other thread can interrupt them."""
    return hasattr(session, "_jsc")


def _stop_jobs(session: SparkSession, tag: str, future: Future[Any]) -> None:
    """Again and again, as the work may be between two jobs."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while not future.done() and time.monotonic() < deadline:
        cancel = session.sparkContext.cancelJobsWithTag if _has_context(session) else session.interruptTag
        wait([_in_thread(partial(cancel, tag))], _SECONDS_TO_STOP)
        wait([future], _POLL_SECONDS)
