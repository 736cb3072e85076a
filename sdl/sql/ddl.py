"""Schemas as Spark's DDL text: `id int, tags array<string>`."""

import re

from sdl.errors import SdlError, did_you_mean
from sdl.source import Locator, Source
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

MAX_NESTING = 64

_TOKEN = re.compile(
    r"""\s+ | --[^\n]* | /\*.*?\*/
      | (?P<token> `(?:[^`]|``)*` | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | \w+ | . )""",
    re.VERBOSE | re.DOTALL,
)
_NAME = re.compile(r"\w+|`.*`", re.DOTALL)
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ATOMIC: dict[str, DataType] = {
    "bigint": types.BIGINT,
    "binary": types.BINARY,
    "boolean": types.BOOLEAN,
    "byte": types.TINYINT,
    "date": types.DATE,
    "double": types.DOUBLE,
    "float": types.FLOAT,
    "int": types.INT,
    "integer": types.INT,
    "long": types.BIGINT,
    "real": types.FLOAT,
    "short": types.SMALLINT,
    "smallint": types.SMALLINT,
    "string": types.STRING,
    "timestamp": types.TIMESTAMP,
    "timestamp_ltz": types.TIMESTAMP,
    "timestamp_ntz": types.TIMESTAMP_NTZ,
    "tinyint": types.TINYINT,
    "void": types.VOID,
}


class DdlError(SdlError):
    pass


def parse_schema(text: str, locate: Locator | None = None) -> Schema:
    """Reads a column list, or the same written as `struct<...>`."""
    parser = _Parser(text, locate)
    if parser.accept("struct", "<"):
        return parser.fields(">", depth=0, then="")
    return parser.fields("", depth=0)


def parse_type(text: str, locate: Locator | None = None) -> DataType:
    parser = _Parser(text, locate)
    data_type = parser.type(depth=0)
    parser.expect("")
    return data_type


def to_ddl(schema: Schema) -> str:
    return ", ".join(f"{name_ddl(field.name)} {type_ddl(field.type)}" for field in schema)


def name_ddl(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def type_ddl(data_type: DataType) -> str:
    match data_type:
        case ArrayType(element):
            return f"array<{type_ddl(element)}>"
        case MapType(key, value):
            return f"map<{type_ddl(key)},{type_ddl(value)}>"
        case StructType(fields):
            return "struct<" + ",".join(f"{name_ddl(f.name)}:{type_ddl(f.type)}" for f in fields) + ">"
    return str(data_type)


class _Parser:
    def __init__(self, text: str, locate: Locator | None) -> None:
        self._locate = locate or Source("schema", text).locate
        self._tokens = [(m["token"], m.start()) for m in _TOKEN.finditer(text) if m["token"]]
        self._tokens.append(("", len(text)))
        self._index = 0

    @property
    def _token(self) -> str:
        return self._tokens[self._index][0]

    def _error(self, message: str, hint: str | None = None, index: int | None = None) -> DdlError:
        token, start = self._tokens[self._index if index is None else index]
        return DdlError(message, self._locate(start, start + len(token)), hint)

    def _expected(self, what: str) -> DdlError:
        found = f'"{self._token}"' if self._token else "the end"
        return self._error(f"invalid schema: expected {what}, found {found}")

    def accept(self, *words: str) -> bool:
        ahead = self._tokens[self._index : self._index + len(words)]
        if tuple(token.lower() for token, _ in ahead) != words:
            return False
        self._index = min(self._index + len(words), len(self._tokens) - 1)
        return True

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self._expected(f'"{word}"' if word else "a comma or the end")

    def fields(self, closer: str, depth: int, then: str | None = None) -> StructType:
        fields: dict[str, Field] = {}
        if not (closer and self._token == closer):
            while not fields or self.accept(","):
                name_index = self._index
                field = self._field(depth)
                if field.name.lower() in fields:
                    raise self._error(f'invalid schema: "{field.name}" is listed twice', index=name_index)
                fields[field.name.lower()] = field
        self.expect(closer)
        if then is not None:
            self.expect(then)
        return StructType(tuple(fields.values()))

    def _field(self, depth: int) -> Field:
        name = self._token
        if not _NAME.fullmatch(name):
            raise self._expected("a column name")
        self._index += 1
        self.accept(":")
        data_type = self.type(depth)
        self.accept("not", "null")
        if self.accept("comment"):
            if len(self._token) < 2 or self._token[0] not in "'\"":
                raise self._expected("a quoted comment")
            self._index += 1
        return Field(name[1:-1].replace("``", "`") if name[0] == "`" else name, data_type)

    def type(self, depth: int) -> DataType:
        if depth > MAX_NESTING:
            raise self._error(f"invalid schema: types nest more than {MAX_NESTING} deep")
        start, word = self._index, self._token.lower()
        if not word.isidentifier():
            raise self._expected("a type")
        self._index += 1
        if word in _ATOMIC:
            return _ATOMIC[word]
        if word in ("decimal", "dec", "numeric"):
            sizes = self._sizes()
            precision, scale = [*sizes, *(10, 0)[len(sizes) :]]
            if not (1 <= precision <= 38 and scale <= precision):
                message = "invalid schema: a decimal has 1 to 38 digits, and no larger a scale"
                raise self._error(message, index=start)
            return DecimalType(precision, scale)
        if word in ("varchar", "char"):
            self._sizes()
            return types.STRING
        if word == "interval":
            longest_first = sorted(types.INTERVALS, key=lambda kind: kind.start == kind.end)
            written = (kind for kind in longest_first if self.accept(*str(kind).split()[1:]))
            return next(written, types.CALENDAR_INTERVAL)
        if word in ("struct", "array", "map"):
            return self._nested(word, depth + 1)
        hint = did_you_mean(word, [*_ATOMIC, "decimal", "varchar", "array", "map", "struct"])
        hint = hint or "a column name with spaces or symbols goes in `backticks`"
        raise self._error(f'invalid schema: unknown type "{self._tokens[start][0]}"', hint, start)

    def _nested(self, word: str, depth: int) -> DataType:
        self.expect("<")
        if word == "struct":
            return self.fields(">", depth)
        first = self.type(depth)
        nested: DataType = ArrayType(first)
        if word == "map":
            self.expect(",")
            nested = MapType(first, self.type(depth))
        self.expect(">")
        return nested

    def _sizes(self) -> list[int]:
        if not self.accept("("):
            return []
        sizes = [self._number()]
        if self.accept(","):
            sizes.append(self._number())
        self.expect(")")
        return sizes

    def _number(self) -> int:
        token = self._token
        if not (token.isdecimal() and len(token) < 11):
            raise self._expected("a number")
        self._index += 1
        return int(token)
