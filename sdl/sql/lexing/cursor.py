"""sqlglot's tokens of a text, with a position among them."""

import re
import threading

from sqlglot.dialects.spark import Spark
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from sdl.source import Locator, Span
from sdl.sql.errors import SqlError

SPARK = Spark()
STRINGS = (TokenType.STRING, TokenType.RAW_STRING)

_QUOTED = {*STRINGS, TokenType.NUMBER, TokenType.IDENTIFIER, TokenType.HEX_STRING, TokenType.HINT}
_SIGN_AFTER_EXPONENT = re.compile(r"([eE]\d+)[+-](?=\d)")


class _PerThread(threading.local):
    """A tokenizer takes long to make, and holds the state of one text at a time."""

    def __init__(self) -> None:
        self.tokenizer = SPARK.tokenizer()


_PER_THREAD = _PerThread()


class Cursor:
    def __init__(self, text: str, locate: Locator) -> None:
        self.text = text
        self.locate = locate
        self.tokens = _tokenize(text, locate)
        words = ["'" if token.token_type in _QUOTED else token.text.upper() or "'" for token in self.tokens]
        self.words = [*words, "", "", ""]
        """Keywords and symbols in upper case. A literal or quoted name is a ', and the end is empty."""
        self.index = 0
        """That of the next token."""

    def kind(self, ahead: int = 0) -> TokenType | None:
        index = self.index + ahead
        return self.tokens[index].token_type if self.words[index] else None

    def written(self, token: Token) -> str:
        return self.text[token.start : token.end + 1]

    def span(self, token: Token) -> Span:
        return self.locate(token.start, token.end + 1)

    def error(self, message: str, token: Token, hint: str | None = None) -> SqlError:
        return SqlError(message, self.span(token), hint)


def _tokenize(text: str, locate: Locator) -> list[Token]:
    # sqlglot would read `1e3+1` as one number, so it sees a % there. Texts come from the original.
    tokenizer, masked = _PER_THREAD.tokenizer, _SIGN_AFTER_EXPONENT.sub(r"\1%", text)
    try:
        tokens = tokenizer.tokenize(masked)
    except TokenError:
        start = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        start = len(text) - len(text[start:].lstrip())
        raise SqlError("a quote or a comment is not closed", locate(start, start + 1)) from None
    for token in tokens if masked != text else ():
        written = text[token.start : token.end + 1]
        if token.token_type == TokenType.IDENTIFIER:
            token.text = written[1:-1].replace("``", "`")
        elif written in ("+", "-"):
            token.token_type, token.text = TokenType.PLUS if written == "+" else TokenType.DASH, written
    for token in tokens if "--" in text or "/*" in text else ():
        token.comments = []
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    return tokens
