import re
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sdl.dataobjects.databases.transfer import postgres_copy
from tests.servers.database import PASSWORD

INCREMENTAL = "executionMode.type = DataObjectStateIncrementalMode"
FILTERED = 'transformers = [{ type = FilterTransformer, filterClause = "%s" }]'
APPEND = "dataObjects.out.saveMode = Append"


def test_only_what_the_query_uses_is_fetched(pg, selects):
    pg.sql(
        "create table t (id int, name text, at timestamptz, big text)",
        "insert into t values (1, 'a', '2024-01-01Z', ''), (2, 'b', '2024-02-01Z', '')",
    )
    pg.configure()
    project = pg.workspace.load()
    for query, fetched, count in [
        ("select name from t where id > 1", "id, name WHERE id > (1)", 1),
        ("select count(*) from t", "1 AS _dl_one", 1),
        (
            "select id from (select * from t) where name in ('a', 'x''') and at < '2024-01-15'",
            "id, name, at WHERE (name IN ('a', 'x''') AND at < ('2024-01-15 00:00:00+00'))",
            1,
        ),
        ("select id from t where upper(name) = 'A' or id = 2", "id, name", 2),
        ("select id from t where name > 'a'", "id, name", 1),
        (
            "select id from t where id = 1 union all select id from t where name is null",
            "id, name WHERE (id IN (1) OR name IS NULL)",
            1,
        ),
        ("select id from t limit 1", "id LIMIT 1", 1),
        ("select id from t order by name desc limit 1", "id, name", 1),
    ]:
        assert (project.sql(query).num_rows, selects()) == (count, [fetched])


_COLUMNS = {
    "n": ["-1", "0", "2", "2.5", "3000000000"],
    "d": ["0.1", "0.15", "12345678901234567.01"],
    "s": ["'a'", "'A'", "'a '", "''", "'é'", "'a\\\\'"],
    "b": ["true", "false"],
    "day": ["date '2024-01-01'", "timestamp '2024-01-01 10:00:00'"],
    "moment": [
        "timestamp_ntz '2024-01-01 10:00:00.000001'",
        "timestamp_ntz '2024-01-01 10:00:00'",
        "date '2024-01-02'",
    ],
}
_tests = st.sampled_from(list(_COLUMNS)).flatmap(
    lambda column: st.builds(
        lambda form, a, b: form.format(c=column, a=a, b=b),
        st.sampled_from([*(f"{{c}} {op} {{a}}" for op in ("=", "<", "<=", ">", ">=", "<>", "<=>")), "{c} is null", "{c} in ({a}, {b})", "{a} < {c}"]),
        *[st.sampled_from(_COLUMNS[column])] * 2,
    )
)  # fmt: skip
_conditions = st.recursive(
    _tests,
    lambda inner: st.builds(
        str.format, st.sampled_from(["({} and {})", "({} or {})", "not ({} and {})"]), inner, inner
    ),
    max_leaves=3,
)


def test_a_filter_gives_the_rows_that_it_gives_on_a_file(site):
    site.configure()
    site.load(
        id=range(5),
        n=[-1, 0, 2, 3, None],
        d=[
            Decimal("0.10"),
            Decimal("0.15"),
            None,
            Decimal("12345678901234567.01"),
            Decimal("12345678901234567.02"),
        ],
        s=["a", "A", "a ", None, "a\\"],
        b=[True, False, None, True, False],
        day=[date(2024, 1, 1), None, date(2024, 1, 2), date(2023, 12, 31), date(2024, 1, 1)],
        moment=[
            None,
            *(datetime(2024, 1, 1, 10, 0, 0, micros) for micros in (0, 1, 2)),
            datetime(2024, 1, 2),
        ],
    )
    project = site.workspace.load()

    @settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(_conditions)
    def check(condition):
        found = project.sql(
            f"select 't' side, id from t where {condition} union all select 'src', id from src where {condition}"
        ).to_pylist()
        assert sorted(row["id"] for row in found if row["side"] == "t") == sorted(
            row["id"] for row in found if row["side"] == "src"
        )

    check()


def test_a_query_in_place_of_the_table(any_site):
    other = "dataObjects.other { type = ParquetFileDataObject, path = other }"
    any_site.sql(
        "create table orders (id int, v varchar(9))",
        "insert into orders values (1, 'a%'), (1, 'b'), (2, 'c')",
    )
    any_site.configure(
        "table.query = \"select id, count(*) as n from orders where v not like 'c%' group by id -- all\"",
        "outputId = other",
        extra=other,
    )
    assert any_site.export() == [(1, 2)]
    any_site.configure('table.query = "select idd from orders;"', "outputId = other", extra=other)
    output = any_site.run("export", status=3)
    assert re.search(r"\(DataObject~t\) the database says: [^|]*idd", output)


def test_rows_that_arrive_at_or_near_the_cursor_are_read_once(any_site):
    any_site.sql("create table t (n bigint, v varchar(9))")
    any_site.configure("incrementalOutputExpr = n, incrementalLookback = 2", export=INCREMENTAL, extra=APPEND)
    for rows in [
        "(1, 'a'), (5, 'b')",
        "(5, 'b'), (5, 'c'), (null, 'd')",
        "(3, 'e'), (9, 'f')",
        "(null, 'd')",
    ]:
        any_site.sql(f"insert into t values {rows}")
        assert any_site.export() == any_site.rows()
    assert "nothing new" in any_site.run("export")


def test_the_cursor_is_pushed_down_and_may_be_an_expression(pg, selects):
    pg.sql("create table t (id int, at timestamptz)", "insert into t values (1, '2024-01-01Z')")
    pg.configure("incrementalOutputExpr = at", export=INCREMENTAL, extra=APPEND)
    for _ in range(2):
        selects()
        pg.workspace.load().run("ids:export")
    assert selects() == ["id, at WHERE (at IS NULL OR at >= ('2024-01-01 00:00:00+00'))"]
    pg.configure('incrementalOutputExpr = "id * 2"', export=INCREMENTAL, extra=APPEND)
    assert 'the incremental state is for "at as timestamp"' in pg.run("export", status=1)
    assert len(pg.export("--full-refresh")) == 1


def test_the_mode_with_a_compare_column_between_two_tables(site, selects):
    site.sql("create table t (id bigint, n bigint)", "insert into t values (1, 1), (2, 2)")
    target = "dataObjects.copy { type = JdbcTableDataObject, connectionId = db, table { name = copy, primaryKey = [id] }, saveMode = Merge }"
    site.configure(
        export="outputId = copy, executionMode { type = DataFrameIncrementalMode, compareCol = n }",
        extra=target,
    )
    site.workspace.load().run("ids:export")
    site.sql("insert into t values (3, 2)", "update t set n = 3 where id = 1")
    selects()
    site.workspace.load().run("ids:export")
    assert site.rows(table="copy") == site.rows()
    assert "id, n WHERE (n IS NULL OR n >= (2))" in selects()


def test_missing_partitions_are_loaded(site):
    site.sql("create table t (day date, v bigint)", "insert into t values ('2024-01-01', 1)")
    site.configure(
        "virtualPartitions = [day]",
        export="executionMode.type = PartitionDiffMode",
        extra="dataObjects.out.partitions = [day]",
    )
    site.export()
    site.sql("update t set v = 5", "insert into t values ('2024-01-02', 2)")
    assert site.export() == [(1, date(2024, 1, 1)), (2, date(2024, 1, 2))]


def test_an_action_reads_one_snapshot(server):
    server.sql("create table t (id bigint)", "create table u (id bigint)", "insert into t values (1)")
    server.configure(
        'constraints = [{ name = positive, expression = "id > 0" }]',
        extra="""actions.load.outputId = other, dataObjects.other { type = ParquetFileDataObject, path = other }
        dataObjects.u { type = JdbcTableDataObject, connectionId = db, table.name = u }
        actions.both { type = CustomDataFrameAction, inputIds = [t, u], outputIds = [out]
          transformers = [{ type = SQLDfsTransformer, code.out = "select * from t union all select * from u" }] }""",
    )
    from sdl.actions.gate import Gate

    guard = Gate.guard
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Gate,
            "guard",
            lambda gate, *a: (
                gate._context.phase == "Exec"
                and server.sql("insert into u select * from t", "delete from t"),
                guard(gate, *a),
            )[1],
        )
        server.run("both")
    assert (server.workspace.rows("out"), server.rows(table="u")) == ([(1,)], [(1,)])


def test_show_sql_and_key_violations(site):
    site.sql("create table t (id bigint)", "insert into t values (1), (1), (2)")
    site.configure("table.primaryKey = [id]", extra="dataObjects.bad.type = PKViolatorsDataObject")
    assert site.workspace.sdl("show", "t", "--format", "csv", "--limit", "2").stdout == "id\n1\n1\n"
    assert site.workspace.sdl(
        "sql", "select data_object_id, count(*) n from bad group by 1", "--format", "csv"
    ).stdout.endswith("t,2\n")
    assert "can be maintained" in site.workspace.sdl("maintain", "t").output


def test_a_row_value_with_a_null_field_is_not_null(pg):
    pg.sql(
        "create type pair as (x int, y int)",
        "create table t (v pair)",
        "insert into t values (row(1, null)), (null)",
    )
    pg.configure(export=FILTERED % "v is not null")
    assert pg.export() == [("(1,)",)]


def test_a_filter_does_not_hide_a_sqlite_date_that_is_none(lite):
    lite.sql("create table t (day date)", "insert into t values ('01/02/2024')")
    lite.configure(export=FILTERED % "day >= '2024-01-01'")
    assert 'is no date: "01/02/2024"' in lite.run("export", status=1)


def test_a_large_table_is_fetched_in_halves_of_one_snapshot(pg, monkeypatch):
    monkeypatch.setattr(postgres_copy, "_HALVED_FROM_BYTES", 50_000)
    pg.sql("create table t as select id, id::numeric(9,2) v from generate_series(1, 3000) id")
    expected = [(id, id) for id in range(1, 3001)]
    connect = postgres_copy.connect

    def after_a_change(*arguments):
        pg.sql("update t set id = -id where id = 1")  # It moves to the second half.
        return connect(*arguments)

    def fetches():
        output = pg.run("export", "--debug", "db")
        assert sorted(pg.workspace.rows("out")) == expected
        return output.count("TO STDOUT")

    pg.configure()
    with monkeypatch.context() as patch:
        patch.setattr(postgres_copy, "connect", after_a_change)
        assert fetches() == 2
    pg.sql(
        "update t set id = 1 where id = -1",
        f"create user single connection limit 1 password '{PASSWORD}'",
        "grant select on t to single",
    )
    pg.connection = pg.connection.replace("user = loader", "user = single")
    pg.configure()
    assert fetches() == 1
    pg.sql("update t set v = 'NaN' where id = 3000")
    assert 'the column "v" of t holds a value that is no decimal(9,2): "NaN"' in pg.run("export", status=1)
