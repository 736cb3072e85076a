import json
import math
import uuid
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

INSTANT = datetime(2024, 3, 31, 1, 30, 0, 123456, UTC)
AWKWARD = "\ufeff\\N \\. \t\r\n\"'%s %(a)s ? {0} \\ 🦆\x08\x0b\x0c "
PLAIN = {
    "flag": pa.array([True, False, None]),
    "small": pa.array([-(2**15), 2**15 - 1, None], pa.int16()),
    "whole": pa.array([-(2**31), 2**31 - 1, None], pa.int32()),
    "big": pa.array([-(2**63), 2**63 - 1, None]),
    "single": pa.array([0.1, 3.1234567e38, None], pa.float32()),
    "wide": pa.array([0.1 + 0.2, 1.7976931348623157e308, None]),
    "price": pa.array([Decimal("44.123456"), Decimal("5000000000.000001"), None], pa.decimal128(20, 6)),
    "cents": pa.array([Decimal("0.10"), Decimal("-9999999999999.99"), None], pa.decimal128(15, 2)),
    "huge": pa.array([Decimal(0), Decimal("9" * 20 + "." + "9" * 18), None], pa.decimal128(38, 18)),
    "words": pa.array(["", AWKWARD, None]),
    "raw": pa.array([b"", bytes(range(256)), None]),
    "day": pa.array([date(1, 1, 1), date(9999, 12, 31), None]),
    "instant": pa.array([INSTANT, datetime(9999, 12, 31, tzinfo=UTC), None], pa.timestamp("us", "UTC")),
    "clock": pa.array([datetime(2024, 3, 31, 2, 30, 0, 1), datetime(1900, 1, 1), None], pa.timestamp("us")),
}
RECORD = pa.struct(
    {
        "at": pa.timestamp("us", "UTC"),
        "n": pa.decimal128(30, 9),
        "raw": pa.binary(),
        "clock": pa.timestamp("us"),
    }
)
NESTED = {
    "texts": pa.array([["", None, "NULL", AWKWARD, "{a,b}"], [], None]),
    "instants": pa.array([[INSTANT, None], [], None], pa.list_(pa.timestamp("us", "UTC"))),
    "blobs": pa.array([[b"\0\\", b""], [None], None]),
    "old": pa.array([[[datetime(1800, 1, 1, tzinfo=UTC)]], [], None], pa.list_(pa.list_(pa.timestamp("us", "UTC")))),
    "grid": pa.array([[[1], [2, 3]], [[], None], None]),
    "record": pa.array([(INSTANT, Decimal("123456789012345678.000000001"), b"\xff", datetime(2024, 3, 31, 2, 30, 0, 1)), (None,) * 4, None], RECORD),
    "lookup": pa.array([[(1, "a"), (2, None)], [], None], pa.map_(pa.int32(), pa.string())),
}  # fmt: skip


def test_every_type_comes_back_equal(site):
    site.configure(
        "saveMode = Merge, table.primaryKey = [id]",
        extra='global.sparkOptions { "spark.sql.session.timeZone" = Europe/Zurich }',
    )
    sent = pa.table({"id": [1, 2, 3], **PLAIN, **NESTED})
    for table in (sent.set_column(0, "id", [[3, 1, 2]]), sent):  # The second updates every row.
        site.deliver(table)
        site.run("load")
        found = site.workspace.load().read("t").sort_by("id")
        for name, values in table.sort_by("id").to_pydict().items():
            assert found[name].to_pylist() == values
        assert found.select(PLAIN).schema == sent.select(PLAIN).schema


def test_another_client_sees_the_values(any_site):
    any_site.configure()
    any_site.load(id=[1, 2, 3], **PLAIN)
    first, second, third = any_site.sql(
        "select words, raw, big, wide, price, instant, day from t order by id"
    )
    assert (first[:2], second[:4], set(third)) == (
        ("", b""),
        (AWKWARD, bytes(range(256)), 2**63 - 1, 1.7976931348623157e308),
        {None},
    )
    assert [str(row[4]) for row in (first, second)] == ["44.123456", "5000000000.000001"]
    instant = datetime.fromisoformat(str(first[5]))
    assert (instant.replace(tzinfo=instant.tzinfo or UTC), str(first[6])) == (INSTANT, "0001-01-01")
    assert (
        any_site.workspace.load().read("t").sort_by("id").drop_columns("id").to_pylist()
        == pa.table(PLAIN).to_pylist()
    )


def test_postgres_types_of_another_client_are_copied_exactly(pg):
    columns = "id int, u uuid, j json, b jsonb, n numeric, a int[], us uuid[], i interval, tz timestamptz, m mood, c char(3), f float8, ip inet, d positive"
    pg.sql(
        "create type mood as enum ('ok')",
        "create domain positive as numeric(4,1) check (value > 0)",
        f"create table t ({columns})",
        "create table copy (like t)",
    )
    pg.sql(f"""insert into t values (1, '{uuid.UUID(int=7)}', '{{"b":  1, "a": "\\n"}}', '{{"k": [1.50]}}', 12345678901234567890.123456789012345678,
        '{{1,NULL}}', '{{{uuid.UUID(int=8)}}}', '1 mon -3 days 00:00:01.5', '2024-01-01 00:00+05:30', 'ok', 'a', '-Infinity', '10.0.0.1', 1.5)""")
    pg.sql("insert into t (id, n, f) values (2, 100, 'NaN')")
    pg.configure(
        export="outputId = copy",
        extra="dataObjects.copy { type = JdbcTableDataObject, connectionId = db, table.name = copy }",
    )
    pg.run("export")
    assert pg.rows("copy::text", "copy") == pg.rows("t::text")
    first, second = pg.workspace.load().read("t").sort_by("id").to_pylist()
    assert (first["tz"], first["a"], json.loads(first["b"])) == (
        datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=5.5))),
        [1, None],
        {"k": [1.5]},
    )
    assert math.isnan(second["f"])


def test_mariadb_types_of_another_client(maria):
    maria.sql(
        "create table t (u bigint unsigned, b bit(1), bits bit(9), y year, t time, e enum('x'), j json, ts timestamp(3) null, l varchar(5) character set latin1, d decimal(5,2) unsigned, id uuid)",
        "set time_zone = '+02:00'",
        f"""insert into t values (18446744073709551615, 1, 257, 2024, '-800:00:01', 'x', '{{"a": 1}}', '2024-01-01 02:00:00.5', 'é', 999.99, '{uuid.UUID(int=7)}')""",
    )
    maria.configure()
    instant = datetime(2024, 1, 1, 0, 0, 0, 500_000, UTC)
    assert maria.export() == [
        (
            2**64 - 1,
            True,
            257,
            2024,
            "-800:00:01",
            "x",
            '{"a": 1}',
            instant,
            "é",
            Decimal("999.99"),
            str(uuid.UUID(int=7)),
        )
    ]


def test_sqlite_values_of_mixed_kinds(lite):
    lite.sql(
        "create table t (d decimal(9,2), s varchar(5), at datetime, r real, untyped)",
        "insert into t values (0.1 + 0.2, 7, '2024-01-01T10:00:00Z', 1, 1), (5, 'x', '2024-01-02 10:00', 0.5, 2.5)",
    )
    lite.configure()
    assert lite.export() == [
        (Decimal("0.30"), "7", datetime(2024, 1, 1, 10), 1.0, 1.0),
        (Decimal("5.00"), "x", datetime(2024, 1, 2, 10), 0.5, 2.5),
    ]


@pytest.mark.parametrize(
    ("kind", "column", "value", "shown"),
    [
        ("pg", "numeric", "0.1234567890123456789", None),
        ("pg", "numeric", "1e20", "100000000000000000000"),
        ("pg", "numeric(9,2)", "'NaN'", "NaN"),
        ("pg", "date", "'infinity'", "infinity"),
        ("pg", "timestamp", "'0044-03-15 BC'", "0044-03-15 00:00:00 BC"),
        ("pg", "timestamptz", "'0044-03-15 00:00+00 BC'", "0044-03-15 00:00:00+00 BC"),
        ("pg", "timestamptz", "'-infinity'", "-infinity"),
        ("pg", "text[]", "'{{a},{b}}'", "{{a},{b}}"),
        ("maria", "tinyint(1)", "2", None),
        ("maria", "date", "'0000-00-00'", "0000-00-00"),
        ("lite", "integer", "1.5", None),
        ("lite", "decimal(5,1)", "1.25", None),
        ("lite", "timestamp", "1700000000", None),
    ],
)
def test_a_value_that_would_change_is_refused_and_can_be_read_as_text(request, kind, column, value, shown):
    site = request.getfixturevalue(kind)
    site.sql(f"create table t (v {column})", f"insert into t values ({value})")
    site.configure()
    output = site.run("export", status=1)
    assert 'the column "v" of t holds a value that is no' in output
    assert f': "{shown or value}"' in output
    site.configure('jdbcOptions.customSchema = "v string"')
    assert site.export() == [(shown or value,)]


@pytest.mark.parametrize(
    ("kind", "column", "values", "message"),
    [
        (
            "pg",
            "timestamp(0)",
            [datetime(2024, 1, 1, 0, 0, 0, 600_000)],
            'would round "2024-01-01 00:00:00.6"',
        ),
        (
            "maria",
            "datetime",
            [datetime(2024, 1, 1, 0, 0, 0, 600_000)],
            'would round "2024-01-01 00:00:00.6"',
        ),
        ("pg", "varchar(2)", ["abc"], 'too long for type character varying(2); column v: "abc"'),
        ("pg", "varchar(2)", ["ab "], 'would cut "ab "'),
        ("pg", "time(1)", ["10:00:00.50", "10:00:00.51"], 'would round "10:00:00.51"'),
        ("pg", "text", ["a\0b"], "0x00"),
        ("maria", "time", ["10:00:00", "10:00:00.7"], 'would round "10:00:00.7"'),
        ("maria", "double(5,2)", [1.23, 1.239], 'would round "1.239"'),
        ("maria", "binary(2)", [b"ab", b"a"], 'would pad "a"'),
        ("maria", "double", [math.inf], 'would not keep "inf" in the column "v"'),
        ("lite", "string", ["7", "x", "007"], 'would not keep "007"'),
        ("maria", "varchar(2)", ["abc"], "too long for column 'v'"),
        ("maria", "text character set latin1", ["🦆"], "Incorrect string value"),
        ("lite", "double", [math.nan], 'would not keep "nan"'),
        ("lite", "decimal(20,6)", [Decimal("5000000000.000001")], 'would not keep "5000000000.000001"'),
    ],
)
def test_a_value_that_the_column_would_change_is_not_written(request, kind, column, values, message):
    site = request.getfixturevalue(kind)
    site.sql(f"create table t (v {column})")
    site.configure()
    assert message in site.load(v=values, status=1)
    assert site.rows() == []


@settings(max_examples=5, suppress_health_check=list(HealthCheck))
@given(texts=st.lists(st.none() | st.text('\\N.\t\n\r"{},tn x\ufeff', max_size=5), min_size=40, max_size=40))
def test_the_text_of_copy_keeps_any_string(pg, texts):
    pg.sql("drop table if exists t")
    pg.configure(export='transformers = [{ type = SQLDfTransformer, code = "select v from t" }]')
    pg.load(
        v=pa.array(texts, pa.string()), pair=pa.array([[text, text] for text in texts], pa.list_(pa.string()))
    )
    expected = sorted(((text, [text, text]) for text in texts), key=repr)
    assert pg.rows() == pg.workspace.rows("t") == expected
    assert pg.export() == sorted(((text,) for text in texts), key=repr)


def test_long_values_and_many_rows(site):
    site.configure("expectations = [{ type = UniqueKeyExpectation, name = key, key = [id] }]")
    site.load(id=range(12_000), v=["x" * 5_000_000, *["y"] * 11_999])
    assert site.workspace.load().sql("select count(*) n, sum(length(v)) l from t").to_pylist() == [
        {"n": 12_000, "l": 5_011_999}
    ]
