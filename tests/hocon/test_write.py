from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.hocon import parse, resolve
from sdl.hocon.write import to_hocon
from sdl.source import Source

ODD = ['"', '"""', "\n", "\r", "\\", ".", "${", "}", "#", "//", " ", "\x00", "include", "a", "1", "null"]
texts = st.text() | st.lists(st.sampled_from(ODD), max_size=5).map("".join)
scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts
)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=10)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(texts, values, max_size=4))
def test_what_is_written_reads_back_equal(data):
    result = resolve([parse(Source("a.conf", to_hocon(data)))], {})
    assert result.errors == []
    assert result.root.plain() == data


def test_usual_values_stay_readable():
    text = to_hocon({"load-a": {"code": "select 1\nfrom t", "spark.x": 2}})
    assert text == 'load-a {\n  code = """select 1\nfrom t"""\n  "spark.x" = 2\n}\n'
