"""The save modes and partitions, for every kind of table."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

BY_P = "partitions = [p]"
FAILS_AT_2 = "case when id = 2 then raise_error('bad row') else id end id"


def test_a_batch_that_fails_midway_leaves_the_old_rows(lake):
    lake.load({"id": [7, 8, 9]})
    before = lake.files()
    assert "bad row" in lake.load({"id": [1] * 5000 + [2]}, select=FAILS_AT_2, status=1)
    assert lake.rows() == [(7,), (8,), (9,)]
    assert lake.files() == before


def test_a_failed_first_write_leaves_no_table(lake):
    lake.load({"id": [1, 2]}, select=FAILS_AT_2, status=1)
    assert not lake.path.exists()


def test_an_empty_result_empties_the_table(lake):
    lake.load({"id": [1, 2]})
    lake.load({"id": pa.array([], pa.int64())})
    assert (lake.read().column_names, lake.rows()) == (["id"], [])


def test_an_empty_first_result_makes_the_table(lake):
    lake.load({"id": pa.array([], pa.int64()), "p": pa.array([], pa.string())}, BY_P)
    assert (lake.read().column_names, lake.rows()) == (["id", "p"], [])


def test_a_partition_of_three_files_is_rewritten_as_one(lake):
    for id in (1, 2, 3):
        lake.load({"id": [id, -id], "p": [1, 2]}, f"{BY_P}, saveMode = Append")
    others = [name for name in lake.files() if "p=2" in name]
    lake.load({"id": [4], "p": [1]}, BY_P)
    assert lake.rows() == [(-1, 2), (-2, 2), (-3, 2), (4, 1)]
    assert [name for name in lake.files() if "p=2" in name] == others


@pytest.mark.parametrize("mode", ["Overwrite", "OverwriteOptimized", "OverwritePreserveDirectories"])
def test_given_partitions_are_replaced_even_by_nothing(lake, mode):
    lake.load({"id": [1, 2], "p": [1, 2]}, BY_P)
    lake.deliver_empty_partition("01")
    lake.configure(f"{BY_P}, saveMode = {mode}")
    lake.workspace.run("ids:load", "--partition-values", "p=01")
    assert lake.rows() == [(2, 2)]


def test_a_successor_reads_a_partition_that_got_no_rows(lake):
    extra = """
        dataObjects.next { type = ParquetFileDataObject, path = next, partitions = [p] }
        actions.pass { type = CopyAction, inputId = t, outputId = next }
    """
    lake.load({"id": [1], "p": ["a"]}, BY_P, extra=extra)
    assert "has no partition p=b" in lake.workspace.run("ids:pass", "--partition-values", "p=b", status=3)
    lake.deliver_empty_partition("b")
    lake.configure(BY_P, extra=extra)
    lake.workspace.run("ids:.*", "--partition-values", "p=b")
    assert (lake.workspace.root / "next/p=b").is_dir()


def test_a_successor_that_appends_gets_only_the_appended_rows(lake):
    extra = """
        dataObjects.next { type = ParquetFileDataObject, path = next, saveMode = Append }
        actions.pass { type = CopyAction, inputId = t, outputId = next }
    """
    lake.load({"id": [1], "p": ["a"]}, f"{BY_P}, saveMode = Append", extra=extra)
    lake.deliver({"id": [2], "p": ["a"]})
    lake.workspace.run()
    assert lake.workspace.rows("next") == [(2, "a")]


def test_overwriting_every_partition_has_to_be_allowed(lake):
    lake.load({"id": [1], "p": [1]}, BY_P)
    attributes = f"{BY_P}, saveMode = OverwriteOptimized"
    assert "would delete every partition" in lake.load({"id": [2], "p": [2]}, attributes, status=3)
    lake.load(
        {"id": [2], "p": [2]},
        attributes,
        extra="global.allowOverwriteAllPartitionsWithoutPartitionValues = [t]",
    )
    assert lake.rows() == [(2, 2)]


def test_error_and_ignore_write_only_a_new_table(lake):
    lake.load({"id": [1]}, "saveMode = Error")
    assert "exists already" in lake.load({"id": [2]}, "saveMode = Error", status=3)
    lake.load({"other": ["x"]}, "saveMode = Ignore")
    assert lake.rows() == [(1,)]


def test_a_dry_run_changes_nothing(lake):
    lake.load({"id": [1]})
    lake.configure("allowSchemaEvolution = true", select="id, 1 more")
    before = lake.workspace.snapshot()
    lake.workspace.run("ids:load", "--test", "dry-run")
    assert lake.workspace.snapshot() == before


ODD_VALUES = [
    ["a/b", "a=b", "100%", "%20", " x ", "Zürich", "a+b,c", "..", "NULL", None, "__HIVE_DEFAULT_PARTITION__", "a:b\n*?#'\"\\", "A", "a"],
    [0, -1, None],
    [True, False],
    [1.5, 1e21, -1e-7, float("inf")],
    pa.array([0.1, 3.4e38], pa.float32()),
    [Decimal("1.50"), Decimal("-0.01")],
    [date(2024, 2, 29), date(1, 1, 1)],
    [datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 1, 2, 3, 450, tzinfo=UTC)],
    [datetime(2024, 1, 1, 1, 2, 3, 500000)],
]  # fmt: skip


@pytest.mark.parametrize("values", ODD_VALUES, ids=lambda values: type(values[0]).__name__)
def test_partition_values_come_back_and_can_be_overwritten(lake, values):
    if lake.kind == "IcebergTableDataObject" and isinstance(values[0], float):
        assert "a double" in lake.load({"id": [1], "p": values[:1]}, BY_P, status=3)
        return
    for start in (0, 100):
        table = pa.table({"id": range(start, start + len(values)), "p": values})
        lake.load(table, BY_P)
        columns = table.to_pydict()
        assert lake.read().sort_by("id").to_pydict() == columns
    if lake.kind == "DeltaLakeTableDataObject":
        assert lake.read_with_library().sort_by("id").to_pydict() == columns


def test_delta_refuses_an_empty_partition_value_that_hive_keeps(delta, hive):
    assert "empty string" in delta.load({"id": [1], "p": [""]}, BY_P, status=1)
    hive.load({"id": [1], "p": [""]}, BY_P)
    assert hive.rows() == [(1, "")]


def test_a_read_of_one_partition_opens_no_other(lake):
    extra = """
        dataObjects.next { type = ParquetFileDataObject, path = next, partitions = [p] }
        actions.pass { type = CopyAction, inputId = t, outputId = next }
    """
    lake.load({"id": [1, 2], "p": [1, 2]}, BY_P, extra=extra)
    [other] = lake.path.rglob("p=2/*.parquet")
    other.write_text("unreadable")
    lake.workspace.run("ids:pass", "--partition-values", "p=1")
    assert lake.workspace.rows("next") == [(1, 1)]


def test_a_write_must_name_the_partitions_of_the_table(lake):
    lake.load({"id": [1], "p": [1]}, BY_P)
    assert "write partitions = [p]" in lake.load({"id": [2], "p": [2]}, status=3)
    assert lake.rows() == [(1, 1)]


def test_a_partition_date_past_9999_is_refused(lake):
    assert "out of range" in lake.load(
        {"id": [1]}, BY_P, select="id, date_add(date '9999-12-31', 1) p", status=1
    )


@pytest.mark.parametrize(
    ("mode", "status", "rows"),
    [("Overwrite", 1, [(1, "a"), (2, "b")]), ("OverwriteOptimized", 0, [(2, "b"), (3, "b")])],
)
def test_a_stray_row_does_not_replace_a_partition_that_was_not_given(lake, mode, status, rows):
    lake.load({"id": [1, 2], "p": ["a", "b"]}, BY_P)
    lake.deliver_empty_partition("a")
    lake.configure(f"{BY_P}, saveMode = {mode}", select="count(*) + 3 id, 'b' p")
    output = lake.workspace.run("ids:load", "--partition-values", "p=a", status=status)
    assert ("stored partition p=b" in output) == bool(status)
    assert lake.rows() == rows
