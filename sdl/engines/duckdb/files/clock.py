"""Time zones and date patterns. Beyond UTC and ISO 8601, the SQL layer does the work."""

from msgspec.structs import replace

from sdl.engines.duckdb.frame import Helper
from sdl.engines.duckdb.steps import Step, translate_step
from sdl.engines.formats import TextualFormat
from sdl.sql import types
from sdl.sql.settings import Settings
from sdl.sql.types import DataType


class SparkSql:
    """Spark's functions and casts on DuckDB expressions."""

    def __init__(self, settings: Settings) -> None:
        self._settings = replace(settings, ansi=False)
        self.helpers: list[Helper] = []
        """What the expressions so far need."""

    def apply(self, value: str, data_type: DataType, step: Step, in_utc: bool = False) -> str:
        """Casts the value to a type, or calls a function with it and a text. Null where that fails."""
        settings = replace(self._settings, time_zone="UTC") if in_utc else self._settings
        translation = translate_step(data_type, step, settings)
        self.helpers += translation.helpers
        return f"invoke(lambda operand: {translation.sql}, {value})"


class Clock(SparkSql):
    def __init__(self, settings: Settings, textual: TextualFormat) -> None:
        zone = textual.time_zone or settings.time_zone
        super().__init__(replace(settings, time_zone=zone))
        self.is_utc = zone == "UTC"

    def instant(self, local: str) -> str:
        return utc_instant(local) if self.is_utc else self.apply(local, types.TIMESTAMP_NTZ, types.TIMESTAMP)

    def local(self, instant: str) -> str:
        return (
            utc_local(instant) if self.is_utc else self.apply(instant, types.TIMESTAMP, types.TIMESTAMP_NTZ)
        )

    def parse(self, text: str, data_type: DataType, pattern: str) -> str:
        return self.apply(
            text, types.STRING, (f"to_{data_type}", pattern), in_utc=data_type != types.TIMESTAMP
        )

    def format(self, value: str, data_type: DataType, pattern: str) -> str:
        return self.apply(value, data_type, ("date_format", pattern), in_utc=data_type != types.TIMESTAMP)


# Casts would go through ICU, which takes several times longer.
def utc_instant(local: str) -> str:
    return f"make_timestamptz(epoch_us({local}))"


def utc_local(instant: str) -> str:
    return f"make_timestamp(epoch_us({instant}))"
