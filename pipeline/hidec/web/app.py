"""Builds the application around any sets of routes."""

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.routing import Route

from hidec import __version__
from hidec.web.guard import Guard, Policy
from hidec.web.metrics import Metrics, MetricsMiddleware
from hidec.web.refusals import Refusal, add_refusals


def create_app(*routers: APIRouter, policy: Policy, metrics: Metrics | None = None) -> FastAPI:
    app = FastAPI(
        title="hidec",
        version=__version__,
        description=_description(policy),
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

    # A request passes through the middleware from the last added to the first.
    app.add_middleware(RequestBodyLimitMiddleware, policy.max_bytes)
    app.add_middleware(Guard, policy)
    if metrics:
        routes = (route for router in (app.router, *routers) for route in router.routes)
        paths = {route.path for route in routes if isinstance(route, Route)}
        app.add_middleware(MetricsMiddleware, metrics, paths)
    return app


def _description(policy: Policy) -> str:
    token = " Send the token in the header Authorization: Bearer TOKEN." if policy.token else ""
    return (
        "Classify text into a taxonomy."
        f" A request's body may have up to {policy.max_bytes:,} bytes.{token}"
    )
