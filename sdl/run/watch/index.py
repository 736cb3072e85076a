"""An index of the reports. It lies in a temporary file, so the reports stay the only truth."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from sdl.errors import SdlError
from sdl.handlers.facts import Facts
from sdl.run.watch.events import FORMAT_VERSION, Began, Ended, Planned
from sdl.run.watch.reports import KEY, KEY_FORMAT, REPORT_FILE, PastRun, Report

Status = Literal["RUNNING", "SUCCEEDED", "FAILED", "CANCELLED", "KILLED", "UNREADABLE"]
LAST_KEY = "~"
_SECONDS_PER_UPDATE = 0.3
_LONGEST_MESSAGE = 300
_COARSEST_CLOCK_SECONDS = 2
_BEGAN, _ENDED = msgspec.json.Decoder(Began), msgspec.json.Decoder(Ended)
_TABLES = """
    pragma journal_mode = off;
    create table unread (key text primary key) without rowid;
    create table runs (
        key text primary key, application text, status text, words text, summary blob, plan blob
    ) without rowid;
    create index by_application on runs (application, key);
    create index by_status on runs (status, key);
    create index by_plan on runs (plan, key);
    create table planned (action text, plan blob, primary key (action, plan)) without rowid;
    create table entries (
        key text primary key, application text, status text, words text, summary blob,
        submitted real, report text, until text
    ) without rowid;
    create index by_job on entries (application, key);
    create index by_submission on entries (submitted);
    -- An entry of the queue gives way to a report that tells the same. It learns the report's key
    -- only once an action is prepared, so until then their times tell that they belong together.
    create view listed as
        select key, application, status, words, summary from runs
        union all
        select key, application, status, words, summary from entries as e
        where not exists (select 1 from unread where key = e.report)
            and not exists (select 1 from runs where key = e.report and status = 'FAILED')
            and not exists (
                select 1 from runs where e.report is null
                    and application = e.application and status = e.status and key between e.key and e.until
            );
"""


class Summary(msgspec.Struct, kw_only=True, rename="camel"):
    key: str
    application: str
    status: str
    started_at: datetime
    feed: str = ""
    job: str | None = None
    entry: int | None = None
    """The ID in the jobs' queue, of one that has no report."""
    run_id: int | None = None
    attempt_id: int | None = None
    phase: str | None = None
    duration: float | None = None
    row_count: int | None = None
    message: str | None = None
    """Its first line."""


class QueueEntry(NamedTuple):
    summary: Summary
    submitted_at: float
    report_key: str | None
    until_key: str
    """No report that it has started has a later key."""


def key_at(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC):{KEY_FORMAT}}"


def first_line(message: str | None) -> str | None:
    return message and message.partition("\n")[0][:_LONGEST_MESSAGE].removesuffix(":")


def _row(summary: Summary) -> list[str | bytes]:
    words = " ".join([summary.key, summary.application, summary.feed, summary.message or ""]).lower()
    return [summary.key, summary.application, summary.status, words, msgspec.json.encode(summary)]


def summary_of(run: PastRun) -> Summary:
    began = Began(FORMAT_VERSION, run.started_at, run.identity, run.job)
    return _summary(run.report.key, began, run.facts)


def _summary(key: str, began: Began, facts: Facts) -> Summary:
    return Summary(
        key=key,
        application=began.run.application,
        status=facts.status,
        started_at=began.at,
        feed=began.run.feed,
        job=began.job,
        run_id=began.run.run_id,
        attempt_id=began.run.attempt_id,
        phase=facts.phase,
        duration=facts.duration,
        row_count=facts.row_count,
        message=first_line(facts.message),
    )


class Index:
    """For one thread at a time. Each update reads some more reports, the latest first."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.database = sqlite3.connect("", check_same_thread=False)
        self.database.executescript(_TABLES)
        self._listed: int | None = None
        self._newest, self._digest = "", 0
        """Of the keys that are listed."""

    def update(self) -> int:
        """Gives the number of reports that are still unread."""
        with self.database as database:
            self._list()
            deadline = time.monotonic() + _SECONDS_PER_UPDATE
            for (key,) in database.execute("select key from runs where status = 'RUNNING'").fetchall():
                self._read(key)
            while keys := database.execute("select key from unread order by key desc limit 200").fetchall():
                database.executemany("delete from unread where key = ?", keys)
                for (key,) in keys:
                    self._read(key)
                if time.monotonic() > deadline:
                    break
            return int(database.execute("select count(*) from unread").fetchone()[0])

    def replace_entries(self, since: float, entries: Iterable[QueueEntry]) -> None:
        with self.database as database:
            database.execute("delete from entries where submitted >= ?", [since])
            rows = ([*_row(summary), *rest] for summary, *rest in entries)
            database.executemany("insert or replace into entries values (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _list(self) -> None:
        changed = self._folder.stat().st_mtime_ns if self._folder.is_dir() else 0
        if changed == self._listed:
            return
        # A second change within one tick of the file system's clock would leave the time as it is.
        self._listed = changed if time.time() - changed / 1e9 > _COARSEST_CLOCK_SECONDS else None
        later, digest = [], 0
        for key in self._keys() if self._newest else ():
            if key > self._newest:
                later.append(key)
            else:
                digest += hash(key)
        if self._newest and digest == self._digest:  # As most often, runs have only been added.
            self.database.executemany("insert into unread values (?)", zip(later))
            self._newest, self._digest = max(later, default=self._newest), digest + sum(map(hash, later))
        else:
            self._list_anew()

    def _keys(self) -> Iterator[str]:
        with suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            yield from filter(KEY.fullmatch, (entry.name for entry in entries))

    def _list_anew(self) -> None:
        ask = self.database.execute
        ask("delete from unread")
        self.database.executemany("insert or ignore into unread values (?)", zip(self._keys()))
        self._newest = ask("select coalesce(max(key), '') from unread").fetchone()[0]
        self._digest = sum(hash(key) for (key,) in ask("select key from unread"))
        ask("delete from runs where key not in (select key from unread)")
        ask("delete from unread where key in (select key from runs)")

    def _read(self, key: str) -> None:
        try:
            summary, plan = self._skimmed(key)
        except (OSError, SdlError, ValueError) as error:
            summary, plan = _without_report(key, "UNREADABLE", str(error)), None
        self.database.execute("insert or replace into runs values (?, ?, ?, ?, ?, ?)", [*_row(summary), plan])

    def _skimmed(self, key: str) -> tuple[Summary, bytes | None]:
        """Of a run that has ended, three lines tell all."""
        try:
            with open(f"{self._folder}/{key}/{REPORT_FILE}", "rb") as file:
                first, second, rest = file.readline(), file.readline(), file.read()
        except FileNotFoundError:
            first = second = rest = b""
        plan = self._note_plan(second) if second.endswith(b"\n") else None
        last = rest[rest.rfind(b"\n", 0, -1) + 1 :]
        if last.startswith(b'{"type":"ended"') and last.endswith(b"\n"):
            began, ended = _BEGAN.decode(first), _ENDED.decode(last)
            if began.version <= FORMAT_VERSION:
                began.run = ended.run or began.run
                return _summary(key, began, ended.facts), plan
        if run := PastRun.of(Report(self._folder / key)):
            return summary_of(run), plan
        starting = _without_report(key, "RUNNING", None)
        is_old = (datetime.now(UTC) - starting.started_at).total_seconds() > 60
        return _without_report(key, "UNREADABLE", "its report is empty") if is_old else starting, plan

    def _note_plan(self, line: bytes) -> bytes:
        """Most runs repeat the plan of another, so each is read once."""
        digest = hashlib.sha256(line).digest()[:12]
        if not self.database.execute("select 1 from runs where plan = ?", [digest]).fetchone():
            steps = msgspec.json.decode(line, type=Planned).steps
            rows = ([step.id, digest] for step in steps)
            self.database.executemany("insert or ignore into planned values (?, ?)", rows)
        return digest


def _without_report(key: str, status: Status, message: str | None) -> Summary:
    try:
        started = datetime.strptime(key, KEY_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        started = datetime.fromtimestamp(0, UTC)
    return Summary(key=key, application="", status=status, started_at=started, message=message)
