"""Spark SQL expressions in attributes: over a frame's columns, or over a record of the run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.context import Context
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.ddl import parse_schema
from sdl.sql.errors import Unsupported
from sdl.sql.settings import Settings
from sdl.sql.tokens import Parameter
from sdl.storage.partitions import Partitions

if TYPE_CHECKING:
    from sqlglot import exp

RUN_FIELDS = (
    "feed string, application string, runId int, attemptId int, "
    "referenceTimestamp timestamp, runStartTime timestamp, attemptStartTime timestamp, "
    "parameters map<string,string>"
)
PARTITIONS_TYPE = "array<map<string,string>>"


class Expression(Parsed):
    """Over the columns of a frame, so that its names are checked in init."""

    may_stay_unparsed: ClassVar[bool] = True
    """Whether syntax that only Spark knows can be passed on to it."""

    def __init__(self, text: Text) -> None:
        from sdl.sql.parse import parse_expression, verbatim

        self.text = text
        try:
            self._tree = parse_expression(text, text.locate)
        except Unsupported as refusal:
            if not self.may_stay_unparsed:
                raise
            self._tree, self.objection = verbatim(text, text.locate), refusal

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        expression = cls(text)
        expression.check()
        return expression

    def check(self) -> None:
        from sdl.sql.translate import check_supported

        try:
            check_supported(self._tree)
        except Unsupported as refusal:
            self.objection = self.objection or refusal

    def names_read(self) -> set[str] | None:
        """In lower case. None if it may depend on more than these columns, or give several rows."""
        from sqlglot import exp

        from sdl.sql.analysis.calls import TIME_WINDOWS, kind_of

        calls = self._tree.find_all(exp.Anonymous)
        is_plain = all(kind_of(call) == "scalar" and call.name.lower() not in TIME_WINDOWS for call in calls)
        if not is_plain or self._tree.find(exp.Star):
            return None
        return {name.name.lower() for name in self._tree.find_all(exp.Identifier)}

    def tree(self) -> exp.Expr:
        """A copy, to build into a query."""
        return self._tree.copy()

    def require_condition(self, found: types.DataType) -> None:
        """Takes the type that it was found to have."""
        if found not in (types.BOOLEAN, types.VOID):
            raise SdlError(f"a condition must be true or false, but this gives {found}", self.text.span)


class RecordExpression(Expression):
    """Over a record with known fields, so that validation checks it in full.

    It runs outside ANSI mode: `partitionValues[0]` of an empty list is null, and `value < 10` on a
    metric that is no number is not true, as the authors of these expressions expect.
    """

    may_stay_unparsed = False
    fields: ClassVar[str]
    """As DDL."""
    returns: ClassVar[types.DataType | None] = None

    def result_type(self) -> types.DataType:
        from sdl.sql.translate import translate_expression

        return translate_expression(self._tree, parse_schema(self.fields), Settings(ansi=False)).type

    def check(self) -> None:
        found = self.result_type()
        if self.returns and found not in (self.returns, types.VOID):
            raise SdlError(
                f"this expression must give a {self.returns}, but its type is {found}", self.text.span
            )

    def frame(
        self, context: Context, records: Sequence[Mapping[str, Any]], as_type: types.DataType | None = None
    ) -> Frame:
        """One column, with a row for each record."""
        from sdl.sql import build

        engine = context.engine.embedded
        tree = build.cast(self.tree(), as_type) if as_type else self.tree()
        views = {"record": engine.from_rows(records, parse_schema(self.fields))}
        settings = msgspec.structs.replace(engine.settings, ansi=False)
        return engine.query(build.select([build.alias(tree, "result")], "record"), views, settings)

    def evaluate(
        self, context: Context, records: Sequence[Mapping[str, Any]], as_type: types.DataType | None = None
    ) -> list[Any]:
        """One result for each record."""
        try:
            return [
                result for (result,) in context.engine.embedded.rows(self.frame(context, records, as_type))
            ]
        except SdlError as error:
            error.span = error.span or self.text.span
            raise


def run_record(context: Context) -> dict[str, Any]:
    run = context.run
    return {
        "feed": run.feed,
        "application": run.application,
        "runId": run.run_id,
        "attemptId": run.attempt_id,
        "referenceTimestamp": run.started,
        "runStartTime": run.first_started or run.started,
        "attemptStartTime": run.started,
        "parameters": run.parameters,
    }


class RunExpression(RecordExpression):
    """Over the run's facts, its phase and the action's partition values."""

    fields = f"{RUN_FIELDS}, executionPhase string, partitionValues {PARTITIONS_TYPE}"

    @staticmethod
    def record(context: Context, partitions: Partitions) -> dict[str, Any]:
        return {**run_record(context), "executionPhase": context.phase, "partitionValues": partitions}

    def as_text(self, context: Context, partitions: Partitions) -> str | None:
        text: str | None = self.evaluate(context, [self.record(context, partitions)], types.STRING)[0]
        return Parameter(text) if text is not None and "parameters" in self.text.lower() else text
