"""What an operator can see and do. The command line and the API are fronts to this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Literal

import msgspec

from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.errors import SdlError, did_you_mean
from sdl.jobs.database import Database
from sdl.jobs.entries import Arguments, Cause, Entry, State
from sdl.jobs.plans import OwnSchedule, Plan, Plans, instant
from sdl.jobs.queue import Filter, Queue
from sdl.jobs.site import NotFound, Snapshot
from sdl.run import unfinished
from sdl.run.job import Job
from sdl.run.request import parse_any_partition_values
from sdl.run.watch.log_files import read_log
from sdl.schedules.blocks import blackout_end
from sdl.storage.lock import Locked

MOST_ARGUMENT_CHARACTERS = 100_000
_FIRE_TIMES = 3


class Refused(SdlError):
    """The job or the run is in no state for that."""


class RunView(msgspec.Struct, kw_only=True, rename="camel"):
    id: int
    job: str
    state: State
    cause: Cause
    submitted_at: datetime
    due_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    starts: int
    """With retries and restarts."""
    parent_id: int | None
    parameters: dict[str, str]
    partition_values: str | None
    full_refresh: bool
    message: str | None
    run_key: str | None
    """For `sdl runs`."""

    @classmethod
    def of(cls, entry: Entry) -> RunView:
        def time(seconds: float | None) -> datetime | None:
            return None if seconds is None else instant(round(seconds, 3))

        return cls(
            id=entry.id,
            job=entry.job,
            state=entry.state,
            cause=entry.cause,
            submitted_at=instant(round(entry.submitted_at, 3)),
            due_at=time(entry.due_at),
            started_at=time(entry.started_at),
            ended_at=time(entry.ended_at),
            starts=entry.claims,
            parent_id=entry.parent_id,
            parameters=masking.masked_map(entry.arguments.parameters),
            partition_values=entry.arguments.partition_values,
            full_refresh=entry.arguments.full_refresh,
            message=entry.message,
            run_key=entry.run_key,
        )


class JobView(msgspec.Struct, kw_only=True, rename="camel"):
    job: str
    description: str | None
    feed_sel: str | None
    steps: list[str]
    profile_ids: list[str]
    state: Literal["RUNNING", "WAITING", "CHECK_FAILED", "DISABLED", "IDLE"]
    enabled: bool
    schedule: str | None
    is_rescheduled: bool
    next_fire_times: list[datetime]
    blackout_until: datetime | None
    parameters: dict[str, str]
    last_run: RunView | None
    last_error: str | None


class Desk:
    def __init__(self, config: Snapshot, database: Database) -> None:
        self.config = config
        self._queue = Queue(database)
        self._plans = Plans(database)

    def jobs(self, name: str | None = None) -> list[JobView]:
        plans, now = self._plans.all(), datetime.now(UTC)
        heads = sorted(
            (e for e in self._queue.heads()[0] if not e.is_check), key=lambda e: e.state == "RUNNING"
        )
        active = {entry.job: entry for entry in heads}
        jobs = self.config.jobs.values() if name is None else [self.config.job(name)]
        return [self._view(job, plans.get(job.id, Plan()), active.get(job.id), now) for job in jobs]

    def _view(self, job: Job, plan: Plan, active: Entry | None, now: datetime) -> JobView:
        schedule, enabled = plan.schedule(job), plan.is_enabled(job)
        latest = [active] if active else self._queue.history(Filter(job=job.id), 1)
        resting = "DISABLED" if not enabled else "CHECK_FAILED" if plan.check_failed else "IDLE"
        return JobView(
            job=job.id,
            description=job.metadata.description,
            feed_sel=job.feed_sel and str(job.feed_sel),
            steps=list(job.step_ids),
            profile_ids=[str(reference.id) for reference in job.profile_ids],
            state=active.state if active else resting,  # type: ignore[arg-type]
            enabled=enabled,
            schedule=schedule.text if schedule else None,
            is_rescheduled=plan.own_schedule is not None,
            next_fire_times=list(islice(_fire_times(job, plan, now), _FIRE_TIMES)),
            blackout_until=blackout_end((*self.config.settings.blackouts, *job.blackouts), now),
            parameters=masking.masked_map(job.parameters),
            last_run=RunView.of(latest[0]) if latest else None,
            last_error=plan.last_error,
        )

    def submit(
        self,
        name: str,
        parameters: Mapping[str, str],
        partition_values: str | None = None,
        full_refresh: bool = False,
    ) -> RunView:
        job = self.config.job(name)
        for key in parameters.keys() - job.parameters.keys():
            hint = did_you_mean(key, job.parameters) or f"declare it as jobs.{job.id}.parameters.<name>"
            raise ConfigError([SdlError(f'{job.label} has no parameter "{key[:100]}"', hint=hint)])
        text = "".join([*parameters.values(), partition_values or ""])
        if (
            len(text) > MOST_ARGUMENT_CHARACTERS
            or "\0" in text
            or text != text.encode(errors="replace").decode()
        ):
            message = f"the arguments must be text of at most {MOST_ARGUMENT_CHARACTERS:,} characters"
            raise ConfigError([SdlError(message)])
        if job.profile_ids and (full_refresh or partition_values is not None):
            raise Refused(f"{job.label} only takes profiles, so it has no partitions and nothing to reset")
        self._check_arguments(job, partition_values, full_refresh)
        arguments = Arguments(
            parameters=dict(parameters),
            partition_values=partition_values,
            full_refresh=full_refresh,
            steps=job.step_ids,
        )
        return RunView.of(self._queue.submit(job.id, arguments))

    def _check_arguments(self, job: Job, partition_values: str | None, full_refresh: bool) -> None:
        """What the run would refuse is refused now."""
        from sdl.run.runner import check

        if partition_values is None and not full_refresh:
            return
        try:
            partitions = () if partition_values is None else parse_any_partition_values(partition_values)
        except SdlError as error:
            raise ConfigError([error]) from error
        for step in job.steps:
            self._check_arguments(step.target, partition_values, full_refresh)
        if job.feed_sel:
            request = self.config.site.request(job.feed_sel, job.id)
            check(
                self.config.pipeline,
                msgspec.structs.replace(request, partitions=partitions, full_refresh=full_refresh),
            )

    def reset(self, name: str, confirmation: str) -> RunView:
        if confirmation != self.config.job(name).id:
            raise Refused(
                "a reset replaces all that the job has loaded", hint="confirm it with the job's name"
            )
        return self.submit(name, {}, full_refresh=True)

    def latest_started(self, name: str) -> RunView:
        if entry := self._queue.latest_started(name):
            return RunView.of(entry)
        raise NotFound(f"{self.config.job(name).label} has not run yet")

    def log(self, id: int, offset: int) -> bytes:
        """A part of it, from a byte offset."""
        return read_log(self.config.site.log_file(id), offset)

    def run(self, id: int) -> RunView:
        entry = self._queue.get(id) if 0 < id < 2**63 else None
        if entry is None:
            raise NotFound(f"there is no run {id}", hint="sdl jobs history lists them")
        return RunView.of(entry)

    def history(self, wanted: Filter, limit: int) -> list[RunView]:
        return [RunView.of(entry) for entry in self._queue.history(wanted, limit)]

    def cancel(self, id: int) -> RunView:
        state = self.run(id).state
        if entry := self._queue.cancel(id):
            return RunView.of(entry)
        raise Refused(f"the run {id} has ended already: {state}")

    def cancel_all(self, name: str) -> list[RunView]:
        """The latest first, so that none starts in the place of one that is cancelled."""
        cancelled = [
            RunView.of(entry) for entry in map(self._queue.cancel, self._queue.unfinished(name)) if entry
        ]
        if not cancelled:
            raise Refused(f"{self.config.job(name).label} is neither waiting nor running")
        return cancelled

    def enable(self, name: str, enabled: bool) -> JobView:
        self._plans.enable(self.config.job(name), enabled)
        return self.jobs(name)[0]

    def reschedule(self, name: str, schedule: OwnSchedule | None) -> JobView:
        """None returns to the configured schedule."""
        job = self.config.job(name)
        if schedule:
            zone = job.schedule and job.schedule.time_zone
            if zone and schedule.time_zone is None:
                schedule = msgspec.structs.replace(schedule, time_zone=str(zone.name))
            try:
                schedule.parsed()
            except SdlError as error:
                raise ConfigError([error]) from error
        self._plans.reschedule(job.id, schedule)
        return self.jobs(name)[0]

    def abandon(self, name: str) -> JobView:
        """Gives up the job's failed run, so that the next one starts over."""
        job = self.config.job(name)
        try:
            had_one = unfinished.abandon(self.config.site.state_request(self.config.pipeline, job.id))
        except Locked as error:
            raise Refused(f"{job.label} is running", hint="cancel it first") from error
        if not had_one:
            raise Refused(f"{job.label} has no unfinished run")
        return self.jobs(name)[0]


def _fire_times(job: Job, plan: Plan, now: datetime) -> Iterator[datetime]:
    schedule = plan.in_force(job)
    due = schedule and plan.due(schedule, now)
    while schedule and due:
        yield max(due, now).replace(microsecond=0)
        due = schedule.next_due(max(due, now), due)
