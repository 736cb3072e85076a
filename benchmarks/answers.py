"""What a tool produced, in a form that compares across tools."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.pipeline import Pipeline, Step
from benchmarks.race import LOG, Answer, Command, Contender, measure

Tool = Callable[[Bench, Pipeline, Path], Command]


def fingerprint(database: duckdb.DuckDBPyConnection, query: str) -> object:
    """The names and types of the columns, the number of rows and a checksum that ignores their order."""
    described = database.execute(f"describe {query}").fetchall()
    # Spark's timestamps are instants and DuckDB's are not; in UTC they hold the same number.
    columns = [f"{name} {type.removesuffix(' WITH TIME ZONE')}" for name, type, *_ in described]
    totals = database.execute(f"select count(*), sum(hash(*columns(*))) from ({query})").fetchall()
    return columns, *totals[0]


def parquet_writers(bench: Bench, pipeline: Pipeline, tools: Mapping[str, Tool]) -> list[Contender]:
    """Contenders that must agree on the output of every step."""
    answer = partial(_parquet_outputs, [step.name for step in pipeline.steps])
    return [Contender(name, partial(tool, bench, pipeline), answer) for name, tool in tools.items()]


def _parquet_outputs(names: list[str], folder: Path) -> Answer:
    with duckdb.connect() as database:
        try:
            return {name: fingerprint(database, f"from '{folder}/out/{name}/*.parquet'") for name in names}
        except duckdb.IOException as error:
            raise BenchmarkError(str(error)) from error


def steps_in_log(pattern: str) -> Callable[[Path], Answer]:
    """For commands that write no data: how many steps they say they have checked."""

    def answer(folder: Path) -> Answer:
        found = re.search(pattern, (folder / LOG).read_text())
        if not found:
            raise BenchmarkError(f"{folder / LOG} lacks {pattern}")
        return {"steps": int(found[1])}

    return answer


def require_refusal(bench: Bench, tool: Tool, pipeline: Pipeline, mistake: str) -> None:
    """A check that passes proves little, so the tool must also find a mistake in one more step."""
    spoiled = Step("spoiled", f"select {mistake} as result from {{{pipeline.steps[-1].name}}}")
    folder = bench.empty_folder("spoiled")
    try:
        measure(tool(bench, Pipeline(pipeline.sources, [*pipeline.steps, spoiled]), folder), folder)
    except BenchmarkError as error:
        if mistake not in str(error):
            raise
    else:
        raise BenchmarkError(f"the mistake {mistake} in {folder} went unnoticed")
