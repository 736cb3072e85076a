"""`dlt_postgres.py read URL BACKEND` or `dlt_postgres.py write URL FILE`, both on Arrow batches."""

import os
import sys

import dlt
import pyarrow.parquet as pq
from dlt.sources.sql_database import sql_table

direction, url, argument = sys.argv[1:]

if direction == "read":
    files = dlt.destinations.filesystem(os.path.abspath("out"))
    rows = sql_table(url, "orders", "bench", backend=argument, chunk_size=100_000)
    dlt.pipeline("read", destination=files, dataset_name="bench").run(rows, loader_file_format="parquet")
else:
    batches = pq.ParquetFile(argument).iter_batches(100_000)
    pipeline = dlt.pipeline("write", destination=dlt.destinations.postgres(url), dataset_name="bench")
    # As CSV it is loaded with COPY, which is much faster than dlt's default of INSERT statements.
    pipeline.run(batches, table_name="orders", loader_file_format="csv")
