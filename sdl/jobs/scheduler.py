"""Queues the jobs that are due."""

from datetime import datetime

from sdl.jobs.plans import Plan, Plans
from sdl.jobs.site import Snapshot


def queue_due_jobs(
    config: Snapshot, plans: Plans, now: datetime, is_start_up: bool = False
) -> datetime | None:
    """Gives the earliest time at which one is due next."""
    stored, upcoming = plans.all(), []
    for job in config.jobs.values():
        plan = stored.pop(job.id, Plan())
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
