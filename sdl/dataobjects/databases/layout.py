"""The columns that a table has after a write, and the statements that give it them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.databases.columns import ANY_DECIMAL, Column, schema_of
from sdl.dataobjects.databases.dialects.base import Database, StoredTable, TableName
from sdl.dataobjects.databases.options import JdbcOptions
from sdl.dataobjects.schemas import differences
from sdl.dataobjects.tables.evolution import holds_all
from sdl.sql import types
from sdl.sql.schemas import require_column, united, without
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, Schema

if TYPE_CHECKING:
    from sdl.dataobjects.databases.table import JdbcTableDataObject

_TIMESTAMPS = {types.TIMESTAMP, types.TIMESTAMP_NTZ}


class Layout(NamedTuple):
    columns: Sequence[Column]
    before: Sequence[str] = ()
    """They run before any row changes."""
    after: Sequence[str] = ()
    """They drop columns, by which rows are found until then."""
    is_new: bool = False


def fitted(stored: Schema, wanted: Schema) -> Schema:
    """The wanted columns, in the stored types where those hold their values."""
    pairs = ((field, stored.find(field.name)) for field in wanted)
    return Schema(
        tuple(Field(f.name, own.type) if own and _holds(own.type, f.type) else f for f, own in pairs)
    )


def _holds(stored: DataType, new: DataType) -> bool:
    if isinstance(stored, ArrayType) and isinstance(new, ArrayType):
        return _holds(stored.element, new.element)
    if not (types.is_numeric(stored) and types.is_numeric(new)):
        return {stored, new} <= _TIMESTAMPS
    if stored == ANY_DECIMAL and isinstance(new, DecimalType):
        return new.scale <= ANY_DECIMAL.scale
    if stored == types.DOUBLE and new in types.INTEGRALS:
        return new != types.BIGINT
    return holds_all(stored, new) or (stored != types.DOUBLE and united(stored, new) == stored)


def _new_column(database: Database, field: Field, options: JdbcOptions) -> Column:
    data_type = types.STRING if field.type == types.VOID else field.type
    column = database.new_column(database.new_name(field.name), data_type)
    chosen = (sql for name, sql in options.column_types.items() if name.lower() == field.name.lower())
    return column._replace(declared=next(chosen, column.declared))


def created(database: Database, name: TableName, schema: Schema, options: JdbcOptions) -> Layout:
    for column in options.column_types:
        require_column(schema, column, "createTableColumnTypes column")
    columns = [_new_column(database, field, options) for field in schema]
    return Layout(columns, database.creating(name, columns, options.table_options), is_new=True)


def _altered(
    database: Database, stored: StoredTable, schema: Schema, given: Schema, options: JdbcOptions
) -> Layout:
    """`schema` is what the table is to have, and `given` what the new rows have values for."""
    columns, before, after = [], [], []
    for column in stored.columns:
        field = schema.find(column.name)
        if not (column.is_nullable or column.has_default or given.find(column.name)):
            before += database.allowing_null(stored.name, column)
        if field is None:
            after += database.dropping(stored.name, column)
        elif field.type == column.type:
            columns.append(column)
        else:
            columns.append(_new_column(database, field, options)._replace(name=column.name))
            before += database.retyping(stored.name, column, columns[-1])
    for field in without(schema, (column.name for column in stored.columns)):
        columns.append(_new_column(database, field, options))
        before += database.adding(stored.name, columns[-1])
    return Layout(columns, before, after)


def holding(
    database: Database,
    table: JdbcTableDataObject,
    name: TableName,
    stored: StoredTable | None,
    schema: Schema,
    given: Schema,
) -> Layout:
    if stored is None:
        return created(database, name, schema, table.options)
    return _altered(database, stored, schema, given, table.options)


def after_write(
    database: Database,
    table: JdbcTableDataObject,
    name: TableName,
    stored: StoredTable | None,
    rows: Schema,
    request: WriteRequest,
) -> Layout:
    """Of an Overwrite or an Append, whose rows may leave out the columns that have a default."""
    if stored is None:
        return created(database, name, rows, table.options)
    own = schema_of(stored.columns)
    may_recreate = table.connection.direct_table_overwrite and database.has_transactional_ddl
    replaces_all = request.save_mode.startswith("Overwrite") and not table.virtual_partitions
    if may_recreate and replaces_all and differences(own, fitted(own, rows), exactly=True):
        new = created(database, name, rows, table.options)
        return new._replace(before=[f"DROP TABLE {database.qualified(name)}", *new.before])
    defaults = without(schema_of(column for column in stored.columns if column.has_default), rows.names)
    return _altered(
        database, stored, table.evolved(own, Schema(rows.fields + defaults.fields)), rows, table.options
    )
