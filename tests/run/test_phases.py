import json
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pytest

import sdl


def objects(*ids, **extra):
    return "".join(
        f"dataObjects.{id} {{ type = CsvFileDataObject, path = {id}\n {extra.get(id, '')} }}\n" for id in ids
    )


def copy(source, target, sql=None, extra=""):
    transformers = f'transformers = [{{ type = SQLDfTransformer, code = "{sql}" }}]' if sql else ""
    return f"actions.to-{target} {{ type = CopyAction, inputId = {source}, outputId = {target}\n {transformers}\n {extra} }}\n"


def join(extra="", outputs="out", code='out = "select a.n, b.n as m from a left join b on a.n = b.n"'):
    return f"""actions.join {{ type = CustomDataFrameAction, inputIds = [a, b], outputIds = [{outputs}]
        transformers = [{{ type = SQLDfsTransformer, code {{ {code} }} }}]\n {extra} }}\n"""


def states(workspace, folder):
    (name,) = workspace.data_files(f".sdl/{folder}")
    record = json.loads((workspace.root / ".sdl" / folder / name).read_text())
    return {id: action["state"] for id, action in record["actionsState"].items()}


@pytest.fixture(autouse=True)
def source(workspace):
    workspace.write("a/1.csv", "n,text\n1,one\n2,two\n")


def test_each_phase_covers_all_actions_before_the_next(workspace):
    workspace.config(objects("a", "b", "c") + copy("b", "c") + copy("a", "b"))
    events = [line.split(" ", 2)[2].split(" in ")[0].strip() for line in workspace.run().splitlines()[:-1]]
    assert events == [
        f"Action~{id}[CopyAction]: {phase} {event}"
        for phase in ("Prepare", "Init", "Exec")
        for id in ("to-b", "to-c")
        for event in ("started", "succeeded")
    ]
    assert states(workspace, "succeeded") == {"to-b": "SUCCEEDED", "to-c": "SUCCEEDED"}


def test_a_misspelt_column_in_the_last_action_stops_the_first(workspace):
    workspace.config(
        objects("a", "b", "c")
        + copy("a", "b", "select n as amount from a")
        + copy("b", "c", "select amuont from b")
    )
    before = workspace.snapshot()
    output = workspace.run(status=3)
    assert "feeds/app.conf:11:60: error: (Action~to-c)" in output
    assert 'did you mean "amount"' in output
    assert workspace.snapshot() == before


@pytest.mark.parametrize("test", ["config", "dry-run"])
def test_a_test_run_writes_nothing(workspace, test):
    workspace.config(objects("a", "b") + copy("a", "b"))
    before = workspace.snapshot()
    assert ("Init succeeded" in workspace.run("ids:.*", "--test", test)) == (test == "dry-run")
    assert workspace.snapshot() == before


def test_prepare_reports_every_bad_path(workspace):
    workspace.write("file", "")
    workspace.config(objects("a", "aa", "b", "c", c="path = file/inner") + copy("aa", "b") + copy("a", "c"))
    output = workspace.run(status=3)
    assert "aa does not exist" in output
    assert "file is a file" in output
    assert "Init started" not in output


def test_a_failure_cancels_only_what_depends_on_it(workspace):
    workspace.config(
        objects("a", "bad", "after", "good", "later")
        + copy("a", "bad", "select cast(text as int) as n from a")
        + copy("bad", "after")
        + copy("a", "good")
        + copy("good", "later")
    )
    output = workspace.run("ids:.*", "--parallelism", "1", status=1)
    assert "error: (Action~to-bad)" in output
    assert "Task to-bad failed. Root cause is" in output
    assert states(workspace, "current") == {
        "to-bad": "FAILED",
        "to-good": "SUCCEEDED",
        "to-after": "CANCELLED",
        "to-later": "SUCCEEDED",
    }
    assert not (workspace.root / "bad").exists()
    with pytest.raises(sdl.RunFailed) as caught:
        workspace.load().run("ids:.*")
    assert caught.value.result.actions["to-later"].metrics["later"]["records_written"] == 2


def test_outputs_are_published_only_if_all_could_be_staged(workspace):
    workspace.write("b/1.csv", "n\n1\n")
    code = 'x = "select * from a", y = "select cast(text as int) as n from a"'
    workspace.config(objects("a", "b", "x", "y") + join(outputs="x, y", code=code))
    workspace.run(status=1)
    assert workspace.data_files("x") == []


def test_absent_input_skips_the_action_and_its_successors(workspace):
    workspace.write("c/old.csv", "n\n9\n")
    workspace.config(objects("none", "b", "c", none='schema = "n int"') + copy("none", "b") + copy("b", "c"))
    assert "SKIPPED=2" in workspace.run()
    assert workspace.rows("c") == [("9",)]


def test_an_execution_condition_replaces_the_rule_for_skipping(workspace):
    workspace.write("b/old.csv", "n\n2\n")
    condition = (
        "executionCondition.expression = \"!inputSubFeeds.a.isSkipped or !inputSubFeeds['b'].isSkipped\""
    )
    never = (
        'executionCondition { expression = "inputSubFeeds.out.metrics.count > 5", description = big only }'
    )
    workspace.config(
        objects("a", "none", "b", "out", "big", none='schema = "n string"')
        + copy("none", "b")
        + join(condition)
        + copy("out", "big", extra=never)
    )
    assert "is not met: big only" in workspace.run()
    assert workspace.rows("out") == [("1", None), ("2", "2")]


def test_one_of_several_inputs_may_be_absent_only_if_optional(workspace):
    workspace.config(objects("a", "b", "out", b='schema = "n string"') + join())
    assert "optionalInputIds = [b]" in workspace.run(status=3)
    workspace.config(objects("a", "b", "out", b='schema = "n string"') + join("optionalInputIds = [b]"))
    workspace.run()
    assert workspace.rows("out") == [("1", None), ("2", None)]


@pytest.mark.parametrize(
    ("condition", "status"),
    [("key = 'count' and value < 10", 1), ("key = 'count#a' and value = 2", 1), ("value < 1", 0)],
)
def test_metrics_are_checked_before_publishing(workspace, condition, status):
    workspace.config(objects("a", "b") + copy("a", "b", extra=f'metricsFailCondition = "{condition}"'))
    assert ("MetricsCheckFailed" in workspace.run(status=status)) == bool(status)
    assert bool(workspace.data_files("b")) != bool(status)


def test_after_an_append_only_an_appending_successor_takes_the_increment(workspace):
    append = "saveMode = Append"
    workspace.config(
        objects("a", "log", "more", "all", "again", log=append, more=append, again=append)
        + copy("a", "log")
        + copy("log", "more")
        + copy("log", "all")
        + copy("log", "again", extra="breakDataFrameLineage = true")
    )
    workspace.run()
    workspace.run()
    assert [len(workspace.rows(id)) for id in ("log", "more", "all", "again")] == [4, 4, 4, 6]


def test_several_writers_may_append_but_not_overwrite_each_other(workspace):
    actions = copy("a", "b") + copy("a", "b").replace("to-b", "twin") + copy("b", "c")
    workspace.config(objects("a", "b", "c") + actions)
    assert "would overwrite what twin writes" in workspace.run(status=2)
    workspace.config(objects("a", "b", "c", b="saveMode = Append", c="saveMode = Append") + actions)
    workspace.run()
    assert len(workspace.rows("c")) == 4


def test_delete_data_after_read(workspace):
    workspace.write("a/notes.md", "stays")
    deleting = copy("a", "b", extra="deleteDataAfterRead = true")
    workspace.config(objects("a", "b", "c") + deleting + copy("a", "c"))
    assert "which to-c reads too" in workspace.run(status=2)
    workspace.run("ids:to-b")
    assert (workspace.data_files("a"), len(workspace.rows("b"))) == (["notes.md"], 2)


def test_the_state_folder_is_no_target(workspace):
    workspace.config(objects("a", "b") + copy("a", "b"))
    assert "holds the state folder" in workspace.run(
        "ids:.*", "--state-path", "b/state", "-n", "app", status=2
    )


def test_a_long_chain_runs(workspace):
    ids = ["a", *(f"s{n}" for n in range(1200))]
    workspace.config(objects(*ids) + "".join(copy(*pair) for pair in pairwise(ids)))
    assert "INITIALIZED=1200" in workspace.run("endWithActionIds:to-s1199", "--test", "dry-run")


def test_simulate_touches_no_storage(workspace):
    workspace.config(
        objects("a", "b", "out", "last", b='schema = "n int"')
        + join()
        + copy("out", "last", "select sum(m) as total from out")
    )
    before = workspace.snapshot()
    tables = workspace.load().simulate(
        "ids:.*", {"a": pa.table({"n": [1, 5]}), "b": pd.DataFrame({"n": [5, 6]})}
    )
    assert tables["out"].schema == pa.schema([("n", pa.int64()), ("m", pa.int32())])
    assert tables["last"].to_pylist() == [{"total": 5}]
    assert workspace.snapshot() == before
    with pytest.raises(sdl.ConfigError, match='no table is given for the input "b"'):
        workspace.load().simulate("ids:.*", {"a": pa.table({"n": [1]})})
