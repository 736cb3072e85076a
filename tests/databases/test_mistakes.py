import subprocess
import sys

import pytest

from tests.servers import free_port
from tests.servers.database import PASSWORD


def test_prepare_tells_the_causes_apart(server):
    server.sql("create table t (id bigint)")
    database = server.database
    for old, new, table, message in [
        (str(database.server.port), str(free_port()), "", "cannot reach the database 127.0.0.1:"),
        (PASSWORD, "another-password", "", "refused the login"),
        (f"/{database.name}", "/nowhere", "", 'the server has no database "nowhere"'),
        (f"/{database.name}", f"/{database.name}?sslMood=1", "", 'does not support the URL option "sslMood"'),
        (f"/{database.name}", f"/{database.name}?ssl=true", "", "SSL"),
        ("", "", "table.db = nowhere", 'has no schema "nowhere"'),
        ("", "", "table.name = tt", "tt ^^"),
        ("", "", "table.primaryKey = [idd]", 'the primary key column "idd" is not among the columns'),
        ("", "", "virtualPartitions = [day]", 'the partition column "day" is not among the columns'),
        ("", "", "incrementalOutputExpr = idd", 'unknown column "idd"'),
        ("", "", 'schemaMin = "v string"', "missingCols=[v]"),
    ]:
        server.connection = database.connection.replace(old, new)
        server.configure(table)
        output = server.run("export", status=3)
        assert message in output.replace(" | ", " ")
        assert "Prepare failed" in output
        assert PASSWORD not in output
        assert "another-password" not in output


def test_prepare_sees_that_a_mariadb_user_may_only_read(maria):
    user = "reader@'127.0.0.1'"
    maria.sql(
        "create table t (id bigint)",
        f"create user {user} identified by '{PASSWORD}'",
        f"grant select on {maria.database.name}.* to {user}",
    )
    maria.connection = maria.connection.replace("user = loader", "user = reader")
    maria.configure()
    assert "may not insert into" in maria.load(id=[1], status=3)
    assert maria.export() == []
    maria.configure("table.name = other")
    assert "may not create" in maria.run("load", status=3)


def test_a_file_that_is_no_database(lite):
    lite.configure()
    assert "has no table main.t" in lite.run("export", status=3)
    assert not lite.database.path.exists()
    lite.database.path.write_text("id,name\n" * 100)
    assert "file is not a database" in lite.run("export", status=3)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('connections.db.url = "localhost/shop"', "this is no URL of a database"),
        ('connections.db.url = "jdbc:sqlserver://h;databaseName=x"', "mssql+pyodbc"),
        ('connections.db.url = "jdbc:postgresql://h:port/x"', "no valid host and port"),
        ('connections.db.url = "postgresql://me:12/34@h/x"', "an @ or a ; after its host"),
        ('connections.db.url = "jdbc:sqlite::memory:"', "the path of a file"),
        ("connections.db.authMode { type = TokenAuthMode, token = abcd }", "only a BasicAuthMode"),
        ("dataObjects.t.saveMode = Ignore", "does not take saveMode Ignore"),
        ("dataObjects.t.maxAge = 1h", "does not tell when a table was changed"),
        ("dataObjects.t.housekeepingMode {}", "delete old rows in postWriteSql"),
        ('dataObjects.t.table.query = "select 1"', "cannot be written: it has a table.query"),
        ('dataObjects.t.preWriteSql = "delete from t where run = %{runIdd}"', 'unknown column "runIdd"'),
        ("dataObjects.t.jdbcOptions.dbtable = x", 'does not support the option "dbtable"'),
        ('dataObjects.t.jdbcOptions.createTableColumnTypes = "name"', "expected a column and its type"),
        (
            "actions.export.executionMode.type = DataObjectStateIncrementalMode, dataObjects.out.saveMode = Append",
            "no incrementalOutputExpr",
        ),
    ],
)
def test_validation(lite, config, message):
    lite.configure(extra=config)
    [problem] = lite.workspace.problems()
    assert message in problem


def test_all_attributes_of_sdlb_are_taken(pg):
    pg.sql("create schema sales")
    pg.configure(
        "jdbcFetchSize = 10, table.foreignKeys = [{ table = x, columns { id = id } }], postWriteSql = \"insert into t select current_setting('app.n')::int\"",
        extra="""connections.db { driver = org.postgresql.Driver, db = sales, autoCommit = true, maxParallelConnections = 1
          connectionInitSql = "set app.n = 7; set search_path = sales", connectionPool.maxIdleTimeSec = 3, connectionPoolMaxWaitTimeSec = 1 }""",
    )
    pg.load(id=[1])
    assert pg.rows(table="sales.t") == [(1,), (7,)]


def test_postgres_loads_no_library_that_it_does_not_need_and_lint_no_driver(pg):
    pg.configure()
    pg.deliver(id=[1])
    code = """if True:
        import sys, sdl
        project = sdl.load("feeds")
        assert "psycopg" not in sys.modules
        project.run("ids:.*")
        assert not {"pandas", "pyarrow", "sqlalchemy"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_driver_names_its_extra(lite, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    monkeypatch.delitem(sys.modules, "sdl.dataobjects.databases.dialects.mariadb", raising=False)
    lite.connection = (
        f'{{ type = JdbcTableConnection, url = "mysql+pymysql://127.0.0.1:{free_port()}/shop" }}'
    )
    lite.configure()
    assert 'pip install "sdl[mysql]"' in lite.run("export", status=3)
