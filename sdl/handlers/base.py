"""A handler, and a call of one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Entity, Metadata, Ref, Text
from sdl.errors import SdlError, did_you_mean
from sdl.handlers.facts import FACT_NAMES, IDENTITY_NAMES, Facts, RunIdentity


class Occasion(NamedTuple):
    """The outcome that a handler is called for."""

    facts: Facts
    run: RunIdentity
    actions: Mapping[str, Facts]
    """Of the run's actions that have ended by now."""
    parameters: Mapping[str, str]

    def texts(self) -> dict[str, str]:
        return {**self.run.texts(), **self.facts.texts(), **self.parameters}


class Handler(Entity, frozen=True, kw_only=True):
    kind: ClassVar[str] = "Handler"
    capability: ClassVar[str] = "a handler"
    catalog: ClassVar[Catalog | None] = Catalog(
        "Handler",
        "sdl.handlers",
        {
            "ChatAlert": "sdl.handlers.chat",
            "CleanUp": "sdl.run.watch.clean_up",
            "EmailAlert": "sdl.handlers.mail",
            "SnsAlert": "sdl.handlers.sns",
            "WebhookAlert": "sdl.handlers.webhook",
        },
    )

    metadata: Metadata = Metadata()
    """Describes the handler."""
    parameters: Mapping[str, Text] = {}
    """Its parameters, each with the value that holds unless a call gives another."""

    def problems(self) -> Iterator[SdlError]:
        for name, value in self.parameters.items():
            if name in (*FACT_NAMES, *IDENTITY_NAMES):
                yield SdlError(f'the parameter "{name}" would hide the fact of that name', value.span)

    def prepare(self) -> None:
        """Before each run that could call it: raises if it cannot work here. Sends nothing."""

    def handle(self, occasion: Occasion) -> None:
        raise NotImplementedError


class HandlerCall(ConfigObject, frozen=True, kw_only=True):
    """Calls a handler. Its ID alone will do in place of the block."""

    shorthand: ClassVar[str | None] = "id"

    id: Ref[Handler]
    """An entry of the section `handlers`."""
    parameters: Mapping[str, Text] = {}
    """Values for the parameters that the handler declares."""

    def values_for(self, handler: Handler) -> dict[str, str]:
        return {str(name): str(value) for name, value in {**handler.parameters, **self.parameters}.items()}

    def parameter_problems(self) -> Iterator[SdlError]:
        declared = self.id.target.parameters
        for name, value in self.parameters.items():
            if name not in declared:
                hint = did_you_mean(name, declared) or f"declare it there, as parameters.{name} = <default>"
                span = name.span if isinstance(name, Text) else value.span
                yield SdlError(f'{self.id.target.label} has no parameter "{name}"', span, hint)
