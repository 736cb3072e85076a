"""Compares measured values with what is expected of them, in their own types."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sqlglot import exp

from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError
from sdl.quality.rules import Expectation, Metric
from sdl.quality.samples import printable
from sdl.sql import build, types


class Verdict(NamedTuple):
    value: Metric
    passed: bool


class Judged:
    """Measurements, of which some columns are compared. Building it checks the types and runs nothing."""

    def __init__(self, engine: Engine, measured: Frame, compared: Mapping[int, Expectation]) -> None:
        self._engine = engine
        fields = measured.schema.fields
        values: list[exp.Expr] = []
        for at, field in enumerate(fields):
            is_plain = types.is_numeric(field.type) or field.type == types.BOOLEAN
            values.append(_column(at) if is_plain else build.cast(_column(at), types.STRING))
        comparisons = {at: c for at, expectation in compared.items() if (c := expectation.comparison)}
        self._compared = list(comparisons)
        query = build.select([*values, *(c.of(_column(at)) for at, c in comparisons.items())], "measured")
        numbered = engine.renamed(measured, [_column(at).name for at in range(len(fields))])
        self._frame = engine.query(query, {"measured": numbered})
        for comparison, field in zip(
            comparisons.values(), self._frame.schema.fields[len(fields) :], strict=True
        ):
            if field.type not in (types.BOOLEAN, types.VOID):
                raise SdlError(
                    f"a comparison must be true or false, but this gives {field.type}", comparison.tail.span
                )

    def rows(self) -> list[list[Verdict]]:
        """What is not compared passes."""
        found = []
        for row in self._engine.rows(self._frame):
            width = len(row) - len(self._compared)
            passed = dict(zip(self._compared, row[width:], strict=True))
            found.append([Verdict(_metric(row[at]), bool(passed.get(at, True))) for at in range(width)])
        return found


def _column(position: int) -> exp.Column:
    return build.column(f"metric{position}")


def _metric(value: Any) -> Metric:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float) and not math.isfinite(value):  # A run's record is JSON, which lacks these.
        return "NaN" if math.isnan(value) else f"{'-' if value < 0 else ''}Infinity"
    metric: Metric = value
    return metric


def shown(value: Metric) -> str:
    if isinstance(value, str):
        return f"'{printable(value)}'"
    return "null" if value is None else str(value).lower()


def unmet(
    expectation: Expectation, found: str, details: Sequence[str] = (), hint: str | None = None
) -> SdlError:
    assert expectation.comparison
    about = f" ({expectation.description})" if expectation.description else ""
    tail = expectation.comparison.tail
    message = f'the expectation "{expectation.name}"{about} fails: expected {tail.strip()}, found {found}'
    return SdlError(message + "".join(details), tail.span, hint)
