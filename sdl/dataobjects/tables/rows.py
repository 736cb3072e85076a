"""The queries that a table runs on its own rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sdl.dataobjects.changes import Bound
from sdl.dataobjects.tables.store import FILE_NUMBER, LOCATOR, RowRule
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import conform, filtered
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.convert import comparable
from sdl.sql.types import Field, Schema, has_map


def within(engine: Engine, frame: Frame, bound: Bound) -> Frame:
    return filtered(
        engine, frame, exp.GTE(this=build.column(bound.column), expression=build.literal(bound.start))
    )


def outside(engine: Engine, frame: Frame, bound: Bound) -> Frame:
    before = exp.LT(this=build.column(bound.column), expression=build.literal(bound.start))
    return filtered(engine, frame, exp.or_(before, build.call("isnull", build.column(bound.column))))


def with_values(
    engine: Engine, located: Frame, columns: Sequence[str], texts: Mapping[int, Sequence[str | None]]
) -> Frame:
    """These columns get other values, which are given for the number of each file."""
    schema = Schema((LOCATOR.fields[0], *(Field(column, types.STRING) for column in columns)))
    records = [dict(zip(schema.names, (number, *values), strict=True)) for number, values in texts.items()]
    selected = [
        build.alias(build.cast(build.column(f.name, "given"), f.type), f.name)
        if f.name in columns
        else build.column(f.name, "rows")
        for f in located.schema
    ]
    same_file = build.column(FILE_NUMBER, "rows").eq(build.column(FILE_NUMBER, "given"))
    query = build.select(selected, "rows").join(build.table("given"), on=same_file)
    return engine.query(query, {"rows": located, "given": engine.from_rows(records, schema)})


def renamed(engine: Engine, frame: Frame, schema: Schema) -> Frame:
    """Columns and struct fields get the schema's names, by position. A locator stays."""
    columns = [
        build.alias(build.cast(build.column(stored.name), field.type), field.name)
        for stored, field in zip(frame.schema, (*schema, *LOCATOR), strict=False)
    ]
    return engine.query(build.select(columns, "rows"), {"rows": frame})


def rows_per_file(engine: Engine, located: Frame) -> dict[int, int]:
    columns = [build.column(FILE_NUMBER), build.count_all()]
    query = build.select(columns, "rows").group_by(build.column(FILE_NUMBER))
    return dict(engine.rows(engine.query(query, {"rows": located})))


def by_locator(engine: Engine, located: Frame, chosen: Frame, kind: str) -> Frame:
    """The rows that `chosen` lists, for the kind SEMI, or the others, for ANTI."""
    same = [
        exp.NullSafeEQ(this=build.column(c, "rows"), expression=build.column(c, "chosen"))
        for c in chosen.schema.names
    ]
    query = build.select([build.star("rows")], "rows")
    query.set("joins", [exp.Join(this=build.table("chosen"), side="LEFT", kind=kind, on=exp.and_(*same))])
    return engine.query(query, {"rows": located, "chosen": chosen})


def broken_rules(engine: Engine, frame: Frame, rules: Sequence[RowRule]) -> Frame:
    """One row, with the number of rows that break each rule."""
    counts = [
        build.call("count", build.call("if", rule.holds.copy(), build.literal(None), build.literal(1)))
        for rule in rules
    ]
    named = [build.alias(count, f"rule{number}") for number, count in enumerate(counts)]
    return engine.query(build.select(named, "rows"), {"rows": frame})


def enforce(engine: Engine, frame: Frame, rules: Sequence[RowRule]) -> None:
    [counts] = engine.rows(broken_rules(engine, frame, rules))
    if broken := [f"{rule.name} ({count} rows)" for rule, count in zip(rules, counts, strict=True) if count]:
        raise SdlError(f"the new rows break the table's {', '.join(broken)}", hint="correct or filter them")


def without(engine: Engine, frame: Frame, others: Frame) -> Frame:
    """Each row as often as `frame` has it more than `others`, which has the same schema."""
    names = frame.schema.names

    def signed(view: str, sign: int) -> exp.Select:
        values = (build.alias(build.column(name), f"c{at}") for at, name in enumerate(names))
        return build.select([*values, build.alias(build.literal(sign), "sign")], view)

    both = exp.Union(this=signed("rows", 1), expression=signed("others", -1), distinct=False)
    keys, values = [], []
    for at, field in enumerate(frame.schema):
        column = build.column(f"c{at}")
        keys.append(comparable(column.copy(), field.type))
        values.append(build.alias(build.call("first", column) if has_map(field.type) else column, f"c{at}"))
    surplus = build.alias(build.call("sum", build.column("sign")), "surplus")
    counted = build.select([*values, surplus], both).group_by(*keys)
    copies = build.call("sequence", build.literal(1), build.column("surplus"))
    columns = [build.alias(build.column(f"c{at}"), name) for at, name in enumerate(names)]
    positive = exp.GT(this=build.column("surplus"), expression=build.literal(0))
    query = build.select(
        [*columns, build.alias(build.call("explode", copies), FILE_NUMBER)], counted, positive
    )
    return conform(engine, engine.query(query, {"rows": frame, "others": others}), frame.schema)
