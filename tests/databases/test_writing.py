import threading
import time
from decimal import Decimal

import pyarrow as pa
import pytest

MERGE = "saveMode = Merge, table.primaryKey = [id]"


def test_overwrite_append_and_merge(any_site):
    for table, ids, expected in [
        ("", [1, 2], [(1, "0"), (2, "0")]),
        ("", [2, 3], [(2, "1"), (3, "1")]),
        ("saveMode = Append", [None], [(2, "1"), (3, "1"), (None, "2")]),
        (MERGE, [3, 4, None], [(2, "1"), (3, "3"), (4, "3"), (None, "3")]),
        ("", [], []),
    ]:
        any_site.configure(table)
        number = max((int(v) + 1 for _, v in any_site.rows()), default=0) if any_site.tables() else 0
        any_site.load(id=pa.array(ids, pa.int64()), v=pa.array([str(number)] * len(ids), pa.string()))
        assert any_site.rows() == expected
        assert any_site.tables() == ["t"]


def test_a_merge_fetches_only_rows_near_its_keys(site, selects):
    site.configure(MERGE)
    site.deliver(id=[*range(7000), None], v=[0] * 7001)
    site.workspace.load().run("ids:load")
    for ids, fetched in [
        ([5], "WHERE id IN (5)"),
        ([*range(10, 6000), None], "WHERE ((id >= (10) AND id <= (5999)) OR id IS NULL)"),
    ]:
        site.deliver(id=ids, v=[1] * len(ids))
        selects()
        site.workspace.load().run("ids:load")
        assert [select.endswith(fetched) for select in selects()] == [True]
    assert site.rows("count(*), sum(v)") == [(7001, 5992)]


def test_a_skipped_action_of_a_group_leaves_no_effect_of_its_sql(site):
    site.sql("create table t (id bigint)", "insert into t values (1)")
    site.configure(
        'saveMode = Append, preWriteSql = "delete from t"',
        'transaction = both, executionCondition.expression = "false"',
        "transaction = both, inputId = src, outputId = other",
        'dataObjects.other { type = JdbcTableDataObject, connectionId = db, table.name = other, preWriteSql = "insert into t values (7)" }',
    )
    site.deliver(id=[2])
    site.run("load|export")
    assert (site.rows(), site.rows(table="other")) == ([(1,), (7,)], [(2,)])


def test_a_history_through_sqlalchemy(any_site):
    any_site.configure("table.primaryKey = [id]", "type = HistorizeAction")
    any_site.load(id=[1, 2], v=["a", "b"])
    any_site.load(id=[1, 3], v=["A", "c"])
    found = any_site.workspace.load().sql("select id, v, year(dl_ts_delimited) = 9999 from t order by 1, 2")
    assert [tuple(row.values()) for row in found.to_pylist()] == [
        (1, "A", True),
        (1, "a", False),
        (2, "b", False),
        (3, "c", True),
    ]


@pytest.mark.parametrize("table", ["", "saveMode = Append", MERGE])
def test_a_refused_row_leaves_the_table_as_it_was(any_site, table):
    any_site.sql(
        "create table t (id bigint, v varchar(9) check (v <> 'bad'))", "insert into t values (1, 'old')"
    )
    any_site.configure(f"{table}\npreWriteSql = \"insert into t values (7, 'pre')\"")
    assert "the database says" in any_site.load(id=[1, 2], v=["new", "bad"], status=1)
    assert (any_site.rows(), any_site.tables()) == ([(1, "old")], ["t"])


@pytest.mark.parametrize("table", ["", 'createSql = "create table t (id bigint primary key)"'])
def test_no_table_is_left_by_a_dry_run_or_a_failed_first_load(site, table):
    site.configure(f'{table}\npostWriteSql = "delete from nowhere"')
    site.deliver(id=[1])
    site.run("load|export", "--test", "dry-run")
    assert site.kind != "sqlite" or not site.database.path.exists()
    assert site.database.tables() == []
    assert "nowhere" in site.run("load", status=1)
    assert site.tables() == []
    site.configure(table)
    site.run("load|export")
    assert site.workspace.rows("out") == [(1,)]


def test_indexes_grants_and_views_stay_and_a_user_with_few_rights_can_load(pg):
    user = f"{pg.database.name}_user"
    pg.sql(
        "create table t (id bigint primary key, v text)", "create view seen as select * from t",
        f"create user {user} password 'the-password'", f"grant select, insert, update, delete on t to {user}",
    )  # fmt: skip
    pg.connection = f'{{ type = JdbcTableConnection, url = "postgresql://{user}:the-password@{pg.database.url.partition("//")[2]}" }}'
    facts = "select oid, relacl::text, relhasindex from pg_class where relname = 't'"
    before = pg.sql(facts)
    for number, table in enumerate(["", "saveMode = Append", MERGE]):
        pg.configure(table)
        pg.load(id=[min(number, 1)], v=[str(number)])
    assert (pg.sql(facts), pg.rows(table="seen"), pg.database.tables()) == (
        before,
        [(0, "0"), (1, "2")],
        ["seen", "t"],
    )
    pg.configure("table.name = other")
    assert "the user may not create public.other" in pg.run("load", status=3)


def test_a_merge_updates_in_place_and_leaves_defaults_to_the_database(server):
    serial = {"postgresql": "bigint generated always as identity", "mariadb": "bigint auto_increment"}[
        server.kind
    ]
    server.sql(
        f"create table t (n {serial} primary key, id bigint not null, v text, twice bigint generated always as (id * 2) stored)",
        "create table child (n bigint, foreign key (n) references t (n) on delete cascade)",
    )
    server.configure("saveMode = Append")
    server.load(id=[10], v=["a"])
    server.sql("insert into child values (1)")
    server.configure(f"{MERGE}, allowSchemaEvolution = true")
    server.load(id=[10, 20], v=["b", "c"])
    assert (server.rows(), server.rows(table="child")) == ([(1, 10, "b", 20), (2, 20, "c", 40)], [(1,)])


def test_keys_and_partitions_that_differ_in_case_or_padding_stay_apart(site):
    collation = {"postgresql": "", "mariadb": "collate utf8mb4_general_ci", "sqlite": "collate nocase"}[
        site.kind
    ]
    site.sql(
        f"create table t (id varchar(9) {collation}, v bigint)",
        "insert into t values ('a', 1), ('A', 2), ('a ', 3), ('d', 0), ('d', 0)",
    )
    site.configure(MERGE)
    site.load(id=["A", "d"], v=[5, 6])
    assert site.rows() == [("A", 5), ("a ", 3), ("a", 1), ("d", 6), ("d", 6)]
    site.configure("virtualPartitions = [id]")
    site.load(id=["a"], v=[7])
    assert site.rows() == [("A", 5), ("a ", 3), ("a", 7), ("d", 6), ("d", 6)]
    assert site.export("--partition-values", "id=A") == [("A", 5)]


def test_overwriting_partitions(any_site):
    any_site.sql(
        "create table s (day date, n bigint, v varchar(9))",
        "insert into s values ('2024-01-01', 1, 'a'), ('2024-01-02', 2, 'b'), (null, null, 'c')",
    )

    def run(query, *arguments, status=0):
        any_site.configure(
            "virtualPartitions = [day, n]",
            f'inputId = s, transformers = [{{ type = SQLDfTransformer, code = "{query}" }}]',
            extra="""connections.db.directTableOverwrite = true
            dataObjects.s { type = JdbcTableDataObject, connectionId = db, table.name = s, virtualPartitions = [day] }""",
        )
        return any_site.run("load", *arguments, status=status)

    first = "--partition-values", "day=2024-01-01"
    run("select * from s")
    run("select day, n, upper(v) v from s where v > 'a'")
    assert any_site.rows("v") == [("B",), ("C",), ("a",)]
    output = run("select date_add(day, 1) day, 2L n, v from s", *first, status=1)
    assert "stored partition day=2024-01-02/n=2, which was not given" in output
    run("select * from s where false", *first)
    assert any_site.rows("v") == [("B",), ("C",)]
    assert "t has no partition day=2024-01-01" in any_site.run("export", *first, status=3)


def test_thousands_of_partitions(site):
    site.configure("virtualPartitions = [a, b]")
    site.load(a=range(1500), b=range(1500), v=[0] * 1500)
    site.load(a=range(1, 1500), b=range(1, 1500), v=[1] * 1499)
    assert site.rows("count(*), sum(v)") == [(1500, 1499)]


def test_columns_change_only_where_allowed(site):
    site.configure("saveMode = Append")
    site.load(id=pa.array([1], pa.int32()), old=["a"], price=pa.array([Decimal("1.5")], pa.decimal128(5, 1)))
    site.load(id=pa.array([2], pa.int8()), old=["b"], price=pa.array([2], pa.int8()))
    changed = {"id": [2**40], "price": pa.array([Decimal("0.125")], pa.decimal128(9, 3)), "New Name": ["c"]}
    assert "missingCols=[old] superfluousCols=[New Name]" in site.load(**changed, status=3)
    site.configure("saveMode = Append, allowSchemaEvolution = true")
    site.run("load", "--test", "dry-run")
    assert len(site.rows()[0]) == 3
    site.run("load")
    assert site.workspace.rows("t") == [
        (1, "a", Decimal("1.5"), None),
        (2**40, None, Decimal("0.125"), "c"),
        (2, "b", Decimal(2), None),
    ]
    assert "could lose values" in site.load(id=[0.5], status=3)


def test_a_column_that_vanishes_may_become_null_and_keeps_the_rest_of_its_definition(server):
    server.sql(
        "create table t (id int not null default 5, old varchar(3) not null)", "insert into t values (1, 'a')"
    )
    server.configure(f"{MERGE}, allowSchemaEvolution = true")
    server.load(id=[1, 2**40], new=["x", "y"])
    server.sql("insert into t (new) values ('z')")
    assert server.rows() == [(1, "a", "x"), (2**40, None, "y"), (5, None, "z")]


def test_direct_overwrite_replaces_the_columns(pg):
    pg.configure(extra="connections.db.directTableOverwrite = true")
    pg.load(id=[1])
    pg.load(name=["a"])
    assert pg.rows() == [("a",)]


def test_names_stay_names(site):
    name = 'a"b`c; --%s?{0}'
    site.configure(f'{MERGE}, table.name = """{name}x""", virtualPartitions = [Order]')
    for value in ("it's", "\\' or 1=1 --"):
        site.load(**{"id": [1], name: [value], "Order": [value]})
        assert site.export("--partition-values", f"Order={value}") == [(1, value, value)]
    assert site.tables() == [f"{name}x"]


def test_a_new_table_takes_the_options_and_is_found_in_any_case(pg):
    pg.configure(
        'table.name = Orders, jdbcOptions { createTableColumnTypes = "Code char(2), price numeric(9, 2)", createTableOptions = "with (fillfactor = 70)", batchsize = 5 }'
    )
    pg.load(Code=["ab"], price=[Decimal("1.5")])
    assert pg.rows("code, pg_typeof(code)::text, price::text", "orders") == [("ab", "character", "1.50")]
    assert pg.sql("select reloptions from pg_class where relname = 'orders'") == [(["fillfactor=70"],)]
    pg.sql('alter table orders rename to "ORDERS"')
    assert pg.export() == [("ab", Decimal("1.50"))]


def test_sql_around_reads_and_writes(site):
    site.sql(
        "create table t (id bigint)", "create table log (what varchar(99))", "insert into t values (1), (2)"
    )
    site.configure(
        '''saveMode = Append, table.primaryKey = [id]
        expectations = [{ type = UniqueKeyExpectation, name = key, key = [id], scope = All }]
        preWriteSql = "delete from t where id = 1; insert into log values ('a; %{concat(application, chr(39), chr(92))}')"
        postWriteSql = "insert into log select count(*) + %{runId} from t"
        preReadSql = "insert into t values (9)"
        postReadSql = "delete from t"'''
    )
    site.load("--name", "app", id=[1])
    assert site.rows(table="log") == [("a; app'\\",), ("3",)]
    assert (site.export(), site.rows()) == ([(1,), (2,), (9,)], [])


def test_checks_come_before_publishing(site):
    site.configure(
        'saveMode = Append, constraints = [{ name = positive, expression = "id > 0" }]\nexpectations = [{ type = UniqueKeyExpectation, name = key, key = [id], scope = All }]'
    )
    site.load(id=[1])
    assert "positive" in site.load(id=[2, -1], status=1)
    assert "key" in site.load(id=[1], status=1)
    assert site.rows() == [(1,)]


def test_rejected_rows_go_to_a_folder_in_the_same_transaction(any_site):
    any_site.configure(
        f'{MERGE}, constraints = [{{ name = positive, expression = "v > 0" }}], rejectsId = bad, postWriteSql = "update t set v = v + 10 where id = 3"',
        extra="dataObjects.bad { type = ParquetFileDataObject, path = bad }",
    )
    any_site.load(id=[1, 2], v=[1, -1])
    any_site.load(id=[1, 3], v=[2, 3])
    assert (any_site.rows(), any_site.tables()) == ([(1, 2), (3, 13)], ["t"])
    assert [row[0] for row in any_site.workspace.rows("bad")] == [2]


def test_a_successor_gets_the_appended_rows(site):
    site.configure("saveMode = Append", extra="dataObjects.out.saveMode = Append")
    for id in (1, 2):
        site.deliver(id=[id])
        site.run("load|export")
    assert site.workspace.rows("out") == [(1,), (2,)]


def test_tables_that_refer_to_each_other_are_replaced_together(server):
    server.sql(
        "create table t (id bigint primary key)",
        "create table child (id bigint check (id < 9), foreign key (id) references t (id))",
    )
    server.configure(
        load="transaction = both",
        export="transaction = both, outputId = child",
        extra="dataObjects.child { type = JdbcTableDataObject, connectionId = db, table.name = child }",
    )
    for id, status in ((1, 0), (2, 0), (9, 1)):
        server.deliver(id=[id])
        server.run("load|export", status=status)
    assert server.rows() == server.rows(table="child") == [(2,)]


def test_a_row_that_another_client_changes_meanwhile_is_not_lost(site):
    site.sql("create table t (id bigint, v text, note text)", "insert into t values (1, 'a', null)")
    site.configure(f"{MERGE}, allowSchemaEvolution = true", "retry { attempts = 2, delay = 1ms }")
    site.deliver(id=[1], v=["b"])
    if site.kind == "sqlite":
        site.sql("pragma journal_mode = wal")
    from sdl.dataobjects.databases.writing import DatabaseWrite

    changes = ["update t set note = 'kept'"]
    publish = DatabaseWrite.publish
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            DatabaseWrite, "publish", lambda write: (changes and site.sql(changes.pop()), publish(write))
        )
        assert "another writer has changed rows" in site.run("load")
    assert site.rows() == [(1, "b", "kept")]


def test_a_server_that_restarts_mid_write(pg):
    pg.sql("create table t (id bigint)", "create sequence tries")
    pg.configure(
        "saveMode = Append, postWriteSql = \"select pg_sleep(600) where nextval('tries') = 1\"",
        "retry { attempts = 600, delay = 200ms, backoff = 1 }",
    )

    def restart():
        while not pg.sql("select 1 from pg_stat_activity where wait_event = 'PgSleep'"):
            time.sleep(0.05)
        pg.sql("select setval('tries', 5)")
        pg.database.server.restart()

    (thread := threading.Thread(target=restart, daemon=True)).start()
    assert "was lost" in pg.load(id=[1, 2])
    thread.join()
    assert pg.rows() == [(1,), (2,)]


def test_a_timeout_breaks_off_a_statement(server):
    sleep = {"postgresql": "pg_sleep", "mariadb": "sleep"}[server.kind]
    server.sql("create table t (id bigint)")
    server.configure(f'postWriteSql = "select {sleep}(600)"', "timeout = 1s")
    assert "timeout" in server.load(id=[1], status=1)
    assert server.rows() == []


def test_a_table_without_transactions_is_refused(maria):
    maria.sql("create table t (id bigint) engine = MyISAM")
    maria.configure()
    assert "MyISAM, which cannot undo a failed write" in maria.load(id=[1], status=3)


def test_texts_are_compared_in_the_spelling_of_the_database(server):
    key = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"
    other, values = {
        "postgresql": ("jsonb", ['{"b":1,"a":2}', '{"a":2,  "b":1}', "[]"]),
        "mariadb": ("enum('x', 'y')", ["X", "x", "Y"]),
    }[server.kind]
    stamp = "timestamp(6)" if server.kind == "postgresql" else "datetime(6)"
    server.sql(
        f"create table t (id uuid, c char(3), v {other}, at time, dl_ts_captured {stamp}, dl_ts_delimited {stamp})"
    )
    server.configure("table.primaryKey = [id, c]", load="type = HistorizeAction")
    for id, c, v, versions in zip(
        [key, key.replace("-", ""), key], ["a", "a ", "a"], values, [1, 1, 2], strict=True
    ):
        server.load(id=[id], c=[c], v=[v], at=["9:30"])
        assert server.rows("count(*)") == [(versions,)]
    assert {row[:2] for row in server.export()} == {(key.lower(), "a")}


def test_a_partition_is_replaced_in_whichever_spelling(pg):
    pg.sql("create table t (id uuid, v bigint)")
    pg.configure("virtualPartitions = [id]")
    for v in (1, 2):
        pg.load(id=["A" * 32], v=[v])
    assert pg.rows("v") == [(2,)]


def test_a_postgres_collation_that_ignores_case_does_not_widen_a_partition(pg):
    pg.sql(
        "create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
        "create table t (id text collate loose, v bigint)",
        "insert into t values ('a', 1), ('A', 2)",
    )
    pg.configure("virtualPartitions = [id]")
    pg.load(id=["a"], v=[3])
    assert pg.rows() == [("A", 2), ("a", 3)]


def test_an_overwrite_takes_no_other_rows_with_it(server):
    server.sql(
        "create table t (id bigint primary key, up bigint, foreign key (up) references t (id) on delete cascade)",
        "create table child (id bigint, foreign key (id) references t (id) on delete set null)",
        "insert into t values (1, null), (2, null), (3, 2)",
        "insert into child values (1)",
    )
    for table, id, other in [("", 1, "child"), ("virtualPartitions = [id]", 2, "t")]:
        server.configure(table)
        output = server.load(id=[id], up=pa.array([None], pa.int64()), status=1)
        assert f".{other}, through a foreign key" in output
    server.load(id=[3], up=[1])
    assert (server.rows(), server.rows(table="child")) == ([(1, None), (2, None), (3, 1)], [(1,)])
    server.configure('preWriteSql = "delete from child"')
    server.load(id=[1], up=[1])
    assert server.rows() == [(1, 1)]


def test_a_mariadb_view_is_merged_into(maria):
    maria.sql("create table stored (id bigint, v text)", "create view t as select * from stored")
    maria.configure(MERGE)
    for v in "ab":
        maria.load(id=[1], v=[v])
    assert maria.rows(table="stored") == [(1, "b")]
