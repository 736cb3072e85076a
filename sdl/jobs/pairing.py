"""Ties a shared queue to one environment and one state folder.

An instance with another environment would run the jobs on the wrong data. One with another state folder
would not know what a run that it takes over has published, and so would apply it twice.
"""

from uuid import uuid4

from sdl.errors import SdlError
from sdl.jobs.database import Database
from sdl.jobs.site import JOBS_FOLDER, Snapshot

_TO_START_OVER = 'if it is meant to change, stop all instances and run "delete from sdl_queue_site"'


def require_same_environment(config: Snapshot, database: Database) -> None:
    for row in database("select environment from sdl_queue_site"):
        if row["environment"] != (config.site.environment or ""):
            used = f"with --env {row['environment']}" if row["environment"] else "without --env"
            hint = f"give each environment a database of its own; {_TO_START_OVER}"
            raise SdlError(f"the runner's database is used {used}", hint=hint)


def pair(config: Snapshot, database: Database) -> None:
    """The first instance leaves a mark in the state folder, which all others must find."""
    if not database.is_shared:
        return
    folder = config.site.state_location(config.pipeline)
    with database.transaction() as run:
        run("lock table sdl_queue_site")
        if rows := run("select state_id from sdl_queue_site"):
            state_id = rows[0]["state_id"]
        else:
            state_id, environment = uuid4().hex, config.site.environment or ""
            (folder / JOBS_FOLDER / f"queue-{state_id}").replace(b"")
            run("insert into sdl_queue_site values (:environment, :id)", environment=environment, id=state_id)
    require_same_environment(config, database)
    if (folder / JOBS_FOLDER / f"queue-{state_id}").read() is None:
        hint = f"give all instances the same --state-path; {_TO_START_OVER}"
        raise SdlError(f"the runner's database is used with another state folder than {folder}", hint=hint)
