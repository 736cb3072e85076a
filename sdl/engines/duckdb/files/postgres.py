"""The text of PostgreSQL's COPY. It has no quotes, so threads can split a file at any line."""

import os
import re

from sdl.engines.base import EngineError, FileSet, Written, WrittenFile
from sdl.engines.duckdb.files.clock import utc_instant, utc_local
from sdl.engines.duckdb.files.output import VERBATIM, Output
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats.postgres import CopyTextFormat
from sdl.engines.streams import shown
from sdl.sql import types
from sdl.sql.duckdb_names import column_names, duckdb_type, quote_name, quote_text
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, Schema

_SMALLEST_BUFFER = 4 << 20
_ESCAPES = {"t": 9, "n": 10, "r": 13, "b": 8, "f": 12, "v": 11}
_COLUMN = r'column "?_sdl_text(\d+)'
_ELEMENT = r"""'(?s)"(?:[^"\\]|\\.)*"|[^,]+'"""


def scan(
    session: Session, file_set: FileSet, copy: CopyTextFormat, schema: Schema, declared: bool
) -> DuckFrame:
    def problem(field: Field) -> str:
        return f'the column "{field.name}" of {copy.subject} holds a value that is no {field.type}: '

    def diagnose(error: Exception) -> EngineError | None:
        value, column = re.search('convert string "(.*?)" to', str(error)), re.search(_COLUMN, str(error))
        if value and column and int(column[1]) < len(schema.fields):
            return EngineError(problem(schema.fields[int(column[1])]) + shown(value[1]), hint=copy.hint)
        return None

    values, columns, is_single = [], [], len(schema.fields) == 1
    for at, (name, field) in enumerate(zip(column_names(schema), schema, strict=True)):
        text, hint = f"_sdl_text{at}", quote_text(f'"; {copy.hint}')
        refusal = f"error({quote_text(problem(field))} || chr(34) || left({text}, 80) || {hint})"
        is_escaped = field.type in (types.STRING, types.BINARY) or isinstance(field.type, ArrayType)
        text = _unescaped(text) if is_escaped else text
        is_unbounded = field.name in copy.unbounded
        values.append(f"{_parsed(text, field.type, refusal, is_unbounded)} AS {quote_name(name)}")
        # The reader's own casts are the quickest, and do for values that need no check.
        is_direct = (types.is_numeric(field.type) or field.type == types.BOOLEAN) and not (
            is_unbounded or is_single
        )
        columns.append(f"_sdl_text{at}: '{duckdb_type(field.type if is_direct else types.STRING)}'")
    paths = ", ".join(quote_text(file.path) for file in file_set.files)
    line = max(copy.longest_line + 1, _SMALLEST_BUFFER // 2)
    # An empty line is skipped, unless it stands for a null.
    null = "" if is_single else r"\N"
    source = (
        f"read_csv([{paths}], columns={{{', '.join(columns)}}}, auto_detect=false, header=true, "
        f"delim='\t', quote='', escape='', new_line='\\n', nullstr='{null}', compression='none', "
        f"hive_partitioning=false, max_line_size={line}, buffer_size={2 * line})"
    )
    if is_single:
        source = rf"(SELECT nullif(coalesce(_sdl_text0, ''), '\N') AS _sdl_text0 FROM {source})"
    size = sum(file.size for file in file_set.files)
    return DuckFrame(f"SELECT {', '.join(values)} FROM {source}", schema, size=size, diagnose=diagnose)


def _unescaped(text: str) -> str:
    # No value holds a NUL, so it can stand for a backslash meanwhile.
    plain = rf"replace({text}, '\\', chr(0))"
    for letter, code in _ESCAPES.items():
        plain = rf"replace({plain}, '\{letter}', chr({code}))"
    return rf"CASE WHEN contains({text}, '\') THEN replace({plain}, chr(0), '\') ELSE {text} END"


def _parsed(text: str, data_type: DataType, refusal: str, is_unbounded: bool) -> str:
    if data_type == types.STRING:
        return text
    if data_type == types.BINARY:
        return f"unhex({text}[3:])"
    value, misfit = f"CAST({text} AS {duckdb_type(data_type)})", None
    if isinstance(data_type, ArrayType):
        unquoted = r"""regexp_replace(item[2:-2], '(?s)\\(.)', '\1', 'g')"""
        item = f"""CASE WHEN item[1] = '"' THEN {unquoted} ELSE nullif(item, 'NULL') END"""
        items = f"list_transform(regexp_extract_all({text}[2:-2], {_ELEMENT}), lambda item: {item})"
        element = _parsed("element", data_type.element, refusal, is_unbounded)
        value = f"list_transform({items}, lambda element: {element})"
        misfit = f"starts_with({text}, '{{{{') OR starts_with({text}, '[')"
    elif data_type in types.DATETIMES:
        misfit = f"ends_with({text}, 'infinity') OR ends_with({text}, 'BC')"
        if data_type == types.TIMESTAMP:
            # Nearly all end so, and need no further test.
            in_utc = f"WHEN ends_with({text}, '+00') THEN {utc_instant(f'CAST({text} AS TIMESTAMP)')}"
            return f"CASE {in_utc} WHEN {misfit} THEN {refusal} ELSE {value} END"
    elif is_unbounded and (isinstance(data_type, DecimalType) or data_type in types.INTEGRALS):
        scale = data_type.scale if isinstance(data_type, DecimalType) else 0
        misfit = f"length(rtrim(split_part({text}, '.', 2), '0')) > {scale}"
        misfit += f" OR ({text} IS NOT NULL AND TRY_{value} IS NULL)"
    return f"CASE WHEN {misfit} THEN {refusal} ELSE {value} END" if misfit else value


def write(output: Output, copy: CopyTextFormat) -> Written:
    selection = []
    for at, (column, field) in enumerate(output.columns):
        text = _spelled(column, field.type)
        if field.type in (types.STRING, types.BINARY) or isinstance(field.type, ArrayType):
            text = _escaped(text)
        selection.append(f"{text} AS _sdl_text{at}")
    options = f"FORMAT csv, HEADER true, DELIMITER '\t', {VERBATIM}, NULLSTR '\\N', NEW_LINE '\\n'"
    [(rows, [path])] = output.copy(selection, f"{options}, RETURN_FILES", ".txt")
    return Written(rows, (WrittenFile(path, os.path.getsize(path), rows=rows),))


def _spelled(value: str, data_type: DataType) -> str:
    if data_type == types.BINARY:
        return rf"'\x' || hex({value})"
    if data_type == types.TIMESTAMP:
        return f"CAST({utc_local(value)} AS VARCHAR) || '+00'"
    if data_type == DecimalType(38, 18):  # A NUMERIC without precision would keep the padding.
        return f"rtrim(rtrim(CAST({value} AS VARCHAR), '0'), '.')"
    if isinstance(data_type, ArrayType):
        element = _spelled("item", data_type.element)
        text = rf"""replace(replace(CAST({element} AS VARCHAR), '\', '\\'), '"', '\"')"""
        items = f"""list_transform({value}, lambda item: coalesce('"' || {text} || '"', 'NULL'))"""
        return f"'{{' || array_to_string({items}, ',') || '}}'"
    return value


def _escaped(text: str) -> str:
    escaped = rf"replace({text}, '\', '\\')"
    for letter in "tnr":
        escaped = rf"replace({escaped}, chr({_ESCAPES[letter]}), '\{letter}')"
    return escaped
