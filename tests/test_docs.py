"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts/reference.py"))["page"]()
    assert page == (ROOT / "docs/reference.md").read_text(), "run scripts/generate.sh"


def test_the_config_example(workspace):
    workspace.config(blocks("config.md", "hocon")[0])
    workspace.write("incoming/orders/a.csv", "id\n1\n")
    workspace.run("orders")
    assert workspace.rows("int-orders") == [("1",)]


def test_the_example_of_a_secret_provider(workspace):
    workspace.write("feeds/vault.py", blocks("config.md", "python")[0])
    workspace.config(blocks("config.md", "hocon")[1] + "actions {}")
    workspace.write("mounted-secrets/customer", "acme\n")
    workspace.write("incoming/acme/a.csv", "id\n1\n")
    assert workspace.rows("deliveries") == [("1",)]


def test_the_python_example(workspace):
    workspace.sdl("new", ".")
    names = {}
    exec(blocks("running.md", "python")[0], names)
    assert names["distances"].num_rows == 5


def test_the_example_of_team_rules(workspace):
    workspace.sdl("new", ".")
    outcome = workspace.sdl("lint", "feeds", "--schema", str(ROOT / "docs/examples/team-rules.json"))
    assert (
        outcome.stdout.count("Every action has a metadata.description.") == outcome.stdout.count("error:") > 0
    )
