"""Finds runs among very many reports."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from sdl.errors import SdlError
from sdl.handlers.facts import Facts
from sdl.run.watch.events import FORMAT_VERSION, Began, Ended, Planned
from sdl.run.watch.reports import KEY, KEY_FORMAT, REPORT_FILE, RUNS_FOLDER, PastRun, Report

Status = Literal["RUNNING", "SUCCEEDED", "FAILED", "CANCELLED", "KILLED", "UNREADABLE"]
_SECONDS_PER_UPDATE = 0.3
_LONGEST_MESSAGE = 300
_COARSEST_CLOCK_SECONDS = 2
_LAST_KEY = "~"
_TABLES = """
    pragma journal_mode = off;
    create table unread (key text primary key) without rowid;
    create table runs (
        key text primary key, application text, status text, plan blob, words text, summary blob
    ) without rowid;
    create index by_application on runs (application, key);
    create index by_status on runs (status, key);
    create index by_plan on runs (plan, key);
    create table planned (action text, plan blob, primary key (action, plan)) without rowid;
"""
_CONDITIONS = {
    "application": "application = :application",
    "status": "status = :status",
    "text": "instr(words, :text)",
    "since": "key >= :since",
    "until": "key < :until",
}
_BEGAN, _ENDED = msgspec.json.Decoder(Began), msgspec.json.Decoder(Ended)


class Summary(msgspec.Struct, kw_only=True, rename="camel"):
    key: str
    application: str
    status: str
    started_at: datetime
    feed: str = ""
    job: str | None = None
    run_id: int | None = None
    attempt_id: int | None = None
    phase: str | None = None
    duration: float | None = None
    row_count: int | None = None
    message: str | None = None
    """Its first line."""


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


def _key_at(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC):{KEY_FORMAT}}"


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
        message=facts.message and facts.message.partition("\n")[0][:_LONGEST_MESSAGE],
    )


class History:
    """An index in a temporary file, so the reports stay the only truth. It works only when it is asked."""

    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder / RUNS_FOLDER
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_TABLES)
        self._using = threading.Lock()
        self._listed: int | None = None

    def close(self) -> None:
        with self._using:
            self._database.close()

    def report(self, key: str) -> Report | None:
        return Report(self._folder / key) if KEY.fullmatch(key) and (self._folder / key).is_dir() else None

    def page(self, wanted: Wanted, before: str | None, limit: int) -> Page:
        values = {
            name: _key_at(value) if isinstance(value, datetime) else value
            for name, value in wanted._replace(text=wanted.text and wanted.text.lower())._asdict().items()
            if value
        }
        matching = " and ".join(["true", *(_CONDITIONS[name] for name in values)])
        values |= {"before": before or _LAST_KEY, "limit": limit + 1}
        day_ago = _key_at(datetime.fromtimestamp(time.time() - 86_400, UTC))
        with self._using:
            self._update()
            ask = self._database.execute
            query = (
                f"select summary from runs where {matching} and key < :before order by key desc limit :limit"
            )
            runs = [msgspec.json.decode(row, type=Summary) for (row,) in ask(query, values)]
            query = f"select key from runs where {matching} and key >= :before order by key limit :limit"
            newer = [key for (key,) in ask(query, values)]
            recent = "select status from runs where key >= ?1 union all select status from runs"
            recent += " where status = 'RUNNING' and key < ?1"
            names = "select distinct application from runs where application != '' order by 1"
            return Page(
                runs=runs[:limit],
                older=runs[limit - 1].key if len(runs) > limit else None,
                newer=newer[limit] if len(newer) > limit else _LAST_KEY if newer else None,
                applications=[name for (name,) in ask(names)],
                last_day=Counter(status for (status,) in ask(recent, [day_ago])),
                unread=ask("select count(*) from unread").fetchone()[0],
            )

    def runs_with(self, action: str, up_to: str | None, limit: int) -> list[Report]:
        """Those that have selected it, the latest first."""
        query = """select key from runs where plan in (select plan from planned where action = ?) and key <= ?
            order by key desc limit ?"""
        with self._using:
            self._update()
            keys = self._database.execute(query, [action, up_to or _LAST_KEY, limit]).fetchall()
        return [Report(self._folder / key) for (key,) in keys]

    def _update(self) -> None:
        with self._database as database:
            self._list()
            deadline = time.monotonic() + _SECONDS_PER_UPDATE
            for (key,) in database.execute("select key from runs where status = 'RUNNING'").fetchall():
                self._read(key)
            while time.monotonic() < deadline:
                keys = database.execute("select key from unread order by key desc limit 200").fetchall()
                if not keys:
                    break
                database.executemany("delete from unread where key = ?", keys)
                for (key,) in keys:
                    self._read(key)

    def _list(self) -> None:
        changed = self._folder.stat().st_mtime_ns if self._folder.is_dir() else 0
        if changed == self._listed:
            return
        # A second change within one tick of the file system's clock would leave the time as it is.
        self._listed = changed if time.time() - changed / 1e9 > _COARSEST_CLOCK_SECONDS else None
        new, gone = set(os.listdir(self._folder) if changed else ()), []
        for (key,) in self._database.execute("select key from runs union all select key from unread"):
            if key in new:
                new.remove(key)
            else:
                gone.append([key])
        for table in ("runs", "unread"):
            self._database.executemany(f"delete from {table} where key = ?", gone)
        self._database.executemany("insert into unread values (?)", zip(sorted(filter(KEY.fullmatch, new))))

    def _read(self, key: str) -> None:
        try:
            summary, plan = self._skimmed(key)
        except (OSError, SdlError, ValueError) as error:
            summary, plan = _without_report(key, "UNREADABLE", str(error)), None
        words = " ".join([key, summary.application, summary.feed, summary.message or ""]).lower()
        row = [key, summary.application, summary.status, plan, words, msgspec.json.encode(summary)]
        self._database.execute("insert or replace into runs values (?, ?, ?, ?, ?, ?)", row)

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
        if not self._database.execute("select 1 from runs where plan = ?", [digest]).fetchone():
            steps = msgspec.json.decode(line, type=Planned).steps
            rows = ([step.id, digest] for step in steps)
            self._database.executemany("insert or ignore into planned values (?, ?)", rows)
        return digest


def _without_report(key: str, status: Status, message: str | None) -> Summary:
    try:
        started = datetime.strptime(key, KEY_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        started = datetime.fromtimestamp(0, UTC)
    return Summary(key=key, application="", status=status, started_at=started, message=message)
