import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def pipeline(workspace, source="partitions = [p]", target="partitions = [p]", where="true"):
    workspace.config(f"""
        dataObjects.src {{ type = CsvFileDataObject, path = src\n {source} }}
        dataObjects.dst {{ type = CsvFileDataObject, path = dst\n {target} }}
        dataObjects.last {{ type = ParquetFileDataObject, path = last, partitions = [p] }}
        actions.copy {{ type = CopyAction, inputId = src, outputId = dst
          transformers = [{{ type = SQLDfTransformer, code = "select * from src where {where}" }}] }}
        actions.next {{ type = CopyAction, inputId = dst, outputId = last }}
    """)


@pytest.fixture(autouse=True)
def partitions(workspace):
    for value in "12":
        workspace.write(f"src/p={value}/a.csv", "v\nnew\n")
        for name in "abc":
            workspace.write(f"dst/p={value}/{name}.csv", "v\nold\n")


def test_overwrite_replaces_only_the_given_partition(workspace):
    pipeline(workspace)
    workspace.run("ids:.*", "--partition-values", "p=1")
    assert workspace.rows("dst") == [("new", "1"), *[("old", "2")] * 3]
    assert workspace.rows("last") == [("new", "1")]


def test_without_values_the_partitions_in_the_data_are_replaced(workspace):
    pipeline(workspace, where="p = '2'")
    workspace.run("ids:copy")
    assert workspace.rows("dst") == [("new", "2"), *[("old", "1")] * 3]


def test_a_given_partition_is_replaced_even_by_nothing(workspace):
    pipeline(workspace)
    workspace.run()
    pipeline(workspace, where="false")
    workspace.run("ids:.*", "--multi-partition-values", "p=1")
    assert workspace.rows("last") == [("new", "2")]
    assert (workspace.root / "dst/p=1").is_dir()


def test_the_later_flag_wins(workspace):
    pipeline(workspace)
    workspace.run("ids:.*", "--multi-partition-values", "p=1", "--partition-values", "p=2")
    assert workspace.rows("last") == [("new", "2")]


def test_a_misspelt_column_or_a_missing_partition_stops_the_run(workspace):
    pipeline(workspace)
    assert 'did you mean "p"' in workspace.run("ids:.*", "--partition-values", "pp=1", status=2)
    assert "has no partition p=3" in workspace.run("ids:.*", "--partition-values", "p=1,3", status=3)
    pipeline(workspace, source="partitions = [p], expectedPartitionsCondition = \"elements['p'] < '3'\"")
    workspace.run("ids:.*", "--partition-values", "p=1,3")
    assert workspace.rows("last") == [("new", "1")]


def test_deleting_every_partition_needs_permission(workspace):
    pipeline(workspace, target="partitions = [p], saveMode = OverwriteOptimized", where="p = '1'")
    assert "would delete every partition" in workspace.run("ids:copy", status=3)
    workspace.write("feeds/global.conf", "global.allowOverwriteAllPartitionsWithoutPartitionValues = [dst]")
    workspace.run("ids:copy")
    assert workspace.rows("dst") == [("new", "1")]


def test_partition_folders_are_read_even_if_the_config_names_none(workspace):
    pipeline(workspace, source="")
    assert workspace.rows("src") == [("new", "1"), ("new", "2")]


def test_a_file_outside_the_partition_folders_is_not_dropped_silently(workspace):
    workspace.write("src/stray.csv", "v\nlost\n")
    pipeline(workspace)
    assert "stray.csv lies outside the partition folders" in workspace.run(status=3)


def test_any_value_comes_back_as_written(workspace):
    values = [
        None,
        "",
        " ",
        "a/b",
        "..",
        "50%",
        "%2F",
        "a=b",
        "NULL",
        "__HIVE_DEFAULT_PARTITION__",
        "ü\n*",
        "007",
    ]
    table = pa.table({"v": [str(n) for n in range(len(values))], "p": values})
    workspace.write("in/.keep", "")
    pq.write_table(table, "in/a.parquet")
    pipeline(
        workspace, source="type = ParquetFileDataObject, path = in", target="path = new, partitions = [p]"
    )
    workspace.run()
    assert workspace.rows("last") == workspace.rows("src")
    pq.write_table(pa.table({"v": ["1"], "p": ["x" * 300]}), "in/a.parquet")
    assert "too long" in workspace.run(status=1)


def test_a_stray_row_does_not_replace_a_partition_that_was_not_given(workspace):
    workspace.config("""
        dataObjects.src { type = CsvFileDataObject, path = src, partitions = [p] }
        dataObjects.dst { type = CsvFileDataObject, path = dst, partitions = [p] }
        actions.copy {
          type = CopyAction, inputId = src, outputId = dst
          transformers = [{ type = SQLDfTransformer, code = "select v, '2' p from src" }]
        }
    """)
    before = workspace.rows("dst")
    assert "stored partition p=2" in workspace.run("ids:copy", "--partition-values", "p=1", status=1)
    assert workspace.rows("dst") == before
