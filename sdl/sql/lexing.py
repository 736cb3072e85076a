"""Prepares sqlglot's tokens so that its parser keeps what the user wrote.

Left alone, it rewrites calls, literals and types for other dialects, and accepts much that Spark
refuses. Here every function name gets a mark that hides it, special call forms become plain ones, a
typed literal becomes one token, and a type becomes a marked string. `parse` takes the marks off.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from sqlglot.dialects.spark import Spark
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from sdl.errors import SdlError
from sdl.source import Locator
from sdl.sql import vocabulary
from sdl.sql.clauses import Clauses, starts_clause
from sdl.sql.ddl import parse_type, type_ddl
from sdl.sql.errors import NotAQuery, SqlError, Unsupported
from sdl.sql.extents import UNIT, end_of_call, end_of_type, end_of_units

SPARK = Spark()
MARK = "\ud800"
"""Half a surrogate pair, which no valid text holds."""
MAX_NESTING = 100

_PLAIN_SAMPLE = re.compile(r"[^)]+ TABLESAMPLE \( ' (PERCENT|ROWS) \) (?!REPEATABLE)")
_VARIANT_PATH = re.compile(r"(?:(?:\.|(?<=:))[a-zA-Z_]\w*|\[\d+\]|\['[\w .-]+'\])+")
_STRINGS = (TokenType.STRING, TokenType.RAW_STRING)
_QUOTED = {*_STRINGS, TokenType.NUMBER, TokenType.IDENTIFIER, TokenType.HEX_STRING, TokenType.HINT}
_NAMES = {TokenType.VAR, TokenType.IDENTIFIER}
_PUNCTUATION = {*",()[]"}
_PLAIN_SYMBOLS = {".", "=", "<>", "!=", "<", "<=", ">=", "-", "/", "%", "||"}
"""sqlglot reads them as Spark does, and an operand follows."""
_BEFORE_NO_LITERAL = (TokenType.ALIAS, TokenType.NUMBER, TokenType.R_PAREN, TokenType.TRUE, TokenType.VAR)
_SIGN_AFTER_EXPONENT = re.compile(r"([eE]\d+)[+-](?=\d)")
_VARIABLE = re.compile(r"\$\{[^\s}]+\}")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)", re.DOTALL)
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


def prepared_tokens(text: str, locate: Locator) -> list[Token]:
    # sqlglot would read `1e3+1` as one number, so it sees a % there. Texts come from the original.
    tokenizer, masked = SPARK.tokenizer(), _SIGN_AFTER_EXPONENT.sub(r"\1%", text)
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
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    return _Preparer(text, tokens, locate).run()


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(min(int(code[1:], 16), 0x10FFFF) if code[0] in "uU" else int(code, 8))


@lru_cache
def _standard_ddl(written: str) -> str:
    return type_ddl(parse_type(written))


class _Opening(NamedTuple):
    """A bracket or CASE that is still open."""

    token: Token
    function: str
    name: Token
    """The token before it."""


class _Preparer:
    def __init__(self, text: str, tokens: list[Token], locate: Locator) -> None:
        self.text = text
        self.tokens = tokens
        self.locate = locate
        # Keywords and symbols in upper case; anything quoted is a quote mark, and the end is empty.
        self.words = ["'" if token.token_type in _QUOTED else token.text.upper() for token in tokens]
        self.words += [""] * 3
        self.index = 0
        self.output: list[Token] = []
        self.open: list[_Opening] = []
        self.wants_operand = True
        self.prefixes = 0
        self.lambdas = 0
        self.clauses = Clauses()

    def run(self) -> list[Token]:
        tokens, words, count, name = self.tokens, self.words, len(self.tokens), TokenType.VAR
        while self.index < count:
            token, word = tokens[self.index], words[self.index]
            self.index += 1
            if token.comments:
                token.comments = []
            if self.open and self.open[-1].function == "STRUCT" and self._is_field_alias(token):
                self._emit(TokenType.ALIAS, "AS", token)
            if (
                token.token_type is name
                and words[self.index] not in ("(", "FROM")
                and word not in vocabulary.SPECIAL
            ):
                # Most tokens are plain names.
                self.output.append(token)
                self.wants_operand, self.prefixes = False, 0
                continue
            if word in _PLAIN_SYMBOLS:
                self.output.append(token)
                self.wants_operand = True
            elif word in _PUNCTUATION:
                self._punctuation(token, word)
            elif word == "'":
                self._quoted(token)
            elif word[0].isalnum() or word[0] == "_":
                self._word(token, word)
            else:
                self._symbol(token, word)
            self.prefixes = self.prefixes + 1 if self.wants_operand and word != "(" else 0
            if len(self.open) + self.prefixes + self.lambdas > MAX_NESTING:
                hint = "split it into steps with WITH"
                raise self._error(f"the SQL nests more than {MAX_NESTING} levels deep", token, hint)
        for opening in self.open:
            if opening.function != "CASE":
                raise self._error(f'"{opening.token.text}" is not closed', opening.token)
        return self.output

    def _error(self, message: str, token: Token, hint: str | None = None) -> SqlError:
        return SqlError(message, self.locate(token.start, token.end + 1), hint)

    def _emit(self, kind: TokenType, text: str, first: Token, last: Token | None = None) -> None:
        self.output.append(Token(kind, text, first.line, first.col, first.start, (last or first).end))

    def _kind(self, ahead: int = 0) -> TokenType | None:
        index = self.index + ahead
        return self.tokens[index].token_type if index < len(self.tokens) else None

    def _quoted(self, token: Token) -> None:
        if token.token_type == TokenType.HINT:
            return
        self.wants_operand = False
        written = self.text[token.start : token.end + 1]
        previous = self.output[-1].token_type if self.output else None
        if previous in _BEFORE_NO_LITERAL and token.token_type != TokenType.IDENTIFIER:
            hint = "`backticks` quote a name" if token.token_type in _STRINGS else None
            raise self._error(f"syntax error: {written[:40]} cannot stand here", token, hint)
        if token.token_type in _STRINGS:
            self.index -= 1
            self._emit(TokenType.STRING, self._string(), token, self.tokens[self.index - 1])
        elif (
            token.token_type == TokenType.IDENTIFIER
            and self.words[self.index] == "("
            and token.text.isalnum()
        ):
            self._emit(TokenType.VAR, token.text + MARK, token)
        elif token.token_type == TokenType.IDENTIFIER:
            self.output.append(token)
        elif written[:2].lower() == "0x":
            self._emit(TokenType.VAR, written, token)
        else:
            # A suffix such as L comes as a cast, at the number's own position.
            while self._kind() and self.tokens[self.index].start == token.start:
                self.index += 1
            self._emit(TokenType.NUMBER, written, token)

    def _string(self) -> str:
        """Takes a run of string tokens, which Spark joins."""
        value, previous = "", None
        while self._kind() in _STRINGS:
            token = self.tokens[self.index]
            written = self.text[token.start : token.end + 1]
            if previous and previous.end + 1 == token.start and self.text[previous.end] == written[0]:
                value += written[0]
            if variable := _VARIABLE.search(written):
                hint = "for a named group in a replacement, use its number, as in $1"
                raise self._error(
                    f"Spark would replace {variable[0]} by a setting, even in a string", token, hint
                )
            raw = token.token_type == TokenType.RAW_STRING
            value += written[2:-1] if raw else _ESCAPE.sub(_unescape, written[1:-1])
            previous = None if raw else token
            self.index += 1
        if value.isascii():
            return value
        # Escapes may spell a surrogate pair; a lone half becomes "?", as in Spark.
        joined = value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return joined.encode(errors="replace").decode()

    def _symbol(self, token: Token, word: str) -> None:
        if word == ";":
            span = self.locate(token.start, token.end + 1)
            raise NotAQuery("only one query is allowed here", span, "use WITH for several steps")
        if word == "|>":
            raise Unsupported("the pipe syntax", self.locate(token.start, token.end + 1))
        if word == "->":
            self.lambdas += 1
        if word == "::":
            self._emit(TokenType.L_BRACKET, "[", token)
            self._type(min(end_of_type(self.words, self.index), len(self.tokens)))
            self._emit(TokenType.R_BRACKET, "]", token)
            return
        if word == ":" and not self.wants_operand:
            self._variant_path(token)
            return
        if word == "~" or (word == "+" and self.wants_operand):
            # sqlglot drops a leading +, so both prefixes become a pair that it keeps.
            self._emit(TokenType.TILDE, word, token)
            self._emit(TokenType.DASH if word == "+" else TokenType.TILDE, word, token)
            self.wants_operand = True
            return
        if self.text.startswith(">>>", token.start):
            # sqlglot lacks it, so it stands in for an operator that Spark lacks.
            self.index += 2
            token.token_type = TokenType.LR_ARROW
        elif token.token_type == TokenType.LR_ARROW:
            raise self._error(f'syntax error near "{word}"', token)
        is_star = word == "*" and self.wants_operand
        self.wants_operand = not is_star
        self.output.append(token)

    def _punctuation(self, token: Token, word: str) -> None:
        if word == ",":
            self.lambdas = 0
            following = self.words[self.index]
            if following in (",", ")", "]", "") or starts_clause(following, self.words[self.index + 1]):
                raise self._error("syntax error: nothing follows this comma", token)
            if self.words[self.index - 2] in ("(", "SELECT"):
                raise self._error("syntax error: nothing comes before this comma", token)
        inside = self.open[-1].function if self.open else ""
        if word in (",", ")") and inside in vocabulary.SUBTOTALS:
            self._emit(TokenType.R_PAREN, ")", token)
        if word in ("(", "["):
            last = self.output[-1].text.upper() if self.output else ""
            is_named = last.endswith(MARK) or (self.words[self.index - 2] in (*vocabulary.SUBTOTALS, "PIVOT"))
            inside = last.removesuffix(MARK) if is_named else ""
            self.open.append(_Opening(token, inside, self.output[-1] if self.output else token))
        elif word in (")", "]"):
            while self.open and self.open.pop().function == "CASE":
                pass
        self.wants_operand = word not in (")", "]")
        self.output.append(token)
        # In these lists sqlglot reads a whole expression only after a parenthesis or a plus, which it drops.
        if word in ("(", ",") and inside in vocabulary.SUBTOTALS:
            self._emit(TokenType.L_PAREN, "(", token)
        elif word in ("(", ",") and inside == "PIVOT":
            self._emit(TokenType.PLUS, "+", token)

    def _variant_path(self, colon: Token) -> None:
        """`v:a.b[0]` becomes a subscript that holds the path, which starts with `$` as no type does."""
        written = _VARIANT_PATH.match(self.text, colon.end + 1)
        if not written:
            hint = "write it like v:items[0].id, or use variant_get"
            raise Unsupported("this path into a variant", self.locate(colon.start, colon.end + 1), hint)
        while self._kind() and self.tokens[self.index].start < written.end():
            self.index += 1
        path = written[0] if written[0].startswith("[") else f".{written[0]}"
        self._emit(TokenType.L_BRACKET, "[", colon)
        self._emit(TokenType.STRING, f"${path}{MARK}", colon, self.tokens[self.index - 1])
        self._emit(TokenType.R_BRACKET, "]", colon)

    def _word(self, token: Token, word: str) -> None:
        function = self.open[-1].function if self.open else ""
        following = self.words[self.index]
        wanted_operand, self.wants_operand = self.wants_operand, False
        if self.output and self.output[-1].token_type == TokenType.DOT and following != "(":
            self._emit(TokenType.VAR, self.text[token.start : token.end + 1], token)
        elif word in vocabulary.NEVER_NAMES and function in ("", "CASE"):  # Most of the words.
            self._keyword_or_name(token, word, function, wanted_operand)
        elif word == "TABLE" and self._starts_query():
            for kind, text in (TokenType.SELECT, "SELECT"), (TokenType.STAR, "*"), (TokenType.FROM, "FROM"):
                self._emit(kind, text, token)
            self.wants_operand = True
        elif word == "IDENTIFIER" and following == "(" and self._is_one_name():
            self._emit(
                TokenType.IDENTIFIER, self.tokens[self.index + 1].text, token, self.tokens[self.index + 2]
            )
            self.index += 3
        elif word == "AS" and function in ("CAST", "TRY_CAST"):
            self._emit(TokenType.COMMA, ",", token)
            self._type(end_of_call(self.words, self.index))
        elif (
            function == "TRIM"
            and word in vocabulary.TRIM_SIDES
            and wanted_operand
            and following not in (")", ",")
        ):
            self.open[-1].name.text = vocabulary.TRIM_SIDES[word] + MARK
            self.wants_operand = True
        elif word in vocabulary.ARGUMENT_WORDS.get(function, ()):
            if function == "POSITION":
                self.open[-1].name.text = "locate" + MARK
            if not wanted_operand:
                self._emit(TokenType.COMMA, ",", token)
            self.wants_operand = True
        elif function == "EXTRACT" and following == "FROM" and self.words[self.index - 2] == "(":
            self._emit(TokenType.STRING, token.text, token)
        elif word in vocabulary.TYPED_LITERALS and self._kind() in _STRINGS:
            self._typed_literal(token, [word, self._literal_text()])
        elif word == "INTERVAL" and (parts := self._interval()):
            self._typed_literal(token, [word, *parts])
        elif following == "(" and self._is_call(word, wanted_operand):
            self._emit(TokenType.VAR, self.text[token.start : token.end + 1] + MARK, token)
        elif self._is_plain_name(word, wanted_operand):
            self._emit(TokenType.VAR, token.text + MARK, token)
        else:
            self._keyword_or_name(token, word, function, wanted_operand)

    def _starts_query(self) -> bool:
        """Whether the TABLE just taken is the query `TABLE name`."""
        before = self.words[self.index - 2]
        is_first = before in vocabulary.BEFORE_QUERY or (before == ")" and self.words[0] == "WITH")
        return is_first and self._kind() in _NAMES

    def _is_one_name(self) -> bool:
        """Whether `('name')` follows, and no call."""
        is_text = self._kind(1) == TokenType.STRING and self.words[self.index + 2] == ")"
        name = self.tokens[self.index + 1].text if is_text else ""
        return name.isascii() and name.isidentifier() and self.words[self.index + 3] != "("

    def _is_plain_name(self, word: str, wanted_operand: bool) -> bool:
        following = self.words[self.index]
        if wanted_operand and following == "+" and word in vocabulary.NAMES_BEFORE_PLUS:
            return True
        may_be_name = wanted_operand or word == "VALUES"
        if word in vocabulary.NAMES_TOO and may_be_name and self.words[self.index - 2] != "WITH":
            return following in vocabulary.AFTER_OPERAND
        return word in vocabulary.PLAIN_NAMES

    def _is_field_alias(self, token: Token) -> bool:
        """As in `struct(a b)`, where sqlglot needs AS."""
        return not self.wants_operand and token.token_type in _NAMES and self.words[self.index] in (",", ")")

    def _keyword_or_name(self, token: Token, word: str, function: str, wanted_operand: bool) -> None:
        if word == "FOR" and function == "PIVOT" and self.words[self.index - 2] in (")", "'"):
            self._end_pivot_aggregate(token)
        query = self.open[-1].token.start if self.open else -1
        if mistake := self.clauses.mistake(
            word, self.words[self.index : self.index + 2], query, wanted_operand
        ):
            raise self._error(mistake, token)
        if word == "TABLESAMPLE":
            around = " ".join(self.words[self.index - 2 : self.index + 5])
            if not _PLAIN_SAMPLE.match(around) or self._kind(1) != TokenType.NUMBER:
                hint = "write a table's name, and TABLESAMPLE (10 PERCENT) or TABLESAMPLE (10 ROWS)"
                raise Unsupported("this form of TABLESAMPLE", self.locate(token.start, token.end + 1), hint)
        if word == "CASE":
            self.open.append(_Opening(token, word, token))
        elif word == "END" and function == "CASE" and not wanted_operand:
            self.open.pop()
        if word == "NOT":
            self.wants_operand = wanted_operand
        else:
            self.wants_operand = (
                word in vocabulary.SYNTAX_WORDS or word in vocabulary.MATCH_WORDS or word.endswith(" BY")
            )
        self.output.append(token)

    def _end_pivot_aggregate(self, token: Token) -> None:
        """An empty alias, without which sqlglot would read on through FOR."""
        if self.output[-1].token_type != TokenType.IDENTIFIER:
            self._emit(TokenType.VAR, MARK, token)

    def _is_call(self, word: str, wanted_operand: bool) -> bool:
        if word in vocabulary.MATCH_WORDS:
            return wanted_operand
        if word in ("ANY", "SOME"):
            return self.words[self.index - 2] not in vocabulary.MATCH_WORDS
        inside = self.index + 1
        if word == "FILTER":
            return self.words[inside] != "WHERE"
        if word == "EXISTS":
            while self.words[inside] == "(":
                inside += 1
            return self.words[inside] not in vocabulary.QUERY_WORDS
        return word not in vocabulary.SYNTAX_WORDS and " " not in word

    def _typed_literal(self, first: Token, parts: list[str]) -> None:
        self._emit(TokenType.NUMBER, " ".join(parts), first, self.tokens[self.index - 1])

    def _literal_text(self) -> str:
        token = self.tokens[self.index]
        text = self._string()
        if "'" in text or "\\" in text:
            raise self._error(f'"{text}" is not a date, a time or an interval', token)
        return f"'{text}'"

    def _interval(self) -> list[str]:
        """Takes the amounts and units after INTERVAL, if there are any."""
        parts: list[str] = []
        while True:
            sign = self.words[self.index] if self.words[self.index] in ("+", "-") else ""
            kind = self._kind(len(sign))
            has_unit = UNIT.fullmatch(self.words[self.index + len(sign) + 1])
            if kind in _STRINGS and not (parts or sign or has_unit):
                return [self._literal_text()]
            if kind not in (*_STRINGS, TokenType.NUMBER) or not has_unit:
                return parts
            self.index += len(sign)
            if kind == TokenType.NUMBER:
                parts.append(sign + self.tokens[self.index].text)
                self.index += 1
            else:
                parts.append(sign + self._literal_text())
            end = end_of_units(self.words, self.index)
            parts += self.words[self.index : end]
            self.index = end

    def _type(self, end: int) -> None:
        if end == self.index:
            raise self._error("syntax error: a type must follow", self.tokens[end - 1])
        first, last = self.tokens[self.index], self.tokens[end - 1]
        if self.words[self.index] in ("VARIANT", "TIME"):
            raise Unsupported(f"a cast to {first.text}", self.locate(first.start, last.end + 1))
        try:
            ddl = _standard_ddl(self.text[first.start : last.end + 1])
        except SdlError as error:
            span = error.span and self.locate(first.start + error.span.start, first.start + error.span.end)
            raise SqlError(error.message.removeprefix("invalid schema: "), span, error.hint) from None
        self._emit(TokenType.STRING, ddl + MARK, first, last)
        self.index = end
