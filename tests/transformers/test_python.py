"""How Python functions are found, called and blamed."""

import subprocess
import sys

import pytest

ROWS = {"id": [1, 2, 3], "name": ["a", "b", "a"]}
STEP = "{ type = PythonDfTransformer, className = steps.f }"
MANY = "{ type = PythonDfsTransformer, className = steps.f }"


def step(attributes, base=STEP):
    return f"{base[:-1]}, {attributes} }}"


def sql(query):
    return f', {{ type = SQLDfTransformer, code = "{query}" }}'


@pytest.mark.parametrize(
    "source",
    [
        "def f(df, options): return df.assign(v=options['v'])",
        "def f(df, options=None): return df.assign(v=options['v'])",
        "def f(df, v='7'): return df.assign(v=v)",
        "f = lambda df: df.assign(v='7')",
        "class f:\n  def transform(self, df, options): return df.assign(v=options['v'])",
        "def f(session, options, df, dataObjectId): return df.assign(v=options['v'])",
        "def f(t: pa.Table): return t.append_column('v', pa.array(['7'] * t.num_rows, pa.string()))",
        "def f(t: 'pa.Table'): return t.append_column('v', pa.array(['7'] * t.num_rows))",
        "def f(t: 'pyarrow.Table'): return t.to_pandas().assign(v='7')",
        "Rows = pa.Table\ndef f(t: 'Rows'): return t.to_pandas().assign(v='7')",
    ],
)
def test_shapes_of_functions(pipeline, source):
    pipeline.code(source)
    pipeline.copy(step("options.v = 7"))
    assert pipeline.run(ROWS).to_pydict() == {**ROWS, "v": ["7"] * 3}


def test_scala_class_loads_its_port_with_all_options(pipeline):
    pipeline.code("def f(df, options): return pd.DataFrame([options])")
    pipeline.copy(
        "{ type = ScalaClassSparkDfTransformer, className = steps.f, options { a = 1, b = 2 }\n"
        'runtimeOptions { b = "executionPhase", c = "null" } }'
    )
    expected = {"isExec": "true", "outputDataObjectId": "out", "a": "1", "b": "Exec"}
    assert pipeline.run(ROWS).to_pylist() == [expected]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(): pass", "takes ()"),
        ("def f(a, b, c): pass", "takes (a, b, c)"),
        ("f = 3", "neither a function nor a class"),
        ("class f: pass", "neither a function nor a class"),
        ("class f:\n  def __init__(self, x): pass", "without arguments"),
        ("def f(df: 'pyspark.sql.DataFrame'): pass", "asks for pyspark"),
        ("import not_installed\ndef f(df): pass", "steps.py:2: ModuleNotFoundError"),
    ],
)
def test_unusable_code_fails_in_prepare(pipeline, source, message):
    pipeline.code(source)
    pipeline.copy(STEP)
    assert message in pipeline.failure(ROWS, "Prepare")


@pytest.mark.parametrize(
    "expression",
    [
        "df['nme']",
        "df.nme",
        "df[['id', 'nme']]",
        "df[['nme']]",
        "df.drop(columns='nme')",
        "df.groupby('nme').sum()",
        "df.groupby('id')['nme'].sum()",
        "df.sort_values('nme')",
        "df.set_index('nme')",
        "df.query('nme > 1')",
        "df.merge(df, on='nme')",
        "df.assign(v=df.apply(lambda row: row.nme, axis=1))",
        "pa.table(df)['nme']",
        "pa.table(df).sort_by('nme')",
    ],
)
def test_misspelt_column_fails_in_init(pipeline, expression):
    pipeline.code(f"def f(df):\n    return {expression}")
    pipeline.copy(STEP)
    output = pipeline.failure(ROWS, "Init")
    assert "steps.py:3" in output and 'did you mean "name"' in output


@pytest.mark.parametrize(
    ("body", "phase", "message"),
    [
        ("df['x'] = 1", "Init", "return df"),
        ("return df.id", "Init", "to_frame()"),
        ("return [df]", "Init", "it is a list"),
        ("return df[['id', 'id']]", "Init", 'two columns are named "id"'),
        ("return df.iloc[[0]]", "Init", "declare outputSchema"),
        ("import sys; sys.exit(0)", "Init", "steps.py:2: SystemExit"),
        (
            "return df.assign(v=[1 // (id - 2) for id in df.id.tolist()])",
            "Exec",
            "steps.py:2: ZeroDivisionError",
        ),
        ("return df.assign(v=[1, 'a', 2][: len(df)])", "Exec", 'column "v" cannot be stored'),
        ("return df.set_index('name').rename_axis(None)", "Exec", "index have no column name"),
    ],
)
def test_failures_name_their_cause(pipeline, body, phase, message):
    pipeline.code(f"def f(df): {body}")
    pipeline.copy(STEP)
    output = pipeline.failure(ROWS, phase)
    assert message in output and pipeline.place_of("steps.f") in output


def test_output_schema_spares_the_call_in_init(pipeline):
    pipeline.code("def f(df): return df.iloc[[0]]")
    pipeline.copy(step('outputSchema = "name string, id int"'))
    found = pipeline.run(ROWS)
    assert found.column_names == ["name", "id"] and found["id"].type == "int32"


@pytest.mark.parametrize(
    ("ddl", "message"), [("id int", '"name" beyond'), ("id int, nme string", 'lacks the column "nme"')]
)
def test_output_schema_is_enforced_by_name(pipeline, ddl, message):
    pipeline.code("def f(df): return df")
    pipeline.copy(step(f'outputSchema = "{ddl}"'))
    assert message in pipeline.failure(ROWS, "Exec")


def test_guessed_type_waits_for_exec_but_a_wrong_name_does_not(pipeline):
    pipeline.code("def f(df): return df.assign(v=df.id.map(lambda id: {'twice': 2 * id}))")
    pipeline.copy(STEP + sql("select nme from stg_in"))
    assert 'did you mean "name"' in pipeline.failure(ROWS, "Init")
    pipeline.copy(STEP + sql("select v.thrice from stg_in"))
    assert "thrice" in pipeline.failure(ROWS, "Exec")
    pipeline.copy(STEP + sql("select v.twice from stg_in"))
    assert pipeline.run(ROWS).to_pydict() == {"twice": [2, 4, 6]}


def test_names_from_the_data_need_output_schema_only_where_they_are_used(pipeline):
    pipeline.code("def f(df): return pd.get_dummies(df)")
    pipeline.copy(STEP + sql("select name_b from stg_in"))
    assert "declare its outputSchema" in pipeline.failure(ROWS, "Init")
    pipeline.copy(STEP)
    assert pipeline.run(ROWS).column_names == ["id", "name_a", "name_b"]


def test_early_return_without_columns_leaves_the_check_to_exec(pipeline):
    pipeline.code("def f(df): return pd.DataFrame() if df.empty else df")
    pipeline.copy(STEP + sql("select id from stg_in"))
    assert pipeline.run(ROWS).to_pydict() == {"id": [1, 2, 3]}


def test_empty_input_gives_an_empty_result_that_a_full_one_can_follow(pipeline):
    pipeline.code("def f(df): return df.assign(v=df.apply(lambda row: row['name'].upper(), axis=1))")
    pipeline.copy('{ type = FilterTransformer, filterClause = "id > 3" }, ' + STEP)
    assert pipeline.run(ROWS).to_pydict() == {"id": [], "name": [], "v": []}
    assert pipeline.run({"id": [4], "name": ["x"]})["v"].to_pylist() == ["X"]


@pytest.mark.parametrize(
    "source",
    [
        "def f(df): return df.assign(size=len(df))",
        "def f(b: pa.RecordBatch): return b.append_column('size', pa.repeat(len(b), len(b)))",
        "def f(dfs: 'Iterator[pd.DataFrame]'):\n  for df in dfs: yield df.assign(size=len(df))",
        "from collections.abc import Iterator\n"
        "def f(bs: Iterator[pa.RecordBatch]): return (b.to_pandas().assign(size=b.num_rows) for b in bs)",
    ],
)
def test_batches_bring_every_row_in_order(pipeline, source):
    pipeline.code(source)
    pipeline.copy(step("batchSize = 2000"))
    found = pipeline.run({"id": range(5000)}).to_pydict()
    assert found["id"] == list(range(5000)) and max(found["size"]) == 2000


def test_annotation_alone_asks_for_batches(pipeline):
    pipeline.code("def f(b: pa.RecordBatch): return pa.table({'size': [b.num_rows]})")
    pipeline.copy(STEP)
    sizes = pipeline.simulate({"id": range(250_000)})["size"].to_pylist()
    assert len(sizes) > 1 and sum(sizes) == 250_000


def test_later_batches_widen_the_type(pipeline):
    pipeline.code("def f(df): return df.assign(v=[[None, 1, 2.5][id - 1] for id in df.id])")
    pipeline.copy(step("batchSize = 1"))
    assert pipeline.run(ROWS).to_pydict() == {**ROWS, "v": [None, 1.0, 2.5]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pd.get_dummies(df)", "only some of its batches have"),
        ("df.assign(v=[[1, 'a', 1][id - 1] for id in df.id])", "batches differ in type"),
        ("df.assign(v=[1 // (id - 3) for id in df.id.tolist()])", "ZeroDivisionError"),
    ],
)
def test_bad_later_batch_publishes_nothing(pipeline, body, message):
    pipeline.code(f"def f(df): return {body}")
    pipeline.copy(step("batchSize = 1"))
    assert message in pipeline.failure(ROWS, "Exec")


def test_many_to_many_runs_once_for_all_outputs(pipeline, workspace):
    pipeline.code("""
        def f(dfs, options):
            with open("calls", "a") as calls:
                calls.write(options["isExec"] + " ")
            assert isinstance(dfs, dict) and all(isinstance(df, pd.DataFrame) for df in {**dfs}.values())
            dfs["other"]["id"] += 1
            return {"out": dfs["stg-in"].merge(dfs["other"]), "count": pd.DataFrame({"n": [len(dfs)]})}
    """)
    unchanged = '{ type = SQLDfsTransformer, code.same = "select * from other" }'
    pipeline.custom(f"{MANY}, {unchanged}", ["out", "count", "same"])
    pipeline.store({"id": [1]}, "other")
    assert pipeline.run(ROWS).to_pylist() == [{"id": 2, "name": "b"}]
    assert (workspace.rows("count"), workspace.rows("same")) == ([(2,)], [(1,)])
    assert (workspace.root / "calls").read_text() == "false true "


def test_many_to_many_loads_only_what_it_uses(pipeline):
    pipeline.code("def f(dfs: dict[str, pa.Table]): return {'out': dfs['other'].select(['id'])}")
    failing = '{ type = SQLDfsTransformer, code.bad = "select cast(name as int) from stg_in" }'
    pipeline.custom(f"{failing}, " + step('outputSchema.out = "id int"', MANY))
    assert pipeline.simulate(ROWS, other={"id": [9]}).to_pydict() == {"id": [9]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{'out': dfs['stg_in']}", 'did you mean "stg-in"'),
        ("{'outt': dfs['other']}", 'no transformer gives a result named "out"'),
        ("dfs['other']", "not a dict of tables"),
        ("{'out': None}", 'result "out" of steps.f is unusable'),
    ],
)
def test_many_to_many_mistakes_fail_in_init(pipeline, body, message):
    pipeline.code(f"def f(dfs): return {body}")
    pipeline.custom(MANY)
    pipeline.store({"id": [1]}, "other")
    assert message in pipeline.failure(ROWS, "Init")


def test_validation_loads_no_user_code_and_no_heavy_library(pipeline):
    pipeline.code("raise RuntimeError\ndef f(df): pass")
    pipeline.copy(STEP)
    script = """if True:
        import pkgutil, sys, sdl
        from sdl.transformers.base import MultiTransformer, Transformer
        sdl.load("feeds")
        for family in (Transformer, MultiTransformer):
            list(map(pkgutil.resolve_name, family.catalog.built_in.values()))
        print(*{"pandas", "pyarrow", "numpy", "duckdb", "cryptography"} & sys.modules.keys(), end="")
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == ""
