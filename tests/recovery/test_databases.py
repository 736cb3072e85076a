"""A server that restarts, or whose answer is lost, in the middle of a write."""

import itertools

import pytest

from sdl.actions.publication import Publication
from sdl.dataobjects.files.writing import FolderWrite
from sdl.errors import TransientError
from tests.recovery.crashes import COMMITS, behind
from tests.recovery.killing import Proxy

APPEND = "saveMode = Append"
PATIENT = "global.retry { attempts = 5, delay = 10ms }"


@pytest.mark.parametrize("other", [None, "db", "folder"])
def test_whichever_commit_loses_its_answer_the_rows_arrive_once(lake, workspace, postgres, other):
    with Proxy(postgres.server.port, COMMITS, lambda: False) as proxy:
        group = "transaction = t" if other else ""
        actions = lake.copy("src", "a", group), lake.copy("a", "b", group)
        lake.config(
            behind(proxy, postgres), PATIENT, *actions, a=f"db, {APPEND}", b=f"{other or 'csv'}, {APPEND}"
        )
        for lost in itertools.count(1):
            commits = itertools.count(1)
            proxy.on_answer = lambda commits=commits, lost=lost: next(commits) == lost
            lake.deliver(lost)
            workspace.run()
            if next(commits) <= lost:
                break
        proxy.on_answer = lambda: False
        assert lost > 1
        assert sorted(lake.ids("a")) == sorted(lake.ids("b")) == list(range(1, lost + 1))


@pytest.mark.parametrize("moment", [rb"COPY .* FROM STDIN", COMMITS])
def test_a_server_that_restarts_during_a_write_gets_the_rows_once(lake, workspace, postgres, moment):
    restarts = []

    def restart():
        if is_due := not restarts:
            restarts.append(postgres.server.restart())
        return is_due

    postgres.sql("create table a (id int)", "insert into a values (0)")
    with Proxy(postgres.server.port, moment, restart) as proxy:
        lake.config(behind(proxy, postgres), PATIENT, lake.copy("src", "a"), a=f"db, {APPEND}")
        assert "try 1 of 5 failed" in workspace.run()
    assert postgres.sql("select id from a order by id") == [(0,), (1,)]


def test_a_group_on_one_connection_is_one_transaction_of_the_database(lake, workspace, postgres):
    postgres.sql("create table a (id int)", "create table b (id int check (id < 2))")
    actions = lake.copy("src", "a", "transaction = t"), lake.copy("a", "b", "transaction = t")
    lake.config(f"connections.db {postgres.connection}", *actions, a=f"db, {APPEND}", b=f"db, {APPEND}")
    workspace.run()
    lake.deliver(2)
    assert "to-b[CopyAction]: Exec failed" in workspace.run(status=1)
    assert len(postgres.sql("select id, xmin::text from a union select id, xmin::text from b")) == 1


def test_a_constraint_of_the_database_keeps_the_other_targets_as_they_were(lake, workspace, postgres):
    postgres.sql("create table b (id int check (id < 2))")
    actions = lake.copy("src", "a", "transaction = t"), lake.copy("a", "b", "transaction = t")
    lake.config(f"connections.db {postgres.connection}", *actions, a=f"delta, {APPEND}", b=f"db, {APPEND}")
    workspace.run()
    lake.deliver(2)
    workspace.run(status=1)
    assert (lake.ids("a"), lake.ids("b"), lake.leftovers()) == ([1], [1], [])


def drain(lake, postgres, sql, more=""):
    postgres.sql("create table queue as select 1 as id")
    source = f'db, postReadSql = "{sql}"'
    load = lake.copy("queue", "a", more)
    lake.config(f"connections.db {postgres.connection}", load, queue=source, a=f"folder, {APPEND}")


def test_a_timeout_in_the_sql_after_the_commit_is_no_success(lake, workspace, postgres):
    drain(lake, postgres, "select pg_sleep(60)", "timeout = 3s")
    assert "the rows are published, but" in workspace.run(status=1)
    workspace.run()
    assert lake.ids("a") == [1]


@pytest.mark.parametrize(
    ("times", "told"), [(1, "a step after that was broken off"), (99, "may not have run")]
)
def test_sql_after_a_commit_that_was_in_doubt_is_not_left_out_silently(
    lake, workspace, postgres, times, told
):
    drain(lake, postgres, "delete from queue")
    with (
        lake.failing(FolderWrite, "publish", TransientError("no answer"), after=True),
        lake.failing(Publication, "was_committed", TransientError("no answer"), times=times),
    ):
        output = workspace.run(status=1)
    assert told in output + workspace.run()
    assert lake.ids("a") == [1]
