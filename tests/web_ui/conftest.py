import json
import shutil

import pytest

from sdl.config import masking
from tests.conftest import Workspace
from tests.jobs.conftest import Instance, runner  # noqa: F401
from tests.web_ui import browser as browsers
from tests.web_ui import shop
from tests.web_ui.moves import go, settle

PATIENCE_MS = 60_000


class Lake:
    """The shop, served."""

    def __init__(self, root):
        self.root, self.instances, self.workspace = root, [], Workspace(root)
        self.service = Instance(self)
        self.api = self.service.api

    def get(self, route, **query):
        response = self.api.get(f"/api/{route}", params=query)
        assert response.status_code == 200, response.text
        return response.json()


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Tests only read from it."""
    root = tmp_path_factory.mktemp("shop")
    masking.forget()  # The fixture that does so for each test comes after this one.
    shop.build(root, runs=3)
    lake = Lake(root)
    yield lake
    lake.service.stop()
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def browser():
    if not browsers.PROGRAM:
        pytest.skip("Chromium is not installed")
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=PATIENCE_MS)
    with browsers.chromium() as browser:
        yield browser


def token_of(site, role="operator"):
    return json.loads((site.root / ".sdl/jobs/tokens.json").read_text())[role]


@pytest.fixture
def visit(browser):
    """Opens a page as a user with that role. Any error of a script, or a breach of the policy, fails the test."""
    context, troubles = browser.new_context(viewport={"width": 1280, "height": 800}), []
    context.set_default_timeout(PATIENCE_MS)

    def visit(site, place="runs", role="operator"):
        page, url = context.new_page(), site.instances[-1].url
        page.on("pageerror", lambda error: troubles.append(error.stack))
        page.on("console", lambda said: "Failed to load" in said.text or troubles.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(url) or troubles.append(sent.url))
        page.goto(f"{url}/#token={token_of(site, role)}" if role else f"{url}/#/{place}")
        settle(page)
        if role:
            # As under the mouse, so that a toast waits to be read.
            page.locator(".toasts").evaluate("toasts => { toasts.style.animationPlayState = 'paused' }")
            if place != "runs":
                go(page, place)
        return page

    yield visit
    context.close()
    assert troubles == []
