"""Columns of text as XML."""

import pyarrow as pa
import pyarrow.compute as pc

FORBIDDEN = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
"""The characters that XML cannot hold, even as references."""
# A parser would turn a bare carriage return into a line feed, and an attribute's line feed into a space.
_IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_IN_ATTRIBUTE = _IN_TEXT | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


def escaped(texts: pa.Array, in_attribute: bool = False) -> pa.Array:
    references = _IN_ATTRIBUTE if in_attribute else _IN_TEXT
    if pc.any(pc.match_substring_regex(texts, f"[{''.join(references)}]")).as_py():
        for character, reference in references.items():
            texts = pc.replace_substring(texts, character, reference)
    return texts


def glued(parts: list[pa.Array]) -> pa.Array:
    """Each row's parts in a row, without the null ones."""
    return pc.binary_join_element_wise(*parts, "", null_handling="replace")
