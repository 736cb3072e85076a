"""The small parts of a written workbook, around its one sheet."""

import re
from enum import IntEnum
from xml.sax.saxutils import quoteattr

from sdl.engines.formats.excel import ExcelFormat

SHEET = "xl/worksheets/sheet1.xml"
_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_FORMATS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_FORMATS}/spreadsheetml/2006/main"'
_LINKS = f"{_FORMATS}/officeDocument/2006/relationships"
_CONTENT = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_PACKAGE = "application/vnd.openxmlformats-package"
_CODES = {"a": "AM/PM", "E": "ddd", "EE": "ddd", "EEE": "ddd", "EEEE": "dddd", "y": "yyyy"}


class Style(IntEnum):
    """In the order of `cellXfs`."""

    PLAIN = 0
    HEADER = 1
    QUOTED = 2
    """Stays text even if someone edits the cell."""
    WHOLE = 3
    """Shows all digits."""
    DATE = 4
    TIMESTAMP = 5


def sheet_start(widths: list[int]) -> str:
    columns = "".join(
        f'<col min="{n}" max="{n}" width="{w}" customWidth="1"/>' for n, w in enumerate(widths, 1)
    )
    return f"{_HEAD}<worksheet {_MAIN}><cols>{columns}</cols><sheetData>"


SHEET_END = "</sheetData></worksheet>"


def other_parts(excel: ExcelFormat) -> dict[str, str]:
    kinds = {"/xl/workbook.xml": "sheet.main", "/xl/styles.xml": "styles", f"/{SHEET}": "worksheet"}
    overrides = "".join(
        f'<Override PartName="{part}" ContentType="{_CONTENT}.{kind}+xml"/>' for part, kind in kinds.items()
    )
    name = quoteattr(excel.sheet_name or "Sheet1")
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_FORMATS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_PACKAGE}.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        "_rels/.rels": _relations({"officeDocument": "xl/workbook.xml"}),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}"><sheets>'
        f'<sheet name={name} sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _relations(
            {"worksheet": "worksheets/sheet1.xml", "styles": "styles.xml"}
        ),
        "xl/styles.xml": _styles(excel),
    }
    return {part: _HEAD + content for part, content in parts.items()}


def _relations(targets: dict[str, str]) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_LINKS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{_FORMATS}/package/2006/relationships">{links}</Relationships>'


def _styles(excel: ExcelFormat) -> str:
    day = _number_format(excel.date_format) if excel.date_format else "yyyy-mm-dd"
    moment = _number_format(excel.timestamp_format) if excel.timestamp_format else "dd-mm-yyyy hh:mm:ss"
    font = '<font>{}<sz val="11"/><name val="Calibri"/></font>'
    styles = [(0, 0, ""), (0, 1, ' applyFont="1" quotePrefix="1"'), (0, 0, ' quotePrefix="1"')]
    styles += [(number, 0, ' applyNumberFormat="1"') for number in (1, 164, 165)]
    cell = '<xf numFmtId="{}" fontId="{}" fillId="0" borderId="0" xfId="0"{}/>'
    return (
        f'<styleSheet {_MAIN}><numFmts count="2"><numFmt numFmtId="164" formatCode={quoteattr(day)}/>'
        f'<numFmt numFmtId="165" formatCode={quoteattr(moment)}/></numFmts>'
        f'<fonts count="2">{font.format("")}{font.format("<b/>")}</fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
        '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
        f'<cellXfs count="{len(styles)}">{"".join(cell.format(*style) for style in styles)}</cellXfs>'
        '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )


def _number_format(pattern: str) -> str:
    """Excel's spelling of a date pattern, without what Excel cannot show, such as an offset."""
    from sdl.sql.functions.datetimes.patterns import tokens_of

    code = ""
    for text, is_literal in tokens_of(pattern):
        if is_literal:
            code += re.sub(r"[^-.:, ]", r"\\\g<0>", text)
        elif text[0] == "S":
            code += "0" * min(len(text), 3) if code.endswith("s.") else ""
        else:
            code += _CODES.get(text) or (text.lower() if text[0] in "yMdHhms" else "")
    return code if re.search(r"(?<!\\)[ymdhs]", code) else "yyyy-mm-dd"
