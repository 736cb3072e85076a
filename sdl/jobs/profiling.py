"""The work of a job with `profileIds`."""

from collections.abc import Callable

from sdl.config.diagnostics import Problems
from sdl.errors import SdlError, as_sdl_error
from sdl.lineage.profile import profile_of
from sdl.logs import log
from sdl.run.job import Job
from sdl.run.pipeline import Pipeline
from sdl.storage.location import Location


def take_profiles(pipeline: Pipeline, job: Job, state_folder: Location, may_go_on: Callable[[], bool]) -> str:
    """One that fails does not keep the others from being taken."""
    failures = []
    for data in (reference.target for reference in job.profile_ids):
        if not may_go_on():
            raise SdlError("the job was taken over or cancelled")
        try:
            profile = profile_of(pipeline, data.id, state_folder)
        except Exception as error:
            failures.append(as_sdl_error(error, data.label))
        else:
            log.info(
                "%s: profiled %d columns in %s rows", data.label, len(profile.columns), f"{profile.rows:,}"
            )
    if failures:
        raise Problems(failures)
    return f"PROFILED={len(job.profile_ids)}"
