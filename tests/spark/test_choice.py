"""Which engine an action gets. None of this starts Spark."""

import subprocess
import sys
from pathlib import Path

import pytest

import sdl
from tests.servers import free_port
from tests.servers.spark import require_spark

REFUSED = "select java_method('java.lang.String', 'valueOf', id) from src"
WITHOUT_SPARK = "import sys; sys.modules['pyspark'] = None; from sdl.cli import main; main()"


def without_spark(*arguments):
    return subprocess.run([sys.executable, "-c", WITHOUT_SPARK, *arguments], capture_output=True, text=True)


def test_a_refusal_names_both_ways_to_spark_and_holds_unless_one_is_taken(copy):
    copy.sql(REFUSED)
    [problem] = copy.workspace.problems()
    assert "engine = spark" in problem and "--master" in problem
    assert copy.workspace.sdl("lint", "--master", "yarn").status == 0
    copy.sql(REFUSED, "engine = duckdb")
    with pytest.raises(sdl.ConfigError, match="java_method"):
        sdl.load("feeds", master="yarn")


def test_lint_needs_no_spark_and_a_run_names_the_extra(copy):
    copy.sql(REFUSED, "engine = spark")
    assert without_spark("lint").returncode == 0
    run = without_spark("run", "--feed-sel", "ids:load")
    assert run.returncode == 3 and 'pip install "sdl[spark]"' in run.stderr


def test_what_only_our_parser_refuses_is_a_warning_on_spark(copy):
    copy.sql("select id,, from src", "engine = spark")
    outcome = copy.workspace.sdl("lint")
    assert outcome.status == 0 and "warning" in outcome.output and "Spark has the last word" in outcome.output


@pytest.mark.parametrize(
    "transformer",
    [
        '{ type = FilterTransformer, filterClause = "id >" }',
        """{ type = SQLDfTransformer, code = "from src", runtimeOptions.v = "reflect('a', 'b')" }""",
    ],
)
def test_an_expression_that_no_engine_will_get_is_an_error_on_spark_too(copy, transformer):
    copy.define(transformer, "engine = spark")
    assert copy.workspace.problems()


def test_an_action_stays_embedded_if_it_or_its_dialect_says_so(copy):
    unreachable = f"sc://127.0.0.1:{free_port()}"
    copy.define(action="engine = duckdb")
    copy.workspace.run("ids:load", "-m", unreachable)
    copy.define('{ type = SQLDfTransformer, dialect = duckdb, code = "from src select id" }')
    copy.workspace.load().run("ids:load", master=unreachable)
    assert copy.rows() == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("transformer", "engine", "told"),
    [
        (
            '{ type = SQLDfTransformer, dialect = duckdb, code = "from src" }',
            "spark",
            "needs the engine duckdb",
        ),
        ('{ type = PythonCodeDfTransformer, code = "pass" }', "duckdb", "needs the engine spark"),
        (
            '{ type = PythonCodeDfTransformer, code = """\nx = 1\nx x""" }',
            "spark",
            "app.conf:7:1: (Action~load) the script is",
        ),
    ],
)
def test_a_transformer_that_cannot_run(copy, transformer, engine, told):
    copy.define(transformer, f"engine = {engine}")
    [problem] = copy.workspace.problems()
    assert told in problem


def test_bad_launch_flags(copy):
    copy.define()
    assert '"localhost:7077" is no Spark master' in copy.workspace.run(
        "ids:load", "-m", "localhost:7077", status=2
    )
    assert "spark-submit --deploy-mode cluster" in copy.workspace.run("ids:load", "-x", "cluster", status=2)


def test_a_server_that_is_down_fails_in_prepare_and_its_token_stays_unseen(copy):
    require_spark()
    copy.define(more="global.spark.requestTimeout = 1s")
    url = f"sc://127.0.0.1:{free_port()}"
    output = copy.workspace.run("ids:load", "-m", f"{url}/;token=opensesame", status=3)
    assert f"Spark at {url} gave no answer within 1s" in output and "opensesame" not in output


def test_each_test_that_is_listed_for_both_engines_exists():
    root = Path(__file__).parents[2]
    for pattern in (root / "tests/spark/both_engines.txt").read_text().splitlines():
        file, _, function = pattern.partition("[")[0].partition("::")
        assert (
            f"def {function.removesuffix('*') if '*' in function else function + '('}"
            in (root / file).read_text()
        ), pattern
