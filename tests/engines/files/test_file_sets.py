"""What holds for every format: names, constants, partitions, order and file systems."""

import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import fsspec
import pyarrow as pa
import pytest
from msgspec.structs import replace

from sdl.engines.base import DataFile, FileSet
from sdl.engines.duckdb import files
from sdl.engines.duckdb.arrow import table_frame
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.formats import BinaryFormat, ParquetFormat
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema
from tests.engines.files.bench import FORMATS, format_of

every_format = pytest.mark.parametrize("kind", FORMATS)
VALUE = parse_schema("value string")


def content(bench, kind, value):
    return Path(bench.write(pa.table({"value": [value]}), format_of(kind)).files[0].path).read_bytes()


@every_format
def test_names_are_literal(bench, kind):
    names = ["a*", "ab", "a[1]", "a1", "a?", 'it\'s "x"', "b\\c*", "value=9/k=1/x", "{a,b}", "堵"]
    found = [bench.put(name, content(bench, kind, str(n))) for n, name in enumerate(names)]
    assert bench.read(kind, found) == [(str(n),) for n in range(len(names))]


@every_format
def test_partitions_of_any_value(bench, kind):
    keys = [
        None,
        "",
        "a/b",
        "..",
        "50%",
        "%41",
        "NULL",
        "__HIVE_DEFAULT_PARTITION__",
        "é 堵",
        "a=b",
        "A",
        "a",
        "\n",
    ]
    table = pa.table({"Key": keys, "value": [str(n) for n in range(len(keys))], "n": [7] * len(keys)})
    written = bench.write(table, format_of(kind), ["n", "key"])
    assert {file.partition for file in written.files} == {("7", key) for key in keys}
    assert all(Path(file.path).stat().st_size == file.size for file in written.files)
    rows = bench.rows(bench.read_back(written, format_of(kind), VALUE, parse_schema("n int, key string")))
    assert sorted(rows, key=lambda row: int(row[0])) == [(str(n), 7, key) for n, key in enumerate(keys)]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (date(2024, 1, 31), "2024-01-31"),
        (datetime(2024, 1, 31, 10, 0, 0, 500000, UTC), "2024-01-31 10:00:00.5"),
        (datetime(2024, 1, 31), "2024-01-31 00:00:00"),
        (Decimal("0.50"), "0.50"),
        (1e10, "1.0E10"),
        (True, "true"),
        (b"ab", "ab"),
    ],
)
def test_partition_values_are_spelt_as_by_spark(bench, value, text):
    frame = table_frame(pa.table({"value": ["x"], "key": [value]}), False)
    written = bench.write(frame, format_of("csv"), ["key"])
    assert written.files[0].partition == (text,)
    constants = replace(frame.schema, fields=frame.schema.fields[1:])
    assert bench.rows(bench.read_back(written, format_of("csv"), VALUE, constants)) == [("x", value)]


@every_format
def test_many_partitions_keep_their_rows_in_order(bench, kind):
    sql = "SELECT i::VARCHAR AS value, hash(i) % 150 AS key FROM range(300000) t(i) ORDER BY i DESC"
    frame = DuckFrame(sql, parse_schema("value string, key bigint"), ordered=True, size=1 << 40)
    written = bench.write(frame, format_of(kind), ["key"])
    back = bench.read_back(written, format_of(kind), VALUE, parse_schema("key int"))
    by_key = {}
    for value, key in bench.rows(back):
        by_key.setdefault(key, []).append(int(value))
    assert written.rows == sum(map(len, by_key.values())) == 300000
    assert len(by_key) == len(written.files) == 150
    assert all(values == sorted(values, reverse=True) for values in by_key.values())


@every_format
def test_an_order_is_kept_in_a_large_file(bench, kind):
    sql = "SELECT i::VARCHAR AS value FROM range(400000) t(i) ORDER BY i DESC"
    written = bench.write(DuckFrame(sql, VALUE, ordered=True, size=1 << 40), format_of(kind))
    rows = bench.rows(bench.read_back(written, format_of(kind), VALUE))
    assert [int(value) for (value,) in rows] == list(reversed(range(400000)))


def test_files_of_a_limited_size_keep_the_order_of_a_small_input(bench):
    """As tables write them. The slow first rows let a second thread overtake."""
    schema = parse_schema("value bigint")
    [source] = bench.write(
        DuckFrame("SELECT i AS value FROM range(400000) t(i)", schema), ParquetFormat()
    ).files
    slowly = "CASE WHEN value < 100000 THEN length(sha256(sha256(value::VARCHAR))) > 0 ELSE true END"
    frame = DuckFrame(f"SELECT value FROM '{source.path}' WHERE {slowly}", schema, size=source.size)
    written = bench.write(frame, ParquetFormat(file_bytes=32 << 20))
    assert bench.rows(bench.read_back(written, ParquetFormat(), schema)) == [(i,) for i in range(400000)]


def test_long_row_groups_do_not_outgrow_files_of_a_limited_size(bench):
    sql = "SELECT md5(i::VARCHAR) AS value FROM range(250000) t(i)"
    written = bench.write(DuckFrame(sql, VALUE, size=1 << 40), ParquetFormat(file_bytes=1 << 20))
    assert written.rows == 250000
    assert max(file.size for file in written.files) < 6 << 20


@every_format
def test_no_rows(bench, kind):
    table = pa.table({"value": pa.array([], pa.string()), "key": pa.array([], pa.int32())})
    assert bench.write(table, format_of(kind), ["key"]).files == ()
    written = bench.write(table.select(["value"]), format_of(kind))
    assert (written.rows, len(written.files)) == (0, 1)
    assert bench.rows(bench.read_back(written, format_of(kind), VALUE)) == []


def test_constants_replace_columns_and_a_filter_skips_files(bench):
    found = [bench.put("1.csv", "year,n\n0,1\n", ("2024",)), bench.put("2.csv", "year,n\n0,2\n", ("2025",))]
    frame = bench.scan(FileSet(format_of("csv"), tuple(found), parse_schema("year int")))
    assert bench.rows(frame) == [("1", 2024), ("2", 2025)]
    Path(found[0].path).unlink()
    assert bench.rows(DuckFrame(f"FROM {frame.name} WHERE year > 2024", frame.schema, [frame])) == [
        ("2", 2025)
    ]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_only_constants_are_read(bench, kind):
    file = bench.put("x", content(bench, kind, "a"), ("k",))
    assert bench.rows(bench.scan(FileSet(format_of(kind), (file,), VALUE))) == [("k",)]


def test_a_constant_must_fit(bench):
    file_set = FileSet(format_of("csv"), (bench.put("1.csv", "n\n1\n", ("1.5",)),), parse_schema("year int"))
    with pytest.raises(SdlError, match=r'1.csv: the partition value "1.5" of "year" is not a valid int'):
        bench.rows(bench.scan(file_set))


@pytest.mark.parametrize("partition_by", [[], ["key"]])
@pytest.mark.parametrize(
    ("kind", "options"),
    [*((kind, {}) for kind in FORMATS), ("csv", {"encoding": "latin1", "compression": "xz"})],
)
def test_another_file_system(bench, kind, options, partition_by):
    memory, folder, file_format = (
        fsspec.filesystem("memory"),
        f"memory:///{uuid4()}",
        format_of(kind, **options),
    )
    memory.makedirs(folder)
    table = pa.table({"value": ["ü", "b"], "key": ["k", "k"]}).select(["value", *partition_by])
    [file] = files.write(
        bench.session, table_frame(table, False), file_format, folder, partition_by, memory
    ).files
    assert file.path.startswith(folder) and file.path.endswith(file_format.suffix)
    assert len(memory.find(folder)) == 1 and file.size == memory.size(file.path)
    file_set = FileSet(file_format, (DataFile(file.path, file.size),), filesystem=memory)
    assert bench.rows(bench.scan(file_set)) == [("ü",), ("b",)]


def test_text(bench):
    lines = [("",), (' a,"b',), ("",), ("#c\t",)]
    text = "".join(line + "\n" for (line,) in lines)
    assert bench.read("text", [text, "\ufeff" + text.replace("\n", "\r\n"), ""]) == lines * 2
    assert bench.read("text", [text, "\ufeffa\r\n", ""], wholetext=True) == [(text,), ("a\r\n",), ("",)]
    assert bench.read("text", "ü\n|b".encode("latin1"), lineSep="|", encoding="latin1") == [("ü\n",), ("b",)]
    assert bench.failure("text", b"a\n\xfc").startswith("in0.text, line 2: the text is not valid UTF-8")


def test_binary(bench):
    file = bench.put("a[1].bin", b"\xff\0")
    [(path, modified, length, data)] = bench.rows(bench.scan(FileSet(BinaryFormat(), (file,))))
    assert (path, length, data) == (f"file:{file.path}", 2, b"\xff\0")
    assert modified.timestamp() == pytest.approx(Path(file.path).stat().st_mtime, abs=1)


SAMPLE = pa.table(
    {
        "s": ["a,b", "", None],
        "d": [date(2024, 1, 31), None, None],
        "t": [datetime(2024, 1, 31, 10, tzinfo=UTC), datetime(2024, 1, 31, 10, 0, 0, 1, UTC), None],
        "f": [1.5, float("nan"), None],
    }
)


def test_what_csv_and_json_look_like(bench):
    def text(kind, **options):
        return Path(bench.write(SAMPLE, format_of(kind, **options)).files[0].path).read_text().splitlines()

    assert text("csv") == [
        "s,d,t,f",
        '"a,b",2024-01-31,2024-01-31T10:00:00.000Z,1.5',
        '"",,2024-01-31T10:00:00.000001Z,NaN',
        ",,,",
    ]
    assert (
        text("csv", timeZone="Asia/Kolkata", sep=";")[1] == "a,b;2024-01-31;2024-01-31T15:30:00.000+05:30;1.5"
    )
    assert text("csv", nullValue="-", emptyValue="")[2:] == [",-,2024-01-31T10:00:00.000001Z,NaN", "-,-,-,-"]
    assert text("json") == [
        '{"s":"a,b","d":"2024-01-31","t":"2024-01-31T10:00:00.000Z","f":1.5}',
        '{"s":"","t":"2024-01-31T10:00:00.000001Z","f":"NaN"}',
        "{}",
    ]


@pytest.mark.parametrize(
    ("options", "problem"), [({"quote": ""}, "`quote` is off"), ({"encoding": "ascii"}, 'cannot hold "é"')]
)
def test_what_cannot_be_written_fails(bench, options, problem):
    with pytest.raises(SdlError, match=problem):
        bench.write(pa.table({"s": ["é,"]}), format_of("csv", **options))


def test_local_files_load_no_heavy_library(tmp_path):
    program = """
import sys
from sdl.engines import formats
assert not {"duckdb", "sqlglot"} & set(sys.modules)
from sdl.engines.base import DataFile, FileSet
from sdl.engines.duckdb import files
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.formats import ParquetFormat
from sdl.engines.duckdb.session import Session
from sdl.engines.scratch import Scratch
from sdl.sql.ddl import parse_schema
from sdl.sql.settings import Settings
session = Session(Settings(), Scratch())
frame = DuckFrame("SELECT 1 AS a", parse_schema("a int"))
for chosen in (formats.CsvFormat(), formats.JsonFormat(), formats.ParquetFormat()):
    [file] = files.write(session, frame, chosen, sys.argv[1], (), None).files
    found = FileSet(chosen, (DataFile(file.path, file.size),))
    frame = files.scan(session, found, files.infer_schema(session, found), False)
assert not {"pyarrow", "pandas", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
