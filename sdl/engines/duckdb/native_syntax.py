"""Checks, from DuckDB's own parse tree, that a text is one SELECT which reads nothing but named tables."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

import duckdb

from sdl.errors import SdlError
from sdl.source import Locator, Span

Node = Mapping[str, Any]

_QUERIES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE")
_RELATIONS = ("BASE_TABLE", "EMPTY", "EXPRESSION_LIST", "JOIN", "PIVOT", "SUBQUERY", "TABLE_FUNCTION")
_RELATION_PARTS = {"SELECT_NODE": ("from_table",), "JOIN": ("left", "right"), "PIVOT": ("source",)}
_TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "repeat", "repeat_row", "unnest")
_BEYOND_THE_ROW = re.compile(
    r"(pg|duckdb|sdl)_\w+|getenv|getvariable|json_serialize_plan|write_log|(next|curr|set)val|setseed|sleep_ms"
    r"|current_(setting|query|database|catalog|schema|connection|transaction)\w*|txid_current|in_search_path"
    r"|format_type|get_block_size|index_key"
)
"""The scalar functions and macros that read or change the database, its settings or the environment."""
_ONE_SELECT = "only one SELECT is allowed here"
_FOLD = str.maketrans(ascii_uppercase, ascii_lowercase)
"""DuckDB ignores the case of ASCII letters only."""


class NativeQuery(NamedTuple):
    text: str
    """Without a closing semicolon."""
    tables: list[tuple[str, Span]]
    """As written. Names given by WITH are not among them."""
    ordered: bool


def place(text: str, locate: Locator, start: int, length: int) -> Span:
    """DuckDB counts bytes."""
    before, within = (len(text.encode()[:end].decode(errors="ignore")) for end in (start, start + length))
    return locate(before, within) if before < len(text) else locate(max(len(text) - 1, 0), len(text))


def error_place(text: str, locate: Locator, report: Mapping[str, str], skipped: int = 0) -> Span:
    """Where the JSON form of an error points, if `skipped` bytes stood before the text."""
    start, length = json.loads(report.get("location") or f"[{report.get('position', skipped)}, 1]")
    return place(text, locate, max(start - skipped, 0), length)


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"enable_external_access": False, "autoload_known_extensions": False})


def parse_native(text: str, locate: Locator) -> NativeQuery:
    whole = locate(0, len(text))
    if "\0" in text:
        raise SdlError("the SQL holds a NUL character", whole, "write chr(0)")
    try:
        with _parser().cursor() as cursor:
            [(serialized,)] = cursor.execute("SELECT json_serialize_sql(?)", [text]).fetchall()
        parsed = json.loads(serialized)
    except (RecursionError, duckdb.Error) as error:
        raise SdlError("the SQL nests too deeply", whole, "split it into steps with WITH") from error
    if parsed["error"] and "Only SELECT" not in parsed["error_message"]:
        raise SdlError(parsed["error_message"], error_place(text, locate, parsed))
    if parsed["error"] or len(parsed["statements"]) != 1:
        hint = "a PIVOT must list its values with IN (...)" if re.search(r"(?i)\bpivot", text) else None
        raise SdlError(_ONE_SELECT, whole, hint)
    root = parsed["statements"][0]["node"]
    tables = []
    for node, defined, is_relation in _nodes(root):
        start = node.get("query_location", 0)
        if problem := _problem(node, is_relation):
            span = place(text, locate, start, node.get("query_location_length", 1))
            raise SdlError(problem, span, "a query reads only its inputs, by their names")
        if node.get("type") == "BASE_TABLE" and node["table_name"].translate(_FOLD) not in defined:
            tables.append((node["table_name"], place(text, locate, start, node["query_location_length"])))
    ordered = any(modifier["type"] == "ORDER_MODIFIER" for modifier in root["modifiers"])
    encoded = text.encode()
    ends = [at for at, _ in duckdb.tokenize(text) if encoded[at : at + 1] == b";"]
    body = bytearray(encoded)
    for at in ends:
        body[at] = ord(" ")
    return NativeQuery(body.decode(), tables, ordered)


def _nodes(root: Node) -> Iterator[tuple[Node, frozenset[str], bool]]:
    """Each node, with the names that WITH has defined there, and whether it stands in FROM."""
    pending: list[tuple[Any, frozenset[str], bool]] = [(root, frozenset(), False)]
    while pending:
        node, defined, is_relation = pending.pop()
        if isinstance(node, list):
            pending += [(item, defined, False) for item in reversed(node)]
        elif isinstance(node, dict):
            yield node, defined, is_relation
            for cte in node.get("cte_map", {}).get("map", ()):
                pending.append((cte["value"], defined, False))
                defined |= {cte["key"].translate(_FOLD)}
            kind = str(node.get("type"))
            for key, part in node.items():
                recurs = kind == "RECURSIVE_CTE_NODE" and key == "right"
                names = defined | {node["cte_name"].translate(_FOLD)} if recurs else defined
                if key != "cte_map":
                    pending.append((part, names, key in _RELATION_PARTS.get(kind, ())))


def _problem(node: Node, is_relation: bool) -> str | None:
    kind = str(node.get("type"))
    if (kind.endswith("_NODE") and kind not in _QUERIES) or (is_relation and kind not in _RELATIONS):
        return _ONE_SELECT
    if kind == "BASE_TABLE" and len(path := node["qualified_name"]["path"]) > 1:
        return f'"{".".join(path)}" is no input of this query'
    if kind == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "")
        return None if name.lower() in _TABLE_FUNCTIONS else f"the table function {name} is not allowed"
    if node.get("class") == "PARAMETER":
        return "a query has no parameters; use %{key} with options"
    if _BEYOND_THE_ROW.fullmatch(node.get("function_name", "").lower()):
        return f"the function {node['function_name']} is not allowed"
    return None
