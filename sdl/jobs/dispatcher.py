"""Starts the entries whose turn has come, and takes over those whose instance has gone."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime

from sdl.jobs import processes, wrappers
from sdl.jobs.entries import Entry
from sdl.jobs.outcomes import Outcomes
from sdl.jobs.queue import Place
from sdl.jobs.site import Snapshot
from sdl.jobs.supervisor import Supervisor
from sdl.run.job import Job
from sdl.schedules.blocks import blackout_end

_CONFIG_POLLS_FOR_A_MISSING_JOB = 30


def _free_slot(size: int, taken: Collection[int | None]) -> int | None:
    """`taken` has a None for each entry that started before there was a pool."""
    return next(slot for slot in range(size + 1) if slot not in taken) if len(taken) < size else None


def _lacks(config: Snapshot, entry: Entry) -> bool:
    job = config.jobs.get(entry.job)
    return not entry.arguments.steps and (job is None or bool(job.steps))


class Dispatcher:
    def __init__(self, outcomes: Outcomes, wake: Callable[[], None]) -> None:
        self._outcomes = outcomes
        self._queue = outcomes.queue
        self._wake = wake
        self._instance = processes.this_instance()
        self._supervisors: dict[tuple[int, int], Supervisor] = {}
        self._missed_since: dict[int, float] = {}
        """By the ID of a waiting entry whose job the config lacks."""
        self._looked_at = self._awake_since = time.monotonic()

    @property
    def busy_workers(self) -> int:
        return sum(not supervisor.has_ended for supervisor in list(self._supervisors.values()))

    def tick(self, config: Snapshot) -> None:
        # Before the queue is read, so that an entry whose supervisor is gone has had its last change.
        self._supervisors = {key: s for key, s in self._supervisors.items() if not s.has_ended}
        entries, now = self._queue.heads()
        self._note_look(config)
        running = [entry for entry in entries if entry.state == "RUNNING"]
        for entry in running:
            if self._tend(config, entry, now):
                self._wake()
        waiting = [entry for entry in entries if entry.state == "WAITING" and entry.not_before <= now]
        self._missed_since = {
            entry.id: self._missed_since.get(entry.id, now) for entry in waiting if _lacks(config, entry)
        }
        clock, busy_jobs = datetime.now(UTC), {entry.job for entry in running}
        if not waiting or blackout_end(config.settings.blackouts, clock):
            return
        for entry in waiting:
            job = config.jobs.get(entry.job)
            is_held = entry.job in busy_jobs or (job and blackout_end(job.blackouts, clock))
            if not is_held and (claimed := self._start(config, entry, running, now)):
                running.append(claimed)

    def _note_look(self, config: Snapshot) -> None:
        """While the database was out of reach nobody could send heartbeats, so all get time for one."""
        now, settings = time.monotonic(), config.settings
        if now - self._looked_at > settings.queue_poll_seconds + settings.heartbeat_seconds:
            self._awake_since = now
        self._looked_at = now

    def _tend(self, config: Snapshot, entry: Entry, now: float) -> bool:
        if entry.instance is None:
            return wrappers.advance(config, entry, self._outcomes, now)
        if supervisor := self._supervisors.get((entry.id, entry.claims)):
            if entry.cancel_requested:
                supervisor.stop("cancel")
            return False
        silence = min(now - (entry.heartbeat_at or 0), time.monotonic() - self._awake_since)
        if entry.instance == self._instance or processes.is_known_dead(entry.instance):
            is_lost = self._outcomes.lost(config, entry, "its runner has died")
        elif silence > config.settings.silence_seconds:
            is_lost = self._outcomes.lost(
                config, entry, "its runner is silent", silent_since=entry.heartbeat_at
            )
        else:
            return False
        if is_lost:  # On this machine, what is left of it would hold the locks that the next start needs.
            processes.kill_marked(processes.mark_of(entry))
        return is_lost

    def _start(self, config: Snapshot, entry: Entry, running: Collection[Entry], now: float) -> Entry | None:
        if entry.arguments.steps:
            self._wake()
            if (claimed := self._claim(config, entry, Place())) and not claimed.is_check:
                self._outcomes.started(claimed)
            return claimed
        if entry.id in self._missed_since:
            # This instance may be about to read a newer config, or have read one that was half deployed.
            patience = _CONFIG_POLLS_FOR_A_MISSING_JOB * config.settings.config_poll_seconds
            is_certain = now - self._missed_since[entry.id] > max(patience, 5)
            if is_certain and (claimed := self._claim(config, entry, Place(self._instance))):
                self._outcomes.failed(config, claimed, "the runner's config has no such job", may_retry=False)
            return None
        place = self._place(config, config.jobs[entry.job], running)
        claimed = place and self._claim(config, entry, place)
        if claimed:
            supervisor = Supervisor(config, claimed, self._outcomes, self._wake)
            self._supervisors[claimed.id, claimed.claims] = supervisor
            supervisor.start()
        return claimed or None

    def _claim(self, config: Snapshot, entry: Entry, place: Place) -> Entry | None:
        if wrappers.is_orphan(entry, self._queue):
            self._queue.cancel(entry.id)
            return None
        claimed = self._queue.claim(entry, place)
        if claimed and claimed.claims == 1:  # An earlier database may have given the same ID.
            with suppress(OSError):
                config.site.log_file(claimed.id).unlink()
        return claimed

    def _place(self, config: Snapshot, job: Job, running: Collection[Entry]) -> Place | None:
        settings = config.settings
        if len(self._supervisors) >= settings.worker_count:
            return None
        engine, slots = config.engine(job), []
        for size, taken in (
            (settings.engine_pools.get(engine), [e.engine_slot for e in running if e.engine == engine]),
            (
                settings.type_pools.get(job.pool_type or ""),
                [e.type_slot for e in running if e.job_type == job.pool_type],
            ),
        ):
            slots.append(size and _free_slot(size, taken))
            if size and slots[-1] is None:
                return None
        return Place(self._instance, engine, slots[0], job.pool_type, slots[1])

    def close(self) -> None:
        """The running entries go back into the queue."""
        for supervisor in self._supervisors.values():
            supervisor.stop("shutdown")
        for supervisor in self._supervisors.values():
            supervisor.join()
