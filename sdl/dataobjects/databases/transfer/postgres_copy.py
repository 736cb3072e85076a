"""Rows travel to and from PostgreSQL as the text of COPY, which the engine reads and writes."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

import psycopg

from sdl.dataobjects.databases.columns import Column, carried_schema
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.dataobjects.databases.sessions import Sessions, connect, connected
from sdl.dataobjects.databases.transfer import Rows, Transfer
from sdl.dataobjects.databases.transfer.postgres_fetch import Fetch, finish
from sdl.dataobjects.databases.transfer.postgres_lines import copy_format, header
from sdl.engines.base import DataFile, FileSet, Frame
from sdl.engines.formats.postgres import CopyTextFormat
from sdl.errors import SdlError
from sdl.logs import log

_CHUNK = 1 << 20
_HALVED_FROM_BYTES = 32 << 20
_SCANS_RANGES_FROM_VERSION = 140_000


class CopyTransfer(Transfer):
    def read(
        self, select: str, columns: Sequence[Column], subject: str, whole: TableName | None = None
    ) -> Frame:
        folder, paths, fetches = self.context.scratch.new_folder(), [], []
        Sessions.of(self.context).at_end.callback(shutil.rmtree, folder, ignore_errors=True)
        with connected(self.context, self.config, for_rows=True) as database, ExitStack() as stack:
            parts = (whole and self._halves(database, select, whole, stack)) or [(database, select)]
            for number, part in enumerate(parts):
                paths.append(folder / f"rows-{number}.txt")
                file = stack.enter_context(paths[-1].open("wb", _CHUNK))
                file.write(header(len(columns)).encode())
                fetches.append(Fetch(*part, file))
            finish(fetches, self.context.stop_if_cancelled)
        copy = copy_format(columns, subject, max(fetch.longest_line for fetch in fetches))
        files = FileSet(copy, tuple(DataFile(str(path), path.stat().st_size) for path in paths))
        return self.context.engine.scan(files, carried_schema(columns))

    def _halves(
        self, database: Database, select: str, table: TableName, stack: ExitStack
    ) -> list[tuple[Database, str]] | None:
        """One server process spells rows half as fast as they can be taken, so a second one helps out."""
        if (
            database.state != "snapshot"
            or database.connection.info.server_version < _SCANS_RANGES_FROM_VERSION
        ):
            return None
        name = database.qualified(table)
        middles = database.rows(
            "SELECT pg_relation_size(c.oid) / current_setting('block_size')::int / 2 "
            f"FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = {database.text(name)}::regclass "
            f"AND amname = 'heap' AND pg_relation_size(c.oid) >= {_HALVED_FROM_BYTES} AND NOT relhassubclass "
            "AND NOT relrowsecurity AND has_table_privilege(c.oid, 'SELECT') "
            "AND has_function_privilege('pg_export_snapshot()', 'EXECUTE')"
        )
        if not middles:
            return None
        database.execute(f"LOCK {name} IN ACCESS SHARE MODE")
        joining = database.share_snapshot()
        assert joining
        with suppress(SdlError, psycopg.Error):  # The login may be allowed no further connection.
            second = stack.enter_context(closing(connect(self.context, self.config)))
            second.begin_snapshot()
            second.execute(joining)
            # Behind an ALTER that waits for the first session, it would wait for ever.
            second.execute(f"LOCK {name} IN ACCESS SHARE MODE NOWAIT")
            middle = f"'({middles[0][0]},0)'"
            return [
                (database, f"{select} WHERE t.ctid < {middle}"),
                (second, f"{select} WHERE t.ctid >= {middle}"),
            ]
        return None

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

    def load(self, rows: Rows, table: TableName, columns: Sequence[Column]) -> None:
        with connected(self.context, self.config) as database, open(rows.file or "", "rb") as file:
            statement = f"COPY {database.qualified(table)} ({database.listed(columns)}) FROM STDIN"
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
