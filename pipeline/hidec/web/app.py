"""One worker's application, put together from its parts."""

import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.routing import Route

from hidec import __version__
from hidec.core.logs import verbose
from hidec.web.guard import Guard
from hidec.web.live_model import LiveModel
from hidec.web.metrics import Meter, Metrics
from hidec.web.pages import add_pages
from hidec.web.policy import Policy
from hidec.web.refusals import add_refusals
from hidec.web.routes import add_routes
from hidec.web.schemas import Refusal


def create_app(live: LiveModel, policy: Policy) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # A model's warning goes into the reply instead.
        warnings.filterwarnings("ignore", category=UserWarning, module=r"hidec\.")
        with verbose(), live.watching():
            yield

    app = FastAPI(
        title="hidec",
        version=__version__,
        description=_description(policy),
        responses={"4XX": {"model": Refusal, "description": "The request is refused."}},
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        # A proxy may add a path prefix, which no absolute URL would have.
        servers=[{"url": "."}],
        redirect_slashes=False,
    )
    metrics = Metrics()
    add_routes(app, live, metrics, policy.max_rows)
    add_pages(app, policy)
    add_refusals(app)
    app.add_middleware(Guard, policy)
    app.add_middleware(Meter, metrics, {x.path for x in app.routes if isinstance(x, Route)})
    return app


def _description(policy: Policy) -> str:
    token = " Send the token in the header Authorization: Bearer TOKEN." if policy.token else ""
    return (
        "Classify text into a taxonomy. A request may hold up to"
        f" {policy.max_rows:,} texts and {policy.max_bytes:,} bytes.{token}"
    )
