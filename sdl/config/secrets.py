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


def _from_environment(name: str) -> str:
    if name not in os.environ:
        raise SdlError(f"the environment variable {name} is not set")
    return os.environ[name]


def from_file(file: str, key: str) -> str:
    try:
        content = Path(file).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SdlError(f'cannot read the secrets file "{file}": {type(error).__name__}') from error
    line = re.search(rf"^[ \t]*{re.escape(key)}[ \t]*[=:](.*)$", content, re.MULTILINE)
    if line is None:
        raise SdlError(f'the secrets file "{file}" has no key "{key}"')
    return line[1].strip()


def _from_named_file(name: str) -> str:
    file, _, key = name.rpartition(";")
    if not file:
        raise SdlError("a FILE secret needs a file and a key", hint="write ###FILE#<file>;<key>###")
    return from_file(file, key)


class _Revealed(Text):
    """Holds secrets' values, which are not searched for references again."""

    written: str
    values: list[str]
    """One for each reference in `written`."""


def is_pending(text: str) -> bool:
    """Whether the text holds a reference, so that its real value is not known yet."""
    return "###" in text and not isinstance(text, _Revealed) and _REFERENCE.search(text) is not None


def split_around_secrets(text: str, split: Callable[[str], list[str]]) -> list[str]:
    """Spaces and quotes in a secret are part of its word."""
    if isinstance(text, _Revealed):
        values, written = iter(text.values), text.written
    else:
        values, written = (reference[0] for reference in _REFERENCE.finditer(text)), text
    return [re.sub("\0", lambda _: next(values, "\0"), word) for word in split(_REFERENCE.sub("\0", written))]


class Secrets:
    """Those of one config. Each is asked for once."""

    def __init__(self) -> None:
        self.providers: dict[str, Callable[[str], str]] = {
            "CLEAR": str,
            "ENV": _from_environment,
            "FILE": _from_named_file,
        }
        self._values: dict[str, str] = {}

    def check_references(self, text: Text) -> bool:
        """Whether the text holds a reference; raises for a bad one. Reads no secret."""
        references = list(_REFERENCE.finditer(text))
        for reference in references:
            if reference[1] not in self.providers:
                message, hint = f'unknown secret provider "{reference[1]}"', ", ".join(self.providers)
                raise SdlError(message, text.locate(*reference.span(1)), f"the providers are {hint}")
        if not references and re.search(rf"(?i)###(?:{'|'.join(map(re.escape, self.providers))})\b", text):
            raise SdlError("malformed secret reference", text.span, "write it as ###PROVIDER#name###")
        return bool(references)

    def reveal(self, text: Text) -> Text:
        fills = [(*found.span(), self._value(found, text)) for found in _REFERENCE.finditer(text)]
        filled, locate = replace_ranges(text, text.locate, fills)
        revealed = _Revealed(filled, text.span, locate)
        revealed.written, revealed.values = text, [value for _, _, value in fills]
        return revealed

    def _value(self, reference: re.Match[str], text: Text) -> str:
        if reference[0] not in self._values:
            try:
                value = self.providers[reference[1]](reference[2])
            except SdlError as error:
                error.span = error.span or text.locate(*reference.span())
                raise
            masking.remember(value)
            self._values[reference[0]] = value
        return self._values[reference[0]]
