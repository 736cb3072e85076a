"""Whatever edits have led to a text, the editor finds in it what `sdl lint` does."""

import re
import tempfile
from contextlib import chdir
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sdl.config import masking
from sdl.config.diagnostics import as_dict
from sdl.config.files import read_config
from sdl.hocon import Array, Object, parse, resolve
from sdl.hocon.resolutions import Resolutions
from sdl.hocon.reuse import KnownFields
from sdl.lsp.project import Project, Setup
from sdl.run.pipeline import lint
from sdl.source import Source
from tests.lsp.shop import ACTIONS, FILES, OBJECTS, PROD, QUERY, SHARED

TABLES = "feeds/tables.conf"
START = {
    **FILES,
    TABLES: """\
global { sparkOptions { a = b } }
connections.lake { type = HadoopFileConnection, pathPrefix = "lake" }
dataObjects.copy {
  type = CsvFileDataObject, connectionId = lake, path = totals
  schema = "ddlFile#sql/copy.ddl"
}
actions.copy { type = CopyAction, inputId = totals, outputId = copy }
actions.copy.metadata.tags += ${lake.root}
""",
    "sql/copy.ddl": "id int, total double",
}
WORDS = [
    *("", "\n", "\n\n  ", " ", "{", "}", "\n}\n", "[", "]", '"', '"""', ",", "#", "=", "+=", ".", "x", "😀", "\r\n"),
    *("orders", "totals", "scans", "lake", "data", "id", "null", "${lake.root}", "${?nothing}", "${actions.clean}", "~{id}"),
    *("RawFileDataObject", "\npartitions = [id]\n", "\nsaveMode = Merge\n", '\ninclude "../shared/variables.conf"\n'),
]  # fmt: skip
EDITS = st.tuples(
    st.sampled_from(
        [ACTIONS, OBJECTS, TABLES, ACTIONS, OBJECTS, TABLES, SHARED, QUERY, PROD, "sql/copy.ddl"]
    ),
    st.sampled_from(["word", "word", "insert", "drop line", "copy line", "restore", "restore all"]),
    st.randoms(use_true_random=True),
    st.booleans(),
)


def _edited(text, how, random):
    if how in ("drop line", "copy line"):
        lines = text.splitlines(keepends=True) or [""]
        line = random.randrange(len(lines))
        lines.insert(random.randrange(len(lines)), lines[line]) if how == "copy line" else lines.pop(line)
        return "".join(lines)
    start, end = random.choice([word.span() for word in re.finditer(r"[\w-]+|\S|\Z", text)])
    return text[:start] + random.choice(WORDS) + text[start if how == "insert" else end :]


def _save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _project(folder, env=None):
    _save(folder, START)
    return Project(Setup(folder, ("feeds",), env), {})


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(EDITS, min_size=6, max_size=6), st.sampled_from([None, "prod"]))
def test_the_problems_are_those_of_lint(edits, env):
    with tempfile.TemporaryDirectory() as name:
        folder, texts = Path(name).resolve(), dict(START)
        project = _project(folder, env)
        assert project.problems() == []
        for file, how, random, is_typed in edits:
            names = {"restore": [file], "restore all": list(START)}.get(how)
            changes = {n: START[n] for n in names} if names else {file: _edited(texts[file], how, random)}
            texts |= changes
            _save(folder, changes)
            for name, text in changes.items():
                project.edit(str(folder / name), text if is_typed else None)
            project.refresh()
            found = list(map(as_dict, project.problems()))
            masking.forget()
            with chdir(folder):
                assert found == list(map(as_dict, lint(read_config(["feeds"], env))))


def _placed(value):
    """With where each key and value was typed."""
    if isinstance(value, Object):
        return [(key, value.key_span(key).in_file()[1:], _placed(item)) for key, item in value.fields.items()]
    return (
        [_placed(item) for item in value.items]
        if isinstance(value, Array)
        else (value.plain(), value.span.in_file()[1:])
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True))
def test_the_values_are_those_of_a_first_reading(random):
    known, kept = KnownFields(), Resolutions()
    text = start = "\n".join(START[name] for name in (SHARED, OBJECTS, ACTIONS, TABLES, PROD))
    for _ in range(6):
        source, env = Source("a.conf", text), {"nothing": "set"}
        again = resolve([parse(source, None, known.parser)], env, kept)
        first = resolve([parse(source)], env)
        assert list(map(str, again.errors)) == list(map(str, first.errors))
        assert _placed(again.root) == _placed(first.root)
        text = _edited(
            random.choice([text, text, start]),
            random.choice(["word", "insert", "drop line", "copy line"]),
            random,
        )


def test_an_edit_rereads_only_what_it_touches(tmp_path):
    project = _project(tmp_path)

    def reread(name, text):
        assert project.problems() == []
        before = dict(project.memory.readings)
        project.edit(str(tmp_path / name), text)
        assert project.problems() == []
        return {label for label, reading in project.memory.readings.items() if reading is not before[label]}

    assert reread(OBJECTS, "# moved\n" + START[OBJECTS]) == set()
    assert reread(ACTIONS, START[ACTIONS].replace("id, amount", "id,  amount")) == {"Action~clean"}
    assert reread(QUERY, START[QUERY] + "\n") == {"Action~sum-up"}
    users = {"DataObject~raw-orders", "DataObject~orders", "Action~copy"}
    assert reread(SHARED, START[SHARED].replace("= data", "= other")) == users
