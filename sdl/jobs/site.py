"""A config as the runner holds it, and the places that go with it."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.config.files import ConfigFiles, read_config
from sdl.errors import SdlError, did_you_mean
from sdl.run.dag import Dag
from sdl.run.job import Job
from sdl.run.pipeline import Pipeline, validate
from sdl.run.request import RunRequest
from sdl.run.selector import selection
from sdl.run.session import with_secrets
from sdl.run.work import can_be_idle
from sdl.source import Source
from sdl.storage.location import Location

JOBS_FOLDER = "jobs"


class NotFound(SdlError):
    pass


class Site(NamedTuple):
    """As the command line gives it."""

    locations: Sequence[str]
    environment: str | None = None
    overrides: Sequence[str] = ()
    state_path: str | None = None

    def request(self, feed_sel: str = "", name: str | None = None) -> RunRequest:
        return RunRequest(
            feed_sel=feed_sel, name=name, state_path=self.state_path, environment=self.environment
        )

    @property
    def state_folder(self) -> Path:
        """The local one."""
        return self.request().local_folder.absolute()

    @property
    def folder(self) -> Path:
        return self.state_folder / JOBS_FOLDER

    def state_request(self, pipeline: Pipeline, name: str | None = None) -> RunRequest:
        """One that can reach the state, which may be on a store."""
        return replace(self.request(name=name), access=with_secrets(pipeline, []).settings.access)

    def state_location(self, pipeline: Pipeline) -> Location:
        return self.state_request(pipeline).state_folder

    def log_file(self, entry_id: int) -> Path:
        return self.folder / "logs" / f"{entry_id}.log"

    def load(self) -> Snapshot:
        return Snapshot(self, validate(read_config(self.locations, self.environment, self.overrides)))


def unpack(packed: bytes) -> ConfigFiles:
    """In a process that has got `Snapshot.packed`."""
    files: ConfigFiles = pickle.loads(packed)
    masking.learn(files.resolved.root)
    return files


class Snapshot:
    """One version of the config. Workers get it from here, whatever the files hold by then."""

    def __init__(self, site: Site, pipeline: Pipeline) -> None:
        self.site = site
        self.pipeline = pipeline
        self.jobs = pipeline.jobs
        self.settings = pipeline.settings.runner
        self._selections: dict[str, Dag] = {}

    def require_valid(self) -> Snapshot:
        if self.pipeline.has_errors:
            raise ConfigError(self.pipeline.problems)
        return self

    @cached_property
    def packed(self) -> bytes:
        return pickle.dumps(self.pipeline.files)

    @cached_property
    def files(self) -> list[str]:
        """Also those that are included or named."""
        sources: list[Source] = list(self.pipeline.files.sources)
        return [source.name for source in (*sources, *(n for s in sources for n in s.named_files.values()))]

    def job(self, name: str) -> Job:
        if name not in self.jobs:
            hint = (
                did_you_mean(name, self.jobs) or f"the jobs are {', '.join(list(self.jobs)[:20]) or 'none'}"
            )
            raise NotFound(f"key not found: Job~{name}", hint=hint)
        return self.jobs[name]

    def _selected(self, job: Job) -> Dag:
        if job.id not in self._selections:
            self._selections[job.id] = (
                selection(self.pipeline.dag, job.feed_sel)[0] if job.feed_sel else Dag(())
            )
        return self._selections[job.id]

    def checks_first(self, job: Job) -> bool:
        if job.steps:
            return all(self.checks_first(step.target) for step in job.steps)
        return can_be_idle(self._selected(job))

    def engine(self, job: Job) -> str:
        has_master = job.master_for(self.pipeline.master, {}) is not None
        actions = self._selected(job).actions.values()
        return "spark" if any(action.runs_on_spark(has_master) for action in actions) else "duckdb"
