"""The pages of a web service on local disk, each fetched once in a run."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urldefrag, urljoin

import msgspec

from sdl.config.model import Text
from sdl.connections.urls import UrlOrFile, is_web_url
from sdl.context import Context
from sdl.dataobjects.web import content
from sdl.dataobjects.web.content import Body
from sdl.dataobjects.web.json_path import Absent, JsonPath
from sdl.dataobjects.web.partitions import with_parameter
from sdl.dataobjects.web.settings import PagingCursor, WebService
from sdl.errors import SdlError
from sdl.logs import log

if TYPE_CHECKING:
    from sdl.dataobjects.web.client import Client

MAX_PAGE_BYTES = 256 << 20
"""Of a page that is searched for its link or its records."""
MAX_IDLE_PAGES = 1_000
"""In a row, each empty or like an earlier one."""


class Page(NamedTuple):
    path: Path
    records: Path | None
    """A JSON file of just the records, if the object has a `recordsPath` and the page has any."""
    next_url: str | None


class _Fetched:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pages: dict[tuple[str, str], Page] = {}
        """By the URL of the first page and their own."""


def _fetched(context: Context, service: WebService) -> _Fetched:
    fetched: _Fetched = context.memo.setdefault((_Fetched, service.id), _Fetched())
    return fetched


def forget(context: Context, service: WebService) -> None:
    context.memo.pop((_Fetched, service.id), None)


def require_format(context: Context, service: WebService, path: Path, expected: str) -> None:
    if found := content.misfit(path, expected):
        url = context.scratch.origins.get(str(path), service.url.text)
        hint = "check the URL and the login; the service may also be down for maintenance"
        raise SdlError(
            f"{url} gave {found}, where {expected.upper()} was expected", service.url.text.span, hint
        )


@contextmanager
def open_pages(context: Context, service: WebService, client: Client | None = None) -> Iterator[Pages]:
    fetched = _fetched(context, service)
    while not fetched.lock.acquire(timeout=0.1):  # Another action reads the same object.
        context.stop_if_cancelled()
    try:
        with ExitStack() as stack:
            yield Pages(context, service, stack, client)
    finally:
        fetched.lock.release()


class Pages:
    def __init__(
        self, context: Context, service: WebService, stack: ExitStack, client: Client | None
    ) -> None:
        self._context, self._service, self._stack, self._client = context, service, stack, client
        self._fetched = _fetched(context, service)
        self._span = service.url.text.span
        self._folder = context.scratch.new_folder()
        self._numbers = count(1)

    def walk(self, first: str, limit: int | None = None) -> Iterator[Page]:
        """Each page is asked for when it is needed. `limit` is that of `Client.download`."""
        url: str | None = first
        visited: set[str] = set()
        links: dict[bytes, set[str | None]] = defaultdict(set)  # By the digest of the page that gave them.
        idle = 0
        while url is not None:
            visited.add(url)
            page = self._page(first, url, limit)
            earlier = links[content.digest(page.records or page.path) if self._service.is_paged else b""]
            if page.next_url in earlier:  # One page with two URLs, as the first with and without `page=1`.
                return
            if url != first and page.next_url is None and content.is_error_report(page.path):
                hint = "it has no link, so the pages after it would be missing; run again later"
                raise SdlError(f"{url} gave an error in the place of a page", self._span, hint)
            yield page
            if page.next_url in visited:
                if page.next_url != url:
                    log.warning("%s: paging ends, as %s links to an earlier page", self._service.label, url)
                return
            idle = idle + 1 if earlier or (self._service.records_path and not page.records) else 0
            earlier.add(url := page.next_url)
            if url and (len(visited) >= self._service.max_pages or idle >= MAX_IDLE_PAGES):
                raise self._endless(first, idle)

    def _endless(self, first: str, idle: int) -> SdlError:
        hint = "if the service links to a next page for ever, set pagingCursor.hasMorePath"
        if idle >= MAX_IDLE_PAGES:
            return SdlError(f"{first} gave {idle:,} empty or repeated pages in a row", self._span, hint)
        message = f"{first} has more than {self._service.max_pages:,} pages"
        return SdlError(message, self._span, f"raise maxPages or, {hint}")

    def _page(self, first: str, url: str, limit: int | None) -> Page:
        pages = self._fetched.pages
        if (first, url) not in pages:
            try:
                body = self._download(url, limit)
                self._context.scratch.origins[str(body.path)] = url
                pages[first, url] = Page(body.path, self.records_of(body.path), self._next_url(first, body))
            except SdlError:
                # By the action's next try, the earlier pages and their links may be out of date.
                self._fetched.pages = {key: page for key, page in pages.items() if key[0] != first}
                raise
        return pages[first, url]

    def _download(self, url: str, limit: int | None) -> Body:
        if url.startswith("file:"):
            return Body(UrlOrFile(Text(url, self._span)).local_file().absolute(), url)
        if self._client is None:
            from sdl.dataobjects.web.client import connect

            self._client = self._stack.enter_context(connect(self._context, self._service))
        return self._client.download(url, self._new_path("page"), limit)

    def _new_path(self, kind: str) -> Path:
        return self._folder / f"{self._service.id[:100]}-{kind}-{next(self._numbers)}"

    def _text(self, path: Path) -> bytes:
        text = content.read(path, MAX_PAGE_BYTES)
        if len(text) > MAX_PAGE_BYTES:
            message = f"{self._url_of(path)} gave a page of more than {MAX_PAGE_BYTES >> 20} MB"
            raise SdlError(message, self._span, "ask for smaller pages, or download it as one file")
        return text

    def _url_of(self, path: Path) -> str:
        return self._context.scratch.origins.get(str(path), path.name)

    def _find(self, place: JsonPath, path: Path) -> bytes:
        text = self._text(path).strip()
        try:
            return b"null" if text in (b"", b"{}") else place.find(text)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            require_format(self._context, self._service, path, "json")
            raise SdlError(f"{self._url_of(path)} gave invalid JSON: {error}", self._span) from error
        except Absent as error:
            error.message = f"the JSON of {self._url_of(path)} has {error.message}"
            raise

    def records_of(self, page: Path) -> Path | None:
        """The array is cut out as text, and left to the engine."""
        place = self._service.records_path
        if place is None:
            return None
        if place.steps:
            records = self._find(place, page)
        else:
            require_format(self._context, self._service, page, "json")
            records = content.read(page, 4096).lstrip()
        if re.fullmatch(rb"(?:null|\[\s*\]|\{\s*\})?\s*", records):
            return None
        if not re.match(rb"(?:\[\s*)?\{", records):
            message = f'"{place.text}" holds no array of objects in {self._url_of(page)}'
            raise SdlError(message, place.text.span)
        if not place.steps:
            return page
        path = self._new_path("records")
        path.write_bytes(records)
        self._context.scratch.origins[str(path)] = f'"{place.text}" of {self._url_of(page)}'
        return path

    def _next_url(self, first: str, body: Body) -> str | None:
        service, link = self._service, None
        if service.paging_link_header:
            link = body.next_link
        elif service.paging_link_regex:
            link = _link_in(self._text(body.path).decode(errors="replace"), service.paging_link_regex.pattern)
        elif cursor := service.paging_cursor:
            link = self._cursor_in(body.path, cursor, self._url_of(body.path) == first)
            if link and cursor.parameter:
                return with_parameter(first, cursor.parameter, link)
        if not link:
            return None
        with suppress(ValueError):
            if is_web_url(url := urldefrag(urljoin(body.url, link.strip())).url):
                return url
        raise SdlError(f"{self._url_of(body.path)} links to a next page that is no HTTP URL", self._span)

    def _cursor_in(self, page: Path, cursor: PagingCursor, is_first: bool) -> str | None:
        has_more = cursor.has_more_path and self._find(cursor.has_more_path, page)
        if has_more in (b"false", b'"false"', b"null", b"0"):
            return None
        try:
            found = self._find(cursor.path, page)
        except Absent as error:
            # A last page may lack it, but so would every page if the path were misspelt.
            if has_more:
                raise
            if is_first:
                say = log.warning if error.is_like_a_typo else log.info
                say("%s: there is one page, as %s - %s", self._service.label, error.message, error.hint)
            return None
        if found[:1] in b"[{":
            message = f'"{cursor.path.text}" holds no text or number in {self._url_of(page)}'
            raise SdlError(message, cursor.path.text.span)
        value: Any = msgspec.json.decode(found) if found[:1] in b'"nf' else found.decode()
        if has_more and not value:
            message = (
                f'{self._url_of(page)} says that there are more pages, but "{cursor.path.text}" is empty'
            )
            raise SdlError(message, cursor.path.text.span)
        return value or None


def _link_in(text: str, pattern: re.Pattern[str]) -> str | None:
    """Without the escapes of the JSON or XML around it."""
    match = pattern.search(text)
    link = match and match[1]
    if link and text.lstrip().startswith("<"):
        return link.replace("&amp;", "&")
    if link and "\\" in link:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(f'"{link}"', type=str)
    return link
