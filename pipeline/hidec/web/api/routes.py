"""The API's routes. Their docstrings are what /docs shows."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response

from hidec.core.logs import verbose
from hidec.web.api import replies
from hidec.web.api.schemas import (
    ExplainRequest,
    Explanation,
    Health,
    PredictReply,
    PredictRequest,
    TaxonomyReply,
)
from hidec.web.live_model import LiveModel
from hidec.web.metrics import Metrics
from hidec.web.refusals import refusal

INLINE_ROWS, INLINE_BYTES = 8, 4_000
"""A request within both limits is answered on the event loop, which saves two thread switches."""
THREADS = 2
"""Larger requests share these. More threads would only take the GIL away from small requests."""


def api_routes(live: LiveModel, metrics: Metrics, max_rows: int) -> APIRouter:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with verbose(), live.watching():
            yield

    router, threads = APIRouter(lifespan=lifespan), CapacityLimiter(THREADS)

    @router.post(
        "/predict",
        response_model=PredictReply,
        description=f"Classify up to {max_rows:,} texts or records.",
    )
    async def predict(request: PredictRequest, raw: Request) -> Response:
        if (rows := len(request.rows)) > max_rows:
            return refusal(
                413, f"there are {rows:,} texts, and the limit is {max_rows:,} (--max-rows)"
            )

        def work() -> Response:
            return JSONResponse(replies.answers(live.current.predictor, request, metrics))

        if rows <= INLINE_ROWS and len(await raw.body()) <= INLINE_BYTES:
            return work()
        return await to_thread.run_sync(work, limiter=threads)

    @router.post("/explain")
    async def explain(request: ExplainRequest) -> Explanation:
        """Show a text's decision at each level, and the words behind it."""
        predictor = live.current.predictor
        return await to_thread.run_sync(replies.explained, predictor, request.text, limiter=threads)

    @router.get("/health")
    async def health() -> Health:
        """Say which model is loaded."""
        predictor, signature = live.current
        # Anyone may ask this, so it does not name the files that the model was trained on.
        provenance = {key: x for key, x in predictor.model.provenance.items() if key != "inputs"}
        return Health(
            name=live.name,
            model=signature,
            text_columns=predictor.columns.text,
            provenance=provenance,
            stale=live.is_stale,
        )

    @router.get("/taxonomy")
    def taxonomy() -> TaxonomyReply:
        """List the model's labels and paths."""
        return replies.listed(live.current.predictor.model.taxonomy)

    @router.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        """Give all workers' requests, confidence, abstentions and familiarity to Prometheus."""
        return metrics.report()

    return router
