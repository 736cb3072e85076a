"""Each way to save rows. Most meet a target that holds the same keys, 2% of them with other values."""

from benchmarks.wide.case import (
    BOTH_LOADS,
    DEDUPLICATE,
    DELTA,
    HISTORIZE,
    PARQUET,
    TARGET,
    Case,
    Check,
    config,
    totals,
)
from benchmarks.wide.inputs import CHANGED_ORDERS, IS_CHANGED, ORDERS

_CHANGES = "count(case when status = 'lost' then 1 end)"
_REPLACED = totals(_CHANGES)
VERSIONS = totals(_CHANGES, rows=f"(from earlier union all from input where {IS_CHANGED})")
_ICEBERG = "type = IcebergTableDataObject, table { name = orders, primaryKey = [id] }"


def _mode(name: str, target: str, check: Check = _REPLACED) -> Case:
    """The first word of the name gives the mode."""
    saved = config(target=f"{target}, {TARGET}, saveMode = {name.split()[0]}")
    return Case(name, saved, check, CHANGED_ORDERS, earlier=ORDERS)


def _keyed(name: str, action: str, check: Check) -> Case:
    return Case(
        name, config(target=f"{DELTA}, {TARGET}", action=action), check, CHANGED_ORDERS, earlier=ORDERS
    )


CASES = [
    _mode("Overwrite", PARQUET),
    _mode("OverwriteOptimized", PARQUET),
    _mode("OverwritePreserveDirectories", PARQUET),
    _mode("Append", PARQUET, BOTH_LOADS),
    _mode("Error (no target yet)", PARQUET)._replace(earlier=None),
    _mode("Ignore", PARQUET, totals(_CHANGES, rows="earlier")),
    _mode("Merge on Delta", DELTA),
    _mode("Merge on Iceberg", _ICEBERG)._replace(size=200_000),
    _keyed("DeduplicateAction", DEDUPLICATE, _REPLACED),
    _keyed("HistorizeAction", HISTORIZE, VERSIONS),
]
