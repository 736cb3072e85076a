"""Runs frame actions on tables in memory."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow as pa

from sdl.actions.base import Refused
from sdl.actions.frames import FrameAction
from sdl.actions.gate import Gate, Staged
from sdl.actions.loaders import Load
from sdl.actions.subfeed import SubFeed
from sdl.config.diagnostics import ConfigError
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget, Metrics, Reading
from sdl.engines.base import Frame
from sdl.engines.frames import union_by_name
from sdl.errors import SdlError, did_you_mean
from sdl.run.dag import Dag
from sdl.run.pipeline import Pipeline
from sdl.run.selector import select
from sdl.run.session import open_context, reveal
from sdl.sql.arrow import to_arrow
from sdl.sql.schemas import by_name
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions


def simulate(
    pipeline: Pipeline, selector: str, inputs: Mapping[str, Any], partitions: Partitions = ()
) -> dict[str, pa.Table]:
    # No object is opened, so a test needs none of their passwords.
    pipeline, selected = reveal(pipeline, select(pipeline.dag, selector), with_references=False)
    actions = [action for action in selected.in_order() if isinstance(action, FrameAction)]
    if problems := _problems(pipeline, selected, inputs):
        raise ConfigError(problems)
    with open_context(pipeline, selector) as opened:
        engine = opened.engine
        frames: dict[str, Frame] = {}
        tables: dict[str, pa.Table] = {}
        for action in actions:
            try:
                context = action.on_its_engine(opened)
                action.prepare(context)
                for source in (reference.target for reference in action.inputs):
                    if source.id not in frames:
                        written = tables.get(source.id)
                        frames[source.id] = (
                            _given(context, source, inputs) if written is None else engine.from_arrow(written)
                        )
                own = {reference.target.id: Reading(frames[reference.id]) for reference in action.inputs}
                gate = Gate(action, context, dict.fromkeys(own, SubFeed()), partitions, simulated=True)
                main = own[action.main_input(dict.fromkeys(own, SubFeed())).id].frame
                earlier = {
                    source.id: _given(context, source, inputs)
                    if source.id in inputs or source.assumed_schema()
                    else engine.empty(main.schema)
                    for source in (reference.target for reference in action.recursive_inputs)
                }
                accepted = action.accepted(context, gate.admit(own) | earlier, partitions)
                gate.guard(accepted, partial(_keep, context, action, partitions, tables))
            except SdlError as error:
                for cause in error.problems if isinstance(error, Refused) else [error]:
                    cause.owner = cause.owner or action.label
                raise
        return tables


def _keep(
    context: Context,
    action: FrameAction,
    partitions: Partitions,
    tables: dict[str, pa.Table],
    output: FrameTarget,
    frame: Frame,
    withheld: Frame | None,
) -> Staged:
    """An object holds what all its writers have given it."""
    engine, load = context.engine, Load(frame, action.write_request(context, output, partitions))
    table = engine.to_arrow(action.loader_of(output).simulate(context, load))
    rows = engine.from_arrow(table)
    metrics: Metrics = {"count": table.num_rows, "records_written": table.num_rows}
    if output.id in tables:
        table = engine.to_arrow(union_by_name(engine, [engine.from_arrow(tables[output.id]), rows]))
    tables[output.id] = table
    return Staged(SubFeed(metrics=metrics), lambda: rows, lambda: engine.from_arrow(table))


def _problems(pipeline: Pipeline, selected: Dag, inputs: Mapping[str, Any]) -> list[SdlError]:
    problems = [
        SdlError(f"key not found: DataObject~{id}", hint=did_you_mean(id, pipeline.data_objects))
        for id in inputs
        if id not in pipeline.data_objects
    ]
    for action in selected.actions.values():
        if not isinstance(action, FrameAction):
            hint = "select the actions after it, and give its output as a table"
            problems.append(SdlError("it copies files, which cannot be simulated", None, hint, action.label))
            continue
        for reference in action.inputs:
            id = reference.id
            optional = action.is_optional(id) and reference.target.assumed_schema()
            if not (selected.writers[id] or id in inputs or optional):
                problems.append(
                    SdlError(f'no table is given for the input "{id}"', id.span, None, action.label)
                )
    return problems


def _given(context: Context, source: FrameSource, inputs: Mapping[str, Any]) -> Frame:
    """The caller's table, in the types that the config declares, as a read would give them."""
    declared = source.assumed_schema() or Schema(())
    if source.id not in inputs:
        return context.engine.empty(declared)
    given, wanted = inputs[source.id], by_name(declared)
    with source.blamed():
        try:
            is_pandas = hasattr(given, "iloc")
            table = pa.Table.from_pandas(given, preserve_index=False) if is_pandas else pa.table(given)
            for position, name in enumerate(table.column_names):
                if field := wanted.get(name.lower()):
                    table = table.set_column(
                        position, name, table.column(position).cast(to_arrow(field.type))
                    )
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise SdlError(f"the given table cannot be used: {error}") from error
        return context.engine.from_arrow(table)
