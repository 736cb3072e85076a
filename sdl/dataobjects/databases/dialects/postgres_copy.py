"""Rows travel to and from PostgreSQL as the text of COPY, which the engine reads and writes."""

from __future__ import annotations

import selectors
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from operator import itemgetter

import psycopg
from psycopg import pq

from sdl.dataobjects.databases.columns import MISFIT_HINT, Column, carried_schema
from sdl.dataobjects.databases.dialects.base import Database
from sdl.dataobjects.databases.sessions import connected
from sdl.dataobjects.databases.transfer import Rows, Transfer
from sdl.engines.base import DataFile, FileSet, Frame
from sdl.engines.formats.postgres import CopyTextFormat
from sdl.logs import log

_CHUNK = 1 << 20
_data = itemgetter(1)


class CopyTransfer(Transfer):
    def read(self, select: str, columns: Sequence[Column], subject: str) -> Frame:
        path, longest = self.spool_folder() / "rows.txt", 0
        with connected(self.context, self.config, for_rows=True) as database, path.open("wb", _CHUNK) as file:
            file.write(b"\t".join([b"c"] * len(columns)) + b"\n")
            for lines in self._lines(database, f"COPY ({select}) TO STDOUT"):
                longest = max(longest, len(lines))
                file.write(lines)
        unbounded = frozenset(column.name for column in columns if column.is_unbounded)
        copy = CopyTextFormat(longest_line=longest, unbounded=unbounded, subject=subject, hint=MISFIT_HINT)
        files = FileSet(copy, (DataFile(str(path), path.stat().st_size),))
        return self.context.engine.scan(files, carried_schema(columns))

    def _lines(self, database: Database, statement: str) -> Iterator[bytes]:
        """libpq hands over one row at a time. Iterators written in C gather those that have arrived."""
        log.debug("%s: %s", self.config.label, statement)
        client, failure = database.connection.pgconn, None
        client.send_query(statement.encode())
        with selectors.DefaultSelector() as selector:
            selector.register(client.socket, selectors.EVENT_READ)
            while True:
                while client.flush() or client.is_busy():
                    self._receive(selector, client)
                if (result := client.get_result()) is None:
                    break
                if result.status == pq.ExecStatus.COPY_OUT:
                    self._receive(selector, client, wait=False)
                    rows = takewhile(len, map(_data, iter(partial(client.get_copy_data, 1), None)))
                    if lines := b"".join(rows):
                        yield lines
                    else:
                        self._receive(selector, client)
                elif result.status != pq.ExecStatus.COMMAND_OK:
                    failure = failure or psycopg.errors.error_from_result(result)
        if failure:
            raise failure

    def _receive(self, selector: selectors.BaseSelector, client: pq.abc.PGconn, wait: bool = True) -> None:
        if wait and not selector.select(timeout=0.01):
            self.context.stop_if_cancelled()
        client.consume_input()

    def keep(self, frame: Frame) -> Rows:
        engine = self.context.engine.embedded
        written = engine.write(frame, CopyTextFormat(), str(self.context.scratch.new_folder()))
        [file] = written.files
        copy = CopyTextFormat(longest_line=_longest_line(file.path))
        return Rows(
            engine.scan(FileSet(copy, (DataFile(file.path, file.size),)), frame.schema),
            written.rows,
            file.path,
        )

    def load(self, rows: Rows, table: str, columns: Sequence[Column]) -> None:
        with connected(self.context, self.config) as database, open(rows.file or "", "rb") as file:
            statement = f"COPY {table} ({database.listed(columns)}) FROM STDIN"
            log.debug("%s: %s", self.config.label, statement)
            file.readline()
            with database.connection.cursor() as cursor, cursor.copy(statement) as copy:
                while chunk := file.read(_CHUNK):
                    self.context.stop_if_cancelled()
                    copy.write(chunk)


def _longest_line(path: str) -> int:
    """An upper bound."""
    longest = current = 0
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            current += len(chunk)
            longest = max(longest, current)
            current = len(chunk) if b"\n" in chunk else current
    return longest
