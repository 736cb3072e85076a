"""CAST: hands each pair of types to the family that knows them."""

from collections.abc import Sequence
from importlib import import_module
from typing import Literal

import msgspec

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.rules.coercion import common_type
from sdl.sql.rules.templates import Sql, failure
from sdl.sql.rules.value import Value, null
from sdl.sql.settings import Settings
from sdl.sql.types import DataType

Mode = Literal["ansi", "legacy", "try"]
"""TRY_CAST has the rules of ANSI mode, but gives null where that fails."""


class Cast(msgspec.Struct, frozen=True):
    """A request to a family's `casts.convert`. The value is no null constant, and has another type."""

    value: Value
    target: DataType
    settings: Settings
    mode: Mode

    def invalid(self, shown: Sql) -> str:
        """SQL for a value that cannot be cast: a failure in ANSI mode, else null."""
        if self.mode != "ansi":
            return "NULL"
        message = f"cannot cast '{{}}' to {self.target}; try_cast gives null for such values"
        return failure(message, shown, operands=[self.value])

    def impossible(self) -> SqlError:
        return SqlError(f"cannot cast {self.value.type} to {self.target}")

    def of(self, value: Value, target: DataType) -> Value:
        """Another cast in the same mode."""
        return cast(value, target, self.settings, self.mode)


def cast(value: Value, target: DataType, settings: Settings, mode: Mode | None = None) -> Value:
    """The result keeps the value's name, as an implicit cast does."""
    if value.type == target:
        return value
    if value.type == t.VOID:
        # It may be no plain null, but a call of raise_error.
        sql = f"CAST({value} AS {duckdb_type(target)})"
        return Value(sql, target, value.name, value.constant, value.label)
    request = Cast(value, target, settings, mode or ("ansi" if settings.ansi else "legacy"))
    if target == t.VOID:
        raise request.impossible()
    if target == t.VARIANT:
        raise Unsupported(f"a cast of {value.type} to variant", hint="use parse_json")
    result: Sql = import_module(f"sdl.sql.functions.{_family(value.type, target)}.casts").convert(request)
    if value.constant is None:
        result = null(target)
    if isinstance(result, Value):
        return Value(result.sql, target, value.name, result.constant, value.label)
    return Value(result, target, value.name, label=value.label)


def _family(source: DataType, target: DataType) -> str:
    if t.is_nested(source) or t.is_nested(target) or source == t.VARIANT:
        return "collections"
    if t.is_temporal(source) or t.is_temporal(target):
        return "datetimes"
    return "strings" if t.BINARY in (source, target) else "numbers"


def unify(values: Sequence[Value], settings: Settings, what: str) -> list[Value]:
    """The values in their common type. `what` names them in the error if they have none."""
    common = common_type((value.type for value in values), settings.ansi)
    if common is None:
        found = ", ".join(dict.fromkeys(str(value.type) for value in values))
        raise SqlError(f"{what} have no common type: {found}", hint="add a CAST")
    return [cast(value, common, settings) for value in values]
