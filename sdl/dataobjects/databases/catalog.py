"""Finds a table by the name that a config gives it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sdl.config.model import Text
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.errors import SdlError, did_you_mean


class Found(NamedTuple):
    name: TableName
    """As it is stored, or as it would be created."""
    neighbours: Sequence[str]
    """The tables of its schema."""

    @property
    def exists(self) -> bool:
        return self.name.name in self.neighbours


def find_schema(database: Database, given: Text | None) -> str:
    if given is None:
        if default := database.default_schema():
            return default
        raise SdlError(
            "the login has no default schema", database.config.url.span, "set db on the connection"
        )
    schemas = database.schemas()
    if found := stored_name(database, given, schemas):
        return found
    own = sorted(name for name in schemas if not name.startswith(("pg_", "information_schema")))
    hint = did_you_mean(given, own) or f"db names a SQL schema; there are {', '.join(own[:10])}"
    raise SdlError(f'the database {database.address} has no schema "{given}"', given.span, hint)


def find_table(database: Database, schema: Text | None, name: Text) -> Found:
    stored_schema = find_schema(database, schema)
    tables = database.tables(stored_schema)
    stored = stored_name(database, name, tables) or _within_quotes(name) or database.new_name(name)
    return Found(TableName(stored_schema, str(stored)), tables)


def _within_quotes(name: str) -> str | None:
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] and name[0] in '"`' else None


def stored_name(database: Database, given: Text, names: Sequence[str]) -> str | None:
    """Letter case counts only within quotes, and where two names differ in nothing else."""
    exact = _within_quotes(given)
    if (exact or given) in names:
        return exact or str(given)
    alike = [] if exact else [name for name in names if name.lower() == given.lower()]
    if len(alike) > 1 and database.folded(given) not in alike:
        raise SdlError(
            f'"{given}" could be {" or ".join(alike)}', given.span, "write it in its exact letter case"
        )
    return database.folded(given) if len(alike) > 1 else next(iter(alike), None)
