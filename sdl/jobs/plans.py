"""What is stored about each job: an operator's choices, its due times and its last error."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import lru_cache

import msgspec

from sdl.config.model import Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError
from sdl.jobs import queue
from sdl.jobs.database import Database
from sdl.jobs.entries import Arguments
from sdl.run.job import Job
from sdl.schedules.blocks import Interval, Schedule, TimeZone
from sdl.schedules.cron import Cron


class OwnSchedule(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """One that an operator has set."""

    cron: str | None = None
    interval: str | None = None
    time_zone: str | None = None

    def parsed(self) -> Schedule:
        if (self.cron is None) == (self.interval is None):
            raise SdlError("a schedule has either a cron or an interval")
        return Schedule(
            cron=None if self.cron is None else Cron(Text(self.cron)),
            interval=None if self.interval is None else Interval.parse(Text(self.interval), UserCode(())),
            time_zone=None if self.time_zone is None else TimeZone(Text(self.time_zone)),
        )


@lru_cache(4096)
def _stored_schedule(text: str) -> Schedule:
    return msgspec.json.decode(text, type=OwnSchedule).parsed()


def instant(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    enabled: bool | None = None
    own_schedule: str | None = None
    planned_for: str | None = None
    """The text of the schedule that `next_due` comes from."""
    next_due: float | None = None
    last_due: float | None = None
    check_failed: bool = False
    last_error: str | None = None

    def is_enabled(self, job: Job) -> bool:
        return job.enabled if self.enabled is None else self.enabled

    def schedule(self, job: Job) -> Schedule | None:
        return _stored_schedule(self.own_schedule) if self.own_schedule else job.schedule

    def in_force(self, job: Job) -> Schedule | None:
        return self.schedule(job) if self.is_enabled(job) else None

    def due(self, schedule: Schedule, now: datetime) -> datetime | None:
        """The next due time, which may have passed. A new schedule has missed none."""
        if self.planned_for == schedule.text:
            return None if self.next_due is None else instant(self.next_due)
        if schedule.interval and self.planned_for is None:
            return now
        return schedule.next_due(now, None if self.last_due is None else instant(self.last_due))


class Plans:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Plan]:
        rows = self._database("select * from sdl_jobs")
        return {row["job"]: msgspec.convert(row, Plan, strict=False) for row in rows}

    def _set(self, job: str, **values: object) -> None:
        names, marks = ", ".join(values), ", ".join(f":{name}" for name in values)
        self._database(
            f"insert into sdl_jobs (job, {names}) values (:job, {marks})"
            f" on conflict (job) do update set {', '.join(f'{name} = :{name}' for name in values)}",
            job=job,
            **values,
        )

    def enable(self, job: Job, enabled: bool) -> None:
        """A choice that agrees with the config leaves it to the config again."""
        self._set(job.id, enabled=None if enabled == job.enabled else enabled)
        if not enabled:
            self.unplan(job.id)
        self._count_choice(job.id)

    def reschedule(self, job: str, schedule: OwnSchedule | None) -> None:
        self._set(job, own_schedule=schedule and msgspec.json.encode(schedule).decode())
        self._count_choice(job)

    def _count_choice(self, job: str) -> None:
        self._database("update sdl_jobs set choices = choices + 1 where job = :job", job=job)

    def choices(self) -> int:
        """How many operators have made. Far cheaper to watch than `all`."""
        return int(self._database("select coalesce(sum(choices), 0) as n from sdl_jobs")[0]["n"])

    def unplan(self, job: str) -> None:
        with self._database.transaction() as run:
            run("update sdl_jobs set planned_for = null, next_due = null where job = :job", job=job)
            is_unstarted = "state = 'WAITING' and cause = 'schedule' and (claims = 0 or is_check)"
            run(f"delete from sdl_job_runs where job = :job and {is_unstarted}", job=job)

    def advance(
        self,
        job: Job,
        seen: Plan,
        schedule: Schedule,
        fired: datetime | None,
        following: datetime | None,
        is_check: bool,
    ) -> None:
        """Queues the job if it has `fired`. Does nothing unless the plan is still as it was `seen`."""
        with self._database.transaction() as run:
            run("insert into sdl_jobs (job) values (:job) on conflict do nothing", job=job.id)
            is_ours = run(
                "update sdl_jobs set planned_for = :planned_for, next_due = :next_due, last_due = :last_due"
                " where job = :job and coalesce(planned_for, '') = :seen_for"
                " and coalesce(next_due, 0) = :seen_due and coalesce(enabled, :enabled) returning job",
                job=job.id,
                planned_for=schedule.text,
                next_due=following and following.timestamp(),
                last_due=fired.timestamp() if fired else seen.last_due,
                seen_for=seen.planned_for or "",
                seen_due=seen.next_due or 0.0,
                enabled=job.enabled,
            )
            if is_ours and fired:
                arguments = Arguments(steps=job.step_ids)
                queue.add(run, job.id, "schedule", arguments, due_at=fired.timestamp(), is_check=is_check)

    def note_error(self, job: str, message: str | None) -> None:
        """Of a run; None when one starts."""
        self._set(job, check_failed=False, last_error=message)

    def note_idle_check(self, job: str) -> None:
        self._database("update sdl_jobs set check_failed = false where job = :job and check_failed", job=job)

    def note_failed_check(self, job: str, message: str) -> bool:
        """Tells whether that is news."""
        self._set(job, last_error=message)
        statement = (
            "update sdl_jobs set check_failed = true where job = :job and not check_failed returning job"
        )
        return bool(self._database(statement, job=job))
