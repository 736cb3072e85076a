"""Finds which check has raised an error in a query that computes several."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlglot import exp

from sdl.config.model import Text
from sdl.engines.base import Engine, EngineError, Frame
from sdl.sql import build


@contextmanager
def blaming(engine: Engine, rows: Frame, checks: Iterable[tuple[Text, exp.Expr]]) -> Iterator[None]:
    """`checks` has each one's name and an aggregate that computes it. They run only after an error."""

    def raises(aggregates: Iterable[exp.Expr]) -> EngineError | None:
        try:
            engine.rows(engine.query(build.select(aggregates, "rows"), {"rows": rows}))
        except EngineError as error:
            return error
        return None

    try:
        yield
    except EngineError as error:
        if raises(build.call("count", build.column(name)) for name in rows.schema.names):
            raise  # The rows themselves cannot be read or computed.
        for name, aggregate in checks:
            if own := raises([aggregate]):
                message = f'the check "{name}" cannot be computed: {own.message}'
                raise EngineError(message, name.span, own.hint) from error
        raise
