"""Opens the runner's desk for a command, and prints what it gives."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

import typer

from sdl.cli.reporting import FAILED_IN_EXEC
from sdl.cli.tables import first_line, local_time, print_json, print_table
from sdl.config.diagnostics import ConfigError
from sdl.config.duration import Duration
from sdl.config.model import Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError, TransientError
from sdl.jobs.database import SQLITE_FILE, Database
from sdl.jobs.desk import Desk, JobView, RunView
from sdl.jobs.entries import State
from sdl.jobs.pairing import require_same_environment
from sdl.jobs.queue import Filter
from sdl.jobs.site import Site
from sdl.run.runner_settings import RunnerSettings

_LOOK_SECONDS = 0.1
_SECONDS_BEFORE_HINT = 5


@contextmanager
def open_session(site: Site, is_json: bool) -> Iterator[JobSession]:
    """A broken config will do, as the service goes on too, if it still tells where the queue is."""
    config = site.load()
    revealed = config.pipeline.with_secrets_for([], with_references=False)
    settings = revealed.settings.runner
    is_found = settings.database or (site.folder / SQLITE_FILE).exists()
    if revealed.has_errors:
        if not is_found or any(problem.owner == "global" for problem in revealed.problems):
            raise ConfigError(revealed.problems)
        print("The config has errors, so jobs may be missing here; sdl lint shows them.", file=sys.stderr)
    with closing(Database(settings, site.folder)) as database:
        require_same_environment(config, database)
        if not is_found:
            hint = "sdl serve must have the same state folder and --env"
            print(f"This is a new queue, in {site.folder}; {hint}.", file=sys.stderr)
        yield JobSession(Desk(config, database), settings, is_json)


def _seconds(text: str | None) -> float | None:
    if text is None:
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text).timestamp()
    with suppress(SdlError, OverflowError):
        return (datetime.now(UTC) - Duration.parse(Text(text), UserCode(())).length).timestamp()
    raise SdlError(f'"{text}" is no time', hint="write 2027-01-31, 2027-01-31T12:00, or an age such as 2h")


class JobSession:
    def __init__(self, desk: Desk, settings: RunnerSettings, is_json: bool) -> None:
        self.desk = desk
        self.settings = settings
        self._is_json = is_json

    def run_id(self, which: str) -> int | None:
        """None for the name of a job."""
        return int(which) if which.isdecimal() and which not in self.desk.config.jobs else None

    def show_job(self, job: JobView) -> None:
        if self._is_json:
            print_json(job)
        else:
            self.show_jobs([job])

    def show_jobs(self, jobs: Sequence[JobView]) -> None:
        if self._is_json:
            print_json(jobs)
            return
        rows = (
            [
                job.job,
                job.state,
                (job.schedule or "") + (" (rescheduled)" if job.is_rescheduled else ""),
                ", ".join(f"{local_time(at)} {at.astimezone():%Z}" for at in job.next_fire_times[:2]),
                f"#{job.last_run.id} {job.last_run.state}" if job.last_run else "",
                first_line(job.last_error)
                or (f"held until {local_time(job.blackout_until)}" if job.blackout_until else ""),
            ]
            for job in jobs
        )
        print_table(["Job", "State", "Schedule", "Next", "Last run", "Note"], rows)

    def show_runs(self, runs: Sequence[RunView]) -> None:
        if self._is_json:
            print_json(runs)
            return
        rows = (
            [
                *map(str, (run.id, run.job, run.state, run.cause, local_time(run.submitted_at))),
                f"{(run.ended_at - run.started_at).total_seconds():,.1f}"
                if run.started_at and run.ended_at
                else "",
                first_line(run.message),
            ]
            for run in runs
        )
        print_table(["ID", "Job", "State", "Cause", "Queued", "Seconds", "Message"], rows)

    def show_history(
        self, job: str | None, state: State | None, since: str | None, until: str | None, limit: int | None
    ) -> None:
        limit = limit or (1000 if self._is_json else 50)
        runs = self.desk.history(Filter(job, state, _seconds(since), _seconds(until)), limit + 1)
        if job and not runs:
            self.desk.config.job(job)  # A job that is gone from the config may still have a history.
        self.show_runs(runs[:limit])
        if len(runs) > limit:
            print(f"These are the latest {limit:,} runs; --limit shows more.", file=sys.stderr)

    def show_queued(self, run: RunView, waits: bool) -> None:
        hint_at = time.monotonic() + _SECONDS_BEFORE_HINT
        while waits and run.ended_at is None:
            run = self._later(run)
            if time.monotonic() > hint_at and run.started_at is None:
                print(f"The run {run.id} is still waiting. Is sdl serve running?", file=sys.stderr)
                hint_at = float("inf")
        if self._is_json:
            print_json(run)
        else:
            self.show_runs([run])
        if waits and run.state != "SUCCEEDED":
            raise typer.Exit(FAILED_IN_EXEC)

    def _later(self, run: RunView) -> RunView:
        time.sleep(_LOOK_SECONDS)
        with suppress(TransientError):
            return self.desk.run(run.id)
        return run

    def show_log(self, which: str, follows: bool) -> None:
        id = self.run_id(which)
        run = self.desk.latest_started(which) if id is None else self.desk.run(id)
        text, offset = bytearray(), 0
        while True:
            while part := self.desk.log(run.id, offset):
                offset += len(part)
                if self._is_json:
                    text += part
                else:
                    sys.stdout.buffer.write(part)
                    sys.stdout.flush()
            if not follows or run.ended_at:
                break
            run = self._later(run)
        if not offset:
            why = "another machine may have it" if run.started_at else "it has not started"
            print(f"There is no log of the run {run.id} here; {why}.", file=sys.stderr)
        if self._is_json:
            print_json(
                {"id": run.id, "job": run.job, "state": run.state, "log": text.decode(errors="replace")}
            )
