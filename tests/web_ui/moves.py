"""Ways to another page that return once it is there.

After a click or a new address, the old page stays for a moment, and a locator would match it. The new one
then comes in parts, each of which moves the others from under the mouse.
"""

from contextlib import contextmanager


def settle(page):
    """A graph has a style once it has been fitted to the window."""
    page.locator("main > *").first.wait_for()
    page.locator("main .loading, main .view:not([style])").first.wait_for(state="detached")


@contextmanager
def leaving(page):
    old = page.locator("main > *").first.element_handle()
    yield
    old.wait_for_element_state("hidden")
    settle(page)


def go(page, place):
    with leaving(page):
        page.evaluate("place => { location.hash = place }", f"#/{place}")


def follow(link):
    with leaving(link.page):
        link.click()


def refresh(page):
    """As on coming back to the tab."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
