"""XML files, in the shapes that Spark's XML source gives them."""

from sdl.engines.codecs.xml.inference import infer_schema
from sdl.engines.codecs.xml.reading import read
from sdl.engines.codecs.xml.writing import write

__all__ = ["infer_schema", "read", "write"]
