"""The routes behind the UI, the links that sign in, and the profile job."""

import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from tests.jobs.conftest import until
from tests.web_ui.conftest import token_of

STUCK = """
import os, pathlib, time
import sdl

class Stuck(sdl.RowSource):
    def read_rows(self):
        pathlib.Path(f"reader-{os.getpid()}").touch()
        time.sleep(300)
"""


def test_the_files_need_no_token_and_no_reply_may_be_framed_or_shared(lake):
    with httpx.Client(base_url=lake.service.url, trust_env=False) as anybody:
        for path, status in {
            "/": 200,
            "/ui/main.js": 200,
            "/api/runs": 401,
            "/ui/%2e%2e/app.py": 404,
        }.items():
            response = anybody.get(path)
            assert response.status_code == status
            assert {"default-src 'none'", "frame-ancestors 'none'"} < set(
                response.headers["content-security-policy"].split("; ")
            )
        asking = {"Origin": "http://localhost:1", "Access-Control-Request-Method": "POST"}
        assert (
            "access-control-allow-origin"
            not in anybody.options("/api/jobs/crm/submit", headers=asking).headers
        )
    assert lake.api.get("/api/runs").headers["cache-control"] == "no-store"
    assert lake.api.get("/api/runs/%2e%2e/log").status_code == 404


def test_quality_has_a_verdict_for_each_run(lake):
    (rule,) = lake.get("objects/revenue/quality")
    assert [verdict["status"] for verdict in rule["verdicts"]] == ["FAILED", "PASSED", "PASSED"]


def test_lineage_follows_a_table_only_so_far(lake):
    diagram = lake.get("catalog/graph", label="DataObject~orders", steps=2)
    assert {box["id"] for box in diagram["boxes"]} == {
        "raw-orders",
        "load-orders",
        "orders",
        "join-sales",
        "sales",
    }


def test_the_service_never_loads_an_engine(lake):
    assert lake.get("objects/markets/preview", limit=2)["hasMore"]
    assert not any("duckdb" in part.path for part in psutil.Process(lake.service.process.pid).memory_maps())


def test_previews_are_bounded_in_number_and_time(runner):
    runner.workspace.write("stuck.py", STUCK)
    runner.config("dataObjects.stuck.type = stuck.Stuck\nglobal.runner.previewTimeout = 1h")
    service = runner.serve()

    def preview():
        return service.api.get("/api/objects/stuck/preview")

    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(preview) for _ in range(2)]
        until(lambda: len(list(runner.root.glob("reader-*"))) == 2 or waiting[0].done())
        assert preview().status_code == 429
        dying, other = (int(file.name.partition("-")[2]) for file in runner.root.glob("reader-*"))
        psutil.Process(dying).kill()
        answer = until(lambda: next(filter(lambda call: call.done(), waiting), None)).result()
        assert "has died" in answer.text

        runner.config("dataObjects.stuck.type = stuck.Stuck\nglobal.runner.previewTimeout = 100ms")
        until(lambda: "in force" in service.log)
        assert "no answer within 0.1 s" in preview().text
        service.stop()
    assert not psutil.pid_exists(other) and "Traceback" not in service.log


def test_only_a_terminal_gets_the_link(runner):
    runner.config("")
    assert "start sdl serve first" in runner.jobs("token", "--url", status=2)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "sdl", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal) as service, open(screen) as lines:
        os.close(terminal)
        try:
            link = next(line for line in lines if "Open" in line).split()[-1]
        finally:
            service.terminate()
        assert service.wait(60) == 0
    assert link.endswith(f"/#token={token_of(runner)}")
    assert runner.workspace.sdl("jobs", "token", "--url").stdout == f"{link}\n"


def test_a_profile_job_takes_what_it_can(runner):
    runner.config("jobs.p.profileIds = [out, src]\nglobal.runner.typePools.profile = 1")
    assert "warning" not in runner.workspace.sdl("lint").output
    assert "nothing to reset" in runner.jobs("reset", "p", "--yes", status=2)
    runner.serve()
    assert "(DataObject~out) there is no data" in runner.jobs("submit", "p", "--wait", status=1)["message"]
    assert "src: 2 rows" in runner.workspace.sdl("profile", "src", "--stored").stdout
    runner.workspace.run("main")
    assert runner.jobs("submit", "p", "--wait")["message"] == "PROFILED=2"


def test_a_profile_job_is_nothing_else(runner):
    runner.config(
        "jobs.a { profileIds = [src], feedSel = main }\njobs.b.profileIds = [scr]\njobs.c.profileIds = []"
    )
    first, second, third = runner.workspace.problems()
    assert "cannot have this" in first and 'did you mean "src"' in second and "at least one" in third
