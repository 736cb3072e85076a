"""Looks at data and at queries without running a pipeline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sqlglot import exp

from sdl.actions.frames import FrameAction
from sdl.config.diagnostics import ConfigError
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, Selection
from sdl.engines.base import Frame
from sdl.errors import SdlError, did_you_mean
from sdl.run.dag import Dag
from sdl.run.phases import Phases
from sdl.run.pipeline import Pipeline
from sdl.run.result import RunFailed
from sdl.run.session import open_context, with_secrets
from sdl.sql.parse import parse_query, table_names
from sdl.transformers.base import view_name
from sdl.transformers.chain import Undetermined
from sdl.transformers.sql_code import spellings


def _source(pipeline: Pipeline, id: str) -> FrameSource:
    found = pipeline.data_object(id)
    reason = found.frame_problem() if isinstance(found, FrameSource) else f"it is a {type(found).__name__}"
    if reason or not isinstance(found, FrameSource):
        hint = "transfer its files to a CSV, JSON or Parquet object, and read that"
        raise ConfigError(
            [SdlError(f"its rows cannot be read: {reason}", found.origin.span, hint, found.label)]
        )
    return found


def _stored_rows(context: Context, source: FrameSource) -> Frame:
    with source.blamed():
        reading = source.read(context, Selection())
        if reading is None:
            raise SdlError(f"there is no data at {source.place}", hint="run the action that writes it")
    return reading.frame


@contextmanager
def _reading(pipeline: Pipeline, ids: Sequence[str]) -> Iterator[tuple[Context, dict[str, Frame]]]:
    pipeline = with_secrets(pipeline, [_source(pipeline, id) for id in ids])
    with open_context(pipeline) as context:
        yield context, {id: _stored_rows(context, _source(pipeline, id)) for id in ids}


@contextmanager
def rows_of(pipeline: Pipeline, id: str) -> Iterator[tuple[Context, Frame]]:
    with _reading(pipeline, [id]) as (context, frames):
        yield context, frames[id]


def read_query(pipeline: Pipeline, text: str) -> tuple[exp.Query, dict[str, str]]:
    """Its tree, and the ID of the object behind each view that it names."""
    ids_by_view = {view: id for id in pipeline.data_objects for view in spellings(id)}
    try:
        tree = parse_query(text)
        tables = table_names(tree)
        for table in tables:
            if table.name.lower() not in ids_by_view:
                hint = did_you_mean(table.name, map(view_name, pipeline.data_objects))
                raise SdlError(f'no data object has the view name "{table.name}"', table.span, hint)
    except SdlError as error:
        raise ConfigError([error]) from error
    return tree, {table.name.lower(): ids_by_view[table.name.lower()] for table in tables}


@contextmanager
def views_of(pipeline: Pipeline, ids: Mapping[str, str]) -> Iterator[tuple[Context, dict[str, Frame]]]:
    with _reading(pipeline, list(ids.values())) as (context, frames):
        yield context, {view: frames[id] for view, id in ids.items()}


def result_of(context: Context, tree: exp.Query, views: Mapping[str, Frame]) -> Frame:
    try:
        return context.engine.query(tree, views)
    except SdlError as error:
        raise ConfigError([error]) from error


@contextmanager
def rows_of_query(pipeline: Pipeline, text: str) -> Iterator[tuple[Context, Frame]]:
    """Opens only the objects that the query names."""
    tree, ids = read_query(pipeline, text)
    with views_of(pipeline, ids) as (context, views):
        yield context, result_of(context, tree, views)


def explain(pipeline: Pipeline, action_id: str) -> Mapping[str, str]:
    """The engine's query for each output. Inputs that other actions write are taken from their init."""
    actions = pipeline.dag.actions
    if action_id not in actions:
        raise ConfigError(
            [SdlError(f"key not found: Action~{action_id}", hint=did_you_mean(action_id, actions))]
        )
    if not isinstance(actions[action_id], FrameAction):
        raise ConfigError([SdlError("it copies files and runs no query", owner=actions[action_id].label)])
    upstream = pipeline.dag.with_upstream([action_id])
    pipeline = with_secrets(pipeline, [actions[id] for id in upstream])
    action = pipeline.dag.actions[action_id]
    assert isinstance(action, FrameAction)
    phases = Phases(Dag(a for id, a in pipeline.dag.actions.items() if id in upstream), ())
    with open_context(pipeline, f"ids:{action_id}") as opened:
        context = opened.in_phase("Init")
        phases.init(context)
        if phases.result.failed_phase:
            raise RunFailed(phases.result)
        try:
            frames = action.plan(context, phases.feeds_of(action))
        except Undetermined as reason:
            raise SdlError(f"its query is only known in exec, as {reason}", owner=action.label) from None
        return {id: action.on_its_engine(context).engine.explain(frame) for id, frame in frames.items()}
