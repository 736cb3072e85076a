"""How work is sized to the memory limit.

DuckDB moves joins, sorts and groups to disk, but not what each thread and each file writer has at hand.
"""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from sdl.engines.base import EngineError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_BYTES_PER_THREAD = 250 * 10**6
_BYTES_PER_WRITE = 500 * 10**6
_LARGEST_ROW_GROUP = 128 << 20
_ROW_GROUPS_PER_THREAD = 32
"""A row group takes this share of a thread's memory, as it is held several times over until it is on disk."""
_IN_FORCE = "SELECT parse_formatted_bytes(current_setting('memory_limit')), current_setting('threads')"


class Memory:
    """Lowers the database's number of threads to what its limit can feed."""

    def __init__(self, database: DuckDBPyConnection, limit: int | None) -> None:
        """Without a `limit`, DuckDB's holds: 80% of the machine's memory, or of its cgroup's."""
        [(in_force, cores)] = database.execute(_IN_FORCE).fetchall()
        self.limit: int = limit or in_force
        threads = min(cores, max(1, self.limit // _BYTES_PER_THREAD))
        if threads < cores:
            database.execute(f"SET threads = {threads}")
        self.row_group_bytes = min(_LARGEST_ROW_GROUP, self.limit // threads // _ROW_GROUPS_PER_THREAD)
        self.writes = threading.Semaphore(max(1, self.limit // _BYTES_PER_WRITE))
        """Those of parallel actions take turns, where the limit is too low for all at once."""

    def exhausted(self) -> EngineError:
        return EngineError(
            f"out of memory: the query cannot go on within the limit of {self.limit / 1e6:,.0f}MB",
            hint="raise global.memoryLimit if the machine has more; or lower --parallelism, select fewer "
            "columns before a join or a sort, or collect fewer values in a group",
        )
