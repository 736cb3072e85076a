"""Spark SQL over frames, translated once for init and exec."""

from collections.abc import Mapping

from sqlglot import exp

from sdl.engines.duckdb.frame import DuckFrame
from sdl.sql.settings import Settings
from sdl.sql.translate import Table, Translation, place_of_failure, translate

_SLOT = "\0"
"""Surrounds a view's number in a translation. No name or text in SQL can hold it."""


class Queries:
    def __init__(self) -> None:
        # Each entry holds its tree, so that the tree's id is not given to another.
        self._first_uses: dict[int, tuple[exp.Query, object, Translation]] = {}

    def frame(self, tree: exp.Query, views: Mapping[str, DuckFrame], settings: Settings) -> DuckFrame:
        given = (settings, [(view, frame.schema) for view, frame in views.items()])
        _, given_before, translation = self._first_uses.pop(id(tree), (None, None, None))
        tables = {
            view: Table(f"{_SLOT}{number}{_SLOT}", frame.schema)
            for number, (view, frame) in enumerate(views.items())
        }
        if translation is None or given_before != given:
            translation = translate(tree, tables, settings)
            self._first_uses[id(tree)] = tree, given, translation
        pieces, frames = translation.sql.split(_SLOT), list(views.values())
        pieces[1::2] = (frames[int(number)].name for number in pieces[1::2])
        return DuckFrame(
            "".join(pieces),
            translation.schema,
            [views[view] for view in translation.tables],
            helpers=tuple(translation.helpers),
            ordered=translation.ordered,
            place_of=lambda message: place_of_failure(message, tree, tables, settings),
        )
