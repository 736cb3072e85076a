"""Removes what old runs have left: entries, logs, reports and the records of successes."""

from datetime import UTC, datetime

from sdl.jobs.queue import Queue
from sdl.jobs.site import Snapshot
from sdl.logs import log
from sdl.run import record
from sdl.run.request import RunRequest
from sdl.run.watch import reports


def clean_up(config: Snapshot, queue: Queue, request: RunRequest) -> None:
    """`request` names the state folder."""
    settings, site = config.settings.clean_up, config.site
    cutoff = datetime.now(UTC) - settings.age
    removed = queue.remove_ended(settings.age.total_seconds(), settings.max_delete)
    logs = [site.log_file(id) for id in removed]
    # Another instance may have removed the entry of a log that lies here.
    old = (
        file for file in site.log_file(0).parent.glob("*.log") if file.stat().st_mtime < cutoff.timestamp()
    )
    for file in old:
        if len(logs) < settings.max_delete and file.stem.isdecimal() and queue.get(int(file.stem)) is None:
            logs.append(file)
    for file in logs:
        file.unlink(missing_ok=True)
    runs = reports.remove_ended(site.state_folder, cutoff, settings.max_delete)
    record.remove_succeeded(request, [(run.application, run.run_id) for run in runs])
    if removed or runs:
        log.info("Clean-up has removed %d entries of the history and %d reports", len(removed), len(runs))
