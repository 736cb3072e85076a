"""JSON files as a frame."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from sdl.engines.base import EngineError, FileSet
from sdl.engines.duckdb.files.json.layout import (
    copied_source,
    direct_source,
    first_keys,
    has_long_numbers,
    has_twins,
)
from sdl.engines.duckdb.files.json.shapes import Shaper, check_first_row
from sdl.engines.duckdb.files.nested import check_depth, leaf_lists, map_leaves
from sdl.engines.duckdb.files.parsing import Parser
from sdl.engines.duckdb.files.sources import Branch, Source, aliases, files_frame, union
from sdl.engines.duckdb.files.streams import TextFile, text_files
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import JsonFormat
from sdl.engines.streams import DataError
from sdl.engines.type_trees import as_text, leaves
from sdl.errors import SdlError
from sdl.sql.duckdb_names import duckdb_type, quote_name, quote_text
from sdl.sql.types import DecimalType, Field, Schema

# DuckDB gives a fraction's text by way of a double, which keeps this many digits. For a wider
# decimal, a file with longer numbers is read from a copy in which they are strings.
_DOUBLE_DIGITS = 15


def scan(session: Session, file_set: FileSet, json: JsonFormat, schema: Schema, declared: bool) -> DuckFrame:
    if json.mode == "PERMISSIVE" and schema.find("_corrupt_record"):
        raise EngineError("the column _corrupt_record is not supported", hint="remove it from the schema")
    check_depth(schema)
    files = text_files(file_set, json)
    needs_digits = any(
        isinstance(leaf, DecimalType) and leaf.precision > _DOUBLE_DIGITS for leaf in leaves(schema)
    )
    parser = Parser(session, json)
    columns = [(f"v{position}", field) for position, field in enumerate(schema)]
    values = [map_leaves(text, field.type, (field.name,), parser.value) for text, field in columns]
    fitting = [_fits(text, field, parser) for text, field in columns if json.mode == "DROPMALFORMED"]

    def source(file: TextFile) -> Source[str]:
        copies = json.mode != "FAILFAST" or (needs_digits and has_long_numbers(file, _DOUBLE_DIGITS))
        keys = first_keys(file) if declared else []
        if keys and json.mode == "FAILFAST":
            check_first_row(file, schema, keys)
        copies = copies or has_twins(set(keys))
        direct = None if copies else direct_source(session, file)
        if direct and file.duckdb_decodes:
            file.check_whole()
        return direct or copied_source(session, file, Shaper(file, json, schema, declared).lines())

    def read(options: str, paths: str) -> Branch:
        return branch(paths, options, schema)

    def diagnose(error: Exception) -> SdlError | None:
        if misfit := parser.misfits.find(error):
            file = files[misfit.file_number]
            cause = first_error(Shaper(file, json, schema, declared, misfit).lines())
            cause = cause or DataError(file.path, None, misfit.problem)
            cause.hint = parser.hint(misfit)
            return cause
        return diagnose_file(error, files, lambda file: Shaper(file, json, schema, declared).lines())

    return files_frame(
        file_set,
        schema,
        lambda: union(session, file_set, [source(file) for file in files], read),
        values=values,
        condition=" AND ".join(fitting) or "true",
        helpers=parser.clock.helpers,
        diagnose=diagnose,
    )


def branch(paths: str, options: str, schema: Schema) -> Branch:
    """The files' columns, with text for leaves."""
    columns = [
        f"{quote_name(field.name)}: {quote_text(duckdb_type(field.type))}" for field in as_text(schema)
    ]
    listed = ", ".join(columns) or "_sdl_none: 'VARCHAR'"
    return Branch(
        [f"c{position}" for position in range(len(columns))],
        f"read_json({paths}, columns={{{listed}}}, records=true, case_insensitive_keys=true, {options}) "
        + aliases(len(columns) or 1),
    )


def _fits(text: str, field: Field, parser: Parser) -> str:
    checks = [
        f"coalesce(list_bool_and(list_transform({items}, lambda item: {parser.fits('item', leaf)})), true)"
        for _, leaf, items in leaf_lists(f"[{text}]", field.type, ())
    ]
    return " AND ".join(checks)


def first_error(rows: Iterable[object]) -> DataError | None:
    try:
        deque(rows, maxlen=0)
    except DataError as error:
        return error
    return None


def diagnose_file(
    error: Exception, files: list[TextFile], read: Callable[[TextFile], Iterator[object]]
) -> DataError | None:
    """What Python finds in the file that DuckDB's message names."""
    file = next((file for file in files if f'"{file.path}"' in str(error)), None)
    if file and "maximum_object_size" in str(error):
        return DataError(file.path, None, "a row is too large", "split it, or give it a file of its own")
    if file:
        return first_error(read(file))
    # The message may name a decoded copy.
    decoded = [file for file in files if not file.duckdb_decodes and 'copy"' in str(error)]
    return first_error(row for file in decoded for row in read(file))
