"""The Spark options that change what a query means."""

from datetime import datetime

import msgspec


class Settings(msgspec.Struct, frozen=True):
    ansi: bool = True
    """Whether a bad cast or an overflow fails, as `spark.sql.ansi.enabled`."""

    time_zone: str = "UTC"
    """As `spark.sql.session.timeZone`."""

    now: datetime | None = None
    """The instant of `current_timestamp()`. Without one, it is the time of translation."""
