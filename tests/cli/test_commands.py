import json

import pytest


@pytest.fixture(autouse=True)
def project(workspace):
    workspace.write("src/a.csv", 'id,note\n1,"[red]a,b"\n2,\x1b[2J\n3,\n')
    workspace.config("""\
        dataObjects {
          my-src { type = CsvFileDataObject, path = src, schema = "id int, note string" }
          dst { type = CsvFileDataObject, path = dst }
        }
        actions.copy { type = CopyAction, inputId = my-src, outputId = dst
          transformers = [{ type = SQLDfTransformer, code = "select upper(note) as n from my_src" }] }
    """)


def test_show(workspace):
    table = workspace.sdl("show", "my-src").stdout
    assert [line.split() for line in table.splitlines() if "─" not in line] == [
        ["id", "note"],
        ["int", "string"],
        ["1", "[red]a,b"],
        ["2", "\\x1b[2J"],
        ["3", "NULL"],
    ]
    first = workspace.sdl("show", "my-src", "--format", "csv", "--limit", "1")
    assert first.stdout == 'id,note\n1,"[red]a,b"\n'
    assert "--limit shows more" in first.output
    assert json.loads(workspace.sdl("show", "my-src", "--format", "json").stdout)[2] == {
        "id": 3,
        "note": None,
    }


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (
            "select max(id) as m, array(1.5) as a, date'2024-01-31' as d from my_src",
            [{"m": 3, "a": [1.5], "d": "2024-01-31"}],
        ),
        ("select id from my_src order by id desc", [{"id": 3}, {"id": 2}, {"id": 1}]),
        ("select id from my_src where false", []),
        ("select 1 as a, 2 as a", [{"a": 1, "a_1": 2}]),
    ],
)
def test_sql(workspace, query, rows):
    assert json.loads(workspace.sdl("sql", query, "--format", "json").stdout) == rows
    assert len(workspace.sdl("sql", query, "--format", "csv").stdout.splitlines()) == len(rows) + 1
    assert workspace.sdl("sql", query).status == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["show", "my-srk"], 2, 'did you mean "my-src"'),
        (["show", "dst"], 1, "there is no data"),
        (["sql", "select * from mysrc"], 2, 'did you mean "my_src"'),
        (["sql", "select idd from my_src"], 2, 'did you mean "id"'),
        (["sql", "drop table my_src"], 2, "query:1:1"),
        (["explain", "cpy"], 2, 'did you mean "copy"'),
        (["run"], 2, "--feed-sel"),
        (["run", "-f", "x"], 2, "select by ID"),
        (["run", "-f", "ids:copy", "-n", "a.b"], 2, "no valid name"),
        (["run", "-f", "ids:copy", "--partition-values", "oops"], 2, "column=value"),
        (["run", "-f", "ids:copy", "-D", "novalue"], 2, "novalue"),
        (["run", "-f", "ids:copy", "--state-path", "src/a.csv"], 3, "cannot write the run's record"),
    ],
)
def test_bad_usage(workspace, arguments, status, message):
    outcome = workspace.sdl(*arguments)
    assert outcome.status == status
    assert message in outcome.output


def test_the_flags_of_sdlb(workspace):
    flags = "-c feeds -n app --state-path state --parallelism 2 -x client -u me --override-jars a.jar"
    workspace.run("ids:copy", *flags.split())
    assert workspace.data_files("state/succeeded") == ["app.1.1.json"]


def test_explain_prints_a_query_that_duckdb_runs(workspace):
    import duckdb

    assert ("[RED]A,B",) in duckdb.sql(workspace.sdl("explain", "copy").stdout).fetchall()


def test_lint_formats(workspace):
    assert workspace.sdl("lint", "feeds") == (0, "The config is valid.\n", "The config is valid.\n")
    assert json.loads(workspace.sdl("lint", "--format", "json").stdout) == []
    workspace.write("feeds/a,b.conf", '\ndataObjects.x { type = CsvFileDataObject, path = x, "100%" = 1 }')
    outcomes = {name: workspace.sdl("lint", "--format", name) for name in ("text", "json", "github", "sarif")}
    assert {outcome.status for outcome in outcomes.values()} == {2}
    assert outcomes["text"].stdout.startswith("feeds/a,b.conf:2:53: error: (DataObject~x) unknown key")
    assert outcomes["github"].stdout.startswith(
        '::error file=feeds/a%2Cb.conf,line=2,col=53::(DataObject~x) unknown key "100%25"'
    )
    assert outcomes["github"].stdout.count("\n") == 1
    (finding,) = json.loads(outcomes["json"].stdout)
    assert (finding["line"], finding["column"], finding["object"]) == (2, 53, "DataObject~x")
    (result,) = json.loads(outcomes["sarif"].stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startColumn"] == 53


def test_lint_with_the_rules_of_a_team(workspace):
    rule = {"description": "Every action has a description.", "required": ["metadata"]}
    workspace.write("team.json", json.dumps({"properties": {"actions": {"additionalProperties": rule}}}))
    outcome = workspace.sdl("lint", "feeds", "--schema", "team.json")
    assert outcome.status == 2
    assert "feeds/app.conf:5:9: error: (Action~copy) actions.copy: 'metadata' is a required" in outcome.stdout
    assert "Every action has a description." in outcome.stdout
    assert workspace.sdl("lint", "--schema", "team.json", "-Dactions.copy.metadata.description=x").status == 0


@pytest.mark.parametrize("schema", ["{", '{"type": 5}', '{"$ref": "missing.json"}'])
def test_a_broken_team_schema_is_an_error(workspace, schema):
    workspace.write("team.json", schema)
    outcome = workspace.sdl("lint", "--schema", "team.json")
    assert outcome.status == 2
    assert "team.json" in outcome.stdout
