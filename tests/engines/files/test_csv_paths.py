"""DuckDB reads a file itself, in one pass or after a trial, or from a copy. All must agree."""

import bz2
import csv
import io
import random
import re
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sdl.engines.duckdb.files.csv import texts
from sdl.errors import SdlError
from tests.engines.files.bench import seeded

PIECES = [
    "a",
    "1",
    " ",
    ",",
    ",",
    "\n",
    "\n",
    "\r\n",
    "\r",
    '"',
    '"x"',
    '""',
    '"y,\n"',
    '"""',
    "\\",
    "#",
    "NA",
    '"\\y"',
]
OPTIONS = [{}, {"escape": "\\"}, {"quote": ""}, {"comment": "#"}, {"nullValue": "NA"}, {"header": False}]


def outcome(bench, file, options):
    try:
        return bench.read("csv", file, delimiter=",", skipRows=0, **options)
    except SdlError as error:
        return str(error)


@settings(seeded, max_examples=300)
@given(
    header=st.sampled_from(["a", "a,b", '"a","b"', '"a\r\nz",b', '\ufeff"a",b']),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    body=st.lists(st.sampled_from(PIECES), max_size=10).map("".join),
    options=st.sampled_from(OPTIONS),
    skip_empty=st.booleans(),
)
def test_any_text(bench, header, line_end, body, options, skip_empty):
    # DuckDB joins `"x" "y"` into one value, which no cheap test can foresee.
    assume(not re.search('" +"', body))
    file = bench.put("any.csv", header + line_end + body.replace("\n", line_end))
    options = {**options, "skipEmptyRows": skip_empty}
    after_trial = outcome(bench, file, options)
    packed = bench.put("any.csv.bz2", bz2.compress(Path(file.path).read_bytes()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(texts, "ONE_PASS_BYTES", 0)
        patch.setattr(texts, "DECODE_BYTES", 0)
        in_one_pass = outcome(bench, file, options)
        decoded = outcome(bench, packed, options)
        patch.setattr(texts.CsvTexts, "_direct", lambda *_: None)
        from_copy = outcome(bench, file, options)
    assert after_trial == from_copy
    assert str(decoded).replace(".csv.bz2", ".csv") == str(from_copy)
    # One pass cannot mend a file, so it may name a line instead.
    assert in_one_pass == from_copy or in_one_pass.startswith(f"{file.path}, line ")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("note", ["x\n1,2,y", 'say ""\n'])
def test_a_large_file_with_line_breaks_in_quotes(bench, line_end, note):
    chance = random.Random(1)
    rows = [
        (str(n), "z" * chance.randrange(1, 400), chance.choice([note, None, "t"])) for n in range(100_000)
    ]
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows([("a", "b", "c"), *rows])
    assert len(text.getvalue()) > 2 * texts.ONE_PASS_BYTES
    assert bench.read("csv", text.getvalue()) == rows
