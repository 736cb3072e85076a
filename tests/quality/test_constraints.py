import pyarrow as pa
import pytest

import sdl

POSITIVE = 'constraints = [{ name = positive, expression = "amount > 0" }]'


def sql(code):
    return f'transformers = [{{ type = SQLDfTransformer, code = "{code}" }}]'


@pytest.mark.parametrize("mode", ["Overwrite", "Append"])
def test_a_failing_row_is_never_visible(any_pipe, mode):
    any_pipe.configure(f"{POSITIVE}, saveMode = {mode}")
    any_pipe.load("1,10")
    files = any_pipe.workspace.data_files("out")
    output = any_pipe.load("2,20", "3,-5", "4,", status=1)
    assert '(DataObject~out) the constraint "positive" fails for 1 of 3 rows' in output
    assert "id=3, amount=-5, day=2024-01-31" in output
    assert any_pipe.pairs() == [(1, 10)]
    assert any_pipe.workspace.data_files("out") == files


def test_a_null_passes(pipe):
    pipe.configure(POSITIVE)
    pipe.load("1,")
    assert pipe.pairs() == [(1, None)]


def test_all_failures_are_reported_together_and_the_metrics_are_kept(pipe):
    pipe.configure("""
        constraints = [
          { name = positive, expression = "amount > 0", description = "no refunds" }
          { name = small, expression = "id < 2" }
        ]
        expectations = [{ type = SQLExpectation, name = total, aggExpression = "sum(amount)", expectation = "> 9" }]
    """)
    output = pipe.load("1,-1", "2,3", status=1)
    for part in ('"positive" (no refunds)', '"small"', '"total" fails: expected > 9, found 2'):
        assert part in output
        assert part in pipe.state()["msg"]
    assert pipe.state()["state"] == "FAILED"
    assert (pipe.metrics()["total"], pipe.metrics()["count"]) == (2, 2)


def test_samples_show_the_key_and_chosen_columns_bounded_and_escaped(delta_pipe):
    delta_pipe.configure(
        'table.primaryKey = [id], constraints = [{ name = c, expression = "false", errorMsgCols = [note] }]',
        action=sql("select *, concat(chr(27), '[2J', chr(10), repeat('x', 5000)) as note from src"),
    )
    output = delta_pipe.load(*(f"{id},1" for id in range(3000)), status=1)
    samples = [line.strip() for line in output.splitlines() if "note=" in line]
    assert "3,000 of 3,000 rows" in output
    assert len(samples) == 5
    assert samples[0] == "id=0, note=\\x1b[2J\\n" + "x" * 75 + "..."


def test_an_append_is_checked_in_the_types_of_the_action(pipe):
    pipe.kind = "csv"
    pipe.workspace.write("out/theirs.csv", "id,amount,day,other\n1,-1,2024-01-01,x\n")
    pipe.configure("""
        saveMode = Append
        expectations = [{ type = SQLExpectation, name = most, aggExpression = "max(amount)", expectation = "< 50" }]
    """)
    assert "found 100" in pipe.load("2,9", "3,100", status=1)


def test_what_is_checked_is_what_is_written(pipe):
    pipe.configure(
        'expectations = [{ type = SQLExpectation, name = most, aggExpression = "max(r)" }]',
        action=sql("select uuid() as r from src"),
    )
    pipe.load("1,1", "2,2")
    assert (pipe.metrics()["most"],) == max(pipe.workspace.rows("out"))


def test_an_ignored_write_is_judged_by_the_rows_that_it_was_given(pipe):
    pipe.configure('saveMode = Ignore, expectations = [{ type = CountExpectation, expectation = "> 0" }]')
    pipe.load("1,1")
    pipe.load("2,2")
    assert pipe.pairs() == [(1, 1)]


@pytest.mark.parametrize("action", ["type = HistorizeAction", "type = DeduplicateAction", ""])
def test_keyed_loads_are_checked(delta_pipe, action):
    mode = "" if action else "saveMode = Merge"
    checks = "expectations = [{ type = UniqueKeyExpectation, name = unique }]"
    delta_pipe.configure(f"table.primaryKey = [id], {POSITIVE}, {checks}\n{mode}", action=action)
    delta_pipe.load("1,1", "2,2")
    delta_pipe.load("1,1", "2,3")
    assert delta_pipe.metrics()["unique"] == 1
    before = delta_pipe.pairs()
    assert '"positive" fails for 1 of 2 rows' in delta_pipe.load("1,1", "2,-1", status=1)
    assert delta_pipe.pairs() == before


def test_a_history_of_parquet_files_is_checked_and_counted(delta_pipe):
    history = """actions.history {
        type = HistorizeAction, inputId = bad, outputId = out
        expectations = [{ type = TransferRateExpectation }]
    }"""
    checks = f"table.primaryKey = [id], {POSITIVE}, expectations = [{{ type = CountExpectation }}]"
    delta_pipe.configure(checks, action="outputId = bad", extra=history)
    delta_pipe.load("1,1", "2,2")
    delta_pipe.load("1,1", "2,3")
    metrics = delta_pipe.state("history")["results"][0]["metrics"]
    assert (metrics["count"], metrics["pctTransfer"]) == (2, 1)
    assert "id=2" in delta_pipe.load("1,1", "2,-1", status=1)
    assert len(delta_pipe.pairs()) == 3


@pytest.mark.parametrize(
    ("rule", "marked", "message"),
    [
        ('expression = "amout > 0"', "amout", 'did you mean "amount"'),
        ('expression = "amount + 1"', '"amount + 1"', "must be true or false"),
        ('expression = "max(amount) > 1"', "max", "aggregate"),
        ('expression = "true", errorMsgCols = [dya]', "dya", 'did you mean "day"'),
    ],
)
@pytest.mark.parametrize("place", ["out", "src"])
def test_names_and_types_are_checked_in_init(pipe, place, rule, marked, message):
    pipe.configure(**{place: f"constraints = [{{ name = c, {rule} }}]"})
    output = pipe.load("1,1", arguments=["--test", "dry-run"], status=3)
    lines = output.splitlines()
    at = next(number for number, line in enumerate(lines) if "^" in line)
    assert lines[at - 1][lines[at].index("^") :].startswith(marked)
    assert message in output


@pytest.mark.parametrize("more", ["", "rejectsId = bad"])
def test_an_error_names_the_check_that_raised_it(pipe, more):
    rules = '{ name = fine, expression = "id > 0" }, { name = ratio, expression = "id / amount > 0" }'
    pipe.configure(f"constraints = [{rules}]\n{more}")
    assert 'the check "ratio" cannot be computed' in pipe.load("1,0", status=1)


def test_a_file_that_cannot_be_read_is_not_blamed_on_a_check(pipe):
    pipe.configure(src=POSITIVE)
    output = pipe.load("1,many", status=1)
    assert "rows.csv" in output
    assert "positive" not in output


@pytest.mark.parametrize("out", ["type = RawFileDataObject, customFormat = text", "filenameColumn = line"])
def test_columns_that_a_read_would_not_give_back_are_checked_as_written(pipe, out):
    rule = "constraints = [{ name = c, expression = \"line <> '2'\" }]"
    pipe.configure(f"{out}, {rule}", action=sql("select string(id) as line from src"))
    assert "fails for 1 of 2 rows:\n    line=2" in pipe.load("1,1", "2,2", status=1)


def test_syntax_is_checked_in_lint(pipe):
    pipe.configure(
        'constraints = [{ name = c, expression = "amount >" }, { name = d, expression = "nope(id)" }]'
    )
    first, second = pipe.workspace.problems()
    assert "syntax error" in first
    assert "nope" in second


def test_a_source_is_checked_on_read(pipe):
    expectations = """expectations = [
        { type = SQLExpectation, name = total, aggExpression = "sum(amount)" }
        { type = CountExpectation, scope = All }
    ]"""
    pipe.configure(src=f"{POSITIVE}, {expectations}", action=sql("select id, amount from src where id = 1"))
    pipe.load("1,1", "2,2")
    assert (pipe.metrics()["total#src"], pipe.metrics()["countAll#src"]) == (3, 2)
    assert "(DataObject~src) the constraint" in pipe.load("1,5", "2,-2", status=1)
    assert pipe.metrics()["total#src"] == 3
    assert pipe.pairs() == [(1, 1)]


def test_a_source_that_changes_after_its_check_is_not_loaded(pipe):
    pipe.workspace.write(
        "feeds/meddle.py",
        """
        def transform(df):
            if len(df):
                open("src/rows.csv", "a").write("9,-9,2024-01-01\\n")
            return df
        """,
    )
    pipe.configure(
        src=POSITIVE, action="transformers = [{ type = PythonDfTransformer, className = meddle.transform }]"
    )
    assert "rows.csv changed after it was checked" in pipe.load("1,1", status=1)
    assert not pipe.workspace.data_files("out")


def test_an_object_that_an_action_writes_is_not_checked_again_on_read(pipe):
    pipe.kind = "csv"
    pipe.configure(POSITIVE, extra="actions.next { type = CopyAction, inputId = out, outputId = bad }")
    pipe.workspace.write("out/old.csv", "id,amount\n1,-1\n")
    pipe.workspace.run("ids:next")
    assert pipe.pairs("bad") == [("1", "-1")]


@pytest.mark.parametrize("place", ["out", "src"])
def test_a_file_transfer_is_checked_before_its_files_appear(pipe, place):
    pipe.kind = "csv"
    pipe.configure(**{place: POSITIVE}, action="type = FileTransferAction")
    pipe.load("1,1")
    assert f'(DataObject~{place}) the constraint "positive"' in pipe.load("2,-2", status=1)
    assert pipe.pairs() == [("1", "1")]


def test_a_transfer_sees_the_files_that_it_keeps(pipe):
    pipe.kind = "csv"
    unique = "saveMode = Append, expectations = [{ type = UniqueKeyExpectation, name = u, key = [id] }]"
    pipe.configure(unique, action="type = FileTransferAction")
    pipe.workspace.write("out/older.csv", "id,amount,day\n7,7,2024-01-01\n")
    pipe.load("1,1")
    pipe.load("1,2")
    assert pipe.metrics()["countAll"] == 2
    assert "id=7" in pipe.load("7,1", status=1)


def test_checks_need_rows(workspace):
    workspace.config(f"""
        dataObjects.raw {{ type = RawFileDataObject, path = raw, {POSITIVE} }}
        dataObjects.web {{ type = WebserviceFileDataObject, url = "file:a.csv", maxAge = 1h, {POSITIVE} }}
        actions {{}}
    """)
    raw, age, web = workspace.problems()
    assert "checks need rows, but it has no customFormat" in raw
    assert "cannot tell the age" in age
    assert "checks need rows" in web


@pytest.mark.parametrize("place", ["out", "src"])
def test_a_simulation_applies_the_checks(pipe, place):
    pipe.configure(**{place: POSITIVE})
    project = pipe.workspace.load()
    assert project.simulate("ids:load", {"src": pa.table({"id": [1], "amount": [1]})})["out"].num_rows == 1
    with pytest.raises(sdl.SdlError, match="id=1, amount=-1"):
        project.simulate("ids:load", {"src": pa.table({"id": [1], "amount": [-1]})})
