"""Builds the application around any sets of routes."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from hidec import __version__
from hidec.web.guard import PUBLIC, Guard, Policy
from hidec.web.metrics import Metrics, MetricsMiddleware
from hidec.web.refusals import Refusal, add_refusals


def create_app(*routers: APIRouter, policy: Policy, metrics: Metrics | None = None) -> FastAPI:
    app = FastAPI(
        title="hidec",
        version=__version__,
        description=(
            "Classify text into a taxonomy."
            f" A request's body may have up to {policy.max_bytes:,} bytes."
        ),
        responses={"4XX": {"model": Refusal, "description": "The request is refused."}},
        # FastAPI's own documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # A proxy may add a path prefix, so the server never writes an absolute URL.
        servers=[{"url": "."}],
        redirect_slashes=False,
    )
    for router in routers:
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("hidec.web", "static")]))
    add_refusals(app, policy.max_bytes)
    if policy.token:
        _describe_token(app.openapi())

    # A request passes through the middleware from the last added to the first.
    app.add_middleware(_head_as_get)
    app.add_middleware(RequestBodyLimitMiddleware, policy.max_bytes)
    app.add_middleware(Guard, policy)
    if metrics:
        routes = (route for router in (app.router, *routers) for route in router.routes)
        paths = {route.path for route in routes if isinstance(route, Route)}
        app.add_middleware(MetricsMiddleware, metrics, paths)
    return app


def _describe_token(api: dict[str, Any]) -> None:
    """The guard asks for it, so FastAPI cannot tell from the routes. It keeps this dict."""
    scheme = {"type": "http", "scheme": "bearer", "description": "The server's HIDEC_TOKEN."}
    api.setdefault("components", {})["securitySchemes"] = {"token": scheme}
    for path, operations in api["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if PUBLIC.fullmatch(path) else [{"token": []}]


def _head_as_get(app: ASGIApp) -> ASGIApp:
    """Probes often send HEAD, which FastAPI's GET routes refuse. The server drops the body."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        is_head = scope.get("method") == "HEAD"
        await app({**scope, "method": "GET"} if is_head else scope, receive, send)

    return answer
