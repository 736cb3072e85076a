import pytest

VALID = """
    dataObjects {
      src { type = CsvFileDataObject, path = src }
      dst { type = ParquetFileDataObject, path = dst }
    }
    actions {
      copy { type = CopyAction, inputId = src, outputId = dst }
    }
"""
SQL = 'outputId = dst, transformers = [{{ type = SQLDfTransformer, code = "{}" }}]'

MISTAKES = [
    ("path = src", "path = src, partitons = [a]", 'unknown key "partitons"', 'did you mean "partitions"?'),
    ("inputId", "inputID", 'unknown key "inputID"', 'did you mean "inputId"?'),
    ("inputId = src, ", "", "(Action~copy) missing setting 'inputId'", "add inputId"),
    ("type = CopyAction, ", "", "missing setting 'type'", "add type"),
    ("type = CopyAction", "tpye = CopyAction", "missing setting 'type'", 'rename "tpye"'),
    ("CopyAction", "copyaction", "ClassNotFoundException: copyaction", 'did you mean "CopyAction"?'),
    ("CsvFile", "KafkaTopic", "does not support SDLB's KafkaTopicDataObject", "land the topic as files"),
    ("CopyAction", "my.actions.Copy", "ClassNotFoundException: my.actions.Copy", "my/actions.py"),
    ("path = src", "path = src, acl {}", 'does not support SDLB\'s "acl"', "parent folder"),
    ("path = src", "path = [src]", '"path" must be a string', ""),
    ("path = src", 'path = ""', '"path" is empty', ""),
    ("path = src", "path = src, partitions = dt", '"partitions" must be a list', "[ and ]"),
    ("path = dst", "path = dst, saveMode = Apend", '"saveMode" must be one of', 'did you mean "Append"?'),
    ("path = dst", "path = dst, saveMode = Append, save-mode = Append", "the same attribute", ""),
    ("path = dst", "path = dst, metadata.layr = x", 'unknown key "layr"', 'did you mean "layer"?'),
    ("path = src", 'path = src, schema = "a int, b strng"', 'unknown type "strng"', 'did you mean "string"'),
    ("path = src", "path = src, csvOptions.delimeter = x", "delimeter", 'did you mean "delimiter"'),
    ("path = src", "path = src, connectionId = lake", "key not found: Connection~lake", ""),
    ("path = src", 'path = "~{tabel}"', 'this object has no "tabel"', ""),
    ("path = src", 'path = "~{path}"', "refers to itself", ""),
    ("path = src", 'path = "~{id|snake}"', "modifiers are not supported", ""),
    ("path = src", 'path = "###VAULT#x###"', 'unknown secret provider "VAULT"', "ENV"),
    ("path = src", 'path = "###ENV#X##"', "malformed secret reference", ""),
    ("path = src", "path = ${base}", "base", ""),
    ("path = dst", 'path = "${lake}/dst"', "${lake} is not replaced inside quotes", '${lake}"/name"'),
    ("path = dst", 'path = "data/${id}"', "${id} is not replaced", "~{id}"),
    ("path = dst", r'path = "C:\temp"', "the control character", "between folders"),
    ("path = dst", r'path = "a\u0000"', "the control character", ""),
    ("path = dst", "path = 'dst'", "these quotes would be part of the name", ""),
    ("path = dst", "path = “dst”", "these quotes would be part of the name", ""),
    ("actions {", "/* the actions */\nactions {", "this is no comment", "# or //"),
    ("outputId = dst", "outputId = dst, feed = daily", 'unknown key "feed"', "write metadata.feed"),
    ("outputId = dst", SQL.format("select * from stg-src"), "syntax error", "_ for -"),
    ("CsvFileDataObject, path = src", 'WebserviceFileDataObject, url = "file:feeds/app.conf"', "needs rows", "it has no recordsPath"),
    ("path = src", "path = https://example.org/a", "feeds/app.conf:3:", ""),
    ("inputId = src", "inputId = srk", "(Action~copy) key not found: DataObject~srk", 'did you mean "src"?'),
    ("outputId = dst", "outputId = dts, executionMode.type = DataObjectStateIncrementalMode", "key not found", '"dst"'),
    ("inputId = src", "inputId = dst", "the actions form a cycle: copy -> copy", ""),
    ("ParquetFileDataObject, path = dst", 'WebserviceFileDataObject, url = "http://localhost"',
     "Action~copy[CopyAction] needs an object that rows can be written to as output but DataObject~dst is of type", ""),
    ("CsvFileDataObject", "RawFileDataObject", "it has no customFormat", ""),
    ("  copy {", '  "co py" {', '"co py" is not a valid ID', ""),
    ("path = dst", "path = src", "the target's path holds the data of DataObject~src", ""),
    ("path = src", "path = dst/inner", "the target's path holds the data of DataObject~src", ""),
    ("path = dst", "path = feeds", "the target's path holds the config", ""),
    ("dataObjects", "dataobjects", 'unknown section "dataobjects"', 'did you mean "dataObjects"?'),
    ("actions", "steps", "missing section 'actions'", ""),
    ("actions {", "globals.sparkOptions {}\nactions {", 'unknown section "globals"', '"global"'),
    ("actions {", "global.sparkOption {}\nactions {", 'unknown key "sparkOption"', '"sparkOptions"'),
    ("actions {", "global.environment.caseSensitive = true\nactions {", "caseSensitive = false", ""),
    ("outputId = dst", SQL.format("select * frm src x y"), "(Action~copy)", ""),
    ("outputId = dst", SQL.format("select * from srk"), '"srk" is no input', 'did you mean "src"?'),
    ("outputId = dst", SQL.format("select uper(a) from src"), "uper", '"upper"'),
    ("outputId = dst", SQL.format("select %{n} from src"), "unknown token %{n}", ""),
    ("outputId = dst", "outputId = dst, transformers = [{ type = SQLDfTransformer }]", "'code' or 'file'", ""),
    ("outputId = dst", "outputId = dst, metricsFailCondition = \"kye = 'count'\"", "kye", '"key"'),
    ("outputId = dst", 'outputId = dst, metricsFailCondition = "value"', "must give a boolean", ""),
    ("outputId = dst", 'outputId = dst, executionCondition.expression = "inputSubFeeds.srk.isSkipped"',
     '"srk" is no input of this action', '"src"'),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "message", "hint"), MISTAKES, ids=[case[1] for case in MISTAKES])
def test_one_mistake_gives_one_error(workspace, old, new, message, hint):
    workspace.config(VALID.replace(old, new, 1))
    (problem,) = workspace.problems()
    assert problem.startswith("feeds/app.conf:")
    assert message in problem
    assert hint in problem


def test_all_errors_come_at_once_in_file_order(workspace):
    workspace.write("feeds/b.conf", "dataObjects.late { type = CsvFileDataObject }")
    workspace.config("""\
        actions.copy {
          type = CopyAction
          inputId = nope
          transformers = [{ type = SQLDfTransformer, code = "select (" }, { type = Nothing }]
          outputId = dst
        }
        dataObjects.dst { type = CsvFileDataObject, path = dst, saveMode = 1, colour = red }
    """)
    places = [problem.split(": ")[0].rsplit(":", 1)[0] for problem in workspace.problems()]
    assert places == [*(f"feeds/app.conf:{line}" for line in (3, 4, 4, 7, 7)), "feeds/b.conf:1"]


def test_a_syntax_error_does_not_hide_other_mistakes(workspace):
    workspace.config(VALID.replace("path = src", "path = C:\\src").replace("ParquetFile", "ParketFile"))
    first, second = workspace.problems()
    assert first.startswith("feeds/app.conf:3:")
    assert "ClassNotFoundException: ParketFileDataObject" in second


def test_an_unclosed_brace_gives_no_cascade(workspace):
    workspace.config(VALID.replace("path = src }", "path = src"))
    assert len(workspace.problems()) == 1


def test_a_mistake_in_a_template_is_listed_once(workspace):
    workspace.config("""
        csv { type = CsvFileDataObject, path = "~{id}", saveMod = Append }
        dataObjects { a = ${csv}, b = ${csv} }
        actions {}
    """)
    assert len(workspace.problems()) == 1


def test_a_renamed_object_is_one_error_that_names_all_its_users(workspace):
    workspace.config(
        VALID.replace("  src {", "  source {")
        + """
        dataObjects.other { type = CsvFileDataObject, path = other }
        actions.second { type = CopyAction, inputId = src, outputId = other }
    """
    )
    (problem,) = workspace.problems()
    assert "(Action~copy) key not found: DataObject~src" in problem
    assert "Action~second" in problem


def test_an_id_may_be_defined_in_one_file_only(workspace):
    workspace.config(VALID)
    workspace.write("feeds/more.conf", "dataObjects.src.path = elsewhere")
    (problem,) = workspace.problems()
    assert "DataObject~src=feeds/app.conf;feeds/more.conf" in problem


def test_ids_must_differ_in_sql(workspace):
    workspace.config("""
        dataObjects { a-b { type = CsvFileDataObject, path = x }, a_b { type = CsvFileDataObject, path = y } }
        actions {}
    """)
    assert "same name in SQL" in workspace.problems()[0]


def test_each_cycle_is_reported(workspace):
    objects = "\n".join(f"dataObjects.{id} {{ type = CsvFileDataObject, path = {id} }}" for id in "abcd")
    actions = "\n".join(
        f"actions.{a}{b} {{ type = CopyAction, inputId = {a}, outputId = {b} }}"
        for a, b in ("ab", "ba", "cd", "dc")
    )
    workspace.config(f"{objects}\n{actions}")
    assert ["cycle" in problem for problem in workspace.problems()] == [True, True]


def test_sdlb_spellings_are_accepted(workspace):
    workspace.config("""
        global { enable-hive = false, spark-options { "spark.sql.shuffle.partitions" = 2, spark.ui.enabled = false } }
        connections.lake { type = HadoopFileConnection, path-prefix = lake }
        dataObjects {
          src { type = io.smartdatalake.workflow.dataobject.CsvFileDataObject, connection-id = lake
                path = "~{metadata.subject-area}/~{id}", metadata.subjectArea = sales, id = ignored }
          dst { type = CsvFileDataObject, path = dst, save-mode = append, schema = null }
          gone = null
        }
        actions.copy { type = CopyAction, input-id = src, output-id = dst, persist = yes }
    """)
    objects = workspace.load().pipeline.data_objects
    assert (objects["src"].uri, objects["dst"].save_mode, list(objects)) == (
        "lake/sales/src",
        "Append",
        ["src", "dst"],
    )


def test_an_unknown_switch_is_only_a_warning(workspace):
    workspace.config(VALID + "global.environment.caseSensitiv = false")
    outcome = workspace.sdl("lint")
    assert outcome.status == 0
    assert 'warning: (global) unknown switch "caseSensitiv"' in outcome.stdout


def test_exploding_local_substitutions_are_refused(workspace):
    levels = "\n".join(f'l{n} = "{f"~{{metadata.l{n + 1}}}" * 10}"' for n in range(12))
    workspace.config(
        VALID.replace("path = src", f'path = "~{{metadata.l0}}", metadata {{ {levels}\nl12 = x }}')
    )
    assert any("longer than" in problem for problem in workspace.problems())


@pytest.mark.parametrize(
    ("setting", "hint"), [("srk.path=x", 'did you mean "src"?'), ("src.partitions=[a]", "-D gives only text")]
)
def test_a_mistake_in_an_override(workspace, setting, hint):
    workspace.config(VALID)
    outcome = workspace.sdl("lint", f"-DdataObjects.{setting}")
    assert outcome.status == 2 and hint in outcome.output and "1 error" in outcome.output
