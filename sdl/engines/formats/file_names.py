"""What a file's name says about its content."""

import re

from sdl.errors import SdlError

COMPRESSIONS = {
    "gz": "gzip",
    "gzip": "gzip",
    "zst": "zstd",
    "zstd": "zstd",
    "bz2": "bzip2",
    "xz": "xz",
    "zip": "zip",
    # Hadoop's own framings: such a file is data, and reading it says that it cannot be read.
    "deflate": "deflate",
    "lz4": "lz4",
    "snappy": "snappy",
}
"""By ending."""

# Dates, counters and Spark's `c000` name no format.
_FORMAT_ENDING = re.compile(r"(?!c\d+$)(?:[a-z][a-z0-9]{0,9}|7z)~?")
_NOTES = {
    "changelog",
    "dockerfile",
    "licence",
    "license",
    "makefile",
    "manifest",
    "notes",
    "notice",
    "readme",
}


def compression_of(file_name: str) -> str | None:
    _, dot, ending = file_name.lower().rpartition(".")
    return COMPRESSIONS.get(ending) if dot else None


def utf8_name(path: str) -> str:
    """The path, if a query or a record can hold it."""
    visible = path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    if visible != path:
        raise SdlError(f"{visible}: the name is not valid UTF-8", hint="rename the file")
    return path


def ending_of(compression: str) -> str:
    return next(ending for ending, name in COMPRESSIONS.items() if name == compression)


def may_hold(file_name: str, own: tuple[str, ...], neutral: tuple[str, ...]) -> bool:
    """Whether the name has one of a format's `own` endings, or leaves the format open.

    Overwrite deletes such files, so an unknown ending counts as another format.
    """
    stem, *endings = file_name.lower().split(".")
    compression = compression_of(file_name)
    if compression:
        endings.pop()
    ending = next((ending for ending in reversed(endings) if _FORMAT_ENDING.fullmatch(ending)), "")
    if ending in own:
        return True
    return (not ending or ending in neutral) and stem not in _NOTES and compression != "zip"
