"""200 SQL steps of about 1,000 rows, each written to Parquet."""

from benchmarks.answers import parquet_writers
from benchmarks.bench import Bench
from benchmarks.queries import varied_pipeline
from benchmarks.race import race
from benchmarks.report import Target
from benchmarks.tools import dbt, floor, sdl, sqlmesh


def run(bench: Bench) -> str:
    tools = {"sdl": sdl.run, "floor": floor.run, "sqlmesh": sqlmesh.run, "dbt": dbt.run}
    return race(bench, "many", parquet_writers(bench, varied_pipeline(bench, 200), tools), Target(4))
