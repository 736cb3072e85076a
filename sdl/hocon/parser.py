"""HOCON text to a tree that may still hold substitutions. Reading goes on after an error."""

from collections.abc import Callable

from sdl.hocon import recovery, tokens
from sdl.hocon.combine import (
    Blank,
    Concatenation,
    Deferred,
    KeyPath,
    Substitution,
    concatenate,
    merge,
    nest,
)
from sdl.hocon.errors import MAX_DEPTH, MAX_ERRORS, HoconError, LimitError, too_deep
from sdl.hocon.includes import Include, read_include
from sdl.hocon.recovery import Repairs
from sdl.hocon.tokens import (
    ARRAY,
    CLOSING_BRACE,
    COMMA,
    END,
    FIELD,
    KEY,
    OBJECT,
    QUOTED,
    QUOTED_VALUE,
    SIMPLE_SUBSTITUTION,
    SUBSTITUTION,
    TOKEN,
    WORD,
    WORD_VALUE,
    next_token,
    skip_gap,
    unquoted,
)
from sdl.hocon.values import Array, Invalid, Object, Place, Scalar, Value
from sdl.source import Source, Span

_NO_BRACE = -1


class Parser:
    """Reads one text, once. Each method takes the position to start at and returns where it stopped."""

    takes_shortcuts = True
    """If not, every field goes through `_member`."""

    def __init__(
        self,
        source: Source,
        include: Callable[[Include, KeyPath, int], list[Object]],
        prefix: KeyPath,
        depth: int,
        repairs: Repairs | None = None,
    ) -> None:
        self.errors: list[HoconError] = []
        self.lost_keys = False
        """Whether an error may have dropped or misplaced a key."""
        self.sure_errors = 0
        """How many errors there were up to the first that lost keys."""
        self.needed = Repairs()
        """The brackets that did not pair up."""
        self._source = source
        self._text = source.text
        self._include = include
        self._prefix = prefix
        self._depth = depth
        self._repairs = repairs
        self._path: list[str] = []
        self._open_lists = 0
        self._last_error_end = -1

    def parse(self) -> Object:
        start = skip_gap(self._text, 0)
        if self._text.startswith("[", start):
            raise HoconError("a config holds keys and values, not a list", self._span(start))
        if not self._text.startswith("{", start):
            return self._object(_NO_BRACE)[0]
        root, end = self._object(start)
        end = skip_gap(self._text, end)
        if end < len(self._text):
            self.needed.surplus += 1
            self._report_bracket("text follows the brace that closes the whole file", end)
        return root

    def accept(self) -> None:
        """Called on the reading that counts, as a broken text is read twice."""

    def _object(self, opening: int) -> tuple[Object, int]:
        source, text, path, repairs = self._source, self._text, self._path, self._repairs
        fields: dict[str, Value] = {}
        places: dict[str, Place] = {}
        repeated: dict[str, list[Value]] = {}
        pending = False
        position = opening + 1
        self._descend(1, opening)
        match_field, takes_shortcuts = FIELD.match, self.takes_shortcuts
        while True:
            found = match_field(text, position)
            assert found
            kind = found.lastindex
            if found[COMMA] and position == opening + 1:
                self._report(HoconError("a comma comes before the first key", self._span(found.start(COMMA))))
            if repairs and opening != _NO_BRACE:
                start = skip_gap(text, max(position, found.start(COMMA) + 1))
                if repairs.ends_block(text, opening, start):
                    self._report_unclosed(opening)
                    break
                if repairs.is_surplus(text, opening, start):
                    position = self._skip_surplus(start)
                    continue

            value: Value
            is_usual = kind is not None and KEY <= kind <= WORD_VALUE
            if kind and is_usual and takes_shortcuts:
                key = found[KEY]
                key_start, key_end = found.span(KEY)
                place = (source, key_start, key_end)
                position = found.end()
                if "." in key:
                    keys, key_places = tokens.split_simple_path(source, key, key_start)
                    value_start = position if kind == KEY else found.start(kind)
                    value, position = self._value_at_path(keys, key_places, value_start)
                    value = nest(keys[1:], key_places[1:], value)
                    key, place = keys[0], key_places[0]
                elif kind == WORD_VALUE:
                    value = unquoted(found[kind], (source, found.start(kind), position))
                elif kind == QUOTED_VALUE:
                    value = Scalar(found[kind][1:-1], (source, found.start(kind), position))
                else:
                    path.append(key)
                    value, position = self._field_value(place, position)
                    path.pop()
                if value.pending:
                    pending = True
                if key in fields:
                    repeated.setdefault(key, [fields[key]]).append(value)
                fields[key] = value
                places[key] = place
                continue
            if kind == CLOSING_BRACE and opening != _NO_BRACE:
                position = found.end()
                break

            if is_usual:
                start = found.start(KEY)
            else:
                start = found.start(kind) if kind == CLOSING_BRACE else skip_gap(text, found.end())
            if start == len(text) or text[start] in "}]":
                position, closed = self._close(opening, start)
                if closed:
                    break
                continue
            if text[start] == "," and not found[COMMA] and position > opening + 1:
                position = start
                continue
            members, position = self._member(start)
            for member in members:
                pending = pending or member.pending
                places.update(member.key_places)
                for key, value in member.fields.items():
                    if key in fields:
                        repeated.setdefault(key, [fields[key]]).append(value)
                    fields[key] = value

        for key, values in repeated.items():
            fields[key] = merge(values)
        self._depth -= 1
        return Object(fields, places, (source, max(opening, 0), position), pending), position

    def _member(self, start: int) -> tuple[list[Object], int]:
        """An include or a field of any spelling, as the objects to merge in."""
        text = self._text
        try:
            kind, _, end = next_token(text, start)
            if kind == WORD and text[start:end] == "include":
                return self._include_statement(start, end)
            keys, places, end = tokens.read_path(self._source, start)
            separator = skip_gap(text, end)
            if not keys or not text.startswith(("=", ":", "{", "+="), separator):
                raise recovery.bad_key(self._source, start, end)
        except LimitError:
            raise
        except HoconError as error:
            end = recovery.end_of_broken_text(text, start) if text[start] != "," else start + 1
            self._report_skipped(error, start, end, may_follow=True)
            self.lost_keys = True
            return [], end
        if text[separator] == "+":
            value, end = self._appended_value(keys, places, separator)
        else:
            value, end = self._value_at_path(keys, places, separator + (text[separator] != "{"))
        return [nest(keys, places, value)], end

    def _include_statement(self, start: int, keyword_end: int) -> tuple[list[Object], int]:
        include = read_include(self._source, start, keyword_end)
        included = self._include(include, (*self._prefix, *self._path), self._depth)
        if self._open_lists and any(root.pending for root in included):
            raise HoconError("a file that is included inside a list cannot hold substitutions", include.span)
        return included, include.span.end

    def _appended_value(self, keys: list[str], places: list[Place], operator: int) -> tuple[Value, int]:
        """`a += b` means `a = ${?a} [b]`."""
        in_list = self._open_lists
        self._open_lists += 1
        item, end = self._value_at_path(keys, places, operator + 2)
        self._open_lists -= 1
        place = (self._source, operator, end)
        earlier = Substitution((*self._path, *keys), True, self._prefix, place)
        value: Value = Concatenation([earlier, Array([item], place, item.pending)], place)
        if in_list:
            hint = "write the whole list with ="
            self._report(HoconError("+= cannot be used inside a list", self._span(operator, 2), hint))
            value = Invalid(place)
        return value, end

    def _value_at_path(self, keys: list[str], places: list[Place], position: int) -> tuple[Value, int]:
        self._descend(len(keys) - 1, places[0][1])
        self._path += keys
        value, end = self._field_value(places[-1], position)
        del self._path[-len(keys) :]
        self._depth -= len(keys) - 1
        return value, end

    def _field_value(self, key: Place, position: int) -> tuple[Value, int]:
        value, end = self._value(position)
        if value is None:
            start = skip_gap(self._text, position)
            if not recovery.starts_field(self._text, start):
                value, end = self._value(start)
        if value is None:
            self._report(HoconError("this key has no value", Span(*key), 'write "" for an empty text'))
            return Invalid(key), position
        return value, end

    def _array(self, opening: int) -> tuple[Array, int]:
        text, repairs = self._text, self._repairs
        items: list[Value] = []
        pending = comma_allowed = False
        position = opening + 1
        self._descend(1, opening)
        self._open_lists += 1
        while True:
            start = skip_gap(text, position)
            character = text[start : start + 1]
            if repairs and repairs.ends_block(text, opening, start):
                self._report_unclosed(opening)
                break
            if repairs and character == "}" and repairs.is_surplus(text, opening, start):
                position = self._skip_surplus(start)
            elif character == ",":
                if not comma_allowed:
                    self._report(HoconError("this comma follows no value", self._span(start), "remove it"))
                position, comma_allowed = start + 1, False
            elif character in "]}":
                position, closed = self._close(opening, start)
                if closed:
                    break
            else:
                item, position = self._value(start)
                assert item
                items.append(item)
                pending = pending or item.pending
                comma_allowed = True
        self._open_lists -= 1
        self._depth -= 1
        return Array(items, (self._source, opening, position), pending), position

    def _value(self, position: int) -> tuple[Value | None, int]:
        """All that stands side by side up to a comma, a closing bracket or the end of the line."""
        source, text = self._source, self._text
        pieces: list[Value] = []
        first = position
        deferred = has_text = has_block = False
        piece: Value
        try:
            while True:
                token = TOKEN.match(text, position)
                assert token
                kind = token.lastindex or END
                if kind == END:
                    break
                start, end = token.span(kind)
                if not pieces:
                    first = start
                elif start > position and kind < OBJECT:
                    pieces.append(Blank(text[position:start], (source, position, start)))
                position = start
                if kind <= QUOTED and not has_block:
                    has_text = True
                    if kind == WORD:
                        piece = unquoted(token[kind], (source, start, end))
                    elif self._repairs and kind < QUOTED and self._repairs.lacks_end(text, end):
                        raise recovery.bad_string(source, start)
                    else:
                        piece = tokens.quoted(source, kind, start, end)
                elif kind == SIMPLE_SUBSTITUTION:
                    optional = text[start + 2] == "?"
                    path = tuple(text[start + 2 + optional : end - 1].split("."))
                    piece, deferred = Substitution(path, optional, self._prefix, (source, start, end)), True
                elif kind == SUBSTITUTION:
                    (piece, end), deferred = self._substitution(start, end), True
                elif OBJECT <= kind <= ARRAY and not has_text:
                    has_block = True
                    piece, end = self._object(start) if kind == OBJECT else self._array(start)
                else:
                    raise recovery.bad_piece(source, first, start, has_block)
                pieces.append(piece)
                position = end
            if len(pieces) <= 1:
                return pieces[0] if pieces else None, position
            place = (source, first, position)
            return Concatenation(pieces, place) if deferred else concatenate(pieces, place), position
        except LimitError:
            raise
        except HoconError as error:
            return self._broken_value(error, first, position, pieces)

    def _substitution(self, start: int, position: int) -> tuple[Substitution, int]:
        keys, _, end = tokens.read_path(self._source, position)
        _, closing, end = next_token(self._text, end)
        if not keys or not self._text.startswith("}", closing):
            hint = "write ${path.to.key}; for a default, set the key first and then to ${?NAME}"
            raise HoconError("this ${ is not followed by a path and }", self._span(start, 2), hint)
        optional = self._text[position - 1] == "?"
        return Substitution(tuple(keys), optional, self._prefix, (self._source, start, end + 1)), end + 1

    def _broken_value(self, error: HoconError, start: int, stop: int, read: list[Value]) -> tuple[Value, int]:
        text = self._text
        at_quote = error.span is not None and error.span.start == stop and text.startswith('"', stop)
        if at_quote:
            end = recovery.end_of_unclosed_string(text, stop)
        else:
            end = recovery.end_of_broken_text(text, stop)
        self._report_skipped(
            error, start, end, may_follow=text.startswith("=", stop) and self._open_lists > 0
        )
        self.lost_keys |= any(mark in text[stop:end] for mark in "=\n") or not read
        if read and not isinstance(read[0], Scalar | Deferred) and stop < end:
            return read[0], end
        return Invalid((self._source, start, end)), end

    def _close(self, opening: int, position: int) -> tuple[int, bool]:
        """Handles a closing bracket or the end of the text. Tells whether that ends the block."""
        found = self._text[position : position + 1]
        if opening == _NO_BRACE:
            ends = not found
        elif self._text[opening] + found in ("{}", "[]"):
            return position + 1, True
        elif ends := found != "]" or self._open_lists > 0:
            self.needed.missing += 1
            self._report_unclosed(opening)
        if ends:
            return position, True
        self.needed.surplus += 1
        return self._skip_surplus(position), False

    def _skip_surplus(self, position: int) -> int:
        self._report_bracket(f"this '{self._text[position]}' closes nothing", position)
        return position + 1

    def _report_unclosed(self, opening: int) -> None:
        self._report_bracket(f"this '{self._text[opening]}' is never closed", opening)

    def _report_bracket(self, message: str, position: int) -> None:
        """Once keys are lost, brackets that do not pair up are most likely a consequence."""
        if not self.lost_keys:
            self._report(HoconError(message, self._span(position), "check the brackets from here on"))
        self.lost_keys = True

    def _report_skipped(self, error: HoconError, start: int, end: int, may_follow: bool) -> None:
        """Broken lines in a row can be one mistake, such as text that lacks its quotes."""
        previous, self._last_error_end = self._last_error_end, end
        if not may_follow or previous < 0 or self._text[previous:start].strip(" \t\r\n,"):
            self._report(error)

    def _report(self, error: HoconError) -> None:
        self.errors.append(error)
        self.sure_errors += not self.lost_keys
        if len(self.errors) >= MAX_ERRORS:
            raise LimitError(f"reading stops after {MAX_ERRORS} errors", error.span)

    def _descend(self, levels: int, position: int) -> None:
        self._depth += levels
        if self._depth > MAX_DEPTH:
            raise too_deep(self._span(max(position, 0)))

    def _span(self, start: int, length: int = 1) -> Span:
        return Span(self._source, start, start + length)
