"""The routes for the reports of runs, be they of jobs or of `sdl run`."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from sdl.jobs.site import NotFound
from sdl.run.watch.details import ActionRun, RunDetails, details_of, plan_of, runs_of_action
from sdl.run.watch.history import Page, Wanted
from sdl.run.watch.index import Status
from sdl.run.watch.reports import PastRun, Report
from sdl.web.access import reader
from sdl.web.dependencies import Limit, Offset, TheHistory, TheRunList
from sdl.web.diagrams import Diagram, diagram_of, planned_graph
from sdl.web.replies import gives, log_reply, reply

TREND_RUNS = 30
routes = APIRouter(prefix="/api", dependencies=[Depends(reader)])


def _report(history: TheHistory, key: str) -> Report:
    if report := history.report(key):
        return report
    raise NotFound(f"there is no report of the run {key[:40]}", hint="clean-up may have removed it")


TheReport = Annotated[Report, Depends(_report)]


def _run(report: TheReport) -> PastRun:
    if run := PastRun.of(report):
        return run
    raise NotFound(f"the report of the run {report.key} is empty")


TheRun = Annotated[PastRun, Depends(_run)]


@routes.get("/runs", responses=gives(Page))
def list_runs(
    runs: TheRunList,
    application: str | None = None,
    status: Status | None = None,
    text: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    before: Annotated[str | None, Query(description="`older` or `newer` of another page.")] = None,
    limit: Limit = 50,
) -> Response:
    """The latest first, with the runs of jobs that have no report. The times bound their start."""
    return reply(runs.page(Wanted(application, status, text, since, until), before, limit))


@routes.get("/runs/{key}", responses=gives(RunDetails))
def get_report(run: TheRun) -> Response:
    """Its phases, actions and errors so far."""
    return reply(details_of(run))


@routes.get("/runs/{key}/graph", responses=gives(Diagram))
def get_graph_of_run(run: TheRun) -> Response:
    """The selected actions, as they were configured then."""
    return reply(diagram_of(planned_graph(plan_of(run))))


@routes.get("/runs/{key}/log", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_log_of_run(report: TheReport, offset: Offset = 0) -> Response:
    """In parts, as the log of a job's run is."""
    return log_reply(report.log_file, offset)


@routes.get("/actions/{id}/runs", responses=gives(list[ActionRun]))
def list_runs_of_action(
    history: TheHistory, id: str, up_to: Annotated[str | None, Query(alias="upTo")] = None
) -> Response:
    """Its latest outcomes, up to the run with that key."""
    return reply([run for run, _ in runs_of_action(history.runs_with(id, up_to, TREND_RUNS), id)])
