import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.hocon import Invalid, parse, parse_file, resolve
from sdl.source import Source


def read(text, name="a.conf"):
    return resolve([parse(Source(name, text))], {})


@pytest.mark.parametrize(
    ("mistake", "place", "words"),
    [
        ("url = https://user:hunter2@example.com/x", "3:16", "URL in double quotes"),
        ("auth { url = https://hunter2 }", "3:23", "URL in double quotes"),
        ("path = /hunter2/~{id}", "3:22", '"~{id}"'),
        (r"path = C:\hunter2\new", "3:13", "Windows path"),
        (r'path = "C:\hunter2"', "3:15", "backslash"),
        ("ids:\n      - a\n      - hunter2\n      - c", "5:7", "YAML"),
        ("password = hunter2!x", "3:23", "double quotes"),
        ('password = "hunter2', "3:16", "never closed"),
        ('auth { password = "hunter2 }', "3:23", "never closed"),
        ('code = "select a,\n      hunter2 from t where x = 1"', "3:12", "triple quotes"),
        ('code = """select a,\n      hunter2', "3:12", '""" is never closed'),
        ("table { db = hunter2 name = x }", "3:31", "between two fields"),
        ("table { db = x } hunter2", "3:22", "cannot follow"),
        ("table {\n      db = x", "3:11", "'{' is never closed"),
        ("ids = [a, b\n    next = c", "3:11", "'[' is never closed"),
        ("steps = [{ type = A ]", "3:14", "'{' is never closed"),
        ("steps = [\n      type = A\n      code = b\n    ]", "4:12", "needs braces"),
        ("x = 1\n    }", "4:5", "closes nothing"),
        ("table\n      db = x\n    }", "3:5", "has no value"),
        ("hunter2", "3:5", "has no value"),
        ("name =\n    next = c", "3:5", "has no value"),
        ("db = ${env.db", "3:10", "${path.to.key}"),
        ("db = ${objects.latr.type}", "3:10", 'did you mean "later"?'),
        ('include url("http://localhost/hunter2")', "3:5", "never a URL"),
        ('include "https://localhost/hunter2"', "3:5", "never a URL"),
        ('include classpath("x.conf")', "3:5", "no Java classpath"),
    ],
)
def test_one_mistake_gives_one_error_and_reading_goes_on(mistake, place, words):
    result = read(f'objects {{\n  first {{\n    {mistake}\n  }}\n  later {{\n    type = """T"""\n  }}\n}}\n')

    (error,) = result.errors
    assert str(error.span) == f"a.conf:{place}"
    assert words in str(error)
    assert "hunter2" not in str(error)
    assert result.root.plain()["objects"]["later"] == {"type": "T"}


def test_separate_mistakes_are_all_reported():
    result = read("a = x@y\nb = http://x\nc = ${nope}\nd = 1")
    assert [str(error.span) for error in result.errors] == ["a.conf:1:6", "a.conf:2:9", "a.conf:3:5"]
    assert isinstance(result.root.fields["a"], Invalid)


@pytest.mark.parametrize(
    "template", ["t { x = ${nope} }", "t { x = a@b }", "t = @", "renamed { x = 1 }", "t = ${t}"]
)
def test_a_broken_template_used_ten_times_is_one_error(template):
    uses = "".join(f"\na{n} = ${{t}} {{ y = ${{t.x}} }}" for n in range(10))
    assert len(read(template + uses).errors) == 1


def test_an_undefined_substitution_leaves_its_key_in_place():
    result = read("a = ${nope}")
    assert len(result.errors) == 1
    assert isinstance(result.root.fields["a"], Invalid)


def test_a_missing_file_is_not_followed_by_errors_about_its_keys(tmp_path):
    result = resolve([parse_file(tmp_path / "env.conf"), parse(Source("a", "a = ${env.db}"))], {})
    (error,) = result.errors
    assert "env.conf:1:1: the file cannot be read" in str(error)


def test_undecodable_bytes_are_pointed_at(tmp_path):
    (tmp_path / "a.conf").write_bytes("a = 1\ncity = Zürich".encode("latin-1"))
    (error,) = parse_file(tmp_path / "a.conf").errors
    assert "a.conf:2:9: the file is not valid UTF-8" in str(error)


def test_a_json_file_must_be_json():
    (error,) = read('{"a": 1,\n b: 2}', "a.json").errors
    assert str(error).startswith("a.json:2:2: not valid JSON")


PIECES = [*'ab.1 \n\n={}[],:"$\\#', '"""', "${a}", "${?b}", "${", "+=", "  ", "include ", "a = ", "b {"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["a.conf", "a.properties"])
)
def test_any_text_gives_values_and_errors_with_places(text, name):
    result = read(text, name)
    assert isinstance(result.root.plain(), dict)
    assert all(0 <= error.span.start <= len(text) for error in result.errors)
