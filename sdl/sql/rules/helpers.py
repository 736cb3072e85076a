"""Functions that DuckDB lacks, as Python over Arrow arrays: the last resort of a rule."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_NAME = re.compile(r"sdl_\w+(?=\()")
_HELPERS: dict[str, "Helper"] = {}


class Helper(msgspec.Struct, frozen=True):
    name: str
    implementation: str
    """`module:function`, imported, and pyarrow with it, only when a row needs it."""
    parameters: tuple[str, ...] | None
    result: str
    sees_nulls: bool

    def __str__(self) -> str:
        return self.name

    def install(self, connection: "DuckDBPyConnection") -> None:
        module, name = self.implementation.split(":")

        def function(*columns: Any) -> Any:
            return getattr(import_module(module), name)(*columns)

        options: dict[str, Any] = {
            "type": "arrow",
            "null_handling": "special" if self.sees_nulls else "default",
        }
        parameters: Any = self.parameters and [connection.sqltype(name) for name in self.parameters]
        connection.create_function(
            self.name, function, parameters, connection.sqltype(self.result), **options
        )


def arrow_function(
    implementation: str,
    parameters: list[str] | None,
    result: str,
    *,
    sees_nulls: bool = False,
    variant: object = "",
) -> str:
    """Declares a helper with DuckDB types, and returns the name by which SQL calls it.

    Rows with a null argument give null without reaching it. With `sees_nulls` they do reach it, and it
    may return nulls of its own. Without `parameters` it takes any arguments, as `*columns`. A `variant`
    tells apart helpers that share an implementation.
    """
    name = f"sdl_{implementation.rpartition(':')[2]}{variant}"
    helper = Helper(name, implementation, tuple(parameters) if parameters else None, result, sees_nulls)
    if _HELPERS.setdefault(name, helper) != helper:
        raise ValueError(f"two helpers are named {name}")
    return name


def helpers_in(sql: str) -> frozenset[Helper]:
    return frozenset(_HELPERS[name] for name in _NAME.findall(sql) if name in _HELPERS)
