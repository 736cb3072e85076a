"""Parts the rows that break constraints from the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from sdl.context import Context
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.quality.blame import blaming
from sdl.quality.constraints import Sieve, failure_count, rejection, violation
from sdl.quality.report import Report
from sdl.quality.rules import Constraint, Subject
from sdl.quality.samples import plural


class Parts(NamedTuple):
    passing: Frame
    passed: int
    failing: Frame | None
    """None if there are no such rows."""
    with_reasons: Frame


def set_aside(
    context: Context,
    report: Report,
    subject: Subject,
    rows: Frame,
    constraints: Sequence[Constraint],
    max_share: float | None,
) -> Parts:
    engine = context.engine
    sieve = Sieve(engine, rows, constraints)
    if context.phase != "Exec":
        return Parts(sieve.passing(), 0, sieve.failing(), sieve.with_reasons())
    with blaming(engine, rows, ((c.name, failure_count(engine, rows.schema, c)) for c in constraints)):
        sieve.marked, total = engine.materialize(sieve.marked)
    rejected, counts = sieve.tally()
    report.metrics["rows_rejected"] = rejected
    if not rejected:
        return Parts(sieve.rows(), total, None, engine.empty(sieve.with_reasons().schema))
    broken = [(at, constraints[at], count) for at, count in enumerate(counts) if count]
    outcome = f"{rejected:,} of {plural(total, 'row')}"
    if rejected == total if max_share is None else rejected / total > max_share:
        limit = "none would be left" if max_share is None else f"maxRejectShare is {max_share:g}"
        hint = "maxRejectShare = 1 allows that" if max_share is None else None
        report.fail(SdlError(f"{outcome} would be rejected, but {limit}", hint=hint))
        for at, constraint, count in broken:
            report.fail(violation(engine, constraint, subject, sieve.failing(at), count, total))
    else:
        reasons = ", ".join(f"{constraint.name} ({count:,})" for _, constraint, count in broken)
        report.warn(f"{outcome} rejected: {reasons}", [rejection(c, count, total) for _, c, count in broken])
    return Parts(sieve.passing(), total - rejected, sieve.failing(), sieve.with_reasons())
