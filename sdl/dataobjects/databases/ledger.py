"""A small table in a target's schema, with a row for each write, added in the write's own transaction.

It tells after a crash whether a write was committed. A write that is prepared has a row too, which holds
the statements that publish it. So has the latest stamp of each incremental state, with a digest of
the table and the key as its `target`, and the moment as its `write_id`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from sdl.dataobjects.databases.catalog import Found
from sdl.dataobjects.databases.changes import Statement
from sdl.dataobjects.databases.dialects.base import Database
from sdl.sql import types
from sdl.storage.stamps import Stamp

NAME = "sdl_writes_v1"
_KEPT = 1000
"""Writes of each table."""


class Prepared(NamedTuple):
    write_id: str
    decision: str
    statements: Sequence[Statement]


class Ledger:
    """The rows of one table."""

    def __init__(self, database: Database, found: Found) -> None:
        self._database, self._table = database, found.name
        self._sql = database.qualified(found.name.beside(NAME))
        self._own = f"target = '{found.name.digest}'"
        self.exists = NAME in found.neighbours

    def create(self) -> None:
        """Outside a transaction."""
        database = self._database
        text, number = (database.new_column("", kind).declared for kind in (types.STRING, types.BIGINT))
        try:
            if not self.exists:
                database.execute(
                    f"CREATE TABLE {self._sql} (target VARCHAR(15) NOT NULL, write_number {number} NOT NULL, "
                    f"write_id VARCHAR(32) NOT NULL, table_name {text}, decision {text}, statements {text}, "
                    "PRIMARY KEY (target, write_number))"
                )
        except database.errors as error:
            database.rollback()
            if NAME not in database.tables(self._table.schema):  # Or another writer was quicker.
                failure = database.explained(error)
                failure.hint = f"sdl notes its writes in the table {NAME}; let the user create and change it"
                raise failure from error
        self.exists = True

    def _rows(self, columns: str, condition: str, target: str | None = None) -> list[tuple[str, ...]]:
        if not (self.exists and self._database.may_read(self._table.beside(NAME))):
            return []
        own = f"target = '{target}'" if target else self._own
        return self._database.rows(f"SELECT {columns} FROM {self._sql} WHERE {own} AND {condition}")

    def _stamp_target(self, key: str) -> str:
        return self._table.beside(f"{self._table.name}\0{key}").digest

    def stamped_at(self, key: str) -> int | None:
        rows = self._rows("write_id", "write_number = 0", self._stamp_target(key))
        return int(rows[0][0]) if rows else None

    def stamping(self, stamp: Stamp) -> list[Statement]:
        """Empty if the user has no right to, as PostgreSQL can do without a ledger."""
        if not self._database.may_keep(self._table.beside(NAME), self.exists):
            return []
        target, name = self._stamp_target(stamp.key), self._database.text(self._table.name)
        add = Statement(
            f"INSERT INTO {self._sql} VALUES ('{target}', 0, '{stamp.moment}', {name}, NULL, NULL)"
        )
        if self.stamped_at(stamp.key) is None:  # Deleting no row would lock a gap that other writers need.
            return [add]
        return [Statement(f"DELETE FROM {self._sql} WHERE target = '{target}' AND write_number = 0"), add]

    def has(self, write_id: str) -> bool:
        return bool(self._rows("1", f"write_id = {self._database.text(write_id)} AND decision IS NULL"))

    def prepared(self) -> Prepared | None:
        for write_id, decision, statements in self._rows(
            "write_id, decision, statements", "decision IS NOT NULL"
        ):
            return Prepared(write_id, decision, msgspec.json.decode(statements, type=list[Statement]))
        return None

    def noting(self, write_id: str, prepared: Prepared | None = None) -> list[Statement]:
        text = self._database.text
        [(last,)] = self._rows("max(write_number)", "1 = 1") or [("0",)]
        number = int(last or 0) + 1
        rest = "NULL, NULL"
        if prepared:
            statements = msgspec.json.encode(prepared.statements, enc_hook=str).decode()
            rest = f"{text(prepared.decision)}, {text(statements)}"
        values = f"'{self._table.digest}', {number}, '{write_id}', {text(self._table.name)}, {rest}"
        return [
            Statement(f"DELETE FROM {self._sql} WHERE {self._own} AND write_number <= {number - _KEPT}"),
            Statement(f"INSERT INTO {self._sql} VALUES ({values})"),
        ]

    def _still_prepared(self, write_id: str) -> str:
        return f"{self._own} AND write_id = {self._database.text(write_id)} AND decision IS NOT NULL"

    def claiming(self, write_id: str) -> Statement:
        """It matches no row if another session has published the write."""
        update = f"UPDATE {self._sql} SET decision = NULL, statements = NULL"
        return Statement(f"{update} WHERE {self._still_prepared(write_id)}", 1)

    def drop(self, write_id: str) -> None:
        self._database.execute(f"DELETE FROM {self._sql} WHERE {self._still_prepared(write_id)}")
