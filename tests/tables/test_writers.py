"""Writers that meet, and writers that die."""

import subprocess
import sys

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from sdl.dataobjects.base import WriteRequest
from sdl.errors import SdlError
from sdl.run.session import open_context

RUN = "import sdl, sys; sdl.load('feeds').run('ids:load', state_path=sys.argv[1])"
DIES = """
import os, sys
import deltalake.table, deltalake.transaction
calls = int(sys.argv[2])

def dying(commit):
    def call(*arguments, **options):
        global calls
        calls -= 1
        return commit(*arguments, **options) if calls >= 0 else os._exit(9)
    return call

deltalake.table.DeltaTable.create_write_transaction = dying(deltalake.table.DeltaTable.create_write_transaction)
deltalake.transaction.create_table_with_add_actions = dying(deltalake.transaction.create_table_with_add_actions)
"""


def die_after(commits):
    assert subprocess.run([sys.executable, "-c", DIES + RUN, "dead", str(commits)]).returncode == 9


def test_processes_that_merge_into_a_new_table_take_turns(lake):
    lake.configure("saveMode = Merge, table.primaryKey = [id]")
    lake.deliver({"id": [1, 2], "v": ["a", "b"]})
    writers = [subprocess.Popen([sys.executable, "-c", RUN, f"state{number}"]) for number in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert lake.rows() == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("mode", ["Append", "Overwrite"])
def test_a_commit_by_another_tool_fails_the_write(delta, exists, mode):
    delta.load({"id": [1]}) if exists else delta.configure()
    pipeline = delta.workspace.load().pipeline
    with open_context(pipeline) as context, pipeline.data_object("t").open_write(context) as write:
        write.stage(context.engine.from_arrow(pa.table({"id": [2]})), WriteRequest(mode))
        write_deltalake(delta.path, pa.table({"id": [3]}), mode="append")
        before = delta.files()
        with pytest.raises(SdlError):
            write.publish()
    assert delta.rows() == [(1,)] * exists + [(3,)]
    assert delta.files() == before


def test_files_of_a_dead_first_write_are_not_taken_over(delta):
    delta.configure("saveMode = Append")
    delta.deliver({"id": [1]})
    die_after(0)
    assert delta.files()
    delta.workspace.run()
    assert delta.rows() == [(1,)]


@pytest.mark.parametrize("commits", [1, 2])
def test_death_between_the_commits_of_one_write_changes_no_row(delta, commits):
    delta.load({"id": [1, 2]}, 'options { "delta.enableChangeDataFeed" = true }')
    delta.configure("saveMode = Merge, table.primaryKey = [id], allowSchemaEvolution = true")
    delta.deliver({"id": [2], "v": ["b"]})
    die_after(commits)
    assert delta.rows() == [(1, None), (2, None)]
    delta.workspace.run()
    assert delta.rows() == [(1, None), (2, "b")]
