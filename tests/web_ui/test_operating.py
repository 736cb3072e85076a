"""An operator steers real jobs through the browser."""

from playwright.sync_api import expect

from tests.jobs.conftest import GATED, until
from tests.web_ui.moves import follow, go, leaving, refresh
from tests.web_ui.shop import MARKUP

JOB = 'jobs.j { feedSel = main, parameters { who = nobody, where = here }, schedule.cron = "0 0 29 2 *" }\n'


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_a_run_is_started_followed_live_cancelled_and_abandoned(runner, visit):
    runner.config(GATED + JOB)
    runner.serve()
    page = visit(runner)
    expect(page.locator("main")).to_contain_text("Nothing has run yet")
    with leaving(page):
        page.keyboard.type("gj")
    press(page, "Run")
    page.get_by_label("who").fill(MARKUP)
    press(page, "Run now")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_focused()
    follow(page.locator(".toast a"))
    expect(page.locator(".facts")).to_contain_text(f"who={MARKUP}")
    assert runner.jobs("history")[0]["parameters"] == {"who": MARKUP}

    runner.worker()
    follow(page.get_by_role("link", name="Open the report"))
    expect(page.get_by_label("Action~export: Running")).to_be_visible()
    expect(page.get_by_label("Action~load: Succeeded")).to_be_visible()
    page.get_by_role("tab", name="Log").click()
    expect(page.get_by_role("log")).to_contain_text("export[CopyAction]: Exec started")
    press(page, "Cancel")
    press(page, "Cancel the run")
    expect(page.locator(".title")).to_contain_text("Cancelled")
    expect(page.get_by_role("log")).to_contain_text("Exec cancelled")

    go(page, "jobs/j")
    press(page, "Abandon")
    press(page, "Abandon the run")
    expect(page.get_by_role("status").filter(has_text="abandoned")).to_be_visible()
    assert "no unfinished run" in runner.jobs("abandon", "j", status=2)


def test_the_schedule_a_reset_and_the_banners(runner, visit):
    runner.config(JOB + "actions.load.executionMode.type = DataObjectStateIncrementalMode")
    service = runner.serve()
    page = visit(runner, "jobs/j")
    page.get_by_role("switch").click()
    expect(page.locator(".title")).to_contain_text("Disabled")
    expect(page.get_by_role("switch")).to_be_focused()

    press(page, "Reschedule")
    page.get_by_label("Cron expression").fill("0 25 * * *")
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("25")
    page.get_by_label("Cron expression").fill("0 0 29 2 *")
    page.get_by_label("Or an interval").fill("2h")
    press(page, "Save")
    expect(page.locator("main")).to_contain_text("every 2h")
    press(page, "Return to the configured schedule")
    expect(page.locator("main")).to_contain_text("0 0 29 2 * in UTC")
    page.get_by_role("switch").click()
    expect(page.locator("main")).to_contain_text("Next times")

    press(page, "Reset")
    page.get_by_label("Type j to confirm").fill("yes")
    press(page, "Reset the job")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("confirm it with the job's name")
    assert runner.states() == []
    page.get_by_label("Type j to confirm").fill("j")
    press(page, "Reset the job")
    expect(page.locator("tbody tr")).to_contain_text("Reset")

    catalog = visit(runner, "catalog")
    expect(catalog.locator("main")).to_contain_text("3 data objects")
    runner.config(JOB + "dataObjects.new { type = CsvFileDataObject, path = new }")
    until(lambda: "in force" in service.log)
    refresh(catalog)
    expect(catalog.locator("main")).to_contain_text("4 data objects")
    catalog.close()

    runner.config(JOB + 'jobs.k.feedSell = "<b>"')
    until(lambda: "feedSell" in service.log)
    refresh(page)
    expect(page.locator(".banners")).to_contain_text("feedSell")
    service.stop()
    refresh(page)
    expect(page.locator(".banners")).to_contain_text("No connection")
    expect(page.locator("main")).to_contain_text("0 0 29 2 *")
