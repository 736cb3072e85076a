"""Text with `%{fact}` tokens."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from sdl.config.model import Text
from sdl.errors import SdlError, did_you_mean
from sdl.handlers.base import Occasion
from sdl.handlers.facts import FACT_NAMES, IDENTITY_NAMES

_TOKEN = re.compile(r"%\{([^{}]*)\}")
_OF_ACTION = re.compile(r"actions\.([^.]+)\.(.+)")
_SUMMARY = "summary"
_MOST_SUMMARY_LINES = 50


def token_problems(template: Text, parameters: Collection[str]) -> Iterator[SdlError]:
    for token in _TOKEN.finditer(template):
        of_action = _OF_ACTION.fullmatch(token[1])
        name = of_action[2] if of_action else token[1]
        known = FACT_NAMES if of_action else (*FACT_NAMES, *IDENTITY_NAMES, _SUMMARY, *parameters)
        if name not in known and not name.startswith("metrics."):
            hint = did_you_mean(name, known) or f"there are {', '.join(known)} and metrics.<name>"
            yield SdlError(f"unknown token {token[0]}", template.locate(*token.span()), hint)


def named_actions(template: Text) -> Iterator[Text]:
    for token in _TOKEN.finditer(template):
        if of_action := _OF_ACTION.fullmatch(token[1]):
            yield Text(of_action[1], template.locate(*token.span()))


def fill(template: str, occasion: Occasion) -> str:
    """A fact that the occasion lacks is empty. Values are not searched for tokens."""
    own = cache(occasion.texts)

    def value(token: re.Match[str]) -> str:
        if token[1] == _SUMMARY and _SUMMARY not in own():
            return _summary(occasion)
        if of_action := _OF_ACTION.fullmatch(token[1]):
            facts = occasion.actions.get(of_action[1])
            return facts.texts().get(of_action[2], "") if facts else ""
        return own().get(token[1], "")

    return _TOKEN.sub(value, template)


def _summary(occasion: Occasion) -> str:
    """A line for each action, the failed ones first."""
    actions = sorted(occasion.actions.values(), key=lambda facts: facts.status != "FAILED")
    lines = [
        f"{facts.status} {facts.component}"
        + ("" if facts.row_count is None else f", {facts.row_count:,} rows")
        for facts in actions[:_MOST_SUMMARY_LINES]
    ]
    more = len(actions) - len(lines)
    return "\n".join([*lines, f"and {more:,} more"] if more else lines)
