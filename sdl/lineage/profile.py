"""Nulls, distinct values, range and histogram of each column, in two scans."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from sdl.cancellation import Cancellation
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError
from sdl.lineage import histograms
from sdl.lineage.histograms import Histogram, Ranges, Values, measure_sql, shortened, text_sql
from sdl.lineage.preview import redacting
from sdl.run.columns import masks_of
from sdl.run.inspection import rows_of
from sdl.run.pipeline import Pipeline
from sdl.source import Source
from sdl.sql import types
from sdl.sql.parse import parse_query
from sdl.sql.types import DataType
from sdl.storage.location import Location

VERSION = 1
FOLDER = "profiles"
_NULL = "cast(null as string)"


class ColumnProfile(msgspec.Struct, frozen=True):
    name: str
    type: str
    nulls: int
    distinct: int
    """Exact, and without null."""
    min: str | None = None
    max: str | None = None
    histogram: Histogram | None = None
    masked: bool = False
    """It is sensitive, so it has only its counts."""


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Profile(_Versioned, frozen=True, rename="camel"):
    data_object: str
    taken_at: datetime
    rows: int
    columns: list[ColumnProfile]


def profile_of(
    pipeline: Pipeline, id: str, state_folder: Location | None = None, cancelled: Cancellation | None = None
) -> Profile:
    """With a `state_folder`, it is stored there as the latest."""
    with (
        redacting(pipeline, [id]),
        rows_of(pipeline, id) as (context, frame),
        cancelled.breaking(context.engine.interrupt) if cancelled else nullcontext(),
        pipeline.data_objects[id].blamed(),
    ):
        rows, columns = _measured(context.engine, frame, list(map(context.hidden_in(id), frame.schema.names)))
    profile = Profile(VERSION, id, datetime.now(UTC), rows, columns)
    if state_folder:
        _place(state_folder, id).replace(msgspec.json.encode(profile))
    return profile


def stored_profile(pipeline: Pipeline, id: str, state_folder: Location) -> Profile | None:
    """The latest, also masked for the columns that have become sensitive since."""
    place = _place(state_folder, pipeline.data_object(id).id)
    if (content := place.read()) is None:
        return None
    hint = f"sdl profile {id} takes a new one"
    try:
        if (version := msgspec.json.decode(content, type=_Versioned).version) != VERSION:
            raise SdlError(
                f"the profile {place} has version {version}, but this sdl reads {VERSION}", hint=hint
            )
        profile = msgspec.json.decode(content, type=Profile)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise SdlError(f"the profile {place} is damaged: {error}", hint=hint) from error
    mask = masks_of(pipeline)(id)
    return replace(profile, columns=[_only_counts(c) if mask.hides(c.name) else c for c in profile.columns])


def _place(state_folder: Location, id: str) -> Location:
    return state_folder / FOLDER / f"{id}.json"


def _only_counts(column: ColumnProfile) -> ColumnProfile:
    return ColumnProfile(column.name, column.type, column.nulls, column.distinct, masked=True)


def _select(engine: Engine, rows: Frame, values: Sequence[str]) -> Frame:
    listed = ", ".join(f"{value} as v{at}" for at, value in enumerate(values))
    return engine.query(parse_query(f"select {listed} from source"), {"source": rows})


def _aggregates(column: str, data_type: DataType, is_hidden: bool) -> list[str]:
    """The count, the distinct count, and the least and the greatest of the values and of their measure."""
    compared = text_sql(column, data_type) if types.has_map(data_type) else column
    is_ordered = not (is_hidden or types.is_nested(data_type) or data_type in (types.BINARY, types.VOID))
    measure = None if is_hidden else measure_sql(column, data_type)
    return [
        f"count({column})",
        f"count(distinct {compared})",
        *(text_sql(f"{end}({column})", data_type) if is_ordered else _NULL for end in ("min", "max")),
        *(f"{end}({measure})" if measure else _NULL for end in ("min", "max")),
    ]


def _measured(engine: Engine, frame: Frame, hidden: Sequence[bool]) -> tuple[int, list[ColumnProfile]]:
    fields = frame.schema.fields
    rows = engine.renamed(frame, [f"c{at}" for at in range(len(fields))])
    asked = [_aggregates(f"c{at}", field.type, hidden[at]) for at, field in enumerate(fields)]
    [(total, *found)] = engine.rows(
        _select(engine, rows, ["count(*)", *(sql for own in asked for sql in own)])
    )
    columns, plans = [], {}
    for at, field in enumerate(fields):
        count, distinct, least, greatest, low, high = found[at * len(asked[0]) : (at + 1) * len(asked[0])]
        least, greatest = (end and shortened(end) for end in (least, greatest))
        column = ColumnProfile(field.name, str(field.type), total - count, distinct, least, greatest)
        columns.append(_only_counts(column) if hidden[at] else column)
        if not hidden[at] and (plan := histograms.plan(field.type, distinct, low, high)):
            plans[at] = plan
    for (at, plan), counts in zip(plans.items(), _counts(engine, rows, plans), strict=True):
        columns[at] = replace(columns[at], histogram=plan.histogram(counts, total - columns[at].nulls))
    return total, columns


def _counts(engine: Engine, rows: Frame, plans: Mapping[int, Values | Ranges]) -> list[dict[str, int]]:
    """Spark SQL has no aggregate that counts each value, so that one is the engine's own."""
    if not plans:
        return []
    keys = _select(engine, rows, [plan.key_sql(f"c{at}") for at, plan in plans.items()])
    text = f"SELECT {', '.join(f'to_json(histogram({key})) AS {key}' for key in keys.schema.names)} FROM keys"
    found: tuple[Any, ...] = engine.rows(
        engine.native_query(text, Source("profile", text).locate, {"keys": keys})
    )[0]
    return [msgspec.json.decode(counts or "{}") for counts in found]
