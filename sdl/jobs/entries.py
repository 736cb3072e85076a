"""One entry of the queue, from its submission to its place in the history."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from sdl.run.job import Job

State = Literal["WAITING", "RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"]
Cause = Literal["schedule", "submission", "step"]


class Arguments(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """What an entry says beyond its job's config."""

    parameters: dict[str, str] = {}
    partition_values: str | None = None
    full_refresh: bool = False
    steps: tuple[str, ...] = ()
    """Of a wrapper job, as they were when it was queued."""
    due_time: float | None = None
    """Of a step: that of its wrapper."""
    wrappers: tuple[str, ...] = ()
    """Of a step, the innermost first. Their defaults may be secrets, so the worker looks them up."""
    is_wrapper_retried: bool = False


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """Times are seconds since 1970."""

    id: int
    token: str
    """Unlike that of any entry in any database."""
    job: str
    state: State
    cause: Cause
    arguments: Arguments
    is_check: bool
    """So far it only looks for work, and is no part of the history."""
    due_at: float | None
    parent_id: int | None
    parent_claim: int | None
    step: int | None
    submitted_at: float
    not_before: float
    started_at: float | None
    ended_at: float | None
    claims: int
    """How often it was started. Only the latest start may change the entry, or publish."""
    failures: int
    losses: int
    """Starts that ended with the death of a process."""
    instance: str | None
    claimed_at: float | None
    heartbeat_at: float | None
    engine: str | None
    engine_slot: int | None
    job_type: str | None
    type_slot: int | None
    cancel_requested: bool
    message: str | None
    run_key: str | None
    """Of its latest report in the state folder."""

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Entry:
        return msgspec.convert({**row, "arguments": msgspec.json.decode(row["arguments"])}, cls, strict=False)

    @property
    def label(self) -> str:
        return f"Job~{self.job} #{self.id}"

    @property
    def has_ended(self) -> bool:
        return self.state not in ("WAITING", "RUNNING")

    def will_be_retried(self, job: Job | None) -> bool:
        """If this start fails."""
        return self.arguments.is_wrapper_retried or bool(job and job.wait_after(self.failures) is not None)

    @property
    def due_time(self) -> float:
        return self.arguments.due_time or self.due_at or self.submitted_at
