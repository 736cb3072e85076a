"""Reads the manual, so that tests run what it shows."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text(page):
    return PAGES[page].read_text()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def save_modules(workspace, page):
    """Writes the page's Python blocks to the files that their first lines name."""
    modules = {}
    for block in blocks(page, "python"):
        if name := re.match(r"# (\S+\.py)\n", block):
            modules[name[1]] = modules.get(name[1], "") + block
    for name, code in modules.items():
        workspace.write(name, code)
