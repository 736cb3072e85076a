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
    result: str
    """A DuckDB type."""

    def __call__(self, *arguments: object) -> str:
        """SQL that calls it."""
        return f"{self.name}({', '.join(map(str, arguments))})"

    def install(self, connection: "DuckDBPyConnection") -> None:
        module, name = self.implementation.split(":")

        def function(*columns: Any) -> Any:
            return getattr(import_module(module), name)(*columns)

        options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
        connection.create_function(self.name, function, None, connection.sqltype(self.result), **options)


def arrow_function(implementation: str, result: str = "VARCHAR", variant: object = "") -> Helper:
    """Declares a helper. It gets a column for each argument, of any type and with its nulls.

    A `variant` tells apart helpers that share an implementation.
    """
    helper = Helper(f"sdl_{implementation.rpartition(':')[2]}{variant}", implementation, result)
    if _HELPERS.setdefault(helper.name, helper) != helper:
        raise ValueError(f"two helpers are named {helper.name}")
    return helper


def helpers_in(sql: str) -> frozenset[Helper]:
    return frozenset(_HELPERS[name] for name in _NAME.findall(sql) if name in _HELPERS)
