"""The building blocks of a config type.

A type is a subclass of `ConfigObject` with annotated, documented attributes. Validation, the JSON
Schema and the reference docs all derive from that one declaration.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import msgspec

from sdl.config.catalog import Catalog
from sdl.disk import EditedDisk
from sdl.errors import Objection, SdlError
from sdl.source import Locator, Source, Span

if TYPE_CHECKING:
    from sdl.config.user_code import UserCode

Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]

_NOWHERE = Span(Source("built-in", ""), 0, 0)


class Text(str):
    """A string that knows where it was typed."""

    span: Span
    locate: Locator

    def __new__(cls, text: str, span: Span | None = None, locate: Locator | None = None) -> Self:
        self = super().__new__(cls, text)
        self.span = span or Span(Source("value", text), 0, len(text))
        self.locate = locate or (lambda start, end: self.span)
        return self

    def existing_file(self, name: str) -> Path:
        """A file that this value names: in the working directory, or else beside its config file."""
        for path in (Path(name), Path(self.span.source.name).parent / name):
            if self.span.source.disk.is_file(path):
                return path
        hint = "a relative path starts in the working directory or beside the config file"
        raise SdlError(f'file "{name}" not found', self.span, hint)

    def file_text(self, name: str) -> Text:
        known, disk = self.span.source.named_files, self.span.source.disk
        if name not in known or isinstance(disk, EditedDisk):
            path = self.existing_file(name)
            try:
                known[str(name)] = Source(str(path), disk.text(path))
            except (OSError, UnicodeError) as error:
                raise SdlError(f'cannot read "{name}" as UTF-8 text: {error}', self.span) from error
        source = known[name]
        return Text(source.text, source.locate(0, len(source.text)), source.locate)


class Parsed:
    """An attribute that is written as a string and has a grammar of its own."""

    objection: Objection | None = None
    """Reported like a mistake, though the value is kept."""

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        """Raises an `SdlError` for bad text. Opens no connection."""
        raise NotImplementedError


class Origin(NamedTuple):
    span: Span = _NOWHERE
    attribute_spans: Mapping[str, Span] = {}
    """Of the attributes that were written out, by Python name."""


class ConfigObject(msgspec.Struct, frozen=True, kw_only=True, eq=False, dict=True, rename="camel"):
    """A block of the config. Building one opens nothing."""

    catalog: ClassVar[Catalog | None] = None
    """Set on the base of each family whose blocks choose their class with `type`."""

    needs_one_of: ClassVar[tuple[str, ...]] = ()
    """Keys, of which at least one must be given."""

    shorthand: ClassVar[str | None] = None
    """The key whose value may be written in place of the whole block."""

    origin: Origin = Origin()

    def problems(self) -> Iterable[SdlError]:
        """Mistakes that this block shows by itself."""
        return ()

    def is_given(self, attribute: str) -> bool:
        return attribute in self.origin.attribute_spans

    def span_of(self, attribute: str) -> Span:
        return self.origin.attribute_spans.get(attribute, self.origin.span)


class Entity(ConfigObject, frozen=True, kw_only=True):
    """A block with an ID: a connection, a data object or an action."""

    kind: ClassVar[str]
    capability: ClassVar[str]
    """What a reference to this class asks for, as in "needs <capability>"."""
    misuse_hint: ClassVar[str | None] = None
    """For a reference that asks for more than this class can do."""

    id: str

    @property
    def label(self) -> str:
        return f"{self.kind}~{self.id}"

    @property
    def typed_label(self) -> str:
        return f"{self.label}[{type(self).__name__}]"

    def linked_problems(self) -> Iterable[SdlError]:
        """Mistakes that show once every reference has its target."""
        return ()

    def references(self) -> Iterator[Ref[Any]]:
        return _references(self)


Target = TypeVar("Target", bound=Entity, covariant=True)


class Ref(Generic[Target]):
    """The ID of another entity, which must be an instance of the type argument."""

    target: Target

    def __init__(self, id: Text) -> None:
        self.id = id

    def __repr__(self) -> str:
        return f"Ref({self.id})"


def _references(value: object) -> Iterator[Ref[Any]]:
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, ConfigObject):
        for attribute in msgspec.structs.astuple(value):
            yield from _references(attribute)
    elif type(value) is tuple:
        for item in value:
            yield from _references(item)


class Metadata(ConfigObject, frozen=True, kw_only=True):
    """Describes a data object or connection."""

    name: str | None = None
    """A readable name."""
    description: str | None = None
    """What it holds."""
    layer: str | None = None
    """Its layer of the lake; the selector `layers:` matches it."""
    subject_area: str | None = None
    """The business area that it belongs to."""
    tags: tuple[str, ...] = ()
    """Free labels."""
