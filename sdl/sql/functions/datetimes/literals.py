"""DATE, TIMESTAMP and INTERVAL literals."""

from sdl.sql.errors import Unsupported
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings


def typed_literal(keyword: str, rest: str, settings: Settings) -> Value:
    """`rest` is what follows the keyword, with single spaces and units in upper case."""
    raise Unsupported(f"the literal {keyword} {rest}")
