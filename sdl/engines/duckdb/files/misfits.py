"""Values that do not fit their type: raised inside a query, and recognised after it has failed."""

import re
from itertools import count
from typing import NamedTuple

from sdl.engines.streams import shown
from sdl.sql.types import DataType

_scans = count()


class Misfit(NamedTuple):
    file_number: int
    column: tuple[str, ...]
    """The names from the column down to a nested field."""
    type: DataType
    value: str

    @property
    def problem(self) -> str:
        return f'column "{".".join(self.column)}": {shown(self.value)} does not fit the type {self.type}'


class Misfits:
    """Those of one scan."""

    def __init__(self) -> None:
        self._mark = f"misfit-{next(_scans)}"
        self._places: list[tuple[tuple[str, ...], DataType]] = []

    def failure(self, text: str, column: tuple[str, ...], data_type: DataType) -> str:
        """SQL that fails the query for the value `text`."""
        self._places.append((column, data_type))
        place = len(self._places) - 1
        return f"error('{self._mark}:{place}:' || file_number || ':' || hex(encode({text})))"

    def find(self, error: Exception) -> Misfit | None:
        found = re.search(rf"{self._mark}:(\d+):(\d+):([0-9A-F]*)", str(error))
        if not found:
            return None
        return Misfit(int(found[2]), *self._places[int(found[1])], bytes.fromhex(found[3]).decode())
