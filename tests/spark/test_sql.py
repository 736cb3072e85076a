import random
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from sqlglot import exp

from sdl.engines.spark import rendering
from sdl.engines.spark.clock import at_time
from sdl.engines.spark.rendering import render
from sdl.errors import SdlError
from sdl.sql import grammar
from sdl.sql.parse import parse_query
from tests.spark.conftest import as_written
from tests.sql.harness.cases import case_files, read_cases
from tests.sql.harness.values import arrow_table

CASES = [
    case for path in case_files() for case in read_cases(path.read_text("utf-8")) if case.expect == "same"
]


def query_of(case):
    return case.sql if case.is_query else f"select {case.sql} from t"


def shape(tree):
    """The tree without its parentheses, whose place its form shows, and without names that only Spark needs."""
    for node in list(tree.find_all(exp.Paren)):
        node.replace(node.this)
    return [(type(node), node.name if not list(node.iter_expressions()) else None) for node in tree.dfs()]


def test_every_node_of_the_grammar_can_be_written():
    written_by_their_parent = {exp.Cluster, exp.DataType, exp.Distribute, exp.If, exp.Sort}
    assert grammar._KNOWN.keys() - rendering._RENDERERS.keys() == written_by_their_parent


def test_every_stored_expression_is_read_back_as_the_same_tree():
    checked = 0
    for text in {query_of(case) for case in CASES if not case.is_query}:
        try:
            tree = parse_query(text)
        except SdlError:
            continue
        assert shape(parse_query(render(tree))) == shape(tree), text
        checked += 1
    assert checked > 1000


@pytest.mark.parametrize(
    "word", ["qualify", "pivot", "with ", " >> ", "intersect", "rollup", "lateral", "over "]
)
def test_a_rendered_query_gives_the_embedded_rows(engines, word):
    cases = [c for c in CASES if c.is_query and c.zone == "UTC" and word in c.sql.lower()]
    random.Random(1).shuffle(cases)
    embedded, spark = engines
    for case in cases:
        views = {name: embedded.from_arrow(arrow_table(table)) for name, table in case.tables.items()}
        try:
            expected = embedded.rows(embedded.query(parse_query(case.sql), views))
        except SdlError:
            continue
        found = spark.rows(spark.query(parse_query(case.sql), views))
        assert sorted(map(repr, found)) == sorted(map(repr, expected)), case.sql
        return
    pytest.fail(f"no case has {word}")


@pytest.mark.parametrize(
    ("code", "rows"),
    [
        ("from src |> where id > 2 |> select -id >>> 28 as n; -- the end", [(15,)]),
        ("select java_method('java.lang.String', 'valueOf', id) from src_sdltemp where id = 1", [("1",)]),
        (
            "select parse_json('{\"a\": 7}'):a::int as a, '${x}' as b from src tablesample (1 rows)",
            [(7, "${x}")],
        ),
    ],
)
def test_a_query_that_the_embedded_engine_refuses(copy, spark_connect, code, rows):
    copy.sql(code)
    assert "error" in copy.workspace.run(status=2)
    copy.workspace.run("ids:load", "--master", spark_connect)
    assert copy.rows() == rows


def test_refused_expressions_in_transformers_and_checks(copy, on_spark):
    copy.define(
        """{ type = FilterTransformer, filterClause = "reflect('java.lang.Math', 'abs', -id) < '3'" }
           { type = FilterTransformer, filterClause = "name collate utf8_lcase = 'B'" }""",
        out="""constraints = [{ name = c, expression = "is_variant_null(parse_json('null')) and id = 2" }]""",
    )
    copy.workspace.run()
    assert copy.rows() == [(2, "b")]


@pytest.mark.parametrize(
    ("code", "status", "told"),
    [
        ("select nam from src", 3, 'did you mean "name"?'),
        (
            "select id,\n  lowr(name) from src",
            3,
            "app.conf:6:3: error: (Action~load) Spark refuses the query: [UNRESOLVED_R",
        ),
        ("select id,, from src", 3, "[PARSE_SYNTAX_ERROR]"),
        ("from src |> join parquet.`/etc` |> select 1", 3, '"parquet./etc" is no input'),
        ("drop table src", 2, "only a query is allowed"),
        ("from src |> select 1; drop table src", 3, "[PARSE_SYNTAX_ERROR]"),
        ("select parse_json(name) as v from src", 3, 'column "v" has the type variant'),
        ("select cast(name as int) from src", 1, "(Action~load) [CAST_INVALID_INPUT] The value 'a'"),
    ],
)
def test_mistakes(copy, on_spark, code, status, told):
    copy.sql(code)
    output = copy.workspace.run(status=status)
    assert told in output and "org.apache" not in output and "_sdl_" not in output
    assert not copy.workspace.data_files("out")


def test_the_current_time_is_that_of_the_run(engines):
    embedded, spark = engines
    rows = embedded.from_arrow(pa.table({"id": [1]}))
    text = """select NOW ( ), current_timestamp, current_timestamp(), localtimestamp(), unix_timestamp(),
        current_date, curdate()as d, 'now()' from t group by unix_timestamp() order by current_date"""
    expected = embedded.rows(embedded.query(parse_query(text), {"t": rows}))
    assert spark.rows(as_written(spark, text, t=rows)) == expected
    assert spark.rows(spark.query(parse_query(text), {"t": rows})) == expected


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("select current_date from t", ["Current_Date"]),
        ("select current_date from (select 1 current_date)", []),
        ("select transform(a, current_date -> current_date) from t", []),
        ("select t.current_date, `now`, now, unix_timestamp(a), 'now()' /* now() */ from t", []),
    ],
)
def test_what_only_looks_like_the_current_time_stays(text, columns):
    assert at_time(datetime.now(UTC), text, parse_query(text), columns) == text
