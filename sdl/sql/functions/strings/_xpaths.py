"""Reads the part of XPath 1.0 that is supported."""

import re
from functools import lru_cache
from typing import NamedTuple

from sdl.sql.errors import Unsupported

_NAME = r"[^\W\d][\w.-]*"
_STEP = re.compile(rf"(//?|^)(text\(\)|@?{_NAME}|\*|\.(?![.\[]))")
_TEST = re.compile(
    r"""\[\s*(?: (?P<place>\d+|last\(\))
               | (?P<path>[^\]\['"=\s]+) (?:\s*=\s* (?P<text>'[^']*'|"[^"]*"))? )\s*\]""",
    re.VERBOSE,
)
LAST = -1


class Holds(NamedTuple):
    """A test for a node below, and perhaps for its text."""

    steps: tuple["Step", ...]
    text: str | None


class Step(NamedTuple):
    is_deep: bool
    name: str
    tests: tuple[int | Holds, ...]
    """A number is a place, counted from 1."""


class XPath(NamedTuple):
    function: str | None
    steps: tuple[Step, ...]


@lru_cache(maxsize=256)
def read_xpath(text: str) -> XPath:
    call = re.fullmatch(r"\s*(count|sum)\((.*)\)\s*", text)
    steps = _steps((call[2] if call else text).strip())
    if not steps:
        raise Unsupported(f'the XPath "{text}"', hint="write one like /a/b[@id='x']/text()")
    return XPath(call[1] if call else None, steps)


def _steps(path: str) -> tuple[Step, ...] | None:
    steps, position = [], 0
    while step := _STEP.match(path, position):
        tests: list[int | Holds] = []
        position = step.end()
        while test := _TEST.match(path, position):
            position = test.end()
            if test["place"]:
                tests.append(int(test["place"]) if test["place"].isdecimal() else LAST)
            elif not test["path"].startswith("/") and (below := _steps(test["path"])):
                tests.append(Holds(below, test["text"] and test["text"][1:-1]))
            else:
                return None
        steps.append(Step(step[1] == "//", step[2], tuple(tests)))
    return tuple(steps) if position == len(path) else None
