import json

import pytest

from sdl.lineage.preview import preview_of
from tests.lineage.projects import KEY, copy, join, lint, python_step, source, sql, step, table, target

SCHEMA = "id int, email string, pin int, country string"
LISTED = "sensitiveColumns = [email, pin]"
START = source("people", SCHEMA, LISTED)
ROWS = 'id,email,pin,country\n1,ann@secret.example,918273,CH\n2,"o\'b ""secret""",918274,DE\n'
ENCRYPT = step("EncryptColumns", f"encryptColumns = [email, pin], key = {KEY}")
DECRYPT = step("DecryptColumns", f"decryptColumns = [email], key = {KEY}")
TRANSFER = "actions.to-a { type = FileTransferAction, inputId = people, outputId = a }\n"
CHECK = "constraints = [{ name = swiss, expression = \"country = 'CH'\" }]"


def through(*steps, extra=""):
    return target("a", extra) + copy("people", "a", *steps)


@pytest.mark.parametrize(
    ("config", "reached"),
    [
        (through(), "a"),
        (through(sql("select sha2(email, 256) h from people")), "a"),
        (through(sql("select id, country from people where pin > 0")), ""),
        (through(sql("select sha2(email, 256) h from people"), extra="releasedColumns = [h]"), ""),
        (through(sql("select email a, email b from people"), extra="releasedColumns = [a]"), "a"),
        (through(extra=LISTED) + target("b") + copy("a", "b"), "b"),
        (through(sql("select email as mail from people"), extra="sensitiveColumns = [mail]"), ""),
        (
            through(sql("select email, upper(email) u from people"), extra="sensitiveColumns = [email]")
            + target("b")
            + copy("a", "b", sql("select u from a")),
            "b",
        ),
        (through(ENCRYPT) + target("b") + copy("a", "b"), ""),
        (through(ENCRYPT) + target("b") + copy("a", "b", DECRYPT), "b"),
        (
            through(ENCRYPT)
            + target("b")
            + copy("a", "b", sql(f"select aes_decrypt(unbase64(pin), '{KEY}') x from a")),
            "b",
        ),
        (through(sql("select *, email as e from people"), ENCRYPT), "a"),
        (through(sql("select id from people", "dialect = duckdb")), "a"),
        (through(sql("select id from people"), sql("select id from people", "dialect = duckdb")), ""),
        (through(sql("select %{x} from people", 'runtimeOptions.x = "feed"')), "a"),
        (source("a") + TRANSFER, "a"),
        (source("a", "x int", "csvOptions.header = false") + TRANSFER, "a"),
        (source("a", SCHEMA, LISTED) + TRANSFER, ""),
        (through(extra=f"{LISTED}, rejectsId = bad, {CHECK}") + target("bad"), "bad"),
        (through(extra=f'releasedColumns = ["*"], rejectsId = bad, {CHECK}') + target("bad"), "bad"),
        (source("twin").replace("in/twin", "in/people/") + through(ENCRYPT), "twin"),
        (
            table("a", extra=LISTED) + copy("people", "a") + "dataObjects.v.type = PKViolatorsDataObject\n",
            "v",
        ),
        (
            table("a")
            + copy(
                "people",
                "a",
                extra="saveModeOptions { type = SaveModeMergeOptions, insertColumnsToIgnore = [email, pin] }",
            ),
            "",
        ),
        (
            table("a")
            + copy(
                "people",
                "a",
                extra="saveModeOptions { type = SaveModeMergeOptions, insertColumnsToIgnore = [email, pin], insertValuesOverride.x = pin }",
            ),
            "a",
        ),
    ],
    ids=lambda value: value if len(value) < 5 else "",
)
def test_lint_follows_sensitive_columns(workspace, config, reached):
    messages = [found["message"] for found in lint(workspace, START, config)]
    assert len(messages) == bool(reached)
    assert all("the sensitive column" in text and f" DataObject~{reached}" in text for text in messages)


def test_a_python_step_passes_everything_on(workspace):
    declared = python_step(workspace, 'outputSchema = "n int"')
    [found] = lint(workspace, START, through(declared))
    assert (found["typed"], "cannot be followed" in found["hint"]) == ("a", True)
    assert lint(workspace, START, through(declared, extra="releasedColumns = [n]")) == []
    assert lint(workspace, START, through(ENCRYPT, python_step(workspace))) == []
    onwards = target("b") + copy("a", "b", step("Blacklist", "columnBlacklist = [email, pin]"))
    assert [
        f["typed"] for f in lint(workspace, START, through(python_step(workspace), extra=LISTED), onwards)
    ] == ["b"]


def test_without_a_schema_only_what_is_sure_passes(workspace):
    start = source("people", extra=LISTED)
    workspace.write("in/people/1.csv", ROWS)
    assert lint(workspace, start, through(step("Blacklist", "columnBlacklist = [email, pin]"))) == []
    assert lint(workspace, start, through(ENCRYPT)) == []
    [found] = lint(workspace, start, through(sql("select id from people")))
    assert "sdl schemas export" in found["hint"]
    workspace.run()
    workspace.sdl("schemas", "export")
    assert lint(workspace) == []


def test_a_recursive_input_carries_what_its_table_holds(workspace):
    config = (
        table("a", extra=LISTED)
        + target("b")
        + join("people", "a", "select *, email e from people", "recursiveInputIds = [a]")
    )
    config = config.replace("outputIds = [a]", "outputIds = [a, b]").replace(
        " code.a", ' code.b = "select * except (email, pin) from a", code.a'
    )
    assert [found["typed"] for found in lint(workspace, START, config)] == ["b"]


def test_a_run_refuses_a_leak_and_a_sensitive_partition(workspace):
    workspace.write("in/people/1.csv", ROWS)
    workspace.config(START + through())
    assert "not cleared" in workspace.run(status=2)
    for lists, column in ((LISTED, "pin"), (LISTED, "made"), ('sensitiveColumns = ["*"]', "pin")):
        made = sql("select *, lower(email) made from people")
        workspace.config(START + through(made, extra=f"{lists}, partitions = [{column}]"))
        assert "names of folders" in workspace.run(status=2)
    assert not (workspace.root / "out").exists()


def assert_secret_is_kept(workspace, output):
    stored = (
        path.read_text(errors="ignore") for path in (workspace.root / ".sdl").rglob("*") if path.is_file()
    )
    for text in (output, *stored):
        assert "secret" not in text
        assert "91827" not in text


def test_previews_and_profiles_are_masked(workspace):
    workspace.write("in/people/1.csv", ROWS)
    workspace.config(START + through(sql("select *, upper(email) loud from people"), extra=LISTED))
    workspace.run()
    shown = workspace.sdl("show", "a", "--format", "json")
    assert json.loads(shown.stdout)[0] == {
        "id": 1,
        "email": "***",
        "pin": "***",
        "country": "CH",
        "loud": "***",
    }
    assert "Masked as sensitive: email, pin, loud" in shown.output
    query = "select id, lower(loud) l, (select max(pin) from people) m from a where pin = 918274"
    assert workspace.sdl("sql", query, "--format", "csv").stdout == "id,l,m\n2,***,***\n"
    assert preview_of(workspace.load().pipeline, "people", 1)[1:] == (
        ["email", "pin"],
        [("1", "***", "***", "CH")],
        True,
    )
    failed, profile = (
        workspace.sdl("sql", "select id from a where int(email) > 0"),
        workspace.sdl("profile", "a"),
    )
    assert "cannot cast '***' to int" in failed.output
    assert "CH" in profile.output
    assert_secret_is_kept(workspace, failed.output + profile.output + workspace.sdl("show", "people").output)
    assert workspace.rows("a")[0][1] == "ann@secret.example"


def test_a_stored_column_that_no_writer_gives_any_more_is_masked(workspace):
    workspace.write("in/people/1.csv", ROWS)
    workspace.config(START + through(extra=LISTED))
    workspace.run()
    workspace.config(START + through(sql("select id, country from people")))
    assert preview_of(workspace.load().pipeline, "a").masked == ["email", "pin"]


FAILING = "def change(df):\n    if len(df):\n        raise ValueError(f'bad {df.email[0]}')\n    return df\n"
EXPECTATION = "expectations = [{ type = %s, name = e, %s }]"
ALL = 'sensitiveColumns = ["*"]'


@pytest.mark.parametrize(
    ("config", "rows", "told"),
    [
        (through(extra=LISTED), "3,x,secret,CH\n", 'line 4: column "pin": "***" does not fit the type int'),
        (through(extra=LISTED), "3,x,1,CH,secret\n", "line 4"),
        (
            through(sql("select int(email) x from people where id = 2"), extra=ALL),
            "",
            "cannot cast '***' to int",
        ),
        (through(sql("select pin * 1000000 x from people"), extra=ALL), "", "*** * *** overflows int"),
        (through(sql("select string(raise_error(email)) x from people"), extra=ALL), "", "raises the error"),
        (through(sql("select email::int x from people", "dialect = duckdb"), extra=ALL), "", "***"),
        (
            through(step("PythonDf", "className = failing.change"), extra=ALL),
            "",
            "failing.py:3: ValueError: ***",
        ),
        (through(extra=f"{LISTED}, {CHECK}"), "", "id=2, email=***, pin=***, country=DE"),
        (through(step("Debug", "show = true"), extra=f"{LISTED}, {CHECK}"), "", "*** | ***"),
        (
            through(extra=f"{LISTED}, " + EXPECTATION % ("UniqueKeyExpectation", "key = [pin]")),
            "3,x,918273,CH\n",
            "pin=***",
        ),
        (
            through(
                extra=f"{LISTED}, "
                + EXPECTATION % ("SQLExpectation", 'aggExpression = "max(pin)", expectation = "< 5"')
            ),
            "",
            "found '***'",
        ),
        (
            table("a", "pin", LISTED) + copy("people", "a", type="DeduplicateAction"),
            "3,x,918273,CH\n",
            "(pin=***)",
        ),
    ],
    ids=lambda value: "",
)
def test_errors_logs_and_state_have_no_sensitive_value(workspace, config, rows, told):
    workspace.write("in/people/1.csv", ROWS + rows)
    workspace.write("feeds/failing.py", FAILING)
    workspace.config(START + config)
    output = workspace.run(status=1)
    assert told in output
    assert_secret_is_kept(workspace, output)


def test_a_value_that_a_python_step_cannot_return_is_masked(workspace):
    workspace.write("in/people/1.csv", ROWS)
    workspace.write("feeds/picking.py", "def change(df):\n    return df[['pin']]\n")
    picking = step("PythonDf", 'className = picking.change, outputSchema = "pin tinyint"')
    workspace.config(START + through(picking, extra=ALL))
    assert_secret_is_kept(workspace, workspace.run(status=1))


def test_a_stored_column_that_only_the_export_knows_may_be_sensitive(workspace):
    workspace.write("schemas.lock", '{"version": 1, "dataObjects": {"a": ["id int", "old string"]}}')
    config = through(sql("select id from people"), extra="saveMode = Append")
    assert "as old" in lint(workspace, START, config)[0]["message"]


def test_a_run_refuses_nothing_that_lint_passes(workspace):
    workspace.write("in/people/1.csv", ROWS)
    steps = sql("select id from people"), sql("select id from people", "dialect = duckdb")
    workspace.config(source("people", extra=LISTED) + through(*steps))
    workspace.run()


def test_other_actions_keep_their_samples(workspace):
    workspace.write("in/other/1.csv", "n\nabc\n")
    workspace.config(START + source("other", "n int") + target("a") + copy("other", "a"))
    assert '"abc"' in workspace.run(status=1)


def _database_table(id, extra="", db="a"):
    return f"dataObjects.{id} {{ type = JdbcTableDataObject, connectionId = db, table {{ name = t, db = {db} }}, {extra} }}\n"


def _beside(path, extra="", schema=None):
    return source("other", schema, extra).replace("in/other", path)


DATABASE = 'connections.db { type = JdbcTableConnection, url = "###ENV#UNSET###" }\n'
UNDECLARED = source("people", extra=LISTED)


@pytest.mark.parametrize(
    ("config", "is_mirror"),
    [
        (UNDECLARED + _beside("in/people"), True),
        (START + _beside("in/people/day=1"), True),
        (START + _beside("in/people/2024-*.csv"), True),
        (START + _beside("in/people/a.csv"), True),
        (START + _beside("in/peo*"), True),
        (START.replace("in/people", "in/*/people") + _beside("in/ch/people"), True),
        (START + _beside("in/people", "sensitiveColumns = [email]", SCHEMA), True),
        (START + _beside("in/people", LISTED), False),
        (START + _beside("in/people/lookup"), False),
        (START + _beside("in"), False),
        (START.replace("in/people", "in/a_*.csv") + _beside("in/b_*.csv"), False),
        (START.replace("in/people", "in/a.csv") + _beside("in/b.csv"), False),
        (DATABASE + _database_table("people", LISTED) + _database_table("other"), True),
        (DATABASE + _database_table("people", LISTED) + _database_table("other", LISTED), False),
        (DATABASE + _database_table("people", LISTED) + _database_table("other", db="b"), False),
    ],
    ids=range(15),
)
def test_a_second_object_on_the_same_data_needs_its_own_lists(workspace, config, is_mirror):
    found = lint(workspace, config, "actions {}")
    assert ["DataObject~other" in own["message"] and "same data" in own["message"] for own in found] == [
        True
    ] * is_mirror


@pytest.mark.parametrize(
    "steps",
    [
        [sql(f"select id, aes_decrypt(unbase64(email), '{KEY}') x from a")],
        [sql("select aes_decrypt(unbase64(email), %{key}) x from a", "runtimeOptions.key = feed")],
        [step("DecryptColumns", f"decryptColumns = [email, note], key = {KEY}")],
        [sql("select * from a", "dialect = duckdb"), DECRYPT],
    ],
    ids=range(4),
)
def test_decrypting_counts_where_columns_are_not_known(workspace, steps):
    found = lint(workspace, UNDECLARED, through(ENCRYPT), target("b"), copy("a", "b", *steps))
    assert [own["typed"] for own in found] == ["b"]


@pytest.mark.parametrize(
    "leaking",
    [
        sql("select id, lower(email) as mail from people where country = 'CH'"),
        sql("select a.id, b.pin from people a join people b using (id)"),
        step("Whitelist", "columnWhitelist = [id, email]"),
    ],
    ids=range(3),
)
def test_a_run_refuses_a_plain_leak_from_a_source_without_a_schema(workspace, leaking):
    workspace.write("in/people/1.csv", ROWS)
    workspace.config(UNDECLARED + through(leaking))
    assert "not cleared" in workspace.run(status=2)


def test_a_date_from_the_run_does_not_hide_the_columns(workspace):
    dated = sql(
        "select id from people where date'%{day}' > current_date", 'runtimeOptions.day = "date(runStartTime)"'
    )
    assert lint(workspace, START, through(dated)) == []
