"""The routes for jobs and their runs."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from sdl.jobs.desk import JobView, RunView
from sdl.jobs.entries import State
from sdl.jobs.plans import OwnSchedule
from sdl.jobs.queue import Filter
from sdl.jobs.service import Service
from sdl.web.access import operator, reader
from sdl.web.dependencies import Limit, Offset, TheDesk, TheService
from sdl.web.replies import gives, log_reply, reply

reading = APIRouter(prefix="/api", dependencies=[Depends(reader)])
operating = APIRouter(prefix="/api", dependencies=[Depends(operator)])


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, coerce_numbers_to_str=True)


class Submission(_Body):
    parameters: dict[str, str] = {}
    partition_values: str | None = None


class Reset(_Body):
    confirm: str
    """The job's name once more."""


class NewSchedule(_Body):
    cron: str | None = None
    interval: str | None = None
    time_zone: str | None = None


def _seconds(time: datetime | None) -> float | None:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None


@reading.get("/jobs", responses=gives(list[JobView]))
def list_jobs(desk: TheDesk) -> Response:
    """All jobs, with their state and next fire times."""
    return reply(desk.jobs())


@reading.get("/jobs/{name}", responses=gives(JobView))
def get_job(desk: TheDesk, name: str) -> Response:
    return reply(desk.jobs(name)[0])


@reading.get("/history", responses=gives(list[RunView]))
def list_history(
    desk: TheDesk,
    job: Annotated[str | None, Query(pattern=r"^[\w-]+$")] = None,
    state: State | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    before: Annotated[
        int | None, Query(ge=0, lt=2**63, description="The last ID of the page before.")
    ] = None,
    parent: Annotated[int | None, Query(ge=0, lt=2**63, description="The ID of a wrapper's run.")] = None,
    limit: Limit = 100,
) -> Response:
    """The runs of jobs, the latest first. The times bound their submission."""
    return reply(desk.history(Filter(job, state, _seconds(since), _seconds(until), before, parent), limit))


@reading.get("/history/{id}", responses=gives(RunView))
def get_run(desk: TheDesk, id: int) -> Response:
    return reply(desk.run(id))


@reading.get("/history/{id}/log", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_log(desk: TheDesk, id: int, offset: Offset = 0) -> Response:
    """At most 1 MiB, from a byte offset; a negative one counts from the end. `X-Next-Offset` goes on."""
    return log_reply(desk.config.site.log_file(desk.run(id).id), offset)


def _done(service: Service, view: object, status: int = 200) -> Response:
    service.wake(plans_changed=isinstance(view, JobView))
    return reply(view, status)


@operating.post("/jobs/{name}/submit", status_code=202, responses=gives(RunView, 202))
def submit(service: TheService, name: str, body: Submission | None = None) -> Response:
    """Queues a run. Only the parameters that the job declares can be set."""
    given = body or Submission()
    return _done(service, service.desk.submit(name, given.parameters, given.partition_values), 202)


@operating.post("/jobs/{name}/reset", status_code=202, responses=gives(RunView, 202))
def reset(service: TheService, name: str, body: Reset) -> Response:
    """Queues a full refresh. `confirm` repeats the job's name."""
    return _done(service, service.desk.reset(name, body.confirm), 202)


@operating.post("/history/{id}/cancel", responses=gives(RunView))
def cancel(service: TheService, id: int) -> Response:
    return _done(service, service.desk.cancel(id))


@operating.post("/jobs/{name}/enable", responses=gives(JobView))
def enable(service: TheService, name: str) -> Response:
    return _done(service, service.desk.enable(name, True))


@operating.post("/jobs/{name}/disable", responses=gives(JobView))
def disable(service: TheService, name: str) -> Response:
    return _done(service, service.desk.enable(name, False))


@operating.put("/jobs/{name}/schedule", responses=gives(JobView))
def reschedule(service: TheService, name: str, body: NewSchedule) -> Response:
    return _done(service, service.desk.reschedule(name, OwnSchedule(**dict(body))))


@operating.delete("/jobs/{name}/schedule", responses=gives(JobView))
def return_to_configured_schedule(service: TheService, name: str) -> Response:
    return _done(service, service.desk.reschedule(name, None))


@operating.post("/jobs/{name}/abandon", responses=gives(JobView))
def abandon(service: TheService, name: str) -> Response:
    """Gives up the job's failed run, so that the next one starts over."""
    return _done(service, service.desk.abandon(name))
