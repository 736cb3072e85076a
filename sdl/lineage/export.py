"""Asks the sources for their columns, and saves them for checks with no connection."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sdl.columns.declared import declared_columns
from sdl.columns.exported import as_file, read_schemas
from sdl.columns.survey import keeps_columns
from sdl.config import masking
from sdl.config.diagnostics import Problems
from sdl.config.model import Entity
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, Selection
from sdl.errors import SdlError, as_sdl_error
from sdl.run.columns import schemas_file
from sdl.run.dag import Dag
from sdl.run.phases import Phases
from sdl.run.pipeline import Pipeline
from sdl.run.session import open_context, with_secrets
from sdl.sql.types import Schema
from sdl.storage.location import Location


class Export(NamedTuple):
    path: Path
    saved: Sequence[str]
    """The IDs that the file has now."""
    changed: Sequence[str]
    """Those whose entry is new, different or gone."""
    failures: Sequence[SdlError]
    """Of the sources that could not be asked. They keep their entries."""


def export_schemas(pipeline: Pipeline, writes: bool = True) -> Export:
    path = schemas_file(pipeline)
    earlier, wanted = read_schemas(path), list(_wanted(pipeline))
    schemas, failures = {id: earlier[id] for id in wanted if id in earlier}, []
    for id, found in _ask(pipeline, wanted):
        if isinstance(found, SdlError):
            failures.append(masking.scrub(found))
        elif found is not None:
            schemas[id] = found
    changed = sorted(id for id in earlier.keys() | schemas.keys() if earlier.get(id) != schemas.get(id))
    if changed and writes:
        Location.of(str(path)).replace(as_file(schemas))
    return Export(path, sorted(schemas), changed, failures)


def _wanted(pipeline: Pipeline) -> Iterator[str]:
    """The objects that are read, and whose columns the config does not tell."""
    dag = pipeline.dag
    recursive = {input.id for action in dag.actions.values() for input in action.recursive_inputs}
    for id, data in pipeline.data_objects.items():
        writers = [dag.actions[writer] for writer in dag.writers.get(id, ())]
        is_used = dag.readers.get(id) or data.sensitive_columns or id in recursive
        has_rows = isinstance(data, FrameSource) and not data.frame_problem()
        if is_used and has_rows and declared_columns(data).is_open and keeps_columns(data, writers):
            yield id


def _copies_into(dag: Dag, id: str) -> Dag:
    """The actions that bring the object's files, back to where they come from."""
    found, pending = {}, [id]
    while pending:
        for action in (dag.actions[writer] for writer in dag.writers.get(pending.pop(), ())):
            if action.copies_files and action.id not in found:
                found[action.id] = action
                pending += [input.id for input in action.inputs]
    return Dag(found.values())


def _ask(pipeline: Pipeline, ids: Sequence[str]) -> Iterator[tuple[str, Schema | SdlError | None]]:
    needed: list[Entity] = [pipeline.data_objects[id] for id in ids]
    needed += [action for id in ids for action in _copies_into(pipeline.dag, id).actions.values()]
    try:
        revealed = with_secrets(pipeline, needed)
    except Problems as error:  # A missing secret holds up only the sources that need it.
        if len(ids) == 1:
            yield ids[0], error.problems[0]
        for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]) if len(ids) > 1 else ():
            yield from _ask(pipeline, half)
        return
    with open_context(revealed) as opened:
        context = replace(opened, phase="Init", overwrite_all_allowed=frozenset(revealed.data_objects))
        for id in ids:
            try:
                yield id, _schema_of(revealed, context, id)
            except Exception as error:
                told = context.secrecy.redacted(error, [id]) if context.secrecy else error
                yield id, as_sdl_error(told, revealed.data_objects[id].label)


def _schema_of(pipeline: Pipeline, context: Context, id: str) -> Schema | None:
    """None for an object that an action has yet to write."""
    source, is_written = pipeline.data_objects[id], bool(pipeline.dag.writers.get(id))
    assert isinstance(source, FrameSource)
    with source.blamed():
        if arriving := _arriving(context, _copies_into(pipeline.dag, id), id):
            return arriving
        if not is_written:
            source.prepare_read(context.in_phase("Prepare"))
        reading = source.read(context, Selection())
        if reading is None and not is_written:
            raise SdlError("it has no data to take columns from", source.origin.span, "declare its schema")
    return reading.frame.schema if reading and not reading.frame.guessed else None


def _arriving(context: Context, copies: Dag, id: str) -> Schema | None:
    """The columns of the files that would be copied now."""
    if not copies.actions:
        return None
    phases = Phases(copies, ())
    phases.init(context)
    for result in phases.result.actions.values():
        if result.errors:
            raise result.errors[0]
    forecasts = (phases.result.actions[writer].feeds[id].forecast for writer in copies.writers[id])
    return next((schema for forecast in forecasts if forecast and (schema := forecast.schema())), None)
