"""Compacts and vacuums one data object."""

from typing import NamedTuple

from sdl.config.diagnostics import ConfigError
from sdl.dataobjects.base import FileSource
from sdl.dataobjects.compaction import Compacted, Maintainable
from sdl.errors import SdlError
from sdl.run.pipeline import Pipeline
from sdl.run.session import open_context, with_secrets


class Maintained(NamedTuple):
    compacted: Compacted
    deleted_files: int


def maintain(pipeline: Pipeline, id: str, retention_hours: int | None) -> Maintained:
    pipeline = with_secrets(pipeline, [pipeline.data_object(id)])
    target = pipeline.data_object(id)
    if not isinstance(target, Maintainable):
        message = f"only {Maintainable.capability} can be maintained, not a {type(target).__name__}"
        raise ConfigError([SdlError(message, target.origin.span, owner=target.label)])
    for action in pipeline.dag.actions.values() if isinstance(target, FileSource) else ():
        mode = action.execution_mode
        if mode and mode.takes_rewrites_as_new and any(input.id == id for input in action.inputs):
            message = f"{action.label} would take the merged files for new ones, and load their rows again"
            hint = "keep the rows in a DeltaLakeTableDataObject, whose increments outlast a compaction"
            raise ConfigError([SdlError(message, mode.origin.span, hint, target.label)])
    with open_context(pipeline, application="sdl maintain") as context, target.blamed():
        target.prepare_read(context)
        return Maintained(target.compact(context), target.vacuum(context, retention_hours))
