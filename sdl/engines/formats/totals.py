"""Recognises the row of totals that people put below a table."""

import re

_TOTAL = r"(?:(?:grand|sub)[ -]?)?total[es]?|sum|somme|totaal|(?:gesamt)?summe|gesamt(?:ergebnis)?"
_LABEL = re.compile(rf"\W*(?:{_TOTAL})( \(.*\))?\W*", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d]{4}")


def is_totals_label(text: str) -> bool:
    return len(text) < 60 and _LABEL.fullmatch(text) is not None


def is_totals(cells: list[str]) -> bool:
    """A label, then figures, which may have a unit."""
    filled = [cell for cell in cells if cell.strip(' "')]
    return (
        len(filled) > 1
        and is_totals_label(filled[0])
        and all(re.search(r"\d", cell) and not _LETTERS.search(cell) for cell in filled[1:])
    )
