"""The `--feed-sel` grammar: `term[,term...]`, with `term = [op][prefix:]regex`."""

import re
from collections.abc import Callable, Collection

from sdl.actions.base import Action
from sdl.config.diagnostics import ConfigError, ConfigWarning
from sdl.errors import SdlError, did_you_mean
from sdl.logs import log
from sdl.run.dag import Dag

Matcher = Callable[[str | None], bool]

_TERM = re.compile(r"([|&-]?)(?:([A-Za-z]+):)?(.*)", re.DOTALL)
_SEPARATOR = re.compile(r",(?![0-9]*\})")
"""A comma, but not that of a repetition such as `{1,3}`."""


def _where(dag: Dag, test: Callable[[Action], bool]) -> set[str]:
    return {id for id, action in dag.actions.items() if test(action)}


_PREFIXES: dict[str, Callable[[Dag, Matcher], set[str]]] = {
    "feeds": lambda dag, matches: _where(dag, lambda a: matches(a.metadata.feed)),
    "names": lambda dag, matches: _where(dag, lambda a: matches(a.metadata.name)),
    "ids": lambda dag, matches: set(filter(matches, dag.actions)),
    "layers": lambda dag, matches: _where(
        dag, lambda a: all(matches(o.target.metadata.layer) for o in a.outputs)
    ),
    "startFromActionIds": lambda dag, matches: dag.with_downstream(filter(matches, dag.actions)),
    "endWithActionIds": lambda dag, matches: dag.with_upstream(filter(matches, dag.actions)),
    "startFromDataObjectIds": lambda dag, matches: dag.with_downstream(
        _where(dag, lambda a: any(matches(input.id) for input in a.inputs))
    ),
    "endWithDataObjectIds": lambda dag, matches: dag.with_upstream(
        _where(dag, lambda a: any(matches(output.id) for output in a.all_outputs))
    ),
}


def select(dag: Dag, selector: str) -> Dag:
    try:
        selected, warnings = selection(dag, selector)
    except SdlError as error:
        raise ConfigError([error]) from error
    for warning in warnings:
        log.warning("%s", warning)
    return selected


def selection(dag: Dag, selector: str) -> tuple[Dag, list[ConfigWarning]]:
    selected: set[str] = set()
    idle = []
    for term in _SEPARATOR.split(selector):
        operator, prefix, pattern = _TERM.findall(term.strip())[0]
        matched = _rule(prefix or "feeds")(dag, _matcher(pattern))
        idle += [] if matched else [term]
        if operator == "&":
            selected &= matched
        elif operator == "-":
            selected -= matched
        else:
            selected |= matched
    if not selected:
        raise SdlError(
            f'the selector "{selector}" matches no action', hint=_choices(dag.actions.values(), selector)
        )
    return Dag(action for id, action in dag.actions.items() if id in selected), [
        ConfigWarning(
            f'"{term}" in the selector matches no action', hint=_choices(dag.actions.values(), term)
        )
        for term in idle
    ]


def _rule(prefix: str) -> Callable[[Dag, Matcher], set[str]]:
    for name, rule in _PREFIXES.items():
        if name.lower() == prefix.lower():
            return rule
    hint = did_you_mean(prefix, _PREFIXES) or f"the prefixes are {', '.join(_PREFIXES)}"
    raise SdlError(f'unknown prefix "{prefix}" in the selector', hint=hint)


def _matcher(pattern: str) -> Matcher:
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except (re.error, RecursionError, OverflowError) as error:
        hint = "to match anything, write .*" if "*" in pattern else None
        raise SdlError(f'"{pattern}" in the selector is no regular expression: {error}', hint=hint) from error
    return lambda value: value is not None and compiled.fullmatch(value) is not None


def _choices(actions: Collection[Action], selector: str) -> str:
    feeds = sorted({action.metadata.feed for action in actions if action.metadata.feed})
    if any(action.id == selector for action in actions):
        return f"to select that action, write ids:{selector}; the feeds are {', '.join(feeds) or 'none'}"
    if not feeds:
        return "no action has a metadata.feed; select by ID with ids:<regex>"
    return f"{did_you_mean(selector, feeds) or ''} the feeds are {', '.join(feeds)}".strip()
