"""What the options and XML Schema make of an element's text."""

import pyarrow as pa
import pyarrow.compute as pc

from sdl.engines.codecs.columns import where
from sdl.engines.codecs.xml.members import SPACES
from sdl.engines.formats.xml import XmlFormat
from sdl.sql import types
from sdl.sql.types import DataType


def prepared(texts: pa.Array, xml: XmlFormat) -> pa.Array:
    if xml.trim:
        texts = pc.utf8_trim(texts, SPACES)
    if xml.null_value is not None:
        texts = where(pc.not_equal(texts, xml.null_value), texts)
    return where(pc.not_equal(texts, ""), texts) if xml.empty_as_null else texts


def respelt(texts: pa.Array, data_type: DataType) -> pa.Array:
    """XML Schema has 1 and 0 for booleans too."""
    if data_type == types.BOOLEAN:
        for digit, word in (("1", "true"), ("0", "false")):
            texts = pc.replace_substring_regex(texts, rf"^\s*{digit}\s*$", word)
    return texts
