"""Where a table lies, and the manual's example."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from tests.manual import blocks


def test_the_manuals_example(workspace):
    workspace.config(blocks("tables.md", "hocon")[0])
    for rows in ("1,2024-05-01,9.90\n2,2024-05-01,5", "2,2024-05-02,6"):
        workspace.write("stg-orders/orders.csv", f"id,day,amount\n{rows}\n")
        workspace.run()
    assert workspace.sdl("maintain", "orders").status == 0
    assert [(id, day.day, int(amount)) for id, day, amount in workspace.rows("orders")] == [
        (1, 1, 9),
        (2, 2, 6),
    ]
    assert DeltaTable("lake/sales.db/orders").count() == 2


@pytest.mark.parametrize(
    ("attributes", "folder"),
    [
        ("path = null", "spark-warehouse/t"),
        ("path = null, table { db = Sales, name = Orders }", "spark-warehouse/sales.db/orders"),
        ('path = "odd #1?%20é"', "odd #1?%20é"),
    ],
)
def test_the_folder_follows_from_path_or_name(lake, attributes, folder):
    lake.load({"id": [1]}, attributes)
    lake.load({"id": [2]}, attributes)
    assert list((lake.workspace.root / folder).rglob("*.parquet")) and lake.rows() == [(2,)]


def test_a_hive_table_works_on_another_file_system(hive, tmp_path):
    attributes = f'path = "memory://{tmp_path.name}", saveMode = Merge, table.primaryKey = [id]'
    hive.load({"id": [1, 2], "v": ["a", "b"]}, attributes)
    hive.load({"id": [2], "v": ["B"]}, attributes)
    assert hive.rows() == [(1, "a"), (2, "B")]


def test_tick_tock_goes_on_in_the_folder_that_holds_data(hive):
    hive.kind = "TickTockHiveTableDataObject"
    for name in ("tick", "tock"):
        (hive.path / name).mkdir(parents=True)
    pq.write_table(pa.table({"id": [1]}), hive.path / "tock/part-0.parquet")
    hive.load({"id": [2]}, "saveMode = Append")
    assert hive.rows() == [(1,), (2,)]
    pq.write_table(pa.table({"id": [0]}), hive.path / "tick/part-0.parquet")
    assert "both tick and tock" in hive.load({"id": [3]}, status=3)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('preWriteSql = "delete from t"', "saveMode Merge"),
        ("options.mergeSchema = true", "set allowSchemaEvolution"),
        ('table.name = "../t"', "cannot name a table"),
    ],
)
def test_what_cannot_be_honoured_fails_validation(delta, attributes, message):
    delta.configure(attributes)
    assert message in delta.workspace.problems()[0]
