"""Time zones and Java's date patterns."""

from sdl.engines.duckdb.frame import Helper
from sdl.engines.formats import TextualFormat
from sdl.sql import types
from sdl.sql.duckdb_names import quote_text
from sdl.sql.settings import Settings
from sdl.sql.types import DataType


class Clock:
    def __init__(self, settings: Settings, textual: TextualFormat) -> None:
        self._zone = textual.time_zone or settings.time_zone
        self.is_utc = self._zone == "UTC"
        self.helpers: list[Helper] = []
        self.patterns: dict[DataType, str | None] = {
            types.DATE: textual.date_format,
            types.TIMESTAMP: textual.timestamp_format,
            types.TIMESTAMP_NTZ: textual.timestamp_ntz_format,
        }

    def instant(self, local: str) -> str:
        if self.is_utc:
            return utc_instant(local)
        return f"timezone({quote_text(self._zone)}, {local})"

    def local(self, instant: str) -> str:
        if self.is_utc:
            return utc_local(instant)
        return f"timezone({quote_text(self._zone)}, {instant})"

    def parse(self, text: str, data_type: DataType) -> str:
        raise NotImplementedError

    def format(self, value: str, data_type: DataType) -> str:
        raise NotImplementedError


# Casts would go through ICU, which takes several times longer.
def utc_instant(local: str) -> str:
    return f"make_timestamptz(epoch_us({local}))"


def utc_local(instant: str) -> str:
    return f"make_timestamp(epoch_us({instant}))"
