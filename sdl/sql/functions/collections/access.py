"""Fields and subscripts."""

from sdl.errors import did_you_mean
from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.value import Value
from sdl.sql.types import StructType


def field_at(struct: Value, index: int) -> Value:
    assert isinstance(struct.type, StructType)
    return Value(f"struct_extract_at({struct}, {index + 1})", struct.type.fields[index].type)


def _shown(call: Call) -> str:
    owner, key = call.args
    return f"{owner.name}.{key.name}"


@rule("[]", "any, any", shown=_shown)
def _subscript(call: Call) -> Value:
    """Both `a.b`, whose key is a string constant, and `a[b]`."""
    owner, key = call.args
    if not isinstance(owner.type, StructType) or not isinstance(key.constant, str):
        raise SqlError(f"{owner.type} has no field {key.name}")
    names = [name.lower() for name in owner.type.names]
    if key.constant.lower() not in names:
        raise SqlError(f'unknown field "{key.constant}"', hint=did_you_mean(key.constant, owner.type.names))
    return field_at(owner, names.index(key.constant.lower()))
