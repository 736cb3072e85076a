"""The requests of a worker: that of its entry, and that of a run which it has to complete first."""

from __future__ import annotations

from datetime import UTC, datetime

from msgspec.structs import replace

from sdl.config import masking
from sdl.errors import SdlError
from sdl.jobs.entries import Entry
from sdl.jobs.link import Link
from sdl.jobs.messages import EntryWanted
from sdl.jobs.site import Site
from sdl.logs import log
from sdl.run import unfinished
from sdl.run.job import Job
from sdl.run.journal import Journal
from sdl.run.pipeline import Pipeline
from sdl.run.request import RunRequest, parse_any_partition_values
from sdl.run.session import open_context, with_secrets
from sdl.storage.partitions import Partitions


def unfinished_request(pipeline: Pipeline, own: RunRequest, link: Link) -> RunRequest | None:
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


def request_for(site: Site, pipeline: Pipeline, job: Job, entry: Entry) -> RunRequest:
    parameters = _parameters(pipeline, entry)
    return replace(
        site.state_request(pipeline, job.id),
        feed_sel=str(job.feed_sel),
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
