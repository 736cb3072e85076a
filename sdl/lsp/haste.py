"""Makes the column checks in rounds where an edit reaches many actions, so that the next need not wait."""

from collections.abc import Callable, Mapping

from sdl.actions.base import Action
from sdl.columns.actions import Analysed
from sdl.columns.cache import Cache
from sdl.columns.links import NOTHING_KNOWN, Columns, Flow
from sdl.errors import SdlError
from sdl.run.pipeline import Pipeline, all_problems

_ROUND = 30
"""Analyses. Each takes under a millisecond."""
_FIRST_ROUND_BLIND = 5
"""After so many, the first round passes over actions with an unknown input, which seldom show a mistake."""


class HastyCache(Cache):
    def __init__(self) -> None:
        super().__init__()
        self._most = self._most_blind = float("inf")
        self._made = 0
        self._faulty: set[str] = set()

    def round(self, pipeline: Pipeline, is_first: bool) -> tuple[list[SdlError], bool]:
        """The problems so far, and whether they are all. The next round goes on from there."""
        self._made, self._most, self._most_blind = 0, _ROUND, _FIRST_ROUND_BLIND if is_first else _ROUND
        try:
            return all_problems(pipeline, self), not self.has_gaps
        finally:
            self._most = self._most_blind = float("inf")
            self.has_gaps = False

    def _anew(
        self, action: Action, inputs: Mapping[str, Columns], analyse: Callable[[], Analysed]
    ) -> tuple[Analysed, bool]:
        most = self._most_blind if NOTHING_KNOWN in inputs.values() else self._most
        # Those with problems are never kept. Passing over them would make their marks flicker.
        if self._made >= most and action.id not in self._faulty:
            self.has_gaps = True
            return Analysed(
                {o.id: Flow(action.id, NOTHING_KNOWN, {}) for o in action.all_outputs}, [], ()
            ), False
        result, may_keep = super()._anew(action, inputs, analyse)
        self._made += may_keep
        (self._faulty.discard if may_keep else self._faulty.add)(action.id)
        return result, may_keep
