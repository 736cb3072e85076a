"""Puts the routes together, and turns errors into statuses."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from sdl import __version__
from sdl.config.diagnostics import ConfigError, problems_in
from sdl.config.masking import mask
from sdl.errors import SdlError, TransientError
from sdl.jobs.desk import Refused
from sdl.jobs.queue import QueueFull
from sdl.jobs.service import Service
from sdl.jobs.site import NotFound
from sdl.run.watch.history import History
from sdl.web import catalog_api, jobs_api, monitoring, runs_api
from sdl.web.access import Tokens
from sdl.web.explorers import Busy, Explorers, Unanswered
from sdl.web.pages import add_pages
from sdl.web.replies import COMPONENTS, reply
from sdl.web.run_list import RunList

MOST_BODY_BYTES = 2**20
_ERROR_SCHEMA = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_ERROR_RESPONSE = {
    "description": "A refusal or a failure",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
}
_STATUSES = {
    NotFound: 404,
    Refused: 409,
    ConfigError: 422,
    QueueFull: 429,
    Busy: 429,
    Unanswered: 424,
    TransientError: 503,
}


def _on_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, SdlError)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    problems = problems_in(error)
    lines = ("; ".join(filter(None, [problem.headline, problem.hint])) for problem in problems)
    return reply({"detail": mask("\n".join(lines)).encode(errors="replace").decode()}, status)


def _on_bad_request(request: Request, error: Exception) -> Response:
    """In the form of all other errors, and without the values that were sent."""
    assert isinstance(error, RequestValidationError)
    lines = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:10]]
    return _on_error(request, ConfigError([SdlError(line) for line in lines]))


def _with_small_bodies(app: ASGIApp) -> ASGIApp:
    """A body is read before its token is looked at."""

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        if b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > MOST_BODY_BYTES:
            refusal = f"a request needs a Content-Length of at most {MOST_BODY_BYTES:,}"
            await reply({"detail": refusal}, 413)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return limited


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"] |= COMPONENTS | {"Error": _ERROR_SCHEMA}
        # FastAPI describes its own form of a refusal, which `_on_bad_request` replaces.
        for name in ("HTTPValidationError", "ValidationError"):
            document["components"]["schemas"].pop(name, None)
        for operation in (operation for path in document["paths"].values() for operation in path.values()):
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = _ERROR_RESPONSE
        return document


def build_app(service: Service, tokens: Tokens, history: History, explorers: Explorers) -> FastAPI:
    # FastAPI's own pages of docs load their scripts from a CDN.
    app = _App(title="sdl", version=__version__, docs_url=None, redoc_url=None)
    app.state.service, app.state.tokens = service, tokens
    app.state.history, app.state.explorers = history, explorers
    app.state.run_list = RunList(history, service.queue)
    for router in (
        jobs_api.reading,
        jobs_api.operating,
        monitoring.routes,
        runs_api.routes,
        catalog_api.routes,
    ):
        app.include_router(router)
    app.add_exception_handler(SdlError, _on_error)
    app.add_exception_handler(RequestValidationError, _on_bad_request)
    app.add_middleware(_with_small_bodies)
    add_pages(app)
    return app
