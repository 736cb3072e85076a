"""Queues the jobs that are due."""

from datetime import datetime, timedelta

from sdl.jobs.plans import Plan, Plans
from sdl.jobs.site import Snapshot

_LONGEST_REST = timedelta(minutes=1)


class Scheduler:
    """Goes through all jobs only when one is due, or something has changed."""

    def __init__(self, plans: Plans) -> None:
        self._plans = plans
        self._seen: tuple[Snapshot, int] | None = None
        self._rest: tuple[datetime, datetime] | None = None

    def look(self, config: Snapshot, now: datetime) -> datetime:
        """Gives the time by which it must look again."""
        seen = config, self._plans.choices()
        if seen != self._seen or not (self._rest and self._rest[0] <= now < self._rest[1]):
            upcoming = queue_due_jobs(config, self._plans, now, is_start_up=self._seen is None)
            self._seen, self._rest = seen, (now, min(filter(None, [upcoming, now + _LONGEST_REST])))
        return self._rest[1]


def queue_due_jobs(
    config: Snapshot, plans: Plans, now: datetime, is_start_up: bool = False
) -> datetime | None:
    """Gives the earliest time at which one is due next."""
    stored, upcoming = plans.all(), []
    for job in config.jobs.values():
        plan = stored.get(job.id, Plan())
        schedule = plan.in_force(job)
        if schedule is None:
            if plan.planned_for:
                plans.unplan(job.id)
            continue
        due = plan.due(schedule, now)
        if is_start_up and schedule.interval and config.checks_first(job):
            due = min(due or now, now)
        fired = due if due and due <= now else None
        following = schedule.next_due(now, fired) if fired else due
        if fired or plan.planned_for != schedule.text:
            plans.advance(job, plan, schedule, fired, following, config.checks_first(job))
        upcoming += [following] if following else []
    return min(upcoming, default=None)
