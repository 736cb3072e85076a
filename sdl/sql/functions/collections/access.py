"""Fields, subscripts and sizes."""

from sdl.errors import did_you_mean
from sdl.sql import types as t
from sdl.sql.errors import SqlError, UnknownName
from sdl.sql.functions.collections._parts import each, element_type, field_at, map_type, tightest_type
from sdl.sql.rules.call import Call
from sdl.sql.rules.coercion import converts_implicitly
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import failure, fill, let
from sdl.sql.rules.value import Value, null
from sdl.sql.types import ArrayType, MapType, StructType

define("array_size", "array -> int", "CAST(len({0}) AS INTEGER)")


@rule("size cardinality", "array|map -> int")
def _size(call: Call) -> str:
    count = "len" if isinstance(call.args[0].type, ArrayType) else "cardinality"
    size = f"CAST({count}({call.args[0]}) AS INTEGER)"
    return size if call.ansi else f"coalesce({size}, CAST(-1 AS INTEGER))"


def _struct_in(call: Call) -> StructType | None:
    """The struct of which the subscript names a field, if it does."""
    owner, key = call.args
    inner = owner.type.element if isinstance(owner.type, ArrayType) else owner.type
    return inner if isinstance(inner, StructType) and isinstance(key.constant, str) else None


def _shown(call: Call) -> str:
    return ("{}.{}" if _struct_in(call) else "{}[{}]").format(*(value.name for value in call.args))


@rule("[]", "any, any", shown=_shown)
def _subscript(call: Call) -> Value:
    """Both `a.b`, whose key is a string constant, and `a[b]`."""
    owner, key = call.args
    if struct := _struct_in(call):
        index = _field_index(struct, key.constant)
        if owner.type == struct:
            return field_at(owner, index)
        return Value(each(owner, lambda item: field_at(item, index)), ArrayType(struct.fields[index].type))
    if isinstance(owner.type, MapType) and converts_implicitly(key.type, owner.type.key, call.ansi):
        return _value_at(owner, call.cast(key, owner.type.key))
    if isinstance(owner.type, ArrayType) and key.type in (*t.INTEGRALS, t.VOID):
        return _from_zero(owner, call.cast(key, t.INT, "legacy"), call.ansi)
    if owner.type == t.VOID:
        return null()
    raise SqlError(f"{owner.type} has no field or element {key.name}")


def _field_index(struct: StructType, name: str) -> int:
    found = struct.positions(name)
    if not found:
        hint = did_you_mean(name, struct.names) or f"the fields are {', '.join(struct.names)}"
        raise UnknownName(f'unknown field "{name}"', hint=hint)
    if len(found) > 1:
        raise SqlError(f'{struct} has several fields named "{name}"')
    return found[0]


def _value_at(owner: Value, key: Value) -> Value:
    kind = map_type(owner)
    return (
        null(kind.value)
        if t.VOID in (kind.key, kind.value)
        else Value(f"map_extract_value({owner}, {key})", kind.value)
    )


def _checked(array: Value, index: Value, is_outside: str, element: str, instead: str) -> Value:
    def body(*names: str) -> str:
        message = f"index {{}} is outside an array of {{}} elements; {instead} gives null for it"
        outside = failure(message, names[1], f"len({names[0]})")
        return f"(CASE WHEN {is_outside.format(*names)} THEN {outside} ELSE {element.format(*names)} END)"

    return Value(let([array, index], body), element_type(array))


def _from_zero(array: Value, index: Value, strict: bool) -> Value:
    # DuckDB counts from 1, and has no element at 0.
    element = "list_extract({0}, greatest(CAST({1} AS BIGINT) + 1, 0))"
    is_outside = "len({0}) <= {1} OR ({1} < 0 AND {0} IS NOT NULL)"
    if isinstance(index.constant, int) and index.constant >= 0:
        element, is_outside = f"list_extract({{0}}, {index.constant + 1})", "len({0}) <= {1}"
    if strict:
        return _checked(array, index, is_outside, element, "get()")
    return Value(element.format(array, index), element_type(array))


@rule("get", "array, int")
def _get(call: Call) -> Value:
    return _from_zero(call.args[0], call.args[1], strict=False)


@rule("element_at try_element_at", "array|map, any")
def _element_at(call: Call) -> Value:
    owner, key = call.args
    if isinstance(owner.type, MapType):
        common = tightest_type(owner.type.key, key.type, call.ansi)
        if common is None:
            raise SqlError(f"{owner.type} has no keys of type {key.type}")
        return _value_at(call.cast(owner, MapType(common, owner.type.value)), call.cast(key, common))
    if key.type not in (t.TINYINT, t.SMALLINT, t.INT):
        raise SqlError(f"the index of {call.name} must be int, not {key.type}")
    element = "list_extract({0}, {1})"
    if not (key.is_constant and key.constant):
        zero = failure(f"{call.name} counts from 1, so the index cannot be 0")
        element = f"CASE WHEN {{1}} = 0 AND {{0}} IS NOT NULL THEN {zero} ELSE {element} END"
    if call.may_fail:
        return _checked(owner, key, "len({0}) < abs(CAST({1} AS BIGINT))", element, "try_element_at()")
    return Value(fill(element, owner, key), element_type(owner))
