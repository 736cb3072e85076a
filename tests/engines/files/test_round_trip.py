"""What was written reads back equal."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdl.engines.duckdb.arrow import table_frame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import CsvFormat
from sdl.sql import types
from sdl.sql.arrow import to_arrow_schema
from sdl.sql.settings import Settings
from sdl.sql.types import ArrayType, DecimalType, Field, MapType, Schema, StructType
from tests.engines.files.bench import Bench, format_of, seeded

ODD = [
    "",
    " ",
    "NULL",
    "NA",
    '"',
    '""',
    "\\",
    '\\"',
    "a,b",
    "a;b",
    "\r",
    "\n",
    "\r\n",
    "#",
    "\ufeff",
    "\0",
    "sep=;",
]
texts = st.sampled_from(ODD) | st.text("ab ,;|\t\"'\\\r\n#é\x1f", max_size=5) | st.text(max_size=5)
moments = st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1))
VALUES = {
    types.VOID: st.none(),
    types.BOOLEAN: st.booleans(),
    **{t: st.integers(-(2**b), 2**b - 1) for t, b in zip(types.INTEGRALS, (7, 15, 31, 63), strict=True)},
    types.FLOAT: st.floats(width=32),
    types.DOUBLE: st.floats(),
    types.STRING: texts,
    types.BINARY: st.binary(max_size=5),
    types.DATE: st.dates(),
    types.TIMESTAMP: moments.map(lambda moment: moment.replace(tzinfo=UTC)),
    types.TIMESTAMP_NTZ: moments,
}
DECIMALS = [DecimalType(*size) for size in ((5, 2), (3, 3), (20, 0), (28, 20), (38, 0), (38, 18))]
flat_types = st.sampled_from([*VALUES, *DECIMALS]) | st.just(types.STRING)
names = (st.sampled_from(["a", "B", "file_index", "filename", "x", "c0"]) | texts).filter(
    lambda name: name and "\0" not in name
)


def structs(field_types):
    fields = st.lists(
        st.builds(Field, names, field_types), min_size=1, max_size=4, unique_by=lambda f: f.name.lower()
    )
    return fields.map(lambda found: StructType(tuple(found)))


keys = st.sampled_from([types.STRING, types.INT, types.DATE])
all_types = st.recursive(
    flat_types,
    lambda inner: st.builds(ArrayType, inner) | st.builds(MapType, keys, inner) | structs(inner),
    max_leaves=4,
)


def values(data_type):
    match data_type:
        case DecimalType(precision, scale):
            limit = 10**precision - 1
            present = st.integers(-limit, limit).map(lambda digits: Decimal(f"{digits}e-{scale}"))
        case ArrayType(element):
            present = st.lists(values(element), max_size=3)
        case MapType(key, value):
            present = st.dictionaries(VALUES[key], values(value), max_size=2).map(lambda d: list(d.items()))
        case StructType():
            present = records(data_type)
        case _:
            present = VALUES[data_type]
    return st.none() | present | present


def records(struct):
    return st.fixed_dictionaries({field.name: values(field.type) for field in struct})


@st.composite
def tables(draw, field_types):
    schema = draw(structs(field_types))
    return schema, pa.Table.from_pylist(draw(st.lists(records(schema), max_size=6)), to_arrow_schema(schema))


def check(bench, file_format, schema, table):
    written = bench.write(table, file_format)
    assert (written.rows, len(written.files)) == (len(table), 1)
    # As text, so that NaN equals itself and -0.0 differs from 0.0.
    expected = repr(bench.rows(table_frame(table, False)))
    assert repr(bench.rows(bench.read_back(written, file_format, schema))) == expected


CSV_OPTIONS = [
    {},
    {"header": False},
    {"delimiter": ";", "decimalSeparator": ",", "lineSep": "\r\n", "compression": "gzip"},
    {"escape": "\\", "nullValue": "NA", "comment": "#"},
    {"quoteAll": True, "quote": "'", "sep": "||", "encoding": "UTF-16", "compression": "bzip2"},
    {"lineSep": "~", "delimiter": " ", "nanValue": "?", "compression": "zstd"},
]


@pytest.mark.parametrize("options", CSV_OPTIONS, ids=str)
@seeded
@given(data=tables(flat_types))
def test_csv(bench, options, data):
    check(bench, format_of("csv", **options), *data)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("parquet", {}), ("json", {}), ("json", {"ignoreNullFields": False, "mode": "DROPMALFORMED"})],
    ids=str,
)
@seeded
@given(data=tables(all_types))
def test_nested(bench, kind, options, data):
    check(bench, format_of(kind, **options), *data)


@pytest.mark.parametrize("kind", ["csv", "json"])
@pytest.mark.parametrize("zone", ["Europe/Zurich", "America/St_Johns"])
@seeded
@given(instants=st.lists(VALUES[types.TIMESTAMP], max_size=20))
def test_timestamps_in_a_session_time_zone(session, tmp_path, kind, zone, instants):
    # Both are 02:30 in Zurich.
    twice = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1)]
    schema = Schema((Field("at", types.TIMESTAMP),))
    table = pa.table([[*twice, *instants]], to_arrow_schema(schema))
    zoned = Session(Settings(time_zone=zone), session.scratch)
    check(Bench(zoned, tmp_path), format_of(kind), schema, table)
    zoned.close()


@pytest.mark.parametrize("columns", [{"a": ["1"], "a;b": ["x;y"]}, {"a;b": ["x;y", "z;w"]}])
def test_another_delimiter_in_a_written_header_is_text(bench, columns):
    table = pa.table(columns)
    check(bench, CsvFormat(), table_frame(table, False).schema, table)
