"""What is made of the reports of runs."""

import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sdl.jobs.site import Site
from sdl.run.watch.details import details_of
from sdl.run.watch.history import History, Wanted
from sdl.run.watch.reports import KEY_FORMAT, past_runs
from sdl.run.watch.verdicts import records_of

CONFIG = """
dataObjects {
  src { type = CsvFileDataObject, path = in, schema = "id int", expectations = [{ type = CountExpectation, name = some, expectation = "> 1" }] }
  out { type = CsvFileDataObject, path = out, constraints = [{ name = small, expression = "id < 3" }], rejectsId = bad }
  bad { type = CsvFileDataObject, path = bad }
  end { type = CsvFileDataObject, path = end, constraints = [{ name = notTwo, expression = "id != 2" }] }
}
actions {
  a { type = CopyAction, inputId = src, outputId = out, expectations = [{ type = TransferRateExpectation, name = rate, expectation = "> 0.1" }] }
  b { type = CopyAction, inputId = out, outputId = end }
}
"""


@pytest.fixture
def history(workspace):
    workspace.config(CONFIG)
    workspace.write("in/a.csv", "id\n1\n2\n3\n")
    workspace.run(status=1)
    with closing(History(workspace.root / ".sdl")) as history:
        yield history


def latest(workspace):
    return next(past_runs(workspace.root / ".sdl"))


def whole_page(history, before=None, limit=50, **wanted):
    while (page := history.page(Wanted(**wanted), before, limit)).unread:
        pass
    return page


def test_pages_and_filters_among_many_runs(workspace, history):
    original, start = latest(workspace).report.folder, datetime(2020, 1, 1, tzinfo=UTC)
    keys = [f"{start + timedelta(hours=hours):{KEY_FORMAT}}" for hours in range(500)]
    for key in keys:
        workspace.write(f".sdl/runs/{key}/report", (original / "report").read_bytes())
    workspace.write(f".sdl/runs/{keys[0]}/report", "not JSON\n")

    pages = [whole_page(history, limit=200)]
    while pages[-1].older:
        pages.append(whole_page(history, pages[-1].older, 200))
    assert [run.key for page in pages for run in page.runs] == [original.name, *reversed(keys)]
    assert [whole_page(history, page.newer, 200).runs for page in pages[1:]] == [p.runs for p in pages[:-1]]
    assert pages[0].newer is None and pages[0].last_day == {"FAILED": 1}
    assert [run.key for run in whole_page(history, status="UNREADABLE").runs] == keys[:1]
    assert len(whole_page(history, text="NOTTWO", since=start, until=start + timedelta(days=1)).runs) == 23
    assert whole_page(history, text="%").runs == []

    workspace.run("ids:a", "--name", "other")
    assert whole_page(history).applications[-1] == "other"
    assert whole_page(history, application="other").runs[0].status == "SUCCEEDED"
    shutil.rmtree(latest(workspace).report.folder)
    shutil.rmtree(original)
    assert whole_page(history).runs[0].key == keys[-1]
    assert [report.key for report in history.runs_with("b", keys[2], 5)] == [keys[2], keys[1]]


def test_a_report_that_is_cut_anywhere_still_reads(workspace, history):
    file = latest(workspace).report.folder / "report"
    content, seen = file.read_bytes(), set()
    for length in range(content.index(b"\n") + 1, len(content), 23):
        file.write_bytes(content[:length])
        details = details_of(latest(workspace))
        assert details.run.status == "KILLED"
        seen.add(tuple(action.status for action in details.actions))
    assert {
        ("NOT_RUN", "NOT_RUN"),
        ("KILLED", "NOT_RUN"),
        ("SUCCEEDED", "KILLED"),
        ("SUCCEEDED", "FAILED"),
    } < seen


def test_a_resumed_run_tells_what_was_done_before(workspace, history):
    workspace.run("ids:.*", "--resume", status=1)
    details = details_of(latest(workspace))
    assert [action.status for action in details.actions] == ["DONE_BEFORE", "FAILED"]
    (error,) = details.errors
    assert '"id != 2"' in error.excerpt and error.during.startswith("exec of Action~b")


def test_verdicts_on_read_with_rejects_of_actions_and_of_new_rules(workspace, history):
    workspace.config(CONFIG.replace("notTwo", "renamed"))
    pipeline = Site(["feeds"]).load().pipeline

    def verdicts(id):
        records = records_of(history, pipeline.dag, pipeline.data_objects[id], 10)
        return {record.name: [(v.status, v.value) for v in record.verdicts] for record in records}

    assert verdicts("src") == {"some": [("PASSED", 3)]}
    assert verdicts("out") == {
        "small": [("WARNED", None)],
        "rate": [("PASSED", pytest.approx(2 / 3, abs=0.001))],
    }
    assert verdicts("end") == {"renamed": []}
