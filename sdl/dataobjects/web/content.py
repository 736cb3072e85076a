"""What a body is, judged by its bytes, since servers' content types are often wrong."""

from __future__ import annotations

import hashlib
import re
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from sdl.engines.formats.file_names import compression_of, ending_of
from sdl.engines.streams import DataError, packed_as, reading

TEXT_FORMATS = ("csv", "json", "xml")
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_STARTS = {
    "avro": (b"Obj\x01",),
    "parquet": (b"PAR1",),
    "xls": _WORKBOOK,
    "xlsx": _WORKBOOK,
    "excel": _WORKBOOK,
}
"""Of the formats that are no text."""
_PARSED_WHOLE = 16 << 20
_END_BYTES = 1 << 16
_BOM = b"\xef\xbb\xbf"
_HTML = rb"(?is)(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html)[\s>]"
# Not any tag: a CSV file's header may be `<TICKER>,<DATE>`.
_FRAGMENT = (
    rb"(?i)<(?:!--|(?:head|body|h[1-3]|p|br|b|div|pre|meta|title|script|center|table)[\s>/](?![,;\t|]))"
)
_XML_ROOT = rb"(?s)<\?xml[^>]*>(?:\s|<!--.*?-->|<[?!][^>]*>)*+<([^\s<>/]+)[^>]*(?<!/)>"


class Body(NamedTuple):
    path: Path
    """Has the ending of its compression, if it has one."""
    url: str
    """After redirects."""
    next_link: str | None = None
    """From the `Link` header."""


def _opened(path: Path) -> AbstractContextManager[IO[bytes]]:
    return reading(str(path), compression_of(path.name), None)


def read(path: Path, limit: int) -> bytes:
    """Unpacked. It is longer than the limit if there is more."""
    with _opened(path) as stream:
        chunks, size = [], 0
        while size <= limit + len(_BOM) and (chunk := stream.read(min(limit + 4, 1 << 20))):
            chunks.append(chunk)
            size += len(chunk)
    return b"".join(chunks).removeprefix(_BOM)


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _members(path: Path) -> list[str]:
    """Empty for a zip archive whose end is missing."""
    import zipfile

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.namelist()
    return []


def compression_ending(path: Path) -> str:
    with path.open("rb") as file:
        compression = packed_as(file.read(16))
    is_workbook = compression == "zip" and "[Content_Types].xml" in _members(path)
    return f".{ending_of(compression)}" if compression and not is_workbook else ""


def _json_problem(text: bytes) -> str | None:
    """For one document or JSON Lines."""
    try:
        msgspec.json.Decoder(msgspec.Raw).decode_lines(text)
    except (msgspec.DecodeError, RecursionError) as error:
        return str(error)
    return None


def _is_cut_json(text: bytes) -> bool:
    return len(text) <= _PARSED_WHOLE and "truncated" in (_json_problem(text) or "")


def is_cut_off(path: Path) -> bool:
    """As far as the content tells: plain CSV does not."""
    if compression_of(path.name) == "zip":
        return not _members(path)
    try:
        start, end = read(path, _PARSED_WHOLE).lstrip(), b""
        with _opened(path) as stream:
            while chunk := stream.read(1 << 20):
                end = (end + chunk)[-_END_BYTES:]
    except DataError:
        return True
    if start.startswith(b"PAR1\x15"):
        return not end.endswith(b"PAR1")
    if root := re.match(_XML_ROOT, start):
        return b"</" + root[1] not in end
    is_json = re.match(rb'(?:\[\s*)?\{\s*"', start)
    is_open = end.rstrip()[-1:] not in b"]}"
    return not path.stat().st_size or bool(is_json and (is_open or _is_cut_json(start.rstrip())))


def misfit(path: Path, expected: str) -> str | None:
    """What the body is, if it plainly does not have the expected format."""
    if expected not in (*TEXT_FORMATS, *_STARTS):
        return None
    if compression_of(path.name) == "zip" and len(_members(path)) > 1:
        return None
    try:
        start = read(path, _PARSED_WHOLE if expected == "json" else 4096).lstrip()
    except DataError:
        return "an archive that is cut off or damaged"
    if re.match(_HTML, start) or (expected != "xml" and re.match(_FRAGMENT, start)):
        return "an HTML page"
    if expected != "xml" and start.startswith(b"<?xml"):
        return "XML"
    if expected != "json" and re.match(rb'(?:\[\s*)?\{\s*"[^"]*"\s*:', start):
        return "JSON"
    if expected in _STARTS:
        return None if start.startswith(_STARTS[expected]) else "other data" if start else "an empty body"
    if start.startswith((*_WORKBOOK, b"PAR1\x15", *_STARTS["avro"])):
        return "binary data"
    if expected != "json":
        return "plain text" if expected == "xml" and re.match(rb"(?!<)[ -~]", start) else None
    if re.match(rb"(?![\[{]|null\s*$)[ -~]", start):
        return "text that is no JSON object or array"
    return "JSON that breaks off" if _is_cut_json(start) else None


def is_error_report(path: Path) -> bool:
    """JSON that starts with a filled `error` or `errors`, which some services send with the status 200."""
    filled = rb'(?i)\s*\{\s*"errors?"\s*:\s*(?:"[^"]|true|\{\s*"|\[\s*[{"])'
    return bool(re.match(filled, read(path, 4096)))


def mime_type(path: Path, name: str) -> str:
    import mimetypes

    by_name, packing = mimetypes.guess_type(name)
    if packing:
        return f"application/{'' if packing == 'gzip' else 'x-'}{packing}"
    text = read(path, _PARSED_WHOLE).strip()
    if text[:1] in (b"{", b"["):
        first, _, rest = text.partition(b"\n")
        if rest and not _json_problem(first):
            return "application/x-ndjson"
        if not _json_problem(text):
            return "application/json"
    return by_name or "application/octet-stream"
