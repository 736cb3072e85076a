"""A state and its targets, of which only one is put back from a backup."""

import json
import os
import shutil

import pytest

from sdl.errors import SdlError
from sdl.modes.state import StateStore

NEW_FILES = "executionMode.type = DataObjectStateIncrementalMode"
STATE = ".sdl"


def define(lake, kind, *more, save_mode="Append", action=""):
    load = lake.copy("src", "dst", f"{NEW_FILES}\n{action}")
    lake.config(load, *more, dst=f"{kind}, saveMode = {save_mode}")


def load(lake, number):
    lake.workspace.write(f"src/{number}.csv", f"id\n{number}\n")
    lake.workspace.run()


def back_up(lake, *folders):
    for folder in folders:
        shutil.copytree(lake.workspace.root / folder, lake.workspace.root / "backup" / folder)


def restore(lake, folder):
    shutil.rmtree(lake.workspace.root / folder)
    shutil.copytree(lake.workspace.root / "backup" / folder, lake.workspace.root / folder)


def load_twice(lake, *backed_up):
    load(lake, 1)
    back_up(lake, *backed_up)
    load(lake, 2)


def assert_refused(lake, older, ids):
    output = " ".join(lake.workspace.run(status=1).split())
    assert f"different moments: the {older} is older" in output and "--full-refresh" in output
    assert lake.ids("dst") == ids


@pytest.mark.parametrize("kind", ["folder", "iceberg"])
def test_an_older_state_is_refused_until_the_target_is_rebuilt(lake, kind):
    define(lake, kind)
    load_twice(lake, STATE)
    restore(lake, STATE)
    assert_refused(lake, "state", [1, 2])
    lake.workspace.run("ids:.*", "--full-refresh")
    load(lake, 3)
    assert lake.ids("dst") == [1, 2, 3]
    restore(lake, STATE)
    assert_refused(lake, "state", [1, 2, 3])


@pytest.mark.parametrize("kind", ["folder", "delta"])
def test_an_older_target_is_refused_until_the_state_is_restored_too(lake, kind):
    define(lake, kind)
    load_twice(lake, STATE, "dst")
    restore(lake, "dst")
    assert_refused(lake, "target", [1])
    restore(lake, STATE)
    lake.workspace.run()
    assert lake.ids("dst") == [1, 2]


def test_a_delta_table_is_as_old_as_the_version_that_it_was_restored_to(lake):
    from datetime import UTC, datetime

    from deltalake import DeltaTable

    define(lake, "delta")
    load(lake, 1)
    load(lake, 2)
    first = list(DeltaTable("dst").history())[-1]["timestamp"]
    between = datetime.fromtimestamp(max(first / 1000, os.path.getmtime(f"dst/_delta_log/{0:020}.json")), UTC)
    for goal in (0, between):
        DeltaTable("dst").restore(goal)
        assert_refused(lake, "target", [1])
        DeltaTable("dst").restore(1)
        lake.workspace.run()
    assert lake.ids("dst") == [1, 2]


def test_an_iceberg_table_is_as_old_as_the_snapshot_that_it_was_rolled_back_to(lake):
    define(lake, "iceberg")
    load_twice(lake)
    file = max(lake.workspace.root.glob("dst/metadata/*.metadata.json"))
    metadata = json.loads(file.read_text())
    first = min(metadata["snapshots"], key=lambda snapshot: snapshot["sequence-number"])["snapshot-id"]
    metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = first
    file.write_text(json.dumps(metadata))
    assert_refused(lake, "target", [1])


@pytest.mark.parametrize("spans_targets", [False, True])
def test_a_database_is_compared_too(lake, postgres, spans_targets):
    group = "transaction = both" if spans_targets else ""
    other = ["dataObjects.other { type = CsvFileDataObject, path = other }", lake.copy("src", "other", group)]
    define(lake, "db", f"connections.db {postgres.connection}", *other, action=group)
    load(lake, 1)
    back_up(lake, STATE)
    postgres.sql("create table dump as table sdl_writes_v1")
    load(lake, 2)
    postgres.sql("delete from dst where id = 2", "delete from sdl_writes_v1")
    postgres.sql("insert into sdl_writes_v1 table dump")
    assert_refused(lake, "target", [1])
    postgres.sql("drop table dst")
    lake.workspace.run("ids:.*", "--fresh")
    restore(lake, STATE)
    assert_refused(lake, "state", [1, 2])


def test_a_user_who_may_not_keep_a_ledger_loads_without(lake, postgres):
    role = f"inserter_{postgres.name}"
    postgres.sql("create table dst (id int)", f"create role {role} login password 'some-words'")
    postgres.sql(f"grant select, insert on dst to {role}", "revoke create on schema public from public")
    login = f'authMode {{ type = BasicAuthMode, user = {role}, password = "some-words" }}'
    define(lake, "db", f"connections.db {postgres.connection}", f"connections.db.{login}")
    load_twice(lake)
    assert lake.ids("dst") == [1, 2] and postgres.tables() == ["dst"]


def test_a_merge_goes_on_from_an_older_state_but_not_into_an_older_target(lake):
    define(lake, "hive", save_mode="Merge")
    load_twice(lake, STATE, "dst")
    restore(lake, STATE)
    lake.workspace.run()
    assert lake.ids("dst") == [1, 2]
    restore(lake, "dst")
    assert_refused(lake, "target", [1])


def test_a_cursor_is_guarded_where_others_write_its_target(lake):
    mode = "executionMode { type = DataFrameIncrementalMode, compareCol = id }"
    lake.workspace.write("more/1.csv", "id\n9\n")
    more = 'dataObjects.more { type = CsvFileDataObject, path = more, schema = "id int" }'
    second = f"actions.second {{ type = CopyAction, inputId = more, outputId = dst, {mode} }}"
    lake.config(more, second, lake.copy("src", "dst", mode), dst="folder, saveMode = Append")
    load_twice(lake, "dst")
    restore(lake, "dst")
    assert_refused(lake, "target", [1, 9])


@pytest.mark.parametrize("kind", ["folder", "delta"])
def test_empty_loads_other_writers_and_maintenance_are_no_restore(lake, kind):
    define(lake, kind, "actions.repair { type = CopyAction, inputId = src, outputId = dst }")
    lake.workspace.run("ids:to-dst")
    lake.workspace.write("src/empty.csv", "id\n")
    lake.workspace.run("ids:to-dst")
    lake.workspace.run("ids:repair")
    assert lake.workspace.sdl("maintain", "dst").status == 0
    lake.workspace.write("src/2.csv", "id\n2\n")
    lake.workspace.run("ids:to-dst")
    assert lake.ids("dst") == [1, 1, 2]


def test_each_state_folder_has_its_own_stamps(lake):
    define(lake, "folder", action="executionMode.ifStateIsMissing = SkipExisting")
    load(lake, 1)
    lake.workspace.run("ids:.*", "--state-path", "elsewhere")
    lake.workspace.write("src/2.csv", "id\n2\n")
    lake.workspace.run("ids:.*", "--state-path", "elsewhere")
    lake.workspace.run()
    assert lake.ids("dst") == [1, 2, 2]


def test_a_state_without_stamps_goes_on(lake):
    define(lake, "folder")
    load(lake, 1)
    [file] = lake.workspace.root.glob(f"{STATE}/**/state.json")
    content = json.loads(file.read_text())
    del content["key"], content["stamps"]
    file.write_text(json.dumps(content))
    load(lake, 2)
    assert lake.ids("dst") == [1, 2]


def test_a_state_that_was_left_pending_is_not_older(lake):
    define(lake, "folder")
    load(lake, 1)
    lake.workspace.write("src/2.csv", "id\n2\n")
    with lake.failing(StateStore, "save", SdlError("no room"), times=9):
        lake.workspace.run(status=1)
    [unfinished] = lake.workspace.root.glob(f"{STATE}/**/unfinished")
    shutil.rmtree(unfinished)
    load(lake, 3)
    assert lake.ids("dst") == [1, 2, 3]
