"""Retakes the README's picture of the web UI. Needs the extra `test`, and Chromium."""

import logging
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.web_ui import shop  # noqa: E402
from tests.web_ui.browser import chromium  # noqa: E402
from tests.web_ui.conftest import Lake, token_of  # noqa: E402


def main() -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        shop.build(Path(folder), runs=12)
        lake = Lake(Path(folder))
        try:
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.goto(f"{lake.service.url}/#token={token_of(lake)}")
            page.locator(".row-link").first.click()
            page.locator(".view[style] [data-tone=bad]").wait_for()
            page.mouse.move(0, 0)
            assert folder not in page.inner_text("body")
            page.screenshot(path=ROOT / "docs/images/run.png", full_page=True)
        finally:
            lake.service.stop()


if __name__ == "__main__":
    main()
