"""Each kind of check on a copy from Parquet to Parquet. The expectations state the exact value."""

from benchmarks.wide.case import (
    BOTH_LOADS,
    COPY,
    DELTA,
    PARQUET,
    SOURCE,
    TARGET,
    TRANSFER,
    Case,
    Check,
    config,
    totals,
)
from benchmarks.wide.inputs import DAYS, MORE_ORDERS, ORDERS, Input

_CONSTRAINTS = """constraints = [
  { name = positive, expression = "amount >= 0" }
  { name = known, expression = "status in ('open', 'paid', 'shipped', 'returned')" }
]"""
_REJECTING = 'constraints = [{ name = dear, expression = "amount >= 100" }], rejectsId = rejects'
_REPEATED_KEYS = Input(
    lambda rows: f"select * replace (if(id % 1000 = 1, id - 1, id) as id) from ({ORDERS.query(rows)})"
)
_HIVE = "type = HiveTableDataObject, table { name = orders, primaryKey = [id] }"
_COUNT = 'expectation = "= $size"'


def _expecting(type: str, attributes: str) -> str:
    return f"expectations = [{{ type = {type}, name = checked, {attributes} }}]"


def _on_target(name: str, checks: str) -> Case:
    return Case(name, config(target=f"{PARQUET}, {TARGET}, {checks}"))


def _expectation(type: str, attributes: str) -> Case:
    return _on_target(type, _expecting(type, attributes))


def _on_action(type: str) -> Case:
    checks = _expecting(type, 'expectation = "= 1"')
    return Case(type, config(action=f"{COPY}, {checks}"))


def _per_partition(name: str, attributes: str) -> Case:
    checks = _expecting(name.split()[0], f'expectation = "= $size / 10", {attributes}')
    source, target = (f"{PARQUET}, {path}, partitions = [part]" for path in (SOURCE, TARGET))
    return Case(name, config(source, f"{target}, {checks}"), input=DAYS, partition_values="part=0..9")


def _with_stored_rows(name: str, target: str, attributes: str) -> Case:
    appended = config(
        target=f"{target}, {TARGET}, saveMode = Append, {_expecting(name.split()[0], attributes)}"
    )
    return Case(name, appended, BOTH_LOADS, MORE_ORDERS, earlier=ORDERS)


CASES = [
    _on_target("Constraints", _CONSTRAINTS),
    Case(
        "Constraints and maxAge on a source",
        config(f"{PARQUET}, {SOURCE}, {_CONSTRAINTS}, maxAge = 3650 days"),
    ),
    Case(
        "Constraints on a file transfer",
        config(target=f"{PARQUET}, {TARGET}, {_CONSTRAINTS}", action=TRANSFER),
    ),
    Case(
        "Rejects (1%)",
        config(target=f"{PARQUET}, {TARGET}, {_REJECTING}")
        + f"dataObjects.rejects {{ {PARQUET}, path = rejects }}",
        totals(
            "(select count(*) from rejects)",
            "(select count(*) from input where amount < 100)",
            "input where amount >= 100",
        ),
    ),
    _expectation("CountExpectation", _COUNT),
    _expectation("SQLExpectation", f'aggExpression = "max(id) + 1", {_COUNT}'),
    _expectation("SQLFractionExpectation", 'countConditionExpression = "id % 2 = 0", expectation = "= 0.5"'),
    _expectation(
        "SQLQueryExpectation", f'code = "select count(distinct id) from %{{inputViewName}}", {_COUNT}'
    ),
    _expectation("UniqueKeyExpectation", "key = [id]"),
    _per_partition("AvgCountPerPartitionExpectation", ""),
    _per_partition("CountExpectation per partition", "scope = JobPartition"),
    _with_stored_rows(
        "CountExpectation over all, a tenth added", PARQUET, 'scope = All, expectation = ">= $size"'
    ),
    _with_stored_rows("UniqueKeyExpectation on the primary key, a tenth added", DELTA, ""),
    _on_action("TransferRateExpectation"),
    _on_action("CompletenessExpectation"),
    Case(
        "metricsFailCondition",
        config(action=f"{COPY}, metricsFailCondition = \"key = 'count' and value <> $size\""),
    ),
    Case(
        "PKViolatorsDataObject",
        config("type = PKViolatorsDataObject") + f"dataObjects.keyed {{ {_HIVE}, {SOURCE} }}",
        Check("select count(*) from target", "select 2 * (count(*) - count(distinct id)) from input"),
        _REPEATED_KEYS,
    ),
]
