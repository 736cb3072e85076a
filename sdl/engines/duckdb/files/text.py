"""Each line, or each file, as one row of text."""

from collections.abc import Iterable

from sdl.engines.base import FileSet, Written
from sdl.engines.duckdb.files.binary import pick
from sdl.engines.duckdb.files.output import VERBATIM, Output
from sdl.engines.duckdb.files.sources import Branch, Source, files_frame, union
from sdl.engines.duckdb.files.streams import TextFile, scratch_copy, text_files
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import TextFormat
from sdl.errors import SdlError
from sdl.sql.types import Schema

_MAX_LINE = 16 << 20
# Bytes that valid UTF-8 never holds cannot be given in SQL, so a noncharacter stands in.
_NO_DELIMITER = "\U0010ffff"


def infer_schema(session: Session, file_set: FileSet, text: TextFormat) -> Schema:
    return text.columns


def scan(session: Session, file_set: FileSet, text: TextFormat, schema: Schema, declared: bool) -> DuckFrame:
    values = pick(text.columns, ["coalesce(content, '')"], schema)
    files = text_files(file_set, text)

    def read(kind: str, paths: str) -> Branch:
        if kind == "whole":
            return Branch(values, f"read_text({paths})")
        dialect = "quote='\"', escape='\"'" if kind == "quoted" else "quote='', escape=''"
        return Branch(
            values,
            f"read_csv({paths}, columns={{content: 'VARCHAR'}}, auto_detect=false, header=false, {dialect}, "
            f"delim='{_NO_DELIMITER}', new_line='\\n', compression='none', hive_partitioning=false, "
            f"max_line_size={_MAX_LINE}, buffer_size={2 * _MAX_LINE})",
        )

    def rows() -> str:
        return union(session, file_set, [_source(session, file, text) for file in files], read)

    def diagnose(error: Exception) -> SdlError | None:
        try:
            for file in (file for file in files if file.path in str(error)):
                for _ in file.chunks():
                    pass
        except SdlError as cause:
            return cause
        return None

    return files_frame(file_set, schema, rows, diagnose=diagnose)


def _source(session: Session, file: TextFile, text: TextFormat) -> Source[str]:
    awkward = ["\ufeff"] if text.whole else ["\r", _NO_DELIMITER]
    if file.duckdb_decodes and not file.compression and not file.holds_any([a.encode() for a in awkward]):
        return Source(file.number, file.path, "whole" if text.whole else "lines")
    quoted = ('"' + file.without_end(line).replace('"', '""') + '"\n' for line in file.lines())
    content: Iterable[str] = file.chunks() if text.whole else quoted
    return Source(file.number, scratch_copy(session, content), "whole" if text.whole else "quoted")


def write(output: Output, text: TextFormat) -> Written:
    [(column, _)] = output.columns
    return output.copy_lines([column], f"HEADER false, {VERBATIM}", text)
