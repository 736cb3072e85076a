"""What the config demands of rows. Every config imports this, so the SQL layer loads on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Text
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError
from sdl.expressions import Expression
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions

if TYPE_CHECKING:
    from sqlglot import exp

Metric = int | float | bool | str | None
Scope = Literal["Job", "JobPartition", "All"]
WRITE_METRICS = (
    *("count", "countAll", "no_data", "skipped", "records_written", "bytes_written", "files_written"),
    *("rows_inserted", "rows_updated", "rows_deleted", "rows_rejected"),
)


class Subject(NamedTuple):
    """The object that is checked, and what the action does with it."""

    id: str
    primary_key: Sequence[Text] = ()
    partition_columns: Sequence[str] = ()
    partitions: Partitions = ()
    """The run's partition values."""
    use: Literal["read", "write", "merge", "history"] = "read"
    hides: Callable[[str], bool] = lambda column: False
    """Whether the values of a column must not be shown."""


class Condition(Expression):
    """True, false or null for each row."""

    def on(self, engine: Engine, schema: Schema) -> exp.Expr:
        """The tree, once its names and types are found right for such rows."""
        from sdl.sql import build
        from sdl.sql.errors import Unsupported
        from sdl.sql.translate import translate_expression

        try:
            found = translate_expression(self._tree, schema, engine.settings).type
        except Unsupported:  # The engine decides.
            query = build.select([build.alias(self.tree(), "holds")], "rows", self.tree().unalias())
            found = engine.query(query, {"rows": engine.empty(schema)}).schema.fields[0].type
        self.require_condition(found)
        return self.tree().unalias()


class Comparison(Expression):
    """The end of a comparison, such as `> 0`, which starts with a metric."""

    may_stay_unparsed = False
    _METRIC = "_sdl_metric"

    def __init__(self, text: Text) -> None:
        self.tail = text
        start = len(self._METRIC) + 1
        whole = Text(
            f"{self._METRIC} {text}",
            text.span,
            lambda first, end: text.locate(max(first - start, 0), max(end - start, 1)),
        )
        try:
            super().__init__(whole)
        except SdlError as error:
            raise self._malformed() from error

    def _malformed(self) -> SdlError:
        hint = 'write what follows the value, such as "> 0", "between 0.9 and 1" or ">= \'2024-01-31\'"'
        return SdlError(f'"{self.tail}" is not the end of a comparison', self.tail.span, hint)

    def check(self) -> None:
        from sqlglot import exp

        super().check()
        if isinstance(self._tree, exp.Alias | exp.Column):
            raise self._malformed()
        for column in self._tree.find_all(exp.Column):
            if column.name != self._METRIC and not column.name.lower().startswith("current_"):
                hint = "put text in 'quotes', and columns into the measured expression"
                raise SdlError(f'a comparison cannot read the column "{column.name}"', self.tail.span, hint)

    def of(self, value: exp.Expr) -> exp.Expr:
        from sqlglot import exp

        tree = self.tree()
        next(column for column in tree.find_all(exp.Column) if column.name == self._METRIC).replace(value)
        return tree


class Constraint(ConfigObject, frozen=True, kw_only=True):
    """A condition on each row."""

    name: Text
    """Names it in errors, and as the reason of a rejected row."""
    expression: Condition
    """In Spark SQL. A row fails if it is false; null passes."""
    description: str | None = None
    """Shown when rows fail."""
    error_msg_cols: tuple[Text, ...] = ()
    """Columns that the error shows of failing rows, after the primary key. With neither, it shows the
    columns of simple types."""


class Expectation(ConfigObject, frozen=True, kw_only=True):
    name: Text
    """Also the name of its metric."""
    expectation: Comparison | None = None
    """The end of a comparison with the metric, such as `"> 0"`. False and null fail. Without one, the
    metric is only recorded."""
    failed_severity: Literal["Error", "Warn"] = "Error"
    """With `Warn`, a failure is only logged."""
    description: str | None = None
    """Shown when it fails."""

    @property
    def comparison(self) -> Comparison | None:
        return self.expectation

    def recorded(self, value: Metric) -> Metric:
        """The metric for a measured value. The comparison sees the value itself."""
        return value

    def problems(self) -> Iterator[SdlError]:
        if self.name in WRITE_METRICS:
            yield SdlError(f'"{self.name}" names a built-in metric', self.name.span, "choose another name")


class Sample(NamedTuple):
    """Rows that explain a failure."""

    title: str
    rows: Frame
    shown: Sequence[Text] = ()


class ObjectExpectation(Expectation, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "Expectation",
        "sdl.expectations",
        {
            "AvgCountPerPartitionExpectation": "sdl.quality.expectations",
            "CountExpectation": "sdl.quality.expectations",
            "SQLExpectation": "sdl.quality.expectations",
            "SQLFractionExpectation": "sdl.quality.expectations",
            "SQLQueryExpectation": "sdl.quality.expectations",
            "UniqueKeyExpectation": "sdl.quality.expectations",
        },
    )

    scans: ClassVar[bool] = True
    """False if the number of rows is all that it needs."""

    def scope_on(self, subject: Subject) -> Scope | None:
        """None if it does not apply to this run."""
        raise NotImplementedError

    def metric_name(self, scope: Scope) -> str:
        return self.name

    def problems_on(self, subject: Subject) -> Iterator[SdlError]:
        return iter(())

    def value(self, engine: Engine, schema: Schema, subject: Subject, count: exp.Expr) -> exp.Expr:
        """An aggregate over the rows, of which there are `count`."""
        raise NotImplementedError

    def shown_columns(self, schema: Schema) -> Sequence[str]:
        """Those whose values its metric may give away."""
        return ()

    def samples(self, engine: Engine, rows: Frame, subject: Subject) -> Sequence[Sample]:
        return ()

    def hint(self, scope: Scope) -> str | None:
        return None


class ActionExpectation(Expectation, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "ActionExpectation",
        "sdl.action_expectations",
        {
            "CompletenessExpectation": "sdl.quality.expectations",
            "TransferRateExpectation": "sdl.quality.expectations",
        },
    )

    scope: ClassVar[Scope]
    """Which rows of the main input and output it counts."""
