"""Breaks off the column checks where an edit reaches many actions, so that its own mistakes show first."""

from collections.abc import Callable

from sdl.columns.actions import Analysed
from sdl.columns.cache import Cache
from sdl.errors import SdlError
from sdl.run.pipeline import Pipeline, all_problems, in_file_order

_MOST_ANALYSES = 20
"""Each takes about a millisecond."""


class _Postponed(Exception):
    pass


class HastyCache(Cache):
    def __init__(self) -> None:
        super().__init__()
        self._allowance = float("inf")
        self._found: list[SdlError] = []

    def first_problems(self, pipeline: Pipeline) -> tuple[list[SdlError], bool]:
        """And whether they are all. The work that was done is kept either way."""
        self._allowance, self._found = _MOST_ANALYSES, []
        try:
            return all_problems(pipeline, self), True
        except _Postponed:
            return in_file_order([*pipeline.problems, *self._found], pipeline.files), False
        finally:
            self._allowance = float("inf")

    def analysed(self, action_id: str, basis: object, analyse: Callable[[], Analysed]) -> Analysed:
        def counted() -> Analysed:
            if self._allowance <= 0:
                raise _Postponed
            result = analyse()
            self._found += result.problems
            # Those with problems are analysed each time; counting them would make their marks flicker.
            self._allowance -= not result.problems
            return result

        return super().analysed(action_id, basis, counted)
