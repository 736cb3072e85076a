"""The changes that an entry can go through. The rules that they must keep are in `schema.py`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple
from uuid import uuid4

import msgspec

from sdl.errors import SdlError
from sdl.jobs.database import Conflict, Database, Row
from sdl.jobs.entries import Arguments, Cause, Entry, State

MOST_WAITING = 10_000
_IS_OWN = "id = :id and claims = :claims and state = 'RUNNING'"


class QueueFull(SdlError):
    pass


class Place(NamedTuple):
    """Where an entry runs. A pool's slots are numbered, and each takes one entry."""

    instance: str | None = None
    engine: str | None = None
    engine_slot: int | None = None
    job_type: str | None = None
    type_slot: int | None = None


class Filter(NamedTuple):
    job: str | None = None
    state: State | None = None
    since: float | None = None
    until: float | None = None
    before_id: int | None = None
    parent_id: int | None = None
    may_lack_report: Literal[True] | None = None
    """It has started, and has either no report or a failure that may be news to its report."""


_CONDITIONS = {
    "job": "job = :job",
    "state": "state = :state",
    "since": "submitted_at >= :since",
    "until": "submitted_at < :until",
    "before_id": "id < :before_id",
    "parent_id": "parent_id = :parent_id",
    "may_lack_report": "started_at is not null and (run_key is null or state = 'FAILED')",
}


def _first(rows: Sequence[Row]) -> Entry | None:
    return Entry.of(rows[0]) if rows else None


def _with_steps(condition: str) -> str:
    """A query for the IDs of these entries, and of their steps at any depth."""
    return (
        f"with recursive family as (select id from sdl_job_runs where {condition} union all"
        " select step.id from sdl_job_runs as step join family on step.parent_id = family.id)"
        " select id from family"
    )


def _with_wrappers(condition: str) -> str:
    """A query for the IDs of these entries, and of all wrappers around them."""
    return (
        f"with recursive family as (select id, parent_id from sdl_job_runs where {condition} union all"
        " select up.id, up.parent_id from sdl_job_runs as up join family on up.id = family.parent_id)"
        " select id from family"
    )


def add(
    run: Callable[..., Sequence[Row]], job: str, cause: Cause, arguments: Arguments, **columns: object
) -> Entry | None:
    """None if a rule says that an entry which is there already stands for this one."""
    encoded = msgspec.json.encode(arguments).decode()
    values = {"token": uuid4().hex, "job": job, "cause": cause, "arguments": encoded, **columns}
    statement = (
        f"insert into sdl_job_runs (state, submitted_at, {', '.join(values)})"
        f" values ('WAITING', NOW, {', '.join(f':{name}' for name in values)})"
        " on conflict do nothing returning *"
    )
    return _first(run(statement, **values))


class Queue:
    def __init__(self, database: Database) -> None:
        self._run = database

    def submit(self, job: str, arguments: Arguments) -> Entry:
        if (
            self._run("select count(*) as n from sdl_job_runs where state = 'WAITING'")[0]["n"]
            >= MOST_WAITING
        ):
            raise QueueFull(f"{MOST_WAITING:,} runs are waiting already", hint="is sdl serve running?")
        entry = add(self._run, job, "submission", arguments)
        assert entry
        self._hurry_check(job)
        return entry

    def _hurry_check(self, job: str) -> None:
        """Nobody sees a check that waits for its retry, so it must not hold up those behind it."""
        checks = _with_steps("job = :job and state in ('WAITING', 'RUNNING') and is_check")
        statement = f"update sdl_job_runs set not_before = 0 where state = 'WAITING' and id in ({checks})"
        self._run(statement, job=job)

    def add_step(self, wrapper: Entry, step: int, arguments: Arguments) -> Entry | None:
        job = wrapper.arguments.steps[step]
        self._hurry_check(job)
        place = {"parent_id": wrapper.id, "parent_claim": wrapper.claims, "step": step}
        return add(self._run, job, "step", arguments, is_check=wrapper.is_check, **place)

    def reopen_step(self, wrapper: Entry, step: Entry, arguments: Arguments) -> Entry | None:
        """It stays the same entry, so that it resumes its run and starts no second one."""
        rows = self._run(
            "update sdl_job_runs set state = 'WAITING', ended_at = null, cancel_requested = false,"
            " failures = 0, losses = 0, not_before = 0, parent_claim = :claim, arguments = :arguments"
            " where id = :id and parent_claim < :claim and ended_at is not null returning *",
            id=step.id,
            claim=wrapper.claims,
            arguments=msgspec.json.encode(arguments).decode(),
        )
        return _first(rows)

    def with_token(self, token: str) -> Entry | None:
        return _first(self._run("select * from sdl_job_runs where token = :token", token=token))

    def get(self, id: int) -> Entry | None:
        return _first(self._run("select * from sdl_job_runs where id = :id", id=id))

    def heads(self) -> tuple[list[Entry], float]:
        """The running entries and each job's first waiting one, the oldest first; and the time, if any."""
        rows = self._run(
            "select *, NOW as clock from sdl_job_runs where id in ("
            " select min(id) from sdl_job_runs where state in ('WAITING', 'RUNNING') group by state, job"
            ") order by id"
        )
        return [Entry.of(row) for row in rows], rows[0]["clock"] if rows else 0.0

    def last_step(self, wrapper: Entry) -> Entry | None:
        statement = "select * from sdl_job_runs where parent_id = :id order by step desc limit 1"
        return _first(self._run(statement, id=wrapper.id))

    def history(self, wanted: Filter, limit: int) -> list[Entry]:
        """The latest first."""
        values = {name: value for name, value in wanted._asdict().items() if value is not None}
        conditions = " and ".join(["not is_check", *(_CONDITIONS[name] for name in values)])
        statement = f"select * from sdl_job_runs where {conditions} order by id desc limit :limit"
        return [Entry.of(row) for row in self._run(statement, **values, limit=limit)]

    def latest_started(self, job: str) -> Entry | None:
        has_started = "job = :job and claims > 0 and not is_check"
        return _first(
            self._run(f"select * from sdl_job_runs where {has_started} order by id desc limit 1", job=job)
        )

    def counts(self) -> Sequence[Row]:
        return self._run(
            "select job, state, count(*) as n, max(ended_at) as ended_at from sdl_job_runs"
            " where not is_check group by job, state"
        )

    def claim(self, entry: Entry, place: Place) -> Entry | None:
        """None if another instance was quicker with the entry, its job or one of the slots."""
        try:
            rows = self._run(
                "update sdl_job_runs set state = 'RUNNING', claims = claims + 1, claimed_at = NOW,"
                " heartbeat_at = NOW, started_at = coalesce(started_at, NOW), instance = :instance,"
                " engine = :engine, engine_slot = :engine_slot, job_type = :job_type, type_slot = :type_slot"
                " where id = :id and claims = :claims and state = 'WAITING' returning *",
                id=entry.id,
                claims=entry.claims,
                **place._asdict(),
            )
        except Conflict:
            return None
        return _first(rows)

    def _change(
        self, claimed: Entry, changes: str, condition: str = "true", **values: object
    ) -> Entry | None:
        """None if the claim has ended."""
        statement = f"update sdl_job_runs set {changes} where {_IS_OWN} and {condition} returning *"
        return _first(self._run(statement, id=claimed.id, claims=claimed.claims, **values))

    def beat(self, claimed: Entry) -> Entry | None:
        return self._change(claimed, "heartbeat_at = NOW")

    def note_work(self, claimed: Entry) -> list[str]:
        """A check becomes a run, and so do the wrappers around it. Gives their jobs."""
        checks = f"id in ({_with_wrappers(_IS_OWN)}) and is_check"
        statement = f"update sdl_job_runs set is_check = false where {checks} returning job"
        return [row["job"] for row in self._run(statement, id=claimed.id, claims=claimed.claims)]

    def note_run(self, claimed: Entry, run_key: str) -> None:
        self._change(claimed, "run_key = :run_key", run_key=run_key)

    def finish(self, claimed: Entry, state: State, message: str | None) -> bool:
        changes = "state = :state, message = :message, ended_at = NOW, is_check = false"
        return self._change(claimed, changes, state=state, message=message) is not None

    def finish_check(self, claimed: Entry, state: State, message: str) -> bool:
        """For a step's check, which stays for its wrapper to see, but out of the history."""
        changes = "state = :state, message = :message, ended_at = NOW"
        return self._change(claimed, changes, "is_check", state=state, message=message) is not None

    def drop(self, claimed: Entry) -> list[int]:
        """For a check that has started no run. Gives its ID and those of its steps."""
        checks = _with_steps(f"{_IS_OWN} and is_check")
        statement = f"delete from sdl_job_runs where id in ({checks}) returning id"
        return [row["id"] for row in self._run(statement, id=claimed.id, claims=claimed.claims)]

    def put_back(
        self,
        claimed: Entry,
        message: str,
        retry_in: float | None = None,
        is_lost: bool = False,
        silent_since: float | None = None,
    ) -> bool:
        """With `silent_since`, only if that is still its last heartbeat. One that is to be cancelled ends."""
        entry = self._change(
            claimed,
            "state = case when cancel_requested then 'CANCELLED' else 'WAITING' end,"
            " ended_at = case when cancel_requested then NOW end, message = :message,"
            " not_before = NOW + :wait, failures = failures + :failures, losses = losses + :losses",
            "true" if silent_since is None else "heartbeat_at <= :silent_since",
            message=message,
            wait=retry_in or 0.0,
            failures=int(retry_in is not None),
            losses=int(is_lost),
            silent_since=silent_since,
        )
        return entry is not None

    def cancel(self, id: int) -> Entry | None:
        """A waiting entry ends at once, and a running one when its instance has ended it."""
        rows = self._run(
            "update sdl_job_runs set cancel_requested = true,"
            " ended_at = case when state = 'WAITING' then NOW end,"
            " message = case when state = 'WAITING' then 'it was cancelled' else message end,"
            " state = case when state = 'WAITING' then 'CANCELLED' else state end"
            " where id = :id and state in ('WAITING', 'RUNNING') returning *",
            id=id,
        )
        return _first(rows)

    def unfinished(self, job: str) -> list[int]:
        is_open = "job = :job and state in ('WAITING', 'RUNNING')"
        statement = f"select id from sdl_job_runs where {is_open} order by id desc"
        return [row["id"] for row in self._run(statement, job=job)]

    def jobs_with_old_failures(self, age: float) -> list[str]:
        is_old = "state in ('FAILED', 'CANCELLED') and ended_at < NOW - :age"
        rows = self._run(f"select distinct job from sdl_job_runs where {is_old}", age=age)
        return [row["job"] for row in rows]

    def remove_ended(self, age: float, most: int, spared_ids: Iterable[int]) -> list[int]:
        """The steps of a wrapper that has not ended stay too."""
        rows = self._run(
            "delete from sdl_job_runs where id in ("
            " select id from sdl_job_runs as r where submitted_at < NOW - :age and ended_at < NOW - :age"
            f" and id not in ({', '.join(map(str, (0, *spared_ids)))}) and not exists"
            " (select 1 from sdl_job_runs as p where p.id = r.parent_id and p.ended_at is null)"
            " order by id limit :most"
            ") returning id",
            age=age,
            most=most,
        )
        return [row["id"] for row in rows]
