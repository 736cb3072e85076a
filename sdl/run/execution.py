"""Executes one action, or one group, exactly once: stage, note the intent, publish, note the outcome."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing

from msgspec.structs import replace

from sdl.actions.base import Action, Feeds
from sdl.actions.publication import Intent, Publication
from sdl.context import Context
from sdl.errors import SdlError
from sdl.logs import log, working_on
from sdl.run.dag import Dag
from sdl.run.journal import Journal
from sdl.run.result import ActionResult
from sdl.run.tries import Failure, Retrier, Try
from sdl.storage import decisions

Results = dict[str, ActionResult]
_Steps = list[Callable[[], object]]
_WITHOUT_THE_STEP = "run its SQL by hand if you need it, as a rerun goes on without that step"


def settle(context: Context, journal: Journal, actions: Sequence[Action], *, is_resumed: bool) -> None:
    """Finds out what became of their commit, if that is in doubt, and does what was left undone after it."""
    if not (doubt := journal.doubt_about(actions[0].id)):
        return
    with closing(Publication(context, actions)) as publication:
        intent = Intent(doubt.writes, doubt.decision and publication.decision_named(doubt.decision))
        is_published = publication.was_committed(intent)
        for action in actions if is_published else ():
            action.recover(publication.context, intent.writes, *journal.noted_for(context, action, doubt))
        if intent.decision:
            decisions.forget(intent.decision)
    journal.note_outcome(actions[0].id, is_published)
    names, outcome = ", ".join(action.label for action in actions), "" if is_published else "not "
    if is_published or is_resumed:  # Or the error that follows says it all.
        log.info("%s: the write that was in doubt was %spublished", names, outcome)
    if is_published and doubt.has_follow_ups:
        log.warning("%s: the SQL that follows on that write may not have run, and is not made up for", names)


class Executor:
    def __init__(
        self,
        dag: Dag,
        journal: Journal,
        retrier: Retrier,
        feeds_of: Callable[[Action, Mapping[str, ActionResult]], Feeds],
        start: Callable[[Action], ActionResult],
        guard: Callable[[], None],
    ) -> None:
        """`start` is told of each try of an action. `guard` raises if the run may no longer publish."""
        self._dag = dag
        self._journal = journal
        self._retrier = retrier
        self._feeds_of = feeds_of
        self._start = start
        self._guard = guard
        self._read_later = {id for id, readers in dag.readers.items() if readers}
        self._follow_ups: dict[str, _Steps] = {}
        """Those that a unit's last try has not got through, by the ID of its first action."""

    def run(self, context: Context, actions: Sequence[Action]) -> Results:
        """Raises `Failure`."""
        results = self._published(context, actions)
        if self._follow_ups.pop(actions[0].id, None):
            message = "the rows are published, but a step after that was broken off"
            raise Failure(actions[-1], SdlError(message, hint=_WITHOUT_THE_STEP))
        return results

    def _published(self, context: Context, actions: Sequence[Action]) -> Results:
        try:
            return self._retrier.run(context, actions, lambda attempt: self._try(attempt, actions))
        except Failure as failure:
            if context.cancelled.is_set() or not self._journal.doubt_about(actions[0].id):
                raise
            try:
                results = Try(context, actions[0]).run(lambda attempt: self._settled(attempt, actions))
            except Exception as error:
                message = (
                    "%s: its write may have taken effect; a rerun finds out and completes it, not now: %s"
                )
                log.warning(message, failure.action.typed_label, error)
                results = None
            if results is None:
                raise
            log.warning("%s: it was published in spite of: %s", failure.action.typed_label, failure.error)
            return results

    def _settled(self, attempt: Try, actions: Sequence[Action]) -> Results | None:
        """None unless an earlier try has published them."""
        settle(attempt.context, self._journal, actions, is_resumed=False)
        results = {a.id: done for a in actions if (done := self._journal.result_of(attempt.context, a))}
        return results or None

    def _try(self, attempt: Try, actions: Sequence[Action]) -> Results:
        if attempt.number > 1 and (settled := self._settled(attempt, actions)):
            return settled
        results: Results = {}
        # The outcome is noted once the writes are closed, so that a crash before it gets them tidied up.
        with (
            ExitStack() as outcome,
            closing(Publication(attempt.context, actions, self._read_later)) as publication,
        ):
            self._follow_ups[actions[0].id] = publication.follow_ups
            for action in actions:
                if results:
                    attempt.turn_to(action)
                with working_on(action=action.id):
                    started = self._start(action)
                    feeds, reason = action.execute(publication.context, self._feeds_of(action, results))
                results[action.id] = replace(started, feeds=feeds, message=reason)
            self._publish(publication, results)
            outcome.callback(self._journal.note_outcome, actions[0].id, is_published=True)
            _follow_up(publication.follow_ups)
        for action in actions:
            results[action.id].object_states = action.object_states(attempt.context)
        return results

    def _publish(self, publication: Publication, results: Results) -> None:
        context, journal = publication.context, self._journal

        def last_check() -> None:
            context.stop_if_cancelled()
            self._guard()

        def note(intent: Intent) -> None:
            for result in results.values():
                result.end("SKIPPED" if result.message else "SUCCEEDED")
                result.feeds = {id: feed.as_published() for id, feed in result.feeds.items()}
            consumed = {id: handover.consumed for id, handover in publication.handovers.items()}
            journal.note_intent(context, self._dag, results, intent, consumed)

        publication.commit(last_check, note)


def _follow_up(steps: _Steps) -> None:
    """Takes each off the list once it is done."""
    while steps:
        try:
            steps[0]()
        except SdlError as error:  # No retry could tell which of the steps are left.
            message = f"the rows are published, but a step after that failed: {error.message}"
            raise SdlError(message, error.span, _WITHOUT_THE_STEP, error.owner) from error
        del steps[0]
