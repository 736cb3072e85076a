"""What holds for every page of the manual. An example that needs data of its own runs in its feature's tests."""

import re
import runpy
import shlex
import tomllib

import pytest
from typer.main import get_command

from sdl.cli.app import app
from tests.manual import PAGES, ROOT, blocks, save_modules, text

ERROR_IN_THE_EXAMPLE = re.compile(r"(feeds/(?:compute|download)\.conf):(\d+):.*\n +\d+ \| (.*)")


def pages_with(pattern):
    return pytest.mark.parametrize("page", [page for page in PAGES if re.search(pattern, text(page))])


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pages_with(r"\]\(")
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(PAGES[page])))
    for file, anchor in set(links):
        target = PAGES[page].parent / (file or page)
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page_and_extra():
    readme = text("README.md")
    assert [page for page in PAGES if f"docs/{page}" not in readme] == ["README.md"]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {extra for extra in extras if f"`{extra}`" not in readme} == {"test", "dev"}


def test_the_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts/reference.py"))["page"]()
    assert page == text("reference.md"), "run scripts/generate.sh"


def test_the_commands_and_their_flags_exist():
    root = get_command(app)
    for page in PAGES:
        for line in re.findall(r"(?:^|[`(]|\$ |bin/)sdl ([a-z][^`#)\n]*)", text(page), re.MULTILINE):
            command, words = root, line.split()
            while hasattr(command, "commands") and words and not words[0].startswith("-"):
                assert words[0] in command.commands, f"{page}: sdl {line}"
                command = command.commands[words.pop(0)]
            flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
            assert {word for word in words if word.startswith("-")} <= flags, f"{page}: sdl {line}"


def add_examples(workspace, page):
    """Gives the flags for each config block: added to those before it, and to the example project."""
    workspace.sdl("new", ".")
    save_modules(workspace, page)
    configs = blocks(page, "hocon")
    for count in range(1, len(configs) + 1):
        workspace.write("envConfig/manual.conf", "\n".join(configs[:count]))
        yield "--env", "manual"


@pages_with("```hocon")
def test_each_config_is_valid(workspace, page):
    for flags in add_examples(workspace, page):
        assert workspace.sdl("lint", *flags).output == "The config is valid.\n"


@pytest.mark.parametrize("page", ["recovery.md", "running.md", "transformers.md"])
def test_each_change_to_the_example_project_runs(workspace, monkeypatch, page):
    monkeypatch.setenv("COLUMN_KEY", "0123456789abcdef")
    for flags in add_examples(workspace, page):
        workspace.run("ids:.*,-feeds:history", *flags)


@pages_with(ERROR_IN_THE_EXAMPLE)
def test_an_error_in_the_example_project_reads_as_shown(workspace, page):
    workspace.sdl("new", ".")
    (shown,) = filter(ERROR_IN_THE_EXAMPLE.match, blocks(page, "text"))
    file, number, line = ERROR_IN_THE_EXAMPLE.match(shown).groups()
    lines = (workspace.root / file).read_text().split("\n")
    lines[int(number) - 1] = line
    workspace.write(file, "\n".join(lines))
    assert shown in workspace.sdl("run", "--feed-sel", "download,compute").output


def test_the_readmes_own_project(workspace, monkeypatch):
    for line in re.findall(r"^(?:sdl|cd) [^#\n]*", "".join(blocks("README.md", "sh")), re.MULTILINE):
        program, *arguments = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        else:
            outcome = workspace.sdl(*arguments)
            assert outcome.status == 0, outcome.output
    assert "Lyon Bron Airport" in outcome.stdout


def test_the_config_example(workspace):
    workspace.config(blocks("config.md", "hocon")[0])
    workspace.write("incoming/orders/a.csv", "id\n1\n")
    workspace.run("orders")
    assert workspace.rows("int-orders") == [("1",)]


def test_the_example_of_a_secret_provider(workspace):
    save_modules(workspace, "config.md")
    workspace.config(blocks("config.md", "hocon")[1] + "actions {}")
    workspace.write("mounted-secrets/customer", "acme\n")
    workspace.write("incoming/acme/a.csv", "id\n1\n")
    assert workspace.rows("deliveries") == [("1",)]


def test_the_examples_of_file_formats(workspace):
    workspace.config("".join(blocks("file-formats.md", "hocon")) + "actions {}")
    workspace.write("data/orders/may.csv", "id;day;amount\nä;31.05.2024;1,5\n".encode("cp1252"))
    assert workspace.sdl("show", "orders", "--format", "csv").stdout == "id,day,amount\nä,2024-05-31,1.50\n"
    workspace.write("data/deliveries/a.csv", "name,id\nAnn,1\nBo,x\n")
    assert {row[1:3] for row in workspace.rows("deliveries")} == {("Ann", None), ("Bo", "Bo,x")}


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
