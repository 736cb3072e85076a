"""Takes one action through what init does, on outlines, and tells what it brings to each output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, cast

from msgspec.structs import replace

from sdl.actions.base import Action
from sdl.actions.frames import FrameAction
from sdl.actions.gate import Gate, Staged
from sdl.actions.loaders import PlainLoader
from sdl.actions.scope import wiring_of
from sdl.actions.subfeed import SubFeed
from sdl.actions.transfer import FileTransferAction
from sdl.columns.declared import declared_columns
from sdl.columns.links import Columns, Flow, How
from sdl.columns.mirrors import as_read_by
from sdl.columns.outlines import Outline, OutlineEngine, made_of_all, stored
from sdl.columns.steps import Findings, Given, Steps, is_built_in
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget, Reading
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql.schemas import without
from sdl.sql.types import STRING, Field, Schema


class Analysed(NamedTuple):
    flows: Mapping[str, Flow]
    """By output."""
    problems: list[SdlError]
    given: Given


def analyse(action: Action, context: Context, inputs: Mapping[str, Columns]) -> Analysed:
    """The context has an `OutlineEngine`. The inputs include the recursive ones."""
    traces = cast(OutlineEngine, context.engine).traces
    frames = {id: stored(id, columns, traces) for id, columns in inputs.items()}
    findings = Findings(action.label, trusts_types=not action.runs_on_spark(context.config.has_master))
    steps = Steps(findings, traces)
    if isinstance(action, FrameAction) and is_built_in(action):
        context = replace(context, apply_step=steps)
        outputs = _FrameAnalysis(action, context, findings).outputs(frames)
    elif type(action) is FileTransferAction:
        target = action.main_output
        outputs = {target.id: as_read_by(target, action.main_input({}), *frames.values())}
    else:
        unknown = made_of_all(frames.values(), How.ASSUMED)
        outputs = {output.target.id: unknown for output in action.all_outputs}
    for problem in findings.problems:
        problem.span = problem.span or action.origin.span
    flows = {id: rows.flow(action.id, traces) for id, rows in outputs.items()}
    return Analysed(flows, findings.problems, steps.given)


class _FrameAnalysis:
    def __init__(self, action: FrameAction, context: Context, findings: Findings) -> None:
        self._action = action
        self._context = context
        self._findings = findings

    @contextmanager
    def _checking(self, frames: Mapping[str, Outline]) -> Iterator[None]:
        """An error that is blamed on one of these objects concerns its frame alone."""
        try:
            yield
        except SdlError as error:
            blamed = frames.get((error.owner or "").partition("~")[2])
            self._findings.consider(error, [blamed] if blamed else frames.values())

    def outputs(self, inputs: Mapping[str, Outline]) -> dict[str, Outline]:
        action, handed, outputs = self._action, {}, {}
        results: Mapping[str, Frame] = {}
        with self._checking(inputs):
            results = action.transform(self._context, inputs, ())
        for target in (reference.target for reference in action.outputs):
            rows = cast(Outline, results.get(target.id) or made_of_all(inputs.values(), How.UNKNOWN))
            handed[target.id] = rows = self._accepted(target, rows)
            outputs[target.id] = self._stored(target, rows)
            if target.rejects_id:
                rejects = target.rejects_id.target
                outputs[rejects.id] = self._stored(rejects, self._accepted(rejects, _with_reasons(rows)))
        if not self._findings.problems:
            self._check_mode(inputs, handed)
            self._check_rules(inputs, handed)
        return outputs

    def _accepted(self, target: FrameTarget, rows: Outline) -> Outline:
        if not rows.is_open:
            with self._checking({target.id: rows}), target.blamed():
                accepted = target.accept(self._context, rows)
                return rows.as_schema(accepted.schema)
        declared = declared_columns(target)
        if declared.is_open:
            return rows.opened()
        return rows.as_schema(without(declared.schema, cast(FrameSource, target).columns_added_on_read))

    def _stored(self, target: FrameTarget, rows: Outline) -> Outline:
        """As a later read gives them."""
        loader = self._action.loader_of(target)
        with self._checking({target.id: rows}), target.blamed():
            if not isinstance(loader, PlainLoader):
                from sdl.columns.keyed import loaded

                rows = loaded(self._context, self._action, loader, rows)
            elif not rows.is_open:
                rows = rows.as_schema(target.first_schema(rows.schema))
            return rows
        return rows.opened()

    def _check_mode(self, inputs: Mapping[str, Outline], handed: Mapping[str, Outline]) -> None:
        action = self._action
        if (mode := action.execution_mode) and is_built_in(mode):
            main, written = action.main_input({}).id, handed.get(mode.compared(wiring_of(action)).id)
            is_sure = written and not (written.is_open or written.guessed)
            with self._checking({main: inputs[main]}):
                mode.check_columns(inputs[main].schema, written.schema if written and is_sure else None)

    def _check_rules(self, inputs: Mapping[str, Outline], handed: Mapping[str, Outline]) -> None:
        action, context = self._action, self._context
        objects = [reference.target for reference in (*action.inputs, *action.all_outputs)]
        rules = [*action.expectations, *(rule for o in objects for rule in (*o.constraints, *o.expectations))]
        if not rules or not all(map(is_built_in, rules)):
            return
        feeds = {reference.target.id: SubFeed() for reference in action.inputs}
        gate = Gate(action, context, feeds, (), simulated=True)
        with self._checking(inputs):
            gate.admit({id: Reading(inputs[id]) for id in feeds})
        with self._checking(handed):
            gate.guard(handed, lambda output, rows, withheld: Staged(SubFeed(), lambda: rows, lambda: rows))


def _with_reasons(rows: Outline) -> Outline:
    from sdl.quality.constraints import REASON_COLUMN

    schema = Schema((*without(rows.schema, [REASON_COLUMN]), Field(REASON_COLUMN, STRING)))
    return rows.as_schema(schema, {REASON_COLUMN: {}})
