import logging
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sqlalchemy.dialects import registry

# To `sdl` it is an unknown database, so it goes through SQLAlchemy, but a real server answers.
registry.register("otherdb", "sqlalchemy.dialects.postgresql.psycopg", "PGDialect_psycopg")


class Site:
    """The Parquet folder `src`, the table `t` and the Parquet folder `out`, with a database behind them."""

    def __init__(self, workspace, database, connection=None):
        self.workspace, self.database, self.sql = workspace, database, database.sql
        self.kind = database.kind
        self.connection = connection or database.connection

    def configure(self, table="", load="", export="", extra=""):
        self.workspace.config(f"""
            global.retry.attempts = 1
            connections.db {self.connection}
            dataObjects.src {{ type = ParquetFileDataObject, path = src }}
            dataObjects.out {{ type = ParquetFileDataObject, path = out }}
            dataObjects.t {{ type = JdbcTableDataObject, connectionId = db, table.name = t
              {table}
            }}
            actions.load {{ type = CopyAction, inputId = src, outputId = t
              {load}
            }}
            actions.export {{ type = CopyAction, inputId = t, outputId = out
              {export}
            }}
            {extra}
        """)

    def deliver(self, table=None, **columns):
        shutil.rmtree(self.workspace.root / "src", ignore_errors=True)
        (self.workspace.root / "src").mkdir()
        pq.write_table(
            pa.table(columns) if table is None else table, self.workspace.root / "src/rows.parquet"
        )

    def run(self, ids, *arguments, status=0):
        return re.sub(r"\s+", " ", self.workspace.run(f"ids:{ids}", *arguments, status=status))

    def load(self, *arguments, status=0, **columns):
        self.deliver(**columns)
        return self.run("load", *arguments, status=status)

    def export(self, *arguments):
        self.run("export", *arguments)
        return self.workspace.rows("out")

    def rows(self, columns="*", table="t"):
        return sorted(self.sql(f"select {columns} from {table}"), key=repr)

    def tables(self):
        return [name for name in self.database.tables() if name != "sdl_writes_v1"]


def site_of(request, workspace, kind):
    if kind != "generic":
        return Site(workspace, request.getfixturevalue(kind))
    database = request.getfixturevalue("postgres")
    site = Site(workspace, database, database.connection.replace("jdbc:postgresql", "otherdb"))
    site.kind = kind
    return site


@pytest.fixture(params=["postgres", "mariadb", "sqlite"])
def site(request, workspace):
    return site_of(request, workspace, request.param)


@pytest.fixture(params=["postgres", "mariadb", "sqlite", "generic"])
def any_site(request, workspace):
    return site_of(request, workspace, request.param)


@pytest.fixture(params=["postgres", "mariadb"])
def server(request, workspace):
    return site_of(request, workspace, request.param)


@pytest.fixture
def pg(workspace, postgres):
    return Site(workspace, postgres)


@pytest.fixture
def maria(workspace, mariadb):
    return Site(workspace, mariadb)


@pytest.fixture
def lite(workspace, sqlite):
    return Site(workspace, sqlite)


@pytest.fixture
def selects(caplog):
    """Gives the queries that have fetched rows of `t` since the last call, without quotes."""
    caplog.set_level(logging.DEBUG, "sdl")

    def since():
        found = (
            re.search(r"SELECT (?!\* |1 FROM)(.*) FROM \S+ t\b(.*?)(?:\) TO STDOUT)?$", m)
            for m in caplog.messages
        )
        fetches = [re.sub('["`]', "", "".join(match.groups())) for match in found if match]
        caplog.clear()
        return fetches

    return since
