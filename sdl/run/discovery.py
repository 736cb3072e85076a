"""Config for the tables of a database's schema."""

import re
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

from sdl.config.diagnostics import ConfigError
from sdl.config.model import Text
from sdl.connections.jdbc import JdbcTableConnection
from sdl.context import Context
from sdl.dataobjects.databases.catalog import find_schema, stored_name
from sdl.dataobjects.databases.columns import schema_of
from sdl.dataobjects.databases.dialects.base import StoredTable, TableName
from sdl.dataobjects.databases.sessions import connected
from sdl.dataobjects.databases.table import JdbcTableDataObject
from sdl.errors import SdlError, TransientError, did_you_mean
from sdl.logs import log
from sdl.run.pipeline import Pipeline
from sdl.run.session import open_context, with_secrets
from sdl.sql.ddl import to_ddl
from sdl.sql.schemas import require_distinct_names
from sdl.transformers.base import view_name

_BOOKKEEPING = re.compile(r"sdl_(writes_v\d+$|deletes_v\d+_|tmp_)")


def discovered(pipeline: Pipeline, connection_id: str, db: str | None, prefix: str) -> dict[str, Any]:
    """By a new ID, a block for each table and view that has none."""
    if pipeline.has_errors:
        raise ConfigError(pipeline.problems)
    pipeline = with_secrets(pipeline, [_connection(pipeline, connection_id)])
    connection = _connection(pipeline, connection_id)
    blocks, views = {}, {view_name(id).lower() for id in pipeline.data_objects}
    with open_context(pipeline, application="sdl discover") as context:
        for table in _new_tables(context, pipeline, connection, Text(db) if db else connection.db):
            stem = re.sub(r"[^A-Za-z0-9_-]+", "_", prefix + table.name.name)
            ids = chain([stem], (f"{stem}_{number}" for number in count(2)))
            id = next(id for id in ids if view_name(id).lower() not in views)
            views.add(view_name(id).lower())
            blocks[id] = _block(connection, table, names_schema=db is not None)
    return blocks


def _connection(pipeline: Pipeline, id: str) -> JdbcTableConnection:
    known = {
        id: found for id, found in pipeline.connections.items() if isinstance(found, JdbcTableConnection)
    }
    if id not in known:
        hint = did_you_mean(id, known) or "define it under connections"
        raise ConfigError([SdlError(f'the config has no JdbcTableConnection "{id}"', hint=hint)])
    return known[id]


def _new_tables(
    context: Context, pipeline: Pipeline, connection: JdbcTableConnection, db: Text | None
) -> Iterator[StoredTable]:
    with connected(context, connection) as database:
        schema = find_schema(database, db)
        names, default = database.tables(schema), database.default_schema() or ""
    known = {
        stored_name(database, found.table.name, names)
        for found in pipeline.data_objects.values()
        if isinstance(found, JdbcTableDataObject)
        and (found.connection_id.id, (found.db or default).lower()) == (connection.id, schema.lower())
    }
    for name in sorted(name for name in names if name not in known and not _BOOKKEEPING.match(name)):
        try:
            with connected(context, connection) as database:
                table = database.describe(TableName(schema, name))
            require_distinct_names(schema_of(table.columns))
        except TransientError:
            raise
        except SdlError as error:
            log.warning("%s is left out: %s", name, error.message)
        else:
            yield table


def _block(connection: JdbcTableConnection, stored: StoredTable, names_schema: bool) -> dict[str, Any]:
    key = sorted((column.key_position, column.name) for column in stored.columns if column.key_position)
    table = {
        **({"db": stored.name.schema} if names_schema else {}),
        "name": stored.name.name,
        **({"primaryKey": [name for _, name in key]} if key else {}),
    }
    return {
        "type": "JdbcTableDataObject",
        "connectionId": str(connection.id),
        "table": table,
        "schemaMin": to_ddl(schema_of(stored.columns)),
    }
