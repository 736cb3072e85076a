"""One writer at a time for a table, which first settles what a dead one has left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from sdl.context import Context
from sdl.dataobjects.databases.catalog import Found
from sdl.dataobjects.databases.changes import staging_name
from sdl.dataobjects.databases.commit import Commit, complete
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.dataobjects.databases.ledger import Ledger
from sdl.dataobjects.databases.sessions import Sessions, connected
from sdl.storage import decisions

if TYPE_CHECKING:
    from sdl.dataobjects.databases.table import JdbcTableDataObject


def tombstones_of(table: TableName) -> TableName:
    return table.beside(f"sdl_deletes_v1_{table.digest}")


@contextmanager
def settled(context: Context, table: JdbcTableDataObject) -> Iterator[Found]:
    """Holds the table's lock, once what a dead writer has left is published or removed."""
    Sessions.of(context).join(context, table.connection, creates=True)
    with ExitStack() as held:
        with connected(context, table.connection) as database:
            name = table.find(database).name
            held.enter_context(database.lock(TableName(name.schema.lower(), name.name.lower())))
            found = table.find(database)
            ledger = Ledger(database, found)
            if prepared := ledger.prepared():
                with Commit.of(context, table.connection).apart():
                    if decisions.settle(prepared.decision):
                        complete(database, prepared)
                    ledger.drop(prepared.write_id)
                found = table.find(database)
            if leftovers := staging_tables(found):
                with Commit.of(context, table.connection).apart():
                    drop_tables(database, leftovers)
        yield found


def staging_tables(found: Found) -> list[TableName]:
    starts = tuple(staging_name(table, "").name for table in (found.name, tombstones_of(found.name)))
    return [found.name.beside(name) for name in found.neighbours if name.startswith(starts)]


def drop_tables(database: Database, tables: Sequence[TableName]) -> None:
    for table in tables:
        database.execute(f"DROP TABLE {database.qualified(table)}")
