"""Transformers that choose or judge rows."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from sqlglot import exp

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Positive, Text
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.expressions import Expression
from sdl.sql import build, types
from sdl.sql.schemas import require_column
from sdl.transformers.base import Place, Step, Transformer
from sdl.transformers.queries import number, numbered, select, with_columns


def _conditions(step: Step, frame: Frame, expressions: Sequence[Expression]) -> list[exp.Expr]:
    trees = [build.alias(expression.tree(), f"condition {at}") for at, expression in enumerate(expressions)]
    found = select(step, frame, trees).schema if trees else ()
    for expression, field in zip(expressions, found, strict=True):
        expression.require_condition(field.type)
    return [expression.tree().unalias() for expression in expressions]


class FilterTransformer(Transformer, frozen=True, kw_only=True):
    """Keeps the rows for which a condition is true."""

    default_name: ClassVar[str] = "filter"

    filter_clause: Expression
    """The condition, in Spark SQL."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        return select(step, frame, [build.star()], *_conditions(step, frame, [self.filter_clause]))


class ValidationRule(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "ValidationRule", "sdl.validation_rules", {"RowLevelValidationRule": "sdl.transformers.rows"}
    )

    condition: Expression
    """What must be true of each row, in Spark SQL. Null is not true."""
    error_msg: str | None = None
    """The message for a row that fails; by default it quotes the condition."""

    @property
    def message(self) -> str:
        return self.error_msg or f'validation rule "{self.condition.text}" failed!'


class RowLevelValidationRule(ValidationRule, frozen=True, kw_only=True):
    """A condition on one row."""


class DataValidationTransformer(Transformer, frozen=True, kw_only=True):
    """Adds an array with the messages of the rules that a row fails. It keeps every row."""

    default_name: ClassVar[str] = "dataValidation"

    rules: tuple[ValidationRule, ...]
    """Their messages come in this order."""
    errors_column: str = "errors"
    """The name of the added column."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        conditions = _conditions(step, frame, [rule.condition for rule in self.rules])
        outcomes = [
            build.call("if", condition, build.literal(None), build.literal(rule.message))
            for rule, condition in zip(self.rules, conditions, strict=True)
        ]
        messages = build.cast(build.call("array", *outcomes), types.ArrayType(types.STRING))
        failed = exp.Lambda(
            this=build.call("isnotnull", build.column("m")), expressions=[build.identifier("m")]
        )
        return with_columns(step, frame, {self.errors_column: build.call("filter", messages, failed)})


class Ranking(Expression):
    """An expression that may end as a sort key does."""

    def __init__(self, text: Text) -> None:
        ending = re.search(r"(?i)(?:(?<=[\s)`])(asc|desc))?(?:\s+nulls\s+(first|last))?\s*\Z", text)
        assert ending
        super().__init__(Text(text[: ending.start()], text.span, text.locate))
        self.descending = (ending[1] or "desc").lower() == "desc"
        self.nulls_first = (ending[2] or "last").lower() == "first"


class DeduplicateTransformer(Transformer, frozen=True, kw_only=True):
    """Keeps the best row of each key. Rows whose whole key is null are all kept."""

    default_name: ClassVar[str] = "DeduplicateTransformer"

    ranking_expression: Ranking
    """The highest value wins, or the lowest if it ends in `asc`; null loses. Among equals, the row with
    the highest other values wins, from the first column on."""
    primary_key_columns: tuple[Text, ...] = ()
    """The columns of the key; by default, the `table.primaryKey` of the main output."""

    def problems_at(self, place: Place) -> Iterator[SdlError]:
        if not (self.primary_key_columns or place.primary_key):
            message = '"primaryKeyColumns" is needed, as the output has no table.primaryKey'
            yield SdlError(message, self.span_of("primary_key_columns"))

    def apply(self, frame: Frame, step: Step) -> Frame:
        fields, ranking = frame.schema.fields, self.ranking_expression
        for problem in self.problems_at(step.place):  # Validation cannot see past a Python function.
            raise problem
        names = self.primary_key_columns or step.place.primary_key
        key_fields = [require_column(frame.schema, name, "key column") for name in names]
        keys = dict.fromkeys(frame.schema.positions(field.name)[0] for field in key_fields)
        ranked = numbered(step, select(step, frame, [build.star(), ranking.tree()]))
        order = [
            exp.Ordered(this=number(len(fields)), desc=ranking.descending, nulls_first=ranking.nulls_first)
        ]
        for at, field in enumerate(fields):
            if at not in keys:
                value = build.cast(number(at), types.STRING) if types.has_map(field.type) else number(at)
                order.append(exp.Ordered(this=value, desc=True, nulls_first=False))
        place = exp.Window(
            this=build.call("row_number"),
            partition_by=[number(at) for at in keys],
            order=exp.Order(expressions=order),
            over="OVER",
        )
        placed = select(step, ranked, [build.star(), build.alias(place, "place")])
        is_best = exp.EQ(this=build.column("place"), expression=build.literal(1))
        has_no_key = exp.and_(*(build.call("isnull", number(at)) for at in keys))
        columns = [build.alias(number(at), field.name) for at, field in enumerate(fields)]
        return select(step, placed, columns, exp.or_(is_best, has_no_key))


class SparkRepartitionTransformer(Transformer, frozen=True, kw_only=True):
    """Spreads the rows over Spark's tasks. The embedded engine spreads its work by itself."""

    default_name: ClassVar[str] = "sparkRepartition"

    number_of_tasks_per_partition: Positive
    """Spark gets this many tasks for each of the run's partitions."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        if step.context.engine.name != "spark":
            return frame
        tasks = self.number_of_tasks_per_partition * max(len(step.partitions), 1)
        text = f"SELECT /*+ REPARTITION({tasks}) */ * FROM given"
        return step.context.engine.native_query(text, lambda start, end: self.origin.span, {"given": frame})
