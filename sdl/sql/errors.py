"""Mistakes in SQL, and SQL that only Spark can run."""

from sdl.errors import MissingColumn, Objection
from sdl.source import Span

SPARK_HINT = (
    "it needs the Spark engine: give the action engine = spark, or the run a --master; "
    "without Spark, use dialect = duckdb or a Python transformer"
)


class SqlError(Objection):
    """Spark would refuse this too, as far as we know its grammar."""


class NotAQuery(SqlError):
    """No engine gets anything but one query over its inputs."""

    is_final = True


class UnknownName(SqlError, MissingColumn):
    """No column or table has that name."""


class Unsupported(SqlError):
    """The embedded engine cannot promise Spark's answer for `what`."""

    def __init__(self, what: str, span: Span | None = None, hint: str | None = None) -> None:
        hint = f"{hint}; otherwise {SPARK_HINT}" if hint else SPARK_HINT
        super().__init__(f"{what} is not supported by the embedded engine", span, hint)
