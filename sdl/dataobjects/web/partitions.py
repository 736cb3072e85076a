"""One request for each partition, and the name of its file."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from math import prod
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from sdl.config.model import ConfigObject, Text
from sdl.errors import SdlError
from sdl.storage.layouts import Layout
from sdl.storage.partitions import Partition, Partitions, describe, restrict

MAX_REQUESTS = 100_000
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9._-]")


class PartitionDef(ConfigObject, frozen=True, kw_only=True):
    """A partition column of a web service."""

    name: Text
    """As in `partitionLayout`."""
    values: tuple[str, ...] = ()
    """All that there are. Without any, the run must give them."""


class Request(NamedTuple):
    url: str
    partition: Partition


class Requests:
    def __init__(self, url: Text, definitions: Sequence[PartitionDef], layout: Layout | None) -> None:
        self._url = url
        self._definitions = definitions
        self._layout = layout
        self._columns = [definition.name for definition in definitions]

    def problems(self) -> Iterator[SdlError]:
        if self._layout:
            self._layout.require_columns(self._columns)
        elif self._columns:
            hint = f'add one such as partitionLayout = "?{self._columns[0]}=%{self._columns[0]}%"'
            yield SdlError("partitionDefs needs a partitionLayout", self._columns[0].span, hint)
        if len({column.lower() for column in self._columns}) < len(self._columns):
            yield SdlError("a partition column is listed twice", self._columns[-1].span)
        if prod(len(definition.values) or 1 for definition in self._definitions) > MAX_REQUESTS:
            message = f"the values make more than {MAX_REQUESTS:,} combinations"
            yield SdlError(message, self._columns[0].span, "leave values out, and give them with each run")

    @property
    def are_known(self) -> bool:
        return all(definition.values for definition in self._definitions)

    def select(self, given: Partitions = ()) -> list[Request]:
        found: dict[tuple[str | None, ...], None] = {}
        for partition in restrict(given, self._columns) or ({},):
            found |= dict.fromkeys(product(*(_values(d, partition) for d in self._definitions)))
            if len(found) > MAX_REQUESTS:
                message = f"these partitions take more than {MAX_REQUESTS:,} requests"
                raise SdlError(message, self._url.span, "split the run up")
        partitions = (dict(zip(map(str, self._columns), values, strict=True)) for values in found)
        return [Request(self._url_of(partition), partition) for partition in partitions]

    def _url_of(self, partition: Partition) -> str:
        if self._layout is None:
            return self._url
        encoded = {column: value and quote(value, safe="") for column, value in partition.items()}
        url = self._url + self._layout.fill(encoded)
        parts = urlsplit(url)
        # Percent-encoding leaves dots, and a value may directly follow the host's name.
        leaves_path = {".", "..", ""} & {*partition.values()} & {*parts.path.split("/")[1:]}
        if leaves_path or parts.netloc != urlsplit(self._url).netloc:
            message = f"the partition {describe(partition)} would lead to another host or path"
            raise SdlError(
                message, self._layout.text.span, "start the layout with / or ?, or check the value"
            )
        return url

    def file_name(self, partition: Partition) -> str:
        filled = self._layout.fill(partition) if self._layout else ""
        return _NOT_IN_NAMES.sub("", filled.translate(str.maketrans("?&=", "..-"))).lstrip("._") or "result"

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(self.file_name(request.partition) for request in self.select())

    def distinguishing_mark(self, partition: Partition) -> str:
        """For a file's name, if another partition's could be the same."""
        if self.are_known:
            is_ambiguous = self._name_counts[self.file_name(partition)] > 1
        else:
            is_ambiguous = any(_NOT_IN_NAMES.search(value or "") for value in partition.values())
        return f"-{hashlib.sha256(describe(partition).encode()).hexdigest()[:8]}" if is_ambiguous else ""


def _values(definition: PartitionDef, given: Partition) -> Sequence[str | None]:
    name = definition.name
    if name not in given:
        if not definition.values:
            hint = f"list its values, or run with --partition-values {name}=..."
            raise SdlError(f'the partition column "{name}" has no values', name.span, hint)
        return definition.values
    if definition.values and given[name] not in definition.values:
        raise SdlError(f'"{given[name]}" is not among the values of "{name}"', definition.span_of("values"))
    return [given[name]]


def with_parameter(url: str, name: str, value: str) -> str:
    """The rest of the query stays as it was spelt, since a signature may rest on it."""
    base, _, query = url.partition("#")[0].partition("?")
    key = quote(name, safe="$[]")
    kept = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in (name, key)]
    return f"{base}?{'&'.join([*kept, key + '=' + quote(value, safe='')])}"
