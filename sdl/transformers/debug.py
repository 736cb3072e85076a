"""Logs what passes through a chain."""

import logging
from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal

from sdl.config.masking import MASK
from sdl.config.model import ConfigObject, Count
from sdl.engines.base import Frame
from sdl.logs import log
from sdl.sql import build, types
from sdl.transformers.base import Step, Transformer
from sdl.transformers.queries import number, numbered


class ShowOptions(ConfigObject, frozen=True, kw_only=True):
    """How rows are shown."""

    num_rows: Count = 10
    """At most this many."""
    truncate: Count = 100
    """Cuts longer values to this many characters; 0 cuts none."""
    vertical: bool = False
    """One line for each value."""


class DebugTransformer(Transformer, frozen=True, kw_only=True):
    """Logs its input, and passes it on unchanged."""

    default_name: ClassVar[str] = "debug"

    print_schema: bool = True
    """Logs the columns and their types."""
    show: bool = False
    """Logs the first rows, in exec."""
    explain: bool = False
    """Logs the query that the engine gets, in exec."""
    print_schema_options: Mapping[str, str] = {}
    """They have no effect."""
    show_options: ShowOptions = ShowOptions()
    """How many rows `show` logs, and how."""
    explain_options: Mapping[str, str] = {}
    """They have no effect."""
    log_level: Literal["trace", "debug", "info", "warn", "error"] = "info"
    """The level of the messages."""
    title_marker: str = "###"
    """Stands around the title of each message."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        level = logging.getLevelNamesMapping().get(self.log_level.upper(), logging.DEBUG)
        for what, text in self._reports(frame, step) if log.isEnabledFor(level) else ():
            title = f"{self.step_name}: {what} of {step.place.input_names[-1]}"
            log.log(level, "%s %s %s\n%s", self.title_marker, title, self.title_marker, text)
        return frame

    def _reports(self, frame: Frame, step: Step) -> Iterator[tuple[str, str]]:
        if self.print_schema:
            yield "schema", "\n".join(f"  {field.name}: {field.type}" for field in frame.schema)
        if self.show and step.context.phase == "Exec":
            yield "rows", self._rows(frame, step)
        if self.explain and step.context.phase == "Exec":
            yield "query", step.context.engine.explain(frame)

    def _rows(self, frame: Frame, step: Step) -> str:
        engine, options, names = step.context.engine, self.show_options, frame.schema.names
        secrecy = step.context.secrecy
        is_masked = secrecy is not None and any(map(secrecy.guards, step.place.output_ids))
        texts = [
            build.cast(build.literal(MASK) if is_masked else number(at), types.STRING)
            for at in range(len(names))
        ]
        query = build.select(texts, "rows").limit(build.literal(options.num_rows))
        rows = [
            ["NULL" if value is None else value[: options.truncate or None] for value in row]
            for row in engine.rows(engine.query(query, {"rows": numbered(step, frame)}))
        ]
        if options.vertical:
            return "\n\n".join("\n".join(map("  {}: {}".format, names, row)) for row in rows)
        widths = [max(map(len, column)) for column in zip(names, *rows, strict=True)]
        return "\n".join("  " + " | ".join(map(str.ljust, row, widths)).rstrip() for row in [names, *rows])
