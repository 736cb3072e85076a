import cProfile
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest
from sqlglot import exp

from sdl.errors import MissingColumn
from sdl.sql import build, types
from sdl.sql.ddl import parse_schema
from sdl.sql.errors import SqlError
from sdl.sql.parse import parse_expression, parse_query
from sdl.sql.settings import Settings
from sdl.sql.translate import Table, translate, translate_expression

SCHEMA = parse_schema("id int, Amount decimal(10,2), name string, nothing void")
ROWS = """SELECT range::INT AS id, (range / 2)::DECIMAL(10,2) AS "Amount", 'n' || range AS name, NULL AS nothing
    FROM range(5000)"""


def translated(query, **settings):
    tree = parse_query(query) if isinstance(query, str) else query
    return translate(tree, {"t": Table("_sdl_0", SCHEMA), "u": Table("_sdl_0", SCHEMA)}, Settings(**settings))


def run(query, prefix="", **settings):
    translation = translated(query, **settings)
    with duckdb.connect(config={"threads": 1}) as connection:
        for helper in translation.helpers:
            helper.install(connection)
        result = connection.sql(f"{prefix}WITH _sdl_0 AS ({ROWS}) {translation.sql}").to_arrow_table()
    return [tuple(row.values()) for row in result.to_pylist()]


def test_a_translation_describes_its_result():
    translation = translated("select ID, amount + 1, name as id from T order by 1")
    assert str(translation.schema) == "struct<ID:int,(amount + 1):decimal(11,2),id:string>"
    assert (translation.ordered, translation.tables, translation.helpers) == (True, {"t"}, set())
    assert not translated("select * from (select * from t order by id) sort by id").ordered


def test_the_tree_is_left_as_it_was():
    tree = parse_query("select id + 1 as x, x, count(*) from t, lateral (select 1) group by all order by 1")
    before = repr(tree)
    translated(tree)
    assert repr(tree) == before


@pytest.mark.parametrize(
    ("query", "message", "place", "hint"),
    [
        ("select id, amont from t", 'unknown column "amont"', "amont", '"Amount"'),
        ("select t.nme from t", 'unknown column "t.nme"', "t.nme", '"t.name"'),
        ("select zzz from t", "unknown column", "zzz", "id, Amount, name"),
        ("select * from tt", 'unknown table "tt"', "tt", '"t"'),
        ("select * from t join u using (idd)", "has no column", "idd", '"id"'),
        ("select id from t, u", "ambiguous", "id", "t.id or u.id"),
        ("select name, count(*) from t", "neither grouped nor aggregated", "name", "GROUP BY"),
        ("select 1 from t where sum(id) > 1", "not allowed in WHERE", "sum", "HAVING"),
        ("select 1 from t where id + 1", "must be boolean", "id + 1", None),
        ("select 1, upper(array(id)) from t", "must be string", "upper", None),
        ("select n''", "is not a literal", "n''", "no prefix"),
        ("select true and (select 1, 2)", "gives one column, not 2", None, None),
        ("select id from t union select true", "mixes int and boolean", None, "CAST"),
    ],
)
def test_mistakes_are_found_without_data(query, message, place, hint):
    with pytest.raises(SqlError) as caught:
        translated(query)
    error = caught.value
    assert message in error.message
    assert place is None or query[error.span.start : error.span.end] == place
    assert hint is None or hint in error.hint
    assert isinstance(error, MissingColumn) == ("unknown" in message or "no column" in message)


def test_an_embedded_copy_still_points_at_its_own_text():
    condition = parse_expression("id > 1 and nme = 'x'").copy()
    with pytest.raises(SqlError) as caught:
        translated(build.select([build.star()], parse_query("select * from t"), condition))
    assert str(caught.value.span) == "expression:1:12"


def test_a_built_tree_is_checked_like_a_parsed_one():
    with pytest.raises(SqlError, match="not Spark SQL"):
        translated(build.select([exp.Upper(this=build.column("name"))], "t"))


@pytest.mark.parametrize(
    "value",
    [
        *(
            None,
            True,
            -7,
            2**40,
            -0.1,
            float("inf"),
            Decimal("-1.50"),
            Decimal("1E+3"),
            b"\x00'",
            date(1, 1, 1),
        ),
        *("it's \\ \0 {0} -- sdl_x(", datetime(2024, 1, 2, 3, 4, 5, 6), datetime(2024, 1, 2, tzinfo=UTC)),
    ],
    ids=repr,
)
def test_a_built_literal_comes_back_as_it_was(value):
    assert run(build.select([build.literal(value)]), time_zone="Asia/Tokyo") == [(value,)]


def test_built_names_are_never_read_as_sql():
    name = 'a"; select `b`.c --'
    inner = build.select([build.alias(build.cast(build.literal("7"), types.INT), name)])
    query = build.select([build.call("abs", build.column(name))], inner)
    assert run(query) == [(7,)]


def test_an_expression_reads_the_columns_by_their_own_names():
    schema = parse_schema("x int, item array<int>")
    translation = translate_expression(
        parse_expression("item > array(x) and x < (select 2)"), schema, Settings()
    )
    assert translation.type == types.BOOLEAN
    assert duckdb.connect().execute(f"SELECT {translation.sql} FROM (SELECT 1 x, [2] item)").fetchall() == [
        (True,)
    ]


def test_now_is_the_runs_instant():
    now = datetime(2024, 1, 1, 23, 30, tzinfo=UTC)
    assert run("select current_timestamp, current_date()", now=now, time_zone="Asia/Tokyo") == [
        (now, date(2024, 1, 2))
    ]


def test_a_void_column_serves_as_a_null():
    query = "select upper(nothing), nothing + 1, coalesce(nothing, name), nothing = 1 or nothing from t where id = 1"
    assert run(query) == [(None, None, "n1", None)]


def test_a_volatile_argument_is_evaluated_once():
    assert run(
        "select count(*) from t where (case cast(rand() * 2 as int) when 0 then 1 when 1 then 1 end) is null"
    ) == [(0,)]


def test_a_guard_protects_what_follows_it_on_many_rows():
    guarded = "id % 7 != 0 and 1 / (id % 7) > 0"
    assert run(f"select count_if({guarded}), count(case when {guarded} then 1 end) from t") == [(4285, 4285)]
    assert run(f"select count(*) from t where {guarded}") == [(4285,)]


@pytest.mark.parametrize("ansi", [True, False])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select " + ", ".join(f"id + {n}" for n in range(500)) + " from t where id = 0", tuple(range(500))),
        ("select count(*) from t where " + " or ".join(f"id = {n}" for n in range(2000)), (2000,)),
        ("select count_if(" + " or ".join(f"id + 1 = {n}" for n in range(100)) + ") from t", (99,)),
        ("select count(*) from t where id in (" + ", ".join(map(str, range(0, 20_000, 2))) + ")", (2500,)),
        ("select count(*) from (" + " union all ".join(f"select {n}" for n in range(300)) + ")", (300,)),
        (
            "select sum(case " + "".join(f"when id = {n} then 1 " for n in range(1000)) + "end) from t",
            (1000,),
        ),
        ("select id" + " + id" * 99 + " from t where id = 1", (100,)),
        ("select length(name" + " || name" * 299 + ") from t where id = 1", (600,)),
        ("select count(*) from values " + ", ".join(f"({n}, 'x')" for n in range(2000)), (2000,)),
        ("select " + "abs(" * 90 + "id" + ")" * 90 + " from t where id = 1", (1,)),
        ("select " + "nullif(1 / " * 25 + "id" + ", 7)" * 25 + " from t where id = 1", (1.0,)),
        (
            "select " + "case id + 1 when 0 then 0 else " * 12 + "id" + " end" * 12 + " from t where id = 1",
            (1,),
        ),
        ("select id from " + "(select * from " * 60 + "t" + ")" * 60 + " where id = 1", (1,)),
        ("select count(*) from t" + "".join(f" left join t t{n} using (id)" for n in range(40)), (5000,)),
        (
            "with c0 as (select 0 as n)"
            + "".join(f", c{n + 1} as (select n + 1 as n from c{n})" for n in range(100))
            + " select n from c100",
            (100,),
        ),
        (
            "select n99 from (select 0 as n0"
            + "".join(f", n{n} + n{n} as n{n + 1}" for n in range(99))
            + ")",
            (0,),
        ),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_large_queries_run(query, expected, ansi):
    assert run(query, ansi=ansi) == [expected]


def test_what_is_tested_and_selected_is_computed_once():
    sql = translated("select upper(trim(name)) from t where id > 0 and upper(trim(name)) <> 'N1'").sql
    with duckdb.connect() as connection:
        [(_, plan)] = connection.sql(f"EXPLAIN (FORMAT json) WITH _sdl_0 AS ({ROWS}) {sql}").fetchall()
    assert sql.count("suffix(") == 1
    assert "suffix(" not in "".join(line for line in plan.splitlines() if '"Expression"' in line)


@pytest.mark.parametrize(
    "query",
    [
        "select {casts} from t where c0 > 0",
        "select * except ({half}) from t",
        "select {half} from t group by {half} having coalesce({half}) > 0",
        "select distinct * from t order by {half}",
        "select * from t natural join t u join t v using ({half})",
        "select s.* from (select struct(*) s from t)",
    ],
)
def test_work_grows_as_the_columns_do(query):
    def calls(count):
        names = [f"c{number}" for number in range(count)]
        tables = {"t": Table("t", parse_schema(", ".join(f"{name} string" for name in names)))}
        casts = ", ".join(f"int({name})" for name in names)
        tree = parse_query(query.format(half=", ".join(names[::2]), casts=casts))
        with cProfile.Profile() as profile:
            translate(tree, tables, Settings())
        return sum(entry.callcount for entry in profile.getstats())

    calls(4)  # Loads the rules.
    assert calls(160) < 4.2 * calls(40)


def test_a_fallback_is_loaded_by_the_first_row_that_needs_it():
    script = """if True:
        import sys, duckdb
        from sdl.sql.ddl import parse_schema
        from sdl.sql.parse import parse_expression
        from sdl.sql.settings import Settings
        from sdl.sql.translate import translate_expression
        translation = translate_expression(parse_expression("initcap(s)"), parse_schema("s string"), Settings())
        connection = duckdb.connect(config={"threads": 4})
        connection.execute("SET enable_progress_bar = false")
        for helper in translation.helpers:
            helper.install(connection)
        for word in ("anna", "ßa"):
            connection.execute(f"CREATE OR REPLACE TABLE t AS SELECT '{word}' AS s FROM range(250000)")
            print(connection.sql(f"SELECT max({translation.sql}) FROM t").fetchall(), "pyarrow" in sys.modules)
    """
    output = subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], text=True)
    assert output.splitlines() == ["[('Anna',)] False", "[('Ssa',)] True"]


def test_a_shared_expression_does_not_see_rows_that_an_earlier_test_drops():
    number = "cast(if(id = 7, 'seven', string(id)) as int)"
    assert run(f"select {number} from t where id % 10 <> 7 and {number} > 4998") == [(4999,)]
