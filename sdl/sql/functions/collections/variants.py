"""The type variant, held as JSON in the form in which Spark writes it. It cannot leave a query."""

from sdl.sql import types as t
from sdl.sql.ddl import DdlError, parse_type
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.collections._parts import each
from sdl.sql.functions.collections._variant_paths import read_variant_path
from sdl.sql.rules.call import Call
from sdl.sql.rules.casts import Cast
from sdl.sql.rules.helpers import arrow_function
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import failure, let, refusal
from sdl.sql.rules.value import Value

_NOTE = "Slower than from_json. A variant is no result: cast it, or a part, to a plain type or an array."
_PARSE = arrow_function(f"{__package__}._variant_fallbacks:variant_of")
_PART = arrow_function(f"{__package__}._variant_fallbacks:variant_part")
_MEMBERS = arrow_function(
    f"{__package__}._variant_fallbacks:variant_members", "STRUCT(pos INTEGER, key VARCHAR, value VARCHAR)[]"
)


@rule("parse_json try_parse_json", "string", note=_NOTE)
def _parse_json(call: Call) -> Value:
    return Value(_PARSE(call.args[0], call.name == "parse_json"), t.VARIANT)


@rule("is_variant_null", "variant -> boolean")
def _is_variant_null(call: Call) -> str:
    return f"({call.args[0]} IS NOT DISTINCT FROM 'null')"


@rule("variant_get try_variant_get", "variant, const string, const string?", shown="{name}({0}, {1})")
def _variant_get(call: Call) -> Value:
    variant, path, *wanted = call.args
    if path.constant is not None and read_variant_path(path.constant) is None:
        raise SqlError(f'"{path.constant}" is not a path', hint="write one like $.items[0].id")
    part = Value(_PART(variant, path), t.VARIANT)
    if not wanted or str(wanted[0].constant).lower() == "variant":
        return part
    try:
        target = parse_type(wanted[0].constant or "")
    except DdlError as error:
        raise SqlError(f"{call.name}: {error.message}", hint=error.hint) from error
    return call.cast(part, target, "ansi" if call.name == "variant_get" else "try")


@rule("variant_explode variant_explode_outer", "variant", kind="generator")
def _variant_explode(call: Call) -> Value:
    columns = t.StructType((t.Field("pos", t.INT), t.Field("key", t.STRING), t.Field("value", t.VARIANT)))
    return Value(_MEMBERS(call.args[0]), columns)


def from_variant(cast: Cast) -> str:
    target = cast.target
    if t.is_interval(target) or target == t.BINARY or isinstance(target, t.MapType | t.StructType):
        raise Unsupported(f"a cast of a variant to {target}", hint="use from_json")

    def converted(text: str) -> str:
        if isinstance(target, t.ArrayType):
            listed = _MEMBERS(f"CASE WHEN prefix({text}, '[') THEN {text} END")
            items = Value(f"list_transform({listed}, lambda x: x['value'])", t.ArrayType(t.VARIANT))
            result = each(items, lambda item: cast.of(item, target.element).sql)
        else:
            result = _atom(Cast(cast.value, target, cast.settings, "try"), text)
        invalid = failure(f"cannot cast the variant {{}} to {target}; try_variant_get gives null", text)
        checked = f"coalesce({result}, {invalid})" if cast.mode != "try" else result
        return f"(CASE WHEN {text} <> 'null' THEN {checked} END)"

    return let([cast.value], converted)


def _atom(cast: Cast, text: str) -> str:
    def read(sql: str, kind: t.DataType = t.STRING) -> Value:
        return cast.of(Value(sql, kind), cast.target)

    string, double = read(f"json_extract_string({text}, '$')"), f"CAST({text} AS DOUBLE)"
    branches = f"""WHEN prefix({text}, '"') THEN {string}"""
    if cast.target == t.STRING:
        return f"CASE {branches} ELSE {text} END"
    is_number = f"{text} < ':'"
    if cast.target == t.TIMESTAMP:
        branches += f" WHEN {is_number} THEN {refusal('a cast of a number in a variant to timestamp')}"
    elif cast.target not in t.DATETIMES:
        exact = f"split_part({text}, '.', 1)" if cast.target in t.INTEGRALS else text
        is_double = is_number if cast.target == t.BOOLEAN else f"{is_number} AND contains({text}, 'E')"
        truth = read(f"({text} = 'true')", t.BOOLEAN)
        branches += (
            f" WHEN {text} IN ('true', 'false') THEN {truth}"
            f" WHEN {is_double} THEN {read(double, t.DOUBLE)} WHEN {is_number} THEN {read(exact)}"
        )
    return f"CASE {branches} END"
