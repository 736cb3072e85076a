"""Digests and hashes."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.types import DataType

_SHA2 = in_python("digests:sha2")
_MURMUR3 = in_python("hashing:murmur3", "INTEGER")
_XXHASH64 = in_python("hashing:xxhash64", "BIGINT")

define("md5", "binary -> string", "md5({0})")
define("sha1 sha", "binary -> string", "sha1({0})")
define("crc32", "binary -> bigint", in_python("digests:crc32", "BIGINT")("{0}"))
define("hmac", "binary, binary, string='SHA-256' -> binary", in_python("digests:hmac", "BLOB")("{args}"))


@rule("sha2", "binary, int -> string")
def _sha2(call: Call) -> str:
    data, bits = call.args
    return f"sha256({data})" if bits.constant in (0, 256) else _SHA2(data, bits)


@rule("hash", "any, any... -> int")
@rule("xxhash64", "any, any... -> bigint")
def _hash(call: Call) -> str:
    for value in call.args:
        _check_hashable(value.type)
    return (_MURMUR3 if call.name == "hash" else _XXHASH64)(*call.args)


def _check_hashable(data_type: DataType) -> None:
    if isinstance(data_type, t.ArrayType):
        _check_hashable(data_type.element)
    elif isinstance(data_type, t.StructType):
        for field in data_type:
            _check_hashable(field.type)
    elif isinstance(data_type, t.MapType):
        raise SqlError("a map cannot be hashed", hint="hash array_sort(map_entries(...)) instead")
    elif t.is_interval(data_type):
        raise Unsupported("the hash of an interval")
