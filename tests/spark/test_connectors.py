"""Databases, object stores and the other formats, with executors doing the reading and writing."""

import pytest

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


def define(workspace, database, src="", dst="", action="type = CopyAction", more=""):
    workspace.config(f"""
        connections.db {database.connection}
        dataObjects.src {{ type = JdbcTableDataObject, connectionId = db, table.name = src\n{src} }}
        dataObjects.dst {{ type = JdbcTableDataObject, connectionId = db, table.name = dst\n{dst} }}
        actions.load {{ inputId = src, outputId = dst, {action} }}
        {more}
    """)


def test_values_pass_through_jdbc_unchanged(workspace, postgres, on_spark):
    postgres.sql(TYPES, "CREATE TABLE dst (LIKE src)")
    split = "jdbcOptions { partitionColumn = id, lowerBound = 1, upperBound = 3, numPartitions = 2 }"
    define(workspace, postgres, split, more=IN_TOKYO)
    workspace.run()
    assert postgres.sql("SELECT t::text FROM dst t ORDER BY id") == postgres.sql(
        "SELECT t::text FROM src t ORDER BY id"
    )


def test_an_executor_reads_just_what_the_query_needs(workspace, postgres, on_spark):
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


def test_a_history_in_a_database_is_continued_by_spark(workspace, postgres, spark_connect):
    postgres.sql("CREATE TABLE src AS SELECT * FROM (VALUES (1, 'a'), (2, 'b')) AS t (id, v)")
    define(workspace, postgres, dst="table.primaryKey = [id]", action="type = HistorizeAction")
    workspace.run()
    postgres.sql("UPDATE src SET v = 'B' WHERE id = 2")
    workspace.run("ids:load", "--master", spark_connect)
    found = postgres.sql("SELECT id, v, dl_ts_delimited > now() FROM dst ORDER BY id, dl_ts_captured")
    assert found == [(1, "a", True), (2, "b", False), (2, "B", True)]


def test_spark_merges_by_the_spelling_of_the_database(workspace, postgres, on_spark):
    postgres.sql(
        "CREATE TABLE src AS SELECT repeat('A', 32) AS id, 'new' AS v",
        "CREATE TABLE dst AS SELECT repeat('a', 32)::uuid AS id, 'old'::varchar(3) AS v",
    )
    define(workspace, postgres, dst="table.primaryKey = [id], saveMode = Merge")
    workspace.run()
    assert postgres.sql("SELECT v FROM dst") == [("new",)]


def test_a_refused_value_leaves_the_table_as_it_was(workspace, postgres, on_spark):
    postgres.sql(
        "CREATE TABLE src AS SELECT 'too long' AS v", "CREATE TABLE dst AS SELECT 'old'::varchar(3) AS v"
    )
    define(workspace, postgres)
    assert "says to Spark: value too long for type character varying(3)" in workspace.run(status=1)
    assert postgres.sql("SELECT * FROM dst") == [("old",)]


def test_a_task_that_outlives_its_job_adds_no_row(workspace, postgres, on_spark, monkeypatch):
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


def test_a_missing_driver_is_reported_in_prepare(workspace, postgres, on_spark):
    postgres.sql("CREATE TABLE src (id int)")
    define(workspace, postgres, more="connections.db.driver = com.example.Driver")
    output = workspace.run(status=3)
    assert "Spark lacks the JDBC driver" in output and "spark.jars" in output


def test_files_and_a_table_in_an_object_store(copy, aws, bucket, on_spark):
    options = (
        f'"fs.s3a.endpoint" = "{aws.endpoint}", "fs.s3a.access.key" = testing, "fs.s3a.secret.key" = testing'
    )
    copy.workspace.config(f"""
        global.sparkOptions {{ {options.replace('"fs.', '"spark.hadoop.fs.')} }}
        global.spark.stagingPath = "s3://{bucket}/staging"
        dataObjects.src {{ type = CsvFileDataObject, path = src }}
        dataObjects.raw {{ type = JsonFileDataObject, path = "s3://{bucket}/raw", partitions = [name] }}
        dataObjects.t {{ type = DeltaLakeTableDataObject, path = "s3://{bucket}/t", table {{ name = t, primaryKey = [id] }} }}
        actions.land {{ type = CopyAction, inputId = src, outputId = raw }}
        actions.keep {{ type = DeduplicateAction, inputId = raw, outputId = t }}
    """)
    copy.workspace.run()
    assert [row[:2] for row in copy.workspace.rows("t")] == [("1", "a"), ("2", "b"), ("3", "c")]
    assert not aws.client("s3").list_objects_v2(Bucket=bucket, Prefix="staging/")["KeyCount"]


@pytest.mark.parametrize("kind", ["Avro", "Excel", "Xml"])
def test_the_other_formats(copy, on_spark, kind):
    more = f"""
        dataObjects.between {{ type = {kind}FileDataObject, path = between }}
        actions.first {{ type = CopyAction, inputId = src, outputId = between }}
        actions.load.inputId = between"""
    copy.define(more=more)
    copy.workspace.run()
    assert copy.rows() == [(1, "a"), (2, "b"), (3, "c")]
