"""Which Spark a run uses, and how."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Literal, NamedTuple

from sdl.config.duration import Duration
from sdl.config.model import ConfigObject, Text
from sdl.errors import SdlError
from sdl.source import Span

LOCAL = "local[*]"
SUBMITTED = "spark-submit"
"""Stands for the master that spark-submit was given."""

_MASTER = re.compile(r"local(\[(\*|[1-9]\d*)(, *\d+)?\])?|yarn|(spark|k8s|sc)://.+")


class SparkSettings(ConfigObject, frozen=True, kw_only=True):
    """How `sdl` works with Spark. Spark's own options go into `sparkOptions`."""

    staging_path: Text | None = None
    """A folder for intermediate rows, which `sdl` and all executors must reach by this name. By default
    `.sdl/staging`, or a temporary folder for local Spark."""
    request_timeout: Duration = Duration(Text("5 minutes"), timedelta(minutes=5))
    """How long to wait for the cluster to answer, and to give an executor."""
    keep_executor_logs: Literal["never", "onFailure", "always"] = "never"
    """When the executors' logs are copied into the folder of the run's log."""


class Launch(NamedTuple):
    """What a session is made from."""

    master: str
    options: Mapping[str, str]

    @property
    def is_connect(self) -> bool:
        return self.master.startswith("sc://")

    @property
    def is_local(self) -> bool:
        """Whether the executors are threads on this machine."""
        return self.master.startswith("local")

    @property
    def shown(self) -> str:
        """Without the parameters of a Connect URL, which may hold a token."""
        return self.master.partition("/;")[0]


def master_problems(master: str | None, span: Span | None = None) -> Iterator[SdlError]:
    if master is not None and master != SUBMITTED and not _MASTER.fullmatch(master):
        hint = "write local[*], spark://host:7077, yarn, k8s://https://host:6443 or sc://host:15002"
        yield SdlError(f'"{Launch(master, {}).shown}" is no Spark master', span, hint)
