"""The UI in a real browser, on a lake with a past."""

import re
from datetime import datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect

from tests.web_ui.conftest import token_of
from tests.web_ui.moves import follow, go, leaving, refresh, settle
from tests.web_ui.shop import MARKUP


def rows(page):
    return page.locator("main tbody tr")


def test_signing_in_keeps_the_deep_link_and_leaves_no_token_in_the_address(lake, visit):
    page = visit(lake, "objects/orders?tab=quality", role=None)
    page.get_by_label("Token").fill("not the one ☃")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    page.get_by_label("Token").fill(f" {token_of(lake)} ")
    page.keyboard.press("Enter")
    expect(rows(page).filter(has_text="noNote")).to_contain_text("Warned")
    expect(rows(page).filter(has_text="positive")).to_contain_text("Passed")

    page.goto(f"{lake.service.url}/#token=a-link-from-somebody-else")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    assert "token" not in page.url and page.context.cookies() == []
    page.get_by_label("Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_the_morning_after_a_failure_by_keyboard(lake, visit):
    page = visit(lake)
    expect(rows(page)).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("plausible")
    expect(rows(page)).to_have_count(1)
    page.keyboard.press("ArrowDown")
    with leaving(page):
        page.keyboard.press("Enter")

    cause = page.locator(".problem").first
    expect(cause).to_contain_text(
        re.compile(r'Root cause.*"plausible" fails for 1 of.*app.conf:\d+.*total < 100000', re.S)
    )
    expect(page.locator(".lane.phase")).to_have_text(
        [re.compile(name) for name in ("Prepare", "Init", "Exec")]
    )
    expect(page.locator(".node[data-tone=good]")).to_have_count(4)
    page.get_by_label("Action~sum-revenue: Failed").focus()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".panel")).to_contain_text("sum-revenue did not succeed")
    page.reload()
    settle(page)
    expect(page.locator(".panel .trend").first.locator(".bars a")).to_have_count(3)
    page.keyboard.press("Escape")
    expect(page.locator(".panel")).to_be_hidden()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.get_by_label("Close the panel").press("Enter")
    expect(page.locator(".lane .row-link").first).to_be_focused()

    page.get_by_role("tab", name="Metrics").click()
    expect(rows(page).filter(has_text="load-orders")).to_contain_text("noNote 0.1")
    page.get_by_role("tab", name="Log").click()
    page.get_by_label("Level").select_option("problems")
    expect(page.get_by_role("log")).to_contain_text("Exec failed")
    expect(page.get_by_role("log")).not_to_contain_text("Prepare started")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").click()
    assert saved.value.path().read_bytes() == max(lake.root.glob(".sdl/runs/2*/run.log")).read_bytes()
    page.go_back()
    expect(page.get_by_label("Search names and errors")).to_have_value("plausible")


def test_the_catalog_masks_what_is_sensitive_and_shows_markup_as_text(lake, visit):
    page = visit(lake, "catalog?text=email")
    expect(page.locator(".row-link")).to_have_text(["customers", "raw-customers"])
    follow(page.get_by_role("link", name="customers", exact=True))
    expect(rows(page).filter(has_text="email")).to_contain_text("sensitive")
    page.get_by_role("tab", name="Preview").click()
    expect(rows(page)).to_have_count(100)
    expect(rows(page).first).to_contain_text("***")
    assert "example.com" not in page.content()

    go(page, "objects/sales?tab=lineage")
    page.get_by_label("Column", exact=True).select_option("amount")
    settle(page)
    follow(page.get_by_label("revenue.total"))
    expect(rows(page).filter(has_text="sum-revenue").first).to_contain_text("computed")
    follow(page.get_by_label("Action~export"))
    expect(rows(page)).to_contain_text(["Cancelled", "Succeeded", "Succeeded"])

    go(page, "objects/orders?tab=profile")
    page.get_by_role("button", name="Take a profile").click()
    expect(page.locator(".profile").filter(has_text="note").locator(".histogram")).to_contain_text(MARKUP)
    assert page.locator("main img, main b").count() == 0
    page.clock.set_fixed_time(datetime.now() + timedelta(hours=3))
    refresh(page)
    expect(page.locator("main")).to_contain_text("profiled 3 h ago")


def test_a_link_alone_opens_no_connection(lake, visit):
    page, asked = visit(lake), []
    page.on("request", lambda request: asked.append(request.url))
    go(page, "objects/orders?tab=preview")
    button = page.get_by_role("button", name="Show the first rows")
    expect(button).to_be_visible()
    assert not any("preview" in url for url in asked)
    button.press("Enter")
    expect(rows(page)).to_have_count(100)
    page.keyboard.press("Tab")
    expect(page.get_by_label("Rows", exact=True)).to_be_focused()


def test_wrong_addresses_and_narrow_dark_windows(lake, visit):
    page = visit(lake, "objects/ordres")
    expect(page.get_by_role("alert")).to_contain_text('did you mean "orders"')
    key = lake.get("runs")["runs"][0]["key"]
    page.set_viewport_size({"width": 380, "height": 700})
    for place, text in {
        "runs/20200101-000000-000000": "there is no report",
        "nowhere/%": "no such page",
        "runs?status=KILLED": "No run matches",
        f"runs/{key}": "CsvFile",
        "jobs/nightly": "Nothing has been queued",
        "catalog?tab=graph": "rank-markets",
    }.items():
        go(page, place)
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place
    light = page.evaluate("getComputedStyle(document.body).color")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator(".bar")).not_to_have_css("color", light)


def test_a_reader_has_no_buttons_that_change_anything(lake, visit):
    page = visit(lake, "jobs", role="reader")
    expect(rows(page)).to_have_count(3)
    assert page.locator("main button").count() == 0
    follow(rows(page).first.get_by_text("Idle"))
    expect(page.locator("main")).to_contain_text("30 2 29 2 *")
    assert page.locator("main button").count() == 0
    go(page, "objects/sales?tab=profile")
    expect(page.locator("main")).to_contain_text("no profile yet")
    assert page.locator("[role=tabpanel] button").count() == 0


ASKING = """async ([url, token]) => {
  const outcome = (route, options) => fetch(url + route, options).then((reply) => reply.status, () => "refused");
  const headers = { Authorization: `Bearer ${token}` };
  return [
    await outcome("/api/jobs"),
    await outcome("/api/jobs", { headers }),
    await outcome("/api/jobs/crm/submit", { method: "POST", headers }),
    await outcome("/api/jobs/crm/submit", { method: "POST", mode: "no-cors", credentials: "include" }),
  ];
}"""


def test_a_page_of_another_origin_can_neither_act_nor_read_nor_frame(lake, visit, tmp_path):
    url, context = lake.service.url, visit(lake).context
    form = f'<form method=post action="{url}/api/jobs/crm/submit"><button>Go</button></form>'
    (tmp_path / "index.html").write_text(f'<iframe src="{url}/#/jobs"></iframe>{form}')
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        try:
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{other.server_port}/")
        finally:
            other.shutdown()
    assert not page.frames[1].url.startswith(url)
    assert page.evaluate(ASKING, [url, token_of(lake)]) == ["refused"] * 4
    with page.expect_response(lambda response: response.request.is_navigation_request()) as posted:
        page.get_by_role("button").click()
    assert posted.value.status == 401 and lake.get("history") == []
