"""Whole runs through Spark Connect, and runs that use both engines."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import sdl
from sdl.config.duration import Duration
from sdl.engines.spark import logs
from sdl.engines.spark.settings import SparkSettings
from sdl.errors import SdlError, TransientError
from sdl.logs import Sink, collecting
from sdl.sql.parse import parse_query
from sdl.storage import kept_rows
from sdl.storage.location import Location
from tests.history.conftest import KINDS, Keyed
from tests.manual import blocks
from tests.spark.conftest import as_written, open_engines


def test_the_manuals_examples(workspace, on_spark):
    config, script = blocks("spark.md", "hocon")
    workspace.write("clicks/a.csv", "page\na\na\n")
    workspace.config(config.replace(', "spark.executor.memory" = 8g', ""))
    workspace.run()
    assert workspace.rows("visits") == [("a", 2)]
    workspace.config(config + script)
    assert "spark.executor.memory has no effect" in workspace.run()
    assert workspace.rows("visits") == [("A",), ("A",)]


def test_the_example(workspace, spark_connect, monkeypatch):
    results = []
    for name, arguments in (("embedded", ()), ("spark", ("--master", spark_connect))):
        workspace.sdl("new", str(workspace.root / name))
        monkeypatch.chdir(workspace.root / name)
        workspace.run("download,compute", *arguments)
        results.append((workspace.load().read("btl-distances").schema, workspace.rows("btl-distances")))
    assert results[0] == results[1] and results[0][1]
    assert not (workspace.root / "spark/.sdl/staging").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_history_is_continued_by_the_other_engine(workspace, spark_connect, kind):
    table = Keyed(workspace, kind)
    table.configure()
    table.load([(1, "a"), (2, "b")])
    table.deliver([(1, "A"), (3, "c")])
    table.run("--master", spark_connect)
    table.load([(1, "A"), (3, "C")])
    assert table.rows() == [
        (1, "A", "T2", "END"),
        (1, "a", "T1", "T2-"),
        (2, "b", "T1", "T2-"),
        (3, "C", "T3", "END"),
        (3, "c", "T2", "T3-"),
    ]


@pytest.mark.parametrize(("first", "second"), [("spark", "duckdb"), ("duckdb", "spark")])
def test_an_increment_reaches_the_other_engine_also_in_a_resumed_run(
    workspace, spark_connect, monkeypatch, first, second
):
    def deliver(rows, select):
        workspace.write("src/rows.csv", f"id,v\n{rows}")
        workspace.config(f"""
            global.sparkOptions."spark.master" = "{spark_connect}"
            dataObjects {{
              src {{ type = CsvFileDataObject, path = src, schema = "id int, v string" }}
              t {{ type = DeltaLakeTableDataObject, path = t, table {{ name = t, primaryKey = [id] }}, saveMode = Merge }}
              log {{ type = CsvFileDataObject, path = log, saveMode = Append }}
            }}
            actions.merge {{ type = CopyAction, inputId = src, outputId = t, engine = {first} }}
            actions.note {{ type = CopyAction, inputId = t, outputId = log, engine = {second}
              transformers = [{{ type = SQLDfTransformer, code = "select {select} as v from t" }}] }}
        """)

    deliver("1,a\n", "v")
    workspace.run()
    deliver("2,b\n", "string(int(v))")
    workspace.run(status=1)
    deliver("3,c\n", "v")
    monkeypatch.setattr("sdl.engines.spark.engine.SparkEngine._uploaded", None)  # Spark reads it for itself.
    assert "Resuming" in workspace.run("ids:.*", "--resume")
    assert workspace.rows("log") == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        (
            {"more": 'global.spark.stagingPath = "/proc/self/cwd/staging"'},
            "the staging path /proc/self/cwd/staging",
        ),
        ({"out": 'path = "/proc/self/cwd/out"'}, "/proc/self/cwd/out"),
    ],
    ids=["staging", "output"],
)
def test_a_folder_that_the_executors_do_not_share_is_reported_in_prepare(copy, on_spark, settings, told):
    """For each process, that path is its own working directory."""
    copy.define(**settings)
    before = copy.workspace.snapshot()
    output = copy.workspace.run("ids:load", "--test", "dry-run", status=3)
    assert f"the executors cannot reach {told}" in output and "Prepare failed" in output
    assert {name: c for name, c in copy.workspace.snapshot().items() if not name.startswith(".sdl")} == before


SLEEPING = "select reflect('java.lang.Thread', 'sleep', 600000L + id) as r from range(0, 2, 1, 2)"


def test_a_timeout_cancels_the_jobs_and_frees_the_cluster(copy, on_spark):
    copy.sql(SLEEPING.replace("600000", "0"))
    copy.workspace.run()  # So that the start of Spark does not count against the timeout.
    copy.sql(SLEEPING, "timeout = 4s, retry.attempts = 1")
    assert "timeout of 4s" in copy.workspace.run(status=1)
    copy.define(more="global.spark.requestTimeout = 60s")
    copy.workspace.run()
    assert len(copy.rows()) == 3


def test_an_interrupt_reaches_only_the_jobs_of_its_fork(engines):
    fork = engines.spark.fork()
    threading.Timer(1, fork.interrupt).start()
    started = time.monotonic()
    with pytest.raises(SdlError, match="interrupted"):
        fork.rows(fork.query(parse_query(SLEEPING), {}))
    counted = engines.spark.query(parse_query("select count(parse_json(string(id))) from range(9)"), {})
    assert engines.spark.rows(counted) == [(9,)] and time.monotonic() - started < 300


def test_a_failure_is_told_by_its_cause_and_kept_whole_in_the_log(copy, spark_connect):
    copy.sql("select 1 / (id - 2) from src")
    with pytest.raises(sdl.RunFailed) as caught:
        sdl.load("feeds").run("ids:load", master=spark_connect)
    [error] = caught.value.result.actions["load"].errors
    assert error.message.startswith("[DIVIDE_BY_ZERO]") and "\n" not in error.message
    assert "org.apache.spark" in Path(caught.value.result.log_file).read_text()


def test_options_apply_and_sorted_rows_stay_sorted(copy, on_spark):
    copy.sql(
        "select id % 2 as p, id, hour(timestamp '2024-01-01 00:00:00Z') as h, int('x') as n from range(0, 50, 1, 3)",
        out='partitions = [p], sparkRepartition { numberOfTasksPerPartition = 1, sortCols = ["id desc"] }',
        more='global.sparkOptions { "spark.sql.session.timeZone" = Asia/Tokyo, "spark.sql.ansi.enabled" = false }',
    )
    copy.workspace.run()
    assert len(copy.workspace.data_files("out")) == 2
    rows = copy.workspace.load().read("out").to_pylist()
    assert rows[:25] == [{"id": id, "h": 9, "n": None, "p": 0} for id in range(48, -1, -2)]


@pytest.mark.parametrize("is_shared", [True, False])
def test_the_executors_keep_rows_in_a_state_folder_that_they_share(engines, workspace, is_shared):
    rows = as_written(engines.spark, "select id from range(0, 4, 1, 2)")
    state = Location.of(str(workspace.root) if is_shared else "/proc/self/cwd")
    folder = state / kept_rows.keep(engines.spark, rows, state)
    files = sorted(Path(folder.path).glob("*.parquet"))
    assert ("parquet-mr" in pq.read_metadata(files[0]).created_by) == is_shared
    workspace.write(f"{folder.path}/attempt/left.parquet", "of a task that was lost")
    found = kept_rows.scan(engines.spark, folder, rows.schema)
    assert isinstance(found, type(rows)) == is_shared
    assert sorted(engines.spark.rows(found)) == [(0,), (1,), (2,), (3,)]


def test_the_wait_for_a_server_that_falls_silent_is_bounded(spark_connect, tmp_path, monkeypatch):
    monkeypatch.setattr("sdl.engines.spark.cluster._SECONDS_TO_STOP", 0.1)
    with relayed(spark_connect) as (url, passes), open_engines(url, tmp_path) as (_, spark):
        spark.run(lambda: None)
        spark.cluster.spark = SparkSettings(request_timeout=Duration("1s", timedelta(seconds=1)))
        passes.clear()
        with pytest.raises(TransientError, match="gave no answer within 1s"):
            as_written(spark, "select 1")
        passes.set()
    assert spark.cluster.session.client.is_closed  # Or its threads might keep the process alive.


@contextmanager
def relayed(url):
    """Gives a URL that leads to the server while the event is set."""
    passes = threading.Event()
    passes.set()

    def pass_on(source, target):
        with source, suppress(OSError):
            while (data := source.recv(1 << 16)) and passes.wait():
                target.sendall(data)

    def serve():
        near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", int(url.split(":")[2])))
        threading.Thread(target=pass_on, args=(far, near), daemon=True).start()
        pass_on(near, far)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"sc://127.0.0.1:{listener.getsockname()[1]}", passes


def test_sparks_errors_and_logs_hold_no_sensitive_value(copy, on_spark):
    copy.workspace.write("src/rows.csv", "id,name\n1,topsecret\n")
    sensitive = "sensitiveColumns = [name]"
    query = "select map(name, 1, name, 2) as name from src"
    copy.sql(query, out=sensitive, more=f"dataObjects.src.{sensitive}")
    output = copy.workspace.run(status=1)
    assert "[DUPLICATED_MAP_KEY] ***" in output and "topsecret" not in output

    start, frame = "27/01/02 10:00:00 WARN TaskSetManager: Lost task 0.0", "\tat org.A.b(A.scala:3)"
    lines = [f"{start} in stage 1: org.SparkException: [BAD_KEY] topsecret", "topsecret", frame]
    records = []
    with collecting(Sink(records.append, copy.workspace.root, None, has_sensitive_columns=True)):
        logs.note(lines[1])
        logs.save({"executor.log": "\n".join(lines)})
    assert [record.msg for record in records] == ["Spark: ***"]
    kept = (copy.workspace.root / "executor.log").read_text()
    assert kept == f"{start} org.SparkException [BAD_KEY] ***\n***\n{frame}"
