"""Properties of reading and writing dates, time zone names, and intervals in Arrow."""

from datetime import UTC, datetime, timedelta
from itertools import product

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.errors import SdlError
from sdl.sql import types as t
from sdl.sql.arrow import cast_column, from_arrow, to_arrow
from sdl.sql.ddl import parse_schema, parse_type
from sdl.sql.functions.datetimes._constants import read_moment
from sdl.sql.parse import parse_expression
from sdl.sql.settings import Settings
from sdl.sql.translate import translate_expression
from sdl.sql.zones import check_time_zone, find_zone

ZURICH = Settings(time_zone="Europe/Zurich", now=datetime(2024, 5, 17, tzinfo=UTC))
TIMES = st.datetimes(datetime(1000, 1, 1), datetime(8999, 12, 31))
QUICK = settings(derandomize=True, max_examples=10, deadline=None)


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


def evaluate(connection, expression, kind, values):
    schema = parse_schema(f"x {kind}")
    sql = translate_expression(parse_expression(expression), schema, ZURICH).sql
    connection.register("given", pa.table({"x": pa.array(values, to_arrow(schema.fields[0].type))}))
    return connection.sql(f"SELECT {sql} FROM given").to_arrow_table().column(0)


@st.composite
def damaged_texts(draw):
    layout = draw(st.sampled_from(["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f+02:00"]))
    text = draw(TIMES).strftime(layout)
    start = draw(st.integers(4, len(text)))
    return text[:start] + draw(st.text("0249 \t-:.TZ/", max_size=1)) + text[start + draw(st.integers(0, 1)) :]


@QUICK
@given(texts=st.lists(damaged_texts(), min_size=40, max_size=40))
@pytest.mark.parametrize("kind", t.DATETIMES, ids=str)
def test_a_column_is_read_like_a_literal(connection, kind, texts):
    """A literal never meets DuckDB's lenient casts, which read the clean values of a column."""
    texts = [text for text in texts if not text[4].isdigit()]
    literals = [read_moment(text, kind, ZURICH) for text in texts]
    expected = pa.array([literal and literal.constant for literal in literals], to_arrow(kind))
    read = evaluate(connection, f"try_cast(x as {kind})", "string", texts)
    assert read.to_pylist() == expected.to_pylist()


@pytest.mark.parametrize("kind", [t.TIMESTAMP, t.TIMESTAMP_NTZ], ids=str)
def test_the_quick_way_for_whole_seconds_agrees_with_the_general_one(connection, kind):
    """A leading blank changes nothing in Spark, but sends a text the general way."""
    fields = [
        ["2024", "224", "0224", " 224", "+224"],
        ["-02", "-2", "- 2"],
        ["-29", "-30", "-9", "-9 "],
        [" ", "  ", "\t", " \t", "T"],
        ["23", "24", "2"],
        [":05", ":5", ":5 ", ":60"],
        [":07", ":7", ":60", ":7Z", ":7.", ":7 ", ":7\n", ":7  ", ":  "],
    ]
    texts = [text for text in map("".join, product(*fields)) if len(text) == 19]
    quick, general = (
        evaluate(connection, f"try_cast({x} as {kind})", "string", texts) for x in ("x", "' ' || x")
    )
    assert quick == general
    assert 0 < quick.null_count < len(texts)


@QUICK
@given(times=st.lists(TIMES, min_size=20, max_size=20))
@pytest.mark.parametrize(
    "pattern",
    ["yyyyMMddHHmmss", "M/d/yyyy h:mm:ss a", "yyyy-DDD kk:m:s", "d MMMM y H.m.s", "ssmmHH ddMMMyyyy"],
)
def test_what_a_pattern_writes_it_reads(connection, pattern, times):
    times = [time.replace(microsecond=0, hour=max(time.hour, 3)) for time in times]
    expression = f"to_timestamp_ntz(date_format(x, '{pattern}'), '{pattern}')"
    assert evaluate(connection, expression, "timestamp_ntz", times).to_pylist() == times


@pytest.mark.parametrize(
    ("name", "zone"),
    [("Z", 0), ("GMT-8", -28800), ("+5:30", 19800), ("EST", -18000), ("IST", "Asia/Kolkata"), ("CET", "CET")],
)
def test_zone_names(name, zone):
    assert find_zone(name) == zone


@pytest.mark.parametrize("name", ["", "utc", "CEST", "+19:00", "Europe", "localtime", "../UTC", "Zürich"])
def test_a_zone_that_spark_lacks_is_refused(name):
    with pytest.raises(SdlError, match="unknown time zone"):
        check_time_zone(name)


def test_a_misspelt_zone_gets_a_hint():
    with pytest.raises(SdlError, match='did you mean "Europe/Zurich"'):
        check_time_zone("Europe/Zuerich")


@pytest.mark.parametrize("kind", [*t.INTERVALS, t.CALENDAR_INTERVAL], ids=str)
def test_interval_types_are_read_as_they_are_written(kind):
    assert parse_type(str(kind)) == kind


def test_durations_pass_through_arrow(connection):
    spans = [timedelta(), None, timedelta(hours=-25), timedelta(days=200_000, microseconds=1)]
    kind = from_arrow(pa.duration("us"))
    doubled = cast_column(evaluate(connection, "x + x", kind, spans)[1:], to_arrow(kind))
    assert doubled.to_pylist() == [None, timedelta(hours=-50), timedelta(days=400_000, microseconds=2)]
