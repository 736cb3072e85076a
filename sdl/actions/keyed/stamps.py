"""Loads whose rows get technical columns, and whose table follows the input's columns."""

from collections.abc import Sequence

from sqlglot import exp

from sdl.actions.keyed.actions import KeyedAction
from sdl.actions.keyed.loader import KeyedLoader, without_vanished
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.schemas import require_distinct_names, without
from sdl.sql.types import Schema


def with_stamps(engine: Engine, frame: Frame, stamps: dict[str, exp.Expr], replaced: Sequence[str]) -> Frame:
    """The input can be a table that has technical columns of its own."""
    require_distinct_names(frame.schema)
    columns: list[exp.Expr] = [build.column(name) for name in without(frame.schema, replaced).names]
    columns += [build.alias(value, name) for name, value in stamps.items()]
    return engine.query(build.select(columns, "rows"), {"rows": frame})


class StampedLoader(KeyedLoader):
    def __init__(self, action: KeyedAction) -> None:
        super().__init__(action.output_id.target)
        self._drops = action.ignore_old_deleted_columns, action.ignore_old_deleted_nested_columns

    def evolved(self, stored: Schema | None, wanted: Schema, technical: Sequence[str]) -> Schema:
        """Technical columns stay as they are stored."""
        for name in self.table.primary_key:
            if name.lower() in technical:
                hint = "list only the columns that identify a row in the source"
                raise SdlError(f'"{name}" is set by the action, so it cannot be a key', name.span, hint)
        if stored is None:
            return wanted
        for field in wanted:
            if field.name in technical and field.type == types.TIMESTAMP:
                self._require_timestamp(stored, field.name)
        kept = tuple(field for field in stored if field.name.lower() in technical)
        wanted = Schema(without(wanted, Schema(kept).names).fields + kept)
        return without_vanished(self.table.evolved(stored, wanted), wanted, *self._drops)

    def _require_timestamp(self, stored: Schema, name: str) -> None:
        found = stored.find(name)
        if found is None or found.type not in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
            raise SdlError(
                f'the stored table has no timestamp column "{name}", so another kind of action wrote it',
                self.table.span_of("table"),
                "write to a new table, or rewrite this one with that column",
            )
