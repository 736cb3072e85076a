"""The `sparkRepartition` block of a file object."""

import re
from typing import Self

from sdl.config.model import ConfigObject, Parsed, Positive, Text
from sdl.config.user_code import UserCode
from sdl.engines.base import Engine, Frame
from sdl.sql.schemas import require_column


class SortColumn(Parsed):
    def __init__(self, name: Text, descending: bool) -> None:
        self.name = name
        self.descending = descending

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        name, *direction = re.split(r"(?i)\s+(asc|desc)$", text.strip())
        return cls(Text(name.strip("`"), text.span), "".join(direction).lower() == "desc")


class SparkRepartition(ConfigObject, frozen=True, kw_only=True):
    """Shapes the files that a write makes."""

    number_of_tasks_per_partition: Positive
    """Spark writes at most this many files for each partition. The embedded engine writes one."""
    sort_cols: tuple[SortColumn, ...] = ()
    """The order of rows in a file: `"c"`, `"c asc"` or `"c desc"`."""
    filename: Text | None = None
    """The name of the written file."""

    def in_order(self, engine: Engine, frame: Frame) -> Frame:
        if not self.sort_cols:
            return frame
        from sqlglot import exp

        from sdl.sql import build

        keys = [
            exp.Ordered(
                this=build.column(require_column(frame.schema, key.name, "sort column").name),
                desc=key.descending,
                nulls_first=not key.descending,
            )
            for key in self.sort_cols
        ]
        query = build.select([build.star()], "rows")
        query.set("order", exp.Order(expressions=keys))
        return engine.query(query, {"rows": frame})
