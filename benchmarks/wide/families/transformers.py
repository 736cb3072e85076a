"""Each transformer, from Parquet to Parquet."""

from benchmarks.wide.case import CUSTOM, PARQUET, SAME_ROWS, SOURCE, Case, Check, config, totals, transformed
from benchmarks.wide.inputs import ORDERS, Input

_NESTED = Input(
    lambda rows: (
        "select id, {'customer': customer, 'price': {'amount': amount, 'due': due}} as deal, "
        f"{{'status': status, 'note': note, 'weight': weight}} as parcel from ({ORDERS.query(rows)})"
    )
)
_CAMEL_CASE = Input(lambda rows: f"select * rename (amount as netAmount) from ({ORDERS.query(rows)})")
_KEY = 'key = "0123456789abcdef"'
_ENCRYPT = f"type = EncryptColumnsTransformer, encryptColumns = [note, amount], {_KEY}"
_ENCRYPTED = ORDERS._replace(
    converter=config(f'{PARQUET}, path = "$rows"', f"{PARQUET}, {SOURCE}", transformed(_ENCRYPT))
)
_GROSS = totals("sum(gross)", "sum(amount * 2)")
_PAID = totals(rows="input where status = 'paid'")
_FILTER = "filterClause = \"status = 'paid'\""
_QUERY = "select *, amount * 2 as gross, upper(status) as state, year(due) as year from source"


def _case(
    name: str, attributes: str, check: Check = SAME_ROWS, input: Input = ORDERS, size: int = 500_000
) -> Case:
    """The first word of the name gives the type."""
    step = f"type = {name.split()[0]}Transformer, {attributes}"
    action = transformed(step, action=CUSTOM) if "Dfs" in name else transformed(step)
    return Case(name, config(action=action), check, input, size)


CASES = [
    _case("SQLDf", f'code = "{_QUERY}"', _GROSS),
    _case("SQLDf in DuckDB's dialect", f'code = "{_QUERY}", dialect = duckdb', _GROSS),
    _case(
        "SQLDfs",
        'code.target = """select id, amount, total from source join'
        ' (select customer, sum(amount) as total from source group by customer) using (customer)"""',
    ),
    _case("PythonDf pandas", "className = pandas_steps.add_gross", _GROSS, size=200_000),
    _case("PythonDf pandas by row", "className = pandas_steps.add_gross_by_row", _GROSS, size=10_000),
    _case("PythonDf Arrow batches", "className = arrow_steps.add_gross", _GROSS, size=200_000),
    _case("PythonDfs", "className = pandas_steps.add_gross_to_source", _GROSS, size=200_000),
    Case(
        "DfTransformerWrapperDfs",
        config(
            action=transformed(
                'type = SQLDfsTransformer, code.target = "select * from source"',
                "type = DfTransformerWrapperDfsTransformer, subFeedsToApply = [target], "
                f"transformer {{ type = FilterTransformer, {_FILTER} }}",
                action=CUSTOM,
            )
        ),
        _PAID,
    ),
    _case("Filter", _FILTER, _PAID),
    _case("Whitelist", "columnWhitelist = [id, status, amount]"),
    _case("Blacklist", "columnBlacklist = [note, weight]"),
    _case(
        "AdditionalColumns",
        'additionalColumns.run = runId, additionalDerivedColumns.gross = "amount * 2"',
        _GROSS,
    ),
    _case(
        "Columns",
        'additionalDerivedColumns.twice = "amount * 2", '
        "renamedColumns.twice = gross, droppedColumns = [note]",
        _GROSS,
    ),
    _case("ConvertNullValues", "", totals("count(note)", "count(*)")),
    _case(
        "DataValidation",
        'rules = [{ type = RowLevelValidationRule, condition = "note is not null" }]',
        totals("count_if(size(errors) > 0)", "count_if(note is null)"),
    ),
    _case(
        "Deduplicate",
        "rankingExpression = ordered, primaryKeyColumns = [customer]",
        totals("sum(id)", rows="(select max(id) as id from input group by customer)"),
    ),
    _case("StandardizeColNames", "", totals("sum(net_amount)", "sum(netAmount)"), _CAMEL_CASE),
    _case("StandardizeSparkDatatypes", "", totals("max(typeof(amount))", "'double'")),
    _case("SparkFlattenDf", "", totals("sum(deal_price_amount)", "sum(deal.price.amount)"), _NESTED),
    _case("SparkRepartition", "numberOfTasksPerPartition = 2"),
    _case("Debug", "printSchema = true, show = true"),
    Case(
        "EncryptColumns",
        config(action=transformed(_ENCRYPT)),
        totals("count_if(length(amount) > 30)", "count(*)"),
        size=20_000,
    ),
    _case("DecryptColumns", f"decryptColumns = [note, amount], {_KEY}", input=_ENCRYPTED, size=20_000),
]
