"""How files may spell numbers, as patterns that Python, Arrow and DuckDB read alike."""

import re

WHOLE = r"[+-]?(\d+|\d{1,15}\.0*)"
"""Spreadsheets and JSON writers hold `12.0` as a float, so a longer one may be rounded already."""
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?"
GROUP_MARKS = {",": ",", ".": r"\.", "'": "['\u2019]", " ": "[ \u00a0\u202f]"}
"""By the option `thousandsSeparator`."""


def with_separators(point: str, group: str) -> str:
    """A number whose separators are in their places. Its thousands need not be separated."""
    whole = rf"(\d*|[1-9]\d?\d?({GROUP_MARKS[group]}\d\d\d)+)" if group else r"\d*"
    return rf"[+-]?{whole}({re.escape(point)}\d*)?([eE][+-]?\d+)?"
