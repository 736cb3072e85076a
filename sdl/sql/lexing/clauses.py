"""Checks on a query's keywords that sqlglot's parser does not make."""

from sdl.sql.lexing import vocabulary

MAX_OPEN_JOINS = 10

_ORDER = ("JOIN", "WHERE", "GROUP BY", "HAVING", "QUALIFY", "ORDER BY", "LIMIT")
_NEW_QUERY = ("SELECT", "UNION", "EXCEPT", "INTERSECT", "MINUS")
_CONDITIONS = ("ON", "USING", "CROSS", "NATURAL")
CHECKED_WORDS = {*_ORDER, *_NEW_QUERY, *_CONDITIONS}
"""These, and those that end in BY."""


def starts_clause(word: str, following: str) -> bool:
    return word in vocabulary.CLAUSE_WORDS and following not in (",", "FROM")


class Clauses:
    """Is shown each keyword in turn, and gives the message for a mistake."""

    def __init__(self) -> None:
        self._latest: dict[int, str] = {}
        self._open_joins = 0

    def mistake(self, word: str, ahead: list[str], query: int, is_operand: bool) -> str | None:
        """`ahead` holds the next two words, and `query` tells the parentheses that the word is in."""
        if (word == "ON" or word.endswith(" BY")) and (
            ahead[0] in ("", ")", "JOIN") or starts_clause(*ahead)
        ):
            return f"syntax error: nothing follows {word}"
        if word in _NEW_QUERY:
            self._latest.pop(query, None)
            self._open_joins = 0
        elif word in _ORDER and not is_operand and ahead[0] not in vocabulary.AFTER_OPERAND:
            before, self._latest[query] = self._latest.get(query, word), word
            if _ORDER.index(word) < _ORDER.index(before):
                return f"syntax error: {word} belongs before {before}"
        # Each join without a condition doubles sqlglot's time.
        self._open_joins += (word == "JOIN") - (word in _CONDITIONS)
        if self._open_joins > MAX_OPEN_JOINS:
            return f"more than {MAX_OPEN_JOINS} joins have no condition; write CROSS JOIN"
        return None
