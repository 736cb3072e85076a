"""The `lake` workload on local Spark: sdl beside a plain PySpark script, both under spark-submit."""

from benchmarks.answers import parquet_writers
from benchmarks.bench import Bench
from benchmarks.race import race
from benchmarks.report import Target
from benchmarks.tools import pyspark, sdl
from benchmarks.workloads import lake

TOOLS = {"sdl": sdl.run_on_spark, "pyspark": pyspark.run}


def run(bench: Bench) -> str:
    contenders = parquet_writers(bench, lake.pipeline(bench, 10_000_000), TOOLS)
    return race(bench, "lake-spark", contenders, Target(1 / 1.15))
