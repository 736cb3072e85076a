"""Spark SQL as DuckDB SQL that gives the same answers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from sdl.source import Span
from sdl.sql.analysis.calls import GROUPING_FUNCTIONS, read_call
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.queries import query as translate_query
from sdl.sql.analysis.relations import is_range
from sdl.sql.analysis.scope import Analysis, Column, Scope, Table, located
from sdl.sql.analysis.select_list import SelectList
from sdl.sql.analysis.stages import Stages
from sdl.sql.analysis.stars import star_of
from sdl.sql.analysis.trace import Stored, Trace
from sdl.sql.duckdb_names import column_names, duckdb_type, quote_name
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.failures import tag_of
from sdl.sql.grammar import check_nodes
from sdl.sql.positions import span_of
from sdl.sql.rules.call import overloads
from sdl.sql.rules.helpers import Helper, helpers_in
from sdl.sql.rules.templates import lambda_depth
from sdl.sql.settings import Settings
from sdl.sql.types import VARIANT, DataType, Field, Schema

__all__ = [
    "Examination",
    "ExpressionTranslation",
    "Table",
    "Translation",
    "check_supported",
    "examine",
    "place_of_failure",
    "translate",
    "translate_expression",
]

MAX_LAMBDA_DEPTH = 16
_TABLE_SOURCES = (exp.Table, exp.Lateral)


class Translation(NamedTuple):
    sql: str
    """A SELECT whose columns have the `column_names` and `duckdb_type`s of the schema."""
    schema: Schema
    ordered: bool
    """Whether the query ends in ORDER BY."""
    tables: frozenset[str]
    helpers: frozenset[Helper]
    """Each must be installed in the database once before the SQL runs."""


class ExpressionTranslation(NamedTuple):
    sql: str
    """It reads the columns by the `column_names` of the schema."""
    type: DataType
    helpers: frozenset[Helper]
    name: str
    """What a select list would call it."""


class Examination(NamedTuple):
    schema: Schema
    tables: frozenset[str]
    sources: list[dict[Stored, bool]]
    """For each column, those that its values come from, and whether they arrive unchanged."""
    conditions: list[Stored]
    """The columns that choose, group or sort the rows."""


def examine(query: exp.Expr, tables: Mapping[str, Table], settings: Settings, traces: bool) -> Examination:
    """Checks as `translate` does. Without `traces`, it finds no sources and no conditions."""
    scope = _root(tables, settings)
    trace = scope.analysis.trace = Trace() if traces else None
    with _checked(query, is_parsed=query.meta_get("origin") is not None):
        columns = translate_query(query, scope).columns
    return Examination(
        Schema(tuple(Field(column.name, column.type) for column in columns)),
        frozenset(scope.analysis.tables_read),
        [trace.sources([column.sql]) for column in columns] if trace else [],
        list(trace.sources(trace.conditions)) if trace else [],
    )


def translate(query: exp.Expr, tables: Mapping[str, Table], settings: Settings) -> Translation:
    """Checks every name and type on the way. The keys of `tables` are in lower case."""
    scope = _root(tables, settings)
    with _checked(query):
        relation = translate_query(query, scope)
    for column in relation.columns:
        _check_result(column.name, column.type, query)
    schema = Schema(tuple(Field(column.name, column.type) for column in relation.columns))
    outputs = ", ".join(
        f"CAST({column.sql} AS {duckdb_type(column.type)}) AS {quote_name(name)}"
        for column, name in zip(relation.columns, column_names(schema), strict=True)
    )
    sql = _plannable(f"SELECT {outputs} FROM {relation.sql}", query)
    return Translation(
        sql, schema, _is_ordered(query), frozenset(scope.analysis.tables_read), helpers_in(sql)
    )


def place_of_failure(
    message: str, query: exp.Expr, tables: Mapping[str, Table], settings: Settings
) -> Span | None:
    """Where the expression was typed that has failed with that message, if it is in this translated query."""
    if not (tag := tag_of(message)):
        return None
    scope = _root(tables, settings)
    scope.analysis.sought_tag = tag
    try:
        translate_query(query, scope)
    except SqlError as found:
        return found.span
    return None


def translate_expression(tree: exp.Expr, schema: Schema, settings: Settings) -> ExpressionTranslation:
    """An expression over one row, so without aggregates, windows or generators."""
    root = _root({}, settings)
    columns = [root.analysis.new_column(field.name, field.type) for field in schema]
    expressions = Expressions(root.inner(columns), "this expression")
    with _checked(tree):
        value = expressions.value(tree.unalias())
        name = tree.alias or SelectList(expressions, Stages(root.analysis)).automatic_name(tree, value)
    _check_result(name, value.type, tree)
    sql = _reading(_plannable(value.sql, tree), expressions.read_since(0), columns, schema)
    return ExpressionTranslation(sql, value.type, helpers_in(sql), name)


def _check_result(name: str, data_type: DataType, tree: exp.Expr) -> None:
    if data_type == VARIANT:
        raise Unsupported(f'the variant "{name}" as a result', span_of(tree), "cast it, as in v:id::int")


def _reading(sql: str, read: set[str], columns: list[Column], schema: Schema) -> str:
    """Binds the columns' own names outside the SQL, where no lambda of a rule can hide them."""
    stored = {
        c.sql: quote_name(n) for c, n in zip(columns, column_names(schema), strict=True) if c.sql in read
    }
    if not stored:
        return sql
    if "(SELECT " in sql:
        return f"(SELECT {sql} FROM (SELECT {', '.join(f'{name} AS {own}' for own, name in stored.items())}))"
    return f"invoke(lambda {', '.join(stored)}: {sql}, {', '.join(stored.values())})"


def check_supported(tree: exp.Expr, naming: Sequence[exp.Expr] | None = None) -> None:
    """Finds what can be found without a schema: unknown functions, and wrong numbers of arguments."""
    for node in tree.find_all(exp.Anonymous, bfs=False) if naming is None else naming:
        if type(node) is not exp.Anonymous or (name := node.name.lower()) in GROUPING_FUNCTIONS:
            continue
        with located(node):
            source = node.parent
            is_table = isinstance(source, _TABLE_SOURCES) and not source.args.get("view")
            if not (is_table and is_range(node)):
                arguments = read_call(node).arguments
                overloads(name, None if any(map(star_of, arguments)) else len(arguments))


def _root(tables: Mapping[str, Table], settings: Settings) -> Scope:
    settings = settings if settings.now else replace(settings, now=datetime.now(UTC))
    return Scope(Analysis(tables, settings, translate_query))


@contextmanager
def _checked(tree: exp.Expr, is_parsed: bool = False) -> Iterator[None]:
    """A built tree has not been through the parser's checks."""
    if not is_parsed:
        check_nodes(tree.dfs())
    try:
        yield
    except RecursionError:
        raise SqlError("the SQL nests too deeply", span_of(tree), "split it into steps with WITH") from None


def _plannable(sql: str, tree: exp.Expr) -> str:
    if sql.count("lambda ") > MAX_LAMBDA_DEPTH and lambda_depth(sql) > MAX_LAMBDA_DEPTH:
        raise Unsupported(
            "an expression nested as deeply as this", span_of(tree), "name its parts with aliases"
        )
    return sql


def _is_ordered(node: exp.Expr) -> bool:
    while isinstance(node, exp.Subquery) and not node.args.get("order"):
        node = node.this
    return bool(node.args.get("order"))
