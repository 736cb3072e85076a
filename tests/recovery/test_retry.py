import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sdl
from sdl.actions.retry import Retry
from sdl.config.duration import Duration
from sdl.config.model import Text
from sdl.dataobjects.files.base import FileDataObject
from sdl.dataobjects.files.writing import FolderWrite
from sdl.dataobjects.tables.writing import ParquetTableWrite
from sdl.errors import SdlError, TransientError
from sdl.run.tries import Try

CODE = """
    import pathlib, threading, time

    def flaky(df, options):
        if len(df):
            tries = pathlib.Path("tries")
            tries.write_text(tries.read_text() + "x" if tries.exists() else "x")
            if len(tries.read_text()) <= int(options["failures"]):
                threading.current_thread().name = options["failure"]
                exec(options["failure"])
        return df
"""
ENDLESS = "select id from src where (select sum(sqrt(id)) from range(100000000000)) > 0"


def flaky(lake, failure, failures, more=""):
    lake.workspace.write("feeds/unsteady.py", CODE)
    options = f'options {{ failure = "{failure}", failures = {failures} }}'
    step = f"transformers = [{{ type = PythonDfTransformer, className = unsteady.flaky, {options} }}]"
    return lake.copy("src", "a", f"{step}\n{more}")


def outcome(workspace, **options):
    try:
        return workspace.load().run("ids:.*", **options)
    except sdl.RunFailed as failure:
        return failure.result


@pytest.mark.parametrize(
    ("failure", "failures", "more", "state", "tries"),
    [
        ("raise ConnectionResetError()", 2, "", "SUCCEEDED", 3),
        ("from sdl.errors import TransientError; raise TransientError('busy')", 3, "", "FAILED", 3),
        ("raise TimeoutError()", 3, "retry.attempts = 4", "SUCCEEDED", 4),
        ("raise TimeoutError()", 1, "retry.attempts = 1", "FAILED", 1),
        ("raise ValueError()", 1, "retry.attempts = 4", "FAILED", 1),
    ],
)
def test_only_transient_failures_are_retried(lake, workspace, caplog, failure, failures, more, state, tries):
    lake.config(flaky(lake, failure, failures, more), a="folder, saveMode = Append")
    told = []
    result = outcome(workspace, progress=lambda _, result, id: told.append(result.actions[id].state))
    assert told == ["PREPARED", "INITIALIZED", "STARTED", state]
    assert result.actions["to-a"].tries == tries
    assert caplog.text.count("the next is in 0 s") == tries - 1  # The global delay holds.
    assert len(workspace.data_files("a")) == (state == "SUCCEEDED")


@given(st.integers(1, 2000), st.integers(1, 10**6), st.floats(1, 1e6), st.integers(1, 10**6))
def test_waits_grow_up_to_the_longest(attempts, delay, backoff, longest):
    first, most = (Duration.parse(Text(f"{number}s"), None) for number in (delay, longest))
    waits = list(Retry(attempts=attempts, delay=first, backoff=backoff, max_delay=most).waits())
    assert len(waits) == attempts - 1
    assert waits == sorted(waits)
    assert waits[:2] == [min(delay, longest), min(delay * backoff, longest)][: len(waits)]
    assert max(waits, default=0) <= longest


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("attempts", [1, 2])
@pytest.mark.parametrize(("kind", "write"), [("folder", FolderWrite), ("delta", ParquetTableWrite)])
def test_a_commit_of_unknown_outcome_is_repeated_only_if_it_failed(
    lake, workspace, kind, write, attempts, after
):
    load = lake.copy("src", "a", f"deleteDataAfterRead = true, retry.attempts = {attempts}")
    lake.config(load, lake.copy("a", "b"), a=f"{kind}, saveMode = Append", b="csv, saveMode = Append")
    with lake.failing(write, "publish", TransientError("the connection is lost"), after=after):
        workspace.run(status=0 if after or attempts > 1 else 1)
    workspace.run()
    assert (lake.ids("a"), lake.ids("b"), workspace.data_files("src")) == ([1], [1], [])


def test_a_timeout_ends_that_actions_query_and_no_other(lake, workspace, monkeypatch):
    slow = "select id from src where (select sum(sqrt(id)) from range(100000000)) > 0"
    endless = lake.copy("src", "a", "timeout = 300ms, retry.attempts = 2", ENDLESS)
    turn_to = Try.turn_to  # On a busy machine, prepare and init could use up so short a time.
    monkeypatch.setattr(Try, "turn_to", lambda own, to: own.context.phase != "Exec" or turn_to(own, to))
    lake.config(
        endless, lake.copy("src", "b", sql=slow), lake.copy("b", "c"), a="folder", b="folder", c="folder"
    )
    result = outcome(workspace, parallelism=2)
    assert "did not end within its timeout of 300ms" in result.actions["to-a"].message
    assert (result.actions["to-a"].tries, lake.ids("c"), lake.leftovers()) == (2, [1], [])


@pytest.mark.parametrize("hang", ["time.sleep(600)", "while True: pass"])
def test_hanging_code_is_abandoned_and_tried_again(lake, workspace, hang):
    lake.config(flaky(lake, "pass", 0), a="folder")
    workspace.run()  # Loads pandas, which would count.
    (workspace.root / "tries").unlink()
    lake.config(flaky(lake, hang, 1, "timeout = 1s, retry.attempts = 9"), a="folder, saveMode = Append")
    assert "try 1 of 9 failed" in workspace.run()
    assert lake.ids("a") == [1, 1]
    if "while" in hang:  # A sleep cannot be broken off, but a loop must not go on using a core.
        looping = [thread for thread in threading.enumerate() if thread.name == hang]
        for thread in looping:
            thread.join(60)
        assert not any(thread.is_alive() for thread in looping)


def test_prepare_is_retried_but_a_dead_host_is_reported_soon(lake, workspace):
    targets = {f"t{number}": "folder" for number in range(20)}
    lake.config(
        "global.retry { attempts = 9, delay = 1h }", *(lake.copy("src", t) for t in targets), **targets
    )
    with lake.failing(FileDataObject, "prepare_read", TransientError("the host is down")):
        workspace.run("ids:to-t1")
    with lake.failing(FileDataObject, "prepare_write", TransientError("the host is down"), times=999):
        waits = re.findall(r"the next is in ([\d.]+) s", workspace.run(status=3))
    assert 0 < sum(map(float, waits)) <= 3
    with lake.failing(FileDataObject, "prepare_write", SdlError("the login was refused")):
        workspace.run("ids:to-t1", status=3)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("retry.attempts = 0", "attempts"),
        ("retry.backoff = 0.5", "backoff"),
        ("retry.delay = 5", "is no duration"),
        ("timeout = 0s", "leaves no time"),
    ],
)
def test_mistakes_in_the_settings_are_refused(lake, workspace, setting, message):
    lake.config(lake.copy("src", "a", setting), a="folder")
    [problem] = workspace.problems()
    assert message in problem
