"""A frame is the text of a query. Spark sees it only when rows are needed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.ddl import parse_type, type_ddl
from sdl.sql.types import ArrayType, DataType, Field, MapType, Schema, StructType

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from sdl.engines.spark.cluster import Cluster
    from sdl.engines.spark.engine import SparkEngine

_MOST_NESTING = 8
"""Frames are nested in the text of their readers up to this depth; then Spark keeps them as a view."""


class SparkFrame:
    """Its columns count by position, whatever the query calls them."""

    def __init__(
        self,
        engine: SparkEngine,
        schema: Schema,
        source: Callable[[], str | DataFrame],
        inputs: Iterable[SparkFrame] = (),
        *,
        twin: Callable[[], Frame] | None = None,
        is_small: bool = False,
        ordered: bool = False,
        guessed: bool = False,
    ) -> None:
        inputs = list(inputs)
        self.schema = schema
        self.guessed: bool = guessed or any(frame.guessed for frame in inputs)
        self.ordered: bool = ordered or any(frame.ordered for frame in inputs)
        """Whether the user may have asked for an order here or upstream."""
        self.twin = twin
        """Gives the same rows as a frame of the embedded engine, without Spark."""
        self.is_small = is_small
        """Whether it is made of no more than facts of the run, so that its twin can stand in."""
        self.kept_rows: int | None = None
        """Their number, if the rows are materialized."""
        self.depth: int = (1 + max((frame.depth for frame in inputs), default=0)) % _MOST_NESTING
        self.describe: Callable[[], str] = lambda: "SELECT * FROM <rows>"
        """The query for people to read, made without Spark."""
        self._engine = engine
        self._source = source
        self._sql: tuple[object, str] | None = None
        self._lock = threading.Lock()

    def for_embedded_engine(self) -> Frame:
        if self.twin is None:
            self.twin = self._engine.stored(self).twin
        assert self.twin is not None
        return self.twin()

    def sql(self, cluster: Cluster) -> str:
        """Like `data`, only within `Cluster.run`."""
        with self._lock:
            if self._sql is None or self._sql[0] is not cluster.session:
                source = self._source()
                if isinstance(source, str) and not self.depth:
                    source = cluster.session.sql(by_position(source, self.schema))
                text = source if isinstance(source, str) else f"SELECT * FROM {cluster.view_of(source)}"
                self._sql = cluster.session, text
            return self._sql[1]

    def data(self, cluster: Cluster) -> DataFrame:
        """With the columns c0, c1 and so on."""
        return cluster.session.sql(by_position(self.sql(cluster), self.schema))


def positions(schema: Schema) -> list[str]:
    return [f"c{at}" for at in range(len(schema.fields))]


def positional(schema: Schema) -> Schema:
    return Schema(
        tuple(Field(name, field.type) for name, field in zip(positions(schema), schema, strict=True))
    )


def by_position(sql: str, schema: Schema) -> str:
    return f"SELECT * FROM ({sql}) AS t({', '.join(positions(schema))})"


def no_rows(schema: Schema) -> str:
    return f"SELECT {', '.join(f'CAST(NULL AS {type_ddl(field.type)})' for field in schema)} WHERE false"


def schema_of(rows: DataFrame) -> Schema:
    return Schema(tuple(Field(field.name, _type_of(field.dataType, field.name)) for field in rows.schema))


def _type_of(kind: Any, column: str) -> DataType:
    match kind.typeName():
        case "array":
            return ArrayType(_type_of(kind.elementType, column))
        case "map":
            return MapType(_type_of(kind.keyType, column), _type_of(kind.valueType, column))
        case "struct":
            return StructType(tuple(Field(field.name, _type_of(field.dataType, column)) for field in kind))
        case "string" | "char" | "varchar":
            return types.STRING
    try:
        return parse_type(kind.simpleString())
    except SdlError:
        message = f'the column "{column}" has the type {kind.simpleString()}, which cannot be stored'
        raise SdlError(message, hint="cast it, for example to string") from None
