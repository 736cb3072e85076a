"""What becomes of an entry whose start has ended, and who has to hear of it."""

from __future__ import annotations

from collections.abc import Callable

from sdl.config.duration import Duration
from sdl.jobs.entries import Entry, State
from sdl.jobs.messages import Notice
from sdl.jobs.plans import Plans
from sdl.jobs.queue import Queue
from sdl.jobs.site import Snapshot
from sdl.logs import log

_LONGEST_MESSAGE = 10_000
_MOST_LOSSES = 25
"""Far more than of a worker that dies, since an instance mostly goes through no fault of the job."""


def _storable(message: str) -> str:
    """An error may quote any data, and PostgreSQL takes no NUL. The log has all of it."""
    return message[:_LONGEST_MESSAGE].replace("\0", "\\0")


class Outcomes:
    def __init__(self, queue: Queue, plans: Plans, notify: Callable[[Notice], None]) -> None:
        self.queue = queue
        self.plans = plans
        self._notify = notify

    def succeeded(self, config: Snapshot, claimed: Entry, message: str) -> None:
        if self.queue.finish(claimed, "SUCCEEDED", message):
            log.info("%s: succeeded", claimed.label)
            is_profile = bool((job := config.jobs.get(claimed.job)) and job.profile_ids)
            if claimed.arguments.steps or is_profile:  # No run has told the handlers.
                self._tell(
                    config, claimed, Notice(claimed.job, "Exec", message, "SUCCEEDED", tells_global=False)
                )

    def cancelled(self, claimed: Entry) -> None:
        if self.queue.finish(claimed, "CANCELLED", "it was cancelled"):
            log.info("%s: cancelled", claimed.label)

    def started(self, claimed: Entry) -> None:
        """As a run. A check has started once it has found work."""
        for job in self.queue.note_work(claimed) if claimed.is_check else [claimed.job]:
            self.plans.note_error(job, None)
        log.info("%s: started", claimed.label)

    def idle(self, config: Snapshot, claimed: Entry) -> None:
        self.plans.note_idle_check(claimed.job)
        self._end_check(config, claimed, "SUCCEEDED", "there was nothing new")

    def _end_check(self, config: Snapshot, claimed: Entry, state: State, message: str) -> bool:
        if claimed.parent_id is not None:
            return self.queue.finish_check(claimed, state, message)
        dropped = self.queue.drop(claimed)
        for id in dropped:
            config.site.log_file(id).unlink(missing_ok=True)
        return bool(dropped)

    def failed(
        self,
        config: Snapshot,
        claimed: Entry,
        message: str,
        handlers_know: bool = False,
        may_retry: bool = True,
    ) -> None:
        """For a wrapper, `handlers_know` is about the global ones."""
        message = _storable(message)
        job = config.jobs.get(claimed.job)
        wait = job.wait_after(claimed.failures) if job and may_retry else None
        if claimed.is_check:
            is_ours = (
                self._end_check(config, claimed, "FAILED", message)
                if wait is None
                else self.queue.put_back(claimed, message, retry_in=wait)
            )
            if is_ours and self.plans.note_failed_check(claimed.job, message):
                log.error("Job~%s: the check for work has failed: %s", claimed.job, message)
                self._notify(Notice(claimed.job, "Check", message, tells_global=not handlers_know))
        elif wait is not None:
            if self.queue.put_back(claimed, message, retry_in=wait):
                log.warning("%s: is tried again in %g s: %s", claimed.label, wait, message)
        elif self.queue.beat(claimed):
            # While the entry still holds the job, as the next one to start clears the error.
            self.plans.note_error(claimed.job, message)
            self._end_as_failed(config, claimed, message, handlers_know)

    def _end_as_failed(self, config: Snapshot, claimed: Entry, message: str, handlers_know: bool) -> None:
        if self.queue.finish(claimed, "FAILED", message):
            log.error("%s: failed: %s", claimed.label, message)
            if not claimed.arguments.is_wrapper_retried and (claimed.arguments.steps or not handlers_know):
                self._tell(
                    config, claimed, Notice(claimed.job, "Exec", message, tells_global=not handlers_know)
                )

    def timed_out(
        self, config: Snapshot, claimed: Entry, timeout: Duration, handlers_know: bool = False
    ) -> None:
        self.failed(config, claimed, f"it did not end within its timeout of {timeout.text}", handlers_know)

    def lost(
        self,
        config: Snapshot,
        claimed: Entry,
        how: str,
        most_losses: int = _MOST_LOSSES,
        silent_since: float | None = None,
    ) -> bool:
        """A job that keeps killing its process, by filling the memory, must not start for ever."""
        if claimed.losses + 1 >= most_losses:
            self.failed(
                config, claimed, f"{how}, and it was lost {claimed.losses} times before", may_retry=False
            )
            return True
        if is_back := self.queue.put_back(claimed, how, is_lost=True, silent_since=silent_since):
            log.warning("%s: is queued again, as %s", claimed.label, how)
        return is_back

    def _tell(self, config: Snapshot, claimed: Entry, notice: Notice) -> None:
        log_file = str(config.site.log_file(claimed.id))
        self._notify(notice._replace(started_at=claimed.started_at, log_file=log_file))
