"""What a worker does: look for work, run a job, or tell the handlers of an outcome."""

from __future__ import annotations

import gc
import logging
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

from sdl.config.diagnostics import ConfigError, Problems, problems_in
from sdl.context import Phase
from sdl.errors import SdlError, as_sdl_error
from sdl.handlers.base import Occasion
from sdl.handlers.facts import RunIdentity
from sdl.jobs.entries import Entry
from sdl.jobs.link import Link
from sdl.jobs.messages import Ending, Failed, FoundWork, Idle, Notice, Order, RunBegan, Succeeded
from sdl.jobs.run_requests import request_for, unfinished_request
from sdl.jobs.site import Site, unpack
from sdl.logs import FULL_TIME, current_sink, error_record, log, show_log
from sdl.run import runner
from sdl.run.dag import Dag
from sdl.run.pipeline import Pipeline, validate
from sdl.run.result import RunResult
from sdl.run.watch.dispatch import Dispatch, ready_handlers
from sdl.run.watch.outcomes import describe, run_facts
from sdl.run.watch.passes import clean_up_request
from sdl.run.work import finds_work


def carry_out(order: Order, link: Link) -> Ending:
    show_log(logging.INFO, time_format=FULL_TIME)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        gc.disable()  # As in the command: loading a config makes many objects and no garbage.
        files = unpack(order.packed_config)
        pipeline = validate(files)
        if isinstance(order.task, Notice):
            return _tell_handlers(order.site, pipeline, order.task)
        master = pipeline.jobs[order.task.job].master_for(pipeline.master, pipeline.settings.spark_options)
        if master != pipeline.master:
            os.environ.pop("SDL_MASTER", None)
            pipeline = validate(files, master=master)
        if pipeline.has_errors:
            raise ConfigError(pipeline.problems)
        gc.set_threshold(200_000)
        gc.enable()
        return _run(order.site, pipeline, order.task, link)
    except Exception as error:
        return _failed(as_sdl_error(error))


def _failed(failure: SdlError) -> Failed:
    _log_errors(failure)
    problems = problems_in(failure)
    return Failed(describe(problems), handlers_know=failure.log_file is not None)


def _log_errors(error: Exception, owner: str | None = None) -> None:
    failure = as_sdl_error(error, owner)
    for problem in problems_in(failure):
        log.handle(error_record(problem, with_traceback=True))


def _run(site: Site, pipeline: Pipeline, entry: Entry, link: Link) -> Ending:
    job = pipeline.jobs[entry.job]
    if job.profile_ids:
        from sdl.jobs.profiling import take_profiles

        return Succeeded(take_profiles(pipeline, job, site.state_location(pipeline), link.may_publish))
    request = request_for(site, pipeline, job, entry)
    earlier = unfinished_request(pipeline, request, link)
    if entry.is_check:
        if not earlier and not finds_work(pipeline, request):
            return Idle()
        link.send(FoundWork())
    reported: set[Path] = set()

    def note_report(phase: Phase, result: RunResult, id: str) -> None:
        if (sink := current_sink()) and sink.folder and sink.folder not in reported:
            reported.add(sink.folder)
            link.send(RunBegan(sink.folder.name))

    if earlier and earlier.trigger != request.trigger:
        log.info("First completing the run that has failed before")
        try:
            runner.run(pipeline, earlier, note_report, may_publish=link.may_publish)
        except SdlError as error:
            advice = f"New runs wait until an earlier one is complete; sdl jobs abandon {job.id} gives it up"
            failed = _failed(error)
            log.error("%s", advice)
            return failed._replace(message=f"{failed.message}\n{advice}")
    elif earlier:  # The config may have changed since the entry's last start.
        request = earlier
    result = runner.run(pipeline, request, note_report, may_publish=link.may_publish)
    log.info("Run succeeded: %s", result.tally())
    return Succeeded(result.tally())


def _tell_handlers(site: Site, pipeline: Pipeline, notice: Notice) -> Ending:
    jobs = [job] if (job := pipeline.jobs.get(notice.job or "")) else []
    name = notice.job or "sdl serve"
    ready, problems = ready_handlers(pipeline, Dag(()), jobs)
    _log_errors(Problems(problems))
    request = site.request(name=name)
    dispatch = Dispatch(
        ready,
        lambda ids, parameters: runner.run(pipeline, clean_up_request(request, ids, parameters)),
        _log_errors,
    )
    started = (
        datetime.now(UTC) if notice.started_at is None else datetime.fromtimestamp(notice.started_at, UTC)
    )
    facts = run_facts(name, notice.status, notice.phase, notice.message, started, ())
    run = RunIdentity(application=name, feed="", environment=site.environment, log_file=notice.log_file)
    outcome = "on_success" if notice.status == "SUCCEEDED" else "on_failure"
    callers = [*jobs, *([pipeline.settings] if notice.tells_global else [])]
    calls = [call for caller in callers for call in getattr(caller, outcome)]
    dispatch.call(calls, Occasion(facts, run, {}, {}), [notice.message])
    dispatch.finish(with_clean_up=notice.phase == "Exec")
    return Succeeded("")
