"""Frames over rows that are fetched on demand, such as a database's.

What a query needs of them is told by the embedded engine's planner, from an outline of the same query. So a
database is asked for the same columns and rows on both engines.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, cast

from sdl.engines.base import Frame
from sdl.engines.demand import Demand
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.frames import conform
from sdl.sql.errors import SqlError
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from sdl.engines.spark.engine import SparkEngine

Views = Mapping[str, Frame]
_Settle = Callable[[Frame], Frame]


class PendingFrame:
    guessed = False

    def __init__(
        self,
        engine: SparkEngine,
        schema: Schema,
        outline: Frame,
        build: Callable[[Demand | None, _Settle], Frame],
    ) -> None:
        self.schema = schema
        self.outline = cast(DuckFrame, outline)
        self._engine = engine
        self._build = build

    def fetched(self) -> Frame:
        """The frame over just the rows that it needs."""
        demands = self._engine.embedded.demands(self.outline)
        built: dict[int, Frame] = {}

        def settle(frame: Frame) -> Frame:
            if isinstance(frame, PendingFrame) and id(frame) not in built:
                built[id(frame)] = frame._build(demands.get(frame.outline.name), settle)
            return built.get(id(frame), frame)

        return settle(self)

    def for_embedded_engine(self) -> Frame:
        return self.fetched()


def on_demand(engine: SparkEngine, schema: Schema, fetch: Callable[[Demand], Frame]) -> Frame:
    def build(demand: Demand | None, _: _Settle) -> Frame:
        return conform(engine, fetch(demand), schema) if demand else engine.empty(schema)

    return PendingFrame(engine, schema, engine.embedded.on_demand(schema, fetch), build)


def derived(
    engine: SparkEngine, views: Views, on_spark: Callable[[Views], Frame], outlined: Callable[[Views], Frame]
) -> Frame:
    """The frame that `on_spark` makes of the views. `outlined` makes the same on the embedded engine."""
    waiting = {view: frame for view, frame in views.items() if isinstance(frame, PendingFrame)}
    if not waiting:
        return on_spark(views)
    try:
        outline = outlined(
            {
                v: waiting[v].outline if v in waiting else engine.embedded.empty(f.schema)
                for v, f in views.items()
            }
        )
    except SqlError:  # Only Spark understands the query, so it gets its inputs whole.
        return on_spark(views)
    return PendingFrame(
        engine, outline.schema, outline, lambda _, settle: on_spark({v: settle(f) for v, f in views.items()})
    )
