"""Rows between an engine and a user's code, converted as for Python transformers."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

import pyarrow as pa

from sdl.config.user_code import PythonObject
from sdl.context import Context
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql.arrow import to_arrow_schema
from sdl.transformers.python.failures import BadResult
from sdl.transformers.python.function import data_form
from sdl.transformers.python.results import BATCH_ROWS, Results
from sdl.transformers.python.to_pandas import as_argument

_SECONDS_TO_ROLL_BACK = 1


def frame_from(
    context: Context, code: PythonObject, read: Callable[[], Any], declared: DeclaredSchema | None
) -> Frame | None:
    """Init takes just the first of several batches."""
    results = Results(context.engine, (), declared, "schema")

    def pieces(returned: Any) -> Generator[Any, None, None]:
        with code.running():
            yield from returned
        if isinstance(returned, pa.RecordBatchReader):
            yield returned.schema.empty_table()

    def convert() -> Frame | None:
        with code.running():
            returned = read()
        if returned is None:
            return None
        is_stream = isinstance(returned, Iterator | pa.RecordBatchReader)
        with closing(pieces(returned if is_stream else [returned])) as stream:
            tables = results.tables(stream)
            if not (first := next(tables)).num_columns:
                return None
            if context.phase == "Init":
                return results.frame(first, guessed=is_stream or not first.num_rows)
            return results.spooled(chain([first], tables)) if is_stream else results.frame(first, False)

    try:
        # In one thread from first to last, as a database connection may demand.
        return context.cancelled.call(convert)
    except BadResult as error:
        message = f"the result of {code.name} is unusable: {error.message}"
        raise SdlError(message, error.span or code.name.span, error.hint) from error


def hand_to(context: Context, code: PythonObject, write: Callable[[Any], object], rows: Frame) -> None:
    """In the form that the method's annotation asks for."""
    engine, form = context.engine, data_form(code, write, 0)
    is_exhausted = False

    def converted(table: pa.Table) -> object:
        return as_argument(table, form, engine.settings.time_zone)

    def batches() -> Generator[object, None, None]:
        """Yields at least once, so that the method sees the columns."""
        nonlocal is_exhausted
        tables = map(pa.table, engine.batches(rows, BATCH_ROWS))
        following = next(tables, to_arrow_schema(rows.schema).empty_table())
        while following is not None:
            context.stop_if_cancelled()
            table, following = following, next(tables, None)
            is_exhausted = following is None
            yield converted(table)

    def call() -> None:
        with closing(batches()) as stream:
            argument = stream if form.stream else converted(engine.to_arrow(rows))
            with code.running():
                write(argument)
        if form.stream and not is_exhausted:
            raise SdlError(f"{code.name} returned before it had taken all batches", code.name.span)

    context.cancelled.call(call, grace=_SECONDS_TO_ROLL_BACK)
