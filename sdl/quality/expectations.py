"""The types of expectation, each with the SQL of its metric."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from typing import ClassVar, Literal, Self

from sqlglot import exp

from sdl.config.model import Count, Parsed, Text
from sdl.config.user_code import UserCode
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import filtered
from sdl.errors import SdlError
from sdl.expressions import Expression
from sdl.quality.rules import (
    ActionExpectation,
    Comparison,
    Condition,
    Metric,
    ObjectExpectation,
    Sample,
    Scope,
    Subject,
)
from sdl.sql import build, types
from sdl.sql.errors import Unsupported
from sdl.sql.parse import parse_query, table_names
from sdl.sql.schemas import require_column
from sdl.sql.tokens import fill_tokens
from sdl.sql.translate import check_supported
from sdl.sql.types import Schema

_DOUBLE_DIGITS = 17
_ALL_OF_THEM = "= 1"
_COUNTS = ("count", "count_if", "approx_count_distinct")


def fraction(part: exp.Expr, whole: exp.Expr) -> exp.Expr:
    """Null where the whole is 0."""
    return build.call("try_divide", build.cast(part, types.DOUBLE), whole)


def _rounded(value: Metric, precision: int, rounding: str) -> Metric:
    if value is None:
        return None
    return float(Decimal(str(value)).quantize(Decimal(1).scaleb(-min(precision, _DOUBLE_DIGITS)), rounding))


def _uncounted_columns(tree: exp.Expr, schema: Schema) -> list[str]:
    """Those that the SQL names other than to count or to choose rows."""

    def shows_no_value(node: exp.Expr) -> bool:
        is_count = isinstance(node, exp.Anonymous) and node.name.lower() in _COUNTS
        return is_count or isinstance(node, exp.Where)

    parts = list(tree.dfs(prune=shows_no_value))
    named = {part.name.lower() for part in parts if isinstance(part, exp.Identifier)}
    has_star = any(isinstance(part, exp.Star) for part in parts)
    return [name for name in schema.names if has_star or name.lower() in named]


class _Scoped(ObjectExpectation, frozen=True, kw_only=True):
    scope: Scope = "Job"
    """`Job` measures the rows of this run, `JobPartition` those of each of its partitions, and `All` the
    whole object as it will be after the write."""

    def scope_on(self, subject: Subject) -> Scope:
        return self.scope

    def problems_on(self, subject: Subject) -> Iterator[SdlError]:
        if self.scope == "JobPartition" and not subject.partition_columns:
            message = "the scope JobPartition needs an object with partitions"
            yield SdlError(message, self.span_of("scope"), "write scope = Job")


class CountExpectation(_Scoped, frozen=True, kw_only=True):
    """The number of rows."""

    scans: ClassVar[bool] = False

    name: Text = Text("count")
    """Also the name of its metric. With the scope `All`, `count` is recorded as `countAll`."""

    def problems(self) -> Iterator[SdlError]:
        if self.name != "count" and (self.name, self.scope) != ("countAll", "All"):
            yield from super().problems()

    def metric_name(self, scope: Scope) -> str:
        return "countAll" if (self.name, scope) == ("count", "All") else self.name

    def value(self, engine: Engine, schema: Schema, subject: Subject, count: exp.Expr) -> exp.Expr:
        return count


class AvgCountPerPartitionExpectation(ObjectExpectation, frozen=True, kw_only=True):
    """This run's rows over the number of its partition values, as a whole number."""

    scans: ClassVar[bool] = False

    name: Text
    """Names it in errors. The metric is `countAvgPerPartition`."""

    def scope_on(self, subject: Subject) -> Scope | None:
        return "Job" if subject.partitions else None

    def metric_name(self, scope: Scope) -> str:
        return "countAvgPerPartition"

    def value(self, engine: Engine, schema: Schema, subject: Subject, count: exp.Expr) -> exp.Expr:
        return exp.IntDiv(this=count, expression=build.literal(len(subject.partitions)))


class SQLExpectation(_Scoped, frozen=True, kw_only=True):
    """The value of an aggregate."""

    agg_expression: Expression
    """In Spark SQL, such as `max(day)`."""

    def value(self, engine: Engine, schema: Schema, subject: Subject, count: exp.Expr) -> exp.Expr:
        # Inside a call, a generator is refused rather than giving several values.
        return build.call("coalesce", self.agg_expression.tree().unalias())

    def shown_columns(self, schema: Schema) -> Sequence[str]:
        return _uncounted_columns(self.agg_expression.tree(), schema)


class SQLFractionExpectation(_Scoped, frozen=True, kw_only=True):
    """The share of rows that meet a condition."""

    count_condition_expression: Condition
    """The rows that are counted, in Spark SQL."""
    global_condition_expression: Condition | None = None
    """The rows among which they are counted; otherwise all."""
    precision: Count = 4
    """Decimals of the recorded metric, rounded half up. The comparison sees the exact share."""

    def recorded(self, value: Metric) -> Metric:
        return _rounded(value, self.precision, ROUND_HALF_UP)

    def _among(self, engine: Engine, schema: Schema, condition: exp.Expr) -> exp.Expr:
        among = self.global_condition_expression
        return exp.and_(among.on(engine, schema), condition) if among else condition

    def value(self, engine: Engine, schema: Schema, subject: Subject, count: exp.Expr) -> exp.Expr:
        if among := self.global_condition_expression:
            count = build.call("count_if", among.on(engine, schema))
        counted = self._among(engine, schema, self.count_condition_expression.on(engine, schema))
        return fraction(build.call("count_if", counted), count)

    def samples(self, engine: Engine, rows: Frame, subject: Subject) -> Sequence[Sample]:
        """The counted rows if the share should be small, the others if it should be large."""
        assert self.expectation
        extremes = build.select([self.expectation.of(build.literal(share)) for share in (0.0, 1.0)])
        [(none_passes, all_passes)] = engine.rows(engine.query(extremes, {}))
        if none_passes == all_passes:
            return ()
        counted = self.count_condition_expression.on(engine, rows.schema)
        if all_passes:
            counted = exp.not_(build.call("coalesce", counted, build.literal(False)))
        title = "rows that do not meet the condition" if all_passes else "rows that meet the condition"
        return [Sample(title, filtered(engine, rows, self._among(engine, rows.schema, counted)))]


class UniqueKeyExpectation(ObjectExpectation, frozen=True, kw_only=True):
    """Distinct keys over rows. A key that holds a null does not count, so it fails."""

    key: tuple[Text, ...] = ()
    """The columns of the key; otherwise the table's `primaryKey`."""
    expectation: Comparison | None = None
    """The end of a comparison with the metric; otherwise `"= 1"`."""
    scope: Literal["Job", "All"] | None = None
    """`Job` looks at the rows of this run, `All` at the whole object after the write. Otherwise it is
    `All`, but `Job` on read, for a history, and for a merge on this key."""
    precision: Count = 4
    """Decimals of the recorded metric, rounded down. The comparison sees the exact share."""

    @property
    def comparison(self) -> Comparison:
        return self.expectation or Comparison(Text(_ALL_OF_THEM, self.name.span))

    def recorded(self, value: Metric) -> Metric:
        return _rounded(value, self.precision, ROUND_DOWN)

    def scope_on(self, subject: Subject) -> Scope:
        if self.scope:
            return self.scope
        key = {name.lower() for name in self.key or subject.primary_key}
        merged_on_key = subject.use == "merge" and key >= {name.lower() for name in subject.primary_key}
        return "Job" if merged_on_key or subject.use in ("read", "history") else "All"

    def problems_on(self, subject: Subject) -> Iterator[SdlError]:
        if not (self.key or subject.primary_key):
            yield SdlError("the object has no primary key", self.name.span, "add key = [<column>]")

    def _columns(self, schema: Schema, subject: Subject) -> list[exp.Expr]:
        names = self.key or subject.primary_key
        return [build.column(require_column(schema, name, "key column").name) for name in names]

    def value(self, engine: Engine, schema: Schema, subject: Subject, count: exp.Expr) -> exp.Expr:
        return fraction(build.call("count", exp.Distinct(expressions=self._columns(schema, subject))), count)

    def samples(self, engine: Engine, rows: Frame, subject: Subject) -> Sequence[Sample]:
        def has_null() -> exp.Expr:
            return exp.or_(*(build.call("isnull", column) for column in self._columns(rows.schema, subject)))

        repeated = build.select(self._columns(rows.schema, subject), "rows", exp.not_(has_null()))
        repeated = repeated.group_by(*self._columns(rows.schema, subject)).having(build.count_all() > 1)
        return [
            Sample("repeated keys", engine.query(repeated, {"rows": rows}), self.key),
            Sample("rows with a null in the key", filtered(engine, rows, has_null())),
        ]

    def hint(self, scope: Scope) -> str | None:
        if scope == "All" and not self.scope:
            return "the stored rows that this write keeps count too; scope = Job leaves them out"
        return None


class Query(Parsed):
    VIEW = "_sdl_checked"

    def __init__(self, text: Text) -> None:
        self.span = text.span
        self.tree = parse_query(*fill_tokens(text, text.locate, {"inputViewName": self.VIEW}))
        try:
            check_supported(self.tree)
        except Unsupported as refusal:
            self.objection = refusal

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        return cls(text)


class SQLQueryExpectation(ObjectExpectation, frozen=True, kw_only=True):
    """The result of a query that gives one row."""

    code: Query
    """Spark SQL that reads the rows as `%{inputViewName}`. If it gives several columns, each is a metric,
    and the one called `name` is compared."""
    scope: Literal["Job", "All"] = "Job"
    """`Job` queries the rows of this run, `All` the whole object as it will be after the write."""

    def scope_on(self, subject: Subject) -> Scope:
        return self.scope

    def shown_columns(self, schema: Schema) -> Sequence[str]:
        return _uncounted_columns(self.code.tree, schema)

    def _views(self, subject: Subject) -> list[str]:
        name = re.sub(r"\W", "_", subject.id).lower()
        return [Query.VIEW, name, f"{name}_sdltemp"]

    def problems_on(self, subject: Subject) -> Iterator[SdlError]:
        for name, span in table_names(self.code.tree):
            if name.lower() not in self._views(subject):
                yield SdlError(f'"{name}" is no input of this query', span, "read %{inputViewName}")

    def result(self, engine: Engine, rows: Frame, subject: Subject) -> tuple[Frame, int]:
        """The query's rows, and the position of the column that is compared."""
        frame = engine.query(self.code.tree, dict.fromkeys(self._views(subject), rows))
        fields = frame.schema.fields
        compared = fields[0] if len(fields) == 1 else require_column(frame.schema, self.name, "metric")
        return frame, fields.index(compared)


class _RowRatio(ActionExpectation, frozen=True, kw_only=True):
    expectation: Comparison | None = None
    """The end of a comparison with the metric; otherwise `"= 1"`."""
    precision: Count = 4
    """Decimals of the recorded metric, rounded down. The comparison sees the exact ratio."""

    @property
    def comparison(self) -> Comparison:
        return self.expectation or Comparison(Text(_ALL_OF_THEM, self.origin.span))

    def recorded(self, value: Metric) -> Metric:
        return _rounded(value, self.precision, ROUND_DOWN)


class TransferRateExpectation(_RowRatio, frozen=True, kw_only=True):
    """The rows that this run hands to the main output, over those that it read from the main input."""

    scope: ClassVar[Scope] = "Job"

    name: Text = Text("pctTransfer")
    """Also the name of its metric."""


class CompletenessExpectation(_RowRatio, frozen=True, kw_only=True):
    """All rows of the main output after the write, over all rows of the main input."""

    scope: ClassVar[Scope] = "All"

    name: Text = Text("pctComplete")
    """Also the name of its metric."""
