import errno

import pytest

from sdl.dataobjects.files.writing import FolderWrite
from sdl.dataobjects.tables.delta.log import LogWriter
from sdl.dataobjects.tables.writing import ParquetTableWrite
from sdl.errors import SdlError, TransientError
from sdl.run import runner
from sdl.run.request import RunRequest
from sdl.run.result import RunFailed
from sdl.storage import decisions

GROUP = "transaction = t"
FAILS_FOR_2 = "select 1 div (2 - id) as id from a"
APPEND = "saveMode = Append"


def chain(lake, a, b, c="folder", sql=None):
    """`to-a` and `to-b` are a group, and `to-c` follows it."""
    members = lake.copy("src", "a", GROUP), lake.copy("a", "b", GROUP, sql)
    lake.config(*members, lake.copy("b", "c"), a=f"{a}, {APPEND}", b=f"{b}, {APPEND}", c=f"{c}, {APPEND}")


@pytest.mark.parametrize("kind", ["folder", "delta", "iceberg", "hive"])
def test_a_failing_member_leaves_every_target_as_it_was(lake, workspace, kind):
    chain(lake, kind, "folder", sql=FAILS_FOR_2)
    workspace.run()
    lake.deliver(2)
    output = workspace.run(status=1)
    assert "to-a[CopyAction]: Exec cancelled, as to-b of its transaction t did not succeed" in output
    assert (lake.ids("a"), lake.ids("b"), lake.leftovers()) == ([1], [1], [])
    chain(lake, kind, "folder", sql="select bigint(id) as id from a")
    workspace.run()
    assert (lake.ids("a"), lake.ids("b"), lake.ids("c"), lake.leftovers()) == ([1, 2], [1, 2], [1, 2], [])


def test_a_member_that_replaces_its_output_sees_stored_and_staged_rows_of_its_partitions(lake, workspace):
    members = (
        lake.copy("parts", "a", GROUP),
        lake.copy("a", "b", GROUP, "select sum(id) as id, p from a group by p"),
    )
    by_p = "partitions = [p]"
    lake.config(
        *members, parts=f'csv, {by_p}, schema = "id int"', a=f"delta, {by_p}, {APPEND}", b=f"folder, {by_p}"
    )
    for value, id in (("x", 1), ("y", 10)):
        workspace.write(f"parts/p={value}/1.csv", f"id\n{id}\n")
    workspace.run()
    workspace.run("ids:.*", "--partition-values", "p=x")
    assert workspace.rows("b") == [(10, "y"), (2, "x")]


def test_files_and_rows_pass_between_members(lake, workspace):
    def transfer(source, target):
        return f"actions.to-{target} {{ type = FileTransferAction, inputId = {source}, outputId = {target}, {GROUP} }}"

    actions = transfer("src", "a"), lake.copy("a", "b", GROUP), transfer("b", "c")
    lake.config(
        *actions, a='csv, schema = "id int"', b=f"csv, {APPEND}", c=f'csv, {APPEND}, schema = "id int"'
    )
    workspace.run()
    lake.deliver(2)
    workspace.run()
    assert (lake.ids("a"), lake.ids("b"), lake.ids("c")) == ([2], [1, 2], [1, 2])


def test_a_retry_repeats_the_whole_group(lake, workspace):
    chain(lake, "delta", "folder")
    with lake.failing(FolderWrite, "prepare", TransientError("throttled"), after=True):
        actions = workspace.load().run("ids:.*").actions
    assert [action.tries for action in actions.values()] == [2, 2, 1]
    assert (lake.ids("a"), lake.ids("b"), lake.ids("c"), lake.leftovers()) == ([1], [1], [1], [])


@pytest.mark.parametrize("kind", ["delta", "iceberg", "hive"])
def test_a_failure_after_the_decision_is_completed(lake, workspace, kind):
    chain(lake, "folder", kind)
    with lake.failing(ParquetTableWrite, "publish", OSError(errno.ENOSPC, "No space left on device")):
        assert "published in spite of" in workspace.run()
    assert (lake.ids("a"), lake.ids("b"), lake.ids("c"), lake.leftovers()) == ([1], [1], [1], [])


def test_a_reader_or_another_application_completes_what_cannot_be_completed_at_once(lake, workspace):
    chain(lake, "folder", "delta")
    workspace.run()
    lake.deliver(2)
    with lake.failing(LogWriter, "extend", SdlError("access denied"), times=2):
        assert "may have taken effect" in workspace.run(status=1)
    assert (lake.ids("a"), lake.ids("b"), lake.ids("c")) == ([1, 2], [1, 2], [1])
    lake.deliver(3)
    workspace.run("ids:to-[ab]")
    workspace.run()
    assert (lake.ids("a"), lake.ids("b"), lake.ids("c")) == ([1, 2, 3], [1, 2, 3], [1, 2])


def test_a_change_data_feed_commit_is_completed_from_its_middle(lake, workspace):
    import deltalake

    members = (
        lake.copy("src", "a", GROUP, "select id, current_timestamp() as at from src"),
        lake.copy("src", "b", GROUP),
    )
    lake.config(*members, a="delta, saveMode = Merge", b=f"folder, {APPEND}")
    lake.deliver(1, 2)
    workspace.run()
    deltalake.DeltaTable("a").alter.set_table_properties({"delta.enableChangeDataFeed": "true"})
    lake.deliver(2, 3)
    with lake.failing(deltalake.DeltaTable, "create_write_transaction", SdlError("stopped"), skip=1):
        workspace.run()
    assert (lake.ids("a"), lake.ids("b")) == ([1, 2, 3], [1, 2, 2, 3])


def test_a_transaction_that_another_writer_has_undone_cannot_commit(lake, workspace, monkeypatch):
    chain(lake, "folder", "delta")
    commit, aborted = decisions.commit, []

    def too_late(decision):
        aborted.append(aborted or decisions.settle(decision))
        return commit(decision)

    monkeypatch.setattr(decisions, "commit", too_late)
    assert "another writer has undone it" in workspace.run()
    assert (lake.ids("a"), lake.ids("b"), lake.leftovers()) == ([1], [1], [])


def test_a_veto_stops_the_publishing(lake, workspace):
    chain(lake, "folder", "delta")
    workspace.run()
    with pytest.raises(RunFailed, match="may no longer publish"):
        runner.run(workspace.load().pipeline, RunRequest(feed_sel="ids:.*"), may_publish=lambda: False)
    assert (lake.ids("a"), lake.ids("b"), lake.leftovers()) == ([1], [1], [])


def test_a_skipped_member_does_not_hold_the_others_back(lake, workspace):
    skipped = lake.copy("src", "b", f'{GROUP}, executionCondition.expression = "false"')
    lake.config(lake.copy("src", "a", GROUP), skipped, a="folder", b="delta")
    assert "SKIPPED=1" in workspace.run()
    assert (lake.ids("a"), (workspace.root / "b").exists()) == ([1], False)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([("src", "a", GROUP), ("a", "b", ""), ("b", "c", GROUP)], "to-b would have to run in the middle of"),
        (
            [("src", "a", GROUP), ("a", "b", "transaction = u"), ("b", "c", GROUP)],
            "would have to run in the middle of",
        ),
        (
            [
                ("src", "a", GROUP),
                ("a", "b", f"{GROUP}, executionMode.type = DataObjectStateIncrementalMode"),
            ],
            "its executionMode goes by what is published",
        ),
        (
            [("src", "a", GROUP), ("a", "b", f"{GROUP}, deleteDataAfterRead = true")],
            "deletes published files",
        ),
        ([("src", "a", GROUP), ("src", "b", f"{GROUP}, outputId = a")], "can write it only once"),
        ([("src", "a", 'transaction = ""')], "has no name"),
    ],
)
def test_a_group_that_cannot_work_is_refused(lake, workspace, actions, message):
    lake.config(*(lake.copy(*action) for action in actions), **dict.fromkeys("abc", f"folder, {APPEND}"))
    [problem] = workspace.problems()
    assert message in problem


def test_a_group_is_selected_whole(lake, workspace):
    chain(lake, "folder", "folder")
    assert "add ,ids:to-b to the selector" in workspace.run("ids:to-a", status=2)
    workspace.run("ids:to-a", "--test", "dry-run")
    workspace.run("ids:to-a,ids:to-b")
