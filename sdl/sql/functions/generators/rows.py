"""A generator's rule gives SQL for a list with an item for each row, and a struct type for the columns.

The items are plain values if there is one column, and structs otherwise.
"""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value, null
from sdl.sql.types import ArrayType, Field, MapType, StructType


def _columns(**data_types: t.DataType) -> StructType:
    return StructType(tuple(Field(name, data_type) for name, data_type in data_types.items()))


def _collection(call: Call) -> tuple[str, ArrayType | MapType]:
    value = call.args[0]
    if not isinstance(call.written[0].type, ArrayType | MapType):
        raise SqlError(f"{call.name} takes an array or a map, not {call.written[0].type}")
    assert isinstance(value.type, ArrayType | MapType)
    return value.sql if isinstance(value.type, ArrayType) else f"map_entries({value})", value.type


@rule("explode explode_outer", "array|map", kind="generator")
def _explode(call: Call) -> Value:
    items, kind = _collection(call)
    if isinstance(kind, ArrayType):
        return Value(items, _columns(col=kind.element))
    return Value(items, _columns(key=kind.key, value=kind.value))


@rule("posexplode posexplode_outer", "array|map", kind="generator")
def _posexplode(call: Call) -> Value:
    items, kind = _collection(call)
    template = "list_transform({0}, lambda x, i: {{'pos': CAST(i - 1 AS INTEGER), {fields}}})"
    if isinstance(kind, ArrayType):
        return Value(fill(template, items, fields="'col': x"), _columns(pos=t.INT, col=kind.element))
    sql = fill(template, items, fields="'key': x['key'], 'value': x['value']")
    return Value(sql, _columns(pos=t.INT, key=kind.key, value=kind.value))


@rule("inline inline_outer", "array", kind="generator")
def _inline(call: Call) -> Value:
    items, kind = _collection(call)
    if not isinstance(kind, ArrayType) or not isinstance(kind.element, StructType):
        raise SqlError(f"{call.name} takes an array of structs, not {kind}")
    if len(kind.element.fields) == 1:
        items = f"list_transform({items}, lambda x: struct_extract_at(x, 1))"
    return Value(items, kind.element)


def _listed(rows: list[list[Value]], prefix: str) -> Value:
    fields = _columns(**{f"{prefix}{index}": value.type for index, value in enumerate(rows[0])})
    if len(rows[0]) == 1:
        return Value(f"[{', '.join(row[0].sql for row in rows)}]", fields)
    structs = (", ".join(f"c{index} := {value}" for index, value in enumerate(row)) for row in rows)
    return Value(f"[{', '.join(f'struct_pack({struct})' for struct in structs)}]", fields)


@rule("stack", "const exact int, any, any...", kind="generator")
def _stack(call: Call) -> Value:
    count, values = call.args[0].constant, call.args[1:]
    if count is None or not 0 < count <= 100_000:
        raise SqlError("stack makes 1 to 100,000 rows")
    width = -(-len(values) // count)
    values += [null()] * (count * width - len(values))
    for column in range(width):
        kinds = list(dict.fromkeys(value.type for value in values[column::width] if value.type != t.VOID))
        if len(kinds) > 1:
            raise SqlError(f"column {column + 1} of stack mixes {kinds[0]} and {kinds[1]}", hint="add a CAST")
        values[column::width] = [call.cast(value, (*kinds, t.VOID)[0]) for value in values[column::width]]
    return _listed([values[start : start + width] for start in range(0, len(values), width)], "col")


@rule("json_tuple", "exact string, const exact string, const exact string...", kind="generator")
def _json_tuple(call: Call) -> Value:
    document, *keys = call.args
    return _listed([[call.apply("json:field", document, key) for key in keys]], "c")
