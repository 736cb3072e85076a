"""What calamine does not tell about an xlsx file, and what it must be spared."""

import posixpath
import re
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from sdl.engines.formats.excel import MAX_COLUMNS, MAX_ROWS, column_letters, column_number

OWN_MARK = b"sdl 1 rows="
"""Starts the archive's comment in a file that `sdl` wrote. A program that saves the file again drops it."""

_SMALL_BYTES = 64 << 20
_MAX_RATIO = 200
_MAX_BYTES = 8 << 30
_SMALL_AREA = 32_000_000
_CHUNK = 1 << 20
_LONG_NUMBER = r"-?\d{16,}"
_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d{1,9})")
# Each pattern starts with plain text, which makes searching for it many times faster.
_SIGNS = (
    rb"f>(?<!<f>)(?!<v>(?!0<)[^<])",
    rb"f [^<>]*/>(?!<v>(?!0<)[^<])",
    rb"v>" + _LONG_NUMBER.encode(),
)

Position = tuple[int, int]
"""Row and column, from 0."""


class Uncomputed(str):
    """A formula whose result the file lacks."""


class Digits(str):
    """A whole number that the file spells more exactly than a double can."""


def check_size(archive: ZipFile) -> None:
    """Raises ValueError for what would unpack to far more than real workbooks do."""
    entries = archive.infolist()
    size = sum(entry.file_size for entry in entries)
    ratio = size // max(1, sum(entry.compress_size for entry in entries))
    is_dense = any(e.file_size > max(_SMALL_BYTES, e.compress_size * _MAX_RATIO) for e in entries)
    if size > _MAX_BYTES or is_dense or (size > _SMALL_BYTES and ratio > _MAX_RATIO):
        limit = f"{_MAX_BYTES >> 30} GB" if size > _MAX_BYTES else f"{_MAX_RATIO} times its size"
        raise ValueError(f"it unpacks to {size >> 20:,} MB, which is over {limit}")
    for entry in entries:
        # Reading a part shows whether its stated size is true. The chosen sheet is read later.
        if not re.search(r"/(worksheets/[^/]*|media/.*)$", entry.filename):
            with archive.open(entry) as part:
                while part.read(_CHUNK):
                    pass


def own_rows(archive: ZipFile) -> int | None:
    """The sheet's number of rows, if `sdl` wrote the file."""
    rows = archive.comment.removeprefix(OWN_MARK)
    return min(int(rows), MAX_ROWS) if rows != archive.comment and rows.isdigit() else None


def odd_cells(archive: ZipFile, sheet_name: str) -> dict[Position, str]:
    """The cells that calamine would misread. Raises ValueError for a sheet that it could not hold.

    A search of the bytes shows that most sheets have none, so that they are not parsed twice.
    """
    parts = _Parts(archive)
    sheet, widths = parts.sheet(sheet_name), parts.zero_padded_styles()
    with archive.open(sheet) as stream:
        if not _may_be_odd(stream, widths):
            return {}
    with archive.open(sheet) as stream:
        return _odd_cells(stream, widths, parts.wants_calculation)


class _Parts:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        main = self._target(self._relations(""), "Type", "/officeDocument") or self._names["xl/workbook.xml"]
        if main.endswith(".bin"):
            raise ValueError("xlsb is not supported; save it as xlsx")
        self._workbook, self._links = self._parsed(main), self._relations(main)
        self.wants_calculation = any(
            settings.get("fullCalcOnLoad") in ("1", "true")
            for settings in self._workbook.findall("{*}calcPr")
        )

    def _parsed(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(name))

    def _relations(self, part: str) -> list[dict[str, str]]:
        folder, name = posixpath.split(part.replace("\\", "/"))
        listing = self._names.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())
        return [
            link.attrib | {"Target": posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))}
            for link in (self._parsed(listing) if listing else ())
        ]

    def _target(self, links: list[dict[str, str]], key: str, ending: str) -> str | None:
        found = next((link["Target"] for link in links if f"/{link.get(key)}".endswith(ending)), "")
        return self._names.get(found.lstrip("/").lower())

    def sheet(self, name: str) -> str:
        for sheet in self._workbook.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            if sheet.get("name") == name and (part := self._target(self._links, "Id", f"/{link}")):
                return part
        raise ValueError(f'the sheet "{name}" is missing from it')

    def zero_padded_styles(self) -> dict[str, int]:
        """The styles with a number format such as `00000`, and its width."""
        if not (part := self._target(self._links, "Type", "/styles")):
            return {}
        styles = self._parsed(part)
        codes = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/{*}numFmt")}
        used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number): len(code) for number, code in enumerate(used) if re.fullmatch("0{2,40}", code)}


def _may_be_odd(stream: IO[bytes], widths: dict[str, int]) -> bool:
    signs = [re.compile(sign) for sign in _SIGNS]
    if widths:
        signs.append(re.compile(rf"""s=["']({"|".join(widths)})["']""".encode()))
    columns, rows, tail = 26, 0, b""
    while chunk := stream.read(_CHUNK):
        text = tail + chunk
        if any(sign.search(text) for sign in signs):
            return True
        # Only a cell beyond the column Z, or beyond the row 999,999, can span too large an area.
        if far := set(re.findall(rb"""r=["']([A-Za-z]{2,9}|[A-Za-z](?=\d{7}))""", text)):
            columns = max(columns, *(column_number(letters.decode()) + 1 for letters in far))
            rows = max([rows, *map(int, re.findall(rb"""r=["'][A-Za-z]*(\d{1,18})""", text))])
        elif last := re.findall(rb"""r=["'][A-Za-z]*(\d{1,18})""", text[max(0, text.rfind(b"row r=")) :]):
            rows = max(rows, int(last[-1]))
        tail = chunk[-256:]
    return columns * rows > _SMALL_AREA


def _cells(stream: IO[bytes]) -> Iterator[tuple[Position, ElementTree.Element]]:
    row = -1
    for _, element in ElementTree.iterparse(stream):
        if element.tag.rpartition("}")[2] == "row":
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                column += 1
                if reference := cell.get("r"):
                    if not (found := _REFERENCE.fullmatch(reference)):
                        raise ValueError(f"it has a cell at {reference[:20]}")
                    row, column = int(found[2]) - 1, column_number(found[1])
                if len(cell):
                    yield (row, column), cell
            element.clear()


def _odd_cells(stream: IO[bytes], widths: dict[str, int], wants_calculation: bool) -> dict[Position, str]:
    odd: dict[Position, str] = {}
    zeros: dict[Position, str] = {}
    long: dict[Position, str] = {}
    filled, last_row, last_column, has_result = 0, 0, 0, False
    for position, cell in _cells(stream):
        filled, last_row, last_column = filled + 1, max(last_row, position[0]), max(last_column, position[1])
        space = cell.tag[:-1]
        value, formula, kind = cell.findtext(space + "v"), cell.findtext(space + "f"), cell.get("t", "n")
        if formula is not None:
            if not value and kind != "inlineStr" and (kind != "str" or value is None):
                odd[position] = Uncomputed(f"={formula}")
            elif value == "0":
                zeros[position] = Uncomputed(f"={formula}")
            else:
                has_result = True
        if value and kind == "n":
            if value.isdecimal() and len(value) < widths.get(cell.get("s", ""), 0):
                odd[position] = value.zfill(widths[cell.get("s", "")])
            elif len(value) > 15 and (found := re.fullmatch(rf"({_LONG_NUMBER})(\.0*)?", value)):
                long[position] = found[1]
    is_sparse = (last_row + 1) * (last_column + 1) > max(_SMALL_AREA, 20 * filled)
    if is_sparse or last_row >= MAX_ROWS or last_column >= MAX_COLUMNS:
        corner = f"{column_letters(last_column)}{last_row + 1}"
        raise ValueError(f"its {filled:,} cells are scattered as far as {corner}; delete the stray ones")
    # Excel cuts a typed number after 15 digits. One value with more shows that a column was spared that.
    exact = {column for (_, column), digits in long.items() if len(digits.strip("-0")) > 15}
    odd |= {position: Digits(digits) for position, digits in long.items() if position[1] in exact}
    # Some libraries store 0 for every formula, and leave the work to whoever opens the file.
    return odd | zeros if wants_calculation and not has_result else odd
