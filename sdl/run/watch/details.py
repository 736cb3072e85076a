"""All that a report tells of a run, or of one of its actions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from sdl.errors import SdlError
from sdl.run.watch.events import ActionBegan, ActionEnded, Event, Planned, Problem, Tolerated
from sdl.run.watch.index import Summary, summary_of
from sdl.run.watch.reports import PastRun, Report


class ActionDetails(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True):
    id: str
    type: str
    status: str
    """Also `PENDING`, `RUNNING`, `KILLED`, `NOT_RUN`, and `DONE_BEFORE` for an earlier attempt's."""
    started_at: datetime | None = None
    duration: float | None = None
    row_count: int | None = None
    tries: int | None = None
    message: str | None = None
    metrics: Mapping[str, Any] = {}
    errors: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()


class PhaseSpan(msgspec.Struct, rename="camel"):
    phase: str
    started_at: datetime


class RunDetails(msgspec.Struct, rename="camel"):
    run: Summary
    known_until: datetime
    """Its end, or now, or the last sign of life of one that was killed."""
    phases: list[PhaseSpan]
    actions: list[ActionDetails]
    errors: Sequence[Problem]
    """The root cause first."""


class ActionRun(msgspec.Struct, rename="camel"):
    key: str
    application: str
    run_started_at: datetime
    action: ActionDetails


def plan_of(run: PastRun) -> Planned:
    return next((event for event in run.events if isinstance(event, Planned)), Planned([], {}))


def details_of(run: PastRun) -> RunDetails:
    actions = list(_actions(run, plan_of(run)).values())
    failures = [error for event in run.events if isinstance(event, ActionEnded) for error in event.errors]
    later = run.ending.errors if run.ending else ()
    errors = {(error.owner, error.message): error for error in (*failures, *later)}
    until = run.facts.completed_at or datetime.now(UTC)
    if run.facts.status == "KILLED":
        written = max(file.stat().st_mtime for file in run.report.folder.iterdir() if file.name != "lock")
        until = datetime.fromtimestamp(written, UTC)
    phases = [PhaseSpan(event.phase, event.at) for event in run.phases]
    return RunDetails(summary_of(run), until, phases, actions, list(errors.values()))


def runs_of_action(reports: Iterable[Report], id: str) -> Iterable[tuple[ActionRun, Planned]]:
    for report in reports:
        with suppress(SdlError, OSError):  # The history lists it as unreadable.
            if run := PastRun.of(report, about=id):
                plan = plan_of(run)
                own = Planned([step for step in plan.steps if step.id == id], {}, plan.rules)
                for action in _actions(run, own).values():
                    yield ActionRun(report.key, run.identity.application, run.started_at, action), own


def _actions(run: PastRun, plan: Planned) -> dict[str, ActionDetails]:
    status, done = run.facts.status, {id for phase in run.phases for id in phase.done_before}
    untold = {"RUNNING": "PENDING", "SUCCEEDED": "DONE_BEFORE"}.get(status, "NOT_RUN")
    actions = {
        step.id: ActionDetails(
            id=step.id, type=step.type, status="DONE_BEFORE" if step.id in done else untold
        )
        for step in plan.steps
    }
    for event in run.events:
        if action := actions.get(_subject(event)):
            _apply(event, action, "RUNNING" if status == "RUNNING" else "KILLED")
    return actions


def _subject(event: Event) -> str:
    return event.facts.component if isinstance(event, ActionEnded) else getattr(event, "action", "")


def _apply(event: Event, action: ActionDetails, unended: str) -> None:
    if isinstance(event, ActionBegan):
        action.status, action.started_at = unended, event.at
    elif isinstance(event, Tolerated) and event.problem not in action.warnings:
        action.warnings = [*action.warnings, event.problem]
    elif isinstance(event, ActionEnded):
        action.errors = event.errors
        for name in ("status", "started_at", "duration", "row_count", "tries", "message", "metrics"):
            setattr(action, name, getattr(event.facts, name))
