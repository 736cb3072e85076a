import subprocess
import sys
import textwrap

import pytest

HEAD = "import sqlite3\nfrom collections.abc import Iterator\nimport pandas as pd, pyarrow as pa, sdl\n"
LAKE = "dataObjects.lake { type = ParquetFileDataObject, path = lake }\n"
LOAD = LAKE + "actions.load { type = CopyAction, inputId = own, outputId = lake }"
SAVE = """
    dataObjects.src { type = CsvFileDataObject, path = src, schema = "n bigint" }
    actions.save { type = CopyAction, inputId = src, outputId = own }
"""


def own(workspace, code, settings="type = mine.Own", more=LOAD):
    workspace.write("feeds/mine.py", HEAD + textwrap.dedent(code))
    workspace.config(f"dataObjects.own {{ {settings} }}\n{more}")
    workspace.write("src/a.csv", "n\n1\n2\n")


def source(body):
    return f"class Own(sdl.RowSource):\n    def read_rows(self):\n        {body}"


def test_batches_from_one_connection_widen_their_types(workspace):
    own(
        workspace,
        source(
            "yield from pd.read_sql('select 1 n, null s union all select 2, \"x\"', sqlite3.connect(':memory:'), chunksize=1)"
        ),
    )
    workspace.run()
    assert workspace.rows("lake") == [(1, None), (2, "x")]


def test_with_a_schema_only_exec_calls_the_code_and_checks_its_result(workspace):
    own(workspace, source("return pa.table({'n': [1.5]})"), 'type = mine.Own, schema = "n int"')
    workspace.run("ids:load", "--test", "dry-run")
    assert "does not fit int, the type in schema" in workspace.run(status=1)


def test_without_one_a_dry_run_finds_a_missing_column(workspace):
    own(workspace, source("return pa.table({'n': [1]})"), 'type = mine.Own, schemaMin = "m bigint"')
    assert "missingCols=[m]" in workspace.run("ids:load", "--test", "dry-run", status=3)


def test_none_is_no_data(workspace):
    own(workspace, source("return None"), 'type = mine.Own, schema = "n int"')
    assert "SKIPPED=1" in workspace.run()


def test_a_failure_after_some_batches_publishes_nothing(workspace):
    own(workspace, source("yield pa.table({'n': [1]}); yield pa.table({'n': [2]}); 1 / 0"))
    assert "mine.py:6: ZeroDivisionError" in workspace.run(status=1)
    assert workspace.data_files("lake") == []


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        (source("return [{'n': 1}]"), 3, "it is a list, not a DataFrame"),
        ("class Own(sdl.RowSource): pass", 2, "has no method read_rows"),
        (source("pass\n    def validate(self): self.nothing"), 2, "mine.py:7: AttributeError"),
        (source("pass\n    def prepare(self): raise sdl.SdlError('down', hint='start it')"), 3, "start it"),
        (source("pass\n    things: list = []"), 2, "cannot have the type"),
    ],
)
def test_a_faulty_source(workspace, code, status, message):
    own(workspace, code)
    assert message in workspace.run(status=status)


@pytest.mark.parametrize(
    ("method", "settings", "status", "message"),
    [
        ("def overwrite(self, rows): pass", "saveMode = Append", 2, "give it a method append(self, rows)"),
        ("def append(self, rows): pass", "", 3, "write saveMode = Append"),
        ("def overwrite(self): pass", "", 2, "overwrite(self, rows)"),
        ("def overwrite(self, rows): yield", "", 2, "overwrite(self, rows)"),
        (
            "def overwrite(self, rows: Iterator[pa.RecordBatch]): pass",
            "",
            1,
            "before it had taken all batches",
        ),
        ("def overwrite(self, rows): pass", 'schema = "m int"', 3, "missingCols=[m]"),
    ],
)
def test_a_faulty_target(workspace, method, settings, status, message):
    own(workspace, f"class Own(sdl.RowTarget):\n    {method}", f"type = mine.Own, {settings}", SAVE)
    assert message in workspace.run(status=status)


def test_validate_sees_secrets_and_never_their_references(workspace, monkeypatch):
    code = source("pass\n    keys: tuple[str, ...]\n    def validate(self): int(self.keys[0])")
    own(workspace, code, 'type = mine.Own, keys = ["###ENV#KEY###"]')
    assert workspace.sdl("lint").status == 0
    monkeypatch.setenv("KEY", "no-number")
    assert "invalid literal for int() with base 10: '***'" in workspace.run(status=3)


def test_a_successor_takes_just_the_appended_rows(workspace):
    code = """
        class Own(sdl.RowSource, sdl.RowTarget):
            def read_rows(self):
                return pd.read_sql("select * from t", sqlite3.connect("db"))

            def append(self, rows: Iterator[pd.DataFrame]):
                with sqlite3.connect("db") as db:
                    for batch in rows:
                        batch.to_sql("t", db, if_exists="append", index=False)
    """
    own(
        workspace,
        code,
        "type = mine.Own, saveMode = Append",
        f"{SAVE}\n{LOAD}\ndataObjects.lake.saveMode = Append",
    )
    workspace.run()
    workspace.run()
    assert workspace.rows("lake") == workspace.rows("own") == [(1,), (1,), (2,), (2,)]


def test_a_creator_class_as_sdlb_has_it_declares_its_schema(workspace):
    code = """
        class Creator:
            def schema(self, session, options):
                return "n smallint"

            def exec(self, session, options):
                open("called", "w").close()
                return pd.DataFrame({"n": range(int(options["count"]))})
    """
    own(workspace, code, "type = CustomDfDataObject, creator { className = mine.Creator, options.count = 2 }")
    workspace.run("ids:load", "--test", "dry-run")
    assert not (workspace.root / "called").exists()
    workspace.run()
    assert workspace.rows("lake") == [(0,), (1,)]


@pytest.mark.parametrize("key", ["scalaCode", "scala-file"])
def test_inline_scala_is_one_error(workspace, key):
    own(workspace, "", f'type = CustomDfDataObject, creator.{key} = "session.range(3)"')
    (problem,) = workspace.problems()
    assert "no JVM to run Scala" in problem


def test_the_public_classes_load_no_heavy_library():
    code = "import sys, sdl; sdl.RowSource, sdl.RowTarget; print({'pandas', 'pyarrow', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
