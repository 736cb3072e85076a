"""The routes for data objects and actions."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from sdl.actions.base import Action
from sdl.dataobjects.base import DataObject
from sdl.errors import did_you_mean
from sdl.jobs.site import NotFound
from sdl.lineage.graph import graph_of
from sdl.run.watch.verdicts import RuleRecord, records_of
from sdl.web.access import operator, reader
from sdl.web.catalog import Item, Sheet, item_of, sheet_of_action, sheet_of_object
from sdl.web.dependencies import Limit, TheConfig, TheExplorers, TheHistory
from sdl.web.diagrams import Diagram, around, diagram_of
from sdl.web.questions import ColumnLineage, Columns, Question, Rows
from sdl.web.replies import gives, json_reply, reply
from sdl.web.runs_api import TREND_RUNS

_PROFILES_PER_PREVIEW_TIMEOUT = 10
routes = APIRouter(prefix="/api", dependencies=[Depends(reader)])


def _found(entities: Any, kind: str, id: str) -> Any:
    if id not in entities:
        raise NotFound(f"key not found: {kind}~{id[:100]}", hint=did_you_mean(id[:100], entities))
    return entities[id]


def _object(config: TheConfig, id: str) -> Any:
    return _found(config.pipeline.data_objects, DataObject.kind, id)


def _action(config: TheConfig, id: str) -> Any:
    return _found(config.pipeline.dag.actions, Action.kind, id)


TheObject = Annotated[DataObject, Depends(_object)]
TheAction = Annotated[Action, Depends(_action)]


@routes.get("/catalog", responses=gives(list[Item]))
def list_catalog(config: TheConfig) -> Response:
    """All data objects and actions."""
    objects, actions = config.pipeline.data_objects.values(), config.pipeline.dag.actions.values()
    return reply([*map(item_of, objects), *map(item_of, actions)])


@routes.get("/catalog/columns", responses=gives(dict[str, list[str]]))
def list_column_names(config: TheConfig, explorers: TheExplorers) -> Response:
    """Those that are known with no connection, by data object."""
    return json_reply(explorers.look_up(config, Question("column_names", ())))


@routes.get("/catalog/graph", responses=gives(Diagram))
def get_graph(
    config: TheConfig,
    label: Annotated[str | None, Query(description="Such as `DataObject~orders`.")] = None,
    steps: Annotated[int, Query(ge=1, description="The edges to follow from it, each way.")] = 10**6,
) -> Response:
    """The whole pipeline, or the lineage of one object or action."""
    graph = graph_of(config.pipeline)
    return reply(diagram_of(around(graph, label, steps) if label else graph))


@routes.get("/actions/{id}", responses=gives(Sheet))
def get_action(action: TheAction) -> Response:
    return reply(sheet_of_action(action))


@routes.get("/objects/{id}", responses=gives(Sheet))
def get_object(config: TheConfig, data: TheObject) -> Response:
    return reply(sheet_of_object(data, config.pipeline.dag))


@routes.get("/objects/{id}/quality", responses=gives(list[RuleRecord]))
def get_quality(config: TheConfig, history: TheHistory, data: TheObject) -> Response:
    """Its constraints and expectations, with their latest verdicts."""
    return reply(records_of(history, config.pipeline.dag, data, TREND_RUNS))


@routes.get("/objects/{id}/columns", responses=gives(Columns))
def get_columns(config: TheConfig, explorers: TheExplorers, data: TheObject) -> Response:
    """As far as they are known with no connection."""
    return json_reply(explorers.look_up(config, Question("columns", (str(data.id),))))


@routes.get("/objects/{id}/lineage", responses=gives(ColumnLineage))
def get_lineage(config: TheConfig, explorers: TheExplorers, data: TheObject, column: str) -> Response:
    """Where a column comes from, and what depends on it."""
    return json_reply(explorers.look_up(config, Question("lineage", (str(data.id), column))))


@routes.get("/objects/{id}/preview", responses=gives(Rows))
def get_preview(config: TheConfig, explorers: TheExplorers, data: TheObject, limit: Limit = 100) -> Response:
    """Its first rows as text, with sensitive columns masked."""
    question, hint = Question("preview", (str(data.id), limit)), "global.runner.previewTimeout sets that"
    return json_reply(explorers.read(config, question, config.settings.preview_seconds, hint))


@routes.get("/objects/{id}/profile")
def get_profile(config: TheConfig, explorers: TheExplorers, data: TheObject) -> Response:
    """The latest, as `sdl profile --stored --format json` prints it, or null."""
    return json_reply(explorers.look_up(config, Question("stored_profile", (str(data.id),))))


@routes.post("/objects/{id}/profile", dependencies=[Depends(operator)])
def take_profile(config: TheConfig, explorers: TheExplorers, data: TheObject) -> Response:
    """Reads all rows, and stores the result as the latest."""
    seconds = config.settings.preview_seconds * _PROFILES_PER_PREVIEW_TIMEOUT
    question, hint = Question("profile", (str(data.id),)), "a job with profileIds has no such limit"
    return json_reply(explorers.read(config, question, seconds, hint))
