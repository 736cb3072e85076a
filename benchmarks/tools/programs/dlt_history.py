"""`dlt_history.py SNAPSHOT DATABASE`: dlt's scd2 on Arrow batches.

dlt wants a hash of each Arrow row. DuckDB makes it, which is faster than dlt's helper for pandas.
"""

import sys

import dlt
import duckdb

snapshot, database = sys.argv[1:]


@dlt.resource(
    write_disposition={"disposition": "merge", "strategy": "scd2", "row_version_column_name": "row_hash"}
)
def history():
    query = "select *, (hash(*columns(*)) >> 1)::bigint as row_hash from read_parquet($snapshot)"
    yield from duckdb.connect().execute(query, {"snapshot": snapshot}).to_arrow_reader(500_000)


pipeline = dlt.pipeline("history", destination=dlt.destinations.duckdb(database), dataset_name="bench")
pipeline.run(history(), loader_file_format="parquet")
