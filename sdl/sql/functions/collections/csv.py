"""from_csv."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.errors import Unsupported
from sdl.sql.functions.collections._options import FORMAT_OPTIONS, options_of, schema_of
from sdl.sql.functions.collections._parts import packed
from sdl.sql.functions.collections._text_values import from_text, matching
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill, let, refusal
from sdl.sql.rules.value import Value

_FLOATING = r"\s*[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[dDfF]?|NaN|Infinity)\s*|-?Inf"


@rule(
    "from_csv",
    "string, const exact string, map?",
    shown="from_csv({0})",
    note="The options are sep, dateFormat and timestampFormat. A line break or a stray quote fails.",
)
def _from_csv(call: Call) -> Value:
    kind = schema_of(call)
    options = options_of(call, 2, "sep", "delimiter", FORMAT_OPTIONS[t.DATE], FORMAT_OPTIONS[t.TIMESTAMP])
    separator = options.get("sep", options.get("delimiter", ",")).replace("\\t", "\t")
    if not isinstance(kind, t.StructType) or any(field.type == t.BINARY for field in kind):
        raise Unsupported(f"from_csv into {kind}")
    if len(separator) != 1 or separator in '"\\\r\n\0':
        raise Unsupported(f"from_csv with the separator {separator!r}")

    def converted(cells: str) -> str:
        values = [
            Value(_cell(call, f"nullif(list_extract({cells}, {place}), '')", field.type, options), field.type)
            for place, field in enumerate(kind, 1)
        ]
        return f"(CASE WHEN {cells} IS NOT NULL THEN {packed(kind.names, values)} END)"

    return Value(let([_cells(call.args[0], separator)], converted), kind)


def _cells(line: Value, separator: str) -> str:
    gap = f"\\x{{{ord(separator):x}}}"
    cell = rf'(?:"([^"\\\r\n]*)"|([^"\r\n{gap}]*)){gap}'
    template = (
        "CASE WHEN NOT regexp_matches({0}, '[\"\\r\\n]') THEN string_split({0}, {1})"
        " WHEN regexp_full_match({0} || {1}, '({cell})*')"
        " THEN list_transform(regexp_extract_all({0} || {1}, '{cell}'), lambda x: trim(x[:-2], '\"'))"
        " WHEN {0} IS NOT NULL THEN {refused} END"
    )
    refused = refusal("from_csv on text with a line break, an escape or a stray quote")
    return fill(template, line, quote_text(separator), cell=cell, refused=refused)


def _cell(call: Call, text: str, kind: t.DataType, options: dict[str, str]) -> str:
    if kind == t.STRING:
        return text
    if kind == t.BOOLEAN:
        return f"(CASE lower({text}) WHEN 'true' THEN true WHEN 'false' THEN false END)"
    if kind in (*t.INTEGRALS, *t.FLOATS):
        return call.cast(matching(text, _FLOATING if kind in t.FLOATS else r"[+-]?\d+"), kind, "try").sql
    return from_text(call, text, kind, options)
