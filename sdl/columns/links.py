"""How the columns of one data object are made from those of others."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

from sdl.sql.types import Schema

OTHERS = "*"
"""The name for all columns of an object that are not known."""


class ColumnId(NamedTuple):
    object_id: str
    name: str

    def __str__(self) -> str:
        return f"{self.object_id}.{self.name}"


class How(IntEnum):
    """Where a column arrives in two ways, the later one here counts, as it may show more."""

    ENCRYPTED = 0
    COPIED = 1
    COMPUTED = 2
    UNKNOWN = 3
    """It may be in there: the step could be followed if the columns of its input were known."""
    ASSUMED = 4
    """It may be in there: the step is one that cannot be followed, such as Python code."""
    DECRYPTED = 5

    def then(self, later: "How") -> "How":
        if later in (How.ENCRYPTED, How.DECRYPTED):
            return later
        if self is How.ENCRYPTED:
            return self
        ways = (self, later)
        return How.UNKNOWN if How.UNKNOWN in ways and self is not How.DECRYPTED else max(ways)


Links = Mapping[ColumnId, How]
NO_LINKS: Links = {}


def combined(parts: Iterable[tuple[Links, How]]) -> Links:
    """The sources of a column that is made, each in its way, from columns with these sources."""
    links: dict[ColumnId, How] = {}
    for earlier, later in parts:
        for source, how in earlier.items():
            way = how.then(later)
            links[source] = max(way, links.get(source, way))
    return links


class Columns(NamedTuple):
    """Those of a data object, as a read gives them."""

    schema: Schema
    """A column that is known by name alone is void."""
    is_open: bool = False
    """There may be more."""
    guessed: bool = False
    """The types may be others."""


NOTHING_KNOWN = Columns(Schema(()), is_open=True)


class Flow(NamedTuple):
    """What one writer brings to one object."""

    action_id: str | None
    """None where the object shows the data of another, with no action between them."""
    columns: Columns
    sources: Mapping[str, Links]
    """By the lower-case name of a column, or `OTHERS`. Empty unless the flow was traced."""
    conditions: frozenset[ColumnId] = frozenset()
    """The columns that choose, match, group or sort its rows."""

    def source_objects(self) -> set[str]:
        # Behind a Python step they are shared.
        distinct = {id(links): links for links in self.sources.values()}
        return {source.object_id for links in (*distinct.values(), self.conditions) for source in links}
