"""Makes column names plain."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import ClassVar

import msgspec

from sdl.engines.base import Frame
from sdl.errors import MissingColumn, SdlError
from sdl.sql.schemas import snake_case
from sdl.transformers.base import Step, Transformer

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
_RENAME_FIRST = "rename it first, with renamedColumns in a ColumnsTransformer"


class StandardizeColNamesTransformer(Transformer, frozen=True, kw_only=True):
    """Renames the top-level columns to lower case, so that `orderID` becomes `order_id`."""

    default_name: ClassVar[str] = "colNamesLowercase"

    normalize_to_ascii: bool = True
    """Spells out umlauts, strips other accents and deletes what is still not ASCII."""
    camel_case_to_lower: bool = True
    """Puts `_` before each run of capitals."""
    removes: bool = msgspec.field(default=True, name="removeNonStandardSQLNameChars")
    """Deletes all but `a-z`, `0-9` and `_`."""
    replaces: bool = msgspec.field(default=False, name="replaceNonStandardSQLNameCharsWithUnderscores")
    """Replaces each run of such characters with `_` instead."""

    def problems(self) -> Iterator[SdlError]:
        if self.removes and self.replaces:
            hint = "add removeNonStandardSQLNameChars = false"
            yield SdlError("characters cannot be both removed and replaced", self.span_of("replaces"), hint)

    def apply(self, frame: Frame, step: Step) -> Frame:
        names = [self._standardized(name) for name in frame.schema.names]
        require_distinct(frame.schema.names, names)
        return step.context.engine.renamed(frame, names)

    def _standardized(self, original: str) -> str:
        name = original
        if self.normalize_to_ascii:
            name = unicodedata.normalize("NFC", name).translate(_UMLAUTS)
            name = unicodedata.normalize("NFD", name).encode("ascii", "ignore").decode()
        if self.camel_case_to_lower:
            name = snake_case(name)
        name = name.lower()
        if self.removes or self.replaces:
            name = re.sub(r"[^a-z0-9_]+", "_" if self.replaces else "", name)
        if not name:
            raise MissingColumn(f'nothing would be left of the name "{original}"', hint=_RENAME_FIRST)
        return name


def require_distinct(sources: Sequence[str], names: Sequence[str]) -> None:
    """Each source is about to get the name at its position."""
    first: dict[str, int] = {}
    for at, name in enumerate(names):
        if (other := first.setdefault(name.lower(), at)) != at:
            message = f'"{sources[at]}" would be named "{name}", as would "{sources[other]}"'
            raise MissingColumn(message, hint=_RENAME_FIRST)
