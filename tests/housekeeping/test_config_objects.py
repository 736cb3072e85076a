import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CONFIG = """
    connections.lake { type = HiveTableConnection, db = sales, pathPrefix = lake }
    dataObjects {
      objects { type = DataObjectsExporterDataObject }
      acts { type = ActionsExporterDataObject }
      violators { type = PKViolatorsDataObject }
      out { type = ParquetFileDataObject, path = out }
      remote { type = CsvFileDataObject, path = "sftp://me:hunter22@host/###ENV#FOLDER###/###CLEAR#plain###" }
      orders {
        type = HiveTableDataObject, connectionId = lake, table { name = orders, primaryKey = [a, b] }
        metadata { name = Orders, description = All, layer = core, subjectArea = sales, tags = [x, y] }
      }
      keys { type = HiveTableDataObject, path = keys, table { name = keys, primaryKey = [k] } }
      absent { type = DeltaLakeTableDataObject, partitions = [p, q], table { name = absent, primaryKey = [k] } }
    }
    actions.export { type = CopyAction, inputId = objects, outputId = out, persist = true, metadata.feed = meta }
"""


def by_id(workspace, id):
    rows = workspace.load().read(id).to_pylist()
    return {row["id"]: {key: value for key, value in row.items() if value is not None} for row in rows}


def store(workspace, folder, columns):
    (workspace.root / folder).mkdir(parents=True)
    pq.write_table(pa.table(columns), workspace.root / folder / "rows.parquet")


def test_data_objects_are_exported_without_credentials(workspace, monkeypatch):
    monkeypatch.setenv("FOLDER", "s3cret")
    workspace.config(CONFIG)
    workspace.run("meta")
    rows = by_id(workspace, "out")
    assert len(rows) == 8
    assert rows["orders"] == {
        "id": "orders", "type": "HiveTableDataObject", "name": "Orders", "description": "All", "layer": "core",
        "subjectArea": "sales", "tags": "x,y", "table": "sales.orders(a,b)", "connectionId": "lake",
    }  # fmt: skip
    assert rows["absent"]["partitions"] == "p,q"
    assert rows["remote"]["path"].startswith("sftp://***@host/")
    assert not any(secret in str(rows) for secret in ("hunter22", "s3cret", "plain"))


def test_actions_are_exported(workspace):
    workspace.config(CONFIG + 'actions.export.transformer.sqlCode = "select * from objects"')
    assert by_id(workspace, "acts")["export"] == {
        "id": "export", "type": "CopyAction", "feed": "meta", "inputId": "objects", "outputId": "out",
        "transformer": "sqlCode", "breakDataFrameLineage": "false", "persist": "true",
    }  # fmt: skip


def test_another_config_is_exported(workspace):
    workspace.write("other/a.conf", "dataObjects.a { type = CsvFileDataObject, path = a }")
    workspace.write("b.conf", "actions {}")
    workspace.config(CONFIG + 'dataObjects.objects.config = "other, b.conf"')
    assert list(by_id(workspace, "objects")) == ["a"]


@pytest.mark.parametrize(("place", "message"), [("nowhere", "not found"), ("bad.conf", "Unicorn")])
def test_a_bad_config_fails_in_prepare(workspace, place, message):
    workspace.write("bad.conf", "dataObjects.a.type = Unicorn\nactions {}")
    workspace.config(CONFIG + f"dataObjects.objects.config = {place}")
    assert message in workspace.run("meta", status=3)


def test_repeated_and_null_keys_are_listed(workspace):
    workspace.config(CONFIG)
    store(
        workspace, "lake/sales.db/orders", {"a": [1, 1, 1, None], "b": list("xxyx"), "v": [1.5, None, 3, 4]}
    )
    store(workspace, "keys", {"k": [1, 2, 2]})
    rows = workspace.load().read("violators").to_pylist()
    found = [(r["table"], *(v["column_value"] for v in r["key"] + r["data"])) for r in rows]
    expected = [("orders", "1", "x", "1.5"), ("orders", "1", "x", None), ("orders", None, "x", "4.0")]
    assert sorted(found, key=repr) == [("keys", "2"), ("keys", "2"), *expected]
    workspace.config(CONFIG + "dataObjects.violators.flattenOutput = true")
    assert workspace.rows("violators")[2] == (
        "orders", "sales", "orders", "a bigint, b string, v double", "[{a, 1}, {b, x}]", "[{v, 1.5}]"
    )  # fmt: skip


def test_without_a_keyed_table_the_action_is_skipped(workspace):
    workspace.config(CONFIG + "actions.export.inputId = violators")
    assert "skipped" in workspace.run("meta")
    assert not (workspace.root / "out").exists()
