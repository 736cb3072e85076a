"""Each kind of object, on S3."""

import gzip

import pyarrow as pa
import pytest

from tests.manual import blocks

A, B, C = (1, "ann", "mon"), (2, "bob", "é ?#%+=1"), (3, "cy", "mon")
TABLES = ["DeltaLakeTable", "IcebergTable", "HiveTable"]


def table(kind, attributes=""):
    return f"type = {kind}DataObject, table {{ name = t, primaryKey = [id] }}, {attributes}"


@pytest.mark.parametrize("kind", ["Csv", "Json", "Parquet", "Avro", "Excel"])
def test_files_replace_only_their_partitions(lake, kind):
    lake.config(f"type = {kind}FileDataObject, partitions = [day]")
    lake.load(A, B)
    lake.load(C)
    assert lake.rows() == [B, C]
    assert len([key for key in lake.names() if ".sdl-data" not in key]) == 2
    assert lake.names("out/.sdl-data") == ["out/.sdl-data/manifest", "out/.sdl-data/pending"]


@pytest.mark.parametrize("kind", TABLES)
def test_tables_merge_and_are_maintained(lake, kind):
    lake.config(table(kind, "partitions = [day], saveMode = Merge"), path=f"s3a://{lake.bucket}/my out")
    lake.load(A, B)
    lake.load((2, "bea", B[2]), C)
    outcome = lake.workspace.sdl("maintain", "out", "--retention-hours", "0")
    assert outcome.status == 0, outcome.output
    assert lake.rows() == [A, (2, "bea", B[2]), C]
    assert len([key for key in lake.names() if key.endswith(".parquet")]) == 2


@pytest.mark.parametrize("kind", ["CsvFile", "DeltaLakeTable", "IcebergTable"])
def test_increments(lake, kind):
    out = "type = CsvFileDataObject," if kind == "CsvFile" else table(kind)
    onward = """
        dataObjects.copy { type = ParquetFileDataObject, path = copy, saveMode = Append }
        actions.onward { type = CopyAction, inputId = out, outputId = copy, executionMode.type = DataObjectStateIncrementalMode }
    """
    lake.config(f"{out} saveMode = Append", more=onward)
    for row in (A, B):
        lake.load(row)
        lake.workspace.run("ids:onward")
    lake.workspace.run("ids:onward")
    assert lake.rows("copy") == [A, B]


def test_history(lake):
    lake.config(table("DeltaLakeTable"), "type = HistorizeAction")
    lake.load(A, B)
    lake.load((1, "anna", "mon"))
    versions = [(id, name, end.year == 9999) for id, name, _, _, end, *_ in lake.rows()]
    assert versions == [(1, "ann", False), (1, "anna", True), (2, "bob", False)]


def test_housekeeping_removes_and_archives(lake):
    mode = """housekeepingMode { type = PartitionArchiveCompactionMode, archivePartitionExpression = "map('day', 'all')" }"""
    lake.config(f"type = CsvFileDataObject, partitions = [day], saveMode = Append, {mode}")
    lake.load(A, B)
    assert lake.rows() == [(1, "ann", "all"), (2, "bob", "all")]
    mode = """housekeepingMode { type = PartitionRetentionMode, retentionCondition = "elements['day'] = 'mon'" }"""
    lake.config(f"type = CsvFileDataObject, partitions = [day], saveMode = Append, {mode}")
    lake.load(C)
    assert [key.split("/")[1] for key in lake.names("out/day")] == ["day=mon"]


def test_a_partition_without_rows_counts_as_written(lake):
    lake.config("type = ParquetFileDataObject, partitions = [day]")
    lake.load(A)
    where = """type = CopyAction, transformers = [{ type = FilterTransformer, filterClause = "id > 5" }]"""
    by_day = "dataObjects.in { path = by-day, partitions = [day] }"
    lake.config("type = ParquetFileDataObject, partitions = [day]", where, by_day)
    lake.workspace.write("by-day/day=mon/a.csv", "id,name\n1,ann\n")
    lake.workspace.run("ids:load", "--partition-values", "day=mon")
    assert lake.names("out/day") == ["out/day=mon/.sdl-folder"]


def test_files_are_transferred_and_then_archived(lake):
    lake.put("inbox/", b"")
    for name in ("a b.csv", "c.csv.gz"):
        content = b"id\n1\n"
        lake.put(f"inbox/{name}", gzip.compress(content) if name.endswith("gz") else content)
    lake.workspace.config(f"""
        connections.lake {{ type = HadoopFileConnection, pathPrefix = "s3n://{lake.bucket}" }}
        dataObjects {{
          inbox {{ type = CsvFileDataObject, connectionId = lake, path = inbox }}
          some {{ type = CsvFileDataObject, connectionId = lake, path = "o*/a*.csv", filenameColumn = file }}
          out {{ type = CsvFileDataObject, connectionId = lake, path = out, saveMode = Append }}
        }}
        actions.fetch {{
          type = FileTransferAction, inputId = inbox, outputId = out
          executionMode {{ type = FileIncrementalMoveMode, archivePath = _done }}
        }}
    """)
    lake.workspace.run()
    assert lake.names("inbox") == [
        "inbox/",
        "inbox/.sdl-folder",
        "inbox/_done/a b.csv",
        "inbox/_done/c.csv.gz",
    ]
    assert lake.rows() == [("1",), ("1",)]
    assert lake.rows("some") == [("1", f"s3n://{lake.bucket}/out/a b.csv")]


def test_an_emptied_input_is_neither_missing_nor_stale(lake):
    lake.put("inbox/a.csv", b"id\n1\n")
    inbox = f'dataObjects.in {{ path = "s3://{lake.bucket}/inbox", schema = null, maxAge = 1h }}'
    action = "type = CopyAction, executionMode.type = FileIncrementalMoveMode"
    lake.config("type = ParquetFileDataObject, saveMode = Append", action, inbox)
    lake.workspace.run()
    lake.workspace.run()
    assert (lake.rows(), lake.names("inbox")) == ([("1",)], ["inbox/.sdl-folder"])


def test_a_bad_value_is_named_by_its_uri_and_a_failed_first_write_leaves_nothing(lake):
    lake.put("raw/a.csv", b"id,name,day\n1,ann,mon\nx,bob,tue\n")
    lake.config("type = ParquetFileDataObject")
    output = lake.workspace.run("ids:load", "-D", f"dataObjects.in.path=s3://{lake.bucket}/raw", status=1)
    assert f"s3://{lake.bucket}/raw/a.csv, line 3" in output
    assert lake.names("out") == []


def test_pyiceberg_opens_a_table_by_its_path_and_another_catalogs_table_is_taken_over(lake, tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.table import StaticTable

    files = {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO", "s3.endpoint": lake.aws.endpoint}
    rows = pa.table({"id": pa.array([1], pa.int32()), "name": ["ann"], "day": ["mon"]})
    catalog = SqlCatalog("other", uri=f"sqlite:///{tmp_path}/other.db", **files)
    catalog.create_namespace("db")
    catalog.create_table("db.t", rows.schema, f"s3://{lake.bucket}/out").append(rows)
    lake.config(table("IcebergTable", "saveMode = Append"))
    lake.load(B)
    seen = StaticTable.from_metadata(f"s3://{lake.bucket}/out", files).scan().to_arrow()
    assert sorted(seen["id"].to_pylist()) == [1, 2]


def test_the_manuals_example(lake):
    lake.workspace.config(blocks("object-stores.md", "hocon")[0].replace("my-lake", lake.bucket))
    lake.workspace.write("incoming/orders/a.csv", "id\n1\n")
    lake.workspace.run()
    assert lake.rows("stg-orders") == [("1",)]


def test_iceberg_with_a_catalog_of_the_users(lake, tmp_path):
    connection = f'connections.c {{ type = IcebergTableConnection, db = sales, catalogProperties.uri = "sqlite:///{tmp_path}/c.db" }}'
    lake.config(table("IcebergTable", "connectionId = c, historyRetentionPeriod = 0"), more=connection)
    lake.load(A)
    lake.load(B)
    assert lake.rows() == [B]
    assert len(lake.names("out/data/")) == 1


def test_a_delete_that_comes_before_its_row_is_remembered(lake):
    events = 'dataObjects.in.schema = "id int, name string, day timestamp"'
    action = "type = HistorizeAction, validFromColumn = day, mergeModeCDCColumn = name, mergeModeCDCDeletedValue = D"
    lake.config(table("DeltaLakeTable"), action, events)
    lake.load((1, "D", "2024-01-02"), (2, "I", "2024-01-01"))
    lake.load((1, "I", "2024-01-01"))
    ends = lake.workspace.load().read("out").sort_by("id")["dl_ts_delimited"].to_pylist()
    assert [end.year for end in ends] == [2024, 9999]
