from decimal import Decimal

import pytest

ROWS = {"id": [1, 2, 3], "name": ["a", "b", "a"]}


def duck(pipeline, *queries):
    steps = (f'{{ type = SQLDfTransformer, dialect = duckdb, code = """{query} """ }}' for query in queries)
    pipeline.copy(", ".join(steps))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("from stg_in select id // 2 as v order by id desc; -- 'é';", [1, 1, 0]),
        ("select 'é;--' as v;", ["é;--"]),
        ('select max(a.id) v from "stg-in" a, STG_IN_sdltemp b, stg_in, STG_IN c', [3]),
        ("with stg_in as (select id + 1 as v from stg_in), b as (from stg_in) from b order by v", [2, 3, 4]),
        ("with recursive r(v) as (select 1 union all select v + 1 from r where v < 2) from r", [1, 2]),
        ("select name.upper() as v from stg_in, range(1), unnest([1]) where id = 1", ["A"]),
        ("select a as v from (pivot stg_in on name in ('a') using sum(id))", [Decimal(4)]),
        ("select [{'u': 255::utinyint, 'm': map {1: 'x'::enum('x')}}] as v", [[{"u": 255, "m": [(1, "x")]}]]),
        ("select 18446744073709551615::ubigint as v", [Decimal(2**64 - 1)]),
        ("select [1.5]::decimal(2,1)[1] as v", [[Decimal("1.5")]]),
        ("select '[1]'::json as v", ["[1]"]),
    ],
)
def test_queries(pipeline, query, expected):
    duck(pipeline, query, "from stg_in")
    assert pipeline.run(ROWS).to_pydict() == {"v": expected}


@pytest.mark.parametrize(
    "query",
    [
        "from read_csv('own.csv')",
        "from 'own.csv'",
        "select (select count(*) from glob('*'))",
        "from query('from stg_in')",
        "from query_table('stg_in')",
        "from range((select count(*) from 'own.csv'))",
        "from stg_in where id in (from 'own.csv')",
        "from stg_in order by (from 'own.csv')",
        'with "own.csv" as (from \'own.csv\') from "own.csv"',
        "with a as (from 'own.csv'), \"own.csv\" as (select 1) from a",
        'with recursive "own.csv" as (from \'own.csv\' union all select 1) from "own.csv"',
        "from (with \"own.csv\" as (select 1) select 1), 'own.csv'",
        "with csv as (select 1) from own.csv",
        "with d as (delete from stg_in returning *) from d",
        "from _sdl_1",
        "from duckdb_settings()",
        "from information_schema.tables",
        "select getenv('TEST_VALUE')",
        "select ('threads').current_setting()",
        "from (describe stg_in)",
        "show tables",
        "copy stg_in to 'copied.csv'",
        "attach 'own.db'",
        "pragma version",
        "set threads = 1",
        "select 1; select 2",
        "select $x",
        "-- nothing",
    ],
)
def test_reaches_only_its_inputs(pipeline, workspace, query):
    workspace.write("own.csv", "id\n1\n")
    duck(pipeline, query)
    message = pipeline.problem().message
    assert any(words in message for words in ("allowed", "no input", "no parameters"))


def test_view_named_at_run_time_is_checked_too(pipeline, workspace):
    workspace.write("own.csv", "id\n1\n")
    options = """runtimeOptions.file = "'own.csv'" """
    pipeline.copy(
        f"""{{ type = SQLDfTransformer, dialect = duckdb, code = "from \\"%{{file}}\\"", {options} }}"""
    )
    assert '"own.csv" is no input' in pipeline.failure(ROWS, "Init")


def test_syntax_error_is_found_in_validation(pipeline):
    duck(pipeline, "select 'éé'\n  from where")
    assert pipeline.place_of("where") in str(pipeline.problem())


@pytest.mark.parametrize(
    ("query", "place", "message"),
    [
        ("select 'éé', nme from stg_in", "nme", 'did you mean "name"'),
        ("select s.nme from stg_in s", "s.nme", 'did you mean "name"'),
        ("select uper(name) from stg_in", "uper", '"upper"'),
        ("select year(id) from stg_in", "year", "No function matches"),
        ("select time '12:00:00' as t", "select", 'column "t" has the type TIME'),
        ("select [now()::timestamp_ns] as t", "select", "TIMESTAMP_NS"),
    ],
)
def test_mistakes_in_init(pipeline, query, place, message):
    duck(pipeline, query)
    output = pipeline.failure(ROWS, "Init")
    assert pipeline.place_of(place) in output and message in output


def test_integer_of_39_digits_fails(pipeline):
    duck(pipeline, f"select {10**38}::hugeint as v")
    assert str(10**38) in pipeline.failure(ROWS, "Exec")
