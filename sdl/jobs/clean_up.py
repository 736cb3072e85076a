"""Removes what old runs have left: entries, logs, reports and records."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from sdl.errors import SdlError
from sdl.jobs.queue import Queue
from sdl.jobs.site import Snapshot
from sdl.logs import log
from sdl.run import record, unfinished
from sdl.run.request import RunRequest
from sdl.run.watch import reports


def clean_up(config: Snapshot, queue: Queue) -> bool:
    """Tells whether `maxDelete` has cut it short."""
    settings, site = config.settings.clean_up, config.site
    request = site.state_request(config.pipeline)
    cutoff, age, most = datetime.now(UTC) - settings.age, settings.age.total_seconds(), settings.max_delete
    removed = queue.remove_ended(age, most, list(_unfinished_ids(queue, request, age)))
    for id in removed:
        site.log_file(id).unlink(missing_ok=True)
    strays = list(islice(_stray_logs(site.log_file(0).parent, queue, cutoff), most - len(removed)))
    for file in strays:
        file.unlink(missing_ok=True)
    runs = reports.remove_ended(site.state_folder, cutoff, most)
    record.remove_old(request, [(run.application, run.run_id) for run in runs])
    if removed or runs:
        log.info("Clean-up has removed %d entries of the history and %d reports", len(removed), len(runs))
    return most in (len(removed) + len(strays), len(runs))


def _unfinished_ids(queue: Queue, request: RunRequest, age: float) -> Iterator[int]:
    """Of the entries whose runs are yet to be completed."""
    for job in queue.jobs_with_old_failures(age):
        recorded = None
        with suppress(SdlError):  # A damaged journal is for the job's next run to report.
            recorded = unfinished.recorded_request(replace(request, name=job))
        if recorded and recorded.trigger and (entry := queue.with_token(recorded.trigger)):
            yield entry.id


def _stray_logs(folder: Path, queue: Queue, cutoff: datetime) -> Iterator[Path]:
    """Another instance may have removed the entry of a log that lies here."""
    for file in folder.glob("*.log"):
        with suppress(FileNotFoundError):
            is_old = file.stem.isdecimal() and file.stat().st_mtime < cutoff.timestamp()
            if is_old and queue.get(int(file.stem)) is None:
                yield file
