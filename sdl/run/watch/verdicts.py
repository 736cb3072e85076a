"""How the constraints and expectations of a data object have fared in past runs."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

import msgspec

from sdl.dataobjects.base import DataObject
from sdl.quality.rules import Constraint, Expectation
from sdl.run.dag import Dag
from sdl.run.watch.details import ActionDetails, runs_of_action
from sdl.run.watch.events import Step
from sdl.run.watch.history import History

_MOST_CHECKING_ACTIONS = 10


class Verdict(msgspec.Struct, rename="camel"):
    key: str
    at: datetime
    action: str
    status: Literal["PASSED", "WARNED", "FAILED"]
    value: Any
    message: str | None


class RuleRecord(msgspec.Struct, rename="camel"):
    name: str
    kind: str
    condition: str | None
    description: str | None
    verdicts: list[Verdict]
    """The latest first."""


def records_of(history: History, dag: Dag, data: DataObject, limit: int) -> list[RuleRecord]:
    """An object is checked by its writers, or else by its readers; so is what a writer expects of it."""
    writers = dag.writers.get(data.id, [])
    records = {(data.label, str(rule.name)): _record(rule) for rule in data.quality_rules}
    for action in (dag.actions[id] for id in writers):
        if action.main_output.id == data.id:
            records |= {(action.label, str(e.name)): _record(e) for e in getattr(action, "expectations", ())}
    for id in (writers or dag.readers.get(data.id, []))[:_MOST_CHECKING_ACTIONS] if records else ():
        for run, plan in runs_of_action(history.runs_with(id, None, limit), id):
            for (owner, name), record in records.items():
                if name in plan.rules.get(owner, ()):  # It may be younger than the run.
                    values = dict(_metrics_of(run.action, plan.steps[0], data.id, name))
                    if found := _outcome(run.action, owner, record, values):
                        at = run.action.started_at or run.run_started_at
                        record.verdicts.append(Verdict(run.key, at, id, found[0], values.get(""), found[1]))
    for record in records.values():
        record.verdicts = sorted(record.verdicts, key=lambda verdict: verdict.at, reverse=True)[:limit]
    return list(records.values())


def _record(rule: Constraint | Expectation) -> RuleRecord:
    if isinstance(rule, Constraint):
        condition: str | None = str(rule.expression.text)
    else:
        condition = rule.comparison.tail.strip() if rule.comparison else None
    return RuleRecord(str(rule.name), type(rule).__name__, condition, rule.description, [])


def _metrics_of(action: ActionDetails, step: Step, object_id: str, name: str) -> Iterator[tuple[str, Any]]:
    """By the partition, which is empty for all rows."""
    is_written = object_id in (*step.outputs, *step.rejects)
    start = f"{object_id}.{name}" if is_written and object_id != step.outputs[0] else name
    end = "" if is_written else f"#{object_id}"
    for metric, value in action.metrics.items():
        if metric.endswith(end) and f"{metric}#".startswith(f"{start}#"):
            yield metric.removeprefix(start).removesuffix(end), value


def _outcome(
    action: ActionDetails, owner: str, rule: RuleRecord, values: dict[str, Any]
) -> tuple[Literal["PASSED", "WARNED", "FAILED"], str | None] | None:
    """None if the run has not come to it."""
    failed = {error.rule: error.message for error in action.errors if error.owner == owner and error.rule}
    warned = {warning.rule: warning.message for warning in action.warnings if warning.owner == owner}
    if rule.name in failed:
        return "FAILED", failed[rule.name]
    if rule.name in warned:
        return "WARNED", warned[rule.name]
    is_measured = (action.status == "SUCCEEDED" or failed) if rule.kind == Constraint.__name__ else values
    return ("PASSED", None) if is_measured else None
