"""`sdl` as a process of its own, with a JVM: on a standalone cluster, with local Spark, under spark-submit."""

import json
import subprocess
import sys
import time

import pytest

from tests.servers import free_port
from tests.servers.spark import (
    LOOPBACK,
    QUICK_START,
    SMALL_DATA,
    StandaloneCluster,
    as_arguments,
    environment,
    program,
    require_spark,
)
from tests.spark.test_runs import SLEEPING

OPTIONS = {
    **LOOPBACK,
    **SMALL_DATA,
    "spark.driver.extraJavaOptions": QUICK_START,
    "spark.executor.extraJavaOptions": QUICK_START,
    "spark.locality.wait": "0",
}
HISTORY = """
    dataObjects.changes { type = CsvFileDataObject, path = changes, schema = "id int, v string" }
    dataObjects.history { type = DeltaLakeTableDataObject, path = history, table { name = h, primaryKey = [id] } }
    actions.keep { type = HistorizeAction, inputId = changes, outputId = history, metadata.feed = keep
      transformers = [{ type = PythonDfTransformer, className = slow.pause, batchSize = 1000 }] }
"""
PAUSE = """
    import os, pathlib, time

    def pause(df):
        gate = pathlib.Path(__file__).parent / "gate"
        if len(df) and gate.exists():
            (gate / str(os.getsid(0))).touch()
            while gate.exists():
                time.sleep(0.1)
        return df
"""


@pytest.fixture(autouse=True)
def spark(workspace):
    require_spark()
    workspace.write("feeds/spark.conf", f"global.sparkOptions = {json.dumps(OPTIONS)}")


def start(*arguments, launcher=(sys.executable, "-m", "sdl")):
    command = [*launcher, "run", *arguments]
    return subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(process, status=0):
    try:
        output, _ = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == status, output
    return output


def test_the_example_and_a_history_on_a_cluster_that_loses_a_worker(workspace):
    options = (workspace.root / "feeds/spark.conf").read_text()
    (workspace.root / "feeds/spark.conf").unlink()
    (workspace.root / "feeds").rmdir()
    workspace.sdl("new", ".")
    workspace.write("feeds/spark.conf", f"{options}\nglobal.spark.keepExecutorLogs = always\n{HISTORY}")
    workspace.write("feeds/slow.py", PAUSE)
    workspace.write("changes/1.csv", "id,v\n1,a\n2,b\n")
    workspace.run("download,compute,keep")
    expected = workspace.rows("btl-distances")
    files = workspace.data_files("data")
    workspace.write("changes/1.csv", "id,v\n1,A\n")
    workspace.write("changes/2.csv", "id,v\n3,c\n")
    gate = workspace.root / "feeds/gate"
    gate.mkdir()

    with StandaloneCluster() as cluster:
        run = start("--feed-sel", "download,compute,keep", "--master", cluster.url, "--parallelism", "1")
        deadline = time.monotonic() + 240
        while not (busy := list(gate.iterdir())) and run.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
        assert busy, finish(run)
        cluster.kill(next(worker for worker in cluster.workers if worker.pid == int(busy[0].name)))
        gate.rename("opened")
        output = finish(run)

    assert workspace.rows("btl-distances") == expected and workspace.data_files("data") != files
    history = workspace.load().sql("select id, v, year(dl_ts_delimited) = 9999 from history order by 1, 2")
    assert [tuple(row.values()) for row in history.to_pylist()] == [
        (1, "A", True),
        (1, "a", False),
        (2, "b", False),
        (3, "c", True),
    ]
    logs = {path: path.read_text() for path in workspace.root.glob(".sdl/**/*.log")}
    assert any("Lost executor" in text for text in logs.values()) and "Lost executor" not in output
    assert any(
        path.name.startswith("spark-executor-") and "Running task" in text for path, text in logs.items()
    )


def test_a_script_starts_local_spark_for_its_action_alone(copy):
    code = "setOutputDf(sqlContext.createDataFrame([(sc.master, inputDf.count())], 'master string, n long'))"
    more = """
        dataObjects.other { type = ParquetFileDataObject, path = other }
        actions.other { type = CopyAction, inputId = out, outputId = other
          transformers = [{ type = SQLDfTransformer, dialect = duckdb, code = "from out select n" }] }"""
    copy.define(action=f'transformer.pythonCode = "{code}"', more=more)
    output = finish(start("--feed-sel", "ids:.*"))
    assert copy.rows() == [("local[*]", 3)] and copy.workspace.rows("other") == [(3,)]
    assert "log4j" not in output and "Warning" not in output
    assert {path.name for path in copy.workspace.root.iterdir()} == {".sdl", "feeds", "src", "out", "other"}


def test_under_spark_submit_where_a_timeout_frees_the_only_core(copy):
    hanging = f"""
        dataObjects.first {{ type = ParquetFileDataObject, path = first }}
        actions.begin {{ type = CopyAction, inputId = src, outputId = first
          transformers = [{{ type = SQLDfTransformer, code = "{SLEEPING.replace("600000", "0")}" }}] }}
        dataObjects.never {{ type = ParquetFileDataObject, path = never }}
        actions.hang {{ type = CopyAction, inputId = src, outputId = never, timeout = 5s, retry.attempts = 1
          transformers = [{{ type = SQLDfTransformer, code = "{SLEEPING}" }}] }}"""
    copy.workspace.write("feeds/a.conf", hanging)
    copy.sql("select reflect('java.lang.System', 'getProperty', 'spark.master') as master from src limit 1")
    main = copy.workspace.write("run_sdl.py", "from sdl.cli import main\n\nmain()\n")
    submit = (program("spark-submit"), "--master", "local[1]", *as_arguments(OPTIONS), main)
    output = finish(start("--feed-sel", "ids:.*", "--parallelism", "1", launcher=submit), status=1)
    assert output.index("hang[CopyAction]: Exec failed") < output.index("load[CopyAction]: Exec started")
    assert copy.rows() == [("local[1]",)]


def test_the_wait_for_a_master_is_bounded(copy):
    copy.define(more="global.spark.requestTimeout = 2s")
    output = finish(start("--feed-sel", "ids:load", "--master", f"spark://127.0.0.1:{free_port()}"), status=3)
    assert "gave no answer within 2s" in output
