"""Databases, with executors doing the reading and writing."""

import pyarrow as pa
import pytest
from sqlalchemy.dialects import registry

from tests.databases.conftest import site_of
from tests.databases.test_types import NESTED, PLAIN

TYPES = """
    CREATE TABLE src (id int PRIMARY KEY, note text, amount numeric, ratio float8, ok bool, day date, at timestamptz,
      local timestamp, raw bytea, tags text[], times timestamptz[], key uuid, doc jsonb, code char(3));
    INSERT INTO src VALUES
      (1, E'a\\tb\\\\N\\n"ü"', 12345678901234567890.123456789012345678, 'NaN', true, '1500-03-01',
       '1582-10-10 01:02:03.000004+00', '2024-03-31 02:30', '\\x00ff', ARRAY['a,"b"\\', NULL, 'NULL', ''],
       ARRAY['2024-01-01 10:00+02'::timestamptz], 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1]}', 'x'),
      (2, '', -1.000000000000000001, 1e300, false, '9999-12-31', '9999-12-31 00:00+00', '0001-01-01', '', '{}', '{}', NULL, NULL, NULL);
    INSERT INTO src (id) VALUES (3)
"""
IN_TOKYO = 'global.sparkOptions."spark.sql.session.timeZone" = Asia/Tokyo'
NO_JAR = "\nconnections.db.driver = com.example.Driver"


@pytest.fixture(autouse=True)
def driver_rows(on_spark, monkeypatch):
    """Fails a test in which this process, which is Spark's driver, fetches or sends rows."""
    from sdl.dataobjects.databases.transfer import Transfer
    from sdl.dataobjects.databases.transfer.postgres_copy import CopyTransfer

    moved = []

    def noting(method):
        return lambda *arguments: (moved.append(method.__name__), method(*arguments))[1]

    for kind in (Transfer, CopyTransfer):
        for method in (kind.read, kind.load):
            monkeypatch.setattr(kind, method.__name__, noting(method))
    yield moved
    assert not moved


def define(workspace, database, src="", dst="", action="type = CopyAction", more=""):
    workspace.config(f"""
        connections.db {database.connection}
        dataObjects.src {{ type = JdbcTableDataObject, connectionId = db, table.name = src\n{src} }}
        dataObjects.dst {{ type = JdbcTableDataObject, connectionId = db, table.name = dst\n{dst} }}
        actions.load {{ inputId = src, outputId = dst, {action} }}
        {more}
    """)


@pytest.mark.parametrize("jar", ["", NO_JAR], ids=["jdbc", "python"])
def test_postgres_values_pass_unchanged(workspace, postgres, jar):
    postgres.sql(TYPES, "CREATE TABLE dst (LIKE src)")
    split = "jdbcOptions { partitionColumn = id, lowerBound = 1, upperBound = 3, numPartitions = 2 }"
    define(workspace, postgres, split, more=IN_TOKYO + jar)
    workspace.run()
    assert postgres.sql("SELECT t::text FROM dst t ORDER BY id") == postgres.sql(
        "SELECT t::text FROM src t ORDER BY id"
    )


def test_an_executor_reads_just_what_the_query_needs(workspace, postgres):
    """The other values would be refused, or fail."""
    postgres.sql(
        "CREATE TABLE stored AS SELECT id, 'infinity'::date AS day FROM generate_series(0, 2) AS id",
        "CREATE VIEW src AS SELECT id, day, 2 / id AS part, current_setting('application_name') AS reader FROM stored",
    )
    sql = 'type = CopyAction, transformers = [{{ type = SQLDfTransformer, code = "select {} from src where id > 0" }}]'
    define(workspace, postgres, action=sql.format("part, reader"))
    workspace.run()
    assert sorted(postgres.sql("SELECT * FROM dst")) == [(part, "PostgreSQL JDBC Driver") for part in (1, 2)]
    define(workspace, postgres, dst="table.name = other", action=sql.format("day"))
    assert 'holds a value that is no date: "infinity"' in workspace.run(status=1)


def test_spark_merges_by_the_spelling_of_the_database(workspace, postgres):
    postgres.sql(
        "CREATE TABLE src AS SELECT repeat('A', 32) AS id, 'new' AS v",
        "CREATE TABLE dst AS SELECT repeat('a', 32)::uuid AS id, 'old'::varchar(3) AS v",
    )
    define(workspace, postgres, dst="table.primaryKey = [id], saveMode = Merge")
    workspace.run()
    assert postgres.sql("SELECT v FROM dst") == [("new",)]


def test_a_refused_value_leaves_the_table_as_it_was(workspace, postgres):
    postgres.sql(
        "CREATE TABLE src AS SELECT 'too long' AS v", "CREATE TABLE dst AS SELECT 'old'::varchar(3) AS v"
    )
    define(workspace, postgres)
    assert "says to Spark: value too long for type character varying(3)" in workspace.run(status=1)
    assert postgres.sql("SELECT * FROM dst") == [("old",)]


def test_a_task_that_outlives_its_job_adds_no_row(workspace, postgres, monkeypatch):
    from sdl.dataobjects.databases.commit import Commit

    apply, refusals = Commit._apply, []

    def apply_after_a_late_task(self, database, steps):
        for (table,) in postgres.sql("SELECT tablename FROM pg_tables WHERE tablename LIKE 'sdl_tmp%'"):
            if postgres.sql(f"SELECT * FROM {table}"):
                with pytest.raises(Exception, match="violates check") as caught:
                    postgres.sql(f"INSERT INTO {table} SELECT * FROM {table}")
                refusals.append(caught)
        apply(self, database, steps)

    monkeypatch.setattr(Commit, "_apply", apply_after_a_late_task)
    postgres.sql("CREATE TABLE src AS SELECT 1 AS id")
    define(workspace, postgres)
    workspace.run()
    assert refusals and postgres.sql("SELECT * FROM dst") == [(1,)]


@pytest.mark.parametrize("kind", ["mariadb", "generic"])
def test_every_type_is_read_and_written(request, workspace, driver_rows, kind):
    site = site_of(request, workspace, kind)
    copy = "dataObjects.copy { type = JdbcTableDataObject, connectionId = db, table.name = copy }"
    more = f"{IN_TOKYO}\n{copy}\nconnections.db.driver = org.mariadb.jdbc.Driver"
    site.configure(load="engine = duckdb", export="outputId = copy", extra=more)
    sent = pa.table({"id": [1, 2, 3], **PLAIN, **(NESTED if kind == "mariadb" else {})})
    site.deliver(sent)
    site.run("load")
    driver_rows.clear()
    site.run("export")
    assert not driver_rows and site.tables() == ["copy", "t"]
    assert workspace.load().read("copy").sort_by("id").to_pylist() == sent.to_pylist()
    driver_rows.clear()


def test_a_history_in_mariadb_is_continued_by_spark(workspace, mariadb, driver_rows):
    mariadb.sql("CREATE TABLE src AS SELECT 1 AS id, 'a' AS v UNION SELECT 2, 'b'")
    define(workspace, mariadb, dst="table.primaryKey = [id]", action="type = HistorizeAction")
    workspace.run("ids:load", "-D", "actions.load.engine=duckdb")
    driver_rows.clear()
    mariadb.sql("UPDATE src SET v = 'B' WHERE id = 2")
    workspace.run()
    found = mariadb.sql("SELECT id, v, dl_ts_delimited > now() FROM dst ORDER BY id, dl_ts_captured")
    assert found == [(1, "a", 1), (2, "b", 0), (2, "B", 1)]


def test_staging_does_not_commit_the_sql_before_a_write(workspace, mariadb, driver_rows):
    mariadb.sql(*(f"CREATE TABLE {name} AS SELECT 1 AS id" for name in ("src", "dst")))
    around = 'saveMode = Append, preWriteSql = "DELETE FROM dst", postWriteSql = "DELETE FROM nowhere"'
    define(workspace, mariadb, dst=around)
    output = workspace.run(status=1)
    assert "Rows of Connection~db pass through Spark's driver" in output and "nowhere" in output
    assert driver_rows.pop() == "read"
    assert mariadb.sql("SELECT * FROM dst") == [(1,)] and mariadb.tables() == ["dst", "sdl_writes_v1", "src"]


def test_a_repeated_task_adds_no_row_and_a_dead_runs_tables_go(workspace, mariadb, monkeypatch):
    from sdl.dataobjects.databases.dialects.base import TableName
    from sdl.engines.spark.engine import SparkEngine

    spread = SparkEngine.spread
    monkeypatch.setattr(SparkEngine, "spread", lambda *given: [spread(*given), spread(*given)][1])
    left = f"sdl_tmp_{TableName(mariadb.name, 'dst').digest}_insert"
    mariadb.sql(
        "CREATE TABLE src AS SELECT 1 AS id UNION ALL SELECT 1",
        *(f"CREATE TABLE {name} AS SELECT 7 AS id" for name in ("dst", left, f"{left}_parts")),
    )
    define(workspace, mariadb, dst="saveMode = Append, jdbcOptions.numPartitions = 1")
    workspace.run()
    assert mariadb.sql("SELECT * FROM dst ORDER BY id") == [(1,), (1,), (7,)]
    assert mariadb.tables() == ["dst", "sdl_writes_v1", "src"]


def test_the_outputs_of_an_action_see_the_same_rows_of_mariadb(workspace, mariadb):
    mariadb.sql("CREATE VIEW src AS SELECT CONNECTION_ID() AS reader, seq FROM seq_1_to_2")
    workspace.config(f"""
        connections.db {mariadb.connection}
        dataObjects.src {{ type = JdbcTableDataObject, connectionId = db, table.name = src }}
        dataObjects.a {{ type = ParquetFileDataObject, path = a }}
        dataObjects.b {{ type = ParquetFileDataObject, path = b }}
        actions.split {{ type = CustomDataFrameAction, inputIds = [src], outputIds = [a, b]
          transformers = [{{ type = SQLDfsTransformer
            code {{ a = "select reader from src where seq = 1", b = "select reader from src where seq = 2" }} }}] }}
    """)
    workspace.run()
    assert len(workspace.rows("a")) == 1 and workspace.rows("a") == workspace.rows("b")


def test_the_driver_reads_what_depends_on_its_session(workspace, mariadb, driver_rows):
    query = 'table.query = "SELECT seq FROM seq_1_to_3 WHERE seq > @least", preReadSql = "SET @least = 2"'
    define(workspace, mariadb, query)
    assert "only its session sees what the action's SQL has done" in workspace.run()
    assert mariadb.sql("SELECT * FROM dst") == [(3,)] and driver_rows.pop() == "read"


def test_an_executor_that_cannot_connect_is_reported_in_prepare(workspace, postgres):
    registry.register("onlyhere", "sqlalchemy.dialects.postgresql.psycopg", "PGDialect_psycopg")
    postgres.sql("CREATE TABLE src (id int)")
    define(
        workspace,
        postgres,
        more=f'connections.db.url = "{postgres.url.replace("jdbc:postgresql", "onlyhere")}"',
    )
    output = workspace.run(status=3)
    assert "on an executor: SQLAlchemy has no driver" in output and "engine = duckdb" in output


def test_the_driver_reads_and_writes_a_sqlite_file(workspace, sqlite, driver_rows):
    sqlite.sql("CREATE TABLE src AS SELECT 1 AS id")
    define(workspace, sqlite)
    assert workspace.run().count("pass through Spark's driver") == 1
    assert sqlite.sql("SELECT * FROM dst") == [(1,)] and driver_rows == ["read", "load"]
    driver_rows.clear()
