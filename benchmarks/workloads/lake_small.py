"""The pipeline of `lake` on 50,000 orders, where start-up time decides."""

from benchmarks.answers import parquet_writers
from benchmarks.bench import Bench
from benchmarks.race import race
from benchmarks.report import Target
from benchmarks.tools import kedro
from benchmarks.workloads import lake


def run(bench: Bench) -> str:
    tools = lake.TOOLS | {"kedro-library": kedro.run_as_library}
    return race(bench, "lake-small", parquet_writers(bench, lake.pipeline(bench, 50_000), tools), Target(1.5))
