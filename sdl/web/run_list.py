"""The history of runs, with those entries of the queue that no report tells of."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

from sdl.errors import TransientError
from sdl.jobs.entries import Entry
from sdl.jobs.queue import Filter, Queue
from sdl.run.watch.history import History, Page, Wanted
from sdl.run.watch.index import LAST_KEY, QueueEntry, Summary, first_line, key_at

_BATCH = 1000
_SECONDS_TO_COMMIT = 60
_SECONDS_BETWEEN_FULL_READINGS = 600
"""Only those notice what clean-up has removed."""


class RunList:
    def __init__(self, history: History, queue: Queue) -> None:
        self._history, self._queue = history, queue
        self._reading = threading.Lock()
        self._settled_until = 0.0
        """What was submitted before then has ended, and is in the index."""
        self._next_full_reading = 0.0

    def page(self, wanted: Wanted, before: str | None, limit: int) -> Page:
        with self._reading, suppress(TransientError):  # The reports need no database.
            self._catch_up()
        return self._history.page(wanted, before, limit)

    def _catch_up(self) -> None:
        is_full = time.monotonic() >= self._next_full_reading
        since = 0.0 if is_full else self._settled_until
        unfinished, _ = self._queue.heads()
        latest = self._queue.history(Filter(), 1)
        entries: list[Entry] = []
        wanted = Filter(since=since, may_lack_report=True)
        while batch := self._queue.history(wanted, _BATCH):
            entries += batch
            wanted = wanted._replace(before_id=batch[-1].id)
        self._history.replace_entries(since, map(_listed, entries))
        oldest_open = min((entry.submitted_at for entry in (*unfinished, *latest)), default=0.0)
        self._settled_until = oldest_open - _SECONDS_TO_COMMIT
        if is_full:
            self._next_full_reading = time.monotonic() + _SECONDS_BETWEEN_FULL_READINGS


def _listed(entry: Entry) -> QueueEntry:
    assert entry.started_at
    started = datetime.fromtimestamp(entry.started_at, UTC)
    summary = Summary(
        key=f"{key_at(started)}-{entry.id}",
        application=entry.job,
        status=entry.state,
        started_at=started,
        job=entry.job,
        entry=entry.id,
        duration=entry.ended_at and entry.ended_at - entry.started_at,
        message=first_line(entry.message),
    )
    until = key_at(datetime.fromtimestamp(entry.ended_at, UTC)) if entry.ended_at else LAST_KEY
    return QueueEntry(summary, entry.submitted_at, entry.run_key, until)
