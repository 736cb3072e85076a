import json
import subprocess
import sys

import pytest

from sdl.columns.cache import Cache
from sdl.config.files import read_config
from sdl.run.columns import columns_of
from sdl.run.pipeline import validate
from tests.lineage.projects import (
    KEY,
    ORDERS,
    PEOPLE,
    copy,
    join,
    lint,
    python_step,
    source,
    sql,
    step,
    table,
    target,
)

START = source("people", PEOPLE)
MERGE = "saveModeOptions { type = SaveModeMergeOptions, %s }"
RUNTIME = 'runtimeOptions { x = "%s" }'


def through(*steps, extra=""):
    return target("a", extra) + copy("people", "a", *steps)


@pytest.mark.parametrize(
    "config",
    [
        through(sql("select id, nmae from people")),
        through(sql("select * from people")) + target("b") + copy("a", "b", sql("select nmae from a")),
        through(step("Filter", 'filterClause = "nmae > 0"')),
        through(step("Whitelist", "columnWhitelist = [id, nmae]")),
        through(step("Columns", "additionalColumns.run = runId, renamedColumns.nmae = x")),
        through(step("Deduplicate", "rankingExpression = id, primaryKeyColumns = [nmae]")),
        through(step("EncryptColumns", 'encryptColumns = [nmae], key = "###ENV#UNSET###"')),
        through(sql("select nmae, '%{x}' from people", RUNTIME % "feed")),
        through(sql("select nmae from people where id > %{x}", RUNTIME % "runId")),
        through(extra="partitions = [nmae]"),
        through(extra='constraints = [{ name = c, expression = "nmae is not null" }]'),
        through(extra="expectations = [{ type = UniqueKeyExpectation, name = u, key = [nmae] }]"),
        through(extra="sensitiveColumns = [nmae]"),
        table("a", "nmae") + copy("people", "a", type="HistorizeAction"),
        table("a") + copy("people", "a", type="HistorizeAction", extra="historizeBlacklist = [nmae]"),
        table("a") + copy("people", "a", extra=MERGE % 'updateCondition = "nmae > 0"'),
        target("a", "saveMode = Append")
        + copy("people", "a", extra="executionMode { type = DataFrameIncrementalMode, compareCol = nmae }"),
        source("b", "name string", 'constraints = [{ name = c, expression = "nmae > 0" }]')
        + target("a")
        + copy("b", "a"),
        source("b") + target("a") + join("people, b", "a", "select nmae from people"),
    ],
    ids=lambda config: "",
)
def test_a_misspelt_column_is_found_where_it_was_typed(workspace, config):
    [found] = lint(workspace, START, config)
    assert found["typed"] == "nmae"


@pytest.mark.parametrize(
    "config",
    [
        source("b") + target("a", "partitions = [x]") + copy("b", "a", sql("select x, y from b")),
        source("b", extra='schemaMin = "x int"') + target("a") + copy("b", "a", sql("select x, y from b")),
        source("b", extra='schemaMin = "x int"')
        + table("a", "y")
        + copy("b", "a", step("Blacklist", "columnBlacklist = [z]"), type="HistorizeAction"),
        source("b")
        + target("a")
        + join("people, b", "a", "select name, other from people join b using (id)"),
        through(sql("select id as x from people", "dialect = duckdb"), sql("select y from people")),
        through(sql("select %{x} from people", RUNTIME % "parameters['c']"), sql("select y from people")),
        through(sql("select date '%{x}' as d from people", RUNTIME % "parameters['day']")),
        through(
            step("DecryptColumns", f"decryptColumns = [name], key = {KEY}"),
            sql("select name from people where name"),
        ),
        target("a")
        + copy("people", "a", sql("select java_method('a', 'b') from people"), extra="engine = spark"),
        through(extra="filenameColumn = file") + target("b") + copy("a", "b", sql("select file from a")),
        table("a")
        + copy("people", "a", type="HistorizeAction")
        + target("b")
        + copy("a", "b", sql("select dl_ts_captured, dl_ts_delimited from a")),
        table("a")
        + join("people", "a", "select id from people except select old from a", "recursiveInputIds = [a]"),
        through(extra='rejectsId = bad, constraints = [{ name = c, expression = "id > 0" }]')
        + target("bad")
        + target("b")
        + copy("bad", "b", sql("select id, dl_reject_reason from bad")),
    ],
    ids=lambda config: "",
)
def test_what_is_right_or_cannot_be_known_passes(workspace, config):
    assert lint(workspace, START, config) == []


def test_checks_go_on_after_a_python_step_only_if_it_declares_its_columns(workspace):
    after = sql("select nmae from people")
    assert lint(workspace, START, through(python_step(workspace), after)) == []
    [found] = lint(
        workspace, source("people"), through(python_step(workspace, 'outputSchema = "name string"'), after)
    )
    assert found["typed"] == "nmae"


def test_each_mistake_is_reported_once_beside_those_of_the_config(workspace):
    findings = lint(
        workspace,
        START,
        through(sql("select nmae from people")),
        target("b") + copy("a", "b", sql("select name from a")),
        target("c") + copy("people", "c", sql("select size(id) from people")),
        target("d") + copy("absent", "d"),
        target("e", "pth = x") + copy("people", "e"),
    )
    assert [found["typed"] for found in findings] == ["nmae", "size", "absent", "pth"]


def test_lint_loads_no_engine_and_without_schemas_no_analysis(workspace):
    code = "import sys; from sdl.run.pipeline import lint; from sdl.config.files import read_config\n"
    code += "for name in 'ab': assert not lint(read_config([name + '.conf'])); "
    code += "print([m for m in ('sdl.columns', 'duckdb', 'pyarrow', 'pandas') if m in sys.modules])"
    rest = through(step("Columns", "additionalColumns.run = runId"), extra="partitions = [id]")
    workspace.write("a.conf", source("people") + rest)
    workspace.write("b.conf", START + rest)
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n['sdl.columns']\n"


def test_a_cache_analyses_again_only_what_an_edit_reaches(workspace):
    def surveyed(first_query, prefix=""):
        workspace.write("feeds/first.sql", first_query)
        first = through("{ type = SQLDfTransformer, file = first.sql }")
        others = target("b") + copy("a", "b", sql("select id from a")) + target("c") + copy("orders", "c")
        workspace.config(prefix + START + source("orders", ORDERS) + first + others)
        return columns_of(validate(read_config(["feeds"])), cache)

    cache = Cache()
    old, new = surveyed("select id from people"), surveyed("select id from people where id > 0", "# Moved\n")
    assert [old.flows[id][0] is new.flows[id][0] for id in "abc"] == [False, True, True]
    places = [surveyed("select name from people", prefix).problems[0].span.start for prefix in ("", "\n")]
    assert places[1] == places[0] + 1


class TestExport:
    @pytest.fixture(autouse=True)
    def project(self, workspace):
        workspace.write("in/people/1.csv", "id,full name\n1,Ann\n")
        workspace.write("in/orders/1.csv", "id,amount\n1,5\n")
        self.config = source("people") + source("orders") + target("a")
        workspace.config(
            self.config + join("people, orders", "a", "select * from people join orders using (id)")
        )

    def test_lint_needs_only_the_file(self, workspace):
        assert (
            workspace.sdl("schemas", "export").stdout == "schemas.lock: 2 schemas; changed: orders, people\n"
        )
        saved = (workspace.root / "schemas.lock").read_text()
        assert json.loads(saved) == {
            "version": 1,
            "dataObjects": {
                "orders": ["id string", "amount string"],
                "people": ["id string", "`full name` string"],
            },
        }
        assert workspace.sdl("schemas", "export", "--check").status == 0
        (workspace.root / "in").rename(workspace.root / "gone")
        [found] = lint(workspace, self.config, join("people, orders", "a", "select amuont from orders"))
        assert (found["typed"], found["hint"]) == ("amuont", 'did you mean "amount"?')

    def test_a_source_that_fails_keeps_its_entry(self, workspace):
        workspace.sdl("schemas", "export")
        workspace.write("in/orders/1.csv", "id,total\n1,5\n")
        outcome = workspace.sdl("schemas", "export", "-D", 'dataObjects.people.path="###ENV#UNSET###"')
        assert (outcome.status, "UNSET" in outcome.output) == (1, True)
        (workspace.root / "in/people").rename(workspace.root / "gone")
        assert "does not exist" in workspace.sdl("schemas", "export").output
        saved = json.loads((workspace.root / "schemas.lock").read_text())["dataObjects"]
        assert (saved["orders"][1], len(saved["people"])) == ("total string", 2)

    def test_a_stale_or_damaged_file_is_harmless_to_runs(self, workspace):
        workspace.sdl("schemas", "export")
        workspace.write("in/orders/1.csv", "id,total\n1,5\n")
        assert len(lint(workspace, self.config, join("people, orders", "a", "select total from orders"))) == 1
        assert "out of date: orders" in workspace.sdl("schemas", "export", "--check").output
        workspace.run()
        for content, words in (("<<<<<<< HEAD", "is damaged"), ('{"version": 2}', "format 2")):
            workspace.write("schemas.lock", content)
            assert words in lint(workspace)[0]["message"]
            assert words in workspace.sdl("schemas", "export").output
        workspace.run()

    def test_a_download_is_sampled_and_nothing_is_written(self, workspace, http_server):
        url = http_server.serve("/people.csv", "id,name\n1,Ann\n")
        download = "actions.get { type = FileTransferAction, inputId = web, outputId = staged }\n"
        web = f'dataObjects.web {{ type = WebserviceFileDataObject, url = "{url}" }}\n'
        workspace.config(
            web
            + source("staged")
            + download
            + target("a")
            + copy("staged", "a", sql("select nmae from staged"))
        )
        assert workspace.sdl("schemas", "export").status == 0
        assert not (workspace.root / "in/staged").exists()
        assert lint(workspace)[0]["typed"] == "nmae"
