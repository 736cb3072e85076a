"""What only the whole config tells about jobs."""

from collections.abc import Iterator, Mapping

from sdl.config.diagnostics import ConfigWarning
from sdl.errors import SdlError, did_you_mean
from sdl.run import safety, transactions
from sdl.run.dag import Dag, cycles
from sdl.run.job import Job
from sdl.run.request import RunRequest
from sdl.run.runner_settings import RunnerSettings
from sdl.run.selector import selection


def problems(jobs: Mapping[str, Job], dag: Dag | None, runner: RunnerSettings) -> Iterator[SdlError]:
    """There is no `dag` while some action is broken."""
    for job in jobs.values():
        for problem in _selection_problems(job, dag) if dag else ():
            problem.owner, problem.span = job.label, problem.span or job.span_of("feed_sel")
            yield problem
        for reference in job.profile_ids:
            if reason := reference.target.frame_problem():
                yield SdlError(f"its rows cannot be read: {reason}", reference.id.span, owner=job.label)
    for cycle in cycles({id: [step.id for step in job.steps] for id, job in jobs.items()}):
        first = jobs[cycle[0]]
        yield SdlError(
            "the steps form a cycle: " + " -> ".join(cycle), first.span_of("steps"), owner=first.label
        )
    types = {job.pool_type for job in jobs.values() if job.pool_type}
    for name in runner.type_pools.keys() - types if dag else ():
        message = f'no job has the type "{name}"'
        yield ConfigWarning(message, runner.span_of("type_pools"), did_you_mean(name, types), "global")


def _selection_problems(job: Job, dag: Dag) -> Iterator[SdlError]:
    if job.feed_sel is None:
        return
    try:
        selected, warnings = selection(dag, job.feed_sel)
    except SdlError as error:
        yield error
        return
    yield from warnings
    yield from safety.selection_problems(selected)
    yield from transactions.selection_problems(dag, selected)
    if job.partition_values:
        request = RunRequest(feed_sel=job.feed_sel, partitions=job.partition_values.partitions)
        for problem in request.problems(selected):
            problem.span = job.span_of("partition_values")
            yield problem
