"""Iceberg tables that PyIceberg writes, and that it reads."""

import time
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import manifest, transforms, types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema
from pyiceberg.table.snapshots import Operation
from pyiceberg.table.update.snapshot import _FastAppendFiles
from pyiceberg.typedef import Record

from sdl.errors import SdlError
from sdl.run.session import open_context

APPEND = "saveMode = Append"
MERGE = "saveMode = Merge, table.primaryKey = [id]"
EVOLVE = "saveMode = Append, allowSchemaEvolution = true"


def catalog(lake):
    (lake.path / "metadata").mkdir(parents=True, exist_ok=True)
    return SqlCatalog("default", uri=f"sqlite:///{lake.path}/metadata/catalog.db")


def library(lake):
    return catalog(lake).load_table("default.t")


def create(lake, schema, **properties):
    lake.configure()
    catalog(lake).create_namespace("default")
    return catalog(lake).create_table("default.t", schema, f"file://{lake.path}", properties=properties)


def append(table, columns):
    table.append(pa.table(columns, schema=table.schema().as_arrow()))


def started(lake, columns, **properties):
    table = create(lake, pa.table(columns).schema, **properties)
    append(table, columns)
    return table


def agreed(lake):
    """The rows, which both readers must give."""
    theirs = sorted((tuple(row.values()) for row in library(lake).scan().to_arrow().to_pylist()), key=repr)
    assert lake.rows() == theirs
    return theirs


def since(lake, state):
    pipeline = lake.workspace.load().pipeline
    with open_context(pipeline) as context:
        reading, state = pipeline.data_object("t").read_since(context, state, ())
        return reading and sorted(context.engine.rows(reading.frame)), state


VALUES = {
    "id": pa.array([1, 2], pa.int8()),
    "flag": [False, True],
    "ratio": pa.array([-0.5, 0.1], pa.float32()),
    "price": [Decimal("-1.50"), Decimal("12345678901234567890123456789012.25")],
    "text": ["a", "ü" * 300],
    "day": [date(1969, 12, 31), date(2024, 2, 29)],
    "at": [datetime(1969, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 1, 2, 3, 456789, tzinfo=UTC)],
    "wall": [datetime(2000, 1, 1), datetime(2024, 1, 1, 1, 2, 3, 456789)],
    "bytes": [b"\xff", None],
    "Odd name": [[{"a.b": 1}], []],
    "map": pa.array([[("k", [1])], None], pa.map_(pa.string(), pa.list_(pa.int64()))),
}


@pytest.mark.parametrize("version", [1, 2])
def test_the_library_reads_each_type_and_finds_rows_by_statistics(iceberg, version):
    for row in range(2):
        iceberg.load(pa.table(VALUES).slice(row, 1), f"{APPEND}, options.format-version = {version}")
    assert agreed(iceberg) == [tuple(row.values()) for row in pa.table(VALUES).to_pylist()]
    table = library(iceberg)
    assert table.format_version == version
    for wanted in ("id = 2", "flag = true", "ratio > 0.0", "price > 0.00", "text > 'b'", "day = '2024-02-29'", "at = '2024-01-01T01:02:03.456789+00:00'", "wall = '2024-01-01T01:02:03.456789'", "bytes is null"):  # fmt: skip
        assert len(table.scan(wanted).plan_files()) == 1, wanted
        assert table.scan(wanted).to_arrow()["id"].to_pylist() == [2], wanted


def test_writers_take_turns_with_the_library(iceberg):
    attributes = f'{MERGE}, partitions = ["the p"]'
    iceberg.load({"id": [1, 2, 3], "the p": ["a", "a", "b/#"]}, attributes)
    library(iceberg).delete("id = 1")
    library(iceberg).upsert(pa.table({"id": [2, 4], "the p": ["c", "b/#"]}), ["id"])
    assert agreed(iceberg) == [(2, "c"), (3, "b/#"), (4, "b/#")]
    iceberg.load({"id": [3, 5], "the p": ["c", None]}, attributes)
    assert agreed(iceberg) == [(2, "c"), (3, "c"), (4, "b/#"), (5, None)]
    assert iceberg.workspace.sdl("maintain", "t").status == 0
    assert library(iceberg).current_snapshot().summary.operation == Operation.REPLACE
    assert library(iceberg).current_snapshot().summary["total-records"] == "4"
    library(iceberg).overwrite(pa.table({"id": [6], "the p": ["c"]}), "id < 4")
    assert agreed(iceberg) == [(4, "b/#"), (5, None), (6, "c")]


def test_columns_go_by_their_ids(iceberg):
    nested = [[{"x": 1, "y": "old"}]]
    table = started(
        iceberg, {"id": pa.array([1], pa.int32()), "a": ["A"], "b": ["B"], "gone": ["G"], "n": nested}
    )
    table.update_schema().rename_column("a", "tmp").rename_column("b", "a").delete_column("gone").commit()
    table.update_schema().rename_column("tmp", "b").rename_column(("n", "element", "x"), "z").commit()
    table.update_schema().delete_column(("n", "element", "y")).update_column("id", types.LongType()).commit()
    with table.update_schema() as change:
        change.add_column("gone", types.StringType()).add_column(("n", "y"), types.StringType())
        change.move_before("a", "b")
    assert agreed(iceberg) == [(1, "B", "A", [{"z": 1, "y": None}], None)]
    iceberg.load({"id": [2], "gone": ["g"], "b": ["b"], "a": ["a"], "n": [[{"y": "new", "z": 2}]]}, APPEND)
    assert agreed(iceberg)[1] == (2, "a", "b", [{"z": 2, "y": "new"}], "g")


def test_only_a_change_that_iceberg_cannot_promote_rewrites_files(iceberg):
    iceberg.load({"id": pa.array([1], pa.int32()), "v": [7]})
    iceberg.load({"id": [2**40], "v": [8], "s": [{"a": 1}]}, EVOLVE)
    assert len(iceberg.files()) == 2
    _, state = since(iceberg, None)
    iceberg.load({"id": [3], "v": ["x"]}, EVOLVE)
    assert agreed(iceberg) == [(1, "7", None), (2**40, "8", {"a": 1}), (3, "x", None)]
    assert since(iceberg, state)[0] == [(3, "x", None)]


def test_files_without_ids_go_by_the_name_mapping(iceberg, tmp_path):
    rows = pa.table({"id": [1], "s": [{"a": "x"}]})
    pq.write_table(rows, tmp_path / "outside.parquet")
    table = create(iceberg, rows.schema)
    table.add_files([str(tmp_path / "outside.parquet")])
    table.update_schema().rename_column("id", "key").rename_column("s.a", "b").commit()
    assert agreed(iceberg) == [(1, {"b": "x"})]
    iceberg.load({"key": [2], "s": [{"b": "y"}]}, "historyRetentionPeriod = 0")
    assert agreed(iceberg) == [(2, {"b": "y"})]
    assert (tmp_path / "outside.parquet").exists()


def test_old_files_get_a_new_columns_default(iceberg):
    table = started(iceberg, {"id": [1]})
    table.update_schema().add_column("day", types.DateType(), default_value=date(2024, 1, 2)).commit()
    append(table, {"id": [2], "day": [None]})
    assert agreed(iceberg) == [(1, date(2024, 1, 2)), (2, None)]


def test_a_file_from_before_the_partitioning_is_split(iceberg):
    table = started(iceberg, {"id": [1, 2, 3, 4], "p": ["a", "b", None, "c"]})
    table.update_spec().add_identity("p").commit()
    append(table, {"id": [5], "p": ["a"]})
    copy = "dataObjects.out { type = ParquetFileDataObject, path = out }\nactions.copy { type = CopyAction, inputId = t, outputId = out }"
    iceberg.configure("partitions = [p]", extra=copy)
    iceberg.workspace.run("ids:copy", "--partition-values", "p=a")
    assert iceberg.workspace.rows("out") == [(1, "a"), (5, "a")]
    iceberg.load({"id": [6], "p": ["a"]}, "partitions = [p]")
    assert agreed(iceberg) == [(2, "b"), (3, None), (4, "c"), (6, "a")]


def test_a_merge_into_a_file_of_an_earlier_spec(iceberg):
    table = create(iceberg, pa.table({"id": [1], "p": ["a"], "q": ["x"]}).schema)
    table.update_spec().add_identity("q").commit()
    append(table, {"id": [1, 2, 3], "p": ["a", "a", "b"], "q": ["x"] * 3})
    table.update_spec().remove_field("q").add_identity("p").commit()
    iceberg.load({"id": [2], "p": ["c"], "q": ["y"]}, f"{MERGE}, partitions = [p]")
    assert agreed(iceberg) == [(1, "a", "x"), (2, "c", "y"), (3, "b", "x")]


def test_hidden_partitions_get_the_librarys_values(iceberg):
    walls = [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 3, 31, 2, 30, 1, 5), None]
    instants = [wall and wall.replace(tzinfo=UTC) for wall in walls]
    days = [wall and wall.date() for wall in walls]
    cases = [
        *((t(), v) for t in (transforms.YearTransform, transforms.MonthTransform, transforms.DayTransform) for v in (walls, instants, days)),
        *((transforms.HourTransform(), values) for values in (walls, instants)),
        *((transforms.TruncateTransform(2), v) for v in ([-3, 5, None], ["äöü", "", None], [Decimal("-1.05"), Decimal("3.33"), None])),
    ]  # fmt: skip
    columns = {"id": [0, 1, 2], **{f"c{at}": values for at, (_, values) in enumerate(cases)}}
    table = create(iceberg, pa.table(columns).schema)
    with table.update_spec() as spec:
        for at, (transform, _) in enumerate(cases):
            spec.add_field(f"c{at}", transform)
    zone = 'global.sparkOptions { "spark.sql.session.timeZone" = "Europe/Zurich" }'
    iceberg.load(columns, APPEND, extra=zone)
    table = library(iceberg)
    for row in range(3):
        [task] = table.scan(f"id = {row}").plan_files()
        for at, (transform, values) in enumerate(cases):
            expected = transform.transform(table.schema().find_type(f"c{at}"))(values[row])
            assert task.file.partition[at] == expected, (transform, values[row])
    iceberg.load(pa.table(columns).slice(1, 1))
    assert [row[0] for row in agreed(iceberg)] == [1]


def add_deletes(lake, content, rows):
    """PyIceberg writes no delete files itself."""

    class DeletesWriter(manifest.ManifestWriterV2):
        def content(self):
            return manifest.ManifestContent.DELETES

    class Producer(_FastAppendFiles):
        def new_manifest_writer(self, spec):
            return DeletesWriter(spec, self.schema(), self.new_manifest_output(), self.snapshot_id, "null")

    path = lake.path / "deletes.parquet"
    pq.write_table(pa.table(rows), path)
    file = manifest.DataFile.from_args(content=content, file_path=str(path), file_format=manifest.FileFormat.PARQUET, partition=Record(), record_count=1, file_size_in_bytes=path.stat().st_size)  # fmt: skip
    table = library(lake)
    with table.transaction() as transaction, Producer(Operation.DELETE, transaction, table.io) as producer:
        producer.append_data_file(file)


def test_position_deletes_are_applied_and_outlast_a_write(iceberg):
    table = started(iceberg, {"id": [1, 2, 3], "v": list("abc")})
    [task] = table.scan().plan_files()
    append(table, {"id": [4, 5], "v": list("de")})
    add_deletes(
        iceberg, manifest.DataFileContent.POSITION_DELETES, {"file_path": [task.file.file_path], "pos": [1]}
    )
    assert agreed(iceberg) == [(1, "a"), (3, "c"), (4, "d"), (5, "e")]
    iceberg.load({"id": [4], "v": ["D"]}, MERGE)
    assert agreed(iceberg) == [(1, "a"), (3, "c"), (4, "D"), (5, "e")]
    iceberg.load({"id": [1], "v": ["A"]}, MERGE)
    assert agreed(iceberg) == [(1, "A"), (3, "c"), (4, "D"), (5, "e")]


def test_equality_deletes_are_refused(iceberg):
    started(iceberg, {"id": [1]})
    add_deletes(iceberg, manifest.DataFileContent.EQUALITY_DELETES, {"id": [1]})
    with pytest.raises(SdlError, match="equality deletes"):
        iceberg.rows()
    assert "equality deletes" in iceberg.load({"id": [2]}, APPEND, status=3)


def test_a_bucket_transform_is_refused_in_init(iceberg):
    started(iceberg, {"id": [1]}).update_spec().add_field("id", transforms.BucketTransform(4)).commit()
    assert "bucket[4]" in iceberg.load({"id": [2]}, APPEND, status=3)
    assert agreed(iceberg) == [(1,)]


def test_uuids_and_times_are_only_read(iceberg):
    fields = [types.NestedField(1, "id", types.UUIDType()), types.NestedField(2, "t", types.TimeType())]
    append(
        create(iceberg, Schema(*fields)), {"id": [UUID(int=1).bytes], "t": [datetime(1, 1, 1, 2, 3).time()]}
    )
    assert iceberg.rows() == [(str(UUID(int=1)), "02:03:00")]
    assert "Iceberg type uuid" in iceberg.load({"id": ["x"], "t": ["y"]}, APPEND, status=3)


@pytest.mark.parametrize("select", ["cast(null as bigint) id, n", "id, array(cast(null as bigint)) n"])
def test_required_values_are_checked_before_the_commit(iceberg, select):
    required = types.NestedField(1, "id", types.LongType(), required=True)
    create(iceberg, Schema(required, types.NestedField(2, "n", types.ListType(3, types.LongType(), True))))
    iceberg.load({"id": [1, 2], "n": [[1], None]}, APPEND)
    assert "demand for values" in iceberg.load({"id": [3], "n": [[1]]}, APPEND, select=select, status=1)
    assert agreed(iceberg) == [(1, [1]), (2, None)]


def test_retention_spares_what_a_tag_or_branch_needs(iceberg):
    versions = []
    for id in range(4):
        iceberg.load({"id": [id]}, "historyRetentionPeriod = 720")
        versions.append(library(iceberg).current_snapshot().snapshot_id)
    assert len(library(iceberg).snapshots()) == len(iceberg.files()) == 4
    library(iceberg).manage_snapshots().create_tag(versions[0], "tag").commit()
    library(iceberg).manage_snapshots().create_branch(versions[2], "side").commit()
    time.sleep(0.01)
    iceberg.load({"id": [4]}, f"{APPEND}, historyRetentionPeriod = 0")
    table = library(iceberg)
    assert len(table.snapshots()) == 3 and len(iceberg.files()) == 4
    for id in (0, 2):
        assert table.scan(snapshot_id=versions[id]).to_arrow()["id"].to_pylist() == [id]
    assert agreed(iceberg) == [(3,), (4,)]


def test_appends_do_not_pile_up_manifests(iceberg, monkeypatch):
    monkeypatch.setattr("sdl.dataobjects.tables.iceberg.commits._MOST_MANIFESTS", 2)
    for id in range(4):
        iceberg.load({"id": [id]}, f"{APPEND}, historyRetentionPeriod = 0")
    assert len(list(iceberg.path.glob("metadata/manifest-*"))) == 2
    assert agreed(iceberg) == [(0,), (1,), (2,), (3,)]


def test_increments_hold_only_inserted_and_updated_rows(iceberg):
    iceberg.load({"id": [1, 2, 3], "v": list("abc")})
    rows, state = since(iceberg, None)
    assert len(rows) == 3 and since(iceberg, state) == (None, state)
    library(iceberg).update_schema().rename_column("v", "w").commit()
    iceberg.load({"id": [2, 4], "w": ["B", "d"]}, MERGE)
    library(iceberg).delete("id = 1")
    rows, state = since(iceberg, state)
    assert rows == [(2, "B"), (4, "d")]
    iceberg.workspace.sdl("maintain", "t")
    assert since(iceberg, state)[0] is None


def test_an_expired_snapshot_serves_while_its_files_are_live(iceberg):
    iceberg.load({"id": [1]})
    _, state = since(iceberg, None)
    iceberg.load({"id": [2]}, f"{APPEND}, historyRetentionPeriod = 0")
    assert since(iceberg, state)[0] == [(2,)]
    iceberg.load({"id": [3]}, "historyRetentionPeriod = 0")
    with pytest.raises(SdlError, match="expired"):
        since(iceberg, state)
