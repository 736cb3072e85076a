"""References of the form `###PROVIDER#name###`, anywhere in a string."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from sdl.config import masking
from sdl.config.model import Text
from sdl.errors import SdlError
from sdl.source import replace_ranges

_REFERENCE = re.compile(r"###([\w-]+)#(.+?)###(?!#)", re.DOTALL)
_MALFORMED = re.compile(r"###(?:ENV|FILE|CLEAR)\b", re.IGNORECASE)


def _from_environment(name: str) -> str:
    if name not in os.environ:
        raise SdlError(f"the environment variable {name} is not set")
    return os.environ[name]


def _from_file(name: str) -> str:
    file, _, key = name.rpartition(";")
    if not file:
        raise SdlError("a FILE secret needs a file and a key", hint="write ###FILE#<file>;<key>###")
    try:
        content = Path(file).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SdlError(f'cannot read the secrets file "{file}": {type(error).__name__}') from error
    line = re.search(rf"^[ \t]*{re.escape(key)}[ \t]*[=:](.*)$", content, re.MULTILINE)
    if line is None:
        raise SdlError(f'the secrets file "{file}" has no key "{key}"')
    return line[1].strip()


_PROVIDERS: dict[str, Callable[[str], str]] = {"CLEAR": str, "ENV": _from_environment, "FILE": _from_file}


class _Revealed(Text):
    """Holds secrets' values, which are not searched for references again."""


def is_pending(text: str) -> bool:
    """Whether the text holds a reference, so that its real value is not known yet."""
    return "###" in text and not isinstance(text, _Revealed) and _REFERENCE.search(text) is not None


def check_references(text: Text) -> bool:
    """Whether the text holds a reference; raises for a bad one. Reads no secret."""
    references = list(_REFERENCE.finditer(text))
    for reference in references:
        if reference[1] not in _PROVIDERS:
            hint = "the providers are " + ", ".join(_PROVIDERS)
            raise SdlError(f'unknown secret provider "{reference[1]}"', text.locate(*reference.span(1)), hint)
    if not references and _MALFORMED.search(text):
        raise SdlError("malformed secret reference", text.span, "write it as ###PROVIDER#name###")
    return bool(references)


def reveal(text: Text) -> Text:
    fills = []
    for reference in _REFERENCE.finditer(text):
        try:
            value = _PROVIDERS[reference[1]](reference[2])
        except SdlError as error:
            error.span = text.locate(*reference.span())
            raise
        masking.remember(value)
        fills.append((*reference.span(), value))
    revealed, locate = replace_ranges(text, text.locate, fills)
    return _Revealed(revealed, text.span, locate)
