"""The embedded engine."""

import os

_FEW_CORES = 4

# DuckDB's allocator has a pool for each core, and one pool cannot use what another has freed. A single pool
# means fewer page faults and a lower peak, but many threads would wait for its lock. DuckDB reads this once.
if (os.cpu_count() or 1) <= _FEW_CORES:
    os.environ.setdefault("DUCKDB_JE_MALLOC_CONF", "narenas:1")
