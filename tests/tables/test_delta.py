"""Tables that `sdl` shares with the deltalake library."""

import json
import struct
import zlib
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from sdl.dataobjects.base import WriteRequest
from sdl.errors import SdlError
from sdl.run.session import open_context

APPEND = "saveMode = Append"
MERGE = "saveMode = Merge, table.primaryKey = [id]"
ROWS = {"id": [1, 2, 3], "v": ["a", "b", "c"]}


def made_by_library(delta, columns=ROWS, **options):
    write_deltalake(delta.path, pa.table(columns), **options)
    delta.configure()
    return DeltaTable(delta.path)


def commit(delta, *actions):
    """As a writer that the library cannot stand in for."""
    version = len(list(delta.path.glob("_delta_log/*.json")))
    delta.workspace.write(f"lake/t/_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))


def logged(delta, kind, version=0):
    lines = (delta.path / f"_delta_log/{version:020}.json").read_text().splitlines()
    return next(action[kind] for action in map(json.loads, lines) if kind in action)


def test_every_type_arrives_and_its_statistics_hide_no_row(delta):
    columns = {
        "small": pa.array([-128, 127], pa.int8()),
        "big": [-(2**63), 2**63 - 1],
        "single": pa.array([0.1, 0.7], pa.float32()),
        "double": [-0.1, 1e300],
        "money": [Decimal("-0.07"), Decimal("44.12")],
        "exact": [Decimal("5000000000000.000001"), Decimal("5000000000000.000002")],
        "text": ["", "é" * 100],
        "flag": [False, True],
        "day": [date(1, 1, 1), date(9999, 12, 31)],
        "instant": [datetime(1969, 1, 1, 0, 0, 0, 999, UTC), datetime(2024, 1, 1, 0, 0, 0, 123456, UTC)],
        "local": [datetime(2024, 1, 1, 0, 0, 0, 1), datetime(9999, 12, 31, 23, 59, 59, 999999)],
        "bytes": [b"\xff", b""],
        "nested": [{"list": [1, None]}, None],
        "a b.c": [None, 1],
    }
    delta.load(columns)
    assert delta.read_with_library().to_pydict() == pa.table(columns).to_pydict()
    assert json.loads(logged(delta, "add")["stats"])["maxValues"]["big"] == 2**63 - 1
    dataset = DeltaTable(delta.path).to_pyarrow_dataset()
    for name in list(columns)[:-2]:
        for value in pa.table(columns)[name]:
            assert dataset.count_rows(filter=pa.compute.field(name) == value) == 1, name


def test_a_file_with_nan_is_not_skipped(delta):
    delta.load({"x": [1.0, float("nan")]})
    assert DeltaTable(delta.path).scan(predicate="x = 1").read_all().num_rows == 1
    assert "x" not in json.loads(logged(delta, "add")["stats"])["maxValues"]


def test_each_operation_of_the_library_is_read_and_written_upon(delta):
    table = made_by_library(delta, {**ROWS, "p": ["é,+", "a b", None]}, partition_by="p")
    news = pa.table({"id": [2, 4], "v": ["B", "d"], "p": ["a b", "a b"]})
    operations = [
        lambda: table.delete("id = 1"),
        lambda: table.merge(news, "s.id = t.id", "s", "t").when_matched_update_all().when_not_matched_insert_all().execute(),
        lambda: table.update(new_values={"v": "u"}, predicate="id = 3"),
        lambda: write_deltalake(table, news.append_column("more", [[1.5, None]]), mode="append", schema_mode="merge"),
        lambda: table.optimize.compact(),
        lambda: table.create_checkpoint(),
        lambda: table.restore(1),
    ]  # fmt: skip
    for number, operation in enumerate(operations):
        table.update_incremental()
        operation()
        attributes = "partitions = [p], allowSchemaEvolution = true"
        before = [row for row in delta.read_with_library().to_pylist() if row["p"] != "é,+"]
        delta.load({"id": [10 + number], "v": ["x"], "p": ["é,+"]}, attributes)
        ours, theirs = (sorted(t.to_pylist(), key=repr) for t in (delta.read(), delta.read_with_library()))
        assert ours == theirs
        assert [row for row in ours if row["p"] != "é,+"] == sorted(before, key=repr) and len(ours) == len(
            before
        ) + 1


def test_commits_name_the_run_and_are_checkpointed(delta):
    for _ in range(11):
        delta.load(ROWS, APPEND)
    assert next(iter(DeltaTable(delta.path).history(1)))["userMetadata"].endswith(" runId=11 attemptId=1")
    assert list(delta.path.glob("_delta_log/*.checkpoint.parquet"))
    assert len(delta.rows()) == 33


def test_mapped_columns_are_read_but_not_written(delta):
    columns = {"id": [1], "s": [[{"x": 1, "y": "a"}]], "gone": [0], "p": ["a"]}
    table = made_by_library(
        delta, columns, partition_by="p", configuration={"delta.columnMapping.mode": "name"}
    )
    table.alter.drop_columns("gone")
    del columns["gone"]
    assert delta.read().to_pydict() == columns
    assert "columnMapping" in delta.load(columns, f"{APPEND}, partitions = [p]", status=3)


def test_deletion_vectors_hide_their_rows(delta):
    made_by_library(delta, configuration={"delta.enableDeletionVectors": "true"})
    # A 64-bit roaring bitmap with one container, which holds row 1.
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    path = delta.workspace.write("lake/t/vector.bin", stored)
    vector = {
        "storageType": "p",
        "pathOrInlineDv": path.as_uri(),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": 1,
    }
    add = logged(delta, "add")
    commit(
        delta,
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": {**add, "deletionVector": vector}},
    )

    assert delta.rows() == [(1, "a"), (3, "c")]
    assert "deletion vector" in delta.load({"id": [4], "v": ["d"]}, status=3)
    delta.load({"id": [4], "v": ["d"]}, APPEND)
    assert delta.rows() == [(1, "a"), (3, "c"), (4, "d")]


def made_by_spark(delta, **options):
    """Its log leaves letters unescaped."""
    made_by_library(delta, {**ROWS, "p": ["Zürich", "Zürich", "Bern"]}, partition_by="p", **options)
    (delta.path / "p=Z%C3%BCrich").rename(delta.path / "p=Zürich")
    entry = delta.path / f"_delta_log/{0:020}.json"
    entry.write_text(entry.read_text().replace("Z%25C3%25BCrich", "Zürich"))
    DeltaTable(delta.path).create_checkpoint()


@pytest.mark.parametrize("feed", ["false", "true"])
@pytest.mark.parametrize("more", [{}, {"w": [7]}, {"v": ["B"], "w": [datetime(2024, 1, 1)]}])
def test_a_file_whose_path_spark_left_unescaped_is_replaced(delta, feed, more):
    made_by_spark(delta, configuration={"delta.enableChangeDataFeed": feed})
    attributes = f"{MERGE}, partitions = [p], allowSchemaEvolution = true, retentionPeriod = 0"
    delta.load({"id": [2], "v": ["B"], "p": ["Zürich"], **more}, attributes)
    DeltaTable(delta.path).create_checkpoint()
    for table in (delta.read(), delta.read_with_library()):
        assert table.sort_by("id")["v"].to_pylist() == ["a", "B", "c"]
        assert ("w" in table.column_names) == bool(more)
    assert not list(delta.path.glob("p=Zürich/part-*"))


def test_replacing_such_a_file_fails_if_another_writer_came_first(delta):
    made_by_spark(delta)
    delta.configure("partitions = [p]")
    pipeline, rows = delta.workspace.load().pipeline, pa.table({"id": [4], "v": ["d"], "p": ["Zürich"]})
    with open_context(pipeline) as context, pipeline.data_object("t").open_write(context) as write:
        write.stage(context.engine.from_arrow(rows), WriteRequest("Overwrite"))
        DeltaTable(delta.path).delete("p = 'Bern'")
        with pytest.raises(SdlError, match="nothing was committed"):
            write.publish()
    assert delta.rows() == [(1, "a", "Zürich"), (2, "b", "Zürich")]


def test_check_constraints_hold(delta):
    made_by_library(delta).alter.add_constraint({"positive": "id > 0"})
    assert "constraint positive: id > 0 (2 rows)" in delta.load(
        {"id": [-1, None, 5], "v": ["x"] * 3}, APPEND, status=1
    )
    delta.load({"id": [5], "v": ["x"]}, APPEND)
    assert len(delta.rows()) == 4


@pytest.mark.parametrize(
    "select", ["cast(null as bigint) id, s", "id, array(named_struct('x', cast(null as bigint))) s"]
)
def test_not_null_holds_also_after_a_schema_change(delta, select):
    item = pa.struct([pa.field("x", pa.int64(), nullable=False)])
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False), ("s", pa.list_(item))])
    rows = pa.table({"id": [1, 2], "s": [[{"x": 1}], None]}, schema)
    made_by_library(delta, rows)
    attributes = f"{APPEND}, allowSchemaEvolution = true"
    delta.load(rows, attributes, select="*, 1 more")
    assert "NOT NULL" in delta.load(rows, attributes, select=select, status=1)
    assert delta.read_with_library().num_rows == 4


@pytest.mark.parametrize(
    ("note", "status", "message"),
    [
        ({"delta.invariants": '{"expression": {"expression": "id > 2"}}'}, 1, "invariant id > 2"),
        ({"delta.generationExpression": "length(v)"}, 3, "is generated"),
        ({"delta.identity.start": 1, "delta.identity.step": 1}, 3, "is an identity column"),
    ],
)
def test_notes_on_a_column_are_honoured_or_refused(delta, note, status, message):
    made_by_library(delta)
    metadata = logged(delta, "metaData")
    schema = json.loads(metadata["schemaString"])
    schema["fields"][0]["metadata"] = note
    protocol = {"minReaderVersion": 1, "minWriterVersion": 6}
    commit(delta, {"protocol": protocol}, {"metaData": {**metadata, "schemaString": json.dumps(schema)}})
    assert message in delta.load(ROWS, APPEND, status=status)
    assert len(delta.rows()) == 3


def test_row_tracking_is_read_but_not_written(delta):
    made_by_library(delta)
    features = ["rowTracking", "domainMetadata"]
    commit(delta, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": features}})
    assert "rowTracking" in delta.load(ROWS, APPEND, status=3)
    assert len(delta.rows()) == 3


def test_an_append_only_table_takes_only_appends(delta):
    made_by_library(delta, configuration={"delta.appendOnly": "true"})
    for attributes in ("", MERGE):
        assert "appendOnly" in delta.load(ROWS, attributes, status=3)
    delta.load(ROWS, f"{APPEND}, allowSchemaEvolution = true", select="*, 1 more")
    assert len(delta.rows()) == 6


def test_the_change_data_feed_shows_only_the_changed_rows(delta):
    delta.load(ROWS, 'options { "delta.enableChangeDataFeed" = true }')
    delta.load({"id": [2], "v": ["B"]}, MERGE)
    changes = pa.table(DeltaTable(delta.path).load_cdf(starting_version=1).read_all()).to_pylist()
    assert sorted((row["_change_type"], row["v"]) for row in changes) == [("delete", "b"), ("insert", "B")]
    assert delta.rows() == [(1, "a"), (2, "B"), (3, "c")]


def test_a_damaged_log_is_an_error_and_no_new_table(delta):
    delta.load(ROWS)
    (delta.path / f"_delta_log/{0:020}.json").write_text("{")
    assert "the Delta table at" in delta.load(ROWS, status=3)


def test_a_hive_object_leaves_a_delta_table_alone(delta, hive):
    delta.load(ROWS)
    assert "use type = DeltaLakeTableDataObject" in hive.load(ROWS, status=3)
