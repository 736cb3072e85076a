"""HOCON text to values that know where they were written."""

from sdl.hocon.document import Document, parse, parse_file, parse_override
from sdl.hocon.errors import HoconError
from sdl.hocon.resolver import Resolved, resolve
from sdl.hocon.values import Array, Invalid, Object, Scalar, Value

__all__ = [
    "Array",
    "Document",
    "HoconError",
    "Invalid",
    "Object",
    "Resolved",
    "Scalar",
    "Value",
    "parse",
    "parse_file",
    "parse_override",
    "resolve",
]
