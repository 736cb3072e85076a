import pytest

from sdl.engines.formats import BinaryFormat, CsvFormat, OptionError
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.ddl import parse_schema
from sdl.sql.types import Field, Schema
from tests.engines.files.bench import FORMATS, format_of


def test_keys_in_any_case():
    given = {"SEP": ";", "Delimiter": "|", "HEADER": "False", "maxColumns": "9", "compression": "GZIP"}
    csv = CsvFormat.from_options(given)
    assert csv == CsvFormat(delimiter=";", header=False, compression="gzip", stated=csv.stated)
    assert csv.suffix == ".csv.gz"


@pytest.mark.parametrize(
    ("kind", "key", "value", "part"),
    [
        ("csv", "delimeter", ";", 'did you mean "delimiter"'),
        ("csv", "Header", "yes", "true, false"),
        ("csv", "sep", "", "empty"),
        ("csv", "quote", ",", "delimiter"),
        ("csv", "sep", '"', "quote"),
        ("csv", "quote", "''", "single character"),
        ("csv", "encoding", "base64", "such as UTF-8"),
        ("csv", "thousandsSeparator", ".", "decimalSeparator"),
        ("csv", "locale", "de-DE", "decimalSeparator"),
        ("csv", "enforceSchema", "true", "by position"),
        ("csv", "dateFormat", "dd/mm/yyyy", "the month is MM"),
        ("csv", "dateFormat", "YYYY-MM-dd", "the year is yyyy"),
        ("csv", "dateFormat", "yyyy-MM-DD", "is dd"),
        ("json", "timeZone", "Europe/Zürich", "Europe/Zurich"),
        ("json", "allowComments", "true", "standard JSON"),
        ("json", "mode", "lenient", "PERMISSIVE"),
        ("parquet", "compression", "lzo", "snappy"),
        ("parquet", "pathGlobFilter", "*.pq", "`path`"),
        ("text", "header", "true", "unknown text option"),
    ],
)
def test_refused_options(kind, key, value, part):
    with pytest.raises(OptionError) as caught:
        format_of(kind, **{key: value})
    assert caught.value.key == key
    assert part in str(caught.value)


@pytest.mark.parametrize(
    ("kind", "own", "foreign"),
    [
        (
            "csv",
            "a.csv A.CSV a.csv.gz a.tsv a.txt result a.gz a.json.csv export.2024-01-31 "
            "a.csv.1 readme.csv a.csv.zip",
            "README.md README README.txt x.json x.json.gz a.csv.bak a.csv~ a.xlsx "
            "backup.zip a.tar.gz a.7z a.py",
        ),
        ("json", "a.json a.JSONL a.ndjson.zst result", "a.csv a.parquet LICENSE"),
        ("parquet", "part-0.snappy.parquet part-0.c000 000000_0 a.pq", "a.txt a.csv a.parquet.crc a.orc"),
    ],
)
def test_which_files_are_read(kind, own, foreign):
    assert [name for name in f"{own} {foreign}".split() if FORMATS[kind]().reads(name)] == own.split()


@pytest.mark.parametrize(
    ("file_format", "schema", "part"),
    [
        (CsvFormat(), parse_schema("a struct<b:int>"), 'column "a" of type struct<b:int>'),
        (format_of("json"), parse_schema("a array<map<array<int>,int>>"), 'column "a"'),
        (format_of("parquet"), Schema((Field("a", types.CALENDAR_INTERVAL),)), 'column "a"'),
        (format_of("parquet"), Schema((Field("a", types.INT), Field("A", types.INT))), "two columns"),
        (format_of("parquet"), Schema(()), "no column"),
        (format_of("text"), parse_schema("a int"), "one string column"),
        (BinaryFormat(), BinaryFormat.columns, "only be read"),
    ],
)
def test_what_a_format_cannot_hold(file_format, schema, part):
    with pytest.raises(SdlError, match=part):
        file_format.check_writable(schema)
