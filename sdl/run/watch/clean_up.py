from collections.abc import Iterator

from sdl.actions.base import Action
from sdl.config.model import Ref
from sdl.errors import SdlError
from sdl.handlers.base import Handler


class CleanUp(Handler, frozen=True, kw_only=True):
    """Runs actions, as a run of their own, once the run that called for them has ended."""

    action_ids: tuple[Ref[Action], ...]
    """They get the facts and the parameters in the map `parameters` of their expressions."""

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if not self.action_ids:
            yield SdlError("the list of actions is empty", self.span_of("action_ids"))
