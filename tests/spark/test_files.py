"""Files give the same rows, types and errors on both engines."""

import gzip
import io
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sdl.engines.base import NO_COLUMNS, DataFile, FileSet
from sdl.engines.formats import CsvFormat, JsonFormat, ParquetFormat, TextFormat
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema

MANY = "".join(f'{n},"line {n}\nsays ""hi"", twice",{n}.50\r\n' for n in range(400))
TYPED = "id int, note string, price decimal(6,2)"


def put(folder, name, content, constants=()):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pa.Table):
        pq.write_table(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return DataFile(str(path), path.stat().st_size, constants)


def outcome(engine, files, ddl):
    try:
        schema = parse_schema(ddl) if ddl else engine.infer_schema(files)
        frame = engine.scan(files, schema, declared=bool(ddl))
        return frame.schema, sorted(map(repr, engine.rows(frame)))
    except SdlError as error:
        return str(error)


def alike(engines, files, ddl=None):
    expected = outcome(engines.embedded, files, ddl)
    assert outcome(engines.spark, files, ddl) == expected
    return expected


TEXTS = {
    "quoted line breaks in many pieces": (CsvFormat(), {"a.csv": f"id,note,price\r\n{MANY}"}, TYPED, 400),
    "headers in another order": (
        CsvFormat(),
        {"a.csv": "id,note,price\n1,,2\n", "b.csv.gz": gzip.compress(b'PRICE,id,note\n3,4,""\n')},
        TYPED,
        2,
    ),
    "as a spreadsheet saves it": (
        CsvFormat(infer_types=True),
        {"a.csv": "\ufeffOrders;;\r\n;;\r\nid;day;zip\r\n1;2024-01-31;01234\r\n;;\r\n"},
        None,
        1,
    ),
    "lenient": (CsvFormat(mode="PERMISSIVE"), {"a.csv": "id,note,price\n1.5,a,x\n2\n"}, TYPED, 2),
    "JSON Lines in many pieces": (
        JsonFormat(),
        {"a.json": "".join(f'{{"id": {n}, "tags": [{{"k": "{"x" * 2000}"}}]}}\n' for n in range(140))},
        None,
        140,
    ),
    "lines of text": (TextFormat(), {"a.txt": "\ufeffline\r\n" * 1000}, None, 1000),
}


@pytest.mark.parametrize("case", TEXTS)
def test_rows_of_text_files(engines, tmp_path, case):
    file_format, contents, ddl, count = TEXTS[case]
    if isinstance(file_format, JsonFormat):
        engines.spark.cluster.task_bytes = lambda total: 100_000
    files = FileSet(file_format, tuple(put(tmp_path, *item) for item in contents.items()))
    assert len(alike(engines, files, ddl)[1]) == count


@pytest.mark.parametrize(
    ("file_format", "content", "told"),
    [
        (
            CsvFormat(),
            f"id,note,price\r\n{MANY}7,x,1.234\r\n",
            'line 802: column "price": "1.234" does not fit',
        ),
        (CsvFormat(), 'id,note,price\n1,"open,2\n3,b,4\n', "line 2: a quote is not closed"),
        (CsvFormat(), "id,notes,price\n", 'has no column "note"'),
        (JsonFormat(), '{"id": 1}\n{"id": "one"}\n', 'line 2: column "id": "one" does not fit'),
    ],
    ids=["value in a late piece", "quote", "header", "json"],
)
def test_errors_of_text_files(engines, tmp_path, file_format, content, told):
    assert told in alike(engines, FileSet(file_format, (put(tmp_path, "rows", content),)), TYPED)


def test_parquet_files_of_several_schemas_with_odd_names_and_constants(engines, tmp_path):
    first = pa.table({"id": pa.array([1, 2], pa.int32()), "At": [datetime(1500, 1, 1, tzinfo=UTC), None]})
    unsigned = pa.table({"id": pa.array([2**32 - 1], pa.uint32()), "more": [[1.5]]})
    files = (
        put(tmp_path, "p=a%20b+c d/x.parquet", first, ("a b", "2024-01-31")),
        put(tmp_path, "p=/x.parquet", first, (None, "2024/2/1")),
        put(tmp_path, "p=[é]:*/_x.parquet", first, ("", None)),
        put(tmp_path, "y.parquet", unsigned, ("it's", "2024-01-31")),
    )
    file_set = FileSet(ParquetFormat(), files, parse_schema("p string, day date"))
    assert len(alike(engines, file_set)[1]) == 7
    located = replace(file_set, row_number="n")
    schema = parse_schema("id bigint, n bigint")
    assert len({repr(sorted(e.rows(e.scan(located, schema)), key=repr)) for e in engines}) == 1
    assert "does not fit the type int" in alike(engines, file_set, "id int")


ALL_TYPES = pa.table(
    {
        "p": ["a/b=ü", "", None],
        "n": pa.array([1, None, -3], pa.int16()),
        "price": [Decimal("1.50"), Decimal("-0.01"), None],
        "ratio": [float("nan"), 1e300, None],
        "ok": [True, False, None],
        "day": [date(1, 1, 1), date(9999, 12, 31), None],
        "at": [datetime(1582, 10, 10, 1, 2, 3, 4, UTC), None, datetime(9999, 12, 31, tzinfo=UTC)],
        "local": [datetime(2024, 3, 31, 2, 30), None, None],
        "a `b`.c": ['"x"\n', "", None],
    }
)
NESTED = ALL_TYPES.append_column("tags", pa.array([[{"k": b"\xff"}], [], None])).append_column(
    "last", pa.array([3, 1, 2])
)


@pytest.mark.parametrize(
    ("file_format", "table", "by"),
    [
        (ParquetFormat(), NESTED, ["p", "day"]),
        (ParquetFormat(), NESTED, []),
        (ParquetFormat(compression="brotli"), NESTED.append_column("void", pa.nulls(3)), []),
        (ParquetFormat(), NESTED.slice(0, 0), []),
        (CsvFormat(delimiter=";", compression="gzip"), ALL_TYPES, ["p"]),
        (CsvFormat(), ALL_TYPES.slice(0, 0), []),
        (JsonFormat(), NESTED, []),
    ],
)
def test_written_files(engines, tmp_path, file_format, table, by):
    embedded, found = engines.embedded, []
    for engine in engines:
        (folder := tmp_path / engine.name).mkdir()
        rows = engine.from_arrow(table)
        rows.ordered = False
        written = engine.write(rows, file_format, str(folder), by, most_files=1)
        assert written.rows == table.num_rows
        constants = parse_schema(", ".join(f"{name} string" for name in by)) if by else NO_COLUMNS
        files = tuple(DataFile(file.path, file.size, file.partition) for file in written.files)
        found.append((outcome(embedded, FileSet(file_format, files, constants), None), len(files)))
        if file_format == ParquetFormat() and table.num_rows and not by:
            statistics = written.files[0].statistics
            assert statistics["last"] == {"min": "1", "max": "3", "null_count": "0"}
            assert statistics["ratio"] == {"null_count": "1"}
            assert datetime.fromisoformat(statistics["at"]["max"]) == datetime(9999, 12, 31, tzinfo=UTC)
    assert found[0] == found[1] and not isinstance(found[0][0], str)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(["a", ",", "\n", "\r\n", '"', '""', ',"x\ny"', ',"",', "b,c\n", " "]), max_size=40
    ),
    st.integers(1, 12),
)
def test_a_csv_file_is_cut_only_between_rows(parts, piece_bytes):
    from sdl.engines.duckdb.files.csv.records import records
    from sdl.engines.duckdb.files.streams import text_files
    from sdl.engines.spark.pieces import _row_ends

    text, csv = "".join(parts), CsvFormat()
    [file] = text_files(FileSet(csv, (DataFile("a.csv", len(text)),)), csv)
    rows = [row.text for row in records(file, csv, ",", io.StringIO(text, newline=""))]
    ends = {len("".join(rows[:count])) for count in range(len(rows) + 1)}
    assert set(_row_ends(io.BytesIO(text.encode()), b",", b'"', piece_bytes)) <= ends


def test_a_large_file_is_read_by_several_tasks(engines, tmp_path):
    files = FileSet(CsvFormat(), (put(tmp_path, "a.csv", f"id,note,price\r\n{MANY}"),))
    spark = engines.spark
    written = spark.write(spark.scan(files, parse_schema(TYPED)), CsvFormat(), str(tmp_path))
    texts = [Path(file.path).read_bytes().decode() for file in written.files]
    assert len(texts) > 2
    assert re.findall(r"(?m)^\d+", "".join(texts)) == list(map(str, range(400)))


@pytest.mark.parametrize(("second", "shares"), [("2", [2]), ("", [2, 1])])
def test_types_are_inferred_by_several_tasks_where_these_agree(engines, tmp_path, second, shares):
    texts = (f"a,b\n{value},{'x' * 5000}\n" for value in ("1", second))
    files = tuple(put(tmp_path, f"{at}.csv", text) for at, text in enumerate(texts))
    cluster, each, tasks = engines.spark.cluster, engines.spark.cluster.each, []
    cluster.each = lambda function, items: tasks.append(len(items)) or each(function, items)
    found = engines.spark.infer_schema(FileSet(CsvFormat(infer_types=True), files))
    assert (found, tasks) == (parse_schema("a int, b string"), shares)
