"""The API's routes. Their docstrings are what /docs shows."""

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException
from fastapi.responses import JSONResponse, PlainTextResponse, Response

from hidec.web import replies
from hidec.web.live_model import LiveModel
from hidec.web.metrics import Metrics
from hidec.web.schemas import (
    ExplainRequest,
    Explanation,
    Health,
    PredictReply,
    PredictRequest,
    TaxonomyReply,
)

INLINE_ROWS, INLINE_CHARACTERS = 8, 4_000
"""A request within both is answered on the event loop, which spares it two changes of thread."""
THREADS = 2
"""For larger work. More would only take the interpreter's lock away from small requests."""


def add_routes(app: FastAPI, live: LiveModel, metrics: Metrics, max_rows: int) -> None:
    threads = CapacityLimiter(THREADS)

    @app.post("/predict", response_model=PredictReply)
    async def predict(request: PredictRequest) -> Response:
        """Classify texts."""
        if (rows := len(request.texts)) > max_rows:
            raise HTTPException(
                413, f"there are {rows:,} texts, and the limit is {max_rows:,} (--max-rows)"
            )

        def work() -> Response:
            reply = replies.answers(live.current.predictor, request)
            metrics.texts.inc(rows)
            return JSONResponse(reply)

        if rows <= INLINE_ROWS and sum(map(len, request.texts)) <= INLINE_CHARACTERS:
            return work()
        return await to_thread.run_sync(work, limiter=threads)

    @app.post("/explain")
    async def explain(request: ExplainRequest) -> Explanation:
        """Show a text's decision at each level, and the words behind it."""
        predictor = live.current.predictor
        return await to_thread.run_sync(replies.explained, predictor, request.text, limiter=threads)

    @app.get("/health")
    async def health() -> Health:
        """Say which model is loaded. This needs no token."""
        predictor, signature = live.current
        return Health(model=signature, provenance=predictor.model.provenance, stale=live.is_stale)

    @app.get("/taxonomy")
    def taxonomy() -> TaxonomyReply:
        """List the model's labels and paths."""
        return replies.listed(live.current.predictor.model.taxonomy)

    @app.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        """Give the counts and durations of all workers' requests, in Prometheus's text format."""
        return metrics.report()
