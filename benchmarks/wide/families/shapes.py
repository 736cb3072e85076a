"""Inputs and configs that are large in one direction. A name's first word says what its size counts."""

from itertools import pairwise

from benchmarks.bench import Bench, draw
from benchmarks.queries import varied_pipeline
from benchmarks.tools.sdl import config_text
from benchmarks.wide.case import (
    CUSTOM,
    DELTA,
    HISTORIZE,
    PARQUET,
    SOURCE,
    TARGET,
    TRANSFER,
    Case,
    Check,
    Logged,
    config,
    totals,
    transformed,
)
from benchmarks.wide.families.formats import CSV, JSON, RAW, converted
from benchmarks.wide.families.modes import by_partition
from benchmarks.wide.families.saving import VERSIONS
from benchmarks.wide.inputs import (
    CHANGED_ORDERS,
    COLUMNS,
    IS_CHANGED,
    ORDERS,
    SCHEMA,
    Input,
    in_partitions,
    select,
)

_HISTORY = config(target=f"{DELTA}, {TARGET}", action=HISTORIZE)
_FEW_ORDERS = Input(lambda _: ORDERS.query(1000))
_PER_FILE = 20


def _more_columns(count: int) -> dict[str, str]:
    """The columns of an order over and over, each with values of its own."""
    kinds = list(COLUMNS.values())[1:]
    extra = range(count - len(COLUMNS))
    return {f"c{n}": kinds[n % len(kinds)].replace("i * 64", f"(i + {n}00000) * 64") for n in extra}


def _column_chain(bench: Bench, count: int) -> str:
    masked = "".join(f", if(status = 'returned', null, {name}) as {name}" for name in _more_columns(count))
    steps = transformed(
        "type = StandardizeColNamesTransformer",
        "type = ConvertNullValuesTransformer",
        f'type = SQLDfTransformer, code = "select id, amount, note{masked} from source"',
        'type = FilterTransformer, filterClause = "amount >= 0"',
        'type = ColumnsTransformer, additionalDerivedColumns.gross = "amount * 2", droppedColumns = [note]',
        "type = DeduplicateTransformer, rankingExpression = amount, primaryKeyColumns = [id]",
    )
    return config(action=steps)


def _column_checks(bench: Bench, count: int) -> str:
    constraints, expectations = "", ""
    for name in COLUMNS | _more_columns(count):
        constraints += f'{{ name = {name}, expression = "{name} is not null or amount >= 0" }}\n'
        counted = f'aggExpression = "count({name})", expectation = "> 0"'
        expectations += f"{{ type = SQLExpectation, name = {name}, {counted} }}\n"
    return config(
        target=f"{PARQUET}, {TARGET}, constraints = [{constraints}], expectations = [{expectations}]"
    )


def _columns() -> list[Case]:
    wide = Input(lambda count: select(COLUMNS | _more_columns(count), 20_000))
    changed = Input(
        lambda count: (
            f"select * replace (if({IS_CHANGED}, 'lost', status) as status) from ({wide.query(count)})"
        )
    )
    inferred = config(f"{CSV}, {SOURCE}, csvOptions.inferSchema = true")
    return [
        Case(
            "Columns: CSV to Parquet, inferred",
            inferred,
            totals("sum(id)"),
            wide._replace(file="data.csv"),
            500,
        ),
        Case("Columns: six transformers", _column_chain, input=wide, size=500),
        Case("Columns: two checks on each", _column_checks, input=wide, size=500),
        Case("Columns: history", _HISTORY, VERSIONS, changed, 500, earlier=wide),
    ]


def _files() -> list[Case]:
    def files(ending: str) -> Input:
        return in_partitions(
            Input(lambda count: ORDERS.query(count * _PER_FILE)), lambda _: _PER_FILE
        )._replace(file=f"{{}}.{ending}")

    transfer = config(f"{RAW}, {SOURCE}", f"{RAW}, {TARGET}, customFormat = parquet", TRANSFER)
    return [
        Case("Files: CSV", config(f"{CSV}, {SOURCE}, {SCHEMA}"), input=files("csv"), size=10_000),
        Case("Files: JSON", config(f"{JSON}, {SOURCE}, {SCHEMA}"), input=files("json"), size=10_000),
        Case("Files: Parquet", config(), input=files("parquet"), size=10_000),
        Case("Files: transfer", transfer, input=files("parquet"), size=10_000),
    ]


def _partitions(name: str, format: str) -> list[Case]:
    folders = in_partitions(Input(lambda count: ORDERS.query(count * _PER_FILE)), lambda _: _PER_FILE)
    one_more = in_partitions(
        Input(lambda count: select(COLUMNS, (count + 1) * _PER_FILE, count * _PER_FILE)), lambda _: _PER_FILE
    )
    partitioned = f"{format}, partitions = [part]"
    stored = folders if format == PARQUET else converted(Input(folders.query), partitioned)
    diff = by_partition("PartitionDiffMode", target=format)
    return [
        Case(
            f"Partitions: {name} write",
            config(target=f"{partitioned}, {TARGET}"),
            input=Input(folders.query),
            size=5000,
        ),
        Case(f"Partitions: {name} read", config(f"{partitioned}, {SOURCE}"), input=stored, size=5000),
        diff._replace(
            name=f"Partitions: {name} PartitionDiffMode, one new", input=one_more, earlier=folders, size=5000
        ),
    ]


def _nested_json() -> list[Case]:
    item = "{'sku': 'A' || (i + n) % 999, 'quantity': n, 'tags': ['new', 'sale'], 'size': {'width': n * 1.5}}"
    address = "{'city': 'Bern', 'geo': {'lat': 46.9, 'lon': 7.4}}"
    columns = {
        "id": "i",
        "buyer": f"{{'id': {draw(1, 9999)}, 'address': {address}}}",
        "items": f"[{item} for n in range(1, 2 + {draw(2, 5)})]",
    }
    nested = Input(lambda rows: select(columns, rows))
    documents = nested._replace(file="data.json")
    items = totals("sum(size(items))", "sum(len(items))")
    exploded = config(
        f"{JSON}, {SOURCE}", action=transformed("type = SparkFlattenDfTransformer, enableExplode = true")
    )
    leaves = Check("select count(*) from target", "select 2 * sum(len(items)) from input")
    return [
        Case("Rows: nested JSON read, inferred", config(f"{JSON}, {SOURCE}"), items, documents),
        Case("Rows: nested JSON flattened", exploded, leaves, documents),
        Case("Rows: nested JSON write", config(target=f"{JSON}, {TARGET}"), items, nested),
    ]


def _long_text() -> list[Case]:
    def texts(length: int) -> str:
        line = """md5(i || '-' || n) || ', "Grüße" to all' || chr(10)"""
        return select(
            {"id": "i", "body": f"array_to_string([{line} for n in range({length // 50 + 1})], '')"}, 200
        )

    schema, length = 'schema = "id bigint, body string"', totals("sum(length(body))")
    masked = "regexp_replace(upper(body), '[0-9]', '#')"
    query = f"select id, {masked} as body, size(split(body, ' ')) as words from source"
    cleaned = config(action=transformed(f'type = SQLDfTransformer, code = "{query}"'))
    cases = [
        Case("CSV read", config(f"{CSV}, {SOURCE}, {schema}"), length, Input(texts, "data.csv")),
        Case("CSV write", config(target=f"{CSV}, {TARGET}"), length, Input(texts)),
        Case("JSON read", config(f"{JSON}, {SOURCE}, {schema}"), length, Input(texts, "data.json")),
        Case(
            "string functions",
            cleaned,
            totals("sum(words)", "sum(len(string_split(body, ' ')))"),
            Input(texts),
        ),
    ]
    return [
        case._replace(name=f"Characters in each of 200 texts: {case.name}", size=500_000) for case in cases
    ]


def _actions() -> list[Case]:
    def varied(bench: Bench, count: int) -> str:
        return config_text(varied_pipeline(bench._replace(scale=1), count))

    def each(text: str) -> Logged:
        return Logged(text, lambda count: count)

    lint = Case(
        "Actions: lint",
        varied,
        Logged("The config is valid", lambda _: 1),
        _FEW_ORDERS,
        10_000,
        task="lint",
    )
    run = Case("Actions: run", varied, each("]: Exec succeeded"), _FEW_ORDERS, 10_000)
    dry = run._replace(name="Actions: dry run", check=each("]: Init succeeded"), task="dry-run")
    return [lint, dry, run]


def _chains() -> list[Case]:
    step = 'type = SQLDfTransformer, code = "select id, customer + 1 as customer from %{inputViewName}"'

    def actions(bench: Bench, depth: int) -> str:
        names = ["source", *(f"step{n}" for n in range(1, depth)), "target"]
        return f"dataObjects.source {{ {PARQUET}, {SOURCE} }}\n" + "".join(
            f"dataObjects.{output} {{ {PARQUET}, path = out/{output} }}\n"
            f"actions.make-{output} {{ type = CopyAction, inputId = {input}, outputId = {output}, "
            f"transformers = [{{ {step} }}], metadata.feed = main }}\n"
            for input, output in pairwise(names)
        )

    def transformers(bench: Bench, depth: int) -> str:
        return config(action=transformed(*[step] * depth))

    counted = totals("sum(customer)", "sum(customer + $size)")
    return [
        Case("Depth: a chain of actions", actions, counted, _FEW_ORDERS, 1000),
        Case("Depth: a chain of transformers", transformers, counted, _FEW_ORDERS, 1000),
    ]


def _spilling() -> list[Case]:
    limit = "global.memoryLimit = 300MB\n"
    others = ", ".join(f"b.{name} as other_{name}" for name in COLUMNS)
    query = f"select a.*, {others} from source a join source b on b.id = $size - 1 - a.id"
    join = config(action=transformed(f'type = SQLDfsTransformer, code.target = "{query}"', action=CUSTOM))
    return [
        Case(
            "Rows: a join in 300 MB",
            limit + join,
            totals("sum(other_amount)", "sum(amount)"),
            size=10_000_000,
        ),
        Case(
            "Rows: history in 300 MB",
            limit + _HISTORY,
            VERSIONS,
            CHANGED_ORDERS,
            10_000_000,
            earlier=ORDERS,
            earlier_config=_HISTORY,
        ),
    ]


CASES = [
    *_columns(),
    *_files(),
    *_partitions("folder", PARQUET),
    *_partitions("Delta", "type = DeltaLakeTableDataObject, table.name = orders"),
    *_nested_json(),
    *_long_text(),
    *_actions(),
    *_chains(),
    *_spilling(),
]
