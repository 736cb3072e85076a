"""Prepares sqlglot's tokens so that its parser keeps what the user wrote.

Left alone, it rewrites calls, literals and types for other dialects, and accepts much that Spark
refuses. Here every function name gets a mark that hides it, special call forms become plain ones, a
typed literal becomes one token, and a type becomes a marked string. `parse` takes the marks off.
"""

import re

import msgspec
from sqlglot.tokenizer_core import Token, TokenType

from sdl.source import Locator
from sdl.sql.errors import NotAQuery, Unsupported
from sdl.sql.lexing import vocabulary
from sdl.sql.lexing.clauses import CHECKED_WORDS, Clauses, starts_clause
from sdl.sql.lexing.cursor import STRINGS, Cursor
from sdl.sql.lexing.literals import take_interval, take_string, take_temporal_text, take_type
from sdl.sql.lexing.vocabulary import CONNECTIVES, PLAIN_SYMBOLS, SPECIAL

MARK = "\ud800"
"""Half a surrogate pair, which no valid text holds."""
MAX_NESTING = 100

_PLAIN_SAMPLE = re.compile(r"[^)]+ TABLESAMPLE \( ' (PERCENT|ROWS) \) (?!REPEATABLE)")
_VARIANT_PATH = re.compile(r"(?:(?:\.|(?<=:))[a-zA-Z_]\w*|\[\d+\]|\['[\w .-]+'\])+")
# Looking up a member of an enum takes as long as preparing a plain token.
_VAR, _IDENTIFIER, _NUMBER, _HINT = TokenType.VAR, TokenType.IDENTIFIER, TokenType.NUMBER, TokenType.HINT
_NAMES = {_VAR, _IDENTIFIER}
_BEFORE_NO_LITERAL = {TokenType.ALIAS, TokenType.NUMBER, TokenType.R_PAREN, TokenType.TRUE, TokenType.VAR}
_BEFORE_NO_ITEM = {",", ")", "]", ""}
_NO_CALL = {"", "CASE"}
_ITEMS_NEED_HELP = {"ROLLUP", "CUBE", "PIVOT"}
"""In these lists sqlglot reads a whole expression only after a parenthesis or a plus, which it drops."""


def prepared_tokens(text: str, locate: Locator) -> list[Token]:
    return _Preparer(text, locate).run()


class _Opening(msgspec.Struct):
    """A bracket or CASE that is still open."""

    token: Token
    function: str
    name: Token
    """The token before it."""


class _Preparer(Cursor):
    def __init__(self, text: str, locate: Locator) -> None:
        super().__init__(text, locate)
        self.output: list[Token] = []
        self.open: list[_Opening] = []
        self.function = ""
        """That of the innermost opening."""
        self.wants_operand = True
        self.lambdas = 0
        self.clauses = Clauses()

    def run(self) -> list[Token]:
        tokens, words, output = self.tokens, self.words, self.output
        prefixes = 0
        while word := words[index := self.index]:
            token = tokens[index]
            self.index = index + 1
            if self.function == "STRUCT" and self._is_field_alias(token):
                self._emit(TokenType.ALIAS, "AS", token)
            # The commonest tokens come first. They cannot nest.
            if word == ",":
                self._comma(token)
            elif word in PLAIN_SYMBOLS or (
                word in CONNECTIVES and self.function in _NO_CALL and words[index - 1] != "."
            ):
                output.append(token)
                self.wants_operand = True
            elif token.token_type is _VAR and word not in SPECIAL and words[index + 1] not in {"(", "FROM"}:
                output.append(token)
                self.wants_operand, prefixes = False, 0
            elif word == "'":
                self._quoted(token)
                prefixes = 0
            elif word in {")", "]"}:
                self._closing_bracket(token, word)
                prefixes = 0
            else:
                if word in {"(", "["}:
                    self._opening_bracket(token, word)
                elif word[0].isalnum() or word[0] == "_":
                    self._word(token, word)
                else:
                    self._symbol(token, word)
                prefixes = prefixes + 1 if self.wants_operand and word != "(" else 0
                if len(self.open) + prefixes + self.lambdas > MAX_NESTING:
                    hint = "split it into steps with WITH"
                    raise self.error(f"the SQL nests more than {MAX_NESTING} levels deep", token, hint)
        for opening in self.open:
            if opening.function != "CASE":
                raise self.error(f'"{opening.token.text}" is not closed', opening.token)
        return output

    def _emit(self, kind: TokenType, text: str, first: Token, last: Token | None = None) -> None:
        end = (first if last is None else last).end
        self.output.append(Token(kind, text, first.line, first.col, first.start, end))

    def _name(self, token: Token, text: str) -> None:
        token.token_type, token.text = _VAR, text
        self.output.append(token)

    def _open(self, token: Token, function: str, name: Token) -> None:
        self.open.append(_Opening(token, function, name))
        self.function = function

    def _close(self) -> str:
        closed = self.open.pop()
        self.function = self.open[-1].function if self.open else ""
        return closed.function

    def _quoted(self, token: Token) -> None:
        kind = token.token_type
        if kind is _HINT:
            return
        self.wants_operand = False
        if kind is _IDENTIFIER:
            if self.words[self.index] == "(" and token.text.isalnum():
                self._name(token, token.text + MARK)
            else:
                self.output.append(token)
            return
        written = self.written(token)
        if self.output and self.output[-1].token_type in _BEFORE_NO_LITERAL:
            hint = "`backticks` quote a name" if kind in STRINGS else None
            raise self.error(f"syntax error: {written[:40]} cannot stand here", token, hint)
        if kind in STRINGS:
            self.index -= 1
            self._emit(TokenType.STRING, take_string(self), token, self.tokens[self.index - 1])
        elif written[:2] in {"0x", "0X"}:
            self._name(token, written)
        else:
            # A suffix such as L comes as a cast, at the number's own position.
            while self.words[self.index] and self.tokens[self.index].start == token.start:
                self.index += 1
            token.token_type, token.text = _NUMBER, written
            self.output.append(token)

    def _symbol(self, token: Token, word: str) -> None:
        if word == ";":
            raise NotAQuery("only one query is allowed here", self.span(token), "use WITH for several steps")
        if word == "|>":
            raise Unsupported("the pipe syntax", self.span(token))
        if word == "->":
            self.lambdas += 1
        if word == "::":
            self._emit(TokenType.L_BRACKET, "[", token)
            self._type(ends_call=False)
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
            raise self.error(f'syntax error near "{word}"', token)
        is_star = word == "*" and self.wants_operand
        self.wants_operand = not is_star
        self.output.append(token)

    def _comma(self, token: Token) -> None:
        self.lambdas = 0
        following = self.words[self.index]
        if following in _BEFORE_NO_ITEM or starts_clause(following, self.words[self.index + 1]):
            raise self.error("syntax error: nothing follows this comma", token)
        if self.words[self.index - 2] in ("(", "SELECT"):
            raise self.error("syntax error: nothing comes before this comma", token)
        self.wants_operand = True
        self.output.append(token)
        if self.function in _ITEMS_NEED_HELP:
            self._end_item()
            self._start_item(token)

    def _opening_bracket(self, token: Token, word: str) -> None:
        name = self.output[-1] if self.output else token
        text = name.text.upper()
        is_named = text[-1:] == MARK or self.words[self.index - 2] in _ITEMS_NEED_HELP
        self._open(token, text.removesuffix(MARK) if is_named else "", name)
        self.wants_operand = True
        self.output.append(token)
        if word == "(" and self.function in _ITEMS_NEED_HELP:
            self._start_item(token)

    def _closing_bracket(self, token: Token, word: str) -> None:
        self.wants_operand = False
        self.output.append(token)
        if word == ")" and self.function in _ITEMS_NEED_HELP:
            self._end_item()
        while self.open and self._close() == "CASE":
            pass

    def _start_item(self, token: Token) -> None:
        if self.function == "PIVOT":
            self._emit(TokenType.PLUS, "+", token)
        else:
            self._emit(TokenType.L_PAREN, "(", token)

    def _end_item(self) -> None:
        """Ahead of the comma or parenthesis that was just put out."""
        if self.function != "PIVOT":
            separator = self.output.pop()
            self._emit(TokenType.R_PAREN, ")", separator)
            self.output.append(separator)

    def _variant_path(self, colon: Token) -> None:
        """`v:a.b[0]` becomes a subscript that holds the path, which starts with `$` as no type does."""
        written = _VARIANT_PATH.match(self.text, colon.end + 1)
        if not written:
            hint = "write it like v:items[0].id, or use variant_get"
            raise Unsupported("this path into a variant", self.span(colon), hint)
        while self.kind() and self.tokens[self.index].start < written.end():
            self.index += 1
        path = written[0] if written[0].startswith("[") else f".{written[0]}"
        self._emit(TokenType.L_BRACKET, "[", colon)
        self._emit(TokenType.STRING, f"${path}{MARK}", colon, self.tokens[self.index - 1])
        self._emit(TokenType.R_BRACKET, "]", colon)

    def _word(self, token: Token, word: str) -> None:
        function, following = self.function, self.words[self.index]
        wanted_operand, self.wants_operand = self.wants_operand, False
        if self.words[self.index - 2] == "." and following != "(":
            self._name(token, self.written(token))
        elif word in vocabulary.NEVER_NAMES and function in _NO_CALL:
            self._keyword_or_name(token, word, wanted_operand)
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
            self._type(ends_call=True)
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
        elif word in vocabulary.TYPED_LITERALS and self.kind() in STRINGS:
            self._typed_literal(token, [word, take_temporal_text(self)])
        elif word == "INTERVAL" and (parts := take_interval(self)):
            self._typed_literal(token, [word, *parts])
        elif following == "(" and self._is_call(word, wanted_operand):
            self._name(token, self.written(token) + MARK)
        elif self._is_plain_name(word, wanted_operand):
            self._name(token, token.text + MARK)
        else:
            self._keyword_or_name(token, word, wanted_operand)

    def _starts_query(self) -> bool:
        """Whether the TABLE just taken is the query `TABLE name`."""
        before = self.words[self.index - 2]
        is_first = before in vocabulary.BEFORE_QUERY or (before == ")" and self.words[0] == "WITH")
        return is_first and self.kind() in _NAMES

    def _is_one_name(self) -> bool:
        """Whether `('name')` follows, and no call."""
        is_text = self.kind(1) == TokenType.STRING and self.words[self.index + 2] == ")"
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

    def _keyword_or_name(self, token: Token, word: str, wanted_operand: bool) -> None:
        if word == "FOR" and self.function == "PIVOT" and self.words[self.index - 2] in (")", "'"):
            self._end_pivot_aggregate(token)
        is_by = word[-3:] == " BY"
        if is_by or word in CHECKED_WORDS:
            ahead, query = (
                self.words[self.index : self.index + 2],
                self.open[-1].token.start if self.open else -1,
            )
            if mistake := self.clauses.mistake(word, ahead, query, wanted_operand):
                raise self.error(mistake, token)
        if word == "TABLESAMPLE":
            around = " ".join(self.words[self.index - 2 : self.index + 5])
            if not _PLAIN_SAMPLE.match(around) or self.kind(1) != TokenType.NUMBER:
                hint = "write a table's name, and TABLESAMPLE (10 PERCENT) or TABLESAMPLE (10 ROWS)"
                raise Unsupported("this form of TABLESAMPLE", self.span(token), hint)
        if word == "CASE":
            self._open(token, word, token)
        elif word == "END" and self.function == "CASE" and not wanted_operand:
            self._close()
        if word == "NOT":
            self.wants_operand = wanted_operand
        else:
            self.wants_operand = is_by or word in vocabulary.SYNTAX_WORDS or word in vocabulary.MATCH_WORDS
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

    def _type(self, ends_call: bool) -> None:
        start, ddl = self.index, take_type(self, ends_call)
        self._emit(TokenType.STRING, ddl + MARK, self.tokens[start], self.tokens[self.index - 1])
