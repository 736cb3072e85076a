"""Which actions run on Spark, and the Spark of one run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, cast

from sdl.actions.base import Action
from sdl.config.diagnostics import ConfigWarning
from sdl.config.extras import needing_extra
from sdl.config.model import Entity
from sdl.context import DEFAULT_STATE_PATH, Context
from sdl.engines.base import Engine
from sdl.engines.spark.settings import LOCAL, SUBMITTED, Launch
from sdl.errors import SdlError
from sdl.run.settings import Global
from sdl.sql.errors import SqlError, Unsupported
from sdl.storage.location import Location

if TYPE_CHECKING:
    from sdl.engines.duckdb.engine import DuckDbEngine


def chosen_master(given: str | None) -> str | None:
    """With one, Spark is the engine of the frame actions that name none."""
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    return given or os.environ.get("SDL_MASTER") or (SUBMITTED if is_submitted else None)


def left_to_spark(
    problems: Iterable[SdlError], entities: Mapping[str, Entity], has_master: bool
) -> Iterator[SdlError]:
    """The problems without the embedded engine's objections to SQL that Spark is going to run."""
    owners: set[str] | None = None
    for problem in problems:
        if isinstance(problem, SqlError) and not problem.is_final:
            owners = _on_spark(entities, has_master) if owners is None else owners
            if problem.owner in owners:
                if not isinstance(problem, Unsupported):
                    hint = "; ".join(filter(None, [problem.hint, "Spark has the last word on it, in init"]))
                    yield ConfigWarning(problem.message, problem.span, hint, problem.owner)
                continue
        yield problem


def _on_spark(entities: Mapping[str, Entity], has_master: bool) -> set[str]:
    """The labels of such actions, and of the objects whose checks only they run."""
    verdicts: dict[str, list[bool]] = {}
    read: dict[str, list[bool]] = {}
    for action in (entity for entity in entities.values() if isinstance(entity, Action)):
        verdict = action.runs_on_spark(has_master)
        verdicts[action.label] = [verdict]
        for users, references in ((verdicts, action.all_outputs), (read, action.inputs)):
            for reference in references:
                users.setdefault(f"DataObject~{reference.id}", []).append(verdict)
    return {label for label, found in (read | verdicts).items() if all(found)}


def spark_engine(settings: Global, master: str | None, context: Context) -> Engine:
    """Starts nothing yet."""
    with needing_extra("spark"):
        from sdl.engines.spark.cluster import Cluster
        from sdl.engines.spark.engine import SparkEngine
        from sdl.engines.spark.executors import Folder

    def open_cluster() -> closing[Cluster]:
        options = {str(name): str(value) for name, value in settings.spark_options.items()}
        configured = options.pop("spark.master", LOCAL)
        launch = Launch(master or configured, options)
        default = str(context.scratch.new_folder()) if launch.is_local else f"{DEFAULT_STATE_PATH}/staging"
        place = Location.of(settings.spark.staging_path or default, settings.access)
        staging = Folder(str(place), place.remote_filesystem)
        return closing(Cluster(launch, settings.spark, context.engine.settings, context.scratch, staging))

    cluster = context.resources.shared(Cluster, open_cluster)
    return SparkEngine(cluster, cast("DuckDbEngine", context.engine.embedded), context.cancelled)
