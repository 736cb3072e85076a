"""The text of one query, with its `%{key}` tokens."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import islice, product
from typing import TYPE_CHECKING, Literal

from sdl.config.model import Text
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError, did_you_mean
from sdl.sql.tokens import fill_tokens, token_keys
from sdl.transformers.base import view_name

if TYPE_CHECKING:
    from sqlglot import exp

Dialect = Literal["spark", "duckdb"]
VIEW_SUFFIX = "_sdltemp"

_STAND_INS = ("x", "0", "", "=")
"""What a token may stand for, in syntax: a name, a number, a clause or an operator."""
_MOST_TRIALS = 64


def spellings(name: str) -> list[str]:
    """The ways in which a query may name the frame."""
    return list(dict.fromkeys(s.lower() for s in (view_name(name), view_name(name) + VIEW_SUFFIX, name)))


class SqlCode:
    def __init__(self, text: Text, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self.keys = set(token_keys(text))
        self._trees: dict[str, exp.Query] = {}

    def _tree(self, values: Mapping[str, str]) -> exp.Query:
        from sdl.sql.parse import parse_query

        text, locate = fill_tokens(self._text, self._text.locate, values)
        if text not in self._trees:
            self._trees[text] = parse_query(text, locate)
        return self._trees[text]

    def check(self, known: Mapping[str, str], open_keys: Collection[str]) -> None:
        """Raises for a mistake in syntax or functions. The values of `open_keys` come later."""
        from sdl.sql.translate import check_supported

        unknown = sorted(self.keys.intersection(open_keys))
        if self._dialect == "duckdb":
            values = {**known, **dict.fromkeys(open_keys, "")}
            fill_tokens(self._text, self._text.locate, values, standard_quotes=True)
            return
        if not unknown:
            return check_supported(self._tree({**dict.fromkeys(open_keys, ""), **known}))
        errors = []
        for stand_ins in islice(product(_STAND_INS, repeat=len(unknown)), _MOST_TRIALS):
            try:
                self._tree({**known, **dict(zip(unknown, stand_ins, strict=True))})
                return
            except SdlError as error:
                errors.append(error)
        if len(_STAND_INS) ** len(unknown) <= _MOST_TRIALS:
            raise errors[0]

    def view_problems(
        self, known: Mapping[str, str], open_keys: Collection[str], names: Collection[str]
    ) -> Iterator[SdlError]:
        from sdl.sql.parse import table_names

        if self._dialect == "duckdb" or not self.keys.isdisjoint(open_keys):
            return
        views = {spelling for name in names for spelling in spellings(name)}
        reported = set()
        for table in table_names(self._tree(known)):
            if table.name.lower() not in views and table.name not in reported:
                reported.add(table.name)
                bare = [view_name(name) for name in names]
                hint = (
                    did_you_mean(table.name.removesuffix(VIEW_SUFFIX), bare)
                    or f"the inputs are {', '.join(bare)}"
                )
                yield SdlError(f'"{table.name}" is no input of this query', table.span, hint)

    def run(self, engine: Engine, values: Mapping[str, str], frames: Mapping[str, Frame]) -> Frame:
        views = {spelling: frame for name, frame in frames.items() for spelling in spellings(name)}
        if self._dialect == "duckdb":
            text, locate = fill_tokens(self._text, self._text.locate, values, standard_quotes=True)
            return engine.native_query(text, locate, views)
        return engine.query(self._tree(values), views)
