"""Measures the rows of one object against its constraints and expectations, in as few scans as can be.

In init it builds the same queries and runs none, which finds wrong names and types.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from sdl.config.masking import MASK
from sdl.config.model import Text
from sdl.context import Context
from sdl.engines.base import Frame
from sdl.engines.frames import count_rows, filtered
from sdl.errors import SdlError
from sdl.logs import log
from sdl.quality.blame import blaming
from sdl.quality.constraints import broken, failure_count, violation
from sdl.quality.expectations import SQLQueryExpectation, fraction
from sdl.quality.report import Report
from sdl.quality.rules import ActionExpectation, Constraint, Metric, ObjectExpectation, Scope, Subject
from sdl.quality.samples import MOST_ROWS, plural, printable, sample_lines, shown_columns
from sdl.quality.verdicts import Judged, Verdict, shown, unmet
from sdl.sql import build, types
from sdl.sql.types import Field, Schema

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_NULL_HINT = "a null fails an expectation; an aggregate or a share of no rows is null"
PartitionKey = tuple[Metric, ...]


class Planned(NamedTuple):
    expectation: ObjectExpectation
    scope: Scope


class Inspection:
    def __init__(self, context: Context, subject: Subject, report: Report) -> None:
        self._engine = context.engine
        self._runs = context.phase == "Exec"
        self._subject = subject
        self._report = report

    def plan(self, expectations: Sequence[ObjectExpectation]) -> list[Planned]:
        planned = []
        for expectation in expectations:
            if scope := expectation.scope_on(self._subject):
                planned.append(Planned(expectation, scope))
            elif self._runs:
                message = '%s: the expectation "%s" is skipped, as the run has no partition values'
                log.warning(message, self._report.owner, expectation.name)
        return planned

    def check(
        self, rows: Frame, count: int | None, constraints: Sequence[Constraint], planned: Sequence[Planned]
    ) -> int | None:
        """Gives the number of rows, if it was known or a scan has shown it."""
        aggregates = [p for p in planned if not isinstance(p.expectation, SQLQueryExpectation)]
        overall = [p for p in aggregates if p.scope != "JobPartition"]
        with blaming(self._engine, rows, self._one_by_one(rows.schema, constraints, aggregates)):
            if overall or constraints:
                count = self._check_overall(rows, count, constraints, overall)
            if by_partition := [p.expectation for p in aggregates if p.scope == "JobPartition"]:
                self._check_partitions(rows, by_partition)
        for expectation, _ in planned:
            if isinstance(expectation, SQLQueryExpectation):
                self._check_query(rows, expectation)
        return count

    def _one_by_one(
        self, schema: Schema, constraints: Sequence[Constraint], planned: Sequence[Planned]
    ) -> Iterator[tuple[Text, exp.Expr]]:
        for constraint in constraints:
            yield constraint.name, failure_count(self._engine, schema, constraint)
        for expectation, _ in planned:
            value = expectation.value(self._engine, schema, self._subject, build.count_all())
            yield expectation.name, expectation.comparison.of(value) if expectation.comparison else value

    def _measure(
        self,
        rows: Frame,
        expectations: Sequence[ObjectExpectation],
        others: Sequence[exp.Expr] = (),
        group: Sequence[str] = (),
        known_count: int | None = None,
    ) -> list[list[Verdict]]:
        """For each group: the expectations' verdicts, the number of rows, then the other values."""
        scans = known_count is None or others or any(expectation.scans for expectation in expectations)
        count = build.count_all() if scans else build.literal(known_count, types.BIGINT)
        values = [e.value(self._engine, rows.schema, self._subject, count.copy()) for e in expectations]
        query = build.select([*values, count, *others], "rows" if scans else None)
        if group:
            query.set("group", exp.Group(expressions=[build.column(name) for name in group]))
        measured = self._engine.query(query, {"rows": rows})
        judged = Judged(self._engine, measured, dict(enumerate(expectations)))
        return self._masked(judged.rows(), rows.schema, expectations) if self._runs else []

    def _masked(
        self, measured: list[list[Verdict]], schema: Schema, expectations: Sequence[ObjectExpectation]
    ) -> list[list[Verdict]]:
        """A metric such as `max(salary)` is a row's value. The expectations come first in each row."""
        for at, expectation in enumerate(expectations):
            if any(map(self._subject.hides, expectation.shown_columns(schema))):
                for row in measured:
                    row[at] = Verdict(MASK, row[at].passed)
        return measured

    def _check_overall(
        self, rows: Frame, count: int | None, constraints: Sequence[Constraint], planned: Sequence[Planned]
    ) -> int | None:
        engine, report = self._engine, self._report
        failing = [failure_count(engine, rows.schema, c) for c in constraints]
        measured = self._measure(rows, [p.expectation for p in planned], failing, known_count=count)
        if not measured:
            return count
        verdicts = measured[0][: len(planned)]
        total, *counts = (int(verdict.value or 0) for verdict in measured[0][len(planned) :])
        for constraint, failed in zip(constraints, counts, strict=True):
            if failed:
                sample = filtered(engine, rows, broken(engine, rows.schema, constraint))
                report.fail(violation(engine, constraint, self._subject, sample, failed, total))
        for (expectation, scope), (value, passed) in zip(planned, verdicts, strict=True):
            report.metrics[str(expectation.metric_name(scope))] = expectation.recorded(value)
            if scope == "All":
                report.metrics["countAll"] = total
            if not passed:
                found = shown(value) + (f" in {plural(total, 'row')}" if expectation.scans else "")
                hint = _NULL_HINT if value is None else expectation.hint(scope)
                report.fail_or_warn(
                    expectation, unmet(expectation, found, self._samples(rows, expectation), hint)
                )
        return total

    def _samples(self, rows: Frame, expectation: ObjectExpectation) -> list[str]:
        details = []
        for sample in expectation.samples(self._engine, rows, self._subject):
            if count := count_rows(self._engine, sample.rows):
                columns = shown_columns(sample.rows.schema, self._subject.primary_key, sample.shown)
                lines = sample_lines(self._engine, sample.rows, columns, self._subject.hides)
                details.append(f"\n  {sample.title} ({count:,}):{lines}")
        return details

    def _check_partitions(self, rows: Frame, expectations: Sequence[ObjectExpectation]) -> None:
        columns = self._subject.partition_columns
        texts = [build.cast(build.column(name), types.STRING) for name in columns]
        measured = self._measure(rows, expectations, texts, columns)
        if not self._runs:
            return
        verdicts = {tuple(verdict.value for verdict in row[-len(columns) :]): row for row in measured}
        # A partition that was asked for and got no rows has a verdict too, and so has an empty delivery.
        if absent := self._absent(rows.schema, list(verdicts)) or ([] if verdicts else [()]):
            [of_no_rows] = self._measure(self._engine.empty(rows.schema), expectations)
            verdicts |= dict.fromkeys(absent, of_no_rows)
        for at, expectation in enumerate(expectations):
            failed = []
            for key in sorted(verdicts, key=str):
                value, passed = verdicts[key][at]
                names = [_NULL_PARTITION if part is None else str(part) for part in key]
                self._report.metrics["#".join([str(expectation.name), *names])] = expectation.recorded(value)
                if not passed:
                    place = "/".join(f"{c}={printable(n)}" for c, n in zip(columns, names, strict=False))
                    failed.append(f"\n    {place or 'no rows'}: {shown(value)}")
            if failed:
                found = f"other values in {len(failed):,} of {plural(len(verdicts), 'partition')}:"
                self._report.fail_or_warn(expectation, unmet(expectation, found, failed[:MOST_ROWS]))

    def _absent(self, schema: Schema, present: Sequence[PartitionKey]) -> list[PartitionKey]:
        """The run's partition values that no row has. A column that they leave open is `*`."""
        wanted, columns = self._subject.partitions, self._subject.partition_columns
        if not wanted:
            return []
        fields = [field for name in columns if (field := schema.find(name))]
        given = self._engine.from_rows(wanted, Schema(tuple(Field(name, types.STRING) for name in columns)))
        spelled = [  # As the rows spell them: 01 is 1 in a column of numbers.
            build.call(
                "coalesce",
                build.cast(build.cast(build.column(field.name), field.type, safe=True), types.STRING),
                build.column(field.name),
            )
            for field in fields
        ]
        keys = self._engine.rows(self._engine.query(build.select(spelled, "given"), {"given": given}))

        def masked(key: PartitionKey, named: Sequence[str]) -> PartitionKey:
            return tuple(part if column in named else "*" for column, part in zip(columns, key, strict=True))

        seen = {masked(key, named) for named in set(map(tuple, wanted)) for key in present}
        asked = (masked(key, list(partition)) for key, partition in zip(keys, wanted, strict=True))
        return [key for key in asked if key not in seen]

    def _check_query(self, rows: Frame, expectation: SQLQueryExpectation) -> None:
        result, compared = expectation.result(self._engine, rows, self._subject)
        first_two = build.select([build.star()], "result").limit(2)
        judged = Judged(
            self._engine, self._engine.query(first_two, {"result": result}), {compared: expectation}
        )
        if not self._runs:
            return
        try:
            found = self._masked(judged.rows(), rows.schema, [expectation] * len(result.schema.fields))
        except SdlError as error:
            error.span = error.span or expectation.code.span
            raise
        if len(found) == 1:
            names = [*result.schema.names[:compared], expectation.name, *result.schema.names[compared + 1 :]]
            self._report.metrics |= {
                str(n): verdict.value for n, verdict in zip(names, found[0], strict=True)
            }
            value, passed = found[0][compared]
            if not passed:
                self._report.fail_or_warn(expectation, unmet(expectation, shown(value)))
        else:
            message = f'the query of "{expectation.name}" must give one row, but gives '
            message += "several" if found else "none"
            self._report.fail_or_warn(expectation, SdlError(message, expectation.code.span))


def check_ratio(
    context: Context, report: Report, expectation: ActionExpectation, written: int, read: int
) -> None:
    engine = context.engine
    ratio = engine.query(build.select([fraction(build.literal(written), build.literal(read))]), {})
    judged = Judged(engine, ratio, {0: expectation})
    if context.phase == "Exec":
        [[(value, passed)]] = judged.rows()
        report.metrics[str(expectation.name)] = expectation.recorded(value)
        if not passed:
            found = f"{shown(value)}: {plural(written, 'row')} in the output for {read:,} in the input"
            report.fail_or_warn(expectation, unmet(expectation, found))
