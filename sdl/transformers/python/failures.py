"""Turns an exception in a user's function into an error that says what to do."""

import re
import traceback
from collections.abc import Iterator, Sequence

import pandas as pd

from sdl.config.user_code import PythonObject
from sdl.errors import MissingColumn, SdlError, did_you_mean

_NO_SUCH_COLUMN = re.compile(
    r"""'(?:DataFrame|DataFrameGroupBy|Series|Pandas)'\ object\ has\ no\ attribute\ '(.+?)'
      | \[\(?'(.+?)'.*(?:not\ in\ index|not\ found\ in\ axis|are\ in\ the\ |do\ not\ exist)
      | ^Index\(\['(.+?)'
      | ^Columns?\ not\ found:\ '?([^']+)
      | ^name\ '(.+?)'\ is\ not\ defined
      | ^Field\ "(.+?)"\ does\ not\ exist
      | FieldRef\.Name\((.+?)\)""",
    re.VERBOSE,
)
_ON_EMPTY_DATA = "init calls it on empty data; if it cannot work on that, declare outputSchema"


class BadResult(SdlError):
    """Its message speaks of the function's result as "it"."""


class NoSuchInput(KeyError):
    def __init__(self, name: str, names: Sequence[str]) -> None:
        super().__init__(name)
        self.hint = did_you_mean(str(name), names) or f"the inputs are {', '.join(names)}"


def explained(source: PythonObject, error: BaseException, columns: Sequence[str], in_init: bool) -> SdlError:
    failure = source.failure(error, _ON_EMPTY_DATA if in_init else None)
    if isinstance(error, NoSuchInput):
        return MissingColumn(failure.message, failure.span, error.hint)
    name = missing_column(error)
    columns = list(dict.fromkeys([*columns, *_columns_in_reach(error)]))
    if name and name not in columns and (closest := did_you_mean(name, columns)):
        return MissingColumn(failure.message, failure.span, closest)
    if name and name not in columns and isinstance(error, KeyError):
        hints = [f"the columns are {', '.join(columns)}", failure.hint]
        failure.hint = "; ".join(filter(None, hints))
    return failure


def missing_column(error: BaseException) -> str | None:
    if not error.args or type(error) is NameError:
        return None
    if found := _NO_SUCH_COLUMN.search(str(error.args[0])):
        return found[found.lastindex or 0]
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    from_pandas = frames[-1].f_globals.get("__name__", "").startswith("pandas.")
    return str(error.args[0]) if isinstance(error, KeyError) and from_pandas else None


def _columns_in_reach(error: BaseException) -> Iterator[str]:
    """The function may have added columns before it misspelt one."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        for value in frame.f_locals.values():
            if isinstance(value, pd.DataFrame):
                yield from map(str, value.columns)
