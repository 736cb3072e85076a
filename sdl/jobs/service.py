"""One instance of the runner: a loop that keeps the config, the schedules and the queue moving."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from math import inf

from sdl.config.diagnostics import problems_in
from sdl.errors import SdlError, as_sdl_error
from sdl.jobs.clean_up import clean_up
from sdl.jobs.config_watch import ConfigWatch
from sdl.jobs.database import Database
from sdl.jobs.desk import Desk
from sdl.jobs.dispatcher import Dispatcher
from sdl.jobs.messages import Ending, Notice, Order
from sdl.jobs.outcomes import Outcomes
from sdl.jobs.pairing import pair
from sdl.jobs.plans import Plans
from sdl.jobs.queue import Queue
from sdl.jobs.scheduler import Scheduler
from sdl.jobs.site import Site, Snapshot
from sdl.jobs.worker_process import JOB_WORKER, Gone, WorkerProcess
from sdl.logs import error_record, log
from sdl.run.session import with_secrets
from sdl.run.watch.outcomes import describe

_SECONDS_TO_MORE_CLEAN_UP = 60
_MOST_NOTICE_SECONDS = 3600
_SECONDS_FOR_NOTICES_AT_THE_END = 15


class Service:
    def __init__(self, site: Site) -> None:
        """Raises for a broken config, or a database that is out of reach."""
        self._watch = ConfigWatch(site)
        self.config = self._watch.load()[0].require_valid()
        self.settings_at_start = with_secrets(self.config.pipeline, []).settings.runner
        self.database = Database(self.settings_at_start, site.folder)
        try:
            pair(self.config, self.database)
        except BaseException:
            self.database.close()
            raise
        self.queue = Queue(self.database)
        self.config_error: str | None = None
        self.errors: dict[str, str] = {}
        """Of the loop's duties that are failing now."""
        plans = Plans(self.database)
        self._scheduler = Scheduler(plans)
        self._awake, self._stopping = threading.Event(), threading.Event()
        self.dispatcher = Dispatcher(Outcomes(self.queue, plans, self._notify), self.wake)
        self._notices: list[threading.Thread] = []
        self._cleaned_at, self._has_more_to_clean = -inf, False
        self._threads = [
            threading.Thread(target=self._move_queue, name="sdl-queue", daemon=True),
            threading.Thread(target=self._repeat, args=[self._reload, 0], name="sdl-config", daemon=True),
            threading.Thread(target=self._repeat, args=[self._clean_up, 5], name="sdl-clean-up", daemon=True),
        ]
        self._schedule_at, self._dispatched_at = 0.0, time.monotonic()

    @property
    def desk(self) -> Desk:
        return Desk(self.config, self.database)

    @property
    def is_moving(self) -> bool:
        settings = self.config.settings
        is_recent = (
            time.monotonic() - self._dispatched_at < settings.queue_poll_seconds + settings.silence_seconds
        )
        return is_recent and not self.errors.keys() & {"dispatch", "schedule"}

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self, plans_changed: bool = False) -> None:
        if plans_changed:
            self._schedule_at = 0.0
        self._awake.set()

    def close(self) -> None:
        self._stopping.set()
        self.wake()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()
        self.dispatcher.close()
        deadline = time.monotonic() + _SECONDS_FOR_NOTICES_AT_THE_END
        for notice in self._notices:
            notice.join(max(0.0, deadline - time.monotonic()))
        self.database.close()

    def _survive(self, duty: Callable[[], float]) -> float:
        """A duty gives the seconds until it is due again. Its failure is logged once, and it goes on."""
        name = duty.__name__.strip("_")
        try:
            seconds = duty()
        except Exception as error:
            failure = as_sdl_error(error)
            if self.errors.get(name) != (text := describe([failure])):
                self.errors[name] = text
                log.handle(error_record(failure, with_traceback=failure is not error))
            return 1.0
        if self.errors.pop(name, None):
            log.info("The runner works again")
        return seconds

    def _repeat(self, duty: Callable[[], float], first_wait: float) -> None:
        wait = first_wait
        while not self._stopping.wait(wait):
            wait = self._survive(duty)

    def _move_queue(self) -> None:
        while not self._stopping.is_set():
            self._awake.clear()
            if time.monotonic() >= self._schedule_at:
                self._schedule_at = time.monotonic() + self._survive(self._schedule)
            self._awake.wait(min(self._survive(self._dispatch), self._schedule_at - time.monotonic()))

    def _schedule(self) -> float:
        config = self.config
        upcoming = self._scheduler.look(config, datetime.now(UTC))
        return min(config.settings.schedule_poll_seconds, (upcoming - datetime.now(UTC)).total_seconds())

    def _dispatch(self) -> float:
        self.dispatcher.tick(self.config)
        self._dispatched_at = time.monotonic()
        return self.config.settings.queue_poll_seconds

    def _clean_up(self) -> float:
        """Looks often, as a changed config may bring it forward."""
        config, settings = self.config, self.config.settings.clean_up
        # Sooner with more to do, or the history would grow wherever an interval has over maxDelete runs.
        pause = min(settings.seconds_apart, _SECONDS_TO_MORE_CLEAN_UP if self._has_more_to_clean else inf)
        if settings.enabled and time.monotonic() >= self._cleaned_at + pause:
            self._has_more_to_clean = clean_up(config, self.queue)
            self._cleaned_at = time.monotonic()
        return min(pause, config.settings.config_poll_seconds)

    def _reload(self) -> float:
        if self._watch.is_worth_loading(is_broken=self.config_error is not None):
            try:
                loaded, is_one_version = self._watch.load()
                if is_one_version:
                    self._adopt(loaded.require_valid())
            except Exception as error:
                self._report_broken(as_sdl_error(error))
        return self.config.settings.config_poll_seconds

    def _adopt(self, config: Snapshot) -> None:
        if config.settings.worker_count > self.config.settings.worker_count:
            if config.settings.pool_size > self.settings_at_start.pool_size:
                log.warning("More workers need more connections, which the runner opens after a restart")
        self.config, self.config_error = config, None
        log.info("The changed config is in force")
        self.wake(plans_changed=True)

    def _report_broken(self, failure: SdlError) -> None:
        problems = problems_in(failure)
        before, self.config_error = self.config_error, describe(problems)
        if before == self.config_error:
            return
        for problem in problems:
            log.handle(error_record(problem))
        log.error("The changed config is broken, so the last good one stays in force")
        if before is None:
            self._notify(Notice(None, "Validate", f"the changed config is broken: {self.config_error}"))

    def _notify(self, notice: Notice) -> None:
        """Handlers run the project's code, so they get a process."""
        config = self.config
        settings, job = config.pipeline.settings, config.jobs.get(notice.job or "")
        if settings.on_failure or (job and (job.on_failure or job.on_success)):
            thread = threading.Thread(target=_deliver, args=[config, notice], daemon=True)
            self._notices = [*filter(threading.Thread.is_alive, self._notices), thread]
            thread.start()


def _deliver(config: Snapshot, notice: Notice) -> None:
    worker = WorkerProcess(JOB_WORKER, _MOST_NOTICE_SECONDS * 2)
    ending = None
    with suppress(Gone):
        worker.send(Order(config.site, config.packed, notice))
        ending = worker.receive(_MOST_NOTICE_SECONDS)
        worker.wait()
    worker.close(kills_all=not isinstance(ending, Ending))
