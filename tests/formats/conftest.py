import pyarrow as pa
import pytest

from sdl.engines.base import DataFile, FileSet
from sdl.engines.duckdb.engine import DuckDbEngine
from sdl.engines.scratch import Scratch
from sdl.errors import SdlError
from sdl.sql.arrow import to_arrow_schema
from sdl.sql.ddl import parse_schema
from sdl.sql.settings import Settings


class Files:
    """Reads and writes through the engine, without a config."""

    def __init__(self, zone="UTC"):
        self.scratch = Scratch()
        self.engine = DuckDbEngine(Settings(time_zone=zone), self.scratch)

    def store(self, content, name):
        path = self.scratch.new_folder() / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def frame(self, file_format, *paths, schema=None):
        file_set = FileSet(file_format, tuple(DataFile(str(path), path.stat().st_size) for path in paths))
        columns = parse_schema(schema) if schema else self.engine.infer_schema(file_set)
        return self.engine.scan(file_set, columns, declared=bool(schema))

    def read(self, file_format, *paths, schema=None):
        """The columns, and the rows as tuples."""
        frame = self.frame(file_format, *paths, schema=schema)
        rows = [tuple(row.values()) for row in self.engine.to_arrow(frame).to_pylist()]
        return str(frame.schema)[len("struct<") : -1], rows

    def refusal(self, file_format, *paths, schema=None):
        with pytest.raises(SdlError) as caught:
            self.read(file_format, *paths, schema=schema)
        return str(caught.value)

    def write(self, file_format, schema, rows):
        arrow = to_arrow_schema(parse_schema(schema))
        table = pa.Table.from_pylist([dict(zip(arrow.names, row, strict=True)) for row in rows], arrow)
        folder = self.scratch.new_folder()
        self.engine.write(self.engine.from_arrow(table), file_format, str(folder))
        [path] = folder.iterdir()
        return path

    def close(self):
        self.engine.close()
        self.scratch.clear()


@pytest.fixture(scope="module")
def files():
    files = Files()
    yield files
    files.close()


@pytest.fixture
def zurich_files():
    files = Files("Europe/Zurich")
    yield files
    files.close()
