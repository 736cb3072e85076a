"""Spark on loopback: a Connect server, and a standalone cluster of a master and two workers."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

import pytest

from tests.servers import free_port, wait_for_port

LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SMALL_DATA = {
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.ui.retainedExecutions": "1",
}
_UNTIL_INPUT_ENDS = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-'
"""So a daemon's process group ends with the tests, even if they are killed."""


def require_spark():
    if not (find_spec("pyspark") and which("java")):
        pytest.skip("needs Java and pyspark")


def program(name):
    return str(Path(find_spec("pyspark").origin).parent / "bin" / name)


def environment():
    home = str(Path(program("spark-class")).parent.parent)
    python = {"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable}
    return {**os.environ, **python, "SPARK_HOME": home, "SPARK_LOCAL_IP": "127.0.0.1"}


def as_arguments(options):
    return [word for name, value in options.items() for word in ("--conf", f"{name}={value}")]


class _Daemons:
    def __enter__(self):
        self._folder = TemporaryDirectory(prefix="spark-", ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        self._processes = []
        try:
            self._start_all()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _start(self, name, *command, **variables):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                ["sh", "-c", _UNTIL_INPUT_ENDS, name, *command],
                cwd=self.folder,
                env={**environment(), "SPARK_LOCAL_DIRS": str(self.folder), **variables},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def kill(self, process):
        """With its executors, which are in its process group."""
        process.stdin.close()
        if process.returncode is None:  # A forked child may hold the pipe open.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def __exit__(self, *_):
        for process in self._processes:
            self.kill(process)
        self._folder.cleanup()


class ConnectServer(_Daemons):
    def _start_all(self):
        port = free_port()
        # Its executors find the dialect that the tests of databases register.
        (plugin := self.folder / "plugins/otherdb-1.dist-info").mkdir(parents=True)
        (plugin / "METADATA").write_text("Name: otherdb\nVersion: 1\n")
        (plugin / "entry_points.txt").write_text(
            "[sqlalchemy.dialects]\notherdb = sqlalchemy.dialects.postgresql.psycopg:PGDialect_psycopg\n"
        )
        options = {
            **LOOPBACK,
            **SMALL_DATA,
            "spark.master": "local[2]",
            "spark.log.level": "WARN",
            "spark.driver.extraJavaOptions": f"{QUICK_START} -XX:ReservedCodeCacheSize=256m",
            "spark.driver.extraClassPath": "/usr/share/java/postgresql.jar",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": port,
        }
        server = ("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal")
        command = (program("spark-submit"), *as_arguments(options), *server)
        wait_for_port(port, self._start("connect", *command, PYTHONPATH=str(plugin.parent)))
        self.url = f"sc://127.0.0.1:{port}"


class StandaloneCluster(_Daemons):
    """Its daemons cannot run without their web pages, so these are on loopback too."""

    def _start_all(self):
        port = free_port()
        self.url = f"spark://127.0.0.1:{port}"
        wait_for_port(port, self._daemon("master", "master.Master", "--port", str(port)))
        resources = ("--cores", "1", "--memory", "1g")
        self.workers = [
            self._daemon(name, "worker.Worker", *resources, "--work-dir", str(self.folder / name), self.url)
            for name in ("worker1", "worker2")
        ]

    def _daemon(self, name, kind, *arguments):
        return self._start(
            name,
            *(program("spark-class"), f"org.apache.spark.deploy.{kind}"),
            *("--host", "127.0.0.1", "--webui-port", str(free_port()), *arguments),
            SPARK_DAEMON_JAVA_OPTS=f"{QUICK_START} -Dspark.master.rest.enabled=false",
            SPARK_DAEMON_MEMORY="256m",
        )


@pytest.fixture(scope="session")
def spark_connect():
    """The URL of a Connect server. SDL_TEST_SPARK may name one that is running already."""
    require_spark()
    from sdl.engines.spark import sessions

    if url := os.environ.get("SDL_TEST_SPARK"):
        yield url
    else:
        with ConnectServer() as server:
            yield server.url
            sessions.disconnect(server.url)
