"""A rerun after a failure gives the result of one clean run."""

import re
import signal
import threading
import time
from contextlib import contextmanager

import pytest

from sdl.engines.duckdb.session import Session

TABLE = "table { name = mid, primaryKey = [id] }"


def pipeline(
    workspace, mid="type = ParquetFileDataObject, saveMode = Append", first="", broken=True, extra=""
):
    value = "'x' || id" if broken else "id"
    sql = f"select int({value}) as id from mid"
    workspace.config(f"""
        dataObjects {{
          src {{ type = CsvFileDataObject, path = src, schema = "id string, p string"\n {extra} }}
          mid {{ path = mid\n {mid} }}
          last {{ type = ParquetFileDataObject, path = last, saveMode = Append }}
        }}
        actions.first {{ type = CopyAction, inputId = src, outputId = mid\n {first} }}
        actions.second {{ type = CopyAction, inputId = mid, outputId = last
          transformers = [{{ type = SQLDfTransformer, code = "{sql}" }}] }}
    """)


@pytest.mark.parametrize(
    "first", ["executionMode.type = DataObjectStateIncrementalMode", "deleteDataAfterRead = true"]
)
@pytest.mark.parametrize(
    "mid",
    [
        "type = CsvFileDataObject, saveMode = Append, partitions = [p]",
        f"type = DeltaLakeTableDataObject, saveMode = Append, {TABLE}",
        f"type = DeltaLakeTableDataObject, saveMode = Merge, {TABLE}",
        f"type = IcebergTableDataObject, saveMode = Append, {TABLE}",
    ],
)
def test_a_failed_successor_gets_its_increment_exactly_once(workspace, mid, first):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    pipeline(workspace, mid, first, broken=False)
    workspace.run()
    workspace.write("src/2.csv", "id,p\n2,a\n")
    pipeline(workspace, mid, first)
    workspace.run(status=1)
    assert "Resuming run 2, attempt 2" in workspace.run(status=1)
    pipeline(workspace, mid, first, broken=False)
    assert "Action~first" not in workspace.run()
    assert (len(workspace.rows("mid")), workspace.rows("last")) == (2, [(1,), (2,)])
    assert "SKIPPED=2" in workspace.run()
    records = [name.split(".", 1)[1] for name in workspace.data_files(".sdl/succeeded")]
    assert records == [f"{run}.json" for run in ("1.1", "2.1", "2.2", "2.3", "3.1")]
    assert workspace.data_files(".sdl/unfinished") == workspace.data_files(".sdl/current") == []


@pytest.mark.parametrize(
    ("arguments", "resumes"), [([], False), (["--resume"], True), (["--state-path", "state"], True)]
)
def test_a_run_that_only_overwrote_starts_over_unless_asked(workspace, arguments, resumes):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    pipeline(workspace, "type = ParquetFileDataObject")
    workspace.run("ids:.*", *arguments, status=1)
    workspace.write("src/1.csv", "id,p\n2,a\n")
    pipeline(workspace, "type = ParquetFileDataObject", broken=False)
    workspace.run("ids:.*", *arguments)
    assert workspace.rows("last") == [(1 if resumes else 2,)]


def test_other_arguments_are_refused_until_the_failed_run_is_abandoned(workspace):
    for value in "ab":
        workspace.write(f"src/p={value}/1.csv", "id\n1\n")
    pipeline(workspace, extra="partitions = [p]")
    workspace.run("ids:.*", "--partition-values", "p=a", status=1)
    pipeline(workspace, extra="partitions = [p]", broken=False)
    before = workspace.snapshot()
    workspace.run("ids:.*", "--test", "dry-run", "--fresh")
    assert "--fresh" in workspace.run("ids:.*", "--partition-values", "p=b", status=2)
    assert workspace.snapshot() == before
    workspace.run("ids:.*", "--partition-values", "p=b", "--fresh")
    assert (workspace.rows("mid"), workspace.rows("last")) == ([("1", "a"), ("1", "b")], [(1,)])


def test_a_journal_opens_even_with_a_torn_last_line(workspace):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    pipeline(workspace)
    for _ in range(2):
        workspace.run("ids:.*", "--name", "app", status=1)
        with (workspace.root / ".sdl/unfinished/app/journal").open("a") as journal:
            journal.write('{"type": "com')
    pipeline(workspace, broken=False)
    assert "Resuming run 1, attempt 3" in workspace.run("ids:.*", "--name", "app")
    assert (workspace.rows("mid"), workspace.rows("last")) == ([("1", "a")], [(1,)])


def edit(workspace, old, new):
    workspace.config((workspace.root / "feeds/app.conf").read_text().replace(old, new))


def fail_once(workspace, *arguments, **settings):
    """Leaves the config corrected."""
    pipeline(workspace, **settings)
    workspace.run("ids:.*", *arguments, status=1)
    pipeline(workspace, broken=False, **settings)


def test_a_rerun_does_not_replace_what_a_finished_writer_has_written(workspace):
    workspace.write("src/1.csv", "id\n1\n")
    workspace.config("""
        dataObjects.src { type = CsvFileDataObject, path = src }
        dataObjects.out { type = ParquetFileDataObject, path = out, partitions = [id] }
        actions.a { type = CopyAction, inputId = src, outputId = out
          transformers = [{ type = SQLDfTransformer, code = "select id, 'a' as v from src" }] }
        actions.b { type = CopyAction, inputId = src, outputId = out
          transformers = [{ type = SQLDfTransformer, code = "select id, 'b' as v from src" }] }
    """)
    workspace.run("ids:.*", "--parallelism", "1", status=1)
    written = workspace.rows("out")
    assert "has written in this run" in workspace.run("ids:.*", "--resume", status=1)
    assert workspace.rows("out") == written


def test_a_partition_of_a_table_that_got_no_rows_is_not_missing_in_the_rerun(workspace):
    workspace.write("src/p=a/1.csv", "id\n1\n")
    workspace.write("src/p=b/1.csv", "id\n")
    mid = f"type = IcebergTableDataObject, partitions = [p], {TABLE}"
    fail_once(workspace, mid=mid, first="executionMode.type = PartitionDiffMode", extra="partitions = [p]")
    workspace.run()
    assert workspace.rows("last") == [(1,)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("actions.first", "actions.renamed"),
        ("actions.first { type = CopyAction, inputId = src, outputId = mid", "unused {"),
        (
            "actions.first",
            "dataObjects.raw { type = CsvFileDataObject, path = raw }\n"
            "actions.new { type = CopyAction, inputId = raw, outputId = src, deleteDataAfterRead = true }\n"
            "actions.first",
        ),
    ],
)
def test_a_config_change_that_would_repeat_or_lose_rows_is_refused(workspace, old, new):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    fail_once(workspace)
    edit(workspace, old, new)
    assert "--fresh" in workspace.run(status=2)
    pipeline(workspace, broken=False)
    workspace.run()
    assert (workspace.rows("mid"), workspace.rows("last")) == ([("1", "a")], [(1,)])


def test_the_failed_action_may_be_renamed(workspace):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    fail_once(workspace)
    edit(workspace, "actions.second", "actions.renamed")
    workspace.run()
    assert (workspace.rows("mid"), workspace.rows("last")) == ([("1", "a")], [(1,)])


def test_a_successor_whose_input_is_corrected_gets_only_the_increment(workspace):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    pipeline(workspace, broken=False)
    workspace.run()
    workspace.write("src/1.csv", "id,p\n2,a\n")
    pipeline(workspace)
    edit(workspace, "inputId = mid", "inputId = src")
    edit(workspace, "from mid", "from src")
    workspace.run(status=1)
    pipeline(workspace, broken=False)
    workspace.run()
    assert workspace.rows("last") == [(1,), (2,)]


def test_a_finished_action_that_must_not_find_its_target_is_not_repeated(workspace):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    fail_once(workspace, mid="type = ParquetFileDataObject, saveMode = Error")
    workspace.run()
    assert workspace.rows("last") == [(1,)]


def test_partitions_that_a_custom_mode_chose_reach_the_successor(workspace):
    workspace.write("src/p=a/1.csv", "id\n1\n")
    workspace.write(
        "feeds/lacking.py",
        """
        def choose(options, action_id, input, output, given):
            return [p for p in input.partitions() if p not in output.partitions()]
        """,
    )
    mode = "executionMode { type = CustomPartitionMode, className = lacking.choose }"
    mid = "type = ParquetFileDataObject, partitions = [p]"
    fail_once(workspace, mid=mid, first=mode, extra="partitions = [p]")
    workspace.run()
    assert workspace.rows("last") == [(1,)]


@pytest.mark.parametrize(
    ("mid", "folder"),
    [
        ("type = ParquetFileDataObject, saveMode = Append", "mid"),
        (f"type = DeltaLakeTableDataObject, saveMode = Merge, {TABLE}", ".sdl"),
    ],
)
def test_an_increment_that_was_deleted_leaves_a_way_out(workspace, mid, folder):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    fail_once(workspace, "--resume", mid=mid)
    for file in (workspace.root / folder).rglob("*.parquet"):
        file.unlink()
    assert re.search("--fresh (abandons|starts)", workspace.run("ids:.*", "--resume", status=3))
    workspace.run("ids:.*", "--fresh")
    assert workspace.rows("last") == [(1,)]


def test_ctrl_c_stops_a_query_that_was_just_about_to_start(workspace, monkeypatch):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    pipeline(workspace, broken=False)
    edit(workspace, "from mid", "from mid where (select sum(sqrt(id)) from range(1000000000000)) > 0")
    cursor, started, ended = Session.cursor, [], threading.Event()

    @contextmanager
    def late_cursor(session, frame=None):
        with cursor(session, frame) as connection:
            if not (started and frame and any("10000000000" in (step.sql or "") for step in frame.lineage())):
                yield connection
                return
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            try:
                time.sleep(0.3)
                yield connection
            finally:
                ended.set()

    def progress(phase, result, id):
        if result.actions["second"].state == "STARTED":
            started.append(id)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Session, "cursor", late_cursor)
        workspace.load().run("ids:.*", progress=progress)
    assert ended.wait(60)
    pipeline(workspace, broken=False)
    workspace.run()
    assert (workspace.rows("mid"), workspace.rows("last")) == ([("1", "a")], [(1,)])


def test_deleting_the_state_file_abandons_the_failed_run(workspace):
    workspace.write("src/1.csv", "id,p\n1,a\n")
    fail_once(workspace, "--name", "app", "--param", "day=a b")
    assert "--feed-sel 'ids:.*' --param 'day=a b'" in workspace.run("ids:.*", "--name", "app", status=2)
    (workspace.root / ".sdl/current/app.1.1.json").unlink()
    workspace.write("src/1.csv", "id,p\n2,a\n")
    assert "run 1 is abandoned" in workspace.run("ids:.*", "--name", "app")
    assert workspace.rows("last") == [(2,)]
