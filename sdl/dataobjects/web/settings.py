"""What the config says of a web service."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

from sdl.config import secrets
from sdl.config.duration import Duration
from sdl.config.model import ConfigObject, Positive, Text
from sdl.config.regex import Regex
from sdl.connections.auth import AuthMode, HttpAuthMode, header_problems
from sdl.connections.urls import UrlOrFile, is_web_url
from sdl.dataobjects.base import DataObject
from sdl.dataobjects.files.formats import Options, format_of
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.dataobjects.web.json_path import JsonPath
from sdl.dataobjects.web.partitions import PartitionDef, Requests
from sdl.engines.formats import JsonFormat
from sdl.errors import SdlError
from sdl.storage.layouts import Layout


class Timeouts(ConfigObject, frozen=True, kw_only=True):
    """How long to wait for a server."""

    connection_timeout_ms: Positive = 10_000
    """For the connection."""
    read_timeout_ms: Positive = 60_000
    """For the next piece of the response."""


class RequestRetry(ConfigObject, frozen=True, kw_only=True):
    """How a request is repeated after a lost connection, a timeout, throttling or a server's error."""

    attempts: Positive = 4
    """Of one request, the first included."""
    delay: Duration | None = None
    """The pause before the second attempt, which doubles with each further one; otherwise half a second."""
    max_wait: Duration | None = None
    """For all pauses of one request, those asked for with `Retry-After` included; otherwise five minutes."""
    repeat_post: bool = False
    """Whether a POST that may have arrived can be sent again without harm."""


class HttpProxy(ConfigObject, frozen=True, kw_only=True):
    """A proxy for all requests of the object, those for tokens included."""

    host: Text
    """Its name or address."""
    port: Positive
    """Its port."""
    user: Text | None = None
    """If it asks for a login."""
    password: Text | None = None
    """Best given as a secret reference."""

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    def problems(self) -> Iterator[SdlError]:
        if not secrets.is_pending(self.host) and ("/" in self.host or not is_web_url(self.url)):
            yield SdlError(
                "this is no host and port", self.host.span, "write the name alone, without http://"
            )
        if (self.user is None) != (self.password is None):
            yield SdlError("a proxy's login needs both user and password", self.origin.span)


class PagingCursor(ConfigObject, frozen=True, kw_only=True):
    """A value in each JSON page that leads to the next."""

    path: JsonPath
    """Where it is, as `meta.next`. Paging ends where it is absent, null, false or empty."""
    parameter: str | None = None
    """The query parameter that sends it back. Without one, the value is the next page's URL."""
    has_more_path: JsonPath | None = None
    """Paging also ends where this value is false."""


class IncrementalCursor(ConfigObject, frozen=True, kw_only=True):
    """For a DataObjectStateIncrementalMode: asks only for the records since the last load."""

    column: Text
    """A number, an ISO 8601 time or a sortable ID that grows. A nested one is written `a.b`."""
    parameter: str
    """The query parameter that gets its highest loaded value, spelt as the service gave it."""
    initial_value: str | None = None
    """Sent while nothing is loaded."""


class WebService(DataObject, frozen=True, kw_only=True):
    url: UrlOrFile
    """An `http:`, `https:` or, for reading, `file:` URL. A relative `file:` URL starts in the working
    directory or beside the config file."""
    additional_headers: Mapping[str, Text] = {}
    """Sent with each request, and never to another host."""
    auth_mode: AuthMode | None = None
    """How to log in. Credentials never go to another host."""
    timeouts: Timeouts = Timeouts()
    """How long to wait for the server."""
    retry: RequestRetry = RequestRetry()
    """How a request that fails for a while is repeated."""
    follow_redirects: bool = True
    """If false, a redirect fails."""
    proxy: HttpProxy | None = None
    """In place of the one in `HTTPS_PROXY` or `HTTP_PROXY`."""
    write_method: Literal["POST", "PUT"] = "POST"
    """How each file is sent, if the object is an output."""
    mime_type: Text | None = None
    """The `Content-Type` of what is sent. Without one, it follows from each file."""
    partition_defs: tuple[PartitionDef, ...] = ()
    """There is one request for each combination of values."""
    partition_layout: Layout | None = None
    """Appended to `url`, with each `%column%` replaced by its percent-encoded value."""
    paging_link_regex: Regex | None = None
    """Searched in each page. Its one group is the next page's URL."""
    paging_link_header: bool = False
    """Follows the `Link` header's `rel="next"`."""
    paging_cursor: PagingCursor | None = None
    """Follows a value in each JSON page."""
    max_pages: Positive = 100_000
    """More pages for one partition are an error."""
    records_path: JsonPath | None = None
    """Where each JSON page has its array of records, as `data.items`, or `$` for the page itself. With it,
    the object can be read as rows."""
    schema: DeclaredSchema | None = None
    """The columns of the records. Without it they are inferred, in init from the first page."""
    json_options: Options = {}
    """For reading the records, as those of a JsonFileDataObject: `dateFormat`, `mode` and so on."""
    incremental_cursor: IncrementalCursor | None = None
    """Lets a DataObjectStateIncrementalMode ask for the new records."""

    @property
    def partition_columns(self) -> Sequence[str]:
        return [definition.name for definition in self.partition_defs]

    @cached_property
    def requests(self) -> Requests:
        return Requests(self.url.text, self.partition_defs, self.partition_layout)

    @cached_property
    def records_format(self) -> JsonFormat:
        return format_of(JsonFormat, self.json_options)

    @property
    def _pagings(self) -> list[str]:
        return [a for a in ("paging_link_regex", "paging_link_header", "paging_cursor") if getattr(self, a)]

    @property
    def is_paged(self) -> bool:
        return bool(self._pagings)

    def problems(self) -> Iterator[SdlError]:
        headers = {**self.additional_headers, "Content-Type": self.mime_type or ""}
        known = {name: "" if secrets.is_pending(value) else value for name, value in headers.items()}
        yield from header_problems(known, self.span_of("additional_headers"))
        if self.auth_mode and not isinstance(self.auth_mode, HttpAuthMode):
            message = f"a {type(self.auth_mode).__name__} cannot log in to a web service"
            yield SdlError(message, self.span_of("auth_mode"))
        yield from self.requests.problems()
        # A cursor's column would not follow it.
        if self.records_format.time_zone and self.incremental_cursor:
            message = "the option `timeZone` cannot be used with an incrementalCursor"
            yield SdlError(message, self.span_of("json_options"), "set spark.sql.session.timeZone")
        if len(self._pagings) > 1:
            hint = "keep one of pagingLinkRegex, pagingLinkHeader and pagingCursor"
            yield SdlError("there are several ways to the next page", self.span_of(self._pagings[1]), hint)
        if self.paging_link_regex and self.paging_link_regex.pattern.groups != 1:
            message = "pagingLinkRegex needs exactly one group, around the link"
            yield SdlError(message, self.span_of("paging_link_regex"), "write any other group as (?:...)")
        for attribute in (
            ("schema", "json_options", "incremental_cursor") if self.records_path is None else ()
        ):
            if self.is_given(attribute):
                hint = 'add recordsPath, which is "$" if the response is the array of records'
                yield SdlError("this is for records, and there are none", self.span_of(attribute), hint)
