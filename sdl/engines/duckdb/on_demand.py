"""Frames whose rows are fetched for each query, with just the columns and rows that it needs.

DuckDB's optimizer tells which: the query is planned over empty tables, and the plan shows what was pushed
into their scans. What is not understood there only makes the demand wider.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, cast

import duckdb

from sdl.engines.demand import Comparison, Condition, Demand, Operator, Value, all_of, any_of
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.logs import log
from sdl.sql.duckdb_names import column_names, duckdb_type, quote_name
from sdl.sql.types import Schema

Node = Mapping[str, Any]
_OPERATORS: Mapping[str, Operator] = {
    "COMPARE_EQUAL": "IN",
    "COMPARE_IN": "IN",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "OPERATOR_IS_NULL": "IS NULL",
    "OPERATOR_IS_NOT_NULL": "IS NOT NULL",
    "LEGACY_IS_NULL": "IS NULL",
    "LEGACY_IS_NOT_NULL": "IS NOT NULL",
    "LEGACY_IN_FILTER": "IN",
}
# The first would see that the tables are empty; the others scan a table twice.
_PLAIN_PLANS = "SET disabled_optimizers = 'statistics_propagation, late_materialization, row_group_pruner'"


class OnDemandFrame(DuckFrame):
    def __init__(
        self, schema: Schema, fetch: Callable[[Demand], DuckFrame], session: Session, planner: Session
    ) -> None:
        super().__init__("", schema)
        self._fetch, self._session, self._planner = fetch, session, planner

    def sql_within(self, lineage: Sequence[DuckFrame], memo: dict[object, Any]) -> str:
        if Demand not in memo:
            memo[Demand] = demands_of(self._planner, lineage)
        demand = memo[Demand].get(self.name)
        columns = ", ".join(
            name if demand and field.name in demand.columns else f"NULL::{duckdb_type(field.type)} AS {name}"
            for name, field in zip(map(quote_name, column_names(self.schema)), self.schema, strict=True)
        )
        if demand is None:
            return f"SELECT {columns} WHERE false"
        fetched = self._fetch(demand)
        self.diagnose = fetched.diagnose
        with self._session.cursor(fetched):  # Installs its helpers.
            return f"SELECT {columns} FROM ({fetched.full_sql()})"


def demands_of(planner: Session, lineage: Sequence[DuckFrame]) -> dict[str, Demand]:
    """By the frame's name. One that the query never scans has none."""
    remote = {step.name: step.schema for step in lineage if isinstance(step, OnDemandFrame)}
    plan = _plan(planner, lineage)
    if plan["error"]:
        log.debug("Nothing is pushed down: %s", plan["error_message"])
        return {name: Demand(tuple(schema.names)) for name, schema in remote.items()}
    scans = defaultdict(list)
    for scan, limit in _scans(plan["plans"][0], None):
        if (name := scan.get("function_data", {}).get("table")) in remote:
            scans[name].append(_demand(scan, remote[name].names, limit))
    return {
        name: Demand(
            tuple(c for c in remote[name].names if any(c in demand.columns for demand in demands)),
            any_of(demand.condition for demand in demands),
            demands[0].limit if len(demands) == 1 else None,
        )
        for name, demands in scans.items()
    }


def _plan(planner: Session, lineage: Sequence[DuckFrame]) -> Node:
    steps = [step for step in lineage if step.inputs]
    with_steps = "WITH " + ", ".join(f"{step.name} AS ({step.sql})" for step in steps) if steps else ""
    helpers = [helper for step in steps for helper in step.helpers]
    with planner.cursor(DuckFrame("", Schema(()), helpers=helpers)) as cursor:
        cursor.execute(_PLAIN_PLANS)
        try:
            for source in (step for step in lineage if not step.inputs):
                named = zip(column_names(source.schema), source.schema, strict=True)
                columns = ", ".join(f"{quote_name(name)} {duckdb_type(f.type)}" for name, f in named)
                cursor.execute(f"CREATE TEMP TABLE {source.name} ({columns})")
        except duckdb.Error as error:
            return {"error": True, "error_message": str(error)}
        explain = "SELECT json_serialize_plan(?, optimize := true, skip_null := true)"
        [(text,)] = cursor.execute(explain, [f"{with_steps} FROM {lineage[-1].name}"]).fetchall()
    return cast(Node, json.loads(text))


def _scans(node: Node, limit: int | None) -> Iterator[tuple[Node, int | None]]:
    """Each with the limit that applies to it directly."""
    if node["type"] == "LOGICAL_GET":
        yield node, limit
    if node["type"] == "LOGICAL_LIMIT":
        is_plain = (node["limit_val"]["type"], node["offset_val"]["type"]) == ("CONSTANT_VALUE", "UNSET")
        limit = node["limit_val"]["constant_integer"] if is_plain else None
    elif node["type"] != "LOGICAL_PROJECTION":
        limit = None
    for child in node.get("children", ()):
        yield from _scans(child, limit)


def _demand(scan: Node, names: Sequence[str], limit: int | None) -> Demand:
    # A position past the last column is the row's number.
    columns = [names[c["index"]] if c["index"] < len(names) else "" for c in scan["column_indexes"]]
    single, multiple = (scan["table_filters"].get(key, ()) for key in ("filters", "multi_column_filters"))
    conditions = [_condition(entry["value"], [columns[entry["key"]]]) for entry in single]
    conditions += [_condition(entry, [columns[at] for at in entry["column_indexes"]]) for entry in multiple]
    return Demand(tuple(filter(None, columns)), all_of(conditions), None if single or multiple else limit)


def _condition(node: Node, columns: Sequence[str]) -> Condition:
    """Of a table filter, or of an expression within one."""
    if inner := node.get("expr") or node.get("child_filter"):
        return _condition(inner, columns)
    kind = node.get("comparison_type") or node.get("filter_type") or node["type"]
    children: Sequence[Node] = node.get("child_filters") or node.get("children") or []
    if kind.endswith(("CONJUNCTION_AND", "CONJUNCTION_OR")):
        return (all_of if kind.endswith("AND") else any_of)(_condition(child, columns) for child in children)
    if kind not in _OPERATORS:
        return None
    if "filter_type" in node:
        column, constants = columns[0], [node["constant"]] if "constant" in node else node.get("values", ())
    elif children[0]["type"] == "BOUND_REF" and all(c["type"] == "VALUE_CONSTANT" for c in children[1:]):
        column, constants = columns[children[0]["index"]], [child["value"] for child in children[1:]]
    else:
        return None
    try:
        return Comparison(column, _OPERATORS[kind], tuple(map(_value, constants)))
    except (KeyError, OverflowError):
        return None


def _value(constant: Node) -> Value:
    """Raises for a null, a time that Python lacks, and a type whose comparisons differ between systems."""
    value, kind = constant["value"], constant["type"]["id"]
    if kind in ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "VARCHAR"):
        return cast(Value, value)
    if kind == "DECIMAL":
        unscaled = value if isinstance(value, int) else (value["upper"] << 64) + value["lower"]
        return Decimal(f"{unscaled}e-{constant['type']['type_info']['scale']}")
    if kind == "DATE":
        return date(1970, 1, 1) + timedelta(days=value)
    if kind in ("TIMESTAMP", "TIMESTAMP WITH TIME ZONE"):
        return datetime(1970, 1, 1) + timedelta(microseconds=value)
    raise KeyError(kind)
