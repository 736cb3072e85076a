"""The records of JSON pages as a frame."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from sdl.context import Context
from sdl.dataobjects.files.reading import FileLayout
from sdl.dataobjects.web.pages import open_pages
from sdl.dataobjects.web.partitions import Request
from sdl.dataobjects.web.settings import WebService
from sdl.engines.base import Frame
from sdl.sql.schemas import unite
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile, local_file


class Records:
    def __init__(self, context: Context, service: WebService) -> None:
        self._context, self._service = context, service
        self._declared = service.schema.columns if service.schema else None
        self._layout = FileLayout(service.records_format, self._declared, service.partition_columns, None)

    def fetch(self, requests: Iterable[Request], most_pages: int | None = None) -> list[StoredFile]:
        """One file for each page that has records."""
        with open_pages(self._context, self._service) as pages:
            files = (
                local_file(page.records, page.records.name, request.partition)
                for request in requests
                for page in pages.walk(request.url)
                if page.records
            )
            return list(islice(files, most_pages))

    def within(self, files: Sequence[StoredFile]) -> list[StoredFile]:
        with open_pages(self._context, self._service) as pages:
            found = ((pages.records_of(Path(file.path)), file) for file in files)
            return [local_file(path, file.name, file.partition) for path, file in found if path]

    def schema_of(self, files: Sequence[StoredFile], earlier: Schema | None = None) -> Schema | None:
        """A few new records may lack a field, or have only nulls in it, so the `earlier` columns stay."""
        if not (files or self._declared):
            return earlier
        found = self._layout.schema_of(self._context, files, None)
        if earlier is None or self._declared:
            return found
        united = unite(earlier, found, keep_old_types=True)
        return self._layout._replace(declared=united).schema_of(self._context, files, None)

    def scan(self, files: Sequence[StoredFile], schema: Schema) -> Frame:
        return (
            self._layout.scan(self._context, files, schema) if files else self._context.engine.empty(schema)
        )
