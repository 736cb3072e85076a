"""Small operations on frames, for any engine."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from sdl.engines.base import Engine, EngineError, Frame
from sdl.sql import types
from sdl.sql.schemas import by_name, unite
from sdl.sql.types import Field, Schema

if TYPE_CHECKING:
    from sqlglot import exp


def count_rows(engine: Engine, frame: Frame) -> int:
    from sdl.sql import build

    query = build.select([build.count_all()], "rows")
    return int(engine.rows(engine.query(query, {"rows": frame}))[0][0])


def filtered(engine: Engine, frame: Frame, condition: "exp.Expr") -> Frame:
    from sdl.sql import build

    return engine.query(build.select([build.star()], "rows", condition), {"rows": frame})


def conform(engine: Engine, frame: Frame, schema: Schema) -> Frame:
    """The frame's columns by name, in the schema's order and types; null where it lacks one."""
    if frame.schema == schema:
        return frame
    from sdl.sql import build
    from sdl.sql.convert import convert

    found = by_name(frame.schema)
    columns = []
    for field in schema:
        source = found.get(field.name.lower(), Field("", types.VOID))
        value = build.literal(None) if source.type == types.VOID else build.column(source.name)
        columns.append(build.alias(convert(value, source.type, field.type), field.name))
    return engine.query(build.select(columns, "rows"), {"rows": frame})


def union_by_name(engine: Engine, frames: Sequence[Frame]) -> Frame:
    if len(frames) == 1:
        return frames[0]
    from sqlglot import exp

    from sdl.sql import build

    schema = reduce(unite, (frame.schema for frame in frames))
    views = {f"part{number}": conform(engine, frame, schema) for number, frame in enumerate(frames)}
    selects: list[exp.Query] = [build.select([build.star()], view) for view in views]
    return engine.query(reduce(lambda a, b: exp.Union(this=a, expression=b, distinct=False), selects), views)


def partition_positions(schema: Schema, names: Sequence[str]) -> list[int]:
    """Raises for a column that files cannot be partitioned by."""
    positions = []
    for name in names:
        field = schema.find(name)
        if field is None:
            raise EngineError(f'the data has no partition column "{name}"')
        if types.is_nested(field.type):
            raise EngineError(f'cannot partition by the column "{name}" of type {field.type}')
        positions.append(schema.fields.index(field))
    return positions


def within_partitions(engine: Engine, frame: Frame, partitions: Sequence[Mapping[str, str | None]]) -> Frame:
    """Each partition names the same columns. Values are compared in the columns' types."""
    if not partitions:
        return frame
    from sqlglot import exp

    from sdl.sql import build

    fields = [field for column in partitions[0] if (field := frame.schema.find(column))]
    rows = [{field.name: value for field, value in zip(fields, p.values(), strict=True)} for p in partitions]
    wanted = engine.from_rows(rows, Schema(tuple(Field(field.name, types.STRING) for field in fields)))
    same = (
        exp.NullSafeEQ(
            this=build.column(f.name, "rows"), expression=build.cast(build.column(f.name, "wanted"), f.type)
        )
        for f in fields
    )
    query = build.select([build.star("rows")], "rows")
    query.set("joins", [exp.Join(this=build.table("wanted"), side="LEFT", kind="SEMI", on=exp.and_(*same))])
    return engine.query(query, {"rows": frame, "wanted": wanted})
