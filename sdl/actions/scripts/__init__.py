"""An action that runs programs, and the kinds of script."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

from sdl.actions.base import Action, Feeds
from sdl.actions.subfeed import Forecast, SubFeed
from sdl.config import masking, secrets
from sdl.config.catalog import Catalog
from sdl.config.diagnostics import ConfigWarning
from sdl.config.model import ConfigObject, Parsed, Ref, Text
from sdl.config.user_code import PythonObject, UserCode
from sdl.context import Context
from sdl.dataobjects.base import DataObject, FrameSource, SaveMode, Writable
from sdl.errors import SdlError
from sdl.storage.partitions import Partitions, as_texts, restrict

Parameters = Mapping[str, str]
_SHELL_OPERATOR = r"\|\|?|&&?|;|<|[12]?>.*"
_USE_A_SHELL = "no shell runs the command; put it in a script, or write sh -c '... \"$1\"' sh"


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    return list(lexer)


class Command(Parsed):
    def __init__(self, text: Text) -> None:
        self.text = text
        try:
            self.words = secrets.split_around_secrets(text, _words)
        except ValueError as error:
            raise SdlError("a quote in the command is not closed", text.span) from error
        if not self.words:
            raise SdlError("the command is empty", text.span)

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        return cls(text)


class Script(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog("Script", "sdl.scripts", {"CmdScript": "sdl.actions.scripts"})

    name: str | None = None
    """Stands before its lines in the log."""
    description: str | None = None
    """What it does."""

    def prepare(self) -> None:
        """Runs nothing."""

    def run(self, context: Context, label: str, parameters: Parameters, partitions: Partitions) -> str:
        """Gives the last line of its output."""
        raise NotImplementedError


class CmdScript(Script, frozen=True, kw_only=True):
    """A program, which is run in the working directory and without a shell."""

    linux_cmd: Command
    """The program and its arguments, split at white space outside quotes. The values of the parameters whose
    names start with `param` follow, sorted by name."""
    win_cmd: str | None = None
    """Has no effect, since scripts do not run on Windows."""

    def problems(self) -> Iterator[SdlError]:
        text = self.linux_cmd.text
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "x", masking.mask(text))
        if sign := next((word for word in unquoted.split() if re.fullmatch(_SHELL_OPERATOR, word)), None):
            yield ConfigWarning(f'"{sign}" is passed to the program as an argument', text.span, _USE_A_SHELL)

    def prepare(self) -> None:
        program, span = self.linux_cmd.words[0], self.linux_cmd.text.span
        if os.name != "posix":
            raise SdlError("scripts run on Linux and macOS only", span)
        if shutil.which(program):
            return
        if not os.path.isfile(program):
            hint = "a name is looked up in PATH, and a relative path starts in the working directory"
            raise SdlError(f'program "{program}" not found', span, hint)
        hint = "run chmod +x on it, or name its interpreter first" if "/" in program else f"write ./{program}"
        raise SdlError(f'"{program}" cannot be run', span, hint)

    def run(self, context: Context, label: str, parameters: Parameters, partitions: Partitions) -> str:
        from sdl.actions.scripts.process import run_program

        values = [value for name, value in sorted(parameters.items()) if name.startswith("param")]
        variables = {
            "SDL_RUN_ID": str(context.run.run_id),
            "SDL_PARTITION_VALUES": json.dumps(as_texts(partitions)),
            **{"SDL_PARAM_" + re.sub(r"\W", "_", key): text for key, text in context.run.parameters.items()},
        }
        name = self.name or os.path.basename(self.linux_cmd.words[0])
        try:
            return run_program(context, [*self.linux_cmd.words, *values], variables, label, name)
        except SdlError as error:
            error.span = self.linux_cmd.text.span
            raise


class CustomScriptAction(Action, frozen=True, kw_only=True):
    """Runs scripts in exec: after the writers of its inputs, and before the readers of its outputs."""

    writes_outputs: ClassVar[bool] = False

    input_ids: tuple[Ref[DataObject], ...]
    """They only order the actions; nothing is read."""
    output_ids: tuple[Ref[DataObject], ...]
    """The objects that the scripts fill, or that just order the actions. One with a method
    `notify(parameters, partition_values)` is told the last parameters."""
    scripts: tuple[Script, ...] = ()
    """Run in this order. The `name=value` words in the last line of each one's output replace the
    parameters, which pass on to the next script, also in a later action."""

    @property
    def inputs(self) -> Sequence[Ref[DataObject]]:
        return self.input_ids

    @property
    def outputs(self) -> Sequence[Ref[Writable]]:
        return cast(Sequence[Ref[Writable]], self.output_ids)

    def save_mode(self, output: Writable) -> SaveMode:
        """As after an Append, a run that has got past a script is resumed and not repeated."""
        return "Append"

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        for attribute, key in (
            ("execution_mode", "executionMode"),
            ("metrics_fail_condition", "metricsFailCondition"),
        ):
            if self.is_given(attribute):
                hint = "an executionCondition decides whether it runs, and the exit status whether it fails"
                yield SdlError(f"a script action has no {key}", self.span_of(attribute), hint)

    def prepare(self, context: Context) -> None:
        for script in self.scripts:
            script.prepare()

    def _partitions(self, feeds: Feeds) -> Partitions:
        return next((feed.partitions for feed in feeds.values() if feed.partitions), ())

    def _passed_on(self, feeds: Feeds, output: DataObject, **more: Any) -> SubFeed:
        return SubFeed(partitions=restrict(self._partitions(feeds), output.partition_columns), **more)

    def init(self, context: Context, feeds: Feeds) -> Feeds:
        def forecast(output: DataObject) -> Forecast:
            return Forecast(output.assumed_schema if isinstance(output, FrameSource) else lambda: None)

        undecided = any(feed.undecided for feed in feeds.values())
        return {
            r.target.id: self._passed_on(feeds, r.target, forecast=forecast(r.target), undecided=undecided)
            for r in self.output_ids
        }

    def run(self, context: Context, feeds: Feeds) -> Feeds:
        partitions = self._partitions(feeds)
        parameters = {name: value for feed in feeds.values() for name, value in feed.parameters.items()}
        lost = [name for name, value in parameters.items() if masking.MASK in value]
        if lost and context.run.attempt_id > 1:
            message = f'the parameter "{lost[0]}" holds a secret, which the earlier attempt could not store'
            raise SdlError(message, hint="--fresh starts over")
        for script in self.scripts:
            words = script.run(context, self.label, parameters, partitions).split()
            parameters = {
                name: value for name, is_pair, value in (w.partition("=") for w in words) if is_pair
            }
        for output in (reference.target for reference in self.output_ids):
            if notify := getattr(output, "notify", None):
                with output.blamed(), PythonObject.of_class(type(output), output.origin.span).running():
                    context.cancelled.call(notify, dict(parameters), list(as_texts(partitions)))
            self.require_fresh(context, output)
        return {r.target.id: self._passed_on(feeds, r.target, parameters=parameters) for r in self.output_ids}
