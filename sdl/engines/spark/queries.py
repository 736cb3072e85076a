"""Queries over frames. Ours are written out from their trees; a user's goes to Spark as it was typed."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from pyspark.errors import AnalysisException
from sqlglot import exp

from sdl.engines.base import Frame
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.spark import clock, failures
from sdl.engines.spark.frame import SparkFrame, no_rows, schema_of
from sdl.engines.spark.rendering import quote_name, render
from sdl.errors import did_you_mean
from sdl.source import Locator
from sdl.sql.errors import NotAQuery, SqlError, UnknownName, Unsupported
from sdl.sql.parse import parse_query, table_names
from sdl.sql.positions import span_of
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from sdl.engines.spark.engine import SparkEngine

Views = Mapping[str, SparkFrame]
_SORTS = re.compile(r"\b(order|sort|cluster)\s+by\b", re.IGNORECASE)


def built_query(engine: SparkEngine, tree: exp.Query, given: Mapping[str, Frame]) -> SparkFrame:
    """Our own analysis gives Spark's types in a fraction of the time, and better messages."""
    views = {view: engine.own(frame) for view, frame in _read_by(tree, given).items()}
    is_small = all(frame.is_small for frame in views.values())
    try:
        twin = cast(DuckFrame, engine.embedded.query(tree, _embedded(engine, views, is_small)))
    except Unsupported:
        text = render(tree)
        schema = _analysed(engine, text, lambda start, end: span_of(tree), views)  # type: ignore[arg-type, return-value]
        return _frame(engine, text, tree, schema, views, bool(_SORTS.search(text)))
    frame = _frame(engine, render(tree), tree, twin.schema, views, twin.ordered)
    if is_small:
        frame.twin, frame.is_small = lambda: twin, True
    return frame


def written_query(engine: SparkEngine, text: str, locate: Locator, given: Mapping[str, Frame]) -> SparkFrame:
    tree = None
    try:
        tree = parse_query(text, locate)
        given = _read_by(tree, given)
    except (NotAQuery, UnknownName):
        raise
    except SqlError:
        given = {view: frame for view, frame in given.items() if view in text.lower()}
    views = {view: engine.own(frame) for view, frame in given.items()}
    text = re.sub(r";(?:\s|;|--[^\n'\"`]*)*+\Z", "", text)
    try:
        schema = _analysed(engine, text, locate, views, check_inputs=tree is None)
    except SqlError:
        if tree:  # If our analysis finds the mistake too, it says more about it.
            with suppress(Unsupported):
                engine.embedded.query(tree, _embedded(engine, views, as_twins=False))
        raise
    return _frame(engine, text, tree, schema, views, bool(_SORTS.search(text)))


def _read_by(tree: exp.Query, views: Mapping[str, Frame]) -> Mapping[str, Frame]:
    tables = table_names(tree)
    for name, span in tables:
        if name.lower() not in views:
            raise UnknownName(f'"{name}" is no input of this query', span, did_you_mean(name, views))
    return {name.lower(): views[name.lower()] for name, _ in tables}


def _embedded(engine: SparkEngine, views: Views, as_twins: bool) -> dict[str, Frame]:
    return {
        view: frame.for_embedded_engine() if as_twins else engine.embedded.empty(frame.schema)
        for view, frame in views.items()
    }


def _opening(views: Views, sql_of: Callable[[SparkFrame], str]) -> str:
    """What comes before the query. Within its parenthesis, nothing but a query can stand."""
    steps = ",\n".join(
        f"{quote_name(view)}({', '.join(map(quote_name, frame.schema.names))}) AS ({sql_of(frame)})"
        for view, frame in views.items()
    )
    return (f"WITH {steps}\n" if steps else "") + "SELECT * FROM (\n"


def _frame(
    engine: SparkEngine, text: str, tree: exp.Query | None, schema: Schema, views: Views, ordered: bool
) -> SparkFrame:
    def sql() -> str:
        columns = (name for frame in views.values() for name in frame.schema.names)
        timed = clock.at_time(engine.settings.now, text, tree, columns)
        return f"{_opening(views, lambda frame: frame.sql(engine.cluster))}{timed}\n)"

    frame = SparkFrame(engine, schema, sql, views.values(), ordered=ordered)
    frame.describe = lambda: f"{_opening(views, lambda frame: frame.describe())}{text}\n)"
    return frame


def _analysed(
    engine: SparkEngine, text: str, locate: Locator, views: Views, check_inputs: bool = False
) -> Schema:
    cluster = engine.cluster
    opening = _opening(views, lambda frame: no_rows(frame.schema))
    sql = f"{opening}{text}\n)"

    def analyse() -> Schema:
        try:
            if check_inputs:
                [(plans,)] = cluster.session.sql(f"EXPLAIN EXTENDED {sql}").collect()
                _require_inputs(plans.partition("== Analyzed")[0], text, locate, views)
            return schema_of(cluster.session.sql(sql))
        except AnalysisException as error:
            raise _refusal(error, text, locate, opening.count("\n")) from error

    if sql not in cluster.schemas:
        cluster.schemas[sql] = engine.run(analyse)
    return cluster.schemas[sql]


def _require_inputs(parsed_plan: str, text: str, locate: Locator, views: Views) -> None:
    """For a query that only Spark can parse. Tables of its catalog and files by path are no inputs."""
    defined = {
        name for names in re.findall(r"\bCTE \[(.*)\]", parsed_plan) for name in names.lower().split(", ")
    }
    if "PlanWithUnresolvedIdentifier" in parsed_plan:
        raise SqlError("a query reads its inputs by their names, without IDENTIFIER", locate(0, len(text)))
    for parts in re.findall(r"'UnresolvedRelation \[(.*?)\], \[", parsed_plan):
        if parts.lower() not in defined:
            name = parts.replace(", ", ".")
            raise UnknownName(f'"{name}" is no input of this query', locate(0, len(text)))


def _refusal(error: AnalysisException, text: str, locate: Locator, lines_before: int) -> SqlError:
    start, end = 0, len(text)
    if place := re.search(r"line (\d+),? pos (\d+)", str(error)):
        lines = text.split("\n")[: max(int(place[1]) - 1 - lines_before, 0)]
        start = max(min(sum(len(line) + 1 for line in lines) + int(place[2]), len(text) - 1), 0)
        end = start + 1
    message = f"Spark refuses the query: {failures.root_cause(error)}"
    kind = UnknownName if "[UNRESOLVED_COLUMN" in message else SqlError
    return kind(message, locate(start, end))
