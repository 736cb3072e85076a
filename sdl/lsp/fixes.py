"""Edits that do what a problem's hint suggests."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from sdl.errors import SdlError, suggested
from sdl.source import Span
from sdl.sql.errors import SqlError

_LONGEST_SPAN = 500


def fixes(problem: SdlError) -> Iterator[tuple[Span, str]]:
    """The span may hold more than the misspelt name: quotes, a qualifier, or the rest of a path."""
    if problem.span is None or problem.span.end - problem.span.start > _LONGEST_SPAN:
        return
    source, start, end = problem.span
    for name in suggested(problem.hint or ""):
        words = [
            word
            for pattern in (r"[\w-]+", r"[\w./-]+", r"(?<=`)[^`]+(?=`)")
            for word in re.compile(pattern).finditer(source.text, start, end)
            if word[0] != name
        ]
        likeness = {word: SequenceMatcher(None, word[0].lower(), name.lower()).ratio() for word in words}
        if words and likeness[closest := max(words, key=likeness.__getitem__)] >= 0.5:
            needs_quotes = isinstance(problem, SqlError) and not re.fullmatch(r"[\w.]+", name)
            is_quoted = source.text[closest.start() - 1] == "`"
            yield source.locate(*closest.span()), f"`{name}`" if needs_quotes and not is_quoted else name
