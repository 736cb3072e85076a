import re
import shutil
from bisect import bisect
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

KINDS = ["DeltaLakeTableDataObject", "IcebergTableDataObject", "HiveTableDataObject"]
DATABASES = ["postgres", "mariadb", "sqlite"]
DOOMSDAY = datetime(9999, 12, 31, tzinfo=UTC)


class Keyed:
    """One action, which loads the Parquet folder `src` into the table `t`."""

    def __init__(self, workspace, kind):
        self.workspace = workspace
        self.kind = kind
        self.path = workspace.root / "lake/t"
        self._starts = []

    def configure(self, action="Historize", attributes="", key="id", table="", source="", extra=""):
        self.workspace.config(f"""
            dataObjects.src {{
              type = ParquetFileDataObject, path = src
              {source}
            }}
            dataObjects.t {{
              type = {self.kind}, table {{ name = t, primaryKey = [{key}] }}
              {self.storage(table)}
            }}
            actions.load {{
              type = {action}Action, inputId = src, outputId = t
              {attributes}
            }}
            {extra}
        """)

    def storage(self, attributes):
        return f"path = lake/t, table.db = default\n{attributes}"

    def reset(self, attributes, key):
        for folder in self.workspace.root.iterdir():
            shutil.rmtree(folder)
        self._starts.clear()
        self.configure(attributes=attributes, key=key)

    def run_at(self, instant):
        return bisect(self._starts, instant)

    def deliver(self, rows, columns="id v", folder="src"):
        """`rows` are tuples, or an Arrow table."""
        if not isinstance(rows, pa.Table):
            values = [pa.array([row[at] for row in rows]) for at in range(len(columns.split()))]
            typed = [column.cast(pa.int64()) if column.type == pa.null() else column for column in values]
            rows = pa.table(typed, names=columns.split())
        shutil.rmtree(self.workspace.root / folder, ignore_errors=True)
        (self.workspace.root / folder).mkdir(parents=True)
        pq.write_table(rows, self.workspace.root / folder / "rows.parquet")

    def run(self, *arguments, status=0):
        self._starts.append(datetime.now(UTC))
        return re.sub(r"\s+", " ", self.workspace.run("ids:.*", *arguments, status=status))

    def load(self, rows, columns="id v", status=0):
        self.deliver(rows, columns)
        return self.run(status=status)

    def metrics(self, rows, columns="id v"):
        """Of a load: the rows inserted, updated and deleted."""
        self.deliver(rows, columns)
        self._starts.append(datetime.now(UTC))
        found = self.workspace.load().run("ids:load").actions["load"].metrics["t"]
        return found["rows_inserted"], found["rows_updated"], found["rows_deleted"]

    def read(self):
        return self.workspace.load().read("t")

    def rows(self, *columns):
        """Sorted. The time of the second run reads T2, the millisecond before it T2-, and doomsday END."""
        table = self.read().select(columns) if columns else self.read()
        rows = [tuple(self._named(*item) for item in row.items()) for row in table.to_pylist()]
        return sorted(rows, key=lambda row: [(value is not None, repr(value)) for value in row])

    def _named(self, column, value):
        if column == "dl_ts_delimited" and value == DOOMSDAY:
            return "END"
        if column not in ("dl_ts_captured", "dl_ts_delimited") or value.year == 9999:
            return value
        is_end = column == "dl_ts_delimited"
        run = self.run_at(value + timedelta(milliseconds=is_end))
        return f"T{run}{'-' * is_end}" if run else value

    def files(self):
        return {
            name: content for name, content in self.workspace.snapshot().items() if is_stored(name, content)
        }


class KeyedInDatabase(Keyed):
    def __init__(self, workspace, database):
        super().__init__(workspace, "JdbcTableDataObject")
        self.database = database

    def storage(self, attributes):
        return f"connectionId = db\n{attributes.replace('partitions', 'virtualPartitions')}"

    def configure(self, *arguments, **named):
        super().configure(*arguments, **named)
        self.workspace.write("feeds/db.conf", f"connections.db {self.database.connection}")

    def reset(self, attributes, key):
        self.database.sql(*(f"drop table {name}" for name in self.database.tables()), "select 1")
        super().reset(attributes, key)

    def files(self):
        tables = (name for name in self.database.tables() if name != "sdl_writes_v1")
        return {name: self.database.sql(f"select * from {name}") for name in tables}


def is_stored(name, content):
    return name.startswith("lake/") and bool(content) and "lock" not in name


@pytest.fixture(params=[*KINDS, *DATABASES])
def table(request, workspace):
    if request.param in DATABASES:
        return KeyedInDatabase(workspace, request.getfixturevalue(request.param))
    return Keyed(workspace, request.param)


@pytest.fixture
def delta(workspace):
    return Keyed(workspace, KINDS[0])
