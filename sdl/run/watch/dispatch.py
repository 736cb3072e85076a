"""Calls the handlers of one run: each once per outcome, and none in the way of an action."""

import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context

from sdl.cancellation import Cancellation
from sdl.errors import SdlError, as_sdl_error
from sdl.handlers.base import Handler, HandlerCall, Occasion
from sdl.logs import log
from sdl.run.dag import Dag
from sdl.run.job import Job
from sdl.run.pipeline import Pipeline
from sdl.run.watch.clean_up import CleanUp
from sdl.run.watch.wiring import calls_of

RunActions = Callable[[Sequence[str], Mapping[str, str]], object]
"""Takes their IDs and the parameters."""
_MOST_AT_ONCE = 4
_GRACE_SECONDS = 5.0
"""For the alerts of a run that is interrupted."""


def ready_handlers(
    pipeline: Pipeline, selected: Dag, jobs: Iterable[Job] = ()
) -> tuple[dict[str, Handler], list[SdlError]]:
    """Of the handlers that a run may call: those that can work, with their secrets, and the rest's faults."""
    wanted = {call.id.id: call.id.target for _, call in calls_of(pipeline.settings, selected, jobs)}
    revealed = pipeline.with_secrets_for(list(wanted.values()), with_references=True) if wanted else pipeline
    problems, ready = list(revealed.problems) if revealed.has_errors else [], {}
    for handler in (revealed.handlers[id] for id in wanted if id in revealed.handlers):
        try:
            handler.prepare()
            ready[handler.id] = handler
        except Exception as error:
            problems.append(as_sdl_error(error, handler.label))
    return ready, problems


class Dispatch:
    def __init__(
        self, ready: Mapping[str, Handler], run_actions: RunActions, failed: Callable[[Exception, str], None]
    ) -> None:
        """`ready` has, by ID, the handlers that can work, with their secrets."""
        self._ready = ready
        self._run_actions = run_actions
        self._failed = failed
        self._told: set[tuple[object, str]] = set()
        self._lock = threading.Lock()
        self._waiting: list[tuple[Handler, Occasion]] = []
        self._pool: ThreadPoolExecutor | None = None
        self._sending: list[Future[None]] = []
        self._given_up = Cancellation()

    def call(self, calls: Iterable[HandlerCall], occasion: Occasion, news: Collection[str]) -> None:
        """A call that has had all the `news` already, such as one error of many actions, is left out."""
        for call in calls:
            if handler := self._ready.get(call.id.id):
                values = call.values_for(handler)
                keys = {((handler.id, *values.items()), item) for item in news}
                with self._lock:
                    if not keys <= self._told:
                        self._told |= keys
                        self._start(handler, occasion._replace(parameters=values))

    def _start(self, handler: Handler, occasion: Occasion) -> None:
        if isinstance(handler, CleanUp):  # Other actions may still use what it removes.
            self._waiting.append((handler, occasion))
        else:
            self._pool = self._pool or ThreadPoolExecutor(_MOST_AT_ONCE, "sdl-handler")
            self._sending.append(self._pool.submit(copy_context().run, self._handle, handler, occasion))

    def _handle(self, handler: Handler, occasion: Occasion) -> None:
        try:
            if isinstance(handler, CleanUp):
                self._run_actions([reference.id for reference in handler.action_ids], occasion.texts())
            else:
                self._given_up.call(handler.handle, occasion)
        except SystemExit as exit:
            self._failed(SdlError(f"it has called exit({exit.code!r})", handler.origin.span), handler.label)
        except Exception as error:
            self._failed(error, handler.label)
        else:
            log.info(
                "%s: handled %s %s", handler.typed_label, occasion.facts.component, occasion.facts.status
            )

    def finish(self, with_clean_up: bool, is_interrupted: bool = False) -> None:
        waiting, self._waiting = self._waiting, []
        try:
            for handler, occasion in waiting if with_clean_up else ():
                self._handle(handler, occasion)
            if not is_interrupted:
                wait(self._sending)
        finally:
            self._end_sending()

    def _end_sending(self) -> None:
        try:
            wait(self._sending, _GRACE_SECONDS)
        finally:
            if self._pool:
                self._given_up.set()
                self._pool.shutdown()
                self._pool, self._given_up = None, Cancellation()
