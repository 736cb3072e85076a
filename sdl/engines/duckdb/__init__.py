"""The embedded engine."""

import os

_FEW_CORES = 4

# DuckDB's allocator has a pool for each core, and gives freed pages back after a second, so that much of a
# query's memory is mapped again and again. One pool that keeps them longer reuses them, at the same peak.
# Many threads would wait for its lock. DuckDB reads this once, when it is imported.
if (os.cpu_count() or 1) <= _FEW_CORES:
    os.environ.setdefault("DUCKDB_JE_MALLOC_CONF", "narenas:1,dirty_decay_ms:10000")
