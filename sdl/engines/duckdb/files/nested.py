"""SQL for the leaves of nested values."""

from collections.abc import Callable, Iterator

from sdl.engines.base import EngineError
from sdl.engines.type_trees import children, leaves
from sdl.sql import types
from sdl.sql.duckdb_names import column_names, quote_name
from sdl.sql.types import ArrayType, DataType, MapType, StructType

Path = tuple[str, ...]

MAX_LIST_DEPTH = 12
"""DuckDB's time and memory for planning double with each lambda inside another."""


def check_depth(schema: StructType) -> None:
    for column in schema:
        if _list_depth(column.type) > MAX_LIST_DEPTH:
            message = f'column "{column.name}" nests arrays and maps more than {MAX_LIST_DEPTH} deep'
            raise EngineError(message, hint="declare a `schema` that has string for the inner part")


def _list_depth(data_type: DataType) -> int:
    within = max((_list_depth(child.type) for child in children(data_type)), default=0)
    return within + isinstance(data_type, ArrayType | MapType)


def leaf_lists(values: str, data_type: DataType, path: Path) -> Iterator[tuple[Path, DataType, str]]:
    """Given a list of values, a list of all that they hold for each leaf."""
    match data_type:
        case ArrayType(element):
            yield from leaf_lists(f"flatten({values})", element, path)
        case MapType(key, value):
            for part, part_type in (("keys", key), ("values", value)):
                yield from leaf_lists(
                    f"flatten(list_transform({values}, lambda x: map_{part}(x)))", part_type, path
                )
        case StructType(fields):
            for position, field in enumerate(fields):
                members = f"list_transform({values}, lambda x: {member('x', position)})"
                yield from leaf_lists(members, field.type, (*path, field.name))
        case _:
            yield path, data_type, values


def member(struct: str, position: int) -> str:
    return f"struct_extract_at({struct}, {position + 1})"


KEY, VALUE = member("x", 0), member("x", 1)
"""Of the map entry `x`."""


def build_struct(source: str, struct: StructType, members: list[str]) -> str:
    named = zip(column_names(struct), members, strict=True)
    packed = ", ".join(f"{quote_name(name)} := {value}" for name, value in named)
    return f"CASE WHEN {source} IS NOT NULL THEN struct_pack({packed}) END"


def build_map(source: str, key: str, value: str) -> str:
    """`key` and `value` are expressions over `KEY` and `VALUE`."""
    return (
        f"map_from_entries(list_transform(map_entries({source}), lambda x: {{key: {key}, value: {value}}}))"
    )


def map_leaves(
    text: str, data_type: DataType, path: Path, convert: Callable[[str, Path, DataType], str]
) -> str:
    """A value of the type from one of the same structure whose leaves are strings."""
    if all(leaf == types.STRING for leaf in leaves(data_type)):
        return text
    match data_type:
        case ArrayType(element):
            return f"list_transform({text}, lambda x: {map_leaves('x', element, path, convert)})"
        case MapType(key, value):
            return build_map(
                text, map_leaves(KEY, key, path, convert), map_leaves(VALUE, value, path, convert)
            )
        case StructType(fields):
            members = [
                map_leaves(member(text, position), field.type, (*path, field.name), convert)
                for position, field in enumerate(fields)
            ]
            return build_struct(text, data_type, members)
    return convert(text, path, data_type)
