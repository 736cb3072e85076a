"""The parameters that several modules of routes take."""

from operator import attrgetter
from typing import Annotated, Any

from fastapi import Depends, Query, Request

from sdl.jobs.desk import Desk
from sdl.jobs.service import Service
from sdl.jobs.site import Snapshot
from sdl.run.watch.history import History
from sdl.web.explorers import Explorers
from sdl.web.run_list import RunList


def _from_state(path: str) -> Any:
    async def part(request: Request) -> object:
        return attrgetter(path)(request.app.state)

    return Depends(part)


TheService = Annotated[Service, _from_state("service")]
TheConfig = Annotated[Snapshot, _from_state("service.config")]
TheDesk = Annotated[Desk, _from_state("service.desk")]
TheHistory = Annotated[History, _from_state("history")]
TheRunList = Annotated[RunList, _from_state("run_list")]
TheExplorers = Annotated[Explorers, _from_state("explorers")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(gt=-(2**53), lt=2**53)]
