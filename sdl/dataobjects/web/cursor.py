"""Increments by a cursor that is sent as a request parameter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from sdl.context import Context
from sdl.dataobjects.base import Reading
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.web.cursor_rows import PART, CursorRows, Position, as_sent, path_to
from sdl.dataobjects.web.partitions import Request, with_parameter
from sdl.dataobjects.web.records import Records
from sdl.dataobjects.web.settings import IncrementalCursor, WebService
from sdl.engines.frames import count_rows
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import folder_path
from sdl.stored import decode_stored

FORMAT_VERSION = 1


class State(msgspec.Struct, frozen=True):
    version: int
    column: str
    columns: str = ""
    """As DDL, if they were inferred."""
    positions: dict[str, Position] = {}
    """By `_part`."""


def _part(of: Request | StoredFile) -> str:
    return "/" + folder_path(of.partition)


class Cursor:
    def __init__(self, context: Context, service: WebService, settings: IncrementalCursor, state: str | None):
        self._engine, self._service, self._settings = context.engine, service, settings
        self._records = Records(context, service)
        column = settings.column.lower()
        repair = "load everything anew with --full-refresh"
        self._state = State(FORMAT_VERSION, column)
        if state:
            self._state = decode_stored(state, State, FORMAT_VERSION, "the stored cursor", repair)
        if self._state.column != column:
            message = f'the stored cursor is one of "{self._state.column}"'
            raise SdlError(message, settings.column.span, repair)
        self._positions = dict(self._state.positions)

    def asking(self, request: Request, from_below: bool = False) -> Request:
        position = self._positions.get(_part(request), Position())
        stored = position.below if from_below or position.leaves_out_ties else position.cursor
        if (value := stored or self._settings.initial_value) is None:
            return request
        return request._replace(url=with_parameter(request.url, self._settings.parameter, value))

    def schema_of(self, files: Sequence[StoredFile]) -> Schema | None:
        earlier = parse_schema(self._state.columns) if self._state.columns else None
        schema = self._records.schema_of(files, earlier)
        if schema:
            path_to(self._settings.column, schema)
        return schema

    def increment(self, requests: Sequence[Request]) -> Increment:
        files = self._records.fetch(map(self.asking, requests))
        rows = self._rows(files)
        if wider := self._hidden_ties(requests, rows):
            files = [file for file in files if _part(file) not in wider]
            rows = self._rows(files + [file for more in wider.values() for file in more])
        if rows is None or not count_rows(self._engine, new := rows.new()):
            return Increment(None, msgspec.json.encode(self._state).decode())
        columns = "" if self._service.schema else to_ddl(new.schema)
        state = replace(self._state, columns=columns, positions=rows.next_positions())
        return Increment(Reading(new), msgspec.json.encode(state).decode())

    def _hidden_ties(
        self, requests: Sequence[Request], rows: CursorRows | None
    ) -> Mapping[str, Sequence[StoredFile]]:
        """A service that gives only what is above the cursor hides the records that arrive late at it.
        This gives the pages from the value below, of each partition where that shows."""
        doubtful = {part for part, p in self._positions.items() if p.cursor and not p.leaves_out_ties}
        doubtful -= rows.parts_with_ties() if doubtful and rows else set()
        files = self._records.fetch(self.asking(r, from_below=True) for r in requests if _part(r) in doubtful)
        wider = self._rows(files)
        found: dict[str, list[StoredFile]] = {part: [] for part in (wider.parts_with_ties() if wider else ())}
        for part in found:
            self._positions[part] = replace(self._positions[part], leaves_out_ties=True)
        for file in files:
            found.get(_part(file), []).append(file)
        return found

    def _rows(self, files: Sequence[StoredFile]) -> CursorRows | None:
        if not (files and (schema := self.schema_of(files))):
            return None
        column = self._settings.column
        named = [file._replace(partition={**file.partition, PART.name: _part(file)}) for file in files]
        rows, _ = self._engine.materialize(self._records.scan(named, as_sent(column, schema)))
        return CursorRows(self._engine, column, rows, schema, self._positions)
