import pytest

from sdl.hocon import parse, parse_file, resolve
from sdl.hocon.document import MAX_FILE_BYTES, MAX_INCLUDE_DEPTH
from sdl.hocon.errors import MAX_DEPTH
from sdl.source import Source


def read(*texts):
    return resolve([parse(Source("a.conf", text)) for text in texts], {})


def chain(first, step, length):
    """Each key is `step`, with @ for the key before it."""
    return f"a0 = {first}\n" + "".join(
        f"a{n + 1} = {step.replace('@', f'${{a{n}}}')}\n" for n in range(length)
    )


REFUSED = {
    "lists": ("a = " + "[" * 10_000, "levels deep"),
    "objects": ("a {" * 10_000, "levels deep"),
    "appends": ("a += {" * 10_000, "levels deep"),
    "path": ("a." * 10_000 + "a = 1", "levels deep"),
    "nesting by substitution": (chain("1", "{ x = @ }", 1000), "levels deep"),
    "doubled text": (chain("x", "@@", 60), "expand to more"),
    "doubled list": (chain("[1]", "@ @", 60), "expand to more"),
    "shared lists": (chain("[]", "[@, @]", 60), "expand to more"),
    "shared objects": (chain("{}", "{ x = @, y = @ }", 60), "expand to more"),
    "doubled by itself": ("a = [1]\n" + "a = ${a} ${a}\n" * 60, "expand to more"),
    "many uses": (chain("[1]", "@ @", 15) + "all = [" + "${a15}," * 1000 + "]", "expand to more"),
}


@pytest.mark.parametrize(("text", "words"), REFUSED.values(), ids=REFUSED)
def test_is_refused(text, words):
    (error,) = read(text).errors
    assert words in error.message


def test_thousands_of_appends():
    assert read("".join(f"a += {n}\n" for n in range(5000))).root.plain() == {"a": list(range(5000))}


def test_a_long_chain_of_forward_references():
    lines = chain("1", "@", 5000).splitlines()
    assert read("\n".join(reversed(lines))).root.plain()["a5000"] == 1


def test_a_long_chain_of_texts_can_be_located():
    text = read(chain("x", "@y", 2000)).root.fields["a2000"]
    assert str(text.locate(0, 1)) == "a.conf:1:6"


def test_a_thousand_files():
    values = read("t.x = 1", *(f"d.a{n} = ${{t}} {{ y = {n} }}\nl += {n}" for n in range(1000))).root.plain()
    assert values["d"]["a999"] == {"x": 1, "y": 999}
    assert values["l"] == list(range(1000))


def test_the_deepest_allowed_input_fits_the_stack(tmp_path):
    for n in range(MAX_INCLUDE_DEPTH):
        (tmp_path / f"{n}.conf").write_text(f'include "{n + 1}"')
    levels = MAX_DEPTH - MAX_INCLUDE_DEPTH - 1
    (tmp_path / f"{MAX_INCLUDE_DEPTH}.conf").write_text('"a" = {' * levels + "}" * levels)
    result = resolve([parse_file(tmp_path / "0.conf")] * 2, {})
    assert result.errors == []
    assert str(result.root.plain()).count("a") == levels


def test_an_include_cycle_names_its_files(tmp_path):
    (tmp_path / "a.conf").write_text('include "b"')
    (tmp_path / "b.conf").write_text('include "a"')
    (error,) = parse_file(tmp_path / "a.conf").errors
    assert "a.conf -> b.conf -> a.conf" in error.message


@pytest.mark.parametrize(("files", "includes", "words"), [(60, 1, "nested more"), (20, 10, "too many times")])
def test_endless_includes_are_refused(tmp_path, files, includes, words):
    for n in range(files):
        (tmp_path / f"{n}.conf").write_text(f'include "{n + 1}.conf"\n' * includes + "#" * 10_000)
    (tmp_path / f"{files}.conf").write_text("#" * 10_000)
    (error,) = parse_file(tmp_path / "0.conf").errors
    assert words in error.message


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "a.conf").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (error,) = parse_file(tmp_path / "a.conf").errors
    assert "larger than" in error.message


def test_reading_stops_after_many_errors():
    assert "stops after" in read("a = @\n" * 10_000).errors[-1].message
