from datetime import UTC, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.formats import ParquetFormat


def parquet(options=None, **columns):
    stream = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), stream, **(options or {}))
    return stream.getvalue().to_pybytes()


INT96 = {"use_deprecated_int96_timestamps": True}
MOMENT = datetime(2024, 1, 31, 10, 0, 0, 123000)


@pytest.mark.parametrize(
    ("array", "ddl", "value"),
    [
        (pa.array([255], pa.uint8()), "smallint", 255),
        (pa.array([2**64 - 1], pa.uint64()), "decimal(20,0)", 2**64 - 1),
        (
            pa.array([[{"n": 2**32 - 1}]], pa.list_(pa.struct({"n": pa.uint32()}))),
            "array<struct<n:bigint>>",
            [{"n": 2**32 - 1}],
        ),
        (pa.array([MOMENT], pa.timestamp("ms")), "timestamp_ntz", MOMENT),
        (pa.array([MOMENT], pa.timestamp("ns")), "timestamp_ntz", MOMENT),
        (pa.array([MOMENT], pa.timestamp("ns", "Asia/Tokyo")), "timestamp", MOMENT.replace(tzinfo=UTC)),
        (pa.array([UUID(int=1).bytes], pa.uuid()), "string", str(UUID(int=1))),
        (pa.array(["a"]).dictionary_encode(), "string", "a"),
        (pa.array(['{"a": 1}'], pa.json_()), "string", '{"a": 1}'),
        (pa.array([time(1, 2, 3)]), "string", "01:02:03"),
        (pa.nulls(1), "void", None),
    ],
)
def test_foreign_types(bench, array, ddl, value):
    assert bench.infer("parquet", parquet(v=array)) == f"v {ddl}"
    assert bench.read("parquet", parquet(v=array)) == [(value,)]


def test_int96(bench):
    moments = [MOMENT.replace(year=year, tzinfo=UTC) for year in (1500, 2024, 9999)]
    assert bench.read("parquet", parquet(INT96, v=[*moments, None])) == [
        (value,) for value in (*moments, None)
    ]


@pytest.mark.parametrize("options", [{}, INT96])
def test_nanoseconds_are_not_cut(bench, options):
    message = bench.failure("parquet", parquet(options, v=pa.array([1001], pa.timestamp("ns"))))
    assert message.startswith('in0.parquet: column "v"')
    assert "ends at microseconds" in message


def test_a_type_that_spark_lacks_can_be_left_out(bench):
    content = parquet(a=[1], v=pa.array([Decimal(1)], pa.decimal256(50, 2)))
    assert "decimal of 50 digits" in bench.failure("parquet", content)
    assert "decimal of 50 digits" in bench.failure("parquet", content, "v double")
    assert bench.read("parquet", content, "a bigint") == [(1,)]


def test_files_are_united_by_name(bench):
    contents = [
        parquet(a=pa.array([1], pa.int32()), s=[{"x": 1}], n=pa.nulls(1)),
        parquet(n=["t"], S=[{"y": 2.5, "X": 3}], A=[2**40], file_index=[7]),
    ]
    assert (
        bench.infer("parquet", contents)
        == "a bigint, s struct<x:bigint,y:double>, n string, file_index bigint"
    )
    assert bench.read("parquet", contents) == [
        (1, {"x": 1, "y": None}, None, None),
        (2**40, {"x": 3, "y": 2.5}, "t", 7),
    ]


def test_files_that_disagree(bench):
    message = bench.failure("parquet", [parquet(v=[1]), parquet(v=["x"])])
    assert message.startswith('in1.parquet: column "v" has the type string, but bigint in in0.parquet')
    assert bench.read("parquet", [parquet(v=[1]), parquet(v=[0.5])]) == [(1.0,), (0.5,)]
    assert "in0.parquet" in bench.failure("parquet", [parquet(v=[2**53 + 1]), parquet(v=[0.5])])


@pytest.mark.parametrize(
    ("fits", "changes", "ddl"),
    [
        (1, 2**40, "int"),
        (2.0, 1.5, "bigint"),
        (0.5, 0.1, "float"),
        (Decimal("1.500"), Decimal("1.255"), "decimal(5,2)"),
        (b"a", b"\xff", "string"),
    ],
)
def test_a_declared_type_changes_no_value(bench, fits, changes, ddl):
    expected = fits.decode() if isinstance(fits, bytes) else fits
    assert bench.read("parquet", parquet(v=[fits, None]), f"v {ddl}") == [(expected,), (None,)]
    assert f"does not fit the type {ddl}" in bench.failure("parquet", parquet(v=[fits, changes]), f"v {ddl}")


def test_a_declared_schema_must_match(bench):
    assert "stored as string, but the schema says int" in bench.failure("parquet", parquet(v=["1"]), "v int")
    assert 'did you mean "amount"' in bench.failure("parquet", parquet(amount=[1]), "amuont bigint")


def test_a_filter_finds_nan(bench):
    frame = bench.scan(bench.file_set("parquet", parquet(v=[1.0, float("nan")])))
    assert len(bench.rows(DuckFrame(f"FROM {frame.name} WHERE v > 5", frame.schema, [frame]))) == 1


@pytest.mark.parametrize(
    "content", [b"", b"a,b\n1,2\n" * 9, parquet(v=[1])[:-9]], ids=["empty", "csv", "cut"]
)
def test_a_broken_file_is_named(bench, content):
    assert "in1.parquet" in bench.failure("parquet", [parquet(v=[1]), content])


def test_statistics(bench):
    table = pa.table({'a"b': [3, None, 1], "f": [1.0, float("nan"), 2.0]})
    [file] = bench.write(table, ParquetFormat()).files
    assert file.rows == 3
    assert file.statistics == {'a"b': {"min": "1", "max": "3", "null_count": "1"}, "f": {"null_count": "0"}}
    assert pq.read_metadata(file.path).row_group(0).column(0).compression == "SNAPPY"
