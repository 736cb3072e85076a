"""Data objects whose rows describe a config. They live here, since they know of actions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import ClassVar, cast

from sdl.actions.base import Action
from sdl.config import masking
from sdl.config.diagnostics import ConfigError, Problems
from sdl.config.files import read_config
from sdl.config.model import Text
from sdl.context import Context
from sdl.custom.code import CustomCode
from sdl.dataobjects.base import DataObject, FrameSource, Reading, Selection
from sdl.errors import SdlError
from sdl.hocon import Object, Scalar
from sdl.run.pipeline import Pipeline, validate
from sdl.sql import types
from sdl.sql.types import Field, Schema

Row = Mapping[str, object]


class ConfigSource(FrameSource, frozen=True, kw_only=True):
    config: Text | None = None
    """Config files or folders, separated by commas; otherwise the running config."""

    def described(self, context: Context) -> Pipeline:
        """With none of its secrets read."""
        key = ("described config", self.config)
        if key not in context.memo:
            try:
                places = [place.strip() for place in self.config.split(",")] if self.config else []
                running = cast(Pipeline, context.config.pipeline)
                pipeline = validate(read_config(places) if places else running.files)
                if pipeline.has_errors:
                    raise ConfigError(pipeline.problems)
            except Problems as error:
                message = f"its config cannot be read: {error.problems[0]}"
                raise SdlError(message, self.span_of("config")) from error
            context.memo[key] = pipeline
        return cast(Pipeline, context.memo[key])

    def problems(self) -> Iterable[SdlError]:
        if self.config is not None and not all(place.strip() for place in self.config.split(",")):
            yield SdlError('"config" has an empty location', self.config.span)

    def prepare_read(self, context: Context) -> None:
        self.described(context)


class Exporter(ConfigSource, frozen=True, kw_only=True):
    columns: ClassVar[str]

    def rows(self, pipeline: Pipeline) -> Iterable[Row]:
        raise NotImplementedError

    def assumed_schema(self) -> Schema:
        return Schema(tuple(Field(name, types.STRING) for name in self.columns.split()))

    def read(self, context: Context, selection: Selection) -> Reading:
        schema = self.assumed_schema()
        rows = [
            {name: _text(row.get(name)) for name in schema.names}
            for row in self.rows(self.described(context))
        ]
        return Reading(context.engine.from_rows(rows, schema))


class DataObjectsExporterDataObject(Exporter, frozen=True, kw_only=True):
    """A row for each data object of a config."""

    columns: ClassVar[str] = (
        "id type name description layer subjectArea tags path partitions table creator connectionId"
    )

    def rows(self, pipeline: Pipeline) -> Iterable[Row]:
        for found in pipeline.data_objects.values():
            connection = getattr(found, "connection_id", None)
            creator = getattr(found, "creator", None)
            yield {
                **_common(found),
                "layer": found.metadata.layer,
                "subjectArea": found.metadata.subject_area,
                "path": getattr(found, "path", None),
                "partitions": found.partition_columns or None,
                "table": _table(found),
                "creator": f"className: {creator.class_name.name}"
                if isinstance(creator, CustomCode)
                else None,
                "connectionId": connection and connection.id,
            }


class ActionsExporterDataObject(Exporter, frozen=True, kw_only=True):
    """A row for each action of a config."""

    columns: ClassVar[str] = (
        "id type name description feed tags inputId outputId transformer columnBlacklist columnWhitelist "
        "breakDataFrameLineage persist"
    )

    def rows(self, pipeline: Pipeline) -> Iterable[Row]:
        blocks = cast(Object, pipeline.files.resolved.root.fields["actions"]).fields
        for action in pipeline.dag.actions.values():
            breaks = getattr(action, "break_data_frame_lineage", None)
            # It has no effect, so only the config's text has it.
            persist = cast(Object, blocks[action.id]).fields.get("persist")
            persists = isinstance(persist, Scalar) and persist.text in ("true", "yes", "on")
            yield {
                **_common(action),
                "feed": action.metadata.feed,
                "inputId": [reference.id for reference in action.inputs],
                "outputId": [reference.id for reference in action.outputs],
                "transformer": _old_transformer(cast(Object, blocks[action.id])),
                "breakDataFrameLineage": breaks,
                "persist": None if breaks is None else persists,
            }


def _old_transformer(action: Object) -> str | None:
    """The name of its code, but never inline code or options, which may hold anything."""
    block = action.fields.get("transformer")
    if not isinstance(block, Object):
        return None
    settings = (
        f"{key}: {value.text}"
        if key.lower().endswith(("name", "file")) and isinstance(value, Scalar)
        else key
        for key, value in block.fields.items()
    )
    return ", ".join(settings)


def _common(entity: DataObject | Action) -> Row:
    metadata = entity.metadata
    return {
        "id": entity.id,
        "type": type(entity).__name__,
        "name": metadata.name,
        "description": metadata.description,
        "tags": metadata.tags or None,
    }


def table_name(found: DataObject) -> tuple[str, str] | None:
    """Its database and name, if it is a table."""
    table = getattr(found, "table", None)
    return table and (getattr(found, "db", table.db), table.name)


def _table(found: DataObject) -> str | None:
    names = table_name(found)
    key = f"({','.join(found.primary_key)})" if found.primary_key else ""
    return names and ".".join(filter(None, names)) + key


def _text(value: object) -> str | None:
    if isinstance(value, list | tuple):
        value = ",".join(value)
    return (
        None if value is None else str(value).lower() if isinstance(value, bool) else masking.mask(str(value))
    )
