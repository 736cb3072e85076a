"""Spark sessions. Starting one takes many seconds, so each is kept until the process ends."""

from __future__ import annotations

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import warnings
from collections import deque
from contextlib import suppress
from typing import IO, Any

from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from sdl.engines.spark import logs
from sdl.engines.spark.settings import SUBMITTED, Launch
from sdl.errors import SdlError
from sdl.logs import log
from sdl.sql.settings import FIXED_OPTIONS, Settings

_REQUIRED = {
    "spark.sql.analyzer.maxIterations": "10000",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.ctePrecedencePolicy": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.variable.substitute": "false",
}
"""So that a query and a file mean what they mean to the embedded engine."""
_LOCAL_DEFAULTS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
    "spark.ui.enabled": "false",
}
_FOR_THE_LAUNCHER = (
    "spark.driver.extra",
    "spark.driver.memory",
    "spark.jars",
    "spark.kerberos.",
    "spark.master",
)
"""The others, which may hold secrets, stay off the command line of the JVM."""

# These would print each failure, unmasked, beside our own report.
for _name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_name).disabled = True
warnings.filterwarnings("ignore", r"PySpark does not yet fully support pandas|\[RETRIES_EXCEEDED")

_SECONDS_TO_RELEASE = 5

_lock = threading.Lock()
_connected: dict[str, list[Any]] = {}
"""All sessions of Spark Connect, by their URL."""
_sessions: dict[object, SparkSession] = {}
_started: tuple[Launch, Any] | None = None
"""The Spark context that `sdl` has started. A process can have one at a time."""


def session_for(launch: Launch, settings: Settings) -> SparkSession:
    options = {
        **launch.options,
        **_REQUIRED,
        "spark.sql.ansi.enabled": str(settings.ansi).lower(),
        "spark.sql.session.timeZone": settings.time_zone,
    }
    key = launch.master, frozenset(options.items())
    if not (key in _sessions and is_alive(_sessions[key])):
        session = _connect(launch) if launch.is_connect else SparkSession(_context(launch)).newSession()
        # The fixed options are Spark's defaults, but a cluster may have been set up with others.
        overridden = FIXED_OPTIONS.keys() & {*session.conf.getAll, *options}
        for name in overridden:
            session.conf.unset(name)
        for name, value in options.items():
            if name in overridden:
                continue
            if name in _REQUIRED or session.conf.isModifiable(name):
                session.conf.set(name, value)
            elif launch.is_connect:
                _offer(session, name, value)
        _sessions[key] = session
    return _sessions[key]


def is_alive(session: SparkSession) -> bool:
    try:
        if hasattr(session, "_jsc"):
            return not session._jsc.sc().isStopped()
        return bool(session.conf.get("spark.sql.ansi.enabled"))
    except Exception:  # The server has ended the session, or is gone.
        return False


def _offer(session: SparkSession, name: str, value: str) -> None:
    from pyspark.errors import AnalysisException

    try:
        session.conf.set(name, value)
    except AnalysisException:
        log.warning("%s has no effect: it was fixed when the Spark Connect server started", name)


def _connect(launch: Launch) -> Any:
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    session = ConnectSession(launch.master)
    # By default, a server that is down is tried for ten minutes. Retrying is left to the action.
    session.client.set_retry_policies([DefaultPolicy(max_retries=5, max_backoff=2000)])
    _connected.setdefault(launch.master, []).append(session)
    # It has to run before the client's own hook, which would wait for a server that is gone.
    atexit.register(disconnect, launch.master)
    return session


def disconnect(master: str) -> None:
    """Ends the sessions of a Connect server, which would keep them for an hour. It need not answer."""
    if not (ended := _connected.pop(master, [])):
        return
    from pyspark.sql.connect.client.core import RpcDeadlines

    with suppress(Exception):
        for client in (session.client for session in ended if not session.client.is_closed):
            client.set_retry_policies([])
            client._rpc_deadlines = RpcDeadlines(release_session=_SECONDS_TO_RELEASE)
            client.release_session()
    for session in ended:
        session.client.close()


def _context(launch: Launch) -> Any:
    """That of the program around `sdl`, if it has one."""
    from pyspark import SparkConf, SparkContext

    global _started
    with _lock:
        active = SparkContext._active_spark_context
        if active and _started and _started[1] is active:
            if _started[0] == launch and not active._jsc.sc().isStopped():
                return active
            active.stop()
        elif active:
            if launch.master not in (SUBMITTED, active.master):
                log.warning("This process is connected to %s already, so that is used", active.master)
            return active
        options = {**(_LOCAL_DEFAULTS if launch.is_local else {}), **launch.options}
        if launch.master != SUBMITTED:
            options = {"spark.app.name": "sdl", **options, "spark.master": launch.master}
        gateway = SparkContext._gateway or _gateway(options)
        SparkContext._ensure_initialized(gateway=gateway)
        conf = SparkConf().setAll(list(options.items()))
        conf.setIfMissing("spark.log.level", "WARN").set("spark.ui.showConsoleProgress", "false")
        context = SparkContext(conf=conf)
        if python := _python_of_executors(str(context.master), conf.get("spark.pyspark.python")):
            context.pythonExec = python
        _started = launch, context
        atexit.register(_stop, context)
        return context


def _stop(context: Any) -> None:
    """Otherwise a master takes the application for lost."""
    with suppress(Exception):
        context.stop()


def _python_of_executors(master: str, configured: str | None) -> str | None:
    """Where machines are set up alike, the one that has `sdl` here has it there."""
    is_alike = master.startswith(("local", "spark://")) and "PYSPARK_PYTHON" not in os.environ
    return configured or (sys.executable if is_alike else None)


def _gateway(options: dict[str, str]) -> Any:
    """Starts the JVM, whose output goes to the run's log."""
    from pyspark import SparkConf
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return launch_gateway()  # type: ignore[no-untyped-call]
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise SdlError("Spark needs Java, and none was found", hint="install Java 17, or set JAVA_HOME")
    early = [(name, value) for name, value in options.items() if name.startswith(_FOR_THE_LAUNCHER)]
    if "spark.sql.warehouse.dir" not in options:  # Or Spark would leave one in the working directory.
        early.append(("spark.sql.warehouse.dir", os.path.join(tempfile.gettempdir(), "spark-warehouse")))
    latest: deque[str] = deque(maxlen=20)
    readable, writable = os.pipe()
    output = open(readable, errors="replace")  # noqa: SIM115
    listener = threading.Thread(target=_listen, args=(output, latest), daemon=True)
    listener.start()
    try:
        try:
            streams = {"stdout": writable, "stderr": subprocess.STDOUT}
            return launch_gateway(SparkConf(loadDefaults=False).setAll(early), streams)  # type: ignore[no-untyped-call]
        finally:
            os.close(writable)
    except PySparkRuntimeError as error:
        listener.join(timeout=5)
        said = " ".join(line for line in latest if not line.startswith(("\t", "WARNING:")))
        raise SdlError(f"Spark did not start: {said}") from error


def _listen(output: IO[str], latest: deque[str]) -> None:
    with output:
        for line in output:
            latest.append(line.rstrip())
            logs.note(latest[-1])
