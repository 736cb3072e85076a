import datetime
import json
import os
from decimal import Decimal

import fsspec
import pyarrow as pa
import pytest

TYPES = ["Csv", "Json", "Parquet"]


def pipeline(workspace, sql="select * from src", kind="Csv", target="", source=""):
    workspace.config(f"""
        dataObjects.src {{ type = CsvFileDataObject, path = src\n {source} }}
        dataObjects.dst {{ type = {kind}FileDataObject, path = dst\n {target} }}
        actions.copy {{ type = CopyAction, inputId = src, outputId = dst
          transformers = [{{ type = SQLDfTransformer, code = "{sql}" }}] }}
    """)


@pytest.fixture(autouse=True)
def source(workspace):
    workspace.write("src/a.csv", "id,p\n00420,x\n2,NA\n3,x\n")


@pytest.mark.parametrize("kind", TYPES)
def test_what_was_written_reads_back_with_its_types(workspace, kind):
    columns = (
        "id, int(id) as n, 1.50 as d, date'2024-02-29' as day, cast(null as int) as nothing, '' as blank"
    )
    pipeline(workspace, f"select {columns} from src where id = '00420'", kind)
    workspace.run()
    assert workspace.rows("dst") == [("00420", 420, Decimal("1.50"), datetime.date(2024, 2, 29), None, "")]


def test_a_remembered_schema_hides_no_column_of_a_newer_file(workspace):
    pipeline(workspace, "select int(id) as id from src where id = '2'")
    workspace.run()
    workspace.write("dst/later.csv", "note,ID\nhi,7\n")
    assert workspace.rows("dst") == [(2, None), (7, "hi")]


def test_a_remembered_schema_ends_with_its_files(workspace):
    pipeline(workspace, "select int(id) as id from src")
    workspace.run()
    os.remove(f"dst/{workspace.data_files('dst')[0]}")
    workspace.write("dst/other.csv", "id\nabc\n")
    assert workspace.rows("dst") == [("abc",)]


def test_the_types_that_sdlb_remembered_apply(workspace):
    fields = [{"name": "id", "type": "long"}, {"name": "gone", "type": "string"}]
    workspace.write("src/.schema/currentSchema.json", json.dumps({"type": "struct", "fields": fields}))
    pipeline(workspace)
    assert workspace.rows("src") == [(2, "NA"), (3, "x"), (420, "x")]


def test_overwrite_removes_exactly_what_a_read_would_return(workspace):
    for name in ("old.csv", "README.md", "data.json", "_notes.csv", "archive/older.csv"):
        workspace.write(f"dst/{name}", "id\n9\n")
    pipeline(workspace)
    workspace.run()
    assert [name for name in workspace.data_files("dst") if not name.startswith("part-")] == [
        "README.md",
        "_notes.csv",
        "archive/older.csv",
        "data.json",
    ]
    assert len(workspace.rows("dst")) == 3


@pytest.mark.parametrize("kind", TYPES)
def test_a_failed_overwrite_keeps_the_old_rows(workspace, kind):
    pipeline(workspace, "select int(id) as id from src", kind)
    workspace.run()
    before = {name: content for name, content in workspace.snapshot().items() if name.startswith("dst")}
    workspace.write("src/a.csv", "id\n" + "1\n" * 300_000 + "oops\n")
    assert "oops" in workspace.run(status=1)
    assert {
        name: content for name, content in workspace.snapshot().items() if name.startswith("dst")
    } == before


@pytest.mark.parametrize("kind", TYPES)
def test_an_empty_result_empties_the_target(workspace, kind):
    pipeline(workspace, kind=kind)
    workspace.run()
    pipeline(workspace, "select * from src where false", kind)
    workspace.run()
    table = workspace.load().read("dst")
    assert (table.num_rows, table.column_names) == (0, ["id", "p"])


@pytest.mark.parametrize("kind", TYPES)
def test_append_unites_columns_and_refuses_a_changed_type(workspace, kind):
    for sql in ("select 1 as a, named_struct('x', 1).x as b", "select 2L as b, 'new' as c"):
        pipeline(workspace, sql, kind, "saveMode = Append")
        workspace.run()
    assert workspace.rows("dst") == [(1, 1, None), (None, 2, "new")]
    pipeline(workspace, "select 'text' as a", kind, "saveMode = Append")
    assert 'the column "a" is stored as int' in workspace.run(status=3)


def test_struct_fields_are_matched_by_name(workspace):
    for sql in ("named_struct('a', 1, 'b', 2)", "named_struct('b', 3, 'c', 4)"):
        pipeline(workspace, f"select array({sql}) as s", "Parquet", "saveMode = Append")
        workspace.run()
    assert workspace.rows("dst") == [([{"a": 1, "b": 2, "c": None}],), ([{"a": None, "b": 3, "c": 4}],)]


def test_error_and_ignore_leave_stored_data_alone(workspace):
    pipeline(workspace, target="saveMode = Error")
    workspace.run()
    assert "holds data already" in workspace.run(status=3)
    pipeline(workspace, "select 1 as other", target="saveMode = Ignore")
    workspace.run()
    assert len(workspace.rows("dst")) == 3


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ('schema = "id string"', "superfluousCols=[p]"),
        ('schema = "id string, p string, q int"', "missingCols=[q]"),
        ('schemaMin = "id int"', "id is string, not int"),
        ("partitions = [pp]", 'did you mean "p"'),
        ("partitions = [id, p]", "every column is a partition column"),
    ],
)
def test_a_write_that_does_not_fit_fails_in_init(workspace, target, message):
    pipeline(workspace, target=target)
    output = workspace.run(status=3)
    assert "(DataObject~dst)" in output
    assert message in output


def test_a_declared_schema_orders_the_columns(workspace):
    workspace.write("feeds/dst.ddl", "P string, -- the group\nid string")
    pipeline(workspace, target='schema = "ddlFile#dst.ddl", csvOptions.header = false')
    workspace.run()
    assert workspace.rows("dst") == [("NA", "2"), ("x", "00420"), ("x", "3")]


def test_schema_min_is_checked_on_read(workspace):
    pipeline(workspace, source='schemaMin = "id string, amount string"')
    assert "missingCols=[amount]" in workspace.run(status=3)


def test_sorted_into_a_named_file(workspace):
    repartition = (
        'sparkRepartition { numberOfTasksPerPartition = 1, sortCols = ["id desc"], filename = out.csv }'
    )
    pipeline(workspace, "select int(id) as id from src", target=repartition)
    workspace.run()
    assert (workspace.root / "dst/out.csv").read_text() == "id\n420\n3\n2\n"
    assert workspace.rows("dst") == [(2,), (3,), (420,)]
    pipeline(workspace, "select int(id) as id from src", target=f"saveMode = Append, {repartition}")
    assert "appending would replace" in workspace.run(status=1)


def test_a_named_file_keeps_its_rows_of_nulls(workspace):
    repartition = "sparkRepartition { numberOfTasksPerPartition = 1, filename = out.csv }"
    pipeline(workspace, "select string(null) as a, int(null) as b", target=repartition)
    workspace.run()
    assert workspace.rows("dst") == [(None, None)]


@pytest.mark.parametrize("path", ["src/a.csv", "src/*.csv", "sr?"])
def test_a_file_or_a_pattern_can_be_read(workspace, path):
    pipeline(workspace, source=f'path = "{path}", filenameColumn = origin')
    assert workspace.rows("src")[0] == ("00420", "x", (workspace.root / "src/a.csv").as_uri())


@pytest.mark.parametrize("kind", TYPES)
def test_any_fsspec_file_system(workspace, kind):
    prefix = f"memory://{workspace.root.name}"
    pipeline(workspace, kind=kind, target="connectionId = lake, partitions = [p]")
    workspace.write(
        "feeds/lake.conf", f'connections.lake {{ type = HadoopFileConnection, pathPrefix = "{prefix}" }}'
    )
    workspace.run()
    workspace.run()
    assert workspace.rows("dst") == [("00420", "x"), ("2", "NA"), ("3", "x")]
    assert len(fsspec.filesystem("memory").glob(f"{prefix}/dst/p=*/*")) == 2


def test_raw_files_as_lines(workspace):
    workspace.write("src/b.log", "one\ntwo\n")
    pipeline(workspace, source='type = RawFileDataObject, customFormat = text, fileName = "*.log"')
    workspace.run()
    assert workspace.rows("dst") == [("one",), ("two",)]


def test_raw_rows_are_read_back_and_overwritten_whatever_the_file_name(workspace):
    pipeline(workspace, target='type = RawFileDataObject, customFormat = csv, fileName = "*.dat"')
    for value in "12":
        workspace.write("src/a.csv", f"a\n{value}\n")
        workspace.run()
    assert workspace.rows("dst") == [("2",)]
    assert len(workspace.data_files("dst")) == 1


def test_stringify(workspace):
    workspace.write("src/b.json", '{"a": 1, "b": true}')
    pipeline(workspace, source="type = JsonFileDataObject, stringify = true")
    assert workspace.rows("src") == [("1", "true")]


@pytest.mark.parametrize(
    ("columns", "names", "message"),
    [("id, id", ["id", "id"], 'two columns are named "id"'), ("array(id) as ids", ["ids"], "ids")],
)
def test_what_a_format_cannot_hold_fails_in_init_but_can_be_simulated(workspace, columns, names, message):
    pipeline(workspace, f"select {columns} from src")
    assert message in workspace.run(status=3)
    assert workspace.load().simulate("ids:copy", {"src": pa.table({"id": [1]})})["dst"].column_names == names


def test_an_overflow_is_told_in_the_types_of_spark(workspace):
    pipeline(workspace, "select int(id) + 2147483647 as n from src")
    output = workspace.run(status=1)
    assert "overflow" in output.lower()
    assert "INT32" not in output
