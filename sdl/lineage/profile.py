"""Nulls, distinct values, range and histogram of each column, in two scans."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from itertools import chain

import msgspec
from msgspec.structs import replace

from sdl.cancellation import Cancellation
from sdl.engines.base import Engine, Frame
from sdl.lineage.histograms import (
    BARS,
    LONGEST_TEXT,
    Histogram,
    Ranges,
    Tally,
    histogram_of,
    measure_sql,
    ranges_of,
    shortened,
)
from sdl.lineage.preview import redacting
from sdl.run.columns import Masks
from sdl.run.inspection import rows_of
from sdl.run.pipeline import Pipeline
from sdl.source import Source
from sdl.sql import types
from sdl.sql.parse import parse_query
from sdl.sql.types import DataType
from sdl.storage.location import Location
from sdl.stored import decode_stored

FORMAT_VERSION = 1
FOLDER = "profiles"
_NULL = "cast(null as string)"
_TALLY = """
WITH cells AS (
  SELECT unnest(range({count})) AS place, unnest([{values}]) AS text, unnest([{bars}]) AS bar FROM source
), counted AS (
  SELECT place, text, bar, count(*) AS n FROM cells WHERE text IS NOT NULL GROUP BY ALL
)
SELECT place, bar, count(*), sum(n)::BIGINT,
  min_by(struct_pack(text := left(text, {longest}), n := n), row(-n, left(text, {longest})), {most})
FROM counted GROUP BY place, bar
"""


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


class Profile(msgspec.Struct, frozen=True, rename="camel"):
    version: int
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
        rows, columns = _measured(context.engine, frame)
    profile = _masked(Profile(FORMAT_VERSION, id, datetime.now(UTC), rows, columns), context.hidden_in(id))
    if state_folder:
        _place(state_folder, id).replace(msgspec.json.encode(profile))
    return profile


def stored_profile(pipeline: Pipeline, id: str, state_folder: Location) -> Profile | None:
    """The latest, also masked for the columns that have become sensitive since."""
    place = _place(state_folder, pipeline.data_object(id).id)
    if (content := place.read()) is None:
        return None
    profile = decode_stored(content, Profile, FORMAT_VERSION, place, f"sdl profile {id} takes a new one")
    return _masked(profile, Masks(pipeline).mask(id).hides)


def _place(state_folder: Location, id: str) -> Location:
    return state_folder / FOLDER / f"{id}.json"


def _masked(profile: Profile, hides: Callable[[str], bool]) -> Profile:
    columns = [
        ColumnProfile(c.name, c.type, c.nulls, c.distinct, masked=True) if hides(c.name) else c
        for c in profile.columns
    ]
    return replace(profile, columns=columns)


def _select(engine: Engine, rows: Frame, values: Sequence[str]) -> Frame:
    listed = ", ".join(f"{value} as v{at}" for at, value in enumerate(values))
    return engine.query(parse_query(f"select {listed} from source"), {"source": rows})


def _aggregates(column: str, data_type: DataType) -> list[str]:
    """The count, and the least and the greatest of the values and of their measure."""
    is_ordered = types.is_numeric(data_type) or data_type in (types.STRING, types.BOOLEAN, *types.DATETIMES)
    measure = measure_sql(column, data_type)
    return [
        f"count({column})",
        *(f"cast({end}({column}) as string)" if is_ordered else _NULL for end in ("min", "max")),
        *(f"{end}({measure})" if measure else _NULL for end in ("min", "max")),
    ]


def _measured(engine: Engine, frame: Frame) -> tuple[int, list[ColumnProfile]]:
    fields = frame.schema.fields
    rows = engine.renamed(frame, [f"c{at}" for at in range(len(fields))])
    asked = [_aggregates(f"c{at}", field.type) for at, field in enumerate(fields)]
    [(total, *found)] = engine.rows(_select(engine, rows, ["count(*)", *chain(*asked)]))
    measured = [found[at : at + len(asked[0])] for at in range(0, len(found), len(asked[0]))]
    ranges = [ranges_of(field.type, *own[3:]) for field, own in zip(fields, measured, strict=True)]
    columns = []
    for field, (count, *ends), bars, tally in zip(
        fields, measured, ranges, _tallies(engine, rows, ranges), strict=True
    ):
        least, greatest = (end and shortened(end) for end in ends[:2])
        histogram = histogram_of(field.type, tally, bars, count)
        columns.append(
            ColumnProfile(
                field.name, str(field.type), total - count, tally.distinct, least, greatest, histogram
            )
        )
    return total, columns


def _tallies(engine: Engine, rows: Frame, ranges: Sequence[Ranges | None]) -> list[Tally]:
    """All columns share one grouping, which can spill; a distinct count for each would take gigabytes."""
    count = len(ranges)
    bars = [own.bar_sql(f"c{at}") if own else "cast(null as int)" for at, own in enumerate(ranges)]
    # Adding 0 makes -0.0 equal to 0.0.
    values = (f"v{at}{' + 0' * (field.type in types.FLOATS)}" for at, field in enumerate(rows.schema))
    text = _TALLY.format(
        count=count,
        values=", ".join(f"({value})::VARCHAR" for value in values),
        bars=", ".join(f"v{count + at}" for at in range(count)),
        most=BARS,
        longest=LONGEST_TEXT + 1,
    )
    views = {"source": _select(engine, rows, [*rows.schema.names, *bars])}
    tallies = [Tally() for _ in ranges]
    for at, bar, distinct, total, frequent in engine.rows(
        engine.native_query(text, Source("profile", text).locate, views)
    ):
        tallies[at].distinct += distinct
        tallies[at].frequent += [(value["text"], value["n"]) for value in frequent]
        tallies[at].by_bar[bar] = total
    return tallies
