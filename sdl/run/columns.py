"""The columns of a whole config, as far as they can be known with no connection."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from graphlib import CycleError
from pathlib import Path
from typing import TYPE_CHECKING, cast

from sdl.actions.base import Action
from sdl.config.diagnostics import ConfigWarning
from sdl.context import ConfigFacts, Context, RunFacts
from sdl.dataobjects.base import FrameSource
from sdl.engines.base import Engine
from sdl.engines.scratch import Scratch
from sdl.errors import SdlError, TransientError
from sdl.hocon import Object
from sdl.run import checks
from sdl.run.dag import Dag

if TYPE_CHECKING:
    from sdl.columns.actions import Analysed
    from sdl.columns.cache import Cache
    from sdl.columns.links import Columns
    from sdl.columns.sensitivity import Mask, Sensitivity
    from sdl.columns.survey import Remember, Survey
    from sdl.run.pipeline import Pipeline
    from sdl.sql.types import Schema


def schemas_file(pipeline: Pipeline) -> Path:
    """In the working directory, unless there is one in or beside the config's folder."""
    name, first = pipeline.settings.schemas_file, pipeline.files.paths[:1]
    nearby = (folder / name for path in first for folder in path.parents[:2])
    return next((path for path in nearby if path.is_file()), Path(name))


def has_sensitive_columns(pipeline: Pipeline) -> bool:
    return any(data.sensitive_columns for data in pipeline.data_objects.values())


def columns_of(
    pipeline: Pipeline, cache: Cache | None = None, traces: bool = False, only: Iterable[str] | None = None
) -> Survey:
    """With `traces`, its flows tell where each column comes from. The config may have errors.

    `only` are the actions to follow.
    """
    from sdl.columns.exported import read_schemas

    try:
        exported = (cache.schemas if cache else read_schemas)(schemas_file(pipeline))
    except SdlError as error:
        found = _survey(pipeline, {}, cache, traces, only)
        return found._replace(problems=[error, *found.problems])
    return _survey(pipeline, exported, cache, traces, only)


def column_problems(pipeline: Pipeline, cache: Cache | None = None) -> list[SdlError]:
    """Mistakes in columns or, once the config has none of any kind, the leaks of sensitive ones."""
    is_sensitive = has_sensitive_columns(pipeline)
    if not (is_sensitive or _knows_columns(pipeline)):
        return []
    found = columns_of(pipeline, cache, traces=is_sensitive)
    if found.problems or pipeline.has_errors or not is_sensitive or (cache and cache.has_gaps):
        return list(found.problems)
    return list(sensitivity_of(pipeline, found).leaks())


def certain_leaks(pipeline: Pipeline, selected: Dag) -> list[SdlError]:
    """Those of the selected actions that show with and without the export, which may be out of date."""
    if not has_sensitive_columns(pipeline):
        return []
    labels = {action.label for action in selected.actions.values()}
    labels |= {output.target.label for action in selected.actions.values() for output in action.all_outputs}
    declared = _survey(pipeline, {}, None, traces=True, only=pipeline.dag.with_upstream(selected.actions))
    labels &= {leak.owner for leak in sensitivity_of(pipeline, declared).leaks() if leak.is_certain}
    if not labels:
        return []
    leaks = sensitivity_of(pipeline, columns_of(pipeline, traces=True)).leaks()
    return [leak for leak in leaks if leak.owner in labels]


def sensitivity_of(pipeline: Pipeline, traced: Survey) -> Sensitivity:
    from sdl.columns.sensitivity import Sensitivity

    return Sensitivity(traced, pipeline.data_objects, pipeline.dag.actions)


class Masks:
    """A `Secrecy` that follows the columns only once something is to be shown."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.mask = cache(self._mask)

    @cached_property
    def _survey(self) -> Survey:
        return columns_of(self._pipeline, traces=True)

    @cached_property
    def _sensitivity(self) -> Sensitivity | None:
        return sensitivity_of(self._pipeline, self._survey) if has_sensitive_columns(self._pipeline) else None

    def _mask(self, object_id: str) -> Mask:
        from sdl.columns.sensitivity import Mask

        return self._sensitivity.mask(object_id) if self._sensitivity else Mask()

    def hides(self, object_id: str, column: str) -> bool:
        return self.mask(object_id).hides(column)

    def guards(self, object_id: str) -> bool:
        return self._sensitivity is not None and self._sensitivity.guards(object_id)

    def redacted(self, error: Exception, object_ids: Sequence[str]) -> Exception:
        from sdl.columns.redaction import redacted

        if isinstance(error, TransientError) or not any(map(self.guards, object_ids)):
            return error
        columns = {name.lower() for id in object_ids for name in self._survey.names(id)}

        def is_name(text: str) -> bool:
            """What the config spells out is no secret of the data."""
            whole = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
            return text.lower() in columns or any(whole.search(s.text) for s in self._pipeline.files.sources)

        return redacted(error, is_name)


def _knows_columns(pipeline: Pipeline) -> bool:
    """If not, lint is spared even the imports."""
    steps = (step for action in pipeline.dag.actions.values() for step in getattr(action, "transformers", ()))
    return (
        any(isinstance(data, FrameSource) and data.stated_schema() for data in pipeline.data_objects.values())
        or any(getattr(step, "output_schema", None) for step in steps)
        or schemas_file(pipeline).exists()
    )


def _survey(
    pipeline: Pipeline,
    exported: Mapping[str, Schema],
    cache: Cache | None,
    traces: bool,
    only: Iterable[str] | None,
) -> Survey:
    from sdl.columns.outlines import OutlineEngine
    from sdl.columns.survey import survey

    dag, run = pipeline.dag, RunFacts(feed="", application="", started=datetime.now(UTC))
    faulty = {p.owner for p in pipeline.problems if not isinstance(p, ConfigWarning)} | set(pipeline.flawed)
    wanted = {id for id in (dag.actions if only is None else only) if dag.actions[id].label not in faulty}
    actions: list[Action] = []
    with suppress(CycleError):
        actions = [action for action in dag.in_order() if action.id in wanted]
    context = Context(
        engine=cast(Engine, OutlineEngine(pipeline.settings.sql_settings(run.started), traces)),
        scratch=Scratch(),
        run=run,
        phase="Init",
        config=ConfigFacts(
            has_master=pipeline.master is not None,
            checked_on_read=checks.checked_on_read(dag, pipeline.data_objects.values()),
        ),
    )
    surveyed = {action.id for action in actions}
    unknown = (id for id, writers in dag.writers.items() if not surveyed.issuperset(writers))
    remember = _remembering(pipeline, context, cache, traces) if cache else None
    return survey(context, pipeline.data_objects, actions, exported, traces, remember, unknown)


def _remembering(pipeline: Pipeline, context: Context, kept: Cache, traces: bool) -> Remember:
    root, settings = pipeline.files.resolved.root.fields, context.engine.settings
    blocks = {name: block.fields for name, block in root.items() if isinstance(block, Object)}
    general = traces, settings.ansi, settings.time_zone, context.config.has_master

    @cache
    def basis_of(id: str) -> object:
        content = kept.content(pipeline.data_objects[id], blocks["dataObjects"][id])
        return content, id in context.config.checked_on_read

    def remember(action: Action, inputs: Mapping[str, Columns], analyse: Callable[[], Analysed]) -> Analysed:
        objects = [basis_of(id) for id in (*inputs, *(output.id for output in action.all_outputs))]
        basis = general, kept.content(action, blocks["actions"][action.id]), inputs, objects
        return kept.analysed(action, inputs, basis, analyse)

    return remember
