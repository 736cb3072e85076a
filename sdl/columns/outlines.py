"""An engine whose frames have columns and sources, but no rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sdl.columns.links import NO_LINKS, OTHERS, ColumnId, Columns, Flow, How, Links, combined
from sdl.errors import SdlError
from sdl.source import Locator
from sdl.sql.settings import Settings
from sdl.sql.types import VOID, Field, Schema

if TYPE_CHECKING:
    from sqlglot import exp

_REST = "sdlunknowncolumns"
"""Starts the name of a column that stands for all that are not known, and that `*` takes along."""
_DECRYPTING = "aes_decrypt"
"""Also the end of `try_aes_decrypt`."""


class Outline:
    def __init__(
        self,
        schema: Schema,
        sources: Sequence[Links] = (),
        conditions: frozenset[ColumnId] = frozenset(),
        guessed: bool = False,
    ) -> None:
        self.schema = schema
        self.sources = sources or [NO_LINKS] * len(schema.fields)
        self.conditions = conditions
        self.guessed = guessed

    @cached_property
    def is_open(self) -> bool:
        return any(_REST in field.name for field in self.schema.fields)

    @property
    def is_blank(self) -> bool:
        return all(_REST in field.name for field in self.schema.fields)

    @property
    def known(self) -> Schema:
        return Schema(tuple(f for f in self.schema if _REST not in f.name)) if self.is_open else self.schema

    @cached_property
    def _sources_by_name(self) -> dict[str, Links]:
        found: dict[str, Links] = {}
        for field, links in zip(self.schema, self.sources, strict=True):
            name = OTHERS if _REST in field.name else field.name.lower()
            found[name] = (
                combined([(found[name], How.COPIED), (links, How.COPIED)]) if name in found else links
            )
        return found

    def sources_of(self, name: str) -> Links:
        return self._sources_by_name.get(name.lower(), self._sources_by_name.get(OTHERS, NO_LINKS))

    def as_schema(self, schema: Schema, changed: Mapping[str, Links] = {}) -> Outline:
        """Columns are matched by name, except for those that are `changed`, by their lower-case names."""
        sources = (
            [changed.get(f.name.lower(), self.sources_of(f.name)) for f in schema]
            if any(self.sources)
            else ()
        )
        return Outline(schema, sources, self.conditions, self.guessed)

    def opened(self) -> Outline:
        rest = (*self.schema.fields, Field(_REST, VOID))
        return self if self.is_open else self.as_schema(Schema(rest))

    def lacks(self, names: Iterable[str]) -> list[str]:
        """Those that can only be among the columns that are not known."""
        distinct = {name.lower(): str(name) for name in names} if self.is_open else {}
        return [name for name in distinct.values() if not self.schema.find(name)]

    def assuming(self, names: Iterable[str], like: Outline) -> Outline:
        """With these columns too. They are made as the unknown columns of `like` are."""
        if not (added := self.lacks(names)):
            return self
        schema = Schema((*self.schema.fields, *(Field(name, VOID) for name in added)))
        sources = [*self.sources, *[like.sources_of(OTHERS)] * len(added)]
        return Outline(schema, sources, self.conditions, self.guessed)

    def beside(self, other: Outline) -> Outline:
        schema = Schema((*self.schema.fields, *other.schema.fields))
        return Outline(
            schema, [*self.sources, *other.sources], self.conditions | other.conditions, self.guessed
        )

    def flow(self, action_id: str | None, traces: bool) -> Flow:
        columns = Columns(self.known, self.is_open, self.guessed)
        return Flow(action_id, columns, self._sources_by_name if traces else {}, self.conditions)


def stored(object_id: str, columns: Columns, traces: bool) -> Outline:
    """The rows of a data object."""
    schema, names = columns.schema, columns.schema.names if traces else []
    if columns.is_open:
        schema = Schema((*schema.fields, Field(_REST + object_id.encode().hex(), VOID)))
        names += [OTHERS] * traces
    return Outline(
        schema, [{ColumnId(object_id, name): How.COPIED} for name in names], guessed=columns.guessed
    )


def made_of_all(frames: Iterable[Outline], how: How, schema: Schema | None = None) -> Outline:
    """The result of a step that cannot be followed. Without a schema, none of its columns is known."""
    frames = list(dict.fromkeys(frames))
    distinct = {id(links): links for frame in frames for links in frame.sources}
    everything = combined((links, how) for links in distinct.values())
    schema = schema or Schema((Field(_REST, VOID),))
    return Outline(schema, [everything] * len(schema.fields), _conditions_of(frames))


def _conditions_of(frames: Iterable[Outline]) -> frozenset[ColumnId]:
    return frozenset().union(*(frame.conditions for frame in frames))


class OutlineEngine(NamedTuple):
    """Has those parts of `Engine` that init uses on frames."""

    settings: Settings
    traces: bool
    """Whether it follows where columns come from."""
    name: str = "duckdb"

    def empty(self, schema: Schema, guessed: bool = False) -> Outline:
        return Outline(schema, guessed=guessed)

    def renamed(self, frame: Outline, names: Sequence[str]) -> Outline:
        fields = (Field(name, field.type) for name, field in zip(names, frame.schema, strict=True))
        renamed = Outline(Schema(tuple(fields)), frame.sources, frame.conditions, frame.guessed)
        renamed.is_open = frame.is_open
        return renamed

    def native_query(self, text: str, locate: Locator, views: Mapping[str, Outline]) -> Outline:
        return made_of_all(views.values(), How.ASSUMED)

    def query(self, tree: exp.Query, views: Mapping[str, Outline]) -> Outline:
        """Nothing is wrong with a query over columns that are not all known; its result may be unknown."""
        if not any(frame.is_open for frame in views.values()):
            return self._examined(tree, views)
        from sdl.sql.parse import table_names

        names = [table.name.lower() for table in table_names(tree)]
        read = [views[name] for name in names] if set(names) <= views.keys() else list(views.values())
        if not any(frame.is_open for frame in read):
            return self._examined(tree, views)
        doubt = made_of_all(read, How.DECRYPTED if self.traces and _decrypts(tree) else How.UNKNOWN)
        if _needs_all_columns(tree, read):
            return doubt
        with suppress(SdlError):
            return self._examined(tree, views)
        if self.traces:  # What it does with the columns that are known can still be told, and may be a leak.
            with suppress(SdlError):
                return self._examined(tree, _with_named_columns(tree, views, read, doubt)).beside(doubt)
        return doubt

    def _examined(self, tree: exp.Query, views: Mapping[str, Outline]) -> Outline:
        from sdl.sql.translate import Table, examine

        tables = {name: Table(name, frame.schema) for name, frame in views.items()}
        found = examine(tree, tables, self.settings, self.traces)
        read = [views[name] for name in found.tables]
        guessed = any(frame.guessed for frame in read)
        if not self.traces:
            return Outline(found.schema, guessed=guessed)
        change = How.DECRYPTED if _decrypts(tree) else How.COMPUTED
        sources = [
            combined(
                (views[t].sources[at], How.COPIED if is_copy else change) for (t, at), is_copy in own.items()
            )
            for own in found.sources
        ]
        tested = (source for table, at in found.conditions for source in views[table].sources[at])
        return Outline(found.schema, sources, _conditions_of(read).union(tested), guessed)


def _needs_all_columns(tree: exp.Expr, read: Sequence[Outline]) -> bool:
    """Whether a column that is not known could change what the query means, without making it fail."""
    from sqlglot import exp

    def names(kind: type[exp.Expr]) -> set[str]:
        return {node.alias_or_name.lower() for node in tree.find_all(kind)}

    known = {name.lower() for frame in read for name in frame.schema.names}
    goes_by_position = tree.find(exp.SetOperation) or any(a.columns for a in tree.find_all(exp.TableAlias))
    return bool(
        tree.find(exp.Pivot)
        or any(join.method for join in tree.find_all(exp.Join))
        or (goes_by_position and tree.find(exp.Star))
        or (names(exp.Alias) & names(exp.Column)) - known  # A column would go before the alias.
        or (len(set(read)) > 1 and len(list(tree.find_all(exp.Select))) > 1)  # And before an outer one.
    )


def _with_named_columns(
    tree: exp.Expr, views: Mapping[str, Outline], read: Sequence[Outline], doubt: Outline
) -> dict[str, Outline]:
    """Takes the query at its word. It does not matter whose column one is, as each may hold anything."""
    from sqlglot import exp

    columns = [column for column in tree.find_all(exp.Column) if not column.is_star]
    shared = [key.name for join in tree.find_all(exp.Join) for key in join.args.get("using") or ()]
    shared += [column.name for column in columns if column.table]
    bare = [c.name for c in columns if not any(frame.schema.find(c.name) for frame in read)]
    first = next(frame for frame in read if frame.is_open)
    return {name: frame.assuming(shared + bare * (frame is first), doubt) for name, frame in views.items()}


def decrypts(sql: str) -> bool:
    return _DECRYPTING in sql.lower()


def _decrypts(tree: exp.Expr) -> bool:
    from sqlglot import exp

    return any(decrypts(call.name) for call in tree.find_all(exp.Anonymous))
