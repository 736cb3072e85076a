"""What passes along an edge of the DAG, from the writers of a data object to a reader."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce

import msgspec

from sdl.dataobjects.base import Metrics, Samples, Write
from sdl.engines.base import Frame
from sdl.sql.schemas import unite
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partitions


class Forecast(msgspec.Struct, frozen=True):
    """What init knows of an object that is not written yet."""

    schema: Callable[[], Schema | None]
    """None if only exec can tell. It may cost a download, so it is called only by those who need it."""
    guessed: bool = False
    samples: Samples = tuple


class SubFeed(msgspec.Struct, frozen=True, kw_only=True):
    partitions: Partitions = ()
    undecided: bool = False
    """In init: an execution mode will choose the partitions."""
    is_start: bool = False
    """No selected action writes the object."""
    skipped: bool = False
    appended: bool = False
    """This run's rows are an increment, which a successor may take in place of the whole object."""
    added: Sequence[StoredFile] | None = None
    """The files that this run wrote; in exec only."""
    rows: Sequence[Frame] = ()
    """The increment, where it is not just those files; in exec only."""
    metrics: Metrics = {}
    parameters: Mapping[str, str] = {}
    """From a script, for the next."""
    forecast: Forecast | None = None
    """In init only."""
    write: Write | None = None
    """Until it is published, for the later actions of its transaction."""

    def as_published(self) -> SubFeed:
        return msgspec.structs.replace(self, write=None, added=self.write.added) if self.write else self


def united(feeds: Sequence[SubFeed]) -> SubFeed:
    """Of several writers of one object."""
    active = [feed for feed in feeds if not feed.skipped] or feeds
    if len(active) == 1:
        return active[0]
    partitions = {tuple(p.items()): p for feed in active for p in feed.partitions}
    forecasts = [feed.forecast for feed in active if feed.forecast]
    appended = all(feed.appended for feed in active)
    # An overwrite may have removed what another writer added.
    added = {file.path: file for feed in active for file in feed.added or ()} if appended else None
    return SubFeed(
        partitions=tuple(partitions.values()) if all(feed.partitions for feed in active) else (),
        skipped=all(feed.skipped for feed in active),
        undecided=any(feed.undecided for feed in active),
        appended=appended,
        added=None if added is None or forecasts else list(added.values()),
        rows=[frame for feed in active for frame in feed.rows] if appended else (),
        metrics={key: value for feed in active for key, value in feed.metrics.items()},
        parameters={name: value for feed in active for name, value in feed.parameters.items()},
        forecast=_united_forecast(forecasts) if forecasts else None,
    )


def _united_forecast(forecasts: Sequence[Forecast]) -> Forecast:
    guessed = any(forecast.guessed for forecast in forecasts)

    @cache
    def schema() -> Schema | None:
        known = [schema for forecast in forecasts if (schema := forecast.schema())]
        return reduce(lambda a, b: unite(a, b, guessed), known) if len(known) == len(forecasts) else None

    return Forecast(schema, guessed, lambda: [file for forecast in forecasts for file in forecast.samples()])
