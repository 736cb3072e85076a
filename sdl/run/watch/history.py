"""Finds runs among very many reports."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from sdl.run.watch.index import LAST_KEY, Index, QueueEntry, Status, Summary, key_at
from sdl.run.watch.reports import KEY, RUNS_FOLDER, Report

_CONDITIONS = {
    "application": "application = :application",
    "status": "status = :status",
    "text": "instr(words, :text)",
    "since": "key >= :since",
    "until": "key < :until",
}


class Wanted(NamedTuple):
    application: str | None = None
    status: Status | None = None
    text: str | None = None
    """In the key, the application, the selector or the message."""
    since: datetime | None = None
    until: datetime | None = None


class Page(msgspec.Struct, rename="camel"):
    runs: list[Summary]
    """The latest first."""
    older: str | None
    newer: str | None
    """Each is the `before` of that page, if there is one."""
    applications: list[str]
    last_day: dict[str, int]
    """The runs that have started in the last 24 hours or are still going, by status."""
    unread: int
    """Reports that are not indexed yet. Each call reads some, the latest first."""


class History:
    """It works only when it is asked."""

    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder / RUNS_FOLDER
        self._index = Index(self._folder)
        self._using = threading.Lock()

    def close(self) -> None:
        with self._using:
            self._index.database.close()

    def report(self, key: str) -> Report | None:
        return Report(self._folder / key) if KEY.fullmatch(key) and (self._folder / key).is_dir() else None

    def replace_entries(self, since: float, entries: Iterable[QueueEntry]) -> None:
        """They take the place of all that were submitted since then."""
        with self._using:
            self._index.replace_entries(since, entries)

    def page(self, wanted: Wanted, before: str | None, limit: int) -> Page:
        values = {
            name: key_at(value) if isinstance(value, datetime) else value
            for name, value in wanted._replace(text=wanted.text and wanted.text.lower())._asdict().items()
            if value
        }
        matching = " and ".join(["true", *(_CONDITIONS[name] for name in values)])
        values |= {"before": before or LAST_KEY, "limit": limit + 1}
        day_ago = key_at(datetime.fromtimestamp(time.time() - 86_400, UTC))
        with self._using:
            unread = self._index.update()
            ask = self._index.database.execute
            query = f"select key, summary from listed where {matching} and key < :before"
            query += " order by key desc limit :limit"
            runs = [msgspec.json.decode(row, type=Summary) for _, row in ask(query, values)]
            query = f"select key from listed where {matching} and key >= :before order by key limit :limit"
            newer = [key for (key,) in ask(query, values)]
            recent = "select status from listed where key >= ?1 union all select status from listed"
            recent += " where status = 'RUNNING' and key < ?1"
            names = "select distinct application from runs where application != ''"
            names += " union select distinct application from entries order by 1"
            return Page(
                runs=runs[:limit],
                older=runs[limit - 1].key if len(runs) > limit else None,
                newer=newer[limit] if len(newer) > limit else LAST_KEY if newer else None,
                applications=[name for (name,) in ask(names)],
                last_day=Counter(status for (status,) in ask(recent, [day_ago])),
                unread=unread,
            )

    def runs_with(self, action: str, up_to: str | None, limit: int) -> list[Report]:
        """Those that have selected it, the latest first."""
        query = """select key from runs where plan in (select plan from planned where action = ?) and key <= ?
            order by key desc limit ?"""
        while True:
            with self._using:
                unread = self._index.update()
                keys = self._index.database.execute(query, [action, up_to or LAST_KEY, limit]).fetchall()
            if len(keys) == limit or not unread:
                return [Report(self._folder / key) for (key,) in keys]
            time.sleep(0.001)  # Lets other questions have their turn.
