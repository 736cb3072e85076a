"""Whether a server's key is the one that a `known_hosts` file expects."""

import hmac
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from sdl.errors import SdlError

DEFAULT_FILES = ("~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts")


class _Entry(NamedTuple):
    place: str
    marker: str
    key_type: str
    key: str


def _fits(pattern: str, name: str) -> bool:
    if pattern.startswith("|1|"):
        salt, _, digest = pattern.removeprefix("|1|").partition("|")
        try:
            return hmac.digest(b64decode(salt), name.encode(), "sha1") == b64decode(digest)
        except ValueError:
            return False
    return bool(re.fullmatch(re.escape(pattern.lower()).replace(r"\*", ".*").replace(r"\?", "."), name))


def _entries(file: Path, name: str) -> Iterator[_Entry]:
    """paramiko's reader knows no wildcards, and fails on a file that has a line with a marker."""
    lines = file.read_text("utf-8-sig", errors="replace").splitlines() if file.is_file() else []
    for number, line in enumerate(lines, 1):
        fields = line.split()
        marker = fields.pop(0) if fields and fields[0].startswith("@") else ""
        if len(fields) >= 3 and not fields[0].startswith("#"):
            fitting = [pattern for pattern in fields[0].split(",") if _fits(pattern.lstrip("!"), name)]
            if fitting and not any(pattern.startswith("!") for pattern in fitting):
                yield _Entry(f"{file}:{number}", marker, fields[1], fields[2])


class KnownKeys:
    """Those of one server."""

    def __init__(self, files: Sequence[Path], host: str, port: int) -> None:
        self._name = host.lower() if port == 22 else f"[{host.lower()}]:{port}"
        self._first_file = files[0]
        entries = [entry for file in files for entry in _entries(file, self._name)]
        self._trusted = [entry for entry in entries if not entry.marker]
        self._revoked = {entry.key: entry.place for entry in entries if entry.marker == "@revoked"}

    def first(self, algorithms: Sequence[str]) -> list[str]:
        """A server has keys of several types, and shows the first that is asked for."""
        types = {entry.key_type for entry in self._trusted}
        types |= {"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in types else set()
        return sorted(algorithms, key=lambda algorithm: algorithm not in types)

    def check(self, key_type: str, key_bytes: bytes) -> None:
        key = b64encode(key_bytes).decode()
        if key in self._revoked:
            message = f"the host key of {self._name} is revoked in {self._revoked[key]}"
            raise SdlError(message, hint="ask the server's operator to replace it")
        if any(entry.key == key for entry in self._trusted):
            return
        fingerprint = "SHA256:" + b64encode(sha256(key_bytes).digest()).decode().rstrip("=")
        confirm = f"have the server's operator confirm the fingerprint {fingerprint}"
        line = f"{self._name} {key_type} {key}"
        if not self._trusted:
            hint = f"{confirm}, then add this line to {self._first_file}: {line}"
            raise SdlError(f"the host key of {self._name} is unknown", hint=hint)
        old = next((entry for entry in self._trusted if entry.key_type == key_type), self._trusted[0])
        raise SdlError(
            f"the host key of {self._name} has changed: the server has a new one, or another machine answers",
            hint=f"{confirm}; only then replace {old.place} by: {line}",
        )
