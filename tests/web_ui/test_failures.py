"""Each failure of a job is in the history of runs, be there a report or not."""

from playwright.sync_api import expect

from tests.jobs.conftest import until
from tests.web_ui.moves import follow, go

SOURCES = """
import pathlib, time
import sdl

class Stuck(sdl.RowSource):
    def read_rows(self):
        print("\\x1b[31m<b>reading</b>\\x1b[0m")
        pathlib.Path("reading").touch()
        time.sleep(300)
"""
JOBS = """
dataObjects.stuck.type = sources.Stuck
dataObjects.more { type = CsvFileDataObject, path = more }
dataObjects.gone { type = CsvFileDataObject, path = gone }
actions.hang { type = CopyAction, inputId = stuck, outputId = more }
actions.miss { type = CopyAction, inputId = gone, outputId = more }
jobs {
  early { feedSel = main, partitionValuesExpression = "array(map('dt', ''))" }
  broken.feedSel = "ids:miss"
  hanging.feedSel = "ids:hang"
  profiles.profileIds = [copy]
  all.steps = [profiles]
}
"""


def test_failures_with_and_without_a_report_are_listed_once_and_explained(runner, visit):
    runner.workspace.write("sources.py", SOURCES)
    runner.config(JOBS)
    service = runner.serve()

    def listed(**query):
        while (answer := service.api.get("/api/runs", params=query).json())["unread"]:
            pass
        return answer

    page = visit(runner, "runs?status=FAILED")
    for job in ("early", "broken", "all"):
        runner.jobs("submit", job)
    runner.await_states(*["FAILED"] * 4)
    whole = listed()
    assert sorted((run["application"], bool(run["entry"])) for run in whole["runs"]) == [
        ("all", True),
        ("broken", False),
        ("early", True),
        ("profiles", True),
    ]
    assert whole["lastDay"] == {"FAILED": 4} and len(whole["applications"]) == 4
    assert listed(before=listed(limit=1)["older"])["runs"] == whole["runs"][1:]
    assert [run["job"] for run in listed(text="no partition values")["runs"]] == ["early"]

    expect(page.locator(".row-link")).to_have_text([run["application"] for run in whole["runs"]])
    follow(page.get_by_role("link", name="all", exact=True))
    expect(page.locator(".problem")).to_contain_text("its step profiles has failed")
    follow(page.get_by_role("link", name="profiles", exact=True))
    expect(page.get_by_role("log")).to_contain_text("(DataObject~copy) there is no data")
    expect(page.get_by_role("link", name="all, entry 3")).to_be_visible()

    entry = runner.jobs("submit", "hanging")["id"]
    until((runner.root / "reading").exists)
    (running,) = listed(status="RUNNING")["runs"]
    assert running["phase"] == "Init"
    go(page, f"runs/{running['key']}")
    follow(page.get_by_role("link", name=f"Submission, entry {entry}"))
    expect(page.locator(".line").last).to_have_text("<b>reading</b>")

    runner.jobs("cancel", entry)
    runner.await_states(*["FAILED"] * 4, "CANCELLED")
    assert [run["entry"] for run in listed(application="hanging")["runs"]] == [None]
    # As after a timeout, of which the report knows only that the run was cancelled.
    runner.sql(f"update sdl_job_runs set state = 'FAILED', message = 'timeout' where id = {entry}")
    assert [run["entry"] for run in listed(status="FAILED", text="timeout")["runs"]] == [entry]
