"""A table's columns from write to write."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

APPEND = "saveMode = Append, allowSchemaEvolution = true"
ONE = {"id": [1]}


@pytest.mark.parametrize(
    ("select", "fault"),
    [
        ("id, 'a' v, 1 w", "superfluousCols=[w]"),
        ("id", "missingCols=[v]"),
        ("id, 1 v", "v is int, not string"),
    ],
)
def test_other_columns_need_permission(lake, select, fault):
    lake.load(ONE, select="id, 'a' v")
    assert fault in lake.load(ONE, "saveMode = Append, allowSchemaEvolution = false", select=select, status=3)


def test_order_case_and_bare_nulls_are_no_change(lake):
    lake.load(ONE, select="id, 'a' v, 5 w")
    lake.load(ONE, "saveMode = Append, allowSchemaEvolution = false", select="null W, 'b' V, id")
    assert lake.read().sort_by("v").to_pydict() == {"id": [1, 1], "v": ["a", "b"], "w": [5, None]}


def test_new_and_vanished_columns_and_fields_are_null_where_absent(lake):
    lake.load(ONE, select="id, 'a' old, array(named_struct('x', 1, 'y', 2)) s")
    [first] = lake.files()
    lake.load(
        {"id": [2]},
        APPEND,
        select="timestamp_ntz '2024-01-01' new, id, array(named_struct('z', 3, 'x', 4)) s",
    )
    expected = [
        {"id": 1, "old": "a", "s": [{"x": 1, "y": 2, "z": None}]},
        {"id": 2, "old": None, "s": [{"x": 4, "y": None, "z": 3}]},
    ]
    assert lake.read().sort_by("id").drop_columns("new").to_pylist() == expected
    assert lake.read().column_names[-1] == "new" and first in lake.files()
    if lake.kind == "DeltaLakeTableDataObject":
        assert lake.read_with_library().sort_by("id").drop_columns("new").to_pylist() == expected


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [
        ("1", "5000000000", 1),
        ("1.5F", "0.1D", 1.5),
        ("true", "'x'", "true"),
        ("1.50", "'x'", "1.50"),
        ("cast(7 as decimal(9,0))", "8", 7),
        ("map('k', array(1))", "map('k', array(2L))", [("k", [1])]),
    ],
)
def test_a_wider_type_converts_the_stored_rows(lake, old, new, value):
    lake.load({"id": [1], "p": ["a"]}, "partitions = [p]", select=f"id, {old} v, p")
    lake.load({"id": [2], "p": ["b"]}, f"{APPEND}, partitions = [p]", select=f"id, {new} v, p")
    assert lake.read().sort_by("id")["v"].to_pylist()[0] == value
    if lake.kind == "DeltaLakeTableDataObject":
        assert lake.read_with_library().sort_by("id")["v"].to_pylist()[0] == value


@pytest.mark.parametrize(
    ("old", "new"),
    [("1L", "1"), ("1", "1D"), ("'1'", "1"), ("1.55", "1.5"), ("cast(1 as decimal(16,0))", "1D"), ("named_struct('x', 1L)", "named_struct('x', 1)")],
)  # fmt: skip
def test_a_change_that_could_lose_values_is_refused_in_init(lake, old, new):
    lake.load(ONE, select=f"{old} v")
    assert "could lose values" in lake.load(ONE, APPEND, select=f"{new} v", status=3)


def test_an_overwrite_replaces_the_schema(delta):
    delta.load(ONE)
    delta.load(ONE, select="'x' id", status=3)
    delta.load(ONE, "allowSchemaEvolution = true", select="timestamp_ntz '2024-01-01' t")
    assert delta.read_with_library().schema == pa.schema({"t": pa.timestamp("us")})


def test_hive_needs_no_permission_for_that(hive):
    hive.load(ONE)
    hive.load(ONE, select="'x' v")
    assert hive.rows() == [("x",)]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("table.primaryKey = [key]", 'primary key column "key"'),
        ('schemaMin = "id string"', "id is bigint, not string"),
    ],
)
def test_declared_columns_must_be_written(lake, attributes, message):
    assert message in lake.load(ONE, attributes, status=3)


def test_plain_parquet_is_taken_over_by_the_first_write(lake):
    (lake.path / "p=1").mkdir(parents=True)
    pq.write_table(pa.table(ONE), lake.path / "p=1/old.parquet")
    arguments = ({"id": [2], "p": [2]}, "partitions = [p], saveMode = Append")
    lake.load(*arguments, "--test", "dry-run")
    assert [path.name for path in lake.path.iterdir()] == ["p=1"]
    assert lake.rows() == [(1, "1")]
    lake.load(*arguments)
    assert lake.rows() == [(1, 1), (2, 2)]
    if lake.kind == "DeltaLakeTableDataObject":
        assert lake.read_with_library().sort_by("id").to_pydict() == {"id": [1, 2], "p": [1, 2]}


def test_a_partition_column_of_text_stays_text(lake):
    lake.load({"id": [1], "p": ["01"]}, "partitions = [p]")
    assert "is stored as string" in lake.load({"id": [2], "p": [2]}, f"{APPEND}, partitions = [p]", status=3)
