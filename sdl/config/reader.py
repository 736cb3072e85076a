"""The state of reading one config: problems found, references to link, the entity at hand."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from sdl.config.model import Entity, Ref, Text
from sdl.config.secrets import Secrets
from sdl.config.user_code import UserCode
from sdl.errors import SdlError, did_you_mean
from sdl.hocon import Invalid, Object, Scalar, Value
from sdl.source import Span, replace_ranges

MAX_TEXT = 10_000_000
MAX_LOCAL_DEPTH = 50

_LOCAL_TOKEN = re.compile(r"~\{([A-Za-z_][^{}]*)\}")
_PLACE_KEY = re.compile(r"(?i)(?:path|prefix|url)$")
_QUOTED_SUBSTITUTION = re.compile(r"\$\{\??[\w.-]+\}")


class Reported(Exception):
    """A value is unusable, and the reason is among the problems already."""


class ShapeError(SdlError):
    """A wrong key, type or kind of value: what the JSON Schema refuses too."""


class LayoutError(ShapeError):
    """One that may be a mere consequence of a syntax error in the same file."""


class Link(NamedTuple):
    reference: Ref[Any]
    needs: type[Entity]
    owner: str
    attribute: str


def kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])([A-Z])", r"-\1", name).lower()


def _check_quoting(place: Text) -> None:
    """Valid HOCON, but data would go to a folder that is really named `${lake}` or `'out'`."""
    if token := _QUOTED_SUBSTITUTION.search(place):
        hint = "write ~{id}" if token[0] == "${id}" else f'put it outside the quotes, as in {token[0]}"/name"'
        raise SdlError(f"{token[0]} is not replaced inside quotes", place.locate(*token.span()), hint)
    if control := re.search(r"[\0-\x1f]", place):
        message = f"this gives the control character {control[0]!r}"
        raise SdlError(message, place.locate(*control.span()), "write / or \\\\ between folders")
    if place.startswith(("'", "‘", "“", "„")) and place.endswith(("'", "’", "”", "“")):
        raise SdlError("these quotes would be part of the name", place.span, 'only " quotes a value')


class Reader:
    def __init__(self, user_code: UserCode, revealed_owners: Collection[str] = ()) -> None:
        """Secrets are read for the `revealed_owners` only."""
        self.user_code = user_code
        self.secrets = Secrets()
        self.problems: list[SdlError] = []
        self.links: list[Link] = []
        self.owners_with_secrets: set[str] = set()
        self.incomplete_values = 0
        """Counts values that are wrong or wait for a secret; a block with one is not checked further."""
        self.attribute = ""
        """The key at hand, for messages."""
        self.owner = ""
        self._revealed_owners = revealed_owners
        self._id = ""
        self._block: Value | None = None
        self._local_values: dict[str, str | None] = {}

    def enter(self, owner: str, id: str, block: Value) -> None:
        self.owner = self.attribute = owner
        self._id, self._block, self._local_values = id, block, {}

    def report(self, error: SdlError, fallback: Span | None = None) -> Reported:
        error.owner = error.owner or self.owner
        error.span = error.span or fallback
        self.problems.append(error)
        return Reported()

    def mismatch(self, value: Value, expected: str, hint: str | None = None) -> Reported:
        if isinstance(value, Invalid):
            return Reported()
        return self.report(LayoutError(f'"{self.attribute}" must be {expected}', value.span, hint))

    def text(self, value: Value) -> Text:
        if not isinstance(value, Scalar) or value.value is None:
            raise self.mismatch(value, "a string")
        text = Text(value.text, value.span, value.locate)
        try:
            if _PLACE_KEY.search(self.attribute):
                _check_quoting(text)
            if "~{" in text:
                text = self._with_local_values(text)
            if "###" in text and self.secrets.check_references(text):
                self.owners_with_secrets.add(self.owner)
                if self.owner in self._revealed_owners:
                    return self.secrets.reveal(text)
        except SdlError as error:
            raise self.report(error) from error
        return text

    def _with_local_values(self, text: Text) -> Text:
        fills, size = [], len(text)
        for token in _LOCAL_TOKEN.finditer(text):
            value = self._local_value(token[1], text.locate(*token.span()))
            fills.append((*token.span(), value))
            size += len(value)
            if size > MAX_TEXT:
                raise SdlError(f"~{{...}} makes this text longer than {MAX_TEXT:,} characters", text.span)
        filled, locate = replace_ranges(text, text.locate, fills)
        return Text(filled, text.span, locate)

    def _local_value(self, path: str, span: Span) -> str:
        if path == "id":
            return self._id
        if path not in self._local_values:
            if sum(value is None for value in self._local_values.values()) >= MAX_LOCAL_DEPTH:
                raise SdlError(f"~{{...}} values refer to each other more than {MAX_LOCAL_DEPTH} deep", span)
            found = self._lookup(path, span)
            self._local_values[path] = None
            try:
                text = str(self._with_local_values(Text(found.text, found.span, found.locate)))
            finally:
                del self._local_values[path]
            self._local_values[path] = text
        value = self._local_values[path]
        if value is None:
            raise SdlError(f"~{{{path}}} refers to itself", span)
        return value

    def _lookup(self, path: str, span: Span) -> Scalar:
        if "|" in path:
            raise SdlError(f"~{{{path}}}: modifiers are not supported", span, "write the value out")
        value = self._block
        for key in path.split("."):
            fields = value.fields if isinstance(value, Object) else {}
            value = fields.get(key) or {kebab(name): item for name, item in fields.items()}.get(kebab(key))
            if isinstance(value, Invalid):
                raise Reported
            if value is None:
                hint = did_you_mean(key, [*fields, "id"])
                raise SdlError(f'~{{{path}}}: this object has no "{key}"', span, hint)
        if not isinstance(value, Scalar) or value.value is None:
            raise SdlError(f"~{{{path}}} must name a string or a number", span)
        return value
