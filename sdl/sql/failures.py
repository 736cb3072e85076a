"""Failures at run time: DuckDB's in the terms of Spark SQL, and the tags that trace ours to their cause."""

import re
from zlib import crc32

_TAG = re.compile(r" \[at [0-9a-f]{8}\]$", re.MULTILINE)
_INTEGERS = {"8": "tinyint", "16": "smallint", "32": "int", "64": "bigint"}
_REWORDED = {
    r"Python exception occurred while executing the UDF: \w+: ": "",
    r"Overflow on (abs\(.*\))": r"\1 overflows its type; cast the value to a wider one",
    r"More than one row returned by a subquery.*": "a subquery that stands for a value gives several rows",
    r"Map keys must be unique\.": "a map has the same key twice",
    r"Map keys can not be NULL\.": "a map has a null key",
    r"The map key list does not align.*": "map_from_arrays needs as many keys as values",
    r'Async write failed .*"Could not write file \\"(.*)\\": ([^"]*)".*': r"cannot write \1: \2",
    r'Could not write file "(.*)": ': r"cannot write \1: ",
}


def tagged(message: str, *operands: object) -> str:
    """Equal expressions get equal tags, so that one in GROUP BY is still recognised in the select list."""
    return f"{message} [at {crc32(' '.join(map(str, (message, *operands))).encode()):08x}]"


def tag_of(message: str) -> str | None:
    found = _TAG.search(message)
    return found[0] if found else None


def reworded(message: str) -> str:
    """The message comes without DuckDB's kind of error. One that is not known stays as it is."""
    if overflow := re.match(r"Overflow in \w+ of INT(8|16|32|64) \((.*)\)!", message):
        return f"{overflow[2]} overflows {_INTEGERS[overflow[1]]}"
    for pattern, wording in _REWORDED.items():
        message = re.sub(f"^{pattern}", wording, message)
    return _TAG.sub("", message)
