import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import pytest

from sdl.engines.duckdb.engine import DuckDbEngine
from sdl.engines.scratch import Scratch
from sdl.engines.spark.settings import Launch, SparkSettings
from sdl.source import Source
from sdl.sql.settings import Settings

SMALL_TASKS = {"spark.sql.files.maxPartitionBytes": "4k", "spark.sql.files.openCostInBytes": "4k"}


class Engines(NamedTuple):
    embedded: object
    spark: object


@contextmanager
def open_engines(master, folder, options=SMALL_TASKS):
    from sdl.engines.spark.cluster import Cluster
    from sdl.engines.spark.engine import SparkEngine
    from sdl.engines.spark.executors import Folder

    settings, scratch = Settings(now=datetime.now(UTC)), Scratch()
    embedded = DuckDbEngine(settings, scratch)
    cluster = Cluster(Launch(master, options), SparkSettings(), settings, scratch, Folder(str(folder)))
    try:
        yield Engines(embedded, SparkEngine(cluster, embedded, threading.Event()))
    finally:
        cluster.close()
        embedded.close()
        scratch.clear()


def as_written(spark, text, **views):
    return spark.native_query(text, Source("query", text).locate, views)


@pytest.fixture
def engines(spark_connect, tmp_path):
    with open_engines(spark_connect, tmp_path / "staging") as both:
        yield both


class Copy:
    """The action `load`, from the CSV file of `src` to the Parquet folder `out`."""

    def __init__(self, workspace):
        self.workspace = workspace
        workspace.write("src/rows.csv", "id,name\n1,a\n2,b\n3,c\n")

    def define(self, transformer="", action="", out="", more=""):
        self.workspace.config(
            'dataObjects.src { type = CsvFileDataObject, path = src, schema = "id int, name string" }\n'
            f"dataObjects.out {{ type = ParquetFileDataObject, path = out\n{out} }}\n"
            "actions.load { type = CopyAction, inputId = src, outputId = out\n"
            f"transformers = [{transformer}]\n{action} }}\n{more}"
        )

    def sql(self, code, action="", **rest):
        self.define(f'{{ type = SQLDfTransformer, code = """{code}""" }}', action, **rest)

    def rows(self):
        import pyarrow.parquet as pq

        return sorted(tuple(row.values()) for row in pq.read_table(self.workspace.root / "out").to_pylist())


@pytest.fixture
def copy(workspace):
    return Copy(workspace)


@pytest.fixture
def on_spark(spark_connect, monkeypatch):
    monkeypatch.setenv("SDL_MASTER", spark_connect)
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")  # So that it is unset again after a PySpark script.
