"""The lines of a run's report."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import msgspec

from sdl.handlers.facts import Facts, RunIdentity

if TYPE_CHECKING:
    from sdl.run.dag import Dag

FORMAT_VERSION = 1


class _Terse(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class Problem(_Terse):
    """An error as it was shown then, whatever has become of its file."""

    message: str
    owner: str | None = None
    place: str | None = None
    excerpt: str | None = None
    during: str | None = None
    hint: str | None = None
    rule: str | None = None


class Step(_Terse):
    id: str
    type: str
    inputs: list[str] = []
    outputs: list[str] = []
    """The main one first."""
    rejects: list[str] = []
    recursive_inputs: list[str] = []


class Began(_Terse, tag="began"):
    """The first line."""

    version: int
    at: datetime
    run: RunIdentity
    job: str | None = None


class Planned(_Terse, tag="plan"):
    """The second line."""

    steps: list[Step]
    """Writers come before their readers."""
    types: dict[str, str]
    """Of the data objects."""
    rules: dict[str, list[str]] = {}
    """The names of constraints and expectations, by the label of their object or action."""

    @classmethod
    def of(cls, selected: Dag) -> Planned:
        plan = cls([], {})
        for action in selected.in_order():
            outputs = [str(output.id) for output in action.outputs]
            outputs.sort(key=lambda id: id != action.main_output.id)
            step = Step(
                str(action.id),
                type(action).__name__,
                [str(input.id) for input in action.inputs],
                outputs,
                [str(output.id) for output in action.all_outputs if output.id not in outputs],
                [str(input.id) for input in action.recursive_inputs],
            )
            plan.steps.append(step)
            for data in (r.target for r in (*action.inputs, *action.all_outputs, *action.recursive_inputs)):
                plan.types[str(data.id)] = type(data).__name__
                if data.has_checks:
                    plan.rules[data.label] = [str(r.name) for r in data.quality_rules]
            if expectations := getattr(action, "expectations", ()):
                plan.rules[action.label] = [str(rule.name) for rule in expectations]
        return plan


class PhaseBegan(_Terse, tag="phase"):
    """By now the run has its IDs."""

    phase: str
    at: datetime
    run_id: int
    attempt_id: int
    done_before: list[str] = []
    """The actions that an earlier attempt has finished."""


class ActionBegan(_Terse, tag="start"):
    """In exec."""

    action: str
    at: datetime


class Tolerated(_Terse, tag="tolerated"):
    """A rule is broken, but only warns or rejects rows."""

    action: str
    problem: Problem


class ActionEnded(_Terse, tag="action"):
    facts: Facts
    errors: Sequence[Problem] = ()


class Ended(_Terse, tag="ended"):
    """The last line."""

    facts: Facts
    run: RunIdentity | None = None
    errors: Sequence[Problem] = ()


Event = Began | Planned | PhaseBegan | ActionBegan | Tolerated | ActionEnded | Ended
