"""Moves a wrapper job on. Its steps are entries of their own, so it needs no process and survives any."""

from datetime import datetime

from msgspec.structs import replace

from sdl.jobs.entries import Arguments, Entry
from sdl.jobs.outcomes import Outcomes
from sdl.jobs.queue import Queue
from sdl.jobs.site import Snapshot
from sdl.logs import FULL_TIME


def advance(config: Snapshot, wrapper: Entry, outcomes: Outcomes, now: float) -> bool:
    """Tells whether anything has changed."""
    queue, job = outcomes.queue, config.jobs.get(wrapper.job)
    last = queue.last_step(wrapper)
    if wrapper.is_check and queue.get(wrapper.id) != wrapper:  # That step may have found work just now.
        return True
    timeout = job and job.timeout
    is_late = timeout and now - (wrapper.claimed_at or now) > timeout.length.total_seconds()
    if last and not last.has_ended:
        if (wrapper.cancel_requested or is_late) and not last.cancel_requested:
            queue.cancel(last.id)
        return False
    step = 0 if last is None else (last.step or 0) + (last.state == "SUCCEEDED")
    is_complete = step == len(wrapper.arguments.steps)
    if is_complete and wrapper.is_check:
        outcomes.idle(config, wrapper)
    elif is_complete:
        outcomes.succeeded(
            config, wrapper, f"{step} steps have succeeded" if step > 1 else "its step has succeeded"
        )
    elif wrapper.cancel_requested:
        outcomes.cancelled(wrapper)
    elif timeout and is_late:
        outcomes.timed_out(config, wrapper, timeout)
    elif last is None or last.state == "SUCCEEDED":
        if added := queue.add_step(wrapper, step, _step_arguments(config, wrapper, step)):
            _note(config, wrapper, f"the step {added.job} is the run {added.id}")
    elif last.parent_claim != wrapper.claims:
        arguments = replace(last.arguments, is_wrapper_retried=wrapper.will_be_retried(job))
        if queue.reopen_step(wrapper, last, arguments):
            _note(config, wrapper, f"the step {last.job}, the run {last.id}, is tried again")
    elif last.state == "CANCELLED":
        outcomes.cancelled(wrapper)
    else:
        outcomes.failed(
            config, wrapper, f"its step {last.job} has failed: {last.message}", handlers_know=True
        )
    return True


def _step_arguments(config: Snapshot, wrapper: Entry, step: int) -> Arguments:
    job, inner = config.jobs.get(wrapper.job), config.jobs.get(wrapper.arguments.steps[step])
    given = wrapper.arguments
    own_values = job and job.partition_values and not given.full_refresh and str(job.partition_values.text)
    return Arguments(
        parameters=given.parameters,
        partition_values=given.partition_values or own_values or None,
        full_refresh=given.full_refresh,
        steps=inner.step_ids if inner else (),
        due_time=wrapper.due_time,
        wrappers=(wrapper.job, *given.wrappers),
        is_wrapper_retried=wrapper.will_be_retried(job),
    )


def is_orphan(entry: Entry, queue: Queue) -> bool:
    """One instance may add a step while another ends its wrapper."""
    if entry.parent_id is None:
        return False
    wrapper = queue.get(entry.parent_id)
    return wrapper is None or wrapper.state != "RUNNING" or wrapper.cancel_requested


def _note(config: Snapshot, wrapper: Entry, text: str) -> None:
    """A wrapper's log points at those of its steps."""
    file = config.site.log_file(wrapper.id)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as log:
        log.write(f"{datetime.now():{FULL_TIME}} INFO  {wrapper.label}: {text}\n")
