"""What the options make of an element's text."""

import pyarrow as pa
import pyarrow.compute as pc

from sdl.engines.codecs.columns import where
from sdl.engines.codecs.xml.members import SPACES
from sdl.engines.formats.xml import XmlFormat


def prepared(texts: pa.Array, xml: XmlFormat) -> pa.Array:
    if xml.trim:
        texts = pc.utf8_trim(texts, SPACES)
    if xml.null_value is not None:
        texts = where(pc.not_equal(texts, xml.null_value), texts)
    return where(pc.not_equal(texts, ""), texts) if xml.empty_as_null else texts
