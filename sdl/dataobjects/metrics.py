"""The metrics of a write, which are the same for every kind of target."""

from sdl.dataobjects.base import Metrics


def of_rows(inserted: int, deleted: int = 0) -> Metrics:
    return {
        **dict.fromkeys(("count", "records_written", "rows_inserted"), inserted),
        **({"rows_deleted": deleted} if deleted else {}),
        **({} if inserted or deleted else {"no_data": True}),
    }


def of_no_files() -> Metrics:
    return {"files_written": 0, "bytes_written": 0, "no_data": True}


def with_file(metrics: Metrics, size: int) -> Metrics:
    """Those of a transfer, after one more file."""
    return {
        "files_written": int(metrics["files_written"] or 0) + 1,
        "bytes_written": int(metrics["bytes_written"] or 0) + size,
    }
