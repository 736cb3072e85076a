"""What a write does to one table, as statements."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sdl.dataobjects.databases.columns import Column
from sdl.dataobjects.databases.dialects.base import Cascade, Database, TableName
from sdl.dataobjects.databases.layout import Layout
from sdl.dataobjects.databases.transfer import Rows


class Batch(NamedTuple):
    columns: Sequence[Column]
    rows: Rows


class TableChange(NamedTuple):
    name: TableName
    layout: Layout
    clears: str | None = None
    """The condition of the rows that go; empty for all."""
    cascades: Sequence[Cascade] = ()
    """The foreign keys that clearing would set off."""
    deletes: Batch | None = None
    updates: Batch | None = None
    inserts: Batch | None = None
    match: str = ""
    """Whether a row of the table is the one that a staged row `s` lists."""
    assigned: Sequence[Column] = ()
    """What the updates set."""
    is_plain: bool = True


class Statement(NamedTuple):
    sql: str
    rows: int | None = None
    """How many it must match."""
    is_script: bool = False
    refusal: str | None = None
    """What it means if it matches another number; otherwise that the rows have been changed."""


class Load(NamedTuple):
    table: TableName
    batch: Batch


class Steps(NamedTuple):
    staging: list[Load]
    removals: list[Statement]
    additions: list[Statement | Load]


def staging_name(table: TableName, role: str) -> TableName:
    return table.beside(f"sdl_tmp_{table.digest}_{role}")


def _guards(database: Database, change: TableChange) -> Iterator[Statement]:
    """An Overwrite puts its own rows back, but not those that have gone with them."""
    for cascade in change.cascades:
        own, referred = (", ".join(map(database.quoted, names)) for names in cascade[1:])
        cleared = change.clears or "1 = 1"
        refers = f"({own}) IN (SELECT {referred} FROM {database.qualified(change.name)} WHERE {cleared})"
        if cascade.table == change.name:
            refers += f" AND CASE WHEN {cleared} THEN 1 ELSE 0 END = 0"
        yield Statement(
            database.limited(f"SELECT 1 FROM {database.qualified(cascade.table)} WHERE {refers}", 1),
            rows=0,
            refusal=f"an Overwrite would delete or change rows of {cascade.table}, through a foreign key",
        )


def steps_of(database: Database, change: TableChange, is_temporary: bool) -> Steps:
    """With `is_temporary`, only this session has to see the staged rows."""
    table, steps = database.qualified(change.name), Steps([], [], [])

    def staged(role: str, batch: Batch) -> str:
        name = staging_name(change.name, role)
        name = TableName(database.temporary_schema or "", name.name) if is_temporary else name
        steps.staging.append(Load(name, batch))
        return database.qualified(name)

    if change.clears is not None:
        steps.removals.extend(_guards(database, change))
        steps.removals.append(
            Statement(f"DELETE FROM {table}" + (change.clears and f" WHERE {change.clears}"))
        )
    if batch := change.deletes:
        sql = database.deleting(table, staged("delete", batch), change.match)
        steps.removals.append(Statement(sql, batch.rows.total))
    if batch := change.updates:
        sql = database.updating(table, staged("update", batch), change.match, change.assigned)
        steps.additions.append(Statement(sql, batch.rows.total))
    if (batch := change.inserts) and is_temporary and change.is_plain:
        steps.additions.append(Load(change.name, batch))
    elif batch:
        names = database.listed(batch.columns)
        select = f"SELECT {names} FROM {staged('insert', batch)}"
        steps.additions.append(Statement(f"INSERT INTO {table} ({names}){database.insert_clause} {select}"))
    return steps
