"""A real service, where a job could be lost, applied twice or give a secret away."""

import os

from tests.jobs.conftest import GATED, INCREMENTAL, until
from tests.jobs.test_service import ONCE, is_gone

FAILS_ONCE = """
    if os.path.exists("fail"):
        os.remove("fail")
        raise ValueError("no \\0 good")
"""


def in_export(runner, body):
    """Gives the config by which the second action runs these lines."""
    head = "import os, subprocess, time\ndef transform(df):\n  if len(df):\n"
    runner.workspace.write("own.py", f"{head}{body}\n  return df\n")
    return "actions.export.transformers = [{ type = PythonDfTransformer, className = own.transform }]\n"


def test_the_retry_of_a_wrapper_repeats_no_step_and_no_action(runner):
    runner.workspace.write("fail", "")
    runner.config(
        in_export(runner, FAILS_ONCE)
        + """jobs { a.feedSel = "ids:load", b.feedSel = main, inner.steps = [a, b]
        outer { steps = [inner], retry { attempts = 2, delay = 10ms } } }"""
    )
    runner.serve()
    assert runner.jobs("submit", "outer", "--wait")["starts"] == 2
    assert runner.workspace.rows("out") == sorted(ONCE * 2)  # Once by a, and once by b.


def test_a_failed_run_is_completed_with_its_own_parameters_and_only_once(any_runner):
    runner = any_runner
    runner.workspace.write("fail", "")
    runner.config(
        in_export(runner, FAILS_ONCE)
        + """jobs.j { feedSel = main, parameters.url = none }
        actions.load.transformers = [{ type = AdditionalColumnsTransformer, additionalColumns.day = "right(parameters.url, 1)" }]"""
    )
    runner.serve()
    failed = runner.jobs("submit", "j", "--param", "url=http://127.0.0.1/?day=a", "--wait", status=1)
    assert "good" in failed["message"] and failed["starts"] == 1
    runner.jobs("submit", "j", "--param", "url=http://127.0.0.1/?day=b", "--wait")
    once = [(1, "a"), (1, "b"), (2, "a"), (2, "b")]
    assert runner.workspace.rows("copy") == once
    runner.sql(
        "update sdl_job_runs set state = 'WAITING', ended_at = null where id = 1"
    )  # As a wrapper does.
    runner.await_states("SUCCEEDED", "SUCCEEDED")
    assert runner.workspace.rows("out") == once


def test_a_cancelled_reset_does_not_come_back(runner):
    gated = GATED.replace("export", "load")
    runner.config(gated + INCREMENTAL + "jobs.j.feedSel = main")
    runner.open_gate()
    runner.serve()
    runner.jobs("submit", "j", "--wait")
    runner.worker()
    os.remove("open"), os.remove("in/a.csv"), runner.workspace.write("in/b.csv", "id\n3\n")
    runner.jobs("reset", "j", "--yes")
    runner.worker()
    runner.jobs("cancel", "j")
    runner.await_states("SUCCEEDED", "CANCELLED")
    runner.open_gate()
    runner.jobs("submit", "j", "--wait")
    assert runner.workspace.rows("out") == [(1,), (2,), (3,)]


def test_secrets_stay_out_of_logs_and_the_queue(runner, monkeypatch):
    monkeypatch.setenv("OF_WRAPPER", "first-Secret-1")
    prints = """
    print("own", os.environ["OF_WRAPPER"], flush=True)
    os.system("echo child $OF_WRAPPER >&2")
    print("last", df.given[0], df.default[0] == os.environ["OF_WRAPPER"], end="")"""
    runner.config(
        in_export(runner, prints)
        + """jobs { j.feedSel = main, all { steps = [j], parameters { key = "###ENV#OF_WRAPPER###", password = none } } }
        actions.load.transformers = [{ type = AdditionalColumnsTransformer
          additionalColumns { default = "parameters.key", given = "parameters.password" } }]"""
    )
    runner.serve()
    runner.jobs("submit", "all", "--param", "password=second-Secret-2", "--wait")
    log = runner.jobs("logs", "j")["log"]
    assert "own ***\nchild ***\n" in log and "last *** True" in log and "Secret" not in log
    assert not any(b"first-Secret" in file.read_bytes() for file in runner.root.glob(".sdl/jobs/queue.db*"))


def test_a_worker_that_computes_in_native_code_is_not_silent(runner):
    # The sum keeps the interpreter's lock, as many calls of pandas do.
    body = """
    os.system("env -i sleep 300 & echo $! > child")
    open("worker", "w").write(str(os.getpid()))
    sum(range(10**12))"""
    runner.config(in_export(runner, body) + "jobs.j.feedSel = main, global.runner.heartbeatTimeout = 4s")
    runner.serve()
    runner.jobs("submit", "j")
    worker = runner.worker()

    def last_beat():
        return runner.sql("select heartbeat_at from sdl_job_runs")[0][0]

    goal = last_beat() + 5
    until(lambda: last_beat() > goal or runner.states() != ["RUNNING"])
    runner.jobs("cancel", "j")
    runner.await_states("CANCELLED")
    assert is_gone(worker)
    until(lambda: is_gone(int((runner.root / "child").read_text())))


def test_a_failed_check_is_retried(runner, hook):
    runner.workspace.write("copy", "in the way")
    job = "jobs.j { feedSel = main, schedule.interval = 1 day, onFailure = [hook], retry { attempts = 2, delay = 1h } }"
    runner.config(INCREMENTAL + hook.handler + job)
    runner.serve()
    until(lambda: hook.posts)
    assert runner.jobs("list")[0]["state"] == "CHECK_FAILED" and runner.states() == []
    os.remove("copy")
    runner.jobs("submit", "j")  # It does not wait for the hour to pass.
    runner.await_states("SUCCEEDED", "SUCCEEDED")
    assert [run["message"] for run in runner.jobs("history")] == ["SKIPPED=2", "SUCCEEDED=2"]


def test_a_config_that_is_gone_for_a_moment_loses_no_job(runner):
    held = 'jobs.j { feedSel = main, blackouts = [{ cron = "* * * * *", duration = 1h }] }'
    runner.config(held)
    instance = runner.serve()
    runner.jobs("submit", "j")
    runner.sql("update sdl_job_runs set submitted_at = submitted_at - 3600")
    runner.config("global.runner.configPollInterval = 2s")
    until(lambda: "in force" in instance.log)
    runner.config(held)
    until(lambda: instance.log.count("in force") >= 2)
    runner.config(
        "jobs.j.feedSel = main, actions.load.transformers = [{ type = SQLDfTransformer, file = late.sql }]"
    )
    until(lambda: "is broken" in instance.log)
    runner.workspace.write("late.sql", "select * from src")
    runner.await_states("SUCCEEDED")


def test_a_shared_queue_belongs_to_one_environment_and_one_state(runner, postgres, bucket):
    runner.preamble = f'global.runner.database = "{postgres.plain_url}"\n'
    runner.config(INCREMENTAL + "jobs.j { feedSel = main, schedule.interval = 1 day }")
    runner.workspace.write("envConfig/prod.conf", "")
    site = ["--state-path", f"s3://{bucket}/state"]
    runner.serve(*site)
    runner.await_states("SUCCEEDED")
    assert runner.jobs("submit", "j", "--wait", *site)["message"] == "SKIPPED=2"
    assert "another state folder" in runner.workspace.sdl("serve", "--port", "0").output
    assert "used without --env" in runner.jobs("submit", "j", "--env", "prod", *site, status=2)
