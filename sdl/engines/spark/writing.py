"""A frame as files, written by the executors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from sdl.engines.base import Engine, FileFormat, Frame, Written
from sdl.engines.formats import Format
from sdl.engines.frames import partition_positions
from sdl.engines.spark import executors, parquet
from sdl.engines.spark.executors import Folder
from sdl.engines.spark.frame import SparkFrame
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from sdl.engines.formats import ParquetFormat
    from sdl.engines.spark.cluster import Cluster


def write(
    cluster: Cluster,
    frame: SparkFrame,
    file_format: FileFormat,
    folder: Folder,
    partition_by: Sequence[str],
    most_files: int | None,
) -> Written:
    keys = partition_positions(frame.schema, partition_by)
    stored = Schema(tuple(field for at, field in enumerate(frame.schema) if at not in keys))
    cast(Format, file_format).check_writable(stored)
    rows = _arranged(frame.data(cluster), frame.ordered, keys, most_files)
    # Spark's writer sorts by the partition columns, which undoes any other order.
    if not (folder.filesystem or (keys and frame.ordered)) and parquet.is_writable(
        file_format, frame.schema, folder.path, keys
    ):
        return parquet.write(
            rows, frame.schema, cast("ParquetFormat", file_format), f"{folder.path}/rows", keys
        )
    parts: list[Written] = on_parts(
        cluster, rows, frame.schema, partial(_write, folder, file_format, partition_by)
    )
    return Written(sum(part.rows for part in parts), tuple(file for part in parts for file in part.files))


def on_parts(
    cluster: Cluster, rows: DataFrame, schema: Schema, task: Callable[[Engine, Frame], Any]
) -> list[Any]:
    """The task's result for each of Spark's partitions that has rows, in their order."""
    return cluster.answers(rows, partial(executors.answering_rows, task, schema, cluster.settings))


def _write(
    folder: Folder, file_format: FileFormat, by: Sequence[str], engine: Engine, frame: Frame
) -> Written:
    return folder.write(engine, frame, file_format, by)


def _arranged(rows: DataFrame, ordered: bool, keys: Sequence[int], most_files: int | None) -> DataFrame:
    """Each task writes a file for each partition that it has rows of."""
    if most_files is None:
        return rows
    if ordered or (most_files == 1 and not keys):
        return rows.coalesce(most_files)
    if not keys:
        return rows.repartition(most_files)
    shares = rows.selectExpr("*", f"pmod(spark_partition_id(), {most_files}) AS share")
    return shares.repartition(*(f"c{at}" for at in keys), "share").drop("share")
