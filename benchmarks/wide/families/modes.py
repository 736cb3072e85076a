"""The second run of each execution mode, after the input has grown by a tenth."""

from benchmarks.wide.case import BOTH_LOADS, COPY, PARQUET, SOURCE, TARGET, Case, config
from benchmarks.wide.inputs import DAYS, MORE_ORDERS, NEXT_DAY, ORDERS


def _appending(mode: str, attributes: str = "") -> Case:
    action = f"{COPY}, executionMode {{ type = {mode}, {attributes} }}"
    appended = config(target=f"{PARQUET}, {TARGET}, saveMode = Append", action=action)
    return Case(mode, appended, BOTH_LOADS, MORE_ORDERS, earlier=ORDERS, inbox=True)


def by_partition(mode: str, attributes: str = "", target: str = PARQUET) -> Case:
    partitioned = config(
        f"{PARQUET}, {SOURCE}, partitions = [part]",
        f"{target}, {TARGET}, partitions = [part], saveMode = Overwrite",
        f"{COPY}, executionMode {{ type = {mode}, {attributes} }}",
    )
    return Case(mode, partitioned, BOTH_LOADS, NEXT_DAY, earlier=DAYS, inbox=True)


CASES = [
    _appending("DataFrameIncrementalMode", "compareCol = ordered"),
    _appending("DataObjectStateIncrementalMode"),
    _appending("FileIncrementalMoveMode"),
    by_partition("PartitionDiffMode"),
    by_partition("CustomPartitionMode", "className = custom_modes.missing"),
    by_partition("CustomMode", "className = custom_modes.choice"),
    by_partition("ProcessAllMode"),
    by_partition("FailIfNoPartitionValuesMode")._replace(
        partition_values="part=10", earlier_config=str(by_partition("ProcessAllMode").config)
    ),
]
