"""The text of one query, with its `%{key}` tokens."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import TYPE_CHECKING, Literal

from sdl.config.model import Text
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError, did_you_mean
from sdl.source import Locator, Span
from sdl.sql.tokens import fill_tokens, token_keys
from sdl.transformers.base import view_name

if TYPE_CHECKING:
    from sdl.sql.parse import ParsedQuery

Dialect = Literal["spark", "duckdb"]
VIEW_SUFFIX = "_sdltemp"

_STAND_INS = ("x", "0", "", "=")
"""What a token may stand for, in syntax: a name, a number, a clause or an operator."""
_MOST_TRIALS = 64


def spellings(name: str) -> tuple[str, ...]:
    """The ways in which a query may name the frame."""
    view = view_name(name).lower()
    return view, view + VIEW_SUFFIX, name.lower()


class SqlCode:
    def __init__(self, text: Text, dialect: Dialect) -> None:
        self.text = text
        self._dialect = dialect
        self.keys = set(token_keys(text))
        self._by_text: dict[str, ParsedQuery] = {}

    def _filled(self, values: Mapping[str, str]) -> tuple[str, Locator]:
        return fill_tokens(self.text, self.text.locate, values, standard_quotes=self._dialect == "duckdb")

    def _parsed(self, values: Mapping[str, str]) -> ParsedQuery:
        from sdl.sql.parse import parse_with_names

        text, locate = self._filled(values)
        if text not in self._by_text:
            self._by_text[text] = parse_with_names(text, locate)
        return self._by_text[text]

    def _tables(self, values: Mapping[str, str]) -> Sequence[tuple[str, Span | None]]:
        """Raises for a mistake in syntax."""
        if self._dialect == "duckdb":
            from sdl.engines.duckdb.native_syntax import parse_native

            return parse_native(*self._filled(values)).tables
        from sdl.sql.parse import table_names

        return table_names(*self._parsed(values))

    def _settled(
        self, known: Mapping[str, str], open_keys: Collection[str]
    ) -> tuple[dict[str, str], list[str]]:
        """Values for all tokens, and those of the open keys that can change the query's syntax."""
        values = {**known, **dict.fromkeys(open_keys, "0")}
        if self.keys.isdisjoint(open_keys):
            return values, []
        length = len(self._filled(values)[0])

        def stays_in_strings(key: str) -> bool:
            # Only there does a quote become two characters. A raw string refuses it.
            with suppress(SdlError):
                return len(self._filled({**values, key: "'"})[0]) - length == self.text.count(f"%{{{key}}}")
            return False

        return values, [key for key in sorted(self.keys.intersection(open_keys)) if not stays_in_strings(key)]

    def is_shaped_by(self, known: Mapping[str, str], open_keys: Collection[str]) -> bool:
        """Whether the value of an open key is SQL, and not just text within a string."""
        return bool(self._settled(known, open_keys)[1])

    def check(self, known: Mapping[str, str], open_keys: Collection[str]) -> None:
        """Raises for a mistake in syntax or functions. The values of `open_keys` come later."""
        known, unknown = self._settled(known, open_keys)
        if not unknown and self._dialect == "spark":
            from sdl.sql.translate import check_supported

            return check_supported(*self._parsed(known))
        errors = []
        for stand_ins in islice(product(_STAND_INS, repeat=len(unknown)), _MOST_TRIALS):
            try:
                self._tables({**known, **dict(zip(unknown, stand_ins, strict=True))})
                return
            except SdlError as error:
                errors.append(error)
        if len(_STAND_INS) ** len(unknown) <= _MOST_TRIALS:
            raise errors[0]

    def view_problems(
        self, known: Mapping[str, str], open_keys: Collection[str], names: Collection[str]
    ) -> Iterator[SdlError]:
        known, unknown = self._settled(known, open_keys)
        if unknown:
            return
        views = {spelling for name in names for spelling in spellings(name)}
        reported = set()
        for table, span in self._tables(known):
            if table.lower() not in views and table not in reported:
                reported.add(table)
                bare = [view_name(name) for name in names]
                hint = (
                    did_you_mean(table.removesuffix(VIEW_SUFFIX), bare) or f"the inputs are {', '.join(bare)}"
                )
                yield SdlError(f'"{table}" is no input of this query', span, hint)

    def run(self, engine: Engine, values: Mapping[str, str], frames: Mapping[str, Frame]) -> Frame:
        views = {spelling: frame for name, frame in frames.items() for spelling in spellings(name)}
        if self._dialect == engine.name:
            return engine.native_query(*self._filled(values), views)
        return engine.query(self._parsed(values).tree, views)
