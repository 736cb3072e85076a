"""The problems of a config, for people and for CI systems."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sdl import __version__
from sdl.config.diagnostics import as_dict, render, severity
from sdl.errors import SdlError


def _in_repository(file: str) -> str:
    """CI systems want paths relative to the checkout, which is the working directory."""
    path = Path(os.path.abspath(file))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _full_message(finding: dict[str, Any]) -> str:
    return "\n".join(filter(None, (finding["message"], finding["hint"])))


def _text(problems: Sequence[SdlError]) -> str:
    counts = Counter(map(severity, problems))
    summary = ", ".join(f"{count} {kind}{'s' if count > 1 else ''}" for kind, count in sorted(counts.items()))
    return "".join(f"{line}\n" for line in (*map(render, problems), summary or "The config is valid."))


def _json(problems: Sequence[SdlError]) -> str:
    return json.dumps([as_dict(problem) for problem in problems], indent=2) + "\n"


def _github(problems: Sequence[SdlError]) -> str:
    def escaped(text: str, special: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in "%\r\n" + special else char for char in text)

    lines = []
    for finding in map(as_dict, problems):
        place = ""
        if finding["file"]:
            file = escaped(_in_repository(finding["file"]), ":,")
            place = f" file={file},line={finding['line']},col={finding['column']}"
        lines.append(f"::{finding['severity']}{place}::{escaped(_full_message(finding))}\n")
    return "".join(lines)


def _sarif(problems: Sequence[SdlError]) -> str:
    results = []
    for finding in map(as_dict, problems):
        result = {
            "ruleId": "config",
            "level": finding["severity"],
            "message": {"text": _full_message(finding)},
        }
        if finding["file"]:
            region = {"startLine": finding["line"], "startColumn": finding["column"]}
            region |= {key: finding[key] for key in ("endLine", "endColumn")}
            artifact = {"uri": quote(_in_repository(finding["file"]))}
            result["locations"] = [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]
        results.append(result)
    rule = {"id": "config", "shortDescription": {"text": "A mistake in an sdl config"}}
    tool = {"driver": {"name": "sdl", "version": __version__, "rules": [rule]}}
    report = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": tool, "columnKind": "unicodeCodePoints", "results": results}],
    }
    return json.dumps(report, indent=2) + "\n"


FORMATS: dict[str, Callable[[Sequence[SdlError]], str]] = {
    "text": _text,
    "json": _json,
    "github": _github,
    "sarif": _sarif,
}
