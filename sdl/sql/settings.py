"""The Spark options that change what a query means."""

from datetime import datetime

import msgspec

FIXED_OPTIONS = {
    "spark.sql.caseSensitive": "false",
    "spark.sql.sources.partitionOverwriteMode": "dynamic",
    "spark.sql.legacy.timeParserPolicy": "corrected",
    "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    "spark.sql.mapKeyDedupPolicy": "exception",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.timestampType": "timestamp_ltz",
    "spark.sql.function.concatBinaryAsString": "false",
    "spark.sql.jsonGenerator.ignoreNullFields": "true",
}
"""Options that change results, with the one value whose results `sdl` gives."""


class Settings(msgspec.Struct, frozen=True):
    ansi: bool = True
    """Whether a bad cast or an overflow fails, as `spark.sql.ansi.enabled`."""

    time_zone: str = "UTC"
    """As `spark.sql.session.timeZone`."""

    now: datetime | None = None
    """The instant of `current_timestamp()`. Without one, it is the time of translation."""
