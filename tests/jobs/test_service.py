"""A real service, with real workers."""

import json
import os
import re
import signal
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from tests.jobs.conftest import GATED, INCREMENTAL, until
from tests.manual import blocks

ONCE, TWICE = [(1,), (2,)], [(1,), (1,), (2,), (2,)]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_example_of_the_manual(runner):
    runner.workspace.sdl("new", "lake")
    os.chdir("lake")
    runner.root = runner.root / "lake"
    Path("feeds/jobs.conf").write_text(blocks("jobs.md", "hocon")[0])
    assert runner.jobs("submit", "nightly")["state"] == "WAITING"
    instance = runner.serve()
    until(lambda: runner.states("nightly") == ["SUCCEEDED"])
    assert "Run succeeded" in runner.jobs("logs", "nightly")["log"] and Path("data/btl-distances").is_dir()
    assert instance.stop() == 0


def test_parameters_and_partitions_stay_values(runner):
    runner.workspace.write("in/dt=a/x.csv", "id\n7\n")
    runner.workspace.write("in/dt=20/x.csv", "id\n8\n")
    (runner.root / "in/a.csv").unlink()
    runner.config("""dataObjects.src.partitions = [dt]
        jobs.j { feedSel = "ids:load", parameters.who = nobody, partitionValuesExpression = "array(map('dt', left(date_format(dueTime, 'yyyy'), 2)))" }
        actions.load.transformers = [{ type = SQLDfTransformer, code = "select id, '%{who}' who from src", runtimeOptions.who = "parameters.who" }]""")
    runner.serve()
    odd = "'; drop -- ${x} ###ENV#HOME### ~{id} $(id)"
    runner.jobs("submit", "j", "--param", f"who={odd}", "--partition-values", "dt=a", "--wait")
    runner.jobs("submit", "j", "--wait")
    assert runner.workspace.rows("out") == [(7, odd), (8, "nobody")]


def test_a_killed_runner_resumes_its_jobs(any_runner, hook):
    runner = any_runner
    runner.config(GATED + hook.handler + "global.onFailure = [hook], jobs.j.feedSel = main")
    first = runner.serve()
    runner.jobs("submit", "j"), runner.jobs("submit", "j")
    worker, child = runner.worker(), int((runner.root / "child").read_text())
    first.kill()
    until(lambda: is_gone(worker) and is_gone(child))
    assert runner.states() == ["RUNNING", "WAITING"]
    second = runner.serve()
    runner.worker()
    assert second.stop() == 0
    assert runner.states() == ["WAITING", "WAITING"] and runner.workspace.rows("out") == ONCE
    runner.open_gate()
    runner.serve()
    runner.await_states("SUCCEEDED", "SUCCEEDED")
    assert runner.workspace.rows("out") == TWICE and hook.posts == []


def test_a_run_whose_end_the_queue_has_missed_is_not_applied_again(runner):
    runner.config("jobs.j.feedSel = main")
    runner.serve()
    runner.jobs("submit", "j", "--wait")
    runner.sql("update sdl_job_runs set state = 'RUNNING', ended_at = null")
    runner.await_states("SUCCEEDED")
    assert runner.jobs("history")[0]["starts"] == 2 and runner.workspace.rows("out") == ONCE


def test_cancel_and_timeout_end_the_whole_tree(runner, hook):
    runner.config(GATED + hook.handler + "jobs.j { feedSel = main, onFailure = [hook] }")
    instance = runner.serve()
    runner.jobs("submit", "j")
    worker, child = runner.worker(), int((runner.root / "child").read_text())
    runner.jobs("cancel", "j")
    runner.await_states("CANCELLED")
    assert is_gone(worker) and hook.posts == []
    until(lambda: is_gone(child))
    runner.config(GATED + hook.handler + "jobs.j { feedSel = main, onFailure = [hook], timeout = 1s }")
    until(lambda: "in force" in instance.log)
    assert "timeout of 1s" in runner.jobs("submit", "j", "--wait", status=1)["message"]
    until(lambda: hook.posts)
    assert [(post["component"], post["status"]) for post in hook.posts] == [("j", "FAILED")]


def test_a_silent_worker_is_failed_and_a_dead_one_restarted(runner):
    runner.config(GATED + "jobs.j.feedSel = main, global.runner.heartbeatTimeout = 4s")
    runner.serve()
    runner.jobs("submit", "j")
    os.kill(runner.worker(), signal.SIGKILL)
    os.kill(worker := runner.worker(), signal.SIGSTOP)
    runner.await_states("FAILED")
    assert "silent for 4 s" in runner.jobs("list")[0]["lastError"] and is_gone(worker)
    assert runner.workspace.rows("out") == ONCE


def test_a_worker_whose_job_was_taken_over_cannot_publish(runner):
    runner.config(GATED + "jobs.j.feedSel = main, global.runner.heartbeatTimeout = 1h")
    instance = runner.serve()
    runner.jobs("submit", "j")
    runner.worker()
    runner.sql("update sdl_job_runs set claims = 2, instance = 'elsewhere:1:1'")
    runner.open_gate()
    until(lambda: "has taken it over" in instance.log)
    assert runner.workspace.data_files("copy") == [] and runner.states() == ["RUNNING"]


def test_an_instance_covers_for_a_frozen_one_and_outlasts_a_restart_of_the_database(runner, postgres):
    runner.preamble = f'global.runner {{ database = "{postgres.plain_url}", heartbeatTimeout = 4s }}\n'
    runner.config(GATED + "jobs.j.feedSel = main")
    frozen = runner.serve()
    runner.jobs("submit", "j")
    runner.worker()
    frozen.process.send_signal(signal.SIGSTOP)
    other = runner.serve()
    runner.worker()
    postgres.server.stop()
    until(lambda: other.api.get("/health").status_code == 503)
    runner.open_gate()
    postgres.server.start()
    frozen.process.send_signal(signal.SIGCONT)
    runner.await_states("SUCCEEDED")
    assert runner.workspace.rows("copy") == runner.workspace.rows("out") == ONCE
    until(lambda: other.api.get("/health").status_code == 200)


def test_retry_alerts_once_and_the_next_trigger_completes_the_failed_run(runner, hook):
    runner.workspace.write("broken", ""), runner.open_gate()
    runner.config(
        GATED
        + hook.handler
        + "global.onFailure = [hook], jobs.j { feedSel = main, onFailure = [hook], retry { attempts = 2, delay = 10ms } }"
    )
    runner.serve()
    failed = runner.jobs("submit", "j", "--wait", status=1)
    assert failed["starts"] == 2 and "it is broken" in failed["message"] and len(hook.posts) == 1
    assert "Traceback" in runner.workspace.sdl("runs", "log", failed["runKey"]).stdout
    (runner.root / "broken").unlink()
    runner.jobs("submit", "j", "--wait")
    assert "First completing" in runner.jobs("logs", "j")["log"] and runner.workspace.rows("copy") == TWICE
    assert runner.jobs("list")[0]["lastError"] is None


def test_abandon_and_reset(runner):
    runner.workspace.write("broken", ""), runner.open_gate()
    runner.config(GATED + INCREMENTAL + "jobs.j.feedSel = main")
    runner.serve()
    runner.jobs("submit", "j", "--wait", status=1)
    runner.jobs("abandon", "j")
    assert runner.jobs("submit", "j", "--wait")["message"] == "SKIPPED=2"
    (runner.root / "broken").unlink()
    runner.workspace.write("in/a.csv", "id\n5\n")
    assert runner.workspace.sdl("jobs", "reset", "j").status == 1 and len(runner.states()) == 2
    runner.jobs("reset", "j", "--yes", "--wait")
    assert runner.workspace.rows("copy") == [(5,)]


def test_nothing_new_starts_no_run_and_a_failed_check_alerts_once(runner, hook):
    runner.config(
        INCREMENTAL + hook.handler + "jobs.j { feedSel = main, schedule.interval = 1s, onFailure = [hook] }"
    )
    instance = runner.serve()
    runner.await_states("SUCCEEDED")

    def job():
        return runner.jobs("list")[0]

    def await_checks(count):
        def last_id():
            return runner.sql("select seq from sqlite_sequence")[0][0]

        goal = last_id() + count + 1
        until(lambda: last_id() >= goal)

    await_checks(1)
    (runner.root / "copy").rename("elsewhere")
    runner.workspace.write("copy", "in the way")
    until(lambda: job()["state"] == "CHECK_FAILED")
    until(lambda: "is a file" in job()["lastError"])
    await_checks(1)
    (runner.root / "copy").unlink()
    until(lambda: job()["state"] == "IDLE")
    assert job()["lastError"] and [post["phase"] for post in until(lambda: hook.posts)] == ["Check"]
    assert runner.states() == ["SUCCEEDED"] and len(list((runner.root / ".sdl/runs").iterdir())) == 1
    runner.jobs("reschedule", "j", "--interval", "1h")
    instance.stop()
    runner.workspace.write("in/b.csv", "id\n3\n")
    runner.serve()
    runner.await_states("SUCCEEDED", "SUCCEEDED")
    assert job()["lastError"] is None and runner.workspace.rows("copy") == [(1,), (2,), (3,)]


def test_a_wrapper_runs_its_steps_in_order_and_retries_the_failed_one(runner, hook):
    runner.workspace.write("broken", ""), runner.open_gate()
    runner.config(
        GATED
        + hook.handler
        + """global { onFailure = [hook], runner.workers = 1 }
        jobs { a.feedSel = "ids:load", b.feedSel = "ids:export", all { steps = [a, b, a], retry { attempts = 2, delay = 10ms } } }"""
    )
    runner.serve()
    assert "its step b has failed" in runner.jobs("submit", "all", "--wait", status=1)["message"]
    runs = reversed(runner.jobs("history"))
    assert [(run["job"], run["state"], run["parentId"], run["starts"]) for run in runs] == [
        ("all", "FAILED", None, 2),
        ("a", "SUCCEEDED", 1, 1),
        ("b", "FAILED", 1, 2),
    ]
    assert len(hook.posts) == 1 and "the step b is the run 3" in runner.jobs("logs", "all")["log"]


def test_pools_and_blackouts_hold_jobs_back(runner):
    opened = datetime.now(UTC) - timedelta(minutes=2)
    jobs = """jobs { slow { feedSel = main, type = ingest }, same { feedSel = "ids:load", type = ingest }, free.feedSel = "ids:load", held.feedSel = "ids:load" }
        global.runner { workers = 4, typePools.ingest = 1 }\n"""
    runner.config(
        GATED
        + jobs
        + f'jobs.held.blackouts = [{{ cron = "{opened.minute} {opened.hour} * * *", duration = 1h }}]'
    )
    runner.serve()
    runner.jobs("submit", "slow")
    runner.worker()
    for name in ("same", "held", "free"):
        runner.jobs("submit", name)
    runner.await_states("RUNNING", "WAITING", "WAITING", "SUCCEEDED")
    assert runner.jobs("list")[3]["blackoutUntil"]
    runner.config(GATED + jobs)
    runner.open_gate()
    runner.await_states(*["SUCCEEDED"] * 4)


def test_the_last_good_config_stays_in_force(runner, hook):
    sql = runner.workspace.write("load.sql", "select id * 10 as id from src")
    good = (
        hook.handler
        + "global.onFailure = [hook], jobs.j.feedSel = main, actions.load.transformers = [{ type = SQLDfTransformer, file = load.sql }]\n"
    )
    runner.config(good)
    instance = runner.serve()
    sql.write_text("selec id")
    until(lambda: "load.sql" in (instance.api.get("/api/status").json()["configError"] or ""))
    runner.workspace.write("feeds/more.conf", "jobs.k { feedSel = ")
    until(lambda: "more.conf" in instance.log)
    runner.jobs("submit", "j", "--wait")
    assert instance.api.get("/health").json() == {"status": "ok", "isConfigCurrent": False}
    sql.write_text("select id * 100 as id from src")
    runner.workspace.write("feeds/more.conf", "jobs.k { feedSel = main }")
    until(lambda: instance.api.get("/health").json()["isConfigCurrent"])
    runner.jobs("submit", "k", "--wait")
    assert runner.workspace.rows("out") == [(10,), (100,), (20,), (200,)]
    assert [post["phase"] for post in until(lambda: hook.posts)] == ["Validate"]


def test_clean_up_spares_state_and_unfinished_runs(runner):
    runner.open_gate()
    config = GATED + INCREMENTAL + "jobs.j.feedSel = main\n"
    runner.config(config)
    instance = runner.serve()
    runner.jobs("submit", "j", "--wait"), runner.jobs("submit", "j", "--wait")
    runner.workspace.write("broken", ""), runner.workspace.write("in/b.csv", "id\n3\n")
    runner.jobs("submit", "j", "--wait", status=1)
    time.sleep(0.1)  # So that all are old.
    runner.config(config + "global.runner.cleanUp { maxAge = 10ms, interval = R/PT1S, maxDelete = 2 }")
    runner.await_states("FAILED")
    until(lambda: not any((runner.root / ".sdl/runs").iterdir()))
    instance.stop()
    assert "removed 2 entries" in instance.log and os.listdir(".sdl/jobs/logs") == ["3.log"]
    assert os.listdir(".sdl/succeeded") == ["j.2.1.json"]
    (runner.root / "broken").unlink()
    assert "Resuming run 3" in runner.workspace.run("main", "--name", "j", "--resume")
    assert runner.workspace.rows("copy") == [(1,), (2,), (3,)]


def test_the_api(runner):
    runner.config("jobs.j { feedSel = main, parameters.a = 1 }")
    instance = runner.serve()
    api, tokens = instance.api, runner.root / ".sdl/jobs/tokens.json"
    assert (
        tokens.stat().st_mode & 0o077 == 0 and json.loads(tokens.read_text())["operator"] not in instance.log
    )
    reader = {"Authorization": f"Bearer {runner.workspace.sdl('jobs', 'token', '--reader').stdout.strip()}"}
    document = api.get("/openapi.json").json()
    assert (
        set(re.findall(r'schemas/(\w+)"', json.dumps(document))) <= document["components"]["schemas"].keys()
    )
    refusals = document["paths"]["/api/jobs/{name}/submit"]["post"]["responses"]
    assert refusals.keys() == {"202", "default"}
    for path, methods in document["paths"].items():
        for method in methods.keys() if path != "/health" else ():
            url = re.sub(r"\{\w+\}", "1", path)
            assert api.request(method, url, headers={"Authorization": "Bearer wrong"}).status_code == 401, (
                path
            )
            assert (api.request(method, url, headers=reader).status_code == 403) == (method != "get"), path
    for method, path, body, status in [
        ("POST", "/api/jobs/ids:load/submit", {}, 404),
        ("POST", "/api/jobs/j/submit", {"feedSel": "x"}, 422),
        ("POST", "/api/jobs/j/submit", {"parameters": {"b": "x"}}, 422),
        ("POST", "/api/jobs/j/submit", {"parameters": {"a": "x" * 2**21}}, 413),
        ("POST", "/api/jobs/j/reset", {"confirm": "k"}, 409),
        ("PUT", "/api/jobs/j/schedule", {"cron": "0 0 31 2 *"}, 422),
        ("GET", f"/api/history/{2**70}", None, 404),
        ("GET", "/api/history?limit=5000", None, 422),
    ]:
        response = api.request(method, path, json=body)
        assert (response.status_code, type(response.json()["detail"])) == (status, str), path
    assert api.post("/api/jobs/j/submit", json={"parameters": {"a": 2}}).json()["parameters"] == {"a": "2"}
    until(
        lambda: api.get(
            "/api/history", params={"job": "j", "state": "SUCCEEDED", "since": "2020-01-01T00:00:00"}
        ).json()
    )
    log = api.get("/api/history/1/log")
    assert (
        "Run succeeded" in log.text
        and api.get("/api/history/1/log", params={"offset": log.headers["X-Next-Offset"]}).text == ""
    )
    assert 'sdl_job_runs{job_name="j",state="SUCCEEDED"} 1.0' in api.get("/metrics", headers=reader).text
    assert api.put("/api/jobs/j/schedule", json={"interval": "1h"}).json()["isRescheduled"]
    runner.await_states("SUCCEEDED", "SUCCEEDED")
    assert api.post("/api/jobs/j/disable").json()["nextFireTimes"] == []
    port = instance.url.rpartition(":")[2]
    assert "cannot listen on" in runner.workspace.sdl("serve", "--port", port).output
