"""SQL transformers: views, options, files, chains and the old single block."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.source import Source
from sdl.sql.parse import parse_expression
from sdl.sql.tokens import fill_tokens

ROWS = {"id": [1, 2], "stg_in": ["a", "b"]}


def sql(query, attributes=""):
    return f'{{ type = SQLDfTransformer, code = """{query} """, {attributes} }}'


@pytest.mark.parametrize(
    "view", ["stg_in", "STG_IN", "stg_in_sdltemp", "`stg-in`", "%{inputViewName}", "%{inputViewName_stg-in}"]
)
def test_names_of_the_input(pipeline, view):
    pipeline.copy(sql(f"select stg_in, ' stg_in ' as text from (select * from {view})"))
    assert pipeline.simulate(ROWS).to_pydict() == {"stg_in": ["a", "b"], "text": [" stg_in "] * 2}


def test_in_a_chain_each_name_means_the_previous_result(pipeline):
    views = ["stg_in", "stg_in_sdltemp", "%{inputViewName}", "sqlTransform"]
    steps = [sql(f"select id + 1 as id from {view}") for view in views]
    last = sql("select id, '%{previousTransformerName}' as previous from kept")
    pipeline.copy(
        ", ".join([*steps, '{ type = FilterTransformer, name = kept, filterClause = "id > 5" }', last])
    )
    assert pipeline.run(ROWS).to_pylist() == [{"id": 6, "previous": "kept"}]


def test_a_chain_may_be_deeper_than_one_query_can(pipeline):
    step = sql("select id + 1 as id, null as nothing from (select id from (select * from stg_in))")
    pipeline.copy(", ".join([*[step] * 400, sql("select id from stg_in")]))
    assert pipeline.run(ROWS).to_pydict() == {"id": [401, 402]}


@pytest.mark.parametrize("passing", ["id", "interval 1 day as span", "cast('x' || id as int) as bad"])
def test_a_long_chain_takes_the_columns_that_a_short_one_takes(pipeline, passing):
    steps = [sql("select id from stg_in")] * 49
    steps += [sql(f"select id + 1 as next, id, {passing} from stg_in"), sql("select next from stg_in")]
    pipeline.copy(", ".join(steps))
    assert pipeline.run(ROWS).to_pydict() == {"next": [2, 3]}


@pytest.mark.parametrize("dialect", ["spark", "duckdb"])
@pytest.mark.parametrize("value", ["it's", "\\' or 1=1 --", '$1 \\n "', "%{other}", ""])
def test_token_in_a_string_stays_inside(pipeline, dialect, value):
    options = f"options.v = {json.dumps(value)}, dialect = {dialect}"
    pipeline.copy(sql("select /* it's %{none} */ '<%{v}>' as v -- %{none}", options))
    assert pipeline.simulate(ROWS).to_pydict() == {"v": [f"<{value}>"]}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("'\"`\\%{}-/*nu0\n ä"), st.sampled_from("'\"`"))
def test_any_value_stays_inside_its_quotes(value, quote):
    text = f"{quote}<%{{v}}>{quote}"
    filled, _ = fill_tokens(text, Source("query", text).locate, {"v": value})
    assert parse_expression(filled).name == f"<{value}>"


def test_runtime_options_win_and_see_the_run(pipeline):
    options = """options { limit = 0, phase = x, op = ">" }
        runtimeOptions { limit = "runId * 1", phase = executionPhase, op = "partitionValues[0].op" }"""
    pipeline.copy(
        sql("select id, '%{phase}' phase, %{isExec} e from stg_in where id %{op} %{limit}", options)
    )
    assert pipeline.run(ROWS).to_pylist() == [{"id": 2, "phase": "Exec", "e": True}]


@pytest.mark.parametrize(
    ("query", "attributes", "place", "message"),
    [
        ("select %{limt}", "options.limit = 1", "%{limt}", 'did you mean "limit"'),
        (
            "select %{limt}, %{a}, %{b}, %{c}",
            "runtimeOptions { a = 1, b = 1, c = 1 }",
            "%{limt}",
            "unknown token",
        ),
        ("select '%{v}' from stg_inn", "options.v = a-long-value", "stg_inn", 'did you mean "stg_in"'),
        ("select '%{v}' from stg_inn", "runtimeOptions.v = runId", "stg_inn", 'did you mean "stg_in"'),
        ("select uper('%{v}')", "runtimeOptions.v = runId", "uper", "upper"),
        ("select 1 from stg_in where ) %{v}", "runtimeOptions.v = runId", ") %", "syntax error"),
        ("drop table stg_in", "", "drop", "only a query"),
        ("select 1", "runtimeOptions.v = runIdd", "runIdd", "runId"),
    ],
)
def test_mistakes_in_validation(pipeline, query, attributes, place, message):
    pipeline.copy(sql(query, attributes))
    problem = str(pipeline.problem())
    assert pipeline.place_of(place) in problem and message in problem


def test_runtime_option_may_name_the_view_or_the_function(pipeline):
    options = """runtimeOptions { view = "'stg_in'", function = "'max'" }"""
    pipeline.copy(sql("select %{function}(id) as id from %{view}", options))
    assert pipeline.run(ROWS).to_pydict() == {"id": [2]}


def test_mistake_in_a_file_is_reported_there(pipeline, workspace):
    workspace.write("feeds/query.sql", "select '%{v}',\n  idd from stg_in;\n")
    pipeline.copy("{ type = SQLDfTransformer, file = query.sql, options.v = 1 }")
    assert "query.sql:2:3" in pipeline.failure(ROWS, "Init")


def test_many_to_many_chain(pipeline, workspace):
    workspace.write("feeds/out.sql", "select id from both_sides join stg_in using (id)")
    pipeline.custom("""
        { type = SQLDfsTransformer, code {
            both-sides = "select id from %{inputViewName_stg-in} union all select id from other"
            stg-in = "select id + 1 as id from stg_in" } }
        { type = SQLDfsTransformer, file = out.sql }""")
    assert sorted(pipeline.simulate(ROWS, other={"id": [3]})["id"].to_pylist()) == [2, 3]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('a = "select 1 x", out = "select * from a"', '"a" is no input'),
        ('outt = "select 1 x"', 'no transformer gives a result named "out"'),
        ('out = "select * from %{inputViewName}"', "unknown token"),
    ],
)
def test_many_to_many_mistakes(pipeline, code, message):
    pipeline.custom(f"{{ type = SQLDfsTransformer, code {{ {code} }} }}")
    assert message in str(pipeline.problem())


COPY = "type = CopyAction, inputId = stg-in, outputId = out\n"
CUSTOM = "type = CustomDataFrameAction, inputIds = [stg-in], outputIds = [out]\n"


@pytest.mark.parametrize("block", ['sqlCode = "select id + %{n} as id from stg_in"', "className = steps.f"])
def test_single_block_comes_first_in_a_copy(pipeline, block):
    pipeline.code("def f(df, options): return df[['id']] + int(options['n'])")
    listed = sql("select id * 10 as id from stg_in")
    pipeline.action(f"{COPY}transformers = [{listed}], transformer {{ {block}, options.n = 1 }}")
    assert pipeline.run(ROWS).to_pydict() == {"id": [20, 30]}


@pytest.mark.parametrize("block", ['sqlCode.out = "select id + 1 as id from tens"', "className = steps.f"])
def test_single_block_comes_last_in_a_custom_action(pipeline, block):
    pipeline.code("def f(dfs): return {'out': dfs['tens'] + 1}")
    listed = '{ type = SQLDfsTransformer, code.tens = "select id * 10 as id from stg_in" }'
    pipeline.action(f"{CUSTOM}transformer {{ {block} }}, transformers = [{listed}]")
    assert pipeline.run(ROWS).to_pydict() == {"id": [11, 21]}


@pytest.mark.parametrize(
    ("action", "block", "message"),
    [
        (COPY, "scalaCode = x", "no JVM"),
        (CUSTOM, "scalaFile = x", "no JVM"),
        (COPY, "pythonFile = x", "not found"),
        (COPY, "options.a = 1", 'one of "className", "sqlCode"'),
        (COPY, "className = no.such", "not found"),
        (COPY, 'sqlCode = "select * from nope"', "no input"),
        (COPY, 'sqlCode = "select )"', "syntax error"),
    ],
)
def test_single_block_mistakes(pipeline, action, block, message):
    pipeline.action(f"{action}transformer {{ {block} }}")
    assert message in str(pipeline.problem())
