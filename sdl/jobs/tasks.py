"""What a worker does: look for work, run a job, or tell the handlers of an outcome."""

from __future__ import annotations

import gc
import logging
import os
import pickle
import sys
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from sdl.config import masking
from sdl.config.diagnostics import ConfigError, Problems, problems_in
from sdl.context import Phase
from sdl.errors import SdlError, as_sdl_error
from sdl.handlers.base import Occasion
from sdl.handlers.facts import RunIdentity
from sdl.jobs.entries import Entry
from sdl.jobs.messages import Ending, EntryWanted, Failed, FoundWork, Idle, Notice, Order, RunBegan, Succeeded
from sdl.jobs.site import Site
from sdl.jobs.worker import Link
from sdl.logs import FULL_TIME, current_sink, error_record, log, show_log
from sdl.run import runner, unfinished
from sdl.run.dag import Dag
from sdl.run.job import Job
from sdl.run.journal import Journal
from sdl.run.pipeline import Pipeline, validate
from sdl.run.request import RunRequest, parse_any_partition_values
from sdl.run.result import RunResult
from sdl.run.session import open_context, with_secrets
from sdl.run.watch.dispatch import Dispatch, ready_handlers
from sdl.run.watch.outcomes import describe, run_facts
from sdl.run.watch.passes import clean_up_request
from sdl.run.work import finds_work
from sdl.storage.partitions import Partitions


def carry_out(order: Order, link: Link) -> Ending:
    show_log(logging.INFO, time_format=FULL_TIME)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        gc.disable()  # As in the command: loading a config makes many objects and no garbage.
        files = pickle.loads(order.packed_config)
        masking.learn(files.resolved.root)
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
    request = _request(site, pipeline, job, entry)
    earlier = _unfinished(pipeline, request, link)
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


def _unfinished(pipeline: Pipeline, own: RunRequest, link: Link) -> RunRequest | None:
    """The run that has to be completed, if there is one."""
    if not unfinished.recorded_request(own):
        return None
    with unfinished.turn_of(own):  # It may still be going, if someone has started it by hand.
        journal = Journal(own)
        if not journal.read():
            return None
        recorded = replace(own, **journal.recorded_arguments())
        answer = link.ask(EntryWanted(recorded.trigger)) if recorded.trigger else None
        entry = answer if isinstance(answer, Entry) else None
        if entry and entry.state == "CANCELLED" and not journal.has_loaded_rows:
            log.info("The cancelled run %d has loaded nothing, and is given up", entry.id)
            journal.remove()
            return None
    # The journal has no secrets.
    known = _parameters(pipeline, entry) if entry else own.parameters
    parameters = {
        name: known.get(name, value) if masking.MASK in value else value
        for name, value in recorded.parameters.items()
    }
    return replace(recorded, parameters=parameters)


def _parameters(pipeline: Pipeline, entry: Entry) -> dict[str, str]:
    """A wrapper's defaults win over its step's, and what was submitted over all."""
    jobs = [pipeline.jobs[id] for id in (entry.job, *entry.arguments.wrappers) if id in pipeline.jobs]
    revealed = with_secrets(pipeline, jobs, with_references=False).jobs
    defaults = {str(name): str(value) for job in jobs for name, value in revealed[job.id].parameters.items()}
    parameters = defaults | entry.arguments.parameters
    for name, shown in masking.masked_map(parameters).items():
        if shown == masking.MASK:
            masking.remember(parameters[name])
    return parameters


def _request(site: Site, pipeline: Pipeline, job: Job, entry: Entry) -> RunRequest:
    parameters = _parameters(pipeline, entry)
    return replace(
        site.request(str(job.feed_sel), job.id),
        access=with_secrets(pipeline, []).settings.access,
        partitions=_partitions(pipeline, job, entry, parameters),
        parameters=parameters,
        parallelism=job.parallelism,
        full_refresh=entry.arguments.full_refresh,
        resume=True,
        trigger=entry.token,
        triggered_at=entry.started_at,
        job=job.id,
        will_be_retried=entry.will_be_retried(job),
    )


def _partitions(pipeline: Pipeline, job: Job, entry: Entry, parameters: dict[str, str]) -> Partitions:
    if entry.arguments.partition_values:
        return parse_any_partition_values(entry.arguments.partition_values)
    if entry.arguments.full_refresh:
        return ()
    if expression := job.partition_values_expression:
        record = {
            "job": job.id,
            "dueTime": datetime.fromtimestamp(entry.due_time, UTC),
            "parameters": parameters,
        }
        with open_context(pipeline) as context:
            (values,) = expression.evaluate(context, [record])
        partitions = tuple(dict(partition or {}) for partition in values or ())
        if not partitions or not all(partition and all(partition.values()) for partition in partitions):
            raise SdlError(
                "this gives no partition values, or empty ones", expression.text.span, owner=job.label
            )
        return partitions
    return job.partition_values.partitions if job.partition_values else ()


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
