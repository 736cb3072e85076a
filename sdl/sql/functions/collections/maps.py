"""Maps. As in Spark, a null key or a repeated one fails the query."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import (
    check_comparable,
    each,
    element_type,
    entries_of,
    keys_of,
    map_type,
    values_of,
)
from sdl.sql.rules.call import Call
from sdl.sql.rules.coercion import wider_type
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value, constant
from sdl.sql.types import MapType, StructType

rule("map_keys", "map")(lambda call: keys_of(call.args[0]))
rule("map_values", "map")(lambda call: values_of(call.args[0]))
rule("map_entries", "map")(lambda call: entries_of(call.args[0]))


@rule("map_contains_key", "map, any -> boolean")
def _contains_key(call: Call) -> str:
    keys, key = keys_of(call.args[0]), call.args[1]
    if key.type == t.VOID or not wider_type(element_type(keys), key.type, call.ansi, strings=False):
        raise SqlError(f"{call.args[0].type} has no keys of type {key.type}")
    return call.apply("array_contains", keys, key).sql


@rule("map_from_arrays", "array, array")
def _from_arrays(call: Call) -> Value:
    keys, values = call.args
    check_comparable(element_type(keys), "the keys of a map")
    return Value(f"map({keys}, {values})", MapType(element_type(keys), element_type(values)))


@rule("map_from_entries", "array")
def _from_entries(call: Call) -> Value:
    entry = element_type(call.args[0])
    if not isinstance(entry, StructType) or len(entry.fields) != 2:
        raise SqlError(f"map_from_entries takes an array of structs of two fields, not {call.args[0].type}")
    key, value = entry
    check_comparable(key.type, "the keys of a map")
    sql = fill("CASE WHEN list_count({0}) = len({0}) THEN map_from_entries({0}) END", call.args[0])
    return Value(sql, MapType(key.type, value.type))


@rule("map_concat", "map...")
def _concat(call: Call) -> Value:
    if not call.args:
        return Value("CAST(map() AS MAP(VARCHAR, VARCHAR))", MapType(t.STRING, t.STRING))
    maps = call.unify(call.args)
    return Value(f"map_from_entries({' || '.join(entries_of(one).sql for one in maps)})", map_type(maps[0]))


@rule(
    "str_to_map",
    "string, const string=',', const string=':' -> map<string,string>",
    note="The delimiters must be literals.",
)
def _from_text(call: Call) -> str:
    text, between, within = call.args

    def entry(pair: Value) -> str:
        parts = call.apply("split", pair, within, constant(2, t.INT))
        return fill("struct_pack(k := list_extract({0}, 1), v := list_extract({0}, 2))", parts)

    if within.constant is None:
        return "CAST(NULL AS MAP(VARCHAR, VARCHAR))"
    return f"map_from_entries({each(call.apply('split', text, between), entry)})"
