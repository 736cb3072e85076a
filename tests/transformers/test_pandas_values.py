"""What pandas code sees, and what comes back from it."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

BIG = 2**53 + 1
NAN = float("nan")
NOON = datetime(2024, 1, 31, 12)
TABLE = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "big": [BIG, None, -BIG],
        "tiny": pa.array([1, None, 1], pa.int8()),
        "flag": [True, None, False],
        "x": [0.0, None, NAN],
        "single": pa.array([NAN, None, 1.5], pa.float32()),
        "price": pa.array([Decimal("1.25"), None, Decimal("10")], pa.decimal128(20, 2)),
        "fine": pa.array([Decimal("1e-30"), None, None], pa.decimal128(38, 30)),
        "name": ["Äb c", None, ""],
        "day": [NOON.date(), None, date(1, 1, 1)],
        "at": [NOON.replace(tzinfo=UTC), None, datetime(9999, 12, 31, 0, 0, 0, 1, UTC)],
        "local": [NOON, None, NOON],
        "raw": [b"\xff", None, b""],
        "ids": [[BIG, None], None, []],
        "place": [{"zip": BIG, "city": "x"}, None, {"zip": None, "city": None}],
        "tags": pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.int32())),
        "blank": pa.array([None] * 3, pa.string()),
    }
)


def returning(pipeline, expression, attributes="", extra=""):
    pipeline.code(f"def f(df):\n    return {expression}")
    pipeline.copy(f"{{ type = PythonDfTransformer, className = steps.f, {attributes} }}", extra)


def assert_same(found, expected):
    assert found.schema.types == expected.schema.types
    assert repr(found.to_pydict()) == repr(expected.to_pydict())


@pytest.mark.parametrize(
    "expression",
    [
        "df",
        "df.sort_values('id', ascending=False).iloc[::-1].copy()",
        "pd.concat([df[df.id < 2], df[df.id >= 2]])",
        "df.add_suffix('_').rename(columns=lambda name: name[:-1])",
        "df[['id']].merge(df, on='id', how='left')",
        "df.set_index('id')",
        "df.set_index('id', drop=False)",
    ],
)
def test_untouched_columns_keep_types_and_values(pipeline, expression):
    returning(pipeline, expression)
    assert_same(pipeline.simulate(TABLE), TABLE)


@pytest.mark.parametrize("attributes", ["", "batchSize = 1"])
@pytest.mark.parametrize("rows", [0, 3])
def test_renamed_columns_keep_them_through_files(pipeline, attributes, rows):
    returning(pipeline, "df.add_suffix('2')", attributes)
    expected = TABLE.slice(0, rows).rename_columns([f"{name}2" for name in TABLE.column_names])
    assert_same(pipeline.run(TABLE.slice(0, rows)), expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("df.big + 1", [BIG + 1, None, 1 - BIG]),
        ("df.big.apply(lambda v: v + 1)", [BIG + 1, None, 1 - BIG]),
        ("df[df.id > 0].merge(df[['id']]).sort_values('id').tiny * 1000", [1000, None, 1000]),
        ("pd.concat([df[:1], df[1:]]).id * df.id * 2**30", [2**30, 2**32, 9 * 2**30]),
        ("df.day.dt.strftime('%d') == '31'", [True, None, False]),
        ("(df.id > 0) & (df.day.dt.year > 1)", [True, None, False]),
        ("(df.id > 0) & (pd.concat([df[:1], df[1:]]).merge(df[['id']]).price > 5)", [False, None, True]),
        ("df.ids.list.len()", [2, None, 0]),
        ("df.fine * 2", [Decimal("2e-30"), None, None]),
        ("df.apply(lambda row: pd.Series({'z': row.id}), axis=1).z", [1, 2, 3]),
        ("df.place.struct.field('zip')", [BIG, None, None]),
        ("df.id.map({1: 'one'})", ["one", None, None]),
        ("df.name.str.upper()", ["ÄB C", None, ""]),
        ("df.name.str.split(' ')", [["Äb", "c"], None, [""]]),
        ("np.sin(df.x)", [0.0, None, NAN]),
        ("df.x.fillna(7)", [0.0, 7.0, 7.0]),
        ("np.where(df.x >= 0, 'y', 'n')", ["y", "n", "n"]),
        ("df.big > 0", [True, None, False]),
        ("df.price * df.id", [Decimal("1.25"), None, Decimal("30.00")]),
        ("df.price / 3", [Decimal("0.41" + "6" * 20), None, Decimal("3." + "3" * 22)]),
        ("df.price * 0.5", [0.625, None, 5.0]),
        ("df.day.dt.year", [2024, None, 1]),
        ("df.day == '2024-01-31'", [True, None, False]),
        ("df.sort_values('id').day > pd.Timestamp('2024-01-01')", [True, None, False]),
        ("df.day < pd.Timestamp('2024-01-01').date()", [False, None, True]),
        ("df.local.dt.date", [NOON.date(), None, NOON.date()]),
        ("df.ids.apply(lambda ids: ids[0] if ids else None)", [BIG, None, None]),
        ("df.tags.map(lambda tags: str(tags))", ["{'a': 1}", "None", "{}"]),
        ("df.apply(lambda row: f'{row.big}/{row.id}'.upper(), axis=1)", [f"{BIG}/1", "<NA>/2", f"-{BIG}/3"]),
        ("pd.cut(df.id, [0, 1, 2])", ["(0, 1]", "(1, 2]", None]),
        ("df.name.astype('category')", ["Äb c", None, ""]),
    ],
)
def test_ordinary_code(pipeline, expression, expected):
    returning(pipeline, f"df[['id']].assign(new={expression})")
    assert repr(pipeline.run(TABLE)["new"].to_pylist()) == repr(expected)


def test_masks_leave_out_nulls(pipeline):
    returning(pipeline, "df[(df.big > 0) | (df.price > 5) | df.flag][['id']]")
    assert pipeline.run(TABLE).to_pydict() == {"id": [1, 3]}


def test_group_keys_and_labels_of_several_parts_become_columns(pipeline):
    returning(pipeline, "df.groupby('tiny').agg({'price': ['sum'], 'big': ['max']})")
    assert pipeline.run(TABLE).to_pylist() == [{"tiny": 1, "price_sum": Decimal("11.25"), "big_max": BIG}]


def test_outer_merge_keeps_large_integers(pipeline):
    returning(pipeline, "df[['id']].merge(df[df.id == 1], how='left', on='id')")
    found = pipeline.run(TABLE)
    assert found["big"].to_pylist() == [BIG, None, None]
    assert found.schema.types == TABLE.schema.types


def test_rebuilt_rows_get_their_types_back(pipeline):
    returning(pipeline, "df[['price', 'ids', 'place', 'tags', 'blank', 'id']].astype(object)")
    assert_same(pipeline.run(TABLE), TABLE.select(["price", "ids", "place", "tags", "blank", "id"]))


def test_every_column_can_be_changed_in_place(pipeline):
    returning(pipeline, "df")
    pipeline.code("""
        def f(df):
            df.loc[df.id == 1, ["big", "x", "price", "name", "day", "at", "local", "flag"]] = None
            return df
    """)
    found = pipeline.simulate(TABLE)
    assert found.schema.types == TABLE.schema.types
    assert [found[name][0].as_py() for name in ("big", "x", "price", "at")] == [None] * 4
    assert TABLE["x"][0].as_py() == 0.0


def test_timestamps_are_in_the_sessions_zone(pipeline):
    zone = 'global.sparkOptions { "spark.sql.session.timeZone" = Asia/Tokyo }'
    schema = 'outputSchema = "hour int, local timestamp"'
    returning(pipeline, "pd.DataFrame({'hour': df['at'].dt.hour, 'local': df.local})", schema, zone)
    assert pipeline.simulate(TABLE[:1]).to_pylist() == [
        {"hour": 21, "local": NOON.replace(hour=3, tzinfo=UTC)}
    ]


@pytest.mark.parametrize(
    ("values", "ddl", "expected"),
    [
        ("[1.0, None]", "int", [1, None]),
        ("[0.1, 2]", "decimal(4,2)", [Decimal("0.10"), Decimal("2.00")]),
        ("[0.1]", "float", [pytest.approx(0.1)]),
        ("[5]", "decimal(3,1)", [Decimal(5)]),
        ("[5]", "string", ["5"]),
        ("['2024-01-31']", "date", [NOON.date()]),
        ("pd.to_datetime(['2024-01-31'])", "date", [NOON.date()]),
        ("[{'b': 1, 'A': 2}, None]", "struct<a:int,b:double>", [{"a": 2, "b": 1.0}, None]),
        ("[{'k': [1]}, None, {}]", "map<string,array<int>>", [[("k", [1])], None, []]),
        ("[None]", "array<int>", [None]),
    ],
)
def test_output_schema_casts_what_fits(pipeline, values, ddl, expected):
    returning(pipeline, f"pd.DataFrame({{'V': {values}}})", f'outputSchema = "v {ddl}"')
    assert pipeline.simulate(TABLE).to_pydict() == {"v": expected}


@pytest.mark.parametrize(
    ("values", "ddl"),
    [
        ("[1.5]", "int"),
        ("[2**31]", "int"),
        ("[2**53 + 1]", "double"),
        ("[0.125]", "decimal(4,2)"),
        ("[1000]", "decimal(4,2)"),
        ("[1 / 3]", "float"),
        ("[2]", "boolean"),
        ("['007']", "int"),
        ("[1]", "timestamp"),
        ("pd.to_datetime(['2024-01-31 12:00'])", "date"),
        ("[[1.5]]", "array<int>"),
        ("[{'a': 1, 'b': 2}]", "struct<a:int>"),
        ("[{'k': 1.5}]", "map<string,int>"),
    ],
)
def test_output_schema_refuses_lossy_casts(pipeline, values, ddl):
    returning(pipeline, f"pd.DataFrame({{'v': {values}}})", f'outputSchema = "v {ddl}"')
    output = pipeline.failure(TABLE[:1], "Exec")
    assert 'column "v"' in output and f"does not fit {ddl}" in output
