from collections.abc import Iterator
from typing import ClassVar

from sdl.actions.base import Action
from sdl.config.model import Ref
from sdl.errors import SdlError
from sdl.handlers.base import Handler, Occasion


class CleanUp(Handler, frozen=True, kw_only=True):
    """Runs actions, as a run of their own, once the run that called for them has ended."""

    waits_for_run: ClassVar[bool] = True

    action_ids: tuple[Ref[Action], ...]
    """They get the facts and the parameters in the map `parameters` of their expressions."""

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if not self.action_ids:
            yield SdlError("the list of actions is empty", self.span_of("action_ids"))

    def handle(self, occasion: Occasion) -> None:
        occasion.run_actions([reference.id for reference in self.action_ids], occasion.texts())
