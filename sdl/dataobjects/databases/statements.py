"""A user's SQL for a database, with `%{expression}` tokens."""

from typing import Self

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.context import Context
from sdl.errors import SdlError
from sdl.expressions import RunExpression
from sdl.sql.tokens import fill_tokens, token_keys
from sdl.storage.partitions import Partitions


class Statements(Parsed):
    def __init__(self, text: Text, expressions: dict[str, RunExpression]) -> None:
        self._text = text
        self._expressions = expressions

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        def located(key: str) -> Text:
            offset = text.index(f"%{{{key}}}") + 2
            return Text(
                key, text.locate(offset, offset + len(key)), lambda a, b: text.locate(offset + a, offset + b)
            )

        return cls(text, {key: RunExpression.parse(located(key), user_code) for key in token_keys(text)})

    def filled(self, context: Context, partitions: Partitions, has_standard_quotes: bool) -> Text:
        values = {}
        for key, expression in self._expressions.items():
            if (value := expression.as_text(context, partitions)) is None:
                raise SdlError(f"%{{{key}}} is null", expression.text.span, "give it a value with coalesce")
            values[key] = value
        text, locate = fill_tokens(self._text, self._text.locate, values, has_standard_quotes)
        return Text(text, self._text.span, locate)
