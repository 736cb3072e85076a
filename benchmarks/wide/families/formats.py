"""Each format is read into Parquet, and written from Parquet."""

from benchmarks.wide.case import PARQUET, SOURCE, TARGET, TRANSFER, Case, config, totals
from benchmarks.wide.inputs import ORDERS, SCHEMA, Input

CSV, JSON = "type = CsvFileDataObject", "type = JsonFileDataObject"
RAW = "type = RawFileDataObject"
CSV_FILE, JSON_FILE = ORDERS._replace(file="data.csv"), ORDERS._replace(file="data.json")
_PAGES = Input(
    lambda rows: f"select *, id // 5000 as page from ({ORDERS.query(rows)})",
    "{}.json",
    "(array)",
    split="page",
)
_RELAXED = f"type = RelaxedCsvFileDataObject, {SCHEMA}"
_WEB = "type = WebserviceFileDataObject"
_IN_CENTS = totals("sum(cast(amount as decimal(12, 2)))")


def _read(name: str, format: str, input: Input, size: int = 500_000) -> Case:
    return Case(f"{name} read", config(f"{format}, {SOURCE}"), _IN_CENTS, input, size)


def _write(name: str, format: str, size: int = 500_000) -> Case:
    return Case(f"{name} write", config(target=f"{format}, {TARGET}"), _IN_CENTS, size=size)


def converted(input: Input, format: str) -> Input:
    converter = config(f'{PARQUET}, path = "$rows"', f"{format}, {SOURCE}")
    return input._replace(converter=converter)


def _both(name: str, format: str, size: int = 500_000) -> list[Case]:
    return [_read(name, format, converted(ORDERS, format), size), _write(name, format, size)]


def _database(name: str, size: int) -> list[Case]:
    connection = "connections.db $server"
    source, target = (
        f"type = JdbcTableDataObject, connectionId = db, table.name = {n}" for n in ("source", "target")
    )
    read = Case(f"{name} read", connection + config(source), size=size, server=name)
    return [
        read._replace(earlier=ORDERS, earlier_config=connection + config(target=source)),
        Case(f"{name} write", connection + config(target=target), size=size, server=name),
    ]


CASES = [
    _read("CSV", f"{CSV}, {SCHEMA}", CSV_FILE),
    _read("CSV inferred", f"{CSV}, csvOptions.inferSchema = true", CSV_FILE, 100_000),
    _write("CSV", CSV),
    _read("CSV gzip", f"{CSV}, {SCHEMA}", ORDERS._replace(file="data.csv.gz"), 100_000),
    _write("CSV gzip", f"{CSV}, csvOptions.compression = gzip", 100_000),
    _read("RelaxedCsv", _RELAXED, CSV_FILE, 100_000),
    _write(
        "RelaxedCsv",
        _RELAXED.replace("timestamp", "timestamp_ntz"),  # A written column must have the declared type.
        100_000,
    ),
    _read("JSON", f"{JSON}, {SCHEMA}", JSON_FILE, 200_000),
    _read("JSON inferred", JSON, JSON_FILE, 100_000),
    _write("JSON", JSON, 200_000),
    _read(
        "JSON multi-line",
        f"{JSON}, {SCHEMA}, jsonOptions.multiLine = true",
        JSON_FILE._replace(options="(array)"),
        100_000,
    ),
    _write("JSON multi-line", f"{JSON}, jsonOptions.multiLine = true", 100_000),
    Case("Parquet read and write", config()),
    *_both("Avro", "type = AvroFileDataObject", 50_000),
    *_both("XML", "type = XmlFileDataObject", 10_000),
    *_both("Excel", "type = ExcelFileDataObject", 10_000),
    *_both("Delta", "type = DeltaLakeTableDataObject, table.name = orders"),
    *_both("Iceberg", "type = IcebergTableDataObject, table.name = orders"),
    *_both("Hive", "type = HiveTableDataObject, table.name = orders"),
    *_database("SQLite", 50_000),
    *_database("PostgreSQL", 100_000),
    *_database("MariaDB", 10_000),
    Case(
        "Raw file transfer", config(f"{RAW}, {SOURCE}", f"{RAW}, {TARGET}, customFormat = parquet", TRANSFER)
    ),
    Case(
        "HTTP JSON read",
        config(f'{_WEB}, url = "$server/in/0.json", recordsPath = "$$", pagingLinkHeader = true, {SCHEMA}'),
        input=_PAGES,
        size=50_000,
        inbox=True,
        server="HTTP",
    ),
    Case(
        "HTTP JSON write",
        config(f"{JSON}, {SOURCE}", f'{_WEB}, url = "$server/"', TRANSFER)
        + f"dataObjects.received {{ {JSON}, path = received, {SCHEMA} }}",
        totals(of="received"),
        _PAGES,
        size=50_000,
        server="HTTP",
    ),
]
