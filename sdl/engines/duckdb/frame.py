"""A frame is a SELECT over other frames; together they make one query."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, Protocol

from sdl.errors import SdlError
from sdl.source import Span
from sdl.sql.types import Schema

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

_numbers = count(1)


class Helper(Hashable, Protocol):
    """Something that a query needs in the database, such as a macro."""

    def install(self, connection: DuckDBPyConnection) -> None: ...


class DuckFrame:
    """Its columns are named `column_names(schema)` and typed `duckdb_type(...)`."""

    def __init__(
        self,
        sql: str | Callable[[], str],
        schema: Schema,
        inputs: Sequence[DuckFrame] = (),
        *,
        helpers: Sequence[Helper] = (),
        ordered: bool = False,
        guessed: bool = False,
        size: int = 0,
        arrow: pa.Table | None = None,
        diagnose: Callable[[Exception], SdlError | None] | None = None,
        place_of: Callable[[str], Span | None] | None = None,
    ) -> None:
        self.name = f"_sdl_{next(_numbers)}"
        self._sql = sql
        self._lock = threading.Lock()
        self.schema = schema
        self.inputs = inputs
        self.helpers = helpers
        self.ordered: bool = ordered or any(frame.ordered for frame in inputs)
        """Whether the user asked for an order here or upstream."""
        self.guessed: bool = guessed or any(frame.guessed for frame in inputs)
        self.size: int = size + sum(frame.size for frame in inputs)
        """Bytes of input."""
        self.arrow = arrow
        """Rows in memory, which take the place of `sql`."""
        self.diagnose = diagnose
        """Gives a better error for a failed query, if this frame is the cause."""
        self.place_of = place_of
        """From the message of a failed query to the expression of this frame that has caused it."""
        self.kept_rows: int | None = None
        """Their number, if the rows are materialized."""

    @property
    def sql(self) -> str:
        """Given as a function, it is worked out when a query first needs it."""
        with self._lock:
            if callable(self._sql):
                self._sql = self._sql()
            return self._sql

    def lineage(self) -> list[DuckFrame]:
        """All frames that this one is made of, inputs first and itself last."""
        found = {self.name: self}
        pending = [self]
        while pending:
            for frame in pending.pop().inputs:
                if frame.name not in found:
                    found[frame.name] = frame
                    pending.append(frame)
        return sorted(found.values(), key=lambda frame: int(frame.name.removeprefix("_sdl_")))

    def sql_within(self, lineage: Sequence[DuckFrame], memo: dict[object, Any]) -> str:
        """As a step of one query, whose steps share the `memo`."""
        return self.sql

    def full_sql(self) -> str:
        lineage, memo = self.lineage(), dict[object, Any]()
        steps = [f"{f.name} AS ({f.sql_within(lineage, memo)})" for f in lineage if f.arrow is None]
        prefix = "WITH " + ",\n".join(steps) + "\n" if steps else ""
        return f"{prefix}SELECT * FROM {self.name}"
