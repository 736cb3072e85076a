"""Expressions over a cursor column, and digests of the rows near it.

A value travels outside the engine as exact text.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from sqlglot import exp

from sdl.engines.base import Engine, Frame
from sdl.sql import build, types
from sdl.sql.convert import convert
from sdl.sql.types import DataType, DecimalType, Field, Schema

DIGEST, COPY = Field("_sdl_digest", types.STRING), Field("_sdl_copy", types.INT)
"""Together they tell a row from all others, equal ones included."""
_NUMBER = DecimalType(38, 9)


class Extent(NamedTuple):
    highest: str | None
    rows: int


class CursorColumn:
    def __init__(
        self, engine: Engine, field: Field, rows: Frame, lookback: timedelta | Decimal | None
    ) -> None:
        self._engine = engine
        self._field = field
        self._lookback = lookback
        self.type = self._type_of_text(rows) if field.type == types.STRING else field.type
        """What its values are compared as."""
        if self.type in types.INTEGRALS:  # The output's may be wider.
            self.type = types.BIGINT

    def _type_of_text(self, rows: Frame) -> DataType:
        """As text, 10 would come before 9, and never be loaded after it."""
        if self._lookback is not None:
            return types.TIMESTAMP if isinstance(self._lookback, timedelta) else _NUMBER
        column = build.column(self._field.name)
        counts = [
            build.call("count", value) for value in (column, build.cast(column.copy(), _NUMBER, safe=True))
        ]
        [(values, numbers)] = self._engine.rows(
            self._engine.query(build.select(counts, "rows"), {"rows": rows})
        )
        return _NUMBER if values == numbers else types.STRING

    def value(self, table: str | None = None) -> exp.Expr:
        column = build.column(self._field.name, table)
        converts = self._field.type == types.STRING != self.type
        return build.cast(column, self.type, safe=self._lookback is None) if converts else column

    def literal(self, text: str | None) -> exp.Expr:
        if self.type == types.TIMESTAMP:
            return build.call("timestamp_micros", build.literal(text, types.BIGINT))
        return build.literal(text, self.type)

    def extent(self, frame: Frame, at_least: str | None = None, at_most: str | None = None) -> Extent:
        highest: exp.Expr = build.cast(build.call("max", self.value()), self.type)
        if at_most is not None:
            limit = self.literal(at_most)
            highest = build.call("if", exp.GT(this=highest, expression=limit), limit.copy(), highest.copy())
        if at_least is not None:
            highest = build.call("greatest", highest, self.literal(at_least))
        if self.type == types.TIMESTAMP:
            highest = build.call("unix_micros", highest)
        columns = [build.cast(highest, types.STRING), build.count_all()]
        return Extent(
            *self._engine.rows(self._engine.query(build.select(columns, "rows"), {"rows": frame}))[0]
        )

    def above(self, highest: str | None) -> exp.Expr:
        if highest is None:
            return build.call("isnotnull", self.value())
        return exp.GT(this=self.value(), expression=self.literal(highest))

    def in_reach(self, cursor: str | None) -> exp.Expr:
        """Null, or no lower than the lookback allows. Without a cursor, every row is."""
        if cursor is None:
            return exp.true()
        reached = exp.GTE(this=self.value(), expression=self._floor(self.literal(cursor)))
        return exp.or_(build.call("isnull", self.value()), reached)

    def up_to(self, highest: str | None) -> exp.Expr:
        """The rows that are not `above`."""
        is_null = build.call("isnull", self.value())
        if highest is None:
            return is_null
        return exp.or_(is_null, exp.LTE(this=self.value(), expression=self.literal(highest)))

    def _floor(self, cursor: exp.Expr) -> exp.Expr:
        if isinstance(self._lookback, timedelta):
            micros = build.call("unix_micros", build.cast(cursor, types.TIMESTAMP))
            earlier = exp.Sub(
                this=micros, expression=build.literal(self._lookback // timedelta(microseconds=1))
            )
            return build.cast(build.call("timestamp_micros", earlier), self.type)
        return exp.Sub(this=cursor, expression=build.literal(self._lookback)) if self._lookback else cursor


def with_digests(engine: Engine, frame: Frame, columns: Schema) -> Frame:
    """Adds the digest of these columns, to which a column of nulls makes no difference."""
    pairs = [build.literal(""), build.literal(0)]
    for field in sorted(columns, key=lambda field: field.name.lower()):
        own = frame.schema.find(field.name) or field
        value = convert(build.column(own.name), own.type, field.type)
        # JSON would cut a timestamp to milliseconds.
        is_time = field.type in (types.TIMESTAMP, types.TIMESTAMP_NTZ)
        pairs += [
            build.literal(field.name.lower()),
            build.cast(value, types.STRING) if is_time else value,
        ]
    digest = build.call("sha2", build.call("to_json", build.call("named_struct", *pairs)), build.literal(256))
    order = exp.Order(expressions=[exp.Ordered(this=build.column(DIGEST.name), nulls_first=True)])
    number = exp.Window(this=build.call("row_number"), partition_by=[build.column(DIGEST.name)], order=order)
    digested = build.select([build.star(), build.alias(digest, DIGEST.name)], "rows")
    return engine.query(
        build.select([build.star(), build.alias(number, COPY.name)], digested), {"rows": frame}
    )


def unmatched(engine: Engine, rows: Frame, others: Frame) -> Frame:
    return anti_join(engine, rows, others, [same_column(DIGEST.name), same_column(COPY.name)])


def anti_join(engine: Engine, frame: Frame, others: Frame, conditions: Sequence[exp.Expr]) -> Frame:
    query = build.select([build.star("rows")], "rows")
    join = exp.Join(this=build.table("others"), side="LEFT", kind="ANTI", on=exp.and_(*conditions))
    query.set("joins", [join])
    return engine.query(query, {"rows": frame, "others": others})


def same_column(column: str) -> exp.Expr:
    return exp.NullSafeEQ(this=build.column(column, "rows"), expression=build.column(column, "others"))
