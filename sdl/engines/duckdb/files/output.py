"""One COPY of a frame into a local folder, for any format."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from sdl.engines.base import EngineError, Written, WrittenFile
from sdl.engines.compression import packed
from sdl.engines.duckdb.files.clock import SparkSql
from sdl.engines.duckdb.files.streams import CHUNK
from sdl.engines.duckdb.frame import DuckFrame, Helper
from sdl.engines.duckdb.session import Session
from sdl.engines.formats.common import LineFormat
from sdl.engines.frames import partition_positions
from sdl.engines.streams import shown
from sdl.sql import types
from sdl.sql.duckdb_names import column_names, quote_name, quote_text
from sdl.sql.types import Field, Schema

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

KEEP_ORDER_BYTES = 64 << 20
"""Up to this much input, rows keep their order even if none was asked for."""
VERBATIM = "QUOTE '', ESCAPE ''"
"""Makes the CSV writer put out a single column as it is."""

_DIRECT_COMPRESSIONS = (None, "zstd")
"""DuckDB also writes gzip, but takes three times as long as zlib-ng."""
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


class _RowCounter(NamedTuple):
    name: str = "_sdl_row_counter"

    def install(self, connection: DuckDBPyConnection) -> None:
        connection.execute(f"CREATE SEQUENCE {self.name}")


class Output:
    def __init__(
        self,
        session: Session,
        frame: DuckFrame,
        folder: str,
        partition_by: Sequence[str],
    ) -> None:
        self.session = session
        self._frame = frame
        self._folder = folder
        columns = list(zip(map(quote_name, column_names(frame.schema)), frame.schema, strict=True))
        keys = partition_positions(frame.schema, partition_by)
        self._partitions = [columns[at] for at in keys]
        self.columns = columns = [column for at, column in enumerate(columns) if at not in keys]
        """Those that the files hold: each one's SQL and field."""
        self.schema = Schema(tuple(field for _, field in columns))
        self.is_large, self.is_partitioned = frame.size > KEEP_ORDER_BYTES, bool(keys)

    def copy(
        self,
        selection: Sequence[str],
        options: str,
        suffix: str,
        helpers: Sequence[Helper] = (),
        file_bytes: int | None = None,
    ) -> list[tuple[Any, ...]]:
        """Runs the COPY, whose options say what it returns."""
        keep_order = self._frame.ordered or not self.is_large
        selection, helpers, source = list(selection), list(helpers), self._frame.name
        options += f", FILE_SIZE_BYTES {file_bytes}" if file_bytes else ""
        if self._partitions:
            keys = [f"_sdl_p{position}" for position in range(len(self._partitions))]
            for key, (column, field) in zip(keys, self._partitions, strict=True):
                selection.append(f"{self._partition_text(column, field, helpers)} AS {key}")
            target = self._folder
            # Unique names, because folders that differ in case are one on some file systems.
            options += f", PARTITION_BY ({', '.join(keys)}), FILENAME_PATTERN 'part-{{uuid}}'"
            options += f", FILE_EXTENSION {quote_text(suffix[1:])}"
            if keep_order:
                # A partitioned COPY shuffles rows, and can only sort by what it writes or computes.
                # The window makes it take the rows one by one, in order, and the counter numbers them.
                helpers.append(counter := _RowCounter())
                source = f"(SELECT *, row_number() OVER () AS _sdl_row FROM {source}) WHERE _sdl_row > 0"
                options += f", ORDER_BY ({keys[0]}, nextval('{counter.name}'))"
        elif file_bytes:
            target = self._folder
            options += f", PRESERVE_ORDER {keep_order}"
        else:
            target = f"{self._folder.rstrip('/')}/part-00000{suffix}"
            options += f", USE_TMP_FILE false, PRESERVE_ORDER {keep_order}"
        sql = f"SELECT {', '.join(selection)} FROM {source}"
        final = DuckFrame(sql, self.schema, [self._frame], helpers=helpers)
        statement = f"COPY ({final.full_sql()}) TO {quote_text(target)} ({options})"
        with self.session.turn_to_write(), self.session.cursor(final) as cursor:
            return cursor.execute(statement).fetchall()

    def _partition_text(self, column: str, field: Field, helpers: list[Helper]) -> str:
        if field.type in (types.STRING, *types.INTEGRALS):
            return f"CAST({column} AS VARCHAR)"
        if field.type == types.BINARY:  # Spark's cast would replace bytes that are no text.
            return f"decode({column})"
        spark = SparkSql(self.session.settings)
        text = spark.apply(column, field.type, types.STRING)
        helpers += spark.helpers
        return text

    def partition_of(self, path: str) -> tuple[str | None, ...]:
        folders = path.replace(os.sep, "/").split("/")[-1 - len(self._partitions) : -1]
        values = (folder.partition("=")[2] for folder in folders)
        return tuple(None if value == _NULL_FOLDER else unquote(value) for value in values)

    def copy_lines(
        self, selection: Sequence[str], options: str, line_format: LineFormat, helpers: Sequence[Helper] = ()
    ) -> Written:
        """Writes through DuckDB's CSV writer."""
        direct = line_format.encoding == "utf-8" and line_format.compression in _DIRECT_COMPRESSIONS
        compression = (direct and line_format.compression) or "none"
        options += f", FORMAT csv, NEW_LINE {quote_text(line_format.line_separator)}"
        options += f", COMPRESSION '{compression}', RETURN_FILES"
        [(rows, paths)] = self.copy(selection, options, line_format.suffix if direct else ".utf8", helpers)
        if not direct:
            paths = [self._recoded(path, line_format) for path in paths]
        known_rows = rows if len(paths) == 1 else None
        files = (
            WrittenFile(path, os.path.getsize(path), self.partition_of(path), known_rows) for path in paths
        )
        return Written(rows, tuple(files))

    def _recoded(self, path: str, line_format: LineFormat) -> str:
        target = path.removesuffix(".utf8") + line_format.suffix
        try:
            with (
                io.TextIOWrapper(open(path, "rb"), "utf-8", newline="") as text,
                open(target, "wb") as stream,
                packed(stream, line_format.compression, "wb", f"data.{line_format.endings[0]}") as recoded,
            ):
                for piece in codecs.iterencode(iter(lambda: text.read(CHUNK), ""), line_format.encoding):
                    self.session.stop_if_interrupted()
                    recoded.write(piece)
            os.remove(path)
        except UnicodeEncodeError as error:
            lacking = shown(error.object[error.start : error.end])
            message = f"the encoding {line_format.encoding} cannot hold {lacking}"
            raise EngineError(message, hint='set the option `encoding` to "UTF-8"') from error
        except OSError as error:
            raise EngineError(f"cannot write {target}: {error}") from error
        return target
