"""Local Spark on loopback, with a shuffle partition per core and no web UI. It needs Java."""

import json
import os
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.pipeline import Pipeline, write_files
from benchmarks.race import Command
from benchmarks.tools import PROGRAMS

_SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.memory": "4g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": os.cpu_count(),
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}


def run(bench: Bench, pipeline: Pipeline, folder: Path) -> Command:
    job = {
        "sources": [
            (name, str(source.path), source.spark_schema) for name, source in pipeline.sources.items()
        ],
        "steps": [(step.name, step.sql()) for step in pipeline.steps],
    }
    write_files(folder, {"job.json": json.dumps(job)})
    return submitted(bench.environment("pyspark"), PROGRAMS / "spark_job.py")


def submitted(programs: Path, script: Path | str) -> Command:
    """Python does not wait for a JVM that it starts, which would hide the JVM's memory."""
    settings = [word for name, value in _SETTINGS.items() for word in ("--conf", f"{name}={value}")]
    return [programs / "spark-submit", *settings, script]
