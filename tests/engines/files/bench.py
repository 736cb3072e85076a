"""Short ways to put files somewhere, read them and write frames."""

import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from sdl.engines.base import NO_COLUMNS, DataFile, FileSet
from sdl.engines.duckdb import files
from sdl.engines.duckdb.arrow import table_frame
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.formats import CsvFormat, JsonFormat, ParquetFormat, TextFormat
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.sql.duckdb_names import duckdb_type

FORMATS = {"csv": CsvFormat, "json": JsonFormat, "parquet": ParquetFormat, "text": TextFormat}
_numbers = count()
seeded = settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))


def format_of(name, **options):
    return FORMATS[name].from_options({key: str(value) for key, value in options.items()})


class Bench:
    def __init__(self, session, folder):
        self.session = session
        self.folder = folder

    def put(self, name, content, constants=()):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return DataFile(str(path), path.stat().st_size, constants)

    def file_set(self, kind, contents, **options):
        contents = contents if isinstance(contents, list) else [contents]
        found = [
            c if isinstance(c, DataFile) else self.put(f"in{n}.{kind}", c) for n, c in enumerate(contents)
        ]
        return FileSet(format_of(kind, **options), tuple(found))

    def scan(self, file_set, ddl=None):
        schema = parse_schema(ddl) if ddl else files.infer_schema(self.session, file_set)
        return files.scan(self.session, file_set, schema, declared=bool(ddl))

    def rows(self, frame):
        with self.session.cursor(frame) as cursor:
            rows = cursor.sql(frame.full_sql())
            assert rows.types == [cursor.type(duckdb_type(field.type)) for field in frame.schema]
            return rows.fetchall()

    def read(self, kind, contents, ddl=None, **options):
        return self.rows(self.scan(self.file_set(kind, contents, **options), ddl))

    def infer(self, kind, contents, **options):
        return to_ddl(files.infer_schema(self.session, self.file_set(kind, contents, **options)))

    def failure(self, kind, contents, ddl=None, **options):
        with pytest.raises(SdlError) as caught:
            self.read(kind, contents, ddl, **options)
        return str(caught.value).replace(f"{self.folder}{os.sep}", "")

    def write(self, frame, file_format, partition_by=()):
        folder = self.folder / f"out{next(_numbers)}"
        folder.mkdir()
        frame = frame if isinstance(frame, DuckFrame) else table_frame(frame, False)
        return files.write(self.session, frame, file_format, str(folder), partition_by, None)

    def read_back(self, written, file_format, schema, constants=NO_COLUMNS):
        found = tuple(DataFile(file.path, file.size, file.partition) for file in written.files)
        return files.scan(self.session, FileSet(file_format, found, constants), schema, declared=False)
