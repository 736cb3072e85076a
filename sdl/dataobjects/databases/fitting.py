"""What columns would make of new values: a change of meaning is refused, and one of spelling foreseen."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial

from sqlglot import exp

from sdl.dataobjects.databases.columns import Column, Respelling
from sdl.dataobjects.databases.dialects.base import TableName
from sdl.dataobjects.databases.sessions import connected
from sdl.dataobjects.databases.transfer import Transfer
from sdl.engines.base import Engine, Frame
from sdl.engines.streams import shown
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.parse import parse_query

_GIVEN = "_dl_given"


def require_unharmed(engine: Engine, frame: Frame, columns: Sequence[Column]) -> None:
    at_risk = [(column, column.harm) for column in columns if column.harm]
    if not at_risk:
        return
    values = [build.alias(build.column(column.name), f"c{at}") for at, (column, _) in enumerate(at_risk)]
    named = engine.query(build.select(values, "rows"), {"rows": frame})
    tests = [harm.condition.replace("value", f"c{at}") for at, (_, harm) in enumerate(at_risk)]
    listed = ", ".join(f"if({test}, string(c{at}), NULL) AS c{at}" for at, test in enumerate(tests))
    query = parse_query(f"SELECT {listed} FROM given WHERE {' OR '.join(tests)} LIMIT 1")
    for row in engine.rows(engine.query(query, {"given": named})):
        (column, harm), value = next(pair for pair in zip(at_risk, row, strict=True) if pair[1] is not None)
        raise SdlError(
            f'the column "{column.name}" is a {column.declared}, which would {harm.verb} {shown(value)}',
            hint=f"{harm.verb} the values in a transformer, or change the column's type",
        )


def respelled(transfer: Transfer, frame: Frame, columns: Sequence[Column], are_valid: bool) -> Frame:
    """The texts as their columns will give them back, so that they compare equal to stored ones.

    The database is only asked about valid ones, as it refuses any other.
    """
    engine = transfer.context.engine
    texts = {field.name.lower() for field in frame.schema if field.type == types.STRING}
    found = {
        c: c.respelling
        for c in columns
        if c.respelling and c.type == types.STRING and c.name.lower() in texts
    }
    if not found:
        return frame
    values = {c.name: build.call(how.function, build.column(c.name)) for c, how in found.items()}
    frame = engine.query(_replacing(frame, values), {"rows": frame})
    if not are_valid:
        return frame
    frame, _ = engine.materialize(frame)
    require_unharmed(engine, frame, list(found))
    for column, respelling in found.items():
        if changed := _changed_spellings(transfer, frame, column, respelling):
            own = build.column(column.name, "rows")
            query = _replacing(
                frame, {column.name: build.call("coalesce", build.column(column.name, "changed"), own)}
            )
            same = own.eq(build.column(_GIVEN, "changed"))
            query.set("joins", [exp.Join(this=build.table("changed"), side="LEFT", on=same)])
            frame = engine.query(query, {"rows": frame, "changed": changed})
    return frame


def _replacing(frame: Frame, values: Mapping[str, exp.Expr]) -> exp.Select:
    new = {name.lower(): value for name, value in values.items()}
    named = ((new.get(name.lower(), build.column(name, "rows")), name) for name in frame.schema.names)
    return build.select((build.alias(*pair) for pair in named), "rows")


def _changed_spellings(
    transfer: Transfer, frame: Frame, column: Column, respelling: Respelling
) -> Frame | None:
    declared, _, spared = respelling
    engine, value = transfer.context.engine, build.column(column.name)
    is_kept = build.call("rlike", value, build.literal(spared)) if spared else build.call("isnull", value)
    twice = build.select([build.alias(value, _GIVEN), value.copy()], "rows", exp.not_(is_kept)).distinct()
    texts, count = engine.materialize(engine.query(twice, {"rows": frame}))
    return (
        transfer.on_parts(texts, partial(_ask_database, column._replace(declared=declared)))
        if count
        else None
    )


def _ask_database(column: Column, transfer: Transfer, texts: Frame) -> Frame:
    """The texts pass through a temporary table, which ends with the session."""
    with connected(transfer.context, transfer.config) as database:
        temporary = TableName(database.temporary_schema or "", f"sdl_tmp_{os.urandom(8).hex()}")
        table, pair = database.qualified(temporary), [database.new_column(_GIVEN, types.STRING), column]
        database.execute(f"CREATE TEMPORARY TABLE {table} ({', '.join(map(database.definition, pair))})")
        given, name = (database.quoted(member.name) for member in pair)
    transfer.load(transfer.keep(texts), temporary, pair)
    differs = f"{(column.compared or '{}').format(name)} <> {given}"
    select = f"SELECT {given}, {column.selected.format(name)} AS {name} FROM {table} WHERE {differs}"
    return transfer.read(select, pair, column.name)
